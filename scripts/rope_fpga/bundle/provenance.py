"""The command that makes a core again, and text that is safe in any file's comment."""

import re
import shlex
from pathlib import Path

from rope_fpga.description.cores import HARDWARE_OPTIONS, MODEL_OPTIONS, Core
from rope_hdl.config import CoreConfig
from rope_hdl.spec import PRESETS, ModelOptions

__all__ = ["export_command", "export_words", "inert", "model_argument"]

_IN_A_FOLDER = ("config.json", "params.json")  # Such a file takes its name from its folder.


def export_command(core: Core) -> str:
    """For a file's comment: it names no folder of this machine, and is `inert`."""
    words = export_words(model_argument(core), core.model.options, core.config)
    return shlex.join(inert(" ".join(word.split())) for word in [*words, "--out", "."])


def export_words(model: str, described: ModelOptions, config: CoreConfig) -> list[str]:
    """Options come in one order and one spelling, and defaults are left out."""
    words = ["rope-fpga", "export", *(["--model", model] if model else [])]
    for options, values in ((MODEL_OPTIONS, described), (HARDWARE_OPTIONS, config)):
        for name, option in options.items():
            value, flag = getattr(values, name), f"--{name.replace('_', '-')}"
            if value is True:
                words.append(flag)
            elif value != option.default:
                words += [flag, ",".join(map(str, value)) if type(value) is tuple else str(value)]
    return words


def model_argument(core: Core) -> str:
    """``--model``, with a local path cut to its last part."""
    source = core.source
    if source is None or source in PRESETS:
        return str(source or "")
    file = Path(core.model.description.source)
    if f"models--{source}".replace("/", "--") in file.parts:
        return str(source)  # A Hugging Face id: that is its folder in the hub's cache.
    return f"./{core.model.description.name if file.name in _IN_A_FOLDER else file.name}"


def inert(text: str) -> str:
    """``text`` without what could end a comment or a table cell, or start a macro or markup."""
    return re.sub(r"""[^A-Za-z0-9 _.,:;=+()\[\]{}'"/^±×-]|(?<=/)/""", "_", text)
