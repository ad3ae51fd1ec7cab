"""Drives a core's ports, on cocotbext-axi. It runs inside the simulator."""

import logging
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
from cocotb import start_soon
from cocotb.triggers import FallingEdge, RisingEdge
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiStreamBus,
    AxiStreamFrame,
    AxiStreamSink,
    AxiStreamSource,
)
from numpy.typing import NDArray

from rope_hdl.config import CoreConfig
from rope_hdl.errors import RopeError
from rope_sim.bench.ports import Ports, StreamPorts
from rope_sim.traffic import Beats, Bytes, Pauses, Traffic, pack_elements, to_ints, wire_bytes

__all__ = ["PortDriver"]


class PortDriver:
    """Feeds the input streams and takes the output. The caller runs the clock.

    It holds the reset from the start until `reset` is awaited. With ``undefined``, an idle stream's
    payload is X. ``positions``, ``data``, ``output`` and ``registers`` are cocotbext-axi's own
    objects, or ``None`` for a group that ``ports`` leaves out. ``side`` has those of the side
    streams, by name.
    """

    def __init__(self, config: CoreConfig, ports: Ports, *, undefined: bool = True) -> None:
        self.config, self.ports, scope = config, ports, ports.scope
        ports.reset.value = ports.reset_level
        if ports.status_clear is not None:
            ports.status_clear.value = 0
        # cocotbext-axi would otherwise log every frame.
        logging.getLogger(f"cocotb.{scope._name}").setLevel(logging.WARNING)
        clocking = (ports.clock, ports.reset, bool(ports.reset_level))

        def attach(kind: Any, stream: StreamPorts | None) -> Any:
            if stream is None:
                return None
            return kind(AxiStreamBus.from_prefix(scope, stream.prefix), *clocking, byte_lanes=1)

        self.positions = attach(AxiStreamSource, ports.positions)
        self.data = attach(AxiStreamSource, ports.inputs)
        self.output = attach(AxiStreamSink, ports.outputs)
        self.side = {name: attach(AxiStreamSource, stream) for name, stream in ports.side.items()}
        self.registers: Any = ports.registers and AxiLiteMaster(
            AxiLiteBus.from_prefix(scope, ports.registers), *clocking
        )
        for stream in filter(None, (ports.positions, ports.inputs, *ports.side.values())):
            if undefined:
                start_soon(self._undefine_when_idle(stream))
            else:
                for port in stream.payload.values():
                    port.value = 0

    async def reset(self, cycles: int = 1) -> None:
        """Reset the design, and drop all that has not been sent yet."""
        await FallingEdge(self.ports.clock)
        self.ports.reset.value = self.ports.reset_level
        for stream in self._streams().values():
            stream.clear()
        for _ in range(cycles):
            await FallingEdge(self.ports.clock)
        self.ports.reset.value = 1 - self.ports.reset_level

    async def clear_status(self) -> None:
        if self.ports.status_clear is None:
            raise RopeError("this driver has no status_clear port")
        for level in (1, 0):
            self.ports.status_clear.value = level
            await RisingEdge(self.ports.clock)

    def set_pauses(self, pauses: Pauses) -> None:
        chances = (pauses.positions, pauses.data, pauses.output, *[pauses.side] * len(self.side))
        for n, stream in self._streams().items():
            seed = len(chances) * pauses.seed + n
            pattern = _pattern(chances[n], seed) if chances[n] else None
            stream.set_pause_generator(pattern)
            stream.pause = False

    def send_traffic(self, traffic: Traffic) -> None:
        """Queue it on every stream. The side streams' rows follow each other with no gap."""
        self.send_data(traffic.data)
        self.send_positions(traffic.positions)
        config = self.config
        for stream, beats in zip(config.side_streams, traffic.side_beats(config), strict=True):
            _send(self.side.get(stream.name), stream.name, beats)

    def send_positions(self, positions: NDArray[np.void]) -> None:
        _send(self.positions, "position", wire_bytes(positions))

    def send_data(self, data: Beats) -> None:
        if not data.last[-1:].all():
            raise RopeError("the driver sends whole frames, so the final beat must have tlast")
        words = to_ints(pack_elements(data.elements, self.config.input_format.stride))
        user, start = data.user.tolist(), 0
        for end in (np.flatnonzero(data.last) + 1).tolist():
            frame = AxiStreamFrame(words[start:end], tuser=user[start:end])
            _attached(self.data, "input").send_nowait(frame)
            start = end

    def _streams(self) -> dict[int, Any]:
        streams = enumerate((self.positions, self.data, self.output, *self.side.values()))
        return {n: stream for n, stream in streams if stream is not None}

    async def _undefine_when_idle(self, stream: StreamPorts) -> None:
        while True:
            await FallingEdge(self.ports.clock)
            if stream.valid.value != 1:
                for port in stream.payload.values():
                    port.value = "X" * len(port)
            await FallingEdge(stream.valid)


def _send(stream: Any, name: str, beats: Bytes) -> None:
    if len(beats):
        _attached(stream, name).send_nowait(AxiStreamFrame(to_ints(beats)))


def _attached(stream: Any, name: str) -> Any:
    if stream is None:
        raise RopeError(f"this driver is not attached to the {name} stream")
    return stream


def _pattern(chance: float, seed: int) -> Iterator[bool]:
    """Pauses that come singly and in bursts: each cycle may also repeat the one before."""
    rng, paused = random.Random(seed), False
    while True:
        paused = paused if rng.random() < 0.5 else rng.random() < chance
        yield paused
