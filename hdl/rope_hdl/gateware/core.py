"""The core with the ports that users see."""

from typing import Any

from amaranth import Cat, Fragment, Module, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.config import CoreConfig
from rope_hdl.gateware import instances
from rope_hdl.gateware.cells import cells_of
from rope_hdl.gateware.datapath import Datapath
from rope_hdl.gateware.lib.reset import LateReset
from rope_hdl.gateware.programming.axi_lite import AXI_LITE
from rope_hdl.interface.registers import STATUS_BITS
from rope_hdl.plan import Plan

__all__ = ["RopeCore", "port_signature"]


def port_signature(config: CoreConfig) -> wiring.Signature:
    """Every port but the clock and the reset, under its Verilog name."""
    ports: dict[str, wiring.Member] = {}

    def data(bits: int, user_bits: int) -> dict[str, int]:
        return {"tdata": bits, "tlast": 1, **({"tuser": user_bits} if user_bits else {})}

    for name, direction, payload in (
        ("s_axis_pos", In, {"tdata": config.position_beat.bits}),
        *((side.port, In, {"tdata": side.bits}) for side in config.side_streams),
        ("s_axis", In, data(config.input_beat_bits, config.user_bits)),
        ("m_axis", Out, data(config.output_beat_bits, config.output_user_bits)),
    ):
        ports |= {f"{name}_tvalid": direction(1), f"{name}_tready": direction(1).flip()}
        ports |= {f"{name}_{field}": direction(width) for field, width in payload.items()}
    ports |= {f"status_{name}": Out(1) for name in STATUS_BITS} | {"status_clear": In(1)}
    if config.programmable:
        ports |= {f"s_axil_{name}": member.flip() for name, member in AXI_LITE.members.items()}
    return wiring.Signature(ports)


class RopeCore(wiring.Component):
    """A RoPE core with AXI ports.

    It is in the ``sync`` domain. The exported Verilog, `rope_fpga.component` and the boards all use
    this one circuit. ``datapath`` has its latencies and rates.

    Members
    -------
    s_axis_pos_* : the AXI4-Stream of position beats.
    s_axis_*, m_axis_* : the AXI4-Streams of vectors, in and out.
    s_axis_angle_*, s_axis_weight_* : in the cores that have them, the side streams.
    status_* : the sticky flags, and the input that clears them.
    s_axil_* : in a programmable core, the AXI4-Lite port of its registers.
    """

    def __init__(self, config: CoreConfig) -> None:
        self.config, self.datapath = config, Datapath(Plan.of(config))
        super().__init__(port_signature(config))

    def __getattr__(self, name: str) -> Signal:
        """Ports depend on the configuration, so type checkers learn of them only here."""
        raise AttributeError(f"this core has no port {name}")

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        core, config = self.datapath, self.config
        m.submodules[instances.DATAPATH] = elaborated = Fragment.get(core, platform)
        cells_of(config.family).connect_blocks(m, elaborated)
        if core.plan.timing.late_reset:
            m.submodules.late_reset = late_reset = LateReset(len(core.late_resets))
            m.d.comb += Cat(core.late_resets).eq(Cat(late_reset.copies))

        for n in range(2 * config.lanes):
            given = self.s_axis_tdata.word_select(n, config.input_format.stride)
            padded = Signal(signed(config.output_format.stride), name=f"y_{n}")
            m.d.comb += [
                core.i.p.elements[n].eq(given),
                padded.eq(core.o.p.elements[n]),
                self.m_axis_tdata.word_select(n, len(padded)).eq(padded),
            ]
        m.d.comb += [
            core.positions.valid.eq(self.s_axis_pos_tvalid),
            core.positions.p.eq(self.s_axis_pos_tdata),
            self.s_axis_pos_tready.eq(core.positions.ready),
            core.i.valid.eq(self.s_axis_tvalid),
            core.i.p.last.eq(self.s_axis_tlast),
            self.s_axis_tready.eq(core.i.ready),
            self.m_axis_tvalid.eq(core.o.valid),
            self.m_axis_tlast.eq(core.o.p.last),
            core.o.ready.eq(self.m_axis_tready),
            Cat(getattr(self, f"status_{name}") for name in STATUS_BITS).eq(core.status),
            core.clear.eq(self.status_clear.replicate(len(core.clear))),
        ]
        if config.user_bits:
            m.d.comb += core.i.p.user.eq(self.s_axis_tuser)
        if config.output_user_bits:
            m.d.comb += self.m_axis_tuser.eq(core.o.p.user)
        for side in config.side_streams:
            inner = getattr(core, side.name)
            m.d.comb += [
                inner.valid.eq(getattr(self, f"{side.port}_tvalid")),
                inner.p.eq(getattr(self, f"{side.port}_tdata")),
                getattr(self, f"{side.port}_tready").eq(inner.ready),
            ]
        if config.programmable:
            for name, member in AXI_LITE.members.items():
                inner, outer = getattr(core.bus, name), getattr(self, f"s_axil_{name}")
                m.d.comb += inner.eq(outer) if member.flow is Out else outer.eq(inner)
        return m
