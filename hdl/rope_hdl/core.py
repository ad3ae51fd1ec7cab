"""The blocks, wired together."""

from itertools import pairwise
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.angles.pace import pace
from rope_hdl.angles.row_cache import RowCache
from rope_hdl.angles.source import AngleSource
from rope_hdl.config import CoreConfig
from rope_hdl.control.positions import PositionDecoder, position_cycles
from rope_hdl.control.queue import CommandQueue
from rope_hdl.control.sequencer import Sequencer
from rope_hdl.control.skid import SkidBuffer
from rope_hdl.control.tickets import Tickets
from rope_hdl.flow import beat_layout, position_layout
from rope_hdl.pairing.network import pairing, unpairing
from rope_hdl.pairing.plan import slots
from rope_hdl.programming.lite import AXI_LITE
from rope_hdl.programming.register_file import RegisterFile
from rope_hdl.registers import STATUS_BITS
from rope_hdl.rotation.array import RotationArray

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
        i ─────────────────────────────► sequencer ─► pairing ─► array ─► unpairing ─► skid ─► o

    Everything from the sequencer on moves together, under the skid buffer's enable. The angle
    source never stalls. ``status`` is sticky until the same bit of ``clear``.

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

    def __init__(self, config: CoreConfig) -> None:
        self._config, order = config, slots(config.spec, config.lanes)
        self._pace = pace(config, order)
        self._source = AngleSource(config, self._pace)
        self.row_cycles = max(self._pace.cycles, position_cycles(config))
        self.full_rate_vectors = -(-self.row_cycles // config.beats)

        token = self.full_rate_vectors * config.beats
        rows_ahead = _rows_ahead(self._source.latency + config.beats, token)
        banks = 1 << rows_ahead.bit_length()

        self._decoder = PositionDecoder(config, banks)
        self._queue = CommandQueue(max(rows_ahead + 1, CommandQueue.short))
        self._tickets = Tickets(banks, every_cycle=config.beats == 1)
        self._cache = RowCache(config, order.row, self._pace.outputs, banks)
        self._sequencer = Sequencer(config, banks)
        self._array = RotationArray(config, order, banks, self._cache.latency)
        self._unpairing = unpairing(config, order)
        stages = {
            "sequencer": self._sequencer,
            "pairing": pairing(config, order, banks),
            "array": self._array,
            "unpairing": self._unpairing,
        }
        self._stages: dict[str, Any] = {name: stage for name, stage in stages.items() if stage}

        self.latency = sum(stage.latency for stage in self._stages.values()) + SkidBuffer.latency
        row = position_cycles(config) + 1 + self._source.latency + RowCache.write_latency
        self.cold_latency = row + self._tickets.latency + 1 + self.latency

        super().__init__({
            "positions": In(stream.Signature(position_layout(config))),
            "i": In(stream.Signature(beat_layout(config, config.input_bits))),
            "o": Out(stream.Signature(beat_layout(config, config.output_bits))),
            "status": Out(len(STATUS_BITS)),
            "clear": In(len(STATUS_BITS)),
            **({"bus": In(AXI_LITE)} if config.programmable else {}),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        self._position_side(m)
        self._data_side(m)

        clear = self.clear | self._registers(m).clear if self._config.programmable else self.clear
        events = Cat(self._array.saturated, self._sequencer.bad, self._sequencer.short)
        m.d.sync += self.status.eq(events | self.status & ~clear)
        return m

    def _position_side(self, m: Module) -> None:
        m.submodules.decoder = decoder = self._decoder
        m.submodules.source = source = self._source
        m.submodules.cache = cache = self._cache
        m.submodules.queue = queue = self._queue
        m.submodules.tickets = tickets = self._tickets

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
        array, cache, stages = self._array, self._cache, list(self._stages.values())
        for name, stage in self._stages.items():
            m.submodules[name] = stage
        enables = [*(stage.en for stage in stages), cache.en, *array.lane_en]
        m.submodules.skid = skid = SkidBuffer(self.o.p.shape(), len(enables))

        wiring.connect(m, wiring.flipped(self.i), self._sequencer.i)
        for earlier, later in pairwise(stages):
            wiring.connect(m, earlier.o, later.i)
        wiring.connect(m, skid.o, wiring.flipped(self.o))
        end = stages[-1].o
        m.d.comb += [
            *(enable.eq(copy) for enable, copy in zip(enables, skid.en, strict=True)),
            self._sequencer.en_next.eq(skid.en_next),
            cache.asking.eq(array.asking),
            cache.bank.eq(array.bank),
            cache.beat.eq(array.beat),
            Cat(array.coefficients).eq(Cat(cache.coefficients)),
            skid.valid.eq(end.valid),
            skid.payload.eq(Cat(*end.elements, end.tag.last, end.tag.user)),
        ]
        if self._unpairing:
            m.d.comb += self._unpairing.divert.eq(array.o.tag.copy)

    def _registers(self, m: Module) -> RegisterFile:
        m.submodules.registers = file = RegisterFile(self._config, self._pace)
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
