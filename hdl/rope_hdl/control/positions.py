"""The position stream's end: it runs ahead of the data, and orders rows as they are needed."""

from collections.abc import Callable
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.config import CoreConfig
from rope_hdl.control.skid import SkidBuffer
from rope_hdl.flow import COMMAND, position_layout, row_key
from rope_hdl.logic import at_least, load_or_count
from rope_hdl.pipeline import Pipeline

__all__ = ["PositionDecoder", "position_cycles"]

_Stage = Callable[[str, Value], Value]
_PACED = 4
_PART = 11  # Counters are cut into parts of this many bits, with registered carries between them.


def position_cycles(config: CoreConfig) -> int:
    """Cycles that a position takes. Only the shortest tokens need one, which costs clock speed."""
    return _PACED if config.spec.heads * config.beats >= _PACED else 1


def _parts_at(stage: _Stage, name: str, count: Value, bit: int) -> Value:
    """For each part of a counter, whether all its bits are ``bit``."""
    parts = [count[low : low + _PART] for low in range(0, len(count), _PART)]
    return Cat(stage(f"{name}_{n}", p.all() if bit else ~p.any()) for n, p in enumerate(parts))


class PositionDecoder(wiring.Component):
    """Turns each position of each beat into a command, and a request for its row if that is new.

    A position takes `position_cycles`: the beat stays in one register while its checks pass
    through two stages. ``commands.valid`` is a pulse, given only after ``ready`` was seen.
    ``next_bank`` is where the next new row will go; it waits while that bank is ``reading``.
    ``hold`` stops new beats, ``idle`` says that none is in hand, and ``forget`` drops the last row.
    """

    i: Any
    commands: Any
    rows: Any
    reading: Signal
    next_bank: Signal
    hold: Signal
    forget: Signal
    idle: Signal

    def __init__(self, config: CoreConfig, banks: int) -> None:
        self._config, self._paced = config, position_cycles(config) > 1
        self.latency = _PACED if self._paced else 1 + SkidBuffer.latency
        super().__init__({
            "i": In(stream.Signature(position_layout(config))),
            "commands": Out(stream.Signature(COMMAND)),
            "rows": Out(stream.Signature(row_key(config))),
            "reading": In(range(banks)),
            "next_bank": Out(range(banks), init=1),
            "hold": In(1),
            "forget": In(1),
            "idle": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        commands, rows, spec = self.commands, self.rows, self._config.spec
        pipe, i = Pipeline(m), self.i if self._paced else self._buffered(m)

        def stage(name: str, value: Value, *, reset: bool = False) -> Value:
            return pipe.reg(name, value, reset=reset) if self._paced else value

        # 33 bits, so that no run of further positions wraps back into the context.
        positions = [
            Signal(signed(33), name=f"axis_{n}", reset_less=True) for n in range(spec.axes)
        ]
        beat, cached = Signal.like(i.p, name="beat", reset_less=True), Signal()
        key = Signal.like(rows.p, name="key")
        m.d.comb += [key.positions[n].eq(position) for n, position in enumerate(positions)]
        m.d.comb += key.profile.eq(beat.profile)

        # First stage: tests of a few LUTs each.
        faults = [stage("unknown", at_least(beat.profile, len(spec.profiles)))]
        faults += [self._outside(stage, position) for position in positions]
        change = key.as_value() ^ rows.p.as_value()
        changes = Cat(
            stage(f"change_{n}", change[n : n + 8].any()) for n in range(0, len(change), 8)
        )
        several = stage("several", beat.vectors[1:].any())
        spent = _parts_at(stage, "spent", beat.further, 0)

        # Second stage: the decisions.
        counts, faulty = several | beat.vectors[0], Cat(faults).any()
        wanted, bad = stage("wanted", counts), stage("bad", faulty & ~beat.bypass)
        new_row = stage("new_row", counts & ~beat.bypass & ~faulty & (changes.any() | ~cached))
        last = stage("last", ~counts | spent.all())

        empty, decided = Signal(init=1), Signal()
        row_taken = ~rows.valid if self._paced else ~rows.valid | rows.ready
        row_room = stage("row_room", row_taken & (self.next_bank != self.reading))
        go = decided & commands.ready & (~new_row | row_room)
        order, step = (
            stage("order", go & new_row, reset=True),
            stage("step", go & ~last, reset=True),
        )
        taken = i.valid & i.ready
        emptied = (empty | go & last) & ~taken
        m.d.sync += empty.eq(emptied)
        if self._paced:
            settling = pipe.delay("settling", taken | step, 2, reset=True)
            m.d.sync += [i.ready.eq(emptied & ~self.hold), decided.eq(settling | decided & ~go)]
            loading = i.ready
        else:
            loading = empty | go & last
            m.d.comb += [i.ready.eq(loading), decided.eq(~empty)]

        def count(register: Value, start: Value, full: Value, name: str, *, down: bool) -> None:
            load = ~step if down else loading  # Either way, the adder gets a register.
            for n, low in enumerate(range(0, len(register), _PART)):
                part, value = register[low : low + _PART], start[low : low + _PART]
                carry = stage(f"{name}_carry_{n}", full[:n].all() ^ down) if n else Const(not down)
                with m.If(loading | step):
                    m.d.sync += part.eq(load_or_count(load, value, part, carry, down=down))

        with m.If(loading):
            fields = ("vectors", "profile", "bypass")
            m.d.sync += [beat[field].eq(i.p[field]) for field in fields]
        count(beat.further, i.p.further, spent, "further", down=True)
        given = [i.p.position, *(Mux(i.p.axes_given, axis, i.p.position) for axis in i.p.axes)]
        for position, start in zip(positions, given, strict=True):
            full = _parts_at(stage, f"{position.name}_full", position, 1)
            count(position, Cat(start, start[-1]), full, position.name, down=False)

        m.d.sync += [
            rows.valid.eq(order | rows.valid & ~rows.ready),
            cached.eq((order | cached) & ~self.forget),
        ]
        with m.If(order):
            m.d.sync += self.next_bank.eq(self.next_bank + 1)
        m.d.comb += [
            rows.p.eq(Pipeline(m, order).reg("last_key", key)),
            commands.valid.eq(stage("command", go & wanted, reset=True)),
            commands.p.vectors.eq(beat.vectors),
            commands.p.single.eq(~several),
            commands.p.new_row.eq(new_row),
            commands.p.bypass.eq(beat.bypass),
            commands.p.bad.eq(bad),
            self.idle.eq(empty & ~self.i.ready & ~(order if self._paced else i.valid)),
        ]
        return m

    def _buffered(self, m: Module) -> Any:
        """``i`` behind a skid buffer: at a beat a cycle, ``ready`` needs it to be a register."""
        m.submodules.skid = skid = SkidBuffer(self.i.p.shape(), 1)
        m.d.comb += [skid.valid.eq(self.i.valid & self.i.ready), skid.payload.eq(self.i.p)]
        m.d.sync += self.i.ready.eq(skid.en_next & ~self.hold)
        return skid.o

    def _outside(self, stage: _Stage, position: Signal) -> Value:
        """``|position| >= context``."""
        bits, context = self._config.position_bits, self._config.spec.context
        low, extension = position[:bits].as_signed(), position[bits - 1 :]
        too_high = stage(f"{position.name}_high", at_least(low, context))
        too_low = stage(f"{position.name}_low", ~at_least(low, 1 - context))
        ones = stage(f"{position.name}_ones", extension.all())
        return too_high | too_low | stage(f"{position.name}_any", extension.any()) & ~ones
