"""The chip families that can be placed and routed.

To add one, write its package and name it in `PACKAGES`. The package's module ``devices`` has its
``DEVICES``, and its module ``backend`` has its ``BACKEND``. The two are apart so that a host can
list the boards without loading any gateware.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from rope_boards.hardware.devices import Device
from rope_hdl.errors import RopeError

if TYPE_CHECKING:
    from rope_boards.families.backend import Backend

__all__ = ["PACKAGES", "all_devices", "find_backend"]

# The keys are values of --target.
PACKAGES = {"ice40": "rope_boards.families.ice40", "ecp5": "rope_boards.families.ecp5"}


def all_devices() -> Iterator[Device]:
    for package in PACKAGES.values():
        yield from import_module(f"{package}.devices").DEVICES


def find_backend(target: str) -> Backend:
    if target not in PACKAGES:
        raise RopeError(f"place and route is for {' and '.join(sorted(PACKAGES))}, not {target}")
    return import_module(f"{PACKAGES[target]}.backend").BACKEND
