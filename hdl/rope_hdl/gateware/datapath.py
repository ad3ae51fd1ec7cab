"""The blocks, wired together."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic.conversion import VECTOR_EXPONENT_BITS, Quantize
from rope_hdl.gateware import instances
from rope_hdl.gateware.angles.row_cache import RowCache
from rope_hdl.gateware.angles.source import angle_source
from rope_hdl.gateware.column import columns_for
from rope_hdl.gateware.control.issuer import VectorIssuer
from rope_hdl.gateware.control.position_decoder import position_decoder
from rope_hdl.gateware.control.queue import CommandQueue
from rope_hdl.gateware.control.sequencer import Sequencer
from rope_hdl.gateware.norm.stage import NormStage
from rope_hdl.gateware.programming.axi_lite import AXI_LITE
from rope_hdl.gateware.programming.register_file import RegisterFile
from rope_hdl.gateware.quantiser import DynamicQuantiser
from rope_hdl.gateware.reset_regions import ResetRegions
from rope_hdl.gateware.signatures import (
    Bundle,
    Stream,
    beat_layout,
    position_layout,
    side_signatures,
)
from rope_hdl.interface.registers import STATUS_BITS
from rope_hdl.interface.side_streams import ANGLES, WEIGHTS
from rope_hdl.plan import Plan

__all__ = ["Datapath"]


class Datapath(wiring.Component):
    """The core's blocks, with plain streams.

    ::

        positions ─► decoder ─► angle source ─► row cache ─┐
                        └─► queue ─► issuer ──┐            ▼
        i ─────────────────────────────► sequencer ─► columns ─► o

    A norm adds a stage before the columns, and a dynamic scale adds a quantiser after them.
    The sequencer and the columns stall with ``o``. The angle source never stalls.

    Members
    -------
    positions : the position beats.
    i, o : the vectors' beats, in and out.
    angle, weight : in the cores that have them, the side streams.
    status : one sticky flag for each of `STATUS_BITS`, which the same bit of ``clear`` lowers.
    bus : in a programmable core, the AXI4-Lite port.
    late_resets : in a large core, copies of the reset one cycle later. See `ResetRegions`.

    Attributes
    ----------
    latency : cycles from taking a vector's first beat to offering it, when nothing stalls.
    cold_latency : the same from taking the position beat, with the core empty and data waiting. A
        folded core takes a beat only at a tick, so this is its worst case.
    """

    positions: Stream
    i: Stream
    o: Stream
    status: Signal
    clear: Signal
    bus: Bundle
    late_resets: list[Signal]

    def __init__(self, plan: Plan) -> None:
        self.plan, streams, timing = plan, plan.streams, plan.timing
        self._source: Any = angle_source(plan.angles)
        banks = plan.banks(self._source.latency)
        self._decoder = position_decoder(plan.widths, banks, timing)
        settings = streams.settings
        commands = plan.queue_depth(self._source.latency)
        self._queue = CommandQueue(plan.family, commands, timing.room_cycles, settings)
        self._issuer = VectorIssuer(banks, timing.issue_cycles, settings)
        self._cache = RowCache(plan.angles, streams, plan.slots.row, banks, len(plan.columns))
        self._sequencer = Sequencer(streams, banks, timing.fanout_cycles)
        self._norm = NormStage(plan, banks) if plan.norm else None
        self._columns = columns_for(plan, banks, self._cache.latency)
        dynamic = plan.widths.conversion.quantize is Quantize.DYNAMIC
        self._quantiser = DynamicQuantiser(plan) if dynamic else None

        stages = (self._norm, self._columns[0], self._quantiser)
        self.latency = sum(stage.latency for stage in stages if stage)
        row = self._decoder.latency + 1 + self._source.latency + RowCache.write_latency
        self.cold_latency = row + self._issuer.latency + streams.fold + self.latency

        def beats(element_bits: int, user_bits: int) -> stream.Signature:
            return stream.Signature(beat_layout(element_bits, streams.lanes, user_bits))

        output_user_bits = streams.user_bits + dynamic * VECTOR_EXPONENT_BITS
        copies = ResetRegions.count(timing, len(self._columns) + bool(self._norm) + dynamic)
        super().__init__({
            "positions": In(stream.Signature(position_layout(plan.widths))),
            "i": In(beats(streams.input_format.bits, streams.user_bits)),
            "o": Out(beats(streams.output_format.bits, output_user_bits)),
            **side_signatures(plan.side_streams),
            "status": Out(len(STATUS_BITS)),
            "clear": In(len(STATUS_BITS)),
            **({"bus": In(AXI_LITE)} if plan.widths.programmable else {}),
            **({"late_resets": In(1).array(copies)} if copies else {}),
        })  # fmt: skip
        self._resets = ResetRegions(timing, self.late_resets if copies else ())

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        self._connect_positions(m)
        self._connect_data(m)

        clear = self.clear
        if self.plan.widths.programmable:
            clear |= self._connect_registers(m).clear
        rounding: list[Any] = [self._quantiser] if self._quantiser else self._columns
        saturated = Cat(block.saturated for block in rounding).any()
        events = Cat(saturated, self._sequencer.bad, self._sequencer.short)
        m.d.sync += self.status.eq(events | self.status & ~clear)
        return self._resets.around(m)

    def _connect_positions(self, m: Module) -> None:
        decoder, source, cache = self._decoder, self._source, self._cache
        queue, issuer = self._queue, self._issuer
        m.submodules.decoder = self._resets.own(decoder, decoder.i.ready)
        at_port = [source.given.ready] if self.plan.widths.angles_given else []
        m.submodules[instances.SOURCE] = self._resets.own(source, *at_port)
        m.submodules.cache = self._resets.own(cache)
        m.submodules.queue = self._resets.own(queue)
        m.submodules.issuer = self._resets.own(issuer)

        if not self.plan.widths.programmable:  # Otherwise they pass through the register file.
            wiring.connect(m, wiring.flipped(self.positions), decoder.i)
        if self.plan.widths.angles_given:
            wiring.connect(m, wiring.flipped(getattr(self, ANGLES)), source.given)
        wiring.connect(m, decoder.rows, source.i)
        wiring.connect(m, decoder.commands, queue.i)
        wiring.connect(m, queue.o, issuer.i)
        wiring.connect(m, issuer.o, self._sequencer.grants)
        m.d.comb += [
            cache.valid.eq(source.valid),
            Cat(cache.incoming).eq(Cat(source.coefficients)),
            issuer.filling.eq(cache.filling),
            decoder.reading.eq(cache.reading),
        ]

    def _connect_data(self, m: Module) -> None:
        sequencer = self._sequencer
        m.submodules.sequencer = self._resets.own(sequencer, sequencer.ready)
        first, i, o = self._columns[0], self.i, self.o  # The other columns keep in step with it.
        if quantiser := self._quantiser:
            stage = len(self._columns) + bool(self._norm)
            block = self._resets.own(quantiser, quantiser.valid_register, stage=stage)
            m.submodules.quantiser = block
            wiring.connect(m, quantiser.o, wiring.flipped(o))
            o = quantiser.i
        for n, column in enumerate(self._columns):
            block = self._resets.own(column, first.valid_register, stage=n)
            m.submodules[f"{instances.COLUMN}{n}"] = block
        after_sequencer: Any = first
        control, elements = sequencer.o, i.p.elements
        if norm := self._norm:
            stage = len(self._columns)
            m.submodules.norm = self._resets.own(norm, norm.ready_register, stage=stage)
            wiring.connect(m, wiring.flipped(getattr(self, WEIGHTS)), norm.weights)
            wiring.connect(m, control, norm.control)
            m.d.comb += [
                Cat(norm.elements).eq(elements),
                norm.column_en.eq(first.en),
                norm.column_en_next.eq(first.en_next),
            ]
            after_sequencer, control, elements = norm, norm.column_control, norm.column_elements
        for column, read in zip(self._columns, self._cache.reads, strict=True):
            wiring.connect(m, control, column.control)
            wiring.connect(m, column.cache, read)
            m.d.comb += column.o.ready.eq(o.ready)
        m.d.comb += [
            sequencer.valid.eq(i.valid),
            sequencer.last.eq(i.p.last),
            sequencer.user.eq(i.p.user),
            i.ready.eq(sequencer.ready),
            Cat(Cat(column.elements) for column in self._columns).eq(elements),
            sequencer.en.eq(after_sequencer.en),
            sequencer.en_next.eq(after_sequencer.en_next),
            o.valid.eq(first.o.valid),
            o.p.elements.eq(Cat(column.o.p.elements for column in self._columns)),
            o.p.last.eq(first.o.p.last),
            o.p.user.eq(first.o.p.user),
        ]

    def _connect_registers(self, m: Module) -> RegisterFile:
        m.submodules.registers = file = RegisterFile(self.plan.angles)
        decoder, source = self._decoder, self._source
        wiring.connect(m, wiring.flipped(self.bus), file.bus)
        wiring.connect(m, wiring.flipped(self.positions), file.i)
        wiring.connect(m, file.o, decoder.i)
        wiring.connect(m, file.update, source.update)
        m.d.comb += [
            Cat(source.gains).eq(Cat(file.gains)),
            decoder.hold.eq(file.hold),
            decoder.forget.eq(file.copying),
            file.idle.eq(decoder.idle & (decoder.next_bank == self._cache.filling)),
            file.status.eq(self.status),
        ]
        return file
