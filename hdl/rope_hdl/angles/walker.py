"""From a request for a row to its steps."""

from typing import Any

from amaranth import Module, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.angles.pace import Pace
from rope_hdl.config import CoreConfig
from rope_hdl.flow import row_key
from rope_hdl.logic import choose, lookup
from rope_hdl.pipeline import Pipeline

__all__ = ["Walker", "fine_signature", "step_signature"]


def step_signature(config: CoreConfig, pace: Pace) -> wiring.Signature:
    """One step of a row. All is steady for the pace's interval from ``start``."""
    return wiring.Signature({
        "start": Out(1),
        "step": Out(range(pace.steps)),
        "profile": Out(range(len(config.spec.profiles))),
        "position": Out(signed(config.position_bits)).array(pace.units),
        "flipped": Out(1).array(pace.units),
    })  # fmt: skip


def fine_signature(config: CoreConfig, count: int) -> wiring.Signature:
    """Coefficients before their rounding, cos before sin. They last only while ``valid``."""
    fine = data.StructLayout({"magnitude": config.fine_bits + 1 + config.amplifies, "negative": 1})
    return wiring.Signature({
        "valid": Out(1),
        "profile": Out(range(len(config.spec.profiles))),
        "values": Out(fine).array(count),
    })  # fmt: skip


class Walker(wiring.Component):
    """Issues each requested row's steps at the pace, with no gap between rows."""

    i: Any
    o: Any

    def __init__(self, config: CoreConfig, pace: Pace) -> None:
        self._config, self._pace = config, pace
        self.latency = 2 + (config.spec.axes > 1)
        super().__init__({
            "i": In(stream.Signature(row_key(config))),
            "o": Out(step_signature(config, pace)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, i, o, pace = Pipeline(m), self.i, self.o, self._pace

        due, between_rows = Signal(init=1), Signal(init=1)
        step, key = Signal(range(pace.steps), reset_less=True), Signal.like(i.p, reset_less=True)
        issue = due & (~between_rows | i.valid)
        start = pipe.reg("start", issue, reset=True)
        if pace.interval > 1:
            elapsed = pipe.delay("elapsed", start, pace.interval - 2, reset=True)
            m.d.sync += due.eq(due & ~issue | elapsed)
        m.d.comb += i.ready.eq(due & between_rows)
        with m.If(i.ready):
            m.d.sync += [key.eq(i.p), step.eq(0), between_rows.eq(~i.valid | (pace.steps == 1))]
        with m.Elif(due):
            m.d.sync += [step.eq(step + 1), between_rows.eq(step == max(pace.steps - 2, 0))]

        # One stage looks up each unit's axis and direction; another picks among several axes.
        axes, picking = self._config.spec.pair_axes, self.latency - 2
        positions = [pipe.reg(f"axis_{n}", value) for n, value in enumerate(key.positions)]
        for unit in range(pace.units):
            axis = lookup([axes[pair] for pair in pace.pair[:, unit]], step, 2)
            position = choose(positions, pipe.delay(f"which_{unit}", axis, 1))
            flipped = lookup(pace.flipped[:, unit].tolist(), step, 1)
            m.d.comb += [
                o.position[unit].eq(pipe.delay(f"position_{unit}", position, picking)),
                o.flipped[unit].eq(pipe.delay(f"flipped_{unit}", flipped, 1 + picking)),
            ]
        m.d.comb += [
            o.start.eq(pipe.delay("start", start, 1 + picking, reset=True)),
            o.step.eq(pipe.delay("step", step, 1 + picking)),
            o.profile.eq(pipe.delay("profile", key.profile, 1 + picking)),
        ]
        return m
