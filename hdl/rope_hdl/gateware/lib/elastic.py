"""The output register of a pipeline that has stages which cannot be stopped."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.ring import advance, lut_ring

__all__ = ["ElasticBuffer"]

_PART = 64  # Payload bits that share a RAM and a copy of the control registers.
_NOTICE = 2  # Cycles from a stall at the output to the fall of `en`.


class ElasticBuffer(wiring.Component):
    """The output register of a pipeline whose middle cannot be stalled.

    The pipeline has three sections: one under ``en``, then ``free_cycles`` stages that always
    move, and then one under ``late_en``. Both enables are delayed copies of one signal, which is
    high when the output register can load. ``late_en`` comes ``free_cycles`` after ``en``, so a
    stall reaches the last section just as the free stages have drained into it.

    A ring of distributed RAM holds what arrives in the meantime. It stores idle cycles as well as
    beats, so every read is matched by a write a fixed time later, and the ring needs no full or
    empty flag.

    Members
    -------
    valid, payload : the pipeline's last stage, which is taken when ``late_en`` is high.
    en : equal copies of the first section's enable, one for each of its regions.
    en_next : its next value.
    late_en : the last section's enable.
    o : the stream out.
    """

    latency = 2

    valid: Signal
    payload: Any
    en: list[Signal]
    en_next: Signal
    late_en: Signal
    o: Any

    def __init__(self, layout: Any, copies: int, free_cycles: int) -> None:
        # The ring holds a word more for each stalled cycle that the writes have not yet heard of.
        self._unheard_cycles = _NOTICE + free_cycles
        super().__init__({
            "valid": In(1),
            "payload": In(layout),
            "en": Out(1, init=1).array(copies),
            "en_next": Out(1, init=1),
            "late_en": Out(1, init=1),
            "o": Out(stream.Signature(layout)),
        })  # fmt: skip
        self.valid_register: Signal = self.o.valid

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        o, payload = self.o, self.payload.as_value()
        late_copy = self._enables(m, o.ready | ~o.valid)

        # The first word that is read after a reset was written before it.
        started = Pipeline(m).reg("started", Const(1), reset=True)
        parts = max(len(payload) // _PART, 1)
        for n in range(parts):
            bits = slice(n * len(payload) // parts, (n + 1) * len(payload) // parts)
            full = Signal(name=f"full_{n}") if n else o.valid
            write = late_copy(Signal(init=1, name=f"write_{n}"))
            load = o.ready | ~full
            oldest = self._ring(m, n, Cat(self.valid, payload[bits]), write, load)
            with m.If(load):
                m.d.sync += full.eq(oldest[0] & started)
            m.d.comb += o.p.as_value()[bits].eq(Pipeline(m, load).reg(f"out_{n}", oldest[1:]))
        return m

    def _enables(self, m: Module, moving: Value) -> Callable[[Signal], Signal]:
        """Drives the enables from whether the output can load. Returns a function that makes a
        further register into a copy of ``late_en``."""
        # Bit n says that the output register could load n + 1 cycles ago.
        moved = Signal(self._unheard_cycles, init=-1)
        m.d.sync += moved.eq(Cat(moving, moved))

        def copy(enable: Signal, delay: int = len(moved)) -> Signal:
            """The term in brackets is always 1. It makes each copy depend on itself, which stops
            synthesis from merging the copies into one slow net."""
            m.d.sync += enable.eq(moved[delay - 2] & (enable | ~moved[delay - 1]))
            return enable

        for enable in self.en:
            copy(enable, _NOTICE)
        copy(self.late_en)
        m.d.comb += self.en_next.eq(moved[_NOTICE - 2])
        return copy

    def _ring(self, m: Module, n: int, word: Value, write: Value, read: Value) -> Value:
        """The oldest word, of which there is always one."""
        address_bits = ceil_log2(1 + self._unheard_cycles)
        head = Signal(address_bits, init=1, name=f"write_address_{n}")
        tail = Signal(address_bits, name=f"read_address_{n}")
        advance(m, write, head)
        advance(m, read, tail)
        return lut_ring(m, f"ring_{n}", word, write, head, tail)
