"""Seeded random traffic."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_hdl.config import CoreConfig
from rope_hdl.formats import FloatFormat, Format, IntegerFormat, by_kind
from rope_sim.model import NO_OPERANDS, Operands
from rope_sim.model.bound import safe_input
from rope_sim.traffic.position_beats import AXES_GIVEN, BYPASS, POSITION_RANGE, position_dtype
from rope_sim.traffic.random_operands import mixed_operands, safe_operands
from rope_sim.traffic.streams import Beats, Traffic

__all__ = ["any_elements", "mixed_traffic", "random_positions", "safe_elements", "safe_operands"]

Rng = np.random.Generator

_NARROW_BITS = 16  # Wider integers come in all sizes, since a lane aligns them as it does floats.


def random_positions(config: CoreConfig, rng: Rng, tokens: int) -> NDArray[np.int64]:
    """``[axes, tokens]``, anywhere in the context."""
    context = config.spec.context
    return rng.integers(1 - context, context, (config.spec.axes, tokens))


def safe_elements(
    config: CoreConfig, rng: Rng, shape: tuple[int, ...], operands: Operands = NO_OPERANDS
) -> NDArray[Any]:
    """Integers over all the range that cannot saturate, or floats of an activation's size."""
    draw = by_kind(config.input_format, integer=_safe_integers, floating=_safe_floats)
    return draw(safe_input(config, None, operands), operands.scale, rng, shape)


def _safe_integers(
    fmt: IntegerFormat, safe: float, scale: float, rng: Rng, shape: tuple[int, ...]
) -> NDArray[Any]:
    limit = min(int(safe), fmt.largest)
    return _of_all_sizes(fmt, rng, rng.integers(-limit, limit, shape, fmt.dtype, endpoint=True))


def _of_all_sizes(fmt: IntegerFormat, rng: Rng, x: NDArray[Any]) -> NDArray[Any]:
    """Shift half the vectors of a wide format down, and some elements further."""
    if fmt.bits <= _NARROW_BITS:
        return x
    bits = max(int(x.max(initial=0)).bit_length(), 1)
    for shape, chance in (((*x.shape[:-1], 1), 0.5), (x.shape, 0.2)):
        x >>= rng.integers(0, bits, shape, x.dtype) * (rng.random(shape) < chance)
    return x


def _safe_floats(
    fmt: FloatFormat, safe: float, scale: float, rng: Rng, shape: tuple[int, ...]
) -> NDArray[Any]:
    spread, limit = min(4 / scale, safe / 4), 0.99 * safe  # The cast may round up.
    return rng.normal(0, spread, shape).clip(-limit, limit).astype(fmt.dtype)


def any_elements(config: CoreConfig, rng: Rng, shape: tuple[int, ...]) -> NDArray[Any]:
    """Any bit patterns, with one in eight a corner value of the format."""
    fmt = config.input_format
    patterns = by_kind(fmt, integer=_integer_patterns, floating=_patterns_of_like_size)(rng, shape)
    places = rng.integers(0, max(patterns.size, 1), patterns.size // 8)
    patterns.reshape(-1)[places] = rng.choice(fmt.corner_patterns, len(places))
    return fmt.from_patterns(patterns)


def _any_patterns(fmt: Format, rng: Rng, shape: tuple[int, ...]) -> NDArray[Any]:
    return rng.integers(0, 1 << fmt.bits, shape, fmt.pattern_dtype)


def _integer_patterns(fmt: IntegerFormat, rng: Rng, shape: tuple[int, ...]) -> NDArray[Any]:
    x = _of_all_sizes(fmt, rng, fmt.from_patterns(_any_patterns(fmt, rng, shape)))
    return x.view(fmt.pattern_dtype)


def _patterns_of_like_size(fmt: FloatFormat, rng: Rng, shape: tuple[int, ...]) -> NDArray[Any]:
    """Most of a vector's floats get like exponents, or one of a pair would swamp the other."""
    patterns = _any_patterns(fmt, rng, shape)
    high = (fmt.sign - 1) & -(4 << fmt.fraction_bits)  # All but the exponent's lowest two bits.
    shared = patterns ^ (patterns ^ patterns[..., :1]) & high
    return np.where(rng.random(shape) < 0.7, shared, patterns)


def _sized_elements(
    config: CoreConfig, rng: Rng, vectors: int, filling: NDArray[np.float64] | None
) -> NDArray[Any]:
    """Finite vectors, most of them a little below ``2^filling``. Without that, of any size."""
    fmt, shape = config.input_format, (vectors, config.spec.head_dim)
    if filling is None:
        octaves = rng.uniform(fmt.exponents[0], fmt.exponents[-1], vectors)
        # Around the root of a norm's eps, both it and the vector count.
        near = np.log2(config.norm_eps or 1) / 2 + rng.uniform(-4, 12, vectors)
        octaves = np.where(rng.random(vectors) < 0.4, near, octaves)
    else:
        span = len(config.output_format.exponents) + 2
        octaves = filling - 1 - span * rng.random(vectors) ** 3
    octaves = octaves.clip(fmt.exponents[0] + 1, fmt.exponents[-1] - 1)
    smaller = rng.integers(0, 20, shape) * (rng.random(shape) < 0.2)
    sizes = 2**octaves * (rng.random(vectors) > 0.03)
    x = np.ldexp(rng.standard_normal(shape) * sizes[:, None], -smaller.astype(np.int32))
    return x.clip(fmt.lowest, fmt.largest).astype(fmt.dtype)


def mixed_traffic(config: CoreConfig, rng: Rng, beats: int, *, vectors: int = 3) -> Traffic:
    """``beats`` position beats of up to ``vectors`` each, using every field, and their data.

    Some positions repeat or are bad, some profiles are unknown, some scales are bad, and some
    vectors are short. The side streams have just the rows that the beats take.
    """
    spec, profile_numbers = config.spec, 1 << config.position_beat.fields["profile"].bits

    def some(chance: float, count: int = beats) -> NDArray[np.bool_]:
        return rng.random(count) < chance

    positions = random_positions(config, rng, beats)
    edges = [0, -1, *(side * spec.context - n for side in (1, -1) for n in (-1, 0, 1, 2))]
    edges += [POSITION_RANGE.min, POSITION_RANGE.max, 1 << config.arithmetic.position_bits]
    for axis in positions:
        axis[:] = np.where(some(0.15), rng.choice(edges, beats), axis)
    profiles = np.where(
        some(0.04),
        rng.integers(0, profile_numbers, beats),
        rng.integers(0, len(spec.profiles), beats),
    )

    def repeating(values: NDArray[np.int64], repeats: NDArray[np.bool_]) -> NDArray[np.int64]:
        return values[..., np.maximum.accumulate(np.arange(beats) * ~repeats)]

    records, same = np.zeros(beats, position_dtype(config)), some(0.25)
    positions = repeating(positions, same)
    records["position"], records["axes"] = positions[0], positions[1:].T
    records["profile"] = repeating(profiles, same & some(0.7))
    records["vectors"] = rng.integers(1, vectors, beats, endpoint=True) * ~some(0.06)
    records["vectors"][:1] = vectors
    records["flags"] = BYPASS * some(0.12) | AXES_GIVEN * some(0.7 * (spec.axes > 1))
    records["further"] = rng.integers(1, 4, beats) * some(0.15)

    count = int((records["vectors"] * (records["further"] + 1)).sum())
    short = some(0.08, count)
    lengths = np.where(short, rng.integers(1, config.beats, count, endpoint=True), config.beats)
    total = int(lengths.sum())
    last = np.zeros(total, np.bool_)
    last[lengths.cumsum() - 1] = short | some(0.3, count)
    last[-1:] = True
    x = any_elements(config, rng, (count, spec.head_dim))
    side, filling = mixed_operands(config, rng, records)
    if not config.conversion.direct:
        # Most bit patterns would saturate, vanish or be NaN on the way to another format.
        x = np.where(some(0.85, count)[:, None], _sized_elements(config, rng, count, filling), x)
    user = rng.integers(0, 1 << config.user_bits, total, np.uint64)
    return Traffic(records, Beats(x.reshape(-1, 2 * config.lanes)[:total], last, user), side)
