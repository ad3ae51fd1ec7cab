"""``rope-fpga bench``."""

from dataclasses import asdict
from typing import Annotated

import typer

from rope_boards.catalog import DEVICES
from rope_fpga.api import benchmarking
from rope_fpga.cli.console import note, print_json, print_table, say
from rope_fpga.cli.core_options import JsonFlag, with_core
from rope_fpga.description.cores import Core
from rope_hdl.errors import RopeError

_ROW = f"A published row, in place of a core's options: {', '.join(benchmarking.ROWS)}."
_DEVICE = f"One of {', '.join(DEVICES)}. Default: {benchmarking.DEVICE}."
_HEADER = ("Core", "Device", "MHz", "Pairs/cycle", "Mpairs/s", "LUTs", "FFs", "DSPs", "RAMs")


@with_core
def command(
    core: Core | None,
    row: Annotated[list[str] | None, typer.Option(help=_ROW, metavar="NAME")] = None,
    device: Annotated[str | None, typer.Option(help=_DEVICE)] = None,
    seed: Annotated[list[int] | None, typer.Option(help="Repeat it. Default: 1, 2, 3.")] = None,
    json: JsonFlag = False,
) -> None:
    """Place and route the exported core, and report nextpnr's median clock and the area.

    With no core and no --row, it measures every published row, which takes about an hour.
    """
    if (core and row) or (device and not core):
        raise RopeError("give --row alone, or a core's options with --device")
    if core:
        cases = {core.config.spec.name: (core, device or benchmarking.DEVICE)}
    else:
        cases = {name: benchmarking.standard_row(name) for name in row or benchmarking.ROWS}

    results = {}
    for name, case in cases.items():

        def stage(step: str, name: str = name) -> None:
            note(f"{name}: {step}")

        results[name] = benchmarking.bench(*case, seeds=seed or benchmarking.SEEDS, stage=stage)
    if json:
        print_json([{"core": name, **asdict(result)} for name, result in results.items()])
        return

    rows = [
        (
            *(name, r.device, f"{r.mhz:.1f}", f"{r.pairs_per_cycle:.2f}"),
            *(f"{n:,.0f}" for n in (r.mpairs_per_second, r.luts, r.flip_flops, r.dsps, r.rams)),
        )
        for name, r in results.items()
    ]
    print_table(rows, _HEADER)
    say("Critical paths:")
    for name, r in results.items():
        say(f"  {name}: {r.critical_path}")
    for name, r in results.items():
        if r.mhz == r.rated_mhz:
            allowed = ", ".join(f"{mhz:.1f}" for mhz in r.reported_mhz.values())
            basis = DEVICES[r.device].rating.basis
            say(f"{name} is capped at {r.mhz:g} MHz by {basis}. Its seeds reach {allowed} MHz.")
    say("These are estimates from the routed design's delays. No board has run it.")
