"""What a lane does to a pair where the core is not direct, up to the outputs' rounding.

Every number here is a float64 that holds the gateware's number exactly.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_hdl.arithmetic.conversion import SCALE_GUARD_BITS
from rope_hdl.arrays import Floats
from rope_hdl.config import CoreConfig
from rope_sim.model.rounding import binade

__all__ = ["copied", "jammed", "rotated"]

# It tips each tie away from zero, and no element has bits enough to be changed in any other way.
_JUST_OVER_1 = 1 + 2.0**-40


def rotated(
    config: CoreConfig, a: NDArray[Any], b: NDArray[Any], cos: Any, sin: Any, scale: float
) -> tuple[Floats, Floats]:
    """A pair's unrounded outputs. Both are NaN if either element is infinite or NaN."""
    widths, a, b = config.arithmetic, a.astype(np.float64), b.astype(np.float64)
    largest = (1 << (widths.operand_bits - 1)) - 1
    unit = binade(a, b)
    stretch = _JUST_OVER_1 * 2.0 ** (widths.operand_bits - 2) / unit
    pairs = np.empty(a.shape, np.complex128)
    for element, aligned in ((a, pairs.real), (b, pairs.imag)):
        element *= stretch
        np.rint(element, out=aligned)
    parts = pairs.view(np.float64)
    if config.conversion.unpacked.precision >= widths.operand_bits:  # No other can round up so far.
        parts.clip(-largest, largest, out=parts)

    lsb = 2.0**-widths.product_shift
    pairs *= (cos + 1j * sin) * lsb
    parts += widths.product_offset * lsb
    np.floor(parts, out=parts)
    unit *= _scale(config, parts, scale) * 2.0 ** (2 - widths.operand_bits)
    return np.multiply(pairs.real, unit, out=a), np.multiply(pairs.imag, unit, out=b)


def copied(config: CoreConfig, x: NDArray[Any], scale: float) -> Floats:
    """Unrounded outputs for elements that go round the rotator, and so keep their own exponents."""
    conversion, x = config.conversion, x.astype(np.float64)
    if not conversion.scale_bits:
        return x * 2.0**-conversion.shift
    # The element starts at the top of the word that holds a rotated magnitude.
    unit = binade(x) * 2.0 ** (1 - conversion.operand_bits)
    spare = 2.0 ** (config.arithmetic.rotated_bits - 1 - conversion.operand_bits)
    integers = jammed(x / unit) * spare
    unit *= _scale(config, integers, scale) / spare
    return np.where(np.isfinite(x), integers * unit, x)


def jammed(x: Floats) -> Floats:
    """Whole numbers as they are, and any other as the odd one of its two neighbours."""
    return np.where(x == np.trunc(x), x, 2 * np.floor(x / 2) + 1)


def _scale(config: CoreConfig, integers: Floats, scale: float) -> float:
    """Multiply by ``scale / 2^shift`` in place, but for a power of two, which is returned."""
    conversion, factor = config.conversion, 2.0**-config.conversion.shift
    if bits := conversion.scale_bits:
        sent = np.float64(np.float32(scale))
        power = float(binade(sent))
        significand = np.floor(sent / power * 2 ** (bits - 1) + 0.5) / 2 ** (bits - 1)
        if significand == 2:
            significand, power = 1, 2 * power
        integers *= significand * 2**SCALE_GUARD_BITS
        np.trunc(integers, out=integers)
        factor *= power / 2**SCALE_GUARD_BITS
    return factor
