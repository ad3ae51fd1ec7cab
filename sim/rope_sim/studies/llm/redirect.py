"""Sends the calls that transformers' attention modules make to their RoPE functions elsewhere.

Those functions are globals of a model's source file, which every model of the family shares. So
a stand-in takes their place, and passes on every call but those from a redirected module.
"""

import inspect
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any
from weakref import WeakSet

from rope_hdl.errors import RopeError

__all__ = ["Handler", "redirected", "rope_functions"]

# Takes the model's function, a call's arguments by name and their result. Gives the result to use.
type Handler = Callable[[Callable[..., Any], dict[str, Any], Any], Any]
type Namespace = dict[str, Any]

_FUNCTIONS = ("apply_rotary_pos_emb", "apply_rotary_pos_emb_interleave", "apply_rotary_emb")

_handlers: ContextVar[tuple[Handler, ...]] = ContextVar("handlers", default=())
_lock = threading.Lock()
_users: Counter[tuple[int, str]] = Counter()
_taken: WeakSet[Any] = WeakSet()


def rope_functions(module: Any) -> list[tuple[Namespace, str]]:
    """The RoPE functions that this module's methods name, and where they look for them."""
    methods = (
        inspect.unwrap(value)
        for kind in type(module).__mro__
        for value in vars(kind).values()
        if inspect.isfunction(value)
    )
    return [
        (method.__globals__, name)
        for method in filter(inspect.isfunction, methods)
        for name in _FUNCTIONS
        if name in method.__code__.co_names and name in method.__globals__
    ]


@contextmanager
def redirected(module: Any, handler: Handler) -> Iterator[None]:
    """``handler`` gets the RoPE calls that are made while ``module`` runs."""

    def enter(*_: Any) -> None:
        _handlers.set((*_handlers.get(), handler))

    def leave(*_: Any) -> None:
        _handlers.set(tuple(other for other in _handlers.get() if other is not handler))

    with ExitStack() as undo:
        with _lock:
            if module in _taken:
                raise RopeError("this model is patched already; leave that block first")
            _taken.add(module)
        undo.callback(_taken.discard, module)
        undo.callback(leave)  # Ctrl-C gets past even the hook that is always called.
        for namespace, name in rope_functions(module):
            undo.enter_context(_standing_in(namespace, name))
        undo.enter_context(module.register_forward_pre_hook(enter))
        undo.enter_context(module.register_forward_hook(leave, always_call=True))
        yield


@contextmanager
def _standing_in(namespace: Namespace, name: str) -> Iterator[None]:
    key = (id(namespace), name)
    with _lock:
        if not _users[key]:
            namespace[name] = _stand_in(namespace[name])
        _users[key] += 1
        original = namespace[name].__wrapped__
    try:
        yield
    finally:
        with _lock:
            _users[key] -= 1
            if not _users[key]:
                namespace[name] = original


def _stand_in(original: Callable[..., Any]) -> Callable[..., Any]:
    # With the kernels package, transformers makes the function a module.
    signature = inspect.signature(getattr(original, "forward", original))

    @wraps(original, updated=())
    def stand_in(*args: Any, **kwargs: Any) -> Any:
        own = original(*args, **kwargs)
        if not (handlers := _handlers.get()):
            return own
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return handlers[-1](original, bound.arguments, own)

    return stand_in
