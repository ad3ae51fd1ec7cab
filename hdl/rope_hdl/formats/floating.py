"""Floats in the style of IEEE 754: a sign, a biased exponent and a fraction."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_hdl.errors import RopeError
from rope_hdl.formats.format import Format

__all__ = ["BF16", "FP8_E4M3", "FP8_E5M2", "FP16", "FP32", "FloatFormat"]

_GUARD_BITS = 4  # An aligned integer needs so many below a fraction, to give a result within 1 ULP.


@dataclass(frozen=True, kw_only=True)
class FloatFormat(Format):
    """A direct lane scales a pair by its larger exponent, to integers of ``aligned_bits``.

    A format with no infinity has finite values at its top exponent too, and one NaN of each sign.
    """

    error_unit = "ULP"
    error_scale = "of the pair's length times the gain"
    output_rules = (
        "A result beyond the finite range becomes the largest finite number. An infinity or a NaN "
        "in a rotated pair makes both of its outputs NaN."
    )

    exponent_bits: int
    fraction_bits: int
    dtype_name: str
    has_infinity: bool = True
    aligned_bits: int = 16

    @property
    def bits(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        # Loading ml_dtypes takes half a second, which only cores that need it should pay.
        if not hasattr(np, self.dtype_name):
            import ml_dtypes  # noqa: F401  It teaches NumPy names such as bfloat16.

        return np.dtype(self.dtype_name)

    @property
    def description(self) -> str:
        return f"{self.name} floats"

    @property
    def largest(self) -> float:
        field, fraction = divmod(self.largest_pattern, 1 << self.fraction_bits)
        return (1 + fraction * 2.0**-self.fraction_bits) * 2.0 ** (field - self.bias)

    @property
    def lowest(self) -> float:
        return -self.largest

    @property
    def smallest_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    def step(self, magnitude: NDArray[np.float64]) -> NDArray[np.float64]:
        exponent = np.floor(np.log2(np.maximum(magnitude, self.smallest_normal)))
        return 2.0 ** (exponent - self.fraction_bits)

    @property
    def precision(self) -> int:
        return self.fraction_bits + 1

    @property
    def exponents(self) -> range:
        top = (self.largest_pattern >> self.fraction_bits) - self.bias
        return range(1 - self.bias - self.fraction_bits, top + 1)

    def rotates_directly(self, output: Format, widest: int) -> bool:
        fits = self.aligned_bits <= widest and self.fraction_bits + _GUARD_BITS <= self.leading_bit
        return output == self and fits and self.has_infinity

    @property
    def operand_bits(self) -> int:
        return self.aligned_bits

    @property
    def leading_bit(self) -> int:
        """Where the larger element's leading one sits in its aligned integer."""
        return self.aligned_bits - 2

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def sign(self) -> int:
        """The sign bit's mask."""
        return 1 << (self.bits - 1)

    @property
    def infinity(self) -> int:
        """The bits of +infinity, in a format that has it."""
        return ((1 << self.exponent_bits) - 1) << self.fraction_bits

    @property
    def nan(self) -> int:
        """The bits of the quiet NaN that a core produces."""
        return self.infinity | 1 << (self.fraction_bits - 1) if self.has_infinity else self.sign - 1

    @property
    def largest_pattern(self) -> int:
        return (self.infinity if self.has_infinity else self.nan) - 1

    @property
    def corner_patterns(self) -> list[int]:
        normal = 1 << self.fraction_bits
        sizes = [0, 1, normal - 1, normal, self.largest_pattern, self.infinity, self.nan]
        return [size | sign for size in (*sizes, self.sign - 1) for sign in (0, self.sign)]

    def resized(self, bits: int) -> Format:
        raise RopeError(f"an output width needs integer data on the output, not {self.name}")

    def check_shift(self, shift: int) -> None:
        if shift:
            raise RopeError(
                f"an output shift needs integer data, not {self.name}; --quantize static scales any"
            )


BF16 = FloatFormat(name="bf16", exponent_bits=8, fraction_bits=7, dtype_name="bfloat16")
FP16 = FloatFormat(name="fp16", exponent_bits=5, fraction_bits=10, dtype_name="float16")
FP32 = FloatFormat(name="fp32", exponent_bits=8, fraction_bits=23, dtype_name="float32")
FP8_E4M3 = FloatFormat(
    name="fp8-e4m3",
    exponent_bits=4,
    fraction_bits=3,
    dtype_name="float8_e4m3fn",
    has_infinity=False,
)
FP8_E5M2 = FloatFormat(name="fp8-e5m2", exponent_bits=5, fraction_bits=2, dtype_name="float8_e5m2")
