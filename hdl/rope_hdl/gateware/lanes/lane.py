"""A rotator with what its activation format needs on either side."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic import Arithmetic
from rope_hdl.formats import FloatFormat, IntegerFormat
from rope_hdl.gateware.lanes.floats import Aligner, Normaliser
from rope_hdl.gateware.lanes.input_converter import InputConverter
from rope_hdl.gateware.lanes.output_converter import OutputConverter
from rope_hdl.gateware.lanes.rotator import Rotator, twos_complement_rotator
from rope_hdl.gateware.lanes.sign_magnitude import sign_magnitude_rotator
from rope_hdl.gateware.lib.delay_line import delay_line
from rope_hdl.gateware.lib.logic import clip
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.products import in_step
from rope_hdl.gateware.signatures import coefficient_shape
from rope_hdl.plan import LanePlan

__all__ = [
    "Lane",
    "finish_float",
    "identity_parts",
    "lane_for",
    "lanes_for",
    "rotator",
    "scale_member",
]


def finish_float(fmt: FloatFormat, normaliser: Normaliser, special: Value) -> Value:
    """The normaliser's result within the finite range, or NaN for a ``special`` pair."""
    largest = Cat(Const(fmt.largest_pattern, fmt.bits - 1), normaliser.result[-1])
    return Mux(special, fmt.nan, Mux(normaliser.overflow, largest, normaliser.result))


def identity_parts(widths: Arithmetic, cos: Value, sin: Value) -> Value:
    """Two bits that are both high where the coefficients are the identity."""
    return Cat(cos == widths.identity, (sin if sin.shape().signed else sin[:-1]) == 0)


def scale_member(plan: LanePlan) -> dict[str, wiring.Member]:
    """A lane's port for a static scale, if it has one."""
    return {"scale": In(plan.widths.conversion.scale_word_bits)} if plan.scales else {}


def rotator(plan: LanePlan) -> Rotator:
    """The form that suits the plan."""
    sign_magnitude = plan.widths.encoding.sign_magnitude
    return sign_magnitude_rotator(plan) if sign_magnitude else twos_complement_rotator(plan)


class Lane(wiring.Component):
    """Rotates one pair of elements in each enabled cycle, and saturates where it must.

    Direct cores have a subclass for each kind of number format, and all others share one.

    Members
    -------
    en : the enable.
    x, scale : the pair, and any static scale.
    cos, sin : its coefficients, which are wanted ``lead`` cycles after it.
    y, saturated : the result, and whether it was clipped, ``latency`` enabled cycles after ``x``.
    """

    lead = 0
    _finish_cycles = 0  # Between the rotator and the result's register.

    en: Signal
    x: list[Signal]
    scale: Signal
    cos: Signal
    sin: Signal
    y: list[Signal]
    saturated: Signal

    def __init__(self, plan: LanePlan) -> None:
        self.plan, self._rotator = plan, rotator(plan)
        self._own_latency = self.lead + self._rotator.latency + self._finish_cycles + 1
        self.latency = self._own_latency  # `lanes_for` may raise it.
        super().__init__({
            "en": In(1, init=1),
            "x": In(signed(plan.input_format.bits)).array(2),
            **scale_member(plan),
            "cos": In(coefficient_shape(plan.widths)),
            "sin": In(coefficient_shape(plan.widths)),
            "y": Out(signed(plan.output_format.bits)).array(2),
            "saturated": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe = Pipeline(m, self.en)
        m.submodules.rotator = unit = self._rotator
        m.d.comb += [unit.en.eq(self.en), unit.cos.eq(self.cos), unit.sin.eq(self.sin)]
        results, clipped = self._convert(m)
        waiting = self.latency - self._own_latency
        for port, name, value in zip(
            (*self.y, self.saturated),
            ("result_0", "result_1", "clipped"),
            (*results, clipped),
            strict=True,
        ):
            m.d.comb += port.eq(pipe.delay(name, pipe.reg(name, value), waiting))
        return m

    def _convert(self, m: Module) -> tuple[list[Value], Value]:
        """Feeds the rotator, and returns its results in the output format, and their clipping."""
        raise NotImplementedError


class IntegerLane(Lane):
    """Rotates a pair of integers, and clips the results to the output's range."""

    def _convert(self, m: Module) -> tuple[list[Value], Value]:
        unit, bits = self._rotator, self.plan.output_format.bits
        m.d.comb += Cat(unit.a, unit.b).eq(Cat(self.x))
        results, over = zip(clip(unit.re, bits), clip(unit.im, bits), strict=True)
        return [*results], over[0] | over[1]


class FloatLane(Lane):
    """Rotates a pair of floats as integers that share an exponent.

    With the identity for coefficients, floats come back bit for bit. Otherwise an infinity or a
    NaN makes its pair NaN.
    """

    lead, _finish_cycles = Aligner.latency, Normaliser.latency

    def _convert(self, m: Module) -> tuple[list[Value], Value]:
        pipe, unit, fmt = Pipeline(m, self.en), self._rotator, self.plan.input_format
        assert isinstance(fmt, FloatFormat)
        m.submodules.aligner = aligner = Aligner(fmt)
        m.d.comb += [
            aligner.en.eq(self.en),
            Cat(aligner.floats).eq(Cat(self.x)),
            Cat(unit.a, unit.b).eq(Cat(aligner.integers)),
        ]

        rest = unit.latency + Normaliser.latency
        no_turn = pipe.reg("no_turn", identity_parts(self.plan.widths, self.cos, self.sin))
        copy = pipe.delay("copy", no_turn.all(), rest - 1)
        special = pipe.delay("special", aligner.special, rest)
        exponent = pipe.delay("exponent", aligner.exponent, unit.latency)

        results, overflows = [], []
        for n, integer in enumerate((unit.re, unit.im)):
            m.submodules[f"normaliser_{n}"] = back = Normaliser(fmt, len(integer))
            m.d.comb += [back.en.eq(self.en), back.rotated.eq(integer), back.exponent.eq(exponent)]
            original = pipe.delay(f"original_{n}", self.x[n].as_unsigned(), self._own_latency - 1)
            results.append(Mux(copy, original, finish_float(fmt, back, special)))
            overflows.append(back.overflow)
        return results, Cat(overflows).any() & ~copy & ~special


class ConvertingLane(Lane):
    """Rotates a pair in any format, scales it, and rounds it to any other.

    With the identity for coefficients, the elements go round the rotator.
    """

    def __init__(self, plan: LanePlan) -> None:
        self._before = InputConverter(plan)
        self._after = [OutputConverter(plan, n, 1) for n in range(2)]
        in_step([product for unit in self._after for product in unit.products])
        self.lead, self._finish_cycles = self._before.latency, self._after[0].latency
        super().__init__(plan)

    def _convert(self, m: Module) -> tuple[list[Value], Value]:
        pipe, unit, plan = Pipeline(m, self.en, packed=True), self._rotator, self.plan
        m.submodules.input_converter = before = self._before
        m.d.comb += [
            before.en.eq(self.en),
            Cat(before.x).eq(Cat(self.x)),
            Cat(unit.a, unit.b).eq(Cat(before.integers)),
        ]
        later = partial(delay_line, m, plan.family, self.en)
        no_turn = pipe.reg("no_turn", identity_parts(plan.widths, self.cos, self.sin))
        copy, rotated = (
            pipe.delay("copy", no_turn.all(), unit.latency - 1),
            self.lead + unit.latency,
        )
        exponent = later("exponent", Cat(before.exponent, before.special), unit.latency)
        for n, (after, integer) in enumerate(zip(self._after, (unit.re, unit.im), strict=True)):
            m.submodules[f"output_converter_{n}"] = after
            m.d.comb += [
                after.en.eq(self.en),
                after.rotated.eq(integer),
                after.copy.eq(copy),
                Cat(after.exponent, after.special).eq(exponent),
            ]
        if plan.scales:
            scale = later("scale", self.scale, rotated)
            m.d.comb += [after.scale.eq(scale) for after in self._after]

        results = [after.y for after in self._after]
        clipped = Cat(after.saturated for after in self._after).any()
        if not plan.widths.conversion.copies_bits:
            originals = later("originals", Cat(before.numbers), rotated - before.unpack_cycles)
            m.d.comb += Cat(after.original for after in self._after).eq(originals)
            return [*results], clipped
        copied = pipe.delay("copied", copy, self._finish_cycles)
        originals = later("originals", Cat(self.x), self._own_latency - 1)
        return [
            Mux(copied, originals.word_select(n, len(y)), y) for n, y in enumerate(results)
        ], clipped & ~copied


_DIRECT_LANES: dict[type, type[Lane]] = {IntegerFormat: IntegerLane, FloatFormat: FloatLane}


def lane_for(plan: LanePlan) -> Lane:
    conversion = plan.widths.conversion
    return (_DIRECT_LANES[type(conversion.input)] if conversion.direct else ConvertingLane)(plan)


def lanes_for(plans: Sequence[LanePlan]) -> list[Lane]:
    """A core's lanes. Their multipliers may differ, so each waits for the slowest."""
    lanes = [lane_for(plan) for plan in plans]
    for lane in lanes:
        lane.latency = max(other.latency for other in lanes)
    return lanes
