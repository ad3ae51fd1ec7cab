"""The RMS norm of each head, and its weights. `NormArithmetic` describes the steps.

Every number here is a float64 that holds the gateware's number exactly.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_hdl.arithmetic.norm import NormArithmetic
from rope_hdl.arrays import Floats
from rope_hdl.config import CoreConfig

__all__ = ["normalised", "relative_error"]

_PRECISION = 53  # Of a float64.


@np.errstate(invalid="ignore")  # Infinities and NaNs are welcome.
def normalised(config: CoreConfig, x: NDArray[Any], weight: NDArray[np.float32] | None) -> Floats:
    """Vectors as the lanes get them: each element is exactly a ``config.conversion.unpacked``."""
    norm, result = NormArithmetic.of(config.arithmetic, config.norm_eps), config.conversion.unpacked
    y = _cut(x.astype(np.float64), norm.operand_bits)
    scratch = y * y
    factor = _factor(norm, scratch)
    if weight is not None:
        multipliers = np.asarray(weight, np.float32).astype(np.float64)
        y *= _cut(np.where(np.isfinite(multipliers), multipliers, np.nan), norm.operand_bits)
        _cut(y, norm.operand_bits)
    y *= factor
    vanishing = np.abs(y, out=scratch) < 2.0 ** result.exponents[1]
    np.multiply(y, 0, out=y, where=vanishing)
    return _cut(y, result.precision)


def relative_error(config: CoreConfig) -> float:
    """The most that an element of `normalised` can be off by, as a part of its exact value.

    That leaves out elements so small that they become zero. A core with no norm has 0.
    """
    if not config.qk_norm:
        return 0.0
    norm = NormArithmetic.of(config.arithmetic, config.norm_eps)
    least, most = _root_ratios(norm)

    def kept(bits: int) -> float:
        """The least part of a number that is left when it is cut to so many bits."""
        return 1 - 2.0 ** (1 - bits)

    exact_inputs = config.input_format.precision <= norm.operand_bits
    element = 1 if exact_inputs else kept(norm.operand_bits)
    # The total is at least 1, and each of its terms loses less than a last bit. So does the term
    # for eps, which may also have been rounded to a float64.
    total = element**2 * (1 - (norm.head_dim + 2) * 2.0**-norm.sum_fraction_bits)
    # The cuts of the element, the weight, their product and the result all make it smaller.
    least *= element * kept(norm.operand_bits) ** 2 * kept(config.conversion.unpacked.precision)
    return float(max(1 - least, most / np.sqrt(total) - 1))


def _cut(x: Floats, bits: int) -> Floats:
    """Cuts each significand to so many bits, toward zero and in place."""
    patterns = x.view(np.int64)
    patterns &= -1 << (_PRECISION - bits)
    return x


def _factor(norm: NormArithmetic, squares: Floats) -> Floats:
    """What multiplies each vector, given its ``squares``, which are used up."""
    largest = np.maximum(squares.max(axis=-1, keepdims=True), norm.eps_term)
    finite, exponent = np.isfinite(largest), (np.frexp(largest)[1] - 1) // 2
    stretch = np.ldexp(1.0, norm.sum_fraction_bits - 2 * exponent)
    squares *= stretch
    total = np.floor(squares, out=squares).sum(axis=-1, keepdims=True)
    total += np.floor(norm.eps_term * stretch)
    total = np.where(finite, total * 2.0**-norm.sum_fraction_bits, 1)
    return np.where(finite, np.ldexp(_root(norm, total), -exponent), np.nan)


def _root(norm: NormArithmetic, total: Floats) -> Floats:
    """``sqrt(head_dim / total)`` from the table, cut to an operand."""
    (starts, drops), (half, power) = norm.table, np.frexp(total)
    fours, odd = np.divmod(power - 1, 2)
    fraction = np.ldexp(2 * half - 1, norm.segment_bits + norm.residual_bits).astype(np.int64)
    segment, residual = np.divmod(fraction, 1 << norm.residual_bits)
    segment += odd << norm.segment_bits
    root = starts[segment] - (drops[segment] * residual >> norm.residual_bits)
    operand = _cut(root.astype(np.float64), norm.operand_bits)
    return np.ldexp(operand, -norm.root_fraction_bits - fours)


@lru_cache
def _root_ratios(norm: NormArithmetic) -> tuple[float, float]:
    """The least and the most that `_root` gives for each 1 of the exact root, over all totals.

    It reads only a total's leading bits. So this takes each value of those from 1 to 4, with the
    two ends of the totals that share it.
    """
    count = 1 << (norm.segment_bits + norm.residual_bits)
    octave = 1 + np.arange(count + 1) / count
    edges = np.concatenate([octave[:-1], 2 * octave])
    roots, exact = _root(norm, edges[:-1]), np.sqrt(norm.head_dim / edges)
    return float((roots / exact[:-1]).min()), float((roots / exact[1:]).max())
