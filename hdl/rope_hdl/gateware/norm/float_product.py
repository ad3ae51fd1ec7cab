"""Products of unpacked numbers."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic.conversion import Unpacked
from rope_hdl.gateware.lib.logic import at_least
from rope_hdl.gateware.lib.pipeline import Cadence, Pipeline
from rope_hdl.gateware.lib.products import SerialProduct, in_step
from rope_hdl.gateware.numbers.significands import Number, unpacked_layout
from rope_hdl.plan.digits import SerialPlan
from rope_hdl.plan.norm import NormPlan

__all__ = ["FloatProducts"]


class FloatProducts(wiring.Component):
    """Computes ``p = a × b`` for each element of a step, cut toward zero.

    The ``forms`` are those of ``a``, ``b`` and ``p``. Any bits of ``a`` below those that the
    multiplier takes go straight to ``p``, so they must be zero unless ``b`` is 1. An infinite ``b``
    gives NaN.

    A ``final`` product fills its form, and becomes a proper zero if it is too small for that. Any
    other is cut to an operand, and a zero keeps whatever exponent it gets.

    Members
    -------
    start : pulses for each step. The operands are then steady for the steps' interval.
    a, b : the operands.
    done, p : a pulse ``latency`` cycles after ``start``, and the products in that cycle.
    """

    start: Signal
    a: list[Number]
    b: list[Number]
    done: Signal
    p: list[Number]

    def __init__(
        self,
        plan: NormPlan,
        ways: Sequence[SerialPlan],
        forms: tuple[Unpacked, Unpacked, Unpacked],
        *,
        final: bool,
    ) -> None:
        self._interval = interval = plan.steps.interval
        self._form, self._final = forms[2], final
        self._kept = self._form.precision if final else plan.widths.operand_bits
        self._products = in_step([
            SerialProduct(plan.family, way, interval, signed=False, steady=True, from_ram=final)
            for way in ways
        ])  # fmt: skip
        self.latency = self._products[0].latency + 1
        a, b, p = (unpacked_layout(form) for form in forms)
        super().__init__({
            "start": In(1),
            "a": In(a).array(len(ways)),
            "b": In(b).array(len(ways)),
            "done": Out(1),
            "p": Out(p).array(len(ways)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        time = Cadence(m, self.start, self._interval)
        for n in range(len(self._products)):
            self._multiply(m, time, n)
        m.d.comb += self.done.eq(time.at(self.latency))
        return m

    def _multiply(self, m: Module, time: Cadence, n: int) -> None:
        m.submodules[f"product_{n}"] = product = self._products[n]
        pipe, a, b, p, form = Pipeline(m), self.a[n], self.b[n], self.p[n], self._form
        m.d.comb += [
            product.start.eq(self.start),
            product.a.eq(a.significand[-len(product.a) :]),
            product.b.eq(b.significand),
        ]
        carried = product.p[-1]
        justified = Mux(carried, product.p, product.p.shift_left(1))[: len(product.p)]
        cut = justified[-self._kept :].shift_left(form.precision - self._kept)
        low = time.carry(f"low_{n}", a.significand[: -len(product.a)], 0, product.latency)
        significand = cut | low.shift_left(form.precision - len(a.significand))

        exponents = pipe.reg(f"exponents_{n}", a.exponent + b.exponent)
        exponent = time.carry(f"exponents_{n}", exponents, 1, product.latency) + carried
        if self._final:
            # Whether the product is large enough, if it does not carry and if it does.
            nonzero, least = pipe.reg(f"nonzero_{n}", a.significand[-1]), form.exponents[1]
            large = Cat(nonzero & at_least(exponents, least - carry) for carry in range(2))
            large = time.carry(f"large_{n}", pipe.reg(f"large_{n}", large), 2, product.latency)
            kept = large.bit_select(carried, 1)
            significand = Mux(kept, significand, 0)
            exponent = Mux(kept, exponent, form.exponents[0])

        invalid = b.infinite | b.nan
        flags = Cat(a.negative ^ b.negative, a.infinite & ~invalid, a.nan | invalid)
        flags = time.carry(f"flags_{n}", pipe.reg(f"flags_{n}", flags), 1, self.latency)
        m.d.comb += [
            p.significand.eq(pipe.reg(f"significand_{n}", significand[: form.precision])),
            p.exponent.eq(pipe.reg(f"exponent_{n}", exponent[: len(p.exponent)])),
            Cat(p.negative, p.infinite, p.nan).eq(flags),
        ]
