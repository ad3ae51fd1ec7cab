"""Rotates a tensor on any engine, in pieces that run side by side."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_hdl.config import CoreConfig, Quantize
from rope_hdl.errors import RopeError
from rope_sim import model
from rope_sim.engines.arguments import checked_operands, checked_positions
from rope_sim.engines.kinds import THREADS, Engine, piece_pairs
from rope_sim.model import NO_OPERANDS, Operands, Rotated
from rope_sim.model.accuracy import ideal
from rope_sim.traffic import Response, Traffic

__all__ = ["Progress", "rotate"]

type Progress = Callable[[int, int], object]  # Takes the pairs done, and their total.
type _Rotate = Callable[[NDArray[Any], NDArray[np.int64], Operands], Rotated]


def rotate(
    config: CoreConfig,
    x: NDArray[Any],
    positions: ArrayLike,
    profile: int = 0,
    operands: Operands = NO_OPERANDS,
    *,
    engine: Engine | str,
    progress: Progress | None = None,
) -> Rotated:
    """Rotate ``x[tokens, heads, head_dim]`` to ``positions[tokens]`` or ``[axes, tokens]``.

    ``x`` is in the input format's dtype. The first three engines agree bit for bit, and give zeros
    for a position outside the context. The reference gives float64, divided by ``2^out_shift``,
    and no exponents.
    """
    if engine not in list(Engine):
        raise RopeError(f"the engine must be one of {', '.join(Engine)}, not {engine!r}")
    engine, by_axis = Engine(engine), checked_positions(config, x, positions, profile)
    operands, exact = checked_operands(config, len(x), operands), engine is Engine.REFERENCE
    y = np.empty(x.shape, np.float64 if exact else config.output_format.dtype)
    dynamic = config.quantize is Quantize.DYNAMIC and not exact
    exponents = np.empty(x.shape[:2], np.int8) if dynamic else None
    if not x.size:
        return Rotated(y, False, exponents)

    pieces = _pieces(x.shape, piece_pairs(engine, config))
    saturated, done = False, 0
    with _started(engine, config, profile) as rotate_piece:

        def work(piece: tuple[slice, slice]) -> tuple[int, bool]:
            part = rotate_piece(x[piece], by_axis[:, piece[0]], operands.of_tokens(piece[0]))
            y[piece] = part.y
            if exponents is not None and part.exponents is not None:
                exponents[piece] = part.exponents
            return part.y.size // 2, part.saturated

        pool = ThreadPoolExecutor(THREADS)
        try:
            for pairs, clipped in (pool.map if len(pieces) > 1 else map)(work, pieces):
                saturated, done = saturated or clipped, done + pairs
                if progress:
                    progress(done, x.size // 2)
        finally:
            pool.shutdown(cancel_futures=True)
    return Rotated(y, saturated, exponents)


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
        def rotate_piece(x: NDArray[Any], at: NDArray[np.int64], operands: Operands) -> Rotated:
            return play(Traffic.of_tensor(config, x, at, profile, operands)).tensor(config, x.shape)

        return rotate_piece

    # The simulators' modules import Amaranth, which the NumPy engines need not wait for.
    if engine is Engine.MODEL:
        yield lambda x, at, operands: model.rotate(config, x, at, profile, operands)
    elif engine is Engine.REFERENCE:
        yield lambda x, at, operands: Rotated(ideal(config, x, at, profile, operands), False)
    elif engine is Engine.CXXRTL:
        from rope_sim.engines.compiled import CompiledCore, load

        load(config)
        yield through(lambda traffic: CompiledCore(config).play(traffic))
    else:
        from rope_sim.engines.interpreted import interpreted

        with interpreted(config) as core:
            yield through(core.play)
