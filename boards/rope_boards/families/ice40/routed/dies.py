"""Where the iCE40's three dies differ in their bitstreams. The places are IceStorm's."""

from dataclasses import dataclass

__all__ = ["DIES", "FAST_OSCILLATOR", "SLOW_OSCILLATOR", "Bit", "Die", "Tile", "pad_wire"]

type Tile = tuple[int, int]  # These are its column and row.
type Bit = tuple[int, int, int, int]  # These are the tile, and then the bit's row and column.

# The oscillators have wires of their own to a global buffer, and so no nets in the netlist.
FAST_OSCILLATOR, SLOW_OSCILLATOR = "n_fast", "n_slow"


def pad_wire(x: int, y: int, number: int) -> str:
    """A pad's input, which may also lead straight to a global buffer. A PLL takes over two: its
    output A is on pad 1 of its own tile, and its output B on pad 0 of the next."""
    return f"n_pad_{x}_{y}_{number}"


@dataclass(frozen=True, kw_only=True)
class Die:
    """``plls`` gives, for each PLL's tile, the five tiles that hold its settings.

    ``direct`` gives, for a global buffer's tile, the wire that can drive it without the routing,
    and the bit outside the tiles that selects that wire. ``ram_on`` is the level of the bit that
    powers a block RAM.
    """

    plls: dict[Tile, list[Tile]]
    direct: dict[Tile, tuple[str, tuple[int, int, int]]]
    ram_on: int = 1


# These go by iceunpack's names. The HX and LP parts of one size are the same die.
DIES = {
    "1k": Die(
        plls={(6, 0): [(0, y) for y in range(1, 6)]},
        direct={
            (7, 0): (pad_wire(13, 8, 1), (0, 330, 142)),
            (7, 17): (pad_wire(0, 8, 1), (0, 331, 142)),
            (13, 9): (pad_wire(7, 17, 0), (1, 330, 143)),
            (0, 9): (pad_wire(7, 0, 0), (1, 331, 143)),
            (6, 17): (pad_wire(0, 9, 0), (1, 330, 142)),
            (6, 0): (pad_wire(13, 9, 0), (1, 331, 142)),
            (0, 8): (pad_wire(6, 0, 1), (0, 330, 143)),
            (13, 8): (pad_wire(6, 17, 1), (0, 331, 143)),
        },
        ram_on=0,
    ),
    "5k": Die(
        plls={(12, 31): [(x, 31) for x in range(10, 15)]},
        direct={
            (19, 0): (pad_wire(12, 31, 1), (0, 691, 335)),
            (19, 31): (pad_wire(13, 31, 0), (1, 690, 175)),
            (12, 31): (FAST_OSCILLATOR, (1, 690, 174)),
            (12, 0): (SLOW_OSCILLATOR, (1, 691, 174)),
        },
    ),
    "8k": Die(
        plls={(16, y): [(x, y) for x in range(14, 19)] for y in (0, 33)},
        direct={
            (17, 0): (pad_wire(33, 16, 1), (0, 870, 270)),
            (17, 33): (pad_wire(0, 16, 1), (0, 871, 270)),
            (33, 17): (pad_wire(17, 33, 0), (1, 870, 271)),
            (0, 17): (pad_wire(17, 0, 0), (1, 871, 271)),
            (16, 33): (pad_wire(0, 17, 0), (1, 870, 270)),
            (16, 0): (pad_wire(33, 17, 0), (1, 871, 270)),
            (0, 16): (pad_wire(16, 0, 1), (0, 870, 271)),
            (33, 16): (pad_wire(16, 33, 1), (0, 871, 271)),
        },
    ),
}
