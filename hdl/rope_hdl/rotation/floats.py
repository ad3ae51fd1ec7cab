"""Between a pair of floats and a pair of integers with one shared exponent."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.formats import FloatFormat
from rope_hdl.logic import at_least, choose
from rope_hdl.pipeline import Pipeline

__all__ = ["Aligner", "Normaliser", "unpack"]

_LEADING_BIT = 14  # Where the shared exponent's leading one sits in a signed 16-bit integer.


def unpack(fmt: FloatFormat, pattern: Value) -> tuple[Value, Value]:
    """The significand with its leading bit, and the biased exponent. Subnormals' is 1."""
    fraction, field = pattern[: fmt.fraction_bits], pattern[fmt.fraction_bits : 15]
    return Cat(fraction, field.any()), Cat(field[0] | ~field.any(), field[1:])


class Aligner(wiring.Component):
    """Scales two floats to 16-bit integers by the larger exponent, cutting toward zero.

    ``special`` says that one is infinite or NaN. All outputs come ``latency`` enabled cycles later.
    """

    latency = 6

    en: Signal
    floats: list[Signal]
    integers: list[Signal]
    exponent: Signal
    special: Signal

    def __init__(self, fmt: FloatFormat) -> None:
        self._fmt = fmt
        super().__init__({
            "en": In(1, init=1),
            "floats": In(16).array(2),
            "integers": Out(signed(16)).array(2),
            "exponent": Out(fmt.exponent_bits),
            "special": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, fmt = Pipeline(m, self.en), self._fmt
        significands, exponents = zip(*(unpack(fmt, x) for x in self.floats), strict=True)
        own = [pipe.reg(f"exponent_{n}", exponent) for n, exponent in enumerate(exponents)]
        gaps = [pipe.reg(f"gap_{n}", own[1 - n] - own[n]) for n in range(2)]

        for n, gap in enumerate(gaps):
            shift = pipe.reg(f"shift_{n}", Mux(gap[-1], 0, Mux(gap[4:-1].any(), 15, gap[:4])))
            significand = pipe.delay(f"significand_{n}", significands[n], 3)
            placed = significand.shift_left(_LEADING_BIT - fmt.fraction_bits)
            coarse = pipe.reg(f"coarse_{n}", choose([placed >> 4 * k for k in range(4)], shift[2:]))
            fine = coarse >> pipe.reg(f"fine_shift_{n}", shift[:2])
            sign = pipe.delay(f"sign_{n}", self.floats[n][-1], 4)
            inverted = pipe.reg(f"inverted_{n}", Cat(fine ^ sign.replicate(len(fine)), sign))
            m.d.comb += self.integers[n].eq(
                pipe.reg(f"integer_{n}", (inverted + inverted[-1])[:16])
            )

        larger = Mux(gaps[0][-1], pipe.reg("first", own[0]), pipe.reg("second", own[1]))
        special = own[0].all() | own[1].all()
        m.d.comb += [
            self.exponent.eq(pipe.delay("larger", larger, self.latency - 2)),
            self.special.eq(pipe.delay("special", special, self.latency - 1)),
        ]
        return m


class Normaliser(wiring.Component):
    """``integer``, scaled back by `Aligner`'s ``exponent``, as the nearest float; ties go to even.

    Subnormal results are exact or rounded, never flushed. With ``overflow``, ``result`` is
    meaningless but for its sign. All outputs come ``latency`` enabled cycles later.
    """

    latency = 8

    en: Signal
    integer: Signal
    exponent: Signal
    result: Signal
    overflow: Signal

    def __init__(self, fmt: FloatFormat, width: int) -> None:
        self._fmt = fmt
        super().__init__({
            "en": In(1, init=1),
            "integer": In(signed(width)),
            "exponent": In(fmt.exponent_bits),
            "result": Out(16),
            "overflow": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, fmt, width = Pipeline(m, self.en), self._fmt, len(self.integer) - 1

        def leading_zeros(bits: Value) -> Value:
            count: Value = Const(len(bits) - 1)
            for n in range(1, len(bits)):
                count = Mux(bits[n], len(bits) - 1 - n, count)
            return count

        def by_nibbles(value: Value, count: Value) -> Value:
            return choose([value.shift_left(n)[:width] for n in range(0, width, 4)], count)

        sign = self.integer[-1]
        magnitude = pipe.reg("magnitude", Mux(sign, -self.integer, self.integer)[:width])
        # A marker at the smallest normal number's leading bit stops the shift there.
        floor = Cat(self.exponent == _LEADING_BIT + 1 - n for n in range(_LEADING_BIT + 1))
        marked = magnitude | pipe.reg("floor", floor)

        nibbles = Cat(marked[max(top - 4, 0) : top].any() for top in reversed(range(width, 0, -4)))
        coarse = pipe.reg("coarse", leading_zeros(nibbles))
        head = pipe.reg("head", by_nibbles(pipe.reg("marked", marked), coarse)[-4:])
        shifted = pipe.delay("shifted", by_nibbles(pipe.reg("waiting", magnitude), coarse), 2)
        fine = pipe.reg("fine", leading_zeros(head))
        normal = pipe.reg("normal", (shifted << fine)[:width])

        top = pipe.delay("top", self.exponent + (width - 1 - _LEADING_BIT), 4)
        field = pipe.reg("field", (top - Cat(fine, pipe.delay("coarse", coarse, 2)))[: len(top)])

        low = width - 1 - fmt.fraction_bits
        up = pipe.reg("up", normal[low - 1] & (normal[: low - 1].any() | normal[low]))
        packed = pipe.reg("packed", Cat(normal[low:-1], Mux(normal[-1], field, 0)))
        rounded = pipe.reg("rounded", (packed + up)[:16])  # A carry moves into the exponent.

        m.d.comb += [
            self.overflow.eq(pipe.reg("overflowed", at_least(rounded, fmt.infinity))),
            self.result[:15].eq(pipe.reg("finished", rounded[:15])),
            self.result[15].eq(pipe.delay("sign", sign, self.latency)),
        ]
        return m
