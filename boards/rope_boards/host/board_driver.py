"""A board, as the host's programs see it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_boards.host.link import Link
from rope_boards.protocol.frames import RECORD_VECTORS, Command, Sizes, Status
from rope_boards.protocol.identity import Identity
from rope_hdl.config import CoreConfig
from rope_hdl.errors import CheckFailed, RopeError
from rope_sim.model.operands import NO_OPERANDS, Operands, Rotated
from rope_sim.traffic import unpack_outputs

__all__ = ["Driver"]

# A frame has this many bytes of records, unless one vector is longer. Five frames fit the board's
# buffer, and the framing takes under 2%.
_FRAME_BYTES = 800


class Driver:
    """``identity`` is what the board holds, and ``status`` is from its latest reply."""

    def __init__(self, link: Link) -> None:
        self._link = link
        ((_, body, self.status),) = link.exchange(Command.INFO, [b""])
        self.identity = Identity.unpack(body)

    def self_test(self) -> None:
        """Run it again. Raises `CheckFailed` unless it passes."""
        ((_, _, self.status),) = self._link.exchange(Command.SELF_TEST, [b""])
        self._check_status()

    def check(self, config: CoreConfig) -> None:
        """Raise `RopeError` unless the board's core gives the same results as ``config``."""
        held = self.identity
        if differences := held.differences(Identity.of(config, held.board)):
            raise RopeError(
                f"the board holds another core, built for {held.model!r}, with "
                f"{'; '.join(differences)}. Give the options that it was built with, "
                "or build it again with these"
            )

    def rotate(
        self,
        config: CoreConfig,
        x: NDArray[Any],
        positions: ArrayLike,
        profile: int = 0,
        operands: Operands = NO_OPERANDS,
        progress: Callable[[int, int], None] | None = None,
    ) -> Rotated:
        """What `rope_sim.model.rotate` gives, from the board. Positions must be in the context."""
        self.check(config)
        self._check_status()
        sizes, (tokens, heads, head_dim) = Sizes(config), x.shape
        by_token = np.broadcast_to(np.asarray(positions, np.int64), (config.spec.axes, tokens)).T
        if (reach := np.abs(by_token).max(initial=0)) >= config.spec.context:
            raise RopeError(f"position {reach:,} is outside the board's context")

        vectors = x.reshape(tokens * heads, head_dim)
        step = max(1, _FRAME_BYTES // (sizes.header + sizes.vector_in))
        bodies = (
            _records(sizes, vectors[first : first + step], first, heads, by_token, profile)
            for first in range(0, len(vectors), step)
        )
        y, saturated, done = np.empty(vectors.shape, config.output_format.dtype), False, 0
        for number, body, status in self._link.exchange(Command.ROTATE, bodies):
            self.status = status
            self._check_status()
            rows = y[number * step :][:step]
            if len(body) != len(rows) * sizes.vector_out:
                raise CheckFailed(
                    f"the board gave {len(body)} bytes for {len(rows)} vectors; load it again"
                )
            rows[:] = unpack_outputs(config, np.frombuffer(body, np.uint8)).reshape(rows.shape)
            saturated |= Status.SATURATED in self.status
            done += len(rows)
            if progress:
                progress(done, len(vectors))
        return Rotated(y.reshape(x.shape), saturated)

    def _check_status(self) -> None:
        if Status.STUCK in self.status:
            fault = "core has stopped, or its PLL is not locked"
        elif Status.PASSED not in self.status:
            fault = "self-test failed: its results differ from the model's"
        else:
            return
        raise CheckFailed(f"the board's {fault}. Check its supply, or build with a lower --clock")


def _records(
    sizes: Sizes,
    vectors: NDArray[Any],
    first: int,
    heads: int,
    by_token: NDArray[np.int64],
    profile: int,
) -> bytes:
    """A request's body for ``vectors``, which start at number ``first`` of the tensor's."""
    parts = []
    while len(vectors):
        token, head = divmod(first, heads)
        count = min(len(vectors), heads - head, RECORD_VECTORS)
        axes = (
            int(axis).to_bytes(sizes.position, "little", signed=True) for axis in by_token[token]
        )
        parts += [bytes([profile << 4 | count]), *axes, vectors[:count].tobytes()]
        vectors, first = vectors[count:], first + count
    return b"".join(parts)
