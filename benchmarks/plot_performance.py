"""Draws docs/images/performance.png from the tables of docs/performance.md.

    python benchmarks/plot_performance.py

This project's cores come from the table that has a ``Chip`` column. A table of other cores has its
chip's name as its first heading, and each such chip gets a row of the picture.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from rope_sim.studies.plots import STYLE

DOCS = Path(__file__).parent.parent / "docs"
OURS, OTHERS = {"color": "#0072b2", "marker": "o"}, {"color": "#d55e00", "marker": "s"}

type Row = dict[str, str]


class Point(NamedTuple):
    tag: str
    name: str
    ours: bool
    rate: float
    luts: float
    dsps: float


def tables(page: str) -> Iterator[list[Row]]:
    """Each Markdown table's rows, by heading, without emphasis or code marks."""
    for is_table, lines in groupby(page.splitlines(), lambda line: line.startswith("|")):
        if is_table:
            split = (re.sub("[*`]", "", line).strip("| ").split("|") for line in lines)
            header, _, *rows = ([cell.strip() for cell in cells] for cells in split)
            yield [dict(zip(header, row, strict=False)) for row in rows]


def point(tag: str, row: Row, *, ours: bool) -> Point:
    """The name is the row's first cell, without a commit's hash."""
    name = re.sub(r" \([0-9a-f]{8}\)", "", next(iter(row.values())))
    figures = (row["Mpairs/s"], row.get("LUTs") or row["Cells"], row["DSPs"])
    return Point(tag, name, ours, *(float(figure.replace(",", "")) for figure in figures))


def chips(page: str) -> Iterator[tuple[str, str, list[Point]]]:
    """Each chip that has other cores, with its unit of logic and all of its cores."""
    rated = [table for table in tables(page) if "Mpairs/s" in table[0]]
    ours = [row for table in rated for row in table if "Chip" in row]
    for table in rated:
        chip = next(iter(table[0]))
        if mine := [row for row in ours if row["Chip"] == chip]:
            others = [row for row in table if not row[chip].startswith("rope-fpga")]
            points = [point(str(n), row, ours=True) for n, row in enumerate(mine, 1)]
            points += [point(ascii_uppercase[n], row, ours=False) for n, row in enumerate(others)]
            yield chip, "logic cells" if "Cells" in table[0] else "LUTs", points


def draw(axes: Axes, points: list[Point], cost: str) -> None:
    """Points that nearly coincide share one label. Ours are labelled above, and others below."""
    labels: dict[Point, list[str]] = defaultdict(list)
    for each in points:
        axes.plot(getattr(each, cost), each.rate, **(OURS if each.ours else OTHERS))
        near = (
            other
            for other in labels
            if other.ours == each.ours
            and abs(other.rate / each.rate - 1) < 0.12
            and abs(getattr(other, cost) - getattr(each, cost)) <= 0.08 * getattr(each, cost)
        )
        labels[next(near, each)].append(each.tag)
    for each, tags in labels.items():
        place = getattr(each, cost), each.rate
        offset = 0, 6 if each.ours else -14
        axes.annotate(",".join(tags), place, offset, textcoords="offset points", ha="center")
    axes.margins(0.12)


def main() -> None:
    rows = list(chips((DOCS / "performance.md").read_text()))
    figure = Figure(figsize=(12, 4 * len(rows)), dpi=100, layout="constrained")
    grid = figure.subplots(len(rows), 2, sharey="row", squeeze=False)
    for (left, right), (chip, unit, points) in zip(grid, rows, strict=True):
        left.set(xscale="log", yscale="log", xlabel=unit, ylabel="Mpairs/s")
        left.set_title(chip, loc="left", weight="bold")
        most = max(each.dsps for each in points)
        right.set(xlabel="DSP blocks", xlim=(-0.05 * most, 1.1 * most))
        right.xaxis.set_major_locator(MaxNLocator(integer=True))
        for axis, steps in ((left.xaxis, (1, 3)), (left.yaxis, (1, 2, 5))):
            axis.set_major_locator(LogLocator(subs=steps))
            axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
            axis.set_minor_formatter(NullFormatter())
        draw(left, points, "luts")
        draw(right, points, "dsps")
        marks = [Line2D([], [], ls="", **(OURS if each.ours else OTHERS)) for each in points]
        names = [f"{each.tag}  {'rope-fpga, ' * each.ours}{each.name}" for each in points]
        right.legend(marks, names, loc="upper left", bbox_to_anchor=(1.02, 1), fontsize=9)
    figure.savefig(DOCS / "images" / "performance.png", metadata={"Software": None})


if __name__ == "__main__":
    with rc_context(STYLE):
        main()
