"""The static and the dynamic scale."""

import numpy as np
import pytest

from rope_hdl.errors import RopeError
from rope_sim import model
from rope_sim.model.accuracy import errors, ideal, tolerances
from rope_sim.model.bound import error_bound
from rope_sim.traffic.stimulus import random_positions
from tests.support import make_config, rng

targets = pytest.mark.parametrize("target", ["generic", "ice40"])
NARROW = ["int8", "int16", "fp16", "fp8-e4m3", "fp8-e5m2"]


def scales():
    """Every power of two from 2^-24 to 2^24, and scales between them and just short of them."""
    powers = 2.0 ** np.arange(-24, 25)
    return [*powers, *powers[:-1] * rng().uniform(1, 2, 48), *powers[1::8] * (1 - 2.0**-24)]


@targets
def test_a_static_scale_is_honoured_to_a_part_in_65536(target):
    config = make_config(data="fp32", quantize="static", target=target)
    for scale in scales():
        y = model.copy(config, np.ones((1, 8), np.float32), model.Operands(scale)).values
        assert abs(y / np.float32(scale) - 1).max() <= 2.0**-16


@pytest.mark.parametrize(
    ("data", "out_data", "target"),
    [("fp32", "int8", "ice40"), ("bf16", "fp8-e4m3", "generic"), ("int32", "fp32", "generic")],
)
def test_any_static_scale_keeps_the_bound(data, out_data, target):
    config = make_config(data=data, out_data=out_data, quantize="static", target=target)
    positions, bound = random_positions(config, rng(), 20), error_bound(config)
    for scale in scales():
        size, operands = 2**30 if data == "int32" else 80 / scale, model.Operands(scale)
        x = rng().uniform(-size, size, (20, 2, 8)).astype(config.input_format.dtype)
        done = model.rotate(config, x, positions, 0, operands)
        assert not done.saturated and abs(done.values).max() > 40
        assert abs(errors(config, x, positions, done.y, 0, operands)).max() <= bound


@targets
@pytest.mark.parametrize("out_data", NARROW)
@pytest.mark.parametrize("data", ["fp32", "bf16", "int32"])
def test_a_dynamic_scale_fills_half_the_range_and_never_saturates(target, data, out_data):
    config = make_config(
        12, rotary_dim=8, data=data, out_data=out_data, quantize="dynamic", target=target
    )
    powers = rng().integers(*((2, 31) if data == "int32" else (-100, 127)), (500, 2, 1))
    x = np.ldexp(rng(1).uniform(-1, 1, (500, 2, 12)), powers).astype(config.input_format.dtype)
    positions = random_positions(config, rng(), 500)
    done = model.rotate(config, x, positions)
    assert not done.saturated
    assert abs(done.y.astype(float)).max(axis=-1).min() >= config.output_format.largest / 2
    allowed = tolerances(config, x, positions, exponents=done.exponents)
    assert (abs(done.values - ideal(config, x, positions)) <= allowed).all()


@pytest.mark.parametrize("out_data", NARROW)
def test_the_exponent_rises_just_past_the_largest_output(out_data):
    config = make_config(2, data="fp32", out_data=out_data, quantize="dynamic")
    largest = np.float32(config.output_format.largest * 32)
    sizes = np.array([largest, -largest, np.nextafter(largest, np.inf, dtype=np.float32)])
    done = model.copy(config, np.stack([sizes, sizes / 4], axis=1))
    assert done.exponents.tolist() == [5, 5, 6] and not done.saturated
    assert abs(done.y[:, 0].astype(float)).min() >= config.output_format.largest / 2


def test_the_limits_of_the_exponent():
    config = make_config(2, data="fp32", out_data="int8", quantize="dynamic")
    x = np.array([[0, 0], [3 * 2.0**-128, 2.0**-140], [np.nan, 6], [np.inf, 6]], np.float32)
    y, saturated, exponents = model.copy(config, x)
    assert exponents.tolist() == [-128, -128, -4, -4], "only finite outputs count"
    assert y.tolist() == [[0, 0], [3, 0], [0, 96], [127, 96]] and saturated

    config = make_config(2, data="fp32", out_bits=2, out_data="int8", quantize="dynamic")
    y, saturated, exponents = model.copy(config, np.array([[3.4e38, 2.0**127]], np.float32))
    assert (y.tolist(), saturated, exponents.tolist()) == ([[1, 1]], True, [127])


def test_errors_need_the_exponents():
    config = make_config(2, out_data="int8", quantize="dynamic")
    x = np.ones((1, 1, 2), np.int16)
    with pytest.raises(RopeError, match="need the exponents"):
        errors(config, x, [1], model.rotate(config, x, [1]).y)
