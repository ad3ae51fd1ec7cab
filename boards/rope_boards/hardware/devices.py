"""A chip that can be placed and routed, and the clock that it is rated for."""

from dataclasses import dataclass

from rope_boards.hardware.pll import Pll

__all__ = ["Device", "Rating"]


@dataclass(frozen=True)
class Rating:
    """The fastest clock that a chip's hard blocks allow, which nextpnr does not check.

    ``safe_mhz`` is what `fit` assumes before anything is routed. It is below what cores reach.
    """

    mhz: float
    basis: str
    safe_mhz: float


@dataclass(frozen=True, kw_only=True)
class Device:
    """``target`` names the chip's family, and ``luts`` counts nextpnr's logic cells."""

    name: str
    target: str
    arguments: tuple[str, ...]  # These name the chip and its package to nextpnr.
    rating: Rating
    pll: Pll
    luts: int
    dsps: int
    rams: int
    spare_ram: bool = False  # The chip has a RAM that no core can use, and the link can.
    # A Yosys command that makes rare clock enables and resets of logic, for a design that fills the
    # chip. A `small` chip is filled by any core.
    fewer_control_sets: str = ""
    small: bool = False
