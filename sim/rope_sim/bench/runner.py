"""Runs one coroutine under cocotb and Icarus, and hands back what it returns."""

import os
import pickle
import shutil
import sys
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cocotb_tools import config as cocotb_config
from find_libpython import find_libpython

from rope_hdl.errors import CheckFailed, RopeError
from rope_hdl.tools.processes import run_process
from rope_sim.simulators import icarus

__all__ = ["JOB", "PROGRESS", "RESULT", "run_bench"]


# This process and the simulator's exchange two files. Lines of progress start with the third word.
JOB, RESULT, PROGRESS = "job.pickle", "result.pickle", "rope-progress"

# No core's name starts with an underscore, so none can clash with the name of this module.
_DUMP = """module _stages;
{probes}
initial begin $dumpfile("waves.fst"); $dumpvars(0, {top}); $dumpvars(0, _stages); end
endmodule
"""


def run_bench[Result](
    bench: Callable[..., Awaitable[Result]],
    sources: Sequence[Path],
    top: str,
    *arguments: Any,
    waveform: Path | None = None,
    probes: str = "",
    progress: Callable[[int, int], object] | None = None,
) -> Result:
    """Await ``bench(dut, *arguments)`` on the module ``top``, and return its result.

    ``bench`` is a module's top-level function, since it travels by pickle as its arguments do.
    ``probes`` is Verilog for the waveform's scope ``_stages``. If the bench raises, so does this,
    with `CheckFailed`, after running it again to leave its waveform and log.
    """
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / JOB).write_bytes(pickle.dumps((bench, arguments)))
        (folder / "stages.v").write_text(_DUMP.format(top=top, probes=probes))

        def attempt(*, dump: bool) -> tuple[str | None, Any]:
            tops = [top, "_stages"] if dump else [top]
            command = icarus.compile_design(folder, [folder / "stages.v", *sources], *tops)
            return _simulate(command, folder, top, progress)

        fault, result = attempt(dump=waveform is not None)
        if fault is None:
            if waveform:
                shutil.move(folder / "waves.fst", waveform)
            return result
        if waveform is None:
            attempt(dump=True)
        kept = icarus.failure_folder()
        for file in (folder / "bench.log", *folder.glob("waves.fst")):
            shutil.move(file, kept)
        raise CheckFailed(f"{fault}. Waveform: {kept / 'waves.fst'}; log: {kept / 'bench.log'}")


def _simulate(
    command: list[str], folder: Path, top: str, progress: Callable[[int, int], object] | None
) -> tuple[str | None, Any]:
    """What went wrong, if anything, and the bench's result."""
    (folder / RESULT).unlink(missing_ok=True)
    log = []

    def on_line(line: str) -> None:
        if not line.startswith(PROGRESS):
            log.append(line)
        elif progress:
            progress(*map(int, line.split()[1:]))

    done = run_process(
        "vvp",
        [command[0], "-m", cocotb_config.lib_entry("vpi", "icarus"), *command[1:], "-fst"],
        folder,
        env=_environment(top),
        writes=[folder / "waves.fst"],
        on_line=on_line,
    )
    (folder / "bench.log").write_text("".join(log))
    if done.returncode or not (folder / RESULT).exists():
        return "the simulation stopped before the bench finished", None
    return pickle.loads((folder / RESULT).read_bytes())


def _environment(top: str) -> dict[str, str]:
    """What cocotb's runner would set. It is not used, as it exits unless Icarus is on PATH."""
    if not (libpython := os.environ.get("LIBPYTHON_LOC") or find_libpython()):
        raise RopeError(
            "cocotb needs Python's shared library, and this Python has none: install it "
            f"(apt install libpython3.{sys.version_info.minor}), or use uv's own Python"
        )
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith("COCOTB_")},
        "GPI_USERS": f"{libpython};{cocotb_config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path),
        "COCOTB_TOPLEVEL": top,
        "COCOTB_TEST_MODULES": "rope_sim.bench.entry",
        "COCOTB_RANDOM_SEED": "0",
        "COCOTB_REWRITE_ASSERTION_FILES": "test_*.py",
        "TOPLEVEL_LANG": "verilog",
        "OPENBLAS_NUM_THREADS": "1",
    }
