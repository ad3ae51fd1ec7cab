"""Checks that a tensor, its positions and its operands suit a core."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_hdl.config import Angles, CoreConfig
from rope_hdl.errors import RopeError
from rope_sim.model import Operands
from rope_sim.traffic.position_beats import checked_scale
from rope_sim.traffic.side_rows import checked_floats, given_rows

__all__ = ["checked_operands", "checked_positions"]


def checked_positions(
    config: CoreConfig, x: NDArray[Any], positions: ArrayLike, profile: int
) -> NDArray[np.int64]:
    """``positions`` as ``[axes, tokens]``, once all the arguments are known to suit the core."""
    spec, given = config.spec, np.asarray(positions)
    if x.ndim != 3 or x.shape[2] != spec.head_dim or x.dtype != config.input_format.dtype:
        raise RopeError(
            f"x must be {config.input_format.dtype} [tokens, heads, {spec.head_dim}], "
            f"not {x.dtype} {list(x.shape)}"
        )
    shapes = [(len(x),), (spec.axes, len(x))]
    if given.shape not in shapes or (given.size and given.dtype.kind not in "iu"):
        raise RopeError(
            f"positions must be integers of shape {list(shapes[0])} or {list(shapes[1])}, "
            f"not {given.dtype} {list(given.shape)}"
        )
    if not 0 <= profile < len(spec.profiles):
        raise RopeError(f"this core has profiles 0 to {len(spec.profiles) - 1}, not {profile}")
    # A clipped position is still far outside any context, and it cannot wrap into one.
    return np.broadcast_to(given.astype(np.float64).clip(-(2**53), 2**53).astype(int), shapes[1])


def checked_operands(config: CoreConfig, tokens: int, operands: Operands) -> Operands:
    """``operands`` as arrays, if they are just those that the core takes for so many tokens."""
    spec, (scale, cos, sin, weight) = config.spec, operands
    if config.position_beat.scaled or np.any(scale != 1):
        scale = float(checked_scale(config, scale))
    if config.angles is Angles.INPUT:
        if cos is None or sin is None:
            raise RopeError(
                f"a core with --angles input needs cos and sin, each [{tokens}, {spec.pairs}]"
            )
        cos = checked_floats("cos", cos, (tokens, spec.pairs))
        sin = checked_floats("sin", sin, (tokens, spec.pairs))
    if config.qk_norm and weight is not None:
        weight = checked_floats("weight", weight, (spec.head_dim,)).astype(np.float32)
    given_rows(config, cos, sin, None if weight is None else [weight])  # It refuses the rest.
    return Operands(scale, cos, sin, weight)
