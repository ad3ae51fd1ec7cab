"""What some cores take beside vectors and positions, and what any core gives back."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

__all__ = ["NO_OPERANDS", "Operands", "Rotated"]


class Operands(NamedTuple):
    """A core reads only those that its options call for."""

    scale: float = 1.0  # For `--quantize static`. A core is sent the nearest FP32 number.
    cos: NDArray[np.floating[Any]] | None = None  # [tokens, pairs], for `--angles input`.
    sin: NDArray[np.floating[Any]] | None = None
    # [head_dim], for `--qk-norm`: what multiplies each element, so `1 + w` in a Gemma. None is 1.
    weight: NDArray[np.float32] | None = None

    def of_tokens(self, tokens: Any) -> Operands:
        """Those of the tokens that this index or slice selects."""
        if self.cos is None or self.sin is None:
            return self
        return self._replace(cos=self.cos[tokens], sin=self.sin[tokens])


NO_OPERANDS = Operands()


class Rotated(NamedTuple):
    y: NDArray[Any]  # In `config.output_format.dtype`.
    saturated: bool
    # [tokens, heads], from `--quantize dynamic`. A vector's result is `y × 2^exponent`.
    exponents: NDArray[np.int8] | None = None

    @property
    def values(self) -> NDArray[np.float64]:
        """The results, with any dynamic scale applied."""
        y = self.y.astype(np.float64)
        return y if self.exponents is None else np.ldexp(y, self.exponents[..., None])
