"""Where each beat meets its weights, and is cut into steps."""

from typing import Any

from amaranth import Cat, Module, Signal, Value, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.formats import FP32
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.norm.signatures import step_flow
from rope_hdl.gateware.signatures import Flow, Stream
from rope_hdl.plan.norm import NormPlan

__all__ = ["Intake"]


class Intake(wiring.Component):
    """Holds one beat of elements and one of weights, and sends them on a step at a time.

    A beat that loads weights waits here until they have come. Meanwhile the stages before it stop,
    and those after it get gaps, so no earlier vector waits. The weights' register fills whenever
    it is empty, which lets every handshake come from a register.

    Members
    -------
    tick_next, tick, step : from the `Pacer`.
    i : the beats, each of which is taken when ``en`` is high.
    zero : beside ``i``, whether its elements are to be zeros.
    en, en_next : the enable of the stages before this one, and its next value.
    data_en : a copy of ``en`` for their wide registers. It may also be high in the cycle after a
        reset, when the sequencer has no beat.
    weights : the weight stream.
    o : a flow under ``step``. A beat's steps are taken by the pulses after the one that took it.
    """

    tick_next: Signal
    tick: Signal
    step: Signal
    i: Flow
    zero: Signal
    en: Signal
    en_next: Signal
    data_en: Signal
    weights: Stream
    o: Flow

    def __init__(self, plan: NormPlan, beats: wiring.Signature) -> None:
        self._steps = steps = plan.steps
        super().__init__({
            "tick_next": In(1),
            "tick": In(1),
            "step": In(1),
            "i": In(beats),
            "zero": In(1),
            "en": Out(1),
            "en_next": Out(1),
            "data_en": Out(1),
            "weights": In(stream.Signature(unsigned(FP32.bits * steps.elements * steps.in_beat))),
            "o": Out(step_flow(plan)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o, weights, taking = self.i, self.o, self.weights, Pipeline(m, self.en)

        has_weights = Signal()  # Whether their register is full, and stays so after this cycle.
        accepting = Signal()  # A copy of `weights.ready`, which may be placed far away.
        waiting = Signal()

        def lut(name: str, value: Value) -> Signal:
            """Synthesis keeps this term, so that each handshake is only one more LUT."""
            m.d.comb += (term := Signal(name=name, attrs={"keep": 1})).eq(value)
            return term

        will_have = lut("will_have", has_weights | weights.valid & accepting)
        needs = lut("needs", self.tick & (waiting | i.valid & i.tag.load_weights))
        waits_on, loads_on = waiting & ~self.tick, o.load & ~self.tick
        will_wait, will_load = needs & ~will_have | waits_on, needs & will_have | loads_on
        spent = self.tick_next & needs | lut("load_ends", self.tick_next & loads_on)
        will_be_ready = ~will_have | spent
        may_move = lut("may_move", self.tick_next & ~waits_on)
        m.d.comb += self.en_next.eq(may_move & (will_have | ~needs))
        m.d.sync += [
            has_weights.eq(~will_be_ready),
            accepting.eq(will_be_ready),
            waiting.eq(will_wait),
            o.load.eq(will_load),
            self.en.eq(self.en_next),
            weights.ready.eq(will_be_ready),
        ]

        # Having no reset, these copies are not merged with the registers that they repeat.
        m.d.comb += self.data_en.eq(Pipeline(m).reg("en_copy", self.en_next))
        row_en = Pipeline(m).reg("ready_copy", will_be_ready)

        def in_steps(name: str, beat: Value, load: Value, shift: Value) -> Value:
            """A register of ``beat``, whose low bits are the current step."""
            held = Signal(len(beat), name=name, reset_less=True)
            rest = held[len(beat) // self._steps.in_beat :]
            with m.If(load):
                m.d.sync += held.eq(beat)
            with m.Elif(shift & ~self.tick):
                m.d.sync += held[: len(rest)].eq(rest)
            return held

        beat = Cat(i.elements) & ~self.zero.replicate(len(Cat(i.elements)))
        elements = in_steps("beat", beat, self.data_en, self.step & ~waiting)
        m.d.comb += [
            o.valid.eq(taking.reg("occupied", i.valid, reset=True) & ~waiting),
            Cat(o.elements).eq(elements),
            Cat(o.weights).eq(in_steps("row", weights.p, row_en, self.step & o.load)),
            o.copy.eq(taking.reg("copies", i.tag.copy)),
            o.key.eq(taking.reg("key_weights", i.tag.key_weights)),
        ]
        return m
