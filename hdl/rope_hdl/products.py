"""Exact products of any width, all at once or a digit at a time."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, Value, unsigned
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.config import Target
from rope_hdl.pipeline import Cadence, Pipeline
from rope_hdl.primitives.multiplier import Multiplier

__all__ = ["Product", "SerialProduct", "shortest_interval"]


def _has_dsps(target: Target) -> bool:
    """The UP5K's eight DSP blocks all go to two lanes, so its other products are made of LUTs."""
    return target is not Target.ICE40


def _pieces(shape: Shape, size: int) -> list[tuple[int, Shape]]:
    """Cut an operand from the top into ``(offset, shape)``. Only the top piece keeps the sign."""
    tops = range(shape.width, 0, -size)
    return [
        (max(top - size, 0), Shape(min(top, size), shape.signed and top == shape.width))
        for top in reversed(tops)
    ]


def _piece(value: Value, offset: int, shape: Shape) -> Value:
    bits = value[offset : offset + shape.width]
    return bits.as_signed() if shape.signed else bits


def _product_shape(a: Shape, b: Shape) -> Shape:
    return Shape(a.width + b.width, a.signed or b.signed)


@dataclass(frozen=True)
class _Term:
    offset: int
    value: Value


class Product(wiring.Component):
    """``p = a × b``, exact, ``latency`` enabled cycles later, at one product a cycle.

    The operands are cut into tiles that fit a DSP block, and a registered tree adds the tiles.
    A tile that is one bit wide is a row of AND gates; without DSP blocks, every tile is.
    """

    en: Signal
    a: Signal
    b: Signal
    p: Signal

    def __init__(self, target: Target, a: Shape, b: Shape) -> None:
        self._target = target
        size = Multiplier.operand_bits
        sizes = (size, size) if _has_dsps(target) else (a.width, 1)
        assert _has_dsps(target) or not b.signed
        tiles = [(x, y) for x in _pieces(a, sizes[0]) for y in _pieces(b, sizes[1])]
        self._tiles = sorted(tiles, key=lambda tile: tile[0][0] + tile[1][0])
        self._tile_latency = Multiplier.latency if _has_dsps(target) else 1
        self.latency = self._tile_latency + (len(tiles) - 1).bit_length()
        product = _product_shape(a, b)
        super().__init__({"en": In(1, init=1), "a": In(a), "b": In(b), "p": Out(product)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe = Pipeline(m, self.en)

        def tile(n: int, a: Value, b: Value) -> Value:
            for bit, other in ((b, a), (a, b)):
                if bit.shape() == unsigned(1):
                    row = other.as_unsigned() & bit.replicate(len(other))
                    return pipe.delay(f"row_{n}", _piece(row, 0, other.shape()), self._tile_latency)
            m.submodules[f"tile_{n}"] = dsp = Multiplier(self._target, a.shape(), b.shape())
            m.d.comb += [dsp.en.eq(self.en), dsp.a.eq(a), dsp.b.eq(b)]
            return dsp.p

        def add(name: str, low: _Term, high: _Term | None = None) -> _Term:
            total = low.value
            if high is not None:  # The bits below the higher term need no adder.
                apart = high.offset - low.offset
                upper = low.value.shift_right(apart) + high.value
                lower = Signal(apart, name=f"{name}_low")
                m.d.comb += lower.eq(low.value)
                total = Cat(lower, upper)[: len(self.p) - low.offset]
                total = total.as_signed() if upper.shape().signed else total
            return _Term(low.offset, pipe.reg(name, total))

        terms = [
            _Term(x[0] + y[0], tile(n, _piece(self.a, *x), _piece(self.b, *y)))
            for n, (x, y) in enumerate(self._tiles)
        ]
        while (count := len(terms)) > 1:
            terms = [add(f"sum_{count}_{n // 2}", *terms[n : n + 2]) for n in range(0, count, 2)]
        m.d.comb += self.p.eq(terms[0].value)
        return m


def _digits(target: Target, width: int, interval: int) -> int:
    """Into how many digits `SerialProduct` cuts ``width`` bits: the cheapest that keeps up.

    Several digits need one more cycle, to clear the sum.
    """
    size = Multiplier.operand_bits if _has_dsps(target) else 1
    tiles = -(-width // size)
    return -(-tiles // -(-tiles // max(interval - 1, 1)))


def shortest_interval(target: Target, width: int, interval: int) -> int:
    """The shortest interval at which `SerialProduct` is as small as at ``interval``."""
    count = _digits(target, width, interval)
    return count + (count > 1)


class SerialProduct(wiring.Component):
    """``p = a × b``, exact, for an unsigned ``b``, taking one of its digits a cycle.

    The operands are read at ``start``, at most once in ``interval`` cycles, and ``p`` is right
    ``latency`` cycles later, for that cycle only. The longer the interval, the smaller the cost.
    """

    start: Signal
    a: Signal
    b: Signal
    p: Signal

    def __init__(self, target: Target, a: Shape, b_bits: int, interval: int) -> None:
        self._interval, self._digits = interval, _digits(target, b_bits, interval)
        self._size = -(-b_bits // self._digits)
        self._product = Product(target, a, unsigned(self._size))
        self.latency = self._product.latency + (self._digits > 1) * (1 + self._digits)
        product = _product_shape(a, unsigned(b_bits))
        super().__init__({"start": In(1), "a": In(a), "b": In(b_bits), "p": Out(product)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.product = product = self._product
        if self._digits == 1:
            m.d.comb += [product.a.eq(self.a), product.b.eq(self.b), self.p.eq(product.p)]
            return m

        size, time = self._size, Cadence(m, self.start, self._interval)
        waiting = Signal.like(self.b, name="waiting", reset_less=True)
        m.d.sync += waiting.eq(Mux(self.start, self.b, waiting >> size))
        m.d.comb += [product.a.eq(time.sample("a_held", self.a, 0)), product.b.eq(waiting[:size])]

        # Lowest digit first: the sum moves right, and its finished bits leave for `done`.
        total = Signal.like(product.p, name="total", reset_less=True)
        done = Signal(size * (self._digits - 1), reset_less=True)
        m.d.sync += [
            total.eq(Mux(time.at(product.latency), 0, total.shift_right(size) + product.p)),
            done.eq(Cat(done[size:], total[:size])),
        ]
        m.d.comb += self.p.eq(Cat(done, total))
        return m
