"""What a core costs and how fast it is, without synthesis."""

from dataclasses import dataclass

from amaranth import Fragment
from amaranth.lib import wiring

from rope_hdl.config import CoreConfig
from rope_hdl.gateware.datapath import Datapath
from rope_hdl.gateware.lib.hierarchy import components
from rope_hdl.plan import Plan

__all__ = ["Cost", "cost"]


@dataclass(frozen=True, kw_only=True)
class Cost:
    """Blocks are the target's own; ``generic`` counts 18×18 multipliers and 18 Kibit RAMs."""

    dsps: int
    rams: int
    angle_table_bits: int  # Of cos and sin: the quarter-wave tables, or the table source's.
    latency: int  # Cycles from taking a vector's first beat to offering it.
    cold_latency: int  # The same from taking the position beat, with the core empty.
    row_cycles: int  # Cycles that a new position takes.
    full_rate_vectors: int  # The fewest vectors to a position that keep one beat a cycle.


def cost(config: CoreConfig) -> Cost:
    """Each component that takes blocks has their number as an attribute, and this adds them up."""
    core = Datapath(plan := Plan.of(config))
    # A wrapper that adds a reset or an enable shows its component's attributes as its own.
    elaborated = components(Fragment.get(core, None))
    parts = [part for part in elaborated if isinstance(part, wiring.Component)]

    def total(name: str) -> int:
        return sum(getattr(part, name, 0) for part in parts)

    return Cost(
        dsps=total("dsps"),
        rams=total("rams"),
        angle_table_bits=total("angle_table_bits"),
        latency=core.latency,
        cold_latency=core.cold_latency,
        row_cycles=plan.row_cycles,
        full_rate_vectors=plan.full_rate_vectors,
    )
