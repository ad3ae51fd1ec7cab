"""The output of a pipeline that never gives beats in two cycles running."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.lib.pipeline import Pipeline

__all__ = ["HoldingBuffer"]


class HoldingBuffer(wiring.Component):
    """Offers each beat, and stops the pipeline behind it while the beat is refused.

    The enable falls a cycle after ``o`` stalls. No beat comes in that cycle, so unlike a
    `SkidBuffer` this needs no spare register. If the pipeline keeps its payload for
    ``steady_cycles`` of 3 or more, the stall freezes it in time, and this needs no register at all.

    Members
    -------
    valid, payload : the pipeline's last stage, which is taken when ``en`` is high.
    en : a list of the one enable.
    en_next : its next value.
    o : the stream out.
    """

    latency = 1
    least_steady_cycles = 3

    valid: Signal
    payload: Any
    en: list[Signal]
    en_next: Signal
    o: Any

    def __init__(self, layout: Any, steady_cycles: int) -> None:
        self._registers = int(steady_cycles < self.least_steady_cycles)
        super().__init__({
            "valid": In(1),
            "payload": In(layout),
            "en": Out(1).array(1),
            "en_next": Out(1),
            "o": Out(stream.Signature(layout)),
        })  # fmt: skip
        self.valid_register: Signal = self.o.valid

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        o, (en,) = self.o, self.en
        refused = o.valid & ~o.ready
        m.d.sync += [en.eq(self.en_next), o.valid.eq(refused | en & self.valid)]
        held = Pipeline(m, ~o.valid).delay("out", self.payload.as_value(), self._registers)
        m.d.comb += [self.en_next.eq(~refused), o.p.eq(held)]
        return m
