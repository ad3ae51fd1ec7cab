"""From a word of the stream of given angles to a coefficient."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from rope_hdl.arithmetic import Arithmetic
from rope_hdl.gateware.lib.pipeline import Pipeline
from rope_hdl.gateware.signatures import coefficient_shape
from rope_hdl.interface.side_streams import ANGLE_BITS, ANGLE_FRACTION_BITS

__all__ = ["WordRounder"]


class WordRounder(wiring.Component):
    """Rounds a given cos or sin to the nearest coefficient, with ties up, and just under ±2.

    A cos of 1 becomes the identity. Every case adds -1, 0 or 1 to the word's upper bits, so one
    adder rounds and clamps. It also negates, since inverting a word negates its rounded value.

    Members
    -------
    word, partner : the word, and the other one of its pair.
    is_cos, negate : which of the two it is, and whether a sin is to change its sign.
    coefficient : the result, ``latency`` cycles later.
    """

    latency = 3

    word: Signal
    partner: Signal
    is_cos: Signal
    negate: Signal
    coefficient: Signal

    def __init__(self, widths: Arithmetic) -> None:
        self._widths = widths
        self._half_bit = ANGLE_FRACTION_BITS - widths.coefficient_bits - 1
        super().__init__({
            "word": In(signed(ANGLE_BITS)),
            "partner": In(signed(ANGLE_BITS)),
            "is_cos": In(1),
            "negate": In(1),
            "coefficient": Out(coefficient_shape(widths)),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        rounded = self._magnitude if self._widths.encoding.sign_magnitude else self._signed
        m.d.comb += self.coefficient.eq(Pipeline(m).reg("rounded", rounded(Pipeline(m))))
        return m

    def _signed(self, pipe: Pipeline) -> Value:
        bits, fraction = self.word[self._half_bit :], self._widths.coefficient_bits
        turned = pipe.reg("turned", _inverted(bits, self.negate))
        half, whole, negative = turned[0], turned[-2], turned[-1]
        ones, zeros = bits[1 : 1 + fraction].all(), ~bits[1 : 1 + fraction].any()
        full = pipe.reg("fraction_full", Mux(self.negate, zeros, ones))
        empty = pipe.reg("fraction_empty", Mux(self.negate, ones, zeros))
        is_cos = pipe.reg("was_cos", self.is_cos)

        at_limit = full & ~negative & (whole | is_cos)
        minus_two = empty & negative & ~whole
        cos_of_one = empty & ~negative & whole & ~half & is_cos
        return _stepped(pipe, turned[1:], up=half & ~at_limit | minus_two, down=cos_of_one)

    def _magnitude(self, pipe: Pipeline) -> Value:
        """A pair that passes 1 is rounded to even magnitudes. Any other stays under 1."""
        own, other = (
            _inverted(word[self._half_bit : -1], word[-1]) for word in (self.word, self.partner)
        )
        passes_one = Cat(size[-1] & size[:-1].any() for size in (own, other))
        even, size = pipe.reg("passes_one", passes_one).any(), pipe.reg("size", own)
        negative = pipe.delay("negative", self.word[-1] ^ self.negate, 2)

        half, full, whole = size[0], size[1:-1].all(), size[-1]
        up = Mux(even, ~(full & whole), half & ~full)
        total = _stepped(pipe, size[1:], up=up, down=whole & ~even)
        return Cat(total[0] & ~pipe.reg("even", even), total[1:], negative)


def _inverted(bits: Value, condition: Value) -> Value:
    return bits ^ condition.replicate(len(bits))


def _stepped(pipe: Pipeline, value: Value, *, up: Value, down: Value) -> Value:
    """``value + up - down``, from registers for each."""
    step = pipe.reg("step", Cat(up | down, down).as_signed())
    return (pipe.reg("truncated", value) + step)[: len(value)]
