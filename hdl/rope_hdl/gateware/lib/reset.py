"""The reset of a large core, which passes through a register on its way to most blocks."""

from collections.abc import Iterable
from typing import Any

from amaranth import Elaboratable, Fragment, Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from rope_hdl.gateware.lib.hierarchy import fragments

__all__ = ["LateReset", "OwnReset"]


class LateReset(wiring.Component):
    """Repeats its clock domain's reset one cycle later.

    Members
    -------
    copies : equal copies of the late reset, one for each region of the core.
    """

    copies: list[Signal]

    def __init__(self, count: int) -> None:
        super().__init__({"copies": Out(1, init=1).array(count)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # The reset sets every copy, and the next cycle clears it. As the copies are equal, the
        # term below is always 0. It stops synthesis from merging them into one slow net.
        for n, copy in enumerate(self.copies):
            m.d.sync += copy.eq(copy & ~self.copies[n - 1])
        return m


class OwnReset(Elaboratable):
    """``block``, with its ``sync`` registers reset by ``reset`` in place of the clock domain's.

    The ``spared`` registers are left as they are, with the domain's reset. Any ``copies`` of
    ``reset`` are dealt to the block's submodules, so that no one net has to reach them all.

    A second clock domain would say the same, but its clock would have to be a copy, which
    Amaranth's simulator runs a step late. So this marks the registers as reset-less, once it has
    given them the new reset.
    """

    def __init__(
        self,
        block: Elaboratable,
        reset: Signal,
        spared: Iterable[Signal] = (),
        copies: Iterable[Signal] = (),
    ) -> None:
        self._block, self._reset, self._spared = block, reset, list(spared)
        self._copies = list(copies)
        self._marked: list[Signal] = []

    def elaborate(self, platform: Any) -> Fragment:
        _mark(self._marked, reset_less=False)  # The block's ports outlive an earlier elaboration.
        _mark(self._spared, reset_less=True)
        self._marked, fragment = [], Fragment.get(self._block, platform)
        for n, (copy, (part, *naming)) in enumerate(
            zip(self._copies, fragment.subfragments, strict=False)
        ):
            fragment.subfragments[n] = (self._with_reset(part, copy), *naming)
        fragment = self._with_reset(fragment, self._reset)
        _mark(self._spared, reset_less=False)
        return fragment

    def _with_reset(self, fragment: Fragment, reset: Signal) -> Any:
        changed: Any = ResetInserter(reset)(fragment)
        registers = [
            register
            for part in fragments(changed)
            for statement in part.statements.get("sync", ())
            for register in statement._lhs_signals()
            if not register.reset_less
        ]
        _mark(registers, reset_less=True)
        self._marked += registers
        return changed


def _mark(registers: list[Signal], *, reset_less: bool) -> None:
    for register in registers:
        register._reset_less = reset_less
