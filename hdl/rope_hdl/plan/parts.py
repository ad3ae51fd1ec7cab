"""All that follows from a configuration, derived once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from rope_hdl.arithmetic import Arithmetic
from rope_hdl.arithmetic.conversion import Quantize, Unpacked
from rope_hdl.config import Angles, CoreConfig
from rope_hdl.families import Family
from rope_hdl.formats import Coefficients, Format
from rope_hdl.interface.side_streams import SideStream
from rope_hdl.plan.digits import SerialPlan
from rope_hdl.plan.folding import Folding, folding
from rope_hdl.plan.lane_products import SCALES
from rope_hdl.plan.multipliers import Multipliers, SourceProducts, multipliers
from rope_hdl.plan.norm import NormPlan, norm_plan
from rope_hdl.plan.row_schedule import RowSchedule, row_schedule
from rope_hdl.plan.slots import Slots, slots
from rope_hdl.plan.timing import Timing, timing

__all__ = ["AnglePlan", "LanePlan", "Plan", "StreamPlan"]

# More cycles than the control blocks take to go once round the row cache's ring of banks.
_CONTROL_CYCLES = 24
_TICKED_STAGES = 9  # As many of those may be stages before the array, which a fold slows down.
_ALIGNING_CYCLES = 17  # The longest that a converting lane has a pair before its coefficients.
_LEAST_COMMANDS = 4  # With this many queued, the next position is seen past those of Q, K and V.


@dataclass(frozen=True, kw_only=True)
class StreamPlan:
    """The data streams. A *beat* is one transfer, which holds two elements for each lane."""

    input_format: Format | Unpacked
    output_format: Format | Unpacked
    lanes: int
    beats: int  # In a vector.
    fold: int  # Cycles that a beat takes.
    user_bits: int
    settings: Mapping[str, int]  # The widths of what each vector takes from its position beat.

    @property
    def vector_cycles(self) -> int:
        return self.beats * self.fold


@dataclass(frozen=True, kw_only=True)
class LanePlan:
    """What a lane is made of."""

    family: Family
    widths: Arithmetic
    input_format: Format | Unpacked
    output_format: Format | Unpacked
    multipliers: int
    fold: int
    folding: Folding | None
    dsps: int  # Its share of the DSP blocks: one of `lane_options`.
    scales: Sequence[SerialPlan]  # Its products by a static scale.


@dataclass(frozen=True, kw_only=True)
class AnglePlan:
    """What the angle source is made of."""

    family: Family
    widths: Arithmetic
    kind: Angles
    schedule: RowSchedule
    products: SourceProducts
    compact: bool  # See `Timing`.

    @property
    def table_rounds(self) -> bool:
        """Whether the quarter-wave table includes the half step that rounds a coefficient."""
        exact = self.widths.table_format is Coefficients.FIXED and not self.widths.multiplies_gain
        return exact and self.kind is Angles.PHASE

    def table_offset(self, gain: float) -> int:
        """That half step, in the table for ``gain``, or 0."""
        step = self.widths.amplified_step if gain > 1 else 1
        return step << self.widths.guard_bits - 1 if self.table_rounds else 0


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Each block of the gateware takes its own part of this."""

    family: Family
    widths: Arithmetic
    streams: StreamPlan  # At the ports.
    column_streams: StreamPlan  # After any norm, and before any dynamic scale.
    side_streams: list[SideStream]
    lanes: list[LanePlan]  # They differ only in their DSP blocks.
    norm: NormPlan | None
    angles: AnglePlan
    multipliers: Multipliers
    slots: Slots
    columns: list[Slots]
    timing: Timing

    @classmethod
    def of(cls, config: CoreConfig) -> Self:
        family, widths, order = config.family, config.arithmetic, slots(config.spec, config.lanes)
        streams, inner = _streams(config)
        columns, schedule = order.columns(), row_schedule(config, order)
        budget = multipliers(config, schedule, len(columns))
        if schedule.interval > 1:  # The source runs as fast as products of that size allow.
            schedule = replace(schedule, interval=budget.source.interval)
        choices = timing(config, len(columns))
        return cls(
            family=family,
            widths=widths,
            streams=streams,
            column_streams=inner,
            side_streams=config.side_streams,
            lanes=[
                LanePlan(
                    input_format=inner.input_format,
                    output_format=inner.output_format,
                    family=family,
                    widths=widths,
                    multipliers=config.multipliers,
                    fold=config.fold,
                    folding=folding(config),
                    dsps=dsps,
                    scales=budget.stages.get(SCALES, [])[n :: config.lanes],
                )
                for n, dsps in enumerate(budget.lanes)
            ],
            norm=norm_plan(config, budget.stages),
            angles=AnglePlan(
                family=family,
                widths=widths,
                kind=config.angles,
                schedule=schedule,
                products=budget.source,
                compact=choices.compact,
            ),
            multipliers=budget,
            slots=order,
            columns=columns,
            timing=choices,
        )

    @property
    def lane(self) -> LanePlan:
        """The first lane, which has the most DSP blocks."""
        return self.lanes[0]

    @property
    def row_cycles(self) -> int:
        """Cycles that a new position takes."""
        return max(self.angles.schedule.cycles, self.timing.position_cycles)

    @property
    def full_rate_vectors(self) -> int:
        """The fewest vectors to a position that keep the lanes at their full rate."""
        return -(-self.row_cycles // self.streams.vector_cycles)

    def rows_ahead(self, source_latency: int) -> int:
        """How many rows must be on order. Any number is safe; this many lose no cycle."""
        round_trip = source_latency + self.streams.vector_cycles + _CONTROL_CYCLES
        round_trip += _TICKED_STAGES * (self.streams.fold - 1)
        return -(-round_trip // (self.full_rate_vectors * self.streams.vector_cycles))

    def queue_depth(self, source_latency: int) -> int:
        """How many commands must wait between the decoder and the issuer, to lose no cycle."""
        if self.timing.compact and source_latency + _CONTROL_CYCLES <= self.streams.vector_cycles:
            return 1  # A row can be made during the last vector before it.
        return max(self.rows_ahead(source_latency) + 1, _LEAST_COMMANDS)

    def banks(self, source_latency: int) -> int:
        """How many rows the row cache holds: those on order and the one in use, rounded up.

        A row also keeps its bank while its vectors pass through a norm, and while they are aligned.
        """
        waiting = self.norm.most_latency if self.norm else 0
        waiting += 0 if self.widths.conversion.direct else _ALIGNING_CYCLES
        return 1 << self.rows_ahead(source_latency + waiting).bit_length()


def _streams(config: CoreConfig) -> tuple[StreamPlan, StreamPlan]:
    """The streams at the core's ports, and at its columns."""
    conversion = config.conversion
    inner = outer = StreamPlan(
        input_format=config.input_format,
        output_format=config.output_format,
        lanes=config.lanes,
        beats=config.beats,
        fold=config.fold,
        user_bits=config.user_bits,
        settings=conversion.settings,
    )
    if conversion.normalises:
        scale = {name: bits for name, bits in outer.settings.items() if name == "scale"}
        inner = replace(inner, input_format=conversion.unpacked, settings=scale)
    if conversion.quantize is Quantize.DYNAMIC:
        inner = replace(inner, output_format=conversion.result)
    return outer, inner
