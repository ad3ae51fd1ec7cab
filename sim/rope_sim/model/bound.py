"""A core's guaranteed error against the float64 reference, and the inputs that cannot saturate.

An output is ``a·c ± b·s``, so the coefficients add at most ``|c - gain·cos| + |s - gain·sin|`` of
full scale to its error, and at most the length of that difference times the pair's length. Those
are evaluated, not sampled: for the phase source at both ends of every phase word's range of true
angles, and for the table source at every entry.
"""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_hdl.arithmetic import Arithmetic
from rope_hdl.arithmetic.conversion import VECTOR_EXPONENTS
from rope_hdl.arrays import Ints
from rope_hdl.config import Angles, CoreConfig, Quantize
from rope_hdl.formats import FP32, FloatFormat, IntegerFormat, by_kind
from rope_hdl.spec.rope import Profile
from rope_sim.model.converting_bound import unrounded_error
from rope_sim.model.cos_sin import coefficients, of_phase
from rope_sim.model.given import given_error
from rope_sim.model.operands import NO_OPERANDS, Operands

__all__ = ["EPSILON", "coefficient_error", "error_bound", "error_scale", "error_unit", "safe_input"]


EPSILON = 2.0**-14  # Of a pair's length: the unit of error in a core that is not direct.

_PIECE = 1 << 14  # Phases or positions that are evaluated at a time.
_LARGEST_GIVEN = 2.0
# Given coefficients are least accurate just above 1 and next to 2. So the larger of a pair is put
# in one of these ranges, each with the least and the greatest gain that need checking for it.
_GIVEN_RANGES = {
    (-math.inf, 1.0): (1.0, math.sqrt(2)),
    (1.0, 1.999): (1.0, math.nextafter(2, 0)),
    (1.999, _LARGEST_GIVEN): (1.999, math.nextafter(2, 0)),
}


def error_unit(config: CoreConfig) -> str:
    """The words that follow a figure from `error_bound`."""
    direct = config.conversion.direct
    return config.output_format.error_unit if direct else "× 2^-14 of the pair's length"


def error_scale(config: CoreConfig) -> str:
    """Any further words that a full statement of the bound needs after `error_unit`."""
    given, words = config.angles is Angles.INPUT, config.output_format.error_scale
    if config.conversion.direct:
        return words.replace("the gain", "any gain above 1") if given else words
    normalised = "after the norm, " * config.qk_norm
    scaled = " and the scale" * (config.quantize is Quantize.STATIC or config.out_shift > 0)
    return f"{normalised}times any gain above 1{scaled}, beyond half an output step"


def error_bound(
    config: CoreConfig, profile: int | None = None, operands: Operands = NO_OPERANDS
) -> float:
    """The worst error of one profile, or of all, for any input and position.

    It is measured against the reference, scaled as the outputs are and clipped to their range.

    - A direct core's is in LSB for integers. For floats it is in ULP (units in the last place) of
      the pair's length times the gain.
    - Any other core's is what can exceed half an output step, in units of `EPSILON` times the
      pair's length, the gain and the scale. A gain below 1 counts as 1.

    The gain of given angles is the length of ``cos + j sin``, and there too counts as at least 1.
    Their bound holds for any cos and sin, or if ``operands`` has some, for any that are no larger.
    """
    if config.angles is Angles.INPUT:
        largest = _LARGEST_GIVEN
        if operands.cos is not None and operands.sin is not None:
            largest = float(np.abs([operands.cos, operands.sin]).max(initial=0))
        return max(
            _bound(config, given_error(config, end), gain)
            for (start, end), gains in _GIVEN_RANGES.items()
            if largest > start
            for gain in gains
        )
    if profile is None:
        return max(error_bound(config, number) for number in range(len(config.spec.profiles)))
    return _bound(config, coefficient_error(config, profile), config.spec.profiles[profile].gain)


def _bound(config: CoreConfig, error: float, gain: float) -> float:
    if not config.conversion.direct:
        return unrounded_error(config, gain, error) / max(gain, 1) / EPSILON
    bound = by_kind(config.input_format, integer=_integer_bound, floating=_float_bound)
    return bound(config.arithmetic, error, gain)


def _integer_bound(fmt: IntegerFormat, widths: Arithmetic, error: float, gain: float) -> float:
    return 0.5 + error * -fmt.lowest / (1 << widths.out_shift)


def _float_bound(fmt: FloatFormat, widths: Arithmetic, error: float, gain: float) -> float:
    # A lane scales a pair to integers, of which the larger, m, has its leading one at
    # `leading_bit`. Truncating the smaller one loses less than 1, and rounding the sum loses half.
    # An ULP of m × gain is at least 2^-(fraction_bits + 1) of it, and at least `smallest_ulp`.
    smallest_ulp = 2.0 ** (math.floor(fmt.leading_bit + math.log2(gain)) - fmt.fraction_bits)
    unrounded = (gain + 0.5) / smallest_ulp + error / gain * 2.0 ** (fmt.fraction_bits + 1)
    # An error of half an ULP or more can carry a result past a power of two, where the float's own
    # rounding is twice as coarse.
    return unrounded + (0.5 if unrounded < 0.5 else 1.0 + unrounded * 2.0**-fmt.fraction_bits)


def safe_input(
    config: CoreConfig, profile: int | None = None, operands: Operands = NO_OPERANDS
) -> float:
    """The largest magnitude that every element may have with no output saturating.

    Without ``operands`` that is for a scale and weights of 1, and for any given cos and sin.
    """
    numbers = range(len(config.spec.profiles)) if profile is None else [profile]
    growth = max(_growth(config, number, operands) for number in numbers)
    limit = config.output_format.largest * (1 << config.out_shift) / growth
    if config.quantize is Quantize.STATIC:
        limit /= operands.scale
    elif config.quantize is Quantize.DYNAMIC:
        limit *= 2.0 ** VECTOR_EXPONENTS[-1]
    if config.norm_eps is not None:
        # The norm divides by √eps or more, and leaves no element above √head_dim.
        weight = 1.0 if operands.weight is None else float(np.abs(operands.weight).max())
        always_fits = weight * math.sqrt(config.spec.head_dim) <= limit
        limit = math.inf if always_fits else limit / weight * math.sqrt(config.norm_eps)
    return by_kind(config.input_format, integer=_whole_input, floating=_float_input)(limit)


def _growth(config: CoreConfig, profile: int, operands: Operands) -> float:
    """How many times the larger element of its pair an unscaled output can be."""
    gain, error = config.spec.profiles[profile].gain, coefficient_error(config, profile)
    if config.angles is Angles.INPUT:
        gain = math.hypot(_LARGEST_GIVEN, _LARGEST_GIVEN)
        if operands.cos is not None and operands.sin is not None:
            gain = float(np.hypot(operands.cos, operands.sin, dtype=np.float64).max(initial=0))
    # Copied elements keep their size.
    if config.conversion.direct:
        return max(math.sqrt(2) * gain + error, 1.0)
    return max(math.sqrt(2) * gain, 1.0) + math.sqrt(2) * unrounded_error(config, gain, error)


def _whole_input(fmt: IntegerFormat, limit: float) -> float:
    return int(min(limit, -fmt.lowest))


def _float_input(fmt: FloatFormat, limit: float) -> float:
    return min(limit, fmt.largest)


def coefficient_error(config: CoreConfig, profile: int) -> float:
    """The largest distance from ``c, s`` to ``gain·cos, gain·sin`` at any pair and position.

    For a direct core it is the sum of the two differences, and for any other their length.
    """
    if config.angles is Angles.INPUT:
        return given_error(config, _LARGEST_GIVEN)
    chosen, summed = config.spec.profiles[profile], config.conversion.direct
    if config.angles is Angles.TABLE:
        error = _table_error(config, chosen)
    else:
        # Cores that differ only in their data share one result.
        plain = replace(config.conversion, input=FP32, output=FP32, shift=0, quantize=Quantize.NONE)
        widths = replace(config.arithmetic, conversion=replace(plain, normalises=False))
        error = _phase_error(widths, replace(chosen, name="", frequencies=()), summed)
    # The reference has a small error of its own, since its angle is a rounded float64 product.
    slack = max(map(abs, chosen.frequencies)) * config.spec.context * 2.0**-52
    return error + math.sqrt(2) * chosen.gain * slack


@lru_cache(maxsize=64)
def _phase_error(widths: Arithmetic, profile: Profile, summed: bool) -> float:
    phase_step, worst = math.tau / (1 << widths.phase_bits), 0.0
    # Frequency words are rounded; ones that users write may be truncated instead.
    word_error = 1.0 if widths.programmable else 0.5
    drift = math.tau * word_error * (widths.spec.context - 1) / 2**widths.frequency_bits
    reach = phase_step / 2 + drift  # How far the true angle can be from the middle of its step.
    middles = np.exp(1j * phase_step * (np.arange(_PIECE) + 0.5))
    # The other quadrants repeat the first one's magnitudes exactly.
    for first in range(0, 1 << (widths.phase_bits - 2), _PIECE):
        cos, sin = of_phase(widths, profile, np.arange(first, first + _PIECE))
        for end in (-reach, reach):
            true = middles * (profile.gain * np.exp(1j * (phase_step * first + end)))
            worst = max(worst, _distance(widths, cos, sin, true, summed))
    return worst + profile.gain * reach**2  # The arc between the two ends bulges by less.


@lru_cache(maxsize=64)
def _table_error(config: CoreConfig, profile: Profile) -> float:
    spec, worst = config.spec, 0.0
    for first in range(0, spec.context, _PIECE):
        positions = np.arange(first, min(first + _PIECE, spec.context))
        cos, sin = coefficients(config, profile, np.tile(positions, (spec.axes, 1)))
        true = profile.gain * np.exp(1j * np.outer(positions, profile.frequencies))
        worst = max(worst, _distance(config.arithmetic, cos, sin, true, config.conversion.direct))
    return worst


def _distance(widths: Arithmetic, cos: Ints, sin: Ints, true: NDArray[Any], summed: bool) -> float:
    lsb = 2.0**-widths.coefficient_bits
    real, imaginary = cos * lsb - true.real, sin * lsb - true.imag
    if summed:
        return float((np.abs(real) + np.abs(imaginary)).max())
    return math.sqrt((real * real + imaginary * imaginary).max())
