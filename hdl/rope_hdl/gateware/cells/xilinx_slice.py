"""AMD's DSP slice, the DSP48E1 of user guide UG479.

On UltraScale and UltraScale+, Vivado puts a DSP48E2 (UG579) in its place. That slice reads 27 bits
of A where this one reads 25, and its pre-adder has 27 bits too. So operands are sign-extended over
all of their pins, and no sum may rely on wrapping at 25 bits. Then both give the same results.
"""

from amaranth import ClockSignal, Const, Instance, Module, Signal, Value, signed

from rope_hdl.families.xilinx import XILINX

__all__ = ["DspSlice", "fits"]

# OPMODE: the X and Y multiplexers take the product, and the Z multiplexer takes the addend.
_PRODUCT_AND_C, _PRODUCT_AND_PCIN = 0b011_01_01, 0b001_01_01
# ALUMODE.
_Z_PLUS_PRODUCT, _Z_MINUS_PRODUCT = 0b0000, 0b0011
# INMODE: what the multiplier's wide operand is.
_A_ALONE, _D_PLUS_A, _D_MINUS_A = 0b00000, 0b00100, 0b01100

_RESETS = "A ALLCARRYIN ALUMODE B C CTRL D INMODE M P"
_UNUSED_INPUTS = {"ACIN": 30, "BCIN": 18, "CARRYCASCIN": 1, "MULTSIGNIN": 1}


def fits(wide: Value, narrow: Value) -> bool:
    """Whether the multiplier takes these operands. An unsigned one needs a pin for its sign."""
    wide_bits, narrow_bits = (len(value) + (not value.shape().signed) for value in (wide, narrow))
    return wide_bits <= XILINX.dsp.ports[1] and narrow_bits <= XILINX.dsp.ports[0]


class DspSlice:
    """Adds a slice to ``m`` that computes ``p = addend ± (d ± a) × b``, or that without ``d``.

    Every register loads while ``en`` is high. ``a`` and ``b`` pass through ``a_cycles`` and
    ``b_cycles`` registers, at most 2. ``d`` passes through as many as ``a``, at most 1. The
    pre-adder, the multiplier and the post-adder each take one more cycle. The addend is read a
    cycle before ``p`` has the result.

    The addend is a value, or another slice, whose result then comes over the dedicated cascade.
    A slice can be the addend of only one other.
    """

    def __init__(
        self,
        m: Module,
        name: str,
        *,
        en: Value,
        a: Value,
        b: Value,
        a_cycles: int = 1,
        b_cycles: int = 1,
        d: Value | None = None,
        subtract_a: bool = False,
        addend: Value | int | DspSlice = 0,
        subtract_product: bool = False,
    ) -> None:
        assert fits(a, b) if d is None else fits(d + a, b) and a_cycles < 2
        self.p = Signal(signed(48), name=f"{name}_p")
        self._cascade = Signal(48, name=f"{name}_cascade")

        def pins(port: str, value: Value | int, width: int) -> Value:
            if isinstance(value, int):
                return Const(value, width)
            if len(value) == width:
                return value
            extended = Signal(width, name=f"{name}_{port}")
            m.d.comb += extended.eq(value)
            return extended

        c: Value | int
        cascade: Value | int
        if isinstance(addend, DspSlice):
            opmode, c, cascade = _PRODUCT_AND_PCIN, 0, addend._cascade
        else:
            # Even an addend of 0 comes through C. Were Z unused, synth_xilinx would move the next
            # adder of the fabric into the slice, where it would come before the P register.
            opmode, c, cascade = _PRODUCT_AND_C, addend, 0
        inmode = _A_ALONE if d is None else _D_MINUS_A if subtract_a else _D_PLUS_A
        pre_adder_en = 0 if d is None else en
        m.submodules[name] = Instance(
            "DSP48E1",
            *(("i", f"RST{register}", 0) for register in _RESETS.split()),
            *(("i", port, Const(0, width)) for port, width in _UNUSED_INPUTS.items()),
            # The modes never change, so they need no registers.
            *(("p", f"{port}REG", 0) for port in ("INMODE", "OPMODE", "ALUMODE", "CARRYIN")),
            *(("i", f"CE{port}", 0) for port in ("INMODE", "CTRL", "ALUMODE", "CARRYIN", "C")),
            p_CARRYINSELREG=0,
            p_AREG=a_cycles,
            p_ACASCREG=a_cycles,
            p_BREG=b_cycles,
            p_BCASCREG=b_cycles,
            p_CREG=0,
            p_DREG=min(a_cycles, 1),
            p_ADREG=1,
            p_MREG=1,
            p_PREG=1,
            p_USE_DPORT="FALSE" if d is None else "TRUE",
            p_USE_MULT="MULTIPLY",
            i_CLK=ClockSignal(),
            i_CEA1=en if a_cycles == 2 else 0,  # A lone register is the second of the two.
            i_CEA2=en if a_cycles else 0,
            i_CEB1=en if b_cycles == 2 else 0,
            i_CEB2=en,
            i_CED=pre_adder_en if a_cycles else 0,
            i_CEAD=pre_adder_en,
            i_CEM=en,
            i_CEP=en,
            i_A=pins("a", a, 30),
            i_B=pins("b", b, 18),
            i_C=pins("c", c, 48),
            i_PCIN=pins("pcin", cascade, 48),
            # An unused D is high. Were it low, synth_xilinx would take the fabric's adder before A
            # for the pre-adder, and put it after the A register.
            i_D=pins("d", -1 if d is None else d, 25),
            i_INMODE=Const(inmode, 5),
            i_OPMODE=Const(opmode, 7),
            i_ALUMODE=Const(_Z_MINUS_PRODUCT if subtract_product else _Z_PLUS_PRODUCT, 4),
            i_CARRYINSEL=Const(0, 3),
            i_CARRYIN=0,
            o_P=self.p,
            o_PCOUT=self._cascade,
        )
