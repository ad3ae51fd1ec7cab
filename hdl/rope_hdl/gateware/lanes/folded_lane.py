"""A folded rotator with what its activation format needs on either side."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.formats import FloatFormat, IntegerFormat
from rope_hdl.gateware.lanes.floats import Aligner, Normaliser
from rope_hdl.gateware.lanes.folded_rotator import AccumulatingRotator, FoldedRotator
from rope_hdl.gateware.lanes.folded_steps import fold_step_signature
from rope_hdl.gateware.lanes.folded_three import ThreeStepRotator
from rope_hdl.gateware.lanes.input_converter import InputConverter
from rope_hdl.gateware.lanes.lane import finish_float, identity_parts, scale_member
from rope_hdl.gateware.lanes.output_converter import OutputConverter
from rope_hdl.gateware.lib.logic import choose, clip
from rope_hdl.gateware.lib.pipeline import Cadence, Pipeline
from rope_hdl.gateware.lib.products import SerialProduct, in_step
from rope_hdl.gateware.signatures import Bundle, coefficient_shape
from rope_hdl.plan import LanePlan

__all__ = ["FoldedLane", "folded_lanes_for"]


class FoldedLane(wiring.Component):
    """Rotates one pair of elements for each tick, with the same results as a `Lane`.

    The two outputs come one after the other, so they share the logic that finishes them too.

    Members
    -------
    tick : pulses at most once in ``fold`` cycles.
    x, scale : the pair and any static scale, steady for ``fold`` cycles after the tick.
    step : from a `FoldCounter` whose first step is ``first_step`` cycles after the tick.
    cos, sin, copy : the coefficients, and whether the identity replaces them, during the steps.
    y, saturated : the result, and whether it was clipped, ``latency`` cycles after the last step.
        They last until the next pair's first output.
    """

    _lead = 0  # Between the pair and the rotator.
    scale_products: Sequence[SerialProduct] = ()

    tick: Signal
    x: list[Signal]
    scale: Signal
    step: Bundle
    cos: Signal
    sin: Signal
    copy: Signal
    y: list[Signal]
    saturated: Signal

    def __init__(self, plan: LanePlan) -> None:
        assert plan.folding
        self.plan, self.folding = plan, plan.folding
        kind = ThreeStepRotator if plan.folding.common_product else AccumulatingRotator
        self.rotator: FoldedRotator = kind(plan)
        # The array raises this if the coefficients come later.
        self.first_step = 1 + self._lead - self.rotator.x_lag
        super().__init__({
            "tick": In(1),
            "x": In(signed(plan.input_format.bits)).array(2),
            **scale_member(plan),
            "step": In(fold_step_signature(plan.folding)),
            "cos": In(coefficient_shape(plan.widths)),
            "sin": In(coefficient_shape(plan.widths)),
            "copy": In(1),
            "y": Out(signed(plan.output_format.bits)).array(2),
            "saturated": Out(1),
        })  # fmt: skip

    @property
    def latency(self) -> int:
        return self.rotator.latency + self._finish_cycles + 1

    @property
    def cell_enables(self) -> list[Signal]:
        """The enables of vendors' cells, which an `EnableInserter` does not reach."""
        return [product.en for product in self.rotator.products]

    @property
    def _finish_cycles(self) -> int:
        """Between the rotator and the result's register."""
        return 0

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.rotator = unit = self.rotator
        wiring.connect(m, wiring.flipped(self.step), unit.step)
        m.d.comb += [unit.cos.eq(self.cos), unit.sin.eq(self.sin), unit.copy.eq(self.copy)]

        beat = Cadence(m, self.tick, self.plan.fold)
        output = Cadence(m, self.step.last, self.folding.output_steps)
        x_time = self.first_step + unit.x_lag - self._lead
        result, clipped = self._convert(m, beat, x_time, output)

        finished = Pipeline(m, output.at(self.latency - 1))
        second = finished.reg("second_result", result)
        second_clipped = finished.reg("second_clipped", clipped)
        m.d.comb += [
            self.y[0].eq(finished.reg("first_result", second)),
            self.y[1].eq(second),
            self.saturated.eq(finished.reg("first_clipped", second_clipped) | second_clipped),
        ]
        return m

    def _pair_from(self, beat: Cadence, time: int) -> Value:
        """The pair's bits, steady from ``time`` after the tick for as long as the steps take."""
        return beat.carry("x", Cat(self.x), 1, time, self.folding.steps)

    def _element(self, pair: Value) -> Value:
        """The one of a ``pair`` whose output the present step is for."""
        return choose([pair[: len(pair) // 2], pair[len(pair) // 2 :]], self.step.output)

    def _copying(self, m: Module) -> Value:
        """Whether the pair is copied, a cycle after each step."""
        pipe = Pipeline(m)
        no_turn = pipe.reg("no_turn", identity_parts(self.plan.widths, self.cos, self.sin))
        return no_turn.all() | pipe.reg("copy_asked", self.copy)

    def _convert(
        self, m: Module, beat: Cadence, x_time: int, output: Cadence
    ) -> tuple[Value, Value]:
        """Feeds the rotator, and returns each result in the output format, and its clipping.

        ``beat`` counts from the tick, and ``output`` from each output's last step.
        """
        raise NotImplementedError


class FoldedIntegerLane(FoldedLane):
    """Rotates a pair of integers, and clips the results to the output's range."""

    def _convert(
        self, m: Module, beat: Cadence, x_time: int, output: Cadence
    ) -> tuple[Value, Value]:
        m.d.comb += Cat(self.rotator.x).eq(self._pair_from(beat, x_time))
        return clip(self.rotator.result, self.plan.output_format.bits)


class FoldedFloatLane(FoldedLane):
    """Rotates a pair of floats as a `FloatLane` does, with one `Normaliser` for both outputs."""

    _lead = Aligner.latency

    @property
    def _finish_cycles(self) -> int:
        return Normaliser.latency

    def _convert(
        self, m: Module, beat: Cadence, x_time: int, output: Cadence
    ) -> tuple[Value, Value]:
        unit, fmt = self.rotator, self.plan.input_format
        assert isinstance(fmt, FloatFormat)
        m.submodules.aligner = aligner = Aligner(fmt)
        m.submodules.normaliser = back = Normaliser(fmt, len(unit.result))
        end, kept = self.latency - 1, output.keep
        m.d.comb += [
            Cat(aligner.floats).eq(self._pair_from(beat, x_time)),
            Cat(unit.x).eq(Cat(aligner.integers)),
            back.rotated.eq(unit.result),
            back.exponent.eq(kept("exponent", aligner.exponent, unit.x_lag, unit.latency)),
        ]
        copy = kept("copy", self._copying(m), 1, end)
        special = kept("special", aligner.special, unit.x_lag, end)
        original = kept("original", self._element(self._pair_from(beat, self.first_step)), 0, end)
        result = Mux(copy, original, finish_float(fmt, back, special))
        return result, back.overflow & ~copy & ~special


class FoldedConvertingLane(FoldedLane):
    """Works as a `ConvertingLane` does, with one `OutputConverter` for both outputs."""

    def __init__(self, plan: LanePlan) -> None:
        assert plan.folding
        self._before = InputConverter(plan)
        self._after = OutputConverter(plan, 0, plan.folding.output_steps)
        self._lead, self.scale_products = self._before.latency, self._after.products
        super().__init__(plan)

    @property
    def cell_enables(self) -> list[Signal]:
        return [*super().cell_enables, self._after.en]

    @property
    def _finish_cycles(self) -> int:
        return self._after.latency

    def _convert(
        self, m: Module, beat: Cadence, x_time: int, output: Cadence
    ) -> tuple[Value, Value]:
        unit, kept, steps = self.rotator, output.keep, self.folding.steps
        m.submodules.input_converter = before = self._before
        m.submodules.output_converter = after = self._after
        rotated, copy = unit.latency, self._copying(m)
        exponent = kept("exponent", Cat(before.exponent, before.special), unit.x_lag, rotated)
        m.d.comb += [
            Cat(before.x).eq(self._pair_from(beat, x_time)),
            Cat(unit.x).eq(Cat(before.integers)),
            after.start.eq(output.at(rotated)),
            after.rotated.eq(unit.result),
            Cat(after.exponent, after.special).eq(exponent),
        ]
        if self.plan.scales:
            scale = beat.carry("scale", self.scale, 1, self.first_step, steps)
            m.d.comb += after.scale.eq(kept("output_scale", scale, 0, rotated))

        if not self.plan.widths.conversion.copies_bits:
            unpacked = x_time + before.unpack_cycles
            pair = beat.keep("numbers", Cat(before.numbers), unpacked, self.first_step, steps)
            m.d.comb += [
                after.copy.eq(kept("copy", copy, 1, rotated)),
                after.original.eq(kept("original", self._element(pair), 0, rotated)),
            ]
            return after.y, after.saturated
        end = self.latency - 1
        copy = kept("copy", copy, 1, end)
        original = kept("original", self._element(self._pair_from(beat, self.first_step)), 0, end)
        return Mux(copy, original, after.y), after.saturated & ~copy


_DIRECT_LANES: dict[type, type[FoldedLane]] = {
    IntegerFormat: FoldedIntegerLane,
    FloatFormat: FoldedFloatLane,
}


def folded_lanes_for(plans: Sequence[LanePlan]) -> list[FoldedLane]:
    """A core's lanes. Their multipliers may differ, so each waits for the slowest."""
    conversion = plans[0].widths.conversion
    kind = _DIRECT_LANES[type(conversion.input)] if conversion.direct else FoldedConvertingLane
    lanes = [kind(plan) for plan in plans]
    in_step([product for lane in lanes for product in lane.rotator.products])
    in_step([product for lane in lanes for product in lane.scale_products])
    return lanes
