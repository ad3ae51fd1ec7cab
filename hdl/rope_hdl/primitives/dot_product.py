"""Two chained iCE40 DSP blocks."""

from typing import Any

from amaranth import Cat, ClockSignal, Instance, Module, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.pipeline import Pipeline

__all__ = ["DotProduct"]


class DotProduct(wiring.Component):
    """``total = offset ± x[0]·k[0] ± x[1]·k[1]``, exact, four enabled cycles later.

    ``x`` is signed and ``k`` unsigned; ``subtract`` picks the signs. ``offset`` is from -1 to
    2^15 - 1, which keeps the first block's sum within its 32 bits, and is wanted two cycles after
    the operands. Both additions happen inside the blocks. The second block uses one more of its
    own registers, so it meets the first one's result with no delay in the fabric.

    nextpnr times neither block's inside, so a register separates every multiply from its adder.
    """

    latency = 4
    offset_delay = 2
    dsps = 2

    en: Signal
    x: list[Signal]
    k: list[Signal]
    subtract: list[Signal]
    offset: Signal
    total: Signal

    def __init__(self) -> None:
        super().__init__({
            "en": In(1, init=1),
            "x": In(signed(16)).array(2),
            "k": In(16).array(2),
            "subtract": In(1).array(2),
            "offset": In(signed(32)),
            "total": Out(signed(33)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe = Pipeline(m, self.en)

        def accumulate(n: int, addend: Value) -> Signal:
            result = Signal(32, name=f"sum_{n}")
            subtract = pipe.delay(f"subtract_{n}", self.subtract[n], 2 + n)
            idle = "AHOLD BHOLD CHOLD DHOLD IRSTTOP IRSTBOT ORSTTOP ORSTBOT OLOADTOP OLOADBOT"
            idle += " OHOLDTOP OHOLDBOT CI ACCUMCI SIGNEXTIN"
            m.submodules[f"dsp_{n}"] = Instance(
                "SB_MAC16",
                *(("i", pin, 0) for pin in idle.split()),
                p_A_SIGNED=1,
                p_A_REG=1,
                p_B_REG=1,
                p_TOP_8x8_MULT_REG=n,
                p_BOT_8x8_MULT_REG=n,
                p_PIPELINE_16x16_MULT_REG1=n,
                p_PIPELINE_16x16_MULT_REG2=1,
                p_TOPADDSUB_LOWERINPUT=2,  # The 16×16 product,
                p_BOTADDSUB_LOWERINPUT=2,
                p_TOPADDSUB_UPPERINPUT=1,  # with C:D,
                p_BOTADDSUB_UPPERINPUT=1,
                p_TOPADDSUB_CARRYSELECT=2,  # as one 32-bit sum,
                p_TOPOUTPUT_SELECT=1,  # registered.
                p_BOTOUTPUT_SELECT=1,
                i_CLK=ClockSignal(),
                i_CE=self.en,
                i_A=self.x[n],
                i_B=self.k[n],
                i_C=addend[16:],
                i_D=addend[:16],
                i_ADDSUBTOP=subtract,
                i_ADDSUBBOT=subtract,
                o_O=result,
            )
            return result

        first = accumulate(0, self.offset)
        second = accumulate(1, first)

        # Bit 32: terms of one sign keep it, and terms of opposite signs cannot overflow.
        first_sign = pipe.reg("first_sign", first[-1])
        term_sign = pipe.delay("term_sign", self.x[1][-1] ^ self.subtract[1], self.latency)
        sign = first_sign & term_sign | (first_sign | term_sign) & second[-1]
        m.d.comb += self.total.eq(Cat(second, sign))
        return m
