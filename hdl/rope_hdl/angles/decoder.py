"""From a table's stored patterns to fixed point."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.config import CoreConfig
from rope_hdl.formats import FLOATS, Coefficients
from rope_hdl.logic import choose
from rope_hdl.pipeline import Pipeline
from rope_hdl.rotation.floats import unpack

__all__ = ["Decoder"]


class Decoder(wiring.Component):
    """A stored value as a sign and a magnitude of ``fine_bits`` fraction bits, cut toward zero.

    Stored values are below 2. Both outputs come ``latency`` cycles later.
    """

    stored: Signal
    magnitude: Signal
    negative: Signal

    def __init__(self, config: CoreConfig) -> None:
        self._config = config
        self.latency = {Coefficients.FIXED: 0, Coefficients.INT8: 1}.get(config.coefficients, 4)
        super().__init__({
            "stored": In(config.stored_bits),
            "magnitude": Out(config.fine_bits + 1),
            "negative": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, config, stored = Pipeline(m), self._config, self.stored
        m.d.comb += self.negative.eq(pipe.delay("negative", stored[-1], self.latency))

        if config.coefficients is Coefficients.FIXED:
            m.d.comb += self.magnitude.eq(stored[:-1].shift_left(config.guard_bits))
        elif config.coefficients is Coefficients.INT8:
            # n / 127 in binary is n's seven bits, repeated without end.
            code = pipe.reg("code", Mux(stored[-1], -stored, stored)[:7])
            m.d.comb += self.magnitude.eq(code.replicate(4)[-config.fine_bits :])
        else:
            fmt = FLOATS[config.coefficients]
            significand, exponent = unpack(fmt, stored)
            # The bias is all ones, so below 2 the distance from it is the exponent inverted.
            distance = pipe.reg("distance", ~exponent[:-1])
            shift = pipe.reg("shift", Mux(distance[5:].any(), 31, Cat(distance, Const(0))[:5]))
            placed = pipe.delay("significand", significand, 2)
            placed = placed.shift_left(config.fine_bits - fmt.fraction_bits)
            coarse = pipe.reg("coarse", choose([placed >> n for n in range(0, 32, 4)], shift[2:]))
            m.d.comb += self.magnitude.eq(pipe.reg("fine", coarse >> pipe.reg("rest", shift[:2])))
        return m
