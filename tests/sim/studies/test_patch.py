"""`rope_fpga.patch`. The bit-exact model stands in for the RTL where the RTL is not the point."""

import inspect
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import rope_fpga
from rope_fpga import CheckFailed, RopeError
from rope_sim import engines
from tests.sim.studies.models import FAMILIES, distance, some_ids, state, tiny

pytestmark = [pytest.mark.llm, pytest.mark.usefixtures("torch")]

patch = partial(rope_fpga.patch, engine="model")

ROPE_LAYERS = {"llama4_text": [0], "smollm3": [1]}


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family(family, torch):
    model = tiny(family, **FAMILIES[family])
    # As many tokens as heads, which hides the order of the axes; and past LongRoPE's switch.
    for ids in (some_ids(2, batch=2), some_ids(24, batch=3)):
        own = model(ids).logits
        with patch(model) as done:
            fine = model(ids).logits
        with patch(model, data="int8"):
            coarse = model(ids).logits
        assert 0 < distance(fine, own) < 2e-3
        assert distance(coarse, own) > 20 * distance(fine, own)
        assert list(done.calls) == ROPE_LAYERS.get(family, [0, 1])
        assert all(done.calls.values()) and 0 < done.worst <= 1
        assert torch.equal(model(ids).logits, own)


def test_generating_from_a_padded_batch_through_the_rtl(torch):
    model, ids = tiny(), some_ids(6, batch=2)
    mask = torch.tensor([[1] * 6, [0, 0, 0, 1, 1, 1]])
    generate = partial(model.generate, ids, attention_mask=mask, max_new_tokens=5)
    generate = partial(generate, do_sample=False, return_dict_in_generate=True, output_logits=True)
    own = generate()
    with rope_fpga.patch(model) as done:
        rtl = generate()
    with patch(model):
        twin = generate()
    assert torch.equal(rtl.sequences, own.sequences)
    assert torch.equal(torch.stack(rtl.logits), torch.stack(twin.logits))
    assert 0 < distance(torch.stack(rtl.logits), torch.stack(own.logits)) < 2e-3
    # The cache holds turned keys, so a step turns only its own token.
    assert (done.calls, done.pairs) == ({0: 5, 1: 5}, 2 * 2 * (6 + 4) * 3 * 8)


def test_three_position_axes(torch):
    parameters = {"rope_type": "default", "mrope_section": [2, 3, 3]}
    model = tiny("qwen2_vl_text", auto="AutoModel", rope_parameters=parameters)
    run = partial(model, some_ids(5, batch=3), position_ids=some_ids(5, batch=9).view(3, 3, 5) % 60)
    own = run().last_hidden_state
    with patch(model):
        assert 0 < distance(run().last_hidden_state, own) < 2e-3


def test_dynamic_ntk_remembers_its_longest_sequence():
    model = tiny(rope_parameters={"rope_type": "dynamic", "factor": 4.0})
    with patch(model) as done:
        for tokens in (100, 80, 10):
            model(some_ids(tokens))
    assert done.calls == {0: 3, 1: 3}


def test_a_longer_core_is_not_made_for_every_token(monkeypatch):
    model, contexts, real = tiny(), set(), engines.rotate

    def spy(config, *args, **kwargs):
        contexts.add(config.spec.context)
        return real(config, *args, **kwargs)

    monkeypatch.setattr(engines, "rotate", spy)
    with patch(model, context=16):
        model.generate(some_ids(14), max_new_tokens=10, do_sample=False)
    assert contexts == {16, 32}


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64"])
@pytest.mark.parametrize("options", [{}, {"data": "bf16"}, {"data": "fp16"}, {"out_shift": 4}])
def test_formats_of_models_and_of_cores(torch, dtype, options):
    model = tiny().to(getattr(torch, dtype))
    with patch(model, **options) as done:
        assert model(some_ids(60)).logits.dtype == model.dtype
    assert 0 < done.worst <= 1


def test_gradients_are_those_of_the_exact_rotation(torch):
    model, ids = tiny(), some_ids(8)

    def gradient():
        with torch.enable_grad():
            weight = model.model.layers[0].self_attn.q_proj.weight
            return torch.autograd.grad(model(ids, labels=ids).loss, weight)[0]

    own = gradient()
    with patch(model):
        assert distance(gradient(), own) < 1e-2


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_error_in_mid_pass_restores_the_model(error, monkeypatch, torch):
    model, other, ids = tiny(), tiny(), some_ids(4)
    own, before = model(ids).logits, state(model)

    def fail(*args, **kwargs):
        raise error

    with patch(other) as untouched:
        with pytest.raises(error), patch(model):
            monkeypatch.setattr(engines, "rotate", fail)
            model(ids)
        assert torch.equal(model(ids).logits, own)
    assert state(model) == before and not untouched.pairs


def test_models_of_one_family_and_threads_keep_apart(torch):
    first, second, plain, ids = tiny(), tiny(), tiny(), some_ids(20)
    own, before = plain(ids).logits, state(plain)
    with patch(first) as one, patch(second, data="int8") as two, ThreadPoolExecutor(3) as pool:
        calls = [(m, ids[:, :n]) for n in (20, 5, 11) for m in (first, second, plain)]
        results = list(pool.map(lambda call: call[0](call[1]).logits.detach(), calls))
        with pytest.raises(RopeError, match="patched already"), patch(first):
            pass
        assert torch.equal(first(ids).logits, results[0])
    assert (one.calls, two.calls) == ({0: 4, 1: 4}, {0: 3, 1: 3})
    assert torch.equal(results[2], own) and not torch.equal(results[0], results[1])
    assert state(plain) == before


def test_a_core_that_is_eight_lsb_off_is_caught(monkeypatch):
    model, real = tiny(), engines.rotate

    def faulty(*args, **kwargs):
        result = real(*args, **kwargs)
        result.y[-1, -1, -1] += 8
        return result

    with patch(model), pytest.raises(CheckFailed, match="in layer 0, the core differs"):
        monkeypatch.setattr(engines, "rotate", faulty)
        model(some_ids(4))


def test_a_layer_that_stops_calling_is_caught():
    model = tiny()
    code = inspect.getmodule(model)
    original = code.apply_rotary_pos_emb
    with patch(model), pytest.raises(CheckFailed, match="layer 0 has RoPE, but called none"):
        code.apply_rotary_pos_emb = original
        model(some_ids(4))


def fused(model):
    import torch

    class Fused(torch.nn.Module):
        def forward(self, hidden_states, **_):
            return hidden_states, None

    model.model.layers[1].self_attn = Fused()


def other_frequencies(model):
    model.model.rotary_emb.inv_freq *= 1.001


def second_rotation(model):
    """As DeepSeek V4 does for its compressed keys."""
    rotary = model.model.rotary_emb

    def fewer_positions(attention, args, given):
        rotary(given["hidden_states"], some_ids(4))

    model.model.layers[1].self_attn.register_forward_pre_hook(fewer_positions, with_kwargs=True)


@pytest.mark.parametrize(
    ("family", "change", "options", "cause"),
    [
        ("gpt2", None, {}, "RoPE"),
        ("llama", fused, {}, "layer 1 has RoPE, but called none"),
        ("llama", second_rotation, {}, "layer 1 rotates 16 tokens.* second kind of rotation"),
        ("llama", other_frequencies, {}, "differs from the model's own"),
        ("llama", None, {"layout": "interleaved"}, "differs from the model's own"),
        ("llama", None, {"head_dim": 8}, "rotates a tensor of shape"),
        ("llama", None, {"layer_type": "vision"}, "leave out the layer type"),
        ("llama", None, {"lanes": 3}, "3 lanes"),
        ("llama", None, {"engine": "verilator"}, "unknown engine"),
        ("llama", None, {"colour": 1}, "unknown option"),
    ],
)
def test_what_cannot_be_patched_is_refused_and_left_alone(family, change, options, cause):
    model = tiny(family)
    if change:
        change(model)
    before = state(model)
    with pytest.raises(RopeError, match=cause), patch(model, **options):
        pytest.fail("the block was entered")
    assert state(model) == before


def test_a_name_is_not_a_loaded_model():
    with pytest.raises(RopeError, match="not a str"), patch("smollm2-135m"):
        pass
