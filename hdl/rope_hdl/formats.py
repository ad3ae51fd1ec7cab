"""Number formats of activations and of stored coefficients."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

__all__ = ["FLOATS", "Coefficients", "Data", "FloatFormat"]


class Data(StrEnum):
    """The format of the vectors' elements."""

    INT16 = "int16"
    INT8 = "int8"
    BF16 = "bf16"
    FP16 = "fp16"


class Coefficients(StrEnum):
    """The format in which the angle source's table holds cos and sin."""

    FIXED = "fixed"
    FP16 = "fp16"
    BF16 = "bf16"
    INT8 = "int8"  # round(127 × value)


@dataclass(frozen=True, kw_only=True)
class FloatFormat:
    """A 16-bit IEEE 754 style float: sign, biased exponent, fraction."""

    exponent_bits: int
    fraction_bits: int
    dtype_name: str

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        # Loading ml_dtypes takes half a second, which only float cores should pay.
        import ml_dtypes  # noqa: F401  It teaches NumPy the name bfloat16.

        return np.dtype(self.dtype_name)

    @property
    def bias(self) -> int:
        return (1 << (self.exponent_bits - 1)) - 1

    @property
    def infinity(self) -> int:
        """The pattern of +infinity. One less is the largest finite number."""
        return ((1 << self.exponent_bits) - 1) << self.fraction_bits

    @property
    def nan(self) -> int:
        """The pattern of the quiet NaN that a core produces."""
        return self.infinity | 1 << (self.fraction_bits - 1)


FLOATS: dict[str, FloatFormat] = {
    "bf16": FloatFormat(exponent_bits=8, fraction_bits=7, dtype_name="bfloat16"),
    "fp16": FloatFormat(exponent_bits=5, fraction_bits=10, dtype_name="float16"),
}
