"""A rotator with what its activation format needs on either side."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.config import CoreConfig
from rope_hdl.flow import coefficient_shape
from rope_hdl.formats import FloatFormat
from rope_hdl.pipeline import Pipeline
from rope_hdl.rotation.floats import Aligner, Normaliser
from rope_hdl.rotation.rotator import rotator

__all__ = ["Lane"]


class Lane(wiring.Component):
    """Rotates ``x`` into ``y`` in ``latency`` enabled cycles, saturating where it must.

    ``cos`` and ``sin`` are wanted ``lead`` cycles after ``x``. Floats with the identity for
    coefficients come back bit for bit; otherwise an infinity or a NaN makes its pair NaN.
    """

    en: Signal
    x: list[Signal]
    cos: Signal
    sin: Signal
    y: list[Signal]
    saturated: Signal

    def __init__(self, config: CoreConfig) -> None:
        self._config, self._rotator = config, rotator(config)
        self.lead = Aligner.latency if config.float_format else 0
        finish = 1 + (Normaliser.latency if config.float_format else 0)
        self.latency = self.lead + self._rotator.latency + finish
        super().__init__({
            "en": In(1, init=1),
            "x": In(signed(config.input_bits)).array(2),
            "cos": In(coefficient_shape(config)),
            "sin": In(coefficient_shape(config)),
            "y": Out(signed(config.output_bits)).array(2),
            "saturated": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, fmt = Pipeline(m, self.en), self._config.float_format
        m.submodules.rotator = unit = self._rotator
        m.d.comb += [unit.en.eq(self.en), unit.cos.eq(self.cos), unit.sin.eq(self.sin)]
        results, clipped = self._floats(m, fmt) if fmt else self._integers(m)
        m.d.comb += [y.eq(pipe.reg(f"result_{n}", results[n])) for n, y in enumerate(self.y)]
        m.d.comb += self.saturated.eq(pipe.reg("clipped", clipped))
        return m

    def _integers(self, m: Module) -> tuple[list[Value], Value]:
        unit, bits = self._rotator, self._config.output_bits
        m.d.comb += Cat(unit.a, unit.b).eq(Cat(self.x))
        wide = [unit.re, unit.im]
        if bits >= len(unit.re):
            return [*wide], Const(0)
        over = [value[bits - 1 :].any() & ~value[bits - 1 :].all() for value in wide]
        limits = [Cat((~value[-1]).replicate(bits - 1), value[-1]) for value in wide]
        return [Mux(over[n], limits[n], wide[n][:bits]) for n in range(2)], over[0] | over[1]

    def _floats(self, m: Module, fmt: FloatFormat) -> tuple[list[Value], Value]:
        pipe, unit = Pipeline(m, self.en), self._rotator
        m.submodules.aligner = aligner = Aligner(fmt)
        m.d.comb += [
            aligner.en.eq(self.en),
            Cat(aligner.floats).eq(Cat(self.x)),
            Cat(unit.a, unit.b).eq(Cat(aligner.integers)),
        ]

        rest = unit.latency + Normaliser.latency
        sine = self.sin if self.sin.shape().signed else self.sin[:-1]
        no_turn = pipe.reg("no_turn", Cat(self.cos == self._config.identity, sine == 0))
        copy = pipe.delay("copy", no_turn.all(), rest - 1)
        special = pipe.delay("special", aligner.special, rest)
        exponent = pipe.delay("exponent", aligner.exponent, unit.latency)

        results, overflows = [], []
        for n, integer in enumerate((unit.re, unit.im)):
            m.submodules[f"normaliser_{n}"] = back = Normaliser(fmt, len(integer))
            m.d.comb += [back.en.eq(self.en), back.integer.eq(integer), back.exponent.eq(exponent)]
            largest = Cat(Const(fmt.infinity - 1, 15), back.result[-1])
            rotated = Mux(special, fmt.nan, Mux(back.overflow, largest, back.result))
            original = pipe.delay(f"original_{n}", self.x[n].as_unsigned(), self.latency - 1)
            results.append(Mux(copy, original, rotated))
            overflows.append(back.overflow)
        return results, Cat(overflows).any() & ~copy & ~special
