"""Floats for an integer core: they are multiplied by a scale, and rounded.

The scale is taken out again at a place that depends on the core. A plain core's outputs are divided
by it, and so is a dynamic core's ``y_scale``. `_Static` and `_Normalised` are the other cases.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from rope_fpga.tensors.conversion import Conversion, Rotate, coarse_below
from rope_fpga.tensors.results import Result, ScaledResult
from rope_fpga.tensors.scanning import BLOCK, first_bad, peak
from rope_fpga.tensors.shapes import pieces
from rope_hdl.arrays import Array
from rope_hdl.config import LEAST_EPS, MOST_EPS, CoreConfig, Quantize
from rope_hdl.errors import RopeError
from rope_hdl.formats import FORMATS, FloatFormat
from rope_hdl.spec.values import positive
from rope_sim.model import Operands
from rope_sim.traffic.position_beats import SCALE_LIMITS

__all__ = ["scaled"]


_FLOAT32_MAX = float(np.finfo(np.float32).max)
_GAIN_MARGIN = 1.02  # Covers the rounding of the coarsest format of cos and sin.
_FLOAT_CORES = " or ".join(name for name, fmt in FORMATS.items() if isinstance(fmt, FloatFormat))


def scaled(
    config: CoreConfig,
    profile: int,
    x: Array,
    operands: Operands,
    scale: float | None,
    *,
    clip: bool,
) -> Conversion:
    """``scale`` is the user's, if there is one, and ``clip`` lets it overflow an input."""
    kind = _Scaled
    if config.qk_norm:
        kind = _Normalised
    elif config.quantize is Quantize.STATIC:
        kind = _Static
    return kind(config, profile, x, operands, scale, clip=clip)


class _Scaled(Conversion):
    """With no scale from the user, each vector gets the largest power of two that is safe."""

    def __init__(
        self,
        config: CoreConfig,
        profile: int,
        x: Array,
        operands: Operands,
        scale: float | None,
        *,
        clip: bool,
    ) -> None:
        super().__init__(config, profile, x, operands)
        self._chosen = self._scale = None if scale is None else positive("--scale", scale)
        self._clip, self._limit = clip, config.input_format.largest
        if config.quantize is Quantize.NONE:
            self.dtype, self.unit = np.dtype(np.float32), 1.0
        self._settle()

    def _settle(self) -> None:
        """Set the inputs' limit, any scale that all vectors share, and what follows from it."""
        if self.config.quantize is Quantize.NONE:
            self._limit = min(self._safe, self._limit)

    def check(self) -> None:
        self.check_for_reference()
        if (scale := self._chosen) is None or self._clip:
            return
        if found := first_bad(self._x, lambda x: (n := _whole(x, scale)) != self._clipped(n)):
            raise RopeError(
                f"{found}, which does not fit {self.config.data} once scaled: "
                f"{self._past_safe_input()}, or pass --allow-saturation"
            )

    def check_for_reference(self) -> None:
        if found := first_bad(self._x, lambda part: ~np.isfinite(part)):
            raise RopeError(
                f"{found}, and an integer core takes only finite numbers; replace it, or use "
                f"--data {_FLOAT_CORES}"
            )
        if self._limit < 1:
            raise RopeError("at this output width any input can saturate; raise --out-bits")

    def apply(self, piece: Array, rotate: Rotate) -> Result:
        whole = np.empty(piece.shape, self.config.input_format.dtype)
        scales = np.empty((*piece.shape[:-1], 1))
        for block in pieces(piece.shape, BLOCK):
            whole[block], scales[block] = self._to_integers(piece[block])
        return self._restored(rotate(whole), scales)

    def _restored(self, turned: Result, scales: Array) -> Result:
        """From the core's result, each of whose vectors is ``scales`` times too large."""
        if self.config.quantize is Quantize.STATIC:
            return turned
        if isinstance(turned, ScaledResult):
            return turned._replace(y_scale=turned.y_scale / scales[..., 0])
        y = np.empty(turned.shape, self.dtype)
        for block in pieces(y.shape, BLOCK):
            y[block] = turned[block] * (2.0**self.config.out_shift / scales[block])
            if np.isinf(y[block]).any():
                raise RopeError(
                    f"x reaches {peak(self._x):.6g}, and results must fit float32's "
                    f"±{_FLOAT32_MAX:.6g}; scale x down"
                )
        return y

    def _to_integers(self, part: Array) -> tuple[Array, Array | float]:
        """Whole numbers, and what ``part`` was multiplied by to get them."""
        if self._scale is not None:
            return self._clipped(_whole(part, self._scale)), self._scale
        wide = part.astype(np.promote_types(part.dtype, np.float32), copy=False)
        scale = _power_of_two(np.abs(wide).max(axis=-1, keepdims=True), self._limit)
        return np.rint(wide * scale), scale

    def _clipped(self, whole: Array) -> Array:
        fmt = self.config.input_format
        return whole.clip(fmt.lowest, fmt.largest)

    def _shared_scale(self, most: float) -> float:
        """The user's, or the largest power of two up to ``most`` at which all of ``x`` fits."""
        fitting = min(_power_of_two(peak(self._x), self._limit), _power_of_two(1.0, most))
        return self._chosen or float(fitting)

    def _past_safe_input(self) -> str:
        if self._chosen is None:
            return super()._past_safe_input()
        largest, safe = peak(self._x), self._limit / self._chosen
        return (
            f"at --scale {self._chosen:g}, inputs within ±{safe:.6g} cannot saturate, and x "
            f"reaches {largest:.6g}. Use a scale below {self._limit / (largest or 1):.6g}"
        )


class _Static(_Scaled):
    """One position beat scales many vectors, so they share their scale on the way in too.

    The scale that the core is sent is divided by that one. A user who gives both has chosen the
    core's integers, and it is then sent as it is.
    """

    def _settle(self) -> None:
        wanted = self.operands.scale
        self._scale = self._shared_scale(wanted / SCALE_LIMITS[0])
        if self._chosen:
            self.unit *= self._chosen
        else:
            self.operands = self.operands._replace(scale=wanted / self._scale)

    def check(self) -> None:
        super().check()
        if self.operands.scale >= SCALE_LIMITS[1]:
            raise RopeError(
                f"x reaches {peak(self._x):.6g}, and no scale that the core takes brings "
                f"{self.config.data} to that times --out-scale; lower it, or use "
                f"--data {_FLOAT_CORES}"
            )

    def saturation(self) -> str:
        both = ", which multiplies the integers that --scale makes" * bool(self._chosen)
        return super().saturation() + both


class _Normalised(_Scaled):
    """A core has one eps, so all vectors share their scale, and eps is multiplied by its square.

    Normalised elements are about as large as their weights, and would round to a few integers. So
    with no quantiser, the weights are multiplied by the largest power of two that cannot saturate.
    """

    def _settle(self) -> None:
        config, eps = self.config, self.config.norm_eps or 0
        self._scale = scale = self._shared_scale(math.sqrt(MOST_EPS / eps))
        if eps * scale**2 > MOST_EPS:
            raise RopeError(f"at --scale {scale:g}, the norm's eps is past 2^64; lower the scale")
        # Beside the least integer's square, a smaller eps would make no difference.
        self.config = replace(config, norm_eps=max(eps * scale**2, LEAST_EPS))
        if scale != 1:
            self.changes.append(
                f"x was multiplied by {scale:.10g} to make {config.data}, so the core's eps "
                f"became --norm-eps {self.config.norm_eps}."
            )
        self._weight_scale, self._least = 1.0, math.inf
        if config.quantize is Quantize.NONE:
            self._scale_weights()

    def _scale_weights(self) -> None:
        config, (_, cos, sin, given) = self.config, self.operands
        weight = np.ones(config.spec.head_dim) if given is None else given.astype(np.float64)
        gain = config.spec.profiles[self._profile].gain
        if cos is not None and sin is not None:
            gain = math.hypot(peak(cos), peak(sin))
        # A normalised vector is at most this long, and so is any of its pairs.
        longest = math.sqrt(config.spec.head_dim) * peak(weight) * max(gain, 1) * _GAIN_MARGIN
        room = min(config.output_format.largest * (1 << config.out_shift), _FLOAT32_MAX)
        self._weight_scale = float(_power_of_two(longest, room))
        self.operands = self.operands._replace(
            weight=(weight * self._weight_scale).astype(np.float32)
        )

    def _to_integers(self, part: Array) -> tuple[Array, Array | float]:
        whole, _ = super()._to_integers(part)
        sizes = np.abs(whole).max(axis=-1)
        self._least = sizes.min(initial=self._least, where=part.any(axis=-1))
        return whole, self._weight_scale

    def warnings(self) -> list[str]:
        fmt = self.config.input_format
        coarse = (
            f"All vectors share one scale, at which the smallest reaches only {self._least:g} of "
            f"{fmt.name}'s {fmt.largest:,}, and the norm magnifies its rounding. Use a wider "
            "--data, or a float one."
        )
        return super().warnings() + [coarse] * bool(self._least < coarse_below(fmt))


def _whole(part: Array, scale: float) -> Array:
    return np.rint(part.astype(np.float64) * scale)


def _power_of_two(size: Any, limit: float) -> Any:
    """The largest by which ``size`` can be multiplied and stay within ``limit``."""
    (fraction, exponent), (top, bits) = np.frexp(size), np.frexp(limit)
    # Anything too small for the largest float64 scale is zero as a float32 anyway.
    return np.ldexp(1.0, np.minimum(int(bits) - exponent - (fraction > top), 1023))
