"""The input streams that only some cores have, beside those of positions and of vectors."""

from typing import NamedTuple

__all__ = [
    "ANGLES",
    "ANGLE_BITS",
    "ANGLE_FRACTION_BITS",
    "WEIGHTS",
    "SideStream",
    "angle_stream",
    "weight_stream",
]

ANGLES, WEIGHTS = "angle", "weight"  # The streams' names.
ANGLE_BITS, ANGLE_FRACTION_BITS = 24, 22  # Of a cos or a sin, in two's complement.


class SideStream(NamedTuple):
    """An AXI4-Stream with ``tvalid``, ``tready`` and ``tdata``, which carries rows of words.

    A row has ``row_words`` words of ``word_bits``, and starts in a new beat. A beat holds
    ``beat_words``, the first in its low bits. Words past the end of a row are ignored.
    """

    name: str
    word_bits: int
    beat_words: int
    row_words: int
    meaning: str

    @property
    def port(self) -> str:
        """How its ports' names begin."""
        return f"s_axis_{self.name}"

    @property
    def bits(self) -> int:
        return self.word_bits * self.beat_words

    @property
    def row_beats(self) -> int:
        return -(-self.row_words // self.beat_words)


def angle_stream(lanes: int, pairs: int) -> SideStream:
    meaning = (
        "a row for each position that is turned: cos and then sin of each pair in turn, "
        f"signed, with {ANGLE_FRACTION_BITS} fraction bits"
    )
    return SideStream(ANGLES, ANGLE_BITS, 2 * lanes, 2 * pairs, meaning)


def weight_stream(lanes: int, head_dim: int) -> SideStream:
    meaning = "a row for each position beat that loads weights: each element's multiplier, in FP32"
    return SideStream(WEIGHTS, 32, 2 * lanes, head_dim, meaning)
