"""Seeded random scales, weights and angles, and vectors of a size that suits them."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rope_hdl.arrays import Floats
from rope_hdl.config import Angles, CoreConfig, Quantize
from rope_hdl.formats import by_kind
from rope_hdl.interface.side_streams import ANGLES, WEIGHTS
from rope_sim.model import Operands
from rope_sim.traffic.position_beats import KEY_WEIGHTS, LOAD_WEIGHTS, SCALE_LIMITS
from rope_sim.traffic.side_rows import RULES, Side, given_rows
from rope_sim.traffic.tokens import covered_vectors, tokens_of

__all__ = ["BAD_SCALES", "Mixed", "any_angles", "any_weights", "mixed_operands", "safe_operands"]

Rng = np.random.Generator

_SINGLE = np.finfo(np.float32)
_LEAST, _TOO_LARGE = np.array(SCALE_LIMITS, np.float32)
_BELOW_1 = 1 - _SINGLE.epsneg  # A scale with this significand is rounded up to a power of two.
BAD_SCALES = np.array(
    [0, -0.0, -1, np.inf, np.nan, _SINGLE.smallest_subnormal, _LEAST * _BELOW_1, _TOO_LARGE],
    np.float32,
)
_EDGE_SCALES = np.array([_LEAST, _TOO_LARGE * _BELOW_1, 1, _BELOW_1, 1 + 2**-16, 1 + 2**-17])
_SCALE_REACH = 24  # Other scales are within so many octaves of 1.

# A traffic draws on so many layers, each with a scale and a row of weights. The model takes each
# combination in a call of its own, so more would slow it.
_LAYERS = 12


class Mixed(NamedTuple):
    side: Side
    # For each vector, the power of two of the inputs that about fill the outputs' range. Where
    # inputs of any size give outputs in range, it is None.
    filling: Floats | None


def safe_operands(config: CoreConfig, rng: Rng, tokens: int) -> Operands:
    """Those that the core takes for a tensor. With `safe_elements`, no output saturates."""
    spec, operands = config.spec, Operands()
    if config.position_beat.scaled:
        operands = operands._replace(scale=float(np.float32(rng.uniform(0.5, 1))))
    if config.angles is Angles.INPUT:
        turns = np.exp(2j * np.pi * rng.random((tokens, spec.pairs)))
        operands = operands._replace(cos=turns.real, sin=turns.imag)
    if config.qk_norm:
        # No normalised element is larger than the root of the head's size.
        gain = max(1.0, *(profile.gain for profile in spec.profiles))
        fitting = config.output_format.largest * 2**config.out_shift / math.sqrt(spec.head_dim)
        natural = by_kind(config.output_format, integer=lambda _: math.inf, floating=lambda _: 2.0)
        sizes = rng.uniform(0.1, 0.9, spec.head_dim) * min(fitting / gain, natural())
        weight = sizes * rng.choice([1, 1, 1, -1], spec.head_dim)
        operands = operands._replace(weight=weight.astype(np.float32))
    return operands


def any_angles(rng: Rng, shape: tuple[int, int]) -> tuple[Floats, Floats]:
    """``cos, sin``: most on the unit circle, some anywhere up to ±2, and some at corner values."""
    turns, kinds = np.exp(2j * np.pi * rng.random(shape)), rng.random(shape)
    near = [2.0**-n for n in (16, 17, 18, 22)]
    corners = np.array([0, 1, 2, *near, *(1 - n for n in near), *(1 + n for n in near)])

    def part(on_circle: Floats, identity: int) -> Floats:
        corner = rng.choice(corners, shape) * rng.choice([1, -1], shape)
        others = [np.full(shape, float(identity)), corner, rng.uniform(-2, 2, shape)]
        return np.select([kinds < 0.06, kinds < 0.16, kinds < 0.36], others, on_circle)

    return part(turns.real, 1), part(turns.imag, 0)


def any_weights(rng: Rng, sizes: Floats, head_dim: int) -> NDArray[np.float32]:
    """A row for each of ``sizes``, with most weights a little below it and some far below."""
    shape = len(sizes), head_dim
    octaves = np.where(rng.random(shape) < 0.7, 3, 24) * rng.random(shape)
    weights = sizes[:, None] * 2**-octaves * rng.choice([1, 1, -1], shape)
    corners = rng.choice([0, 0, -0.0, 1, float(_SINGLE.smallest_subnormal)], shape)
    return np.where(rng.random(shape) < 0.08, corners, weights).astype(np.float32)


def mixed_operands(config: CoreConfig, rng: Rng, records: NDArray[np.void]) -> Mixed:
    """Fill in the fields of ``records`` that only some cores have, and make the rows for them."""
    spec, layout, beats = config.spec, config.position_beat, len(records)
    # Outputs fill their range if the product of input, weight and scale is about 2^filling.
    filling = int(math.log2(config.output_format.largest)) + config.out_shift
    scales, layers, given = np.ones(_LAYERS), np.zeros(beats, int), dict[str, Any]()
    if layout.scaled or layout.weighted:
        layers = rng.integers(0, _LAYERS, beats)
    if layout.weighted:
        loads, keys = rng.random(beats) < 0.3, rng.random(beats) < 0.5
        records["flags"] |= (LOAD_WEIGHTS * loads | KEY_WEIGHTS * keys).astype(np.uint8)
        # Most beats get the scale that suits the weights which they find loaded.
        loaded = np.arange(beats) * (loads & (records["vectors"] > 0))
        latest = (np.maximum.accumulate(loaded * (keys == which)) for which in (True, False))
        layers = np.where(
            loads | (rng.random(beats) < 0.05), layers, layers[np.where(keys, *latest)]
        )
    if layout.scaled:
        scales = _scales(config, rng, filling)
        bad = rng.random(beats) < 0.06
        records["scale"] = np.where(bad, rng.choice(BAD_SCALES, beats), scales[layers])

    counts = covered_vectors(records)
    tokens = tokens_of(config, records, int(counts.sum()))
    takers = {name: tokens.owners[rule.takes(tokens)] for name, rule in RULES.items()}
    if config.angles is Angles.INPUT:
        given["cos"], given["sin"] = any_angles(rng, (len(takers[ANGLES]), spec.pairs))
    if layout.weighted:
        span = 40 if config.quantize is Quantize.DYNAMIC else 4
        octaves = min(filling, _SCALE_REACH + 8) - span * rng.uniform(-0.1, 1, _LAYERS)
        rows = any_weights(rng, 2**octaves / scales, spec.head_dim)
        given["weights"] = rows[layers[takers[WEIGHTS]]]
    side = given_rows(config, **given)
    if layout.weighted or config.quantize is Quantize.DYNAMIC:
        return Mixed(side, None)
    return Mixed(side, np.repeat(filling - np.log2(scales)[layers], counts))


def _scales(config: CoreConfig, rng: Rng, filling: int) -> Floats:
    """A scale for each layer. At most of them, some inputs give outputs that use their range."""
    inputs, ends = config.input_format.exponents, np.array([-_SCALE_REACH, _SCALE_REACH])
    least = config.output_format.exponents[0] + config.out_shift + 4
    useful = np.sort(np.clip([least - inputs[-1], filling - inputs[0] - 4], *ends))
    kinds, places = rng.random(_LAYERS), rng.random(_LAYERS)
    low, high = np.where(kinds < 0.14, ends[:, None], (ends if config.qk_norm else useful)[:, None])
    scales = 2 ** (low + (high - low) * places)
    return np.where(kinds < 0.07, rng.choice(_EDGE_SCALES, _LAYERS), scales)
