"""The words that pass between the core's blocks, and the three protocols that carry them.

A *stream* has ``valid`` and ``ready``, and keeps AXI's rules. A *flow* has ``valid`` alone: its
stages all move or all stop, under a common enable ``en``. A *push* port gives one-cycle pulses, and
only after it has seen that there is room.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from amaranth import Format, Shape, Value, signed, unsigned
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic import Arithmetic
from rope_hdl.interface.position_beat import MAX_VECTORS, PositionLayout
from rope_hdl.interface.side_streams import SideStream
from rope_hdl.plan import StreamPlan

__all__ = [
    "Bundle",
    "Flow",
    "Push",
    "Settings",
    "Stream",
    "beat_layout",
    "coefficient_shape",
    "command_layout",
    "command_push",
    "flow",
    "grant_stream",
    "position_layout",
    "row_key",
    "side_signatures",
    "tag_layout",
]

# Amaranth makes an interface's attributes at run time, so these names are for the reader alone.
type Stream = Any
type Flow = Any
type Push = Any
type Bundle = Any  # Wires with no handshake.
type Settings = Mapping[str, int]  # See `Conversion.settings`.
type _Layout = Any  # A `data.StructLayout`, which type checkers do not take for a shape.


class _Array(data.ArrayLayout):
    """An array whose elements get no wires of their own.

    Amaranth would name one ``x[1]``, which Yosys's ABC9 step takes for bit 1 of ``x``, and crashes.
    """

    def format(self, value: Any, format_spec: str) -> Format:
        return Format("{}", Value.cast(value))


def position_layout(widths: Arithmetic) -> _Layout:
    """``s_axis_pos_tdata``."""
    fields = PositionLayout.of(widths).fields.values()
    return data.StructLayout({field.name: Shape(field.bits, field.signed) for field in fields})


def beat_layout(element_bits: int, lanes: int, user_bits: int) -> _Layout:
    """One beat of the input or output stream, or a column's part of it."""
    elements = _Array(signed(element_bits), 2 * lanes)
    return data.StructLayout({"elements": elements, "last": 1, "user": user_bits})


def side_signatures(streams: Iterable[SideStream]) -> dict[str, wiring.Member]:
    """A member for each side stream, under its name. The payload is its ``tdata``."""
    return {each.name: In(stream.Signature(unsigned(each.bits))) for each in streams}


def row_key(widths: Arithmetic) -> _Layout:
    """All that a row of coefficients depends on."""
    positions = _Array(signed(widths.position_bits), widths.spec.axes)
    return data.StructLayout({"positions": positions, "profile": range(len(widths.spec.profiles))})


def command_layout(settings: Settings) -> _Layout:
    """What the data side needs to know about one position.

    ``single`` is ``vectors == 1``, and ``new_row`` says that the position's coefficients are in the
    row cache's next bank.
    """
    flags = dict.fromkeys(("single", "new_row", "bypass", "bad"), 1)
    return data.StructLayout({"vectors": MAX_VECTORS.bit_length(), **flags, **settings})


def command_push(settings: Settings) -> wiring.Signature:
    command = command_layout(settings)
    return wiring.Signature({"room": In(1), "push": Out(1), "command": Out(command)})


def grant_stream(banks: int, settings: Settings) -> stream.Signature:
    """A grant lets one vector enter. Its row is in ``bank``, unless it is copied or zeroed."""
    grant: _Layout = data.StructLayout({"bank": range(banks), "bypass": 1, "bad": 1, **settings})
    return stream.Signature(grant)


def tag_layout(streams: StreamPlan, banks: int | None = None) -> _Layout:
    """What travels beside a beat: its sideband, and whether to copy it. Until it has been rotated,
    it also has its row cache bank and its vector's settings."""
    fields: dict[str, Any] = {"last": 1, "user": streams.user_bits, "copy": 1}
    unused = {} if banks is None else {"bank": range(banks), **streams.settings}
    return data.StructLayout(fields | unused)


def coefficient_shape(widths: Arithmetic) -> Shape:
    """Two's complement, or a sign bit above a magnitude."""
    return (unsigned if widths.encoding.sign_magnitude else signed)(widths.coefficient_width)


def flow(element: Shape, count: int, tag: Any) -> wiring.Signature:
    """Beats of ``count`` elements inside the pipeline."""
    return wiring.Signature(
        {"valid": Out(1), "elements": Out(element).array(count), "tag": Out(tag)}
    )
