"""A step's place in its vector."""

from amaranth import Module, Mux, Signal, Value

__all__ = ["count_places"]


def count_places(m: Module, name: str, steps: int, advance: Value) -> tuple[Signal, Signal]:
    """A count from 0 to ``steps - 1`` and round again, and a register that marks its last value."""
    place = Signal(range(steps), name=f"{name}_place")
    last = Signal(init=steps == 1, name=f"{name}_last")
    if steps > 1:
        wraps = steps & (steps - 1) == 0
        with m.If(advance):
            m.d.sync += place.eq(place + 1 if wraps else Mux(last, 0, place + 1))
            m.d.sync += last.eq(place == steps - 2)
    return place, last
