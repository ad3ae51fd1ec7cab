"""The position beat that is in hand, and its run of further positions."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic import Arithmetic
from rope_hdl.gateware.control.settings import held_setting
from rope_hdl.gateware.lib.logic import load_or_count
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.signatures import Bundle, position_layout

__all__ = ["PositionCounter", "held_signature"]


def _steady_fields(widths: Arithmetic) -> list[str]:
    return ["vectors", "profile", "bypass", *widths.conversion.settings]


def held_signature(widths: Arithmetic) -> wiring.Signature:
    """The beat's fields, with the present position on each axis. A position has one bit more than
    in the beat, so that no run of further positions wraps back into the context."""
    beat = position_layout(widths)
    return wiring.Signature({
        "positions": Out(signed(beat["position"].width + 1)).array(widths.spec.axes),
        **{name: Out(beat[name].shape) for name in _steady_fields(widths)},
    })  # fmt: skip


class PositionCounter(wiring.Component):
    """Holds a position beat, and counts through its further positions.

    The counters are cut into parts of ``part_bits``. With ``stage_cycles`` of 1, the carries
    between them are pipelined, and ``step`` must come at least three cycles after the last ``load``
    or ``step``. With 0, it can come in every cycle.

    Members
    -------
    beat, load : ``load`` takes a new position beat.
    step : moves every axis one position on.
    held : the beat, at its present position.
    exhausted : whether no further position follows, ``stage_cycles`` after a change.
    """

    beat: Bundle
    load: Signal
    step: Signal
    held: Bundle
    exhausted: Signal

    def __init__(self, widths: Arithmetic, stage_cycles: int, part_bits: int) -> None:
        self._stage_cycles, self._part_bits = stage_cycles, part_bits
        self._fields = _steady_fields(widths)
        super().__init__({
            "beat": In(position_layout(widths)),
            "load": In(1),
            "step": In(1),
            "held": Out(held_signature(widths)),
            "exhausted": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        beat, held = self.beat, self.held
        for name in self._fields:
            m.d.comb += getattr(held, name).eq(
                held_setting(m, name, beat[name], self.load, self.step)
            )

        _, parts_at_zero = self._counter(m, "further", beat.further, down=True)
        m.d.comb += self.exhausted.eq(parts_at_zero.all())
        for n, position in enumerate(held.positions):
            start = Mux(beat.axes_given, beat[f"axis_{n}"], beat.position) if n else beat.position
            count, _ = self._counter(m, f"axis_{n}", Cat(start, start[-1]), down=False)
            m.d.comb += position.eq(count)
        return m

    def _counter(self, m: Module, name: str, start: Value, *, down: bool) -> tuple[Signal, Value]:
        """Returns the count, and for each of its parts whether the next step wraps it."""
        count, pipe = Signal(len(start), name=name, reset_less=True), Pipeline(m)
        parts = [slice(low, low + self._part_bits) for low in range(0, len(start), self._part_bits)]
        ends = [~count[bits].any() if down else count[bits].all() for bits in parts]
        wraps = pipe.delay(f"{name}_wraps", Cat(ends), self._stage_cycles)

        # `load_or_count` adds its select, inverted when counting down. So each direction takes the
        # signal that reaches its adder with no inverter.
        loading = ~self.step if down else self.load
        for n, bits in enumerate(parts):
            carry: Value = Const(not down)
            if n:
                carry = pipe.delay(f"{name}_carry_{n}", wraps[:n].all() ^ down, self._stage_cycles)
            following = load_or_count(loading, start[bits], count[bits], carry, down=down)
            with m.If(self.load | self.step):
                m.d.sync += count[bits].eq(following)
        return count, wraps
