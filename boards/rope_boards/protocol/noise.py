"""The pseudo-random words that the self-test sends on each of the core's input streams.

A core that converts would turn plain random bits into little but zeros, NaNs and saturated outputs,
which hide most faults. So its words pass through masks that set their sizes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from math import frexp
from typing import Any, NamedTuple

from rope_boards.protocol.frames import Sizes
from rope_hdl.arithmetic.conversion import SCALE_EXPONENTS
from rope_hdl.config import CoreConfig, Quantize
from rope_hdl.formats import FP32, FloatFormat, Format, IntegerFormat, by_kind
from rope_hdl.interface.side_streams import ANGLE_FRACTION_BITS, ANGLES, WEIGHTS, SideStream

__all__ = [
    "MIX_DISTANCE",
    "NOISE_BITS",
    "Mask",
    "Noise",
    "data_noise",
    "header_noise",
    "noise_step",
    "side_noise",
]

NOISE_BITS = 23
MIX_DISTANCE = 13  # Each bit of a word also takes in the one this far above it.
_HEADER_SEED, _DATA_SEED, _ANGLE_SEED, _WEIGHT_SEED = 0x2B5C93, 0x61D4A7, 0x4E19B5, 0x17A36D
_VECTORS_TO_A_MASK = 3


class Mask(NamedTuple):
    """The ``fixed`` bits of a word are replaced by those of ``value``."""

    fixed: int = 0
    value: int = 0


@dataclass(frozen=True)
class Noise:
    """Words of ``size`` bytes. The ``masks`` take turns, each for ``hold`` words.

    There are seven masks or none, so that one LUT can mask a bit.
    """

    size: int
    seed: int
    masks: Sequence[Mask] = ()
    hold: int = 1

    def words(self) -> Iterator[int]:
        """What an `InputShifter` gives at each step."""
        window, state, masks = 0, self.seed, self.masks or [Mask()]
        for step in count():
            fixed, value = masks[step // self.hold % len(masks)]
            yield window & ~fixed | value
            window = (window >> 8 | (state & 0xFF) << 8 * (self.size - 1)) ^ window >> MIX_DISTANCE
            state = noise_step(state)


def noise_step(state: Any) -> Any:
    """Eight steps of PRBS-23 (x^23 + x^18 + 1), on an integer or a signal."""
    return (state << 8 | (state >> 15 ^ state >> 10) & 0xFF) & (1 << NOISE_BITS) - 1


def header_noise(config: CoreConfig) -> Noise:
    """Most scales suit the data, one is large, and one is left random and so is usually bad.

    One header in seven has position 0, where a converting core copies its elements.
    """
    sizes, scale = Sizes(config), _Exponents.of(config).scale
    if config.conversion.direct:
        return Noise(sizes.header, _HEADER_SEED)
    scales = [*(_scale(scale + n) for n in (0, -2, -1, 8, -3, 0)), Mask()]
    masks = []
    for number, for_scale in enumerate(scales):
        parts = {
            name: Mask((1 << 8 * field.size) - 1)
            for name, field in sizes.fields.items()
            if number == 2 and config.position_beat.fields[name].signed
        }
        parts["scale"] = for_scale
        masks.append(_joined({8 * f.offset: parts.get(n, Mask()) for n, f in sizes.fields.items()}))
    return Noise(sizes.header, _HEADER_SEED, masks)


def data_noise(config: CoreConfig) -> Noise:
    """Vectors of the usual size, of sizes across the format's range, and of any bits at all."""
    fmt, size = config.input_format, Sizes(config).beat_in
    if config.conversion.direct:
        return Noise(size, _DATA_SEED)
    usual, least = _Exponents.of(config).data, fmt.exponents[0]
    exponents = usual, usual - 4, least + 1, usual - 1, (usual + least) // 2, usual
    masks = [*(_beat(fmt, config.lanes, e, n) for n, e in enumerate(exponents)), Mask()]
    return Noise(size, _DATA_SEED, masks, _VECTORS_TO_A_MASK * config.beats)


def side_noise(config: CoreConfig, side: SideStream) -> Noise:
    seed, masks = {ANGLES: (_ANGLE_SEED, _angles), WEIGHTS: (_WEIGHT_SEED, _weights)}[side.name]
    return Noise(side.bits // 8, seed, masks(config, side), side.row_beats)


def _angles(config: CoreConfig, side: SideStream) -> list[Mask]:
    """Any word is a valid cos or sin. One row in seven is the identity, which is copied."""
    if config.conversion.direct:
        return []
    whole = (1 << 2 * side.word_bits) - 1
    pairs = range(0, side.bits, 2 * side.word_bits)
    identity = _joined(dict.fromkeys(pairs, Mask(whole, 1 << ANGLE_FRACTION_BITS)))
    return [Mask(), Mask(), identity, *[Mask()] * 4]


def _weights(config: CoreConfig, side: SideStream) -> list[Mask]:
    usual = _Exponents.of(config).weight
    return [_beat(FP32, config.lanes, usual + n, 0) for n in (0, 0, -4, 0, 4, 0, -12)]


class _Exponents(NamedTuple):
    """The powers of two of data, weights and scales that together about fill the outputs' range."""

    data: int
    weight: int
    scale: int

    @classmethod
    def of(cls, config: CoreConfig) -> _Exponents:
        most = min(_top_exponent(config.input_format), 30)
        filling = min(_top_exponent(config.output_format), 14) + config.out_shift
        scaled = config.quantize is not Quantize.NONE
        if config.qk_norm:  # Its results are about 1, whatever the data.
            return cls(most, 0 if scaled else filling - 1, filling - 1)
        return cls(most if scaled else min(most, filling), 0, filling - most)


def _top_exponent(fmt: Format) -> int:
    return frexp(fmt.largest)[1] - 1


def _scale(exponent: int) -> Mask:
    """A valid scale with any significand."""
    field = FP32.bias + min(max(exponent, SCALE_EXPONENTS[0]), SCALE_EXPONENTS[-1])
    return Mask(FP32.sign | FP32.infinity, field << FP32.fraction_bits)


def _beat(fmt: Format, lanes: int, exponent: int, turn: int) -> Mask:
    """Elements whose leading ones are no higher than about ``2^exponent``."""
    element = by_kind(fmt, integer=_integer, floating=_float)
    # Where the mask fixes signs, it gives pairs both like and unlike ones.
    signs = [bool((turn + n * (turn // 2 + 1)) % 2) for n in range(2 * lanes)]
    return _joined({n * fmt.stride: element(exponent, sign) for n, sign in enumerate(signs)})


def _integer(fmt: IntegerFormat, exponent: int, negative: bool) -> Mask:
    if exponent >= _top_exponent(fmt):
        return Mask()
    high = (1 << fmt.bits) - (2 << max(exponent, 0))
    return Mask(high, high * negative)


def _float(fmt: FloatFormat, exponent: int, negative: bool) -> Mask:
    """The sign and the exponent's lowest two bits stay random."""
    high = fmt.infinity & -(4 << fmt.fraction_bits)
    return Mask(high, max(exponent + fmt.bias - 3, 0) << fmt.fraction_bits & high)


def _joined(parts: dict[int, Mask]) -> Mask:
    """One mask from those of a word's parts, which are given by their lowest bits' places."""
    return Mask(
        sum(part.fixed << place for place, part in parts.items()),
        sum(part.value << place for place, part in parts.items()),
    )
