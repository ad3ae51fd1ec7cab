"""All that goes into a core and comes out of it. A *beat* is one transfer on a stream."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_hdl.config import CoreConfig
from rope_hdl.interface.position_beat import MAX_VECTORS
from rope_sim.model import NO_OPERANDS, Operands, Rotated
from rope_sim.traffic.position_beats import (
    AXES_GIVEN,
    LOAD_WEIGHTS,
    POSITION_RANGE,
    PositionBeat,
    checked_scale,
    position_dtype,
)
from rope_sim.traffic.side_rows import RULES, Side, given_rows, rows_of
from rope_sim.traffic.wire import Bytes, pack_rows

__all__ = ["Beats", "Pauses", "Response", "Traffic"]


class Beats(NamedTuple):
    """Beats of the input or the output stream."""

    elements: NDArray[Any]  # [beats, 2 × lanes]
    last: NDArray[np.bool_]
    user: NDArray[np.uint64]

    @classmethod
    def of(cls, config: CoreConfig, x: NDArray[Any]) -> Beats:
        """Whole vectors, with ``tlast`` on the final beat alone."""
        elements = x.reshape(-1, 2 * config.lanes)
        last = np.zeros(len(elements), np.bool_)
        last[-1:] = True
        return cls(elements, last, np.zeros(len(elements), np.uint64))

    def select(self, index: Any) -> Beats:
        return Beats(*(column[index] for column in self))


class Traffic(NamedTuple):
    """All that goes into a core."""

    positions: NDArray[np.void]  # Of `position_dtype`.
    data: Beats
    side: Side = {}  # noqa: RUF012  No traffic is changed in place.

    @classmethod
    def of(
        cls,
        config: CoreConfig,
        beats: Iterable[PositionBeat],
        x: NDArray[Any],
        *,
        cos: ArrayLike | None = None,
        sin: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Traffic:
        """Position beats, whole vectors in ``config.input_format.dtype``, and the side streams.

        ``cos`` and ``sin`` are ``[rows, pairs]``, and ``weights`` is ``[rows, head_dim]``.
        """
        records = np.array([beat.record(config) for beat in beats], position_dtype(config))
        return cls(records, Beats.of(config, x), given_rows(config, cos, sin, weights))

    @classmethod
    def of_tensor(
        cls,
        config: CoreConfig,
        x: NDArray[Any],
        positions: ArrayLike,
        profile: int = 0,
        operands: Operands = NO_OPERANDS,
    ) -> Traffic:
        """``x[tokens, heads, head_dim]`` at ``positions[tokens]`` or ``[axes, tokens]``.

        Its first beat loads any weights, so it does not depend on what the core took before it.
        """
        (tokens, heads, _), axes = x.shape, config.spec.axes
        # A position too large for its field must stay outside the context, not wrap into it.
        by_axis = np.broadcast_to(np.asarray(positions, np.int64), (axes, tokens))
        by_axis = by_axis.clip(POSITION_RANGE.min, POSITION_RANGE.max)
        counts = np.diff([*range(0, heads, MAX_VECTORS), heads])
        records = np.zeros((tokens, len(counts)), position_dtype(config))
        records["position"], records["axes"] = by_axis[0, :, None], by_axis[1:].T[:, None]
        records["vectors"], records["profile"] = counts, profile
        records["flags"] = AXES_GIVEN * (axes > 1)
        if config.position_beat.scaled:
            records["scale"] = checked_scale(config, operands.scale)
        records["flags"][:1, :1] |= LOAD_WEIGHTS * config.position_beat.weighted
        owners = np.repeat(np.arange(tokens), len(counts))
        side = {s.name: RULES[s.name].encode(s, operands, owners) for s in config.side_streams}
        return cls(records.ravel(), Beats.of(config, x), side)

    def side_beats(self, config: CoreConfig) -> list[Bytes]:
        """``tdata`` for each of ``config.side_streams``."""
        return [pack_rows(stream, rows_of(stream, self.side)) for stream in config.side_streams]


class Response(NamedTuple):
    """All that comes out of a core. ``status`` holds those of `STATUS_BITS` that are set."""

    data: Beats
    status: frozenset[str]

    def tensor(self, config: CoreConfig, shape: tuple[int, ...]) -> Rotated:
        """The output as ``[tokens, heads, head_dim]``, with any exponents from ``tuser``."""
        exponents = None
        if config.output_user_bits > config.user_bits:
            above = self.data.user[:: config.beats] >> config.user_bits
            exponents = above.astype(np.uint8).view(np.int8).reshape(shape[:-1])
        return Rotated(self.data.elements.reshape(shape), "saturated" in self.status, exponents)


@dataclass(frozen=True, kw_only=True)
class Pauses:
    """The chance, each cycle, that an input stream idles or that the output stalls."""

    positions: float = 0.0
    data: float = 0.0
    output: float = 0.0
    side: float = 0.0  # Each side stream has this chance, and idles by itself.
    seed: int = 0
