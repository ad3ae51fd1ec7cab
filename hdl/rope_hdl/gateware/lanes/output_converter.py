"""From a rotated integer, or a copied element, to the outputs' format."""

from typing import Any

from amaranth import Cat, Const, EnableInserter, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic.conversion import SCALE_GUARD_BITS, Unpacked
from rope_hdl.formats import Format
from rope_hdl.gateware.lib.pipeline import Cadence, Pipeline
from rope_hdl.gateware.lib.products import SerialProduct
from rope_hdl.gateware.numbers.justifier import Justifier
from rope_hdl.gateware.numbers.packer import packer
from rope_hdl.gateware.numbers.significands import Number, jam, unpacked_layout
from rope_hdl.plan import LanePlan

__all__ = ["OutputConverter"]

_CHOICE_CYCLES = 2


class OutputConverter(wiring.Component):
    """Multiplies one result by any static scale, and rounds it once to the outputs' format.

    Before a dynamic scale, the result stays unpacked and unrounded. ``products`` holds the scale's
    multiplier, which is the lane's ``number``-th, and has ``interval`` cycles for each result.

    Members
    -------
    en : the enable.
    start : pulses with each result, where the interval is more than 1.
    rotated, exponent, special : the rotator's output, and what the `InputConverter` said of it.
    copy, original : whether the element is copied instead, and that element, unpacked.
    scale : as a beat's tag holds it.
    y, saturated : the output, and whether it was clipped, ``latency`` enabled cycles later.
    """

    en: Signal
    start: Signal
    rotated: Signal
    exponent: Signal
    special: Signal
    copy: Signal
    original: Number
    scale: Signal
    y: Signal
    saturated: Signal

    def __init__(self, plan: LanePlan, number: int, interval: int) -> None:
        self._widths, self._interval = widths, _ = plan.widths, interval
        conversion, fmt = widths.conversion, plan.output_format
        self.products = [
            SerialProduct(plan.family, way, interval, signed=False)
            for way in plan.scales[number : number + 1]
        ]
        # Rotated and copied magnitudes share a word, in which both start at the top.
        self._bits = max(widths.rotated_bits - 1, conversion.copy_precision)
        growth = 1 + SCALE_GUARD_BITS if self.products else 0
        result = conversion.result
        self._justifier = Justifier(Unpacked(self._bits + growth, result.exponents), result)
        self._packers = [packer(fmt, result)] if isinstance(fmt, Format) else []
        super().__init__({
            "en": In(1, init=1),
            "start": In(1),
            "rotated": In(signed(widths.rotated_bits)),
            "exponent": In(signed(conversion.unpacked.exponent_bits)),
            "special": In(1),
            "copy": In(1),
            "original": In(unpacked_layout(conversion.unpacked)),
            "scale": In(conversion.scale_word_bits),
            "y": Out(fmt.bits),
            "saturated": Out(1),
        })  # fmt: skip

    @property
    def latency(self) -> int:
        """It follows the product's, which `in_step` may raise."""
        scaling = sum(product.latency + 1 for product in self.products)
        rounding = sum(unit.latency for unit in self._packers)
        return _CHOICE_CYCLES + scaling + self._justifier.latency + rounding

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        m.submodules.justifier = justifier = self._justifier
        magnitude, exponent, flags = self._choose(Pipeline(m))
        if self.products:
            magnitude, exponent, flags = self._scale(m, magnitude, exponent, flags)
        i = justifier.i
        m.d.comb += [
            i.significand.eq(magnitude),
            i.exponent.eq(exponent),
            Cat(i.negative, i.infinite, i.nan).eq(flags),
            self.y.eq(justifier.o),
        ]
        for unit in self._packers:
            m.submodules.packer = unit
            m.d.comb += [
                unit.i.eq(justifier.o),
                self.y.eq(unit.y),
                self.saturated.eq(unit.saturated),
            ]
        return EnableInserter(self.en)(m)

    def _choose(self, pipe: Pipeline) -> tuple[Value, Value, Value]:
        """The rotated or the copied magnitude, its top bit's exponent, and the number's flags."""
        widths, conversion, sign = self._widths, self._widths.conversion, self.rotated[-1]
        headroom = widths.rotated_bits - widths.operand_bits
        # A negative number less 1, inverted, is its magnitude. The two steps get a cycle each.
        lowered = pipe.reg("lowered", (self.rotated + sign.as_signed())[: len(self.rotated) - 1])
        flags = pipe.reg("rotated_flags", Cat(sign, Const(0, 1), self.special))
        names = "magnitude", "top_exponent", "flags"
        chosen = [
            jam(lowered ^ flags[0].replicate(len(lowered)), self._bits),
            pipe.reg("rotated_exponent", self.exponent + (headroom - conversion.shift)),
            flags,
        ]
        if conversion.copy_precision:
            original, copy = self.original, pipe.reg("copying", self.copy)
            copied = (
                jam(jam(original.significand, conversion.copy_precision), self._bits),
                original.exponent - conversion.shift,
                Cat(original.negative, original.infinite, original.nan),
            )
            chosen = [
                Mux(copy, pipe.reg(f"copied_{name}", value), other)
                for name, value, other in zip(names, copied, chosen, strict=True)
            ]
        magnitude, exponent, flags = map(pipe.reg, names, chosen, strict=True)
        return magnitude, exponent, flags

    def _scale(
        self, m: Module, magnitude: Value, exponent: Value, flags: Value
    ) -> tuple[Value, Value, Value]:
        pipe, time = Pipeline(m), Cadence(m, self.start, self._interval)
        (product,), fraction_bits = self.products, self._widths.conversion.scale_bits - 1
        m.submodules.product = product
        scale, end = (
            time.keep("scale", self.scale, 0, _CHOICE_CYCLES),
            _CHOICE_CYCLES + product.latency,
        )
        m.d.comb += [
            product.product.en.eq(self.en),  # The `EnableInserter` does not reach a vendor's cell.
            product.start.eq(time.at(_CHOICE_CYCLES)),
            product.a.eq(magnitude),
            product.b.eq(Cat(scale[:fraction_bits], 1)),
        ]
        # The tag's exponent is one less than the scale's, and the product has one more integer bit.
        exponent = time.keep(
            "sum", exponent + scale[fraction_bits:].as_signed(), _CHOICE_CYCLES, end
        )
        return (
            pipe.reg("scaled", product.p[fraction_bits - SCALE_GUARD_BITS :]),
            pipe.reg("scaled_exponent", exponent + 2),
            time.keep("scaled_flags", flags, _CHOICE_CYCLES, end + 1),
        )
