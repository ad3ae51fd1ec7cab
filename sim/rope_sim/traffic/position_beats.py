"""Position beats as NumPy records, in the layout that `rope_hdl.interface.position_beat` gives."""

import operator
from collections.abc import Iterable
from functools import cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rope_hdl.arithmetic.conversion import SCALE_EXPONENTS
from rope_hdl.config import CoreConfig
from rope_hdl.errors import RopeError
from rope_hdl.interface.position_beat import PositionLayout
from rope_sim.traffic.wire import from_ints

__all__ = [
    "AXES_GIVEN",
    "BYPASS",
    "KEY_WEIGHTS",
    "LOAD_WEIGHTS",
    "POSITION_RANGE",
    "SCALE_LIMITS",
    "PositionBeat",
    "checked_scale",
    "position_dtype",
    "position_records",
    "usable_scales",
]

_FIELDS = PositionLayout(weighted=True).fields

# These are masks for a record's `flags`.
BYPASS, AXES_GIVEN, KEY_WEIGHTS, LOAD_WEIGHTS = (
    1 << _FIELDS[name].offset % 8
    for name in ("bypass", "axes_given", "key_weights", "load_weights")
)
POSITION_RANGE = np.iinfo(f"int{_FIELDS['position'].bits}")
SCALE_LIMITS = 2.0**SCALE_EXPONENTS.start, 2.0**SCALE_EXPONENTS.stop  # The second is too large.


def usable_scales(scales: Any) -> NDArray[np.bool_]:
    """Which of these FP32 numbers a core honours as a static scale."""
    return (scales >= SCALE_LIMITS[0]) & (scales < SCALE_LIMITS[1])


def checked_scale(config: CoreConfig, scale: float) -> np.float32:
    """The FP32 number that this core is sent for ``scale``."""
    if not config.position_beat.scaled:
        raise RopeError("only a core with --quantize static takes a scale")
    fits = isinstance(scale, Real) and 0 < scale < SCALE_LIMITS[1]
    if fits and usable_scales(sent := np.float32(scale)):
        return sent
    raise RopeError(
        f"the scale must be a number from 2^{SCALE_EXPONENTS.start} to below "
        f"2^{SCALE_EXPONENTS.stop}, not {scale!r}"
    )


def position_dtype(config: CoreConfig) -> np.dtype[np.void]:
    """A record whose bytes are ``s_axis_pos_tdata``.

    Its fields have the layout's names, with two exceptions. Those narrower than a byte share the
    byte ``flags``, and the positions on the further axes make the array ``axes``.
    """
    return _record(config.position_beat)


def position_records(config: CoreConfig, words: Iterable[int]) -> NDArray[np.void]:
    """The records for these values of ``s_axis_pos_tdata``."""
    dtype = position_dtype(config)
    try:
        return from_ints(map(operator.index, words), 8 * dtype.itemsize).ravel().view(dtype)
    except OverflowError, TypeError:
        raise RopeError(
            f"this core's position beats are unsigned numbers of {8 * dtype.itemsize} bits: give a "
            "list of them, each made by position_beat"
        ) from None


@cache
def _record(layout: PositionLayout) -> np.dtype[np.void]:
    members: dict[str, tuple[Any, ...]] = {}
    for field in layout.fields.values():
        if field.bits < 8:
            members["flags"] = ("u1",)
        elif not field.name.startswith("axis_"):
            kind = "f" if field.name == "scale" else "i" if field.signed else "u"
            members[field.name] = (f"<{kind}{field.bits // 8}",)
        if field.name == "further":
            members["axes"] = (*members["position"], (layout.axes - 1,))
    return np.dtype([(name, *member) for name, member in members.items()])


class PositionBeat(NamedTuple):
    """One transfer on the position stream: the next ``vectors`` vectors are at ``position``.

    ``further`` more positions follow, each one higher and with as many vectors. ``axes`` holds the
    positions on the axes after the first, or nothing if they share the first's. ``scale`` is for a
    core with a static scale, where None is 1. The last two are for a core with a norm.
    """

    position: int
    vectors: int = 1
    profile: int = 0
    bypass: bool = False
    further: int = 0
    axes: tuple[int, ...] = ()
    scale: float | None = None
    key_weights: bool = False
    load_weights: bool = False

    def record(self, config: CoreConfig) -> NDArray[np.void]:
        others = config.spec.axes - 1
        if len(self.axes) not in (0, others):
            raise RopeError(f"this core takes {others} further axes, not {len(self.axes)}")
        record = np.zeros((), position_dtype(config))
        weights = KEY_WEIGHTS * bool(self.key_weights) | LOAD_WEIGHTS * bool(self.load_weights)
        if weights and not config.position_beat.weighted:
            raise RopeError("only a core with --qk-norm has weights to choose or to load")
        record["flags"] = BYPASS * self.bypass | AXES_GIVEN * bool(self.axes) | weights
        if self.scale is not None or config.position_beat.scaled:
            record["scale"] = checked_scale(config, 1.0 if self.scale is None else self.scale)
        numbers = ("position", "vectors", "profile", "further")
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
