"""What a core must give for any traffic: the streams' rules around the model's arithmetic."""

from collections.abc import Iterator

import numpy as np

from rope_hdl.arithmetic.conversion import VECTOR_EXPONENTS
from rope_hdl.arrays import Ints
from rope_hdl.config import CoreConfig
from rope_hdl.errors import RopeError
from rope_sim import model
from rope_sim.traffic.position_beats import BYPASS, LOAD_WEIGHTS, POSITION_RANGE
from rope_sim.traffic.side_rows import RULES, rows_in_use, rows_of
from rope_sim.traffic.streams import Beats, Response, Traffic
from rope_sim.traffic.tokens import Tokens, tokens_of
from rope_sim.traffic.wire import wire_bytes

__all__ = ["beat_for_each_vector", "difference", "expected", "output_beats", "timeout_cycles"]


def expected(config: CoreConfig, traffic: Traffic) -> Response:
    """The output and the status, from reset. Position beats that no vector uses have no effect."""
    data = _padded(config, traffic.data)
    x = data.elements.reshape(-1, config.spec.head_dim)
    tokens = tokens_of(config, traffic.positions, len(x))
    firsts, bypass = tokens.counts.cumsum() - tokens.counts, tokens.flag(BYPASS)

    y, saturated = np.zeros(x.shape, config.output_format.dtype), False
    exponents = np.full(len(x), VECTOR_EXPONENTS[0], np.int8)
    for chosen, operands in _tensors(config, traffic, tokens):
        vectors = firsts[chosen, None] + np.arange(tokens.counts[chosen[0]])
        if bypass[chosen[0]]:
            done = model.copy(config, x[vectors], operands)
        else:
            profile = int(tokens.profiles[chosen[0]])
            done = model.rotate(config, x[vectors], tokens.positions[:, chosen], profile, operands)
        y[vectors], saturated = done.y, saturated or done.saturated
        if done.exponents is not None:
            exponents[vectors] = done.exponents

    user = data.user
    if config.output_user_bits > config.user_bits:
        above = exponents.view(np.uint8).astype(np.uint64) << config.user_bits
        user = user | np.repeat(above, config.beats)
    short = len(data.last) > len(traffic.data.last)
    flags = {"saturated": saturated, "bad_position": tokens.bad.any(), "short_vector": short}
    status = frozenset(name for name, flag in flags.items() if flag)
    return Response(Beats(y.reshape(data.elements.shape), data.last, user), status)


def beat_for_each_vector(config: CoreConfig, traffic: Traffic, first: int, end: int) -> Traffic:
    """Position beats and rows that say the same of the vectors from ``first`` to before ``end``.

    Each vector has a beat and rows of its own, so what came before ``first`` no longer matters.
    The data is handed on as it is.
    """
    tokens = tokens_of(config, traffic.positions, end)
    each = np.repeat(np.arange(len(tokens.counts)), tokens.counts)[first:]
    # A run that passes the end of the field's range stays outside the context.
    positions = tokens.positions[:, each].clip(POSITION_RANGE.min, POSITION_RANGE.max)
    beats = tokens.beats[each]
    beats["position"], beats["axes"] = positions[0], positions[1:].T
    beats["vectors"], beats["further"] = 1, 0
    beats["flags"] |= LOAD_WEIGHTS * config.position_beat.weighted
    singles, side = tokens_of(config, beats, len(beats)), {}
    for stream in config.side_streams:
        rows, index = rows_in_use(stream, traffic.side, tokens)
        side[stream.name] = rows[index[each[RULES[stream.name].takes(singles)]]]
    return Traffic(beats, traffic.data, side)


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
    padded = Beats._make(np.zeros((ends[-1], *each.shape[1:]), each.dtype) for each in data)
    padded.elements[places], padded.user[places] = data.elements, data.user
    padded.last[ends[:-1] - 1] = True
    return padded


def _tensors(
    config: CoreConfig, traffic: Traffic, tokens: Tokens
) -> Iterator[tuple[Ints, model.Operands]]:
    """Groups of good tokens that the model can take as one tensor, each with its operands."""
    keys = [tokens.counts, np.where(tokens.turned, tokens.profiles, -1), tokens.scales.view("i4")]
    sources = []
    for stream in config.side_streams:
        rule, given = RULES[stream.name], len(rows_of(stream, traffic.side))
        if (taken := rule.takes(tokens).sum()) > given:
            raise RopeError(f"{stream.port} has {given:,} rows, and these beats take {taken:,}")
        rows, index = rows_in_use(stream, traffic.side, tokens)
        sources.append((rule, rows, index))
        if rule.shared:
            alike: dict[bytes, int] = {}
            keys.append(np.array([alike.setdefault(r.tobytes(), len(alike)) for r in rows])[index])
    order = np.lexsort(keys)
    order = order[~tokens.bad[order]]
    starts = np.flatnonzero(np.diff(np.array(keys)[:, order]).any(axis=0)) + 1
    for chosen in filter(len, np.split(order, starts)):
        operands = model.Operands(scale=float(tokens.scales[chosen[0]]))
        for rule, rows, index in sources:
            operands = rule.decode(operands, rows[index[chosen]])
        yield chosen, operands
