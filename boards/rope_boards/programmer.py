"""Loads a bitstream with the user's own programmer, by amaranth-boards' command for the board."""

import os
import shutil
from pathlib import Path
from subprocess import CalledProcessError

from amaranth.build.run import LocalBuildProducts

from rope_boards.table import Board
from rope_hdl.errors import CheckFailed, RopeError

__all__ = ["check_programmer", "load"]

# amaranth-boards takes a programmer's path from these variables.
_VARIABLES = {
    "iceprog": "ICEPROG",
    "openFPGALoader": "OPENFPGALOADER",
    "dfu-util": "DFU_UTIL",
    "openocd": "OPENOCD",
}


def check_programmer(board: Board) -> None:
    """Raise `RopeError` unless the board's programmer is installed."""
    variable = _VARIABLES.get(board.programmer, "")
    if not shutil.which(tool := os.environ.get(variable, board.programmer)):
        raise RopeError(
            f"programming the {board.title} takes {board.programmer}, and {tool!r} is not a "
            f"program here: put it on PATH{f' or set {variable} to its path' * bool(variable)}, "
            "or leave out --program"
        )


def load(board: Board, folder: Path) -> None:
    """Load the board's bitstream from ``folder``. The programmer prints for itself."""
    try:
        board.new_platform().toolchain_program(LocalBuildProducts(folder), board.name)
    except CalledProcessError as error:
        raise CheckFailed(
            f"{board.programmer} failed with status {error.returncode}: check the cable, and that "
            f"you may use the USB device. The bitstream is in {folder}"
        ) from None
