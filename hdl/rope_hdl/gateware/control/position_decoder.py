"""The position stream's end. It runs ahead of the data, and requests rows as they are needed."""

from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic import Arithmetic
from rope_hdl.gateware.control.position_checks import PositionChecks
from rope_hdl.gateware.control.position_counter import PositionCounter
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.skid import SkidBuffer
from rope_hdl.gateware.signatures import Push, Stream, command_push, position_layout, row_key
from rope_hdl.plan.timing import Timing

__all__ = ["PositionDecoder", "position_decoder"]


class PositionDecoder(wiring.Component):
    """Turns each position of each beat into a command, and a request for its row if that is new.

    Both come ``latency`` cycles after the beat is taken. The two subclasses differ only in timing.

    Members
    -------
    i : the position beats.
    commands : one for each position that has vectors.
    rows : the requests for the angle source.
    reading : the row cache's bank that is in use. No row is requested into it.
    next_bank : the bank that the next new row will go to.
    hold : stops new beats from being taken.
    forget : makes the next position request its row even if it is the last one again.
    idle : says that no beat is in hand.
    """

    latency: int
    _stage_cycles: int

    i: Stream
    commands: Push
    rows: Stream
    reading: Signal
    next_bank: Signal
    hold: Signal
    forget: Signal
    idle: Signal

    def __init__(self, widths: Arithmetic, banks: int, timing: Timing) -> None:
        self._counter = PositionCounter(widths, self._stage_cycles, timing.counter_bits)
        self._far_port = timing.long_lanes
        self._checks = PositionChecks(widths, self._stage_cycles)
        super().__init__({
            "i": In(stream.Signature(position_layout(widths))),
            "commands": Out(command_push(widths.conversion.settings)),
            "rows": Out(stream.Signature(row_key(widths))),
            "reading": In(range(banks)),
            "next_bank": Out(range(banks), init=1),
            "hold": In(1),
            "forget": In(1),
            "idle": Out(1),
        })  # fmt: skip

    def _dispatch(self, m: Module, decided: Value, request_free: Value) -> tuple[Value, Value]:
        """Sends the command and any request, once the checks have ``decided`` and there is room.

        Returns whether it sends in this cycle, and the pulse that registers a request.
        """
        m.submodules.counter = counter = self._counter
        m.submodules.checks = checks = self._checks
        wiring.connect(m, counter.held, checks.held)

        def stage(name: str, value: Value, *, reset: bool = True) -> Value:
            return Pipeline(m).reg(name, value, reset=reset) if self._stage_cycles else value

        rows, new_row = self.rows, checks.command.new_row
        cached = Signal()
        row_room = stage("row_room", request_free & (self.next_bank != self.reading), reset=False)
        sending = decided & self.commands.room & (~new_row | row_room)
        request = stage("request", sending & new_row)
        m.d.sync += [
            rows.valid.eq(request | rows.valid & ~rows.ready),
            cached.eq((request | cached) & ~self.forget),
        ]
        with m.If(request):
            m.d.sync += self.next_bank.eq(self.next_bank + 1)
        m.d.comb += [
            counter.step.eq(stage("step", sending & ~checks.finishes_beat)),
            checks.exhausted.eq(counter.exhausted),
            checks.cached.eq(cached),
            checks.last_key.eq(rows.p),
            rows.p.eq(Pipeline(m, request).reg("last_key", checks.key)),
            self.commands.push.eq(stage("push", sending & checks.has_vectors)),
            self.commands.command.eq(checks.command),
        ]
        return sending, request


class PipelinedDecoder(PositionDecoder):
    """Decodes a position in four cycles, while its checks pass through two stages of registers."""

    latency, _stage_cycles = 4, 1

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, counter = self.i, self._counter
        empty = Signal(init=1)
        decided = Signal()
        sending, request = self._dispatch(m, decided, ~self.rows.valid)

        taken = i.valid & i.ready
        will_be_empty = (empty | sending & self._checks.finishes_beat) & ~taken
        settled = Pipeline(m).delay("settling", taken | counter.step, 2, reset=True)
        m.d.sync += [
            empty.eq(will_be_empty),
            i.ready.eq(will_be_empty & ~self.hold),
            decided.eq(settled | decided & ~sending),
        ]
        load = i.ready
        if self._far_port:  # Having no reset, this copy is not merged with `ready`.
            load = Pipeline(m).reg("loading", will_be_empty & ~self.hold)
        m.d.comb += [
            counter.beat.eq(i.p),
            counter.load.eq(load),
            self.idle.eq(empty & ~i.ready & ~request),
        ]
        return m


class SingleCycleDecoder(PositionDecoder):
    """Decodes a position in every cycle, behind a skid buffer that keeps ``ready`` a register."""

    latency, _stage_cycles = 1 + SkidBuffer.latency, 0

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, counter = self.i, self._counter
        empty = Signal(init=1)
        m.submodules.skid = skid = SkidBuffer(i.p.shape(), 1)
        sending, _ = self._dispatch(m, ~empty, ~self.rows.valid | self.rows.ready)

        loading = empty | sending & self._checks.finishes_beat
        m.d.sync += [empty.eq(loading & ~skid.o.valid), i.ready.eq(skid.en_next & ~self.hold)]
        m.d.comb += [
            skid.valid.eq(i.valid & i.ready),
            skid.payload.eq(i.p),
            skid.o.ready.eq(loading),
            counter.beat.eq(skid.o.p),
            counter.load.eq(loading),
            self.idle.eq(empty & ~i.ready & ~skid.o.valid),
        ]
        return m


def position_decoder(widths: Arithmetic, banks: int, timing: Timing) -> PositionDecoder:
    kind = SingleCycleDecoder if timing.position_cycles == 1 else PipelinedDecoder
    return kind(widths, banks, timing)
