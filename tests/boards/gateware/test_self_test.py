"""The self-test passes a good core, and no other."""

import pytest
from amaranth import ClockDomain, Module, Signal
from amaranth.sim import Simulator

from rope_boards.gateware.supervisor import Supervisor
from rope_boards.gateware.system import System
from rope_hdl.gateware.core import RopeCore
from tests.support import make_config

LINK_HZ = 1000  # So that a blink takes few cycles.
BLINK = 256


class WrongOnce(RopeCore):
    """One bit of one beat is wrong."""

    def elaborate(self, platform):
        m = super().elaborate(platform)
        beats = Signal(16)
        with m.If(self.m_axis_tvalid & self.m_axis_tready):
            m.d.sync += beats.eq(beats + 1)
        with m.If(beats == 1000):
            m.d.comb += self.m_axis_tdata[48].eq(~self.datapath.o.p.elements[3][0])
        return m


class Silent(RopeCore):
    def elaborate(self, platform):
        m = super().elaborate(platform)
        m.d.comb += [self.m_axis_tvalid.eq(0), self.datapath.o.ready.eq(0)]
        return m


def leds(kind=RopeCore, *, locked=True, clocked=True, **options):
    """The states of (passed, alarm) during the test, and those during a blink after it."""
    m, during, after = Module(), set(), set()
    m.domains.sync, m.domains.link = ClockDomain("sync"), ClockDomain("link", reset_less=True)
    core = kind(
        make_config(4, lanes=2, context=24, layout="interleaved", angles="table", **options)
    )
    m.submodules.system = system = System(core, board="", link_hz=LINK_HZ, bit_cycles=None)

    async def watch(ctx):
        ctx.set(system.locked, locked)
        async for *_, busy, passed, alarm in ctx.tick("link").sample(
            system.busy, system.passed, system.alarm
        ):
            if not busy:
                break
            during.add((passed, alarm))
        for _ in range(BLINK):
            await ctx.tick("link")
            after.add((ctx.get(system.passed), ctx.get(system.alarm)))

    simulator = Simulator(m)
    simulator.add_clock(1e-6, domain="link")
    if clocked:
        simulator.add_clock(0.9e-6)
    simulator.add_testbench(watch)
    simulator.run()
    return during, after


def test_a_good_core_lights_the_pass_led():
    assert leds()[1] == {(1, 0)}


@pytest.mark.slow
def test_the_watchdog_waits_for_a_folded_core():
    assert leds(fold=8, user_bits=2)[1] == {(1, 0)}


@pytest.mark.parametrize(
    "fault",
    [{"kind": WrongOnce}, {"kind": Silent}, {"clocked": False}, {"locked": False}],
    ids=["one wrong bit", "no output", "no clock", "no lock"],
)
def test_a_fault_blinks_the_alarm_and_never_shows_a_pass(fault):
    during, after = leds(**fault)
    assert after == {(0, 0), (0, 1)}
    assert not any(passed for passed, _ in during)


def passes(expected, crc):
    """Whether a test that ends with ``crc`` lights the pass LED."""
    supervisor, seen = Supervisor(expected, hz=LINK_HZ, timeout=100), []

    async def finish(ctx):
        ctx.set(supervisor.locked, 1)
        ctx.set(supervisor.crc, crc)
        await ctx.tick().until(supervisor.running)
        ctx.set(supervisor.done, 1)
        await ctx.tick().until(supervisor.idle)
        seen.append(ctx.get(supervisor.passed))

    simulator = Simulator(supervisor)
    simulator.add_clock(1e-6)
    simulator.add_testbench(finish)
    simulator.run()
    return seen == [1]


def test_every_bit_of_the_crc_is_compared():
    expected = 0x5A3C96E1
    assert passes(expected, expected)
    assert [bit for bit in range(32) if passes(expected, expected ^ 1 << bit)] == []
