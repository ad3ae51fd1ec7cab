"""The dynamic scale: a power of two for each vector."""

from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic.conversion import VECTOR_EXPONENT_BITS, VECTOR_EXPONENTS, Unpacked
from rope_hdl.gateware.lanes.array import saturation_pulse
from rope_hdl.gateware.lib.delay_line import delay_line
from rope_hdl.gateware.lib.logic import at_least, clip
from rope_hdl.gateware.lib.maximum import largest_of
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.schedule import Schedule
from rope_hdl.gateware.lib.skid import SkidBuffer
from rope_hdl.gateware.lib.terms import levels
from rope_hdl.gateware.numbers.packer import packer
from rope_hdl.gateware.numbers.significands import Number, unpacked_layout
from rope_hdl.gateware.pairing.shuffle import Shuffle
from rope_hdl.gateware.signatures import Stream, beat_layout
from rope_hdl.plan import Plan
from rope_hdl.plan.routes import gather_routes

__all__ = ["DynamicQuantiser"]

_FLAG_CYCLES = 1  # For the saturation flags to be gathered.


class DynamicQuantiser(wiring.Component):
    """Divides each vector by the least power of two that brings it into range, and rounds it.

    A vector waits in RAM while its largest element is found. Infinities and NaNs do not count.

    Members
    -------
    i : the columns' beats, of unpacked numbers.
    o : the beats in the outputs' format, with the vector's exponent above the user's bits. A vector
        starts ``latency`` cycles after its first beat, when nothing stalls.
    saturated : pulses when an output is clipped, no later than the cycle before it is offered.
    """

    i: Stream
    o: Stream
    saturated: Signal

    def __init__(self, plan: Plan) -> None:
        streams, self._family = plan.streams, plan.family
        self._conversion, self._beats = conversion, beats = plan.widths.conversion, streams.beats
        form, count = conversion.result, 2 * streams.lanes
        in_order = gather_routes(np.arange(beats * count).reshape(beats, count))
        self._store = Shuffle(plan.family, signed(form.bits), 1 + streams.user_bits, in_order)
        lowest, highest = form.exponents[0], form.exponents[-1]
        exponents = range(lowest - VECTOR_EXPONENTS[-1], highest - VECTOR_EXPONENTS[0] + 1)
        self._packers = [
            packer(conversion.output, Unpacked(form.precision, exponents)) for _ in range(count)
        ]
        # These three count from a vector's last beat.
        self._found_time = 1 + 2 + levels(count) + 3
        self._stored_time = 1 + self._store.latency - (beats - 1)
        self._ready_time = max(self._stored_time, self._found_time)
        self._rounding_cycles = 1 + self._packers[0].latency
        self.latency = (beats - 1) * streams.fold + self._ready_time + self._rounding_cycles
        self.latency += _FLAG_CYCLES + SkidBuffer.latency

        user_bits = streams.user_bits + VECTOR_EXPONENT_BITS
        layout = beat_layout(conversion.output.bits, streams.lanes, user_bits)
        self._buffer = SkidBuffer(layout, 3 + streams.lanes)
        self.valid_register: Signal = self._buffer.valid_register
        super().__init__({
            "i": In(stream.Signature(beat_layout(form.bits, streams.lanes, streams.user_bits))),
            "o": Out(stream.Signature(layout)),
            "saturated": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.store = store = self._store
        m.submodules.output_buffer = buffer = self._buffer
        wiring.connect(m, buffer.o, wiring.flipped(self.o))
        ready, en, store_en, *lane_en = buffer.en
        pipe, i = Pipeline(m, en, packed=True), self.i
        view = unpacked_layout(self._conversion.result)

        elements = [pipe.reg(f"x_{n}", i.p.elements[n]) for n in range(len(self._packers))]
        m.d.comb += [
            i.ready.eq(ready),
            store.en.eq(store_en),
            store.i.valid.eq(pipe.reg("arrived", i.valid, reset=True)),
            store.i.tag.eq(pipe.reg("sideband", Cat(i.p.last, i.p.user))),
            Cat(store.i.elements).eq(Cat(elements)),
        ]
        exponent = self._exponent(m, en, store.i.valid, [view(x.as_unsigned()) for x in elements])

        wait, results = self._ready_time - self._stored_time, []
        for n, unit in enumerate(self._packers):
            m.submodules[f"packer_{n}"] = unit
            own_en, own = lane_en[n // 2], Pipeline(m, lane_en[n // 2])
            stored = store.o.elements[n].as_unsigned()
            number = view(delay_line(m, self._family, own_en, f"stored_{n}", stored, wait))
            held = view(own.reg(f"held_{n}", number.as_value()))
            m.d.comb += [
                unit.en.eq(own_en),
                *(unit.i[name].eq(held[name]) for name in view.members if name != "exponent"),
                unit.i.exponent.eq(own.reg(f"exponent_{n}", number.exponent - exponent)),
            ]
            results.append(own.delay(f"y_{n}", unit.y, _FLAG_CYCLES))

        rounded = pipe.delay("rounded", store.o.valid, wait + self._rounding_cycles, reset=True)
        flags = Cat(unit.saturated for unit in self._packers)
        tag = Cat(pipe.delay("tag", store.o.tag, wait), exponent)
        cycles = self._rounding_cycles + _FLAG_CYCLES
        m.d.comb += [
            buffer.valid.eq(pipe.delay("valid", rounded, _FLAG_CYCLES, reset=True)),
            buffer.payload.eq(Cat(*results, delay_line(m, self._family, en, "tuser", tag, cycles))),
            self.saturated.eq(saturation_pulse(m, en & rounded, flags, _FLAG_CYCLES)),
        ]
        return m

    def _exponent(self, m: Module, en: Value, valid: Value, numbers: list[Number]) -> Value:
        """Each vector's exponent, from when the store's copy is ready until the next vector's."""
        pipe = Pipeline(m, en, packed=True)
        form, fmt = self._conversion.result, self._conversion.output
        fraction, power = np.frexp(fmt.largest)
        limit, zero = int(np.ldexp(fraction, form.precision)), form.exponents[0]

        # An element's size is its exponent, and one more if its significand is above the largest.
        sizes = []
        for n, number in enumerate(numbers):
            counts = pipe.reg(f"finite_{n}", ~number.infinite & ~number.nan)
            size = pipe.reg(f"power_{n}", number.exponent)
            size += pipe.reg(f"above_{n}", at_least(number.significand, limit + 1))
            sizes.append(
                pipe.reg(f"size_{n}", Mux(counts, size, zero)[: len(number.exponent)].as_signed())
            )
        of_beat = largest_of(pipe, sizes)

        valid = pipe.delay("sized", valid, 2 + levels(len(sizes)), reset=True)
        place = Schedule(m, "beat", self._beats, en & valid)
        largest = Signal.like(of_beat, name="largest", reset_less=True)
        first = place.of([n == 0 for n in range(self._beats)])
        with m.If(en & valid):
            m.d.sync += largest.eq(Mux(first | (largest < of_beat), of_beat, largest))
        complete = pipe.delay("complete", valid & place.last, 2, reset=True)
        least = pipe.reg("least", largest - (int(power) - 1))
        all_zero = pipe.reg("all_zero", largest == zero)
        limited = Mux(all_zero, Const(VECTOR_EXPONENTS[0]), clip(least, VECTOR_EXPONENT_BITS)[0])
        chosen = Pipeline(m, en & complete).reg(
            "chosen", limited[:VECTOR_EXPONENT_BITS].as_signed()
        )
        return pipe.delay("vector_exponent", chosen, self._ready_time - self._found_time)
