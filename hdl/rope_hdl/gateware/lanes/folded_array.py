"""Folded lanes side by side, each fed from the row cache."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, EnableInserter, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.lanes.array import array_members, saturation_pulse
from rope_hdl.gateware.lanes.folded_lane import FoldedLane
from rope_hdl.gateware.lanes.folded_steps import FoldCounter
from rope_hdl.gateware.lib.pipeline import Cadence, Pipeline
from rope_hdl.gateware.lib.schedule import Schedule
from rope_hdl.gateware.signatures import Bundle, Flow
from rope_hdl.plan import StreamPlan
from rope_hdl.plan.slots import Slots

__all__ = ["FoldedArray"]

_MOST_STEADY_CYCLES = 3  # No output register needs its beat for longer.


class FoldedArray(wiring.Component):
    """Rotates a beat of pairs for each tick, with the same results as a `RotationArray`.

    The stage before it holds each beat from one tick to the next, and the row cache holds the
    coefficients as long. So an operand needs a register here only if the steps run past a tick.

    Members
    -------
    en : the enable. All times count enabled cycles.
    tick : pulses at most once in ``fold`` cycles, and is the enable of the stage before.
    i : a beat, or a gap, from the cycle after each tick.
    done : pulses ``latency`` cycles after each tick, ``output_cycles`` of them idle.
    o : that tick's beat or gap, for ``steady_cycles`` from ``done``.
    cache : the reads of the row cache, which answers in ``cache_latency`` cycles.
    saturated : pulses ``flag_cycles`` after a lane gives a clipped result.
    """

    en: Signal
    tick: Signal
    i: Flow
    done: Signal
    o: Flow
    cache: Bundle
    saturated: Signal

    def __init__(
        self,
        streams: StreamPlan,
        lanes: Sequence[FoldedLane],
        slots: Slots,
        banks: int,
        *,
        cache_latency: int,
        flag_cycles: int,
        output_cycles: int,
    ) -> None:
        self._lanes, lane, folding = lanes, lanes[0], lanes[0].folding
        self._streams, self._steps, self._slots = streams, folding.steps, slots
        self._cache_latency, self._flag_cycles = cache_latency, flag_cycles
        self._output_cycles, self._counter = output_cycles, FoldCounter(folding)
        for unit in lanes:
            unit.first_step = max(unit.first_step, 1 + cache_latency)
        self.latency = lane.first_step + folding.steps - 1 + lane.latency + output_cycles
        self.steady_cycles = min(streams.fold - folding.output_steps, _MOST_STEADY_CYCLES)
        super().__init__({
            **array_members(streams, lane.plan, slots.lanes, banks),
            "tick": In(1),
            "done": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        pipe, i, o, lane = Pipeline(m), self.i, self.o, self._lanes[0]
        m.submodules.counter = counter = self._counter
        beat = Cadence(m, self.tick, self._streams.fold)
        m.d.comb += counter.start.eq(beat.at(lane.first_step - 1))

        def from_time(name: str, value: Value, time: int, *, reset: bool = False) -> Value:
            """``value`` of the beat at ``i``, steady from ``time`` for all the steps."""
            return beat.carry(name, value, 1, time, self._steps, reset=reset)

        beats, read = self._streams.beats, lane.first_step - self._cache_latency
        schedule = Schedule(m, "beat", beats, self.tick & i.valid)
        m.d.comb += [
            self.cache.en.eq(self.en),
            self.cache.valid.eq(from_time("reading", i.valid, read, reset=True)),
            self.cache.bank.eq(from_time("bank", i.tag.bank, read)),
            self.cache.beat.eq(from_time("place", schedule.of(range(beats)), read)),
        ]
        for n, unit in enumerate(self._lanes):
            m.submodules[f"lane_{n}"] = unit
            wiring.connect(m, counter.o, unit.step)
            # The `EnableInserter` below does not reach the registers inside a vendor's cell.
            m.d.comb += [en.eq(self.en) for en in unit.cell_enables]
            outside = schedule.of((self._slots.pair[:, n] < 0).tolist())
            m.d.comb += [
                unit.tick.eq(self.tick),
                Cat(unit.x).eq(Cat(i.elements[2 * n : 2 * n + 2])),
                Cat(unit.cos, unit.sin).eq(Cat(self.cache.coefficients[2 * n : 2 * n + 2])),
                *(getattr(unit, name).eq(i.tag[name]) for name in self._streams.settings),
                unit.copy.eq(from_time(f"copy_{n}", i.tag.copy | outside, lane.first_step)),
            ]

        # From here on, times count from the last step, so that no delay line is as long as a beat.
        end = Cadence(m, counter.o.last & counter.o.output, self._streams.fold)
        sideband = Cat(i.valid, i.tag.last, i.tag.user, i.tag.copy)
        sideband = end.sample("ending", from_time("sideband", sideband, lane.first_step), 0)
        sideband = end.carry("ending", sideband, 1, lane.latency, self.steady_cycles)
        rotated, flags = (
            end.at(lane.latency) & sideband[0],
            [unit.saturated for unit in self._lanes],
        )
        results = Cat(sideband, *(y for unit in self._lanes for y in unit.y))
        m.d.comb += [
            self.done.eq(end.at(lane.latency + self._output_cycles)),
            Cat(o.valid, o.tag, *o.elements).eq(pipe.delay("o", results, self._output_cycles)),
            self.saturated.eq(saturation_pulse(m, rotated, Cat(flags), self._flag_cycles)),
        ]
        return EnableInserter(self.en)(m)
