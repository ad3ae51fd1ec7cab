"""The largest exponent in each vector."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.lib.maximum import larger_of, largest_of
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.terms import levels
from rope_hdl.gateware.norm.signatures import block_layout
from rope_hdl.gateware.numbers.significands import Number, unpacked_layout
from rope_hdl.plan.norm import NormPlan

__all__ = ["BlockExponent"]


class BlockExponent(wiring.Component):
    """Finds each vector's block exponent, and whether it has an infinity or a NaN.

    Its ``latency`` may be raised before it is elaborated.

    Members
    -------
    en : the enable.
    valid, last, copy, numbers : a step of elements, and whether it is its vector's last.
    o : what is known of the vector, from ``latency`` enabled cycles after that step until it is
        known of the next.
    """

    en: Signal
    valid: Signal
    last: Signal
    copy: Signal
    numbers: list[Number]
    o: Any

    def __init__(self, plan: NormPlan) -> None:
        self._least, count = plan.widths.block_exponents[0], plan.steps.elements
        self.latency = levels(count) + 1
        super().__init__({
            "en": In(1, init=1),
            "valid": In(1),
            "last": In(1),
            "copy": In(1),
            "numbers": In(unpacked_layout(plan.widths.element)).array(count),
            "o": Out(block_layout(plan.widths)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, o, cycles = Pipeline(m, self.en), self.o, self.latency - 1

        of_step = largest_of(pipe, [number.exponent for number in self.numbers])
        in_step = pipe.delay("in_step", of_step, cycles - levels(len(self.numbers)))
        special = Cat(number.infinite | number.nan for number in self.numbers).any()
        special = pipe.delay("special", special, cycles)
        valid = pipe.delay("valid", self.valid, cycles, reset=True)
        last = pipe.delay("last", self.valid & self.last, cycles)

        largest = Signal.like(o.exponent, name="largest", init=self._least)
        any_special = Signal()
        larger = larger_of(in_step, largest)
        with m.If(self.en & valid):
            m.d.sync += [
                largest.eq(Mux(last, self._least, larger)),
                any_special.eq(~last & (any_special | special)),
            ]
        ending = Pipeline(m, self.en & last)
        m.d.comb += [
            o.exponent.eq(ending.reg("block", larger[: len(largest)])),
            o.special.eq(ending.reg("has_special", any_special | special)),
            o.copy.eq(ending.reg("copied", pipe.delay("copy", self.copy, cycles))),
        ]
        return m
