"""From the order in which coefficients are given to the order that the row cache takes."""

from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.gateware.lib.logic import choose
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.lib.schedule import Schedule
from rope_hdl.gateware.signatures import coefficient_shape
from rope_hdl.plan import AnglePlan
from rope_hdl.plan.reordering import reordering

__all__ = ["Reorderer"]

_QUICK_CHOICES = 4  # A multiplexer with more inputs gets a register of its own.


class Reorderer(wiring.Component):
    """Holds back the coefficients of a row that arrive before the row cache wants them.

    A row's last coefficients leave by themselves, whether or not another row follows.

    Members
    -------
    coming : high in the cycle before each ``incoming``.
    incoming : the row in natural order, cos before sin, a few at a time.
    valid, coefficients : the row in the schedule's order. It ends ``latency`` cycles later.
    """

    coming: Signal
    incoming: list[Signal]
    valid: Signal
    coefficients: list[Signal]

    def __init__(self, plan: AnglePlan) -> None:
        self._cycles, self._plan = plan.schedule.cycles, reordering(plan.schedule)
        shape, count = coefficient_shape(plan.widths), plan.schedule.outputs
        self._paths = [
            [path for path in self._plan.paths if path.output == n] for n in range(count)
        ]
        self._output_cycles = int(max(map(len, self._paths)) > _QUICK_CHOICES)
        self.latency = self._plan.lag + self._output_cycles
        super().__init__({
            "coming": In(1),
            "incoming": In(shape).array(count),
            "valid": Out(1),
            "coefficients": Out(shape).array(count),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pipe, cycles, lag, period = (
            Pipeline(m),
            self._cycles,
            self._plan.lag,
            range(self._plan.period),
        )

        # Both counts run a cycle ahead of the coefficients, so that registers steer those.
        leaving = Signal()
        arrival = Schedule(m, "arrival", len(period), self.coming)
        departure = Schedule(m, "departure", len(period), leaving)
        started = arrival.of([cycle % cycles >= lag for cycle in period])
        draining = departure.of([cycle % cycles >= cycles - lag for cycle in period])
        m.d.comb += [
            leaving.eq(self.coming & started | draining),
            self.valid.eq(pipe.delay("valid", leaving, 1 + self._output_cycles, reset=True)),
        ]

        for n, (out, paths) in enumerate(zip(self.coefficients, self._paths, strict=True)):
            choices: list[Value] = []
            selects = [0 for _ in period]
            for k, path in enumerate(paths):
                value = self.incoming[path.input]
                if path.loads:
                    due = arrival.of([cycle in path.loads for cycle in period])
                    load = pipe.reg(f"load_{n}_{k}", self.coming & due)
                    value = Pipeline(m, load).reg(f"held_{n}_{k}", value)
                choices.append(value)
                for cycle in path.reads:
                    selects[cycle] = k
            if choices:  # Otherwise this output serves only slots that copy.
                chosen = choose(choices, pipe.reg(f"select_{n}", departure.of(selects)))
                m.d.comb += out.eq(pipe.delay(f"chosen_{n}", chosen, self._output_cycles))
        return m
