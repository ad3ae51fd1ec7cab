"""The rows of coefficients that are in use, or waiting to be."""

import math
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic import Arithmetic
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.ram import Ram
from rope_hdl.gateware.lib.schedule import Schedule
from rope_hdl.gateware.signatures import Bundle, coefficient_shape
from rope_hdl.plan import AnglePlan, StreamPlan

__all__ = ["RowCache", "read_signature"]


def read_signature(widths: Arithmetic, beats: int, lanes: int, banks: int) -> wiring.Signature:
    """One column's reads of a ``beat`` in a ``bank``. Each lane gets its cos and then its sin."""
    return wiring.Signature({
        "en": Out(1, init=1),
        "valid": Out(1),
        "bank": Out(range(banks)),
        "beat": Out(range(beats)),
        "coefficients": In(coefficient_shape(widths)).array(2 * lanes),
    })  # fmt: skip


class RowCache(wiring.Component):
    """Holds a ring of rows, so that the angle source fills one while the lanes read another.

    Each place in the ring is a *bank*. Banks fill in order from bank 1. Those after ``reading``
    and before ``filling`` are ready, and the rest are free. A row covers the beats in ``row``.

    Members
    -------
    valid, incoming : the next few coefficients from the angle source, in its schedule's order.
    filling : the first bank that is not complete.
    reads : each column's port. It has its own RAM, which answers in ``latency`` enabled cycles.
    reading : the last bank that was read.
    """

    write_latency = 2  # From a row's last coefficient to the change in `filling`.

    valid: Signal
    incoming: list[Signal]
    filling: Signal
    reads: list[Bundle]
    reading: Signal

    def __init__(
        self, angles: AnglePlan, streams: StreamPlan, row: slice, banks: int, columns: int
    ) -> None:
        self._beats, shape = range(streams.beats)[row], coefficient_shape(angles.widths)
        # Consecutive beats differ in their low bits, so those bits serve as the address.
        self._beat_bits = (len(self._beats) - 1).bit_length()
        lanes, depth = streams.lanes // columns, banks << self._beat_bits
        # Lanes that are not folded put their coefficients into a register at once.
        width, registered = 2 * lanes * shape.width, streams.fold == 1
        self._rams = [
            Ram(angles.family, width=width, depth=depth, registered_after=registered)
            for _ in range(columns)
        ]
        self.latency = self._rams[0].latency
        # A word's last part can go straight to the RAM, if the address has a cycle to follow.
        self._writes_at_once = angles.compact and angles.schedule.outputs == 1
        self._word_order = angles.schedule.word_order
        super().__init__({
            "valid": In(1),
            "incoming": In(shape).array(angles.schedule.outputs),
            "filling": Out(range(banks), init=1),
            "reads": In(read_signature(angles.widths, streams.beats, lanes, banks)).array(columns),
            "reading": Out(range(banks)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, incoming, width = Pipeline(m), Cat(self.incoming), len(self._rams[0].write_data)

        # Gather a word for one column, or for as many as the source serves at once.
        word = Signal(math.lcm(len(incoming), width), reset_less=True)
        gathered = Cat(word[len(incoming) :], incoming)
        with m.If(self.valid):
            m.d.sync += word.eq(gathered)
        parts, together = len(word) // len(incoming), len(word) // width
        turns = len(self._rams) // together
        order = [divmod(place, turns) for place in self._word_order]
        beats, pattern = [self._beats[beat] for beat, _ in order], [turn for _, turn in order]
        # Words that come in order take their turns in a short pattern, and share each address.
        if in_order := order == sorted(order):
            beats = beats[::turns]
        if in_order or turns == 1:
            pattern = pattern[:turns]
        gathering = Schedule(m, "part", parts * len(pattern), self.valid)
        ends = [
            [now == turn and n == parts - 1 for now in pattern for n in range(parts)]
            for turn in range(turns)
        ]
        ending = [self.valid & gathering.of(end) for end in ends]
        complete = [pipe.reg(f"word_complete_{n}", end, reset=True) for n, end in enumerate(ending)]
        writes, written = (ending, gathered) if self._writes_at_once else (complete, word)

        moves_on = complete[-1] if in_order else Cat(complete).any()
        writer = Schedule(m, "write", len(beats), moves_on)
        address = Cat(writer.of(beats, self._beat_bits), self.filling)
        with m.If(moves_on & writer.last):
            m.d.sync += self.filling.eq(self.filling + 1)
        with m.If(self.reads[0].en & self.reads[0].valid):
            m.d.sync += self.reading.eq(self.reads[0].bank)

        for n, (ram, read) in enumerate(zip(self._rams, self.reads, strict=True)):
            m.submodules[f"ram_{n}"] = ram
            m.d.comb += [
                ram.write_enable.eq(writes[n // together]),
                ram.write_address.eq(address),
                ram.write_data.eq(written.word_select(n % together, width)),
                ram.en.eq(read.en),
                ram.read_address.eq(Cat(read.beat[: self._beat_bits], read.bank)),
                Cat(read.coefficients).eq(ram.read_data),
            ]
        return m
