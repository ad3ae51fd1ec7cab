"""The layout of ``s_axis_pos_tdata``. The gateware, the drivers and the datasheet all read it."""

from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, Self

from rope_hdl.arithmetic import Arithmetic

__all__ = ["MAX_VECTORS", "Field", "PositionLayout"]

_VECTOR_BITS = 16
MAX_VECTORS = (1 << _VECTOR_BITS) - 1  # To one position.


class Field(NamedTuple):
    name: str
    offset: int
    bits: int
    signed: bool
    meaning: str


@dataclass(frozen=True)
class PositionLayout:
    """The beats of a core with so many position ``axes``.

    Those of a ``scaled`` core have a static scale, and those of a ``weighted`` one choose and load
    the norm's weights.
    """

    axes: int = 1
    scaled: bool = False
    weighted: bool = False

    @classmethod
    def of(cls, widths: Arithmetic) -> Self:
        conversion = widths.conversion
        return cls(widths.spec.axes, bool(conversion.scale_bits), conversion.normalises)

    @property
    def fields(self) -> dict[str, Field]:
        """By name, from bit 0 up."""
        weights = [
            ("key_weights", 1, False, "normalise with K's weights; if 0, with Q's"),
            ("load_weights", 1, False, "first replace those weights, from s_axis_weight"),
        ] * self.weighted
        axes = range(1, self.axes)
        rows = [
            ("position", 32, True, "the position, signed"),
            ("vectors", _VECTOR_BITS, False, "how many vectors have it; a beat with 0 is dropped"),
            ("profile", 8, False, "the profile"),
            ("bypass", 1, False, "copy these vectors, whatever the position and the profile"),
            ("axes_given", 1, False, "any further axes are given; if 0, all have the position"),
            *weights,
            ("reserved", 6 - len(weights), False, "zero"),
            ("further", 32, False, "how many further positions follow, each one higher"),
            *((f"axis_{n}", 32, True, f"the position on axis {n}, signed") for n in axes),
            *[("scale", 32, False, "the outputs' scale, as an FP32 number")] * self.scaled,
        ]
        offsets = accumulate((bits for _, bits, *_ in rows), initial=0)
        return {
            name: Field(name, offset, bits, signed, meaning)
            for (name, bits, signed, meaning), offset in zip(rows, offsets, strict=False)
        }

    @property
    def bits(self) -> int:
        return sum(field.bits for field in self.fields.values())
