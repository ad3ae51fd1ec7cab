"""Rotates a tensor on any engine, in pieces that run side by side."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_hdl.config import CoreConfig
from rope_hdl.errors import RopeError
from rope_sim import model
from rope_sim.engines.kinds import THREADS, Engine, piece_pairs
from rope_sim.model import Rotated
from rope_sim.model.accuracy import ideal
from rope_sim.traffic import Response, Traffic

__all__ = ["Progress", "checked_positions", "rotate"]

Progress = Callable[[int, int], object]  # Takes the pairs done, and their total.
_Rotate = Callable[[NDArray[Any], NDArray[np.int64]], Rotated]


def rotate(
    config: CoreConfig,
    x: NDArray[Any],
    positions: ArrayLike,
    profile: int = 0,
    *,
    engine: Engine | str,
    progress: Progress | None = None,
) -> Rotated:
    """Rotate ``x[tokens, heads, head_dim]`` to ``positions[tokens]`` or ``[axes, tokens]``.

    ``x`` is in the input format's dtype. The first three engines agree bit for bit, and give zeros
    for a position outside the context. The reference gives float64, divided by ``2^out_shift``.
    """
    if engine not in list(Engine):
        raise RopeError(f"the engine must be one of {', '.join(Engine)}, not {engine!r}")
    engine, by_axis = Engine(engine), checked_positions(config, x, positions, profile)
    y = np.empty(x.shape, np.float64 if engine is Engine.REFERENCE else config.output_format.dtype)
    if not x.size:
        return Rotated(y, False)

    pieces = _pieces(x.shape, piece_pairs(engine, config))
    saturated, done = False, 0
    with _started(engine, config, profile) as rotate_piece:

        def work(piece: tuple[slice, slice]) -> tuple[int, bool]:
            y[piece], clipped, _ = rotate_piece(x[piece], by_axis[:, piece[0]])
            return y[piece].size // 2, clipped

        pool = ThreadPoolExecutor(THREADS)
        try:
            for pairs, clipped in (pool.map if len(pieces) > 1 else map)(work, pieces):
                saturated, done = saturated or clipped, done + pairs
                if progress:
                    progress(done, x.size // 2)
        finally:
            pool.shutdown(cancel_futures=True)
    return Rotated(y, saturated)


def checked_positions(
    config: CoreConfig, x: NDArray[Any], positions: ArrayLike, profile: int
) -> NDArray[np.int64]:
    """``positions`` as ``[axes, tokens]``, once all the arguments are known to suit the core."""
    spec, given = config.spec, np.asarray(positions)
    if x.ndim != 3 or x.shape[2] != spec.head_dim or x.dtype != config.input_format.dtype:
        raise RopeError(
            f"x must be {config.input_format.dtype} [tokens, heads, {spec.head_dim}], "
            f"not {x.dtype} {list(x.shape)}"
        )
    shapes = [(len(x),), (spec.axes, len(x))]
    if given.shape not in shapes or (given.size and given.dtype.kind not in "iu"):
        raise RopeError(
            f"positions must be integers of shape {list(shapes[0])} or {list(shapes[1])}, "
            f"not {given.dtype} {list(given.shape)}"
        )
    if not 0 <= profile < len(spec.profiles):
        raise RopeError(f"this core has profiles 0 to {len(spec.profiles) - 1}, not {profile}")
    # A clipped position is still far outside any context, and it cannot wrap into one.
    return np.broadcast_to(given.astype(np.float64).clip(-(2**53), 2**53).astype(int), shapes[1])


def _pieces(shape: tuple[int, ...], pairs: int) -> list[tuple[slice, slice]]:
    """Tokens and heads in blocks of at most ``pairs``."""
    tokens, heads, head_dim = shape
    vectors = 2 * pairs // head_dim
    step = max(vectors // heads, 1)
    return [
        (slice(token, token + step), slice(head, head + vectors))
        for token in range(0, tokens, step)
        for head in range(0, heads, vectors)
    ]


@contextmanager
def _started(engine: Engine, config: CoreConfig, profile: int) -> Iterator[_Rotate]:
    def through(play: Callable[[Traffic], Response]) -> _Rotate:
        def rotate_piece(x: NDArray[Any], positions: NDArray[np.int64]) -> Rotated:
            data, status = play(Traffic.of_tensor(config, x, positions, profile))
            return Rotated(data.elements.reshape(x.shape), "saturated" in status)

        return rotate_piece

    # The simulators' modules import Amaranth, which the NumPy engines need not wait for.
    if engine is Engine.MODEL:
        yield lambda x, positions: model.rotate(config, x, positions, profile)
    elif engine is Engine.REFERENCE:
        yield lambda x, positions: Rotated(ideal(config, x, positions, profile), False)
    elif engine is Engine.CXXRTL:
        from rope_sim.engines.compiled import CompiledCore, load

        load(config)
        yield through(lambda traffic: CompiledCore(config).play(traffic))
    else:
        from rope_sim.engines.interpreted import interpreted

        with interpreted(config) as core:
            yield through(core.play)
