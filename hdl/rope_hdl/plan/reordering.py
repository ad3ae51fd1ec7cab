"""How a few registers put given coefficients into the order that the row cache takes.

A row arrives in natural order, and leaves in its schedule's order. Either way it takes the
schedule's cycles, and a few coefficients move side by side in each. Most have only a short wait,
because the schedule has the cache's words in the order in which they are complete.
"""

from dataclasses import dataclass

import numpy as np

from rope_hdl.plan.row_schedule import RowSchedule

__all__ = ["Path", "Reordering", "reordering"]


@dataclass(frozen=True)
class Path:
    """One way from an input to an output. Cycles count round the reordering's ``period``."""

    input: int
    output: int
    loads: frozenset[int]  # The cycles in which its register loads. Without any, it is a wire.
    reads: frozenset[int]  # The cycles in which the output takes it, less the ``lag``.


@dataclass(frozen=True, kw_only=True)
class Reordering:
    lag: int  # A row starts to leave so many cycles after it starts to arrive.
    period: int  # One row's cycles, or two rows' if a coefficient waits for longer than one.
    paths: list[Path]


def reordering(schedule: RowSchedule) -> Reordering:
    """The shortest lag, with each coefficient in the first register that is free for its wait."""
    cycles, width = schedule.cycles, schedule.outputs
    natural = (2 * schedule.pair[..., None] + [0, 1]).reshape(cycles, width)
    leaves, outputs = np.nonzero(natural >= 0)
    arrives, inputs = np.divmod(natural[leaves, outputs], width)
    lag = max(int((arrives - leaves).max()), 0)
    period = cycles * (1 + int((leaves + lag - arrives).max() > cycles))
    moves = sorted(np.transpose([arrives, leaves, inputs, outputs]).tolist())

    # By input, output and whether they wait: the cycles that each path is busy, loads and is read.
    found: dict[tuple[int, int, bool], list[tuple[set[int], set[int], set[int]]]] = {}
    for first in range(0, period, cycles):
        for arrival, departure, source, target in moves:
            wait = {(first + cycle) % period for cycle in range(arrival, departure + lag)}
            paths = found.setdefault((source, target, bool(wait)), [])
            if all(busy & wait for busy, _, _ in paths):
                paths.append((set(), set(), set()))
            busy, loads, reads = next(path for path in paths if not path[0] & wait)
            busy |= wait
            loads |= wait & {first + arrival}
            reads.add(first + departure)
    return Reordering(
        lag=lag,
        period=period,
        paths=[
            Path(source, target, frozenset(loads), frozenset(reads))
            for (source, target, _), paths in found.items()
            for _, loads, reads in paths
        ],
    )
