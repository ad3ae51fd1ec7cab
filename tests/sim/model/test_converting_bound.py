"""The bound of cores that convert, scale or normalise, and of those whose angles are given."""

from itertools import product

import numpy as np
import pytest

from rope_hdl.errors import RopeError
from rope_hdl.families import FAMILIES
from rope_hdl.formats import FORMATS, OUTPUT_FORMATS
from rope_sim import model
from rope_sim.model import reference
from rope_sim.model.accuracy import errors, ideal, tolerances
from rope_sim.model.bound import EPSILON, error_bound, error_unit, safe_input
from rope_sim.model.norm import normalised
from rope_sim.traffic.stimulus import any_elements, random_positions
from tests.support import case_id, make_config, rng, slow

LONGEST = (1 << 24) + 1
TABLE, GIVEN = {"angles": "table", "context": 500}, {"angles": "input"}
NORM, STATIC = {"qk_norm": True, "norm_eps": 1e-6}, {"quantize": "static"}
GAINS = (1.0, 0.5, 1.001, 1.999)
UP_TO_1 = model.Operands(cos=np.ones((1, 4)), sin=np.ones((1, 4)))
targets = pytest.mark.parametrize("target", ["generic", slow("ice40")])


def promised(config):
    return (2 if config.target == "ice40" else 1) * (2 if config.qk_norm else 1)


def some_operands(config, tokens, largest=2.0):
    """Cos and sin on and off the unit circle, and weights of both signs over many octaves."""
    shape, random = (2, tokens, config.spec.pairs), rng(5)
    corners = random.choice([0, 1, -1, 1 + 3e-6, 1 - 3e-6, 2, -2], shape)
    cos, sin = np.where(
        random.random(shape) < 0.2,
        corners,
        random.uniform(-2, 2, shape) * random.choice([1, 0.5, 0.01], shape),
    ).clip(-largest, largest)
    weight = np.ldexp(
        random.uniform(-1, 1, config.spec.head_dim), random.integers(-9, 9, config.spec.head_dim)
    )
    return model.Operands(0.37, cos, sin, weight.astype(np.float32))


def measured(config, x, positions, profile=0, operands=model.NO_OPERANDS):
    """Each error in the bound's unit, once each is known to be within its tolerance."""
    done = model.rotate(config, x, positions, profile, operands)
    allowed = tolerances(config, x, positions, profile, operands, done.exponents)
    missed = abs(done.values - ideal(config, x, positions, profile, operands))
    assert (missed <= allowed * (1 + 2.0**-40)).all()
    return errors(config, x, positions, done.y, profile, operands, done.exponents)


def every_conversion(**options):
    for data, out_data, quantize in product(FORMATS, OUTPUT_FORMATS, ("none", "static", "dynamic")):
        try:
            yield make_config(data=data, out_data=out_data, quantize=quantize, **options)
        except RopeError:
            assert quantize == "dynamic" and out_data in ("bf16", "fp32")


@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize(
    "source",
    [
        {"context": LONGEST},
        slow({"context": 1 << 24, "programmable": True}),
        slow(TABLE),
        slow(GIVEN),
    ],
    ids=case_id,
)
def test_the_bound_meets_the_contract(target, source):
    options = {"target": target, "gains": GAINS[:1] if source is GIVEN else GAINS, **source}
    # A scale gives the norm's results their fewest bits, whatever the outputs' format.
    normed = [make_config(data=data, **NORM, **STATIC, **options) for data in FORMATS]
    for config in [*every_conversion(**options), *normed]:
        if not config.conversion.direct:
            assert error_bound(config, None, UP_TO_1) <= promised(config)


@pytest.mark.parametrize("target", FAMILIES)
def test_direct_cores_keep_their_promises_with_given_angles_up_to_1(target):
    for data, allowed in {"int16": 1.5 if target == "ice40" else 1, "bf16": 1, "fp16": 1}.items():
        config = make_config(data=data, target=target, **GIVEN)
        assert error_bound(config, None, UP_TO_1) <= allowed
        assert error_bound(config, None, UP_TO_1) < error_bound(config)


@pytest.mark.parametrize("target", ["generic", "ice40"])
@pytest.mark.parametrize("data", ["bf16", "fp16"])
def test_16_bit_floats_are_within_one_last_place_after_the_norm(target, data):
    config = make_config(data=data, target=target, gains=GAINS, context=LONGEST, **NORM)
    for profile, gain in enumerate(GAINS):
        # An ULP is more than 2^-precision of a length. An error below half of one cannot carry a
        # result so far past a power of two that the longer step there matters.
        unrounded = error_bound(config, profile) * EPSILON * max(gain, 1) / gain
        assert unrounded * 2**config.output_format.precision < 0.5, f"gain {gain}"


def check_within_the_bound(config, tokens):
    x, positions = (
        any_elements(config, rng(), (tokens, 2, config.spec.head_dim)),
        random_positions(config, rng(), tokens),
    )
    with np.errstate(invalid="ignore"):
        x[~np.isfinite(x)] = 0
    x[0], positions[:, 1] = 0, 0
    operands = some_operands(config, tokens)
    for profile in range(len(config.spec.profiles)):
        worst = abs(measured(config, x, positions, profile, operands)).max()
        assert worst <= error_bound(config, profile)


@targets
@pytest.mark.parametrize(
    "options", [{}, slow(GIVEN), pytest.param(NORM, marks=pytest.mark.long)], ids=case_id
)
def test_every_conversion_is_within_the_bound(target, options):
    for config in every_conversion(head_dim=12, rotary_dim=8, target=target, **options):
        check_within_the_bound(config, 100)


@targets
@pytest.mark.parametrize(
    "options",
    [
        {"data": "fp32", "context": LONGEST, **STATIC},
        {"data": "int32", "out_shift": 3, **TABLE},
        {"data": "int24", "coefficients": "bf16", "angle_bits": 9, **TABLE},
        {"data": "int16", "out_data": "fp32", "context": LONGEST},
        {"data": "fp32", "context": LONGEST, **NORM, **STATIC},
        {"data": "int32", "out_data": "int24", "quantize": "dynamic", "context": LONGEST, **NORM},
        *({"data": data, **GIVEN} for data in ("int16", "int8", "bf16", "fp16", "fp32")),
    ],
    ids=case_id,
)
def test_the_model_is_within_the_bound(target, options):
    gains = GAINS[:1] if options.get("angles") == "input" else GAINS
    check_within_the_bound(make_config(target=target, gains=gains, **options), 2000)


def hard_pairs(config, count):
    """``[count, 2]``: just over a power of two long, and at the alignment's ties if possible."""
    fmt, kept = config.input_format, config.conversion.operand_bits - 1
    top = min(fmt.exponents[-1] - 1, 24) if fmt.exponents[0] == 0 else 4
    lsb = 2.0 ** (top + 1 - kept)
    pairs = (rng(1).integers(0, 100, (count, 2)) + rng(2).choice([0.49, 0.5], (count, 2))) * lsb
    pairs[:, 0] += 2.0**top
    return (pairs * rng(3).choice([-1, 1], (count, 2))).astype(fmt.dtype)


def hard_vectors_for_the_norm(config, count):
    """Vectors whose first element the norm makes most too large, and just over a power of two.

    The norm cuts each element short. So the first loses nothing, while the third, which makes up
    almost all the sum of squares, is just above a power of two and has ones in its lost bits.
    """
    lsb, random = 2.0 ** (1 - config.conversion.operand_bits), rng(1)
    x = random.uniform(-1, 1, (20 * count, 4)) * [0, 2.0**-14, 0, 2.0**-6]
    x[:, 2] = 1 + (random.integers(0, 500, len(x)) + 0.99) * lsb
    x[:, 0] = (np.ceil(x[:, 2] / lsb) + random.integers(40, 300, len(x))) * lsb / 64
    x = x.astype(np.float32)
    ratios = normalised(config, x, None) / reference.rms_norm(x, config.norm_eps, None)
    return x[(-ratios[:, 0]).argsort()[:count]]


def worst_found(config, vectors):
    """Try a few of the vectors at many positions, and then all at the positions that did worst."""
    positions = config.spec.context - 1 - np.arange(2000)
    turns = np.exp(1j * positions[:, None])
    scale = 1 + 2.0**-config.arithmetic.coefficient_bits  # A tie of the scale's own rounding.
    operands = model.Operands(scale, turns.real, turns.imag)
    for some in (vectors[:32], vectors):
        x = np.broadcast_to(some, (len(positions), *some.shape))
        y = model.rotate(config, x, positions, 0, operands).y
        worst = abs(errors(config, x, positions, y, 0, operands)).max(axis=(1, 2))
        chosen = worst.argsort()[-32:]
        positions, operands = positions[chosen], operands.of_tokens(chosen)
    return worst.max()


@targets
@pytest.mark.parametrize("options", [{}, STATIC], ids=case_id)
def test_a_directed_search_comes_near_the_bound_with_the_norm(target, options):
    config = make_config(
        4, rotary_dim=2, data="fp32", target=target, context=LONGEST, **NORM, **options
    )
    found = worst_found(config, hard_vectors_for_the_norm(config, 2000))
    assert 0.75 <= found / error_bound(config) <= 1


@targets
@pytest.mark.parametrize(
    "options",
    [
        {"data": "fp32"},
        {"data": "fp32", **STATIC},
        {"data": "int32", **STATIC},
        {"data": "bf16", "out_data": "fp32"},
        {"data": "int8", "out_data": "fp32"},
        {"data": "fp32", "gains": (1.14,), **STATIC},
        {"data": "fp32", **GIVEN},
    ],
    ids=case_id,
)
def test_a_directed_search_comes_near_the_bound(target, options):
    config = make_config(2, target=target, context=LONGEST, **options)
    found = worst_found(config, hard_pairs(config, 2000))
    assert 0.75 <= found / error_bound(config) <= 1


@targets
@pytest.mark.parametrize(
    "options",
    [
        {"data": "fp32"},
        {"data": "int32", **STATIC},
        {"data": "bf16", "out_data": "fp32"},
        {"data": "fp32", **NORM},
    ],
    ids=case_id,
)
def test_the_mean_error_is_near_zero(target, options):
    config = make_config(64, target=target, **options)
    x = rng().normal(0, 2**24, (1000, 2, 64)).astype(config.input_format.dtype)
    error = measured(config, x, random_positions(config, rng(), 1000), 0, model.Operands(0.37))
    assert abs(error.mean()) <= 0.01 * error_bound(config)


@pytest.mark.parametrize(
    ("y", "exact", "beyond"),
    [
        (16, 15.5, 0),  # The step below 16 is 1, and the step above it 2.
        (16, 15.25, 0.25),
        (16, 17, 0),
        (16, 17.5, -0.5),
        (-16, -15.25, -0.25),
        (0, 2.0**-10, 0),  # The subnormals' step is 2^-9.
        (0, 2.0**-9, -(2.0**-10)),
        (448, 1000, 0),
        (416, 1000, -16),
    ],
)
def test_half_a_step_is_taken_on_the_reference_s_side(y, exact, beyond):
    config = make_config(2, data="fp32", out_data="fp8-e4m3")
    x, y = np.float32([[[exact, 0]]]), np.array([[[y, 0]]], config.output_format.dtype)
    assert errors(config, x, [0], y).ravel().tolist() == [beyond / (abs(exact) * EPSILON), 0]


def test_the_unit_has_the_length_any_gain_above_1_and_the_scale():
    config = make_config(2, data="int32", out_shift=1, gains=(0.5, 1.5), **STATIC)
    x, operands = np.int32([[[3 << 14, 4 << 14]]]), model.Operands(8.0)
    for profile, unit in enumerate([5 * 4, 5 * 4 * 1.5]):
        y = ideal(config, x, [0], profile, operands) + np.array([0.5 + unit, -0.5])
        assert errors(config, x, [0], y, profile, operands).ravel() == pytest.approx([1, 0])
    assert "2^-14" in error_unit(config) and error_unit(make_config()) == "LSB"


@pytest.mark.parametrize(
    ("options", "scale"),
    [
        ({"data": "int32"}, 1),
        ({"data": "int32", "out_data": "int16", "out_shift": 4, "gains": (1.9,)}, 1),
        ({"data": "fp32", "out_data": "fp16", "gains": (0.3,), "rotary_dim": 4}, 1),
        ({"data": "fp32", "out_data": "int8", **STATIC}, 0.01),
        ({"data": "fp32", "out_data": "int16", **GIVEN}, 1),
        ({"data": "int16", **GIVEN}, 1),
    ],
    ids=str,
)
def test_safe_input_cannot_saturate_and_a_little_more_can(options, scale):
    config, tokens = make_config(**options), np.arange(500)
    turns = 1.5 * np.exp(1j * tokens)[:, None].repeat(4, axis=1)
    operands = model.Operands(scale, turns.real, turns.imag)
    signs = np.array([[1] * 8, [-1] * 8, [1] * 4 + [-1] * 4])

    def saturates(limit):
        x = np.broadcast_to((signs * limit).astype(config.input_format.dtype), (500, 3, 8))
        return model.rotate(config, x, tokens, 0, operands).saturated

    limit = safe_input(config, None, operands)
    assert not saturates(limit) and saturates(limit * 1.01)


def test_after_the_norm_the_weights_decide_what_is_safe():
    config = make_config(16, data="fp32", out_data="int8", **NORM)
    assert safe_input(config) == config.input_format.largest
    heavy = model.Operands(weight=np.full(16, -200, np.float32))
    x, positions = np.full((50, 1, 16), safe_input(config, None, heavy), np.float32), np.arange(50)
    assert not model.rotate(config, x, positions, 0, heavy).saturated
    assert model.rotate(config, x * 1.2, positions, 0, heavy).saturated
