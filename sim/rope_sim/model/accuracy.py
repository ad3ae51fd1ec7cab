"""How far outputs are from the reference, in the units of `rope_sim.model.bound.error_bound`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_hdl.arithmetic.conversion import Quantize
from rope_hdl.arrays import Floats
from rope_hdl.config import Angles, CoreConfig
from rope_hdl.errors import RopeError
from rope_sim.model import reference
from rope_sim.model.bound import EPSILON, error_bound
from rope_sim.model.operands import NO_OPERANDS, Operands

__all__ = ["errors", "ideal", "tolerances"]


@np.errstate(invalid="ignore")  # An infinity makes its pair NaN.
def ideal(
    config: CoreConfig,
    x: NDArray[Any],
    positions: ArrayLike,
    profile: int = 0,
    operands: Operands = NO_OPERANDS,
) -> Floats:
    """The float64 reference, with the core's norm, static scale and shift."""
    scaled = _scaled(config, x, operands)
    if config.angles is Angles.INPUT:
        return reference.multiply(config.spec, scaled, _given(operands))
    return reference.rotate(config.spec, scaled, positions, profile)


def _scaled(config: CoreConfig, x: NDArray[Any], operands: Operands) -> Floats:
    """The reference for all but the rotation."""
    if config.norm_eps is not None:
        x = reference.rms_norm(x, config.norm_eps, operands.weight)
    scale = float(np.float32(operands.scale)) if config.quantize is Quantize.STATIC else 1.0
    return np.multiply(x, scale / (1 << config.out_shift), dtype=np.float64)


def _given(operands: Operands) -> NDArray[np.complex128]:
    return np.asarray(operands.cos, float) + 1j * np.asarray(operands.sin, float)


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

    ``exponents`` are those of a dynamic scale. Unless the core is direct, half an output step is
    taken off each error's size. That step is the one from ``y`` to its neighbour on the reference's
    side, so what remains is how far the reference is from the numbers that round to ``y``.
    """
    exact, unit = _reference_and_unit(config, x, positions, profile, operands, exponents)
    fmt, y = config.output_format, y.astype(np.float64)
    error = y - exact.clip(fmt.lowest, fmt.largest)
    if not config.conversion.direct:
        # The step toward zero from a float that is a power of two is half the step away from it.
        step = fmt.step(np.abs(y) * np.where(error * y > 0, 1 - 2.0**-30, 1))
        error -= error.clip(-step / 2, step / 2)
    with np.errstate(divide="ignore"):  # A pair of zeros allows no error at all.
        return np.divide(error, unit, out=error, where=error != 0)


def tolerances(
    config: CoreConfig,
    x: NDArray[Any],
    positions: ArrayLike,
    profile: int = 0,
    operands: Operands = NO_OPERANDS,
    exponents: NDArray[np.int8] | None = None,
) -> Floats:
    """The most by which each of the core's `Rotated.values` can differ from `ideal`.

    This is the guaranteed bound for each element of a finite ``x``, plus all that saturation takes
    from a result beyond the output's range. A dynamic scale needs the core's ``exponents``.
    """
    exact, unit = _reference_and_unit(config, x, positions, profile, operands, exponents)
    fmt, allowed = config.output_format, error_bound(config, profile, operands) * unit
    clipped = exact.clip(fmt.lowest, fmt.largest)
    if not config.conversion.direct:
        # The error can carry a result past a power of two, where a float's step is twice as long.
        allowed += fmt.step(np.minimum(np.abs(clipped) + allowed, fmt.largest)) / 2
    return (allowed + np.abs(exact - clipped)) * _vector_scales(config, exponents)


def _reference_and_unit(
    config: CoreConfig,
    x: NDArray[Any],
    positions: ArrayLike,
    profile: int,
    operands: Operands,
    exponents: NDArray[np.int8] | None,
) -> tuple[Floats, Floats]:
    """Each element's reference and unit of error, as numbers of the output's format."""
    spec, scales = config.spec, _vector_scales(config, exponents)
    exact, sizes = ideal(config, x, positions, profile, operands), _scaled(config, x, operands)
    gain: Floats | float = spec.profiles[profile].gain
    if config.angles is Angles.INPUT:
        gain = np.maximum(np.abs(_given(operands)), 1)[:, None]
    elif not config.conversion.direct:
        gain = np.maximum(gain, 1)
    length, (first, second) = np.abs(sizes), spec.pair_out.T
    pairs = np.hypot(sizes[..., spec.pair_in[:, 0]], sizes[..., spec.pair_in[:, 1]])
    length[..., first] = length[..., second] = pairs * gain
    if not config.conversion.direct:
        return exact / scales, length * (EPSILON / scales)
    # A length that is exactly a power of two may have been computed just below it, where a float's
    # step is half as large. The factor lifts it back.
    return exact, np.broadcast_to(config.output_format.step(length * (1 + 2.0**-48)), exact.shape)


def _vector_scales(config: CoreConfig, exponents: NDArray[np.int8] | None) -> Floats | float:
    if exponents is not None:
        return np.ldexp(1.0, exponents.astype(np.int32))[..., None]
    if config.quantize is Quantize.DYNAMIC:
        raise RopeError("the errors of --quantize dynamic need the exponents that the core gave")
    return 1.0
