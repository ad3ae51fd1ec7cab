"""What every number format has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["Format"]


@dataclass(frozen=True, kw_only=True)
class Format(ABC):
    """The format of a vector's elements. ``name`` is the value of ``--data``."""

    error_unit: ClassVar[str]  # The name of one `step`.
    error_scale: ClassVar[str]  # If steps differ in size, which one errors are measured in.
    output_rules: ClassVar[str]  # For the datasheet: how results are rounded and limited.

    name: str

    @property
    @abstractmethod
    def bits(self) -> int: ...

    @property
    def stride(self) -> int:
        """An element's width on a stream, where it is sign-extended to whole bytes."""
        return -(-self.bits // 8) * 8

    @property
    @abstractmethod
    def dtype(self) -> np.dtype[Any]:
        """How NumPy holds an element."""

    @property
    def pattern_dtype(self) -> np.dtype[Any]:
        """The unsigned integer as which an element's bits can be viewed."""
        return np.dtype(f"u{self.dtype.itemsize}")

    def from_patterns(self, patterns: ArrayLike) -> NDArray[Any]:
        """The elements that have these bits."""
        return np.asarray(patterns, self.pattern_dtype).view(self.dtype)

    @property
    @abstractmethod
    def description(self) -> str:
        """What the elements are, as in "16-bit signed integers"."""

    @property
    @abstractmethod
    def largest(self) -> float:
        """The largest finite value."""

    @property
    @abstractmethod
    def lowest(self) -> float:
        """The most negative finite value."""

    @abstractmethod
    def step(self, magnitude: NDArray[np.float64]) -> NDArray[np.float64] | float:
        """The distance between neighbouring values of about this magnitude."""

    @property
    @abstractmethod
    def precision(self) -> int:
        """Bits enough for any value's magnitude, from its leading one down."""

    @property
    @abstractmethod
    def exponents(self) -> range:
        """The powers of two at which a finite value's leading one can be."""

    @abstractmethod
    def rotates_directly(self, output: Format, widest: int) -> bool:
        """Whether a rotator with operands of ``widest`` bits can round straight to ``output``."""

    @property
    @abstractmethod
    def operand_bits(self) -> int:
        """The width of the signed integer that then stands for an element at the multipliers."""

    @property
    @abstractmethod
    def largest_pattern(self) -> int:
        """The bits of the largest finite value."""

    @property
    @abstractmethod
    def corner_patterns(self) -> list[int]:
        """The bits of the values at which arithmetic most often goes wrong."""

    @abstractmethod
    def resized(self, bits: int) -> Format:
        """This format of outputs at ``--out-bits``, or else a `RopeError`."""

    @abstractmethod
    def check_shift(self, shift: int) -> None:
        """Raises a `RopeError` unless inputs of this format can take this ``--out-shift``."""
