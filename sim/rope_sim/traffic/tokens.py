"""What position beats ask for, position by position. Each position's vectors are a *token*."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rope_hdl.arrays import Ints
from rope_hdl.config import Angles, CoreConfig
from rope_hdl.errors import RopeError
from rope_sim.traffic.position_beats import AXES_GIVEN, BYPASS, usable_scales

__all__ = ["Tokens", "covered_vectors", "tokens_of"]

type Bools = NDArray[np.bool_]


class Tokens(NamedTuple):
    """Every member has an entry for each token."""

    owners: Ints  # The index of its position beat.
    beats: NDArray[np.void]  # That beat.
    steps: Ints  # How many of that beat's tokens come before it.
    positions: Ints  # [axes, tokens]
    counts: Ints  # Its vectors.
    profiles: Ints
    scales: NDArray[np.float32]
    bad: Bools  # Whether its outputs are zeros, for its position, its profile or its scale.

    def flag(self, mask: int) -> Bools:
        return (self.beats["flags"] & mask).astype(np.bool_)

    @property
    def turned(self) -> Bools:
        return ~self.bad & ~self.flag(BYPASS)


def covered_vectors(beats: NDArray[np.void]) -> Ints:
    """How many vectors each position beat is for."""
    return beats["vectors"].astype(np.int64) * (beats["further"].astype(np.int64) + 1)


def tokens_of(config: CoreConfig, beats: NDArray[np.void], vectors: int) -> Tokens:
    """The tokens that the first so many ``vectors`` belong to."""
    kept = np.flatnonzero(beats["vectors"])
    beats = beats[kept]
    per_token = beats["vectors"].astype(np.int64)
    covered = np.minimum(covered_vectors(beats), vectors)
    if covered.sum() < vectors:
        raise RopeError(f"the position beats cover {covered.sum():,} of {vectors:,} vectors")
    used = np.diff(np.minimum(covered.cumsum(), vectors), prepend=0)
    tokens = -(-used // per_token)
    owner = np.repeat(np.arange(len(beats)), tokens)
    step = np.arange(len(owner)) - (tokens.cumsum() - tokens)[owner]
    beats, first = beats[owner], beats["position"][owner]
    others = np.where(beats["flags"] & AXES_GIVEN, beats["axes"].T, first)
    positions = np.vstack([first, others]) + step
    counts = np.minimum(per_token[owner], used[owner] - step * per_token[owner])

    profiles = beats["profile"].astype(np.int64) * (config.angles is not Angles.INPUT)
    scales = beats["scale"] if config.position_beat.scaled else np.ones(len(beats), np.float32)
    known = config.in_context(positions) & (profiles < len(config.spec.profiles))
    bad = ~usable_scales(scales) | ~known & (beats["flags"] & BYPASS == 0)
    return Tokens(kept[owner], beats, step, positions, counts, profiles, scales, bad)
