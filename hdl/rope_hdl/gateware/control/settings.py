"""What a vector takes along from its position beat: a static scale, and the norm's flags."""

from amaranth import Cat, Module, Signal, Value

from rope_hdl.arithmetic.conversion import SCALE_EXPONENTS
from rope_hdl.formats import FP32
from rope_hdl.gateware.lib.logic import at_least

__all__ = ["held_setting", "scale_is_bad", "scale_word"]

_FIRST_VECTOR_ONLY = {"load_weights"}  # The other settings hold for all of a beat's vectors.


def held_setting(m: Module, name: str, value: Value, load: Value, used: Value) -> Signal:
    """A register that takes ``value`` on ``load``. A one-off setting clears once it is ``used``."""
    held = Signal(len(value), name=name, reset_less=True)
    with m.If(load):
        m.d.sync += held.eq(value)
    if name in _FIRST_VECTOR_ONLY:
        with m.Elif(used):
            m.d.sync += held.eq(0)
    return held


def scale_is_bad(scale: Value) -> Value:
    """Whether an FP32 scale is negative, not a number, or outside `SCALE_EXPONENTS`."""
    field = scale[FP32.fraction_bits :]  # With the sign above it.
    too_small = ~at_least(field, FP32.bias + SCALE_EXPONENTS.start)
    return too_small | at_least(field, FP32.bias + SCALE_EXPONENTS.stop)


def scale_word(scale: Value, precision: int) -> Value:
    """A good FP32 scale, rounded to ``precision`` bits, as `Conversion.scale_word_bits` describes.

    The range is centred so that the exponent field's low bits are the exponent less 1, with a sign.
    """
    low = FP32.precision - precision
    kept = Cat(scale[low : FP32.fraction_bits + (len(SCALE_EXPONENTS) - 1).bit_length()])
    return kept.as_signed() + scale[low - 1]
