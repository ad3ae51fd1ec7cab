"""The output register, and the enable that stops the pipeline behind it."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.pipeline import Pipeline

__all__ = ["SkidBuffer"]


class SkidBuffer(wiring.Component):
    """Takes ``payload`` when ``valid`` and ``en``. ``en`` is a register, so it falls a cycle after
    ``o`` stalls, and a spare register catches the beat of that cycle.

    ``en`` comes in equal copies, one for each region of the pipeline. Each copy's next value
    depends on the copy itself, which stops synthesis from merging them into one slow net.
    """

    latency = 1

    valid: Signal
    payload: Any
    en: list[Signal]
    en_next: Signal
    o: Any

    def __init__(self, layout: Any, copies: int) -> None:
        super().__init__({
            "valid": In(1),
            "payload": In(layout),
            "en": Out(1, init=1).array(copies),
            "en_next": Out(1),
            "o": Out(stream.Signature(layout)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        o, spare_empty = self.o, Signal(init=1)
        free = o.ready | ~o.valid

        spare = Pipeline(m, spare_empty).reg("spare", self.payload.as_value())
        oldest = Mux(spare_empty, self.payload.as_value(), spare)
        m.d.comb += o.p.eq(Pipeline(m, free).reg("out", oldest))
        m.d.sync += o.valid.eq(~free | ~spare_empty | self.valid)
        m.d.sync += [en.eq(free | en & ~self.valid) for en in (spare_empty, *self.en)]
        m.d.comb += self.en_next.eq(free | self.en[0] & ~self.valid)
        return m
