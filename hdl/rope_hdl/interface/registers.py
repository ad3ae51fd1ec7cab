"""The register map of a programmable core. Addresses are in bytes; registers are 32 bits."""

import math
from collections.abc import Mapping
from dataclasses import replace

from rope_hdl.arithmetic import Arithmetic
from rope_hdl.arithmetic.tables import frequency_words, gain_word
from rope_hdl.errors import RopeError
from rope_hdl.interface.position_beat import PositionLayout
from rope_hdl.spec.rope import Profile

ADDRESS_BITS = 16

ID = 0x00  # Reads ID_VALUE.
ID_VALUE = int.from_bytes(b"RoPE")
SHAPE = 0x04  # Reads the pairs in bits 15:0 and the profiles in bits 23:16.
STATUS = 0x08  # Reads STATUS_BITS from bit 0 up. Writing 1 to a bit clears it.
STATUS_BITS = ("saturated", "bad_position", "short_vector")
COMMIT = 0x0C  # Writing 1 applies the staged gains and frequencies. Reads 1 until that is done.

# Writing 1 sends POSITION as a position beat, and writing 2 clears an overrun. Reads SEND_BITS from
# bit 0 up: the core has not taken the beat yet; a write came before it had. While either is set,
# writes to POSITION and further sends are refused.
SEND = 0x10
SEND_BITS = ("waiting", "overrun")
SEND_CYCLES = 3  # From the handshake of a write to SEND until its beat is offered to the core.
POSITION = 0x20  # + 4 × word: a position beat, with the low word first.
MAX_POSITION_WORDS = 8

GAIN = 0x40  # + GAIN_STRIDE × profile: the staged gain × 2^31.
GAIN_STRIDE = 4

# + PROFILE_STRIDE × profile + PAIR_STRIDE × pair: the staged frequency in turns a position,
# modulo 1, × 2^64, with the low word first. A core keeps the top `frequency_bits` bits.
FREQUENCY = 0x8000
PROFILE_STRIDE = 0x800
PAIR_STRIDE = 8


def shape_value(widths: Arithmetic) -> int:
    """What SHAPE reads."""
    return len(widths.spec.profiles) << 16 | widths.spec.pairs


def position_words(widths: Arithmetic) -> int:
    """How many registers POSITION has."""
    return PositionLayout.of(widths).bits // 32


def position_writes(widths: Arithmetic, beat: int) -> list[tuple[int, int]]:
    """The ``(address, value)`` writes that send a position beat, once SEND reads 0."""
    _require_registers(widths)
    words = range(position_words(widths))
    return [*((POSITION + 4 * n, beat >> 32 * n & 0xFFFF_FFFF) for n in words), (SEND, 1)]


def staged_beat(widths: Arithmetic, values: Mapping[int, int]) -> int:
    """The position beat in registers that hold ``values``, by address."""
    words = range(position_words(widths))
    return sum(values.get(POSITION + 4 * n, 0) << 32 * n for n in words)


def profile_writes(widths: Arithmetic, number: int, profile: Profile) -> list[tuple[int, int]]:
    """The ``(address, value)`` writes that stage ``profile`` as ``number``. COMMIT applies them."""
    spec = widths.spec
    _require_registers(widths)
    if not 0 <= number < len(spec.profiles):
        raise RopeError(f"this core has profiles 0 to {len(spec.profiles) - 1}, not {number}")
    if len(profile.frequencies) != spec.pairs:
        raise RopeError(f"this core takes {spec.pairs} frequencies, not {len(profile.frequencies)}")
    writes = [(GAIN + GAIN_STRIDE * number, gain_word(widths, profile) << (31 - widths.gain_bits))]
    for pair, word in enumerate(frequency_words(widths, profile)):
        address = _frequency_address(number, pair)
        high, low = divmod(word << (64 - widths.frequency_bits), 1 << 32)
        writes += [(address, low), (address + 4, high)]
    return writes


def staged_profile(widths: Arithmetic, number: int, values: Mapping[int, int]) -> Profile:
    """Profile ``number`` in registers that hold ``values``. It is `profile_writes` in reverse."""

    def radians(pair: int) -> float:
        address, bits = _frequency_address(number, pair), widths.frequency_bits
        word = (values[address + 4] << 32 | values[address]) >> (64 - bits)
        return math.tau * word / (1 << bits)

    gain = values[GAIN + GAIN_STRIDE * number] >> (31 - widths.gain_bits)
    return replace(
        widths.spec.profiles[number],
        frequencies=tuple(map(radians, range(widths.spec.pairs))),
        gain=gain / (1 << widths.gain_bits),
    )


def _frequency_address(profile: int, pair: int) -> int:
    return FREQUENCY + PROFILE_STRIDE * profile + PAIR_STRIDE * pair


def _require_registers(widths: Arithmetic) -> None:
    if not widths.programmable:
        raise RopeError("this core has no registers: build it with --programmable")
