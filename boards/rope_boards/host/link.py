"""The host's end of the line: requests out, replies back, and again when either is lost."""

import secrets
import time
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import serial
import sliplib

from rope_boards.protocol.frames import (
    BUFFER_BYTES,
    CRC_BYTES,
    MOST_IN_FLIGHT,
    TAG_BYTES,
    Command,
    Status,
)
from rope_hdl.errors import CheckFailed, RopeError

__all__ = ["Link", "Reply", "frame", "open_port"]

_POLL_SECONDS = 0.05
_SILENCES = 5  # After this many timeouts no board is there, if none has ever answered.
_SENDINGS = 20  # If one request has to be sent this often, the line is too noisy.


class Reply(NamedTuple):
    number: int  # Requests are numbered from 0.
    body: bytes
    status: Status


@dataclass
class _Request:
    number: int
    head: bytes  # The tag and the command, which the reply repeats.
    body: bytes
    sendings: int = 0

    @property
    def size(self) -> int:
        return len(self.head) + len(self.body) + CRC_BYTES


def open_port(name: str, baud: int) -> serial.Serial:
    """For one process at a time."""
    try:
        return serial.Serial(name, baud, timeout=_POLL_SECONDS, exclusive=True)
    except (OSError, ValueError, OverflowError) as error:
        raise RopeError(
            f"cannot open {name} at {baud:,} baud ({getattr(error, 'strerror', None) or error}). "
            "Check its name, that you may use it, and that no other program has it open"
        ) from None


def frame(contents: bytes) -> bytes:
    """The leading END closes whatever noise, or a host that was killed, has left unfinished."""
    check = zlib.crc32(contents).to_bytes(CRC_BYTES, "little")
    return sliplib.END + sliplib.encode(contents + check) + sliplib.END


class Link:
    """Keeps the board's buffer full, so that neither direction waits for USB.

    Requests change nothing on the board, so one can always be sent again. Tags start at random,
    so a reply that was meant for an earlier host is ignored. ``resent`` counts the repeats.
    """

    def __init__(self, port: serial.Serial, timeout: float) -> None:
        self._port, self._slip, self.resent = port, sliplib.Driver(), 0
        self._answered = False
        self._tags = count(secrets.randbits(8 * TAG_BYTES))
        # A request and its reply can each take a buffer's worth of the line.
        self._timeout = port.write_timeout = timeout + 2 * BUFFER_BYTES * 10 / port.baudrate

    def exchange(self, command: Command, bodies: Iterable[bytes]) -> Iterator[Reply]:
        """One reply for each of ``bodies``, in any order. Raises `CheckFailed` on giving up."""
        try:
            yield from self._exchange(self._requests(command, bodies))
        except OSError as error:
            raise CheckFailed(f"lost the port {self._port.name}: {error}") from None

    def _requests(self, command: Command, bodies: Iterable[bytes]) -> Iterator[_Request]:
        for number, body in enumerate(bodies):
            tag = (next(self._tags) % 256**TAG_BYTES).to_bytes(TAG_BYTES, "little")
            yield _Request(number, tag + bytes([command]), body)

    def _exchange(self, fresh: Iterator[_Request]) -> Iterator[Reply]:
        waiting: deque[_Request] = deque()
        in_flight: deque[_Request] = deque()
        silences, heard = 0, time.monotonic()
        while True:
            if not waiting and (request := next(fresh, None)):
                waiting.append(request)
            if waiting and sum(each.size for each in (*in_flight, waiting[0])) <= MOST_IN_FLIGHT:
                in_flight.append(self._send(waiting.popleft()))
                continue
            if not in_flight:
                return
            for contents in self._receive():
                heard = time.monotonic()  # Even a stale reply shows that the board is at work.
                if not any(contents.startswith(each.head) for each in in_flight):
                    continue
                # The board answers in order, so any request before this one was lost.
                while not contents.startswith((answered := in_flight.popleft()).head):
                    waiting.append(answered)
                yield Reply(answered.number, contents[TAG_BYTES + 1 : -1], Status(contents[-1]))
                self._answered, heard = True, time.monotonic()
            if time.monotonic() - heard > self._timeout:
                silences, heard = silences + 1, time.monotonic()
                self._check_silence(silences)
                waiting.extend(in_flight)
                in_flight.clear()

    def _send(self, request: _Request) -> _Request:
        if request.sendings == _SENDINGS:
            raise CheckFailed(
                f"a frame was lost or damaged {_SENDINGS} times on {self._port.name}: check the "
                "board and its cable, or build with a lower --baud"
            )
        self.resent += request.sendings > 0
        request.sendings += 1
        self._port.write(frame(request.head + request.body))
        return request

    def _receive(self) -> Iterator[bytes]:
        """The contents of each whole, undamaged frame that has come."""
        if data := self._port.read(self._port.in_waiting or 1):
            self._slip.receive(data)
        while True:
            try:
                if not (message := self._slip.get(block=False)):
                    return
            except sliplib.ProtocolError:
                continue
            contents, check = message[:-CRC_BYTES], message[-CRC_BYTES:]
            if zlib.crc32(contents) == int.from_bytes(check, "little"):
                yield contents

    def _check_silence(self, silences: int) -> None:
        if silences == _SILENCES and not self._answered:
            raise CheckFailed(
                f"no good reply on {self._port.name} at {self._port.baudrate:,} baud. Check that "
                "the board holds a bitstream from `rope-fpga build`, that this is its serial port, "
                "and that --baud is the build's"
            )
