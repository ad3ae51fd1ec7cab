"""The staged frequencies, and their copy into the angle source."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl import tables
from rope_hdl.angles.pace import Pace
from rope_hdl.angles.phase import update_signature
from rope_hdl.config import CoreConfig
from rope_hdl.logic import lookup
from rope_hdl.pipeline import Pipeline
from rope_hdl.primitives.ram import Ram
from rope_hdl.schedule import Schedule

__all__ = ["StagedFrequencies"]


class StagedFrequencies(wiring.Component):
    """Frequencies by profile and pair, each as the top bits of a ``high`` and a low register.

    ``stored`` is the addressed register after ``latency`` cycles. ``copy`` sends every frequency
    to ``update`` in the angle source's order, one a cycle, and ``copied`` pulses after the last.
    """

    profile: Signal
    pair: Signal
    high: Signal
    write: Signal
    value: Signal
    stored: Signal
    copy: Signal
    copied: Signal
    update: Any

    def __init__(self, config: CoreConfig, pace: Pace) -> None:
        self._pace, spec = pace, config.spec
        self._profiles = len(spec.profiles)
        padding = [0] * ((1 << (spec.pairs - 1).bit_length()) - spec.pairs)
        words = [
            word for p in spec.profiles for word in tables.frequency_words(config, p) + padding
        ]
        split = max(config.frequency_bits - 32, 0)
        parts = [(0, split), (split, config.frequency_bits - split)]
        self._rams = {
            high: Ram(
                config.target,
                width=width,
                depth=len(words),
                init=[(word >> low) % (1 << width) for word in words],
            )
            for high, (low, width) in enumerate(parts)
            if width
        }
        self._reading = 2 + max(ram.latency for ram in self._rams.values())
        self.latency = self._reading + 1
        super().__init__({
            "profile": In(range(self._profiles)),
            "pair": In(range(spec.pairs)),
            "high": In(1),
            "write": In(1),
            "value": In(32),
            "stored": Out(32),
            "copy": In(1),
            "copied": Out(1),
            "update": Out(update_signature(config, pace)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, pace, update = Pipeline(m), self._pace, self.update

        # The copy counts units, within steps, within profiles.
        running = Signal()
        slots = Schedule(m, "slot", pace.pair.size, running)
        profiles = Schedule(m, "profile", self._profiles, running & slots.last)
        finished = running & slots.last & profiles.last
        m.d.sync += running.eq(self.copy | running & ~finished)
        profile = profiles.of(range(self._profiles), len(self.profile))
        slot = slots.of(range(pace.pair.size))
        pair = slots.of(pace.pair.clip(0).ravel().tolist(), len(self.pair))

        entry = Cat(self.pair, self.profile)
        address = pipe.reg("address", Mux(running, Cat(pair, profile), entry))
        parts: list[Value] = [Const(0, 0), Const(0, 0)]
        for high, ram in self._rams.items():
            m.submodules[f"ram_{high}"] = ram
            m.d.comb += [
                ram.write_enable.eq(self.write & (self.high == high)),
                ram.write_address.eq(entry),
                ram.write_data.eq(self.value[-len(ram.write_data) :]),
                ram.read_address.eq(address),
            ]
            parts[high] = pipe.delay(f"part_{high}", ram.read_data, self._reading - 1 - ram.latency)

        low_register, high_register = (part.shift_left(32 - len(part)) for part in parts)
        numbers, slot = range(pace.pair.size), pipe.delay("slot", slot, self._reading - 1)
        unit = lookup([1 << n % pace.units for n in numbers], slot)
        copying = pipe.delay("copying", running, self._reading - 1, reset=True)
        m.d.comb += [
            self.stored.eq(pipe.reg("register", Mux(self.high, high_register, low_register))),
            update.units.eq(pipe.reg("units", Mux(copying, unit, 0), reset=True)),
            update.step.eq(pipe.delay("step", lookup([n // pace.units for n in numbers], slot), 1)),
            update.profile.eq(pipe.delay("target", profile, self._reading)),
            update.word.eq(Cat(parts)),
            self.copied.eq(pipe.delay("finished", finished, self._reading, reset=True)),
        ]
        return m
