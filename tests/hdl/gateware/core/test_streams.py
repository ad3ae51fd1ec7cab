"""The contract of the ports, on the emitted Verilog under cocotbext-axi."""

import itertools

import numpy as np
import pytest
from cocotb.triggers import ClockCycles

from rope_sim.bench.axi_bench import CoreBench, check_all
from rope_sim.model.bound import error_bound
from rope_sim.traffic import Beats, Pauses, PositionBeat, Traffic
from rope_sim.traffic.expected import expected
from rope_sim.traffic.stimulus import safe_elements
from tests.support import BUSY, case_id, check, make_config, mixed, on_core, rng, slow

# Two profiles, two axes, a copied tail, and a context that is no power of two.
CORE = make_config(
    12, rotary_dim=8, gains=(1.0, 1.0), pair_axes=(0, 0, 1, 1), context=70_000, user_bits=5
)
# One beat to a token: the position decoder and the tickets take their one-cycle forms.
TINY = make_config(2, heads=1, context=70_000)
# Several columns, and a reset that reaches most of them a cycle late.
WIDE = make_config(48, lanes=12, heads=4, context=70_000)
# An array that never stalls, between pairing networks that do. Its buffer's ring can be full.
ELASTIC = make_config(12, lanes=2, target="ecp5", multipliers=3, gains=(1.0, 1.2), user_bits=5)
# Both side streams, and both of the stages that hold whole vectors.
STAGED = make_config(
    data="int32", out_data="int8", quantize="dynamic", angles="input", qk_norm=True, norm_eps=1.0
)
both = pytest.mark.parametrize("config", [CORE, TINY], ids=["paced", "one-beat"])


def traffic_of(config, *beats, vectors=None):
    if vectors is None:
        vectors = sum(beat.vectors * (beat.further + 1) for beat in beats)
    return Traffic.of(config, beats, safe_elements(config, rng(), (vectors, config.spec.head_dim)))


def vectors_of(config, run):
    return run.response.data.elements.reshape(-1, config.spec.head_dim)


@pytest.mark.parametrize("config", [CORE, TINY, ELASTIC], ids=["paced", "one-beat", "elastic"])
def test_every_mix_of_idles_and_stalls(config):
    patterns = [*itertools.product((0, 0.7), repeat=3), (0.95, 0, 0), (0, 0, 0.9)]
    plays = [
        (mixed(config, 20, seed), Pauses(positions=a, data=b, output=c, seed=seed))
        for seed, (a, b, c) in enumerate(patterns)
    ]
    runs = on_core(check_all, config, plays)
    assert len(set().union(*(run.response.status for run in runs))) == 2 + (config.beats > 1)


def test_full_scale_corners_saturate_and_never_wrap():
    corners = np.array(list(itertools.product((-32768, -32767, -1, 0, 1, 32767), repeat=2)))
    positions = (0, 1, -1, 2, 4, 11, 22, 355)  # The last three are near quarter turns.
    x = np.tile(corners.astype(np.int16), (len(positions), 1))
    beats = [PositionBeat(position, len(corners)) for position in positions]
    (run,) = check(TINY, Traffic.of(TINY, beats, x))
    y = vectors_of(TINY, run).reshape(len(positions), -1, 2)
    assert (y[0] == corners).all()
    assert y[1, -1, 1] == 32767 and y[1, 0, 1] == -32768
    assert run.response.status == {"saturated"}


@both
def test_further_positions_cross_carries_and_the_contexts_edges(config):
    context, top = config.spec.context, (1 << 31) - 1
    starts = (65_533, -3, -65_538, context - 3, -context - 2, top - 2, -top - 1)
    runs = check(
        config,
        *(traffic_of(config, PositionBeat(start, 2, further=5)) for start in starts),
        # The count's low half is spent, but not the count.
        traffic_of(config, PositionBeat(7, further=1 << 16), PositionBeat(0), vectors=6),
        traffic_of(config, PositionBeat(7, further=(1 << 16) + 1), PositionBeat(0), vectors=6),
        traffic_of(config, PositionBeat(top, further=(1 << 32) - 1), vectors=6),
    )
    zeroed = [(~vectors_of(config, run).any(axis=1)).sum() for run in runs]
    assert zeroed == [0, 0, 0, 6, 6, 12, 12, 0, 0, 6]


def test_each_field_of_the_position_beat():
    cases = {
        "count 0": [PositionBeat(1 << 30, 0, profile=9, further=1 << 31), PositionBeat(5)],
        "many vectors": [PositionBeat(5, 260), PositionBeat(6)],
        "profiles": [PositionBeat(5, profile=profile) for profile in (0, 1, 1, 0)],
        "bypass": [PositionBeat(5), PositionBeat(1 << 30, 2, 9, bypass=True), PositionBeat(5)],
        "axes": [PositionBeat(5, axes=(-9,), further=2), PositionBeat(5, axes=(8,))],
        "bad axis": [PositionBeat(5, axes=(70_000,)), PositionBeat(5)],
        "bad profile": [PositionBeat(5, profile=2), PositionBeat(5, profile=128), PositionBeat(5)],
        "bad high bits": [PositionBeat(5), PositionBeat(5 + (1 << 18)), PositionBeat(5)],
    }
    runs = check(CORE, *(traffic_of(CORE, *beats) for beats in cases.values()))
    for name, run in zip(cases, runs, strict=True):
        assert run.response.status == ({"bad_position"} if "bad" in name else set()), name


def test_a_short_vector_is_padded_and_harms_no_other():
    beats, plays = CORE.beats, []
    for length in range(1, beats):
        whole = traffic_of(CORE, PositionBeat(3, 2), PositionBeat(900, 2))
        data = whole.data._replace(user=np.full(4 * beats, 21, np.uint64))
        data.last[beats + length - 1] = True
        kept = np.r_[: beats + length, 2 * beats : 4 * beats]
        plays.append(Traffic(whole.positions, data.select(kept)))
    for length, run in enumerate(check(CORE, *plays, pauses=BUSY), 1):
        assert np.flatnonzero(run.response.data.last).tolist() == [2 * beats - 1, 4 * beats - 1]
        assert (run.response.data.user == 0).sum() == beats - length
        assert run.response.status == {"short_vector"}


async def statuses(dut, config):
    bench, good = CoreBench(dut, config), traffic_of(config, PositionBeat(1))
    causes = {
        "saturated": Traffic.of(config, [PositionBeat(1)], np.full((1, 12), 32767, np.int16)),
        "bad_position": traffic_of(config, PositionBeat(-config.spec.context)),
        "short_vector": Traffic(good.positions, good.data.select(slice(-1, None))),
    }
    await bench.reset()
    for name, traffic in causes.items():
        await bench.check(traffic)
        await bench.play(good)
        assert bench.status == {name}, "a status is sticky"
        await bench.clear_status()
        assert not bench.status
        await bench.check(good)


def test_each_status_sticks_until_it_is_cleared():
    on_core(statuses, CORE)


async def resets(dut, config, waits):
    bench = CoreBench(dut, config)
    await bench.reset()
    for seed, wait in enumerate(waits):
        # Odd rounds block the output, and so fill the core; even ones catch it on the move.
        doomed = mixed(config, 30, seed)
        bench.pause(Pauses(output=seed % 2))
        bench.send_traffic(doomed)
        await ClockCycles(dut.aclk, wait)
        await bench.reset()
        flags = ["m_axis_tvalid", "s_axis_tready", "s_axis_pos_tready", "status_bad_position"]
        assert not [name for name in flags if getattr(dut, name).value]
        bench.pause(Pauses())
        # The same positions again: a row that the reset cut short must not count as cached.
        again = doomed._replace(data=Beats.of(config, doomed.data.elements[: 4 * config.beats]))
        await bench.check(again)
        await bench.reset()


@pytest.mark.parametrize(
    "config",
    [
        CORE,
        TINY,
        make_config(8, heads=16, target="ice40", data="bf16"),
        WIDE,
        ELASTIC,
        slow(STAGED),
    ],
    ids=["paced", "one-beat", "serial", "wide", "elastic", "staged"],
)
def test_one_cycle_of_reset_empties_a_full_core(config):
    on_core(resets, config, [3, 150, 6, 151, 9, 90, 14, 60, 23, 40, 37, 200, 58, 201, 83])


async def one_stream_late(dut, config, traffic):
    bench = CoreBench(dut, config)
    sends = [(bench.send_positions, traffic.positions), (bench.send_data, traffic.data)]
    for (early, first), (late, second) in (sends, sends[::-1]):
        await bench.reset()
        early(first)
        await ClockCycles(dut.aclk, 300)
        assert not dut.m_axis_tvalid.value
        assert not (bench.positions.idle() and bench.data.idle()), "the early one is held back"
        late(second)
        run = await bench.receive(len(traffic.data.last))
        bench.compare(run, expected(config, traffic))


def test_whichever_stream_leads_waits_for_the_other():
    on_core(one_stream_late, CORE, traffic_of(CORE, *map(PositionBeat, range(30))))


@pytest.mark.parametrize("options", [{}, slow({"layout": "interleaved", "lanes": 2})], ids=case_id)
def test_lengths_are_kept_and_scores_depend_on_the_difference_alone(options):
    config = make_config(16, **options)
    q_and_k = safe_elements(config, rng(), (2, 16))
    shifts = [0, 1, -2000, 3000, -4000]
    beats = [PositionBeat(shift + offset) for shift in shifts for offset in (40, 3)]
    beats += [PositionBeat(40), PositionBeat(4)]
    (run,) = check(config, Traffic.of(config, beats, np.tile(q_and_k, (len(beats) // 2, 1))))

    y, slack = vectors_of(config, run).reshape(-1, 2, 16).astype(float), error_bound(config)
    before, after = (np.linalg.norm(v[..., config.spec.pair_in], axis=-1) for v in (q_and_k, y))
    assert np.abs(after - before).max() <= slack * np.sqrt(2)
    scores = (y[:, 0] * y[:, 1]).sum(axis=1)
    allowed = 2 * slack * (np.abs(y).sum(axis=(1, 2)).max() + 16 * slack)
    assert np.ptp(scores[:-1]) <= allowed < abs(scores[-1] - scores[0])
