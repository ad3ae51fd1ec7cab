"""The numbers that a core's memories hold."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from rope_hdl.config import CoreConfig
from rope_hdl.formats import FLOATS, Coefficients
from rope_hdl.spec.rope import Profile

__all__ = [
    "frequency_width",
    "frequency_words",
    "gain_word",
    "position_table",
    "quarter_wave",
    "table_gain",
]

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

_TAU = Fraction("6.2831853071795864769252867665590057683943")


def frequency_words(config: CoreConfig, profile: Profile) -> list[int]:
    """Each pair's frequency in turns a position, modulo 1, in ``frequency_bits`` bits."""
    turn = 1 << config.frequency_bits
    return [round(Fraction(frequency) / _TAU * turn) % turn for frequency in profile.frequencies]


def frequency_width(config: CoreConfig) -> int:
    """The bits of a frequency word that can be set. One radian a position leaves the top two."""
    if config.programmable:
        return config.frequency_bits
    words = [word for profile in config.spec.profiles for word in frequency_words(config, profile)]
    return max(max(words).bit_length(), 1)


def gain_word(config: CoreConfig, profile: Profile) -> int:
    """The gain with ``gain_bits`` fraction bits."""
    return min(round(profile.gain * (1 << config.gain_bits)), (2 << config.gain_bits) - 1)


def table_gain(config: CoreConfig, profile: Profile) -> float:
    """The part of the gain that the table's values include."""
    return 1.0 if config.multiplies_gain else profile.gain


def quarter_wave(config: CoreConfig, gain: float) -> tuple[Ints, Ints]:
    """``gain × sin`` over a quarter turn as straight segments: their starts, and their rises.

    Starts are bit patterns of the stored format; rises, and fixed-point starts, have
    ``fine_bits`` fraction bits. A truncated phase stands for the middle of its step, which makes
    the mirror image of a phase its one's complement. Each line splits the curve's sag evenly.
    """
    unit, entries = math.tau / (1 << config.phase_bits), 1 << config.index_bits
    span, one = unit * (1 << config.residual_bits), 1 << config.fine_bits
    left, middle, right = (
        gain * np.sin(unit / 2 + span * (np.arange(entries) + part)) for part in (0, 0.5, 1)
    )
    rises = np.rint((right - left) * one).astype(np.int64)
    starts = (middle + (left + right) / 2 - rises / one) / 2
    if config.coefficients is Coefficients.FIXED:
        return np.rint(starts * one).astype(np.int64).clip(0), rises
    return _reduced(config.coefficients, starts.clip(0)), rises


def position_table(config: CoreConfig, profile: Profile, positions: Ints) -> tuple[Ints, Ints]:
    """Stored patterns of cos and sin at ``positions``, which broadcast against the pairs.

    The fixed format is a sign bit above a magnitude that is already rounded for the multipliers.
    """
    angle = positions * np.array(profile.frequencies)
    if config.angle_bits:
        step = math.tau / (1 << config.angle_bits)
        angle = np.rint(angle / step) * step
    gain = table_gain(config, profile)

    def store(value: Floats) -> Ints:
        if config.coefficients is not Coefficients.FIXED:
            return _reduced(config.coefficients, value)
        step = config.amplified_step if gain > 1 else 1
        largest = (2 << config.coefficient_bits) - step if gain > 1 else config.identity
        steps = np.rint(np.abs(value) * ((1 << config.coefficient_bits) / step)).astype(np.int64)
        sign = (value < 0).astype(np.int64) << (config.stored_bits - 1)
        return sign | np.minimum(steps * step, largest)

    return store(gain * np.cos(angle)), store(gain * np.sin(angle))


def _reduced(kind: Coefficients, value: Floats) -> Ints:
    if kind is Coefficients.INT8:
        return np.rint(127 * value).astype(np.int8).view(np.uint8).astype(np.int64)
    fmt = FLOATS[kind]
    below_two = 2 - 2.0**-fmt.fraction_bits
    return value.clip(-below_two, below_two).astype(fmt.dtype).view(np.uint16).astype(np.int64)
