"""A streaming permutation of each vector's elements."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from numpy.typing import NDArray

from rope_hdl.families import Family
from rope_hdl.gateware.lib.logic import choose
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.ram import Ram
from rope_hdl.gateware.lib.schedule import Schedule
from rope_hdl.gateware.signatures import Flow, flow
from rope_hdl.plan.routes import Routes

__all__ = ["Shuffle"]

type _Addresses = tuple[int, ...]


class Shuffle(wiring.Component):
    """Stores a vector, and then sends it with its elements permuted while the next is stored.

    Each element of a beat goes through a crossbar to one of several RAM banks, and through a
    second crossbar on its way out. Reading is never slower than writing, so two vectors of RAM
    never overflow. Banks that are addressed alike share their RAM blocks. The outputs come
    straight from the RAM, unless the second crossbar has work to do or they are ``registered``.

    Members
    -------
    en : the enable.
    i : the beats in, which may come with gaps.
    divert : beside each beat of a vector that is to take the ``alternative`` routes.
    o : the beats out, with no gap inside a vector, and with their tags in the order that they came.
        A vector starts ``latency`` enabled cycles after its first beat, at the earliest.
    """

    en: Signal
    divert: Signal
    i: Flow
    o: Flow

    def __init__(
        self,
        family: Family,
        element: Shape,
        tag: Any,
        routes: Routes,
        alternative: Routes | None = None,
        *,
        registered: bool = False,
    ) -> None:
        self._modes = [routes] if alternative is None else [routes, alternative]
        self._beats, banks = routes.read_address.shape
        self._address_bits = (self._beats - 1).bit_length()

        # The tag is one more bank, numbered after the elements'.
        in_order = tuple(range(self._beats))
        self._groups: dict[tuple[_Addresses, ...], list[int]] = {}
        for bank in range(banks):
            columns = [routes.read_address, *(mode.write_address for mode in self._modes)]
            key = tuple(tuple(column[:, bank].tolist()) for column in columns)
            self._groups.setdefault(key, []).append(bank)
        self._groups.setdefault((in_order,) * (1 + len(self._modes)), []).append(banks)
        widths = [element.width] * banks + [Shape.cast(tag).width]
        self._rams = [
            Ram(family, width=sum(widths[n] for n in group), depth=2 << self._address_bits)
            for group in self._groups.values()
        ]
        selects = (routes.read_select != routes.read_select[0]).any()
        self._select_cycles = int(selects or registered)
        self._write_cycles = int(not self._rams[0].is_quick)
        own_cycles = self._write_cycles + self._select_cycles
        self.latency = self._beats + self._rams[0].latency + own_cycles
        beat = flow(element, banks, tag)
        super().__init__({"en": In(1, init=1), "divert": In(1), "i": In(beat), "o": Out(beat)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, i, o = Pipeline(m, self.en), self.i, self.o
        ram_latency = self._rams[0].latency

        def by_mode(options: Sequence[Value]) -> Value:
            return Mux(self.divert, options[1], options[0]) if len(options) > 1 else options[0]

        def crossbar(
            schedule: Schedule, inputs: Sequence[Value], column: NDArray[np.int64]
        ) -> Value:
            sources, select = np.unique(column, return_inverse=True)
            return choose([inputs[n] for n in sources.tolist()], schedule.of(select.tolist()))

        def side(name: str, valid: Value) -> tuple[Schedule, Signal]:
            """The writer's or the reader's place in its vector, and its half of the RAM."""
            schedule = Schedule(m, name, self._beats, self.en & valid)
            half = Signal(name=f"{name}_half")
            last = schedule.last
            with m.If(self.en & valid):
                m.d.sync += half.eq(half ^ last)
            return schedule, half

        def to_write(name: str, value: Value, *, reset: bool = False) -> Value:
            """A register before the RAM's write port, unless the RAM is quick."""
            return pipe.reg(name, value, reset=reset) if self._write_cycles else value

        writer, write_half = side("write", i.valid)
        incoming = [
            by_mode(
                [crossbar(writer, i.elements, mode.write_select[:, bank]) for mode in self._modes]
            )
            for bank in range(len(i.elements))
        ]
        incoming.append(Value.cast(i.tag))
        writing = to_write("writing", i.valid, reset=True)
        written = to_write("written", i.valid & writer.last, reset=True)

        # The first read comes in the cycle after the last write, and no later: the vector after
        # next may start to overwrite this half just as its last read is done.
        reading = Signal()
        reader, read_half = side("read", reading)
        unfinished = reading & ~reader.last
        with m.If(self.en):
            m.d.sync += reading.eq(written | unfinished)

        stored = [Signal(len(value), name=f"bank_{n}") for n, value in enumerate(incoming)]
        for n, ((reads, *writes), banks) in enumerate(self._groups.items()):
            m.submodules[f"ram_{n}"] = ram = self._rams[n]
            address = by_mode([writer.of(column, self._address_bits) for column in writes])
            m.d.comb += [
                ram.write_enable.eq(writing if self._write_cycles else writing & self.en),
                ram.write_address.eq(to_write(f"address_{n}", Cat(address, write_half))),
                ram.write_data.eq(to_write(f"word_{n}", Cat(incoming[bank] for bank in banks))),
                ram.en.eq(self.en),
                ram.read_address.eq(Cat(reader.of(reads, self._address_bits), read_half)),
                Cat(stored[bank] for bank in banks).eq(ram.read_data),
            ]

        arrived = pipe.delay("arrived", reading, ram_latency, reset=True)
        sender = Schedule(m, "send", self._beats, self.en & arrived)
        for n, column in enumerate(self._modes[0].read_select.T):
            element = crossbar(sender, stored, column)
            m.d.comb += o.elements[n].eq(pipe.delay(f"element_{n}", element, self._select_cycles))
        m.d.comb += [
            o.valid.eq(pipe.delay("valid", arrived, self._select_cycles, reset=True)),
            o.tag.eq(pipe.delay("tag", stored[-1], self._select_cycles)),
        ]
        return m
