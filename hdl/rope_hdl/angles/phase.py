"""The angle source that computes: position × frequency, then the quarter-wave table."""

from typing import Any

from amaranth import Cat, Module, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl import tables
from rope_hdl.angles.pace import Pace
from rope_hdl.angles.sine import Sine
from rope_hdl.angles.walker import fine_signature, step_signature
from rope_hdl.config import CoreConfig
from rope_hdl.pipeline import Cadence
from rope_hdl.primitives.ram import Ram
from rope_hdl.products import SerialProduct

__all__ = ["PhaseSource", "update_signature"]


def update_signature(config: CoreConfig, pace: Pace) -> wiring.Signature:
    """Rewrites a frequency of a programmable core, in each unit whose bit of ``units`` is set."""
    return wiring.Signature({
        "units": Out(pace.units),
        "step": Out(range(pace.steps)),
        "profile": Out(range(len(config.spec.profiles))),
        "word": Out(config.frequency_bits),
    })  # fmt: skip


class PhaseSource(wiring.Component):
    """cos and sin of ``position × frequency``, in turns, so the product's overflow is the range
    reduction. A step's last coefficient comes ``latency`` cycles after its start.

    Each unit has a frequency RAM and a product. At full rate it has two `Sine`s; otherwise one
    makes the cosine and then the sine.
    """

    i: Any
    o: Any
    update: Any

    def __init__(self, config: CoreConfig, pace: Pace) -> None:
        self._config, self._pace = config, pace
        words = [tables.frequency_words(config, profile) for profile in config.spec.profiles]
        width = tables.frequency_width(config)
        padding = [0] * ((1 << (pace.steps - 1).bit_length()) - pace.steps)
        contents = [
            [word for row in words for word in [row[pair] for pair in pairs] + padding]
            for pairs in pace.pair.T
        ]
        self._frequencies = [
            Ram(
                config.target,
                width=width,
                depth=len(init),
                init=init,
                writable=config.programmable,
            )
            for init in contents
        ]
        self._products = [
            SerialProduct(config.target, signed(config.position_bits), width, pace.interval)
            for _ in contents
        ]
        self._sines = [Sine(config, pace.output_interval) for _ in range(pace.outputs)]
        self._phased = self._frequencies[0].latency + self._products[0].latency + 1
        self.latency = self._phased + pace.interval // 2 + self._sines[0].latency
        super().__init__({
            "i": In(step_signature(config, pace)),
            "o": Out(fine_signature(config, pace.outputs)),
            "update": In(update_signature(config, pace)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o, pace, phased = self.i, self.o, self._pace, self._phased
        time = Cadence(m, i.start, pace.interval)

        def steady(name: str, value: Value) -> Value:
            """An input of the step, steady from when its phase is."""
            return time.sample(name, time.carry(name, value, 0, phased - 1), phased - 1)

        profile = steady("profile", i.profile)
        phases = [self._phase(m, time, unit) for unit in range(pace.units)]
        flipped = [steady(f"flipped_{unit}", i.flipped[unit]) for unit in range(pace.units)]

        for n, sine in enumerate(self._sines):
            m.submodules[f"sine_{n}"] = sine
            if pace.outputs == 1:
                start, cosine = (
                    time.at(phased) | time.at(phased + pace.interval // 2),
                    time.at(phased),
                )
                m.d.comb += [sine.start.eq(start), sine.cosine.eq(cosine)]
            else:
                m.d.comb += [sine.start.eq(time.at(phased)), sine.cosine.eq(n % 2 == 0)]
            m.d.comb += [
                sine.phase.eq(phases[n // 2]),
                sine.negate.eq(flipped[n // 2] & ~sine.cosine),
                sine.profile.eq(profile),
                o.values[n].eq(sine.o.values[0]),
            ]
        m.d.comb += [o.valid.eq(self._sines[0].o.valid), o.profile.eq(self._sines[0].o.profile)]
        return m

    def _phase(self, m: Module, time: Cadence, unit: int) -> Value:
        config, i, update = self._config, self.i, self.update
        m.submodules[f"frequencies_{unit}"] = frequencies = self._frequencies[unit]
        m.submodules[f"product_{unit}"] = product = self._products[unit]
        read = frequencies.latency
        m.d.comb += [
            frequencies.write_enable.eq(update.units[unit]),
            frequencies.write_address.eq(Cat(update.step, update.profile)),
            frequencies.write_data.eq(update.word),
            frequencies.read_address.eq(Cat(i.step, i.profile)),
            product.start.eq(time.at(read)),
            product.a.eq(time.carry(f"position_{unit}", i.position[unit], 0, read)),
            product.b.eq(frequencies.read_data),
        ]
        turns = Signal(config.frequency_bits, name=f"turns_{unit}")
        m.d.comb += turns.eq(product.p)
        phase = turns[-config.phase_bits :]
        if config.angle_bits:
            cut = config.phase_bits - config.angle_bits
            phase = (phase[cut:] + phase[cut - 1])[:-1].shift_left(cut)
        return time.sample(f"phase_{unit}", phase, self._phased - 1)
