"""Name an LLM, get a verified RoPE core for FPGAs.

``core`` describes one, and the other calls take it. Each name is imported when it is first used,
so that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rope_fpga.api.amaranth_design import component as component
    from rope_fpga.api.amaranth_design import layouts as layouts
    from rope_fpga.api.amaranth_design import stream_component as stream_component
    from rope_fpga.api.amaranth_design import to_verilog as to_verilog
    from rope_fpga.api.benchmarking import bench as bench
    from rope_fpga.api.boards import BOARDS as BOARDS
    from rope_fpga.api.boards import build as build
    from rope_fpga.api.boards import connect as connect
    from rope_fpga.api.boards import emulate as emulate
    from rope_fpga.api.demonstration import demo as demo
    from rope_fpga.api.evaluation import evaluate as evaluate
    from rope_fpga.api.fitting import fit as fit
    from rope_fpga.api.integration import angle_beats as angle_beats
    from rope_fpga.api.integration import position_beat as position_beat
    from rope_fpga.api.integration import position_writes as position_writes
    from rope_fpga.api.integration import register_writes as register_writes
    from rope_fpga.api.integration import weight_beats as weight_beats
    from rope_fpga.api.patching import patch as patch
    from rope_fpga.api.placement import floorplan as floorplan
    from rope_fpga.api.prediction import predict as predict
    from rope_fpga.api.running import run as run
    from rope_fpga.api.simulating import sim as sim
    from rope_fpga.api.simulating import view as view
    from rope_fpga.api.sweeping import sweep as sweep
    from rope_fpga.api.testbench import Driver as Driver
    from rope_fpga.api.testbench import Scoreboard as Scoreboard
    from rope_fpga.bundle import export as export
    from rope_fpga.description.cores import Core as Core
    from rope_fpga.description.cores import core as core
    from rope_fpga.description.facts import info as info
    from rope_fpga.description.facts import presets as presets
    from rope_fpga.tensors.results import ScaledResult as ScaledResult
    from rope_fpga.tensors.tensor_files import read_tensors as read_tensors
    from rope_fpga.tensors.tensor_files import write_tensor as write_tensor
    from rope_hdl.errors import CheckFailed as CheckFailed
    from rope_hdl.errors import RopeError as RopeError
    from rope_hdl.spec import Profile as Profile

# No module of this package may share a name with a call: importing it would hide the call.
_MODULES = {
    "rope_fpga.description.cores": ("Core", "core"),
    "rope_fpga.description.facts": ("info", "presets"),
    "rope_fpga.api.fitting": ("fit",),
    "rope_fpga.api.running": ("run",),
    "rope_fpga.tensors.results": ("ScaledResult",),
    "rope_fpga.tensors.tensor_files": ("read_tensors", "write_tensor"),
    "rope_fpga.api.simulating": ("sim", "view"),
    "rope_fpga.bundle": ("export",),
    "rope_fpga.api.demonstration": ("demo",),
    "rope_fpga.api.integration": (
        "angle_beats",
        "position_beat",
        "position_writes",
        "register_writes",
        "weight_beats",
    ),
    "rope_fpga.api.amaranth_design": ("component", "layouts", "stream_component", "to_verilog"),
    "rope_fpga.api.prediction": ("predict",),
    "rope_fpga.api.testbench": ("Driver", "Scoreboard"),
    "rope_fpga.api.boards": ("BOARDS", "build", "connect", "emulate"),
    "rope_fpga.api.benchmarking": ("bench",),
    "rope_fpga.api.placement": ("floorplan",),
    "rope_fpga.api.evaluation": ("evaluate",),
    "rope_fpga.api.patching": ("patch",),
    "rope_fpga.api.sweeping": ("sweep",),
    "rope_hdl.errors": ("CheckFailed", "RopeError"),
    "rope_hdl.spec": ("Profile",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
