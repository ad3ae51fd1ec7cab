"""The whole angle source: a request in, a row of finished coefficients out."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic import tables
from rope_hdl.config import Angles
from rope_hdl.gateware.angles.given import GivenAngles
from rope_hdl.gateware.angles.phase_source import PhaseSource
from rope_hdl.gateware.angles.rounder import CoefficientRounder
from rope_hdl.gateware.angles.signatures import update_signature
from rope_hdl.gateware.angles.step_counter import StepCounter
from rope_hdl.gateware.angles.table_source import TableSource
from rope_hdl.gateware.signatures import Bundle, Stream, coefficient_shape, row_key
from rope_hdl.plan import AnglePlan

__all__ = ["AngleSource", "angle_source"]

_SOURCES: dict[Angles, Any] = {Angles.PHASE: PhaseSource, Angles.TABLE: TableSource}


class AngleSource(wiring.Component):
    """Makes the row of coefficients for each requested position.

    Nothing holds it back, so request only a row that has room. A row takes the schedule's
    ``cycles``, and its last coefficient comes ``latency`` cycles after the request is taken.

    Members
    -------
    i : the requests.
    valid, coefficients : the row in slot order, cos before sin, a few at a time.
    update, gains : in a programmable core, new frequencies and each profile's gain.
    """

    i: Stream
    valid: Signal
    coefficients: list[Signal]
    update: Bundle
    gains: list[Signal]

    def __init__(self, plan: AnglePlan) -> None:
        widths, schedule = plan.widths, plan.schedule
        self._widths, self._kind = widths, plan.kind
        self._steps, self._rounder = StepCounter(plan), CoefficientRounder(plan)
        self._source = _SOURCES[plan.kind](plan)
        self.latency = schedule.cycles - schedule.interval
        self.latency += self._steps.latency + self._source.latency + self._rounder.latency
        super().__init__({
            "i": In(stream.Signature(row_key(widths))),
            "valid": Out(1),
            "coefficients": Out(coefficient_shape(widths)).array(schedule.outputs),
            "update": In(update_signature(plan)),
            "gains": In(widths.gain_bits + 1).array(len(widths.spec.profiles)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        widths, source = self._widths, self._source
        m.submodules.steps = steps = self._steps
        m.submodules[f"{self._kind.value}_source"] = source
        m.submodules.rounder = rounder = self._rounder

        wiring.connect(m, wiring.flipped(self.i), steps.i)
        wiring.connect(m, steps.o, source.i)
        wiring.connect(m, source.o, rounder.i)
        if widths.programmable:
            wiring.connect(m, wiring.flipped(self.update), source.update)
            gains = Cat(self.gains)
        else:
            words = [tables.gain_word(widths, profile) for profile in widths.spec.profiles]
            gains = Cat(Const(word, widths.gain_bits + 1) for word in words)
        m.d.comb += [
            Cat(rounder.gains).eq(gains),
            self.valid.eq(rounder.valid),
            Cat(self.coefficients).eq(Cat(rounder.coefficients)),
        ]
        return m


def angle_source(plan: AnglePlan) -> AngleSource | GivenAngles:
    """The block that fills the row cache."""
    return GivenAngles(plan) if plan.kind is Angles.INPUT else AngleSource(plan)
