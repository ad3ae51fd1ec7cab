"""From a magnitude with leading zeros to an unpacked number."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic.conversion import Unpacked
from rope_hdl.gateware.lib.logic import leading_zeros
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.numbers.significands import Number, jam, shift_cycles, unpacked_layout

__all__ = ["Justifier"]


class Justifier(wiring.Component):
    """Shifts a significand left until its top bit is set, and lowers its exponent to match.

    It counts the leading nibbles that are zero, shifts by those, and then shifts by single bits.

    Members
    -------
    en : the enable.
    i : a number of the form ``given``, whose significand may have leading zeros. If the form
        has only one exponent, that is used. Otherwise the exponent includes ``bias``.
    o : the same number in the form ``wanted``, ``latency`` enabled cycles later.
    """

    en: Signal
    i: Number
    o: Number

    def __init__(self, given: Unpacked, wanted: Unpacked, bias: int = 0) -> None:
        self._given, self._wanted, self._bias = given, wanted, bias
        self._count_bits = max((given.precision - 1) // 4, 1).bit_length()
        self.latency = 2 + shift_cycles(self._count_bits) + 3
        super().__init__({
            "en": In(1, init=1),
            "i": In(unpacked_layout(given)),
            "o": Out(unpacked_layout(wanted)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, i, o, wanted = Pipeline(m, self.en, packed=True), self.i, self.o, self._wanted

        def shifted(value: Value, digit: Value, step: int) -> Value:
            """Bits that no later shift can bring into the result are jammed first."""
            value = jam(value, min(len(value), wanted.precision + (step << len(digit)) - 1))
            return (value << digit.shift_left(step.bit_length() - 1))[: len(value)]

        tops = reversed(range(len(i.significand), 0, -4))
        nibbles = Cat(i.significand[max(top - 4, 0) : top].any() for top in tops)
        count = leading_zeros(pipe.reg("occupied", nibbles))
        coarse = pipe.reg("zero_nibbles", Cat(count, 0)[: self._count_bits])
        value = pipe.delay("significand", i.significand, 2)
        for stage in reversed(range(shift_cycles(self._count_bits))):
            value = pipe.reg(
                f"shifted_{stage}", shifted(value, coarse[2 * stage :][:2], 4 << 2 * stage)
            )
            coarse = pipe.reg(f"zero_nibbles_{stage}", coarse)
        fine = pipe.reg("zeros_in_nibble", Cat(leading_zeros(value[-4:]), 0)[:2])
        held = pipe.reg("held", jam(value, min(len(value), wanted.precision + 3)))
        value = pipe.reg("justified", shifted(held, fine, 1))

        # Registers that hold a constant would be shared by every lane, over long wires.
        fixed, *others = self._given.exponents
        exponent = i.exponent - self._bias if self._bias else i.exponent
        exponent = exponent[: len(o.exponent)].as_signed() if others else Const(fixed)
        exponent = pipe.delay("exponent", exponent, self.latency - 1)
        exponent -= pipe.reg("zero_bits", Cat(fine, pipe.reg("zero_nibbles_held", coarse)))
        exponent = Mux(value[-1], exponent, wanted.exponents[0])
        m.d.comb += [
            o.significand.eq(pipe.reg("finished", jam(value, wanted.precision))),
            o.exponent.eq(pipe.reg("lowered", exponent[: len(o.exponent)].as_signed())),
            Cat(o.negative, o.infinite, o.nan).eq(
                pipe.delay("flags", Cat(i.negative, i.infinite, i.nan), self.latency)
            ),
        ]
        return m
