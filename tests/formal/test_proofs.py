"""Proofs on small cores. tests/faults.py plants a fault for each to find."""

import pytest
from amaranth import Cat, Mux, Signal, unsigned
from amaranth.lib import data

from rope_hdl.families import GENERIC
from rope_hdl.gateware.angles.source import AngleSource
from rope_hdl.gateware.control.position_decoder import PipelinedDecoder
from rope_hdl.gateware.core import RopeCore
from rope_hdl.gateware.lib.elastic import ElasticBuffer
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.pairing.shuffle import Shuffle
from rope_hdl.gateware.programming.axi_lite import AxiLitePort
from rope_hdl.plan import Plan
from rope_hdl.plan.routes import gather_routes, scatter_routes
from rope_hdl.plan.slots import slots
from rope_hdl.spec import load_model
from tests.formal.cores import data_side, driven, holds_until_taken, keeps_order, overridden, small
from tests.formal.prover import Harness, prove
from tests.support import slow


def short_ring(config, monkeypatch):
    """A core with the fewest banks, where they are reused soonest, and small position beats.

    The angle source's arithmetic is cut out: each coefficient is its own step and position.
    """

    def labels(source):
        step = source._steps.o
        return [
            source.valid.eq(step.start),
            source.coefficients[0].eq(Cat(step.step, *step.position)),
        ]

    overridden(monkeypatch, AngleSource, labels)
    monkeypatch.setattr(Plan, "rows_ahead", lambda *_: 1)
    h = Harness()
    core = driven(h, RopeCore(config))
    beat = core.datapath.positions.p.shape()(core.s_axis_pos_tdata)
    h.m.d.comb += [
        beat.position.eq(h.free("position", 2).as_signed()),  # -2 is outside the context.
        beat.vectors.eq(h.free("vectors", 2)),
        beat.profile.eq(0),
        beat.further.eq(h.free("further")),
    ]
    return h, core, beat


@pytest.mark.parametrize("layout", ["interleaved", slow("half")])
def test_the_output_stream_keeps_axi_rules(layout, tmp_path, monkeypatch):
    h, core = data_side(small(layout, user_bits=1), monkeypatch)
    payload = Cat(core.m_axis_tdata, core.m_axis_tlast, core.m_axis_tuser)
    holds_until_taken(h, "a beat", core.m_axis_tvalid, core.m_axis_tready, payload)
    prove(h, tmp_path)


def test_the_register_port_keeps_axi_rules(tmp_path):
    h = Harness()
    bus = driven(h, AxiLitePort(2)).bus
    holds_until_taken(h, "a response", bus.bvalid, bus.bready, bus.bresp)
    holds_until_taken(h, "read data", bus.rvalid, bus.rready, Cat(bus.rdata, bus.rresp))
    for name, asked, valid, ready in (
        ("write", bus.awready, bus.bvalid, bus.bready),
        ("read", bus.arready, bus.rvalid, bus.rready),
    ):
        owed = Signal()
        h.m.d.sync += owed.eq(asked | owed & ~(valid & ready))
        h.never(f"a {name} is answered unasked, or overtaken", valid & ~owed | asked & owed)
    prove(h, tmp_path)


@pytest.mark.parametrize("fold", [1, 2, slow(5)], ids=["full-rate", "folded", "unregistered"])
def test_no_beat_is_lost_repeated_or_reordered(fold, tmp_path, monkeypatch):
    h, core = data_side(small(fold=fold, user_bits=2), monkeypatch)
    mid_vector = keeps_order(
        h,
        taken=core.s_axis_tvalid & core.s_axis_tready,
        moving=core.m_axis_tready,
        offered=core.m_axis_tvalid,
        mark_in=core.s_axis_tuser,
        mark_out=core.m_axis_tuser,
        latency=core.datapath.latency,
    )
    h.m.d.comb += core.s_axis_tlast.eq(mid_vector & h.free("last"))
    prove(h, tmp_path)


def test_an_elastic_buffer_keeps_its_beats_and_axi_rules(tmp_path):
    """One stage stands for each section that stalls. One free stage can fill the ring exactly."""
    h, free_cycles = Harness(), 1
    mark = Signal(2)
    h.m.submodules.buffer = unit = ElasticBuffer(data.ArrayLayout(2, 1), 1, free_cycles)
    (en,), valid, o = unit.en, h.free("valid"), unit.o
    first = Pipeline(h.m, en).reg("first", Cat(valid, mark), reset=True)
    free = Pipeline(h.m).delay("free", Cat(first[0] & en, first[1:]), free_cycles, reset=True)
    last = Pipeline(h.m, unit.late_en).reg("last", free, reset=True)
    h.m.d.comb += [Cat(unit.valid, unit.payload).eq(last), o.ready.eq(h.free("ready"))]
    holds_until_taken(h, "a beat", o.valid, o.ready, o.p.as_value())
    keeps_order(
        h,
        taken=en & valid,
        moving=o.ready,
        offered=o.valid,
        mark_in=mark,
        mark_out=o.p[0],
        latency=2 + free_cycles + unit.latency + 2,  # The last stall is felt two cycles late.
    )
    prove(h, tmp_path)


def test_a_shuffle_keeps_its_beats_in_order(tmp_path):
    """Split halves put two of these into the path above. Proved apart, all three close quickly."""
    h, routes = Harness(), gather_routes(slots(small("half").spec, 1).reads)
    unit = driven(h, Shuffle(GENERIC, unsigned(1), unsigned(2), routes))
    keeps_order(
        h,
        taken=unit.en & unit.i.valid,
        moving=unit.en,
        offered=unit.o.valid,
        mark_in=unit.i.tag,
        mark_out=unit.o.tag,
        latency=unit.latency,
    )
    prove(h, tmp_path)


@pytest.mark.parametrize("heads", [slow(1), 2], ids=["single-cycle", "pipelined"])
def test_nothing_overflows(heads, tmp_path, monkeypatch):
    h, core, _ = short_ring(small(heads=heads), monkeypatch)
    queue, rows, cache = core.datapath._queue, core.datapath._decoder.rows, core.datapath._cache
    h.never("a command meets a full queue", queue.i.push & ~queue.i.room)
    waiting, key = h.past(rows.valid & ~rows.ready & ~h.reset), rows.p.as_value()
    h.never("a request for a row is overwritten", waiting & (key != h.past(key)))
    all_full = cache.filling == cache.reading
    h.never("the bank in use is written", cache._rams[0].write_enable & all_full)
    h.cover("every bank is full, and the queue refuses", all_full & ~queue.i.room)
    prove(h, tmp_path)


def test_the_cache_serves_each_vector_its_own_row(tmp_path, monkeypatch):
    """Each command carries its position to the array as a passenger, in the flag that would zero
    it. A bypass carries the position before it, whose row it must leave in place."""
    position = Signal()
    started = Signal()

    def passenger(decoder):
        return [decoder.commands.command.bad.eq(position), decoder.commands.command.bypass.eq(0)]

    overridden(monkeypatch, PipelinedDecoder, passenger)
    h, core, beat = short_ring(small(), monkeypatch)
    h.m.d.comb += [
        beat.position.eq(h.free("one")),
        beat.bypass.eq(started & h.free("bypass")),
        beat.vectors.eq(1),
        beat.further.eq(0),
    ]
    with h.m.If(core.s_axis_pos_tvalid & core.s_axis_pos_tready & ~beat.bypass):
        h.m.d.sync += [position.eq(beat.position), started.eq(1)]

    array, cache = core.datapath._columns[0]._array, core.datapath._cache
    pipe = Pipeline(h.m, array.en)
    served = pipe.delay("served", array.cache.valid, cache.latency, reset=True)
    wanted = pipe.delay("wanted", Cat(array.cache.beat, array.i.tag.copy), cache.latency)
    h.never("the row is another position's", served & (array.cache.coefficients[0][:2] != wanted))
    h.cover("the second bank is served", served & wanted[1] & (cache.reading == 0))
    prove(h, tmp_path)


@pytest.mark.parametrize(
    ("head_dim", "rotary_dim", "lanes"), [(4, 4, 1), slow(8, 8, 2), slow(8, 6, 2)], ids=str
)
def test_unpairing_undoes_pairing(head_dim, rotary_dim, lanes, tmp_path):
    """Follows one beat, chosen freely, with gaps and stalls anywhere. No control signal depends on
    the elements, so elements of one bit stand for all."""
    spec = load_model(head_dim=head_dim, rotary_dim=rotary_dim).spec
    order, h, tag = slots(spec, lanes), Harness(), unsigned(1)
    there = Shuffle(GENERIC, unsigned(1), tag, gather_routes(order.reads))
    back = Shuffle(GENERIC, unsigned(1), tag, scatter_routes(order.writes)[0])
    h.m.submodules += [there, back]
    en, valid, pattern = h.free("en"), h.free("valid"), h.free("pattern", 2 * lanes)

    chosen = Signal()
    kept = Signal.like(pattern)
    choose = valid & ~chosen & h.free("choose")
    with h.m.If(en & choose):
        h.m.d.sync += [chosen.eq(1), kept.eq(pattern)]
    h.m.d.comb += [
        Cat(there.en, back.en).eq(en.replicate(2)),
        there.i.valid.eq(valid),
        there.i.tag.eq(choose),
        Cat(there.i.elements).eq(Mux(choose, pattern, h.free("others", 2 * lanes))),
        back.i.valid.eq(there.o.valid),
        back.i.tag.eq(there.o.tag),
        Cat(back.i.elements).eq(Cat(there.o.elements)),
    ]
    arrived = back.o.valid & back.o.tag
    h.never("a beat comes out changed", arrived & (~chosen | (Cat(back.o.elements) != kept)))
    h.cover("the beat comes out", arrived & kept.all())
    prove(h, tmp_path)
