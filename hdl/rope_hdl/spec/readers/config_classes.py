"""Builds a section with transformers' config class, which fills in the defaults."""

import copy
import re
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from rope_hdl.errors import RopeError
from rope_hdl.spec.readers.bearing_keys import bears_on_rotation, shapes_layers
from rope_hdl.spec.readers.spellings import BASE, BLOCK_KEYS, FRACTION, Section, respelt

__all__ = ["build", "config_class", "field_names", "for_class", "takes_parameters"]

# Every class looks at these, and none of them concerns attention.
_GENERAL = ("dtype", "torch_dtype", "id2label", "label2id", "problem_type", "quantization_config")
_DECIDES_LAYERS = re.compile(
    r"model_type|layers?_types?|^(use_)?sliding_window|position_emb|_config$"
)
_MAX_DROPPED = 64


def config_class(model_type: str | None) -> Any:
    """As AutoConfig finds it, or ``None``. The remote code in auto_map is never looked at."""
    from transformers import CONFIG_MAPPING

    return CONFIG_MAPPING[model_type] if model_type in CONFIG_MAPPING else None


def field_names(config: Any) -> set[str]:
    """The keys that a class, or an instance's class, declares."""
    return {field.name for field in fields(config)}


def takes_parameters(config: Any) -> bool:
    """Whether the class declares RoPE parameters. A key in the file proves nothing."""
    return bool(field_names(config) & {"rope_parameters", "rope_scaling"})


def for_class(section: Section) -> Section:
    """A section with what it states moved to where its class looks."""
    if (kind := config_class(section.get("model_type"))) is None:
        return section
    own = field_names(kind)
    section = respelt(section, own, taken=own | kind.attribute_map.keys())
    if section.get("num_key_value_heads", 1) is None and section.get("num_attention_heads"):
        section["num_key_value_heads"] = section["num_attention_heads"]
    if move := _MOVES.get(section["model_type"]):
        section = move(section)
    return section


def _dbrx(section: Section) -> Section:
    inner = (section.get("attn_config") or {}).get(BASE)
    if inner is None or section.get(BASE):
        return section
    return section | {BASE: inner}


def _olmo3(section: Section) -> Section:
    """Both types of layer have ``rope_theta``; the class gives it to the full ones alone."""
    if section.get("rope_parameters") or section.get(BASE) is None:
        return section
    block = {"rope_type": "default", BASE: section[BASE]}
    return section | {
        "rope_parameters": {"full_attention": block, "sliding_attention": dict(block)}
    }


def _mimo_v2_flash(section: Section) -> Section:
    """The class reads none of the released file's keys, and has their values as defaults."""
    section = dict(section)
    if (pattern := section.get("hybrid_layer_pattern")) and not section.get("layer_types"):
        kinds = ["sliding_attention" if sliding else "full_attention" for sliding in pattern]
        section["layer_types"] = kinds[: section.get("num_hidden_layers")]
    if not section.get("rope_parameters"):
        shared = {"rope_type": "default", FRACTION: section.get(FRACTION, 0.334)}
        section["rope_parameters"] = {
            "full_attention": shared | {BASE: section.get(BASE, 5e6)},
            "sliding_attention": shared | {BASE: section.get("swa_rope_theta", 1e4)},
        }
    return section


def _lfm2(section: Section) -> Section:
    return {BASE: section["theta"]} | section if "theta" in section else section


def _llama4(section: Section) -> Section:
    other_name = {"nope_layer_interval": "no_rope_layer_interval"}
    return {other_name.get(key, key): value for key, value in section.items()}


def _modernbert(section: Section) -> Section:
    """A null local base means the global one."""
    if section.get("local_rope_theta", 1) is not None:
        return section
    return section | {"local_rope_theta": section.get("global_rope_theta", 160_000.0)}


_MOVES = {
    "dbrx": _dbrx,
    "lfm2": _lfm2,
    "llama4_text": _llama4,
    "modernbert": _modernbert,
    "mimo_v2_flash": _mimo_v2_flash,
    "olmo3": _olmo3,
}


def build(section: Section) -> Any:
    """The instance. A value that the class rejects is left out, unless RoPE depends on it."""
    kind = config_class(section["model_type"])
    section = copy.deepcopy(section)
    for holder, key in list(_entries(section)):
        if key in _GENERAL:
            del holder[key]
    result = _attempt(kind, section)
    for _ in range(_MAX_DROPPED):
        if not isinstance(result, Exception) or (better := _mend(kind, section, result)) is None:
            break
        result = better
    if isinstance(result, Exception):
        # The classes wrap a validator's error in another, which only adds the names of their types.
        cause = " ".join(str(result.__cause__ or result).split())[:300]
        raise RopeError(f"not a valid {section['model_type']} config: {cause}") from result
    return result


def _attempt(kind: Any, section: Section) -> Any:
    try:
        # Given a model_type, some classes hand it on to their text model.
        return kind(**copy.deepcopy({k: v for k, v in section.items() if k != "model_type"}))
    except Exception as error:  # Each class validates in its own way.
        return error


def _entries(section: Section) -> Iterator[tuple[Section, str]]:
    for key, value in section.items():
        yield section, key
        if isinstance(value, dict) and key not in (*BLOCK_KEYS, *_GENERAL):
            yield from _entries(value)


def _mend(kind: Any, section: Section, error: Exception) -> Any:
    """Take out the values that caused ``error``, and give the next attempt; else ``None``."""
    words = set(re.findall(r"\w+", str(error)))
    suspects = [(holder, key) for holder, key in _entries(section) if _may_go(holder, key)]
    named = [(holder, key) for holder, key in suspects if key in words]
    nulls = [(holder, key) for holder, key in suspects if holder[key] is None]
    # Several towers may have the same fault, so last of all try every named key at once.
    for group in [*([each] for each in (named + nulls)[:_MAX_DROPPED]), named]:
        values = [holder.pop(key) for holder, key in group]
        if str(result := _attempt(kind, section)) != str(error):
            return result
        for (holder, key), value in zip(group, values, strict=True):
            holder[key] = value
    return None


def _may_go(holder: Section, key: str) -> bool:
    if holder[key] is None and key in ("head_dim", "use_sliding_window", "max_window_layers"):
        return True  # Null says no more than leaving the key out does.
    return not (bears_on_rotation(key) or shapes_layers(key) or _DECIDES_LAYERS.search(key))
