"""Registers for pipelines that move as a whole, and for ones that start every few cycles."""

from typing import Any

from amaranth import Cat, Const, Module, Signal, Value

__all__ = ["Cadence", "Pipeline"]


class Pipeline:
    """Makes named registers that load while ``en`` is high.

    Data is ignored while its valid bit is low, so only valid bits ask for a reset.

    A ``packed`` pipeline makes each delay one wide shift register. That is the same circuit,
    with fewer names in a waveform, and it simulates faster.
    """

    def __init__(self, m: Module, en: Value | int = 1, *, packed: bool = False) -> None:
        self._m, self._en = m, en
        self._packed = packed

    def reg(self, name: str, value: Any, *, reset: bool = False) -> Any:
        """``value``, one cycle later."""
        register = Signal(value.shape(), name=name, reset_less=not reset)
        with self._m.If(self._en):
            self._m.d.sync += register.eq(value)
        return register

    def delay(self, name: str, value: Any, cycles: int, *, reset: bool = False) -> Any:
        """``value``, ``cycles`` later."""
        assert cycles >= 0
        if isinstance(value, Value) and (isinstance(value, Const) or not len(value)):
            return value
        if not self._packed or cycles < 2:
            for cycle in range(1, cycles + 1):
                value = self.reg(f"{name}_{cycle}", value, reset=reset)
            return value
        bits = Value.cast(value)
        line = Signal(len(bits) * cycles, name=f"{name}_line", reset_less=not reset)
        with self._m.If(self._en):
            self._m.d.sync += line.eq(Cat(bits, line))
        oldest = line[-len(bits) :]
        if bits is not value:  # A view of a layout stays one.
            return value.shape()(oldest)
        return oldest.as_signed() if bits.shape().signed else oldest


class Cadence:
    """Time in a pipeline whose ``start`` pulses come at least ``interval`` cycles apart.

    A value that must wait then needs one register for every ``interval`` cycles, not every cycle.
    """

    def __init__(self, m: Module, start: Value, interval: int) -> None:
        self._m, self._pulses, self._interval = m, [start], interval

    def at(self, time: int) -> Value:
        """High ``time`` cycles after each start."""
        while (count := len(self._pulses)) <= time:
            self._pulses.append(Pipeline(self._m).reg(f"at_{count}", self._pulses[-1], reset=True))
        return self._pulses[time]

    def sample(self, name: str, value: Value, time: int, *, reset: bool = False) -> Any:
        """Catch ``value`` at ``time``, and keep it steady for the next ``interval`` cycles."""
        if isinstance(value, Const) or not len(value):
            return value
        en = self.at(time) if self._interval > 1 else 1
        return Pipeline(self._m, en).reg(name, value, reset=reset)

    def keep(self, name: str, value: Value, time: int, until: int, span: int = 1) -> Any:
        """Catch ``value`` at ``time``, and have it for ``span`` cycles from ``until``."""
        return self.carry(name, self.sample(name, value, time), time + 1, until, span)

    def carry(
        self, name: str, value: Value, since: int, until: int, span: int = 1, *, reset: bool = False
    ) -> Any:
        """Given ``value`` steady for ``interval`` cycles from ``since``, have it for ``span``
        cycles from ``until``."""
        assert span <= self._interval
        while since + self._interval < until + span:
            since = min(since + self._interval, until)
            value = self.sample(f"{name}_{since}", value, since - 1, reset=reset)
        return value
