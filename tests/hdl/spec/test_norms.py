"""What the readers say of a model's QK norm. transformers' types are also checked with torch."""

import struct

import pytest

from rope_hdl.errors import RopeError
from rope_hdl.spec import PRESETS, NormKind, QkNorm, load_model
from rope_hdl.spec.readers import gguf_norms
from rope_hdl.spec.readers.gguf_architectures import ARCHITECTURES
from tests.hdl.spec.files import SMOL
from tests.hdl.spec.gguf_keys import PLAIN, WINDOW, loader

UNKNOWN, NONE, FUSABLE, BEFORE, AFTER = NormKind
QWEN3 = {"model_type": "qwen3"}
PARAMS = {"dim": 4096, "n_heads": 32, "n_layers": 4, "norm_eps": 1e-5, "multiple_of": 256}
DIFFUSERS = {"num_attention_heads": 24, "attention_head_dim": 128}
EPS = {"attention.layer_norm_rms_epsilon": 1e-5}
LAYER = {"blk.0.attn_norm": [1]}
NORMED = LAYER | {"blk.0.attn_q_norm": [1], "blk.0.attn_k_norm": [1]}


def rms(eps, **more):
    return QkNorm(kind=FUSABLE, eps=eps, **more)


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_has_the_norm_of_its_model_type(load, name):
    model_type = PRESETS[name].model_type.replace("llama2.c", "llama")
    assert load_model(name).norm == load({"model_type": model_type}).norm


@pytest.mark.parametrize(
    ("config", "norm"),
    [
        (QWEN3, rms(1e-6)),
        (QWEN3 | {"rms_norm_eps": 1e-5}, rms(1e-5)),
        ({"model_type": "gemma3_text"}, rms(1e-6, weight_offset=1)),
        ({"model_type": "gemma4_text"}, rms(1e-6)),
        ({"model_type": "lfm2", "norm_eps": 1e-4}, rms(1e-4)),
        ({"model_type": "neomme", "norm_eps": 1e-4}, rms(1e-4, weighted=False)),
        ({"model_type": "glm4_moe", "head_dim": 128, "use_qk_norm": True}, rms(1e-5)),
        ({"model_type": "llava", "text_config": QWEN3 | {"rms_norm_eps": 1e-4}}, rms(1e-4)),
        *((QWEN3 | {"rms_norm_eps": eps}, rms(None)) for eps in ("small", -1.0, 0.0, [1e-6])),
    ],
)
def test_fusable_norms(load, config, norm):
    two_shapes = config["model_type"] in ("gemma4_text", "neomme")
    found = load(config, layer_type="sliding_attention" if two_shapes else None).norm
    assert found == norm
    found.check_fusable()


@pytest.mark.parametrize(
    ("config", "kind", "reason"),
    [
        (SMOL, NONE, "does not normalise"),
        ({"model_type": "glm4_moe", "head_dim": 128}, NONE, "does not normalise"),
        ({"model_type": "llama4_text", "use_qk_norm": False}, NONE, "does not normalise"),
        (SMOL | {"model_type": "internlm2"}, NONE, "does not normalise"),
        (PARAMS, NONE, "does not normalise"),
        ({"model_type": "llama4_text"}, AFTER, "after RoPE"),
        (PARAMS | {"use_qk_norm": True}, AFTER, "after RoPE"),
        ({"model_type": "olmo2"}, BEFORE, "across all"),
        (DIFFUSERS | {"_class_name": "WanTransformer3DModel"}, BEFORE, "across all"),
        ({"model_type": "phi", "qk_layernorm": True}, BEFORE, "LayerNorm"),
        (SMOL | {"model_type": "kimi_k2"}, BEFORE, "latent"),
        (
            QWEN3 | {"per_layer_config": {"1": {"rms_norm_eps": 1e-3}}},
            BEFORE,
            "from layer to layer",
        ),
    ],
)
def test_other_models_are_refused_with_the_reason(load, config, kind, reason):
    norm = load(config).norm
    assert norm.kind is kind
    assert reason in norm.description
    assert kind is NONE or f"{kind} the core" in norm.description
    with pytest.raises(RopeError, match=f"{reason}.*leave out --qk-norm"):
        norm.check_fusable()


@pytest.mark.parametrize(
    "config",
    [
        SMOL | {"model_type": "brand_new"},
        SMOL | {"use_qk_norm": True},
        SMOL | {"model_type": "llada", "attention_layer_norm": True},
        QWEN3 | {"qk_norm": False},
        PARAMS | {"qk_norm": True},
        DIFFUSERS | {"_class_name": "HunyuanVideoTransformer3DModel", "qk_norm": "layer_norm"},
    ],
)
def test_a_file_for_unknown_code_has_an_unknown_norm(load, config):
    assert load(config, layout="half").norm == QkNorm()


def test_an_unknown_norm_may_be_fused():
    norm = load_model(head_dim=8).norm
    norm.check_fusable()
    assert (norm.kind, norm.eps, norm.weight_offset) == (UNKNOWN, None, 0)


def test_each_tower_has_its_own_norm(load):
    assert load({"model_type": "qwen3_vl"}).norm.kind is FUSABLE
    assert load({"model_type": "qwen3_vl"}, layer_type="vision").norm.kind is NONE


def test_the_description_says_how_to_load_the_weights(load):
    assert "(eps 1e-06; weights 1 + w)" in load_model("gemma-3-27b").norm.description
    assert "(eps 1e-06; weights w)" in load_model("qwen3-0.6b").norm.description
    muse = load({"model_type": "muse_glimmer_text", "qk_scale_factor": 2.5}).norm
    assert "no weights; Q is also multiplied by 2.5" in muse.description


def test_flux_has_a_fusable_norm(load):
    norm = load(DIFFUSERS | {"_class_name": "FluxTransformer2DModel"}).norm
    assert (norm.kind, norm.eps, norm.weight_offset) == (FUSABLE, 1e-6, 0)


def test_llama2c_has_no_norm(tmp_path):
    (path := tmp_path / "stories.bin").write_bytes(struct.pack("<7i", 288, 768, 6, 6, 6, 512, 256))
    assert load_model(path).norm.kind is NONE


@pytest.mark.parametrize(
    ("architecture", "keys", "norm"),
    [
        ("qwen3", EPS, rms(1e-5)),
        ("qwen3", {}, rms(None)),
        ("qwen3", dict.fromkeys(EPS, "small"), rms(None)),
        ("gemma3", EPS | WINDOW, rms(1e-5)),  # The converter has added the 1.
        ("gemma3", {"rope.local.freq_base": 1e4}, rms(1e-6)),  # Ollama's default.
        ("glm4moe", EPS, rms(1e-5)),
        ("limite", EPS, rms(1e-5, weighted=False)),
    ],
)
def test_fusable_norms_in_gguf(tmp_path, architecture, keys, norm):
    assert loader(tmp_path)(architecture, PLAIN | keys, NORMED).norm == norm


@pytest.mark.parametrize(
    ("architecture", "keys", "tensors", "kind"),
    [
        ("llama", {}, LAYER, NONE),
        ("llama", {}, NORMED, UNKNOWN),
        ("llama", {}, LAYER | {"v.blk.0.attn_q_norm": [1]}, NONE),
        ("glm4moe", {}, LAYER, NONE),
        ("glm4moe", {}, {}, UNKNOWN),
        ("stablelm", {}, NORMED, BEFORE),
        ("olmo3", {}, NORMED, BEFORE),
        ("hunyuan-moe", {}, NORMED, AFTER),
        ("llama4", {"expert_count": 16}, LAYER, AFTER),
        ("llama4", {"expert_count": 128}, LAYER, NONE),
        ("brand_new", {}, LAYER, UNKNOWN),
        ("brand_new", {}, NORMED, UNKNOWN),
    ],
)
def test_other_norms_in_gguf(tmp_path, architecture, keys, tensors, kind):
    model = loader(tmp_path)(architecture, PLAIN | EPS | keys, tensors, layout="half")
    assert model.norm.kind is kind


def test_the_gguf_norms_name_known_architectures():
    assert not (gguf_norms._ALWAYS | gguf_norms._OPTIONAL).keys() - ARCHITECTURES.keys()
