"""Tiny models with random weights."""

import inspect

import pytest

SMALL = {
    "vocab_size": 96,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "head_dim": 16,
    "max_position_embeddings": 64,
    "initializer_range": 0.2,  # Large enough for the attention to depend on the rotation.
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": None,
}

ORIGINAL = {"original_max_position_embeddings": 16}
YARN = {"rope_type": "yarn", "factor": 4.0, **ORIGINAL}
LONGROPE = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [1.0, 2, 4, 8]}
TWO_KINDS = {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 8}
PER_LAYER = {"vocab_size_per_layer_input": 96, "hidden_size_per_layer_input": 8}
LATENT = {
    "without": ["head_dim"],
    "num_key_value_heads": 2,
    "qk_rope_head_dim": 8,
    "qk_nope_head_dim": 12,
    "v_head_dim": 8,
    "kv_lora_rank": 8,
    "q_lora_rank": 8,
    "first_k_dense_replace": 2,
}
EXPERTS = {"num_local_experts": 2, "num_experts_per_tok": 1}
FAMILIES = {
    "llama": {},
    "qwen2": {"rope_parameters": YARN},  # A gain.
    "gpt_oss": TWO_KINDS | EXPERTS,  # A gain, and a function within a function.
    "gemma3_text": TWO_KINDS,  # Two profiles.
    "gemma4_text": TWO_KINDS | PER_LAYER | {"global_head_dim": 32},  # Two shapes.
    "phi3": {"partial_rotary_factor": 0.5, "rope_parameters": LONGROPE, **ORIGINAL},
    # transformers departs from the released code: it never uses long_factor.
    "phimoe": EXPERTS
    | {
        "rope_parameters": LONGROPE
        | ORIGINAL
        | {
            "short_factor": [1.0] * 8,
            "long_factor": [4.0] * 8,
            "short_mscale": 1.1,
            "long_mscale": 1.2,
        }
    },
    "gpt_neox": {},  # Partial, given the whole head.
    "phi": {},  # Partial, given the span.
    "glm4": {},  # Partial and interleaved.
    "cohere": {},  # Interleaved.
    "gptj": {"rotary_dim": 8},  # Tokens before heads, and a call for each of Q and K.
    "llama4_text": EXPERTS | {"intermediate_size_mlp": 32, "no_rope_layers": [1, 0]},  # Complex.
    "smollm3": {"no_rope_layers": [0, 1]},
    "falcon": {"without": ["head_dim"]},
    "deepseek_v2": LATENT,  # The end of the head.
    "deepseek_v3": LATENT,  # Read interleaved, and written as halves.
    "qwen3_5_text": {"layer_types": ["full_attention"] * 2},  # Three axes for two pairs.
    "nanochat": {},  # Backwards.
}


def tiny(model_type="llama", *, auto="AutoModelForCausalLM", without=(), **settings):
    torch = pytest.importorskip("torch")
    import transformers

    torch.manual_seed(0)
    small = {key: value for key, value in SMALL.items() if key not in without}
    config = transformers.AutoConfig.for_model(model_type, **small | settings)
    return getattr(transformers, auto).from_config(config).eval()


def some_ids(tokens, batch=1):
    import torch

    return torch.randint(2, 96, (batch, tokens), generator=torch.Generator().manual_seed(1))


def distance(a, b):
    return float((a - b).abs().max() / b.abs().max())


def state(model):
    """All that patching touches."""
    hooks = [(*m._forward_hooks, *m._forward_pre_hooks) for m in model.modules()]
    return hooks, dict(vars(inspect.getmodule(model)))
