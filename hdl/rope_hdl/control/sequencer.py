"""The data stream's end: where vectors meet their tickets."""

from typing import Any

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.config import CoreConfig
from rope_hdl.control.tickets import ticket_signature
from rope_hdl.flow import beat_layout, flow, tag_layout
from rope_hdl.pipeline import Pipeline
from rope_hdl.schedule import Schedule

__all__ = ["Sequencer"]


class Sequencer(wiring.Component):
    """Admits one whole vector for each ticket, tagged, one enabled cycle later.

    A vector that ``last`` cuts short is padded with zeros, and one with a bad ticket is zeroed.
    ``short`` and ``bad`` pulse for those. ``i.ready`` is a register, so it needs the enable's next
    value in ``en_next``.
    """

    latency = 1

    en: Signal
    en_next: Signal
    tickets: Any
    i: Any
    o: Any
    short: Signal
    bad: Signal

    def __init__(self, config: CoreConfig, banks: int) -> None:
        self._beats = config.beats
        element, tag = signed(config.input_bits), tag_layout(config, banks)
        super().__init__({
            "en": In(1, init=1),
            "en_next": In(1, init=1),
            "tickets": In(ticket_signature(banks)),
            "i": In(stream.Signature(beat_layout(config, config.input_bits))),
            "o": Out(flow(element, 2 * config.lanes, tag)),
            "short": Out(1),
            "bad": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, i, o, tickets = Pipeline(m, self.en), self.i, self.o, self.tickets

        active, padding = Signal(), Signal()
        taken = i.valid & i.ready
        step = taken | self.en & padding
        last = Schedule(m, "beat", self._beats, step).last
        ticket = Pipeline(m, tickets.ready).reg("ticket", tickets.p)

        cut_short = taken & i.p.last & ~last
        will_pad = cut_short | padding & ~(self.en & last)
        will_be_active = ~tickets.ready | tickets.valid
        m.d.comb += tickets.ready.eq(~active | step & last)
        m.d.sync += [
            active.eq(will_be_active),
            padding.eq(will_pad),
            i.ready.eq(self.en_next & will_be_active & ~will_pad),
            self.short.eq(cut_short),
            self.bad.eq(taken & ticket.bad),
        ]

        for n, element in enumerate(i.p.elements):
            kept = Mux(padding | ticket.bad, 0, element.as_unsigned())
            m.d.comb += o.elements[n].eq(pipe.reg(f"element_{n}", kept))
        m.d.comb += [
            o.valid.eq(pipe.reg("valid", step, reset=True)),
            o.tag.last.eq(pipe.reg("last", last & (padding | i.p.last))),
            o.tag.user.eq(pipe.delay("user", Mux(padding, 0, i.p.user), 1)),
            o.tag.copy.eq(pipe.reg("copy", ticket.bypass | ticket.bad)),
            o.tag.bank.eq(pipe.reg("bank", ticket.bank)),
        ]
        return m
