"""What one lane does to a pair. Arrays broadcast; outputs come with a mask of what saturated."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_hdl.arithmetic import Arithmetic
from rope_hdl.arrays import Ints
from rope_hdl.config import CoreConfig
from rope_hdl.formats import FloatFormat, IntegerFormat, by_kind

__all__ = ["rotate_pairs"]

type Outputs = tuple[NDArray[Any], NDArray[Any], int]


def rotate_pairs(
    config: CoreConfig, a: NDArray[Any], b: NDArray[Any], cos: Ints, sin: Ints
) -> Outputs:
    """Rotate elements of the input format. Returns both outputs, and how many saturated."""
    rotate = by_kind(config.output_format, integer=_rotate_integers, floating=_rotate_floats)
    return rotate(config.arithmetic, a, b, cos, sin)


def _rotate_integers(
    fmt: IntegerFormat, widths: Arithmetic, a: NDArray[Any], b: NDArray[Any], cos: Ints, sin: Ints
) -> Outputs:
    low, high, saturated = fmt.lowest, fmt.largest, 0
    outputs = _products(widths, a.astype(np.int64), b.astype(np.int64), cos, sin)
    for output in outputs:
        if output.size and (output.max() > high or output.min() < low):
            saturated += int(np.count_nonzero((output > high) | (output < low)))
            output.clip(low, high, out=output)
    return *outputs, saturated


def _products(widths: Arithmetic, a: Ints, b: Ints, cos: Ints, sin: Ints) -> tuple[Ints, Ints]:
    """``(a + jb) × (cos + j sin)``, with each part rounded once."""
    re, im = a * cos, a * sin
    re -= b * sin
    im += b * cos
    for exact in (re, im):
        exact += widths.product_offset
        exact >>= widths.product_shift
    return re, im


def _rotate_floats(
    fmt: FloatFormat, widths: Arithmetic, a: NDArray[Any], b: NDArray[Any], cos: Ints, sin: Ints
) -> Outputs:
    """Scale the pair by its larger exponent, truncate it to integers, rotate, and scale back."""
    larger = np.maximum(*(each.view(fmt.pattern_dtype) & (fmt.sign - 1) for each in (a, b)))
    finite, copied = larger < fmt.infinity, (cos == widths.identity) & (sin == 0)
    biased = np.maximum(larger >> fmt.fraction_bits, 1).astype(np.int32)
    exponent = biased - fmt.bias - fmt.leading_bit
    largest, nan = fmt.from_patterns([fmt.largest_pattern, fmt.nan])

    def align(value: NDArray[Any]) -> Ints:
        plain = np.where(finite, value, fmt.dtype.type(0)).astype(np.float64)
        return np.ldexp(plain, -exponent).astype(np.int64)

    outputs, saturated = [], 0
    for original, exact in zip(
        (a, b), _products(widths, align(a), align(b), cos, sin), strict=True
    ):
        with np.errstate(over="ignore"):
            rounded = np.ldexp(exact.astype(np.float64), exponent).astype(fmt.dtype)
        overflow = np.isinf(rounded)
        saturated += int(np.count_nonzero(overflow & ~copied))
        rounded = np.where(overflow, np.copysign(largest, rounded), rounded)
        outputs.append(np.where(copied, original, np.where(finite, rounded, nan)))
    return outputs[0], outputs[1], saturated
