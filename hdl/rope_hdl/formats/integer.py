"""Two's complement integers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_hdl.errors import RopeError
from rope_hdl.formats.format import Format

__all__ = ["IntegerFormat"]

_NARROWEST, _WIDEST = 2, 32


@dataclass(frozen=True, kw_only=True)
class IntegerFormat(Format):
    """An element that does not fill its bytes, in NumPy or on a stream, is sign-extended."""

    error_unit = "LSB"
    error_scale = ""
    output_rules = "Results are rounded once, to nearest, and saturate."

    width: int

    @classmethod
    def of(cls, width: int) -> IntegerFormat:
        return cls(name=f"int{width}", width=width)

    @property
    def bits(self) -> int:
        return self.width

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.min_scalar_type(-1 << (self.width - 1))

    def from_patterns(self, patterns: ArrayLike) -> NDArray[Any]:
        spare = 8 * self.dtype.itemsize - self.width
        return super().from_patterns(patterns) << spare >> spare

    @property
    def description(self) -> str:
        return f"{self.width}-bit signed integers"

    @property
    def largest(self) -> int:
        return self.largest_pattern

    @property
    def lowest(self) -> int:
        return -self.largest - 1

    def step(self, magnitude: NDArray[np.float64]) -> float:
        return 1.0

    @property
    def precision(self) -> int:
        return self.width

    @property
    def exponents(self) -> range:
        return range(self.width)

    def rotates_directly(self, output: Format, widest: int) -> bool:
        return isinstance(output, IntegerFormat) and self.width <= widest

    @property
    def operand_bits(self) -> int:
        return self.width

    @property
    def largest_pattern(self) -> int:
        return (1 << (self.width - 1)) - 1

    @property
    def corner_patterns(self) -> list[int]:
        sign = 1 << (self.width - 1)
        return [0, 1, sign - 1, sign, sign + 1, 2 * sign - 1]

    def resized(self, bits: int) -> Format:
        if not _NARROWEST <= bits <= _WIDEST:
            raise RopeError(f"outputs can be {_NARROWEST} to {_WIDEST} bits wide, not {bits}")
        return self.of(bits)

    def check_shift(self, shift: int) -> None:
        if not 0 <= shift < self.width:
            raise RopeError(f"the output shift must be from 0 to {self.width - 1}, not {shift}")
