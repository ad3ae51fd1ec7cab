"""The options that describe a rotation without a model, or override a model's."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np

from rope_hdl.errors import RopeError
from rope_hdl.spec.axes import AxisOrder
from rope_hdl.spec.description import ParameterSet
from rope_hdl.spec.fields import option
from rope_hdl.spec.rope import MAX_CONTEXT, Layout
from rope_hdl.spec.scalings import RULES
from rope_hdl.spec.values import finite, listed, positive, whole

__all__ = ["ModelOptions"]


def _choice[Choice: StrEnum](name: str, choices: type[Choice], value: str) -> Choice:
    if value not in list(choices):
        raise RopeError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")
    return choices(value)


def _parse_scaling(text: str) -> dict[str, Any]:
    try:
        if text.lstrip().startswith("{"):
            return dict(json.loads(text))
        kind, *settings = re.split(r",(?![^\[]*\])", text)  # Commas outside brackets.
        pairs = (setting.split("=") for setting in settings)
        parameters = {key.strip(): json.loads(value.lower()) for key, value in pairs}
    except ValueError:
        raise RopeError(
            f"cannot read the scaling {text[:200]!r}; give JSON as in a config's rope_scaling, or "
            "a form such as yarn,factor=4,original_max_position_embeddings=32768"
        ) from None
    return {"rope_type": kind.strip().lower(), **parameters}


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """Options of ``load_model``. One that is left out keeps the model's value.

    Each field's ``metadata["help"]`` describes it. The command's flags are these names with dashes.
    """

    layer_type: str | None = option(
        "One parameter set of a model that has several: full_attention, vision, ... "
        "Default: all of the text tower's."
    )
    head_dim: int | None = option("Elements in a head vector.")
    base: float | None = option("The base of the frequencies (rope_theta). Without a model: 10000.")
    layout: str | None = option(f"The pairing: {', '.join(Layout)}. Without a model: half.")
    context: int | None = option(
        "Positions are below this in magnitude. Default: the model's length after its scaling."
    )
    heads: int | None = option(
        "Vectors that usually share a position; affects only speed and area. "
        "Default: the model's Q plus KV heads, or 2."
    )
    rotary_dim: int | None = option("Elements that turn; the rest are copied.")
    rotary_offset: int | None = option("Index of the first element that turns.")
    scaling: str | None = option(
        f"One of {', '.join(RULES)} with its keys, as in yarn,factor=4,"
        "original_max_position_embeddings=32768; or a config's rope_scaling as JSON."
    )
    frequencies: tuple[float, ...] | None = option(
        "Radians per position for each pair, in place of a base and a scaling."
    )
    gain: float | None = option("Multiplies the turned elements, in place of the scaling's gain.")
    reverse: bool = option("Turn by minus the angle.", False)
    sections: tuple[int, ...] | None = option(
        "Pairs for each position axis (M-RoPE), as in 16,24,24."
    )
    axis_order: str | None = option(f"How the axes share the pairs: {', '.join(AxisOrder)}.")
    kv_shift: bool = option("Add profiles with gain 1, to move cached keys by a delta.", False)
    length: int | None = option(
        "Fix the sequence length that dynamic NTK and LongRoPE see. Default: each call's own."
    )

    def __post_init__(self) -> None:
        def settle(name: str, check: Any) -> None:
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, check(f"--{name.replace('_', '-')}", value))

        for name in ("head_dim", "context", "heads", "rotary_dim", "length"):
            settle(name, whole)
        settle("base", positive)
        settle("gain", positive)
        settle("rotary_offset", lambda flag, value: whole(flag, value, 0))
        settle("layout", lambda flag, value: _choice(flag, Layout, value))
        settle("axis_order", lambda flag, value: _choice(flag, AxisOrder, value))
        settle("sections", lambda flag, ns: tuple(whole(flag, n, 0) for n in listed(flag, ns)))
        settle("frequencies", lambda flag, fs: tuple(finite(flag, f) for f in listed(flag, fs)))
        settle("scaling", _scaling_text)
        if self.length and self.length > MAX_CONTEXT:
            raise RopeError(f"--length must be at most {MAX_CONTEXT:,}, not {self.length:,}")
        if self.rotary_dim and self.rotary_dim % 2:
            raise RopeError(f"--rotary-dim must be even, not {self.rotary_dim}")
        if self.frequencies and (self.base or self.scaling):
            raise RopeError("--frequencies replaces --base and --scaling; give one or the other")

    def apply(self, original: ParameterSet) -> ParameterSet:
        """A parameter set with these options in place of its own values."""
        result = replace(original, **self._given("head_dim"))
        if self.scaling:
            result, unused = result.with_parameters(_parse_scaling(self.scaling))
            if unused:
                rule = RULES[result.scaling.kind]
                raise RopeError(
                    f"{result.scaling.kind} scaling has no key {unused[0]!r}; it takes "
                    f"{', '.join(rule.required + rule.optional) or 'none, so name a rope_type'}"
                )
        if self.frequencies:
            result = replace(result, rotary_dim=2 * len(self.frequencies))
        axes = replace(result.axes, order=AxisOrder(self.axis_order or result.axes.order))
        return replace(
            result,
            **self._given("base", "layout", "heads", "rotary_dim", "rotary_offset"),
            **self._given("frequencies", "gain"),
            axes=replace(axes, **self._given("sections")),
            reverse=self.reverse or result.reverse,
        )

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


def _scaling_text(flag: str, value: Any) -> str:
    """A mapping becomes JSON, so that the options stay plain and hashable."""
    if isinstance(value, Mapping):
        return json.dumps(dict(value), default=lambda entry: np.asarray(entry).tolist())
    return str(value)
