"""How far outputs are from the reference, in the units of `rope_sim.model.bound.error_bound`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_hdl.arithmetic.conversion import Quantize
from rope_hdl.config import Angles, CoreConfig
from rope_sim.model import reference
from rope_sim.model.operands import NO_OPERANDS, Operands

__all__ = ["errors", "ideal"]

Floats = NDArray[np.float64]


@np.errstate(invalid="ignore")  # An infinity makes its pair NaN.
def ideal(
    config: CoreConfig,
    x: NDArray[Any],
    positions: ArrayLike,
    profile: int = 0,
    operands: Operands = NO_OPERANDS,
) -> Floats:
    """The float64 reference, with the core's norm, static scale and shift."""
    if config.norm_eps is not None:
        x = reference.rms_norm(x, config.norm_eps, operands.weight)
    if config.angles is Angles.INPUT:
        y = reference.multiply(
            config.spec, x, np.asarray(operands.cos, float) + 1j * np.asarray(operands.sin, float)
        )
    else:
        y = reference.rotate(config.spec, x, positions, profile)
    scale = float(np.float32(operands.scale)) if config.quantize is Quantize.STATIC else 1.0
    return y * (scale / (1 << config.out_shift))


def errors(
    config: CoreConfig,
    x: NDArray[Any],
    positions: ArrayLike,
    y: NDArray[Any],
    profile: int = 0,
    operands: Operands = NO_OPERANDS,
    exponents: NDArray[np.int8] | None = None,
) -> Floats:
    """``y`` less the reference clipped to the output's range, for finite ``x``.

    The unit is an LSB, or for floats an ULP (unit in the last place) of the pair's length times the
    gain. ``exponents`` are those of a dynamic scale.
    """
    exact, fmt = ideal(config, x, positions, profile, operands), config.output_format
    if exponents is not None:
        exact = np.ldexp(exact, -exponents.astype(np.int32)[..., None])
    length, (first, second) = np.abs(exact), config.spec.pair_out.T
    length[..., first] = length[..., second] = np.hypot(exact[..., first], exact[..., second])
    error = y.astype(np.float64) - exact.clip(fmt.lowest, fmt.largest)
    # A length that is exactly a power of two may have been computed just below it, where a float's
    # step is half as large. The factor lifts it back.
    return error / fmt.step(length * (1 + 2.0**-48))
