"""The width of every fixed-point number between a position and an output."""

from dataclasses import dataclass

from rope_hdl.arithmetic.conversion import Conversion
from rope_hdl.families.family import CoefficientEncoding
from rope_hdl.formats import Coefficients, IntegerFormat
from rope_hdl.spec.rope import RopeSpec

__all__ = ["Arithmetic"]


@dataclass(frozen=True, kw_only=True)
class Arithmetic:
    """The gateware and the bit-exact model both take their widths from here."""

    spec: RopeSpec
    conversion: Conversion
    table_format: Coefficients
    angle_bits: int | None  # The angle is rounded to this many bits of a turn.
    programmable: bool
    angles_given: bool  # The user's design sends cos and sin, with any gain in them.

    @property
    def encoding(self) -> CoefficientEncoding:
        return self.conversion.encoding

    # The angle.

    @property
    def position_bits(self) -> int:
        """Width of a signed position that is in range."""
        return max(self.spec.context - 1, 1).bit_length() + 1

    @property
    def frequency_bits(self) -> int:
        """Width of a frequency in turns: 24 bits are left after the largest position scales it."""
        return self.position_bits + 23

    @property
    def phase_bits(self) -> int:
        return self.encoding.phase_bits

    @property
    def index_bits(self) -> int:
        return self.encoding.index_bits

    @property
    def residual_bits(self) -> int:
        """Phase bits below the table's address, which drive the linear correction."""
        return self.phase_bits - 2 - self.index_bits

    # The coefficients, which are cos and sin times the gain.

    @property
    def coefficient_bits(self) -> int:
        """Fraction bits of a coefficient."""
        return self.encoding.fraction_bits

    @property
    def coefficient_width(self) -> int:
        """With the sign, and any integer bit."""
        return 1 + self.amplifies + self.coefficient_bits

    @property
    def guard_bits(self) -> int:
        return self.encoding.guard_bits

    @property
    def fine_bits(self) -> int:
        """Fraction bits of a coefficient before its one rounding."""
        return self.coefficient_bits + self.guard_bits

    @property
    def gain_bits(self) -> int:
        """Fraction bits of a gain that is applied by a multiplier."""
        return 20

    @property
    def multiplies_gain(self) -> bool:
        """Whether the gain takes a multiplier. Otherwise the table's values include it."""
        scaled = any(profile.gain != 1 for profile in self.spec.profiles)
        return self.programmable or (scaled and self.table_format is Coefficients.INT8)

    @property
    def amplifies(self) -> bool:
        """Whether a gain can exceed 1, so that coefficients need an integer bit."""
        open_gain = self.programmable or self.angles_given
        return open_gain or any(profile.gain > 1 for profile in self.spec.profiles)

    @property
    def amplified_step(self) -> int:
        """The step between coefficients at gains above 1."""
        return self.encoding.amplified_step

    @property
    def identity(self) -> int:
        """The coefficient that stands for 1.0 at gain 1. It still returns every input exactly."""
        return (1 << self.coefficient_bits) - 1

    @property
    def stored_bits(self) -> int:
        """Width of one coefficient in the table source's RAM."""
        if self.table_format is Coefficients.FIXED:
            return self.coefficient_width
        return 8 if self.table_format is Coefficients.INT8 else self.table_format.float_format.bits

    @property
    def table_bits(self) -> int:
        """Size of the table source's contents. Negative positions share the positive ones' rows."""
        spec = self.spec
        return len(spec.profiles) * spec.context * spec.pairs * 2 * self.stored_bits

    # The outputs.

    @property
    def operand_bits(self) -> int:
        """Of an element, at the multipliers."""
        return self.conversion.operand_bits

    @property
    def out_shift(self) -> int:
        """As much of ``--out-shift`` as the rotator's own rounding does."""
        return self.conversion.shift if self.conversion.direct else 0

    @property
    def product_shift(self) -> int:
        """An output is ``(sum of two products + product_offset) >> product_shift``."""
        return self.coefficient_bits + self.out_shift

    @property
    def product_offset(self) -> int:
        return (1 << (self.product_shift - 1)) - self.encoding.ties_down

    @property
    def rotated_bits(self) -> int:
        """Width of a signed output before it saturates, which holds any rotation."""
        # Given coefficients can both be next to -2. With the most negative integer for both
        # operands, the sum then rounds up to a power of two. Aligned operands stop short of that.
        unaligned = self.conversion.direct and isinstance(self.conversion.input, IntegerFormat)
        carry = self.angles_given and unaligned
        return self.operand_bits + 1 + self.amplifies + carry - self.out_shift
