"""The RMS norm of each head, and its weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_hdl.config import CoreConfig
from rope_sim.model.converting import jammed
from rope_sim.model.rounding import Floats, binade

__all__ = ["normalised"]


def normalised(config: CoreConfig, x: NDArray[Any], weight: NDArray[np.float32] | None) -> Floats:
    """Vectors as the lanes get them: each element is exactly a ``config.conversion.unpacked``."""
    y = x.astype(np.float64)
    y /= np.sqrt(np.mean(y * y, axis=-1, keepdims=True) + (config.norm_eps or 0))
    y *= 1 if weight is None else weight
    unit = binade(y) * 2.0 ** (1 - config.conversion.unpacked.precision)
    return jammed(y / unit) * unit
