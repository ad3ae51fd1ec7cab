"""Which of a large core's blocks takes which copy of the late reset."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, ResetInserter, Signal

from rope_hdl.gateware.lib.reset import OwnReset
from rope_hdl.plan.timing import Timing

__all__ = ["ResetRegions"]

_PORTS, _CONTROL, _STAGES = range(3)  # Places among the copies. The other stages follow.


class ResetRegions:
    """Deals out ``resets``, which are copies of the reset one cycle later.

    The registers at the ports take the first copy beside the reset itself, so that they answer a
    reset at once, and still leave it together with the rest. The control blocks and the angle
    source take only the second. Each stage of the data's path takes only copies of its own.

    A small core has no copies, and every method then returns what it was given.
    """

    def __init__(self, timing: Timing, resets: Sequence[Signal]) -> None:
        self._resets, self._copies = resets, timing.reset_copies
        self._wrapped: dict[Any, OwnReset] = {}

    @staticmethod
    def count(timing: Timing, stages: int) -> int:
        """How many copies a core with so many stages takes."""
        return _STAGES + stages * timing.reset_copies if timing.late_reset else 0

    def around(self, m: Module) -> Any:
        """``m``, where every register that has no region of its own takes both resets."""
        return ResetInserter(self._resets[_PORTS])(m) if self._resets else m

    def own(self, block: Any, *port_registers: Signal, stage: int | None = None) -> Any:
        """``block``, with only the control blocks' copy, or those of a numbered ``stage``. Its
        ``port_registers`` take both resets."""
        if not self._resets:
            return block
        # A wrapper must see every elaboration of its block, to undo what it did in the last.
        if block not in self._wrapped:
            reset, copies = self._resets[_CONTROL], []
            if stage is not None:
                reset, *copies = self._resets[_STAGES + stage * self._copies :][: self._copies]
            self._wrapped[block] = OwnReset(block, reset, port_registers, copies)
        return self._wrapped[block]
