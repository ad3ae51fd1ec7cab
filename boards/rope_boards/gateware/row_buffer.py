"""Where a side stream's row waits until the core wants it."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from rope_boards.gateware.input_shifter import RECORD_BYTE
from rope_boards.gateware.uart import BYTES
from rope_hdl.families import Family
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.ram import Ram, tiling
from rope_hdl.interface.side_streams import SideStream

__all__ = ["RowBuffer", "row_buffer_rams"]


class RowBuffer(wiring.Component):
    """A FIFO of bytes that holds a whole row, and marks the end of each beat.

    A core may want a vector's first beats before it takes their row. The link has one line for
    both, so the row must be out of their way.

    A byte takes a few cycles on either side, which leaves time to register the flags. Amaranth's
    FIFOs do not, and they leave off the block RAM's output register, so they would slow the clock.

    Members
    -------
    i : the rows' bytes.
    o : the same bytes, for an `InputShifter`.
    """

    i: Any
    o: Any

    def __init__(self, family: Family, side: SideStream) -> None:
        self._ram, self._beat_bytes = Ram(family, width=8, depth=_depth(side)), side.bits // 8
        super().__init__({"i": In(BYTES), "o": Out(stream.Signature(RECORD_BYTE))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ram = ram = self._ram
        i, o, pipe = self.i, self.o, Pipeline(m)
        head, tail = (Signal(len(ram.read_address) + 1, name=name) for name in ("head", "tail"))
        full = pipe.reg("full", head ^ tail == 1 << len(ram.read_address))
        holding = pipe.reg("holding", head != tail, reset=True)
        m.d.comb += [
            ram.write_enable.eq(i.ready),
            ram.write_address.eq(head),
            ram.write_data.eq(i.p),
            ram.read_address.eq(tail),
        ]

        written = pipe.reg("written", i.ready, reset=True)
        m.d.sync += i.ready.eq(i.valid & ~i.ready & ~written & ~full)
        with m.If(i.ready):
            m.d.sync += head.eq(head + 1)

        fetching = Signal()
        byte = Signal(range(self._beat_bytes))
        reading = pipe.reg("reading", holding & ~fetching, reset=True)
        m.d.sync += [
            fetching.eq(fetching | holding),
            o.p.last.eq(byte == self._beat_bytes - 1),
        ]
        with m.If(reading):
            m.d.sync += tail.eq(tail + 1)
        with m.If(pipe.delay("read", reading, ram.latency, reset=True)):
            m.d.sync += [o.valid.eq(1), o.p.byte.eq(ram.read_data)]
        with m.If(o.valid & o.ready):
            m.d.sync += [o.valid.eq(0), fetching.eq(0), byte.eq(byte + 1)]
            with m.If(o.p.last):
                m.d.sync += byte.eq(0)
        return m


def row_buffer_rams(family: Family, side: SideStream) -> int:
    """The blocks that a `RowBuffer` takes."""
    return tiling(family, 8, _depth(side)).blocks


def _depth(side: SideStream) -> int:
    return 1 << ceil_log2(side.row_beats * side.bits // 8)
