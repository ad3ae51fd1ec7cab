"""Between a tensor's numbers and a core's formats. `scaling` has floats for an integer core.

A conversion checks the whole tensor before any of it is rotated, and then works on pieces.
"""

import math
from collections.abc import Callable

import numpy as np

from rope_fpga.description.cores import suggested_out_shift
from rope_fpga.tensors.results import Result
from rope_fpga.tensors.scanning import first_bad, peak
from rope_hdl.arrays import Array
from rope_hdl.config import CoreConfig, Quantize
from rope_hdl.errors import RopeError
from rope_hdl.formats import FloatFormat, Format, IntegerFormat, by_kind
from rope_sim.model import Operands
from rope_sim.model.bound import safe_input

__all__ = ["Conversion", "Rotate", "Rounded", "coarse_below", "interpret_bits"]

type Rotate = Callable[[Array], Result]

_ENOUGH_STEPS = 256


class Conversion:
    """Integers go through as they are.

    ``dtype`` is that of ``y``. ``config`` and ``operands`` are what the core is built with and is
    sent, and ``changes`` says where they differ from the user's. ``y`` stands for the formula times
    ``unit``, any static scale included.
    """

    def __init__(self, config: CoreConfig, profile: int, x: Array, operands: Operands) -> None:
        self.config, self.operands, self._profile, self._x = config, operands, profile, x
        self.dtype = config.output_format.dtype
        self.unit = 2.0**-config.out_shift * operands.scale
        self.changes: list[str] = []
        # Whether the outputs' rounding may lose much of what the inputs hold.
        same_size = config.conversion.direct or config.conversion.copies_bits
        self._coarse = not same_size and config.quantize is not Quantize.DYNAMIC
        self._reached = 0.0  # The largest output, while all are coarse.

    def check(self) -> None:
        """Raise `RopeError` for the first element that cannot be converted."""
        x, fmt = self._x, self.config.input_format
        held = np.iinfo(x.dtype)
        if fmt.lowest <= held.min and held.max <= fmt.largest:
            return
        if found := first_bad(x, lambda part: (part < fmt.lowest) | (part > fmt.largest)):
            raise RopeError(
                f"{found}, outside {fmt.name}'s {fmt.lowest:,} to {fmt.largest:,}; scale it "
                "down, or pass floats, which are scaled to fit"
            )

    def check_for_reference(self) -> None:
        """The part of `check` that applies to the reference too, which has no limit on range."""

    def apply(self, piece: Array, rotate: Rotate) -> Result:
        """Convert ``piece`` to the core's format, ``rotate`` it, and convert the result back."""
        return rotate(piece.astype(self.config.input_format.dtype, copy=False))

    def watch(self, outputs: Array) -> None:
        """Look at some of the core's own outputs, for `warnings`."""
        if self._coarse:
            self._reached = max(self._reached, peak(outputs))
            self._coarse = self._reached < coarse_below(self.config.output_format)

    def warnings(self) -> list[str]:
        """What makes the results less precise than the core could give."""
        if not self._coarse or not peak(self._x):
            return []
        fmt = self.config.output_format
        remedy = "Use --quantize static or dynamic, or another --out-data"
        if self.config.quantize is Quantize.STATIC:
            remedy = "Raise --out-scale"
        return [
            f"The core's outputs reach only {self._reached:g} of {fmt.name}'s {fmt.largest:g}, so "
            f"their rounding loses much. {remedy}."
        ]

    def saturation(self) -> str:
        """The cause of a saturated output, and the ways to avoid it."""
        config, fmt = self.config, self.config.output_format
        if not config.conversion.direct and (
            found := first_bad(self._x, lambda part: ~np.isfinite(part))
        ):
            return f"{found}, which the core cannot give in {fmt.name}. Replace it"
        if config.quantize is Quantize.STATIC:
            return f"the scaled results do not fit {fmt.name}'s ±{fmt.largest:g}. Lower --out-scale"
        if config.qk_norm or config.quantize is Quantize.DYNAMIC:
            return (
                f"the results do not fit {fmt.name}'s ±{fmt.largest:g}. Use a wider --out-data"
                + ", or --quantize" * (config.quantize is Quantize.NONE)
            )
        return self._past_safe_input()

    def _past_safe_input(self) -> str:
        config, remedies = self.config, ""
        if shift := suggested_out_shift(config):
            remedies += f", use --out-shift {shift}"
        if not config.conversion.direct:
            remedies += ", use --quantize or a wider --out-data"
        elif isinstance(config.output_format, IntegerFormat):
            remedies += ", widen the outputs with --out-bits"
        return (
            f"inputs within ±{self._safe:.6g} cannot saturate, and x reaches {peak(self._x):.6g}. "
            f"Scale x down{remedies}"
        )

    @property
    def _safe(self) -> float:
        return safe_input(self.config, self._profile, self.operands)


class Rounded(Conversion):
    """For a float core. A tensor in another format is rounded to the inputs' format.

    Where that is the outputs' format too, such a tensor comes back as float32.
    """

    def __init__(self, config: CoreConfig, profile: int, x: Array, operands: Operands) -> None:
        super().__init__(config, profile, x, operands)
        self._native = x.dtype.name == config.input_format.dtype.name
        if not self._native and config.output_format == config.input_format:
            self.dtype = np.dtype(np.float32)

    def check(self) -> None:
        dtype = self.config.input_format.dtype
        if self._native:
            return
        if found := first_bad(self._x, lambda x: np.isinf(x.astype(dtype)) & np.isfinite(x)):
            raise RopeError(
                f"{found}, too large for {self.config.data}; scale it down, or choose another "
                "--data"
            )


def coarse_below(fmt: Format) -> float:
    """A number below this keeps under half of a narrow integer's bits, or is a subnormal float."""
    return by_kind(
        fmt,
        integer=lambda whole: min(math.sqrt(whole.largest), _ENOUGH_STEPS),
        floating=lambda floats: floats.smallest_normal,
    )()


def interpret_bits(config: CoreConfig, x: Array, *, bit_patterns: bool) -> Array:
    """``x``; or if it holds ``bit_patterns``, a view of it in the core's float format.

    NumPy has no BF16, so such data is often saved as 16-bit integers. Nothing in the integers says
    whether they are numbers or patterns, so a float core does not guess.
    """
    fmt = config.input_format
    possible = (
        isinstance(fmt, FloatFormat) and x.dtype.kind in "iu" and x.itemsize == fmt.dtype.itemsize
    )
    if bit_patterns and not possible:
        raise RopeError(
            f"--bit-patterns is for a float core, and integers as wide as its floats. This is "
            f"{x.dtype} on a core for {config.data}; leave it out, or check --data"
        )
    if possible and not bit_patterns:
        raise RopeError(
            f"x holds {x.dtype}, and this core takes {config.data}. If x is a view of "
            f"{config.data} data, give --bit-patterns; if its integers are the values, convert "
            "them to floats"
        )
    return x.astype(x.dtype.newbyteorder("="), copy=False).view(fmt.dtype) if bit_patterns else x
