"""Models whose angles a core cannot compute, and whose shape is read if it is sent them."""

import pytest

from rope_hdl.errors import RopeError
from rope_hdl.spec import load_model
from tests.hdl.spec.expected import layers

LARGE_4 = {
    "dim": 4096,
    "n_heads": 32,
    "n_layers": 8,
    "norm_eps": 1e-5,
    "qk_nope_head_dim": 64,
    "qk_rope_head_dim": 32,
    "dsa": {"topk": 2048},
    "nope": "rope,rope,rope,nope",
}
MODELS = [
    ({"model_type": "dinov3_vit"}, "fractions", (64, 0, 64, "half")),
    ({"model_type": "eomt_dinov3", "hidden_size": 512}, "fractions", (32, 0, 32, "half")),
    ({"model_type": "sapiens2"}, "fractions", (64, 0, 64, "half")),
    ({"model_type": "sam3_vit_model"}, "fractions", (64, 0, 64, "interleaved")),
    ({"model_type": "lightglue", "descriptor_dim": 128}, "learned", (32, 0, 32, "interleaved")),
    ({"model_type": "mistral_large4"}, "learned", (128, 64, 64, "interleaved_to_half")),
    (LARGE_4, "learned", (96, 64, 32, "interleaved")),
]


@pytest.mark.parametrize(("config", "reason", "shape"), MODELS)
def test_the_refusal_names_the_option_that_reads_the_shape(load, config, reason, shape):
    with pytest.raises(RopeError, match=f"{reason}.*give --angles input"):
        load(config)
    model = load(config, angles_given=True)
    spec = model.spec
    assert (spec.head_dim, spec.rotary_offset, spec.rotary_dim, spec.layout) == shape
    assert not model.angles_known
    assert model.facts["profiles"][0]["base"] is None


def test_layers_without_rope_are_still_known(load):
    assert layers(load(LARGE_4, angles_given=True))["identity"] == [3, 7]


@pytest.mark.parametrize("given", [False, True])
def test_a_model_with_several_shapes_is_told_the_options(load, given):
    with pytest.raises(RopeError, match="--head-dim N --layout half --angles input"):
        load({"model_type": "esmfold2"}, angles_given=given)


def test_a_pairing_is_never_guessed(load):
    config = {"model_type": "new", "hidden_size": 64, "num_attention_heads": 2, "rope_theta": 1e4}
    with pytest.raises(RopeError, match="give --layout"):
        load(config, angles_given=True)


def test_other_models_are_read_as_without_the_option():
    model = load_model("llama-3.1-8b", angles_given=True)
    assert model.angles_known
    assert model.spec == load_model("llama-3.1-8b").spec
