"""The beats that carry a scale, cos and sin, and weights."""

import struct

import numpy as np
import pytest

from rope_fpga import RopeError, angle_beats, core, position_beat, predict, run, sim, weight_beats

NORM = {"qk_norm": True, "norm_eps": 1.0}
EVERYTHING = core(head_dim=4, heads=2, angles="input", quantize="static", **NORM)


def fp32(value):
    return int.from_bytes(struct.pack("<f", value), "little")


def test_a_position_beat_has_the_scale_and_the_weights_flags():
    plain = position_beat(core(head_dim=4), 7, 3)
    assert position_beat(EVERYTHING, 7, 3, scale=0.1) == plain | fp32(0.1) << 96
    assert position_beat(core(head_dim=4, **NORM), 7, 3, key_weights=True) == plain | 1 << 58
    assert position_beat(core(head_dim=4, **NORM), 7, 3, load_weights=True) == plain | 1 << 59


def test_a_row_of_angles_starts_in_a_new_beat():
    rope = core(head_dim=8, rotary_dim=6, lanes=2, angles="input")
    cos, sin = [1, -1, 0.5], [0, 2, 0.25]
    first, second = row = angle_beats(rope, cos, sin)
    assert (first, second % (1 << 48)) == (0x7FFFFF_C00000_000000_400000, 0x100000_200000)
    assert angle_beats(rope, [cos, cos], [sin, sin]) == row * 2


@pytest.mark.parametrize(("name", "offset"), [("qwen3-0.6b", 0), ("gemma-3-27b", 1)])
def test_weights_get_the_models_offset(name, offset):
    weights = np.arange(128) / 4 - 9
    pairs = weights.reshape(-1, 2) + offset
    assert weight_beats(core(name, qk_norm=True), weights) == [
        fp32(first) | fp32(second) << 32 for first, second in pairs
    ]


def test_predict_takes_the_side_streams_rows_as_run_does():
    x, row = np.int16([[[900, -5, 30, 7]]]), {"cos": [0.6, 0], "sin": [0.8, -1]}
    beat = position_beat(EVERYTHING, 0, scale=999, load_weights=True)
    y = predict(EVERYTHING, [beat], x, weights=[1, 2, -3, 4], **row).y
    same = run(EVERYTHING, x, out_scale=999, weight=[1, 2, -3, 4], engine="model", **row)
    assert y.all() and y.tolist() == same[0].tolist()


@pytest.mark.slow
def test_sim_plays_the_operands_that_it_is_given():
    done = sim(EVERYTHING, tokens=2, stalls=0.3, out_scale=64, weight=[1, 2, -3, 4])
    assert (done.operands.scale, done.operands.weight.tolist()) == (64, [1, 2, -3, 4])
    assert done.operands.cos.shape == (2, 2) and done.worst_error <= done.bound


PLAIN = core(head_dim=4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: position_beat(EVERYTHING, 0), "give scale"),
        (lambda: position_beat(EVERYTHING, 0, scale=-1), "must be a number from"),
        (lambda: position_beat(PLAIN, 0, scale=1), "--quantize static"),
        (lambda: position_beat(PLAIN, 0, load_weights=True), "--qk-norm"),
        (lambda: angle_beats(PLAIN, [1, 1], [0, 0]), "--angles input"),
        (lambda: angle_beats(EVERYTHING, [1, 1], [0]), "sin must be numbers of shape"),
        (lambda: weight_beats(PLAIN, [1] * 4), "--qk-norm"),
        (lambda: weight_beats(EVERYTHING, [1] * 3), r"shape \[rows, 4\]"),
        (lambda: sim(PLAIN, out_scale=2), "--out-scale: only a core with --quantize static"),
        (lambda: sim(PLAIN, weight=[1] * 4), "this core has no norm"),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(RopeError, match=message):
        call()
