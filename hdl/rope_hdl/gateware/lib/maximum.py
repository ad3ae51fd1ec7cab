"""The largest of several values."""

from collections.abc import Sequence

from amaranth import Mux, Value

from rope_hdl.gateware.lib.pipeline import Pipeline

__all__ = ["larger_of", "largest_of"]


def larger_of(a: Value, b: Value) -> Value:
    """A difference's sign comes straight from the carry chain, where `>` takes a LUT more."""
    return Mux((a - b)[-1], b, a)


def largest_of(pipe: Pipeline, values: Sequence[Value]) -> Value:
    """A tree with one comparison in each cycle, which takes `levels` of the count."""
    while (count := len(values)) > 1:
        twos = [values[n : n + 2] for n in range(0, count, 2)]
        values = [
            pipe.reg(f"larger_{count}_{n}", larger_of(two[0], two[-1]))
            for n, two in enumerate(twos)
        ]
    return values[0]
