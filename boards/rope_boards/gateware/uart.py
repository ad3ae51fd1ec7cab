"""A serial port: eight data bits, no parity, one stop bit."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, unsigned
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

__all__ = ["BYTES", "FEWEST_CYCLES", "Receiver", "Transmitter"]

BYTES = stream.Signature(unsigned(8))
FEWEST_CYCLES = 4  # A bit must last this long.
_BITS = 10


class Receiver(wiring.Component):
    """Receives bytes whose bits last ``cycles`` each. It samples each bit in its middle.

    Members
    -------
    line : the pin, which need not be synchronous.
    valid, byte : a pulse for each byte that has good start and stop bits.
    """

    line: Signal
    valid: Signal
    byte: Signal

    def __init__(self, cycles: int) -> None:
        self._cycles = cycles
        super().__init__({"line": In(1, init=1), "valid": Out(1), "byte": Out(8)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        level = Signal()
        wait = Signal(range(self._cycles))
        left = Signal(range(_BITS + 1))
        m.submodules.pin = FFSynchronizer(self.line, level, init=1)

        m.d.sync += self.valid.eq(0)
        with m.If(left == 0):
            m.d.sync += [wait.eq((self._cycles - 1) // 2 - 1), left.eq(Mux(level, 0, _BITS))]
        with m.Elif(wait != 0):
            m.d.sync += wait.eq(wait - 1)
        with m.Else():
            glitch = (left == _BITS) & level
            m.d.sync += [wait.eq(self._cycles - 1), left.eq(Mux(glitch, 0, left - 1))]
            with m.If(left == 1):
                m.d.sync += self.valid.eq(level)
            with m.Else():
                m.d.sync += self.byte.eq(Cat(self.byte[1:], level))
        return m


class Transmitter(wiring.Component):
    """Sends bytes back to back: the next start bit follows a stop bit with no gap.

    Members
    -------
    i : the bytes.
    line : the pin.
    """

    i: Any
    line: Signal

    def __init__(self, cycles: int) -> None:
        self._cycles = cycles
        super().__init__({"i": In(BYTES), "line": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        wait = Signal(range(self._cycles))
        rest = Signal(_BITS - 1)  # The stop bit marks its end.

        m.d.comb += self.i.ready.eq((wait == 0) & (rest == 0))
        with m.If(wait != 0):
            m.d.sync += wait.eq(wait - 1)
        with m.Elif(rest != 0):
            m.d.sync += [Cat(self.line, rest).eq(rest), wait.eq(self._cycles - 1)]
        with m.Elif(self.i.valid):
            m.d.sync += [Cat(self.line, rest).eq(Cat(0, self.i.p, 1)), wait.eq(self._cycles - 1)]
        return m
