"""Which cores fit a board, as far as can be known before synthesis."""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import replace

from rope_boards.gateware.buffer import buffer_rams
from rope_boards.gateware.row_buffer import row_buffer_rams
from rope_boards.hardware.board import Board
from rope_boards.protocol.frames import MOST_IN_FLIGHT, Sizes
from rope_hdl.config import Angles, CoreConfig
from rope_hdl.errors import RopeError
from rope_hdl.estimate import TOLERANCE, Estimator, Size
from rope_hdl.gateware.cost import cost
from rope_hdl.plan import Plan

__all__ = ["check_table", "fitting_cores"]

_MOST_LANES = 8  # More lanes take minutes to route, and lower the clock: users must ask for them.
_FOLDS = (1, 2, 4, 8, 16, 32, 64, 128)
_SELF_TEST_CELLS, _LINK_CELLS = 300, 600  # Low estimates of what a board adds to a core's logic.


def fitting_cores(config: CoreConfig, board: Board, given: Collection[str]) -> Iterator[CoreConfig]:
    """The cores whose DSP and RAM blocks fit, fastest first, or else a `RopeError`.

    They differ from ``config`` only in lanes, DSP budget and fold, unless ``given``. Logic is
    counted by synthesis, so an estimate of it passes over a core only if another follows.
    """
    found, cores, estimator = False, list(_candidates(config, board, given)), Estimator()
    for core in cores:
        _check_link(core, board)
        size = estimator.size(core)
        if core is not cores[-1] and (1 - TOLERANCE) * size.luts > _free_cells(board):
            continue
        if not (shortage := _shortage(core, size, board)):
            found = True
            yield core
    if found:
        return
    if config.angles is Angles.TABLE:
        check_table(config, board, given)
    fewer = (c for c in _candidates(config, board, {*given} - {"lanes"}) if c.lanes < core.lanes)
    fits = next((c.lanes for c in fewer if not _shortage(c, estimator.size(c), board)), None)
    cure = f"--lanes {fits} fits" if fits else "use a larger board, or a core with fewer options"
    raise RopeError(f"with --lanes {core.lanes} this core needs {shortage}: {cure}")


def check_table(config: CoreConfig, board: Board, given: Collection[str]) -> None:
    """Raise `RopeError` if the board has no room for this core with ``--angles table``."""

    def stored(context: int, lanes: int) -> CoreConfig:
        spec = replace(config.spec, context=context)
        return replace(config, spec=spec, angles=Angles.TABLE, lanes=lanes)

    def too_long(context: int) -> bool:
        return cost(stored(context, lanes)).rams > _free_rams(stored(1, lanes), board)

    counts = {core.lanes for core in _candidates(stored(1, config.lanes), board, given)}
    lanes = min(sorted(counts, reverse=True), key=lambda lanes: cost(stored(1, lanes)).rams)
    context, each = config.spec.context, stored(1, lanes).arithmetic.table_bits
    available = board.device.rams * config.family.ram.bits
    if context * each <= available and not too_long(context):
        return
    longest = bisect_left(range(1, min(context, available // each) + 1), True, key=too_long)
    if longest:
        raise RopeError(
            f"a table for {context:,} positions needs {context * each:,} bits. The {board.title} "
            f"has {available:,} bits of block RAM, in {board.device.rams} blocks that also hold "
            f"the core's buffers. The longest context that fits is {longest:,}: "
            f"use --context {longest}, or --angles phase"
        )
    raise RopeError(
        f"the {board.title} has {available:,} bits of block RAM, and this core's buffers leave no "
        f"room for a table of {each:,} bits a position: use fewer lanes, or a larger board"
    )


def _lane_counts(config: CoreConfig, given: Collection[str]) -> list[int]:
    if "lanes" in given:
        return [config.lanes]
    return [n for n in range(_MOST_LANES, 0, -1) if config.spec.head_dim % (2 * n) == 0]


def _candidates(config: CoreConfig, board: Board, given: Collection[str]) -> Iterator[CoreConfig]:
    """Lanes give way first, since folded lanes are larger than fewer lanes of the same rate.

    Until then, a chip that has DSP blocks gets no multipliers of logic, which would make its
    design several times larger and slower to build.
    """
    counts, blocks = _lane_counts(config, given), board.device.dsps
    for lanes in counts:
        fewest = lanes == counts[-1]
        for fold in _FOLDS if fewest and "fold" not in given else [config.fold]:
            core = replace(config, lanes=lanes, fold=fold)
            if "dsps" in given or Plan.of(core).multipliers.dsps <= blocks > 0:
                yield core
            elif fewest or not blocks:
                yield replace(core, dsps=blocks)


def _free_cells(board: Board) -> int:
    return board.device.luts - _SELF_TEST_CELLS - _LINK_CELLS * board.serial


def _free_rams(config: CoreConfig, board: Board) -> int:
    """What the link's buffers leave."""
    requests = 0 if board.device.spare_ram else buffer_rams(config.family)
    rows = sum(row_buffer_rams(config.family, side) for side in config.side_streams)
    return board.device.rams - board.serial * (requests + rows)


def _shortage(config: CoreConfig, needs: Size, board: Board) -> str:
    if needs.dsps > board.device.dsps:
        return f"{needs.dsps} DSP blocks, and the {board.title} has {board.device.dsps}"
    if needs.rams > (free := _free_rams(config, board)):
        return f"{needs.rams} block RAMs, and the {board.title} has {free} for it"
    return ""


def _check_link(config: CoreConfig, board: Board) -> None:
    if board.serial and (request := Sizes(config).least_request) > MOST_IN_FLIGHT:
        raise RopeError(
            f"one vector of this core, with any angles and weights, makes a request of {request:,} "
            f"bytes, and the serial link takes {MOST_IN_FLIGHT:,}: use a narrower --data, or a "
            "board without the link"
        )
