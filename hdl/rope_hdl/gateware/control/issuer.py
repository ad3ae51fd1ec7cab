"""From one command for each position to one grant for each vector."""

from typing import Any

from amaranth import Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.control.settings import held_setting
from rope_hdl.gateware.lib.logic import load_or_count
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.signatures import Settings, Stream, command_layout, grant_stream

__all__ = ["VectorIssuer"]


class VectorIssuer(wiring.Component):
    """Issues a grant for each of a command's vectors, once the command's row is complete.

    The first comes ``latency`` cycles after that. A grant takes ``issue_cycles``: two keep the
    counter off the handshake's path, and vectors of one beat need one.

    Members
    -------
    i : the commands.
    o : the grants.
    filling : the row cache's first bank that is not yet complete.
    """

    i: Stream
    o: Stream
    filling: Signal

    def __init__(self, banks: int, issue_cycles: int, settings: Settings) -> None:
        self._issue_cycles, self._settings = issue_cycles, settings
        self.latency = 1 + issue_cycles
        super().__init__({
            "i": In(stream.Signature(command_layout(settings))),
            "o": Out(grant_stream(banks, settings)),
            "filling": In(range(banks), init=1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, self.o

        busy = Signal()
        on_last_vector = Signal(reset_less=True)
        remaining = Signal.like(i.p.vectors, name="remaining", reset_less=True)
        bypass = Signal(reset_less=True)
        bad = Signal(reset_less=True)
        bank = Signal.like(o.p.bank, name="bank")
        next_bank = Signal(len(o.p.bank), init=1)

        row_ready = next_bank != self.filling
        if self._issue_cycles == 1:
            room = ~o.valid | o.ready
            loading = ~busy | room & on_last_vector
        else:
            room, loading = ~o.valid, ~busy
            row_ready = Pipeline(m).reg("row_ready", row_ready, reset=True)
        m.d.comb += i.ready.eq(loading & (~i.p.new_row | row_ready | ~i.valid))

        with m.If(loading | room):
            m.d.sync += remaining.eq(
                load_or_count(loading, i.p.vectors, remaining, Const(0), down=True)
            )
        with m.If(loading):
            m.d.sync += [on_last_vector.eq(i.p.single), busy.eq(i.valid & i.ready)]
            m.d.sync += [bypass.eq(i.p.bypass), bad.eq(i.p.bad)]
        with m.Elif(room):
            m.d.sync += [on_last_vector.eq(remaining == 2), busy.eq(~on_last_vector)]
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
        for name in self._settings:
            held = held_setting(m, name, i.p[name], loading, room)
            with m.If(room):
                m.d.sync += o.p[name].eq(held)
        return m
