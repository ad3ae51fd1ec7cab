"""SLIP frames with a CRC-32, in both directions."""

from typing import Any

import sliplib
from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.wiring import In, Out

from rope_boards.gateware.buffer import SYMBOL, Buffer
from rope_boards.gateware.uart import BYTES
from rope_boards.protocol.frames import BUFFER_BYTES, CRC_BYTES
from rope_hdl.gateware.lib.pipeline import Pipeline

__all__ = ["Deframer", "Framer"]

_END, _ESC = sliplib.END[0], sliplib.ESC[0]
_ESC_END, _ESC_ESC = sliplib.ESC_END[0], sliplib.ESC_ESC[0]


class Deframer(wiring.Component):
    """Gives the contents of each good frame, and then one symbol with ``end`` and no byte.

    A frame is written to the buffer as it comes, and given out only once its CRC has matched. One
    that is damaged or does not fit is forgotten, so nothing downstream ever sees part of a frame.

    Members
    -------
    valid, byte : a pulse for each byte from the serial line, which cannot wait.
    o : the symbols.
    """

    valid: Signal
    byte: Signal
    o: Any

    def __init__(self, buffer: Buffer) -> None:
        self._buffer = buffer
        super().__init__({"valid": In(1), "byte": In(8), "o": Out(stream.Signature(SYMBOL))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe = Pipeline(m)
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=8).create()

        escaped = Signal()
        is_end, is_escape = self.byte == _END, self.byte == _ESC
        with m.If(self.valid):
            m.d.sync += escaped.eq(is_escape)
        byte = pipe.reg("plain", Mux(escaped, Mux(self.byte == _ESC_END, _END, _ESC), self.byte))
        arrived = pipe.reg("arrived", self.valid & ~is_end & ~is_escape)
        ended = pipe.reg("ended", self.valid & is_end)
        m.d.comb += [crc.data.eq(byte), crc.valid.eq(arrived), crc.start.eq(ended)]

        head, committed, tail = (
            Signal(range(BUFFER_BYTES), name=n) for n in ("head", "committed", "tail")
        )
        length = Signal(CRC_BYTES + 1)
        overflowed = Signal()
        marking = Signal()
        full = pipe.reg("full", (head + 1)[:-1] == tail)
        good = pipe.reg("good", crc.match_detected & length[-1] & ~overflowed)
        writing = arrived & ~full | marking
        m.d.sync += marking.eq(ended & good)
        with m.If(ended):
            # The end mark goes where the CRC began.
            m.d.sync += [head.eq(Mux(good, head - CRC_BYTES, committed)), length.eq(0)]
            m.d.sync += overflowed.eq(0)
        with m.Elif(writing):
            m.d.sync += head.eq(head + 1)
        with m.If(arrived):
            m.d.sync += [length.eq(Cat(1, length)), overflowed.eq(overflowed | full)]
        with m.If(pipe.reg("marked", marking)):
            m.d.sync += committed.eq(head)

        fetching = Signal()
        reading = ~fetching & ~writing & (tail != committed)
        m.submodules.buffer = buffer = self._buffer
        m.d.comb += [
            buffer.address.eq(Mux(writing, head, tail)),
            buffer.write.eq(writing),
            buffer.write_data.eq(Cat(byte, marking)),
        ]
        with m.If(reading):
            m.d.sync += [fetching.eq(1), tail.eq(tail + 1)]
        with m.If(pipe.delay("read", reading, buffer.latency)):
            m.d.sync += [self.o.valid.eq(1), self.o.p.eq(buffer.read_data)]
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [self.o.valid.eq(0), fetching.eq(0)]
        return m


class Framer(wiring.Component):
    """Adds a CRC to each frame's contents, and escapes and ends it.

    Members
    -------
    i : the contents, in which ``end`` goes with a frame's last byte.
    o : the bytes for the serial line.
    """

    i: Any
    o: Any

    def __init__(self) -> None:
        super().__init__({"i": In(stream.Signature(SYMBOL)), "o": Out(BYTES)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC32_ISO_HDLC(data_width=8).create()
        i, o = self.i, self.o
        byte = Signal(8)
        literal = Signal()
        closing = Signal(CRC_BYTES + 1)  # One bit walks over the CRC's bytes, and then END.

        m.d.comb += [
            i.ready.eq(~o.valid & (closing == 0)),
            crc.data.eq(byte),
            crc.valid.eq(Pipeline(m).reg("taken", i.valid & i.ready)),
            crc.start.eq(closing[-1]),
        ]
        check = Const(0, 8)
        for n in range(CRC_BYTES):
            check |= Mux(closing[n], crc.crc.word_select(n, 8), 0)

        escaping = ~literal & ((byte == _END) | (byte == _ESC))
        m.d.comb += o.p.eq(Mux(escaping, _ESC, byte))
        with m.If(o.valid):
            with m.If(o.ready):
                m.d.sync += [o.valid.eq(escaping), byte.eq(Mux(byte == _END, _ESC_END, _ESC_ESC))]
        with m.Elif(closing != 0):
            m.d.sync += [o.valid.eq(1), byte.eq(Mux(closing[-1], _END, check))]
            m.d.sync += [literal.eq(closing[-1]), closing.eq(closing << 1)]
        with m.Else():
            m.d.sync += [o.valid.eq(i.valid), byte.eq(i.p.byte)]
            m.d.sync += [literal.eq(0), closing.eq(i.valid & i.p.end)]
        return m
