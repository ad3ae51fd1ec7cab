"""Faults that other RoPE implementations have shipped, each with the right value."""

import numpy as np
import pytest

from rope_hdl.spec import load_model
from rope_sim import reference


def rotate(model, x, position, profile=None):
    """One head vector of floats, turned to one position (or to one for each axis)."""
    positions = np.reshape(position, (-1, 1))
    spec, number = model.for_positions(positions.max(), positions.min(), profile)
    return reference.rotate(spec, x[None, None], positions, number)[0, 0]


def turned_unit(model, index, position):
    return rotate(model, np.eye(model.spec.head_dim)[index], position)


def near(expected):
    return pytest.approx(expected, abs=1e-4)  # The values below have four decimals.


def some_vector(model):
    return np.random.default_rng(0).integers(-(2**13), 2**13, model.spec.head_dim) / 2**15


def test_pairs_are_half_split():
    assert turned_unit(load_model(head_dim=4), 0, 1) == near([0.5403, 0, 0.8415, 0])


def test_pairs_are_written_as_they_are_read():
    model = load_model("llama-2-7b")
    x = some_vector(model)
    assert rotate(model, x, 0).tolist() == x.tolist()


def test_the_position_is_not_held_in_bf16():
    assert turned_unit(load_model(head_dim=4), 0, 257)[0] == near(0.8193)


def test_range_reduction_holds_at_a_far_position():
    assert turned_unit(load_model(head_dim=4), 0, 131_071)[::2] == near([-0.8180, -0.5752])


def test_the_frequency_is_not_held_in_bf16():
    assert turned_unit(load_model(head_dim=128, base=1e4), 1, 4095)[1] == near(-0.7424)


def test_partial_rotation_uses_its_own_width():
    y = turned_unit(load_model(head_dim=256, rotary_dim=64, base=1e7), 1, 100)
    assert y[[1, 33]] == near([-0.7389, -0.6738])


def test_the_width_is_not_padded_to_a_power_of_two():
    assert turned_unit(load_model(head_dim=96, base=1e4), 0, 1)[48] == near(0.8415)


def test_an_explicit_yarn_gain_replaces_the_computed_one():
    scaling = "yarn,factor=128,original_max_position_embeddings=4096,attention_factor=1.4852"
    assert turned_unit(load_model(head_dim=64, scaling=scaling), 0, 0)[0] == near(1.4852)


def test_the_yarn_ramp_is_not_rounded_without_truncate():
    assert turned_unit(load_model("gpt-oss-20b"), 12, 1000)[44] == near(0.6595)


def test_every_mrope_axis_is_read():
    qwen3_5 = load_model(
        head_dim=256, rotary_dim=64, base=1e7, sections=(11, 11, 10), axis_order="interleaved"
    )
    assert turned_unit(qwen3_5, 1, (0, 1, 0))[33] == near(0.5682)


def test_longrope_uses_its_short_table_for_a_short_sequence():
    assert turned_unit(load_model("phi-4-mini"), 24, 1000)[72] == near(-0.6475)


def test_kv_shifts_compose():
    model = load_model("qwen2.5-7b-yarn", kv_shift=True)  # Its gain must be applied only once.
    x = some_vector(model)
    cached = rotate(model, x, 10)
    for delta in (-3, -4):
        cached = rotate(model, cached, delta, "kv_shift")
    assert cached == near(rotate(model, x, 3))
