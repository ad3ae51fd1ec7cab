"""One DSP block as a registered multiplier."""

from typing import Any

from amaranth import Module, ResetSignal, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.lib.pipeline import Pipeline

__all__ = ["InferredMultiplier", "Multiplier", "lasting_one"]


def lasting_one(bit: Value) -> Value:
    """1, even for an undefined ``bit``, as logic that outlasts the packing of DSP blocks."""
    return ResetSignal() | ~(ResetSignal() & bit)


class Multiplier(wiring.Component):
    """``p = a × b``, exact, in one DSP block.

    Two of its three registers are the block's own. The third is in the fabric, because the way out
    of the block is too long to share a cycle with an adder.

    Members
    -------
    en : the enable.
    a, b : the operands, each signed or not, and no wider than the block takes.
    p : their product, ``latency`` enabled cycles later.
    """

    latency = 3
    dsps = 1

    en: Signal
    a: Signal
    b: Signal
    p: Signal

    def __init__(self, a: Shape, b: Shape) -> None:
        product = Shape(a.width + b.width, a.signed or b.signed)
        super().__init__({"en": In(1, init=1), "a": In(a), "b": In(b), "p": Out(product)})


class InferredMultiplier(Multiplier):
    """A registered multiplier, for synthesis to put into a DSP block."""

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe = Pipeline(m, self.en)
        product = pipe.reg("product", pipe.reg("a_held", self.a) * pipe.reg("b_held", self.b))
        # synth_ice40 -dsp packs the last register wrongly unless it has an enable: into two DSP
        # blocks at once, or into one while it also stays outside. So its enable has a term that is
        # always 1, and that vanishes only later in synthesis.
        # A `keep` would do too, but it holds the register out of every other vendor's DSP block.
        always = lasting_one(self.a[0])
        m.d.comb += self.p.eq(Pipeline(m, self.en & always).reg("product_out", product))
        return m
