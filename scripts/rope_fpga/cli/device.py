"""``rope-fpga device``."""

from typing import Annotated

import typer

from rope_boards.protocol.frames import DEFAULT_BAUD
from rope_fpga.api.boards import DEFAULT_BOARD, Connection, connect, emulate
from rope_fpga.cli import tensor_options
from rope_fpga.cli.build import BoardName, with_board_core
from rope_fpga.cli.console import note, print_json, print_table, progress, say
from rope_fpga.cli.core_options import JsonFlag, with_core
from rope_fpga.description.cores import Core
from rope_fpga.tensors.job import Job, TensorOptions
from rope_fpga.tensors.results import Result
from rope_hdl.errors import RopeError

app = typer.Typer()

_PORT = typer.Option("--port", "-p", help="The board's serial port, such as /dev/ttyUSB1 or COM4.")


@app.callback()
def _options(
    ctx: typer.Context,
    port: Annotated[str | None, _PORT] = None,
    baud: Annotated[int, typer.Option(help="The speed that it was built for.")] = DEFAULT_BAUD,
) -> None:
    """Talk to a board that holds a bitstream from `build`, or to an emulated one."""
    ctx.obj = port, baud


def _connect(ctx: typer.Context) -> Connection:
    port, baud = ctx.obj
    if port is None:
        from serial.tools.list_ports import comports

        found = ", ".join(sorted(each.device for each in comports())) or "none"
        raise RopeError(
            f"name the serial port first: rope-fpga device --port PORT {ctx.info_name}. "
            f"Ports here: {found}. `rope-fpga device emulate` makes one"
        )
    return connect(port, baud=baud)


@app.command()
def info(ctx: typer.Context, as_json: JsonFlag = False) -> None:
    """Show the core that the board holds, and its last self-test's result."""
    with _connect(ctx) as board:
        facts = board.info()
    if as_json:
        print_json(facts)
    else:
        print_table((name.replace("_", " "), value) for name, value in facts.items())


@app.command()
def selftest(ctx: typer.Context) -> None:
    """Run the self-test again. Exits 1 unless it passes."""
    with _connect(ctx) as board:
        board.self_test()
    say("The self-test passed.")


@app.command()
@with_core
@tensor_options.with_tensor_options
def run(
    ctx: typer.Context,
    core: Core,
    options: TensorOptions,
    source: tensor_options.Source,
    out: tensor_options.Out,
    tensor: tensor_options.TensorName = None,
    positions: tensor_options.PositionsFile = None,
    positions_name: tensor_options.PositionsName = None,
) -> None:
    """Rotate your tensors on the board, as `rope-fpga run` does in simulation.

    Describe the core as you did for `build`. --lanes, --dsps, --fold and --target do not matter.
    """
    with _connect(ctx) as board:

        def rotate(job: Job) -> Result:
            with progress(f"Rotating {job.pairs:,} pairs on the board") as report:
                return board.run_job(job, report)

        matched = board.match(core, any_eps=True)
        tensor_options.run_files(
            matched, source, out, tensor, positions, positions_name, options, rotate
        )
    if board.resent:
        note(f"Frames that were lost or damaged, and sent again: {board.resent:,}.")


@app.command("emulate")
@with_board_core
def _emulate(ctx: typer.Context, core: Core, board: BoardName = DEFAULT_BOARD) -> None:
    """Emulate a board behind a pseudo-terminal, and print that port's name. Ctrl-C stops it."""
    with progress("Compiling the board's design"):
        emulator = emulate(core, board, **ctx.obj)
    with emulator:
        say(emulator.port)
        note(f"Ready. In another terminal, try: rope-fpga device --port {emulator.port} info")
        emulator.wait()
