"""Compares with the model code of the installed transformers. Needs torch: ``pytest -m llm``."""

import importlib
import inspect
import re
from dataclasses import fields

import numpy as np
import pytest

from rope_hdl.spec import ModelOptions, load_model
from rope_hdl.spec.readers.huggingface import PORTED, read_config
from rope_hdl.spec.readers.model_types import MODEL_TYPES, WITH_GIVEN_ANGLES
from rope_sim.model.reference import rotate
from tests.hdl.spec.files import write_config

pytestmark = pytest.mark.llm

ORIGINAL = {"original_max_position_embeddings": 2048}
YARN = {"rope_type": "yarn", "factor": 8.0, **ORIGINAL}
LONGROPE = {
    "rope_type": "longrope",
    "short_factor": np.linspace(1, 2, 32).tolist(),
    "long_factor": np.linspace(1, 30, 32).tolist(),
    **ORIGINAL,
}
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, **ORIGINAL}
SCALINGS = [
    ("llama", {"rope_type": "default"}),
    ("llama", {"type": "linear", "factor": 3.0}),
    ("llama", {"rope_type": "dynamic", "factor": 2.5}),
    ("llama", {"rope_type": "dynamic", "factor": 2.5, **ORIGINAL}),
    ("hunyuan_v1_dense", {"rope_type": "dynamic", "factor": 1.0, "alpha": 1000.0}),
    ("llama", YARN),
    ("llama", {"rope_type": "yarn", "factor": 4.0}),
    ("llama", YARN | {"factor": None}),
    ("llama", YARN | {"truncate": False}),
    ("llama", YARN | {"beta_fast": 16, "beta_slow": 2}),
    ("llama", YARN | {"beta_fast": 1, "beta_slow": 1, "truncate": False}),
    ("llama", YARN | {"attention_factor": 1.25}),
    ("llama", YARN | {"mscale": 0.7}),
    ("llama", YARN | {"mscale": 1.0, "mscale_all_dim": 0.5}),
    ("llama", YARN | {"mscale": 1.0, "mscale_all_dim": 0}),
    ("phi", YARN),
    ("llama", LLAMA3 | {"high_freq_factor": 4.0}),
    ("llama", LLAMA3 | {"high_freq_factor": 1.0}),
    ("llama", LONGROPE),
    ("llama", LONGROPE | {"factor": 16.0}),
    ("llama", LONGROPE | {"attention_factor": 1.1}),
    ("phimoe", LONGROPE | {"short_mscale": 1.1, "long_mscale": 1.3}),
    ("llama", {"rope_type": "proportional", "partial_rotary_factor": 0.25, "factor": 2.0}),
]


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def their_config(path):
    from transformers import AutoConfig

    return AutoConfig.from_pretrained(path)


def their_code(config):
    name = type(config).__module__.replace(".configuration_", ".modeling_")
    return importlib.import_module(name)


def their_rotary(config):
    """The rotary module that this config is for."""
    classes = [c for n, c in vars(their_code(config)).items() if n.endswith("RotaryEmbedding")]
    axial = config.default_rope_type == "axial"
    fitting = [c for c in classes if hasattr(c, "compute_axial_rope_parameters") == axial]
    fitting.sort(key=lambda c: type(config).__name__ not in str(inspect.signature(c)))
    return fitting[0](config)


@pytest.mark.parametrize("length", [100, 2048, 2049, 8192, 8193, 20_000])
@pytest.mark.parametrize(("model_type", "scaling"), SCALINGS)
def test_frequencies_and_gain(torch, tmp_path, model_type, scaling, length):
    path = write_config(
        tmp_path,
        model_type=model_type,
        hidden_size=512,
        num_attention_heads=8,
        head_dim=64,
        max_position_embeddings=8192,
        rope_theta=50_000.0,
        rope_scaling=scaling,
        **{PORTED: model_type == "phimoe" or scaling.get("rope_type") == "dynamic"},
    )
    cos, sin = their_rotary(their_config(path))(torch.zeros(1), torch.tensor([[1, length - 1]]))
    spec, number = load_model(path).for_positions(length - 1, 1)
    turn = (cos + 1j * sin)[0, 0, : spec.pairs].numpy()
    # Their side is float32.
    np.testing.assert_allclose(spec.profiles[number].frequencies, np.angle(turn), rtol=3e-6)
    np.testing.assert_allclose(spec.profiles[number].gain, np.abs(turn), rtol=3e-7)


def their_rotation(torch, config, label, span, positions):
    """``span[tokens, 1, rotary_dim]``, turned by the model's own functions."""
    code, rotary = their_code(config), their_rotary(config)
    x, ids = torch.tensor(span, dtype=torch.float32), torch.tensor(positions)
    if config.default_rope_type == "axial":
        if hasattr(code, "apply_multidimensional_rope"):
            angles = rotary(x, ids.T[None])
            return code.apply_multidimensional_rope(x[None], *angles, ids.T[None])[0]
        if hasattr(code, "apply_rotary_pos_emb_vision"):
            return code.apply_rotary_pos_emb_vision(x, x, *rotary(x, ids.T))[0]
        return code.apply_rotary_pos_emb(x, x, *rotary(x, ids.T))[0]
    by_layer = (
        ["layer_type"] if "layer_type" in inspect.signature(rotary.forward).parameters else []
    )
    angles = rotary(x, ids[:, None] if len(ids) > 1 else ids, *[label] * len(by_layer))
    x = x.transpose(0, 1)[None]
    apply = getattr(code, "apply_rotary_pos_emb_interleave", None)
    if apply is None or not MODEL_TYPES[config.model_type].latent:
        apply = code.apply_rotary_pos_emb
    y = apply(x, *angles) if "x" in inspect.signature(apply).parameters else apply(x, x, *angles)[0]
    return y[0].transpose(0, 1)


# These have their code in another model's file, or call it in a way of their own.
OTHER_CALLS = """
    codegen deepseek_v2 exaone gptj hunyuan_vl_text internlm3 iquestcoder llama4_text
    llama4_vision_model param2moe roformer sarvam_mla sarvam_moe
"""
# Their default configs do not run, or have RoPE switched off.
SETTINGS = {
    "esm": {"position_embedding_type": "rotary"},
    "granitemoehybrid": {
        "position_embedding_type": "rope",
        "num_hidden_layers": 2,
        "layer_types": ["mamba", "attention"],
    },
    "cohere_compass_text": {
        "num_hidden_layers": 2,
        "layer_types": ["sliding_attention", "full_attention"],
        "rope_parameters": {"sliding_attention": {"rope_theta": 1e4}, "full_attention": None},
    },
    "zamba2": {"use_mem_rope": True},
    "bamba": {"attn_layer_indices": [1]},
    "qwen3_omni_moe_text": {"head_dim": 128},
    "dbrx": {"attn_config": {"rope_theta": 1e4}},
    "nemotron": {"num_key_value_heads": 8},
    "qwen4_exp_text": {
        "indexer_n_heads": 4,
        "indexer_kv_heads": 1,
        "indexer_head_dim": 256,
        "indexer_budget": 16,
        "indexer_compress_ratio": 4,
    },
    **{
        name: {"head_dim": 128}
        for name in (
            "glm4_moe",
            "hunyuan_v1_dense",
            "hunyuan_v1_moe",
            "hunyuan_vl_text",
            "ministral",
        )
    },
    **{
        name: {"head_dim": 128, "partial_rotary_factor": 0.5}
        for name in ("glm4v_moe_text", "glm4v_text", "glm_image_text")
    },
}


@pytest.mark.parametrize("model_type", sorted(MODEL_TYPES.keys() - set(OTHER_CALLS.split())))
def test_each_model_type_turns_as_its_code_does(torch, tmp_path, model_type):
    path = write_config(tmp_path, model_type=model_type, **SETTINGS.get(model_type, {}))
    random = np.random.default_rng(0)
    for each in read_config(path, model_type, ModelOptions()).sets:
        spec = load_model(path, layer_type=each.name).spec
        x = random.uniform(-1, 1, (6, 1, spec.head_dim))
        positions = random.integers(0, 100, (spec.axes, 6))
        span = slice(spec.rotary_offset, spec.rotary_offset + spec.rotary_dim)
        want = their_rotation(torch, their_config(path), each.name, x[..., span], positions)
        np.testing.assert_allclose(rotate(spec, x, positions)[..., span], want, atol=1e-4)


def norm_variants(model_type):
    """Settings with a different number for each eps, and with each key of a QK norm changed."""
    from transformers import CONFIG_MAPPING

    defaults = {each.name: each.default for each in fields(CONFIG_MAPPING[model_type])}
    eps_keys = [key for key in defaults if re.search("eps(ilon)?$", key)]
    settings = SETTINGS.get(model_type, {}) | {k: (n + 2) / 1e4 for n, k in enumerate(eps_keys)}
    yield settings
    for key, default in defaults.items():
        if re.search("(qk|q|k)_(layer_?)?norm", key):
            yield settings | {key: {"qwen3": "olmo"}.get(default, not default)}


@pytest.mark.parametrize("model_type", sorted(MODEL_TYPES | WITH_GIVEN_ANGLES))
def test_each_model_type_has_the_norm_of_its_code(torch, tmp_path, model_type):
    from tests.hdl.spec.their_norms import their_norm

    torch.manual_seed(0)
    for settings in norm_variants(model_type):
        path = write_config(tmp_path, model_type=model_type, **settings)
        described = read_config(path, model_type, ModelOptions(), angles_given=True)
        norm = described.norm
        for each in described.sets:
            for layer in each.layers[:1]:
                want = their_norm(their_config(path), layer, each.head_dim)
                assert (norm.kind, norm.eps, norm.weight_offset, norm.weighted) == want, settings


@pytest.mark.parametrize("model_type", sorted(WITH_GIVEN_ANGLES))
def test_a_type_with_given_angles_pairs_as_its_code_does(torch, tmp_path, model_type):
    """The angles are those of the default frequencies, which any model's function must accept."""
    path = write_config(tmp_path, model_type=model_type)
    spec = load_model(path, angles_given=True).spec
    positions = np.arange(1, 7)
    angles = np.empty((6, spec.head_dim))
    angles[:, spec.pair_out] = np.outer(positions, spec.profiles[0].frequencies)[..., None]
    x = np.random.default_rng(0).uniform(-1, 1, (6, 1, spec.head_dim))
    span = slice(spec.rotary_offset, None)

    (apply,) = (f for n, f in vars(their_code(their_config(path))).items() if "apply_rotary" in n)
    q, angles = torch.tensor(x[None, None, :, 0, span]), torch.tensor(angles[None, :, span])
    want = apply(q, q, angles.cos(), angles.sin())[0][0, 0]
    np.testing.assert_allclose(rotate(spec, x, positions[None])[:, 0, span], want, atol=1e-6)
