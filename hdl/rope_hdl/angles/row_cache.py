"""The rows of coefficients that are in use, or waiting to be."""

import math
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.config import CoreConfig
from rope_hdl.flow import coefficient_shape
from rope_hdl.pipeline import Pipeline
from rope_hdl.primitives.ram import Ram
from rope_hdl.schedule import Schedule

__all__ = ["RowCache", "read_signature"]


def read_signature(config: CoreConfig, lanes: int, banks: int) -> wiring.Signature:
    """One column's reads, as it sees them. Each lane gets its cos and then its sin."""
    return wiring.Signature({
        "en": Out(1, init=1),
        "asking": Out(1),
        "bank": Out(range(banks)),
        "beat": Out(range(config.beats)),
        "coefficients": In(coefficient_shape(config)).array(2 * lanes),
    })  # fmt: skip


class RowCache(wiring.Component):
    """A ring of ``banks`` rows: the angle source fills one while the lanes read another.

    A row covers the beats in ``row``, and arrives ``count`` coefficients at a time. Banks fill in
    order from bank 1. ``filling`` is the first that is not complete, and ``reading`` the last
    that was asked for: the banks after ``reading`` and before ``filling`` are ready, and the rest
    are free. Each of the ``columns`` has its own RAM, and reads it in ``latency`` enabled cycles.
    """

    write_latency = 2  # From a row's last coefficient to the change in `filling`.

    valid: Signal
    incoming: list[Signal]
    filling: Signal
    reads: list[Any]
    reading: Signal

    def __init__(
        self, config: CoreConfig, row: slice, count: int, banks: int, columns: int = 1
    ) -> None:
        self._beats, shape = range(config.beats)[row], coefficient_shape(config)
        # Consecutive beats differ in their low bits, so those bits serve as the address.
        self._beat_bits = (len(self._beats) - 1).bit_length()
        lanes, depth = config.lanes // columns, banks << self._beat_bits
        self._rams = [
            Ram(config.target, width=2 * lanes * shape.width, depth=depth) for _ in range(columns)
        ]
        self.latency = self._rams[0].latency
        super().__init__({
            "valid": In(1),
            "incoming": In(shape).array(count),
            "filling": Out(range(banks), init=1),
            "reads": In(read_signature(config, lanes, banks)).array(columns),
            "reading": Out(range(banks)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, incoming, width = Pipeline(m), Cat(self.incoming), len(self._rams[0].write_data)

        # Gather a word for one column, or for as many as the source serves at once.
        word = Signal(math.lcm(len(incoming), width), reset_less=True)
        with m.If(self.valid):
            m.d.sync += word.eq(Cat(word[len(incoming) :], incoming))
        parts, together = len(word) // len(incoming), len(word) // width
        turns = len(self._rams) // together
        gathering = Schedule(m, "part", parts * turns, self.valid)
        ends = [
            [n == (turn + 1) * parts - 1 for n in range(parts * turns)] for turn in range(turns)
        ]
        whole = [
            pipe.reg(f"whole_{turn}", self.valid & gathering.of(end), reset=True)
            for turn, end in enumerate(ends)
        ]

        writer = Schedule(m, "write", len(self._beats), whole[-1])
        address = Cat(writer.of(self._beats, self._beat_bits), self.filling)
        with m.If(whole[-1] & writer.last):
            m.d.sync += self.filling.eq(self.filling + 1)
        with m.If(self.reads[0].en & self.reads[0].asking):
            m.d.sync += self.reading.eq(self.reads[0].bank)

        for n, (ram, read) in enumerate(zip(self._rams, self.reads, strict=True)):
            m.submodules[f"ram_{n}"] = ram
            m.d.comb += [
                ram.write_enable.eq(whole[n // together]),
                ram.write_address.eq(address),
                ram.write_data.eq(word.word_select(n % together, width)),
                ram.en.eq(read.en),
                ram.read_address.eq(Cat(read.beat[: self._beat_bits], read.bank)),
                Cat(read.coefficients).eq(ram.read_data),
            ]
        return m
