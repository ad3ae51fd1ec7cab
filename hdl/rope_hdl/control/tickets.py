"""From commands to one ticket for each vector."""

from typing import Any

from amaranth import Const, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.flow import COMMAND
from rope_hdl.logic import load_or_count
from rope_hdl.pipeline import Pipeline

__all__ = ["Tickets", "ticket_signature"]


def ticket_signature(banks: int) -> stream.Signature:
    """Leave for one vector to enter: its row is in ``bank``, unless it is copied or zeroed."""
    ticket: Any = data.StructLayout({"bank": range(banks), "bypass": 1, "bad": 1})
    return stream.Signature(ticket)


class Tickets(wiring.Component):
    """Issues a command's tickets once its row is complete, ``latency`` cycles later.

    A ticket takes two cycles, which keeps the counter off the handshake's path. Vectors of one
    beat need ``every_cycle``.
    """

    i: Any
    o: Any
    filling: Signal

    def __init__(self, banks: int, *, every_cycle: bool) -> None:
        self._every_cycle = every_cycle
        self.latency = 2 if every_cycle else 3
        super().__init__({
            "i": In(stream.Signature(COMMAND)),
            "o": Out(ticket_signature(banks)),
            "filling": In(range(banks), init=1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, self.o

        busy, last = Signal(), Signal(reset_less=True)
        remaining = Signal.like(i.p.vectors, name="remaining", reset_less=True)
        bypass, bad = Signal(reset_less=True), Signal(reset_less=True)
        bank, next_bank = Signal.like(o.p.bank, name="bank"), Signal(len(o.p.bank), init=1)

        row_ready = next_bank != self.filling
        if self._every_cycle:
            room = ~o.valid | o.ready
            finishing = room & last
        else:
            room, finishing = ~o.valid, Const(0)
            row_ready = Pipeline(m).reg("row_ready", row_ready, reset=True)
        m.d.comb += i.ready.eq((~busy | finishing) & (~i.p.new_row | row_ready | ~i.valid))

        loading = ~busy | finishing
        with m.If(loading | room):
            m.d.sync += remaining.eq(
                load_or_count(loading, i.p.vectors, remaining, Const(0), down=True)
            )
        with m.If(loading):
            m.d.sync += [last.eq(i.p.single), busy.eq(i.valid & i.ready)]
            m.d.sync += [bypass.eq(i.p.bypass), bad.eq(i.p.bad)]
        with m.Elif(room):
            m.d.sync += [last.eq(remaining == 2), busy.eq(~last)]
        with m.If(i.valid & i.ready & i.p.new_row):
            m.d.sync += [bank.eq(next_bank), next_bank.eq(next_bank + 1)]
        with m.If(room):
            m.d.sync += [
                o.valid.eq(busy),
                o.p.bank.eq(bank),
                o.p.bypass.eq(bypass),
                o.p.bad.eq(bad),
            ]
        with m.Elif(o.ready):
            m.d.sync += o.valid.eq(0)
        return m
