"""The way from the inputs' format, through the rotators' integers, to the outputs' format."""

from dataclasses import dataclass
from enum import StrEnum

from rope_hdl.errors import RopeError
from rope_hdl.families.family import CoefficientEncoding
from rope_hdl.formats import Format

__all__ = ["SCALE_GUARD_BITS", "VECTOR_EXPONENTS", "Conversion", "Quantize", "Unpacked"]

VECTOR_EXPONENTS = range(-128, 128)  # Those that a dynamic scale can have.
SCALE_GUARD_BITS = 5  # Fraction bits that are kept of a rotated integer times a static scale.

# A normalised, weighted element is below 2^134. One below 2^-255 counts as zero, since no scale
# can bring it near any format's smallest step.
_NORMALISED_EXPONENTS = range(-256, 135)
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
    def unpacked(self) -> Unpacked:
        """An element before it is aligned, and so after any norm."""
        aligning = self.operand_bits - 1 + _ROUNDING_BITS
        copying = 0 if self.copies_bits or self.scale_bits else self.result_precision
        if self.normalises:
            precision = max(aligning, min(copying, self.input.precision))
            return Unpacked(precision, _NORMALISED_EXPONENTS)
        exponents = self.input.exponents
        precision = min(max(aligning, copying), self.input.precision)
        return Unpacked(precision, range(exponents[0] - 1, exponents.stop))

    @property
    def result_precision(self) -> int:
        """All of a result's significand that its rounding needs."""
        return self.output.precision + _ROUNDING_BITS
