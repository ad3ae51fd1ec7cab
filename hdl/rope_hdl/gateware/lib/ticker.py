"""The enable of a pipeline that moves once in several cycles."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

__all__ = ["Ticker"]


class Ticker(wiring.Component):
    """Pulses in the last of every ``interval`` enabled cycles. The interval is 2 or more.

    Members
    -------
    en, en_next : the enable, and its next value.
    tick, tick_next : the pulse, straight from a register, and its next value.
    """

    en: Signal
    en_next: Signal
    tick: Signal
    tick_next: Signal

    def __init__(self, interval: int) -> None:
        self._interval = interval
        super().__init__({"en": In(1), "en_next": In(1), "tick": Out(1), "tick_next": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # The count runs down to -1, so its sign says that the next enabled cycle is the last.
        start = self._interval - 2
        count = Signal(range(-1, start + 1), init=start)
        almost_due = count[-1]
        due = Signal()
        with m.If(self.en):
            m.d.sync += [count.eq(Mux(almost_due, start, count - 1)), due.eq(almost_due)]
        m.d.comb += self.tick_next.eq(self.en_next & Mux(self.en, almost_due, due))
        m.d.sync += self.tick.eq(self.tick_next)
        return m
