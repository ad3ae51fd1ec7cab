"""What the side streams' rows mean. To the players and the drivers they are only words."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_hdl.arrays import Ints
from rope_hdl.config import Angles, CoreConfig
from rope_hdl.errors import RopeError
from rope_hdl.interface.side_streams import ANGLE_FRACTION_BITS, ANGLES, WEIGHTS, SideStream
from rope_sim.model import Operands
from rope_sim.model.given import angle_words
from rope_sim.traffic.position_beats import BYPASS, KEY_WEIGHTS, LOAD_WEIGHTS
from rope_sim.traffic.tokens import Tokens
from rope_sim.traffic.wire import Rows

__all__ = [
    "RULES",
    "Side",
    "angle_rows",
    "checked_floats",
    "given_rows",
    "rows_in_use",
    "rows_of",
    "weight_rows",
]

type Side = Mapping[str, Rows]  # Each side stream's rows, by its name.


def angle_rows(cos: NDArray[np.floating], sin: NDArray[np.floating]) -> Rows:
    """The rows for ``cos[rows, pairs]`` and ``sin[rows, pairs]``."""
    pairs = np.stack([angle_words(cos), angle_words(sin)], axis=-1)
    return pairs.astype(np.int32).reshape(len(cos), 2 * cos.shape[1])


def weight_rows(weights: NDArray[np.floating]) -> Rows:
    """The rows for ``weights[rows, head_dim]``."""
    return weights.astype(np.float32).view(np.int32)


def checked_floats(name: str, values: ArrayLike, shape: tuple[int | str, ...]) -> NDArray[Any]:
    """``values`` as an array, if they are finite in FP32. A word in ``shape`` is any length."""
    wanted = f"{name} must be numbers of shape [{', '.join(map(str, shape))}]"
    try:
        given = np.asarray(values)
    except ValueError:
        raise RopeError(f"{wanted}, with rows of one length") from None
    sized = all(isinstance(n, str) or n == m for n, m in zip(shape, given.shape, strict=False))
    if not (sized and given.ndim == len(shape) and np.can_cast(given.dtype, float, "same_kind")):
        raise RopeError(f"{wanted}, not {given.dtype} {list(given.shape)}")
    with np.errstate(over="ignore"):
        if not np.isfinite(given.astype(np.float32, copy=False)).all():
            raise RopeError(f"{name} must be finite, and within FP32's range")
    return given


def given_rows(
    config: CoreConfig,
    cos: ArrayLike | None = None,
    sin: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Side:
    """The rows that a caller gives as numbers, checked. None is no rows."""
    spec, side = config.spec, {}
    if cos is not None or sin is not None:
        if config.angles is not Angles.INPUT:
            raise RopeError("only a core with --angles input takes cos and sin")
        if cos is None or sin is None:
            raise RopeError("give both cos and sin")
        cos = checked_floats("cos", cos, ("rows", spec.pairs))
        side[ANGLES] = angle_rows(cos, checked_floats("sin", sin, cos.shape))
    if weights is not None:
        if not config.qk_norm:
            raise RopeError("only a core with --qk-norm takes weights")
        side[WEIGHTS] = weight_rows(checked_floats("weights", weights, ("rows", spec.head_dim)))
    return side


class Rule(NamedTuple):
    """How a core reads one side stream."""

    takes: Callable[[Tokens], NDArray[np.bool_]]  # Which tokens take a row.
    # Tokens with the same value here use the latest row that one of them took.
    store: Callable[[Tokens], NDArray[np.bool_]]
    initial: int  # Each word of a store after a reset.
    # A tensor's rows, given the token that each of its position beats is for.
    encode: Callable[[SideStream, Operands, Ints], Rows]
    decode: Callable[[Operands, Rows], Operands]  # Adds what a tensor's rows hold, one a token.
    shared: bool  # Whether all the tokens of a tensor have one row.


def _encode_angles(stream: SideStream, operands: Operands, tokens: Ints) -> Rows:
    if operands.cos is None or operands.sin is None:
        raise RopeError("a core with --angles input needs cos and sin")
    return angle_rows(operands.cos, operands.sin)[tokens]


def _decode_angles(operands: Operands, rows: Rows) -> Operands:
    values = rows * 2.0**-ANGLE_FRACTION_BITS
    return operands._replace(cos=values[:, 0::2], sin=values[:, 1::2])


def _encode_weights(stream: SideStream, operands: Operands, tokens: Ints) -> Rows:
    weight = np.ones(stream.row_words) if operands.weight is None else operands.weight
    return weight_rows(weight[None])[: len(tokens)]


RULES = {
    ANGLES: Rule(
        takes=lambda tokens: ~tokens.flag(BYPASS),
        store=lambda tokens: tokens.flag(0),
        initial=0,
        encode=_encode_angles,
        decode=_decode_angles,
        shared=False,
    ),
    WEIGHTS: Rule(
        takes=lambda tokens: tokens.flag(LOAD_WEIGHTS) & (tokens.steps == 0),
        store=lambda tokens: tokens.flag(KEY_WEIGHTS),
        initial=int(weight_rows(np.ones(1))[0]),
        encode=_encode_weights,
        decode=lambda operands, rows: operands._replace(weight=rows[0].view(np.float32)),
        shared=True,
    ),
}


def rows_of(stream: SideStream, side: Side) -> Rows:
    """One stream's rows. A stream that ``side`` leaves out has none."""
    return side.get(stream.name, np.zeros((0, stream.row_words), np.int32))


def rows_in_use(stream: SideStream, side: Side, tokens: Tokens) -> tuple[Rows, Ints]:
    """The stream's rows, with a store's initial one first, and which of them each token uses.

    A token that is not turned uses none, and is given the first.
    """
    rule, rows = RULES[stream.name], rows_of(stream, side)
    takes, store = rule.takes(tokens), rule.store(tokens)
    taken = takes.cumsum() * takes
    latest = (np.maximum.accumulate(taken * (store == which)) for which in (True, False))
    index = np.where(store, *latest) * tokens.turned
    if (needed := index.max(initial=0)) > len(rows):
        raise RopeError(f"{stream.port} has {len(rows):,} rows, and these vectors need {needed:,}")
    return np.insert(rows, 0, rule.initial, axis=0), index
