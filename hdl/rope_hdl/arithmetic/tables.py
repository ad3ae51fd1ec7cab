"""The numbers that a core's memories hold."""

import math
from fractions import Fraction

import numpy as np

from rope_hdl.arithmetic.widths import Arithmetic
from rope_hdl.arrays import Floats, Ints
from rope_hdl.formats import Coefficients
from rope_hdl.spec.rope import Profile

__all__ = [
    "frequency_width",
    "frequency_words",
    "gain_word",
    "position_table",
    "quarter_wave",
    "table_gain",
]


_TAU = Fraction("6.2831853071795864769252867665590057683943")


def frequency_words(widths: Arithmetic, profile: Profile) -> list[int]:
    """Each pair's frequency in turns a position, modulo 1, in ``frequency_bits`` bits."""
    turn = 1 << widths.frequency_bits
    return [round(Fraction(frequency) / _TAU * turn) % turn for frequency in profile.frequencies]


def frequency_width(widths: Arithmetic) -> int:
    """The bits of a frequency word that can be set. One radian a position leaves the top two."""
    if widths.programmable:
        return widths.frequency_bits
    words = [word for profile in widths.spec.profiles for word in frequency_words(widths, profile)]
    return max(max(words).bit_length(), 1)


def gain_word(widths: Arithmetic, profile: Profile) -> int:
    """The gain with ``gain_bits`` fraction bits."""
    return min(round(profile.gain * (1 << widths.gain_bits)), (2 << widths.gain_bits) - 1)


def table_gain(widths: Arithmetic, profile: Profile) -> float:
    """The part of the gain that the table's values include."""
    return 1.0 if widths.multiplies_gain else profile.gain


def quarter_wave(widths: Arithmetic, gain: float) -> tuple[Ints, Ints]:
    """``gain × sin`` over a quarter turn as straight segments: their starts, and their rises.

    Starts are bit patterns of the stored format; rises, and fixed-point starts, have
    ``fine_bits`` fraction bits. A truncated phase stands for the middle of its step, which makes
    the mirror image of a phase its one's complement. Each line splits the curve's sag evenly.
    """
    unit, entries = math.tau / (1 << widths.phase_bits), 1 << widths.index_bits
    span, one = unit * (1 << widths.residual_bits), 1 << widths.fine_bits
    left, middle, right = (
        gain * np.sin(unit / 2 + span * (np.arange(entries) + part)) for part in (0, 0.5, 1)
    )
    rises = np.rint((right - left) * one).astype(np.int64)
    starts = (middle + (left + right) / 2 - rises / one) / 2
    if widths.table_format is Coefficients.FIXED:
        return np.rint(starts * one).astype(np.int64).clip(0), rises
    return _reduced(widths.table_format, starts.clip(0)), rises


def position_table(widths: Arithmetic, profile: Profile, positions: Ints) -> tuple[Ints, Ints]:
    """Stored patterns of cos and sin at ``positions``, which broadcast against the pairs.

    The fixed format is a sign bit above a magnitude that is already rounded for the multipliers.
    """
    angle = positions * np.array(profile.frequencies)
    if widths.angle_bits:
        step = math.tau / (1 << widths.angle_bits)
        angle = np.rint(angle / step) * step
    gain = table_gain(widths, profile)

    def store(value: Floats) -> Ints:
        if widths.table_format is not Coefficients.FIXED:
            return _reduced(widths.table_format, value)
        step = widths.amplified_step if gain > 1 else 1
        largest = (2 << widths.coefficient_bits) - step if gain > 1 else widths.identity
        steps = np.rint(np.abs(value) * ((1 << widths.coefficient_bits) / step)).astype(np.int64)
        sign = (value < 0).astype(np.int64) << (widths.stored_bits - 1)
        return sign | np.minimum(steps * step, largest)

    return store(gain * np.cos(angle)), store(gain * np.sin(angle))


def _reduced(kind: Coefficients, value: Floats) -> Ints:
    if kind is Coefficients.INT8:
        return np.rint(127 * value).astype(np.int8).view(np.uint8).astype(np.int64)
    fmt = kind.float_format
    below_two = 2 - 2.0**-fmt.fraction_bits
    return (
        value.clip(-below_two, below_two).astype(fmt.dtype).view(fmt.pattern_dtype).astype(np.int64)
    )
