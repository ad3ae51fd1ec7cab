"""Rotate tensors on the simulated Verilog, or on one of its software twins."""

import warnings
from functools import partial

from numpy.typing import ArrayLike

from rope_fpga.description.cores import CoreLike, as_core
from rope_fpga.tensors.job import Job, Progress, TensorOptions
from rope_fpga.tensors.results import Result
from rope_hdl.errors import RopeError
from rope_sim import engines
from rope_sim.engines import Engine

__all__ = ["engine_for", "run", "run_job"]


def run(
    core: CoreLike,
    x: ArrayLike,
    positions: ArrayLike | None = None,
    *,
    engine: str | None = None,
    start: int | None = None,
    heads_first: bool | None = None,
    tokens_first: bool = False,
    profile: str | int | None = None,
    scale: float | None = None,
    allow_saturation: bool = False,
    bit_patterns: bool = False,
    out_scale: float | None = None,
    cos: ArrayLike | None = None,
    sin: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    progress: Progress | None = None,
) -> Result:
    """Rotate ``x[tokens, heads, head_dim]``, with or without a batch axis, and return its like.

    ``positions`` is ``[tokens]``, ``[batch, tokens]``, ``[axes, tokens]`` or ``[axes, batch,
    tokens]``; left out, they count up from ``start``, or from 0. ``engine`` is ``icarus``,
    ``cxxrtl``, ``model`` or ``reference``; by default, whichever simulates the Verilog sooner.
    Where the model's head counts suggest that the heads come first, give ``heads_first`` or
    ``tokens_first``. Warns if the positions need a longer core, or other frequencies.

    Integers go through as they are. Floats for an integer core are multiplied by ``scale``, or each
    vector by the largest power of two that cannot saturate, and come back as float32. ``reference``
    rounds nothing, and gives float64. Raises `RopeError` on bad input, and on saturation unless
    that is allowed.

    A core with ``quantize="static"`` needs ``out_scale``. One with ``angles="input"`` needs ``cos``
    and ``sin`` as ``[tokens, pairs]``, and ignores positions. One with ``qk_norm`` needs
    ``weight[head_dim]``, as the checkpoint stores it. One with ``quantize="dynamic"`` returns the
    named pair ``(y, y_scale)``.
    """
    options = TensorOptions(
        start=start,
        heads_first=heads_first,
        tokens_first=tokens_first,
        profile=None if profile is None else str(profile),
        scale=scale,
        out_scale=out_scale,
        allow_saturation=allow_saturation,
        bit_patterns=bit_patterns,
    )
    job = Job(as_core(core), x, positions, options, cos=cos, sin=sin, weight=weight)
    chosen = engine_for(job, engine)
    for change in job.changes:
        warnings.warn(change, stacklevel=2)
    result = run_job(job, chosen, progress)
    for text in job.notes:
        warnings.warn(text, stacklevel=2)
    return result


def engine_for(job: Job, wanted: str | None) -> Engine:
    if wanted is None:
        return engines.choose_engine(job.config, job.pairs, job.shape[2])
    if wanted not in list(Engine):
        raise RopeError(f"unknown engine {wanted!r}; choose from {', '.join(Engine)}")
    return Engine(wanted)


def run_job(job: Job, engine: Engine, progress: Progress | None = None) -> Result:
    if engine == "reference":
        return job.exact(progress)
    return job.execute(partial(engines.rotate, engine=engine), progress)
