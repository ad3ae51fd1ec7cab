"""The lanes side by side, each fed from the row cache."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.angles.row_cache import read_signature
from rope_hdl.config import CoreConfig
from rope_hdl.flow import flow, tag_layout
from rope_hdl.pairing.plan import Slots
from rope_hdl.pipeline import Pipeline
from rope_hdl.rotation.lane import Lane
from rope_hdl.schedule import Schedule

__all__ = ["RotationArray"]

_FLAGS_A_CYCLE = 4  # How many lanes' saturation flags one stage gathers.


class RotationArray(wiring.Component):
    """Rotates a beat of pairs each enabled cycle, ``latency`` cycles later.

    The ``cache`` answers in ``cache_latency`` cycles. Slots outside the rotated span, and vectors
    tagged ``copy``, get the identity instead. ``saturated`` pulses with the beat. Each lane has its
    own copy of the enable in ``lane_en``.
    """

    en: Signal
    lane_en: list[Signal]
    i: Any
    o: Any
    cache: Any
    saturated: Signal

    def __init__(self, config: CoreConfig, slots: Slots, banks: int, cache_latency: int) -> None:
        self._config, self._slots, self._cache_latency = config, slots, cache_latency
        self._lanes = [Lane(config) for _ in range(slots.lanes)]
        lane, count = self._lanes[0], 2 * slots.lanes
        # A RAM slow enough to have an output register also wants one between it and the lane.
        self._forcing = cache_latency - 1
        self._fetch = max(cache_latency, lane.lead) + self._forcing
        self._gather = int(config.lanes > _FLAGS_A_CYCLE)
        self.latency = self._fetch - lane.lead + lane.latency + self._gather
        super().__init__({
            "en": In(1, init=1),
            "lane_en": In(1, init=1).array(slots.lanes),
            "i": In(flow(signed(config.input_bits), count, tag_layout(config, banks))),
            "o": Out(flow(signed(config.output_bits), count, tag_layout(config))),
            "cache": Out(read_signature(config, slots.lanes, banks)),
            "saturated": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, i, o, config = Pipeline(m, self.en), self.i, self.o, self._config

        wait = self._fetch - self._cache_latency - self._forcing
        asking, tag = (
            pipe.delay("asking", i.valid, wait, reset=True),
            pipe.delay("tag", i.tag, wait),
        )
        schedule = Schedule(m, "beat", config.beats, self.en & asking)
        m.d.comb += [
            self.cache.en.eq(self.en),
            self.cache.asking.eq(asking),
            self.cache.bank.eq(tag.bank),
            self.cache.beat.eq(schedule.of(range(config.beats))),
        ]

        for n, lane in enumerate(self._lanes):
            m.submodules[f"lane_{n}"] = lane
            own = Pipeline(m, self.lane_en[n])
            outside = schedule.of((self._slots.pair[:, n] < 0).tolist())
            copy = own.delay(f"copy_{n}", tag.copy | outside, self._cache_latency)
            cos, sin = self.cache.coefficients[2 * n : 2 * n + 2]
            m.d.comb += [
                lane.en.eq(self.lane_en[n]),
                lane.cos.eq(self._force(own, f"cos_{n}", cos, copy, config.identity)),
                lane.sin.eq(self._force(own, f"sin_{n}", sin, copy, 0)),
            ]
            for k, seat in enumerate((2 * n, 2 * n + 1)):
                m.d.comb += [
                    lane.x[k].eq(own.delay(f"x_{seat}", i.elements[seat], self._fetch - lane.lead)),
                    o.elements[seat].eq(own.delay(f"y_{seat}", lane.y[k], self._gather)),
                ]

        rest = self.latency - wait
        finished = pipe.delay("finished", asking, rest - self._gather, reset=True)
        flags = Cat(lane.saturated for lane in self._lanes)
        groups = [flags[n : n + _FLAGS_A_CYCLE] for n in range(0, len(flags), _FLAGS_A_CYCLE)]
        pulses = Cat(self.en & finished & group.any() for group in groups)
        m.d.comb += [
            o.valid.eq(pipe.delay("valid", finished, self._gather, reset=True)),
            o.tag.eq(pipe.delay("sideband", Cat(tag.last, tag.user, tag.copy), rest)),
            self.saturated.eq(Pipeline(m).delay("pulses", pulses, self._gather, reset=True).any()),
        ]
        return m

    def _force(self, pipe: Pipeline, name: str, value: Value, when: Value, to: int) -> Value:
        """Synthesis makes a constant's multiplexer into the next register's set or reset. That is
        free for a register of our own, but would keep the DSP's operand register out of the DSP."""
        constant, mask = Const(to, len(value)), when.replicate(len(value))
        if self._forcing:
            return pipe.delay(name, Mux(when, constant, value.as_unsigned()), self._forcing)
        return value & ~mask | constant & mask
