"""Tiny models with random weights."""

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
