"""The names under which configs state the same thing, and the ways in which people edit them.

A *section* is one JSON object of a config: the whole file, or a tower's part of it. A *block* is
the object under ``rope_parameters`` or ``rope_scaling``. It is *flat*, or holds one flat block for
each type of layer.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from rope_hdl.errors import RopeError
from rope_hdl.spec.options import ModelOptions
from rope_hdl.spec.scalings import ORIGINAL, scaling_name

__all__ = [
    "BASE",
    "BASE_KEYS",
    "BLOCK_KEYS",
    "FRACTION",
    "FRACTION_KEYS",
    "SHAPE_KEYS",
    "Section",
    "first",
    "flat_blocks",
    "is_nested",
    "respelt",
    "stated_parameters",
    "tidied",
    "unscaled",
]

type Section = dict[str, Any]

BASE, FRACTION = "rope_theta", "partial_rotary_factor"
BLOCK_KEYS = ("rope_parameters", "rope_scaling")
BASE_KEYS = (
    BASE,
    "rotary_emb_base",
    "rotary_base",
    "rope_base",
    "rope_embedding_base",
    "rope_freq_base",
    "rope_freq_constant",
)
FRACTION_KEYS = (
    FRACTION,
    "rotary_pct",
    "rotary_percent",
    "rotary_percentage",
    "rotary_emb_fraction",
    "rope_pct",
    "rope_percent",
    "rope_percentage",
)
# transformers' name for each size, and those of models that bring their own code.
SHAPE_KEYS = {
    "hidden_size": ("n_embd", "d_model", "dim"),
    "head_dim": ("kv_channels", "attention_head_dim", "head_size", "d_head", "dim_head"),
    "num_attention_heads": ("n_head", "n_heads", "num_heads"),
    "num_key_value_heads": ("n_kv_heads", "n_head_kv", "num_heads_kv", "multi_query_group_num"),
    "num_hidden_layers": ("n_layer", "n_layers", "num_layers"),
    "max_position_embeddings": (
        "n_positions",
        "seq_length",
        "max_seq_len",
        "max_sequence_length",
        "model_max_length",
    ),
}
_TYPE_KEYS = ("rope_type", "type")
_NOT_SCALING = (BASE, FRACTION, "mrope_section", "mrope_interleaved", "llama_4_scaling_beta")
_COUNT = re.compile(
    r"(size|dim|heads?|layers?|positions|embeddings|embd|d_model|channels|length|len|window"
    r"|interval|pattern|rank|section|depth|indices)$"
)


def first(section: Section, *keys: str) -> Any:
    """The value of the first of ``keys`` that is not null."""
    return next((section[key] for key in keys if section.get(key) is not None), None)


def is_nested(block: Any) -> bool:
    return any(isinstance(entry, dict) for entry in block.values())


def flat_blocks(block: Any) -> Iterator[Section]:
    if isinstance(block, dict):
        entries = block.values() if is_nested(block) else [block]
        yield from (entry for entry in entries if isinstance(entry, dict))


def unscaled(block: Section) -> Section:
    """A block without its scaling."""
    if is_nested(block):
        return {k: unscaled(v) if isinstance(v, dict) else v for k, v in block.items()}
    kept = {key: block[key] for key in _NOT_SCALING if key in block}
    if scaling_name(block) == "proportional":  # There the fraction belongs to the scaling.
        kept.pop(FRACTION, None)
    return kept | {"rope_type": "default"}


def stated_parameters(section: Section) -> Section:
    """What a section itself says of the rotation, as one flat block."""
    outside = {BASE: first(section, *BASE_KEYS), FRACTION: first(section, *FRACTION_KEYS)}
    block = section.get("rope_parameters") or section.get("rope_scaling") or {}
    inside = {} if is_nested(block) else block
    stated = {k: v for k, v in [*outside.items(), *inside.items()] if v is not None}
    original = section.get(ORIGINAL)
    needs_original = scaling_name(stated) in ("llama3", "longrope", "yarn")
    if original and needs_original and stated.setdefault(ORIGINAL, original) != original:
        raise RopeError(
            f"{ORIGINAL} is both {original} and, in the scaling, {stated[ORIGINAL]}; "
            "remove one, or give --scaling"
        )
    return stated


def respelt(
    section: Section, names: Collection[str] = SHAPE_KEYS, taken: Collection[str] = ()
) -> Section:
    """A section with its sizes under transformers' ``names``. Keys in ``taken`` are no sizes."""
    result = dict(section)
    for name in SHAPE_KEYS.keys() & set(names):
        others = [key for key in SHAPE_KEYS[name] if key not in taken]
        if section.get(name) is None and (value := first(section, *others)) is not None:
            result[name] = value
    return result


def tidied(section: Section, options: ModelOptions) -> Section:
    """A section with whole counts as integers, and with one block where it had two."""
    result = {key: _whole(value) if _COUNT.search(key) else value for key, value in section.items()}
    for key in BLOCK_KEYS:
        if not (block := result.get(key)):
            continue
        if not isinstance(block, dict):
            raise RopeError(f"{key} is of the wrong kind: it must be an object, not {block!r:.40}")
        result[key] = unscaled(block) if options.scaling else _typed(key, block)
    new, old = (result.get(key) for key in BLOCK_KEYS)
    if new and old and not is_nested(new) and not is_nested(old):
        result["rope_parameters"] = _merged(new, result.pop("rope_scaling"), options)
    elif new and old and (options.scaling or new == old):
        del result["rope_scaling"]
    return result


def _whole(value: Any) -> Any:
    if isinstance(value, list):
        return [_whole(entry) for entry in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _typed(key: str, block: Section) -> Section:
    """Some classes look at ``rope_type`` alone, and older files have only ``type``."""
    if is_nested(block):
        return {k: _typed(key, v) if isinstance(v, dict) else v for k, v in block.items()}
    if block.get("type") == "mrope" and block.get("rope_type"):  # That names no scaling.
        block = {k: v for k, v in block.items() if k != "type"}
    named = {scaling_name({"type": block[k]}) for k in _TYPE_KEYS if block.get(k)}
    if len(named) > 1:
        raise RopeError(
            f"{key} has the rope_type {block['rope_type']!r} but the type {block['type']!r}; "
            "remove one, or give --scaling"
        )
    block = {k: _whole(v) if _COUNT.search(k) else v for k, v in block.items()}
    return block | {"rope_type": scaling_name(block)} if named else block


def _merged(new: Section, old: Section, options: ModelOptions) -> Section:
    """Model cards say to add ``rope_scaling``, and newer files already have ``rope_parameters``."""
    blocks = [
        {
            key: value
            for key, value in block.items()
            if value is not None and (key not in _TYPE_KEYS or scaling_name(block) != "default")
        }
        for block in (new, old)
    ]
    for key in sorted(blocks[0].keys() & blocks[1].keys() - {"type"}):
        if new[key] != old[key] and not (key == BASE and options.base):
            raise RopeError(
                f"rope_parameters has {key} {new[key]!r:.40}, but rope_scaling has "
                f"{old[key]!r:.40}; remove one, or give {'--base' if key == BASE else '--scaling'}"
            )
    return {"rope_type": "default"} | blocks[0] | blocks[1]
