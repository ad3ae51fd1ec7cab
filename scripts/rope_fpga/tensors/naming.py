"""Which of a file's tensors is ``x``, and which holds its positions."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rope_hdl.arrays import Array
from rope_hdl.errors import RopeError

__all__ = ["Contents", "Header", "Positions"]


# The usual names of positions, in two ranks. transformers passes both `position_ids` and
# `cache_position`, which differ where a batch is padded, and turns by the first.
_START = "start_pos"
_RANKS = (("positions", "position_ids"), ("cache_position", "input_pos", _START))
_USUAL = {name for rank in _RANKS for name in rank}
# `arr_1` is what `np.savez(file, x, positions)` writes.
_SUGGESTIVE = re.compile(r"(^|[^a-z])pos|seq_?lens|offset|^arr_1$", re.IGNORECASE)


class Header(NamedTuple):
    integers: bool
    shape: tuple[int, ...]


class Positions(NamedTuple):
    name: str
    values: Array  # A single number is the first token's position.


@dataclass(frozen=True)
class Contents:
    """An open file. ``header`` and ``read`` take one of its ``names``."""

    path: str | Path
    names: Collection[str]
    header: Callable[[str], Header]
    read: Callable[[str], Array]
    set_aside: Collection[str] = ()

    def without(self, names: Collection[str]) -> Contents:
        """The same file, but for some tensors that are known to be something else."""
        aside = [name for name in self.names if name in names]
        return replace(self, names=[n for n in self.names if n not in aside], set_aside=aside)

    def x_name(self, wanted: str | None, positions_name: str | None) -> str:
        """``wanted``; by default ``x``, or the only tensor besides the positions."""
        others = [name for name in self.names if name not in _USUAL and name != positions_name]
        return self._present(wanted or (others[0] if len(others) == 1 else "x"), "--tensor")

    def positions(self, wanted: str | None) -> Positions | None:
        """The tensor ``wanted``; by default the one with a usual name, if there is one."""
        if wanted:
            return self._read_positions(self._present(wanted, "--positions-tensor"))
        for rank in _RANKS:
            if found := [self._read_positions(name) for name in rank if name in self.names]:
                for other in found[1:]:
                    if not _agree(found[0].values, other.values):
                        raise RopeError(
                            f"{self.path} holds both {found[0].name!r} and {other.name!r}, and "
                            "they differ; choose one with --positions-tensor"
                        )
                return found[0]
        return None

    def only_positions(self, wanted: str | None) -> Positions:
        """The positions in a file of their own, where a lone tensor may have any name."""
        lone = next(iter(self.names)) if len(self.names) == 1 else None
        if not (found := self.positions(wanted or lone)):
            raise RopeError(
                f"{self.path} holds no tensor called 'positions'; name one with "
                f"--positions-tensor: {self._listed()}"
            )
        return found

    def refuse_possible_positions(self, x_name: str) -> None:
        """Tokens are counted from 0 only if no other tensor could hold their positions."""
        x = self.header(x_name)
        for name in self.names:
            if name != x_name and (_SUGGESTIVE.search(name) or _fits(self.header(name), x)):
                raise RopeError(
                    f"{self.path} holds {name!r} but no 'positions'. If that tensor is the "
                    "positions, rename it or name it with --positions-tensor; if not, give "
                    "--start 0 to count the tokens from 0"
                )

    def _read_positions(self, name: str) -> Positions:
        values = self.read(name)
        if name == _START and values.size != 1:
            raise RopeError(
                f"{name} in {self.path} has shape {list(values.shape)}, and a start is one number; "
                "save each token's position as 'positions'"
            )
        return Positions(name, values.reshape(()) if name == _START else values)

    def _present(self, name: str, option: str) -> str:
        if name not in self.names:
            raise RopeError(
                f"{self.path} holds no tensor called {name!r}; name one with {option}: "
                f"{self._listed()}"
            )
        return name

    def _listed(self) -> str:
        names = [*self.names, *self.set_aside]
        return ", ".join(map(repr, names[:20])) + ", ..." * (len(names) > 20) or "it is empty"


def _agree(first: Array, second: Array) -> bool:
    if first.ndim == 0 or second.ndim == 0:
        return np.array_equal(first.ravel()[:1], second.ravel()[:1])
    return np.array_equal(first.squeeze(), second.squeeze())


def _fits(other: Header, x: Header) -> bool:
    """Whether ``other`` has the form of a start, or of a position for each token of ``x``."""
    more_vectors = x.integers and (
        other.shape == x.shape or (len(other.shape) > 2 and other.shape[-1:] == x.shape[-1:])
    )
    if not other.integers or more_vectors:
        return False
    sizes = {*x.shape[:-1], math.prod(x.shape[:-2])} - {1}
    return math.prod(other.shape) <= 3 or bool(sizes.intersection(other.shape))
