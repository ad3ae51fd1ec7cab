"""Which axis is which. Everything becomes ``[batch, tokens, heads, head_dim]``, without a copy."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from rope_fpga.tensors.size_limit import check_size
from rope_hdl.arrays import Array
from rope_hdl.errors import RopeError
from rope_hdl.formats import FORMATS
from rope_hdl.spec import RopeSpec

__all__ = ["as_array", "by_token", "check_order", "pieces", "positions_by_axis", "rows_by_token"]


def as_array(name: str, values: Any) -> Array:
    """Real numbers, from an array or from anything that NumPy can make one of."""
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise RopeError(f"cannot make a NumPy array of {name}: {error}") from error
    if array.dtype.kind not in "iuf" and all(array.dtype != f.dtype for f in FORMATS.values()):
        raise RopeError(f"{name} holds {array.dtype}; give floats, or integers of up to 64 bits")
    check_size(name, array.shape)
    return array


def by_token(x: Array, head_dim: int, *, heads_first: bool) -> Array:
    """A view of ``x`` as ``[batch, tokens, heads, head_dim]``."""
    if not 1 <= x.ndim <= 4:
        order = "heads, tokens" if heads_first else "tokens, heads"
        raise RopeError(
            f"x has shape {list(x.shape)}; give [{order}, {head_dim}], with or without a batch axis"
        )
    if (width := x.shape[-1]) != head_dim:
        fused = f"reshape it to [..., {width // head_dim}, {head_dim}], or "
        raise RopeError(
            f"x has shape {list(x.shape)}, but this core's heads have {head_dim} elements; "
            f"{fused if width and width % head_dim == 0 else ''}check --model and --head-dim"
        )
    if x.ndim < 3:  # One token's heads, or one head's tokens.
        return np.expand_dims(np.atleast_2d(x), (0, 1 if heads_first else 2))
    batched = x if x.ndim == 4 else x[None]
    return batched.swapaxes(1, 2) if heads_first else batched


def check_order(shape: tuple[int, ...], head_counts: tuple[int, ...], heads: int) -> None:
    """Refuse ``[..., tokens, heads, head_dim]`` if the model's counts suggest the other order.

    ``head_counts`` are its query and key/value heads, and ``heads`` is the core's ``--heads``.
    """
    if len(shape) < 3 or not head_counts or 0 in shape:
        return
    query, shared = head_counts
    usual = {query, shared, query + shared, query + 2 * shared, heads}  # Alone, or fused.
    first, second = shape[-3:-1]
    # A lone token, as in decoding, also looks like the lone key/value head of some models.
    if first in usual and first != second and (second not in usual or second == 1):
        raise RopeError(
            f"x has shape {list(shape)}, and this model has {query} query heads and {shared} "
            f"key/value heads, so the heads may come first. Give --heads-first for {first} heads "
            f"of {second:,} tokens, as in transformers, or --tokens-first for {first} tokens of "
            f"{second:,} heads"
        )


def positions_by_axis(
    given: Any, shape: tuple[int, ...], spec: RopeSpec, *, heads_first: bool
) -> Array:
    """Whole numbers that broadcast to ``[axes, batch, tokens]``. A lone number is a start."""
    batch, tokens, heads, _ = shape
    positions = as_array("positions", given)
    if positions.dtype.kind not in "iu":
        _check_whole(positions)
    if positions.ndim == 0:
        # A start that NumPy's integers cannot hold is left as it is, to be refused as too far.
        start = int(positions) if abs(int(positions)) < 1 << 62 else float(positions)
        return (start + np.arange(tokens))[None, None]

    *leading, length = positions.shape
    readings: list[tuple[int, ...]] = []
    if length == tokens and len(leading) <= 2:
        ways = {(*leading, 1, 1)[:2], (1, 1, *leading)[-2:]}
        readings = [way for way in ways if way[0] in (1, spec.axes) and way[1] in (1, batch)]
    if len(readings) > 1:
        raise RopeError(
            f"positions of shape {list(positions.shape)} could be one row for each axis or for "
            f"each sequence of the batch; give [{spec.axes}, 1, {tokens}] or [1, {batch}, {tokens}]"
        )
    if not readings:
        forms = [[tokens], *[[batch, tokens]] * (batch > 1)]
        forms += [[spec.axes, *form] for form in forms] * (spec.axes > 1)
        raise RopeError(
            f"positions has shape {list(positions.shape)}, but x has {tokens:,} tokens of "
            f"{heads:,} heads and the core has {spec.axes} position "
            f"{'axis' if spec.axes == 1 else 'axes'}; give {' or '.join(map(str, forms))}"
            + _other_order(length, shape, heads_first)
        )
    return positions.reshape(*readings[0], tokens)


def rows_by_token(name: str, rows: Array, shape: tuple[int, ...], heads_first: bool) -> Array:
    """A view of a row for each token, in each sequence or in all, as ``[batch, tokens, row]``."""
    batch, tokens, heads, _ = shape
    *leading, length, width = np.atleast_2d(rows).shape
    if length != tokens or leading not in ([], [1], [batch]):
        forms = [[tokens, width], *[[batch, tokens, width]] * (batch > 1)]
        raise RopeError(
            f"{name} has shape {list(rows.shape)}, but x has {tokens:,} tokens of {heads:,} heads; "
            f"give {' or '.join(map(str, forms))}{_other_order(length, shape, heads_first)}"
            + f". If it is a table by position, give {name}[positions]"
            * (length > tokens and length != heads)
        )
    return np.broadcast_to(rows, (batch, tokens, width))


def pieces(shape: tuple[int, ...], elements: int) -> Iterator[tuple[slice, ...]]:
    """Indices that cut an array into blocks of at most ``elements``, or of one vector."""
    *outer, size = shape
    cuts: list[list[slice]] = []
    for length in reversed(outer):
        step = max(1, min(length, elements // size))
        cuts.insert(0, [slice(first, first + step) for first in range(0, length, step)])
        size *= max(length, 1)
    return product(*cuts)


def _other_order(length: int, shape: tuple[int, ...], heads_first: bool) -> str:
    """Advice, where something that should be as long as the tokens is as long as the heads."""
    _, tokens, heads, _ = shape
    other = "--tokens-first" if heads_first else "--heads-first"
    swapped = length == heads != tokens
    return f"; if tokens and heads are the other way round, give {other}" * swapped


def _check_whole(positions: Array) -> None:
    with np.errstate(invalid="ignore"):
        bad = ~np.isfinite(positions) | (positions != np.floor(positions))
    if bad.any():
        raise RopeError(
            f"positions must be whole numbers, not {positions[bad].flat[0]}; for position "
            "interpolation, keep them whole and use --scaling linear,factor=N"
        )
