"""How far a core's result for float vectors may lie from a model's own, in the model's units."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_hdl.arrays import Array
from rope_hdl.config import Quantize
from rope_hdl.formats import FloatFormat, IntegerFormat, by_kind
from rope_sim.model.bound import EPSILON, error_bound, safe_input
from rope_sim.model.reference import rms_norm
from rope_sim.studies.llm.layer import Answer, Request

__all__ = ["Tolerance"]


# A model's angle has been rounded to float32 four times: as a power, its reciprocal, a scaled
# frequency and a product with the position. This is the relative error that results.
_FLOAT32_ANGLE = 2.0**-21


class Tolerance:
    """For one request. A figure that is the same throughout a vector has a last axis of 1.

    Integers stand for floats times a power of two that fills more than half of their range. So the
    range gives the most that one step can stand for, whichever power it was.
    """

    def __init__(self, request: Request, answer: Answer) -> None:
        self._x, self._positions = request.x, request.positions
        _, _, self._config, self._profile, self._operands = answer
        self._bound = error_bound(self._config, self._profile, self._operands)
        self._input_peak = self._peak = _peaks(request.x)
        if (eps := self._config.norm_eps) is not None:
            self._peak = _peaks(rms_norm(request.x, eps, self._operands.weight))

    @property
    def finite(self) -> Array:
        """The vectors for which the tolerance holds."""
        return np.isfinite(self._input_peak)

    @property
    def output_range(self) -> tuple[float, float]:
        """What lies outside it saturates. A scale that follows the data leaves nothing outside."""
        fmt, unit = self._config.output_format, self._fixed_unit or math.inf
        return fmt.lowest * unit, fmt.largest * unit

    def of_core(self, size: Array) -> Array:
        """The core's bound plus the rounding of its input, for results of about this ``size``."""
        config = self._config
        if config.conversion.direct:
            return by_kind(config.input_format, integer=self._of_lsbs, floating=self._of_ulps)()
        moved = self._input_rounding()
        unrounded = self._growth * (moved + self._bound * EPSILON * (self._peak + moved))
        half_step = by_kind(config.output_format, integer=_half_lsb, floating=_half_ulp)
        return unrounded + half_step(size + unrounded, self._unit(self._peak + moved))

    def of_model(self, *, data: Any, frequency: float) -> Array:
        """Its own error, from its activations' ``finfo`` and its frequencies' epsilon."""
        # cos and sin, the products and the sum are each rounded, and float64 models use float32
        # too. A norm rounds about as often again.
        relative = (4 if self._config.qk_norm else 2) * max(data.eps, _FLOAT32_ANGLE)
        if self._positions is not None:  # Otherwise the core was sent the model's own angles.
            fastest = max(map(abs, self._config.spec.profiles[self._profile].frequencies))
            reach = np.abs(self._positions).max(axis=0)[..., None, None]
            relative = relative + reach * fastest * max(frequency, _FLOAT32_ANGLE)
        return self._growth * self._peak * relative + data.smallest_normal

    def _of_lsbs(self, fmt: IntegerFormat) -> Array:
        shifted = self._bound * (1 << self._config.out_shift)
        return (shifted + self._growth / 2) * self._input_lsb(fmt)

    def _of_ulps(self, fmt: FloatFormat) -> Array:
        length = np.maximum(self._growth * self._peak, 2 * fmt.smallest_normal)
        return (self._bound + 1) * length * 2.0**-fmt.fraction_bits

    def _input_lsb(self, fmt: IntegerFormat) -> Array:
        """The most that an integer input of 1 stands for."""
        config, peak, limit = self._config, self._input_peak, float(fmt.largest)
        if config.qk_norm or config.quantize is Quantize.STATIC:  # All vectors share their scale.
            peak = np.asarray(peak.max(initial=0))
        elif config.quantize is Quantize.NONE:
            limit = min(safe_input(config, self._profile, self._operands), limit)
        return 2 * peak / limit

    def _input_rounding(self) -> Array | float:
        """How far the rounding of the inputs can move an element that enters the rotation."""
        peak, eps = self._input_peak, self._config.norm_eps
        moved = by_kind(
            self._config.input_format,
            integer=lambda fmt: self._input_lsb(fmt) / 2,
            floating=lambda fmt: _half_ulp(fmt, peak, 1.0),
        )()
        if eps is None:
            return moved
        # The root mean square moves by no more than the elements do.
        rms = np.sqrt(np.square(self._x, dtype=np.float64).mean(axis=-1, keepdims=True) + eps)
        return self._weight * moved * (1 + peak / rms) / np.maximum(rms - moved, math.sqrt(eps))

    @property
    def _fixed_unit(self) -> float | None:
        """What an output of 1 stands for, if that does not depend on the data."""
        config = self._config
        if config.quantize is Quantize.STATIC:
            return 1 / self._operands.scale
        unscaled = config.quantize is Quantize.NONE and isinstance(config.input_format, FloatFormat)
        return 1.0 if unscaled else None

    def _unit(self, peak: Array) -> Array | float:
        """The most that an output of 1 stands for, where elements up to ``peak`` are rotated."""
        config, fmt = self._config, self._config.input_format
        if self._fixed_unit:
            return self._fixed_unit
        if config.quantize is Quantize.NONE and not config.qk_norm:
            assert isinstance(fmt, IntegerFormat)
            return self._input_lsb(fmt) * (1 << config.out_shift)
        if config.quantize is Quantize.NONE:  # The weights are scaled for the longest vector.
            peak = np.asarray(self._weight * math.sqrt(2 * config.spec.head_dim))
        reached = self._growth * peak * (1 + self._bound * EPSILON)
        return 2 * reached / config.output_format.largest

    @property
    def _weight(self) -> float:
        weight = self._operands.weight
        return 1.0 if weight is None else float(np.abs(weight).max())

    @cached_property
    def _growth(self) -> float:
        """The most by which an output can exceed its vector's largest input, as a factor."""
        gain, (_, cos, sin, _) = self._config.spec.profiles[self._profile].gain, self._operands
        if cos is not None and sin is not None:
            gain = float(np.hypot(cos, sin).max(initial=0))
        # A converting core's bound counts a gain below 1 as 1.
        return math.sqrt(2) * max(gain, 1 / math.sqrt(2) if self._config.conversion.direct else 1)


def _peaks(x: Array) -> NDArray[np.float64]:
    return np.abs(x).max(axis=-1, keepdims=True).astype(np.float64)


def _half_lsb(fmt: IntegerFormat, size: Array, unit: Array | float) -> Array | float:
    return unit / 2


def _half_ulp(fmt: FloatFormat, size: Array, unit: Array | float) -> Array | float:
    return np.maximum(size, fmt.smallest_normal * unit) * 2.0**-fmt.precision
