"""Number formats. To add one for a vector's elements, give it a place in `FORMATS`."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from functools import partial
from typing import Concatenate

from rope_hdl.errors import RopeError
from rope_hdl.formats.coefficients import Coefficients
from rope_hdl.formats.floating import BF16, FP8_E4M3, FP8_E5M2, FP16, FP32, FloatFormat
from rope_hdl.formats.format import Format
from rope_hdl.formats.integer import IntegerFormat

__all__ = [
    "BF16",
    "FORMATS",
    "FP32",
    "OUTPUT_FORMATS",
    "Coefficients",
    "FloatFormat",
    "Format",
    "IntegerFormat",
    "by_kind",
    "find_format",
]


FORMATS: dict[str, Format] = {
    each.name: each for each in (*map(IntegerFormat.of, (16, 8, 24, 32)), BF16, FP16, FP32)
}
OUTPUT_FORMATS: Mapping[str, Format] = ChainMap(
    {each.name: each for each in (FP8_E4M3, FP8_E5M2)}, FORMATS
)


def find_format(name: str, option: str = "data", among: Mapping[str, Format] = FORMATS) -> Format:
    if not isinstance(name, str) or name not in among:
        raise RopeError(f"{option} must be one of {', '.join(among)}, not {name!r}")
    return among[name]


def by_kind[**Arguments, Result](
    fmt: Format,
    *,
    integer: Callable[Concatenate[IntegerFormat, Arguments], Result],
    floating: Callable[Concatenate[FloatFormat, Arguments], Result],
) -> Callable[Arguments, Result]:
    """The function for this kind of format, with the format filled in as its first argument.

    Software that treats the kinds differently chooses here. A further kind would be a further
    keyword, and the type checker would then list every place that must handle it.
    """
    if isinstance(fmt, IntegerFormat):
        return partial(integer, fmt)
    if isinstance(fmt, FloatFormat):
        return partial(floating, fmt)
    raise TypeError(f"{fmt.name} is of no known kind of format")
