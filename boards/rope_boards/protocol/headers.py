"""Between a record's header and the position beat that it stands for."""

from collections.abc import Sequence

from rope_boards.protocol.frames import RECORD_VECTORS, Sizes

__all__ = ["header_of", "position_beat_of"]


def header_of(sizes: Sizes, beat: int, rows: Sequence[bool]) -> bytes:
    """``beat`` is ``s_axis_pos_tdata``, and ``rows`` says which side streams' rows follow."""
    layout = sizes.config.position_beat.fields
    values = {name: _bits(beat, field.offset, field.bits) for name, field in layout.items()}
    header = bytes([values["profile"] % (1 << sizes.profile_bits) << 4 | values["vectors"]])
    for name, field in sizes.fields.items():
        header += _bits(values[name], 0, 8 * field.size).to_bytes(field.size, "little")
    return header + bytes([sum(row << n for n, row in enumerate(rows))] if rows else [])


def position_beat_of(sizes: Sizes, header: int) -> int:
    """The ``s_axis_pos_tdata`` that a board makes of these bits."""
    layout = sizes.config.position_beat.fields
    values = {
        "vectors": header & RECORD_VECTORS,
        "profile": _bits(header, 4, sizes.profile_bits),
        "axes_given": 1,
    }
    for name, field in sizes.fields.items():
        sign = layout[name].signed << (field.bits - 1)
        values[name] = (_bits(header, 8 * field.offset, field.bits) ^ sign) - sign
    return sum(_bits(v, 0, layout[name].bits) << layout[name].offset for name, v in values.items())


def _bits(word: int, offset: int, count: int) -> int:
    return (word >> offset) % (1 << count)
