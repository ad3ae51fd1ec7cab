"""The formats that `evaluate` compares, as users write them."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from rope_fpga.description.cores import HARDWARE_OPTIONS
from rope_hdl.config import CoreConfig
from rope_hdl.errors import RopeError
from rope_hdl.formats import FORMATS, OUTPUT_FORMATS

__all__ = ["GROUPS", "parse_formats"]

_SWITCHES = {"": True, "true": True, "false": False}
_REDUCED = ("fp16", "bf16", "int8")
GROUPS = {
    "data": [f"data={name}" for name in reversed(FORMATS) if name != CoreConfig.data],
    "outputs": [
        f"out-data={name},quantize={scale}"
        for name in sorted(OUTPUT_FORMATS)
        if OUTPUT_FORMATS[name].bits == 8
        for scale in ("static", "dynamic")
    ],
    "coefficients": [f"coefficients={kind}" for kind in _REDUCED],
    "tables": [f"angles=table,coefficients={kind}" for kind in ("fixed", *_REDUCED)],
    "angle-bits": [f"angle-bits={bits}" for bits in (16, 12, 10, 9, 8, 6)],
}
GROUPS["all"] = [text for group in GROUPS.values() for text in group]


def parse_formats(formats: str | Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each format's options, by its text. A format is ``OPTION=VALUE,...``, or a group's name."""
    listed = [formats] if isinstance(formats, str) else formats
    return {
        text: dict(map(_setting, text.split(",")))
        for entry in map(str, listed)
        for text in GROUPS.get(entry, [entry])
    }


def _setting(text: str) -> tuple[str, Any]:
    flag, _, value = (part.strip() for part in text.partition("="))
    name = flag.replace("-", "_")
    kind = HARDWARE_OPTIONS[name].type if name in HARDWARE_OPTIONS else None
    if kind is bool and value.lower() in _SWITCHES:
        return name, _SWITCHES[value.lower()]
    if not value or kind in (None, bool):
        raise RopeError(
            f"cannot read the format {text[:80]!r}; give a core's options, as in data=bf16 or "
            f"angles=table,coefficients=int8,qk-norm, or one of {', '.join(GROUPS)}"
        )
    if kind == float | None:
        with suppress(ValueError):  # The core refuses what is not a number.
            return name, float(value)
    return name, int(value) if value.isdecimal() and len(value) < 10 else value
