"""Searches of a whole tensor that need little memory."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rope_hdl.arrays import Array

__all__ = ["BLOCK", "first_bad", "peak"]


BLOCK = 1 << 16  # Elements whose temporaries stay in the processor's cache.


def peak(x: Array) -> float:
    """The largest finite magnitude."""
    wide = (np.abs(part.astype(np.float64)) for part in _parts(x))
    return max((float(part.max(initial=0, where=np.isfinite(part))) for part in wide), default=0)


def first_bad(x: Array, is_bad: Callable[[Array], Array]) -> str | None:
    """The first bad element's index and value, in words."""
    seen = 0
    for part in _parts(x):
        if (bad := is_bad(part)).any():
            index = np.unravel_index(seen + int(bad.argmax()), x.shape)
            return f"x[{', '.join(map(str, index))}] is {x[index]}"
        seen += len(part)
    return None


def _parts(x: Array) -> Iterator[Array]:
    """All of ``x`` in C order, a little at a time."""
    flags: Any = ["external_loop", "buffered", "zerosize_ok"]
    yield from np.nditer(x, flags, order="C", buffersize=BLOCK)
