"""The bytes of requests. Boards that are already built read them, so they must not change."""

import numpy as np
import pytest

from rope_boards.host.transfer import Transfer
from rope_boards.protocol.frames import CRC_BYTES, MOST_IN_FLIGHT, TAG_BYTES
from rope_sim.model import NO_OPERANDS, Operands
from rope_sim.traffic.stimulus import safe_operands
from tests.support import make_config, rng

EVERY_OPTION = {"quantize": "static", "angles": "input", "qk_norm": True, "norm_eps": 1.0}


def test_a_plain_core_gets_the_records_of_the_first_version():
    config = make_config(4, gains=(1.0, 1.1), pair_axes=(0, 1), context=70000)
    x, positions = np.arange(-8, 8, dtype=np.int16), np.array([[1, 69999], [-2, 4]])
    (body,) = Transfer(config, x.reshape(2, 2, 4), positions, 1, NO_OPERANDS).bodies()
    assert body == bytes.fromhex(
        "12 010000 feffff f8fff9fffafffbff fcfffdfffeffffff"
        "12 6f1101 040000 0000010002000300 0400050006000700"
    )


def test_a_record_has_its_scale_and_angles_and_the_first_has_the_weights():
    config = make_config(2, data="int24", **EVERY_OPTION)
    x = np.array([[[1, -2]], [[3, 4]]], np.int32)
    cos, sin = np.array([[1.0], [0.5]]), np.array([[0.0], [-1.0]])
    operands = Operands(0.25, cos, sin, np.array([1, -2], np.float32))
    (body,) = Transfer(config, x, np.zeros((1, 2), int), 0, operands).bodies()
    assert body == bytes.fromhex(
        "01 00 01 0000803e 03  000040 000000  0000803f 000000c0  010000 feffff"
        "01 00 00 0000803e 01  000020 0000c0  030000 040000"
    )


@pytest.mark.parametrize("heads", [1, 3, 16, 40])
def test_two_requests_fit_the_buffer_at_once(heads):
    config = make_config(128, data="int32", **EVERY_OPTION)
    x, operands = np.zeros((5, heads, 128), np.int32), safe_operands(config, rng(), 5)
    bodies = Transfer(config, x, np.zeros((1, 5), int), 0, operands).bodies()
    assert 2 * (TAG_BYTES + 1 + max(map(len, bodies)) + CRC_BYTES) <= MOST_IN_FLIGHT
