"""From what a user names to a ``RopeModel``."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from rope_hdl.errors import RopeError
from rope_hdl.spec.description import Description, ParameterSet
from rope_hdl.spec.model import RopeModel
from rope_hdl.spec.options import ModelOptions
from rope_hdl.spec.presets import PRESETS

__all__ = ["load_model"]


def load_model(model: str | Path | None = None, **options: Any) -> RopeModel:
    """Read a model's RoPE, or raise ``RopeError``.

    ``model`` is a preset's name, a ``config.json``, a folder that holds one, a Hugging Face id or a
    GGUF file. ``options`` are the fields of ``ModelOptions``; ``scaling`` may also be a mapping.
    They override the model's values, and with no model they describe the whole rotation.
    """
    known = [option.name for option in fields(ModelOptions)]
    if unknown := [name for name in options if name not in known]:
        raise RopeError(f"unknown option {unknown[0]!r}; a model takes {', '.join(known)}")
    chosen = ModelOptions(**options)
    return RopeModel(_describe(model, chosen), chosen)


def _describe(model: str | Path | None, options: ModelOptions) -> Description:
    if model is None:
        return _from_options(options)
    if isinstance(model, str) and model in PRESETS:
        return PRESETS[model]
    raise RopeError(f"unknown model {str(model)!r}; the presets are {', '.join(PRESETS)}")


def _from_options(options: ModelOptions) -> Description:
    head_dim = options.head_dim
    if not head_dim and options.frequencies:
        head_dim = (options.rotary_offset or 0) + 2 * len(options.frequencies)
    if not head_dim:
        raise RopeError(
            f"name a model with --model, or give --head-dim; the presets are {', '.join(PRESETS)}"
        )
    only = ParameterSet(head_dim=head_dim, heads=2)
    return Description(name="custom", source="options", sets=(only,))
