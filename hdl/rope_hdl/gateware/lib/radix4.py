"""Products as sums of radix-4 rows, for a fabric whose cell is a LUT4 with a carry and a register.

One operand is *recoded* into digits from -2 to 1. A *row* is the other operand times one digit, and
takes one cell a bit. So does each adder of the tree that sums the rows, and its register is free.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from amaranth import Cat, Const, Mux, Shape, Value
from amaranth.utils import ceil_log2

from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.terms import shape_holding

__all__ = ["PartialSum", "add", "add_all", "digit_bias", "recoded", "row", "rows", "steps"]


def _limits(value: Value) -> tuple[int, int]:
    least = -(1 << len(value) - 1) if value.shape().signed else 0
    return least, least + (1 << len(value)) - 1


@dataclass(frozen=True)
class PartialSum:
    """The number ``(value + carry) × 2^offset``, where ``value`` lies from ``least`` to ``most``.

    A negative row is an inversion and a ``carry`` of 1, which waits for an adder's carry input.
    """

    value: Value
    least: int
    most: int
    offset: int = 0
    carry: Value | None = None

    @classmethod
    def of(cls, value: Value) -> Self:
        least, most = (value.value, value.value) if isinstance(value, Const) else _limits(value)
        return cls(value, least, most)

    def delayed(self, pipe: Pipeline, name: str, cycles: int) -> Self:
        carry = None if self.carry is None else pipe.delay(f"{name}_carry", self.carry, cycles)
        return replace(self, value=pipe.delay(name, self.value, cycles), carry=carry)

    def unshifted(self) -> PartialSum:
        """The same number at offset 0. The new low bits pass the carry on."""
        fill = Const(0, 1) if self.carry is None else self.carry
        value = Cat(fill.replicate(self.offset), self.value)
        least, most = self.least << self.offset, (self.most + 1 << self.offset) - 1
        return PartialSum(value.as_signed() if least < 0 else value, least, most, 0, self.carry)


def _fitted(value: Value, least: int, most: int) -> Value:
    shape = shape_holding(least, most)
    bits = (value | Const(0, shape))[: shape.width]
    return bits.as_signed() if shape.signed else bits


def digit_bias(bits: int) -> int:
    """A 2 in each digit but the highest of a signed number of ``bits``."""
    return sum(2 << low for low in range(0, bits - 2, 2))


def recoded(k: Value) -> Value:
    """The digits of a signed ``k``, two bits each. If ``k`` has an even width, the highest digit
    can also be 2, and has three bits."""
    bias = digit_bias(len(k))
    return ((k + bias) ^ bias)[: len(k) + 1]


def row(x: Value, digit: Value, offset: int) -> PartialSum:
    """A signed ``x`` times a ``digit``, which is one unsigned bit, or signed and from -2 to 2."""
    least, most = _limits(x)
    magnitude = Mux(digit[0], x, 0)
    if len(digit) > 1:
        least, most = 2 * least, 2 * most + 1
        magnitude = Mux(digit[0], x, Mux(digit[1], x.shift_left(1), 0))
    if not digit.shape().signed:
        return PartialSum(_fitted(magnitude, least, most), least, most, offset)
    inverted = magnitude ^ digit[-1].as_signed()
    return PartialSum(_fitted(inverted, least, most), least, most, offset, digit[-1])


def rows(x: Value, digits: Value) -> list[PartialSum]:
    """The rows of a signed ``x`` times the number that `recoded` turned into ``digits``."""
    *lows, top = range(0, len(digits) - 1, 2)
    lower = [row(x, digits[low : low + 2].as_signed(), low) for low in lows]
    return [*lower, row(x, digits[top:].as_signed(), top)]


def add(low: PartialSum, high: PartialSum) -> PartialSum:
    """One adder, which takes ``high``'s carry. The bits of ``low`` below ``high`` go round it."""
    apart, carry = high.offset - low.offset, Const(0, 1) if high.carry is None else high.carry
    least = low.least + (high.least << apart)
    most = low.most + (high.most + (high.carry is not None) << apart)
    extended = low.value | Const(0, Shape(apart + 1, low.value.shape().signed))
    # The carry input also keeps Yosys from merging adders into a compressor of twice the size.
    upper = _above(Const(1), extended.shift_right(apart)) + _above(carry, high.value)
    total = Cat(extended[:apart], upper[1:])
    value = _fitted(total.as_signed() if upper.shape().signed else total, least, most)
    return PartialSum(value, least, most, low.offset, low.carry)


def _above(bit: Value, value: Value) -> Value:
    joined = Cat(bit, value)
    return joined.as_signed() if value.shape().signed else joined


def steps(terms: int) -> int:
    """The levels of logic in a sum of rows: the rows themselves, and each level of adders."""
    return 1 + ceil_log2(terms)


def add_all(pipe: Pipeline, name: str, terms: Sequence[PartialSum], cycles: int) -> PartialSum:
    """The sum of ``terms``, which rise in offset, ``cycles`` later. It has the first term's carry.

    The registers are spread evenly over the `steps`.
    """
    terms, count = list(terms), steps(len(terms))
    for step in range(count):
        if step:
            # A row that waits for a later level uses the register of its own cells, if it is free.
            fewest = len(terms) - (1 << count - 1 - step)
            pairs = fewest if step == 1 and cycles < count else len(terms) // 2
            terms[: 2 * pairs] = [add(*terms[2 * n : 2 * n + 2]) for n in range(pairs)]
        waits = (step + 1) * cycles // count - step * cycles // count
        terms = [term.delayed(pipe, f"{name}_{step}_{n}", waits) for n, term in enumerate(terms)]
    return terms[0]
