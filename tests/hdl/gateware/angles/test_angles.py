"""The angle sources against the model's coefficients, and the row cache."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from cocotb.triggers import RisingEdge

from rope_hdl.gateware.angles.row_cache import RowCache
from rope_hdl.gateware.angles.source import AngleSource
from rope_hdl.gateware.signatures import coefficient_shape, row_key
from rope_hdl.plan import Plan
from rope_sim.model import coefficients
from rope_sim.traffic.stimulus import random_positions
from tests.hdl.gateware.blocks import Case, check_blocks, later, on_verilog, start
from tests.support import case_id, make_config, rng, slow


async def ask(dut, keys, outputs, count):
    """Returns when each key was taken, and each cycle's coefficients with its time."""
    await start(dut, dut.i__valid)
    taken, made = [], []
    for cycle in range(50_000):
        offering = len(taken) < len(keys)
        dut.i__valid.value = int(offering)
        dut.i__payload.value = keys[len(taken)] if offering else "X" * len(dut.i__payload)
        await RisingEdge(dut.clk)
        if offering and dut.i__ready.value:
            taken.append(cycle)
        if dut.valid.value:
            made += [(cycle, int(dut[f"coefficients__{n}"].value)) for n in range(outputs)]
        if len(made) >= count:
            return taken, made
    raise AssertionError("the source stopped")


@pytest.mark.parametrize(
    "options",
    [
        {"heads": 1, "lanes": 2, "context": (1 << 24) + 1, "gains": (1.0, 1.9)},
        {"heads": 12, "target": "ice40", "gains": (0.7, 1.0), "pair_axes": (0, 1, 1, 0)},
        {"heads": 1, "lanes": 2, "angles": "table", "context": 90, "gains": (1.0, 1.2)},
        {"heads": 90, "head_dim": 20, "target": "ecp5", "dsps": 0, "gains": (1.0, 0.9)},
        slow({"heads": 40, "target": "ecp5", "coefficients": "int8", "gains": (1.0, 1.5)}),
    ],
    ids=case_id,
)
def test_source_makes_the_models_rows_on_schedule(options):
    config = make_config(**options)
    plan = Plan.of(config).angles
    spec, schedule = config.spec, plan.schedule
    source, positions = AngleSource(plan), random_positions(config, rng(), 60)
    positions[:, :4] = [0, -1, spec.context - 1, 1 - spec.context]
    keys, wanted = [], []
    for n, axes in enumerate(positions.T):
        fields = {"positions": axes.tolist(), "profile": n % 2}
        keys.append(row_key(config.arithmetic).const(fields).as_bits())
        (cos,), (sin,) = coefficients(config, spec.profiles[n % 2], axes[:, None])
        for pair, flipped in zip(schedule.pair.flat, schedule.flipped.flat, strict=True):
            wanted += [cos[pair], -sin[pair] if flipped else sin[pair]]

    taken, made = on_verilog(ask, source, keys, schedule.outputs, len(wanted), target=config.target)
    times, words = np.array(made).T
    shape = coefficient_shape(config.arithmetic)
    negative, rest = np.divmod(words, 1 << (shape.width - 1))
    got = (
        rest - (negative << (shape.width - 1)) if shape.signed else np.where(negative, -rest, rest)
    )
    assert got.tolist() == wanted
    assert set(np.diff(taken)) == {schedule.cycles}
    assert set(times.reshape(len(keys), -1)[:, -1] - taken) == {source.latency}


def row_cache(config, row, count, banks=4):
    """Fill every bank with gaps, then read in any order."""
    plan = Plan.of(config)
    beats = range(config.beats)[row]
    schedule = SimpleNamespace(outputs=count, word_order=range(len(beats)))
    block = RowCache(replace(plan.angles, schedule=schedule), plan.streams, row, banks, 1)
    rows = rng().integers(0, 1 << 16, (banks, len(beats), 2 * config.lanes))
    parts = rows.reshape(-1, count)
    times = rng(1).choice([1, 1, 3], len(parts)).cumsum()
    written = dict(zip(times.tolist(), parts.tolist(), strict=True))
    filled = times[-1] + block.write_latency
    ends = times.reshape(banks, -1)[:, -1] + block.write_latency
    which, beat = rng(2).integers(0, banks, 40), rng(3).integers(0, len(beats), 40)
    bank = (which + 1) % banks

    inputs = [
        (block.valid, [int(cycle in written) for cycle in range(filled)]),
        *(
            (port, [written[cycle][n] if cycle in written else None for cycle in range(filled)])
            for n, port in enumerate(block.incoming)
        ),
        (block.reads[0].valid, [0] * filled + [1] * 40),
        (block.reads[0].bank, later(filled, bank)),
        (block.reads[0].beat, later(filled, beat + beats[0])),
    ]
    outputs = [
        (block.filling, [(1 + (ends <= cycle).sum()) % banks for cycle in range(filled + 5)]),
        (block.reading, [0] * (filled + 1) + bank.tolist()),
        *(
            (port, later(filled + block.latency, rows[which, beat, n]))
            for n, port in enumerate(block.reads[0].coefficients)
        ),
    ]
    return Case(f"cache_{count}", block, inputs, outputs)


def test_row_cache_serves_each_bank_and_beat():
    config = make_config(40, lanes=2, target="ecp5")
    shapes = [(slice(0, 10), 1), (slice(3, 8), 2), (slice(9, 10), 4)]
    check_blocks([row_cache(config, *shape) for shape in shapes], target=config.target)
