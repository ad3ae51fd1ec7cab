"""`rope_fpga.patch` with the model's QK norm in the core."""

import inspect
from functools import partial

import numpy as np
import pytest

import rope_fpga
from rope_fpga import RopeError
from rope_fpga.api.patching import layers_for
from rope_sim.model import Operands
from rope_sim.model.accuracy import tolerances
from tests.sim.studies.models import FAMILIES, TWO_KINDS, distance, some_ids, state, tiny

pytestmark = [pytest.mark.llm, pytest.mark.usefixtures("torch")]

patch = partial(rope_fpga.patch, engine="model", qk_norm=True)

FUSABLE = {
    "qwen3": {},
    "gemma3_text": TWO_KINDS,  # Weights of 1 + w, after the heads have come first.
    "gemma4_text": FAMILIES["gemma4_text"],  # A call for each of Q and K, and a norm on V.
    "qwen3_5_text": FAMILIES["qwen3_5_text"],  # Partial.
    "lfm2": {},  # Other names.
    "exaone4": TWO_KINDS,  # Its second layer normalises, and does not rotate.
}


def with_weights_far_from_one(family, **settings):
    """The stored weights have both signs, and sizes from 1/16 to 4."""
    import torch

    model = tiny(family, **settings)
    for name, weight in model.named_parameters():
        if name.split(".")[-2] in ("q_norm", "k_norm", "q_layernorm", "k_layernorm"):
            weight.copy_(2 ** (6 * torch.rand_like(weight) - 4) * torch.randn_like(weight).sign())
    return model


@pytest.mark.parametrize("data", ["fp32", "bf16"])
@pytest.mark.parametrize(("family", "offset"), [("qwen3", 0), ("gemma3_text", 1)])
def test_the_rtl_agrees_with_the_model_s_own_code(torch, monkeypatch, family, offset, data):
    # The eps is large enough to matter, and the model computes in float32.
    settings = {"attn_implementation": "eager", "rms_norm_eps": 0.01}
    model = with_weights_far_from_one(family, **FUSABLE[family], **settings)
    code, ids, seen = inspect.getmodule(model), some_ids(12), {}
    attend, rotate = code.eager_attention_forward, code.apply_rotary_pos_emb
    fmt = {"fp32": torch.float32, "bf16": torch.bfloat16}[data]

    def projected(projection, args, result):
        seen[projection] = result.to(fmt).float()  # The core and the model get the same numbers.
        return seen[projection]

    def entered(attention, args, kwargs):
        seen[attention, "angles"] = kwargs["position_embeddings"]

    def attending(attention, query, key, *args, **kwargs):
        seen[attention] = query, key
        return attend(attention, query, key, *args, **kwargs)

    monkeypatch.setattr(code, "eager_attention_forward", attending)
    attentions = [layer.self_attn for layer in model.model.layers]
    for each in attentions:
        each.q_proj.register_forward_hook(projected)
        each.k_proj.register_forward_hook(projected)
        each.register_forward_pre_hook(entered, with_kwargs=True)
    with patch(model, engine="icarus", data=data):
        model(ids)

    for number, layer in layers_for(model.config, "model", {"data": data, "qk_norm": True}).items():
        each = attentions[number]
        norms = each.q_norm, each.k_norm
        inputs = [seen[projection].view(1, 12, -1, 16) for projection in (each.q_proj, each.k_proj)]
        normalised = (norm(x).transpose(1, 2) for norm, x in zip(norms, inputs, strict=True))
        own = rotate(*normalised, *seen[each, "angles"])
        _, profile = layer.core.model.for_positions(11, 0, layer.parameter_set)
        for norm, x, theirs, ours in zip(norms, inputs, own, seen[each], strict=True):
            operands = Operands(weight=(offset + norm.weight).numpy())
            bound = tolerances(layer.config, x[0].numpy(), np.arange(12), profile, operands)
            error = (ours - theirs)[0].transpose(0, 1).abs().numpy()
            assert 0.2 < (error / bound).max() <= 1


@pytest.mark.parametrize("family", FUSABLE)
def test_each_family(torch, family):
    model = with_weights_far_from_one(family, **FUSABLE[family])
    before = state(model)
    for ids in (some_ids(2, batch=2), some_ids(24)):  # As many tokens as heads, and more.
        own = model(ids).logits
        with patch(model, data="fp32", qk_norm=False):
            unfused = model(ids).logits
        with patch(model, data="fp32") as done:
            fused = model(ids).logits
        assert distance(fused, own) < 2e-3 and not torch.equal(fused, unfused)
        assert all(done.calls.values()) and 0 < done.worst <= 1
        assert torch.equal(model(ids).logits, own) and state(model) == before


@pytest.mark.parametrize(
    ("options", "most"),
    [
        ({}, 5e-3),
        ({"data": "int8"}, 0.3),
        ({"data": "fp16", "angles": "input"}, 0.02),
        ({"data": "int24", "out_data": "bf16"}, 0.05),
        ({"data": "int32", "out_data": "int8", "quantize": "static"}, 0.2),
        ({"data": "bf16", "out_data": "fp8-e4m3", "quantize": "dynamic"}, 0.3),
    ],
)
def test_generating_with_the_other_options(torch, options, most):
    model, ids = with_weights_far_from_one("qwen3"), some_ids(10, batch=2)
    own, sample = model(ids).logits, some_ids(60, batch=8)
    options = options | ({"calibration": sample} if options.get("quantize") == "static" else {})
    with patch(model, **options) as done:
        assert 0 < distance(model(ids).logits, own) < most
        model.generate(ids, max_new_tokens=3, do_sample=False)
    assert done.calls == {0: 4, 1: 4} and 0.01 < done.worst <= 1


@pytest.mark.filterwarnings("error")
def test_integers_that_are_too_narrow_for_the_heads_sizes_warn():
    model = tiny("qwen3")
    model.model.layers[0].self_attn.q_proj.weight[:16] *= 1000
    with patch(model, data="int32"):
        pass
    with pytest.warns(UserWarning, match="too much in size for int16"), patch(model):
        pass


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64"])
def test_formats_of_models(torch, dtype):
    model = with_weights_far_from_one("gemma3_text", **TWO_KINDS).to(getattr(torch, dtype))
    with patch(model, data="fp32") as done:
        assert model(some_ids(60)).logits.dtype == model.dtype
    assert 0 < done.worst <= 1


@pytest.mark.parametrize(
    ("family", "options", "cause"),
    [
        ("llama", {}, "does not normalise Q and K"),
        ("olmo2", {}, "across"),
        ("nanochat", {}, "after"),
        ("muse_glimmer_text", {"auto": "AutoModel"}, "does not come straight from a norm"),
    ],
)
def test_norms_that_cannot_be_fused_are_refused(family, options, cause):
    model = tiny(family, **options)
    before = state(model)
    with pytest.raises(RopeError, match=cause), patch(model):
        pytest.fail("the block was entered")
    assert state(model) == before


def test_an_eps_that_is_not_the_model_s_is_refused():
    with pytest.raises(RopeError, match="differs from"), patch(tiny("qwen3"), norm_eps=0.01):
        pytest.fail("the block was entered")
