"""How a product that has time to spare is cut into digits, one for each cycle."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from rope_hdl.families import Family
from rope_hdl.plan.tiles import ProductSize, dsp_tiles

__all__ = ["Demand", "SerialPlan", "serial_plans"]


class Demand(NamedTuple):
    """So many multipliers of one size, each of which has ``interval`` cycles for a product."""

    size: ProductSize
    number: int
    interval: int
    takes_dsps: bool = True


@dataclass(frozen=True, kw_only=True)
class SerialPlan:
    """A product whose operand ``b`` is cut into ``digits``, and which takes ``dsps`` blocks."""

    size: ProductSize
    digits: int
    dsps: int

    @property
    def digit_product(self) -> ProductSize:
        """What is multiplied in each cycle."""
        if self.digits == 1:
            return self.size
        return replace(self.size, b=-(-self.size.b // self.digits), kept=None)

    @property
    def interval(self) -> int:
        """The fewest cycles between products. Several digits need one more, to clear their sum."""
        return self.digits + (self.digits > 1)


def serial_plans(family: Family, demand: Demand) -> list[SerialPlan]:
    """The cheapest way to make one of these multipliers with no DSP block, with one, and so on, up
    to as many as are of use."""
    size, _, interval, takes_dsps = demand

    def cut(unit: int, dsps: int) -> SerialPlan:
        units = -(-size.b // unit)
        units_in_a_digit = -(-units // max(interval - 1, 1))
        return SerialPlan(size=size, digits=-(-units // units_in_a_digit), dsps=dsps)

    # A digit takes the block's wider port if the other operand can do without it.
    (narrow, wide), spare = family.dsp.ports, family.dsp.signed_only
    block = (wide if size.a + (spare and not size.signs[0]) <= narrow else narrow) - spare
    most = len(dsp_tiles(family, cut(block, 0).digit_product)) if takes_dsps else 0
    return [cut(1, 0), *(cut(block, dsps) for dsps in range(1, most + 1))]
