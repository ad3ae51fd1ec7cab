"""The fields of an unpacked number, and shifts of significands that lose nothing unnoticed."""

from typing import Any

from amaranth import Cat, Value, signed
from amaranth.lib import data

from rope_hdl.arithmetic.conversion import Unpacked
from rope_hdl.gateware.lib.logic import choose
from rope_hdl.gateware.lib.pipeline import Pipeline

__all__ = ["Number", "jam", "shift_cycles", "shift_right", "unpacked_layout"]

type Number = Any  # A view of an `unpacked_layout`.


def unpacked_layout(form: Unpacked) -> Any:
    """With ``infinite`` or ``nan`` set, the significand and the exponent mean nothing."""
    return data.StructLayout({
        "significand": form.precision,
        "exponent": signed(form.exponent_bits),
        "negative": 1,
        "infinite": 1,
        "nan": 1,
    })  # fmt: skip


def jam(value: Value, bits: int) -> Value:
    """The top ``bits`` of ``value``, padded with zeros, or with the last set if any is lost."""
    if (lost := len(value) - bits) <= 0:
        return value.shift_left(-lost)
    return Cat(value[: lost + 1].any(), value[lost + 1 :])


def shift_cycles(count_bits: int) -> int:
    """The cycles that `shift_right` takes for a count of so many bits."""
    return -(-count_bits // 2)


def shift_right(pipe: Pipeline, name: str, value: Value, count: Value, *, jams: bool) -> Value:
    """``value >> count``, with a four-way multiplexer and a register for each two bits of count."""
    for stage in reversed(range(shift_cycles(len(count)))):
        count, digit = count[: 2 * stage], count[2 * stage :]
        moved = value >> digit.shift_left(2 * stage)
        if jams:
            lost = [value[: (n << 2 * stage) + 1].any() for n in range(1 << len(digit))]
            moved = Cat(choose(lost, digit), moved[1:])
        value = pipe.reg(f"{name}_{stage}", moved)
        count = pipe.delay(f"{name}_count_{stage}", count, 1)
    return value
