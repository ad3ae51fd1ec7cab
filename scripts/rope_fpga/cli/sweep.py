"""``rope-fpga sweep``."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from rope_fpga.api import sweeping
from rope_fpga.cli.console import print_json, print_table, progress, say
from rope_fpga.cli.core_options import JsonFlag, with_core
from rope_fpga.description.cores import Core
from rope_fpga.description.report import bound_text
from rope_sim.studies.measure import Octave, Row
from rope_sim.studies.variants import ADVISED_BITS, ADVISED_STEP, Sweep

_OUT = typer.Option("--out", "-o", help="For the CSV files and the plots.")
_TOKENS = typer.Option(help="Positions to average over; each has a query and a key.")
_TABLE_CONTEXT = typer.Option(
    help="Positions in the tables. Default: the context, or as much as the largest ECP5 holds."
)
_JOBS = typer.Option("--jobs", "-j", help="Simulations at once. Default: one a processor, up to 8.")
_HEADER = ("Variant", "Run by", "Step, rad", "Worst", "Bound", "RMS", "Bias", "SNR, dB")


@with_core(default_model=sweeping.MODEL)
def command(
    core: Core,
    out: Annotated[Path, _OUT] = Path("build/sweep"),
    tokens: Annotated[int, _TOKENS] = sweeping.TOKENS,
    seed: Annotated[int, typer.Option(help="Of the vectors and positions.")] = 0,
    profile: Annotated[str, typer.Option(help="A profile's name or number.")] = "0",
    table_context: Annotated[int | None, _TABLE_CONTEXT] = None,
    jobs: Annotated[int | None, _JOBS] = None,
    json: JsonFlag = False,
) -> None:
    """Compare every cos/sin format, source and angle width under cocotb, against float64.

    Give --angles, --coefficients or --angle-bits to hold that one still.
    """
    with progress(f"Sweeping {core.config.spec.name} under cocotb") as report:
        done = sweeping.sweep(
            core,
            out,
            tokens=tokens,
            seed=seed,
            profile=profile,
            table_context=table_context,
            jobs=jobs,
            progress=report,
        )
    if json:
        print_json(_plain(asdict(done)))
        return
    title = f"{done.model}: errors in {done.unit} against float64, {done.context:,} positions"
    print_table(map(_cells, done.rows), (*_HEADER, "q·k error", "RAM bits"), title=title)
    say("\n".join(["", *_notes(done), f"Wrote the CSV files and plots to {out}"]))


def _plain(value: Any) -> Any:
    """Octaves by name, and null for the NaN that JSON lacks."""
    if isinstance(value, Octave | dict):
        named = value._asdict() if isinstance(value, Octave) else value
        return {name: _plain(each) for name, each in named.items()}
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _cells(row: Row) -> list[str]:
    step = (
        f"{row.angle_step:.2g}" + " *" * (row.angle_bits in ADVISED_BITS) if row.angle_step else ""
    )
    return [
        row.name,
        "NumPy" if row.method == "numpy" else row.method,
        step,
        _number(row.worst),
        "" if row.bound is None else bound_text(row.bound, "").strip(),
        _number(row.rms),
        f"{row.bias:+.3f}".replace("+nan", "nan"),
        f"{row.snr_db:.1f}",
        f"{row.score_error:.1e}",
        "" if row.ram_bits is None else f"{row.ram_bits:,}",
    ]


def _number(value: float) -> str:
    return f"{value:,.{3 if value < 10 else 1}f}"


def _notes(done: Sweep) -> list[str]:
    notes = ["NumPy rows have no core: only the angle is rounded, unreduced or once within ±π."]
    if done.beyond_half_step:
        notes.append("Errors are those beyond half an output step. SNR and q·k error count all.")
    if any(row.angle_bits in ADVISED_BITS for row in done.rows):
        notes.append(f"* The steps on either side of {ADVISED_STEP} rad.")
    if any(math.isnan(row.worst) for row in done.rows):
        notes.append("nan: the angle overflowed its format.")
    if (shortest := min(row.context for row in done.rows)) < done.context:
        notes.append(
            f"Tables hold the first {shortest:,} positions (--table-context); all "
            f"{done.context:,} would take {done.context / shortest:,.4g} times their RAM bits."
        )
    return notes
