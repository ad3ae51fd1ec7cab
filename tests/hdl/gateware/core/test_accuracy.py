"""The simulated Verilog against what others define: ml_dtypes's FP8, and ggml's criterion."""

import numpy as np
import pytest

import rope_fpga
from rope_sim.engines.interpreted import interpreted
from rope_sim.model import reference
from rope_sim.traffic import PositionBeat, Traffic
from tests import fp8
from tests.support import case_id, make_config, rng, slow


@pytest.mark.parametrize(
    "options",
    [
        {"data": "fp32", "out_data": "fp8-e4m3"},
        slow({"data": "bf16", "out_data": "fp8-e5m2", "quantize": "static"}),
        slow({"data": "fp32", "out_data": "fp8-e5m2"}),
        slow({"data": "bf16", "out_data": "fp8-e4m3"}),
        slow({"data": "fp16", "out_data": "fp8-e4m3"}),
        slow({"data": "fp16", "out_data": "fp8-e5m2"}),
        slow({"data": "int32", "out_data": "fp8-e4m3", "out_shift": 12}),
        slow({"data": "int32", "out_data": "fp8-e5m2", "out_shift": 15}),
    ],
    ids=case_id,
)
def test_fp8_equals_ml_dtypes_by_bypass_and_at_position_0(options):
    config = make_config(4, angles="table", context=2, **options)
    with interpreted(config) as core:
        for bypass in (True, False):

            def convert(x, bypass=bypass):
                beats = [PositionBeat(0, bypass=bypass)] * len(x)
                response = core.play(Traffic.of(config, beats, x))
                return response.data.elements, "saturated" in response.status

            fp8.check(config, convert, fp8.edges(config))


@pytest.mark.parametrize("target", ["generic", slow("ice40")])
def test_an_fp32_core_meets_ggml_s_criterion_at_position_131071(target):
    """ggml accepts an operator whose normalised mean squared error is at most 1e-7."""
    config = rope_fpga.core("llama-3.1-8b", data="fp32", target=target).config
    x, positions = rng().uniform(-1, 1, (1, 8, 128)).astype(np.float32), [131_071]
    with interpreted(config) as core:
        y = core.play(Traffic.of_tensor(config, x, positions)).tensor(config, x.shape).values
    exact = reference.rotate(config.spec, x, positions)
    assert np.square(y - exact).sum() / np.square(exact).sum() <= 1e-7
