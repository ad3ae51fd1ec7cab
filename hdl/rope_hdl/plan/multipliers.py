"""Every product of a core, and which of them get the DSP blocks. Logic makes the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rope_hdl.arithmetic import Arithmetic, tables
from rope_hdl.config import Angles, CoreConfig
from rope_hdl.families import Family
from rope_hdl.plan.digits import Demand, SerialPlan, serial_plans
from rope_hdl.plan.lane_products import lane_options, scale_products
from rope_hdl.plan.norm import norm_products
from rope_hdl.plan.row_schedule import RowSchedule
from rope_hdl.plan.tiles import ProductSize, dsp_tiles

__all__ = ["Multipliers", "SourceProducts", "multipliers", "share_out"]


@dataclass(frozen=True, kw_only=True)
class SourceProducts:
    """The angle source's products. Those of one kind work side by side."""

    phases: Sequence[SerialPlan]  # Position × frequency, for each unit.
    slopes: Sequence[SerialPlan]  # The sine's rise × residual, for each output.
    gains: Sequence[SerialPlan]  # Magnitude × gain, for each output, if the table lacks the gain.

    @property
    def interval(self) -> int:
        """The fewest cycles for a step, where one output makes cos and then sin."""
        halves = [-(-phase.interval // 2) for phase in self.phases]
        wholes = [product.interval for product in (*self.slopes, *self.gains)]
        return 2 * max(halves + wholes, default=1)


@dataclass(frozen=True, kw_only=True)
class Multipliers:
    """How the budget of DSP blocks is spent."""

    lanes: Sequence[int]  # Each lane's blocks.
    source: SourceProducts
    stages: Mapping[str, Sequence[SerialPlan]]  # Those of any scale and any norm, by kind.
    dsps: int  # All the blocks that are used.
    logic_area: int  # One-bit products that are left to logic. Each takes about one LUT.


def multipliers(config: CoreConfig, schedule: RowSchedule, columns: int) -> Multipliers:
    """The choice that leaves the least to logic, for a source that may be as slow as this."""
    family, widths, computes = config.family, config.arithmetic, config.angles is Angles.PHASE
    # Each kind of product in the source: its size, how many there are, and the cycles for each.
    kinds = {
        "phases": (_phase_size, schedule.units * computes, schedule.interval),
        "slopes": (_slope_size, schedule.outputs * computes, schedule.output_interval),
        "gains": (_gain_size, schedule.outputs * widths.multiplies_gain, schedule.output_interval),
    }
    demands = {
        kind: Demand(size(widths), count, interval, not family.dsp.lanes_only)
        for kind, (size, count, interval) in kinds.items()
        if count
    }
    stages = scale_products(config) | norm_products(config)
    demands |= stages
    ways = {kind: serial_plans(family, demand) for kind, demand in demands.items()}
    products = [kind for kind, demand in demands.items() for _ in range(demand.number)]
    areas = {kind: {way.dsps: _logic_area(family, way) for way in ways[kind]} for kind in ways}
    options = [lane_options(config)] * config.lanes + [areas[kind] for kind in products]

    shares = _cheapest(options, config.dsps)
    chosen: dict[str, list[SerialPlan]] = {kind: [] for kind in (*kinds, *stages)}
    for kind, share in zip(products, shares[config.lanes :], strict=True):
        chosen[kind].append(ways[kind][share])
    lanes = sorted(shares[: config.lanes], reverse=True)
    return Multipliers(
        # They are dealt round the columns, so that each column needs about as many.
        lanes=[share for column in range(columns) for share in lanes[column::columns]],
        source=SourceProducts(**{kind: chosen[kind] for kind in kinds}),
        stages={kind: chosen[kind] for kind in stages},
        dsps=sum(shares),
        logic_area=sum(option[share] for option, share in zip(options, shares, strict=True)),
    )


def share_out(family: Family, sizes: Sequence[ProductSize], dsps: int) -> list[int]:
    """How many of ``dsps`` blocks each product gets, when they go to the largest tiles."""
    owners = [(-tile.area, n) for n, size in enumerate(sizes) for tile in dsp_tiles(family, size)]
    served = [n for _, n in sorted(owners)[:dsps]]
    return [served.count(n) for n in range(len(sizes))]


def _phase_size(widths: Arithmetic) -> ProductSize:
    """Whole turns are not wanted."""
    operands = widths.position_bits, tables.frequency_width(widths)
    return ProductSize(*operands, widths.frequency_bits, signs=(True, False))


def _slope_size(widths: Arithmetic) -> ProductSize:
    gains = {tables.table_gain(widths, profile) for profile in widths.spec.profiles}
    steepest = max(int(tables.quarter_wave(widths, gain)[1].max()) for gain in gains)
    return ProductSize(max(steepest.bit_length(), 1), widths.residual_bits)


def _gain_size(widths: Arithmetic) -> ProductSize:
    return ProductSize(widths.fine_bits + 1, widths.gain_bits + 1)


def _logic_area(family: Family, plan: SerialPlan) -> int:
    size = plan.digit_product
    return size.whole.area - sum(tile.area for tile in dsp_tiles(family, size)[: plan.dsps])


def _cheapest(options: Sequence[Mapping[int, int]], budget: int | None) -> list[int]:
    """One key of each option, a number of blocks, such that the keys fit the budget and their
    values have the least sum. This is the knapsack problem, solved by dynamic programming."""
    most = [max(option) for option in options]
    if budget is None or budget >= sum(most):
        return most
    best: dict[int, tuple[int, tuple[int, ...]]] = {0: (0, ())}  # By the blocks that are used.
    for option in options:
        so_far, best = best, {}
        for used, (area, shares) in so_far.items():
            for share, more in option.items():
                total, choice = used + share, (area + more, (*shares, share))
                if total <= budget:
                    best[total] = min(best.get(total, choice), choice)
    return list(min(best.values())[1])
