"""Short names for the types of NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["Array", "Floats", "Ints"]

type Array = NDArray[Any]
type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
