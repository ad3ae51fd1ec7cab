"""The register in front of each of the core's input streams."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from rope_boards.protocol.noise import MIX_DISTANCE, NOISE_BITS, Noise, noise_step
from rope_hdl.config import CoreConfig
from rope_hdl.gateware.lib.logic import lookup

__all__ = ["RECORD_BYTE", "InputShifter", "record_byte"]

# This is a byte of a record's header or of a beat. `last` completes either.
RECORD_BYTE: Any = data.StructLayout({"byte": 8, "header": 1, "last": 1})


def record_byte(config: CoreConfig) -> Any:
    """`RECORD_BYTE`, and in ``row`` a bit for each side stream, which marks that stream's bytes."""
    row = {"row": len(config.side_streams)} if config.side_streams else {}
    return data.StructLayout({**RECORD_BYTE.members, **row})


class InputShifter(wiring.Component):
    """A shift register of bytes that is offered to the core once its ``last`` byte is in.

    While ``testing`` it is always on offer, and gives the words of ``noise``: it shifts in a
    pseudo-random byte each time it is taken.

    Members
    -------
    testing : the self-test is under way.
    i : the link's bytes.
    o : the register's bytes.
    """

    testing: Signal
    i: Any
    o: Any

    def __init__(self, noise: Noise) -> None:
        self._noise = noise
        super().__init__({
            "testing": In(1),
            "i": In(stream.Signature(RECORD_BYTE)),
            "o": Out(stream.Signature(unsigned(8 * noise.size))),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, self.o
        noise = Signal(NOISE_BITS, init=self._noise.seed)
        window = self._masked(m) if self._noise.masks else o.p
        m.d.sync += [
            i.ready.eq(i.valid & ~i.ready & ~o.valid),
            o.valid.eq(self.testing | o.valid & ~o.ready | i.ready & i.p.last),
        ]
        # On the link, what a beat leaves behind when it is taken is shifted out by the next one.
        with m.If(i.ready | o.valid & o.ready):
            shifted = Cat(window[8:], Mux(self.testing, noise[:8], i.p.byte))
            mixed = shifted ^ Mux(self.testing, window[MIX_DISTANCE:], 0)
            m.d.sync += [window.eq(mixed), noise.eq(noise_step(noise))]
        return m

    def _masked(self, m: Module) -> Value:
        """Returns a register that drives ``o`` through each of the noise's masks in turn."""
        o, masks, hold = self.o, self._noise.masks, self._noise.hold
        window = Signal.like(o.p, name="window")
        # The masks are numbered from 1. The link has 0, which changes nothing.
        number = Signal(range(1 + len(masks)))
        left = Signal(signed(hold.bit_length() + 1), init=hold - 2)  # Negative at the last word.
        with m.If(~o.valid):
            m.d.sync += number.eq(self.testing)
        with m.Elif(o.ready):
            m.d.sync += left.eq(Mux(left[-1], hold - 2, left - 1))
            with m.If(left[-1]):
                m.d.sync += number.eq(lookup([*range(1, 1 + len(masks)), 1], number))
        fixed, value = (lookup([0, *each], number, len(o.p)) for each in zip(*masks, strict=True))
        m.d.comb += o.p.eq(window & ~fixed | value)
        return window
