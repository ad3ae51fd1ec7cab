"""The boards. Pins, packages and programmer commands come from amaranth-boards."""

from dataclasses import dataclass
from enum import Enum, auto
from importlib import import_module
from typing import Any

from rope_boards.devices import DEVICES, Device
from rope_hdl.errors import RopeError

__all__ = ["BOARDS", "Board", "Oscillator", "find_board"]


class Oscillator(Enum):
    """How the reference clock reaches the PLL."""

    PIN = auto()  # An ordinary input.
    PLL_PAD = auto()  # The UP5K's pin 35, whose input path the PLL takes over.
    INTERNAL = auto()  # The UP5K's RC oscillator, divided to 12 MHz.


@dataclass(frozen=True, kw_only=True)
class Board:
    """``clock`` and ``leds`` name resources of the amaranth-boards class ``platform``.

    ``leds`` is the pass LED and the fail LED, each as ``name:number`` or ``name:number:colour``.
    ``serial`` says that resource ``uart`` leads to a USB serial port.
    """

    name: str
    title: str
    platform: str
    device: Device
    clock: str
    mhz: float
    oscillator: Oscillator = Oscillator.PIN
    leds: tuple[str, str]
    serial: bool = True
    programmer: str
    uart_on_flash: bool = False  # The serial port shares the flash's clock and data pins.

    @property
    def tolerance(self) -> float:
        """How far off the oscillator may be. The internal one is good to 10% from 0 to 85 °C."""
        return 0.1 if self.oscillator is Oscillator.INTERNAL else 0.0

    def new_platform(self) -> Any:
        module, name = self.platform.split(".")
        return getattr(import_module(f"amaranth_boards.{module}"), name)()


_RGB = ("rgb_led:0:g", "rgb_led:0:r")
_GREEN_RED = ("led_g:0", "led_r:0")
_FIRST_TWO = ("led:0", "led:1")

_TABLE = (
    Board(
        name="icebreaker",
        title="iCEBreaker",
        platform="icebreaker.ICEBreakerPlatform",
        device=DEVICES["up5k"],
        clock="clk12",
        mhz=12,
        oscillator=Oscillator.PLL_PAD,
        leds=_GREEN_RED,
        programmer="iceprog",
    ),
    Board(
        name="upduino-v3",
        title="UPduino v3",
        platform="upduino_v3.UpduinoV3Platform",
        device=DEVICES["up5k"],
        clock="SB_HFOSC",
        mhz=12,
        oscillator=Oscillator.INTERNAL,
        leds=_RGB,
        serial=False,  # No UART works from a clock that may be 10% off.
        programmer="iceprog",
    ),
    Board(
        name="upduino-v3-osc",
        title="UPduino v3 with its OSC jumper closed",
        platform="upduino_v3.UpduinoV3Platform",
        device=DEVICES["up5k"],
        clock="clk12",
        mhz=12,
        leds=_RGB,
        programmer="iceprog",
        uart_on_flash=True,
    ),
    Board(
        name="icesugar",
        title="iCESugar",
        platform="icesugar.ICESugarPlatform",
        device=DEVICES["up5k"],
        clock="clk12",
        mhz=12,
        oscillator=Oscillator.PLL_PAD,
        leds=_GREEN_RED,
        programmer="icesprog",
    ),
    *(
        Board(
            name=f"ulx3s-{size}f",
            title=f"ULX3S {size}F",
            platform=f"ulx3s.ULX3S_{size}F_Platform",
            device=DEVICES[f"ecp5-{size}f"],
            clock="clk25",
            mhz=25,
            leds=_FIRST_TWO,
            programmer="openFPGALoader",
        )
        for size in (12, 25, 45, 85)
    ),
    *(
        Board(
            name=f"orangecrab-{size}f",
            title=f"OrangeCrab r0.2 {size}F",
            platform=f"orangecrab_r0_2.OrangeCrabR0_2_{size}FPlatform",
            device=DEVICES[f"ecp5-{size}f"],
            clock="clk",
            mhz=48,
            leds=_RGB,
            serial=False,
            programmer="dfu-util",
        )
        for size in (25, 85)
    ),
    *(
        Board(
            name=f"ecpix5-{size}f",
            title=f"ECPIX-5 {size}F",
            platform=f"ecpix5.ECPIX5{size}Platform",
            device=DEVICES[f"ecp5-{size}f"],
            clock="clk100",
            mhz=100,
            leds=_RGB,
            programmer="openFPGALoader",
        )
        for size in (45, 85)
    ),
    Board(
        name="colorlight-5a-75b",
        title="Colorlight 5A-75B v7.0",
        platform="colorlight_5a75b_r7_0.Colorlight_5A75B_R70Platform",
        device=DEVICES["ecp5-25f"],
        clock="clk25",
        mhz=25,
        leds=("led:0", "led:0"),
        serial=False,  # Its `uart` is the pins of the one LED and the one button.
        programmer="openFPGALoader",
    ),
    Board(
        name="versa-ecp5",
        title="Versa ECP5",
        platform="versa_ecp5.VersaECP5Platform",
        device=DEVICES["ecp5-45f"],
        clock="clk100",
        mhz=100,
        leds=_FIRST_TWO,
        programmer="openocd",
    ),
)

BOARDS = {board.name: board for board in _TABLE}


def find_board(name: str) -> Board:
    if name not in BOARDS:
        raise RopeError(f"there is no board {name!r}; the choices are {', '.join(BOARDS)}")
    return BOARDS[name]
