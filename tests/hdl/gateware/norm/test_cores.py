"""Whole cores with a norm, at their ports."""

import numpy as np
import pytest
from cocotb.triggers import ClockCycles

from rope_hdl.gateware.cost import cost
from rope_hdl.plan import Plan
from rope_sim.bench.axi_bench import CoreBench
from rope_sim.traffic import Pauses, PositionBeat, Traffic
from tests.hdl.gateware.norm.vectors import finite_vectors, norm_config
from tests.support import BUSY, case_id, check, long, mixed, on_core, rng, slow

INT8, STATIC, DYNAMIC = {"out_data": "int8"}, {"quantize": "static"}, {"quantize": "dynamic"}


def traffic_of(config, beats):
    vectors = sum(beat.vectors * (beat.further + 1) for beat in beats)
    rows = rng().normal(size=(sum(beat.load_weights for beat in beats), config.spec.head_dim))
    return Traffic.of(config, beats, finite_vectors(config, rng(), vectors), weights=rows)


@pytest.mark.parametrize(
    "options",
    [
        slow({"data": "int32", **INT8, **STATIC, "rotary_dim": 6, "user_bits": 2}),
        long({"data": "bf16", "lanes": 2, "target": "ecp5"}),
        slow({"data": "fp16", **INT8, **DYNAMIC, "target": "ice40", "fold": 3}),
        long({"data": "fp32", "head_dim": 4, "target": "xilinx", "fold": 8, "dsps": 2}),
        long({"data": "int8", "head_dim": 24, "lanes": 6, "layout": "interleaved", "out_bits": 6}),
    ],
    ids=case_id,
)
def test_a_core_with_a_norm_gives_the_models_bits(options):
    config = norm_config(**options)
    check(config, mixed(config, 20), pauses=BUSY)


@pytest.mark.parametrize(
    "options",
    [
        slow({"head_dim": 2, "heads": 1}),
        long({"head_dim": 16, "lanes": 2, "heads": 1, "target": "ecp5"}),
        slow({"head_dim": 4, "heads": 2, "fold": 5}),
    ],
    ids=case_id,
)
def test_new_weights_and_a_new_position_on_every_token_lose_no_cycle(options):
    config = norm_config(data="bf16", **options)
    beats = [
        PositionBeat(7 * n, config.heads, key_weights=n % 3 == 0, load_weights=True)
        for n in range(400 // config.token_cycles)
    ]
    (run,), stated = check(config, traffic_of(config, beats)), cost(config)
    assert set(np.diff(run.inputs)) == set(np.diff(run.outputs)) == {config.fold}
    assert run.outputs[0] - run.inputs[0] == stated.latency
    assert 0 <= stated.cold_latency - (run.outputs[0] - run.positions[0]) < config.fold


async def late_weights_and_resets(dut, config, cold_latency):
    bench = CoreBench(dut, config)
    traffic = traffic_of(config, [PositionBeat(5, 2), PositionBeat(6, 40, load_weights=True)])
    await bench.reset()
    bench.send_positions(traffic.positions)
    bench.send_data(traffic.data)
    await ClockCycles(dut.aclk, 2 * cold_latency)
    assert len(bench.scoreboard.outputs) == 2 * config.beats and not dut.s_axis_tready.value

    unloaded = traffic_of(config, [PositionBeat(n, key_weights=bool(n)) for n in range(2)])
    for wait, blocked in ((45, 0), (150, 1), (111, 0)):
        await bench.reset()
        bench.pause(Pauses(output=blocked))
        bench.send_traffic(traffic)
        await ClockCycles(dut.aclk, wait)
        await bench.reset()
        assert not dut.m_axis_tvalid.value and not dut.s_axis_weight_tready.value
        bench.pause(Pauses())
        await bench.check(unloaded)


@pytest.mark.slow
def test_only_a_loading_vector_waits_for_weights_and_a_reset_forgets_them():
    config = norm_config(data="bf16", head_dim=4, target="ecp5")
    on_core(late_weights_and_resets, config, cost(config).cold_latency)


@pytest.mark.parametrize("target", ["ice40", slow("ecp5"), slow("xilinx")])
def test_the_norms_products_share_the_budget_of_dsp_blocks(target):
    most = Plan.of(norm_config(data="bf16", target=target)).multipliers.dsps
    for dsps in (0, most - 3):
        assert cost(norm_config(data="bf16", target=target, dsps=dsps)).dsps <= dsps
    assert cost(norm_config(data="bf16", target=target)).dsps == most
