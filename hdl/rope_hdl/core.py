"""The blocks, wired together."""

from typing import Any

from amaranth import Cat, Module, ResetInserter, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.angles.pace import pace
from rope_hdl.angles.row_cache import RowCache
from rope_hdl.angles.source import AngleSource
from rope_hdl.column import Column
from rope_hdl.config import CoreConfig
from rope_hdl.control.positions import PositionDecoder, position_cycles
from rope_hdl.control.queue import CommandQueue
from rope_hdl.control.sequencer import Sequencer
from rope_hdl.control.tickets import Tickets
from rope_hdl.flow import beat_layout, position_layout
from rope_hdl.pairing.plan import slots
from rope_hdl.programming.lite import AXI_LITE
from rope_hdl.programming.register_file import RegisterFile
from rope_hdl.registers import STATUS_BITS

__all__ = ["Datapath"]

# More cycles than the control blocks take to go once round the ring of banks.
_CONTROL_CYCLES = 24


def _rows_ahead(latency: int, token_cycles: int) -> int:
    """How many rows must be on order. Any number is safe; this many lose no cycle."""
    return -(-(latency + _CONTROL_CYCLES) // token_cycles)


class Datapath(wiring.Component):
    """The core with plain streams::

        positions ─► decoder ─► angle source ─► row cache ─┐
                        └─► queue ─► tickets ─┐            ▼
        i ─────────────────────────────► sequencer ─► columns ─► o

    Everything from the sequencer on moves together, and stalls with ``o``. The angle source
    never stalls. ``status`` is sticky until the same bit of ``clear``.

    A ``warning`` is high one cycle before each cycle of the reset. The ports then act on it as on
    a reset, and the reset itself can come from a register.

    Attributes
    ----------
    latency : cycles from taking a vector's first beat to offering it, when nothing stalls.
    cold_latency : the same from taking the position beat, with the core empty and data waiting.
    row_cycles : cycles that a new position takes.
    full_rate_vectors : the fewest vectors to a position that keep one beat a cycle.
    """

    positions: Any
    i: Any
    o: Any
    status: Signal
    clear: Signal
    bus: Any

    def __init__(self, config: CoreConfig, warning: Value | None = None) -> None:
        self._warning = warning
        self._config, order = config, slots(config.spec, config.lanes)
        self._pace = pace(config, order)
        self._source = AngleSource(config, self._pace)
        self.row_cycles = max(self._pace.cycles, position_cycles(config))
        self.full_rate_vectors = -(-self.row_cycles // config.beats)

        token = self.full_rate_vectors * config.beats
        rows_ahead = _rows_ahead(self._source.latency + config.beats, token)
        banks = 1 << rows_ahead.bit_length()

        self._decoder = PositionDecoder(config, banks)
        self._queue = CommandQueue(config.target, max(rows_ahead + 1, CommandQueue.short))
        self._tickets = Tickets(banks, every_cycle=config.beats == 1)
        parts = order.columns()
        self._cache = RowCache(config, order.row, self._pace.outputs, banks, len(parts))
        self._sequencer = Sequencer(config, banks, len(parts))
        self._columns = [Column(config, part, banks, self._cache.latency) for part in parts]

        self.latency = self._sequencer.latency + self._columns[0].latency
        row = self._decoder.latency + 1 + self._source.latency + RowCache.write_latency
        self.cold_latency = row + self._tickets.latency + 1 + self.latency

        super().__init__({
            "positions": In(stream.Signature(position_layout(config))),
            "i": In(stream.Signature(beat_layout(config, config.input_bits, config.lanes))),
            "o": Out(stream.Signature(beat_layout(config, config.output_bits, config.lanes))),
            "status": Out(len(STATUS_BITS)),
            "clear": In(len(STATUS_BITS)),
            **({"bus": In(AXI_LITE)} if config.programmable else {}),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._position_side(m)
        self._data_side(m)

        clear = self.clear | self._registers(m).clear if self._config.programmable else self.clear
        saturated = Cat(column.saturated for column in self._columns).any()
        events = Cat(saturated, self._sequencer.bad, self._sequencer.short)
        m.d.sync += self.status.eq(events | self.status & ~clear)
        if self._warning is not None:
            with m.If(self._warning):
                m.d.sync += self.status.eq(0)
                m.d.comb += self._sequencer.en_next.eq(0)
        return m

    def _add(self, m: Module, name: str, block: Any, *, warned: bool = True) -> Any:
        early = warned and self._warning is not None
        m.submodules[name] = ResetInserter(self._warning)(block) if early else block
        return block

    def _position_side(self, m: Module) -> None:
        decoder = self._add(m, "decoder", self._decoder)
        source = self._add(m, "source", self._source)
        cache = self._add(m, "cache", self._cache)
        queue = self._add(m, "queue", self._queue)
        tickets = self._add(m, "tickets", self._tickets)

        wiring.connect(m, wiring.flipped(self.positions), decoder.i)
        wiring.connect(m, decoder.rows, source.i)
        wiring.connect(m, decoder.commands, queue.i)
        wiring.connect(m, queue.o, tickets.i)
        wiring.connect(m, tickets.o, self._sequencer.tickets)
        m.d.comb += [
            cache.valid.eq(source.valid),
            Cat(cache.incoming).eq(Cat(source.coefficients)),
            tickets.filling.eq(cache.filling),
            decoder.reading.eq(cache.reading),
        ]

    def _data_side(self, m: Module) -> None:
        m.submodules.sequencer = sequencer = self._sequencer
        wiring.connect(m, wiring.flipped(self.i), sequencer.i)
        for n, column in enumerate(self._columns):
            self._add(m, f"column_{n}", column, warned=n == 0)
            wiring.connect(m, sequencer.o[n], column.i)
            wiring.connect(m, column.cache, self._cache.reads[n])
            m.d.comb += [sequencer.column_en[n].eq(column.en[1]), column.o.ready.eq(self.o.ready)]

        first = self._columns[0]  # The others keep in step with it.
        m.d.comb += [
            sequencer.en.eq(first.en[0]),
            sequencer.en_next.eq(first.en_next),
            self.o.valid.eq(first.o.valid),
            self.o.p.elements.eq(Cat(column.o.p.elements for column in self._columns)),
            self.o.p.last.eq(first.o.p.last),
            self.o.p.user.eq(first.o.p.user),
        ]

    def _registers(self, m: Module) -> RegisterFile:
        file: RegisterFile = self._add(m, "registers", RegisterFile(self._config, self._pace))
        decoder, source = self._decoder, self._source
        wiring.connect(m, wiring.flipped(self.bus), file.bus)
        wiring.connect(m, file.update, source.update)
        m.d.comb += [
            Cat(source.gains).eq(Cat(file.gains)),
            decoder.hold.eq(file.hold),
            decoder.forget.eq(file.copying),
            file.idle.eq(decoder.idle & (decoder.next_bank == self._cache.filling)),
            file.status.eq(self.status),
        ]
        return file
