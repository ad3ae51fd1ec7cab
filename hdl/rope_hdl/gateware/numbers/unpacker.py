"""From an element's bits to an unpacked number."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic.conversion import Unpacked
from rope_hdl.formats import FloatFormat, Format, IntegerFormat, by_kind
from rope_hdl.gateware.lib.float_fields import unpack
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.numbers.justifier import Justifier
from rope_hdl.gateware.numbers.significands import Number, unpacked_layout

__all__ = ["Unpacker"]

_SPLIT_CYCLES = 2


class Unpacker(wiring.Component):
    """Finds an element's sign, exponent and significand. Subnormal floats become normal.

    Members
    -------
    en : the enable.
    x : the element's bits.
    o : the element in the form ``wanted``, ``latency`` enabled cycles later.
    """

    en: Signal
    x: Signal
    o: Number

    def __init__(self, fmt: Format, wanted: Unpacked) -> None:
        make = by_kind(fmt, integer=_integer_justifier, floating=_float_justifier)
        self._fmt, self._justifier = fmt, make(wanted)
        self.latency = _SPLIT_CYCLES + self._justifier.latency
        super().__init__(
            {"en": In(1, init=1), "x": In(fmt.bits), "o": Out(unpacked_layout(wanted))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe = Pipeline(m, self.en, packed=True)
        m.submodules.justifier = justifier = self._justifier
        fields = by_kind(self._fmt, integer=_split_integer, floating=_split_float)(pipe, self.x)
        m.d.comb += [
            justifier.en.eq(self.en),
            justifier.i.eq(0),
            justifier.i.negative.eq(pipe.delay("negative", self.x[-1], _SPLIT_CYCLES)),
            *(justifier.i[name].eq(pipe.reg(name, value)) for name, value in fields.items()),
            self.o.eq(justifier.o),
        ]
        return m


def _integer_justifier(fmt: IntegerFormat, wanted: Unpacked) -> Justifier:
    """An integer's magnitude always starts at the same bit."""
    return Justifier(Unpacked(fmt.precision, fmt.exponents[-1:]), wanted)


def _float_justifier(fmt: FloatFormat, wanted: Unpacked) -> Justifier:
    return Justifier(Unpacked(fmt.precision, range(1 << fmt.exponent_bits)), wanted, fmt.bias)


def _split_integer(fmt: IntegerFormat, pipe: Pipeline, x: Value) -> dict[str, Value]:
    inverted = pipe.reg("inverted", x ^ x[-1].replicate(len(x)))
    return {"significand": (inverted + pipe.reg("sign", x[-1]))[: len(x)]}


def _split_float(fmt: FloatFormat, pipe: Pipeline, x: Value) -> dict[str, Value]:
    fraction = x[: fmt.fraction_bits]
    nibbles = Cat(fraction[n : n + 4].any() for n in range(0, len(fraction), 4))
    any_fraction, x = pipe.reg("fraction_nibbles", nibbles).any(), pipe.reg("pattern", x)
    (significand, exponent), special = unpack(fmt, x), x[fmt.fraction_bits : -1].all()
    return {
        "significand": significand,
        "exponent": exponent,
        "infinite": special & ~any_fraction & fmt.has_infinity,
        "nan": special & any_fraction if fmt.has_infinity else x[:-1].all(),
    }
