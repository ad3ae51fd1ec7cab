"""From an unpacked number to an element's bits, with one rounding."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic.conversion import Unpacked
from rope_hdl.formats import FloatFormat, Format, IntegerFormat, by_kind
from rope_hdl.gateware.lib.logic import at_least
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.numbers.significands import (
    Number,
    jam,
    shift_cycles,
    shift_right,
    unpacked_layout,
)

__all__ = ["Packer", "packer"]


class Packer(wiring.Component):
    """Rounds a number to the nearest value of a format, with ties to even, and saturates.

    The significand first moves right until its last bits are the format's. For an integer that
    depends on the exponent, and for a float it happens only to subnormal results.

    Members
    -------
    en : the enable. Both outputs come ``latency`` enabled cycles after the number.
    i : the number. A zero may have any exponent.
    y : the element's bits.
    saturated : whether the format cannot hold the number.
    """

    en: Signal
    i: Number
    y: Signal
    saturated: Signal

    def __init__(self, fmt: Format, given: Unpacked, unshifted: int) -> None:
        """``unshifted`` is the least exponent at which the significand stays where it is."""
        self._fmt, self._unshifted = fmt, unshifted
        self._count_bits = (fmt.precision + 1).bit_length()
        self._shifted_time = 2 + shift_cycles(self._count_bits)
        self.latency = self._shifted_time + 4
        super().__init__({
            "en": In(1, init=1),
            "i": In(unpacked_layout(given)),
            "y": Out(fmt.bits),
            "saturated": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, i, fmt, bits = Pipeline(m, self.en, packed=True), self.i, self._fmt, self._count_bits

        below = pipe.reg("below", self._unshifted - i.exponent)
        count = Mux(below[-1], 0, Mux(below[:-1][bits:].any(), (1 << bits) - 1, below[:-1][:bits]))
        significand = pipe.delay("significand", jam(i.significand, fmt.precision + 2), 2)
        shifted = shift_right(pipe, "shifted", significand, pipe.reg("count", count), jams=True)
        up = shifted[1] & (shifted[0] | shifted[2])

        negative = pipe.delay("negative", i.negative, self._shifted_time)
        rounded, overflow, limit = self._round(pipe, shifted[2:], up, negative)
        huge = i.infinite | i.significand[-1] & at_least(i.exponent, fmt.exponents.stop)
        overflow = pipe.reg("overflow", overflow | pipe.delay("huge", huge, self.latency - 2))
        nan = pipe.delay("nan", i.nan, self.latency - 1)
        finite = Mux(overflow, pipe.reg("limit", limit), pipe.reg("in_range", rounded))
        for_nan, saturated = self._nan(nan, overflow)
        m.d.comb += [
            self.y.eq(pipe.reg("element", Mux(nan, for_nan, finite))),
            self.saturated.eq(pipe.reg("clipped", saturated)),
        ]
        return m

    def _round(
        self, pipe: Pipeline, kept: Value, up: Value, negative: Value
    ) -> tuple[Value, Value, Value]:
        """Two cycles on: the element, whether it overflows, and the range's end on its side."""
        raise NotImplementedError

    def _nan(self, nan: Value, overflow: Value) -> tuple[int, Value]:
        """The bits that a NaN becomes, and whether the element counts as saturated."""
        raise NotImplementedError


class IntegerPacker(Packer):
    """Rounds a number to an integer. A NaN gives 0, and counts as saturated."""

    def __init__(self, fmt: IntegerFormat, given: Unpacked) -> None:
        super().__init__(fmt, given, fmt.exponents[-1])

    def _round(
        self, pipe: Pipeline, kept: Value, up: Value, negative: Value
    ) -> tuple[Value, Value, Value]:
        bits = self._fmt.bits
        inverted = pipe.reg("inverted", Cat(kept ^ negative.replicate(bits), negative).as_signed())
        total = pipe.reg("rounded", inverted + pipe.reg("carry", up ^ negative))
        negative = pipe.delay("sign", negative, 2)
        overflow = total[bits - 1 :].any() & ~total[bits - 1 :].all()
        return total[:bits], overflow, Cat((~negative).replicate(bits - 1), negative)

    def _nan(self, nan: Value, overflow: Value) -> tuple[int, Value]:
        return 0, nan | overflow


class FloatPacker(Packer):
    """Rounds a number to a float. Subnormal results are rounded too, and a NaN stays one."""

    _fmt: FloatFormat

    def __init__(self, fmt: FloatFormat, given: Unpacked) -> None:
        super().__init__(fmt, given, 1 - fmt.bias)

    def _round(
        self, pipe: Pipeline, kept: Value, up: Value, negative: Value
    ) -> tuple[Value, Value, Value]:
        fmt = self._fmt
        biased = (self.i.exponent + Const(fmt.bias, fmt.exponent_bits))[: fmt.exponent_bits]
        field = Mux(kept[-1], pipe.delay("field", biased, self._shifted_time), 0)
        # A carry out of the fraction enters the exponent.
        size = pipe.reg("rounded", pipe.reg("packed", Cat(kept[:-1], field)) + pipe.reg("up", up))
        negative = pipe.delay("sign", negative, 2)
        limit = Cat(Const(fmt.largest_pattern, fmt.bits - 1), negative)
        return Cat(size[:-1], negative), at_least(size, fmt.largest_pattern + 1), limit

    def _nan(self, nan: Value, overflow: Value) -> tuple[int, Value]:
        return self._fmt.nan, ~nan & overflow


def packer(fmt: Format, given: Unpacked) -> Packer:
    return by_kind(fmt, integer=IntegerPacker, floating=FloatPacker)(given)
