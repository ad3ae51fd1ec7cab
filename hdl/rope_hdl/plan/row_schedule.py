"""How fast rows of coefficients must come, and so how large the angle source is.

A *row* is cos and sin for every pair at one position.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rope_hdl.config import Angles, CoreConfig
from rope_hdl.plan.slots import Slots

__all__ = ["RowSchedule", "row_schedule"]


@dataclass(frozen=True, kw_only=True)
class RowSchedule:
    """A row is made in ``steps``, one every ``interval`` cycles. In each step, each of the source's
    ``units`` makes the coefficients of one pair.

    The row cache stores them in *words*, each for one beat of one column, or of as many columns as
    the units serve at once. The words are numbered in slot order, and come in ``word_order``.
    """

    interval: int
    pair: NDArray[np.int64]  # [steps, units]: the pair that each unit makes, or -1 for none.
    flipped: NDArray[np.int64]  # [steps, units]: 1 where that pair's sine is negated.
    lanes: int
    word_order: tuple[int, ...]

    @property
    def steps(self) -> int:
        return self.pair.shape[0]

    @property
    def units(self) -> int:
        return self.pair.shape[1]

    @property
    def cycles(self) -> int:
        return self.steps * self.interval

    @property
    def outputs(self) -> int:
        """Coefficients made at once. A source with time to spare makes cos, and then sin."""
        return 2 * self.units if self.interval == 1 else 1

    @property
    def output_interval(self) -> int:
        return max(self.interval // 2, 1)


def row_schedule(config: CoreConfig, slots: Slots) -> RowSchedule:
    """The slowest source that makes a row while ``heads`` vectors pass."""
    pair, flipped = slots.pair[slots.row], slots.flipped[slots.row]
    token_cycles, lanes = config.token_cycles, config.lanes
    units = min(n for n in range(1, lanes + 1) if lanes % n == 0 and pair.size <= n * token_cycles)
    coefficient_cycles = token_cycles // (2 * pair.size) if config.angles is not Angles.TABLE else 0
    word = math.lcm(units, slots.columns()[0].lanes)
    pair, flipped = pair.reshape(-1, word), flipped.reshape(-1, word)
    order = np.arange(len(pair))
    if config.angles is Angles.INPUT:
        # Given pairs come in natural order, so each word is written when its last pair has come.
        last = pair.max(axis=1)
        order = np.lexsort([last, last < 0])
        coefficient_cycles = min(coefficient_cycles, 1)  # A slower rounder would be no smaller.
    return RowSchedule(
        interval=max(2 * coefficient_cycles, 1),
        pair=pair[order].reshape(-1, units),
        flipped=flipped[order].reshape(-1, units),
        lanes=lanes,
        word_order=tuple(order.tolist()),
    )
