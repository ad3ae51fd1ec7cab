"""The public driver and scoreboard, on a core that is inside a design."""

import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from cocotb.clock import Clock
from cocotb.handle import Force, Release
from cocotb.triggers import ClockCycles

import rope_fpga
from rope_fpga import CheckFailed, Driver, RopeError, Scoreboard, position_beat
from rope_sim.bench.runner import run_bench

OPTIONS = {"head_dim": 4, "context": 100, "user_bits": 2, "out_bits": 17, "programmable": True}
CLOCKING = {"clock": "clk", "reset": "rst", "reset_level": 1}
PREFIXES = {"positions": "at", "inputs": "q", "outputs": "y", "status": None, "registers": "cpu"}
X = np.random.default_rng(0).integers(-30_000, 30_000, (6, 4))


class Design(wiring.Component):
    """The stream component under other names. Its output has no sideband, and no padding."""

    def __init__(self, core):
        self._rope = rope = rope_fpga.stream_component(core)
        self._wires = {"q_tlast": rope.i.p.last, "q_tuser": rope.i.p.user}
        self._wires |= {"at_tdata": rope.positions.p.as_value()}
        self._wires |= {"q_tdata": rope.i.p.elements.as_value()}
        flows = dict.fromkeys(self._wires, In)
        for prefix, each, way in (
            ("at", rope.positions, In),
            ("q", rope.i, In),
            ("y", rope.o, Out),
        ):
            self._wires |= {f"{prefix}_tvalid": each.valid, f"{prefix}_tready": each.ready}
            flows |= {f"{prefix}_tvalid": way, f"{prefix}_tready": way.flip()}
        for name, member in rope.bus.signature.members.items():
            self._wires[f"cpu_{name}"], flows[f"cpu_{name}"] = getattr(rope.bus, name), member.flow
        members = {name: flows[name](len(wire)) for name, wire in self._wires.items()}
        super().__init__(members | {"y_tdata": Out(48), "bad": Out(1), "user": Out(2)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.rope = rope = self._rope
        for name, wire in self._wires.items():
            port, inward = getattr(self, name), self.signature.members[name].flow is In
            m.d.comb += wire.eq(port) if inward else port.eq(wire)
        for n, element in enumerate(rope.o.p.elements):
            m.d.comb += self.y_tdata.word_select(n, 24).eq(element)
        m.d.comb += [self.bad.eq(rope.status.bad_position), self.user.eq(rope.o.p.user)]
        return m


@pytest.fixture(scope="module")
def on_design(tmp_path_factory):
    source = tmp_path_factory.mktemp("design") / "top.v"
    source.write_text(rope_fpga.to_verilog(Design(rope_fpga.core(**OPTIONS))))
    return lambda bench: run_bench(bench, [source], "top")


async def started(dut):
    core = rope_fpga.core(**OPTIONS)
    driver = Driver(core, dut, **CLOCKING, **PREFIXES)
    Clock(dut.clk, 10, "ns").start(start_high=False)
    await driver.reset(2)
    return core, driver


async def at_two_depths(dut):
    core, driver = await started(dut)
    inner = Scoreboard(core, dut.rope.core, **CLOCKING)
    outer = Scoreboard(core, dut, **CLOCKING, **PREFIXES)
    driver.pause(0.3, 0.3, 0.5, seed=1)
    beats, sideband = [position_beat(core, 98, 2, further=2)], {"user": np.arange(11) % 4}
    sideband["last"] = np.arange(11) == 10
    driver.send(beats, X.flat[:22], **sideband)
    await inner.finish(6)
    want = rope_fpga.predict(core, beats, X.flat[:22], **sideband)
    assert (inner.received().elements.reshape(-1, 4) == want.y).all()
    assert inner.status == want.status == {"bad_position", "short_vector"} and dut.bad.value

    other = rope_fpga.core(**OPTIONS, base=7, gain=0.6)
    by_register = rope_fpga.position_writes(core, position_beat(core, 9, 6))
    for address, value in rope_fpga.register_writes(core, other) + by_register:
        await driver.registers.write_dword(address, value)
    driver.send(x=X)
    for scoreboard in (inner, outer):
        await scoreboard.finish(12)
        assert scoreboard.checked == 12
    y = rope_fpga.predict(other, [position_beat(core, 9, 6)], X).y
    assert (outer.received().elements.reshape(-1, 4)[6:] == y).all()


def test_the_kit_attaches_by_hierarchy_and_by_prefix(on_design):
    on_design(at_two_depths)


async def faults(dut):
    core, driver = await started(dut)
    inside = dut.rope.core
    for wrong, names, message in (
        (core, {}, "top has no signal aclk"),
        (
            core.with_options(lanes=2),
            CLOCKING | PREFIXES,
            "q_tdata has 32 bits and this core's has 64",
        ),
        (core, CLOCKING | PREFIXES | {"positions": None}, "all the streams"),
    ):
        with pytest.raises(RopeError, match=message):
            Scoreboard(wrong, dut, **names)
    with pytest.raises(CheckFailed, match="nothing was checked"):
        await Scoreboard(core, inside, **CLOCKING).finish()

    for position, port, value, message in (
        (5, inside.m_axis_tdata, 1, "tdata differs from the model"),
        (5, inside.m_axis_tuser, 1, "tuser differs from the model"),
        (5, inside.m_axis_tvalid, 1, "a beat too many"),
        (5, inside.s_axis_tuser, "XX", "s_axis_tuser is undefined"),
        (5, inside.status_saturated, 1, "saturated is 1, not 0"),
        (100, inside.status_bad_position, 0, "bad_position is 0, not 1"),
    ):
        scoreboard = Scoreboard(core, inside, **CLOCKING)
        driver.output.assert_reset(True)  # This sink would itself fail on an undefined beat.
        await ClockCycles(dut.clk, 1)
        dut.y_tready.value, port.value = 1, Force(value)
        driver.send([position_beat(core, position, 6)], X)
        with pytest.raises(CheckFailed, match=message):
            await scoreboard.finish(6)
        port.value = Release()
        await driver.reset(2)


def test_the_scoreboard_names_each_fault(on_design):
    on_design(faults)


def test_to_verilog_refuses_what_it_cannot_write():
    m = Module()
    m.d.sync += (seen := Signal()).eq(1)
    assert "output reg seen" in rope_fpga.to_verilog(m, ports=[seen])
    with pytest.raises(RopeError, match="give its ports"):
        rope_fpga.to_verilog(m)
    with pytest.raises(RopeError, match="cannot name a module"):
        rope_fpga.to_verilog(m, "a b", [])
