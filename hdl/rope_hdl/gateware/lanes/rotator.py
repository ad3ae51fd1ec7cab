"""The 2×2 rotation of a pair of integers."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.cells import cells_of
from rope_hdl.gateware.cells.complex_multiplier import ComplexMultiplier
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.products import Product, in_step
from rope_hdl.gateware.signatures import coefficient_shape
from rope_hdl.plan import LanePlan
from rope_hdl.plan.multipliers import share_out
from rope_hdl.plan.tiles import ProductSize

__all__ = ["Rotator", "twos_complement_rotator"]


def _products(plan: LanePlan, operands: Sequence[tuple[Shape, Shape]]) -> Sequence[Product]:
    """Products of one latency, which share the lane's DSP blocks."""
    sizes = [ProductSize(x.width, k.width, signs=(x.signed, k.signed)) for x, k in operands]
    shares = zip(operands, share_out(plan.family, sizes, plan.dsps), strict=True)
    return in_step([Product(plan.family, *shapes, dsps=dsps) for shapes, dsps in shares])


class Rotator(wiring.Component):
    """Computes ``re + j·im = (a + j·b)(cos + j·sin)``, with exact products and one rounding.

    It takes a pair in every enabled cycle. The subclasses give identical results for identical
    rounding.

    Members
    -------
    en : the enable.
    a, b : the pair.
    cos, sin : its coefficients.
    re, im : the result, ``latency`` enabled cycles later. They are wide enough for any rotation.
    """

    latency: int

    en: Signal
    a: Signal
    b: Signal
    cos: Signal
    sin: Signal
    re: Signal
    im: Signal

    def __init__(self, plan: LanePlan) -> None:
        self._widths = widths = plan.widths
        self._element, self._coefficient = signed(widths.operand_bits), coefficient_shape(widths)
        result = signed(widths.rotated_bits)
        super().__init__({
            "en": In(1, init=1),
            "a": In(self._element),
            "b": In(self._element),
            "cos": In(self._coefficient),
            "sin": In(self._coefficient),
            "re": Out(result),
            "im": Out(result),
        })  # fmt: skip

    def _multiply(self, m: Module, name: str, product: Product, x: Value, k: Value) -> Signal:
        m.submodules[name] = product
        m.d.comb += [product.en.eq(self.en), product.a.eq(x), product.b.eq(k)]
        return product.p

    def _multiply_next(
        self, m: Module, products: Sequence[Product], operands: dict[str, tuple[Value, Value]]
    ) -> list[Signal]:
        """Registers each product's operands, and multiplies them from the next cycle."""
        pipe = Pipeline(m, self.en)
        return [
            self._multiply(m, name, product, pipe.reg(f"{name}_x", x), pipe.reg(f"{name}_k", k))
            for product, (name, (x, k)) in zip(products, operands.items(), strict=True)
        ]

    def _round(self, m: Module, re: Value, im: Value) -> None:
        """Rounds in two stages: the first keeps one bit too many, and the second adds it in."""
        pipe, low = Pipeline(m, self.en), self._widths.product_shift - 1
        for port, exact in ((self.re, re), (self.im, im)):
            if len(exact) == low + len(port):  # It may round up into a bit that it lacks.
                exact = Cat(exact, exact[-1])
            halves = pipe.reg(f"{port.name}_halves", exact.shift_right(low)[: len(port) + 1])
            m.d.comb += port.eq(pipe.reg(f"{port.name}_rounded", (halves[1:] + halves[0])[:-1]))


class FourProductRotator(Rotator):
    """Rotates a pair with four multipliers, one for each term."""

    def __init__(self, plan: LanePlan) -> None:
        super().__init__(plan)
        self._products = _products(plan, [(self._element, self._coefficient)] * 4)
        self.latency = self._products[0].latency + 2

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        operands = [(x, k) for x in (self.a, self.b) for k in (self.cos, self.sin)]
        a_cos, a_sin, b_cos, b_sin = (
            self._multiply(m, f"{x.name}_{k.name}", product, x, k)
            for product, (x, k) in zip(self._products, operands, strict=True)
        )
        self._round(m, a_cos - b_sin, a_sin + b_cos)
        return m


class ThreeProductRotator(Rotator):
    """Rotates a pair with three multipliers, none of which is wider than a coefficient.

    With ``σ = sign(cos)·sign(sin)`` and ``d = cos - σ·sin``::

        re = cos·(a - σb) + σ·b·d        im = sin·(a + σb) + b·d
    """

    def __init__(self, plan: LanePlan) -> None:
        super().__init__(plan)
        self._add_or_subtract = cells_of(plan.family).add_or_subtract
        shapes = [signed(plan.widths.operand_bits + 1)] * 2 + [self._element]
        self._products = _products(plan, [(shape, self._coefficient) for shape in shapes])
        self.latency = 2 + self._products[0].latency + 2

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, inputs = Pipeline(m, self.en), (self.a, self.b, self.cos, self.sin)
        # σ reaches every bit of three adders, so it gets a cycle, and a register for each sense.
        a, b, cos, sin = (pipe.reg(f"{port.name}_held", port) for port in inputs)
        opposed = pipe.reg("opposed", self.cos[-1] ^ self.sin[-1])  # σ is -1.
        alike = pipe.reg("alike", self.cos[-1] == self.sin[-1])
        operands = {
            "by_cos": (self._add_or_subtract(m, "cos_factor", a, b, alike), cos),
            "by_sin": (self._add_or_subtract(m, "sin_factor", a, b, opposed), sin),
            "by_d": (b, self._add_or_subtract(m, "d", cos, sin, alike)[: len(cos)]),
        }
        by_cos, by_sin, by_d = self._multiply_next(m, self._products, operands)
        negate = pipe.delay("negate", opposed, 1 + self._products[0].latency)
        self._round(m, self._add_or_subtract(m, "re", by_cos, by_d, negate), by_sin + by_d)
        return m


class CommonProductRotator(Rotator):
    """Rotates a pair with three multipliers, of which at least two are made of logic.

    ::

        re = cos·(a + b) - b·(sin + cos)        im = cos·(a + b) + a·(sin - cos)

    The sums of coefficients are a bit too wide for a DSP block. But logic does not mind that, and
    it gains by having a bare element as its narrower operand. The rounding offset is added once,
    to the common product.
    """

    def __init__(self, plan: LanePlan) -> None:
        super().__init__(plan)
        element, coefficient = self._element, self._coefficient
        # In logic, the lowest bit of a + b would take an adder alone, so it joins the offset.
        self._apart = int(not plan.dsps)
        factor = signed(element.width + 1 - self._apart)
        common = Product(plan.family, factor, coefficient, dsps=plan.dsps)
        own = [Product(plan.family, element, signed(coefficient.width + 1), dsps=0) for _ in "ab"]
        self._products, longest = [common, *own], max(common.latency + 1, own[0].latency)
        common.latency, own[0].latency, own[1].latency = longest - 1, longest, longest
        self.latency = 1 + longest + 1

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, a, b, cos, sin = Pipeline(m, self.en), self.a, self.b, self.cos, self.sin
        operands = {
            "common": ((a + b).shift_right(self._apart), cos),
            "by_a": (a, sin - cos),
            "by_b": (b, sin + cos),
        }
        common, by_a, by_b = self._multiply_next(m, self._products, operands)

        rest: Value = Const(self._widths.product_offset)
        if self._apart:
            odd_row = pipe.reg("odd_row", Mux(a[0] ^ b[0], cos, 0))
            rest = pipe.delay("rest", odd_row + rest, self._products[0].latency)
        shared = pipe.reg("shared", common.shift_left(self._apart) + rest)
        for port, total in ((self.re, shared - by_b), (self.im, shared + by_a)):
            result = total.shift_right(self._widths.product_shift)[: len(port)]
            m.d.comb += port.eq(pipe.reg(f"{port.name}_rounded", result))
        return m


class CellRotator(Rotator):
    """Rotates a pair in the family's own complex multiplier, which adds the rounding offset."""

    def __init__(self, plan: LanePlan, kind: type[ComplexMultiplier]) -> None:
        super().__init__(plan)
        self.product = kind(self._element, self._coefficient, plan.widths.product_offset)
        self.latency = self.product.latency

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.product = product = self.product
        for name in ("en", "a", "b", "cos", "sin"):
            m.d.comb += getattr(product, name).eq(getattr(self, name))
        for port, exact in ((self.re, product.re), (self.im, product.im)):
            m.d.comb += port.eq(exact.shift_right(self._widths.product_shift))
        return m


def twos_complement_rotator(plan: LanePlan) -> Rotator:
    """The form that suits the plan, for coefficients in two's complement."""
    kind = cells_of(plan.family).complex_multipliers.get(plan.multipliers)
    if kind and kind.dsps <= plan.dsps and (own := CellRotator(plan, kind)).product.fits:
        return own
    if plan.multipliers == 3:
        return ThreeProductRotator(plan) if plan.dsps > 1 else CommonProductRotator(plan)
    return FourProductRotator(plan)
