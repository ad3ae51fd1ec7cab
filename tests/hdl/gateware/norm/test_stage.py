"""The norm stage alone against the model, bit for bit, before any lane rounds its results."""

import random
from typing import NamedTuple

import numpy as np
import pytest
from cocotb.triggers import RisingEdge

from rope_hdl.gateware.norm.stage import NormStage
from rope_hdl.gateware.numbers.significands import unpacked_layout
from rope_hdl.gateware.signatures import tag_layout
from rope_hdl.plan import Plan
from rope_sim.model.converting import jammed
from rope_sim.model.norm import normalised
from rope_sim.model.rounding import binade
from rope_sim.traffic.stimulus import any_elements
from tests.hdl.gateware.blocks import on_verilog, start
from tests.hdl.gateware.norm.vectors import finite_vectors, finite_weights, norm_config
from tests.support import case_id, long, rng, slow

BANKS = 4


class Play(NamedTuple):
    """The chance of a pause in each cycle, on each side. The columns may also work and stall by
    turns, for a ``spell`` each. A reset cuts the play short after any given ``cycles``."""

    data: float = 0
    weights: float = 0
    output: float = 0
    spell: int | None = None
    cycles: int | None = None


PLAYS = [Play(), Play(output=0.3, cycles=131), Play(0.3, 0.5, 0.3), Play(cycles=77), Play(spell=90)]


def packed(array):
    return int.from_bytes(array.tobytes(), "little")


def traffic(config, count):
    """Beats with their tags, beats of weights, and the elements and tags that must come out."""
    fmt, random, head = config.input_format, rng(count), config.spec.head_dim
    x = finite_vectors(config, random, count)
    x[::5] = any_elements(config, random, x[::5].shape)
    rows = finite_weights(random, count, head)
    rows[3::7, 0] = random.choice([np.inf, -np.inf, np.nan], len(rows[3::7]))
    copy, key, load, zero = (random.random(count) < chance for chance in (0.2, 0.5, 0.4, 0.05))
    load[:3] = False  # The sets start as ones.

    plan, sets, beats, wanted, tags = Plan.of(config), [None, None], [], [], []
    given, passed = (tag_layout(each, BANKS) for each in (plan.streams, plan.column_streams))
    for n, vector in enumerate(x):
        if load[n]:
            sets[int(key[n])] = rows[n]
        with np.errstate(invalid="ignore"):
            y = np.zeros(head) if zero[n] else vector.astype(np.float64)
            unit = binade(y) * 2.0 ** (1 - config.conversion.unpacked.precision)
            kept = np.where(np.isfinite(y), jammed(y / unit) * unit, y)
        wanted.append(kept if copy[n] else normalised(config, y, sets[int(key[n])]))
        for beat in vector.view(fmt.pattern_dtype).reshape(config.beats, -1).tolist():
            fields = {name: int(random.integers(1 << field.width)) for name, field in passed}
            fields["copy"] = int(copy[n])
            tags.append(passed.const(fields).as_bits())
            fields |= {"key_weights": int(key[n]), "load_weights": int(load[n])}
            beats.append((beat, int(zero[n]), given.const(fields).as_bits()))
    weights = [packed(beat) for beat in rows[load].reshape(-1, 2 * config.lanes)]
    return beats, weights, np.ravel(wanted), tags


async def drive(dut, config, fanout, beats, weights, plays):
    """Stand in for the sequencer and the columns. Returns when what went in and came out."""
    await start(dut, dut.column_en, dut.column_en_next, dut.control__valid, dut.weights__valid)
    pins = [dut[f"elements__{n}"] for n in range(2 * config.lanes)]
    chance, runs, tick_next, rest = random.Random(0).random, [], False, 0

    def put(port, value):
        port.value = "X" * len(port) if value is None else value & (1 << len(port)) - 1

    for play in plays:
        inputs, outputs, elements, tags = [], [], [], []
        beat, controls, weight, sent = None, [None] * fanout, None, 0
        for cycle in range(play.cycles or 10 * config.fold * (len(beats) + 50)):
            granted = cycle > 0 and len(inputs) < len(beats)  # A reset leaves no grant.
            if beat is None and granted and chance() >= play.data:
                beat = beats[len(inputs)]
            if weight is None and sent < len(weights) and chance() >= play.weights:
                weight, sent = weights[sent], sent + 1
            control, tick = [*controls, beat][0], tick_next
            stalled = chance() < play.output or (play.spell and cycle // play.spell % 2)
            tick_next = rest <= 0 and not stalled
            rest = config.fold - 1 if tick_next else rest - 1
            for n, pin in enumerate(pins):
                put(pin, beat and beat[0][n])
            put(dut.control__valid, control is not None)
            put(dut.control__zero, control and control[1])
            put(dut.control__tag, control and control[2])
            put(dut.weights__valid, weight is not None)
            put(dut.weights__payload, weight)
            put(dut.column_en, tick)
            put(dut.column_en_next, tick_next)
            await RisingEdge(dut.clk)
            if dut.en.value:
                inputs += [cycle] * (beat is not None)
                beat, controls = None, [*controls, beat][1:]
            if dut.weights__ready.value:
                weight = None
            if tick:
                elements.append((cycle, dut.column_elements.value))
                if dut.column_control__valid.value:
                    outputs.append(elements[-1 - fanout])
                    tags.append(int(dut.column_control__tag.value))
            if len(outputs) == len(beats):
                break
        runs.append((inputs, [(cycle, int(word)) for cycle, word in outputs], tags))
        dut.rst.value = 1
        await RisingEdge(dut.clk)
        dut.rst.value = 0
    return runs


def values(config, words):
    """The numbers in these beats, each of which must be in its proper form."""
    form = config.conversion.unpacked
    for word in words:
        for n in range(2 * config.lanes):
            number = unpacked_layout(form).from_bits(word >> n * form.bits & (1 << form.bits) - 1)
            size = number.significand * 2.0 ** (number.exponent + 1 - form.precision)
            if number.nan or number.infinite:
                size = np.nan if number.nan else np.inf
            elif size:
                assert number.significand >> form.precision - 1
            else:
                assert number.exponent == form.exponents[0]
            yield -size if number.negative else size


@pytest.mark.parametrize(
    "options",
    [
        {"data": "fp32", "head_dim": 6, "user_bits": 3},
        {"data": "int32", "head_dim": 4, "fold": 7, "dsps": 1, "target": "ice40", "norm_eps": 9.0},
        slow({"data": "bf16", "lanes": 2, "head_dim": 36, "target": "ecp5", "quantize": "static"}),
        slow({"data": "bf16", "head_dim": 2, "norm_eps": 2.0**-126}),
        slow({"data": "int8", "head_dim": 6, "lanes": 3, "fold": 4, "norm_eps": 300.0}),
        slow({"data": "fp16", "target": "xilinx", "head_dim": 2, "fold": 2}),
        long({"data": "fp16", "head_dim": 80, "lanes": 8, "norm_eps": 1e-12}),
        long({"data": "int16", "target": "xilinx", "lanes": 2, "dsps": 7}),
        long({"data": "int24", "target": "ice40", "norm_eps": 2.0**64}),
        long({"data": "fp32", "target": "ecp5", "head_dim": 4, "dsps": 0, "out_data": "bf16"}),
        long({"data": "fp16", "head_dim": 2, "fold": 41, "dsps": 0}),
        long({"data": "bf16", "head_dim": 512, "target": "ecp5", "fold": 2}),
    ],
    ids=case_id,
)
def test_the_stage_gives_the_models_numbers_at_its_stated_rate_and_latency(options):
    config = norm_config(**options)
    plan = Plan.of(config)
    stage = NormStage(plan, BANKS)
    beats, weights, wanted, tags = traffic(config, max(100 // (config.beats * config.fold), 16))
    arguments = config, plan.timing.fanout_cycles, beats, weights, PLAYS
    runs = on_verilog(drive, stage, *arguments, target=config.target)

    for play, (_, outputs, got_tags) in zip(PLAYS, runs, strict=True):
        assert got_tags == tags[: len(outputs) if play.cycles else None]
        got = np.array(list(values(config, [word for _, word in outputs])))
        np.testing.assert_array_equal(got, wanted[: len(got)])
        assert (np.signbit(got) == np.signbit(wanted[: len(got)]))[got == 0].all()

    inputs, outputs, _ = runs[0]
    assert set(np.diff(inputs)) == {config.fold}, "loading weights costs no cycle"
    assert {left - came for came, (left, _) in zip(inputs, outputs, strict=True)} == {stage.latency}
    assert stage.latency <= plan.norm.most_latency
