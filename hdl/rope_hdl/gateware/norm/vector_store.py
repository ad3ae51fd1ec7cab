"""A memory in which vectors wait for something that depends on all their elements."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from rope_hdl.families import Family
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.ram import Ram
from rope_hdl.gateware.norm.counter import count_places

__all__ = ["VectorStore"]


class VectorStore(wiring.Component):
    """Stores vectors of ``steps`` words, and sends each one on when it is released.

    Words come at least ``interval`` cycles apart, and leave exactly so far apart. A vector must be
    released no more than ``wait`` cycles after its last word came.

    Members
    -------
    en : the enable. All times count enabled cycles.
    write, word : a word in.
    write_last : whether that is its vector's last.
    release : pulses in the cycle before the oldest vector's first word is to be read.
    read_place : the number of the word that is being read.
    valid, last, data : that word, ``latency`` cycles later. ``valid`` is high in the first cycle,
        and the others are steady for ``interval`` cycles.
    """

    en: Signal
    write: Signal
    word: Signal
    write_last: Signal
    release: Signal
    read_place: Signal
    valid: Signal
    last: Signal
    data: Signal

    def __init__(
        self, family: Family, *, width: int, steps: int, wait: int, interval: int = 1
    ) -> None:
        self._steps, self._interval = steps, interval
        self._bank_bits = ceil_log2(2 + max(wait, 0) // (steps * interval))
        self._ram = Ram(family, width=width, depth=1 << ceil_log2(steps) + self._bank_bits)
        self.latency = self._ram.latency
        super().__init__({
            "en": In(1, init=1),
            "write": In(1),
            "word": In(width),
            "write_last": Out(1),
            "release": In(1),
            "read_place": Out(range(steps)),
            "valid": Out(1),
            "last": Out(1),
            "data": Out(width),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ram = ram = self._ram
        pipe = Pipeline(m, self.en)

        def address(name: str, advance: Value) -> tuple[Value, Signal]:
            place, last = count_places(m, name, self._steps, advance)
            bank = Signal(self._bank_bits, name=f"{name}_bank")
            with m.If(advance & last):
                m.d.sync += bank.eq(bank + 1)
            return Cat(place, bank), last

        reading = Signal()
        _, word_ends = count_places(m, "cycle", self._interval, self.en & reading)
        write_address, write_last = address("write", self.en & self.write)
        read_address, read_last = address("read", self.en & reading & word_ends)
        will_read = self.release | reading & ~(word_ends & read_last)
        with m.If(self.en):
            m.d.sync += reading.eq(will_read)
        word_begins = will_read & (word_ends | ~reading)

        m.d.comb += [
            ram.write_enable.eq(self.en & self.write),
            ram.write_address.eq(write_address),
            ram.write_data.eq(self.word),
            ram.en.eq(self.en),
            ram.read_address.eq(read_address),
            self.write_last.eq(write_last),
            self.read_place.eq(read_address),
            self.valid.eq(pipe.delay("begun", word_begins, 1 + self.latency, reset=True)),
            self.last.eq(pipe.delay("last", read_last, self.latency)),
            self.data.eq(ram.read_data),
        ]
        return m
