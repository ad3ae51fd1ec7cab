"""Whole cores with given angles: the corners of their range, their rate, reset and DSP blocks."""

import itertools

import numpy as np
import pytest
from cocotb.triggers import ClockCycles

from rope_hdl.gateware.cost import cost
from rope_hdl.plan import Plan
from rope_sim import engines, model
from rope_sim.bench.axi_bench import CoreBench
from rope_sim.model import Operands
from rope_sim.model.accuracy import ideal, tolerances
from rope_sim.traffic import Traffic
from rope_sim.traffic.stimulus import safe_elements, safe_operands
from tests.support import case_id, check, long, make_config, mixed, on_core, rng, slow

ICE40, THREE = {"target": "ice40"}, {"multipliers": 3}
# No output saturates, so a sum that had wrapped could not hide behind the clipping.
WIDE = {"out_bits": 8, "out_shift": 11}


@pytest.mark.parametrize(
    "options",
    [
        {},
        slow({**ICE40, **WIDE}),
        slow(THREE),
        slow({**THREE, "fold": 3}),
        slow({**ICE40, **THREE, "dsps": 0}),
        long({"data": "fp16"}),
        long({**ICE40, "data": "fp32"}),
        long(WIDE),
        long({"data": "int8"}),
        long({"data": "int32"}),
        long({"data": "bf16", **ICE40}),
        long({"data": "fp32", "fold": 4}),
        long(ICE40),
        *(long({"target": "ecp5", **THREE, "dsps": n}) for n in (0, 1, None)),
        *(long({"target": "xilinx", "multipliers": n}) for n in (3, 4)),
        *(long({**ICE40, "multipliers": n, "dsps": k}) for n in (3, 4) for k in (1, 2, 3)),
        long({**ICE40, "dsps": 0}),
        *(
            long({"target": target, "fold": fold, "dsps": 0 if fold == 12 else None})
            for target in ("generic", "ice40")
            for fold in (2, 4, 12, 38, 79)
        ),
    ],
    ids=case_id,
)
def test_nothing_wraps_at_the_corners(options):
    config = make_config(2, heads=9, angles="input", **options)
    fmt, values = config.input_format, [-2, -1, 0, 1, 1.0001, 2]
    ends = [fmt.lowest, fmt.largest, fmt.largest // 8]
    cos, sin = np.array(list(itertools.product(values, repeat=2))).T[..., None]
    x = np.tile(
        np.array(list(itertools.product(ends, repeat=2))).astype(fmt.dtype), (len(cos), 1, 1)
    )
    call = config, x, np.zeros(len(x), int), 0, Operands(cos=cos, sin=sin)

    got, wanted = engines.rotate(*call, engine="icarus"), model.rotate(*call)
    assert got.y.tobytes() == wanted.y.tobytes()
    assert got.saturated == wanted.saturated
    assert (np.abs(got.values - ideal(*call)) <= tolerances(*call)).all()


@pytest.mark.parametrize(
    "options",
    [
        slow({"head_dim": 8, "lanes": 2, "heads": 1}),
        long({"head_dim": 2, "heads": 1}),
        long({"head_dim": 16, "lanes": 2, "heads": 9, "target": "ecp5"}),
        long({"head_dim": 32, "lanes": 8, "heads": 1, "target": "ecp5"}),
        long({"head_dim": 24, "lanes": 3, "heads": 1, "rotary_dim": 18, "rotary_offset": 4}),
        long({"head_dim": 8, "lanes": 4, "heads": 1, "data": "fp32"}),
        long({"head_dim": 8, "lanes": 2, "heads": 1, "target": "ice40"}),
    ],
    ids=case_id,
)
def test_a_beat_in_every_cycle_with_the_stated_latencies(options):
    config = make_config(angles="input", **options)
    stated, count = cost(config), 60 // config.heads
    assert stated.full_rate_vectors <= config.heads
    x = safe_elements(config, rng(), (count, stated.full_rate_vectors, config.spec.head_dim))
    operands = safe_operands(config, rng(), count)
    (run,) = check(config, Traffic.of_tensor(config, x, np.zeros(count, int), 0, operands))
    assert run.beats_per_cycle == 1
    assert run.outputs[0] - run.inputs[0] == stated.latency
    assert run.outputs[0] - run.positions[0] == stated.cold_latency


async def resets(dut, config, waits):
    bench = CoreBench(dut, config)
    for wait in waits:
        await bench.reset()
        bench.send_traffic(mixed(config, 10, wait))
        await ClockCycles(dut.aclk, wait)
        await bench.reset()
        assert not dut.s_axis_angle_tready.value
        await bench.check(mixed(config, 4))


@pytest.mark.slow
def test_one_cycle_of_reset_empties_a_core_whose_reset_is_late():
    config = make_config(20, lanes=5, heads=1, angles="input")
    assert Plan.of(config).timing.late_reset
    on_core(resets, config, [7, 8, 9, 10, 14, 21])


@pytest.mark.parametrize("target", ["generic", "ecp5", "ice40", "xilinx"])
@pytest.mark.parametrize("options", [{}, THREE, {"fold": 4}, {"data": "fp32"}], ids=case_id)
def test_only_the_lanes_take_dsp_blocks(target, options):
    """They take as many as with computed angles whose gain is above 1."""
    core = {"lanes": 2, "target": target, **options}
    given = Plan.of(make_config(angles="input", **core)).multipliers
    assert given.lanes == Plan.of(make_config(gains=(1.5,), **core)).multipliers.lanes
    assert given.dsps == sum(given.lanes)
