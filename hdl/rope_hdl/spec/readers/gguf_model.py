"""Reads the RoPE of a GGUF file, for Q and K as that file's weights produce them."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from rope_hdl.errors import RopeError
from rope_hdl.spec.axes import Axes, AxisOrder
from rope_hdl.spec.description import DEFAULT_BASE, Description, ParameterSet
from rope_hdl.spec.options import ModelOptions
from rope_hdl.spec.readers.gguf_architectures import ARCHITECTURES, WITHOUT_ROPE, Architecture
from rope_hdl.spec.readers.refusals import BY_HAND, no_rope, unknown_pairing
from rope_hdl.spec.rope import Layout
from rope_hdl.spec.scalings import ORIGINAL, Scaling
from rope_hdl.spec.values import MAX_LAYERS, listed, positive, whole

__all__ = ["read_gguf"]

_YARN_KEYS = {
    "rope.scaling.yarn_attn_factor": "attention_factor",
    "rope.scaling.yarn_beta_fast": "beta_fast",
    "rope.scaling.yarn_beta_slow": "beta_slow",
}
_KNOWN_KEYS = {
    *_YARN_KEYS,
    *(f"rope.{key}{swa}" for key in ("dimension_count", "freq_base") for swa in ("", "_swa")),
    "rope.dimension_sections",
    "rope.scale_linear",
    "rope.scaling.attn_factor",
    "rope.scaling.factor",
    "rope.scaling.finetuned",
    "rope.scaling.original_context_length",
    "rope.scaling.type",
    "rope.scaling.yarn_log_multiplier",
}
_STOPPED = 1e20  # A pair that does not turn is stored as a huge divisor.


def read_gguf(path: Path, name: str, options: ModelOptions) -> Description:
    from rope_hdl.spec.readers.gguf_header import read_header

    metadata, factors = read_header(path)
    architecture = metadata.get("general.architecture")
    if not isinstance(architecture, str) or architecture == "clip":
        raise RopeError("this GGUF file holds no language model; pass the model's main file")
    keys = {key.removeprefix(f"{architecture}."): value for key, value in metadata.items()}
    how = _architecture(architecture, keys, options)

    main = _global_set(architecture, how, keys, factors)
    layer_types = _layer_types(architecture, how, keys)
    layers = {
        kind: tuple(n for n, other in enumerate(layer_types) if other == kind)
        for kind in ("full_attention", "sliding_attention", "linear_attention")
    }
    idle = layers.pop("linear_attention")
    if "sliding_attention" not in layer_types:
        sets = [replace(main, layers=layers["full_attention"])]
    elif how.global_turns:
        both = (main, _local_set(main, how, keys))
        sets = [replace(s, name=n, layers=layers[n]) for s, n in zip(both, layers, strict=True)]
    else:
        sets = [replace(main, layers=layers["sliding_attention"])]
        idle += layers["full_attention"]
    return Description(
        name=name,
        source=str(path),
        model_type=architecture,
        sets=tuple(sets),
        layer_types=layer_types,
        layers_without_rope=tuple(sorted(idle)),
        scales_softmax=how.latent,
        notes=("The pairing is that of this file's Q and K, which a converter may have permuted.",),
    )


def _architecture(name: str, keys: dict[str, Any], options: ModelOptions) -> Architecture:
    if (
        name in WITHOUT_ROPE
        or keys.get("attention.max_alibi_bias")
        or (name == "baichuan" and keys.get("block_count") == 40)  # The 13B model has ALiBi.
        or (name.startswith("granite") and keys.get("rope.scaling.finetuned") is False)
    ):
        raise no_rope(f"this {name} model")
    if name not in ARCHITECTURES and not options.layout:
        raise unknown_pairing(f"the architecture {name!r}")
    how = ARCHITECTURES.get(name, Architecture(latent="attention.kv_lora_rank" in keys))
    unread = [key for key in keys if key.startswith("rope.") and key not in _KNOWN_KEYS]
    if not how.period:
        unread += [
            f"{key}_swa"
            for key in ("rope.freq_base", "rope.dimension_count")
            if keys.get(f"{key}_swa") not in (None, keys.get(key))
        ]
    if unread:
        raise RopeError(f"cannot tell what {name}.{unread[0]} does to the rotation; {BY_HAND}")
    if name == "glm4" and "rope.dimension_sections" in keys:  # Permuted, for its several axes.
        return replace(how, layout=Layout.HALF)
    return how


def _count(keys: dict[str, Any], key: str, default: int | None = None) -> int:
    """A count that may be stated for each layer: the largest."""
    value = keys.get(key, default)
    if value is None:
        raise RopeError(f"the metadata has no {key}; {BY_HAND}")
    return max(whole(key, n, 0) for n in listed(key, value if isinstance(value, list) else [value]))


def _global_set(
    name: str, how: Architecture, keys: dict[str, Any], factors: dict[str, tuple[float, ...]]
) -> ParameterSet:
    heads = whole("attention.head_count", _count(keys, "attention.head_count"))
    stated = _count(keys, "attention.key_length_mla", 0) or _count(keys, "attention.key_length", 0)
    head_dim = stated or _count(keys, "embedding_length") // heads
    if name == "gemma4" and "rope_freqs" not in factors:
        raise RopeError("the rope_freqs tensor is missing; pass the whole model's file")
    plain = ParameterSet(
        head_dim=head_dim,
        heads=heads + _count(keys, "attention.head_count_kv", heads),
        max_positions=_count(keys, "context_length"),
        rotary_dim=_count(keys, "rope.dimension_count", 0) or None,
        rotary_offset=None if how.latent else 0,
        layout=how.layout,
        base=positive("rope.freq_base", keys.get("rope.freq_base", DEFAULT_BASE)),
        scaling=_scaling(name, how, keys, factors),
        divisors=tuple(
            math.inf if entry > _STOPPED else positive("each of rope_freqs", entry)
            for entry in factors.get("rope_freqs", ())
        ),
        axes=_axes(how, keys),
    )
    boost = positive("attn_factor", keys.get("rope.scaling.attn_factor", 1))
    return plain if boost == 1 else replace(plain, gain=boost * plain.profile("", 1).gain)


def _local_set(main: ParameterSet, how: Architecture, keys: dict[str, Any]) -> ParameterSet:
    """Sliding-window layers are never scaled."""
    return replace(
        main,
        head_dim=_count(keys, "attention.key_length_swa", main.head_dim),
        rotary_dim=_count(keys, "rope.dimension_count_swa", main.rotary_dim or 0) or None,
        base=keys.get("rope.freq_base_swa", how.local_base or main.base),
        scaling=Scaling(),
        divisors=(),
        gain=None,
    )


def _scaling(
    name: str, how: Architecture, keys: dict[str, Any], factors: dict[str, tuple[float, ...]]
) -> Scaling:
    context = _count(keys, "context_length")
    factor = keys.get("rope.scaling.factor") or keys.get("rope.scale_linear")
    given: dict[str, Any] = {
        "rope_type": keys.get("rope.scaling.type", "linear" if factor else "none"),
        "factor": factor or 1,
        ORIGINAL: keys.get("rope.scaling.original_context_length"),
    }
    if factors.keys() - {"rope_freqs"}:
        given |= {f"{t}_factor": factors.get(f"rope_factors_{t}") for t in ("short", "long")}
        given |= {"rope_type": "longrope", "factor": None, "attention_factor": 1}
    elif given["rope_type"] == "linear":  # The stated context is the scaled one.
        given[ORIGINAL] = max(int(context / positive("the factor", given["factor"])), 1)
    elif given["rope_type"] == "yarn":
        given |= {ours: keys.get(theirs) for theirs, ours in _YARN_KEYS.items()}
        given["truncate"] = name != "gpt-oss"  # As its config says; GGUF has no key for this.
        if weight := keys.get("rope.scaling.yarn_log_multiplier"):
            weight = positive("yarn_log_multiplier", weight) * (10 if how.latent else 1)
            given |= {"mscale": weight if how.latent else 1, "mscale_all_dim": weight}
    return Scaling.read(given, context)[0]


def _axes(how: Architecture, keys: dict[str, Any]) -> Axes:
    key = "rope.dimension_sections"
    if key not in keys and how.axis_order is None:
        return Axes()
    sections = [whole(key, n, 0) for n in listed(key, keys.get(key))]
    while sections and not sections[-1]:
        sections.pop()
    return Axes(how.axis_order or AxisOrder.SECTIONS, tuple(sections))


def _layer_types(name: str, how: Architecture, keys: dict[str, Any]) -> tuple[str, ...]:
    pattern = keys.get("attention.sliding_window_pattern", how.period) if how.period else 0
    window = keys.get("attention.sliding_window")
    if (how.needs_window and not window) or (name == "llama4" and window == 0):
        pattern = 0
    count = len(pattern) if isinstance(pattern, list) else _count(keys, "block_count", 0)
    if count > MAX_LAYERS or (pattern and not count):
        raise RopeError(f"block_count must be from 1 to {MAX_LAYERS:,}, not {count:,}")
    if not isinstance(pattern, list):
        period = whole("sliding_window_pattern", pattern, 0) or 1
        pattern = [(n + (not how.global_first)) % period for n in range(count)]
    interval = _count(keys, "full_attention_interval", 1) or 1
    kv_heads = keys.get("attention.head_count_kv")

    def layer_type(n: int) -> str:
        if (n + 1) % interval or (isinstance(kv_heads, list) and kv_heads[n : n + 1] == [0]):
            return "linear_attention"
        return "sliding_attention" if pattern[n] else "full_attention"

    return tuple(map(layer_type, range(count)))
