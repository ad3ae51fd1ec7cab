"""What the exported bench plays: scenes of traffic, each with the model's answer."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rope_hdl.config import Angles, CoreConfig
from rope_hdl.interface.registers import STATUS_BITS
from rope_sim.traffic import (
    Beats,
    PositionBeat,
    Response,
    Traffic,
    pack_elements,
    to_ints,
    wire_bytes,
)
from rope_sim.traffic.expected import beat_for_each_vector, expected
from rope_sim.traffic.random_operands import any_angles, safe_operands
from rope_sim.traffic.side_rows import rows_of
from rope_sim.traffic.stimulus import any_elements, mixed_traffic, random_positions, safe_elements
from rope_sim.traffic.tokens import covered_vectors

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
    """The scenes, and their positions, inputs, outputs and any side streams."""
    titles, traffics = zip(*_traffic(config), strict=True)
    answers = list(_answers(config, traffics))
    statuses = (sum(1 << STATUS_BITS.index(name) for name in each.status) for each in answers)

    def joined(name: str, bits: int, parts: list[list[int]]) -> Words:
        words = [word for part in parts for word in part]
        return Words(name, bits, words, list(accumulate(map(len, parts))))

    positions = [to_ints(wire_bytes(each.positions)) for each in traffics]
    inputs = [_beat_words(config, each.data, config.input_format.stride) for each in traffics]
    outputs = [_beat_words(config, each.data, config.output_format.stride) for each in answers]
    return list(map(Scene, titles, statuses, strict=True)), [
        joined("positions", config.position_beat.bits, positions),
        joined("inputs", config.input_beat_bits + 1 + config.user_bits, inputs),
        joined("outputs", config.output_beat_bits + 1 + config.output_user_bits, outputs),
        *(
            joined(f"{side.name}s", side.bits, [to_ints(t.side_beats(config)[n]) for t in traffics])
            for n, side in enumerate(config.side_streams)
        ),
    ]


def _answers(config: CoreConfig, traffics: Sequence[Traffic]) -> Iterator[Response]:
    """No reset comes between two scenes, so each finds the weights that those before it loaded."""
    positions = np.concatenate([each.positions for each in traffics])
    side = {
        stream.name: np.concatenate([rows_of(stream, each.side) for each in traffics])
        for stream in config.side_streams
    }
    ends = accumulate((int(covered_vectors(each.positions).sum()) for each in traffics), initial=0)
    for traffic, (first, end) in zip(traffics, pairwise(ends), strict=True):
        whole = Traffic(positions, traffic.data, side)
        yield expected(config, beat_for_each_vector(config, whole, first, end))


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

    def with_rows(beats: Sequence[PositionBeat], x: NDArray[Any]) -> Traffic:
        turned = sum(beat.further + 1 for beat in beats if not beat.bypass)
        _, cos, sin, _ = safe_operands(config, rng, turned)
        loads: Any = [safe_operands(config, rng, 0).weight for beat in beats if beat.load_weights]
        return Traffic.of(config, beats, x, cos=cos, sin=sin, weights=loads or None)

    def safe(*beats: PositionBeat) -> Traffic:
        count = sum(beat.vectors * (beat.further + 1) for beat in beats)
        return with_rows(beats, safe_elements(config, rng, (count, spec.head_dim)))

    ends = PositionBeat(0, further=min(farthest, 2)), *map(PositionBeat, (farthest, -farthest))
    yield "rotation", safe(*ends, *(anywhere(n, 2) for n in range(len(spec.profiles))))
    again = anywhere()
    yield "bypass", safe(again, PositionBeat(spec.context, 2, bypass=True), again)

    full_scale = any_elements(config, rng, (3, spec.head_dim))
    full_scale[0] = config.input_format.largest
    yield "full scale", with_rows([PositionBeat(min(farthest, 1), 3)], full_scale)

    unknown = PositionBeat(0, profile=len(spec.profiles))
    yield "bad positions", safe(PositionBeat(spec.context), unknown, anywhere())

    short = safe(anywhere(vectors=2))
    short.data.last[0] = True
    kept = np.r_[0, config.beats : 2 * config.beats]
    yield "a short vector", short._replace(data=short.data.select(kept))

    if config.position_beat.weighted:
        q, k = anywhere(), anywhere()._replace(key_weights=True)
        load_q, load_k = (beat._replace(load_weights=True) for beat in (q, k))
        yield "weights", safe(load_q, k, load_k, q, load_q._replace(bypass=True), k, q)
    if config.position_beat.scaled:
        scaled = [anywhere()._replace(scale=scale) for scale in (0.7, 0.043, 1.9, 300.0)]
        yield "scales", safe(*scaled, scaled[0]._replace(bypass=True))
        zero = safe(anywhere(), anywhere())
        zero.positions["scale"][0] = 0
        yield "a bad scale", zero
    if config.angles is Angles.INPUT:
        cos, sin = any_angles(rng, (4, spec.pairs))
        x, run = safe_elements(config, rng, (4, spec.head_dim)), PositionBeat(0, further=3)
        yield "angles off the unit circle", Traffic.of(config, [run], x, cos=cos, sin=sin)
    yield "random traffic", mixed_traffic(config, rng, 6, vectors=2)
