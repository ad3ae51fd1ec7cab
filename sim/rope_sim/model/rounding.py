"""The one rounding of exact results to the outputs' format, and the dynamic scale before it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_hdl.arithmetic.conversion import VECTOR_EXPONENTS, Quantize
from rope_hdl.arrays import Floats
from rope_hdl.config import CoreConfig
from rope_hdl.formats import FP32, FloatFormat, Format, IntegerFormat, by_kind
from rope_sim.model.operands import Rotated

__all__ = ["binade", "rounded"]


_FRACTION_BITS, _BIAS = 52, 1023  # Of a float64.
_EXPONENT_FIELD = 0x7FF << _FRACTION_BITS


def binade(x: Any, *others: Any) -> Floats:
    """The largest power of two that is no more than ``|x|``, or than the size of one of ``others``.

    Zero gives a power of two far below any number of a core, and NaN gives inf.
    """
    largest, *rest = ((y.view(np.int64) & _EXPONENT_FIELD).view(np.float64) for y in (x, *others))
    for other in rest:
        np.maximum(largest, other, out=largest)
    largest += 2.0**-600  # It is too small to change anything but zero.
    return largest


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
    """A cast from float64 does not saturate, and to a format but FP32 it may round twice."""
    if fmt == FP32:
        with np.errstate(over="ignore"):
            if np.isfinite(cast := exact.astype(fmt.dtype)).all():
                return cast, False
    signs = np.signbit(exact) * fmt.pattern_dtype.type(fmt.sign)
    size, nan, saturated = np.abs(exact, out=exact), None, False
    if not size.max(initial=0) <= fmt.largest:
        nan = np.isnan(size)
        size[nan] = 0
        np.minimum(size, 2 * fmt.largest, out=size)
    # Each size gets a far larger number added, whose last bit is worth one step of the format, so
    # the sum does the rounding. That number's low bits hold the format's exponent field less 1,
    # which the size's leading bit makes up. The sum's low bits are then the pattern.
    least = _BIAS + 1 - fmt.bias  # A float64's exponent field at the smallest normal number.
    large = size.view(np.int64) >> _FRACTION_BITS
    large.clip(least, None, out=large)
    large *= (1 << _FRACTION_BITS) + (1 << fmt.fraction_bits)
    large += (_FRACTION_BITS - fmt.fraction_bits << _FRACTION_BITS) - (least << fmt.fraction_bits)
    size += large.view(np.float64)
    patterns = size.view(np.int64).astype(signs.dtype)
    if nan is not None:
        saturated = bool(patterns.max() > fmt.largest_pattern)
        np.minimum(patterns, fmt.largest_pattern, out=patterns)
        signs[nan] = fmt.nan
    signs |= patterns
    return fmt.from_patterns(signs), saturated
