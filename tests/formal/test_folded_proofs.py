"""Proofs on small folded cores, and on cores of two columns."""

from dataclasses import replace

import pytest
from amaranth import Cat, Signal

from rope_hdl.gateware.column import Column
from rope_hdl.gateware.lanes.folded_rotator import AccumulatingRotator
from rope_hdl.plan import parts
from rope_hdl.plan.timing import timing
from tests.formal.cores import data_side, holds_until_taken, overridden, small
from tests.formal.prover import prove
from tests.support import slow


@pytest.mark.parametrize("fold", [slow(2), 5], ids=["registered", "unregistered"])
def test_a_folded_core_keeps_axi_rules_and_its_pace(fold, tmp_path, monkeypatch):
    """The arithmetic is cut out: the rotator's result is anything in every cycle."""
    result = Signal(9)
    overridden(monkeypatch, AccumulatingRotator, lambda unit: unit.result.eq(result))
    h, core = data_side(small(fold=fold, user_bits=1), monkeypatch)
    h.inputs.append(result)
    payload = Cat(core.m_axis_tdata, core.m_axis_tlast, core.m_axis_tuser)
    holds_until_taken(h, "a beat", core.m_axis_tvalid, core.m_axis_tready, payload)
    ready = [core.s_axis_tready]
    for _ in range(fold):
        ready.append(h.past(ready[-1]))
    h.never("beats are taken too close together", ready[0] & Cat(ready[1:-1]).any())
    h.cover("beats are taken at the full rate", ready[0] & ready[-1])
    prove(h, tmp_path)


@pytest.mark.parametrize(
    ("fold", "stall"),
    [slow(1, True), slow(2, True), (1, False), slow(2, False)],
    ids=["skid", "folded", "elastic", "folded-elastic"],
)
def test_two_columns_keep_in_step(fold, stall, tmp_path, monkeypatch):
    """Each column has its own copy of the late reset, and the ports still answer at once.

    Lanes that cannot ``stall`` drain into an elastic buffer, as on an ECP5. The arithmetic is cut
    out: a column may report saturation in any cycle.
    """
    saturated = Signal()
    overridden(monkeypatch, Column, lambda column: column.saturated.eq(saturated))
    monkeypatch.setattr(parts, "timing", lambda *given: replace(timing(*given), lanes_stall=stall))
    h, core = data_side(small(head_dim=24, lanes=6, fold=fold, user_bits=1), monkeypatch)
    h.inputs.append(saturated)
    near, far = core.datapath._columns
    settled = ~h.past(h.reset)
    ports = Cat(core.s_axis_pos_tready, core.s_axis_tready, near.o.valid, core.datapath.status)
    h.never("a port is high after a reset", (~settled | h.past(~settled)) & ports.any())
    h.never("one column moves alone", settled & (near.en != far.en))
    h.never("one column offers a beat alone", settled & (near.o.valid != far.o.valid))
    tags = [Cat(column.o.p.last, column.o.p.user) for column in (near, far)]
    h.never("the columns offer different beats", near.o.valid & (tags[0] != tags[1]))
    h.cover("both offer a beat after a stall", far.o.valid & h.past(far.o.valid & ~far.o.ready))
    prove(h, tmp_path, "dprove")
