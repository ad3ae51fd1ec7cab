"""The sweep as pictures."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, StrMethodFormatter

from rope_sim.studies.measure import Row
from rope_sim.studies.variants import ADVISED_STEP, Sweep

__all__ = ["STYLE", "write_plots"]

# Okabe and Ito's colours, which stay apart with any colour vision.
_COLOURS = {"fixed": "#0072b2", "fp16": "#009e73", "bf16": "#e69f00", "int8": "#d55e00"}
_GREY = "#555555"
_MARKS: dict[str, tuple[dict[str, Any], str]] = {
    "rms": ({"marker": "o"}, "RMS"),
    "worst": ({"marker": "D"}, "worst"),
    "bound": ({"marker": "|", "ms": 14, "mew": 2}, "guaranteed bound"),
}
_PLAIN = StrMethodFormatter("{x:,g}")
STYLE: Any = {
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.12,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "text.parse_math": False,  # A model's name is not mathematics.
    "xtick.minor.size": 0,
    "ytick.minor.size": 0,
}


def write_plots(sweep: Sweep, folder: Path) -> None:
    drawings = {
        "formats": ("Error and memory of each cos/sin format", _formats),
        "angle-bits": ("Error against the angle's width", _angle_bits),
        "position": ("Error against position", _position),
    }
    with rc_context(STYLE):
        for name, (title, draw) in drawings.items():
            figure = Figure(figsize=(9, 4.4), dpi=100, layout="constrained")
            figure.suptitle(f"{title}: {sweep.model:.40}", fontweight="bold")
            draw(figure, sweep)
            figure.savefig(folder / f"{name}.png", metadata={"Software": None})


def _by_format(sweep: Sweep) -> list[Row]:
    """The first core of each source and format, which has its finest angle."""
    first: dict[object, Row] = {}
    for row in sweep.rows:
        if row.method == "cocotb":
            first.setdefault((row.angles, row.coefficients), row)
    return list(first.values())


def _colour(row: Row) -> str:
    return _COLOURS[row.coefficients or row.name.split()[0]]


def _logarithmic(axes: Axes, which: str, label: str) -> None:
    axes.set(**{f"{which}scale": "log", f"{which}label": label})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter(_PLAIN)
    axis.set_minor_formatter("")


def _error_axis(axes: Axes, which: str, name: str, sweep: Sweep) -> None:
    if not sweep.beyond_half_step:
        _logarithmic(axes, which, f"{name} against float64, {sweep.unit}")
        return
    _logarithmic(axes, which, f"{name} beyond half a step,\n{sweep.unit}")
    # Narrow outputs often leave no error at all, which a logarithmic axis cannot show.
    (axes.set_xscale if which == "x" else axes.set_yscale)("symlog", linthresh=0.1)
    (axes.xaxis if which == "x" else axes.yaxis).set_major_formatter(_PLAIN)
    axes.set(**{f"{which}lim": (-0.02, None)})


def _formats(figure: Figure, sweep: Sweep) -> None:
    rows = _by_format(sweep)
    errors, memory = figure.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    for place, row in enumerate(rows):
        errors.plot([row.rms, row.bound], [place] * 2, color=_colour(row), alpha=0.35)
        for name, (mark, _) in _MARKS.items():
            errors.plot(getattr(row, name), place, color=_colour(row), **mark)
        kibits = (row.ram_bits_full_context or 0) / 1024
        bar = memory.barh(place, kibits, height=0.55, color=_colour(row))
        memory.bar_label(bar, [f"{kibits:,.{int(kibits < 100)}f}"], padding=3)
    errors.set_yticks(range(len(rows)), [row.name for row in rows])
    errors.invert_yaxis()
    _error_axis(errors, "x", "Error", sweep)
    _logarithmic(memory, "x", f"cos/sin RAM for {sweep.context:,} positions, Kibit")
    memory.set_xlim(1, 8 * memory.get_xlim()[1])
    memory.locator_params(axis="x", numticks=5)
    for mark, label in _MARKS.values():
        errors.plot([], [], ls="", color=_GREY, label=label, **mark)
    figure.legend(loc="outside lower center", ncols=len(_MARKS))


def _angle_bits(figure: Figure, sweep: Sweep) -> None:
    axes = figure.subplots()
    for finest in _by_format(sweep):
        kind, colour = (finest.angles, finest.coefficients), _colour(finest)
        rows = [r for r in sweep.rows if r.angle_bits and (r.angles, r.coefficients) == kind]
        if not rows:
            continue
        bits, name = [row.angle_bits or 0 for row in rows], " ".join(map(str, kind))
        for figure_of, style in (("bound", ":"), ("worst", "D--"), ("rms", "o-")):
            values, label = [getattr(row, figure_of) for row in rows], _MARKS[figure_of][1]
            axes.plot(bits, values, style, color=colour, ms=4, label=f"{name}: {label}")
        if not finest.angle_bits:
            axes.axhline(finest.rms, color=colour, lw=0.8, label=f"{name}: RMS, full angle")
    edge = math.log2(math.tau / ADVISED_STEP)
    axes.axvline(edge, color=_GREY, lw=1)
    axes.text(edge + 0.08, 0.97, f"{ADVISED_STEP} rad", transform=axes.get_xaxis_transform())
    widths = sorted({row.angle_bits for row in sweep.rows if row.angle_bits})
    axes.set_xticks(widths, [f"{n}\n{math.tau / 2**n * 1000:.2g}" for n in widths])
    axes.set_xlabel("Bits of the angle, and its step in mrad")
    _error_axis(axes, "y", "Error", sweep)
    figure.legend(loc="outside right center")


def _position(figure: Figure, sweep: Sweep) -> None:
    cores, floats = figure.subplots(1, 2, sharex=True, sharey=True)
    _curves(cores, "Cores, under cocotb", _by_format(sweep))
    numpy_rows = [row for row in sweep.rows if row.method == "numpy"]
    _curves(floats, "The angle itself in a float (NumPy only)", numpy_rows)
    _error_axis(cores, "y", "RMS error", sweep)


def _curves(axes: Axes, title: str, rows: Iterable[Row]) -> None:
    for row in rows:
        dashed = row.angles == "table" or row.name.endswith(" reduced")
        # An angle that overflowed gives NaN, which ends the line at a cross.
        points = [(o.last, o.rms) for o in row.by_position if not math.isnan(o.rms)]
        broken = len(points) < len(row.by_position)
        axes.plot(
            [position for position, _ in points],
            [rms for _, rms in points],
            "--" if dashed else "-",
            color=_colour(row),
            marker="x" if broken else "",
            markevery=[-1] if points else None,
            label=row.name + " (then NaN)" * broken,
        )
    axes.set_title(title, fontsize="medium")
    _logarithmic(axes, "x", "Position")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))  # 100,000 would touch its neighbour.
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=2, fontsize="small")
