"""A serial port with a simulated board behind it, in simulated time."""

from collections import deque
from functools import cache

import numpy as np

import rope_fpga
from rope_boards.host import link
from rope_boards.host.board_driver import Driver
from rope_boards.host.emulator import SimulatedBoard
from rope_boards.protocol.frames import DEFAULT_BAUD
from rope_fpga.api.boards import for_board
from rope_hdl.gateware.core import RopeCore
from rope_sim import model

MODEL = "smollm2-135m"
NORM = {"qk_norm": True, "norm_eps": 0.25}
BYTE_SECONDS = 10 / DEFAULT_BAUD
# An FTDI chip holds what it has received for up to 16 ms; USB frames are 1 ms apart.
DOWN_SLOTS, UP_SLOTS = round(1e-3 / BYTE_SECONDS), round(16e-3 / BYTE_SECONDS)
STEP = 20

FAULTS = {
    "corrupt": lambda byte, rng: [byte ^ 1 << rng.integers(8)],
    "dropped": lambda byte, rng: [],
    "extra": lambda byte, rng: [rng.choice([0xC0, 0xDB, 0x00, byte]), byte],
}


class Line:
    """Has what `Link` needs of pyserial, and of `time`. ``down`` and ``up`` may damage bytes."""

    name, baudrate, in_waiting = "line", DEFAULT_BAUD, 0

    def __init__(self, board):
        self.board, self.slots = board, 0
        self.down = self.up = lambda data: data
        self._writes, self._sending, self._coming = deque(), bytearray(), deque()

    def monotonic(self):
        return self.slots * BYTE_SECONDS

    def write(self, data):
        self._writes.append((self.slots + DOWN_SLOTS, self.down(data)))

    def read(self, size):
        while self._writes and self._writes[0][0] <= self.slots:
            self._sending += self._writes.popleft()[1]
        data, self._sending = bytes(self._sending[:STEP]), self._sending[STEP:]
        sent = self.board.advance(data, STEP)
        self.slots += STEP
        if sent:
            self._coming.append((self.slots + UP_SLOTS, self.up(sent)))
        elif not (data or self._writes or self.board.busy):  # It will do nothing until spoken to.
            self.slots = self._coming[0][0] if self._coming else self.slots + UP_SLOTS
        return (
            self._coming.popleft()[1] if self._coming and self._coming[0][0] <= self.slots else b""
        )

    def connect(self, monkeypatch):
        monkeypatch.setattr(link, "time", self)
        self.link = link.Link(self, timeout=1)
        return Driver(self.link)


def noisy(fault, chance, seed=0):
    """For a `Line`'s ``down`` or ``up``: each byte has this chance of one of `FAULTS`."""
    rng = np.random.default_rng(seed)
    return lambda data: bytes(
        out for byte in data for out in (fault(byte, rng) if rng.random() < chance else [byte])
    )


@cache
def usual_config():
    return for_board(rope_fpga.core(MODEL)).config


def usual_board(**clocks):
    return SimulatedBoard(RopeCore(usual_config()), "icebreaker", **clocks)


def tensor(config, tokens, heads, seed=0, *, shift=1):
    """Random bits, and positions that reach both ends of the context."""
    rng, spec = np.random.default_rng(seed), config.spec
    fmt = config.input_format
    raw = rng.bytes(tokens * heads * spec.head_dim * fmt.dtype.itemsize)
    x = fmt.from_patterns(np.frombuffer(raw, fmt.pattern_dtype)).reshape(tokens, heads, -1)
    positions = rng.integers(1 - spec.context, spec.context, (spec.axes, tokens))
    positions[:, 0], positions[:, -1] = 1 - spec.context, spec.context - 1
    return x >> shift if x.dtype.kind == "i" else x, positions


def assert_rotates(driver, config, x, positions, profile=0, operands=model.NO_OPERANDS):
    arguments = config, x, positions, profile, operands
    got, wanted = driver.rotate(*arguments), model.rotate(*arguments)
    np.testing.assert_array_equal(got.exponents, wanted.exponents, strict=True)
    assert got.y.tobytes() == wanted.y.tobytes()
    assert got.saturated == wanted.saturated
    return got
