"""Measured cycles: one beat in each, and the figures that `cost` states."""

import numpy as np
import pytest

from rope_hdl.gateware.cost import cost
from rope_sim.traffic import PositionBeat, Traffic
from rope_sim.traffic.stimulus import safe_elements
from tests.support import case_id, check, make_config, rng, slow


def tokens(config, count, vectors):
    """Each token at a random position of its own."""
    x = safe_elements(config, rng(), (count, vectors, config.spec.head_dim))
    context = config.spec.context
    return Traffic.of_tensor(config, x, rng().choice(2 * context - 1, count, False) - context + 1)


def assert_full_rate(config, *traffics):
    for run in check(config, *traffics):
        assert run.beats_per_cycle == 1
        assert (np.diff(run.inputs) == 1).all()


@pytest.mark.parametrize("layout", ["half", "interleaved"])
@pytest.mark.parametrize("lanes", [slow(1), 2, slow(4), slow(8)])
def test_forty_vectors_to_a_position_take_one_beat_a_cycle(layout, lanes):
    config = make_config(max(16, 8 * lanes), heads=40, layout=layout, lanes=lanes)
    assert_full_rate(config, tokens(config, 6, 40))


@pytest.mark.parametrize(
    ("rotary_dim", "head_dim", "lanes"),
    [
        *(slow(20, 80, lanes) for lanes in (1, 2, 4)),
        *(slow(24, 96, lanes) for lanes in (1, 2, 4, 8)),
        slow(22, 44, 1),
        slow(20, 80, 8),
        (22, 44, 2),
    ],
)
def test_spans_that_start_inside_a_beat_keep_full_rate(rotary_dim, head_dim, lanes):
    config = make_config(head_dim, rotary_dim=rotary_dim, lanes=lanes, heads=3)
    assert_full_rate(config, tokens(config, 8, 3))


@pytest.mark.parametrize(
    "options",
    [
        {"head_dim": 16, "lanes": 2},
        {"head_dim": 2},
        slow({"head_dim": 4}),
        slow({"head_dim": 8, "lanes": 4}),
        slow({"head_dim": 8, "lanes": 2, "target": "ecp5", "data": "fp16"}),
        slow({"head_dim": 8, "target": "ice40"}),
        slow({"head_dim": 6, "angles": "table", "context": 100}),
    ],
    ids=case_id,
)
def test_one_head_takes_a_new_position_on_every_vector(options):
    config = make_config(heads=1, **options)
    separate = tokens(config, 100, 1)
    prefill = Traffic.of(config, [PositionBeat(-50, further=99)], separate.data.elements)
    assert_full_rate(config, separate, prefill)


def test_qkv_triples_and_profile_switches_lose_no_cycle():
    config = make_config(16, heads=6, gains=(1.0, 1.2, 0.9))
    positions = rng().integers(0, 4096, 10).tolist()
    triples = [
        beat
        for p in positions
        for beat in (PositionBeat(p, 4), PositionBeat(p, 2), PositionBeat(p, 2, bypass=True))
    ]
    switches = [PositionBeat(positions[n // 3], 6, profile=n % 3) for n in range(12)]
    x = safe_elements(config, rng(), (80, 16))
    assert_full_rate(config, Traffic.of(config, triples, x), Traffic.of(config, switches, x[:72]))


@pytest.mark.parametrize(
    "options",
    [
        {"data": "int32", "out_data": "int8", "head_dim": 2, "heads": 1},
        slow({"data": "bf16", "out_data": "fp8-e4m3", "lanes": 2, "heads": 2, "target": "ecp5"}),
    ],
    ids=case_id,
)
def test_a_change_of_scale_between_q_k_and_v_loses_no_cycle(options):
    config = make_config(quantize="static", **options)
    scales = iter(2 ** rng().uniform(-6, 0, 36))
    beats = [
        PositionBeat(position, config.heads, bypass=tensor == "v", scale=next(scales))
        for position in rng().integers(0, 4096, 12).tolist()
        for tensor in "qkv"
    ]
    x = safe_elements(config, rng(), (36 * config.heads, config.spec.head_dim))
    assert_full_rate(config, Traffic.of(config, beats, x))


def test_a_repeated_position_reuses_its_row_even_across_a_bypass():
    config = make_config(16, heads=40)
    assert cost(config).full_rate_vectors > 2  # Or new rows would come at full rate too.
    beats = [PositionBeat(9), PositionBeat(1, bypass=True)] * 20
    assert_full_rate(config, Traffic.of(config, beats, safe_elements(config, rng(), (40, 16))))


@pytest.mark.parametrize(
    "options",
    [
        {"head_dim": 16, "heads": 40},
        {"head_dim": 2, "heads": 1},
        {"head_dim": 8, "heads": 12, "lanes": 2, "target": "ice40"},
        slow({"head_dim": 16, "heads": 4, "lanes": 8, "target": "ecp5"}),
        slow({"head_dim": 12, "heads": 8, "rotary_dim": 8, "data": "bf16", "programmable": True}),
        slow({"lanes": 4, "heads": 4, "angles": "table", "context": 64, "layout": "interleaved"}),
        slow({"heads": 4, "pair_axes": (0, 1, 2, 2), "layout": "interleaved_to_half"}),
    ],
    ids=case_id,
)
def test_cost_states_the_measured_latencies_and_rates(options):
    config = make_config(**options)
    stated = cost(config)
    fewest = stated.full_rate_vectors
    counts = [fewest, *([fewest - 1] if fewest > 1 else [])]
    enough, *too_few = check(config, *(tokens(config, 24, vectors) for vectors in counts))
    assert enough.outputs[0] - enough.inputs[0] == stated.latency
    assert enough.outputs[0] - enough.positions[0] == stated.cold_latency
    assert enough.beats_per_cycle == 1
    for run in too_few:
        assert set(np.diff(run.outputs[:: (fewest - 1) * config.beats])) == {stated.row_cycles}
