"""Position beats that come through registers."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic import Arithmetic
from rope_hdl.gateware.lib.logic import choose
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.signatures import Stream, position_layout
from rope_hdl.interface.registers import SEND_BITS, position_words

__all__ = ["PositionSender"]


class PositionSender(wiring.Component):
    """Holds the POSITION and SEND registers, and merges their beat into the position stream.

    The stream goes first and passes with no delay, so its ``ready`` is still a register.

    A write never waits for the core, since the core may be waiting for data that the same CPU has
    yet to start. One that comes while a beat waits is refused. So are all later ones until the
    overrun is cleared: a CPU that ignores SLVERR would otherwise send a mixture of two beats.

    Members
    -------
    i, o : the core's position stream, and the same with the registers' beats in its gaps.
    word : which word of POSITION is addressed.
    write_word, write_send, value : a write to that word, or to SEND.
    refused : whether the latest of those writes was refused.
    stored : the addressed word, a cycle later.
    waiting, overrun : SEND's two bits.
    """

    i: Stream
    o: Stream
    word: Signal
    write_word: Signal
    write_send: Signal
    value: Signal
    refused: Signal
    stored: Signal
    waiting: Signal
    overrun: Signal

    def __init__(self, widths: Arithmetic) -> None:
        self._words, beats = position_words(widths), stream.Signature(position_layout(widths))
        super().__init__({
            "i": In(beats),
            "o": Out(beats),
            "word": In(range(self._words)),
            "write_word": In(1),
            "write_send": In(1),
            "value": In(32),
            "refused": Out(1),
            "stored": Out(32),
            **{name: Out(1) for name in SEND_BITS},
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, i, o = Pipeline(m), self.i, self.o
        send, clear = (self.write_send & bit for bit in self.value[: len(SEND_BITS)])
        locked = self.waiting | self.overrun
        refusing = (self.write_word | send) & locked
        taken = o.ready & ~i.valid
        m.d.sync += [
            self.waiting.eq(send & ~locked | self.waiting & ~taken),
            self.overrun.eq(refusing | self.overrun & ~clear),
        ]
        with m.If(self.write_word | self.write_send):
            m.d.sync += self.refused.eq(refusing)

        words = []
        for n in range(self._words):
            chosen = self.write_word & ~locked & (self.word == n)
            load = pipe.reg(f"load_word_{n}", chosen, reset=True)
            words.append(Pipeline(m, load).reg(f"word_{n}", self.value))
        # Unless it is kept, synthesis folds this multiplexer into the LUTs that end the position
        # counter's carry chains, and they become the core's slowest path.
        o.p.as_value().attrs["keep"] = 1
        m.d.comb += [
            self.stored.eq(pipe.reg("read_word", choose(words, self.word))),
            o.valid.eq(i.valid | self.waiting),
            o.p.eq(Mux(i.valid, i.p.as_value(), Cat(words))),
            i.ready.eq(o.ready),
        ]
        return m
