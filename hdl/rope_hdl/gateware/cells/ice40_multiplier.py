"""One iCE40 DSP block that only multiplies."""

from typing import Any

from amaranth import Cat, Const, Module

from rope_hdl.gateware.cells.ice40_multiply_add import extended, mac16
from rope_hdl.gateware.cells.multiplier import Multiplier, lasting_one
from rope_hdl.gateware.lib.pipeline import Pipeline

__all__ = ["Ice40Multiplier"]


class Ice40Multiplier(Multiplier):
    """Multiplies ``a``, which may be signed, by an unsigned ``b``.

    It is instantiated because Yosys would give ``b`` a sign bit, which does not fit the block. Its
    way out is no slower than the chip's logic, so it needs no register in the fabric.
    """

    latency = 2

    def elaborate(self, platform: Any) -> Module:
        signed = self.a.shape().signed
        assert not self.b.shape().signed
        m = Module()
        pipe = Pipeline(m, self.en)
        a, b = (
            pipe.reg("a_held", extended(self.a) if signed else self.a),
            pipe.reg("b_held", self.b),
        )
        a, b = (Cat(held, Const(0, 16 - len(held))) for held in (a, b))
        # The lanes' products, which are signed, always have an enable. Without one, Yosys would put
        # the result's register in the middle of the multiplier, where nextpnr does not time it.
        result = pipe if signed else Pipeline(m, self.en & lasting_one(self.a[0]))
        m.d.comb += self.p.eq(mac16(m, result, 0, a, b, Const(0), signed=signed))
        return m
