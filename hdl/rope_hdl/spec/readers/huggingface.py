"""Reads a model's JSON config: finds the tower, tells its model type, and audits the result."""

from pathlib import Path
from typing import Any

from rope_hdl.errors import RopeError
from rope_hdl.spec.description import Description, ParameterSet
from rope_hdl.spec.options import ModelOptions
from rope_hdl.spec.readers.audit import Audit, check_shows_rope
from rope_hdl.spec.readers.bearing_keys import Key, bearing_keys
from rope_hdl.spec.readers.config_classes import field_names, takes_parameters
from rope_hdl.spec.readers.config_file import parse, quietly
from rope_hdl.spec.readers.config_norms import norm_of_tower
from rope_hdl.spec.readers.diffusers import diffusers
from rope_hdl.spec.readers.known_norms import UNKNOWN_NORM
from rope_hdl.spec.readers.layers import LayerReader
from rope_hdl.spec.readers.model_types import (
    AS_PORTED,
    MODEL_TYPES,
    OTHER_ROTATIONS,
    WITH_GIVEN_ANGLES,
    ModelType,
)
from rope_hdl.spec.readers.params_json import params_json
from rope_hdl.spec.readers.refusals import BY_HAND, needs_angles, no_rope, unknown_pairing
from rope_hdl.spec.readers.spellings import BASE, FRACTION, Section, flat_blocks, tidied
from rope_hdl.spec.readers.towers import PART_KEYS, Tower, Towers, Unregistered, translated
from rope_hdl.spec.rope import Layout

__all__ = ["PORTED", "read_config"]

# A config with this key is read as transformers computes it, even where the released code differs.
PORTED = "_as_transformers_computes"

_LATENT_KEYS = ("qk_rope_head_dim", "qk_nope_head_dim")
_UNKNOWN = "The model type is unknown: check these values against the model's code."


def read_config(
    path: Path, name: str, options: ModelOptions, *, angles_given: bool = False
) -> Description:
    """The text tower of a config, or its vision tower if ``options`` ask for that."""
    raw = parse(path)
    try:
        with quietly():
            return _describe(raw, path, name, options, angles_given=angles_given)
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError) as error:
        raise RopeError(
            "the RoPE settings of this config are incomplete or of the wrong kind "
            f"({type(error).__name__}: {error}); mend them, or {BY_HAND}"
        ) from error


def _describe(
    raw: Section, path: Path, name: str, options: ModelOptions, *, angles_given: bool
) -> Description:
    ported = bool(raw.get(PORTED))
    tower, vision = _towers(raw, path.name, options, ported=ported)
    how = tower.how or _model_type(tower, ported=ported)
    unknown = how is None
    keys = _keys(tower, tower.section, unknown=unknown)
    if unknown or tower.how:
        check_shows_rope(keys, known=not unknown)
    how = how or _unknown_type(tower, options)
    if how.unknown_angles and not angles_given:
        raise needs_angles("this model", how.unknown_angles)
    if tower.section.get("rope_traditional") and not tower.how:  # MLX's key for adjacent pairs.
        how = how.paired(Layout.INTERLEAVED)

    label = "vision" if tower is vision else "default"
    reader = LayerReader(tower, how, options, label, unknown=unknown, ported=ported)
    sets = reader.sets()
    # With ``ported``, each call is checked against the model itself.
    if not ported and not how.unknown_angles:
        _audit(reader, sets, keys)
    return Description(
        name=name,
        source=str(path),
        model_type=tower.config.model_type,
        sets=sets,
        head_counts=reader.head_counts,
        layer_types=reader.layer_types,
        layers_without_rope=tuple(reader.without_rope),
        has_vision=bool(vision and tower is not vision and vision.config.model_type in MODEL_TYPES),
        scales_softmax=how.latent,
        norm=norm_of_tower(reader.norms, {} if ported else tower.section),
        angles_known=not how.unknown_angles,
        notes=tuple(dict.fromkeys(reader.notes)),
    )


def _towers(
    raw: Section, file_name: str, options: ModelOptions, *, ported: bool
) -> tuple[Tower, Tower | None]:
    """The tower to read, and the vision tower if there is one."""
    section = raw if ported else tidied(raw, options)
    if translation := diffusers(section) or params_json(section, file_name, options):
        return translated(translation), None
    towers, wants_vision = Towers(raw, options, ported), options.layer_type == "vision"
    try:
        vision = towers.vision()
    except RopeError:
        if wants_vision:
            raise
        vision = None
    return vision if vision and wants_vision else towers.text(), vision


def _model_type(tower: Tower, *, ported: bool) -> ModelType | None:
    """``None`` if it is unknown."""
    config, name = tower.config, tower.config.model_type
    if isinstance(config, Unregistered):
        return None
    if name in MODEL_TYPES:
        return AS_PORTED.get(name, MODEL_TYPES[name]) if ported else MODEL_TYPES[name]
    if name in WITH_GIVEN_ANGLES:
        return WITH_GIVEN_ANGLES[name]
    if name in OTHER_ROTATIONS:
        raise RopeError(f"cannot follow a {name} model: {OTHER_ROTATIONS[name]}")
    if parts := [key for key in config.sub_configs if _has_rope(getattr(config, key))]:
        raise RopeError(
            f"a {name} model has RoPE in {' and '.join(parts)}; save the part that you "
            "want as a config.json of its own, with its model_type"
        )
    if takes_parameters(config):
        return None
    inner = tower.section.get("attn_config") or {}
    if tower.section.get("position_embedding_type") in ("rope", "rotary") or inner.get("rope"):
        raise RopeError(
            f"transformers' {name} model does not rotate, so this config's RoPE "
            f"(position_embedding_type or attn_config.rope) is in code of its own; {BY_HAND}"
        )
    raise no_rope(f"a {name} model")


def _unknown_type(tower: Tower, options: ModelOptions) -> ModelType:
    config, name = tower.config, tower.config.model_type
    if not options.layout:
        raise unknown_pairing(f"the model type {name!r}" if name else "the model type")
    latent = bool(getattr(config, "qk_rope_head_dim", None))
    return ModelType(partial=not latent, latent=latent, norm=UNKNOWN_NORM, note=_UNKNOWN)


def _has_rope(config: Any) -> bool:
    inner = (getattr(config, key) for key in getattr(config, "sub_configs", ()))
    name = getattr(config, "model_type", None)
    tables = (MODEL_TYPES, WITH_GIVEN_ANGLES, OTHER_ROTATIONS)
    return any(name in table for table in tables) or any(map(_has_rope, inner))


def _keys(tower: Tower, section: Section, *, unknown: bool) -> list[Key]:
    """The keys of a section that could bear on the tower, without those of other towers."""
    own = section is tower.section
    parts = {
        key
        for key, value in section.items()
        if isinstance(value, dict)
        and key != "attn_config"
        and ((key.endswith("_config") and not own) or "model_type" in value)
    }
    classes = set(getattr(tower.config, "sub_configs", ())) - {"attn_config"}
    known_layers = set() if unknown else {"per_layer_config"}
    return list(
        bearing_keys(section, unknown=unknown, skip=PART_KEYS | parts | classes | known_layers)
    )


def _audit(reader: LayerReader, sets: tuple[ParameterSet, ...], keys: list[Key]) -> None:
    tower, how = reader.tower, reader.how
    followed = {*how.reads, *(_LATENT_KEYS if how.latent else ())}
    if not isinstance(tower.config, Unregistered) and not reader.unknown:
        followed |= field_names(tower.config) - {BASE, FRACTION}
    if reader.layers_are_described:
        followed |= {"layer_types", "layers_block_type"}
    blocks = [*reader.blocks, *flat_blocks(getattr(tower.config, "rope_parameters", None))]
    audit = Audit(sets=sets, blocks=blocks, followed=frozenset(followed), options=reader.options)
    for key in keys:
        audit.check(key)
    for section in tower.outer:
        for key in _keys(tower, section, unknown=False):
            if tower.section.get(key.path) != key.value:
                audit.check(key, outer=True)
