"""Whole cores that convert between formats, against the model, with gaps and stalls."""

import pytest

from rope_hdl.gateware.cost import cost
from tests.hdl.gateware.core.test_rates import tokens
from tests.hdl.gateware.core.test_streams import resets
from tests.support import BUSY, case_id, check, make_config, mixed, on_core

INT8, E4M3, E5M2 = ({"out_data": name} for name in ("int8", "fp8-e4m3", "fp8-e5m2"))
STATIC, DYNAMIC = {"quantize": "static"}, {"quantize": "dynamic"}

QUICK = [
    # Its outputs are wide enough to show the scale's last bit.
    {"data": "int32", "out_data": "int24", **STATIC, "gains": (1.0, 1.9), "multipliers": 3},
    {"data": "fp32", "lanes": 2, "rotary_dim": 6, "target": "ecp5"},
    {"data": "fp16", **E4M3, **DYNAMIC, "lanes": 2, "user_bits": 3, "target": "ice40"},
    {"data": "bf16", **E5M2, **STATIC, "fold": 4, "dsps": 1},
]
SLOW = [
    {"data": "int24", "target": "ice40", "gains": (1.0, 1.5)},
    {"data": "int32", "out_bits": 12, "out_shift": 19, "target": "xilinx"},
    {"data": "int8", "out_data": "fp32", "layout": "interleaved_to_half"},
    {"data": "fp32", "out_data": "int32", "dsps": 0, "target": "ecp5"},
    {"data": "fp32", "out_data": "bf16", "fold": 2, "target": "ecp5"},
    {"data": "fp16", "out_data": "bf16", **STATIC, "target": "xilinx", "programmable": True},
    {"data": "int32", "fold": 3, "multipliers": 3},
    {"data": "fp32", "fold": 40, "dsps": 0, "head_dim": 4},
    {**INT8, **STATIC, "out_shift": 3, "fold": 80, "target": "ecp5", "head_dim": 2},
    {**INT8, **STATIC, "lanes": 4, "heads": 1, "dsps": 21, "target": "ecp5"},
    {**STATIC, "target": "ice40", "dsps": 5, "pair_axes": (0, 1, 2, 0)},
    {"data": "fp32", **INT8, "out_bits": 2, **DYNAMIC, "lanes": 4},
    {"data": "int32", "out_data": "fp16", **DYNAMIC, "fold": 5, "lanes": 3, "head_dim": 12},
    {**INT8, **DYNAMIC, "head_dim": 48, "lanes": 8, "target": "ecp5"},
]


@pytest.mark.parametrize(
    "options", QUICK + [pytest.param(each, marks=pytest.mark.slow) for each in SLOW], ids=case_id
)
def test_a_converting_core_gives_the_models_bits(options):
    config = make_config(**options)
    check(config, mixed(config, 30), pauses=BUSY)


LONGEST = make_config(16, lanes=2, heads=1, target="ecp5", data="int32", **INT8, **DYNAMIC)


@pytest.mark.slow
def test_the_longest_lane_keeps_its_stated_latency_and_a_new_position_on_every_vector():
    (run,) = check(LONGEST, tokens(LONGEST, 100, 1))
    assert run.outputs[0] - run.inputs[0] == cost(LONGEST).latency
    assert run.outputs[0] - run.positions[0] == cost(LONGEST).cold_latency
    assert run.beats_per_cycle == 1


@pytest.mark.slow
def test_one_cycle_of_reset_empties_the_deep_ring_and_the_quantiser():
    on_core(resets, LONGEST, [3, 250, 6, 251, 90, 140, 300])
