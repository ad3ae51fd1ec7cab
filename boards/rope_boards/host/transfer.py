"""A tensor as the bodies of requests, and the bodies of their replies as results."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_boards.protocol.frames import RECORD_VECTORS, Sizes
from rope_boards.protocol.headers import header_of
from rope_hdl.config import CoreConfig, Quantize
from rope_hdl.errors import CheckFailed
from rope_sim.model import Operands, Rotated
from rope_sim.traffic import Traffic, pack_elements, to_ints, unpack_outputs, wire_bytes
from rope_sim.traffic.side_rows import RULES

__all__ = ["Transfer"]

# A frame has this many bytes of records, unless one vector needs more. Five frames fit the board's
# buffer, and the framing takes under 2%.
_FRAME_BYTES = 800
# Each frame repeats the rows that it needs, so those with rows are as long as lets two fit.
_FRAME_BYTES_WITH_ROWS = 2000


class Transfer:
    """The way of ``x[tokens, heads, head_dim]`` through a board that holds just ``config``.

    The board resets its core between requests, so each one has all the scales, angles and weights
    that its vectors need. Any request can therefore be lost and sent again.
    ``done`` counts the vectors that have come back.
    """

    def __init__(
        self,
        config: CoreConfig,
        x: NDArray[Any],
        positions: NDArray[np.int64],  # [axes, tokens]
        profile: int,
        operands: Operands,
    ) -> None:
        self._config, self._sizes, self._x = config, Sizes(config), x
        self._positions, self._profile, self._operands = positions, profile, operands
        self._vectors = x.reshape(-1, x.shape[2])
        self._y = np.empty(self._vectors.shape, config.output_format.dtype)
        self._exponents = np.empty(len(self._y), np.int8)
        self._spans: list[slice] = []  # Each request's vectors.
        self.done, self.total = 0, len(self._y)

    def bodies(self) -> Iterator[bytes]:
        first = 0
        while first < self.total:
            records = self._records(first)
            self._spans.append(slice(first, first := records[-1].stop))
            yield self._body(records)

    def receive(self, number: int, body: bytes) -> None:
        """Take the reply to request ``number``."""
        config, span = self._config, self._spans[number]
        count, data_bytes = span.stop - span.start, config.output_beat_bits // 8
        if len(body) != count * self._sizes.vector_out:
            raise CheckFailed(
                f"the board gave {len(body)} bytes for {count} vectors; load it again"
            )
        beats = np.frombuffer(body, np.uint8).reshape(-1, self._sizes.beat_out)
        self._y[span] = unpack_outputs(config, beats[:, :data_bytes]).reshape(count, -1)
        if config.quantize is Quantize.DYNAMIC:
            self._exponents[span] = beats[:: config.beats, data_bytes].view(np.int8)
        self.done += count

    def result(self, saturated: bool) -> Rotated:
        shape, dynamic = self._x.shape, self._config.quantize is Quantize.DYNAMIC
        exponents = self._exponents.reshape(shape[:2]) if dynamic else None
        return Rotated(self._y.reshape(shape), saturated, exponents)

    def _records(self, first: int) -> list[slice]:
        """The vectors of each record in the request that starts with vector ``first``."""
        sizes, heads, records = self._sizes, self._x.shape[1], list[slice]()
        room = _FRAME_BYTES_WITH_ROWS if sizes.rows else _FRAME_BYTES
        vector = max(sizes.vector_in, sizes.vector_out)  # So that the reply is no longer either.
        while first < self.total:
            follow = self._rows_in(len(records))
            room -= sizes.header + sum(compress(sizes.rows, follow))
            fitting = max(room // vector, 0 if records else 1)
            if not (count := min(fitting, heads - first % heads, RECORD_VECTORS)):
                break
            records.append(slice(first, first + count))
            first, room = first + count, room - count * vector
        return records

    def _rows_in(self, record: int) -> list[bool]:
        """Whether a request's record has each stream's row. One that all share is in the first."""
        return [not (record and RULES[side.name].shared) for side in self._config.side_streams]

    def _body(self, records: list[slice]) -> bytes:
        config, tokens = self._config, [each.start // self._x.shape[1] for each in records]
        positions, operands = self._positions[:, tokens], self._operands.of_tokens(tokens)
        # With one vector for each record, this gives the records' position beats and rows.
        traffic = Traffic.of_tensor(config, self._x[tokens, :1], positions, self._profile, operands)
        traffic.positions["vectors"] = [each.stop - each.start for each in records]
        streams = zip(traffic.side_beats(config), self._sizes.rows, strict=True)
        rows, parts = [iter(raw.reshape(-1, size)) for raw, size in streams], []
        for number, beat in enumerate(to_ints(wire_bytes(traffic.positions))):
            follow = self._rows_in(number)
            parts += [
                header_of(self._sizes, beat, follow),
                *(next(row).tobytes() for row in compress(rows, follow)),
                pack_elements(self._vectors[records[number]], config.input_format.stride).tobytes(),
            ]
        return b"".join(parts)
