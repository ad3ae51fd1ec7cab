"""Elements that are only converted: against ml_dtypes for FP8, and exact fractions for the rest."""

import math
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from rope_hdl.formats import FORMATS, OUTPUT_FORMATS, FloatFormat
from rope_sim import model
from rope_sim.traffic.stimulus import any_elements
from tests import fp8
from tests.support import case_id, make_config, rng

targets = pytest.mark.parametrize("target", ["generic", "ice40"])
fp8_formats = pytest.mark.parametrize("out_data", fp8.TYPES)


def bypassed(config, x, operands=model.NO_OPERANDS):
    return model.copy(config, x, operands)[:2]


def at_position_0(config, x, operands=model.NO_OPERANDS):
    y, saturated, _ = model.rotate(config, x[None], [0], 0, operands)
    return y[0], saturated


routes = pytest.mark.parametrize("route", [bypassed, at_position_0])


@routes
@fp8_formats
@pytest.mark.parametrize(
    "options",
    [
        *({"data": data} for data in FORMATS),
        {"data": "int16", "out_shift": 12},
        {"data": "int32", "out_shift": 10},
        {"data": "int32", "out_shift": 20},
        {"data": "fp32", "quantize": "static"},
        {"data": "fp32", "quantize": "static", "target": "ice40"},
        {"data": "int32", "quantize": "static", "out_shift": 12},
    ],
    ids=case_id,
)
def test_fp8_equals_ml_dtypes(route, out_data, options):
    config = make_config(out_data=out_data, **options)
    fmt = config.input_format
    x = fmt.from_patterns(np.arange(1 << fmt.bits)) if fmt.bits <= 16 else fp8.edges(config)
    fp8.check(config, lambda vectors: route(config, vectors), x)


@fp8_formats
@pytest.mark.parametrize("data", ["fp32", "bf16", "fp16"])
def test_the_edges_hold_every_code_each_tie_and_both_ends(data, out_data):
    config, codes = make_config(data=data, out_data=out_data), fp8.finite_codes(out_data)
    x = fp8.edges(config)
    with np.errstate(invalid="ignore"):
        values = set(x.astype(np.float64).tolist())
    ties = [*(codes[1:] + codes[:-1]) / 2, codes[-1] + (codes[-1] - codes[-2]) / 2]
    assert values >= {sign * size for size in (*codes, *ties, math.inf) for sign in (1, -1)}
    results, nan, saturates = fp8.expected(config, x)
    assert len(set(results[~nan])) == 2 * len(codes) and nan.any() and saturates.any()


def nearest(fmt, exact):
    """The fraction rounded to even in the format, and whether it saturated."""
    step = 1
    if isinstance(fmt, FloatFormat):
        size = max(abs(exact), Fraction(fmt.smallest_normal))
        step = Fraction(2) ** (math.frexp(size)[1] - 1 - fmt.fraction_bits)
    rounded = round(exact / step) * step
    return min(max(rounded, fmt.lowest), fmt.largest), not fmt.lowest <= rounded <= fmt.largest


def near_ties(config, scale):
    """Finite inputs of every size, and others at and next to the ties of the outputs."""
    fmt, out = config.input_format, config.output_format
    with np.errstate(invalid="ignore", over="ignore"):
        x = any_elements(config, rng(), (8, 8)).ravel()
        powers = rng(1).integers(max(fmt.exponents[0], -30), min(fmt.exponents[-1], 34), 32)
        sizes = np.ldexp(rng(2).uniform(-2, 2, 32), powers) * scale
        steps = out.step(abs(sizes))
        ties = ((np.floor(sizes / steps) + 0.5) * steps / scale).clip(fmt.lowest, fmt.largest)
        near = ties.astype(fmt.dtype).view(fmt.pattern_dtype)
        x = np.concatenate([x, fmt.from_patterns(np.concatenate([near - 1, near, near + 1]))])
        return np.where(np.isfinite(x), x, fmt.dtype.type(0)).reshape(-1, 8)


def check_exact(config, scale=1.0):
    factor = Fraction(scale) / (1 << config.out_shift)
    x, operands = near_ties(config, float(factor)), model.Operands(scale)
    wanted = [nearest(config.output_format, Fraction(float(each)) * factor) for each in x.ravel()]
    values, saturates = np.array(wanted, np.float64).T.reshape(2, *x.shape)
    for route in (bypassed, at_position_0):
        y, saturated = route(config, x, operands)
        assert (y.astype(np.float64) == values).all() and saturated == saturates.any()
        assert not route(config, np.where(saturates, x.dtype.type(0), x), operands)[1]


@targets
@pytest.mark.parametrize("data", FORMATS)
def test_a_conversion_is_the_exact_value_rounded_once_to_even(target, data):
    for out_data in OUTPUT_FORMATS:
        check_exact(make_config(data=data, out_data=out_data, target=target))


@pytest.mark.parametrize(
    ("data", "shift"), [("int24", 1), ("int24", 8), ("int24", 23), ("int32", 16), ("int32", 31)]
)
def test_a_shift_of_wide_inputs_is_rounded_once_to_even(data, shift):
    outputs = [{}, {"out_bits": 12}, {"out_data": "int8"}, {"out_data": "fp16"}]
    for options in outputs:
        check_exact(make_config(data=data, out_shift=shift, **options))


@targets
@pytest.mark.parametrize("data", ["int16", "int32", "bf16", "fp32"])
def test_a_scale_that_is_a_power_of_two_adds_no_error_to_a_narrow_output(target, data):
    for out_data, power in product(["int8", "bf16", "fp8-e4m3"], [-24, -3, 24]):
        config = make_config(data=data, out_data=out_data, quantize="static", target=target)
        check_exact(config, 2.0**power)


@targets
@pytest.mark.parametrize("data", ["int24", "int32", "fp32"])
def test_one_format_with_no_scale_copies_every_bit(target, data):
    config = make_config(12, rotary_dim=4, rotary_offset=2, data=data, target=target)
    x = any_elements(config, rng(), (300, 12))
    for route in (bypassed, at_position_0):
        y, saturated = route(config, x)
        assert y.tobytes() == x.tobytes() and not saturated
    outside = [0, 1, *range(6, 12)]
    assert model.rotate(config, x[None], [77]).y[..., outside].tobytes() == x[:, outside].tobytes()


@pytest.mark.parametrize("out_data", ["int8", "int32", "fp16", "fp8-e4m3", "fp8-e5m2"])
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
def test_infinities_and_nans(out_data, special):
    config = make_config(4, layout="interleaved", data="fp32", out_data=out_data)
    fmt, x = config.output_format, np.array([[special, 1, 3, 4]], np.float32)
    keeps_nan = isinstance(fmt, FloatFormat)
    nan = np.nan if keeps_nan else 0

    y, saturated, _ = model.rotate(config, x[None], [1])
    np.testing.assert_equal(
        y.astype(float).ravel(),
        [nan, nan, *model.rotate(config, np.float32([[[0, 0, 3, 4]]]), [1]).values.ravel()[2:]],
    )
    assert saturated != keeps_nan

    y, saturated = bypassed(config, x)
    first = nan if np.isnan(special) else np.clip(special, fmt.lowest, fmt.largest)
    np.testing.assert_equal(y.astype(float).ravel(), [first, 1, 3, 4])
    assert saturated == (np.isinf(special) or not keeps_nan)
