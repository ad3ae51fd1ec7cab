"""The model against the float64 reference, and the bound against both."""

import math
from dataclasses import replace

import numpy as np
import pytest

from rope_sim import model
from rope_sim.model.accuracy import errors
from rope_sim.model.bound import coefficient_error, error_bound, safe_input
from rope_sim.model.cos_sin import of_phase
from rope_sim.traffic.stimulus import any_elements, random_positions, safe_elements
from tests.support import case_id, make_config, rng, slow

LONGEST = (1 << 24) + 1
TABLE = {"angles": "table", "context": 2000}
GAINS = (1.0, 0.5, 1.14, 1.99)
targets = pytest.mark.parametrize("target", ["generic", "ice40"])


def worst_error(config, x, positions, profile=0):
    y = model.rotate(config, x, positions, profile).y
    return np.abs(errors(config, x, positions, y, profile)).max()


@pytest.mark.parametrize(
    "options",
    [
        {"context": LONGEST},
        {"context": LONGEST, "target": "ice40"},
        {"data": "bf16"},
        {"data": "fp16", **TABLE},
        {"data": "int8", **TABLE},
        {"out_bits": 8, "out_shift": 8, "target": "ice40", **TABLE},
        {"out_bits": 18, "pair_axes": (0, 1, 2, 0), "sign": -1, **TABLE},
        *({"coefficients": kind, **TABLE} for kind in ("fp16", "bf16", "int8")),
        *(slow({"coefficients": kind}) for kind in ("fp16", "bf16", "int8")),
        slow({"data": "fp16", "target": "ice40"}),
        slow({"data": "fp16", "coefficients": "int8", "angle_bits": 5}),
        slow({"programmable": True}),
    ],
    ids=case_id,
)
def test_the_model_is_within_the_bound(options):
    config = make_config(gains=GAINS, **options)
    x, positions = any_elements(config, rng(), (4000, 4, 8)), random_positions(config, rng(), 4000)
    x[~np.isfinite(x)] = 0
    for profile in range(len(GAINS)):
        assert worst_error(config, x, positions, profile) <= error_bound(config, profile)


@targets
@pytest.mark.parametrize(
    "options",
    [{"context": LONGEST}, TABLE, slow({"context": 1 << 24}), slow({"programmable": True})],
    ids=case_id,
)
def test_the_bound_meets_the_contract(target, options):
    config = make_config(gains=GAINS, target=target, **options)
    for profile, gain in enumerate(GAINS):
        allowed = max(1, gain) if target == "generic" else 1.5 if gain == 1 else 2.5 * gain
        assert error_bound(config, profile) <= allowed, f"gain {gain}"


@targets
@pytest.mark.parametrize("data", ["bf16", "fp16"])
@pytest.mark.parametrize("source", [TABLE, slow({"context": LONGEST})], ids=case_id)
def test_floats_are_within_one_last_place(target, data, source):
    gains = (*GAINS, 0.7, 0.99)
    assert error_bound(make_config(data=data, target=target, gains=gains, **source)) <= 1


@targets
def test_the_mean_error_is_near_zero(target):
    config = make_config(64, target=target, gains=(1.0, 1.14))
    x, positions = (
        safe_elements(config, rng(), (4000, 2, 64)),
        random_positions(config, rng(), 4000),
    )
    for profile in range(2):
        y = model.rotate(config, x, positions, profile).y
        assert abs(errors(config, x, positions, y, profile).mean()) <= 0.02


@targets
@pytest.mark.parametrize(
    "options",
    [{}, TABLE, {"programmable": True}, {"gains": (1.0, 1.5)}, {"data": "bf16"}, {"data": "fp16"}]
    + [{"coefficients": kind, **TABLE} for kind in ("fp16", "bf16", "int8")],
    ids=case_id,
)
def test_position_zero_returns_every_pattern(target, options):
    config = make_config(target=target, **options)
    every = np.arange(1 << 16, dtype=np.uint16)
    x = np.stack([np.roll(every, 4099 * n) for n in range(8)], axis=1)[None]
    y, saturated, _ = model.rotate(config, x.view(config.input_format.dtype), [0])
    assert (y.view(np.uint16) == x).all() and not saturated


@targets
@pytest.mark.parametrize("options", [{"context": LONGEST}, TABLE], ids=case_id)
def test_a_directed_search_comes_within_a_fifth_of_the_bound(target, options):
    """Find the worst coefficients, and try many inputs near full scale on them."""
    config = make_config(target=target, gains=GAINS, out_bits=18, **options)
    context, one = config.spec.context, 1 << config.arithmetic.coefficient_bits
    far = np.arange(max(context - 100_000, 0), context)
    x = rng().choice([-1, 1], (1, 2000, 8)) * rng(1).integers(32_000, 32_768, (1, 2000, 8))
    for number in (0, 2):
        profile = config.spec.profiles[number]
        cos, sin = model.coefficients(config, profile, far[None])
        miss = (cos + 1j * sin) / one - profile.gain * np.exp(
            1j * np.outer(far, profile.frequencies)
        )
        worst = far[np.argsort((abs(miss.real) + abs(miss.imag)).max(axis=1))[-10:]]
        found = worst_error(config, x.astype(np.int16).repeat(10, axis=0), worst, number)
        assert 0.8 <= found / error_bound(config, number) <= 1


@targets
def test_the_bound_holds_at_the_worst_phase_with_the_worst_rounded_frequency(target):
    """Build a frequency whose word is rounded down by almost half a step, and whose phase at the
    last position is cut by almost a whole one, at the phase word where that costs most."""
    config = make_config(2, target=target)
    (profile,), last = config.spec.profiles, config.spec.context - 1
    turn, cut = (
        1 << config.arithmetic.frequency_bits,
        config.arithmetic.frequency_bits - config.arithmetic.phase_bits,
    )

    def miss(coefficients, angle):
        cos, sin = np.array(coefficients) / (1 << config.arithmetic.coefficient_bits)
        return abs(cos - np.cos(angle)) + abs(sin - np.sin(angle))

    phases = np.arange(1 << config.arithmetic.phase_bits - 2)
    ends = (phases + 1 << cut) - 1
    costs = miss(
        of_phase(config.arithmetic, profile, phases), math.tau * (ends + 0.499 * last) / turn
    )
    word = int(ends[costs.argmax()]) * pow(last, -1, turn) % turn
    frequency = math.tau * ((word + turn // 2) % turn - turn // 2 + 0.499) / turn

    profile = replace(profile, frequencies=(frequency,))
    config = replace(config, spec=replace(config.spec, profiles=(profile,)))
    found = miss(model.coefficients(config, profile, np.array([[last]])), frequency * last).item()
    assert 0.9 <= found / coefficient_error(config, 0) <= 1


@pytest.mark.parametrize("source", [TABLE, {}], ids=["table", "phase"])
@pytest.mark.parametrize(
    ("options", "each"),
    [
        # Half a step of the format, for values below 1.
        ({"coefficients": "fp16"}, 2.0**-12),
        ({"coefficients": "bf16"}, 2.0**-9),
        ({"coefficients": "int8"}, 0.5 / 127),
        # Half a step of the angle moves cos and sin by √2 of it between them.
        ({"angle_bits": 8}, (math.pi / 256 + (math.pi / 256) ** 2) / math.sqrt(2)),
    ],
    ids=["fp16", "bf16", "int8", "angle"],
)
def test_a_reduced_format_keeps_a_bound_derived_from_the_format(source, options, each):
    derived = 1 + 32768 * 2 * each  # The full-precision core's 1 LSB, and two coefficients' errors.
    assert derived / 2 <= error_bound(make_config(**options, **source)) <= derived


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"gains": (1.99,), "target": "ice40"},
        {"gains": (0.3,), "out_bits": 8, "out_shift": 4, "rotary_dim": 4},
        {"data": "int8", "coefficients": "int8"},
        {"data": "fp16", "gains": (1.3,)},
        {"data": "bf16"},
    ],
    ids=case_id,
)
def test_safe_input_cannot_saturate_and_a_little_more_can(options):
    config = make_config(**TABLE, **options)
    signs = np.array([[1] * 8, [-1] * 8, [1] * 4 + [-1] * 4, [-1] * 4 + [1] * 4])

    def saturates(limit):
        size = np.array(limit).astype(config.input_format.dtype)
        if float(size) > limit:
            size = (size.view(np.uint16) - np.uint16(1)).view(config.input_format.dtype)
        x = np.broadcast_to((signs * float(size)).astype(config.input_format.dtype), (2000, 4, 8))
        return model.rotate(config, x, np.arange(2000)).saturated

    assert not saturates(safe_input(config))
    assert saturates(safe_input(config) * 1.03)


@pytest.mark.parametrize("data", ["bf16", "fp16"])
def test_special_floats(data):
    config = make_config(4, layout="interleaved", data=data)
    fmt = config.input_format
    largest, tiny = np.array([fmt.infinity - 1, 1], np.uint16).view(fmt.dtype).astype(float)
    pairs = [(np.nan, 1), (1, -np.inf), (0, -0.0), (100 * tiny, 0), (largest, largest)]
    x = np.array([[(*pair, 3, 4) for pair in pairs]]).astype(fmt.dtype)
    y, saturated, _ = model.rotate(config, x, [1])
    y = y[0].astype(float)
    assert np.isnan(y[:2, :2]).all() and not y[2, :2].any()
    assert (y[3, :2] / tiny).tolist() == [54, 84]  # 100 × cos 1 and sin 1.
    assert y[4, 1] == largest and saturated
    assert (y[:, 2:] == y[2, 2:]).all(), "the other pair is untouched"
    assert not model.rotate(config, x[:, :4], [1]).saturated
