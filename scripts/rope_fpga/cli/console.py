"""What commands print. Results go to stdout and progress to stderr; no text is ever markup."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import typer

__all__ = ["note", "print_json", "print_table", "progress", "say"]

_LOG_SECONDS = 10  # Between lines of progress, where there is no terminal to redraw.


def say(text: str = "") -> None:
    typer.echo(text)


def note(text: str) -> None:
    typer.echo(text, err=True)


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value, indent=2, default=str))


def print_table(
    rows: Iterable[Sequence[object]], header: Sequence[str] = (), *, title: str = ""
) -> None:
    """Aligned columns, which wrap only on a terminal."""
    from rich.console import Console  # Here, so that --help does not wait for it.
    from rich.table import Table
    from rich.text import Text

    console = Console(width=None if sys.stdout.isatty() else 1000)
    table = Table(box=None, show_header=bool(header), padding=(0, 0, 0, 2))
    for name in header:
        table.add_column(Text(name))
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    for column in table.columns:
        column.overflow = "fold"
    if title:
        console.print(Text(title, "bold"))
    with console.capture() as captured:
        console.print(table)
    say("\n".join(line.rstrip() for line in captured.get().splitlines()))


@contextmanager
def progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """Shows that a step is under way. Yields a function to tell what is done, and the total."""
    if not sys.stderr.isatty():
        yield _logger(title)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.SpinnerColumn(), bars.TextColumn("{task.description}", markup=False)
    meters = bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeElapsedColumn()
    with bars.Progress(*columns, *meters, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
    note(title)


def _logger(title: str) -> Callable[[int, int], None]:
    note(title)
    last = time.monotonic()

    def log(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > _LOG_SECONDS:
            note(f"  {done / total:.0%}")
            last = time.monotonic()

    return log
