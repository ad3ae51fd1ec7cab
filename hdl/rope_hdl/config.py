"""What the user asked for, checked. `plan` has what follows from it."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_hdl.arithmetic import Arithmetic
from rope_hdl.arithmetic.conversion import VECTOR_EXPONENT_BITS, Conversion, Quantize
from rope_hdl.errors import RopeError
from rope_hdl.families import Family, find_family
from rope_hdl.formats import OUTPUT_FORMATS, Coefficients, Format, find_format
from rope_hdl.interface.position_beat import MAX_VECTORS, PositionLayout
from rope_hdl.interface.reserved_names import check_module_name
from rope_hdl.interface.side_streams import SideStream, angle_stream, weight_stream
from rope_hdl.spec.rope import RopeSpec

__all__ = ["Angles", "CoreConfig", "Quantize"]

MAX_LANES = 32
MAX_FOLD = 256
MAX_USER_BITS = 64
MAX_TABLE_BITS = 32 << 20
MIN_ANGLE_BITS = 3
LEAST_EPS, MOST_EPS = 2.0**-126, 2.0**64


class Angles(StrEnum):
    """Where cos and sin come from."""

    PHASE = "phase"  # position × frequency, then a quarter-wave table.
    TABLE = "table"  # Precomputed for every position and pair.
    INPUT = "input"  # Sent by the user's design, on a stream of their own.


@dataclass(frozen=True, kw_only=True)
class CoreConfig:
    """Feeds the gateware, the model, the datasheet and the command. Enum fields take strings.

    ``heads`` is how many vectors usually share a position, and affects only speed and area. Each
    of the other fields is the command's option of the same name.
    """

    spec: RopeSpec
    heads: int
    lanes: int = 1
    target: str = "generic"
    angles: Angles = Angles.PHASE
    coefficients: Coefficients = Coefficients.FIXED
    angle_bits: int | None = None
    data: str = "int16"
    out_data: str | None = None
    out_bits: int | None = None
    out_shift: int = 0
    quantize: Quantize = Quantize.NONE
    qk_norm: bool = False
    norm_eps: float | None = None
    multipliers: int = 4
    dsps: int | None = None
    fold: int = 1
    user_bits: int = 0
    programmable: bool = False
    name: str = "rope_core"

    def __post_init__(self) -> None:
        enums: dict[str, Any] = {
            "angles": Angles,
            "coefficients": Coefficients,
            "quantize": Quantize,
        }
        for name, kind in enums.items():
            value = getattr(self, name)
            if value not in list(kind):
                raise RopeError(f"{name} must be one of {', '.join(kind)}, not {value!r}")
            object.__setattr__(self, name, kind(value))
        _ = self.conversion  # It refuses families and formats that it does not know.
        self.input_format.check_shift(self.out_shift)
        self._check_norm()
        self._check_lanes()
        self._check_ports()
        self._check_angles()

    @cached_property
    def family(self) -> Family:
        return find_family(self.target)

    @cached_property
    def input_format(self) -> Format:
        return find_format(self.data)

    @cached_property
    def output_format(self) -> Format:
        named = self.input_format
        if self.out_data is not None:
            named = find_format(self.out_data, "out_data", OUTPUT_FORMATS)
        resized = named if self.out_bits is None else named.resized(self.out_bits)
        if self.out_data is not None and resized.bits > named.bits:
            raise RopeError(f"{named.name} outputs cannot be {self.out_bits} bits wide")
        return resized

    @cached_property
    def conversion(self) -> Conversion:
        return Conversion(
            encoding=self.family.coefficients,
            input=self.input_format,
            output=self.output_format,
            shift=self.out_shift,
            quantize=self.quantize,
            normalises=self.qk_norm,
        )

    @property
    def position_beat(self) -> PositionLayout:
        return PositionLayout.of(self.arithmetic)

    @property
    def side_streams(self) -> list[SideStream]:
        angles = [angle_stream(self.lanes, self.spec.pairs)] * (self.angles is Angles.INPUT)
        return angles + [weight_stream(self.lanes, self.spec.head_dim)] * self.qk_norm

    @property
    def output_user_bits(self) -> int:
        """The width of ``m_axis_tuser``. A dynamic scale's exponent is above the user's bits."""
        return self.user_bits + VECTOR_EXPONENT_BITS * (self.quantize is Quantize.DYNAMIC)

    def in_context(self, positions: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Which tokens of ``[axes, tokens]`` are turned. Given angles make positions irrelevant."""
        return (np.abs(positions).max(axis=0) < self.spec.context) | (self.angles is Angles.INPUT)

    @property
    def beats(self) -> int:
        """Beats in a vector."""
        return self.spec.head_dim // (2 * self.lanes)

    @property
    def input_beat_bits(self) -> int:
        """The width of ``s_axis_tdata``."""
        return 2 * self.lanes * self.input_format.stride

    @property
    def output_beat_bits(self) -> int:
        """The width of ``m_axis_tdata``."""
        return 2 * self.lanes * self.output_format.stride

    @property
    def token_cycles(self) -> int:
        """Cycles that the ``heads`` vectors of one position take."""
        return self.heads * self.beats * self.fold

    @cached_property
    def arithmetic(self) -> Arithmetic:
        return Arithmetic(
            spec=self.spec,
            conversion=self.conversion,
            table_format=self.coefficients,
            angle_bits=self.angle_bits,
            programmable=self.programmable,
            angles_given=self.angles is Angles.INPUT,
        )

    def _check_norm(self) -> None:
        eps = self.norm_eps
        if self.qk_norm not in (True, False):
            raise RopeError(f"qk_norm must be True or False, not {self.qk_norm!r}")
        if eps is None:
            if self.qk_norm:
                raise RopeError("--qk-norm needs --norm-eps, since no model gives the norm's eps")
        elif not self.qk_norm:
            raise RopeError("--norm-eps is the eps of the norm that --qk-norm builds: give both")
        elif not isinstance(eps, Real) or not LEAST_EPS <= float(eps) <= MOST_EPS:
            raise RopeError(f"--norm-eps must be a number from 2^-126 to 2^64, not {eps!r}")

    def _check_lanes(self) -> None:
        head = self.spec.head_dim
        fitting = [lanes for lanes in range(1, MAX_LANES + 1) if head % (2 * lanes) == 0]
        if self.lanes not in fitting:
            raise RopeError(
                f"{self.lanes} lanes do not suit a head of {head}: twice the lanes must divide it, "
                f"and {MAX_LANES} is the most. Use {', '.join(map(str, fitting))}"
            )
        if self.dsps is not None and self.dsps < 0:
            raise RopeError(f"the budget of DSP blocks must be 0 or more, not {self.dsps}")
        if not 1 <= self.fold <= MAX_FOLD:
            raise RopeError(f"a beat can take 1 to {MAX_FOLD} cycles, not {self.fold}")
        if self.multipliers not in (3, 4):
            raise RopeError(f"a lane has 4 or 3 multipliers, not {self.multipliers}")

    def _check_ports(self) -> None:
        if not 1 <= self.heads <= MAX_VECTORS:
            raise RopeError(f"heads must be from 1 to {MAX_VECTORS:,}, not {self.heads:,}")
        if not 0 <= self.user_bits <= MAX_USER_BITS:
            raise RopeError(f"tuser can be 0 to {MAX_USER_BITS} bits wide, not {self.user_bits}")
        if self.output_user_bits > MAX_USER_BITS:
            raise RopeError(
                f"a dynamic scale takes {VECTOR_EXPONENT_BITS} of tuser's {MAX_USER_BITS} bits, so "
                f"--user-bits can be at most {MAX_USER_BITS - VECTOR_EXPONENT_BITS}"
            )
        check_module_name(self.name)

    def _check_angles(self) -> None:
        phase_bits, table_bits = self.arithmetic.phase_bits, self.arithmetic.table_bits
        if self.angle_bits is not None and not MIN_ANGLE_BITS <= self.angle_bits < phase_bits:
            raise RopeError(
                f"the angle can be cut to {MIN_ANGLE_BITS} to {phase_bits - 1} bits, not "
                f"{self.angle_bits}; leave the option out for all {phase_bits}"
            )
        if self.angles is Angles.INPUT:
            for option, asked in (
                ("--programmable", self.programmable),
                ("--angle-bits", self.angle_bits is not None),
                ("--coefficients", self.coefficients is not Coefficients.FIXED),
            ):
                if asked:
                    raise RopeError(
                        f"{option} sets up the angle source, and --angles input has none"
                    )
        if self.angles is not Angles.TABLE:
            return
        if self.programmable:
            raise RopeError("a table of angles is fixed: a programmable core needs --angles phase")
        if table_bits > MAX_TABLE_BITS:
            longest = MAX_TABLE_BITS // (table_bits // self.spec.context)
            raise RopeError(
                f"a table for {self.spec.context:,} positions needs {table_bits:,} bits, and "
                f"the limit is {MAX_TABLE_BITS:,}: use --context {longest} or less, "
                "or --angles phase"
            )
