"""From a model's parameter sets to the profiles of one core."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from rope_hdl.errors import RopeError
from rope_hdl.spec.description import Description, ParameterSet
from rope_hdl.spec.norm import QkNorm
from rope_hdl.spec.options import ModelOptions
from rope_hdl.spec.rope import MAX_CONTEXT, Layout, Profile, RopeSpec
from rope_hdl.spec.scalings import ORIGINAL

__all__ = ["RopeModel"]


class _Slot(NamedTuple):
    """Where a parameter set's profile lies in the core."""

    owner: ParameterSet
    table: str  # "short" or "long" for LongRoPE, otherwise empty.
    profile: Profile


def _table_for(owner: ParameterSet, length: int) -> str:
    if owner.scaling.kind != "longrope":
        return ""
    return "long" if length > owner.scaling.parameters[ORIGINAL] else "short"


@dataclass(frozen=True)
class RopeModel:
    """A model's RoPE under a user's options. ``load_model`` makes one.

    ``spec`` is the core to export. Its profiles are, in order: the parameter sets by name (LongRoPE
    has ``short``, then ``long``), ``identity`` if some layers have no RoPE, and the KV shifts.
    ``norm`` is what the model does to Q and K besides rotating them.
    """

    description: Description = field(repr=False)
    options: ModelOptions
    spec: RopeSpec = field(init=False)
    norm: QkNorm = field(init=False)

    def __post_init__(self) -> None:
        first = self._sets[0]
        if any(other.shape != first.shape for other in self._sets):
            shapes = (f"{s.name} (turns {2 * s.pairs} of {s.head_dim})" for s in self._sets)
            raise RopeError(
                f"the layers of {self.description.name} differ in shape, so one core cannot serve "
                f"them all; choose with --layer-type: {', '.join(shapes)}"
            )
        if self.options.kv_shift and first.layout is Layout.INTERLEAVED_TO_HALF:
            raise RopeError(
                "this core reads adjacent pairs and writes halves, so it cannot turn its own "
                "output again; for cached keys, make a second core with --kv-shift --layout half"
            )
        spec = RopeSpec(
            name=self.description.name,
            profiles=self._profiles(self.options.length or 1),
            context=self.options.context or min(self._model_context, MAX_CONTEXT),
            **first.shape,
        )
        object.__setattr__(self, "spec", spec)
        object.__setattr__(self, "norm", self.description.norm)

    @property
    def angles_known(self) -> bool:
        """False if only the model's shape was read, so that its core must be sent cos and sin.

        The frequencies in ``spec`` are then the defaults, and not the model's.
        """
        return self.description.angles_known

    @property
    def heads(self) -> int:
        """How many vectors usually share a position."""
        return min(each.heads for each in self._sets)

    @property
    def layer_heads(self) -> list[int]:
        """The model's own Q plus K heads in each layer that turns, if it lists its layers."""
        chosen = {each.name for each in self._sets}
        return [s.heads for s in self.description.sets if s.name in chosen for _ in s.layers]

    def for_positions(
        self, largest: int, smallest: int, profile: str | int | None = None
    ) -> tuple[RopeSpec, int]:
        """The core and the profile number that give the model's result for one call's positions.

        That is ``spec``, unless dynamic NTK needs other frequencies or the positions a longer
        context. ``profile`` is a profile's name or number, or a parameter set's name.
        """
        reach = max(abs(int(largest)), abs(int(smallest)))
        if reach >= MAX_CONTEXT:
            raise RopeError(f"position {reach:,} is too far; a core reaches ±{MAX_CONTEXT - 1:,}")
        length = self.options.length or int(largest) + 1
        spec = replace(
            self.spec, profiles=self._profiles(length), context=max(self.spec.context, reach + 1)
        )
        return spec, self._profile_number(profile, length)

    @property
    def facts(self) -> dict[str, Any]:
        """What was read and decided, as plain values for JSON."""
        spec, described = self.spec, self.description
        softmax = self._sets[0].scaling.softmax_factor if described.scales_softmax else 1.0
        return {
            "name": spec.name,
            "source": described.source,
            "model_type": described.model_type,
            "head_dim": spec.head_dim,
            "rotary_dim": spec.rotary_dim,
            "rotary_offset": spec.rotary_offset,
            "layout": str(spec.layout),
            "pairs_per_axis": [spec.pair_axes.count(axis) for axis in range(spec.axes)],
            "context": spec.context,
            "heads": self.heads,
            "profiles": list(self._profile_facts()),
            "softmax_scale_factor": softmax,
            "notes": [*described.notes, *dict.fromkeys(self._notes())],
        }

    @cached_property
    def _tower(self) -> list[ParameterSet]:
        return [self.options.apply(s) for s in sorted(self.description.sets, key=lambda s: s.name)]

    @cached_property
    def _sets(self) -> list[ParameterSet]:
        """The parameter sets that ``layer_type`` selects."""
        described, wanted = self.description, self.options.layer_type
        if not wanted:
            return self._tower
        choices = {each.name: [each] for each in self._tower}
        for kind in dict.fromkeys(described.layer_types):
            layers = {n for n, other in enumerate(described.layer_types) if other == kind}
            layers -= set(described.layers_without_rope)
            if users := [s for s in self._tower if layers & set(s.layers)]:
                choices.setdefault(kind, users)
        if wanted not in choices:
            names = ", ".join([*choices, *["vision"] * described.has_vision])
            raise RopeError(
                f"{described.name} has no layers of type {wanted!r} with RoPE; "
                f"the choices for --layer-type are {names}"
            )
        return choices[wanted]

    @property
    def _model_context(self) -> int:
        # A sequence passes through every layer, so the set that reaches least decides.
        length = self.options.length
        return min(
            length if length and each.scaling.is_dynamic else each.context for each in self._tower
        )

    def _slots(self, length: int) -> list[_Slot]:
        slots = []
        for owner in self._sets:
            longrope = owner.scaling.kind == "longrope"
            for seen in (1, owner.scaling.parameters[ORIGINAL] + 1) if longrope else (length,):
                table = _table_for(owner, seen)
                name = f"{owner.name}_{table}".removeprefix("default_") if table else owner.name
                slots.append(_Slot(owner, table, owner.profile(name, seen)))
        return slots

    def _profiles(self, length: int) -> tuple[Profile, ...]:
        own = [slot.profile for slot in self._slots(length)]
        extra = []
        if self.description.layers_without_rope and not self.options.layer_type:
            extra.append(Profile(name="identity", frequencies=(0.0,) * self._sets[0].pairs))
        if self.options.kv_shift:
            for profile in own:
                name = f"kv_shift_{profile.name}" if len(own) > 1 else "kv_shift"
                extra.append(replace(profile, name=name, gain=1.0))
        return (*own, *extra)

    def _profile_number(self, wanted: str | int | None, length: int) -> int:
        names = [profile.name for profile in self.spec.profiles]
        for number, name in enumerate(names):
            if str(wanted) in (name, str(number)):
                return number
        fitting = {
            number: (slot.profile.frequencies, slot.profile.gain)
            for number, slot in enumerate(self._slots(length))
            if wanted in (None, slot.owner.name) and slot.table == _table_for(slot.owner, length)
        }
        if len(set(fitting.values())) == 1:
            return min(fitting)
        numbered = ", ".join(f"{number} ({name})" for number, name in enumerate(names))
        if wanted is not None:
            raise RopeError(f"there is no profile {wanted!r}; the choices are {numbered}")
        raise RopeError(
            f"the layers of {self.spec.name} turn differently; choose with --layer-type "
            f"({', '.join(each.name for each in self._sets)}) or --profile: {numbered}"
        )

    def _profile_facts(self) -> Iterator[dict[str, Any]]:
        slots = self._slots(1)
        for number, profile in enumerate(self.spec.profiles):
            facts: dict[str, Any] = {"number": number, "name": profile.name, "gain": profile.gain}
            if number < len(slots):
                owner = slots[number].owner
                facts["base"] = None if owner.frequencies else float(owner.base)
                facts["scaling"] = "own frequencies" if owner.frequencies else owner.scaling.kind
                if not self.angles_known:
                    facts |= {"base": None, "scaling": "not known"}
                facts["parameters"] = {
                    key: list(value) if isinstance(value, tuple) else value
                    for key, value in owner.scaling.parameters.items()
                }
                everywhere = len(self._tower) == 1 and not self.description.layers_without_rope
                facts["layers"] = "all" if everywhere else list(owner.layers)
            elif profile.name == "identity":
                facts["layers"] = list(self.description.layers_without_rope)
            yield facts

    def _notes(self) -> Iterator[str]:
        if not self.options.context and self._model_context > MAX_CONTEXT:
            yield f"The model reaches {self._model_context:,} positions, more than a core can."
        for each in self._sets:
            original = each.scaling.parameters.get(ORIGINAL)
            if each.reverse:
                yield "Pairs turn by minus the angle."
            if each.scaling.kind == "longrope":
                yield (
                    f"Use the short table for a sequence of up to {original:,} positions, and the "
                    "long table for every position of a longer one."
                )
            if each.scaling.is_dynamic:
                yield (
                    f"Dynamic NTK changes its frequencies past {original:,} positions. These are "
                    f"for a sequence of {self.options.length or original:,}; --length sets another."
                )
