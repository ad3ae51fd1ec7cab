"""The commands that wait for their data."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.config import Target
from rope_hdl.flow import COMMAND
from rope_hdl.pipeline import Pipeline
from rope_hdl.primitives.ram import tiling

__all__ = ["CommandQueue"]


class CommandQueue(wiring.Component):
    """Holds ``depth`` commands in order. ``i.ready`` falls only after a command is given.

    A short queue is a row of registers that each take a command when empty. That needs no
    multiplexer and no pointer, and passes a command every other cycle. A long one is a FIFO.
    """

    short = 4

    i: Any
    o: Any

    def __init__(self, target: Target, depth: int) -> None:
        self._depth = depth if depth <= self.short else max(depth, 2 * self.short)
        # With no RAM in its LUTs, the iCE40 puts a FIFO of eight or more into blocks.
        in_blocks = target is Target.ICE40 and depth > self.short
        self.rams = tiling(target, COMMAND.size, self._depth).blocks if in_blocks else 0
        commands = stream.Signature(COMMAND)
        super().__init__({"i": In(commands), "o": Out(commands)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        if self._depth > self.short:
            m.submodules.fifo = queue = fifo.SyncFIFOBuffered(
                width=COMMAND.size, depth=self._depth + 1
            )
            m.d.comb += [
                queue.w_en.eq(self.i.valid),
                queue.w_data.eq(self.i.p),
                self.i.ready.eq(queue.w_rdy),
                self.o.valid.eq(queue.r_rdy),
                self.o.p.eq(queue.r_data),
                queue.r_en.eq(self.o.ready),
            ]
            return m

        empty = [Signal(init=1, name=f"empty_{n}") for n in range(self._depth)]
        offered, taken = [self.i.valid, *(~flag for flag in empty)], [*empty[1:], self.o.ready]
        command = self.i.p
        for n, flag in enumerate(empty):
            command = Pipeline(m, flag).reg(f"command_{n}", command)
            m.d.sync += flag.eq(Mux(flag, ~offered[n], taken[n]))
        m.d.comb += [self.i.ready.eq(empty[0]), self.o.valid.eq(offered[-1]), self.o.p.eq(command)]
        return m
