"""RoPE in float64 on the unrounded frequencies. It shares no arithmetic with model or gateware."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_hdl.spec.rope import RopeSpec

__all__ = ["multiply", "rms_norm", "rotate"]


def rotate(
    spec: RopeSpec, x: NDArray[Any], positions: ArrayLike, profile: int = 0
) -> NDArray[np.float64]:
    """Rotate ``x[tokens, heads, head_dim]`` to ``positions[tokens]`` or ``[axes, tokens]``."""
    chosen = spec.profiles[profile]
    by_axis = np.broadcast_to(np.asarray(positions, np.float64), (spec.axes, len(x)))
    angle = by_axis[list(spec.pair_axes)].T * np.array(chosen.frequencies)
    return multiply(spec, x, chosen.gain * np.exp(1j * angle))


def multiply(spec: RopeSpec, x: NDArray[Any], factors: NDArray[Any]) -> NDArray[np.float64]:
    """Multiply each pair by ``factors[tokens, pairs]``, which are ``cos + j sin``."""
    y = x.astype(np.float64)
    pairs = y[..., spec.pair_in[:, 0]] + 1j * y[..., spec.pair_in[:, 1]]
    pairs *= factors[:, None, :]
    y[..., spec.pair_out[:, 0]], y[..., spec.pair_out[:, 1]] = pairs.real, pairs.imag
    return y


def rms_norm(x: NDArray[Any], eps: float, weight: NDArray[Any] | None) -> NDArray[np.float64]:
    """Divide each vector by its root mean square, and multiply it by any ``weight[head_dim]``."""
    y = x.astype(np.float64)
    y /= np.sqrt(np.mean(y * y, axis=-1, keepdims=True) + eps)
    return y if weight is None else y * weight
