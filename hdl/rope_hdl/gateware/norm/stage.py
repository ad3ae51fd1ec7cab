"""The norm's blocks, wired together."""

from typing import Any

from amaranth import Cat, Module, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.control.input_stage import InputStage, control_signature
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.norm.first_pass import FirstPass
from rope_hdl.gateware.norm.intake import Intake
from rope_hdl.gateware.norm.normaliser import Normaliser
from rope_hdl.gateware.norm.output_queue import OutputQueue
from rope_hdl.gateware.norm.pacer import Pacer
from rope_hdl.gateware.signatures import Bundle, Stream, tag_layout
from rope_hdl.plan import Plan

__all__ = ["NormStage"]


class NormStage(wiring.Component):
    """Computes ``x × w / sqrt(mean(x²) + eps)`` for each vector, and only unpacks a copied one.

    ::

        input stage ─► intake ─► first pass ─► normaliser ─► output queue

    To the sequencer it looks like a column, and to the columns like the sequencer. The blocks up to
    the first pass stall a cycle after the columns do. The normaliser never stalls, and drains into
    the queue. No beat enters unless one could leave, so the queue needs room only for those that
    are under way when it is empty.

    Members
    -------
    elements, control, en, en_next : as a column has them, for all the lanes.
    weights : the weight stream.
    column_en, column_en_next : the columns' enable, and its next value.
    column_elements, column_control : for the columns. The elements are unpacked numbers.

    Attributes
    ----------
    latency : cycles from taking a vector's first beat until the columns take it, with no stall.
    ready_register : the register that drives ``weights.ready``.
    """

    elements: list[Signal]
    control: Bundle
    en: Signal
    en_next: Signal
    weights: Stream
    column_en: Signal
    column_en_next: Signal
    column_elements: Signal
    column_control: Bundle

    def __init__(self, plan: Plan, banks: int) -> None:
        assert plan.norm
        norm, streams, steps, fold = plan.norm, plan.streams, plan.norm.steps, plan.streams.fold
        self._fanout, self._tag = plan.timing.fanout_cycles, tag_layout(plan.column_streams, banks)
        self._input = InputStage(streams, streams.lanes, banks, self._fanout)
        self._intake = Intake(norm, self._input.o.signature)
        self._first_pass, self._normaliser = FirstPass(norm), Normaliser(norm)
        self._pacer = Pacer(steps, 1 + len(self._first_pass.en))

        # A vector's last step enters the first pass, and then leaves it, at these pulses.
        entered = self._input.latency * steps.in_beat + steps.in_vector
        left = entered + self._first_pass.latency + steps.in_vector - 1
        draining = 1 + self._normaliser.latency + (steps.in_beat - 1) * steps.interval + 1
        ticks = -(-(self._pacer.cycles(left, fold) + draining + 1) // fold)
        under_way = streams.beats + -(-draining // fold) + 2
        self._queue = OutputQueue(norm, self._tag.size, beats=under_way, tags=ticks + 1)
        self.latency = (ticks + self._queue.latency) * fold - 1

        self.ready_register: Signal = self._intake.weights.ready
        super().__init__({
            "elements": In(signed(streams.input_format.bits)).array(2 * streams.lanes),
            "control": In(control_signature(streams, banks)),
            "en": Out(1),
            "en_next": Out(1),
            "weights": self._intake.signature.members["weights"],
            "column_en": In(1),
            "column_en_next": In(1),
            "column_elements": Out(len(self._queue.elements)),
            "column_control": Out(control_signature(plan.column_streams, banks)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.pacer = pacer = self._pacer
        m.submodules.input_stage = first = self._input
        m.submodules.intake = intake = self._intake
        m.submodules.first_pass = first_pass = self._first_pass
        m.submodules.normaliser = normaliser = self._normaliser
        m.submodules.output_queue = queue = self._queue

        wiring.connect(m, wiring.flipped(self.weights), intake.weights)
        wiring.connect(m, first.o, intake.i)
        wiring.connect(m, intake.o, first_pass.i)
        wiring.connect(m, first_pass.o, normaliser.i)
        # The intake zeroes a beat, since the input stage would do so by a slow, wide reset.
        zero = Pipeline(m, intake.data_en).delay("zero", self.control.zero, 1 + self._fanout)
        sending = Pipeline(m).reg("sending", self.column_en_next)  # The queue's copy of the enable.
        late, control = Pipeline(m, sending), self.column_control
        m.d.comb += [
            pacer.tick_next.eq(self.column_en),
            intake.tick_next.eq(self.column_en),
            intake.tick.eq(pacer.tick),
            Cat(intake.step, *first_pass.en).eq(Cat(pacer.en)),
            self.en.eq(intake.en),
            self.en_next.eq(intake.en_next),
            first.en.eq(intake.data_en),
            first.control.valid.eq(self.control.valid),
            first.control.tag.eq(self.control.tag),
            intake.zero.eq(zero),
            Cat(first.elements).eq(Cat(self.elements)),
            queue.write_tag.eq(intake.en & first.o.valid),
            queue.tag.eq(Cat(first.o.tag[name] for name in self._tag.members)),
            queue.write.eq(normaliser.done),
            queue.step.eq(Cat(normaliser.o)),
            queue.en.eq(sending),
            self.column_elements.eq(queue.elements),
            control.valid.eq(late.delay("valid", queue.valid, self._fanout, reset=True)),
            control.tag.eq(late.delay("tag", queue.beat_tag, self._fanout)),
        ]
        return m
