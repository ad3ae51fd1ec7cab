"""What must be done for the position that is in hand."""

from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic import Arithmetic
from rope_hdl.gateware.control.position_counter import held_signature
from rope_hdl.gateware.control.settings import scale_is_bad, scale_word
from rope_hdl.gateware.lib.logic import at_least
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.signatures import Bundle, command_layout, row_key

__all__ = ["PositionChecks"]

_COMPARED = 8  # Bits of the row's key that one stage compares.


class PositionChecks(wiring.Component):
    """Checks a position's range, and whether it can reuse the last row of coefficients.

    It has two stages, each of ``stage_cycles``: tests of a few LUTs, and then the decisions.

    Members
    -------
    held, exhausted : from the `PositionCounter`.
    last_key, cached : the last row that was requested, and whether it can still be used.
    key : the row that this position needs, at once.
    command : the position's command.
    has_vectors : whether there is any command to give.
    finishes_beat : whether the beat has nothing after this position.
    """

    held: Bundle
    exhausted: Signal
    last_key: Bundle
    cached: Signal
    key: Bundle
    command: Bundle
    has_vectors: Signal
    finishes_beat: Signal

    def __init__(self, widths: Arithmetic, stage_cycles: int) -> None:
        self._widths, self._stage_cycles = widths, stage_cycles
        super().__init__({
            "held": In(held_signature(widths)),
            "exhausted": In(1),
            "last_key": In(row_key(widths)),
            "cached": In(1),
            "key": Out(row_key(widths)),
            "command": Out(command_layout(widths.conversion.settings)),
            "has_vectors": Out(1),
            "finishes_beat": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        held, key, spec = self.held, self.key, self._widths.spec

        def stage(name: str, value: Value) -> Value:
            return Pipeline(m).reg(name, value) if self._stage_cycles else value

        def outside(name: str, position: Signal) -> Value:
            """``|position| >= context``."""
            bits = self._widths.position_bits
            low, extension = position[:bits].as_signed(), position[bits - 1 :]
            too_high = stage(f"{name}_too_high", at_least(low, spec.context))
            too_low = stage(f"{name}_too_low", ~at_least(low, 1 - spec.context))
            all_set = stage(f"{name}_extension_all", extension.all())
            return too_high | too_low | stage(f"{name}_extension_any", extension.any()) & ~all_set

        m.d.comb += [key.positions[n].eq(position) for n, position in enumerate(held.positions)]
        m.d.comb += key.profile.eq(held.profile)

        faults = [stage("unknown_profile", at_least(held.profile, len(spec.profiles)))]
        faults += [outside(f"axis_{n}", position) for n, position in enumerate(held.positions)]
        change = key.as_value() ^ self.last_key.as_value()
        parts = range(0, len(change), _COMPARED)
        changes = stage("key_changes", Cat(change[n : n + _COMPARED].any() for n in parts))
        several = stage("several_vectors", held.vectors[1:].any())

        any_vectors, faulty = several | held.vectors[0], Cat(faults).any()
        stale = changes.any() | ~self.cached
        if self._widths.angles_given:  # Each position has a row of its own, whatever its number.
            faulty, stale = Const(0), Const(1)
        turns, bad = any_vectors & ~held.bypass & ~faulty, faulty & ~held.bypass

        conversion = self._widths.conversion
        settings = {name: getattr(held, name) for name in conversion.settings}
        if conversion.scale_bits:
            bad |= stage("bad_scale", scale_is_bad(held.scale))
            settings["scale"] = stage("scale", scale_word(held.scale, conversion.scale_bits))
        m.d.comb += [
            self.has_vectors.eq(stage("any_vectors", any_vectors)),
            self.finishes_beat.eq(stage("last_position", ~any_vectors | self.exhausted)),
            self.command.vectors.eq(held.vectors),
            self.command.single.eq(~several),
            self.command.new_row.eq(stage("new_row", turns & stale)),
            self.command.bypass.eq(held.bypass),
            self.command.bad.eq(stage("bad", bad)),
            *(self.command[name].eq(value) for name, value in settings.items()),
        ]
        return m
