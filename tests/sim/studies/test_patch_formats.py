"""`rope_fpga.patch` with wide inputs, quantised outputs and the model's own cos and sin."""

import inspect
from functools import partial

import numpy as np
import pytest

import rope_fpga
from rope_fpga import CheckFailed, RopeError
from rope_hdl.formats import FORMATS, OUTPUT_FORMATS
from rope_sim import engines
from tests.sim.studies.models import FAMILIES, distance, some_ids, state, tiny

pytestmark = [pytest.mark.llm, pytest.mark.usefixtures("torch")]

patch = partial(rope_fpga.patch, engine="model")

# Outputs, their scale, and how far the logits may then move, as a share of the largest.
OUTPUTS = [
    ("fp32", "none", 1e-3),
    ("bf16", "static", 0.02),
    ("int32", "static", 1e-3),
    ("int8", "static", 0.1),
    ("int8", "dynamic", 0.1),
    ("fp8-e4m3", "none", 0.2),
    ("fp8-e4m3", "static", 0.2),
    ("fp8-e5m2", "dynamic", 0.4),
]


@pytest.mark.parametrize("data", FORMATS)
def test_each_input_format_with_each_kind_of_output(data):
    model, ids = tiny(), some_ids(24, batch=2)
    own = model(ids).logits
    with patch(model, data=data):
        from_inputs = distance(model(ids).logits, own)
    for out_data, quantize, most in OUTPUTS:
        sample = ids if quantize == "static" else None
        options = {"data": data, "out_data": out_data, "quantize": quantize}
        with patch(model, calibration=sample, **options) as done:
            assert 0 < distance(model(ids).logits, own) < most + 3 * from_inputs, options
        assert 0.01 < done.worst <= 1 and done.saturated <= 2, options


@pytest.mark.parametrize("engine", ["icarus", "reference"])
@pytest.mark.parametrize("quantize", ["static", "dynamic"])
def test_other_engines(torch, engine, quantize):
    model, ids = tiny(), some_ids(6)
    options = {"data": "int32", "out_data": "int8", "quantize": quantize, "angles": "input"}
    options |= {"calibration": ids} if quantize == "static" else {}
    own = model(ids).logits
    with patch(model, **options):
        twin = model(ids).logits
    with patch(model, engine=engine, **options):
        logits = model(ids).logits
    assert torch.equal(logits, twin) if engine == "icarus" else distance(logits, own) < 1e-5


@pytest.mark.parametrize("out_data", ["int8", "fp8-e4m3"])
def test_static_scales_fit_the_sample_and_then_stay(monkeypatch, out_data):
    model, sample, peaks, sent = tiny(), some_ids(20, batch=2), [], []
    code, largest = inspect.getmodule(model), OUTPUT_FORMATS[out_data].largest
    own, real = code.apply_rotary_pos_emb, engines.rotate

    def measure(*args):
        peaks.append([float(each.abs().max()) for each in own(*args)])
        return own(*args)

    def spy(config, x, positions, profile, operands, **kwargs):
        sent.append(operands.scale)
        return real(config, x, positions, profile, operands, **kwargs)

    with monkeypatch.context() as temporary:
        temporary.setattr(code, "apply_rotary_pos_emb", measure)
        model(sample)
    options = {"data": "fp32", "out_data": out_data, "quantize": "static"}
    with patch(model, calibration=sample.tolist(), **options) as done:
        monkeypatch.setattr(engines, "rotate", spy)
        model.generate(sample[:1, :4], max_new_tokens=3, do_sample=False)
    assert np.array(list(done.scales.values())) == pytest.approx(largest / np.array(peaks), 1e-5)
    assert sent == 3 * [*done.scales[0], *done.scales[1]]


def test_q_and_k_have_their_own_scales_where_each_has_its_own_call():
    model = tiny("gptj", **FAMILIES["gptj"])
    for layer in model.transformer.h:
        layer.attn.q_proj.weight *= 100
    with patch(model, out_data="int8", quantize="static", calibration=some_ids(20)) as done:
        assert all(30 < key / query < 300 for key, query in done.scales.values())


def test_saturation_is_counted_and_much_of_it_warns():
    model, ids = tiny(num_hidden_layers=1), some_ids(20)
    options = {"data": "fp32", "out_data": "int8", "quantize": "static", "calibration": ids}
    with pytest.warns(UserWarning, match="of the 960 elements"), patch(model, **options) as done:
        model.model.layers[0].self_attn.k_proj.weight *= 1e6
        model(ids)
    assert done.saturated == 20 * 16  # All of K, and none of Q.


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_s_own_angles(family):
    model, ids = tiny(family, **FAMILIES[family]), some_ids(24, batch=2)
    own = model(ids).logits
    with patch(model, data="fp32", angles="input") as done:
        assert 0 < distance(model(ids).logits, own) < 1e-3
    assert all(done.calls.values()) and 0 < done.worst <= 1


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("data", ["int16", "bf16"])
def test_given_angles_need_not_follow_the_config(torch, dtype, data):
    model = tiny().to(getattr(torch, dtype))
    model.model.rotary_emb.inv_freq.uniform_()
    model.model.rotary_emb.attention_scaling = 1.7
    with patch(model, data=data, angles="input") as done:
        model.generate(some_ids(5, batch=2), max_new_tokens=2, do_sample=False)
    assert done.calls == {0: 2, 1: 2}


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({"out_data": "int8", "quantize": "static", "calibration": [[*range(96)]]}, 2),
        ({"out_data": "int8", "quantize": "dynamic"}, 3),
        ({"out_data": "fp8-e4m3", "quantize": "dynamic"}, 2),
    ],
)
def test_an_output_that_is_a_few_codes_off_is_caught(monkeypatch, options, steps):
    model, real = tiny(), engines.rotate

    def faulty(*args, **kwargs):
        result = real(*args, **kwargs)
        result.y.view(np.int8)[-1, -1, -1] -= steps
        return result

    with patch(model, data="fp32", **options), pytest.raises(CheckFailed, match="in layer 0"):
        monkeypatch.setattr(engines, "rotate", faulty)
        model(some_ids(4))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"quantize": "static"}, "give calibration="),
        ({"calibration": [[1, 2]]}, "give both, or neither"),
        ({"data": "bf16", "out_data": "int8"}, "to whole numbers"),
        ({"angles": "input", "layout": "interleaved"}, "differs from the model's own"),
        *(
            ({"quantize": "static", "calibration": sample}, "token ids from 0 to 95")
            for sample in ("a text", [], [[]], [1, 2], [[0.5]], [[96]], [[-1]], 7)
        ),
    ],
)
def test_what_would_be_useless_is_refused(options, cause):
    model = tiny()
    before = state(model)
    with pytest.raises(RopeError, match=cause), patch(model, **options):
        pytest.fail("the block was entered")
    assert state(model) == before
