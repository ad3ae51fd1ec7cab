"""Scales, weights, given angles and exponents: on the wire, in `expected` and in the stimulus."""

import numpy as np
import pytest

from rope_hdl.errors import RopeError
from rope_sim import model
from rope_sim.traffic import (
    BYPASS,
    KEY_WEIGHTS,
    LOAD_WEIGHTS,
    Beats,
    PositionBeat,
    Traffic,
    pack_elements,
    to_ints,
    unpack_inputs,
    unpack_outputs,
)
from rope_sim.traffic.expected import beat_for_each_vector, difference, expected
from rope_sim.traffic.random_operands import BAD_SCALES
from rope_sim.traffic.stimulus import any_elements, safe_elements, safe_operands
from rope_sim.traffic.wire import unpack_rows
from tests.support import DYNAMIC, EVERYTHING, case_id, make_config, mixed, rng

FULL = make_config(4, **EVERYTHING)
STATIC = {"data": "int24", "out_data": "int8", "quantize": "static"}
NORM = {"data": "fp16", "qk_norm": True, "norm_eps": 1e-6}
CORES = [EVERYTHING, STATIC, NORM, DYNAMIC, {"angles": "input"}, NORM | DYNAMIC, {"data": "fp32"}]


def test_the_new_fields_are_at_their_bits():
    config = make_config(pair_axes=(0, 1, 1, 1), **NORM, quantize="static")
    beat = PositionBeat(1, axes=(7,), scale=0.75, key_weights=True)
    assert beat.to_int(config) == 0x3F400000_00000007_00000000_06_00_0001_00000001
    assert PositionBeat(1, load_weights=True).to_int(FULL) == 0x3F800000_00000000_08000001_00000001


@pytest.mark.parametrize("scale", [*BAD_SCALES.tolist(), 2.0**33 - 1, 1e300, 10**400, "1"])
def test_a_scale_that_the_core_would_not_honour_is_refused(scale):
    with pytest.raises(RopeError, match=r"from 2\^-31 to below 2\^33"):
        PositionBeat(0, scale=scale).to_int(FULL)


@pytest.mark.parametrize(
    ("field", "option"),
    [("scale", "--quantize static"), ("key_weights", "--qk-norm"), ("load_weights", "--qk-norm")],
)
def test_a_field_that_the_core_lacks_is_refused(field, option):
    with pytest.raises(RopeError, match=option):
        PositionBeat(0, **{field: 1}).to_int(make_config())


def test_rows_start_in_a_new_beat_with_cos_in_the_low_bits():
    config = make_config(8, rotary_dim=6, lanes=2, **EVERYTHING)
    cos, sin = [[1, -1, 2], [0, 0, 0]], [[0.5, -2, 2**-22], [0, 0, 0]]
    traffic = Traffic.of(config, [], np.zeros(0), cos=cos, sin=sin, weights=[[1, -2, *[0] * 6]])
    angles, weights = traffic.side_beats(config)
    first, second, third, _ = to_ints(angles)
    assert (first, second % 2**48, third) == (0x800000_C00000_200000_400000, 0x000001_7FFFFF, 0)
    assert to_ints(weights) == [0xC0000000_3F800000, 0]
    assert (unpack_rows(config.side_streams[0], angles[:3]) == traffic.side["angle"][:1]).all()


def test_int24_and_fp8_fill_their_bytes():
    config = make_config(data="int24", out_data="fp8-e4m3")
    raw = pack_elements(x := np.array([[-2, 1 << 22]], np.int32), config.input_format.stride)
    assert to_ints(raw) == [0x400000_FFFFFE] and (unpack_inputs(config, raw) == x).all()
    assert unpack_outputs(config, np.array([[0x7E, 0xB8]], np.uint8)).tolist() == [[448, -1]]


def test_a_dynamic_scale_is_above_the_users_bits_on_every_beat():
    config = make_config(4, out_data="int8", quantize="dynamic", user_bits=4, context=9)
    beats = Traffic.of(config, [PositionBeat(0, 2), PositionBeat(9)], np.zeros(0)).positions
    elements = np.array([[1000, 0], [3, 0], [1, 1]], np.int16)
    data = Beats(elements, np.ones(3, bool), np.array([5, 6, 7], np.uint64))
    answer = expected(config, Traffic(beats, data))
    assert answer.data.user.tolist() == [0x035, 0x030, 0xFB6, 0xFB0, 0x807, 0x800]
    y, _, exponents = answer.tensor(config, (3, 1, 4))
    assert y[:, 0, 0].tolist() == [125, 96, 0] and exponents.tolist() == [[3], [-5], [-128]]


def vector_by_vector(config, traffic, x):
    """What the interface's rules give for each of ``x``, followed in order."""
    angles, loads = (iter(traffic.side.get(name, ())) for name in ("angle", "weight"))
    weights, x = {0: None, KEY_WEIGHTS: None}, iter(x[:, None, None])
    for beat in traffic.positions[traffic.positions["vectors"] > 0]:
        flags, cos, sin = int(beat["flags"]), None, None
        scale = float(beat["scale"]) if config.quantize == "static" else 1
        if flags & LOAD_WEIGHTS:
            weights[flags & KEY_WEIGHTS] = next(loads).view(np.float32)
        for step in range(beat["further"] + 1):
            position, profile = int(beat["position"]) + step, int(beat["profile"])
            if config.angles == "input" and not flags & BYPASS:
                position, profile, (cos, sin) = 0, 0, next(angles).reshape(-1, 1, 2).T / 2**22
            operands = model.Operands(scale, cos, sin, weights[flags & KEY_WEIGHTS])
            for _ in range(beat["vectors"]):
                vector = next(x)
                if not 2**-31 <= scale < 2**33 or (profile and not flags & BYPASS):
                    yield np.zeros(vector.shape)
                elif flags & BYPASS:
                    yield model.copy(config, vector, operands).values
                else:
                    yield model.rotate(config, vector, [position], 0, operands).values


@pytest.mark.parametrize("options", CORES[:-1], ids=case_id)
@np.errstate(invalid="ignore")
def test_expected_follows_the_rules_in_order_and_can_be_cut_anywhere(options):
    config = make_config(4, lanes=2, **options)  # With one beat to a vector, none is short.
    traffic = mixed(config, 150)
    x, whole = traffic.data.elements, expected(config, traffic)
    want = np.concatenate(list(vector_by_vector(config, traffic, x)))
    assert np.array_equal(whole.tensor(config, want.shape).values, want, equal_nan=True)
    for first, end in ((0, len(x)), (37, 38), (101, 160)):
        cut = traffic._replace(data=traffic.data.select(slice(first, end)))
        part = expected(config, beat_for_each_vector(config, cut, first, end))
        assert not difference(config, part, part._replace(data=whole.data.select(np.s_[first:end])))


@pytest.mark.parametrize("bypass", [False, True])
def test_a_bad_scale_is_a_bad_position_and_still_takes_its_rows(bypass):
    beats = [PositionBeat(0, bypass=bypass, load_weights=True), PositionBeat(1 << 30, profile=9)]
    cos, x = np.array([[-1, -1], [1, 1]])[int(bypass) :], np.full((2, 4), 10**6, np.int32)
    traffic = Traffic.of(FULL, beats, x, cos=cos, sin=0 * cos, weights=[[10, 20, -30, 0]])
    assert not expected(FULL, traffic).status
    traffic.positions["scale"][0] = 0
    data, status = expected(FULL, traffic)
    assert data.elements.ravel().tolist() == [0, 0, 0, 0, 10, 20, -30, 0]
    assert status == {"bad_position"}


@pytest.mark.parametrize("name", ["angle", "weight"])
def test_traffic_that_lacks_a_row_is_refused(name):
    traffic = mixed(FULL)
    with pytest.raises(RopeError, match=f"s_axis_{name} has"):
        expected(FULL, traffic._replace(side={**traffic.side, name: traffic.side[name][:-1]}))


@pytest.mark.parametrize("options", CORES, ids=case_id)
@np.errstate(invalid="ignore")
def test_mixed_traffic_mostly_gives_outputs_in_range(options):
    config = make_config(**options)
    answers = [expected(config, mixed(config, 60, seed)) for seed in range(8)]
    y = np.abs(np.concatenate([each.data.elements for each in answers]).astype(float))
    assert (y >= config.output_format.largest).mean() < 0.2
    assert ((y > 0) & (y < config.output_format.largest)).mean() > 0.35


def test_mixed_traffic_reaches_the_ends_of_each_operand():
    traffics = [mixed(FULL, 200, seed) for seed in range(8)]
    scales = np.concatenate([each.positions["scale"] for each in traffics])
    good = scales[(scales >= 2**-31) & (scales < 2**33)]
    assert good.min() < 2**-22 and good.max() > 2**22 and 0.02 < 1 - len(good) / len(scales) < 0.1
    angles, weights = traffics[0].side["angle"], traffics[0].side["weight"].view(np.float32)
    assert (angles.min(), angles.max()) == (-(2**23), 2**23 - 1)
    assert set(np.sign(weights).ravel()) == {-1, 0, 1}
    assert len(set(np.frexp(weights)[1].ravel())) > 20


@pytest.mark.parametrize("draw", [safe_elements, any_elements])
def test_wide_integers_come_in_all_sizes(draw):
    x = draw(make_config(data="int32"), rng(), (3000, 8))
    assert set(np.frexp(np.abs(x.astype(float)).max(axis=1))[1]) >= set(range(1, 31))


@pytest.mark.parametrize("options", [*CORES, NORM | {"out_data": "int8"}], ids=case_id)
def test_safe_stimulus_gives_something_and_does_not_saturate(options):
    config = make_config(**options)
    operands = safe_operands(config, rng(), 200)
    x = safe_elements(config, rng(), (200, 2, 8), operands)
    y, saturated, _ = model.rotate(config, x, np.arange(200), 0, operands)
    assert not saturated and (y != 0).mean() > 0.5
