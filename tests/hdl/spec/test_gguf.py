import math

import gguf
import numpy as np
import pytest

from rope_hdl.errors import RopeError
from rope_hdl.spec import load_model
from rope_sim.reference import rotate
from tests.hdl.spec.files import write_config, write_gguf


def shape(head_dim, heads, shared, context, base, **more):
    return {
        "block_count": 8,
        "context_length": context,
        "embedding_length": head_dim * heads,
        "attention.head_count": heads,
        "attention.head_count_kv": shared,
        "rope.freq_base": base,
        **more,
    }


def yarn(factor, original):
    return {
        "rope.scaling.type": "yarn",
        "rope.scaling.factor": factor,
        "rope.scaling.original_context_length": original,
    }


def llama3_divisors():
    """The tensor that the converter stores for Llama 3.1."""
    for pair in range(64):
        turns = 8192 / (math.tau * 5e5 ** (pair / 64))
        kept = min(max((turns - 1) / 3, 0), 1)
        yield 1 / (kept + (1 - kept) / 8)


LLAMA = shape(128, 32, 8, 131_072, 5e5)
LLAMA_TENSORS = {"rope_freqs": list(llama3_divisors())}


@pytest.fixture
def load(tmp_path):
    def load(architecture, keys, tensors=None, **options):
        return load_model(write_gguf(tmp_path / "m.gguf", architecture, keys, tensors), **options)

    return load


def test_llama_3_1_gives_the_attention_scores_of_its_twin(load, tmp_path):
    scaling = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0}
    scaling |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 8192}
    path = write_config(
        tmp_path,
        model_type="llama",
        rope_theta=5e5,
        rope_scaling=scaling,
        max_position_embeddings=131_072,
    )
    twin, converted = load_model(path).spec, load("llama", LLAMA, LLAMA_TENSORS).spec
    q, k = np.random.default_rng(0).normal(size=(2, 6, 1, 128))
    positions = [0, 1, 17, 4096, 70_000, 131_071]

    def scores(spec, order):
        turned = [rotate(spec, x[..., order], positions)[:, 0] for x in (q, k)]
        return turned[0] @ turned[1].T

    natural = np.arange(128)
    permuted = natural.reshape(2, 64).T.ravel()  # What the converter does to the rows of Q and K.
    # The stored divisors are float32: 2^-24 of a blended pair's 400 radians at most.
    np.testing.assert_allclose(scores(converted, permuted), scores(twin, natural), atol=1e-4)
    assert np.abs(scores(converted, natural) - scores(twin, natural)).max() > 1


PHI_LONG = 1e4 ** -(np.arange(48) / 48) / load_model("phi-4-mini").spec.profiles[1].frequencies
TWINS = {
    "qwen2.5-7b-yarn": ("qwen2", shape(128, 28, 4, 131_072, 1e6, **yarn(4.0, 32_768))),
    "gpt-oss-20b": ("gpt-oss", shape(64, 64, 8, 131_072, 1.5e5, **yarn(32.0, 4096))),
    "gpt-neox-20b": ("gptneox", shape(96, 64, 64, 2048, 1e4) | {"rope.dimension_count": 24}),
    "qwen2-vl-7b": (
        "qwen2vl",
        shape(128, 28, 4, 32_768, 1e6) | {"rope.dimension_sections": [16, 24, 24, 0]},
    ),
    "gemma-3-27b": (
        "gemma3",
        shape(168, 32, 16, 131_072, 1e6)
        | {"attention.key_length": 128, "rope.scaling.type": "linear", "rope.scaling.factor": 8.0},
    ),
    "deepseek-v3": (
        "deepseek2",
        shape(56, 128, 128, 163_840, 1e4, **yarn(40.0, 4096))
        | {"attention.key_length": 576, "attention.key_length_mla": 192}
        | {"rope.dimension_count": 64, "rope.scaling.yarn_log_multiplier": 0.1},
    ),
    "phi-4-mini": (
        "phi3",
        shape(128, 24, 8, 131_072, 1e4)
        | {"rope.dimension_count": 96, "rope.scaling.attn_factor": 1.1902381}
        | {"rope.scaling.original_context_length": 4096},
        {"rope_factors_short": [1] * 48, "rope_factors_long": PHI_LONG},
    ),
}


@pytest.mark.parametrize("preset", TWINS)
def test_a_gguf_equals_its_preset(load, preset):
    ours, twin = load(*TWINS[preset]), load_model(preset)
    for key in ("head_dim", "rotary_offset", "pair_axes", "context", "heads"):
        assert getattr(ours.spec, key) == getattr(twin.spec, key)
    assert ours.spec.layout == twin.spec.layout.removesuffix("_to_half")
    assert ours.facts["softmax_scale_factor"] == pytest.approx(twin.facts["softmax_scale_factor"])
    for a, b in zip(ours.spec.profiles, twin.spec.profiles, strict=True):
        assert (a.name, a.gain) == (b.name, pytest.approx(b.gain, rel=2e-7))
        np.testing.assert_allclose(a.frequencies, b.frequencies, rtol=2e-7)


@pytest.mark.parametrize(
    ("architecture", "keys", "idle"),
    [
        ("llama4", {}, [3, 7]),
        ("exaone4", {"attention.sliding_window": 4096}, [3, 7]),
        ("exaone4", {}, []),
        ("qwen3next", {"full_attention_interval": 4}, [0, 1, 2, 4, 5, 6]),
        ("lfm2", {"attention.head_count_kv": [0, 8] * 4}, [0, 2, 4, 6]),
    ],
)
def test_layers_without_rope(load, architecture, keys, idle):
    assert list(load(architecture, LLAMA | keys).description.layers_without_rope) == idle


def test_another_scaling_replaces_the_files_factors_and_gain(load):
    plain = load_model(head_dim=128, rotary_dim=96).spec.profiles
    assert load(*TWINS["phi-4-mini"], scaling="none").spec.profiles == plain


@pytest.mark.parametrize("endianess", gguf.GGUFEndian)
def test_neither_vocabulary_nor_weights_are_read(tmp_path, monkeypatch, load, endianess):
    tensors = LLAMA_TENSORS | {"token_embd": np.zeros(4096)}
    path = write_gguf(tmp_path / "blob", "llama", LLAMA, tensors, tokens=9000, endianess=endianess)
    path.write_bytes(path.read_bytes()[: -4 * 4096])
    reads = []
    get = gguf.GGUFReader._get
    monkeypatch.setattr(gguf.GGUFReader, "_get", lambda *a, **k: reads.append(a) or get(*a, **k))
    profiles = load_model(path).spec.profiles
    assert 0 < len(reads) < 200
    assert profiles == load("llama", LLAMA, LLAMA_TENSORS).spec.profiles


def test_factors_are_found_in_a_later_part(tmp_path, load):
    tensors = {"token_embd": [0] * 8} | LLAMA_TENSORS
    write_gguf(tmp_path / "split.gguf", "llama", LLAMA, tensors, split_max_tensors=1)
    first, second = sorted(tmp_path.glob("split-*"))
    assert load_model(first).spec.profiles == load("llama", LLAMA, LLAMA_TENSORS).spec.profiles
    second.unlink()
    with pytest.raises(RopeError, match=f"{second.name} is missing"):
        load_model(first)


def test_a_file_cut_before_its_factors_end_is_refused(tmp_path):
    path = write_gguf(tmp_path / "m.gguf", "llama", LLAMA, LLAMA_TENSORS)
    data = path.read_bytes()
    for length in range(4, len(data), 7):
        path.write_bytes(data[:length])
        with pytest.raises(RopeError, match="cut short"):
            load_model(path)


@pytest.mark.parametrize(
    ("architecture", "keys", "message"),
    [
        ("gpt2", {}, "has no RoPE"),
        ("baichuan", {"block_count": 40}, "has no RoPE"),
        ("granitehybrid", {"rope.scaling.finetuned": False}, "has no RoPE"),
        ("clip", {}, "no language model"),
        ("homemade", {}, "--layout"),
        ("llama", {"rope.scaling.type": "magic"}, "unknown RoPE scaling"),
        ("llama", {"rope.scaling.type": "longrope"}, "needs short_factor"),
        ("llama", {"rope.twist": 2}, "llama.rope.twist"),
        ("llama", {"rope.freq_base_swa": 1e4}, "freq_base_swa"),
        ("llama", {"attention.head_count": 0}, "head_count"),
        ("llama", {"block_count": 2**30}, "block_count"),
        ("qwen2vl", {}, "dimension_sections"),
        ("gemma4", {}, "rope_freqs"),
    ],
)
def test_refusals(load, architecture, keys, message):
    with pytest.raises(RopeError, match=message):
        load(architecture, LLAMA | keys)
