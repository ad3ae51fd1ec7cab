"""The enables of the norm stage's first half."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.lib.schedule import Schedule
from rope_hdl.plan.norm import NormSteps

__all__ = ["Pacer"]


class Pacer(wiring.Component):
    """Gives a beat's worth of steps for each beat that the columns can take.

    Members
    -------
    tick_next : the columns' enable.
    tick : the same, a cycle later.
    en : equal copies of a pulse for each step. A beat's first comes with its ``tick``.
    """

    tick_next: Signal
    tick: Signal
    en: list[Signal]

    def __init__(self, steps: NormSteps, copies: int) -> None:
        self._steps = steps
        super().__init__({"tick_next": In(1), "tick": Out(1), "en": Out(1).array(copies)})

    def cycles(self, pulses: int, fold: int) -> int:
        """The time from a tick until so many pulses later, when nothing stalls."""
        ticks, steps = divmod(pulses, self._steps.in_beat)
        return ticks * fold + steps * self._steps.interval

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        interval = self._steps.interval
        counting = Signal()
        cycles = range((self._steps.in_beat - 1) * interval + 1)
        schedule = Schedule(m, "cycle", len(cycles), counting)
        busy = schedule.of([cycle > 0 for cycle in cycles])
        step_next = Mux(busy, schedule.of([n % interval == 0 for n in cycles]), self.tick_next)
        m.d.comb += counting.eq(self.tick_next | busy)
        m.d.sync += self.tick.eq(self.tick_next)
        # As the copies are equal, the term in brackets is always 1. It stops synthesis from
        # merging them into one slow net.
        for n, copy in enumerate(self.en):
            m.d.sync += copy.eq(step_next & (copy | ~self.en[n - 1]))
        return m
