"""A cocotb run that leaves waveforms, and GTKWave to look at them."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rope_fpga.description.cores import Core, CoreLike, as_core
from rope_fpga.outputs import atomic_folder
from rope_fpga.tensors.job import Progress
from rope_fpga.tensors.operands import operands_for, side_tensors, static_scale
from rope_hdl.errors import RopeError
from rope_hdl.spec.values import finite, whole
from rope_sim.bench.simulate import Simulation, simulate
from rope_sim.model import Operands
from rope_sim.traffic import Pauses
from rope_sim.traffic.stimulus import safe_operands

__all__ = ["TOKENS", "Simulation", "sim", "view"]

TOKENS = 4
_MOST_STALLS = 0.95


def sim(
    core: CoreLike,
    out: str | Path | None = None,
    *,
    tokens: int = TOKENS,
    seed: int = 0,
    profile: int | str = 0,
    stalls: float = 0.0,
    out_scale: float | None = None,
    cos: ArrayLike | None = None,
    sin: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    progress: Progress | None = None,
) -> Simulation:
    """Play random vectors at random positions through the Verilog, under cocotb.

    Raises `CheckFailed` unless every beat equals the bit-exact model's and is within the error
    bound. The folder ``out`` gets an FST waveform and a GTKWave save file. ``stalls`` is the chance
    that a stream pauses in a cycle. Where the core takes ``out_scale``, ``cos``, ``sin`` or
    ``weight``, they are given as to `run`, or else are random.
    """
    core = as_core(core)
    if not 0 <= finite("--stalls", stalls) <= _MOST_STALLS:
        raise RopeError(f"--stalls is a chance from 0 to {_MOST_STALLS}, not {stalls}")
    seed, tokens = whole("--seed", seed, 0), whole("--tokens", tokens)
    tensors = {"cos": cos, "sin": sin, "weight": weight}
    given = {name: values for name, values in tensors.items() if values is not None}
    operands = _operands(core, tokens, given, seed) if given else None
    scale = None if out_scale is None else static_scale(core.config, out_scale, "--out-scale")

    def play(folder: Path | None) -> Simulation:
        return simulate(
            core.config,
            folder,
            tokens=tokens,
            seed=seed,
            profile=core.model.for_positions(0, 0, profile)[1],
            operands=operands,
            scale=scale,
            pauses=Pauses(positions=stalls, data=stalls, output=stalls, side=stalls, seed=seed),
            progress=progress,
        )

    if out is None:
        return play(None)
    with atomic_folder(out) as folder:
        done = play(folder)
    files = (file and Path(out, file.name).expanduser() for file in (done.waveform, done.save_file))
    return replace(done, waveform=next(files), save_file=next(files))


def _operands(core: Core, tokens: int, given: dict[str, ArrayLike], seed: int) -> Operands:
    """The ``given`` tensors, and random operands for the rest."""
    config = core.config
    random = safe_operands(config, np.random.default_rng(seed), tokens)
    tensors = {name: getattr(random, name) for name in side_tensors(core)} | given
    scale = random.scale if config.position_beat.scaled else None
    shape = 1, tokens, config.heads, config.spec.head_dim
    return operands_for(core, shape, tensors, scale).of_tokens(0)  # The one sequence.


def view(simulation: Simulation) -> None:
    """Open a simulation's waveforms in GTKWave, and return at once."""
    if not (simulation.waveform and simulation.save_file):
        raise RopeError("this simulation left no waveform; give sim a folder to write into")
    files = [simulation.waveform.absolute(), simulation.save_file.absolute()]
    if not (gtkwave := shutil.which("gtkwave")):
        raise RopeError(
            "GTKWave is not on PATH; install it (apt install gtkwave, or see "
            f"https://gtkwave.github.io/gtkwave/) and open {simulation.save_file}"
        )
    if sys.platform == "linux" and not os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
        raise RopeError(
            f"there is no display for GTKWave; use ssh -X, or copy {files[0]} and "
            f"{files[1].name} to a desktop"
        )
    quiet = subprocess.DEVNULL
    subprocess.Popen(
        [gtkwave, *files], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    )
