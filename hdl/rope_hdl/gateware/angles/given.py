"""What stands in for the angle source where the user's design sends cos and sin."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.angles.reorderer import Reorderer
from rope_hdl.gateware.angles.word_rounder import WordRounder
from rope_hdl.gateware.lib.logic import choose
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.schedule import Schedule
from rope_hdl.gateware.signatures import Stream, coefficient_shape, row_key
from rope_hdl.interface.side_streams import angle_stream
from rope_hdl.plan import AnglePlan

__all__ = ["GivenAngles"]


class GivenAngles(wiring.Component):
    """Takes a row of cos and sin from a stream for each request, and makes it coefficients.

    It has a rounder for each of the schedule's ``outputs``. Where those are fewer than a beat's
    words, the beat waits on the stream while they work through it, and so needs no register.

    Only the stream holds it back, so request only a row that has room. If the stream keeps up, a
    row takes the schedule's ``cycles``, and ends ``latency`` cycles after its request is taken.

    Members
    -------
    i : the requests. Their payload is ignored.
    given : the stream, whose payload is ``s_axis_angle_tdata``. Its ``ready`` is a register.
    valid, coefficients : the row in the schedule's order, cos before sin, a few at a time.
    """

    i: Stream
    given: Stream
    valid: Signal
    coefficients: list[Signal]

    def __init__(self, plan: AnglePlan) -> None:
        widths, schedule = plan.widths, plan.schedule
        self._schedule, self._stream = schedule, angle_stream(schedule.lanes, widths.spec.pairs)
        self._rounders = [WordRounder(widths) for _ in range(schedule.outputs)]
        self._reorderer = Reorderer(plan)
        self.latency = schedule.cycles + 1 + self._rounders[0].latency + self._reorderer.latency
        payload: Any = self._stream.bits
        super().__init__({
            "i": In(stream.Signature(row_key(widths))),
            "given": In(stream.Signature(payload)),
            "valid": Out(1),
            "coefficients": Out(coefficient_shape(widths)).array(schedule.outputs),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, schedule, side = Pipeline(m), self._schedule, self._stream
        m.submodules.reorderer = reorderer = self._reorderer

        advance = Signal()
        cycle = Schedule(m, "cycle", schedule.cycles, advance)
        self._follow_requests(m, cycle, advance)

        size, count = side.word_bits, schedule.outputs
        words = [self.given.payload.word_select(n, size) for n in range(side.beat_words)]
        partners = [words[n ^ 1] for n in range(side.beat_words)]
        part = cycle.of([n % (side.beat_words // count) for n in range(schedule.cycles)])
        flipped = set(schedule.pair[schedule.flipped == 1].tolist())
        for n, rounder in enumerate(self._rounders):
            m.submodules[f"rounder_{n}"] = rounder
            places = [divmod(word, 2) for word in range(n, schedule.cycles * count, count)]
            is_cos = cycle.of([not is_sin for _, is_sin in places])
            negate = cycle.of([is_sin and pair in flipped for pair, is_sin in places])
            m.d.comb += [
                rounder.word.eq(pipe.reg(f"word_{n}", choose(words[n::count], part))),
                rounder.partner.eq(pipe.reg(f"partner_{n}", choose(partners[n::count], part))),
                rounder.is_cos.eq(pipe.reg(f"is_cos_{n}", is_cos)),
                rounder.negate.eq(pipe.reg(f"negate_{n}", negate)),
                reorderer.incoming[n].eq(rounder.coefficient),
            ]
        coming = pipe.delay("coming", advance, self._rounders[0].latency, reset=True)
        m.d.comb += [
            reorderer.coming.eq(coming),
            self.valid.eq(reorderer.valid),
            Cat(self.coefficients).eq(Cat(reorderer.coefficients)),
        ]
        return m

    def _follow_requests(self, m: Module, cycle: Schedule, advance: Value) -> None:
        """Counts through each requested row as its words come, with no gap between rows."""
        side, count = self._stream, self._schedule.outputs
        # A span that starts or ends inside a beat leaves the row a few cycles with no words.
        firsts = range(0, self._schedule.cycles * count, count)
        spare = [first >= side.row_words for first in firsts]
        lasts = {*range(side.beat_words - 1, side.row_words, side.beat_words), side.row_words - 1}
        beat_ends = [not lasts.isdisjoint(range(first, first + count)) for first in firsts]

        running = Signal()
        waiting = Signal()  # A second request has been taken, so that `i.ready` is a register.
        busy, more = running & ~(advance & cycle.last), waiting | self.i.valid
        ends_next = Mux(advance, cycle.of(beat_ends[1:] + beat_ends[:1]), cycle.of(beat_ends))
        m.d.comb += [
            advance.eq(running & (self.given.valid | cycle.of(spare))),
            self.i.ready.eq(~waiting),
        ]
        m.d.sync += [
            running.eq(busy | more),
            waiting.eq(busy & more),
            self.given.ready.eq((busy | more) & ends_next),
        ]
