"""The two sets of weights: the queries' and the keys'."""

from typing import Any

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.ram import Ram
from rope_hdl.gateware.norm.counter import count_places
from rope_hdl.plan.norm import NormPlan

__all__ = ["WeightSets"]


class WeightSets(wiring.Component):
    """Stores each row of weights, and gives each vector those of its set.

    A vector's weights are read from the cycle in which its last step is written, or would be if it
    loaded. So it finds its own row, and stays a cycle ahead of the next vector's.

    Members
    -------
    en : the enable. All times count enabled cycles.
    load, key, copy : a step's flags. ``load`` is low in a gap.
    last : whether it is a valid step, and its vector's last.
    word : the step's weights, a cycle after its flags.
    read_place : the step to read, from 0 in the cycle after ``last``.
    data : that step's weights, ``latency`` cycles later.
    unweighted : beside ``read_place``, whether to use weights of 1 instead. That is so for a copied
        vector, and for one whose set has not been loaded since the reset.
    """

    en: Signal
    load: Signal
    key: Signal
    copy: Signal
    last: Signal
    word: Signal
    read_place: Signal
    data: Signal
    unweighted: Signal

    def __init__(self, plan: NormPlan) -> None:
        self._steps = plan.steps.in_vector
        width, depth = plan.widths.weight.bits * plan.steps.elements, 2 << ceil_log2(self._steps)
        self._ram = Ram(plan.family, width=width, depth=depth) if self._steps > 1 else None
        self.latency = self._ram.latency if self._ram else 1
        super().__init__({
            "en": In(1, init=1),
            "load": In(1),
            "key": In(1),
            "copy": In(1),
            "last": In(1),
            "word": In(width),
            "read_place": In(range(self._steps)),
            "data": Out(width),
            "unweighted": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, each_vector = Pipeline(m, self.en), Pipeline(m, self.en & self.last)

        loaded = Signal(2)
        with m.If(self.en):
            m.d.sync += loaded.eq(loaded | Cat(self.load & ~self.key, self.load & self.key))
        unweighted = self.copy | ~(self.load | loaded.bit_select(self.key, 1))
        m.d.comb += self.unweighted.eq(each_vector.reg("all_ones", unweighted))

        write = self.en & pipe.reg("writing", self.load, reset=True)
        write_place, _ = count_places(m, "write", self._steps, write)
        write_address = Cat(write_place, pipe.reg("write_key", self.key))
        read_address = Cat(self.read_place, each_vector.reg("read_key", self.key))
        m.d.comb += self.data.eq(self._store(m, write, write_address, read_address))
        return m

    def _store(self, m: Module, write: Value, write_address: Value, read_address: Value) -> Value:
        if ram := self._ram:
            m.submodules.ram = ram
            m.d.comb += [
                ram.write_enable.eq(write),
                ram.write_address.eq(write_address),
                ram.write_data.eq(self.word),
                ram.en.eq(self.en),
                ram.read_address.eq(read_address),
            ]
            return ram.read_data

        # A vector of one step reads its row in the cycle that writes it, which a `Ram` forbids.
        m.submodules.rows = rows = memory.Memory(shape=len(self.word), depth=2, init=[])
        writer = rows.write_port()
        reader = rows.read_port(transparent_for=[writer])
        m.d.comb += [
            writer.en.eq(write),
            writer.addr.eq(write_address),
            writer.data.eq(self.word),
            reader.en.eq(self.en),
            reader.addr.eq(read_address),
        ]
        return reader.data
