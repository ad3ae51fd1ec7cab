"""Every cos/sin format, source and angle width of a core, against the float64 reference."""

from contextlib import nullcontext
from pathlib import Path

from rope_fpga.description.cores import CoreLike, as_core
from rope_fpga.outputs import atomic_folder
from rope_fpga.tensors.job import Progress
from rope_hdl.errors import RopeError
from rope_hdl.spec.values import whole
from rope_sim.model.bound import error_unit
from rope_sim.studies.spreadsheet import write_csv
from rope_sim.studies.variants import SWEPT, Sweep, run_sweep, variants

__all__ = ["MODEL", "TOKENS", "sweep"]

MODEL = "smollm2-135m"
TOKENS = 128
_MOST_TOKENS = 4096


def sweep(
    core: CoreLike = MODEL,
    out: str | Path | None = None,
    *,
    tokens: int = TOKENS,
    seed: int = 0,
    profile: int | str = 0,
    table_context: int | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Run the core's variants under cocotb, ``jobs`` at a time, and measure their errors.

    If the core was given ``angles``, ``coefficients`` or ``angle_bits``, that one is not varied.
    Tables cover ``table_context`` positions; by default, as many as the largest ECP5 could hold.
    The folder ``out`` gets CSV files and plots. Raises `CheckFailed` if a core passes its bound.
    """
    core = as_core(core)
    config, spec = core.config, core.config.spec
    tokens, seed = whole("--tokens", tokens), whole("--seed", seed, 0)
    jobs = None if jobs is None else whole("--jobs", jobs)
    if tokens > _MOST_TOKENS:
        raise RopeError(f"--tokens can be at most {_MOST_TOKENS:,}, not {tokens:,}")
    if spec.context < 2:
        raise RopeError("nothing turns at position 0; give a --context of 2 or more")
    if table_context is not None and whole("--table-context", table_context, 2) > spec.context:
        raise RopeError(f"--table-context can be at most the context, {spec.context:,}")
    number = core.model.for_positions(0, 0, profile)[1]
    cores = variants(config, core.given.keys() & SWEPT, table_context)

    with nullcontext() if out is None else atomic_folder(out) as folder:
        rows = run_sweep(
            config, cores, profile=number, tokens=tokens, seed=seed, jobs=jobs, progress=progress
        )
        done = Sweep(
            model=spec.name,
            profile=spec.profiles[number].name,
            context=spec.context,
            unit=error_unit(config).removeprefix("× "),
            beyond_half_step=not config.conversion.direct,
            rows=rows,
        )
        if folder:
            from rope_sim.studies.plots import write_plots  # matplotlib is slow to import.

            write_csv(done, folder)
            write_plots(done, folder)
    return done
