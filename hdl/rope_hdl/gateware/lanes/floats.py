"""Between a pair of floats and a pair of integers with one shared exponent."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.formats import FloatFormat
from rope_hdl.gateware.lib.float_fields import unpack
from rope_hdl.gateware.lib.logic import at_least, choose, leading_zeros
from rope_hdl.gateware.lib.pipeline import Pipeline

__all__ = ["Aligner", "Normaliser"]


class Aligner(wiring.Component):
    """Scales two floats to integers by the larger exponent, cutting toward zero.

    Members
    -------
    en : the enable. All outputs come ``latency`` enabled cycles after the floats.
    floats : the pair's bits.
    integers, exponent : the scaled pair, and the biased exponent that they share.
    special : whether either float is infinite or NaN.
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
            "floats": In(fmt.bits).array(2),
            "integers": Out(signed(fmt.aligned_bits)).array(2),
            "exponent": Out(fmt.exponent_bits),
            "special": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, fmt = Pipeline(m, self.en), self._fmt
        significands, exponents = zip(*(unpack(fmt, x) for x in self.floats), strict=True)
        fields = [pipe.reg(f"exponent_{n}", exponent) for n, exponent in enumerate(exponents)]
        gaps = [pipe.reg(f"gap_{n}", fields[1 - n] - fields[n]) for n in range(2)]

        shift_bits = (fmt.leading_bit + 1).bit_length()
        most_shift = (1 << shift_bits) - 1  # It leaves nothing of the smaller element.
        for n, gap in enumerate(gaps):
            beyond = gap[:-1].shift_right(shift_bits).any()
            shift = pipe.reg(
                f"shift_{n}", Mux(gap[-1], 0, Mux(beyond, most_shift, gap[:shift_bits]))
            )
            significand = pipe.delay(f"significand_{n}", significands[n], 3)
            placed = significand.shift_left(fmt.leading_bit - fmt.fraction_bits)
            by_nibbles = [placed >> k for k in range(0, most_shift, 4)]
            coarse = pipe.reg(f"coarse_{n}", choose(by_nibbles, shift[2:]))
            fine = coarse >> pipe.reg(f"fine_shift_{n}", shift[:2])
            sign = pipe.delay(f"sign_{n}", self.floats[n][-1], 4)
            inverted = pipe.reg(f"inverted_{n}", Cat(fine ^ sign.replicate(len(fine)), sign))
            m.d.comb += self.integers[n].eq(
                pipe.reg(f"integer_{n}", (inverted + inverted[-1])[: fmt.aligned_bits])
            )

        larger = Mux(
            gaps[0][-1],
            pipe.reg("exponent_0_held", fields[0]),
            pipe.reg("exponent_1_held", fields[1]),
        )
        special = fields[0].all() | fields[1].all()
        m.d.comb += [
            self.exponent.eq(pipe.delay("larger", larger, self.latency - 2)),
            self.special.eq(pipe.delay("special", special, self.latency - 1)),
        ]
        return m


class Normaliser(wiring.Component):
    """Scales an integer back by the `Aligner`'s exponent, to the nearest float.

    Ties go to even. Subnormal results are exact or rounded, never flushed.

    Members
    -------
    en : the enable. Both outputs come ``latency`` enabled cycles after the inputs.
    rotated, exponent : a rotated element, and its pair's biased exponent.
    result : the float's bits.
    overflow : says that it is beyond the finite range. Only the sign of ``result`` then counts.
    """

    latency = 8

    en: Signal
    rotated: Signal
    exponent: Signal
    result: Signal
    overflow: Signal

    def __init__(self, fmt: FloatFormat, width: int) -> None:
        self._fmt = fmt
        super().__init__({
            "en": In(1, init=1),
            "rotated": In(signed(width)),
            "exponent": In(fmt.exponent_bits),
            "result": Out(fmt.bits),
            "overflow": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, fmt, width = Pipeline(m, self.en), self._fmt, len(self.rotated) - 1

        def by_nibbles(value: Value, count: Value) -> Value:
            return choose([value.shift_left(n)[:width] for n in range(0, width, 4)], count)

        sign = self.rotated[-1]
        inverted = self.rotated[:width] ^ sign.replicate(width)
        magnitude = pipe.reg("magnitude", (inverted + sign)[:width])
        # A marker at the smallest normal number's leading bit stops the shift there.
        floor = Cat(self.exponent == fmt.leading_bit + 1 - n for n in range(fmt.leading_bit + 1))
        marked = magnitude | pipe.reg("subnormal_marker", floor)

        # The leading zeros are counted in whole nibbles, and then within the leading nibble.
        padded = marked.shift_left(-width % 4)
        nibbles = [padded[n : n + 4] for n in range(0, len(padded), 4)]
        occupied = pipe.reg("occupied", Cat(nibble.any() for nibble in nibbles))
        coarse = pipe.reg("zero_nibbles", leading_zeros(occupied))
        counts = [
            pipe.reg(f"zeros_in_{n}", leading_zeros(pipe.reg(f"nibble_{n}", nibble)))
            for n, nibble in enumerate(reversed(nibbles))
        ]
        fine = pipe.reg("zero_bits", choose(counts, coarse))
        shifted = pipe.reg("shifted", by_nibbles(pipe.delay("magnitude", magnitude, 2), coarse))
        normal = pipe.reg("normal", (shifted << fine)[:width])

        top = pipe.delay("top_exponent", self.exponent + (width - 1 - fmt.leading_bit), 4)
        field = pipe.reg(
            "exponent_field", (top - Cat(fine, pipe.delay("zero_nibbles", coarse, 1)))[: len(top)]
        )

        low = width - 1 - fmt.fraction_bits
        up = pipe.reg("round_up", normal[low - 1] & (normal[: low - 1].any() | normal[low]))
        packed = pipe.reg("packed", Cat(normal[low:-1], Mux(normal[-1], field, 0)))
        rounded = pipe.reg("rounded", (packed + up)[: fmt.bits])  # A carry enters the exponent.

        m.d.comb += [
            self.overflow.eq(pipe.reg("overflowed", at_least(rounded, fmt.infinity))),
            self.result[:-1].eq(pipe.reg("finished", rounded[:-1])),
            self.result[-1].eq(pipe.delay("sign", sign, self.latency)),
        ]
        return m
