"""The AXI4-Lite port, under cocotbext-axi's manager."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth.lib.wiring import In
from cocotb import start_soon
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge
from cocotbext.axi import AxiResp

from rope_hdl.errors import RopeError
from rope_hdl.gateware.core import port_signature
from rope_hdl.interface import registers
from rope_sim import model
from rope_sim.bench.axi_bench import CLOCK_NS, CoreBench
from rope_sim.traffic import PositionBeat, Traffic
from rope_sim.traffic.stimulus import safe_elements
from tests.support import case_id, make_config, mixed, on_core, rng, slow

OPTIONS = {"head_dim": 12, "programmable": True, "gains": (1.0, 1.0), "context": 100_000}
CORE = make_config(**OPTIONS)


def reprogrammed(config):
    """The same core with other frequencies, and gains on either side of 1."""
    profiles = tuple(
        replace(profile, frequencies=tuple(rng(n).uniform(-3, 3, config.spec.pairs)), gain=gain)
        for n, (profile, gain) in enumerate(zip(config.spec.profiles, (1.3, 0.8), strict=True))
    )
    return replace(config, spec=replace(config.spec, profiles=profiles))


def writes_for(config):
    profiles = enumerate(config.spec.profiles)
    return [
        write for n, p in profiles for write in registers.profile_writes(config.arithmetic, n, p)
    ]


def at(config, *beats):
    count = sum(beat.vectors * (beat.further + 1) for beat in beats)
    x = safe_elements(config, rng(), (count, config.spec.head_dim)) // 2
    return Traffic.of(config, beats, x)


async def started(dut, config):
    bench = CoreBench(dut, config)
    await bench.reset()
    return bench


async def write(bench, address, value, size=4):
    return (await bench.registers.write(address, value.to_bytes(size, "little"))).resp


async def read(bench, address):
    answer = await bench.registers.read(address, 4)
    return (
        int.from_bytes(answer.data, "little") if answer.resp == AxiResp.OKAY else answer.resp.name
    )


async def stage(bench, config):
    for address, value in writes_for(config):
        assert await write(bench, address, value) == AxiResp.OKAY


async def committed(bench):
    for _ in range(100):
        if not await read(bench, registers.COMMIT):
            return
    raise AssertionError("the commit never finished")


async def updates(dut, config):
    bench, new, token = (
        await started(dut, config),
        reprogrammed(config),
        at(config, PositionBeat(7)),
    )
    assert await read(bench, registers.ID) == int.from_bytes(b"RoPE")
    assert await read(bench, registers.SHAPE) == 2 << 16 | config.spec.pairs
    for before, after in ((config, new), (new, config)):
        for address, value in writes_for(before):
            assert await read(bench, address) == value
        await stage(bench, after)
        await bench.check(token, before)  # Staging changes nothing, and this caches a row.
        await write(bench, registers.COMMIT, 1)
        await committed(bench)
        await bench.check(token, after)  # The same position must not get that row.
        await bench.check(mixed(config, 15), after)
        await bench.clear_status()


@pytest.mark.parametrize(
    "options",
    [
        {},
        slow({"target": "ice40", "heads": 20, "context": 200}),
        slow({"target": "ecp5", "head_dim": 40, "rotary_dim": 36, "lanes": 2, "heads": 1}),
    ],
    ids=case_id,
)
def test_an_update_reads_back_and_replaces_the_cached_row(options):
    on_core(updates, make_config(**OPTIONS | options))


async def commits_under_traffic(dut, config):
    bench, each = await started(dut, config), 4
    traffic = at(config, *(PositionBeat(50 * n, further=each - 1) for n in range(1, 9)))
    x = traffic.data.elements.reshape(-1, 1, config.spec.head_dim)
    positions = (50 * np.arange(1, 9)[:, None] + np.arange(each)).ravel()
    cores = [config, reprogrammed(config)]
    for wait in (5, 18, 31, 44):
        await stage(bench, cores[1])
        playing = start_soon(bench.play(traffic))
        await ClockCycles(dut.aclk, wait)
        await write(bench, registers.COMMIT, 1)
        y = (await playing).response.data.elements.reshape(8, -1)
        old, new = ((y == model.rotate(c, x, positions).y.reshape(8, -1)).all(1) for c in cores)
        assert (old ^ new).all(), "a position beat was served by a mixture"
        assert old[0] and new[-1] and (np.diff(new.astype(int)) >= 0).all()
        cores.reverse()


def test_an_update_takes_effect_whole_between_position_beats():
    on_core(commits_under_traffic, CORE)


async def refusals(dut, config):
    bench, pairs = await started(dut, config), config.spec.pairs
    unmapped = [
        registers.SEND + 4,
        registers.POSITION + 4 * registers.position_words(config.arithmetic),
        registers.GAIN + 2 * registers.GAIN_STRIDE,
        registers.FREQUENCY - 4,
        registers.FREQUENCY + pairs * registers.PAIR_STRIDE,
        registers.FREQUENCY + 2 * registers.PROFILE_STRIDE,
    ]
    for address in unmapped:
        assert await read(bench, address) == "SLVERR"
    for address in (*unmapped, registers.ID, registers.SHAPE):
        assert await write(bench, address, 0x5555_5555) == AxiResp.SLVERR
    assert await write(bench, registers.GAIN + 2, 0x5555, size=2) == AxiResp.SLVERR

    # A position beat that waits for its data keeps the commit pending.
    waiting = at(config, PositionBeat(1, further=39))
    bench.send_positions(waiting.positions)
    await write(bench, registers.COMMIT, 1)
    assert await read(bench, registers.COMMIT) == 1
    for address in (registers.GAIN, registers.FREQUENCY + 4):
        assert await write(bench, address, 0x5555_5555) == AxiResp.SLVERR
    bench.send_data(waiting.data)
    await bench.receive(len(waiting.data.last))
    await committed(bench)

    for address, value in writes_for(config):
        assert await read(bench, address) == value
    await bench.check(mixed(config, 40))
    assert await read(bench, registers.STATUS) == 0b111
    for bit, left in ((0b010, 0b101), (0b001, 0b100), (0b100, 0)):
        await write(bench, registers.STATUS, bit)
        assert await read(bench, registers.STATUS) == left
    assert not bench.status


def test_refused_accesses_change_nothing_and_status_clears_by_bit():
    on_core(refusals, CORE)


async def resets_in_the_copy(dut, config):
    bench, cores = await started(dut, config), [config, reprogrammed(config)]
    for wait in range(0, 24, 3):
        cores.reverse()
        await stage(bench, cores[0])
        await write(bench, registers.COMMIT, 1)
        await ClockCycles(dut.aclk, wait)
        await bench.reset()
        await bench.check(at(config, PositionBeat(77), PositionBeat(77, profile=1)), cores[0])


@pytest.mark.parametrize("options", [{}, slow({"head_dim": 24, "lanes": 12})], ids=case_id)
def test_a_reset_during_the_copy_leaves_no_half_update(options):
    on_core(resets_in_the_copy, make_config(**OPTIONS | options))


def test_writes_for_another_shape_are_refused():
    profile = CORE.spec.profiles[0]
    with pytest.raises(RopeError, match="--programmable"):
        registers.profile_writes(make_config(12), 0, profile)
    with pytest.raises(RopeError, match="profiles 0 to 1"):
        registers.profile_writes(CORE.arithmetic, 2, profile)
    with pytest.raises(RopeError, match="6 frequencies"):
        registers.profile_writes(CORE.arithmetic, 0, make_config(8).spec.profiles[0])


async def undefined_before_reset(dut, config, reset):
    """The clock runs while nothing drives the inputs, and then the manager comes out of reset."""
    inputs = [name for name, member in port_signature(config).members.items() if member.flow is In]
    dut.aresetn.value = reset
    clock = Clock(dut.aclk, CLOCK_NS, "ns")
    clock.start()
    for level in "ZX":
        for name in inputs:
            dut[name].value = level * len(dut[name])
        await ClockCycles(dut.aclk, 30)
    await FallingEdge(dut.aclk)
    dut.aresetn.value = 0
    await FallingEdge(dut.aclk)
    clock.stop()
    await updates(dut, config)


@pytest.mark.parametrize(
    ("reset", "options"),
    [
        ("X", {}),
        slow("1", {}),
        slow("X", {"target": "ice40", "heads": 20, "context": 200}),
        slow("1", {"target": "ecp5", "head_dim": 40, "rotary_dim": 36, "lanes": 2, "heads": 1}),
        slow("X", {"head_dim": 24, "lanes": 12}),
    ],
)
def test_inputs_that_are_undefined_before_the_reset_do_no_harm(reset, options):
    on_core(undefined_before_reset, make_config(**OPTIONS | options), reset)


async def floods(dut, config):
    """Each commit pauses the port, so a write and a read are both waiting when it is free again."""
    bench = await started(dut, config)
    for many, one in (
        (lambda: write(bench, registers.COMMIT, 1), lambda: read(bench, registers.ID)),
        (lambda: read(bench, registers.ID), lambda: write(bench, registers.COMMIT, 1)),
    ):
        flood = [start_soon(many()) for _ in range(12)]
        await flood[0]
        await one()
        assert sum(access.done() for access in flood) <= 3, "one access waited for many others"
        await flood[-1]


def test_neither_writes_nor_reads_starve_the_others():
    on_core(floods, CORE)
