"""One iCE40 DSP block, which multiplies and adds."""

from typing import Any

from amaranth import Cat, Const, Instance, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.lib.pipeline import Pipeline

__all__ = ["MultiplyAdd", "extended", "mac16"]

_IDLE_PINS = """
CLK CE AHOLD BHOLD CHOLD DHOLD IRSTTOP IRSTBOT ORSTTOP ORSTBOT OLOADTOP OLOADBOT ADDSUBTOP ADDSUBBOT
OHOLDTOP OHOLDBOT CI ACCUMCI SIGNEXTIN
"""


def extended(x: Value) -> Value:
    """``x`` as 16 bits. Yosys would trim plain copies of the sign from the operand's register, and
    then not pack it. A shift hides them until after that, and leaves no logic."""
    if len(x) == 16:
        return x
    return Cat(x, Const(0xFFFF) >> Cat(Const(0, 4), ~x[-1]))[:16]


def mac16(
    m: Module, pipe: Pipeline, n: int, x: Value, k: Value, addend: Value, *, signed: bool = True
) -> Signal:
    """A register of the low 32 bits of ``x·k + addend``. ``x`` may be ``signed``; ``k`` is not.

    ``synth_ice40 -dsp`` rewrites every SB_MAC16, even one that is instantiated: it clears the
    block's registers and its subtract input, and then packs in what it finds around it. So the
    instance is a bare multiplier, and its adder and result register stand outside in just the form
    that Yosys packs. ``x`` and ``k`` must be registers, which it packs too.
    """
    product = Signal(32, name=f"product_{n}")
    m.submodules[f"dsp_{n}"] = Instance(
        "SB_MAC16",
        *(("i", pin, 0) for pin in _IDLE_PINS.split()),
        p_A_SIGNED=int(signed),
        p_B_SIGNED=0,
        p_TOPOUTPUT_SELECT=3,  # The 16×16 product.
        p_BOTOUTPUT_SELECT=3,
        i_A=x,
        i_B=k,
        i_C=Const(0, 16),
        i_D=Const(0, 16),
        o_O=product,
    )
    result = pipe.reg(f"sum_{n}", (product + addend)[:32])
    # Keeps the register whole, and out of the next block, so that it packs into this one.
    result.attrs["keep"] = 1
    return result


class MultiplyAdd(wiring.Component):
    """Computes ``total = x·k + addend`` exactly, in one DSP block, for an addend of any width.

    Members
    -------
    en : the enable.
    x, k : the signed and the unsigned operand.
    addend : signed, and wanted ``addend_delay`` cycles after the operands.
    total : the sum, ``latency`` enabled cycles after the operands.
    """

    latency = 2
    addend_delay = 1
    dsps = 1

    en: Signal
    x: Signal
    k: Signal
    addend: Signal
    total: Signal

    def __init__(self, x_bits: int, addend: Shape) -> None:
        super().__init__({
            "en": In(1, init=1),
            "x": In(signed(x_bits)),
            "k": In(16),
            "addend": In(addend),
            "total": Out(signed(max(x_bits + 16, addend.width) + 1)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, addend = Pipeline(m, self.en), Signal(32, name="addend_low")
        m.d.comb += addend.eq(self.addend)
        x, k = pipe.reg("x_held", extended(self.x)), pipe.reg("k_held", self.k)
        low = mac16(m, pipe, 0, x, k, addend)

        # The product is under 2^31 in size, and has the sign of x. So it leaves two candidates for
        # the sum's bits from 31 up, and the block's bit 31 tells which.
        lesser = self.addend.shift_right(31) - pipe.reg("negative", self.x[-1])
        odd, even = pipe.reg("if_odd", lesser >> 1), pipe.reg("if_even", lesser + 1 >> 1)
        m.d.comb += self.total.eq(Cat(low, Mux(low[-1], odd, even)))
        return m
