"""The widths of the QK norm, and its table of reciprocal square roots."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rope_hdl.arithmetic.conversion import Conversion, Unpacked
from rope_hdl.arithmetic.widths import Arithmetic
from rope_hdl.formats import FP32

__all__ = ["NormArithmetic"]

_GUARD_BITS = 4  # The table's roots have so many more bits than the factor that is cut from them.
# Every cut is toward zero, so the table's roots are too large by this many times `2^-operand_bits`
# of their size. That puts an element's exact value in the middle of its possible results.
_BIAS = 3


@dataclass(frozen=True, kw_only=True)
class NormArithmetic:
    """An element becomes ``(x × w) × factor``, where ``factor = sqrt(head_dim / total)`` and
    ``total = sum(x²) + head_dim × eps``.

    All of these are floating-point numbers. The significand of each operand of a product is cut to
    `operand_bits`, and the result's to the precision of ``conversion.unpacked``.

    The total is a fixed-point number times ``4^exponent``. That *block exponent* is the largest of
    the elements' exponents and `eps_exponent`. Each term is cut to `sum_fraction_bits` before it is
    added, so the order of the additions makes no difference.
    """

    conversion: Conversion
    head_dim: int
    eps: float

    @classmethod
    def of(cls, widths: Arithmetic, eps: float | None) -> Self:
        assert eps is not None
        return cls(conversion=widths.conversion, head_dim=widths.spec.head_dim, eps=float(eps))

    @property
    def operand_bits(self) -> int:
        """Like a coefficient's magnitude, an operand fills a DSP block's port."""
        return self.conversion.encoding.fraction_bits

    @property
    def element(self) -> Unpacked:
        """An input. It has the bits that a bypass needs, of which `element_bits` are multiplied."""
        fmt = self.conversion.input
        precision = min(fmt.precision, self.conversion.unpacked.precision)
        return Unpacked(precision, range(fmt.exponents[0] - 1, fmt.exponents.stop))

    @property
    def element_bits(self) -> int:
        return min(self.element.precision, self.operand_bits)

    @property
    def weight(self) -> Unpacked:
        return Unpacked(self.operand_bits, range(FP32.exponents[0] - 1, FP32.exponents.stop))

    @property
    def weighted(self) -> Unpacked:
        """An element times its weight."""
        x, w = self.element.exponents, self.weight.exponents
        precision = max(self.element.precision, self.operand_bits)
        return Unpacked(precision, range(x[0] + w[0], x.stop + w.stop))

    @property
    def factor(self) -> Unpacked:
        """Its exponents include 0, for the factor 1 of a bypass."""
        block, spread = self.block_exponents, self.head_dim.bit_length()
        least, most = -block[-1] - spread, -block[0] + spread
        return Unpacked(self.operand_bits, range(min(least, 0), max(most, 0) + 1))

    @property
    def block_exponents(self) -> range:
        elements, eps = self.element.exponents, self.eps_exponent
        return range(max(elements[0], eps), max(elements[-1], eps) + 1)

    @property
    def eps_term(self) -> float:
        return self.head_dim * self.eps

    @property
    def eps_exponent(self) -> int:
        """The exponent of an element whose square is `eps_term`."""
        return (math.frexp(self.eps_term)[1] - 1) // 2

    @property
    def sum_fraction_bits(self) -> int:
        """With so many, all the terms together lose about one last bit of an operand."""
        return self.operand_bits - 1 + (self.head_dim - 1).bit_length()

    @property
    def sum_bits(self) -> int:
        """Each term is below 4."""
        return self.sum_fraction_bits + 2 + self.head_dim.bit_length()

    @property
    def segment_bits(self) -> int:
        """The bits after a total's leading one that choose a segment of the table."""
        return self.conversion.encoding.index_bits - 1

    @property
    def residual_bits(self) -> int:
        """The bits after those, which say how far along its segment the total lies."""
        return self.operand_bits + 1 - self.segment_bits

    @property
    def root_bits(self) -> int:
        """The width of the table's roots. One of a root's top two bits is always set."""
        return self.operand_bits + _GUARD_BITS

    @property
    def root_fraction_bits(self) -> int:
        return self.root_bits - math.frexp(self._gain)[1]

    @property
    def drop_bits(self) -> int:
        return int(self.table[1].max()).bit_length()

    @cached_property
    def table(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """``sqrt(head_dim / total)`` as straight segments: where each starts, and how far it drops.

        The first half of them is for totals from 1 to 2, and the second for those from 2 to 4.
        """
        segments = 1 << self.segment_bits
        octaves = np.repeat([1, 2], segments)
        left = octaves * (1 + np.tile(np.arange(segments), 2) / segments)
        start, middle, end = (
            self._gain * 2.0**self.root_fraction_bits / np.sqrt(left + octaves * along / segments)
            for along in (0, 0.5, 1)
        )
        sag = (start + end) / 2 - middle  # The curve hangs so far below its chord.
        return np.rint(start - sag / 2).astype(np.int64), np.rint(start - end).astype(np.int64)

    @property
    def _gain(self) -> float:
        return math.sqrt(self.head_dim) * (1 + _BIAS * 2.0**-self.operand_bits)
