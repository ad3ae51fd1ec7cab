"""What the exported bench plays: scenes of traffic, each with the model's answer."""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from rope_hdl.config import CoreConfig
from rope_hdl.interface.registers import STATUS_BITS
from rope_sim.traffic import Beats, PositionBeat, Traffic, pack_elements, to_ints, wire_bytes
from rope_sim.traffic.expected import expected
from rope_sim.traffic.stimulus import any_elements, mixed_traffic, random_positions, safe_elements

__all__ = ["bench_vectors"]


class Scene(NamedTuple):
    """One part of the bench's traffic, and the status bits that must be set after it."""

    title: str
    status: int


class Words(NamedTuple):
    """One stream's beats. ``ends`` counts them up to the end of each scene."""

    name: str
    bits: int
    words: list[int]
    ends: list[int]


def bench_vectors(config: CoreConfig) -> tuple[list[Scene], list[Words]]:
    """The scenes, and their positions, inputs and outputs."""
    scenes, positions, inputs, outputs = [], [], [], []
    for title, traffic in _traffic(config):
        data, status = expected(config, traffic)
        scenes.append(Scene(title, sum(1 << STATUS_BITS.index(name) for name in status)))
        positions.append(to_ints(wire_bytes(traffic.positions)))
        inputs.append(_beat_words(config, traffic.data, config.input_format.stride))
        outputs.append(_beat_words(config, data, config.output_format.stride))

    def joined(name: str, bits: int, parts: list[list[int]]) -> Words:
        words = [word for part in parts for word in part]
        return Words(name, bits, words, list(accumulate(map(len, parts))))

    sideband = 1 + config.user_bits
    return scenes, [
        joined("positions", config.position_beat.bits, positions),
        joined("inputs", config.input_beat_bits + sideband, inputs),
        joined("outputs", config.output_beat_bits + sideband, outputs),
    ]


def _beat_words(config: CoreConfig, beats: Beats, stride: int) -> list[int]:
    """Each beat as ``{tuser, tlast, tdata}``."""
    data = to_ints(pack_elements(beats.elements, stride))
    return [
        (user << 1 | last) << 2 * config.lanes * stride | word
        for word, last, user in zip(data, beats.last.tolist(), beats.user.tolist(), strict=True)
    ]


def _traffic(config: CoreConfig) -> Iterator[tuple[str, Traffic]]:
    spec, rng = config.spec, np.random.default_rng(0)
    farthest = spec.context - 1

    def anywhere(profile: int = 0, vectors: int = 1) -> PositionBeat:
        first, *others = random_positions(config, rng, 1)[:, 0].tolist()
        return PositionBeat(first, vectors, profile, axes=tuple(others))

    def safe(*beats: PositionBeat) -> Traffic:
        count = sum(beat.vectors * (beat.further + 1) for beat in beats)
        return Traffic.of(config, beats, safe_elements(config, rng, (count, spec.head_dim)))

    ends = PositionBeat(0, further=min(farthest, 2)), *map(PositionBeat, (farthest, -farthest))
    yield "rotation", safe(*ends, *(anywhere(n, 2) for n in range(len(spec.profiles))))
    again = anywhere()
    yield "bypass", safe(again, PositionBeat(spec.context, 2, bypass=True), again)

    full_scale = any_elements(config, rng, (3, spec.head_dim))
    full_scale[0] = config.input_format.largest
    yield "full scale", Traffic.of(config, [PositionBeat(min(farthest, 1), 3)], full_scale)

    unknown = PositionBeat(0, profile=len(spec.profiles))
    yield "bad positions", safe(PositionBeat(spec.context), unknown, anywhere())

    positions, data, _ = safe(anywhere(vectors=2))
    data.last[0] = True
    yield "a short vector", Traffic(positions, data.select(np.r_[0, config.beats : len(data.last)]))
    yield "random traffic", mixed_traffic(config, rng, 6, vectors=2)
