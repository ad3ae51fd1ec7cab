"""Position beats as NumPy records, in the layout that `rope_hdl.interface.position_beat` gives."""

import operator
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rope_hdl.config import CoreConfig
from rope_hdl.errors import RopeError
from rope_hdl.interface.position_beat import PositionLayout
from rope_sim.traffic.wire import from_ints

__all__ = [
    "AXES_GIVEN",
    "BYPASS",
    "POSITION_RANGE",
    "PositionBeat",
    "position_dtype",
    "position_records",
]

_FIELDS = PositionLayout().fields

# These are masks for a record's `flags`.
BYPASS, AXES_GIVEN = (1 << _FIELDS[name].offset % 8 for name in ("bypass", "axes_given"))
POSITION_RANGE = np.iinfo(f"int{_FIELDS['position'].bits}")


def position_dtype(config: CoreConfig) -> np.dtype[np.void]:
    """A record whose bytes are ``s_axis_pos_tdata``.

    Its fields have the layout's names, with two exceptions. Those narrower than a byte share the
    byte ``flags``, and the positions on the further axes make the array ``axes``.
    """
    return _record(config.spec.axes)


def position_records(config: CoreConfig, words: Iterable[int]) -> NDArray[np.void]:
    """The records for these values of ``s_axis_pos_tdata``."""
    dtype = position_dtype(config)
    try:
        return from_ints(map(operator.index, words), 8 * dtype.itemsize).ravel().view(dtype)
    except (OverflowError, TypeError):
        raise RopeError(
            f"this core's position beats are unsigned numbers of {8 * dtype.itemsize} bits: give a "
            "list of them, each made by position_beat"
        ) from None


@cache
def _record(axes: int) -> np.dtype[np.void]:
    members: dict[str, tuple[Any, ...]] = {}
    for field in PositionLayout(axes).fields.values():
        if field.bits < 8:
            members["flags"] = ("u1",)
        elif not field.name.startswith("axis_"):
            members[field.name] = (f"<{'i' if field.signed else 'u'}{field.bits // 8}",)
    members["axes"] = (*members["position"], (axes - 1,))
    return np.dtype([(name, *member) for name, member in members.items()])


class PositionBeat(NamedTuple):
    """One transfer on the position stream: the next ``vectors`` vectors are at ``position``.

    ``further`` more positions follow, each one higher and with as many vectors. ``axes`` holds the
    positions on the axes after the first, or nothing if they share the first's.
    """

    position: int
    vectors: int = 1
    profile: int = 0
    bypass: bool = False
    further: int = 0
    axes: tuple[int, ...] = ()

    def record(self, config: CoreConfig) -> NDArray[np.void]:
        others = config.spec.axes - 1
        if len(self.axes) not in (0, others):
            raise RopeError(f"this core takes {others} further axes, not {len(self.axes)}")
        record = np.zeros((), position_dtype(config))
        record["flags"] = BYPASS * self.bypass | AXES_GIVEN * bool(self.axes)
        numbers = [name for name in self._fields if name not in ("bypass", "axes")]
        try:
            for name in numbers:
                record[name] = int(getattr(self, name))
            record["axes"] = [int(axis) for axis in self.axes] or 0
        except OverflowError:
            widths = ", ".join(f"{name} has {_FIELDS[name].bits} bits" for name in numbers)
            raise RopeError(f"{self} does not fit a position beat, where {widths}") from None
        return record

    def to_bytes(self, config: CoreConfig) -> bytes:
        return self.record(config).tobytes()

    def to_int(self, config: CoreConfig) -> int:
        return int.from_bytes(self.to_bytes(config), "little")
