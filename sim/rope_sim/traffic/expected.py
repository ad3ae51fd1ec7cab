"""What a core must give for any traffic: the streams' rules around the model's arithmetic."""

import numpy as np
from numpy.typing import NDArray

from rope_hdl.config import CoreConfig
from rope_hdl.errors import RopeError
from rope_sim import model
from rope_sim.traffic.position_beats import AXES_GIVEN, BYPASS, POSITION_RANGE
from rope_sim.traffic.streams import Beats, Response, Traffic
from rope_sim.traffic.wire import wire_bytes

__all__ = ["beat_for_each_vector", "difference", "expected", "output_beats", "timeout_cycles"]

Ints = NDArray[np.int64]


def expected(config: CoreConfig, traffic: Traffic) -> Response:
    """The output and the status, from reset. Position beats that no vector uses have no effect."""
    spec, data = config.spec, _padded(config, traffic.data)
    x = data.elements.reshape(-1, spec.head_dim)
    owners, positions, counts = _tokens(config, traffic.positions, len(x))
    beats = traffic.positions[owners]
    bypass = (beats["flags"] & BYPASS).astype(np.bool_)
    outside = np.abs(positions).max(axis=0) >= spec.context
    bad = ~bypass & (outside | (beats["profile"] >= len(spec.profiles)))

    y, saturated = np.zeros(x.shape, config.output_format.dtype), False
    copied = np.repeat(bypass, counts)
    y[copied], saturated, _ = model.copy(config, x[copied])
    # Tokens with the same profile and the same number of vectors are rotated as one tensor.
    profiles = len(spec.profiles)
    firsts, kinds = counts.cumsum() - counts, counts * profiles + beats["profile"]
    for kind in np.unique(kinds[~bypass & ~bad]).tolist():
        (count, profile), chosen = divmod(kind, profiles), ~bypass & ~bad & (kinds == kind)
        vectors = firsts[chosen, None] + np.arange(count)
        y[vectors], clipped, _ = model.rotate(config, x[vectors], positions[:, chosen], profile)
        saturated |= clipped

    short = len(data.last) > len(traffic.data.last)
    flags = {"saturated": saturated, "bad_position": bad.any(), "short_vector": short}
    status = frozenset(name for name, flag in flags.items() if flag)
    return Response(data._replace(elements=y.reshape(data.elements.shape)), status)


def beat_for_each_vector(
    config: CoreConfig, beats: NDArray[np.void], vectors: int
) -> tuple[NDArray[np.void], Ints]:
    """Position beats that say the same of the first ``vectors``, one each, and where each is from.

    Traffic in this form can be cut between any two vectors.
    """
    owners, positions, counts = _tokens(config, beats, vectors)
    # A run that passes the end of the field's range stays outside the context.
    single, positions = beats[owners], positions.clip(POSITION_RANGE.min, POSITION_RANGE.max)
    single["position"], single["axes"] = positions[0], positions[1:].T
    single["vectors"], single["further"] = 1, 0
    return np.repeat(single, counts), np.repeat(owners, counts)


def output_beats(config: CoreConfig, data: Beats) -> int:
    """How many beats come out for these."""
    return int(_frames(config, data)[1].sum())


def timeout_cycles(config: CoreConfig) -> int:
    """So many cycles with no beat on any stream mean a hang. No position takes nearly as long."""
    return (2000 + 64 * config.spec.head_dim) * config.fold


def difference(config: CoreConfig, got: Response, want: Response, first: int = 0) -> str | None:
    """The first way in which two responses differ, in words. Floats are compared as bits.

    ``first`` is the number of their first vector.
    """
    count = min(len(got.data.last), len(want.data.last))
    for name, ours, theirs in zip(("tdata", "tlast", "tuser"), got.data, want.data, strict=True):
        if not np.array_equal(a := wire_bytes(ours[:count]), b := wire_bytes(theirs[:count])):
            wrong = np.flatnonzero((a != b).any(axis=1))
            vector, beat = divmod(int(wrong[0]), config.beats)
            return (
                f"{name} differs from the model in {len(wrong):,} of {count:,} beats, first in "
                f"beat {beat} of vector {first + vector}: "
                f"{ours[wrong[0]]} for {theirs[wrong[0]]}"
            )
    if len(got.data.last) != len(want.data.last):
        return f"{len(got.data.last):,} beats came out, not {len(want.data.last):,}"
    if got.status != want.status:
        return f"the status is {sorted(got.status)}, not {sorted(want.status)}"
    return None


def _frames(config: CoreConfig, data: Beats) -> tuple[Ints, Ints]:
    """The length of each frame in beats: as given, and rounded up to whole vectors.

    A frame ends with ``tlast``. Whatever follows the final ``tlast`` counts as one more.
    """
    lengths = np.diff(np.flatnonzero(data.last) + 1, prepend=0, append=len(data.last))
    if lengths[-1] % config.beats:
        raise RopeError("the data stops inside a vector: finish it, or end it with tlast")
    return lengths, lengths + -lengths % config.beats


def _padded(config: CoreConfig, data: Beats) -> Beats:
    """Fill every vector that ``tlast`` cuts short with zeros, and move ``tlast`` to its end."""
    lengths, whole = _frames(config, data)
    ends, padding = whole.cumsum(), whole - lengths
    places = np.arange(len(data.last)) + np.repeat(padding.cumsum() - padding, lengths)
    padded = Beats(*(np.zeros((ends[-1], *column.shape[1:]), column.dtype) for column in data))
    padded.elements[places], padded.user[places] = data.elements, data.user
    padded.last[ends[:-1] - 1] = True
    return padded


def _tokens(config: CoreConfig, beats: NDArray[np.void], vectors: int) -> tuple[Ints, Ints, Ints]:
    """Each position that ``vectors`` reach: its beat's index, ``[axes, tokens]``, its vectors."""
    kept = np.flatnonzero(beats["vectors"])
    beats = beats[kept]
    per_token = beats["vectors"].astype(np.int64)
    covered = np.minimum(per_token * (beats["further"].astype(np.int64) + 1), vectors)
    if covered.sum() < vectors:
        raise RopeError(f"the position beats cover {covered.sum():,} of {vectors:,} vectors")
    used = np.diff(np.minimum(covered.cumsum(), vectors), prepend=0)
    tokens = -(-used // per_token)
    owner = np.repeat(np.arange(len(beats)), tokens)
    step = np.arange(len(owner)) - (tokens.cumsum() - tokens)[owner]
    beats, first = beats[owner], beats["position"][owner]
    others = np.where(beats["flags"] & AXES_GIVEN, beats["axes"].T, first)
    counts = np.minimum(per_token[owner], used[owner] - step * per_token[owner])
    return kept[owner], np.vstack([first, others]) + step, counts
