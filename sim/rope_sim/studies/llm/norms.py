"""Finds what Q or K was before a model's QK norm, so that a core can do that norm too.

Models name their norms differently, and some layers normalise without rotating. So no norm is
switched off. Each one's input and output are noted, and a tensor that reaches RoPE is traced to the
norm that made it. As with the model's own RoPE, that norm's result then serves only as the check.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

__all__ = ["NormInputs"]


class NormInputs(threading.local):
    """The calls of norms in the attention module that this thread is running."""

    def __init__(self) -> None:
        self._calls: list[tuple[Any, Any, Any]] = []

    @contextmanager
    def watching(self, attention: Any) -> Iterator[None]:
        with ExitStack() as undo:
            for child in attention.children():
                if "Norm" in type(child).__name__:
                    undo.enter_context(child.register_forward_hook(self._note))
            undo.enter_context(attention.register_forward_hook(self._forget, always_call=True))
            yield

    def before(self, tensor: Any) -> tuple[Any, Any] | None:
        """The input and any weights of the norm whose output is ``tensor``, in the same order."""
        for norm, given, result in self._calls:
            if result.ndim == tensor.ndim:
                for axes in ((1, 1), (1, 2)):  # Tokens and heads may have changed places since.
                    if tensor.is_set_to(result.transpose(*axes)):
                        return given.transpose(*axes), getattr(norm, "weight", None)
        return None

    def _note(self, norm: Any, args: Any, result: Any) -> None:
        self._calls += [(norm, given, result) for given in args[:1]]

    def _forget(self, *_: Any) -> None:
        self._calls.clear()
