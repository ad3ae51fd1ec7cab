"""The ``rope-fpga`` command.

Each subcommand is a module here, imported only when it is chosen. It defines ``command``, a
function for typer; or ``app``, a `typer.Typer` with subcommands of its own.
"""

import atexit
import errno
import gc
import os
import sys
import tempfile
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from rope_fpga.cli.grouped_help import GroupedCommand
from rope_fpga.cli.stopping import stop_on_signals
from rope_hdl.errors import CheckFailed, RopeError
from rope_hdl.tools.system_limits import memory_advice, memory_limit

__all__ = ["COMMANDS", "main"]

COMMANDS = {
    "demo": "Simulate a real model's core, and build its bitstream.",
    "info": "Show a core's model, cost, speed and error bound.",
    "fit": "Choose a core for a device and a rate in tokens a second.",
    "run": "Rotate your tensors on the simulated Verilog.",
    "sim": "Check a core under cocotb, and write its waveforms.",
    "export": "Write the Verilog, with a datasheet and a test bench.",
    "build": "Build a bitstream for a board.",
    "device": "Talk to a board, or to an emulated one.",
    "bench": "Place and route a core, and report its speed and area.",
    "floorplan": "Place a wide core's multipliers in your own ECP5 netlist.",
    "sweep": "Compare the precision of cos/sin formats.",
    "eval": "Measure a core's effect on a real LLM.",
}

_LEAST_MEMORY = 128 << 20  # With less, NumPy's BLAS can end the process as it is loaded.

# Help is plain text: it needs no slow imports, and brackets in it stay brackets.
_STYLE: dict[str, Any] = {
    "rich_markup_mode": None,
    "add_completion": False,
    "context_settings": {"help_option_names": ["-h", "--help"], "max_content_width": 100},
}


class _Commands(TyperGroup):
    """Lists placeholders, and swaps in the real command once it is chosen."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, summary in COMMANDS.items():
            self.add_command(TyperCommand(name, short_help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> tuple[str | None, Any, list[str]]:
        name, _, rest = super().resolve_command(ctx, args)
        if (memory_limit() or _LEAST_MEMORY) < _LEAST_MEMORY:
            raise MemoryError
        module, holder = import_module(f"{__name__}.{name}"), typer.Typer(**_STYLE)
        if hasattr(module, "app"):
            for subcommand in module.app.registered_commands:
                subcommand.cls = GroupedCommand
            holder.add_typer(module.app, name=name, no_args_is_help=True)
        else:
            holder.command(name, cls=GroupedCommand)(module.command)
        return name, typer.main.get_group(holder).commands[str(name)], rest


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"rope-fpga {import_module('importlib.metadata').version('rope-fpga')}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", help="Show the version.", callback=_show_version, is_eager=True
)
_app = typer.Typer(cls=_Commands, no_args_is_help=True, **_STYLE)


@_app.callback()
def _root(version: Annotated[bool, _VERSION] = False) -> None:
    """Name an LLM, get a verified RoPE core for FPGAs. Start with: rope-fpga demo"""


def main(args: Sequence[str] | None = None) -> None:
    """Exits 0 on success, 1 if a check failed, 2 if the request cannot be met, 130 if stopped."""
    atexit.register(_skip_last_collection)
    # No command needs threads in BLAS, which ends the process if it cannot map their memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with stop_on_signals():
            typer.main.get_command(_app).main(args, prog_name="rope-fpga")
    except RopeError as error:
        _fail(str(error), 2)
    except CheckFailed as error:
        _fail(str(error), 1)
    except SystemExit:
        raise
    except BaseException as error:  # A panic in a Rust library is not an `Exception`.
        if not (cause := _system_cause(error)):
            raise
        _fail(cause, 2)


def _skip_last_collection() -> None:
    """Python's last sweep for cycles is a tenth of a short command. But torch loads Triton, which
    reports whatever is not collected as a leak."""
    if "torch" not in sys.modules:
        gc.freeze()


def _system_cause(error: BaseException) -> str | None:
    """What the system refused, in words; or ``None`` for a fault of this program."""
    number = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or number == errno.ENOMEM:
        return f"out of memory; split the input, or {memory_advice()}"
    if isinstance(error, OSError) and number:
        file = error.filename2 or error.filename  # A copy's destination, or the only file.
        cause = f"{file}: {error.strerror}" if file else str(error.strerror)
        if number in (errno.ENOSPC, errno.EDQUOT):
            places = f" for the output, in {tempfile.gettempdir()} and for the cache"
            return f"{cause}; free some space{places * (not file)}"
        return cause + "; raise the limit that ulimit -f has set" * (number == errno.EFBIG)
    if memory_limit():
        # A library that cannot be mapped, or a thread that cannot start, fails in its own way.
        reason = str(error).strip().rpartition("\n")[2]
        return f"{type(error).__name__}: {reason}. Memory may have run out; {memory_advice()}"
    return str(error) if isinstance(error, OSError) else None


def _fail(message: str, status: int) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise SystemExit(status)
