"""What ``run`` and ``device run`` share: their files, their options and their report."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from rope_fpga.cli.console import note, say
from rope_fpga.cli.core_options import with_options
from rope_fpga.description.cores import Core
from rope_fpga.tensors.job import Job, TensorOptions
from rope_fpga.tensors.naming import Positions
from rope_fpga.tensors.operands import SIDE_TENSORS, side_tensors, unwanted
from rope_fpga.tensors.results import Result, named_tensors
from rope_fpga.tensors.tensor_files import read_input, read_positions, tensor_writer
from rope_hdl.config import Angles, Quantize

__all__ = [
    "Out",
    "PositionsFile",
    "PositionsName",
    "Source",
    "TensorName",
    "run_files",
    "with_tensor_options",
]

Source = Annotated[
    Path,
    typer.Argument(
        metavar="IN",
        help="An .npz, .npy or .safetensors file with x as [tokens, heads, head_dim], "
        "and perhaps positions as [tokens] or [axes, tokens]. "
        "It also holds cos and sin for --angles input, and weight for --qk-norm.",
    ),
]
Out = Annotated[Path, typer.Option("--out", "-o", help="The .npz, .npy or .safetensors for y.")]
TensorName = Annotated[
    str | None, typer.Option("--tensor", help="The tensor to rotate. Default: x, or the only one.")
]
PositionsFile = Annotated[
    Path | None, typer.Option("--positions", help="A file of positions, in place of those in IN.")
]
PositionsName = Annotated[
    str | None,
    typer.Option(
        "--positions-tensor",
        help="The tensor that holds the positions. Default: positions, position_ids, "
        "cache_position, input_pos or start_pos.",
    ),
]

# Gives a command's parameter ``options: TensorOptions`` its flags.
with_tensor_options = with_options("options", TensorOptions)


def run_files(
    core: Core,
    source: Path,
    out: Path,
    tensor: str | None,
    positions_file: Path | None,
    positions_name: str | None,
    options: TensorOptions,
    rotate: Callable[[Job], Result],
) -> None:
    """Read ``source``, have ``rotate`` execute its job, write ``out`` and say what was done."""
    by_angles = core.config.angles is Angles.INPUT
    scaled, inputs = (
        core.config.quantize is Quantize.DYNAMIC,
        filter(None, (source, positions_file)),
    )
    with tensor_writer(out, inputs=inputs, scaled=scaled) as write:
        wanted = not (positions_file or by_angles) and (positions_name or options.start is None)
        x, positions, beside, unread = read_input(source, tensor, wanted, side_tensors(core))
        if positions_file:
            positions = read_positions(positions_file, positions_name)
        job = Job(core, x, positions.values if positions else None, options, **beside)
        write(result := rotate(job))

    spec, (batch, tokens, heads, _) = job.config.spec, job.shape
    for name in filter(unread.__contains__, SIDE_TENSORS):
        note(f"{name!r} in {source} was not used: {unwanted(core, name)}.")
    for text in job.changes + job.notes:
        note(text)
    if job.saturated:
        note("Some outputs saturated.")
    sequences = f"{batch:,} sequences × " * (batch != 1)
    several = len(spec.profiles) > 1 and not by_angles
    profile = f" with profile {spec.profiles[job.profile].name}" * several
    say(f"Rotated {sequences}{tokens:,} tokens × {heads:,} heads{profile}.")
    if by_angles:
        say(f"Used cos and sin from {source}, and no positions.")
    else:
        origin = _origin(positions, positions_file or source, options)
        say(f"Used positions {job.reach[0]:,} to {job.reach[1]:,}, {origin}.")
    written = (f"{name} {list(each.shape)}" for name, each in named_tensors(result).items())
    say(f"Wrote {' and '.join(written)} to {out}")


def _origin(positions: Positions | None, file: Path, options: TensorOptions) -> str:
    if positions:
        return f"from {positions.name!r} in {file}"
    return "from --start" if options.start is not None else "as none were given"
