"""What the self-test sends must make every block's work show in the results."""

import numpy as np
import pytest

import rope_fpga
from rope_boards.protocol import self_test
from rope_hdl.interface.side_streams import ANGLE_FRACTION_BITS, ANGLES
from rope_sim.traffic.expected import expected
from rope_sim.traffic.position_beats import KEY_WEIGHTS, LOAD_WEIGHTS, usable_scales
from tests.boards.lines import MODEL, NORM
from tests.support import case_id, make_config


def test_a_plain_core_keeps_the_test_of_the_first_version():
    config = rope_fpga.core(MODEL, target="ice40", lanes=2).config
    assert self_test.expected(config) == self_test.Expected(beats=29360, crc=3238252134)


@pytest.mark.parametrize(
    "options",
    [
        {"data": "int32", "out_data": "int8", "quantize": "static", **NORM},
        {"data": "int32", "out_data": "int8", "quantize": "static"},
        {"data": "int32", "out_bits": 4, "out_shift": 20},
        {"data": "int32", "out_data": "fp16"},
        {"data": "int24"},
        {"data": "fp32", "out_data": "int8"},
        {"data": "bf16", "out_data": "fp8-e4m3", "quantize": "static"},
        {"data": "fp16", **NORM},
        {"data": "int8", **NORM},
        {"angles": "input"},
    ],
    ids=case_id,
)
def test_many_outputs_are_neither_zero_nor_saturated_nor_nan(options):
    config = make_config(64, lanes=2, **options)
    y, fmt = expected(config, self_test.traffic(config)).data.elements, config.output_format
    y = y.astype(np.float64)
    assert np.mean((y != 0) & (fmt.lowest < y) & (y < fmt.largest)) > 0.3


def test_it_has_many_scales_and_bad_ones_and_loads_and_keeps_both_sets_of_weights():
    beats = self_test.traffic(make_config(data="int32", quantize="static", **NORM)).positions
    beats = beats[beats["vectors"] > 0]
    good = beats[usable_scales(beats["scale"])]
    assert len(set(good["scale"])) > 150 and len(set(np.frexp(good["scale"])[1])) >= 5
    assert len(beats) - len(good) > 10
    assert 10 < np.count_nonzero(good["position"] == 0) < 50
    kinds, counts = np.unique(good["flags"] & (KEY_WEIGHTS | LOAD_WEIGHTS), return_counts=True)
    assert len(kinds) == 4 and counts.min() > 20


def test_a_dynamic_scale_takes_many_exponents_and_given_angles_include_the_identity():
    config = make_config(out_data="int8", quantize="dynamic", angles="input")
    traffic = self_test.traffic(config)
    exponents = expected(config, traffic).data.user.astype(np.uint8).view(np.int8)
    assert len(set(exponents)) > 10 and exponents.min() < 0 < exponents.max()
    identity = (traffic.side[ANGLES] == [1 << ANGLE_FRACTION_BITS, 0] * 4).all(axis=1)
    assert 10 < identity.sum() < 50
