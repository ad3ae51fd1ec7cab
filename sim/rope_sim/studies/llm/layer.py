"""What a patched model asks of the cores that serve it, and what it gets back."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from rope_hdl.arrays import Array
from rope_hdl.config import CoreConfig
from rope_sim.model import Operands

__all__ = ["Answer", "Layer", "Request"]


class Request(NamedTuple):
    """One layer's Q or K. A field that the core has no use for is ``None``."""

    x: NDArray[np.float32]  # [batch, tokens, heads, head_dim], before any norm that the core does.
    positions: Array | None = None  # [axes, batch, tokens]
    length: int | None = None  # Of an earlier sequence, if dynamic NTK still has its frequencies.
    cos: Array | None = None  # [batch, tokens, pairs]
    sin: Array | None = None
    weight: Array | None = None  # [head_dim], as the checkpoint stores it.
    scale: float | None = None  # From the model's units to the outputs' of a static core.


class Answer(NamedTuple):
    """The result in the model's units, and how it was made."""

    y: Array
    saturated: bool
    config: CoreConfig
    profile: int
    operands: Operands  # Those of the request, with the norm's multipliers as the weight.


class Layer(Protocol):
    """What rotates for one layer of a model."""

    @property
    def config(self) -> CoreConfig: ...

    def rotate(self, request: Request) -> Answer: ...
