"""The self-test in software: its traffic, and the CRC that the model says it must give."""

import zlib
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from rope_boards.protocol.frames import Sizes
from rope_boards.protocol.headers import position_beat_of
from rope_boards.protocol.noise import Noise, data_noise, header_noise, side_noise
from rope_hdl.config import CoreConfig
from rope_sim.traffic import Beats, Bytes, Traffic, from_ints, pack_elements, unpack_inputs
from rope_sim.traffic.expected import expected as expected_response
from rope_sim.traffic.position_beats import position_records
from rope_sim.traffic.wire import unpack_rows, wire_bytes

__all__ = ["HEADERS", "Expected", "beats_in_records", "expected", "output_beats", "traffic"]

HEADERS = 256  # The test has this many records, each with its own position, profile and length.


@dataclass(frozen=True, kw_only=True)
class Expected:
    beats: int
    crc: int


def expected(config: CoreConfig) -> Expected:
    """Byte ``n`` of output beat ``t`` is XORed into byte ``t + n`` of a stream, and the CRC
    takes the XOR of each byte's halves."""
    outputs = output_beats(config)
    beats = len(outputs)
    stream = np.zeros(beats, np.uint8)
    for n, column in enumerate(outputs.T):
        stream[n:] ^= column[: beats - n]
    low, high = ((stream ^ stream >> 4) & 0xF)[: beats - beats % 2].reshape(-1, 2).T
    return Expected(beats=2 * len(low), crc=zlib.crc32((high << 4 | low).tobytes()))


def beats_in_records(config: CoreConfig, records: int) -> int:
    """How many beats the test's first ``records`` records have."""
    return int(_position_beats(config)["vectors"][:records].sum()) * config.beats


def traffic(config: CoreConfig) -> Traffic:
    """All that the test offers the core. Each side stream has a row for every record."""
    raw = _first_words(data_noise(config), beats_in_records(config, HEADERS))
    bits = np.unpackbits(raw, axis=1, bitorder="little")
    places = np.arange(config.user_bits, dtype=np.uint64)
    user = (bits[:, places % bits.shape[1]] << places).sum(axis=1, dtype=np.uint64)
    side = {
        each.name: unpack_rows(
            each, _first_words(side_noise(config, each), HEADERS * each.row_beats)
        )
        for each in config.side_streams
    }
    data = Beats(unpack_inputs(config, raw), np.zeros(len(raw), np.bool_), user)
    return Traffic(_position_beats(config), data, side)


def output_beats(config: CoreConfig) -> Bytes:
    """Every beat that the core must give: ``tdata``, any exponent, and then the user's bits."""
    elements, _, user = expected_response(config, traffic(config)).data
    exponent_bytes = (config.output_user_bits - config.user_bits) // 8
    return np.hstack([
        pack_elements(elements, config.output_format.stride),
        wire_bytes(user >> config.user_bits)[:, :exponent_bytes],
        wire_bytes(user & (1 << config.user_bits) - 1)[:, : -(-config.user_bits // 8)],
    ])  # fmt: skip


def _position_beats(config: CoreConfig) -> NDArray[np.void]:
    sizes, headers = Sizes(config), islice(header_noise(config).words(), HEADERS)
    return position_records(config, (position_beat_of(sizes, header) for header in headers))


def _first_words(noise: Noise, count: int) -> Bytes:
    return from_ints(islice(noise.words(), count), 8 * noise.size)
