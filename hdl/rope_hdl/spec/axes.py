"""How the pairs of a head are shared among several position axes."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from rope_hdl.errors import RopeError

__all__ = ["Axes", "AxisOrder"]


class AxisOrder(StrEnum):
    SECTIONS = "sections"  # One run of pairs for each axis.
    INTERLEAVED = "interleaved"  # Axes take turns while their sections last; axis 0 has the rest.
    AXIAL = "axial"  # Equal runs, each with the frequencies of a head of its own size.


@dataclass(frozen=True)
class Axes:
    """An order, and how many pairs each axis has. An axial order needs no sections for two axes."""

    order: AxisOrder = AxisOrder.SECTIONS
    sections: tuple[int, ...] = ()

    @property
    def repeats(self) -> int:
        """How many times the head repeats one frequency list."""
        return len(self.sections) or 2 if self.order is AxisOrder.AXIAL else 1

    def assign(self, pairs: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each pair: its axis, and its index in the frequency list."""
        index = np.arange(pairs)
        if self.order is AxisOrder.AXIAL:
            run = pairs // self.repeats
            if run * self.repeats != pairs or set(self.sections) - {run}:
                raise RopeError(f"axial RoPE needs the {pairs} pairs split evenly over its axes")
            return np.divmod(index, run)
        if self.order is AxisOrder.INTERLEAVED:
            if not self.sections:
                raise RopeError("interleaved axes need --sections, such as 24,20,20")
            turn, axis = np.divmod(index, len(self.sections))
            return np.where(turn < np.take(self.sections, axis), axis, 0), index
        sections = self.sections or (pairs,)
        if sum(sections) != pairs:
            raise RopeError(
                f"the sections {list(sections)} add up to {sum(sections)}, but the head turns "
                f"{pairs} pairs; give --sections that add up to {pairs}"
            )
        return np.repeat(np.arange(len(sections)), sections), index
