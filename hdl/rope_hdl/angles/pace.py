"""How fast rows must come, and so how large the angle source is."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rope_hdl import tables
from rope_hdl.config import Angles, CoreConfig
from rope_hdl.pairing.plan import Slots
from rope_hdl.products import shortest_interval

__all__ = ["Pace", "pace"]


@dataclass(frozen=True, kw_only=True)
class Pace:
    """A row is made in ``steps``, one every ``interval`` cycles, by ``units`` side by side."""

    interval: int
    pair: NDArray[np.int64]  # [steps, units]: the pair that each unit makes, or -1 for none.
    flipped: NDArray[np.int64]  # [steps, units]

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


def pace(config: CoreConfig, slots: Slots) -> Pace:
    """The smallest source that makes a row while ``heads`` vectors pass, and no slower than that
    size allows."""
    pair, flipped = slots.pair[slots.row], slots.flipped[slots.row]
    budget, lanes = config.spec.heads * config.beats, config.lanes
    units = min(n for n in range(1, lanes + 1) if lanes % n == 0 and pair.size <= n * budget)
    interval, each = 1, budget // (2 * pair.size)
    if each and config.angles is Angles.PHASE:
        serial = [config.residual_bits] + [config.gain_bits + 1] * config.multiplies_gain
        phase = shortest_interval(config.target, tables.frequency_width(config), 2 * each)
        others = [shortest_interval(config.target, width, each) for width in serial]
        interval = 2 * max(-(-phase // 2), *others)
    return Pace(interval=interval, pair=pair.reshape(-1, units), flipped=flipped.reshape(-1, units))
