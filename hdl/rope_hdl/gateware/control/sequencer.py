"""The input stream's handshake, where each vector meets its grant."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.control.input_stage import control_signature
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.schedule import Schedule
from rope_hdl.gateware.signatures import Bundle, Stream, grant_stream
from rope_hdl.plan import StreamPlan

__all__ = ["Sequencer"]


class Sequencer(wiring.Component):
    """Admits one whole vector for each grant, and tells the columns what to do with each beat.

    A vector that ``last`` cuts short is padded with zeros, and one with a bad grant is zeroed.

    Members
    -------
    en, en_next : the columns' enable, and its next value, from which ``ready`` is registered.
    grants : one for each vector.
    valid, ready, last, user : the input stream, but for its elements.
    o : for the columns' input stages, ``fanout_cycles`` enabled cycles after the beat.
    short, bad : pulse for a vector that is cut short, and for a beat with a bad grant.
    """

    en: Signal
    en_next: Signal
    grants: Stream
    valid: Signal
    ready: Signal
    last: Signal
    user: Signal
    o: Bundle
    short: Signal
    bad: Signal

    def __init__(self, streams: StreamPlan, banks: int, fanout_cycles: int) -> None:
        self._beats, self._fanout, self._settings = streams.beats, fanout_cycles, streams.settings
        super().__init__({
            "en": In(1, init=1),
            "en_next": In(1, init=1),
            "grants": In(grant_stream(banks, streams.settings)),
            "valid": In(1),
            "ready": Out(1),
            "last": In(1),
            "user": In(streams.user_bits),
            "o": Out(control_signature(streams, banks)),
            "short": Out(1),
            "bad": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, grants = Pipeline(m, self.en), self.grants

        granted = Signal()
        padding = Signal()
        taken = self.valid & self.ready
        advance = taken | self.en & padding
        final_beat = Schedule(m, "beat", self._beats, advance).last
        grant = Pipeline(m, grants.ready).reg("grant", grants.p)

        cut_short = taken & self.last & ~final_beat
        will_pad = cut_short | padding & ~(self.en & final_beat)
        will_be_granted = ~grants.ready | grants.valid
        m.d.comb += grants.ready.eq(~granted | advance & final_beat)
        m.d.sync += [
            granted.eq(will_be_granted),
            padding.eq(will_pad),
            self.ready.eq(self.en_next & will_be_granted & ~will_pad),
            self.short.eq(cut_short),
            self.bad.eq(taken & grant.bad),
        ]

        user, copy = Mux(padding, 0, self.user)[: len(self.user)], grant.bypass | grant.bad
        settings = [grant[name] for name in self._settings]
        tag = Cat(final_beat & (padding | self.last), user, copy, grant.bank, *settings)
        m.d.comb += [
            self.o.valid.eq(pipe.delay("advanced", advance, self._fanout, reset=True)),
            self.o.zero.eq(pipe.delay("zero", padding | grant.bad, self._fanout)),
            self.o.tag.eq(pipe.delay("tag", tag, self._fanout)),
        ]
        return m
