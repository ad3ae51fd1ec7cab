"""The 2×2 rotation of a pair of integers."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.config import CoreConfig
from rope_hdl.flow import coefficient_shape
from rope_hdl.pipeline import Pipeline
from rope_hdl.primitives.dot_product import DotProduct
from rope_hdl.products import Product

__all__ = ["Rotator", "rotator"]


class Rotator(wiring.Component):
    """``re + j·im = (a + j·b)(cos + j·sin)``: exact products, and one rounding to nearest.

    The outputs are wide enough for any rotation. One pair a cycle, ``latency`` enabled cycles
    later. The subclasses give identical results for identical rounding.
    """

    latency: int

    en: Signal
    a: Signal
    b: Signal
    cos: Signal
    sin: Signal
    re: Signal
    im: Signal

    def __init__(self, config: CoreConfig) -> None:
        self._config = config
        self._element, self._coefficient = signed(config.input_bits), coefficient_shape(config)
        result = signed(config.input_bits + 1 + config.amplifies - config.out_shift)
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

    def _round(self, m: Module, re: Value, im: Value) -> None:
        """Two stages: keep one bit below the result's, then add it in."""
        pipe, low = Pipeline(m, self.en), self._config.product_shift - 1
        for port, exact in ((self.re, re), (self.im, im)):
            halves = pipe.reg(f"{port.name}_halves", exact.shift_right(low)[: len(port) + 1])
            m.d.comb += port.eq(pipe.reg(f"{port.name}_rounded", (halves[1:] + halves[0])[:-1]))


class _FourProducts(Rotator):
    def __init__(self, config: CoreConfig) -> None:
        super().__init__(config)
        self._products = [
            Product(config.target, self._element, self._coefficient) for _ in range(4)
        ]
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


class _ThreeProducts(Rotator):
    """With ``σ = sign(cos)·sign(sin)`` and ``d = cos - σ·sin``::

        re = cos·(a - σb) + σ·b·d        im = sin·(a + σb) + b·d

    The textbook form fixes σ, and its ``d`` then needs one more bit than the DSP block has.
    """

    def __init__(self, config: CoreConfig) -> None:
        super().__init__(config)
        shapes = [signed(config.input_bits + 1)] * 2 + [self._element]
        self._products = [Product(config.target, shape, self._coefficient) for shape in shapes]
        self.latency = 2 + self._products[0].latency + 3

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, width = Pipeline(m, self.en), len(self.cos)

        opposed = pipe.reg("opposed", self.cos[-1] ^ self.sin[-1])
        plus, minus = pipe.reg("plus", self.a + self.b), pipe.reg("minus", self.a - self.b)
        k_plus = pipe.reg("k_plus", (self.cos + self.sin)[:width])
        k_minus = pipe.reg("k_minus", (self.cos - self.sin)[:width])

        operands = {
            "by_cos": (pipe.reg("x", Mux(opposed, plus, minus)), pipe.delay("cos", self.cos, 2)),
            "by_sin": (pipe.reg("y", Mux(opposed, minus, plus)), pipe.delay("sin", self.sin, 2)),
            "by_d": (pipe.delay("b", self.b, 2), pipe.reg("d", Mux(opposed, k_plus, k_minus))),
        }
        by_cos, by_sin, by_d = (
            self._multiply(m, name, product, *operands[name])
            for name, product in zip(operands, self._products, strict=True)
        )

        # Negation is inversion here, and a carry into the adder below.
        negate = pipe.delay("negate", opposed, 1 + self._products[0].latency)
        inverted = pipe.reg("inverted", Mux(negate, ~by_d, by_d))
        carry = pipe.reg("carry", negate)
        re = Cat(carry, pipe.reg("cos_term", by_cos)).as_signed() + Cat(carry, inverted).as_signed()
        self._round(m, re.shift_right(1), pipe.reg("sin_term", by_sin) + pipe.reg("d_term", by_d))
        return m


class _ChainedProducts(Rotator):
    """Sign-and-magnitude coefficients on `DotProduct`, which also adds the rounding offset.

    A magnitude of 1 or more has an even value, and so has its partner. Such a pair is halved to
    fit the 16-bit operand, and its results are doubled.
    """

    def __init__(self, config: CoreConfig) -> None:
        super().__init__(config)
        # The offset for a shifted output would overflow the first block, so the fabric rounds.
        self.latency = DotProduct.latency + (2 if config.out_shift else config.amplifies)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, config = Pipeline(m, self.en), self._config
        halved = self.cos[-2] | self.sin[-2] if config.amplifies else Const(0)
        cos, sin = (Mux(halved, k[1:-1], k[:16]) for k in (self.cos, self.sin))
        offset = -1 if config.out_shift else config.product_offset
        halved = pipe.delay("halved", halved, DotProduct.offset_delay)
        doubled = pipe.delay("doubled", halved, DotProduct.latency - DotProduct.offset_delay)

        def dot(name: str, by_cos: Value, by_sin: Value, sin_negative: Value) -> Value:
            m.submodules[name] = unit = DotProduct(len(self.a))
            m.d.comb += [
                unit.en.eq(self.en),
                unit.x[0].eq(by_cos),
                unit.x[1].eq(by_sin),
                Cat(unit.k).eq(Cat(cos, sin)),
                Cat(unit.subtract).eq(Cat(self.cos[-1], sin_negative)),
                unit.offset.eq(Mux(halved, offset >> 1, offset)),
            ]
            return Mux(doubled, unit.total.shift_left(1), unit.total)

        re = dot("dot_re", self.a, self.b, ~self.sin[-1])
        im = dot("dot_im", self.b, self.a, self.sin[-1])
        if config.out_shift:
            self._round(m, re, im)
        else:
            for port, total in ((self.re, re), (self.im, im)):
                result = total.shift_right(config.product_shift)
                m.d.comb += port.eq(pipe.delay(port.name, result, int(config.amplifies)))
        return m


def rotator(config: CoreConfig) -> Rotator:
    """The form that suits the configuration."""
    if not coefficient_shape(config).signed:
        return _ChainedProducts(config)
    return _ThreeProducts(config) if config.multipliers == 3 else _FourProducts(config)
