"""A few lanes, with everything between the input and the output that they need."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.angles.row_cache import read_signature
from rope_hdl.gateware.control.input_stage import InputStage, control_signature
from rope_hdl.gateware.lanes.array import RotationArray
from rope_hdl.gateware.lanes.folded_array import FoldedArray
from rope_hdl.gateware.lanes.folded_lane import folded_lanes_for
from rope_hdl.gateware.lanes.lane import lanes_for
from rope_hdl.gateware.lib.deep_elastic import DeepElasticBuffer
from rope_hdl.gateware.lib.elastic import ElasticBuffer
from rope_hdl.gateware.lib.holding import HoldingBuffer
from rope_hdl.gateware.lib.skid import SkidBuffer
from rope_hdl.gateware.lib.ticker import Ticker
from rope_hdl.gateware.pairing.network import pairing, unpairing
from rope_hdl.gateware.signatures import Bundle, Stream, beat_layout
from rope_hdl.plan import Plan, StreamPlan
from rope_hdl.plan.slots import Slots
from rope_hdl.plan.timing import Timing

__all__ = ["Column", "columns_for"]


class Column(wiring.Component):
    """A group of lanes, from their elements on the input stream to those on the output stream.

    ``input stage ─► pairing ─► array ─► unpairing ─► output buffer`` takes ``latency`` cycles.
    The output buffer stalls the stages before it. Columns that get the same ``control`` and
    ``o.ready`` stay in step with no wire between them, so that a wide core has no enable that must
    reach every lane.

    Where the multipliers can stall, the output buffer stops every stage at once. Otherwise the
    array always moves, and an `ElasticBuffer` takes what drains from it. The subclasses differ in
    their arrays, and in how their stages get their enables.

    Members
    -------
    elements : this column's part of the input stream's beat.
    control : what the sequencer says of that beat.
    o : this column's part of the output stream.
    cache : the array's reads of the row cache.
    en, en_next : a copy of the input stage's enable for the sequencer, and its next value.
    saturated : pulses when an output is clipped, no later than the cycle before it is offered.

    Attributes
    ----------
    valid_register : the register that drives ``o.valid``.
    """

    _array_kind: Any
    _stalling_kind: Any  # The output buffer where the lanes can stall.

    elements: list[Signal]
    control: Bundle
    o: Stream
    cache: Bundle
    en: Signal
    en_next: Signal
    saturated: Signal

    def __init__(
        self,
        streams: StreamPlan,
        lanes: Sequence[Any],
        timing: Timing,
        slots: Slots,
        banks: int,
        cache_latency: int,
    ) -> None:
        lane, self._stalls, self._fold = lanes[0].plan, timing.lanes_stall, streams.fold
        self._elastic_kind: Any = ElasticBuffer
        buffer_latency = (self._stalling_kind if self._stalls else ElasticBuffer).latency
        if timing.long_lanes and not self._stalls:
            self._elastic_kind = partial(DeepElasticBuffer, lane.family)
            buffer_latency = DeepElasticBuffer.cycles(lane.family)
        self._input = InputStage(streams, slots.lanes, banks, timing.fanout_cycles)
        self._array = array = self._array_kind(
            streams,
            lanes,
            slots,
            banks,
            cache_latency=cache_latency,
            flag_cycles=timing.saturation_cycles,
            output_cycles=max(timing.saturation_cycles + 1 - buffer_latency, 0),
        )
        self._unpairing = unpairing(lane.family, streams, slots)
        stages = {
            "input_stage": self._input,
            "pairing": pairing(lane.family, streams, slots, banks, registered=timing.spans_chip),
            "array": array,
            "unpairing": self._unpairing,
        }
        self._stages: dict[str, Any] = {name: stage for name, stage in stages.items() if stage}
        self._before: list[Any] = [stage for stage in (self._input, stages["pairing"]) if stage]
        self._after = [self._unpairing] if self._unpairing else []
        stage_count = sum(stage.latency for stage in self._before + self._after)
        self.latency = self._stage_cycles(stage_count) + array.latency + buffer_latency

        layout = beat_layout(streams.output_format.bits, slots.lanes, streams.user_bits)
        self._buffer = self._make_buffer(layout)
        self.valid_register: Signal = self._buffer.valid_register
        super().__init__({
            "elements": In(signed(streams.input_format.bits)).array(2 * slots.lanes),
            "control": In(control_signature(streams, banks)),
            "o": Out(stream.Signature(layout)),
            "cache": Out(read_signature(lane.widths, streams.beats, slots.lanes, banks)),
            "en": Out(1),
            "en_next": Out(1),
            "saturated": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        array, stages = self._array, list(self._stages.values())
        for name, stage in self._stages.items():
            m.submodules[name] = stage
        m.submodules.output_buffer = buffer = self._buffer

        wiring.connect(m, wiring.flipped(self.control), self._input.control)
        for earlier, later in pairwise(stages):
            wiring.connect(m, earlier.o, later.i)
        wiring.connect(m, buffer.o, wiring.flipped(self.o))
        wiring.connect(m, array.cache, wiring.flipped(self.cache))
        end = stages[-1].o
        m.d.comb += [
            Cat(self._input.elements).eq(Cat(self.elements)),
            self.saturated.eq(array.saturated),
            buffer.valid.eq(end.valid),
            buffer.payload.eq(Cat(*end.elements, end.tag.last, end.tag.user)),
        ]
        if self._unpairing:
            m.d.comb += self._unpairing.divert.eq(array.o.tag.copy)
        self._connect_enables(m)
        return m

    def _stage_cycles(self, count: int) -> int:
        """The cycles that ``count`` registers before and after the array add to the latency."""
        raise NotImplementedError

    def _make_buffer(self, layout: Any) -> Any:
        raise NotImplementedError

    def _connect_enables(self, m: Module) -> None:
        raise NotImplementedError


class FullRateColumn(Column):
    """A column that takes a beat in every cycle."""

    _array_kind, _stalling_kind = RotationArray, SkidBuffer

    def _stage_cycles(self, count: int) -> int:
        return count

    def _make_buffer(self, layout: Any) -> Any:
        """The sequencer and each stage get a copy of the enable, as does each lane that stalls."""
        if self._stalls:
            return SkidBuffer(layout, 1 + len(self._stages) + len(self._array.lane_en))
        return self._elastic_kind(layout, 2 + len(self._before), self._array.latency)

    def _connect_enables(self, m: Module) -> None:
        array, buffer, before = self._array, self._buffer, self._before
        m.d.comb += self.en_next.eq(buffer.en_next)
        if self._stalls:
            enables = [self.en, *(stage.en for stage in self._stages.values()), *array.lane_en]
            m.d.comb += Cat(enables).eq(Cat(buffer.en))
            return

        # The array's copy of the enable only marks which beats really enter it.
        *early, entering = buffer.en
        m.d.comb += [
            Cat(self.en, *(stage.en for stage in before)).eq(Cat(early)),
            array.i.valid.eq(before[-1].o.valid & entering),
            *(stage.en.eq(buffer.late_en) for stage in self._after),
        ]


class FoldedColumn(Column):
    """A column that takes a beat in every ``fold`` cycles.

    The stages before the array move at each pulse of a `Ticker`, and those after it move when that
    tick has passed through the array.
    """

    _array_kind, _stalling_kind = FoldedArray, HoldingBuffer

    def _stage_cycles(self, count: int) -> int:
        """The array's own latency counts from the tick that loads the register before it."""
        return (count - 1) * self._fold

    def _make_buffer(self, layout: Any) -> Any:
        if self._stalls:
            return HoldingBuffer(layout, 1 if self._after else self._array.steady_cycles)
        return self._elastic_kind(layout, 1, self._array.latency)

    def _connect_enables(self, m: Module) -> None:
        m.submodules.ticker = ticker = Ticker(self._fold)
        array, buffer = self._array, self._buffer
        (en,), end = buffer.en, [array, *self._after][-1].o
        if self._stalls:
            m.d.comb += array.en.eq(en)
        m.d.comb += [
            ticker.en.eq(en),
            ticker.en_next.eq(buffer.en_next),
            self.en.eq(ticker.tick),
            self.en_next.eq(ticker.tick_next),
            *(stage.en.eq(ticker.tick) for stage in self._before),
            array.tick.eq(ticker.tick),
            *(stage.en.eq(array.done & array.en) for stage in self._after),
            buffer.valid.eq(end.valid & array.done),
            self.saturated.eq(array.saturated & array.en),
        ]


def columns_for(plan: Plan, banks: int, cache_latency: int) -> list[Column]:
    """A core's columns, which all have the same latency."""
    folded, each = plan.streams.fold > 1, plan.columns[0].lanes
    kind = FoldedColumn if folded else FullRateColumn
    lanes = folded_lanes_for(plan.lanes) if folded else lanes_for(plan.lanes)
    return [
        kind(
            plan.column_streams, lanes[n * each :][:each], plan.timing, slots, banks, cache_latency
        )
        for n, slots in enumerate(plan.columns)
    ]
