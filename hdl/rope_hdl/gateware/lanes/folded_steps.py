"""The order in which folded lanes work through a beat."""

from typing import Any

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.signatures import Bundle
from rope_hdl.plan.folding import Folding

__all__ = ["FoldCounter", "fold_step_signature"]


def fold_step_signature(folding: Folding) -> wiring.Signature:
    """Which ``output`` of the pair is being made, from which ``digit`` of the coefficients and, in
    a lane with one multiplier, which ``element``. ``last`` pulses in an output's last step, and
    ``first`` is high in its first step and between beats. ``common`` pulses in the step that makes
    a product for both outputs, if there is one."""
    return wiring.Signature({
        "output": Out(1),
        "digit": Out(range(folding.digits)),
        "element": Out(1),
        "first": Out(1),
        "last": Out(1),
        "common": Out(1),
    })  # fmt: skip


class FoldCounter(wiring.Component):
    """Counts through the steps of one beat: by element, then by digit, and then by output.

    Members
    -------
    start : pulses in the cycle before the first step, which may be the last step of another beat.
    o : the step.
    """

    start: Signal
    o: Bundle

    def __init__(self, folding: Folding) -> None:
        self._folding = folding
        super().__init__({"start": In(1), "o": Out(fold_step_signature(folding))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        o, digits = self.o, self._folding.digits
        running = Signal()

        start = self.start
        if self._folding.common_product:
            m.d.sync += o.common.eq(self.start)
            start = o.common

        digit_ends: Value = running
        if self._folding.elements_in_turn:
            m.d.sync += o.element.eq(running & ~o.element)
            digit_ends = o.element

        top_digit: Value = Const(1)
        if digits > 1:
            top_digit = Signal(name="top_digit")
            following = o.digit + 1
            with m.If(digit_ends):
                m.d.sync += top_digit.eq(o.digit == digits - 2)
                wraps_alone = not digits & (digits - 1)
                m.d.sync += o.digit.eq(following if wraps_alone else Mux(top_digit, 0, following))

        first = Signal(init=1)
        m.d.comb += [o.last.eq(digit_ends & top_digit), o.first.eq(first)]
        m.d.sync += [
            first.eq(o.last | ~running),
            o.output.eq(o.output ^ o.last),
            running.eq(start | running & ~(o.last & o.output)),
        ]
        return m
