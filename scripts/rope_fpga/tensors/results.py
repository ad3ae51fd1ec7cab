"""What a run gives back."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

__all__ = ["Result", "ScaledResult", "named_tensors"]


class ScaledResult(NamedTuple):
    """From ``--quantize dynamic``: the core's outputs, and a scale for each of their vectors."""

    y: NDArray[Any]
    y_scale: NDArray[np.float64]  # It has the shape of `y`, less the last axis.

    @property
    def values(self) -> NDArray[np.float64]:
        """The result, ``y × y_scale``."""
        return self.y.astype(np.float64) * self.y_scale[..., None]


# An array, or a `ScaledResult`. The core decides which, and so `Any` stands for the second: a type
# checker then lets the caller of a plain core use its array.
type Result = NDArray[Any] | Any


def named_tensors(result: Result) -> dict[str, NDArray[Any]]:
    """A result's tensors, by their names in a file."""
    return result._asdict() if isinstance(result, ScaledResult) else {"y": result}
