"""The connections of a block RAM, which every family's cell takes in the same form."""

from dataclasses import dataclass

import numpy as np
from amaranth import Const, Signal, Value
from numpy.typing import NDArray

__all__ = ["LOW", "Bits", "RamPins", "init_words"]

type Bits = NDArray[np.uint8]  # [depth, width]

LOW = Const(0, 1)


@dataclass(frozen=True, kw_only=True)
class RamPins:
    """One block's connections. Data and addresses have exactly the chosen shape's widths.

    Inputs are lists of bits, lowest first. Amaranth would work through a whole concatenation for
    each pin that is sliced from it, and a table can have thousands of blocks.
    """

    en: Value
    read_address: list[Value]
    read_data: Signal
    write_enable: Value
    write_address: list[Value]
    write_data: list[Value]


def init_words(bits: Bits) -> list[Const]:
    """Each row of bits as a parameter's value."""
    packed = np.packbits(bits, axis=1, bitorder="little")
    return [Const(int.from_bytes(row.tobytes(), "little"), bits.shape[1]) for row in packed]
