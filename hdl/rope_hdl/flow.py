"""The words that pass between the core's blocks."""

from typing import Any

from amaranth import Format, Shape, Value, signed, unsigned
from amaranth.lib import data, wiring
from amaranth.lib.wiring import Out

from rope_hdl.config import CoreConfig, Target

__all__ = [
    "COMMAND",
    "beat_layout",
    "coefficient_shape",
    "flow",
    "position_layout",
    "row_key",
    "tag_layout",
]

# A `data.StructLayout`. Type checkers cannot tell that one is a shape.
_Layout = Any

# What the data side needs to know about one position. `single` is `vectors == 1`.
COMMAND: _Layout = data.StructLayout(
    {"vectors": 16, "single": 1, "new_row": 1, "bypass": 1, "bad": 1}
)


class _Array(data.ArrayLayout):
    """An array whose elements get no wires of their own.

    Amaranth would name one ``x[1]``, which Yosys's ABC9 step takes for bit 1 of ``x``, and crashes.
    """

    def format(self, value: Any, format_spec: str) -> Format:
        return Format("{}", Value.cast(value))


def position_layout(config: CoreConfig) -> _Layout:
    """``s_axis_pos_tdata``."""
    return data.StructLayout({
        "position": signed(32),
        "vectors": 16,
        "profile": 8,
        "bypass": 1,
        "axes_given": 1,
        "reserved": 6,
        "further": 32,
        "axes": _Array(signed(32), config.spec.axes - 1),
    })  # fmt: skip


def beat_layout(config: CoreConfig, element_bits: int, lanes: int) -> _Layout:
    """One beat of the input or output stream, or a column's part of it."""
    elements = _Array(signed(element_bits), 2 * lanes)
    return data.StructLayout({"elements": elements, "last": 1, "user": config.user_bits})


def row_key(config: CoreConfig) -> _Layout:
    """All that a row of coefficients depends on."""
    positions = _Array(signed(config.position_bits), config.spec.axes)
    return data.StructLayout({"positions": positions, "profile": range(len(config.spec.profiles))})


def tag_layout(config: CoreConfig, banks: int | None = None) -> _Layout:
    """What travels beside a beat: its sideband, whether to copy it, and its row cache bank."""
    fields: dict[str, Any] = {"last": 1, "user": config.user_bits, "copy": 1}
    return data.StructLayout(fields if banks is None else {**fields, "bank": range(banks)})


def coefficient_shape(config: CoreConfig) -> Shape:
    """Two's complement; or on the iCE40, whose DSP applies signs free, a sign over a magnitude."""
    width = 1 + config.amplifies + config.coefficient_bits
    return unsigned(width) if config.target is Target.ICE40 else signed(width)


def flow(element: Shape, count: int, tag: Any) -> wiring.Signature:
    """Beats inside the pipeline. There is no ``ready``: a common enable stops every stage."""
    return wiring.Signature(
        {"valid": Out(1), "elements": Out(element).array(count), "tag": Out(tag)}
    )
