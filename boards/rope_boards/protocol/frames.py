"""What host and board say to each other. Both ends take their constants from here.

A frame is its contents and their CRC-32, escaped and ended as in SLIP (RFC 1055)::

    request:  tag (4 bytes), command, body
    reply:    tag (4 bytes), command, body, status
"""

from dataclasses import dataclass
from enum import IntEnum, IntFlag
from functools import cached_property
from typing import NamedTuple

from rope_hdl.config import CoreConfig
from rope_hdl.interface.position_beat import PositionLayout

__all__ = [
    "BUFFER_BYTES",
    "CRC_BYTES",
    "DEFAULT_BAUD",
    "MOST_IN_FLIGHT",
    "RECORD_VECTORS",
    "SLOWEST_BAUD",
    "TAG_BYTES",
    "Command",
    "HeaderField",
    "Sizes",
    "Status",
]

DEFAULT_BAUD = 1_000_000
SLOWEST_BAUD = 9600
BUFFER_BYTES = 4096  # Requests wait in the board's buffer.
MOST_IN_FLIGHT = BUFFER_BYTES - 2  # The buffer is a ring, which always has a gap.
TAG_BYTES = 4
CRC_BYTES = 4
RECORD_VECTORS = 15


class Command(IntEnum):
    INFO = 1  # The reply's body is an `Identity`.
    SELF_TEST = 2  # This runs the self-test again.
    ROTATE = 3  # The request's body is records, and the reply's is their vectors, rotated.


class Status(IntFlag):
    PASSED = 1  # The last self-test passed.
    SATURATED = 2  # An output in this reply saturated.
    STUCK = 4  # The core stopped or its clock was lost: in the self-test, or in this request.


class HeaderField(NamedTuple):
    """The board looks at the low ``bits`` of these ``size`` bytes."""

    offset: int
    size: int
    bits: int


@dataclass(frozen=True)
class Sizes:
    """Lengths in bytes. A record is a header, any rows of side streams, and then its vectors.

    The header's first byte has the number of vectors in its low half and the profile in its high
    half. The `fields` follow. In a core with side streams, a last byte has a bit for each stream,
    which says that the record has a row for it. Everything is little-endian.
    """

    config: CoreConfig

    @cached_property
    def fields(self) -> dict[str, HeaderField]:
        """The position beat's fields that follow a header's first byte, by name.

        They are a signed position for each axis, unless the angles are given, and then those that
        only some cores have. The board ties off the rest.
        """
        widths, beat = self.config.arithmetic, self.config.position_beat
        common = PositionLayout(beat.axes).fields
        axes = [] if widths.angles_given else [f.name for f in common.values() if f.signed]
        sent = dict.fromkeys(axes, widths.position_bits)
        sent |= {name: field.bits for name, field in beat.fields.items() if name not in common}
        fields, offset = {}, 1
        for name, bits in sent.items():
            fields[name] = HeaderField(offset, -(-bits // 8), bits)
            offset += fields[name].size
        return fields

    @property
    def header(self) -> int:
        return 1 + sum(field.size for field in self.fields.values()) + bool(self.rows)

    @property
    def rows(self) -> list[int]:
        """A row of each side stream, in whole beats."""
        return [side.row_beats * side.bits // 8 for side in self.config.side_streams]

    @property
    def beat_in(self) -> int:
        return self.config.input_beat_bits // 8

    @property
    def beat_out(self) -> int:
        """``m_axis_tdata``, and then any exponent."""
        config = self.config
        return (config.output_beat_bits + config.output_user_bits - config.user_bits) // 8

    @property
    def vector_in(self) -> int:
        return self.beat_in * self.config.beats

    @property
    def vector_out(self) -> int:
        return self.beat_out * self.config.beats

    @property
    def least_request(self) -> int:
        """What a request for one vector takes of the board's buffer."""
        return TAG_BYTES + 1 + self.header + sum(self.rows) + self.vector_in + CRC_BYTES

    @property
    def profile_bits(self) -> int:
        """The bits of the header's profile that the board looks at."""
        if self.config.arithmetic.angles_given:
            return 0
        return (len(self.config.spec.profiles) - 1).bit_length()
