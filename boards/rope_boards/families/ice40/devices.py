"""The iCE40 parts."""

from dataclasses import replace

from rope_boards.families.ice40.pll import PLL
from rope_boards.hardware.devices import Device, Rating

__all__ = ["DEVICES", "HX1K", "HX8K", "LP8K", "UP5K"]

# The eight cells of a tile share one clock enable and one reset, and in a full chip nextpnr finds
# no tile for a rare pair of them. So such builds make the rare ones of logic.
_FEWER_CONTROL_SETS = (
    "dfflegalize -cell $_DFF_?_ 0 -cell $_DFFE_?P_ 0 -cell $_SDFF_?P?_ 0 -cell $_SDFFCE_?P?P_ 0 "
    "-mince 60 -minsrst 30"
)

UP5K = Device(
    name="up5k",
    target="ice40",
    arguments=("--up5k", "--package", "sg48"),
    # The rating is in FPGA-DS-02008, table 4.17.
    rating=Rating(50.0, "Lattice's rating of the DSP block without its pipeline register", 40.0),
    pll=PLL,
    luts=5280,
    dsps=8,
    rams=30,
    spare_ram=True,
    fewer_control_sets=_FEWER_CONTROL_SETS,
)


# The data sheet of the HX and LP parts (FPGA-DS-02029) rates the global clock network and the
# PLL's output of both at 275 MHz. It gives the block RAM 403 MHz on an HX, and 240 MHz on an LP.
_HX = Rating(275.0, "Lattice's rating of the global clock network and the PLL", safe_mhz=80.0)
_LP = Rating(240.0, "Lattice's figure for the block RAM", safe_mhz=55.0)


def _without_dsps(name: str, package: str, rating: Rating, *, luts: int, rams: int) -> Device:
    return Device(
        name=name,
        target="ice40",
        arguments=(f"--{name}", "--package", package),
        rating=rating,
        pll=PLL,
        luts=luts,
        dsps=0,
        rams=rams,
        fewer_control_sets=_FEWER_CONTROL_SETS,
    )


HX1K = replace(_without_dsps("hx1k", "tq144", _HX, luts=1280, rams=16), small=True)
HX8K = _without_dsps("hx8k", "ct256", _HX, luts=7680, rams=32)
LP8K = _without_dsps("lp8k", "cm81", _LP, luts=7680, rams=32)

DEVICES = (UP5K, HX1K, HX8K, LP8K)
