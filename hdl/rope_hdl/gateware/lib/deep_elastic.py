"""An elastic buffer for a pipeline that takes too long to drain into distributed RAM."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import wiring
from amaranth.utils import ceil_log2

from rope_hdl.families import Family
from rope_hdl.gateware.lib.elastic import ElasticBuffer
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.ram import Ram
from rope_hdl.gateware.lib.ring import advance
from rope_hdl.gateware.lib.skid import SkidBuffer

__all__ = ["DeepElasticBuffer"]

_LEAD = 2  # Words by which the writes lead the reads: one in its register, and one in the RAM.
_BLOCKS_IN_A_PART = 2  # So many share their addresses and their enables.


class DeepElasticBuffer(ElasticBuffer):
    """An `ElasticBuffer` whose ring is in block RAM.

    That RAM is too slow to follow ``o.ready``, so it is read into a register, under the enable of
    a `SkidBuffer`.
    """

    def __init__(self, family: Family, layout: Any, copies: int, free_cycles: int) -> None:
        super().__init__(layout, copies, free_cycles)
        self._family, self.latency = family, self.cycles(family)
        self._address_bits = ceil_log2(1 + _LEAD + self._unheard_cycles)
        bits, most = 1 + layout.size, _BLOCKS_IN_A_PART * family.ram.shapes[0][0]
        self._parts = [range(bits)[start : start + most] for start in range(0, bits, most)]
        self._rams = [
            Ram(family, width=len(part), depth=1 << self._address_bits) for part in self._parts
        ]
        self._skid = SkidBuffer(layout, 1 + len(self._rams))
        self.valid_register = self._skid.valid_register

    @staticmethod
    def cycles(family: Family) -> int:
        """The latency, which a column must know before it can size the buffer."""
        return _LEAD + family.ram.latency + 1 + SkidBuffer.latency

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.skid = skid = self._skid
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        moving, *reads = skid.en
        late_copy, word = self._enables(m, moving), Cat(self.valid, self.payload)

        for n, (ram, part, read) in enumerate(zip(self._rams, self._parts, reads, strict=True)):
            m.submodules[f"ring_{n}"] = ram
            taking = late_copy(Signal(init=1, name=f"taking_{n}"))
            writing = Pipeline(m).reg(f"writing_{n}", taking, reset=True)
            head = Signal(self._address_bits, init=_LEAD, name=f"write_address_{n}")
            tail = Signal(self._address_bits, name=f"read_address_{n}")
            advance(m, writing, head)
            advance(m, read, tail)
            m.d.comb += [
                ram.write_enable.eq(writing),
                ram.write_address.eq(head),
                ram.write_data.eq(Pipeline(m).reg(f"word_{n}", word[part.start : part.stop])),
                ram.en.eq(read),
                ram.read_address.eq(tail),
            ]

        # The first words that are read after a reset were written before it.
        stale = _LEAD + self._family.ram.latency
        started = Pipeline(m, moving).delay("started", Cat(Const(1)), stale, reset=True)
        valid, *parts = self._rams[0].read_data[0], self._rams[0].read_data[1:]
        parts += [ram.read_data for ram in self._rams[1:]]
        held = [
            Pipeline(m, read).reg(f"oldest_{n}", part)
            for n, (read, part) in enumerate(zip(reads, parts, strict=True))
        ]
        m.d.comb += [
            skid.valid.eq(Pipeline(m, moving).reg("oldest_valid", valid & started, reset=True)),
            skid.payload.eq(Cat(held)),
        ]
        return m
