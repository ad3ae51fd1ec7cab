"""`simulate` and the public cocotb kit, on cores with scales, side streams and exponents."""

import numpy as np
import pytest
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles

import rope_fpga
from rope_fpga import CheckFailed, Driver, RopeError, Scoreboard
from rope_sim import model
from rope_sim.bench.simulate import simulate
from rope_sim.traffic import PositionBeat
from tests.support import DYNAMIC, EVERYTHING, case_id, make_config, on_core, slow

OPTIONS = {"head_dim": 4, **EVERYTHING}


@pytest.mark.parametrize(
    "options", [slow(EVERYTHING | {"heads": 1}), slow(DYNAMIC | {"user_bits": 5})], ids=case_id
)
def test_a_run_is_within_the_bound_at_full_rate(options, tmp_path):
    config = make_config(**options)
    run = simulate(config, tmp_path, tokens=30)
    want = model.rotate(config, run.x, run.positions, 0, run.operands)
    assert (run.y == want.y).all() and np.array_equal(run.exponents, want.exponents)
    assert run.worst_error <= run.bound and not run.saturated and run.pairs_per_cycle == 1


def test_a_run_refuses_a_scale_that_the_core_cannot_take():
    with pytest.raises(RopeError, match="--quantize static"):
        simulate(make_config(), scale=1.0)


async def with_the_kit(dut, config):
    core = rope_fpga.core(**OPTIONS)
    with pytest.raises(RopeError, match="all the streams"):
        Scoreboard(core, dut, weight=None)
    with pytest.raises(RopeError, match="no ports called angles"):
        Scoreboard(core, dut, angles="s_axis_angle")
    driver, scoreboard = Driver(core, dut), Scoreboard(core, dut)
    Clock(dut.aclk, 10, "ns").start(start_high=False)
    await driver.reset()
    driver.pause(0.3, 0.3, 0.3, side=0.6)

    def send(*beats, **rows):
        driver.send([beat.to_int(config) for beat in beats], [[10**6] * 4] * len(beats), **rows)

    def latest():
        return scoreboard.received().elements.reshape(-1, 4)[-1].tolist()

    # The output waits for rows that come late.
    send(PositionBeat(0, key_weights=True, load_weights=True))
    await ClockCycles(dut.aclk, 200)
    assert not scoreboard.outputs and not dut.s_axis_angle_tdata.value.is_resolvable
    driver.send(cos=[[0, 1]], sin=[[1, 0]], weights=[[10, 20, 30, 40]])
    await scoreboard.finish(1)
    assert latest() == [-30, 20, 10, 40]

    # The scoreboard remembers the weights from one check to the next, until a reset.
    again, rows = PositionBeat(0, scale=3, key_weights=True), {"cos": [[1, 1]], "sin": [[0, 0]]}
    send(again, **rows)
    await scoreboard.finish(2)
    assert latest() == [30, 60, 90, 120]
    await driver.reset()
    send(again, **rows)
    await scoreboard.finish(1)
    assert latest() == [3, 3, 3, 3]

    send(again)
    with pytest.raises(CheckFailed, match="hung after 2 position beats, 2 angle beats"):
        await scoreboard.finish(2)


def test_the_kit_feeds_and_follows_the_side_streams():
    on_core(with_the_kit, rope_fpga.core(**OPTIONS).config)
