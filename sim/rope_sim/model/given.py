"""From the cos and sin that a user gives to the integers that the multipliers see."""

import math

import numpy as np
from numpy.typing import ArrayLike

from rope_hdl.arithmetic import Arithmetic
from rope_hdl.arrays import Ints
from rope_hdl.config import CoreConfig
from rope_hdl.errors import RopeError
from rope_hdl.interface.side_streams import ANGLE_BITS, ANGLE_FRACTION_BITS
from rope_sim.model.operands import Operands

__all__ = ["angle_words", "given_error", "given_words", "of_words"]


_ONE = 1 << ANGLE_FRACTION_BITS
_LARGEST_WORD = (1 << (ANGLE_BITS - 1)) - 1
_LIMIT = (_LARGEST_WORD + 1) // _ONE
_NEARBY = 16  # Half steps that hold the whole pattern of rounding errors.


def angle_words(values: ArrayLike) -> Ints:
    """The nearest signed words of ``s_axis_angle``. The largest word also stands for 2."""
    floats = np.asarray(values, np.float64)
    if not (inside := np.abs(floats) <= _LIMIT).all():
        raise RopeError(
            f"cos and sin must be numbers from -{_LIMIT} to {_LIMIT}, but one is "
            f"{floats[~inside][0]}"
        )
    return np.minimum(np.rint(floats * _ONE), _LARGEST_WORD).astype(np.int64)


def given_words(config: CoreConfig, tokens: int, operands: Operands) -> tuple[Ints, Ints]:
    """The words for ``operands.cos`` and ``operands.sin``, which must be ``[tokens, pairs]``."""
    shape = tokens, config.spec.pairs
    wanted = f"a core with --angles input needs cos and sin as [tokens, pairs], here {list(shape)}"

    def words(name: str, values: ArrayLike | None) -> Ints:
        if values is None:
            raise RopeError(f"{wanted}, but {name} is missing")
        if np.shape(values) != shape:
            raise RopeError(f"{wanted}, but {name} is {list(np.shape(values))}")
        return angle_words(values)

    return words("cos", operands.cos), words("sin", operands.sin)


def of_words(widths: Arithmetic, cos: Ints, sin: Ints) -> tuple[Ints, Ints]:
    """The coefficients for these words: the nearest, with ties rounded up, and just under ±2.

    A cos of 1 becomes the identity. Where magnitudes of 1 and more have a coarser step, a pair
    takes that step only if it passes 1, and otherwise stays just under ±1.
    """
    one, step = 1 << widths.coefficient_bits, widths.amplified_step

    def nearest(words: Ints, step: int) -> Ints:
        size, largest = _ONE // one * step, _LIMIT * one - step
        return np.clip((words + size // 2) // size * step, -largest, largest)

    fine_cos, fine_sin = nearest(cos, 1), nearest(sin, 1)
    if step == 1:
        return np.where(fine_cos == one, widths.identity, fine_cos), fine_sin
    coarse = np.maximum(np.abs(fine_cos), np.abs(fine_sin)) > one
    cos, sin = (
        np.where(coarse, nearest(words, step), fine.clip(-widths.identity, widths.identity))
        for words, fine in ((cos, fine_cos), (sin, fine_sin))
    )
    return cos, sin


def given_error(config: CoreConfig, largest: float = 1.0) -> float:
    """The worst ``|c - cos| + |s - sin|`` for any cos and sin from ``-largest`` to ``largest``.

    For a core that converts, it is the root of the sum of their squares instead.

    Above 1 it takes one step up, for values just over 1 that still count as 1 and for any coarser
    step. It takes another only next to 2, where the coefficients are clamped.
    """
    widths = config.arithmetic
    # A coefficient changes only where a word reaches a multiple of half its step. So the worst
    # values are those that round to the words on either side of such a multiple. The errors repeat
    # every few steps, except where a clamp or a change of step breaks the pattern.
    lsb, ends = 2.0**-widths.coefficient_bits, angle_words([-largest, largest])
    half = _ONE >> (widths.coefficient_bits + 1)
    breaks = np.array([-_ONE, 0, _ONE, *ends]) // half
    multiples = (breaks[:, None] + np.arange(-_NEARBY, _NEARBY + 1)).ravel() * half
    words = np.concatenate([multiples - 1, multiples]).clip(*ends)
    least = np.maximum((words - 0.5) / _ONE, -largest)
    most = np.where(words == ends[1], largest, (words + 0.5) / _ONE)

    def worst(coefficients: Ints) -> float:
        return float(np.maximum(coefficients * lsb - least, most - coefficients * lsb).max())

    # A pair's other word matters only by whether it passes 1.
    partners = [np.array(word) for word in (0, ends[1])]
    cos = max(worst(of_words(widths, words, partner)[0]) for partner in partners)
    sin = max(worst(of_words(widths, partner, words)[1]) for partner in partners)
    return cos + sin if config.conversion.direct else math.hypot(cos, sin)
