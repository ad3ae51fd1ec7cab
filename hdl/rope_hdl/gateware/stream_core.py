"""The core with Amaranth's own streams."""

from typing import Any, NamedTuple

from amaranth import Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.config import CoreConfig
from rope_hdl.gateware.core import RopeCore
from rope_hdl.gateware.programming.axi_lite import AXI_LITE
from rope_hdl.gateware.signatures import (
    Bundle,
    Stream,
    beat_layout,
    position_layout,
    side_signatures,
)
from rope_hdl.interface.registers import STATUS_BITS

__all__ = ["Layouts", "StreamCore"]

_STATUS: Any = data.StructLayout(dict.fromkeys(STATUS_BITS, 1))


class Layouts(NamedTuple):
    """The payload of each of a core's streams, as a `data.StructLayout`."""

    position: Any
    input: Any
    output: Any

    @classmethod
    def of(cls, config: CoreConfig) -> Layouts:
        beats = (
            beat_layout(config.input_format.bits, config.lanes, config.user_bits),
            beat_layout(config.output_format.bits, config.lanes, config.output_user_bits),
        )
        return cls(position_layout(config.arithmetic), *beats)


class StreamCore(wiring.Component):
    """A RoPE core with `amaranth.lib.stream` interfaces.

    It adds only wires to a `RopeCore`, which is its submodule ``core``.

    Members
    -------
    positions : the position beats.
    i, o : the vectors' beats, in and out.
    angle, weight : in the cores that have them, the side streams, whose payload is ``tdata``.
    status, clear : the sticky flags by name, and the input that clears them.
    bus : in a programmable core, the AXI4-Lite port of its registers.
    """

    positions: Stream
    i: Stream
    o: Stream
    status: Any
    clear: Signal
    bus: Bundle

    def __init__(self, config: CoreConfig) -> None:
        self._core, layouts = RopeCore(config), Layouts.of(config)
        super().__init__({
            "positions": In(stream.Signature(layouts.position)),
            "i": In(stream.Signature(layouts.input)),
            "o": Out(stream.Signature(layouts.output)),
            **side_signatures(config.side_streams),
            "status": Out(_STATUS),
            "clear": In(1),
            **({"bus": In(AXI_LITE)} if config.programmable else {}),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        config, i, o = core.config, self.i, self.o
        own = {
            "s_axis_pos_tdata": self.positions.p.as_value(),
            "status_clear": self.clear,
            **{f"status_{name}": self.status[name] for name in STATUS_BITS},
        }
        sides = {side.port: getattr(self, side.name) for side in config.side_streams}
        own |= {f"{prefix}_tdata": each.p for prefix, each in sides.items()}
        for prefix, each in {
            "s_axis_pos": self.positions,
            "s_axis": i,
            "m_axis": o,
            **sides,
        }.items():
            own |= {f"{prefix}_tvalid": each.valid, f"{prefix}_tready": each.ready}
        for prefix, each in (("s_axis", i), ("m_axis", o)):
            own |= {f"{prefix}_tlast": each.p.last, f"{prefix}_tuser": each.p.user}
        if config.programmable:
            own |= {f"s_axil_{name}": getattr(self.bus, name) for name in AXI_LITE.members}
        for name, member in core.signature.members.items():
            if name in own:
                port = getattr(core, name)
                m.d.comb += port.eq(own[name]) if member.flow is In else own[name].eq(port)

        for n in range(2 * config.lanes):  # In `tdata`, each element is padded to whole bytes.
            m.d.comb += [
                core.s_axis_tdata.word_select(n, config.input_format.stride).eq(i.p.elements[n]),
                o.p.elements[n].eq(core.m_axis_tdata.word_select(n, config.output_format.stride)),
            ]
        return m
