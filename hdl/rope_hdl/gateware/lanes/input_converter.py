"""From a pair in any format to two integers with one shared exponent."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.formats import Format
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.numbers.significands import (
    Number,
    jam,
    shift_cycles,
    shift_right,
    unpacked_layout,
)
from rope_hdl.gateware.numbers.unpacker import Unpacker
from rope_hdl.plan import LanePlan

__all__ = ["InputConverter"]


class InputConverter(wiring.Component):
    """Unpacks a pair, and scales it to integers by the larger exponent.

    The larger element's leading one lands just below the sign. Magnitudes are rounded to nearest,
    with ties away from zero, except that the largest is not rounded up.

    Members
    -------
    en : the enable.
    x : the pair. After a norm it is unpacked already.
    numbers : the unpacked pair, ``unpack_cycles`` enabled cycles later.
    integers, exponent : the scaled pair and the larger exponent, ``latency`` cycles after ``x``.
    special : beside those, whether either element is infinite or NaN.
    """

    en: Signal
    x: list[Signal]
    numbers: list[Number]
    integers: list[Signal]
    exponent: Signal
    special: Signal

    def __init__(self, plan: LanePlan) -> None:
        fmt, form = plan.input_format, plan.widths.conversion.unpacked
        self._bits = plan.widths.operand_bits  # A magnitude and its half step have as many.
        self._unpackers = [Unpacker(fmt, form) for _ in "ab"] if isinstance(fmt, Format) else []
        self.unpack_cycles = max((unit.latency for unit in self._unpackers), default=0)
        self._align_cycles = 2 + shift_cycles(self._bits.bit_length()) + 2
        self.latency = self.unpack_cycles + self._align_cycles
        super().__init__({
            "en": In(1, init=1),
            "x": In(fmt.bits).array(2),
            "numbers": Out(unpacked_layout(form)).array(2),
            "integers": Out(signed(self._bits)).array(2),
            "exponent": Out(signed(form.exponent_bits)),
            "special": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, numbers, bits, cycles = (
            Pipeline(m, self.en, packed=True),
            self.numbers,
            self._bits,
            self._align_cycles,
        )
        for n, unit in enumerate(self._unpackers):
            m.submodules[f"unpacker_{n}"] = unit
            m.d.comb += [unit.en.eq(self.en), unit.x.eq(self.x[n])]
        m.d.comb += Cat(numbers).eq(Cat([unit.o for unit in self._unpackers] or self.x))

        exponents = [number.exponent for number in numbers]
        gaps = [pipe.reg(f"gap_{n}", exponents[1 - n] - exponents[n]) for n in range(2)]
        count_bits = bits.bit_length()
        for n, (number, gap) in enumerate(zip(numbers, gaps, strict=True)):
            beyond = gap[:-1][count_bits:].any()
            count = Mux(gap[-1], 0, Mux(beyond, (1 << count_bits) - 1, gap[:-1][:count_bits]))
            top = pipe.reg(f"top_{n}", jam(number.significand, bits + 1)[1:])
            limited = pipe.reg(f"limited_{n}", Cat(top[0] & ~top[1:].all(), top[1:]))
            shifted = shift_right(
                pipe, f"shifted_{n}", limited, pipe.reg(f"count_{n}", count), jams=False
            )
            sign = pipe.delay(f"sign_{n}", number.negative, cycles - 2)
            inverted = pipe.reg(f"inverted_{n}", Cat(shifted ^ sign.replicate(bits), sign))
            m.d.comb += self.integers[n].eq(
                pipe.reg(f"integer_{n}", (inverted[1:] + inverted[0])[:bits])
            )

        held = [pipe.reg(f"exponent_{n}", exponent) for n, exponent in enumerate(exponents)]
        special = Cat(number.infinite | number.nan for number in numbers).any()
        m.d.comb += [
            self.exponent.eq(pipe.delay("larger", Mux(gaps[0][-1], *held), cycles - 1)),
            self.special.eq(pipe.delay("special", special, cycles)),
        ]
        return m
