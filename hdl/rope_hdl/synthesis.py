"""Yosys's stock script for each family."""

from pathlib import Path

from rope_hdl.config import Target
from rope_hdl.yowasp import yosys

__all__ = ["STOCK_SCRIPT", "synthesise"]

STOCK_SCRIPT = {Target.ECP5: "synth_ecp5", Target.ICE40: "synth_ice40 -dsp"}


def synthesise(folder: Path, family: Target, top: str, *sources: str) -> None:
    """Make ``netlist.json`` and ``netlist.v`` in ``folder`` from the Verilog files there."""
    script = (
        f"read_verilog {' '.join(sources)}; {STOCK_SCRIPT[family]} -top {top} -json netlist.json"
    )
    yosys(f"{script}; write_verilog -noattr netlist.v", cwd=folder)
