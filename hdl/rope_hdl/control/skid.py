"""The output register, and the enable that stops the pipeline behind it."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.pipeline import Pipeline

__all__ = ["SkidBuffer"]

_PART = 64  # Payload bits that share a copy of the control registers.


class SkidBuffer(wiring.Component):
    """Takes ``payload`` when ``valid`` and ``en``. ``en`` is a register, so it falls a cycle after
    ``o`` stalls, and a spare register catches the beat of that cycle.

    ``en`` comes in equal copies, one for each region of the pipeline. Each copy's next value
    depends on the copy itself, which stops synthesis from merging them into one slow net. They
    all start low and rise a cycle later: an iCE40 register that starts high needs inverters.

    With ``far``, ``o.ready`` comes late, and no logic on it is shared between registers: synthesis
    would make that a second level.
    """

    latency = 1

    valid: Signal
    payload: Any
    en: list[Signal]
    en_next: Signal
    o: Any

    def __init__(self, layout: Any, copies: int, *, far: bool = False) -> None:
        self._far = far
        super().__init__({
            "valid": In(1),
            "payload": In(layout),
            "en": Out(1).array(copies),
            "en_next": Out(1),
            "o": Out(stream.Signature(layout)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        o, payload = self.o, self.payload.as_value()

        def follow(en: Signal, full: Signal) -> Value:
            following = o.ready | ~full | en & ~self.valid
            m.d.sync += en.eq(following)
            return following

        def control(name: str, full: Signal) -> Signal:
            """Keeps ``full`` for an output register. Returns whether its spare is empty."""
            spare_empty = Signal(name=f"spare_empty_{name}")
            follow(spare_empty, o.valid if self._far else full)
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
            oldest = Mux(spare_empty, payload[bits], spare)
            out = Pipeline(m, o.ready | ~full).reg(f"out_{n}", oldest)
            m.d.comb += o.p.as_value()[bits].eq(out)
        return m
