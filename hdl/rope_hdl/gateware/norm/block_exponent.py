"""The largest exponent in each vector."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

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

        exponents = [number.exponent for number in self.numbers]
        while (count := len(exponents)) > 1:
            twos = [exponents[n : n + 2] for n in range(0, count, 2)]
            exponents = [
                pipe.reg(f"larger_{count}_{n}", _larger(two[0], two[-1]))
                for n, two in enumerate(twos)
            ]
        in_step = pipe.delay("in_step", exponents[0], cycles - levels(len(self.numbers)))
        special = Cat(number.infinite | number.nan for number in self.numbers).any()
        special = pipe.delay("special", special, cycles)
        valid = pipe.delay("valid", self.valid, cycles, reset=True)
        last = pipe.delay("last", self.valid & self.last, cycles)

        largest = Signal.like(o.exponent, name="largest", init=self._least)
        any_special = Signal()
        larger = _larger(in_step, largest)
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


def _larger(a: Value, b: Value) -> Value:
    """A difference's sign comes straight from the carry chain, where `>` takes a LUT more."""
    return Mux((a - b)[-1], b, a)
