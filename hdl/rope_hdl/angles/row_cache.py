"""The rows of coefficients that are in use, or waiting to be."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.config import CoreConfig
from rope_hdl.flow import coefficient_shape
from rope_hdl.pipeline import Pipeline
from rope_hdl.primitives.ram import Ram
from rope_hdl.schedule import Schedule

__all__ = ["RowCache"]


class RowCache(wiring.Component):
    """A ring of ``banks`` rows: the angle source fills one while the lanes read another.

    A row covers the beats in ``row``, and arrives ``count`` coefficients at a time. Banks fill in
    order from bank 1. ``filling`` is the first that is not complete, and ``reading`` the last
    that was asked for: the banks after ``reading`` and before ``filling`` are ready, and the rest
    are free. Reads take ``latency`` enabled cycles.
    """

    write_latency = 2  # From a row's last coefficient to the change in `filling`.

    valid: Signal
    incoming: list[Signal]
    filling: Signal
    en: Signal
    asking: Signal
    bank: Signal
    beat: Signal
    coefficients: list[Signal]
    reading: Signal

    def __init__(self, config: CoreConfig, row: slice, count: int, banks: int) -> None:
        self._beats, shape = range(config.beats)[row], coefficient_shape(config)
        # Consecutive beats differ in their low bits, so those bits serve as the address.
        self._beat_bits = (len(self._beats) - 1).bit_length()
        width = 2 * config.lanes * shape.width
        self._ram = Ram(config.target, width=width, depth=banks << self._beat_bits)
        self.latency = self._ram.latency
        super().__init__({
            "valid": In(1),
            "incoming": In(shape).array(count),
            "filling": Out(range(banks), init=1),
            "en": In(1, init=1),
            "asking": In(1),
            "bank": In(range(banks)),
            "beat": In(range(config.beats)),
            "coefficients": Out(shape).array(2 * config.lanes),
            "reading": Out(range(banks)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ram = ram = self._ram

        incoming, word = (
            Cat(self.incoming),
            Signal.like(ram.write_data, name="word", reset_less=True),
        )
        with m.If(self.valid):
            m.d.sync += word.eq(Cat(word[len(incoming) :], incoming))
        gathering = Schedule(m, "part", len(word) // len(incoming), self.valid)
        whole = Pipeline(m).reg("whole", self.valid & gathering.last, reset=True)

        writer = Schedule(m, "write", len(self._beats), whole)
        address = writer.of(self._beats, self._beat_bits)
        with m.If(whole & writer.last):
            m.d.sync += self.filling.eq(self.filling + 1)
        with m.If(self.en & self.asking):
            m.d.sync += self.reading.eq(self.bank)

        m.d.comb += [
            ram.write_enable.eq(whole),
            ram.write_address.eq(Cat(address, self.filling)),
            ram.write_data.eq(word),
            ram.en.eq(self.en),
            ram.read_address.eq(Cat(self.beat[: self._beat_bits], self.bank)),
            Cat(self.coefficients).eq(ram.read_data),
        ]
        return m
