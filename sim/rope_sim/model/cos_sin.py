"""From positions to the integer cos and sin that the multipliers see."""

import numpy as np

from rope_hdl.arithmetic import Arithmetic, tables
from rope_hdl.arrays import Ints
from rope_hdl.config import Angles, CoreConfig
from rope_hdl.formats import Coefficients
from rope_hdl.spec.rope import Profile
from rope_sim.model.given import given_words, of_words
from rope_sim.model.operands import NO_OPERANDS, Operands

__all__ = ["coefficients", "of_phase"]


def coefficients(
    config: CoreConfig, profile: Profile, positions: Ints, operands: Operands = NO_OPERANDS
) -> tuple[Ints, Ints]:
    """``cos, sin`` as ``[tokens, pairs]`` for ``positions[axes, tokens]`` within the context."""
    widths, by_pair = config.arithmetic, positions[list(config.spec.pair_axes)].T
    if config.angles is Angles.INPUT:
        return of_words(widths, *given_words(config, len(by_pair), operands))
    if config.angles is Angles.TABLE:
        cos, sin = (
            _round(widths, profile, _decode(widths, stored))
            for stored in tables.position_table(widths, profile, np.abs(by_pair))
        )
        return cos, np.where(by_pair < 0, -sin, sin)
    # The product may wrap in 64 bits: only bits below one turn are kept.
    turns = by_pair * np.array(tables.frequency_words(widths, profile), np.int64)
    return of_phase(widths, profile, turns >> (widths.frequency_bits - widths.phase_bits))


def of_phase(widths: Arithmetic, profile: Profile, phase: Ints) -> tuple[Ints, Ints]:
    """The phase source's ``cos, sin`` for phases in units of ``2^-phase_bits`` turn."""
    if widths.angle_bits:
        step = 1 << (widths.phase_bits - widths.angle_bits)
        phase = (phase + step // 2) & -step
    starts, rises = tables.quarter_wave(widths, tables.table_gain(widths, profile))
    if widths.table_format is not Coefficients.FIXED:
        starts = _decode(widths, starts)
    quarter, low = 1 << (widths.phase_bits - 2), widths.residual_bits

    def sine(phase: Ints) -> Ints:
        # The second and fourth quadrants read the quarter-wave table backwards.
        folded = np.where(phase & quarter, ~phase, phase) & (quarter - 1)
        index, residual = folded >> low, folded & ((1 << low) - 1)
        fine = starts[index] + (rises[index] * residual >> low)
        return _round(widths, profile, np.where(phase & 2 * quarter, -fine, fine))

    return sine(phase + quarter), sine(phase)


def _decode(widths: Arithmetic, stored: Ints) -> Ints:
    """Stored patterns as signed numbers with ``fine_bits`` fraction bits, cut toward zero."""
    one = 1 << widths.fine_bits
    if widths.table_format is Coefficients.FIXED:
        negative, magnitude = np.divmod(stored, 1 << (widths.stored_bits - 1))
        return np.where(negative, -magnitude, magnitude) << widths.guard_bits
    if widths.table_format is Coefficients.INT8:
        code = stored.astype(np.uint8).view(np.int8).astype(np.int64)
        return np.sign(code) * np.minimum(np.abs(code) * one // 127, one - 1)
    value = widths.table_format.float_format.from_patterns(stored)
    return (value.astype(np.float64) * one).astype(np.int64)


def _round(widths: Arithmetic, profile: Profile, fine: Ints) -> Ints:
    """Apply any remaining gain to the magnitude, then round it once and clamp it."""
    magnitude, amplified = np.abs(fine), profile.gain > 1
    if widths.multiplies_gain:
        gain = tables.gain_word(widths, profile)
        magnitude = magnitude * gain >> widths.gain_bits
        amplified = gain > 1 << widths.gain_bits
    step = widths.amplified_step if amplified else 1
    rounded = (magnitude + (step << (widths.guard_bits - 1))) >> widths.guard_bits & -step
    largest = (2 << widths.coefficient_bits) - step if amplified else widths.identity
    return np.sign(fine) * np.minimum(rounded, largest)
