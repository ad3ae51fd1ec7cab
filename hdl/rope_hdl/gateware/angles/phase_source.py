"""The angle source that computes: position × frequency, then the quarter-wave table."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic import tables
from rope_hdl.gateware.angles.frequency_digits import FrequencyDigits, reads_by_digit
from rope_hdl.gateware.angles.signatures import (
    step_signature,
    unrounded_signature,
    update_signature,
)
from rope_hdl.gateware.angles.sine import Sine
from rope_hdl.gateware.lib.pipeline import Cadence
from rope_hdl.gateware.lib.products import SerialProduct, in_step
from rope_hdl.gateware.lib.ram import Ram
from rope_hdl.gateware.signatures import Bundle
from rope_hdl.plan import AnglePlan

__all__ = ["PhaseSource"]


class PhaseSource(wiring.Component):
    """Computes cos and sin of ``position × frequency``.

    Frequencies are in turns, so the product's overflow is the range reduction. Each unit has a
    frequency RAM and a product. At full rate it has two `Sine` blocks; otherwise one makes the
    cosine and then the sine.

    Members
    -------
    i : the steps.
    o : the coefficients. A step's last one comes ``latency`` cycles after its start.
    update : in a programmable core, rewrites the frequencies.
    """

    i: Bundle
    o: Bundle
    update: Bundle

    def __init__(self, plan: AnglePlan) -> None:
        family, widths, schedule = plan.family, plan.widths, plan.schedule
        self._widths, self._schedule = widths, schedule
        words = [tables.frequency_words(widths, profile) for profile in widths.spec.profiles]
        width = tables.frequency_width(widths)
        padding = [0] * ((1 << (schedule.steps - 1).bit_length()) - schedule.steps)
        contents = [
            [word for row in words for word in [row[pair] for pair in pairs] + padding]
            for pairs in schedule.pair.T
        ]
        phases = plan.products.phases
        fed = not widths.programmable and reads_by_digit(family, phases[0], len(contents[0]))
        self._frequencies = [
            FrequencyDigits(family, phases[0], init)
            if fed
            else Ram(
                family,
                width=width,
                depth=len(init),
                init=init,
                writable=widths.programmable,
                saves_blocks=plan.compact,
            )
            for init in contents
        ]
        self._products = in_step(
            [
                SerialProduct(
                    family, product, schedule.interval, signed=True, fed=fed, from_ram=True
                )
                for product in phases
            ]
        )
        slopes = in_step(
            [
                SerialProduct(
                    family,
                    product,
                    schedule.output_interval,
                    signed=False,
                    fed=True,
                    steady=plan.compact,
                    from_ram=True,
                )
                for product in plan.products.slopes
            ]
        )
        self._sines = [Sine(plan, slope) for slope in slopes]
        self._phase_time = self._frequencies[0].latency + self._products[0].latency + 1
        self.latency = self._phase_time + schedule.interval // 2 + self._sines[0].latency
        super().__init__({
            "i": In(step_signature(plan)),
            "o": Out(unrounded_signature(widths, schedule.outputs)),
            "update": In(update_signature(plan)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o, schedule, phase_time = self.i, self.o, self._schedule, self._phase_time
        time = Cadence(m, i.start, schedule.interval)

        def steady(name: str, value: Value) -> Value:
            """An input of the step, held steady from the cycle in which its phase is ready."""
            return time.sample(name, time.carry(name, value, 0, phase_time - 1), phase_time - 1)

        profile = steady("profile", i.profile)
        phases = [self._phase(m, time, unit) for unit in range(schedule.units)]
        flipped = [steady(f"flipped_{unit}", i.flipped[unit]) for unit in range(schedule.units)]

        for n, sine in enumerate(self._sines):
            m.submodules[f"sine_{n}"] = sine
            if schedule.outputs == 1:
                cosine = time.at(phase_time)
                start = cosine | time.at(phase_time + schedule.interval // 2)
                m.d.comb += [sine.start.eq(start), sine.cosine.eq(cosine)]
            else:
                m.d.comb += [sine.start.eq(time.at(phase_time)), sine.cosine.eq(n % 2 == 0)]
            m.d.comb += [
                sine.phase.eq(phases[n // 2]),
                sine.negate.eq(flipped[n // 2] & ~sine.cosine),
                sine.profile.eq(profile),
                o.values[n].eq(sine.o.values[0]),
            ]
        m.d.comb += [o.valid.eq(self._sines[0].o.valid), o.profile.eq(self._sines[0].o.profile)]
        return m

    def _phase(self, m: Module, time: Cadence, unit: int) -> Value:
        widths, i, update = self._widths, self.i, self.update
        m.submodules[f"frequencies_{unit}"] = frequencies = self._frequencies[unit]
        m.submodules[f"product_{unit}"] = product = self._products[unit]
        read = frequencies.latency
        if isinstance(frequencies, FrequencyDigits):
            m.d.comb += [
                frequencies.start.eq(i.start),
                frequencies.address.eq(Cat(i.step, i.profile)),
                product.b.eq(frequencies.digit),
            ]
        else:
            m.d.comb += [
                frequencies.write_enable.eq(update.units[unit]),
                frequencies.write_address.eq(Cat(update.step, update.profile)),
                frequencies.write_data.eq(update.word),
                frequencies.read_address.eq(Cat(i.step, i.profile)),
                product.b.eq(frequencies.read_data),
            ]
        m.d.comb += [
            product.start.eq(time.at(read)),
            product.a.eq(time.carry(f"position_{unit}", i.position[unit], 0, read)),
        ]
        turns = Signal(widths.frequency_bits, name=f"turns_{unit}")
        m.d.comb += turns.eq(product.p)
        phase = turns[-widths.phase_bits :]
        if widths.angle_bits:
            cut = widths.phase_bits - widths.angle_bits
            phase = (phase[cut:] + phase[cut - 1])[:-1].shift_left(cut)
        return time.sample(f"phase_{unit}", phase, self._phase_time - 1)
