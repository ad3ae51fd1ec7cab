"""The chips that can be placed and routed."""

from dataclasses import dataclass

from rope_hdl.config import Target

__all__ = ["CLOCK_LIMIT_MHZ", "DEVICES", "Device"]

# nextpnr does not check the ECP5 block RAM's minimum pulse width, which allows this at speed 6.
CLOCK_LIMIT_MHZ = {Target.ECP5: 212.0, Target.ICE40: float("inf")}


@dataclass(frozen=True, kw_only=True)
class Device:
    """``luts`` are nextpnr's TRELLIS_COMB on the ECP5, and logic cells on the iCE40."""

    name: str
    target: Target
    arguments: tuple[str, ...]  # For nextpnr.
    luts: int
    dsps: int
    rams: int


def _ecp5(size: int, package: str, luts: int, dsps: int, rams: int) -> Device:
    arguments = (f"--{size}k", "--package", package, "--speed", "6")
    return Device(
        name=f"ecp5-{size}f",
        target=Target.ECP5,
        arguments=arguments,
        luts=luts,
        dsps=dsps,
        rams=rams,
    )


_UP5K = ("--up5k", "--package", "sg48")

DEVICES = {
    device.name: device
    for device in (
        Device(name="up5k", target=Target.ICE40, arguments=_UP5K, luts=5280, dsps=8, rams=30),
        _ecp5(12, "CABGA256", 12_096, 28, 32),
        _ecp5(25, "CABGA256", 24_288, 28, 56),
        _ecp5(45, "CABGA381", 43_848, 72, 108),
        _ecp5(85, "CABGA381", 83_640, 156, 208),
    )
}
