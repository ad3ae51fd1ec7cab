"""The lanes side by side, each fed from the row cache."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.angles.row_cache import read_signature
from rope_hdl.gateware.lanes.lane import Lane
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.schedule import Schedule
from rope_hdl.gateware.signatures import Bundle, Flow, flow, tag_layout
from rope_hdl.plan import LanePlan, StreamPlan
from rope_hdl.plan.slots import Slots
from rope_hdl.plan.timing import FLAGS_A_CYCLE

__all__ = ["RotationArray", "array_members", "saturation_pulse"]


def array_members(streams: StreamPlan, plan: LanePlan, lanes: int, banks: int) -> dict[str, Any]:
    """The ports that an array has whether or not it is folded."""
    count = 2 * lanes
    return {
        "en": In(1, init=1),
        "i": In(flow(signed(plan.input_format.bits), count, tag_layout(streams, banks))),
        "o": Out(flow(signed(plan.output_format.bits), count, tag_layout(streams))),
        "cache": Out(read_signature(plan.widths, streams.beats, lanes, banks)),
        "saturated": Out(1),
    }


def saturation_pulse(m: Module, valid: Value, flags: Value, cycles: int) -> Value:
    """High ``cycles`` after any of the lanes' ``flags`` is high with ``valid``."""
    groups = [flags[n : n + FLAGS_A_CYCLE] for n in range(0, len(flags), FLAGS_A_CYCLE)]
    pulses = Cat(valid & group.any() for group in groups)
    return Pipeline(m).delay("saturation", pulses, cycles, reset=True).any()


class RotationArray(wiring.Component):
    """Rotates a beat of pairs in each enabled cycle, with one lane for each pair.

    Slots outside the rotated span, and vectors tagged ``copy``, are rotated by the identity.

    Members
    -------
    en, lane_en : the enable, and each lane's own copy of it.
    i, o : the beats. ``o`` is ``latency`` enabled cycles later, ``output_cycles`` of them idle.
    cache : the reads of the row cache, which answers in ``cache_latency`` cycles.
    saturated : pulses ``flag_cycles`` after a lane gives a clipped result.
    """

    en: Signal
    lane_en: list[Signal]
    i: Flow
    o: Flow
    cache: Bundle
    saturated: Signal

    def __init__(
        self,
        streams: StreamPlan,
        lanes: Sequence[Lane],
        slots: Slots,
        banks: int,
        *,
        cache_latency: int,
        flag_cycles: int,
        output_cycles: int,
    ) -> None:
        self._lanes, plan = lanes, lanes[0].plan
        self._beats, self._identity, self._slots = streams.beats, plan.widths.identity, slots
        self._cache_latency, self._flag_cycles = cache_latency, flag_cycles
        self._output_cycles, self._settings = output_cycles, streams.settings
        lane, self._long_lanes = self._lanes[0], not plan.widths.conversion.direct
        # A RAM that is slow enough to have an output register also needs one before the lane.
        # So does a RAM that has no register at all.
        self._force_cycles = abs(cache_latency - 1)
        # From a beat's arrival to its coefficients' arrival at the lanes.
        self._fetch_cycles = max(cache_latency, lane.lead) + self._force_cycles
        self.latency = self._fetch_cycles - lane.lead + lane.latency + output_cycles
        super().__init__({
            **array_members(streams, plan, slots.lanes, banks),
            "lane_en": In(1, init=1).array(slots.lanes),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, i, o = Pipeline(m, self.en, packed=self._long_lanes), self.i, self.o

        wait = self._fetch_cycles - self._cache_latency - self._force_cycles
        reading = pipe.delay("reading", i.valid, wait, reset=True)
        tag = pipe.delay("tag", i.tag, wait)
        schedule = Schedule(m, "beat", self._beats, self.en & reading)
        m.d.comb += [
            self.cache.en.eq(self.en),
            self.cache.valid.eq(reading),
            self.cache.bank.eq(tag.bank),
            self.cache.beat.eq(schedule.of(range(self._beats))),
        ]
        for n in range(len(self._lanes)):
            outside = schedule.of((self._slots.pair[:, n] < 0).tolist())
            self._connect_lane(m, n, tag.copy | outside)

        rest = self.latency - wait
        rotated = pipe.delay("rotated", reading, rest - self._output_cycles, reset=True)
        flags = Cat(lane.saturated for lane in self._lanes)
        m.d.comb += [
            o.valid.eq(pipe.delay("valid", rotated, self._output_cycles, reset=True)),
            o.tag.eq(pipe.delay("sideband", Cat(tag.last, tag.user, tag.copy), rest)),
            self.saturated.eq(saturation_pulse(m, self.en & rotated, flags, self._flag_cycles)),
        ]
        return m

    def _connect_lane(self, m: Module, n: int, copy: Value) -> None:
        m.submodules[f"lane_{n}"] = lane = self._lanes[n]
        pipe, early = Pipeline(m, self.lane_en[n]), self._fetch_cycles - lane.lead
        copy = pipe.delay(f"copy_{n}", copy, self._cache_latency)
        cos, sin = self.cache.coefficients[2 * n : 2 * n + 2]
        m.d.comb += [
            lane.en.eq(self.lane_en[n]),
            lane.cos.eq(self._force(pipe, f"cos_{n}", cos, copy, self._identity)),
            lane.sin.eq(self._force(pipe, f"sin_{n}", sin, copy, 0)),
        ]
        for name in self._settings:
            m.d.comb += getattr(lane, name).eq(pipe.delay(f"{name}_{n}", self.i.tag[name], early))
        for k, seat in enumerate((2 * n, 2 * n + 1)):
            m.d.comb += [
                lane.x[k].eq(pipe.delay(f"x_{seat}", self.i.elements[seat], early)),
                self.o.elements[seat].eq(pipe.delay(f"y_{seat}", lane.y[k], self._output_cycles)),
            ]

    def _force(self, pipe: Pipeline, name: str, value: Value, when: Value, to: int) -> Value:
        """``value``, or the constant ``to`` while ``when`` is high.

        Synthesis makes a constant's multiplexer into the next register's set or reset. That is
        free for a register of our own, but would keep the DSP's operand register out of the DSP.
        """
        constant, mask = Const(to, len(value)), when.replicate(len(value))
        if self._force_cycles:
            return pipe.delay(name, Mux(when, constant, value.as_unsigned()), self._force_cycles)
        return value & ~mask | constant & mask
