"""The real driver against the simulated board, on a good line and on bad ones."""

from dataclasses import replace

import numpy as np
import pytest

from rope_boards.host.emulator import SimulatedBoard
from rope_boards.host.link import frame
from rope_boards.protocol.frames import BUFFER_BYTES, Command, Status
from rope_boards.protocol.identity import Identity
from rope_hdl.errors import CheckFailed, RopeError
from rope_hdl.gateware.core import RopeCore
from tests.boards.lines import (
    BYTE_SECONDS,
    FAULTS,
    Line,
    assert_rotates,
    noisy,
    tensor,
    usual_board,
    usual_config,
)
from tests.support import case_id, make_config


@pytest.fixture
def line():
    return Line(usual_board())


@pytest.fixture
def config():
    return usual_config()


def test_a_board_tells_what_it_holds_and_rotates_as_the_model_does(line, config, monkeypatch):
    driver = line.connect(monkeypatch)
    assert driver.identity == Identity.of(config, "icebreaker")
    driver.self_test()
    assert assert_rotates(driver, config, *tensor(config, 2, 2, shift=0)).saturated
    assert not assert_rotates(driver, config, *tensor(config, 3, 7)).saturated
    assert_rotates(driver, config, np.zeros((0, 3, 64), np.int16), [])
    framing_bytes = np.resize(np.array([0xC0, 0xDB, 0xDC, 0xDB, 0xDD], np.uint8), 256)
    assert_rotates(driver, config, framing_bytes.view(np.int16).reshape(1, 2, 64), [0])
    assert line.link.resent == 0

    x, positions = tensor(config, 2, 1)
    with pytest.raises(RopeError, match="outside"):
        driver.rotate(config, x, positions + 1)
    with pytest.raises(RopeError, match=r"another core.*data int16, not int8"):
        driver.rotate(replace(config, data="int8"), x, positions)


@pytest.mark.parametrize("direction", ["down", "up"])
def test_damaged_frames_are_sent_again(line, config, direction, monkeypatch):
    driver = line.connect(monkeypatch)
    for seed, fault in enumerate(FAULTS.values()):
        before = line.link.resent
        setattr(line, direction, noisy(fault, 1 / 700, seed))
        assert_rotates(driver, config, *tensor(config, 3, 7, seed))
        assert line.link.resent > before


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_long_tensor_survives_faults_in_both_directions(line, config, fault, monkeypatch):
    line.down, line.up = (noisy(FAULTS[fault], 1 / 3000, seed) for seed in (1, 2))
    assert_rotates(line.connect(monkeypatch), config, *tensor(config, 16, 12))
    assert line.link.resent >= 5


def test_a_hopeless_line_gives_an_error_and_harms_nothing(line, config, monkeypatch):
    driver = line.connect(monkeypatch)
    line.down = noisy(FAULTS["corrupt"], 0.2)
    with pytest.raises(CheckFailed, match="lost or damaged 20 times"):
        driver.rotate(config, *tensor(config, 2, 1))
    line.down = bytes
    assert_rotates(driver, config, *tensor(config, 2, 1))


def test_a_new_host_is_not_harmed_by_what_the_last_one_left(line, config, monkeypatch):
    request = frame(b"old!" + bytes([Command.ROTATE, 1, 0, 0]) + bytes(128))
    line.write(request * 3 + request[:50] + b"\xdb")
    assert_rotates(line.connect(monkeypatch), config, *tensor(config, 2, 2))
    assert line.link.resent == 0


@pytest.mark.slow
def test_well_framed_nonsense_is_answered_and_harms_nothing(line, config, monkeypatch):
    driver = line.connect(monkeypatch)
    for contents in (b"", b"x", b"tag!\x7f rest", b"tag!\x01 extra", bytes(BUFFER_BYTES + 9)):
        line.write(frame(contents))
    (reply,) = line.link.exchange(Command.ROTATE, [bytes([2, 0, 0]) + bytes(40)])  # Cut short.
    assert Status.STUCK in reply.status
    assert_rotates(driver, config, *tensor(config, 2, 2))


@pytest.mark.parametrize("core_cycles", [pytest.param(0.16, marks=pytest.mark.slow), 5.3])
def test_the_two_clocks_may_have_any_ratio(config, core_cycles, monkeypatch):
    # The slowest core is 16 MHz beside a link of 100 MHz, whose watchdog allows for it.
    bit_cycles = 100 if core_cycles < 1 else 4
    config = make_config(4, context=16, heads=64) if core_cycles < 1 else config
    board = SimulatedBoard(
        RopeCore(config), "icebreaker", bit_cycles=bit_cycles, core_cycles=core_cycles
    )
    assert_rotates(Line(board).connect(monkeypatch), config, *tensor(config, 2, 3))


@pytest.mark.slow
def test_payload_fills_the_line(line, config, monkeypatch):
    driver, (x, positions) = line.connect(monkeypatch), tensor(config, 64, 12)
    start = line.monotonic()
    assert_rotates(driver, config, x, positions)
    share = x.nbytes * BYTE_SECONDS / (line.monotonic() - start)
    print(f"Payload is {share:.1%} of the line's bytes, in each direction, for {x.nbytes:,} bytes")
    assert share >= 0.8


EVERYTHING = {"gains": (1.0, 1.2, 0.7), "pair_axes": (0, 1, 2, 0), "rotary_dim": 8, "user_bits": 21}


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {**EVERYTHING, "target": "ecp5", "data": "int8", "out_bits": 20, "programmable": True},
        {"lanes": 3, "data": "bf16", "angles": "table", "coefficients": "int8", "context": 100},
        {"fold": 5, "user_bits": 3},
    ],
    ids=case_id,
)
def test_every_kind_of_core_passes_its_self_test_and_rotates(options, monkeypatch):
    config = make_config(12, **options)
    driver = Line(SimulatedBoard(RopeCore(config), "any")).connect(monkeypatch)
    for profile in range(len(config.spec.profiles)):
        assert_rotates(driver, config, *tensor(config, 3, 33, profile), profile)
