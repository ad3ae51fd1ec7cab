"""Reads one tower layer by layer, as its model's code would."""

import json
from dataclasses import replace
from typing import Any

from rope_hdl.errors import RopeError
from rope_hdl.spec.axes import Axes, AxisOrder
from rope_hdl.spec.description import ParameterSet
from rope_hdl.spec.norm import QkNorm
from rope_hdl.spec.options import ModelOptions
from rope_hdl.spec.readers.audit import check_scaling_is_ours
from rope_hdl.spec.readers.config_classes import field_names, takes_parameters
from rope_hdl.spec.readers.config_norms import norm_of_layer
from rope_hdl.spec.readers.model_types import ModelType
from rope_hdl.spec.readers.refusals import no_rope
from rope_hdl.spec.readers.spellings import BASE, FRACTION, Section, is_nested, unscaled
from rope_hdl.spec.readers.towers import Tower, Unregistered
from rope_hdl.spec.rope import Layout
from rope_hdl.spec.scalings import ORIGINAL, RULES, scaling_name, scaling_type
from rope_hdl.spec.values import whole

__all__ = ["LayerReader"]

_NOT_ATTENTION = ("linear_attention", "mamba", "conv", "recurrent")
_SCALING_KEYS = {key for rule in RULES.values() for key in rule.required + rule.optional}
# Keys that released files have in a block, each with the values at which it does nothing.
_IDLE_KEYS = {"finetuned": (True, False), "extrapolation_factor": (1,), "factor": (1,)}


def _first(config: Any, *keys: str) -> Any:
    """The value of the first of ``keys`` that the config sets."""
    return next((v for key in keys if (v := getattr(config, key, None)) is not None), None)


class LayerReader:
    """``unknown`` is for a model type whose code is not known; ``ported`` is as in `Towers`."""

    def __init__(
        self,
        tower: Tower,
        how: ModelType,
        options: ModelOptions,
        name: str,
        *,
        unknown: bool,
        ported: bool,
    ) -> None:
        self.tower, self.config, self.how, self.options = tower, tower.config, how, options
        self.name, self.unknown, self.ported = name, unknown, ported
        self.notes = [how.note] if how.note else []
        self.without_rope: list[int] = []
        self.norms: set[QkNorm] = set()  # Those of the layers that turn.
        self.head_counts: tuple[int, ...] = ()
        self.blocks: list[Section] = []  # Each layer's parameters, before its type's overrides.
        kinds = _first(self.config, "layer_types", "layers_block_type") or ()
        self.layer_types = tuple(map(str, kinds))

    @property
    def layers_are_described(self) -> bool:
        """Whether the layers' types leave no doubt about which of them turn."""
        attending = set(self.layer_types) - set(_NOT_ATTENTION)
        return len(attending) < 2 or self._label(0) is not None

    def sets(self) -> tuple[ParameterSet, ...]:
        """One set for each group of layers that rotate alike."""
        count = len(self.layer_types) or _first(self.config, "num_hidden_layers", "depth") or 1
        groups: dict[ParameterSet, list[int]] = {}
        for layer in range(whole("num_hidden_layers", count)):
            if found := self._layer(layer, self._label(layer)):
                groups.setdefault(found, []).append(layer)
            else:
                self.without_rope.append(layer)
        if not groups:
            raise no_rope(f"this {self.config.model_type} model")
        if self.config.model_type == "deepseek_v4":  # It has both sets, whatever its layers are.
            for label in ("main", "compress"):
                groups.setdefault(self._set(self.config, 0, label), [])
        return _named(groups, self.layer_types)

    def _label(self, layer: int) -> str | None:
        """The key of the layer's entry in ``rope_parameters``, or None where all share one."""
        stated = _first(self.config, "rope_parameters") or {}
        if not is_nested(stated):
            return None
        if self.config.model_type == "deepseek_v4":
            return "main" if self.layer_types[layer] == "sliding_attention" else "compress"
        return self.layer_types[layer]

    def _layer(self, layer: int, label: str | None) -> ParameterSet | None:
        config = self.config
        if self.layer_types and self.layer_types[layer] in _NOT_ATTENTION:
            return None
        if not self.how.turns(config, layer) or (label and config.rope_parameters[label] is None):
            return None
        if getattr(config, "is_heterogeneous", False):
            config = config.per_layer_config[layer]
        self.norms.add(norm_of_layer(config, self.how))
        return self._set(config, layer, label)

    def _set(self, config: Any, layer: int, label: str | None) -> ParameterSet:
        shape = self._shape(config, label)
        if self.how.unknown_angles:
            return shape
        self.blocks.append(block := self._block(config, label))
        given = self._looked_at(block) | self.how.overrides(config, layer)
        if (width := given.pop("rotary_dim", None)) is not None:
            shape = replace(shape, rotary_dim=whole("rotary_dim", width))
            given.pop(FRACTION, None)
        result, unused = shape.with_parameters(given)
        for key in unused:
            self._check_unused(key, given[key])
        return result

    def _shape(self, config: Any, label: str | None) -> ParameterSet:
        how = self.how
        if (heads := _first(config, "num_attention_heads", "num_heads")) is None:
            raise RopeError(
                "num_attention_heads is missing: add it, or describe the core by options"
            )
        heads = whole("num_attention_heads", heads)
        shared = _first(config, "num_key_value_heads", "num_kv_heads") or heads
        if getattr(config, "multi_query", False) and not _first(config, "new_decoder_architecture"):
            shared = 1
        shared = whole("num_key_value_heads", shared)
        self.head_counts = self.head_counts or (heads, shared)
        rotary_dim = None
        if how.latent:
            rotary_dim = whole("qk_rope_head_dim", config.qk_rope_head_dim)
            head_dim = whole("qk_nope_head_dim", config.qk_nope_head_dim, 0) + rotary_dim
        elif stated := _first(config, "head_dim"):
            head_dim = whole("head_dim", stated)
        else:
            key = "embed_dim" if config.model_type == "qwen2_vl_vision" else "hidden_size"
            head_dim = whole(key, _first(config, key)) // heads
        length = _first(config, "max_position_embeddings")
        return ParameterSet(
            name=label or self.name,
            head_dim=head_dim,
            heads=heads + shared,
            max_positions=None if length is None else whole("max_position_embeddings", length),
            rotary_dim=rotary_dim,
            rotary_offset=None if how.latent or how.at_end else 0,
            layout=Layout.HALF if how.layout_switch and not config.rope_interleave else how.layout,
            reverse=how.reverse,
            axes=how.axes,
        )

    def _block(self, config: Any, label: str | None) -> Section:
        """The layer's parameters: those that the file states, then its class's defaults."""
        stated = {} if self.ported else self.tower.parameters
        if isinstance(config, Unregistered):
            given = stated | (config.rope_parameters[label] if label else {})
            if self.how.partial:
                given.setdefault("rotary_dim", _first(config, "rotary_dim"))
        elif takes_parameters(config):
            given = dict(config.rope_parameters[label] if label else config.rope_parameters)
            if not label and not self.ported:
                given = self._restored(given, stated)
        elif _first(config, "rope_parameters", "rope_scaling") and not self.options.scaling:
            raise RopeError(f"{config.model_type} models take no scaling; give it as --scaling")
        else:
            return {BASE: config.rope_theta} if hasattr(type(config), BASE) else {}
        if given.get(BASE) is None and not self.options.base:
            raise RopeError(
                "rope_theta is missing or null, and no default is known; put the model's base "
                "there, or give --base"
            )
        return given

    def _restored(self, given: Section, stated: Section) -> Section:
        """Some classes put their defaults in the place of what the file states."""
        section = self.tower.section
        if section.get("rope_scaling") and is_nested(section.get("rope_parameters") or {}):
            raise RopeError(
                "rope_parameters has an entry for each type of layer, and rope_scaling does not "
                "say which it is for; move it into those entries, or give --scaling"
            )
        if (
            self.how.partial
            and FRACTION not in stated
            and "rotary_dim" not in field_names(self.config)
        ):
            given["rotary_dim"] = section.get("rotary_dim")
        says_scaling = "rope_scaling" in section or section.get("rope_parameters")
        if says_scaling and (scaling_name(stated) == "default") != (
            scaling_name(given) == "default"
        ):
            return unscaled(given) | stated
        return given | {key: stated[key] for key in (BASE, FRACTION, ORIGINAL) if key in stated}

    def _looked_at(self, block: Section) -> Section:
        """A block, less what the model's code does not look at."""
        given, how, options = dict(block), self.how, self.options
        check_scaling_is_ours(given, known=not self.unknown)
        if self.unknown and given.get("mrope_section") and not options.axis_order:
            raise RopeError(
                "the model type is unknown, and mrope_section does not say how the axes share "
                f"the pairs; see the model's code, and give --axis-order: {', '.join(AxisOrder)}"
            )
        kind = scaling_type(given)
        if kind == "default" and given.get("factor") not in (None, 1):
            raise RopeError("the RoPE scaling has a factor but no type; add its rope_type")
        if self.ported:
            given.pop("attn_factor", None)  # transformers does not know it.
        if kind == "dynamic":
            self._check_dynamic_start(given.pop(ORIGINAL, None))
        if how.axes != Axes():  # The type decides the order of its axes.
            in_turn = how.axes.order is AxisOrder.INTERLEAVED
            for key in ("mrope_interleaved", "interleaved"):
                if given.pop(key, None) not in (None, in_turn) and not (
                    options.axis_order or self.ported
                ):
                    raise RopeError(
                        f"{key} is {json.dumps(not in_turn)}, but this model type has the axis "
                        f"order {how.axes.order}; say which is right with --axis-order"
                    )
        if not how.partial and kind != "proportional":
            given.pop(FRACTION, None)  # The audit refuses one that the file states.
        return given

    def _check_dynamic_start(self, stated: Any) -> None:
        length = _first(self.config, "max_position_embeddings")
        if stated not in (None, length) and not self.ported:
            raise RopeError(
                f"{ORIGINAL} is {stated}, but the model's code starts dynamic NTK at "
                f"max_position_embeddings ({length}); remove it, or give the block as --scaling"
            )

    def _check_unused(self, key: str, value: Any) -> None:
        if key == "llama_4_scaling_beta":
            self.notes.append(f"The model scales Q by position ({key}); the core does not.")
        elif key == "max_position_embeddings" or value in _IDLE_KEYS.get(key, ()):
            return
        elif self.ported or key == ORIGINAL or (key in _SCALING_KEYS and not self.unknown):
            self.notes.append(f"{key} is in the config, but this scaling does not use it.")
        else:
            raise RopeError(
                f"cannot tell what {key} in the RoPE scaling does; remove it, or give the "
                "scaling as --scaling"
            )


def _named(
    groups: dict[ParameterSet, list[int]], layer_types: tuple[str, ...]
) -> tuple[ParameterSet, ...]:
    """Sets that share a name take their layers' type if that tells them apart, else a number."""
    sets = [replace(each, layers=tuple(layers)) for each, layers in groups.items()]
    if len({each.name for each in sets}) == len(sets):
        return tuple(sets)
    kinds = [{layer_types[n] for n in layers if layer_types} for layers in groups.values()]
    if all(len(kind) == 1 for kind in kinds) and len(set().union(*kinds)) == len(sets):
        names = [kind.pop() for kind in kinds]
    else:
        names = [f"like_layer_{layers[0]}" for layers in groups.values()]
    return tuple(replace(each, name=name) for each, name in zip(sets, names, strict=True))
