"""The variants of a core that may be worth having. Only their plans are made, which is quick."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from rope_fpga.description.workload import Workload
from rope_hdl.config import MAX_FOLD, MAX_LANES, CoreConfig
from rope_hdl.errors import RopeError
from rope_hdl.interface.position_beat import MAX_VECTORS
from rope_hdl.plan import Plan
from rope_hdl.plan.lane_products import lane_options

__all__ = ["candidates"]

_FOLDS = (2, 3, 4, 8, 16, 32, 64, 128)
_THREE_PRODUCT_FOLDS = (1, 3)  # At any other fold, three products need no fewer multipliers.
_BUSY_FOLD = 4  # With a longer fold, a lane's one DSP block stands idle.
_BUSY_PRODUCTS = 200  # A folded core's source gets blocks if it has more one-bit products.
_FEW_LANES = 8  # A wider core takes long to estimate, so its rate gets only one budget.
_FEW_CONVERTING_LANES = 2  # The same, for lanes that convert, or that follow a norm.
_NOTICED_PRODUCTS = 16
_LEAST_LUTS_A_PRODUCT = 0.6  # No family makes a one-bit product of less.


def candidates(
    base: CoreConfig,
    fixed: Collection[str],
    workload: Workload,
    *,
    dsps: int,
    luts: int,
    vector_cycles: float | None,
) -> Iterator[CoreConfig]:
    """Cores with at most ``dsps`` blocks that may fit ``luts``, and keep the ``fixed`` options.

    Each rate gets a few DSP budgets. The slowest rate that takes no more than ``vector_cycles``
    gets more, and each of those is also tried with the smallest angle source that is fast enough.
    A core that converts takes longer to estimate, so it has fewer variants.
    """
    if "heads" not in fixed:
        base = replace(base, heads=min(workload.sharing, MAX_VECTORS))
    shapes, seen = _shapes(base, fixed, vector_cycles), set()
    enough = [shape for shape in shapes if shape.beats * shape.fold <= (vector_cycles or 0)]
    few = _FEW_LANES
    if not base.conversion.direct:
        few = _FEW_CONVERTING_LANES
        if "lanes" not in fixed:
            shapes = _near(shapes, (enough or shapes[-1:])[0].lanes if vector_cycles else 1)
    for shape in shapes:
        every = shape in enough[:1] and (base.conversion.direct or shape.lanes <= few)
        configs = list(_budgets(shape, fixed, dsps, narrow=shape.lanes <= few, every=every))
        if every and vector_cycles and "heads" not in fixed:
            heads = int(shape.heads * vector_cycles / (shape.beats * shape.fold))
            slower = (replace(config, heads=min(heads, MAX_VECTORS)) for config in configs)
            configs += [c for c in slower if _saves(c, replace(c, heads=shape.heads))]
        for config in configs:
            products = Plan.of(config).multipliers
            key = config.lanes, config.fold, config.multipliers, config.heads, products.dsps
            if key not in seen and products.logic_area * _LEAST_LUTS_A_PRODUCT <= luts:
                seen.add(key)
                yield config


def _saves(slower: CoreConfig, faster: CoreConfig) -> bool:
    """Whether a slower angle source saves a DSP block, or enough logic to be noticed."""
    new, old = Plan.of(slower).multipliers, Plan.of(faster).multipliers
    return new.dsps < old.dsps or new.logic_area <= old.logic_area - _NOTICED_PRODUCTS


def _shapes(base: CoreConfig, fixed: Collection[str], cycles: float | None) -> list[CoreConfig]:
    """The lanes and the fold for each rate, slowest first. Only the fewest lanes are folded, since
    folded lanes are larger than fewer lanes of the same rate."""
    pairs = base.spec.head_dim // 2
    counts = [n for n in range(1, MAX_LANES + 1) if pairs % n == 0]
    counts = [base.lanes] if "lanes" in fixed else counts
    shapes = [replace(base, lanes=lanes) for lanes in counts]
    if "fold" in fixed:
        return shapes
    slowest = min(int((cycles or 0) // shapes[0].beats), MAX_FOLD)
    folds = sorted({*_FOLDS, slowest} - {0, 1}, reverse=True)
    return [replace(shapes[0], fold=fold) for fold in folds] + shapes


def _near(shapes: list[CoreConfig], lanes: int) -> list[CoreConfig]:
    """Half of the search, for a rate that needs so many ``lanes``: the slow cores or the wide."""
    if lanes <= _FEW_LANES:
        return [shape for shape in shapes if shape.lanes <= _FEW_LANES]
    return [shape for shape in shapes if shape.fold == shapes[-1].fold and shape.lanes <= lanes]


def _budgets(
    shape: CoreConfig, fixed: Collection[str], most: int, *, narrow: bool, every: bool
) -> Iterator[CoreConfig]:
    """The core with no blocks, and with all that are of use. With ``every``, also those between."""
    choices = [shape]
    if "multipliers" not in fixed and shape.fold in _THREE_PRODUCT_FOLDS:
        with suppress(RopeError):  # Not every family and format has both kinds of lane.
            choices.append(replace(shape, multipliers=3))
    for config in choices:
        free = replace(config, dsps=None)
        for_lanes = [share * config.lanes for share in sorted(lane_options(free))]
        wanted = Plan.of(free).multipliers.dsps
        if every:
            budgets = [*for_lanes, wanted]
        elif shape.fold > 1:  # The lane and the source may each have too little work for a block.
            source = Plan.of(replace(config, dsps=for_lanes[-1])).multipliers.logic_area
            busy = wanted if source > _BUSY_PRODUCTS else for_lanes[-1] * (shape.fold <= _BUSY_FOLD)
            budgets = [0, busy]
        else:
            budgets = [0, wanted] if narrow else [wanted]
        if config is not choices[-1]:
            # A fourth multiplier saves adders, which pays only where it is a DSP block.
            few = every or narrow
            budgets = [budget for budget in budgets if few and for_lanes[-1] <= budget <= most]
        for budget in sorted({min(budget, most) for budget in budgets}):
            yield free if budget >= wanted > 0 else replace(config, dsps=budget)
