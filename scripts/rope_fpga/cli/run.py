"""``rope-fpga run``."""

from typing import Annotated

import typer

from rope_fpga.api.running import engine_for, run_job
from rope_fpga.cli import tensor_options
from rope_fpga.cli.console import progress
from rope_fpga.cli.core_options import with_core
from rope_fpga.description.cores import Core
from rope_fpga.tensors.job import Job, TensorOptions
from rope_fpga.tensors.results import Result
from rope_sim.engines import Engine

_ENGINE = typer.Option(
    help="icarus and cxxrtl simulate the Verilog, model is its bit-exact twin in NumPy, and "
    "reference is the formula in float64. Default: icarus, or cxxrtl if that will be quicker."
)


@with_core
@tensor_options.with_tensor_options
def command(
    core: Core,
    options: TensorOptions,
    source: tensor_options.Source,
    out: tensor_options.Out,
    engine: Annotated[Engine | None, _ENGINE] = None,
    tensor: tensor_options.TensorName = None,
    positions: tensor_options.PositionsFile = None,
    positions_name: tensor_options.PositionsName = None,
) -> None:
    """Rotate your tensors on the simulated Verilog.

    Integers go through as they are. Floats for an integer core are scaled to fit, and come back as
    float32.
    """

    def rotate(job: Job) -> Result:
        chosen = engine_for(job, engine)
        why = ", as it is quicker for this input" * (engine is None and chosen == "cxxrtl")
        with progress(f"Rotating {job.pairs:,} pairs with --engine {chosen}{why}") as report:
            return run_job(job, chosen, report)

    tensor_options.run_files(core, source, out, tensor, positions, positions_name, options, rotate)
