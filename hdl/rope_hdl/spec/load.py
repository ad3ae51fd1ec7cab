"""From what a user names to a ``RopeModel``."""

import os
import re
from dataclasses import fields
from pathlib import Path
from typing import Any

from rope_hdl.errors import RopeError
from rope_hdl.spec.description import Description, ParameterSet
from rope_hdl.spec.model import RopeModel
from rope_hdl.spec.options import ModelOptions
from rope_hdl.spec.presets import PRESETS
from rope_hdl.spec.readers.config_file import FOLDER_FILES, download
from rope_hdl.spec.readers.gguf_model import read_gguf
from rope_hdl.spec.readers.huggingface import read_config
from rope_hdl.spec.readers.llama2c import is_llama2c, read_llama2c

__all__ = ["load_model"]

_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(?<!\.json)(?<!\.gguf)(?<!\.bin)")


def load_model(
    model: str | Path | None = None, *, angles_given: bool = False, **options: Any
) -> RopeModel:
    """Read a model's RoPE, or raise ``RopeError``.

    ``model`` is a preset's name, a ``config.json`` or ``params.json``, a folder that holds one, a
    Hugging Face id, a GGUF file or a llama2.c checkpoint. ``options`` are the fields of
    ``ModelOptions``; ``scaling`` may also be a mapping. They override the model's values, and with
    no model they describe the whole rotation. ``angles_given`` says that the core is to be sent its
    cos and sin, so that the model's frequencies and positions need not be known.
    """
    known = [option.name for option in fields(ModelOptions)]
    if unknown := [name for name in options if name not in known]:
        raise RopeError(f"unknown option {unknown[0]!r}; a model takes {', '.join(known)}")
    chosen = ModelOptions(**options)
    return RopeModel(_describe(model, chosen, angles_given=angles_given), chosen)


def _describe(
    model: str | Path | None, options: ModelOptions, *, angles_given: bool
) -> Description:
    if model is None:
        return _from_options(options)
    if isinstance(model, str) and model in PRESETS:
        return PRESETS[model]
    try:
        path, name = _locate(model)
        with path.open("rb") as file:
            is_gguf = file.read(4) == b"GGUF"
        try:
            if is_gguf:
                return read_gguf(path, name, options)
            if is_llama2c(path):
                return read_llama2c(path, name, options)
            return read_config(path, name, options, angles_given=angles_given)
        except RopeError as error:
            raise RopeError(f"{model}: {error}") from error
    except OSError as error:
        raise RopeError(f"cannot read {model}: {error.strerror}; check the path") from error


def _locate(model: str | Path) -> tuple[Path, str]:
    """The file to read, and a name for the model."""
    path = Path(os.path.expanduser(model))  # noqa: PTH111, as Path's raises for an unknown user.
    if model and path.is_dir():
        if not (found := [name for name in FOLDER_FILES if (path / name).is_file()]):
            raise RopeError(f"{model} holds no config.json or params.json; name the model's file")
        path /= found[0]
    if path.is_file():
        return path, path.absolute().parent.name if path.name in FOLDER_FILES else path.stem
    if isinstance(model, str) and _HUB_ID.fullmatch(model):
        return download(model), model.split("/")[1]
    close = [name for name in PRESETS if _words(name) == _words(str(model))]
    raise RopeError(
        f"{str(model)!r} is not a preset, a file, a folder or a Hugging Face id (owner/name); "
        + (f"did you mean {close[0]}? The" if close else "the")
        + f" presets are {', '.join(PRESETS)}"
    )


def _words(name: str) -> list[str]:
    """A name without its case and punctuation. Any other change may make it another model's."""
    return re.findall(r"[a-z]+|\d+", name.lower())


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
