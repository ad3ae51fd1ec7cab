"""Faults that other RoPE implementations have shipped. The simulated Verilog has none of them."""

import numpy as np
import pytest

from rope_fpga import core, info, run

ONE = 1 << 14  # Leaves room for any gain.
QUOTED = 0.5e-4  # The values below have four decimals.


def rotate(rope, x, position, profile=None):
    """One int16 vector, turned to one position (or to one for each axis)."""
    return run(
        rope, x[None, None], np.reshape(position, (-1, 1)), profile=profile, engine="icarus"
    )[0, 0]


def bound(rope):
    return info(rope)["accuracy"]["error_bound"]


def assert_unit_turns(rope, index, position, expected):
    """The unit vector at ``index`` gives the ``expected`` value at each of its indices."""
    x = ONE * np.eye(rope.config.spec.head_dim, dtype=np.int16)[index]
    y = rotate(rope, x, position)[list(expected)] / ONE
    assert y == pytest.approx(list(expected.values()), abs=QUOTED + bound(rope) / ONE)


def some_vector(rope):
    return np.random.default_rng(0).integers(-(2**13), 2**13, rope.config.spec.head_dim, np.int16)


def test_pairs_are_half_split():
    assert_unit_turns(core(head_dim=4), 0, 1, {0: 0.5403, 1: 0, 2: 0.8415, 3: 0})


def test_pairs_are_written_as_they_are_read():
    llama = core("llama-2-7b")
    x = some_vector(llama)
    assert rotate(llama, x, 0).tolist() == x.tolist()


def test_the_position_is_not_held_in_bf16():
    assert_unit_turns(core(head_dim=4), 0, 257, {0: 0.8193})


def test_range_reduction_holds_at_a_far_position():
    assert_unit_turns(core(head_dim=4, context=131_072), 0, 131_071, {0: -0.8180, 2: -0.5752})


def test_the_frequency_is_not_held_in_bf16():
    assert_unit_turns(core("llama-2-7b"), 1, 4095, {1: -0.7424})


def test_partial_rotation_uses_its_own_width():
    partial = core(head_dim=256, rotary_dim=64, base=1e7)
    assert_unit_turns(partial, 1, 100, {1: -0.7389, 33: -0.6738})


def test_the_width_is_not_padded_to_a_power_of_two():
    assert_unit_turns(core(head_dim=96, base=1e4), 0, 1, {48: 0.8415})


def test_an_explicit_yarn_gain_replaces_the_computed_one():
    scaling = "yarn,factor=128,original_max_position_embeddings=4096,attention_factor=1.4852"
    assert_unit_turns(core(head_dim=8, scaling=scaling), 0, 0, {0: 1.4852})


def test_the_yarn_ramp_is_not_rounded_without_truncate():
    assert_unit_turns(core("gpt-oss-20b"), 12, 1000, {44: 0.6595})


def test_every_mrope_axis_is_read():
    qwen3_5 = core(
        head_dim=256, rotary_dim=64, base=1e7, sections=(11, 11, 10), axis_order="interleaved"
    )
    assert_unit_turns(qwen3_5, 1, (0, 1, 0), {33: 0.5682})


def test_longrope_uses_its_short_table_for_a_short_sequence():
    assert_unit_turns(core("phi-4-mini"), 24, 1000, {72: -0.6475})


def test_kv_shifts_compose():
    qwen = core("qwen2.5-7b-yarn", kv_shift=True)  # Its gain must be applied only once.
    x = some_vector(qwen)
    cached = rotate(qwen, x, 10)
    for delta in (-3, -4):
        cached = rotate(qwen, cached, delta, "kv_shift")
    # Four rotations err. A later one can turn both of a pair's errors onto one element.
    assert cached == pytest.approx(rotate(qwen, x, 3), abs=(2 * np.sqrt(2) + 2) * bound(qwen))
