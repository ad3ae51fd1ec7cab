"""Whole tensors through the model, in pieces that stay in the processor's cache."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_hdl.arithmetic.conversion import Quantize
from rope_hdl.arrays import Ints
from rope_hdl.config import CoreConfig
from rope_hdl.spec.rope import RopeSpec
from rope_sim.model import converting
from rope_sim.model.cos_sin import coefficients
from rope_sim.model.lanes import rotate_pairs
from rope_sim.model.norm import normalised
from rope_sim.model.operands import NO_OPERANDS, Operands, Rotated
from rope_sim.model.rounding import rounded

__all__ = ["copy", "rotate"]


_PIECE = 1 << 17  # Elements rotated at a time. With fewer, threads mostly wait for the GIL.
_COEFFICIENTS = 1 << 16  # Coefficients computed at a time.


def rotate(
    config: CoreConfig,
    x: NDArray[Any],
    positions: ArrayLike,
    profile: int = 0,
    operands: Operands = NO_OPERANDS,
) -> Rotated:
    """What the core gives for ``x[tokens, heads, head_dim]`` in ``config.input_format.dtype``.

    ``positions`` is ``[tokens]`` or ``[axes, tokens]``. Tokens outside the context give zeros.
    """
    spec, (tokens, heads, _) = config.spec, x.shape
    by_axis = np.broadcast_to(np.asarray(positions, np.int64), (spec.axes, tokens))
    in_context = config.in_context(by_axis)
    places, turn = _Places(spec), _turn_directly if config.conversion.direct else _turn_converting
    y, saturated = np.empty(x.shape, config.output_format.dtype), False
    exponents = np.empty((tokens, heads), np.int8) if config.quantize is Quantize.DYNAMIC else None
    batch, piece = _COEFFICIENTS // spec.pairs, max(1, _PIECE // max(1, heads * spec.head_dim))

    for first in range(0, tokens, batch):
        rows = slice(first, first + batch)
        reached = by_axis[:, rows] * in_context[rows]
        cos, sin = coefficients(config, spec.profiles[profile], reached, operands.of_tokens(rows))
        for start in range(0, len(cos), piece):
            part = slice(start, start + piece)
            source, out = x[rows][part], y[rows][part]
            if not (keep := in_context[rows][part]).all():
                source = np.where(keep[:, None, None], source, x.dtype.type(0))
            done = turn(config, places, source, cos[part, None], sin[part, None], operands, out)
            out[~keep] = 0  # A negative weight has left -0.
            saturated |= done.saturated
            if exponents is not None and done.exponents is not None:
                exponents[rows][part] = done.exponents
    return Rotated(y, saturated, exponents)


def copy(config: CoreConfig, x: NDArray[Any], operands: Operands = NO_OPERANDS) -> Rotated:
    """What the core gives for bypassed vectors, which are still scaled and converted."""
    if config.conversion.copies_bits:
        return Rotated(x.copy(), False)
    if not config.conversion.direct:
        with np.errstate(invalid="ignore"):
            return rounded(config, converting.copied(config, x, operands.scale))
    one, zero = np.array(config.arithmetic.identity), np.array(0)
    y, _, saturated = rotate_pairs(config, x, np.zeros_like(x), one, zero)
    return Rotated(y.astype(config.output_format.dtype), saturated > 0)


class _Places:
    """Where in a vector the pairs are read and written, and what lies outside their span."""

    def __init__(self, spec: RopeSpec) -> None:
        self.reads, self.writes = (
            [_as_slice(column) for column in pairs.T] for pairs in (spec.pair_in, spec.pair_out)
        )
        ends = slice(0, spec.rotary_offset), slice(spec.rotary_offset + spec.rotary_dim, None)
        self.outside = [end for end in ends if range(spec.head_dim)[end]]


def _turn_directly(
    config: CoreConfig,
    places: _Places,
    x: NDArray[Any],
    cos: Ints,
    sin: Ints,
    operands: Operands,
    out: NDArray[Any],
) -> Rotated:
    a, b = (x[..., columns] for columns in places.reads)
    a, b, clipped = rotate_pairs(config, a, b, cos, sin)
    out[..., places.writes[0]], out[..., places.writes[1]] = a, b
    for rest in places.outside:
        out[..., rest], saturated, _ = copy(config, x[..., rest])
        clipped += saturated
    return Rotated(out, clipped > 0)


@np.errstate(invalid="ignore")  # An infinity makes its pair NaN.
def _turn_converting(
    config: CoreConfig,
    places: _Places,
    x: NDArray[Any],
    cos: Ints,
    sin: Ints,
    operands: Operands,
    out: NDArray[Any],
) -> Rotated:
    if config.qk_norm:
        x = normalised(config, x, operands.weight)
    exact, pair = np.empty(x.shape), [x[..., columns] for columns in places.reads]
    results = converting.rotated(config, pair[0], pair[1], cos, sin, operands.scale)
    for columns, result in zip(places.writes, results, strict=True):
        exact[..., columns] = result

    # Each of these is where some elements are copied to, and those elements.
    copies: list[tuple[Any, Any]] = [((..., rest), x[..., rest]) for rest in places.outside]
    if (still := (cos == config.arithmetic.identity) & (sin == 0)).any():
        tokens, _, pairs = np.nonzero(still)
        for columns, elements in zip(config.spec.pair_out.T, pair, strict=True):
            copies.append(((tokens, ..., columns[pairs]), elements[tokens, :, pairs]))
    bits = config.conversion.copies_bits
    for index, elements in copies:
        exact[index] = 0 if bits else converting.copied(config, elements, operands.scale)
    done = rounded(config, exact)
    out[:] = done.y
    for index, elements in copies * bits:
        out[index] = elements
    return done


def _as_slice(indices: NDArray[np.int64]) -> slice | NDArray[np.int64]:
    """Evenly spaced indices as a slice, which NumPy takes without a copy."""
    steps = set(np.diff(indices).tolist())
    return slice(indices[0], indices[-1] + 1, steps.pop()) if len(steps) == 1 else indices
