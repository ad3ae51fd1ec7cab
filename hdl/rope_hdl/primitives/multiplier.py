"""One DSP block as a registered multiplier."""

from typing import Any

from amaranth import ClockSignal, Instance, Module, Shape, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.config import Target
from rope_hdl.pipeline import Pipeline

__all__ = ["Multiplier"]


class Multiplier(wiring.Component):
    """``p = a × b``, exact, three enabled cycles later. Operands are up to 18 bits, signed or not.

    Yosys packs no registers into an inferred MULT18X18D, which halves its clock, so the ``ecp5``
    form instantiates the block. The third register is in the fabric: the way out of the block is
    too long to share a cycle with an adder. The iCE40's DSP is reached through `DotProduct`.
    """

    operand_bits = 18
    latency = 3
    dsps = 1

    en: Signal
    a: Signal
    b: Signal
    p: Signal

    def __init__(self, target: Target, a: Shape, b: Shape) -> None:
        assert max(a.width, b.width) <= self.operand_bits
        self._target = target
        product = Shape(a.width + b.width, a.signed or b.signed)
        super().__init__({"en": In(1, init=1), "a": In(a), "b": In(b), "p": Out(product)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe = Pipeline(m, self.en)
        if self._target is not Target.ECP5:
            product = pipe.reg("product", pipe.reg("a_1", self.a) * pipe.reg("b_1", self.b))
            # Without `keep`, synth_ice40 -dsp packs this register into the next adder's DSP as
            # well as into this one, and a multiplier vanishes.
            product.attrs["keep"] = 1
            m.d.comb += self.p.eq(pipe.reg("landed", product))
            return m

        a, b, p = Signal(18, name="a_pins"), Signal(18, name="b_pins"), Signal(36, name="p_pins")
        m.d.comb += [a.eq(self.a), b.eq(self.b), self.p.eq(pipe.reg("landed", p))]
        registers = ("INPUTA", "INPUTB", "OUTPUT")
        m.submodules.dsp = Instance(
            "MULT18X18D",
            *(("p", f"REG_{register}_CLK", "CLK0") for register in registers),
            *(("i", f"A{n}", a[n]) for n in range(18)),
            *(("i", f"B{n}", b[n]) for n in range(18)),
            *(("i", f"C{n}", 0) for n in range(18)),
            *(("o", f"P{n}", p[n]) for n in range(36)),
            i_CLK0=ClockSignal(),
            i_CE0=self.en,
            i_RST0=0,
            i_SIGNEDA=int(self.a.shape().signed),
            i_SIGNEDB=int(self.b.shape().signed),
            i_SOURCEA=0,
            i_SOURCEB=0,
        )
        return m
