"""The exported Verilog, and what goes with it. The texts are in ``templates``."""

import re
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from amaranth import Shape
from amaranth.lib.wiring import In
from jinja2 import Environment, PackageLoader, StrictUndefined

from rope_fpga.bundle.provenance import export_command, inert, model_argument
from rope_fpga.bundle.scenes import bench_vectors
from rope_fpga.bundle.vivado import with_interfaces
from rope_fpga.description.accuracy_report import bound_statement, bound_text
from rope_fpga.description.cores import Core, CoreLike, as_core
from rope_fpga.description.facts import info
from rope_fpga.description.report import sections
from rope_fpga.outputs import atomic_folder
from rope_hdl.arithmetic.conversion import SCALE_EXPONENTS, VECTOR_EXPONENTS
from rope_hdl.errors import RopeError
from rope_hdl.families import XILINX, Family
from rope_hdl.formats import FloatFormat
from rope_hdl.gateware.core import port_signature
from rope_hdl.interface import registers
from rope_hdl.tools.yowasp import yosys_data
from rope_sim.simulators.emitted import core_file
from rope_sim.traffic.expected import timeout_cycles

__all__ = ["export"]

_TEMPLATES = Environment(
    loader=PackageLoader(__name__),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters["hex"] = "0x{:02x}".format
_TEMPLATES.tests["floating"] = lambda fmt: isinstance(fmt, FloatFormat)


class _Port(NamedTuple):
    name: str
    direction: str
    bits: int


def export(core: CoreLike, out: str | Path) -> dict[str, Path]:
    """Write a core into the folder ``out``, and leave other files there alone.

    Returns the paths of its ``verilog``, ``datasheet``, ``bench`` and ``fusesoc`` files; of its C
    ``header``, if it is programmable; of the vendor ``cells``' models, if it has a vendor; and of
    the script that sets up its ``vivado`` project, if it suits AMD's chips.
    Raises `RopeError` if one of them would replace a file of a core with another name.
    """
    core = as_core(core)
    config, name = core.config, core.config.name
    files = {
        "verilog": (f"{name}.v", "core.v"),
        "datasheet": (f"{name}.md", "datasheet.md"),
        "bench": (f"{name}_tb.v", "bench.v"),
        "fusesoc": (f"{name}.core", "fusesoc.core"),
    }
    if config.programmable:
        files["header"] = (f"{name}.h", "registers.h")
    if config.family.instantiated_cells:
        # No module's name has a dash, so no core can overwrite this file. Several can share it.
        files["cells"] = (f"{config.target}-cells.v", "cells.v")
    if config.family.runs_on(XILINX):
        files["vivado"] = (f"{name}-vivado.tcl", "vivado.tcl")

    with atomic_folder(out, check=partial(_keep_other_cores, name)) as folder:
        values = _values(core) | {
            "sources": [file for file, _ in files.values() if file.endswith(".v")],
            "cells_file": files["cells"][0] if "cells" in files else None,
            "vivado_file": files["vivado"][0] if "vivado" in files else None,
        }
        for file, template in files.values():
            text = _TEMPLATES.get_template(f"{template}.jinja").render(values)
            (folder / file).write_bytes(text.encode())
    return {kind: Path(out, file).expanduser() for kind, (file, _) in files.items()}


def _keep_other_cores(name: str, file: Path) -> None:
    """Refuse to replace another core's file.

    The bench of a core named ``k`` and the Verilog of one named ``k_tb`` are both ``k_tb.v``. On
    some disks, names that differ only in case clash too.
    """
    with file.open(errors="replace") as text:
        owner = re.match(r"// (?:Module|A self-checking bench for) (\w+)[:,]", text.read(200))
    if owner and owner[1] != name:
        raise RopeError(
            f"{file} belongs to the core {owner[1]}, and the core {name} needs a file of that "
            "name; choose another --name or --out"
        )


def _values(core: Core) -> dict[str, Any]:
    """What the templates see. Every text that a user or a model's file can set is made inert."""
    config, facts = core.config, info(core)
    if facts["model"]["source"] not in ("preset", "options"):
        facts["model"]["source"] = model_argument(core)
    accuracy = facts["accuracy"]
    bound = bound_text(accuracy["error_bound"], accuracy["error_unit"])
    if not config.conversion.direct:  # Its unit alone would leave out the outputs' rounding.
        bound = bound_statement(config, accuracy["error_bound"])
    scenes, lists = bench_vectors(config)
    verilog = core_file(config).read_text().strip()
    if config.family.runs_on(XILINX):
        verilog = with_interfaces(verilog, port_signature(config).members)
    return {
        "config": config,
        "name": config.name,
        "model": inert(config.spec.name).encode("ascii", "replace").decode(),
        "version": metadata.version("rope-fpga"),
        "command": export_command(core),
        "bound": bound.replace("×", "x"),  # The Verilog is ASCII.
        "norm": core.model.norm,
        "scale_exponents": SCALE_EXPONENTS,
        "vector_exponents": VECTOR_EXPONENTS,
        "sections": [
            section._replace(rows=[[inert(cell) for cell in row] for row in section.rows])
            for section in sections(config, facts)
        ],
        "ports": [
            _Port(name, "in" if member.flow is In else "out", Shape.cast(member.shape).width)
            for name, member in port_signature(config).members.items()
        ],
        "position_fields": config.position_beat.fields.values(),
        "registers": registers,
        "widths": config.arithmetic,
        "scenes": scenes,
        "lists": lists,
        "timeout": timeout_cycles(config),
        "verilog": verilog,
        "cells": _cell_models(config.family),
        "yosys_licence": _yosys_licence(),
    }


def _cell_models(family: Family) -> str:
    """The models of just those cells that the family's cores instantiate."""
    text = "".join(path.read_text() for path in family.cell_models)
    modules = re.finditer(r"^module (\w+).*?^endmodule", text, re.MULTILINE | re.DOTALL)
    return "\n\n".join(module[0] for module in modules if module[1] in family.instantiated_cells)


def _yosys_licence() -> list[str]:
    """Yosys's cell models come without the notice that its other files start with."""
    text = yosys_data("simlib.v").read_text()
    notice = text[text.index("Permission to use") : text.index(" *  ---")]
    return [line.strip(" *") for line in notice.splitlines() if line.strip(" *")]
