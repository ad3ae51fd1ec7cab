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
        self._picking = int(config.spec.axes > 1)
        self.latency = 1 + 2 * self._picking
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

        # With several axes, one stage looks up each unit's axis and another picks its position.
        axes, each, both = self._config.spec.pair_axes, self._picking, 2 * self._picking
        positions = [pipe.delay(f"axis_{n}", value, each) for n, value in enumerate(key.positions)]
        for unit in range(pace.units):
            axis = lookup([axes[pair] for pair in pace.pair[:, unit]], step, 2)
            position = choose(positions, pipe.delay(f"which_{unit}", axis, each))
            flipped = lookup(pace.flipped[:, unit].tolist(), step, 1)
            m.d.comb += [
                o.position[unit].eq(pipe.delay(f"position_{unit}", position, each)),
                o.flipped[unit].eq(pipe.delay(f"flipped_{unit}", flipped, both)),
            ]
        m.d.comb += [
            o.start.eq(pipe.delay("start", start, both, reset=True)),
            o.step.eq(pipe.delay("step", step, both)),
            o.profile.eq(pipe.delay("profile", key.profile, both)),
        ]
        return m
