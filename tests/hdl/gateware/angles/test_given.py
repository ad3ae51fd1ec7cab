"""Given angles, from the stream's words to the row cache's, against the model."""

import itertools

import numpy as np
import pytest
from amaranth import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from cocotb.triggers import RisingEdge

from rope_hdl.gateware.angles.row_cache import RowCache
from rope_hdl.gateware.angles.source import angle_source
from rope_hdl.gateware.angles.word_rounder import WordRounder
from rope_hdl.gateware.signatures import coefficient_shape
from rope_hdl.plan import Plan
from rope_sim.model.given import of_words
from tests.hdl.gateware.blocks import Case, check_blocks, later, on_verilog, start
from tests.support import case_id, long, make_config, rng, slow

ONE = 1 << 22
BANKS = 8
ROWS = BANKS - 1
INTERLEAVED = {"layout": "interleaved"}
THREE_AXES = {"layout": "half_per_axis", "pair_axes": (0,) * 4 + (1,) * 4 + (2,) * 4}


def values_of(config, patterns):
    shape = coefficient_shape(config.arithmetic)
    negative, rest = np.divmod(patterns, 1 << (shape.width - 1))
    return rest - (negative << (shape.width - 1)) if shape.signed else rest * (1 - 2 * negative)


def rounder(target):
    """Each word that is near a tie or a clamp, as cos and as sin, beside each kind of partner."""
    widths = make_config(angles="input", target=target).arithmetic
    block, half = WordRounder(widths), ONE >> (widths.coefficient_bits + 1)
    near = [half * n - under for n in range(-4, 5) for under in (0, 1)]
    words = [ONE * whole + step for whole in range(-2, 3) for step in near]
    words = [word for word in words if -2 * ONE <= word < 2 * ONE]
    words += rng().integers(-2 * ONE, 2 * ONE, 20).tolist()
    partners = [0, ONE + half - 1, ONE + half, -ONE - half, -ONE - half - 1][
        : 1 + 4 * (target == "ice40")
    ]
    roles = [(1, 0), (0, 0), (0, 1)]
    word, partner, is_cos, negate = np.array(
        [(word, other, *role) for word, other, role in itertools.product(words, partners, roles)]
    ).T
    cos, sin = of_words(widths, word, partner)[0], of_words(widths, partner, word)[1]
    wanted = np.where(is_cos, cos, sin * (1 - 2 * negate))
    if widths.encoding.sign_magnitude:  # A zero keeps its word's sign.
        wanted = np.abs(wanted) | ((word < 0) ^ negate) << (len(block.coefficient) - 1)
    inputs = [(block.word, word), (block.partner, partner)]
    inputs += [(block.is_cos, is_cos), (block.negate, negate)]
    return Case(target, block, inputs, [(block.coefficient, later(block.latency, wanted))])


def test_words_are_rounded_clamped_and_negated_as_the_model_says():
    check_blocks([rounder("generic"), rounder("ice40")])


class Filled(wiring.Component):
    """Given angles with the row cache that they fill. All columns read the same beat."""

    def __init__(self, config):
        plan = Plan.of(config)
        self.source = angle_source(plan.angles)
        self.cache = RowCache(plan.angles, plan.streams, plan.slots.row, BANKS, len(plan.columns))
        super().__init__({
            "i": In(self.source.i.signature.flip()),
            "given": In(self.source.given.signature.flip()),
            "filling": Out(range(BANKS)),
            "bank": In(range(BANKS)),
            "beat": In(9),
            "read": Out(2 * config.lanes * config.arithmetic.coefficient_width),
        })  # fmt: skip

    def elaborate(self, platform):
        m = Module()
        m.submodules.source, m.submodules.cache = source, cache = self.source, self.cache
        wiring.connect(m, wiring.flipped(self.i), source.i)
        wiring.connect(m, wiring.flipped(self.given), source.given)
        m.d.comb += [
            cache.valid.eq(source.valid),
            Cat(cache.incoming).eq(Cat(source.coefficients)),
            self.filling.eq(cache.filling),
            self.read.eq(Cat(Cat(read.coefficients) for read in cache.reads)),
        ]
        for read in cache.reads:
            m.d.comb += [read.bank.eq(self.bank), read.beat.eq(self.beat)]
        return m


async def fill(dut, beats, asking, sending):
    """Requests every row, and offers one beat too many. Returns when rows began and were ready."""
    taken, ready, sent, offered, random = [], [], 0, False, rng()
    for cycle in range(20_000):
        dut.i__valid.value = int(len(taken) < ROWS and random.random() < asking)
        offered = offered or random.random() < sending
        dut.given__valid.value = int(offered)
        dut.given__payload.value = (
            beats[sent % len(beats)] if offered else "X" * len(dut.given__payload)
        )
        await RisingEdge(dut.clk)
        if offered and dut.given__ready.value:
            sent, offered = sent + 1, False
        if dut.i__valid.value and dut.i__ready.value:
            taken.append(cycle)
        if int(dut.filling.value) != (len(ready) + 1) % BANKS:
            ready.append(cycle)
        if len(ready) == ROWS:
            assert sent == len(beats)
            return taken, ready
    raise AssertionError("the rows stopped")


async def fill_and_read(dut, rounds, row, latency):
    """Each round starts from a reset in the middle of a row."""
    await start(dut, dut.i__valid, dut.given__valid, dut.i__payload, dut.given__payload)
    results = []
    for beats, asking, sending in rounds:
        for reset in [0] * 7 + [1]:
            dut.rst.value, dut.i__valid.value, dut.given__valid.value = reset, 1, 1
            dut.given__payload.value = 0
            await RisingEdge(dut.clk)
        dut.rst.value = 0
        times, read = await fill(dut, beats, asking, sending), []
        places = list(itertools.product(range(1, BANKS), row))
        for dut.bank.value, dut.beat.value in places + places[:latency]:
            await RisingEdge(dut.clk)
            read.append(dut.read.value)
        # A slot that copies may hold anything.
        results.append((*times, [int(word.resolve("zeros")) for word in read[latency:]]))
    return results


@pytest.mark.parametrize(
    "options",
    [
        {"head_dim": 16, "lanes": 4, "heads": 1},
        {"head_dim": 18, "lanes": 3, "heads": 6, "rotary_dim": 10, "rotary_offset": 4},
        slow({"head_dim": 32, "lanes": 8, "heads": 16, "target": "ice40"}),
        slow({"head_dim": 24, "lanes": 3, "heads": 1, "rotary_dim": 14, "rotary_offset": 4}),
        slow({**INTERLEAVED, "head_dim": 16, "lanes": 4, "rotary_dim": 10, "rotary_offset": 2}),
        slow({"head_dim": 12, "heads": 1, "fold": 4}),
        long({"head_dim": 2, "heads": 1}),
        long({"head_dim": 8, "lanes": 4, "heads": 1}),
        long({"head_dim": 128, "lanes": 4, "heads": 40, "target": "ecp5"}),
        long({"head_dim": 64, "lanes": 16, "heads": 1, "target": "xilinx"}),
        long({"head_dim": 64, "lanes": 16, "rotary_dim": 32}),
        long({"head_dim": 24, "lanes": 4, "heads": 9, "target": "ice40"}),
        long({"head_dim": 32, "lanes": 8, "heads": 4, "fold": 4}),
        long({**INTERLEAVED, "head_dim": 48, "lanes": 12, "rotary_dim": 16, "rotary_offset": 16}),
        long({**THREE_AXES, "head_dim": 24, "lanes": 4, "heads": 1}),
        long({"head_dim": 16, "lanes": 2, "heads": 1, "layout": "interleaved_to_half"}),
        slow({"head_dim": 16, "lanes": 4, "heads": 40, "rotary_dim": 10}),  # A wait of over a row.
    ],
    ids=case_id,
)
def test_rows_reach_their_slots_at_full_rate_and_through_pauses(options):
    config = make_config(angles="input", **options)
    plan, block, (side,) = Plan.of(config), Filled(config), config.side_streams
    paces = [(1, 1), (1, 0.4), (0.5 / plan.angles.schedule.cycles, 0.9)]
    words = rng().integers(-2 * ONE, 2 * ONE, (len(paces), ROWS, side.row_beats * side.beat_words))
    words >>= rng(1).integers(0, 2, words.shape)
    rounds = []
    for rows, pace in zip(words, paces, strict=True):
        beats = (rows.reshape(-1, side.beat_words) % (4 * ONE)).tolist()
        rounds.append(([sum(w << 24 * n for n, w in enumerate(beat)) for beat in beats], *pace))
    row = range(config.beats)[plan.slots.row]
    results = on_verilog(
        fill_and_read, block, rounds, row, block.cache.latency, target=config.target
    )

    pair, flipped = plan.slots.pair[row].ravel(), plan.slots.flipped[row].ravel()
    width, turned = config.arithmetic.coefficient_width, pair >= 0
    for rows, (_, _, read) in zip(words, results, strict=True):
        cos, sin = of_words(config.arithmetic, rows[:, 2 * pair], rows[:, 2 * pair + 1])
        patterns = [
            word >> width * n & (1 << width) - 1 for word in read for n in range(2 * config.lanes)
        ]
        got = values_of(config, np.reshape(patterns, (ROWS, -1, 2)))
        wanted = np.stack([cos, sin * (1 - 2 * flipped)], axis=-1)
        assert got[:, turned].tolist() == wanted[:, turned].tolist()
    taken, ready, _ = results[0]
    assert ready[0] - taken[0] == block.source.latency + RowCache.write_latency
    assert set(np.diff(ready)) == {plan.angles.schedule.cycles}
    assert plan.angles.schedule.cycles <= config.token_cycles
