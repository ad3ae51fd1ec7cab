"""Between arrays of elements and the bytes of ``tdata``."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_hdl.config import CoreConfig
from rope_hdl.formats import Format, IntegerFormat
from rope_hdl.interface.side_streams import SideStream

__all__ = [
    "Bytes",
    "Rows",
    "from_ints",
    "pack_elements",
    "pack_rows",
    "to_ints",
    "unpack_inputs",
    "unpack_outputs",
    "unpack_rows",
    "wire_bytes",
]

type Bytes = NDArray[np.uint8]  # [beats, bytes in a beat], lowest first.
type Rows = NDArray[np.int32]  # [rows, words in a row] of a side stream, sign-extended.


def wire_bytes(beats: NDArray[Any]) -> Bytes:
    """Each beat's bytes as they lie in memory. Contiguous input is not copied."""
    width = beats.itemsize * int(np.prod(beats.shape[1:]))
    return np.ascontiguousarray(beats).view(np.uint8).reshape(len(beats), width)


def pack_elements(elements: NDArray[Any], stride: int) -> Bytes:
    """Elements as ``tdata``, ``stride`` bits apart. That may be less than they take in memory."""
    raw = wire_bytes(elements).reshape(*elements.shape, elements.itemsize)
    return raw[..., : stride // 8].reshape(len(raw), elements.shape[1] * stride // 8)


def unpack_inputs(config: CoreConfig, raw: Bytes) -> NDArray[Any]:
    """``s_axis_tdata`` as ``[beats, 2 × lanes]`` of ``config.input_format.dtype``."""
    return _unpack(config.input_format, 2 * config.lanes, raw)


def unpack_outputs(config: CoreConfig, raw: Bytes) -> NDArray[Any]:
    """``m_axis_tdata`` as ``[beats, 2 × lanes]`` of ``config.output_format.dtype``."""
    return _unpack(config.output_format, 2 * config.lanes, raw)


def pack_rows(stream: SideStream, rows: Rows) -> Bytes:
    """Rows as a side stream's ``tdata``. The words that a core must ignore repeat earlier ones."""
    words = np.arange(stream.row_beats * stream.beat_words) % stream.row_words
    return pack_elements(rows[:, words].reshape(-1, stream.beat_words), stream.word_bits)


def unpack_rows(stream: SideStream, raw: Bytes) -> Rows:
    """The whole rows in a side stream's ``tdata``."""
    whole = raw[: len(raw) - len(raw) % stream.row_beats]
    words = _unpack(IntegerFormat.of(stream.word_bits), stream.beat_words, whole)
    return words.reshape(-1, stream.row_beats * stream.beat_words)[:, : stream.row_words]


def _unpack(fmt: Format, words: int, raw: Bytes) -> NDArray[Any]:
    raw = np.ascontiguousarray(raw).reshape(-1, words, fmt.stride // 8)
    if spare := fmt.dtype.itemsize - fmt.stride // 8:
        # NumPy has no integer of three bytes. Pad it from below, and shift it down with its sign.
        return np.pad(raw, ((0, 0), (0, 0), (spare, 0))).view(fmt.dtype)[..., 0] >> 8 * spare
    return raw.view(fmt.dtype)[..., 0]


def to_ints(raw: Bytes) -> list[int]:
    """Each beat as one unsigned number."""
    return [int.from_bytes(beat.tobytes(), "little") for beat in raw]


def from_ints(words: Iterable[int], bits: int) -> Bytes:
    joined = b"".join(word.to_bytes(bits // 8, "little") for word in words)
    return np.frombuffer(joined, np.uint8).reshape(-1, bits // 8)
