"""A cocotb run of a core's emitted Verilog, checked against the model and the reference."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_hdl.config import CoreConfig
from rope_hdl.errors import CheckFailed, RopeError
from rope_sim import waves
from rope_sim.bench.axi_bench import CLOCK_NS, Run, check_all
from rope_sim.bench.runner import run_bench
from rope_sim.engines import Progress, checked_operands, checked_positions
from rope_sim.model import Operands
from rope_sim.model.accuracy import errors
from rope_sim.model.bound import error_bound
from rope_sim.simulators.emitted import core_file
from rope_sim.traffic import Pauses, Traffic
from rope_sim.traffic.position_beats import checked_scale
from rope_sim.traffic.stimulus import random_positions, safe_elements, safe_operands

__all__ = ["MAX_BEATS", "Simulation", "run_bench", "simulate"]

MAX_BEATS = 1 << 22  # So many cycles take many minutes under cocotb. A folded core gets fewer.


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """Errors are in `rope_sim.model.bound.error_bound`'s units."""

    worst_error: float
    bound: float
    cycles: int  # From the first position beat to the last output beat.
    pairs_per_cycle: float  # From the first output beat to the last.
    x: NDArray[Any]
    positions: NDArray[np.int64]  # [axes, tokens]
    operands: Operands
    y: NDArray[Any]
    exponents: NDArray[np.int8] | None  # [tokens, heads], from a dynamic scale.
    saturated: bool
    waveform: Path | None
    save_file: Path | None

    @property
    def pairs(self) -> int:
        return self.x.size // 2


def simulate(
    config: CoreConfig,
    out: Path | None = None,
    *,
    tokens: int = 8,
    seed: int = 0,
    x: NDArray[Any] | None = None,
    positions: ArrayLike | None = None,
    profile: int = 0,
    operands: Operands | None = None,
    scale: float | None = None,
    pauses: Pauses | None = None,
    progress: Progress | None = None,
) -> Simulation:
    """Raise `CheckFailed` unless the Verilog equals the model and is within the bound.

    ``x[tokens, heads, head_dim]``, its ``positions`` and the ``operands`` are random unless given.
    ``scale`` replaces the operands' own. The folder ``out`` gets ``NAME.fst`` and ``NAME.gtkw``.
    ``progress`` takes the beats done, and their total.
    """
    if seed < 0:
        raise RopeError(f"the seed must be 0 or more, not {seed}")
    spec, rng = config.spec, np.random.default_rng(seed)
    vectors = tokens * config.heads if x is None else x.size // spec.head_dim
    most = MAX_BEATS // (config.beats * config.fold)
    if not 0 < vectors <= most:
        raise RopeError(
            f"a cocotb run takes 1 to {most:,} vectors of this core, not "
            f"{vectors:,}: change the tokens, or use the cxxrtl engine for large tensors"
        )
    tokens = tokens if x is None else len(x)
    operands = operands or safe_operands(config, rng, tokens)
    if scale is not None:
        operands = operands._replace(scale=float(checked_scale(config, scale)))
    operands = checked_operands(config, tokens, operands)
    if x is None:
        x = safe_elements(config, rng, (tokens, config.heads, spec.head_dim), operands)
    if positions is None:
        positions = random_positions(config, rng, len(x))
    by_axis = checked_positions(config, x, positions, profile)
    if not config.in_context(by_axis).all() or not np.isfinite(x).all():
        raise RopeError(f"x must be finite, and the positions within ±{spec.context - 1:,}")

    traffic = Traffic.of_tensor(config, x, by_axis, profile, operands)
    waveform, save_file = (out and out / f"{config.name}.{kind}" for kind in ("fst", "gtkw"))
    run = _run(config, traffic, pauses or Pauses(), waveform, save_file, progress)
    y, saturated, exponents = run.response.tensor(config, x.shape)
    worst = float(np.abs(errors(config, x, by_axis, y, profile, operands, exponents)).max())
    if not worst <= (bound := error_bound(config, profile, operands)):
        raise CheckFailed(f"the worst error is {worst:.3f}, above the bound of {bound:.3f}")
    return Simulation(
        worst_error=worst,
        bound=bound,
        cycles=int(run.outputs[-1] - run.positions[0] + 1),
        pairs_per_cycle=x.size / 2 / int(run.outputs[-1] - run.outputs[0] + config.fold),
        x=x,
        positions=by_axis,
        operands=operands,
        y=y,
        exponents=exponents,
        saturated=saturated,
        waveform=waveform,
        save_file=save_file,
    )


def _run(
    config: CoreConfig,
    traffic: Traffic,
    pauses: Pauses,
    waveform: Path | None,
    save_file: Path | None,
    progress: Progress | None,
) -> Run:
    def bench(**options: Any) -> Run:
        sources = [core_file(config), *config.family.cell_models]
        # Idle inputs are not driven to X here, since that would clutter the waveform.
        job = (config, [(traffic, pauses)], False)
        return run_bench(check_all, sources, config.name, *job, progress=progress, **options)[0]

    if not (waveform and save_file):
        return bench()
    waveform.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=waveform.parent, prefix=".draft-") as name:
        draft, cycle = Path(name), CLOCK_NS * 1000
        run = bench(waveform=draft / waveform.name, probes=waves.probes(config))
        start = max(int(run.outputs[0]) - 4, 0) * cycle
        waves.write_save_file(config, draft / save_file.name, waveform.name, start, cycle)
        for file in (waveform, save_file):
            (draft / file.name).replace(file)
    return run
