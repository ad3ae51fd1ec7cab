"""How the norm stage spreads a beat's elements over the cycles of a fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rope_hdl.arithmetic.norm import NormArithmetic
from rope_hdl.config import CoreConfig
from rope_hdl.families import Family
from rope_hdl.plan.digits import Demand, SerialPlan
from rope_hdl.plan.tiles import ProductSize

__all__ = ["NormPlan", "NormSteps", "norm_plan", "norm_products"]

# The stage's latency is two vectors, and less than this many beats, steps and cycles more.
_PIPELINE_BEATS, _PIPELINE_STEPS, _PIPELINE_CYCLES = 7, 24, 48


@dataclass(frozen=True, kw_only=True)
class NormSteps:
    """A *step* takes ``elements`` of a beat. Steps are at least ``interval`` cycles apart."""

    elements: int
    in_beat: int
    in_vector: int
    interval: int

    @property
    def vector_interval(self) -> int:
        """The fewest cycles from one vector to the next."""
        return self.in_vector * self.interval


@dataclass(frozen=True, kw_only=True)
class NormPlan:
    """What the norm stage is made of. It has three products for each element of a step."""

    family: Family
    widths: NormArithmetic
    steps: NormSteps
    squares: Sequence[SerialPlan]  # x × x.
    weightings: Sequence[SerialPlan]  # x × w.
    scalings: Sequence[SerialPlan]  # That product × the vector's factor.
    root_slopes: Sequence[SerialPlan]  # One, for the interpolation of the reciprocal square root.
    most_latency: int  # No less than the stage's latency.


def norm_products(config: CoreConfig) -> dict[str, Demand]:
    """The stage's products, under their names in `NormPlan`. A core with no norm has none."""
    if not config.qk_norm:
        return {}
    widths, steps = NormArithmetic.of(config.arithmetic, config.norm_eps), _steps(config)
    element, operand = widths.element_bits, widths.operand_bits
    slope = ProductSize(widths.drop_bits, widths.residual_bits)
    return {
        "squares": Demand(ProductSize(element, element), steps.elements, steps.interval),
        "weightings": Demand(ProductSize(element, operand), steps.elements, steps.interval),
        "scalings": Demand(ProductSize(operand, operand), steps.elements, steps.interval),
        "root_slopes": Demand(slope, 1, steps.vector_interval, not config.family.dsp.lanes_only),
    }


def norm_plan(config: CoreConfig, products: Mapping[str, Sequence[SerialPlan]]) -> NormPlan | None:
    """The plan, given the way in which the budget of DSP blocks makes each of `norm_products`."""
    if not config.qk_norm:
        return None
    steps = _steps(config)
    beats = 2 * config.beats + _PIPELINE_BEATS + -(-_PIPELINE_STEPS // steps.in_beat)
    return NormPlan(
        family=config.family,
        widths=NormArithmetic.of(config.arithmetic, config.norm_eps),
        steps=steps,
        **{name: products[name] for name in norm_products(config)},
        most_latency=beats * config.fold + _PIPELINE_CYCLES,
    )


def _steps(config: CoreConfig) -> NormSteps:
    """The fewest elements at a time that keep up with the lanes."""
    beat = 2 * config.lanes
    count = max(n for n in range(1, min(beat, config.fold) + 1) if beat % n == 0)
    return NormSteps(
        elements=beat // count,
        in_beat=count,
        in_vector=count * config.beats,
        interval=config.fold // count,
    )
