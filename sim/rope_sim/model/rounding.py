"""The one rounding of exact results to the outputs' format, and the dynamic scale before it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_hdl.arithmetic.conversion import VECTOR_EXPONENTS, Quantize
from rope_hdl.config import CoreConfig
from rope_hdl.formats import FloatFormat, Format, IntegerFormat, by_kind
from rope_sim.model.operands import Rotated

__all__ = ["Floats", "binade", "rounded"]

Floats = NDArray[np.float64]

_FRACTION_BITS, _BIAS = 52, 1023  # Of a float64.
_EXPONENT_FIELD = 0x7FF << _FRACTION_BITS


def binade(x: Any, least: float = 2.0**-600) -> Floats:
    """The largest power of two that is no more than ``|x|``, or else ``least``. NaN gives inf."""
    return np.maximum((x.view(np.int64) & _EXPONENT_FIELD).view(np.float64), least)


def rounded(config: CoreConfig, exact: Floats) -> Rotated:
    """Vectors of unrounded outputs, as the core gives them. ``exact`` is used up."""
    fmt, exponents = config.output_format, None
    if config.quantize is Quantize.DYNAMIC:
        exponents = _least_exponents(fmt, exact)
        exact *= np.ldexp(1.0, -exponents.astype(np.int32))[..., None]
    return Rotated(*by_kind(fmt, integer=_to_integers, floating=_to_floats)(exact), exponents)


def _least_exponents(fmt: Format, exact: Floats) -> NDArray[np.int8]:
    """For each vector, the smallest exponent at which all its finite outputs are in range."""
    sizes = np.abs(exact)
    largest = sizes.max(axis=-1)
    if not np.isfinite(largest).all():
        largest = sizes.max(axis=-1, initial=0, where=np.isfinite(sizes))
    (fraction, exponent), (limit, top) = np.frexp(largest), np.frexp(fmt.largest)
    least = np.where(largest > 0, exponent - top + (fraction > limit), VECTOR_EXPONENTS[0])
    return least.clip(VECTOR_EXPONENTS[0], VECTOR_EXPONENTS[-1]).astype(np.int8)


def _to_integers(fmt: IntegerFormat, exact: Floats) -> tuple[NDArray[Any], bool]:
    np.rint(exact, out=exact)
    fits = fmt.lowest <= exact.min(initial=0) and exact.max(initial=0) <= fmt.largest
    if not fits:
        exact = np.nan_to_num(exact.clip(fmt.lowest, fmt.largest))
    return exact.astype(fmt.dtype), not fits


def _to_floats(fmt: FloatFormat, exact: Floats) -> tuple[NDArray[Any], bool]:
    """A cast from float64 would round twice, by way of float32, and would not saturate."""
    signs = np.signbit(exact) * fmt.pattern_dtype.type(fmt.sign)
    size = np.minimum(np.abs(exact, out=exact), 2 * fmt.largest, out=exact)
    # The last bit of a sum with this is worth one step of the format, so the sum does the rounding.
    spare = _FRACTION_BITS - fmt.fraction_bits
    large = binade(size, fmt.smallest_normal)
    large *= 2.0**spare
    size += large
    nan, patterns, fields = np.isnan(size), size.view(np.int64), large.view(np.int64)
    patterns -= fields  # The significand, whose leading bit adds 1 to the exponent's field.
    patterns += fields >> spare
    patterns -= (_BIAS + spare + 1 - fmt.bias) << fmt.fraction_bits
    patterns[nan] = 0
    saturated = bool(patterns.max(initial=0) > fmt.largest_pattern)
    if saturated:
        np.minimum(patterns, fmt.largest_pattern, out=patterns)
    signs |= patterns.astype(signs.dtype)
    signs[nan] = fmt.nan
    return fmt.from_patterns(signs), saturated
