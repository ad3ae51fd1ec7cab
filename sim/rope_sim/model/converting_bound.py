"""The most that a core which is not direct can be wrong by, before its outputs are rounded.

Each term is a fraction of the pair's length times the scale.
"""

import math

from rope_hdl.arithmetic.conversion import SCALE_GUARD_BITS
from rope_hdl.config import CoreConfig
from rope_sim.model.norm import relative_error

__all__ = ["unrounded_error"]


def unrounded_error(config: CoreConfig, gain: float, coefficient_error: float) -> float:
    """For true coefficients of length ``gain``, and the core's within ``coefficient_error``."""
    conversion = config.conversion
    # The larger element's leading one is just below the aligned integer's sign. So the pair is at
    # least 1 / `lsb` of that integer's lowest bits long.
    lsb = 2.0 ** (2 - conversion.operand_bits)
    rotated = coefficient_error + _alignment(config) * lsb * (gain + coefficient_error) + lsb / 2
    # A copy is multiplied by 1, where the coefficient that stands for 1 is a step less.
    copied = coefficient_error + 2.0**-config.arithmetic.coefficient_bits + _jamming(config)

    def in_all(error: float, size: float) -> float:
        """With the scale's and the norm's errors, which are parts of an output of this size."""
        if conversion.scale_bits:
            error += lsb * 2.0**-SCALE_GUARD_BITS
            error += (size + error) * 2.0**-conversion.scale_bits
        return error + (size + error) * relative_error(config)

    return max(in_all(rotated, gain), in_all(copied, 1))


def _alignment(config: CoreConfig) -> float:
    """How far a pair moves when it is rounded to integers, in their lowest bits.

    An element that would round up to a power of two loses up to a whole bit, but then the pair is
    twice as long.
    """
    unpacked, kept = config.conversion.unpacked, config.conversion.operand_bits - 1
    if unpacked.exponents[-1] - unpacked.exponents[1] < kept:
        return 0  # Narrow integers are only ever shifted left.
    return 0.5 if unpacked.precision <= kept else math.hypot(0.5, 0.5)  # The larger may be exact.


def _jamming(config: CoreConfig) -> float:
    """What a copied element loses on its way into the scale's multiplier."""
    conversion = config.conversion
    cut_short = conversion.scale_bits and conversion.unpacked.precision > conversion.operand_bits
    return 2.0 ** (1 - conversion.operand_bits) if cut_short else 0
