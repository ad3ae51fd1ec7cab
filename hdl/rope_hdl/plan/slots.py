"""Which lane turns which pair, and in which beat.

A *slot* is one lane in one beat, and a *seat* is one of a slot's two elements. Slot ``p`` takes
the pair of element ``2p`` or ``2p + 1``, so half the elements never change beat. In the second
half of a span, that element is its pair's *second* one. The pair is left that way round, and its
sine is negated instead: the same sums, and one rank of multiplexers fewer on each side.
"""

from dataclasses import dataclass

import numpy as np

from rope_hdl.arrays import Ints
from rope_hdl.spec.rope import RopeSpec

__all__ = ["Slots", "slots"]


_COLUMN_LANES = (4, 3, 2)  # One set of control signals serves four lanes at full speed.


@dataclass(frozen=True)
class Slots:
    pair: Ints  # [beats, lanes]: the slot's pair, or -1 where it copies.
    flipped: Ints  # [beats, lanes]: 1 where the pair sits the other way round.
    reads: Ints  # [beats, 2 × lanes]: the element that each seat takes,
    writes: Ints  # and the element that it becomes.

    @property
    def lanes(self) -> int:
        return self.pair.shape[1]

    def columns(self) -> list[Slots]:
        """Groups of a few lanes that each shuffle their own elements alike, or else all lanes.

        Each group's elements are numbered as if it were a narrow core of its own.
        """
        beat, seat = np.divmod([self.reads, self.writes], 2 * self.lanes)
        for lanes in _COLUMN_LANES if self.lanes > _COLUMN_LANES[0] else ():
            count, width = self.lanes // lanes, 2 * lanes
            if self.lanes % lanes or (seat // width != np.arange(2 * self.lanes) // width).any():
                continue
            own = np.split(beat * width + seat % width, count, axis=2)
            if all(np.array_equal(part, own[0]) for part in own):
                parts = zip(
                    np.hsplit(self.pair, count), np.hsplit(self.flipped, count), strict=True
                )
                return [Slots(pair, flipped, *own[0]) for pair, flipped in parts]
        return [self]

    @property
    def reads_in_order(self) -> bool:
        """Whether the pairs arrive side by side already, so that they need no pairing network."""
        return bool((np.diff(self.reads.ravel()) == 1).all())

    @property
    def writes_in_order(self) -> bool:
        return bool((np.diff(self.writes.ravel()) == 1).all())

    @property
    def row(self) -> slice:
        """The beats that need coefficients."""
        (beats,) = np.nonzero((self.pair >= 0).any(axis=1))
        return slice(int(beats[0]), int(beats[-1]) + 1)


def slots(spec: RopeSpec, lanes: int) -> Slots:
    pair, flipped = np.full(spec.head_dim // 2, -1), np.zeros(spec.head_dim // 2, np.int64)
    reads, writes = (np.arange(spec.head_dim).reshape(-1, 2) for _ in range(2))
    for number, (source, target) in enumerate(zip(spec.pair_in, spec.pair_out, strict=True)):
        flip = int((source[0] - spec.rotary_offset) % (2 * spec.pairs // spec.blocks) % 2)
        slot, order = source[flip] // 2, [flip, 1 - flip]
        pair[slot], flipped[slot] = number, flip
        reads[slot], writes[slot] = source[order], target[order]
    beats = spec.head_dim // (2 * lanes)
    return Slots(*(array.reshape(beats, -1) for array in (pair, flipped, reads, writes)))
