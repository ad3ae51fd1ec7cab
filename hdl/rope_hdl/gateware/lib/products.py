"""Exact products of any width, all at once or a digit at a time."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, Value, unsigned
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.families import Family
from rope_hdl.gateware.cells import cells_of
from rope_hdl.gateware.cells.logic_multiplier import LogicMultiplier
from rope_hdl.gateware.lib.pipeline import Cadence, Pipeline
from rope_hdl.gateware.lib.terms import Term, add_terms, bits_of, levels, product_extremes
from rope_hdl.plan.digits import SerialPlan
from rope_hdl.plan.tiles import ProductSize, dsp_tiles, tiles

__all__ = ["Product", "SerialProduct", "in_step"]


class Product(wiring.Component):
    """Computes ``p = a × b`` exactly, for operands of any width, at one product a cycle.

    The operands are cut into tiles that fit a DSP block, and a registered tree adds the tiles. The
    largest tiles get the ``dsps`` blocks, by default as many as are of use, and logic makes the
    others. With ``kept``, the product is modulo ``2^kept``.

    Members
    -------
    en : the enable.
    a, b : the operands. Logic multiplies them at once, so they should come from registers.
    p : their product, ``latency`` enabled cycles later.

    Attributes
    ----------
    adds_at_once : whether the operands go straight into adders, which stand in for a DSP block.
    """

    en: Signal
    a: Signal
    b: Signal
    p: Signal

    def __init__(
        self,
        family: Family,
        a: Shape,
        b: Shape,
        *,
        dsps: int | None = None,
        kept: int | None = None,
    ) -> None:
        cells, size = cells_of(family), ProductSize(a.width, b.width, kept, (a.signed, b.signed))
        product = Shape(size.bits, a.signed or b.signed)
        super().__init__({"en": In(1, init=1), "a": In(a), "b": In(b), "p": Out(product)})
        large_tiles = dsp_tiles(family, size)
        in_dsps = large_tiles[:dsps]
        self._tiles = {
            tile: (cells.multiplier if tile in in_dsps else cells.logic_multiplier)(
                bits_of(self.a, tile.a).shape(), bits_of(self.b, tile.b).shape()
            )
            for tile in (tiles(family, size) if in_dsps else [size.whole])
        }
        self.adds_at_once = in_dsps != large_tiles and any(
            isinstance(unit, LogicMultiplier) and unit.digit_bits > 1
            for unit in self._tiles.values()
        )
        self._tile_latency = max(unit.latency for unit in self._tiles.values())
        self.latency = self._own_latency = self._tile_latency + levels(len(self._tiles))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, terms = Pipeline(m, self.en), []
        for n, (tile, unit) in enumerate(self._tiles.items()):
            m.submodules[f"tile_{n}"] = unit
            m.d.comb += [
                unit.en.eq(self.en),
                unit.a.eq(bits_of(self.a, tile.a)),
                unit.b.eq(bits_of(self.b, tile.b)),
            ]
            limits = product_extremes(unit.a.shape(), unit.b.shape())
            value: Value = Term(tile.offset, unit.p, *limits).trimmed(len(self.p))
            value = pipe.delay(f"tile_{n}", value, self._tile_latency - unit.latency)
            terms.append(Term(tile.offset, value, *limits))
        total = add_terms(m, pipe, terms, len(self.p))
        m.d.comb += self.p.eq(pipe.delay("waiting", total, self.latency - self._own_latency))
        return m


class SerialProduct(wiring.Component):
    """Computes ``p = a × b`` exactly, taking one digit of ``b`` in each cycle.

    The longer the ``interval`` between products, the narrower the digits, and the smaller the cost.

    Members
    -------
    start : pulses, at most once in ``interval`` cycles, when the operands are to be read.
    a, b : the operands, of the plan's size. ``a`` may be ``signed``, and ``b`` is not. A
        ``fed`` product gets ``b`` as its digits, lowest first, from the cycle after ``start``. A
        ``steady`` one keeps no copy of ``a``, which must last for the whole interval. With
        ``from_ram``, an operand comes late in its cycle, and gets a register before any adder.
    p : their product, ``latency`` cycles after ``start``, for that cycle only.
    """

    start: Signal
    a: Signal
    b: Signal
    p: Signal

    def __init__(
        self,
        family: Family,
        plan: SerialPlan,
        interval: int,
        *,
        signed: bool,
        fed: bool = False,
        steady: bool = False,
        from_ram: bool = False,
    ) -> None:
        self._fed, self._steady = fed, steady
        a, digit = Shape(plan.size.a, signed), plan.digit_product
        self._interval, self._digits, self._size = interval, plan.digits, digit.b
        self.product = Product(family, a, unsigned(digit.b), dsps=plan.dsps, kept=digit.kept)
        self._operand_cycles = int(from_ram and self._digits == 1 and self.product.adds_at_once)
        self.latency = self._operand_cycles + self.product.latency
        self.latency += (self._digits > 1) * (1 + self._digits)
        self._own_latency = self.latency
        product = Shape(plan.size.bits, signed)
        super().__init__(
            {
                "start": In(1),
                "a": In(a),
                "b": In(digit.b if fed else plan.size.b),
                "p": Out(product),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.product = product = self.product
        if self._digits == 1:
            m.d.comb += [
                product.a.eq(Pipeline(m).delay("a_held", self.a, self._operand_cycles)),
                product.b.eq(Pipeline(m).delay("b_held", self.b, self._operand_cycles)),
            ]
        result = product.p if self._digits == 1 else self._by_digits(m)
        waiting = self.latency - self._own_latency
        m.d.comb += self.p.eq(Pipeline(m).delay("waiting", result, waiting))
        return m

    def _by_digits(self, m: Module) -> Value:
        product = self.product
        size, time = self._size, Cadence(m, self.start, self._interval)
        digits_left = self.b
        if not self._fed:
            digits_left = Signal.like(self.b, name="digits_left", reset_less=True)
            m.d.sync += digits_left.eq(Mux(self.start, self.b, digits_left >> size))
        m.d.comb += [
            product.a.eq(self.a if self._steady else time.sample("a_held", self.a, 0)),
            product.b.eq(digits_left[:size]),
        ]

        # The lowest digit comes first. The sum moves right, and its finished bits are set aside.
        total = Signal.like(product.p, name="total", reset_less=True)
        low_bits = Signal(size * (self._digits - 1), reset_less=True)
        m.d.sync += [
            total.eq(Mux(time.at(product.latency), 0, total.shift_right(size) + product.p)),
            low_bits.eq(Cat(low_bits[size:], total[:size])),
        ]
        return Cat(low_bits, total)


def in_step[P: (Product, SerialProduct)](products: Sequence[P]) -> Sequence[P]:
    """Gives products that work side by side the latency of the slowest, and returns them."""
    for product in products:
        product.latency = max(other.latency for other in products)
    return products
