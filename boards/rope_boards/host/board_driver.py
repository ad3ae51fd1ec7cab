"""A board, as the host's programs see it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_boards.host.link import Link
from rope_boards.host.transfer import Transfer
from rope_boards.protocol.frames import Command, Status
from rope_boards.protocol.identity import Identity
from rope_hdl.config import CoreConfig
from rope_hdl.errors import CheckFailed, RopeError
from rope_sim.engines import checked_operands, checked_positions
from rope_sim.model import NO_OPERANDS, Operands, Rotated

__all__ = ["Driver"]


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
        by_axis = checked_positions(config, x, positions, profile)
        if not config.in_context(by_axis).all():
            raise RopeError(f"position {np.abs(by_axis).max():,} is outside the board's context")
        operands = checked_operands(config, len(x), operands)

        # Lanes change no result, but they set the beats to which rows and exponents are fitted.
        held = replace(config, lanes=self.identity.lanes)
        transfer, saturated = Transfer(held, x, by_axis, profile, operands), False
        for number, body, status in self._link.exchange(Command.ROTATE, transfer.bodies()):
            self.status = status
            self._check_status()
            transfer.receive(number, body)
            saturated |= Status.SATURATED in status
            if progress:
                progress(transfer.done, transfer.total)
        return transfer.result(saturated)

    def _check_status(self) -> None:
        if Status.STUCK in self.status:
            fault = "core has stopped, or its PLL is not locked"
        elif Status.PASSED not in self.status:
            fault = "self-test failed: its results differ from the model's"
        else:
            return
        raise CheckFailed(f"the board's {fault}. Check its supply, or build with a lower --clock")
