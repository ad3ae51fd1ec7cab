"""The output register, and the enable that stops the pipeline behind it."""

from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.lib.pipeline import Pipeline

__all__ = ["SkidBuffer"]

_PART = 64  # Payload bits that share a copy of the control registers.


class SkidBuffer(wiring.Component):
    """The output register of a pipeline that stalls as a whole, and the source of its enable.

    The enable is a register, so it falls a cycle after ``o`` stalls, and a spare register catches
    the beat of that cycle. Each copy of the enable depends on itself, which stops synthesis from
    merging the copies into one slow net. They all start low and rise a cycle later, because an
    iCE40 register that starts high needs inverters.

    Members
    -------
    valid, payload : the pipeline's last stage, which is taken when ``en`` is high.
    en : equal copies of the enable, one for each region of the pipeline.
    en_next : its next value.
    o : the stream out.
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
            "en": Out(1).array(copies),
            "en_next": Out(1),
            "o": Out(stream.Signature(layout)),
        })  # fmt: skip
        self.valid_register: Signal = self.o.valid

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        o, payload = self.o, self.payload.as_value()

        def follow(en: Signal, full: Signal) -> Value:
            following = o.ready | ~full | en & ~self.valid
            m.d.sync += en.eq(following)
            return following

        def control(name: str, full: Signal) -> Signal:
            """Drives an output register's ``full`` flag, and returns whether its spare is empty."""
            spare_empty = Signal(name=f"spare_empty_{name}")
            follow(spare_empty, full)
            m.d.sync += full.eq(full & ~(o.ready & spare_empty) | self.valid)
            return spare_empty

        control("valid", o.valid)
        following = [follow(en, o.valid) for en in self.en]
        m.d.comb += self.en_next.eq(following[0])

        parts = max(len(payload) // _PART, 1)
        for n in range(parts):
            bits = slice(n * len(payload) // parts, (n + 1) * len(payload) // parts)
            full = Signal(name=f"full_{n}")
            spare_empty = control(str(n), full)
            spare = Pipeline(m, spare_empty).reg(f"spare_{n}", payload[bits])
            # Yosys would share a `Mux` with the spare's enable, and its LUT could then sit in
            # neither register's iCE40 cell.
            fresh = spare_empty.replicate(len(spare))
            oldest = payload[bits] & fresh | spare & ~fresh
            out = Pipeline(m, o.ready | ~full).reg(f"out_{n}", oldest)
            m.d.comb += o.p.as_value()[bits].eq(out)
        return m
