"""A core as users name it: a model, and options."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from rope_hdl.config import Angles, CoreConfig
from rope_hdl.errors import RopeError
from rope_hdl.families import Family
from rope_hdl.spec import ModelOptions, RopeModel, load_model
from rope_hdl.spec.values import whole

__all__ = [
    "HARDWARE_OPTIONS",
    "MODEL_OPTIONS",
    "Core",
    "CoreLike",
    "as_core",
    "core",
    "suggested_out_shift",
]

_FROM_MODEL = ("spec", "heads")

MODEL_OPTIONS = {option.name: option for option in fields(ModelOptions)}
HARDWARE_OPTIONS = {
    option.name: option for option in fields(CoreConfig) if option.name not in _FROM_MODEL
}


@dataclass(frozen=True, kw_only=True)
class Core:
    """What `core` returns. ``given`` holds only the options that the user chose."""

    source: str | Path | None
    given: Mapping[str, Any] = field(hash=False)
    model: RopeModel = field(repr=False, compare=False)
    config: CoreConfig = field(repr=False)

    def with_options(self, **options: Any) -> Core:
        """This core with some options changed. ``None`` puts one back to its default."""
        given = _chosen({**self.given, **options})
        same_angles = _angles_given(given) == _angles_given(self.given)
        if same_angles and options.keys() <= HARDWARE_OPTIONS.keys():  # The model stays as it is.
            return replace(self, given=given, config=_config(self.model, given))
        return core(self.source, **{**self.given, **options})

    def for_family(self, family: Family, chip: str) -> Core:
        """This core for a board or a device named ``chip``, which is of ``family``."""
        if "target" not in self.given:
            return self.with_options(target=family.name)
        if not self.config.family.runs_on(family):
            raise RopeError(
                f"{chip} takes a core for the {family.name} target, not {self.config.target}; "
                "leave out --target"
            )
        return self


CoreLike = Core | str | Path


def core(model: str | Path | None = None, **options: Any) -> Core:
    """Describe a core, or raise `RopeError`.

    ``model`` is a preset's name, a ``config.json`` or a ``params.json``, a folder that holds one, a
    Hugging Face id, a GGUF file or a llama2.c checkpoint. ``options`` are the command's, with
    underscores: ``lanes=4, head_dim=64``.
    """
    known = MODEL_OPTIONS | HARDWARE_OPTIONS
    if unknown := [name for name in options if name not in known]:
        raise RopeError(f"unknown option {unknown[0]!r}; a core takes {', '.join(known)}")
    given = _chosen(options)
    described = {name: given[name] for name in given.keys() & MODEL_OPTIONS}
    loaded = load_model(model, angles_given=_angles_given(given), **described)
    return Core(source=model, given=given, model=loaded, config=_config(loaded, given))


def as_core(described: CoreLike) -> Core:
    """A model's name stands for its default core."""
    if not isinstance(described, CoreLike):
        raise RopeError(
            f"expected rope_fpga.core(...) or a model's name, not a {type(described).__name__}"
        )
    return described if isinstance(described, Core) else core(described)


def suggested_out_shift(config: CoreConfig) -> int | None:
    """The ``--out-shift`` that fits the inputs' range to narrower outputs, if the core has less.

    Only a direct core has one. The inputs of any other, such as accumulators, seldom fill their
    range, or else a scale or the norm sets the size of the outputs.
    """
    if not config.conversion.direct:
        return None
    shift = config.input_format.bits - config.output_format.bits
    return shift if shift > config.out_shift else None


def _chosen(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _angles_given(given: Mapping[str, Any]) -> bool:
    return bool(given.get("angles") == Angles.INPUT)


def _config(model: RopeModel, given: Mapping[str, Any]) -> CoreConfig:
    hardware = {name: given[name] for name in given.keys() & HARDWARE_OPTIONS}
    for name, value in hardware.items():
        if HARDWARE_OPTIONS[name].type in (int, int | None):
            hardware[name] = whole(f"--{name.replace('_', '-')}", value, 0)
    if hardware.get("qk_norm"):
        model.norm.check_fusable()
        hardware.setdefault("norm_eps", model.norm.eps)
    return CoreConfig(spec=model.spec, heads=model.heads, **hardware)
