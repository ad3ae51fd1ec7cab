"""One call of a model's RoPE function, with its tensors arranged as a core takes them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from rope_hdl.spec import RopeSpec

__all__ = ["RopeCall", "floats"]

type Floats = NDArray[np.float32]


@dataclass
class RopeCall:
    """The tensors to rotate are the function's first ``arguments``, one for each of its results."""

    function: Callable[..., Any]
    arguments: dict[str, Any]
    returned: Any
    spec: RopeSpec
    tokens_first: bool

    @property
    def results(self) -> list[Any]:
        return _listed(self.returned)

    @property
    def tensors(self) -> list[Any]:
        return list(self.arguments.values())[: len(self.results)]

    def span(self, tensor: Any) -> slice:
        """Where it lies in a head. Some models pass only the part of each head that is rotated."""
        first = self.spec.rotary_offset * (tensor.shape[-1] < self.spec.head_dim)
        return slice(first, first + tensor.shape[-1])

    def as_heads(self, tensor: Any) -> Floats:
        """``[batch, tokens, heads, head_dim]``, with zeros for any part that was not passed."""
        given = floats(self._by_token(tensor))
        heads = np.zeros((*given.shape[:-1], self.spec.head_dim), np.float32)
        heads[..., self.span(tensor)] = given
        return heads

    def replaced(self, result: Any, heads: NDArray[Any]) -> Any:
        """A copy of one of the ``results`` that holds these values instead."""
        copy = result.clone()  # It keeps the device, the format and the exact rotation's gradient.
        with torch.no_grad():
            self._by_token(copy).copy_(torch.from_numpy(heads[..., self.span(result)]))
        return copy

    @cached_property
    def angles(self) -> list[tuple[Floats, Floats]]:
        """The model's own cos and sin for each of the ``tensors``, as ``[batch, tokens, pairs]``.

        Models pass them in many forms, but each one's function turns the pair (1, 0) to (cos, sin).
        """
        units = dict(zip(self.arguments, map(self._unit_pairs, self.tensors), strict=False))
        with torch.no_grad():
            turned = _listed(self.function(**self.arguments | units))
        first, second = self.spec.pair_out.T
        heads = (self.as_heads(each)[:, :, 0] for each in turned)
        return [(head[..., first], head[..., second]) for head in heads]

    def _unit_pairs(self, tensor: Any) -> Any:
        """Like ``tensor`` with one head, in which every pair is (1, 0)."""
        head = torch.zeros(self.spec.head_dim, dtype=torch.float32)
        head[self.spec.pair_in[:, 0]] = 1
        shape = (*self._by_token(tensor).shape[:2], 1, 1)
        return self._by_token(head[self.span(tensor)].repeat(shape)).to(tensor.device)

    def _by_token(self, tensor: Any) -> Any:
        return tensor if self.tokens_first else tensor.transpose(1, 2)


def floats(tensor: Any) -> Floats:
    return tensor.detach().float().cpu().numpy()


def _listed(returned: Any) -> list[Any]:
    return [returned] if isinstance(returned, torch.Tensor) else list(returned)
