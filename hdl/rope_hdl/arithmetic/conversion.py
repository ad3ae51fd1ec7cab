"""The way from the inputs' format, through the rotators' integers, to the outputs' format."""

from dataclasses import dataclass
from enum import StrEnum

from rope_hdl.errors import RopeError
from rope_hdl.families.family import CoefficientEncoding
from rope_hdl.formats import Format

__all__ = [
    "SCALE_EXPONENTS",
    "SCALE_GUARD_BITS",
    "VECTOR_EXPONENTS",
    "VECTOR_EXPONENT_BITS",
    "Conversion",
    "Quantize",
    "Unpacked",
]

SCALE_EXPONENTS = range(-31, 33)  # A static scale is from 2^-31 up to, but not including, 2^33.
SCALE_GUARD_BITS = 5  # Fraction bits that are kept of a rotated integer times a static scale.
VECTOR_EXPONENT_BITS = 8  # Of a dynamic scale, with the sign.
VECTOR_EXPONENTS = range(-1 << VECTOR_EXPONENT_BITS - 1, 1 << VECTOR_EXPONENT_BITS - 1)

# A normalised, weighted element is below 2^134. One below 2^-255 counts as zero, since no scale
# can bring it near any format's smallest step.
_NORMALISED_EXPONENTS = range(-256, 135)
_GROWTH = 4  # No rotation raises an exponent by as much.
_ROUNDING_BITS = 2  # The half step, and whether anything lies below it.


class Quantize(StrEnum):
    """What scales the outputs at run time."""

    NONE = "none"
    STATIC = "static"  # A scale in each position beat.
    DYNAMIC = "dynamic"  # A power of two that the core picks for each vector.


@dataclass(frozen=True)
class Unpacked:
    """A number of any format, as the stages between two formats hold it.

    Its value is ``±significand × 2^(exponent + 1 - precision)``. The significand's top bit is set,
    unless the number is zero, which has the first of the ``exponents``. Two flags mark infinity and
    NaN. A longer significand is *jammed*: it is cut short, and its last bit is set if any bit was
    lost. That keeps all that a later rounding needs.
    """

    precision: int
    exponents: range

    @property
    def exponent_bits(self) -> int:
        """With the sign."""
        return max(~self.exponents[0], self.exponents[-1]).bit_length() + 1

    @property
    def bits(self) -> int:
        return self.precision + self.exponent_bits + 3


@dataclass(frozen=True, kw_only=True)
class Conversion:
    """An output is ``rotated × scale / 2^shift``, rounded once to the ``output`` format.

    In a `direct` core the rotator's own rounding does that. In any other, a lane unpacks its pair
    and aligns it to integers by the larger exponent. It rotates and scales those, and then rounds
    each result to the format.
    """

    input: Format
    output: Format
    shift: int
    quantize: Quantize
    normalises: bool
    encoding: CoefficientEncoding

    def __post_init__(self) -> None:
        if self.quantize is not Quantize.DYNAMIC:
            return
        if self.shift:
            raise RopeError("--quantize dynamic picks the scale itself, so leave out --out-shift")
        if self.output.exponents[-1] >= VECTOR_EXPONENTS[-1]:
            raise RopeError(
                f"{self.output.name} outputs already have a dynamic scale's range: give a narrower "
                "--out-data, such as int8 or fp8-e4m3, or leave out --quantize dynamic"
            )

    @property
    def _only_rotates(self) -> bool:
        return self.quantize is Quantize.NONE and not self.normalises

    @property
    def direct(self) -> bool:
        widest = self.encoding.exact_operand_bits
        return self._only_rotates and self.input.rotates_directly(self.output, widest)

    @property
    def copies_bits(self) -> bool:
        """Whether a copied element comes back bit for bit, whatever it holds."""
        return self._only_rotates and self.input == self.output and not self.shift

    @property
    def operand_bits(self) -> int:
        """The width of the signed integer that stands for an element at the multipliers."""
        return self.input.operand_bits if self.direct else self.encoding.fraction_bits

    @property
    def scale_bits(self) -> int:
        """A static scale's significand is rounded to so many bits. Other cores have 0."""
        return self.encoding.fraction_bits if self.quantize is Quantize.STATIC else 0

    @property
    def scale_word_bits(self) -> int:
        """A static scale inside the core: its fraction, and above that its exponent less 1."""
        return self.scale_bits and self.scale_bits - 1 + len(SCALE_EXPONENTS).bit_length()

    @property
    def settings(self) -> dict[str, int]:
        """The widths of what each vector takes along from its position beat."""
        weights = dict.fromkeys(("key_weights", "load_weights") * self.normalises, 1)
        return ({"scale": self.scale_word_bits} if self.scale_bits else {}) | weights

    @property
    def unpacked(self) -> Unpacked:
        """An element before it is aligned, and so after any norm."""
        aligning = self.operand_bits - 1 + _ROUNDING_BITS
        copying = 0 if self.copies_bits or self.scale_bits else self._result_precision
        if self.normalises:
            precision = max(aligning, min(copying, self.input.precision))
            return Unpacked(precision, _NORMALISED_EXPONENTS)
        exponents = self.input.exponents
        precision = min(max(aligning, copying), self.input.precision)
        return Unpacked(precision, range(exponents[0] - 1, exponents.stop))

    @property
    def copy_precision(self) -> int:
        """A copied element goes round the rotator jammed to so many bits, or 0 if as it came."""
        if self.copies_bits:
            return 0
        needed = self.operand_bits if self.scale_bits else self._result_precision
        return min(self.unpacked.precision, needed)

    @property
    def result(self) -> Unpacked:
        """An output before its rounding, and before any dynamic scale."""
        given = self.unpacked.exponents
        lowest, highest = given[0] - self.operand_bits - self.shift, given[-1] + _GROWTH
        if self.scale_bits:
            lowest, highest = lowest + SCALE_EXPONENTS[0], highest + SCALE_EXPONENTS.stop + 1
        return Unpacked(self._result_precision, range(lowest, highest + 1))

    @property
    def _result_precision(self) -> int:
        return self.output.precision + _ROUNDING_BITS
