"""A coefficient's last steps: any remaining gain, its one rounding, and its sign."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, unsigned
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.angles.pace import Pace
from rope_hdl.angles.walker import fine_signature
from rope_hdl.config import CoreConfig
from rope_hdl.flow import coefficient_shape
from rope_hdl.logic import at_least, choose, lookup
from rope_hdl.pipeline import Cadence, Pipeline
from rope_hdl.products import SerialProduct

__all__ = ["Finisher"]


class Finisher(wiring.Component):
    """Rounds magnitudes to nearest, clamps them, and signs them, in ``latency`` cycles.

    A profile's results do not depend on what else the core holds: at gains up to 1 the clamp is
    just under 1, and above that just under 2. ``gains`` counts only where the core multiplies.
    """

    i: Any
    gains: list[Signal]
    valid: Signal
    coefficients: list[Signal]

    def __init__(self, config: CoreConfig, pace: Pace) -> None:
        self._config, self._interval = config, pace.output_interval
        shape, gain_bits = coefficient_shape(config), config.gain_bits + 1
        self._products = [
            SerialProduct(config.target, unsigned(config.fine_bits + 1), gain_bits, self._interval)
            for _ in range(pace.outputs * config.multiplies_gain)
        ]
        self._scaling = 2 + self._products[0].latency if self._products else 0
        self.latency = self._scaling + 2 + shape.signed
        super().__init__({
            "i": In(fine_signature(config, pace.outputs)),
            "gains": In(gain_bits).array(len(config.spec.profiles)),
            "valid": Out(1),
            "coefficients": Out(shape).array(pace.outputs),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, i, config = Pipeline(m), self.i, self._config
        time = Cadence(m, i.valid, self._interval)

        magnitudes = [value.magnitude for value in i.values]
        amplified = lookup([int(p.gain > 1) for p in config.spec.profiles], i.profile, 1)
        if self._products:
            gain = pipe.reg("gain", choose(self.gains, i.profile))
            above_one = at_least(gain, (1 << config.gain_bits) + 1)
            amplified = pipe.delay("above_one", above_one, self._scaling - 1)
            for n, product in enumerate(self._products):
                m.submodules[f"product_{n}"] = product
                m.d.comb += [
                    product.start.eq(time.at(1)),
                    product.a.eq(pipe.reg(f"unscaled_{n}", magnitudes[n])),
                    product.b.eq(gain),
                ]
                magnitudes[n] = pipe.reg(f"scaled_{n}", product.p[config.gain_bits :])

        coarse = amplified if config.amplified_step > 1 else Const(0)
        half, fraction = 1 << (config.guard_bits - 1), config.coefficient_bits
        may_pass_one, even = pipe.delay("may_pass_one", amplified, 1), pipe.delay("even", coarse, 1)
        for n, out in enumerate(self.coefficients):
            # A magnitude is far from filling its top bit, so the sum has no carry out.
            total = magnitudes[n] + Mux(coarse, 2 * half, half)
            rounded = pipe.reg(f"rounded_{n}", total[config.guard_bits : -1])
            over = rounded[fraction + 1 :].any() | rounded[fraction] & ~may_pass_one
            low = rounded[:fraction] | over.replicate(fraction)
            whole = may_pass_one & rounded[fraction:].any()
            clamped: Value = Cat(low[0] & ~even, low[1:], whole)[: len(out) - 1]
            negative = pipe.delay(f"negative_{n}", i.values[n].negative, self._scaling + 1)
            if out.shape().signed:
                inverted = pipe.reg(
                    f"inverted_{n}", Cat(Mux(negative, ~clamped, clamped), negative)
                )
                m.d.comb += out.eq(pipe.reg(f"signed_{n}", (inverted + inverted[-1])[:-1]))
            else:
                m.d.comb += out.eq(pipe.reg(f"clamped_{n}", Cat(clamped, negative)))
        m.d.comb += self.valid.eq(time.at(self.latency))
        return m
