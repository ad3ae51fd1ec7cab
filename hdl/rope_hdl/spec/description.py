"""A model's RoPE in the model's own terms: what every reader gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rope_hdl.errors import RopeError
from rope_hdl.spec.axes import Axes, AxisOrder
from rope_hdl.spec.norm import QkNorm
from rope_hdl.spec.rope import MAX_HEAD_DIM, Layout, Profile
from rope_hdl.spec.scalings import ORIGINAL, Scaling
from rope_hdl.spec.values import listed, positive, whole

__all__ = ["DEFAULT_BASE", "Description", "ParameterSet"]

DEFAULT_BASE = 10_000.0
DEFAULT_LENGTH = 4096


@dataclass(frozen=True, kw_only=True)
class ParameterSet:
    """The rotation that some layers of a model share."""

    name: str = "default"
    head_dim: int
    heads: int
    max_positions: int | None = None  # The length that the model states.
    rotary_dim: int | None = None  # None: the whole head.
    rotary_offset: int | None = 0  # None: the span ends where the head does.
    layout: Layout = Layout.HALF
    base: float = DEFAULT_BASE
    scaling: Scaling = field(default_factory=Scaling)
    divisors: tuple[float, ...] = ()  # One for each frequency, applied after the scaling.
    frequencies: tuple[float, ...] = ()  # If given, they replace the computed ones.
    gain: float | None = None  # If given, it replaces the computed one.
    reverse: bool = False
    axes: Axes = field(default_factory=Axes)
    layers: tuple[int, ...] = ()  # May be left out where there is only one kind.

    def with_parameters(self, given: Mapping[str, Any]) -> tuple[ParameterSet, list[str]]:
        """This set under transformers' ``rope_parameters``, and the keys that had no use."""
        rest = {key: value for key, value in given.items() if value is not None}
        base = rest.pop("rope_theta", self.base)
        axes = self.axes
        if "mrope_section" in rest:
            sections = listed("mrope_section", rest.pop("mrope_section"))
            axes = replace(axes, sections=tuple(whole("a section", n, 0) for n in sections))
        if rest.pop("mrope_interleaved", False):
            axes = replace(axes, order=AxisOrder.INTERLEAVED)
        if rest.get("rope_type", rest.get("type")) == "axial" and axes == Axes():
            axes = Axes(AxisOrder.AXIAL)
        scaling, unused = Scaling.read(rest, self.max_positions)
        rotary_dim = self.rotary_dim
        if (key := "partial_rotary_factor") in unused:
            unused.remove(key)
            rotary_dim = int(self.head_dim * positive(key, rest[key]))
            rotary_dim = None if rotary_dim == self.head_dim else rotary_dim
        unscaled = replace(self, base=base, axes=axes, divisors=(), gain=None)
        return replace(unscaled, scaling=scaling, rotary_dim=rotary_dim), unused

    @property
    def nominal_dim(self) -> int:
        """The width in the frequencies' exponent. A model may leave it odd: the span rounds up."""
        width = self.head_dim if self.rotary_dim is None else self.rotary_dim
        if not 2 <= width <= self.head_dim <= MAX_HEAD_DIM:
            raise RopeError(
                f"cannot rotate {width:,} elements of a head of {self.head_dim:,}; a head has at "
                f"most {MAX_HEAD_DIM} elements, and from 2 to all of them turn"
            )
        return width

    @property
    def pairs(self) -> int:
        return (self.nominal_dim + 1) // 2

    @property
    def shape(self) -> dict[str, Any]:
        """The fields of ``RopeSpec`` that all profiles of one core share."""
        if self.layout is Layout.HALF_PER_AXIS and self.axes.unequal_runs:
            raise RopeError("half_per_axis needs equal --sections; choose another --layout")
        at_end = self.head_dim - 2 * self.pairs
        return {
            "head_dim": self.head_dim,
            "rotary_offset": at_end if self.rotary_offset is None else self.rotary_offset,
            "layout": self.layout,
            "pair_axes": tuple(self.axes.assign(self.pairs)[0].tolist()),
        }

    @property
    def context(self) -> int:
        stated = self.max_positions or self.scaling.parameters.get(ORIGINAL, DEFAULT_LENGTH)
        return self.scaling.context(stated)

    def profile(self, name: str, length: int) -> Profile:
        """The frequencies and gain for a sequence of ``length`` positions."""
        if positive("the base (rope_theta)", self.base) <= 1:
            raise RopeError(f"the base (rope_theta) must be above 1, not {self.base}")
        order = self.axes.assign(self.pairs)[1]
        widths = self.axes.widths(self.nominal_dim)
        tables = [self.scaling.table(self.base, width, length) for width in widths]
        computed = np.concatenate([table.frequencies for table in tables])[order]
        for what, values in (("frequencies", self.frequencies), ("factors", self.divisors)):
            if values and len(values) != self.pairs:
                raise RopeError(
                    f"{len(values)} {what} do not fit {self.pairs} pairs; give one each"
                )
        frequencies = np.array(self.frequencies or computed / (self.divisors or 1))
        return Profile(
            name=name,
            frequencies=tuple((-frequencies if self.reverse else frequencies).tolist()),
            gain=float(tables[0].gain if self.gain is None else self.gain),
        )


@dataclass(frozen=True, kw_only=True)
class Description:
    """One tower of a model."""

    name: str
    source: str
    model_type: str | None = None
    sets: tuple[ParameterSet, ...]
    head_counts: tuple[int, ...] = ()  # Query heads, then key/value heads. Empty where unknown.
    layer_types: tuple[str, ...] = ()  # Each layer's type, where the model names them.
    layers_without_rope: tuple[int, ...] = ()
    has_vision: bool = False  # A vision tower could have been read instead.
    scales_softmax: bool = False  # YaRN's ``mscale_all_dim`` goes into the softmax scale.
    norm: QkNorm = field(default_factory=QkNorm)
    angles_known: bool = True  # False: only the sets' shapes are the model's.
    notes: tuple[str, ...] = ()
