"""Every choice between two forms of a block that is made for the sake of clock or area."""

from dataclasses import dataclass

from rope_hdl.config import CoreConfig
from rope_hdl.formats import IntegerFormat
from rope_hdl.plan.folding import folding

__all__ = ["FLAGS_A_CYCLE", "Timing", "timing"]

FLAGS_A_CYCLE = 4  # How many lanes' saturation flags one level of LUTs can combine.

_PIPELINED_POSITION_CYCLES = 4
_MOST_LANES_ON_ONE_RESET, _MOST_LANES_IN_ONE_REGION = 4, 8
_MOST_BITS_ZEROED_AT_ONCE = 128
_FEW_LANES = 2
_BLOCKS_IN_A_COLUMN = 5
_COUNTER_PART, _WHOLE_COUNTER = 11, 64


@dataclass(frozen=True, kw_only=True)
class Timing:
    """None of these changes a result."""

    # Cycles that the position decoder takes for a position. It is 1, at a lower clock, only where
    # a whole token has fewer beats than the pipelined decoder takes cycles.
    position_cycles: int
    # The position decoder's counters are cut into parts of this many bits, with registered carries
    # between them. Bit-serial cores, which are built to be small, leave them whole.
    counter_bits: int
    # Registers between a long command queue's level and the decoder. That path was measured to set
    # the clock of a core with few lanes. In a wider one, the wires to the DSP blocks are slower.
    room_cycles: int
    # Cycles that the issuer takes for a vector. It is 1 only for vectors of one beat.
    issue_cycles: int
    # Registers on the way from the sequencer to the columns, if they are several or wide.
    fanout_cycles: int
    # Registers between the lanes' saturation flags and the status, where there are many lanes.
    saturation_cycles: int
    # Whether the core is so large that its reset needs a register on the way to most blocks. That
    # is so with many lanes, and with lanes that do more than multiply short integers.
    late_reset: bool
    # Whether the core is so wide that wires across the chip set its clock. The pairing's RAM then
    # does not address the row cache's directly, and the core gains by a floorplan.
    spans_chip: bool
    # Whether a stall stops the lanes. Otherwise they drain into a ring of RAM.
    lanes_stall: bool
    # Whether the lanes convert, so that even one column covers much of the chip. Any such ring is
    # then in block RAM, each of a column's blocks has its own late reset, and the position counter
    # has its own copy of `s_axis_pos_tready`.
    long_lanes: bool
    # Whether area comes first. The core then has no RAM block that a few LUTs can replace, no
    # longer a command queue than it needs, and no register for a word that a RAM still holds.
    compact: bool

    @property
    def reset_copies(self) -> int:
        """Late resets for each column."""
        return _BLOCKS_IN_A_COLUMN if self.long_lanes else 1


def timing(config: CoreConfig, columns: int) -> Timing:
    long_tokens = config.token_cycles >= _PIPELINED_POSITION_CYCLES
    folded = folding(config)
    no_lane_dsps = folded is not None and (folded.bit_serial or config.dsps == 0)
    return Timing(
        position_cycles=_PIPELINED_POSITION_CYCLES if long_tokens else 1,
        counter_bits=_WHOLE_COUNTER if folded and folded.bit_serial else _COUNTER_PART,
        room_cycles=int(long_tokens and config.lanes <= _FEW_LANES),
        issue_cycles=min(config.beats * config.fold, 2),
        fanout_cycles=int(columns > 1 or config.input_beat_bits > _MOST_BITS_ZEROED_AT_ONCE),
        saturation_cycles=int(config.lanes > FLAGS_A_CYCLE),
        late_reset=config.lanes > _MOST_LANES_ON_ONE_RESET or not _has_plain_lanes(config),
        spans_chip=config.lanes > _MOST_LANES_IN_ONE_REGION,
        lanes_stall=config.family.dsp.can_stall or no_lane_dsps,
        long_lanes=not config.conversion.direct,
        compact=folded is not None,
    )


def _has_plain_lanes(config: CoreConfig) -> bool:
    """Whether the lanes only turn short integers into integers, and so take little logic."""
    return config.conversion.direct and isinstance(config.input_format, IntegerFormat)
