"""Finds a model type's QK norm by running its attention module from transformers. Needs torch.

The module is built without weights, and its linear layers are replaced by random numbers, so that
its size costs nothing. Gradients then show which norm feeds which tensor.
"""

import importlib
import inspect
import re
from collections import defaultdict
from typing import NamedTuple
from unittest import mock

import pytest
import torch
from transformers import MODEL_MAPPING

from rope_hdl.spec import NormKind

TOKENS = 3
ATTENTION_CLASS = re.compile(r"^class (\w+(?:Attention|MLA))\b(.*?)^(?=[\w@])", re.M | re.S)
ROTATES = re.compile(r"apply_\w*(rotary|rope)\w*")
# The attention class, for types whose file has several that their annotations do not tell apart.
CLASSES = {
    "cohere_asr_v2_decoder": "CohereAsrV2Attention",
    "diffusion_gemma_text": "DiffusionGemmaDecoderTextAttention",
    "qwen2_5_omni_talker": "Qwen2_5OmniAttention",
    "qwen2_5_omni_text": "Qwen2_5OmniAttention",
    "qwen3_omni_moe_talker_code_predictor": "Qwen3OmniMoeTalkerCodePredictorAttention",
    "qwen3_omni_moe_talker_text": "Qwen3OmniMoeThinkerTextAttention",
    "qwen3_omni_moe_text": "Qwen3OmniMoeThinkerTextAttention",
    "t5gemma2_decoder": "T5Gemma2MergedAttention",
    "t5gemma2_text": "T5Gemma2SelfAttention",
    "voxtral_realtime_encoder": "VoxtralRealtimeAttention",
}


class Observed(NamedTuple):
    kind: NormKind
    eps: float | None = None
    weight_offset: float = 0.0
    weighted: bool = True


class Call(NamedTuple):
    norm: torch.nn.Module
    x: torch.Tensor
    y: torch.Tensor


class ReachedScoresError(Exception):
    """Carries the Q and K from which the module was about to compute its attention scores."""


def their_norm(config, layer, head_dim):
    """``layer`` is the number of a layer that has RoPE."""
    code = modelling_code(config)
    attention = build_attention(code, config, layer)
    norms = [each for each in attention.modules() if "Norm" in type(each).__name__]
    if not norms:
        return Observed(NormKind.NONE)

    calls, turned, (q, k) = trace(code, attention, norms)
    on_q, on_k = ([call for call in calls if feeds(call.y, each)] for each in (q, k))
    if not on_q + on_k:
        return Observed(NormKind.NONE)
    if any(feeds(each, call.y) for each in turned for call in on_q + on_k):
        return Observed(NormKind.AFTER)
    of_q, of_k = (on and as_rms_norm(on, x, head_dim) for on, x in ((on_q, q), (on_k, k)))
    if not of_q or not of_k:
        return Observed(NormKind.BEFORE)
    assert of_q in (of_k, of_k._replace(weighted=False))
    return of_k


def modelling_code(config):
    name = type(config).__module__.replace(".configuration_", ".modeling_")
    if importlib.util.find_spec(name) is None:  # The type runs on another type's model.
        name = MODEL_MAPPING[type(config)].__module__
    return importlib.import_module(name)


def attention_class(code, config):
    """The name and the source of the class that rotates Q and K."""
    classes = dict(ATTENTION_CLASS.findall(inspect.getsource(code)))
    if name := CLASSES.get(config.model_type):
        return name, classes[name]
    found = [(name, source) for name, source in classes.items() if ROTATES.search(source)]
    if len(found) > 1:
        tower = "Vision" in type(config).__name__
        named = [each for each in found if type(config).__name__ in each[1]]
        found = named or [each for each in found if ("Vision" in each[0]) == tower]
    assert len(found) == 1, f"name one of {[*dict(found)]} in CLASSES"
    return found[0]


def build_attention(code, config, layer):
    name, source = attention_class(code, config)
    config._attn_implementation = "eager"
    own = config.per_layer_config[layer] if config.is_heterogeneous else config
    heads = getattr(own, "num_attention_heads", None)
    known = {
        "config": config if "per_layer_config" in source else own,
        "layer_idx": layer,
        "hidden_size": getattr(own, "hidden_size", None),
        "is_causal": True,
        **dict.fromkeys(("num_heads", "num_attention_heads", "num_key_value_heads"), heads),
    }
    # A decorator hides the constructor's signature.
    parameters = re.findall(r"\w+", source.partition("def __init__")[2].partition("super()")[0])
    with torch.device("meta"):
        return getattr(code, name)(**{key: known[key] for key in known.keys() & parameters})


def arguments(method, **known):
    """The ``known`` values that a method takes, and None for the others that it requires."""
    return {
        name: known.get(name)
        for name, each in inspect.signature(method).parameters.items()
        if name in known or (each.default is each.empty and each.kind != each.VAR_KEYWORD)
    }


def fill(attention):
    """Gives a module that has no data random weights, far from 1."""
    for module in attention.modules():
        if isinstance(module, torch.nn.Linear):
            # The outputs are small, so that eps matters, and depend on the inputs.
            module.forward = lambda x, n=module.out_features: (
                0.01 * torch.randn(*x.shape[:-1], n) + 1e-3 * x[..., :1] ** 2
            )
        else:
            module.to_empty(device="cpu", recurse=False)
            for weights in [*module.parameters(recurse=False), *module.buffers(recurse=False)]:
                weights.data.uniform_(2, 4)


def trace(code, attention, norms):
    """The norms' calls, the outputs of RoPE, and Q and K. RoPE is replaced by a copy."""
    calls, turned = [], []

    def rotate(*given, **named):
        copies = [x.clone() for x in given if torch.is_tensor(x) and x.requires_grad]
        turned.extend(copies)
        return copies if len(copies) > 1 else copies[0]

    def record(norm, given, result):
        results = result if isinstance(result, tuple) else [result]
        calls.extend(Call(norm, x, y) for x, y in zip(given, results, strict=True))

    def scores(module, query, key, *others, **named):
        raise ReachedScoresError(query, key)

    # Sparse and compressed attention choose which tokens to attend to, which is of no use here.
    optional = type(attention).__name__.startswith(("Kolibri", "MiniMax"))
    vars(attention).update(indexer=None if optional else mock.Mock(), compressor=None)
    fill(attention)
    for norm in norms:
        norm.register_forward_hook(record)
    width = next(m.in_features for m in attention.modules() if isinstance(m, torch.nn.Linear))
    packed = "cu_seqlens" in inspect.signature(attention.forward).parameters
    hidden = torch.rand((TOKENS, width) if packed else (1, TOKENS, width), requires_grad=True)
    angles = torch.ones(2, 1, TOKENS, 2)
    by_layer_type = hasattr(attention, "rope_layer_type")
    given = arguments(
        attention.forward,
        hidden_states=hidden,
        position_embeddings=defaultdict(lambda: angles) if by_layer_type else angles,
        context_hidden_states=hidden,
        encoder_hidden_states=hidden if "Merged" in type(attention).__name__ else None,
        attention_mask=defaultdict(lambda: None) if by_layer_type else None,
        prev_topk_indices=mock.Mock(),
        position_ids=torch.arange(TOKENS)[None],
        cu_seqlens=torch.tensor([0, TOKENS]),
    )
    replaced = dict.fromkeys(filter(ROTATES.fullmatch, vars(code)), rotate)
    with (
        mock.patch.multiple(
            code,
            create=True,
            build_attention_mask_from_topk=mock.DEFAULT,
            eager_attention_forward=scores,
            **replaced,
        ),
        pytest.raises(ReachedScoresError) as reached,
    ):
        attention(**given)
    assert turned
    return calls, turned, reached.value.args


def feeds(earlier, later):
    return (
        torch.autograd.grad(later.sum(), earlier, retain_graph=True, allow_unused=True)[0]
        is not None
    )


def as_rms_norm(calls, result, head_dim):
    """The RMS norm over each head with which the last norm gave ``result``, if there is one."""
    norms, *tensors = zip(*(each for each in calls if each.norm is calls[-1].norm), strict=True)
    call = Call(norms[0], *(torch.cat(each, dim=-2) for each in tensors))
    eps = getattr(call.norm, "eps", None) or getattr(call.norm, "variance_epsilon", None)
    weight = getattr(call.norm, "weight", None)
    if not eps or call.x.shape[-1] != head_dim or (weight is not None and weight.dim() > 1):
        return None
    unit = call.x * torch.rsqrt(call.x.square().mean(-1, keepdim=True) + eps)
    for offset in (0.0, 1.0):
        y = unit if weight is None else unit * (offset + weight)
        # Models order the heads differently, and some multiply all of Q or K by one number.
        ours, theirs = y.flatten().sort().values, result.flatten().sort().values
        if torch.allclose(y, call.y, atol=1e-5) and torch.allclose(
            ours / ours[-1], theirs / theirs[-1], atol=1e-5
        ):
            return Observed(NormKind.FUSABLE, eps, offset, weight is not None)
    return None
