"""A column's first registers."""

from typing import Any

from amaranth import Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.signatures import Bundle, Flow, flow, tag_layout
from rope_hdl.plan import StreamPlan

__all__ = ["InputStage", "control_signature"]


def control_signature(streams: StreamPlan, banks: int) -> wiring.Signature:
    """Whether a beat is ``valid``, whether to ``zero`` its elements, and its ``tag``."""
    tag = tag_layout(streams, banks)
    return wiring.Signature({"valid": Out(1), "zero": Out(1), "tag": Out(tag)})


class InputStage(wiring.Component):
    """Registers a column's elements, and joins them with what the sequencer says of them.

    Members
    -------
    en : the enable.
    elements : straight from the core's input.
    control : from the sequencer, ``fanout_cycles`` after the elements. It gets as many cycles
        again here, for its way across the chip.
    o : the beat, ``latency`` enabled cycles after its elements.
    """

    en: Signal
    elements: list[Signal]
    control: Bundle
    o: Flow

    def __init__(self, streams: StreamPlan, lanes: int, banks: int, fanout_cycles: int) -> None:
        self._fanout = fanout_cycles
        self.latency = 1 + 2 * fanout_cycles
        element = signed(streams.input_format.bits)
        super().__init__({
            "en": In(1, init=1),
            "elements": In(element).array(2 * lanes),
            "control": In(control_signature(streams, banks)),
            "o": Out(flow(element, 2 * lanes, tag_layout(streams, banks))),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, control, fanout = Pipeline(m, self.en), self.control, self._fanout
        zero = pipe.delay("zero", control.zero, fanout)
        for n, element in enumerate(self.elements):
            raw = pipe.delay(f"raw_{n}", element.as_unsigned(), 2 * fanout)
            # Synthesis makes a multiplexer into the registers' reset. That saves a LUT for each
            # bit, but puts a second long net after the enable, for which a wide core has no time.
            kept = raw & ~zero.replicate(len(raw)) if fanout else Mux(zero, 0, raw)
            m.d.comb += self.o.elements[n].eq(pipe.reg(f"element_{n}", kept))
        m.d.comb += [
            self.o.valid.eq(pipe.delay("valid", control.valid, 1 + fanout, reset=True)),
            self.o.tag.eq(pipe.delay("tag", control.tag, 1 + fanout)),
        ]
        return m
