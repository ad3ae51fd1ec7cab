"""Small functions, written so that synthesis makes few and shallow LUTs of them."""

from collections.abc import Sequence

from amaranth import Cat, Const, Mux, Value

__all__ = ["at_least", "choose", "clip", "leading_zeros", "load_or_count", "lookup"]


def lookup(values: Sequence[int], index: Value, width: int | None = None) -> Value:
    """``values[index]``. Indices past the end give the last value."""
    width = max(values).bit_length() if width is None else width
    if len(set(values)) == 1:
        return Const(values[0], width)
    index = index[: (len(values) - 1).bit_length()]
    padded = [*values, *[values[-1]] * ((1 << len(index)) - len(values))]

    def column(bit: int) -> Value:
        truth = [value >> bit & 1 for value in padded]
        if len(set(truth)) == 1:
            return Const(truth[0], 1)
        return Const(sum(one << n for n, one in enumerate(truth)), len(truth)).bit_select(index, 1)

    return Cat(column(bit) for bit in range(width))


def choose(options: Sequence[Value], index: Value) -> Value:
    """``options[index]`` as a tree of two-way multiplexers."""
    for bit in range((len(options) - 1).bit_length()):
        twos = [options[n : n + 2] for n in range(0, len(options), 2)]
        options = [Mux(index[bit], two[1], two[0]) if len(two) == 2 else two[0] for two in twos]
    return options[0]


def at_least(value: Value, limit: int) -> Value:
    """``value >= limit`` without the carry chain that a comparison would take."""
    if value.shape().signed:
        value, limit = Cat(value[:-1], ~value[-1]), limit + (1 << (len(value) - 1))
    if limit >> len(value):
        return Const(limit < 0, 1)
    result: Value = Const(1)
    for bit in range(len(value)):
        result = value[bit] & result if limit >> bit & 1 else value[bit] | result
    return result


def clip(value: Value, bits: int) -> tuple[Value, Value]:
    """The nearest signed number of ``bits`` to ``value``, and whether that is another number."""
    if bits >= len(value):
        return value, Const(0)
    over = value[bits - 1 :].any() & ~value[bits - 1 :].all()
    limit = Cat((~value[-1]).replicate(bits - 1), value[-1])
    return Mux(over, limit, value[:bits]), over


def leading_zeros(bits: Value) -> Value:
    """How many of ``bits`` are zero, from the top down. The lowest is taken to be one."""
    count: Value = Const(len(bits) - 1)
    for n in range(1, len(bits)):
        count = Mux(bits[n], len(bits) - 1 - n, count)
    return count


def load_or_count(load: Value, value: Value, count: Value, carry: Value, *, down: bool) -> Value:
    """``value`` if ``load``, else ``count + carry``, less 1 when counting ``down``.

    ``load`` doubles as the adder's second operand, where it makes no difference. A bit of the sum
    and its multiplexer then have four inputs between them, and share one iCE40 cell.
    """
    counting = ~load if down else load
    total = Cat(carry, count) + Cat(1, counting.replicate(len(count)))
    return Mux(load, value, total[1:-1])
