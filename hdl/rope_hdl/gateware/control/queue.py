"""The commands that wait for their data."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.families import Family
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.ram import tiling
from rope_hdl.gateware.signatures import Push, Settings, Stream, command_layout, command_push

__all__ = ["CommandQueue"]

_SHORT = 4


class CommandQueue(wiring.Component):
    """Holds at least ``depth`` commands in order, so that positions can run ahead of the data.

    A short queue is a row of registers that each take a command when empty. That needs no
    multiplexer and no pointer, and passes a command every other cycle. A long one is a FIFO.

    Members
    -------
    i : the commands in. ``room`` falls only after a ``push``. A FIFO tests its level
        ``room_cycles`` earlier, 0 or 1, and with 1 takes a command at most every other cycle.
    o : the commands out.
    """

    i: Push
    o: Stream

    def __init__(self, family: Family, depth: int, room_cycles: int, settings: Settings) -> None:
        command = command_layout(settings)
        self._room_cycles = room_cycles
        self._depth = depth if depth <= _SHORT else max(depth, 2 * _SHORT)
        # Where LUTs cannot be RAM, synthesis puts a FIFO of eight or more into block RAM.
        in_blocks = not family.ram.has_lut_ram and depth > _SHORT
        self.rams = tiling(family, command.size, self._depth).blocks if in_blocks else 0
        super().__init__({"i": In(command_push(settings)), "o": Out(stream.Signature(command))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        i, o = self.i, self.o
        if self._depth > _SHORT:
            m.submodules.fifo = queue = fifo.SyncFIFOBuffered(
                width=o.p.shape().size, depth=self._depth + 1
            )
            room = queue.w_rdy
            if self._room_cycles:
                room = Pipeline(m).reg("has_room", room & ~i.push)
            m.d.comb += [
                queue.w_en.eq(i.push),
                queue.w_data.eq(i.command),
                i.room.eq(room),
                o.valid.eq(queue.r_rdy),
                o.p.eq(queue.r_data),
                queue.r_en.eq(o.ready),
            ]
            return m

        empty = [Signal(init=1, name=f"empty_{n}") for n in range(self._depth)]
        offered, taken = [i.push, *(~flag for flag in empty)], [*empty[1:], o.ready]
        command = i.command
        for n, flag in enumerate(empty):
            command = Pipeline(m, flag).reg(f"command_{n}", command)
            m.d.sync += flag.eq(Mux(flag, ~offered[n], taken[n]))
        m.d.comb += [i.room.eq(empty[0]), o.valid.eq(offered[-1]), o.p.eq(command)]
        return m
