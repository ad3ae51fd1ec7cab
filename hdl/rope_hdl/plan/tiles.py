"""How a product is cut into *tiles*, each of which fits one DSP block."""

from dataclasses import dataclass
from itertools import pairwise, permutations, starmap

from rope_hdl.families import Family

__all__ = ["ProductSize", "Tile", "dsp_tiles", "tiles"]

# A tile that fills less than this part of a DSP block is a sliver, and is always made of logic.
_SLIVER = 1 / 4


@dataclass(frozen=True)
class ProductSize:
    """The operands' widths. Where only the product's low bits are wanted, ``kept`` counts them."""

    a: int
    b: int
    kept: int | None = None
    signs: tuple[bool, bool] = (False, False)  # Which operands are signed.

    @property
    def bits(self) -> int:
        return min(self.a + self.b, self.kept or self.a + self.b)

    @property
    def whole(self) -> Tile:
        return self.tile(range(self.a), range(self.b))

    def tile(self, a: range, b: range) -> Tile:
        """The product of these bits, less those that cannot reach a bit that is wanted."""
        bits = max(self.bits - a.start - b.start, 0)
        return Tile(a[:bits], b[:bits], min(bits, len(a) + len(b)))


@dataclass(frozen=True)
class Tile:
    """The product of some bits of each operand, of which the low ``bits`` are wanted."""

    a: range
    b: range
    bits: int

    @property
    def offset(self) -> int:
        return self.a.start + self.b.start

    @property
    def area(self) -> int:
        """How many one-bit products it adds up. Made of logic, each takes about one LUT."""
        return sum(min(len(self.a), self.bits - row) for row in range(len(self.b)))


def tiles(family: Family, size: ProductSize) -> list[Tile]:
    """All of a product's tiles, the largest first.

    What is left over of an operand goes at the top if the product's top is not wanted, since most
    of that tile then vanishes. Otherwise it goes at the bottom, where it has no sign.
    """
    spare, truncated = family.dsp.signed_only, size.bits < size.a + size.b

    def pieces(width: int, signed: bool, port: int) -> list[range]:
        """Only the top piece can have a sign. The others may have to leave the sign's pin spare."""
        most = port - spare
        top = max(width - (port if signed else most), 0)  # The lowest start of the top piece.
        cuts = range(most, top + most, most) if truncated else reversed(range(top, 0, -most))
        return list(starmap(range, pairwise([0, *cuts, width])))

    def cut(a_port: int, b_port: int) -> list[Tile]:
        rows, columns = pieces(size.a, size.signs[0], a_port), pieces(size.b, size.signs[1], b_port)
        every = [size.tile(a, b) for a in rows for b in columns]
        return sorted((tile for tile in every if tile.bits), key=lambda tile: -tile.area)

    # Either operand may go to the block's wider port.
    ways = starmap(cut, permutations(family.dsp.ports))
    return min(ways, key=lambda way: (len(way), way[-1].area))


def dsp_tiles(family: Family, size: ProductSize) -> list[Tile]:
    """The tiles that are worth a DSP block, the largest first."""
    first, *others = tiles(family, size)
    worthy = [first, *(t for t in others if t.area >= _SLIVER * family.dsp.operand_bits**2)]
    return [tile for tile in worthy if min(len(tile.a), len(tile.b)) > 1]
