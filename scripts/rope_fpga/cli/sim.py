"""``rope-fpga sim``."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from rope_fpga.api import simulating
from rope_fpga.cli.console import print_table, progress
from rope_fpga.cli.core_options import with_core
from rope_fpga.description.cores import Core
from rope_fpga.description.report import bound_text
from rope_sim.model.bound import error_unit


@with_core
def command(
    core: Core,
    out: Annotated[Path, typer.Option("--out", "-o", help="The waveforms' folder.")] = Path(
        "build/sim"
    ),
    tokens: Annotated[
        int, typer.Option(help="How many to play. Each has --heads vectors.")
    ] = simulating.TOKENS,
    seed: Annotated[int, typer.Option(help="Seeds the vectors, positions and stalls.")] = 0,
    profile: Annotated[str, typer.Option(help="A profile's name or number.")] = "0",
    stalls: Annotated[float, typer.Option(help="The chance that a stream pauses in a cycle.")] = 0,
    out_scale: Annotated[
        float | None,
        typer.Option(help="The scale that a core with --quantize static is sent. Default: random."),
    ] = None,
    view: Annotated[bool, typer.Option("--view", help="Open the waveforms in GTKWave.")] = False,
) -> None:
    """Check a core's Verilog under cocotb, against the model and the float64 reference.

    Writes an FST waveform and a GTKWave save file.
    """
    with progress(f"Simulating {core.config.spec.name} under cocotb") as report:
        done = simulating.sim(
            core,
            out,
            tokens=tokens,
            seed=seed,
            profile=profile,
            stalls=stalls,
            out_scale=out_scale,
            progress=report,
        )
    print_simulation(core, done)
    if view:
        simulating.view(done)


def print_simulation(core: Core, done: simulating.Simulation) -> None:
    unit, (tokens, heads, _) = error_unit(core.config), done.x.shape
    beyond = " beyond half an output step," * (not core.config.conversion.direct)
    rows = [
        ("Checked", f"{tokens:,} tokens × {heads:,} heads, equal to the model bit for bit"),
        (
            "Worst error",
            f"{done.worst_error:.3f} {unit}{beyond} against the float64 reference; "
            f"the bound is {bound_text(done.bound, unit)}",
        ),
        ("Pairs a cycle", f"{done.pairs_per_cycle:#.3g}, and {done.cycles:,} cycles in all"),
        ("Waveform", done.waveform),
        ("To see it", shlex.join(["gtkwave", str(done.save_file)])),
    ]
    print_table(rows, title="Simulation passed")
