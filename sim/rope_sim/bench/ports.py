"""Finds a core's ports in a simulated design."""

from typing import Any, NamedTuple

from rope_hdl.config import CoreConfig
from rope_hdl.errors import RopeError
from rope_hdl.interface.registers import STATUS_BITS

__all__ = ["Ports", "StreamPorts"]


class StreamPorts(NamedTuple):
    """``payload`` has ``tdata``, and ``tlast`` and ``tuser`` if the design has them."""

    prefix: str
    valid: Any
    ready: Any
    payload: dict[str, Any]


class Ports:
    """The handles of a core's ports in ``scope``, which is any module instance of the design.

    The defaults are the exported core's own names. A prefix of ``None`` leaves that group out.
    ``reset_level`` is the level at which ``reset`` is active. ``side_prefixes`` are for the side
    streams, by their names.
    """

    def __init__(
        self,
        config: CoreConfig,
        scope: Any,
        *,
        clock: str = "aclk",
        reset: str = "aresetn",
        reset_level: int = 0,
        positions: str | None = "s_axis_pos",
        inputs: str | None = "s_axis",
        outputs: str | None = "m_axis",
        status: str | None = "status",
        registers: str | None = "s_axil",
        **side_prefixes: str | None,
    ) -> None:
        self.scope, self.reset_level = scope, reset_level
        self.clock, self.reset = self.find(clock), self.find(reset)
        self.positions = self._stream(positions, config.position_beat.bits)
        self.inputs = self._stream(inputs, config.input_beat_bits)
        self.outputs = self._stream(outputs, config.output_beat_bits)
        self.side: dict[str, StreamPorts] = {}
        for stream in config.side_streams:
            if found := self._stream(side_prefixes.pop(stream.name, stream.port), stream.bits):
                self.side[stream.name] = found
        if side_prefixes:
            raise RopeError(f"this core has no ports called {', '.join(side_prefixes)}")
        self.status = {name: self.find(f"{status}_{name}") for name in STATUS_BITS if status}
        self.status_clear = getattr(scope, f"{status}_clear", None) if status else None
        self.registers = registers if config.programmable else None
        if self.registers:
            self.find(f"{registers}_awvalid")

    def find(self, name: str) -> Any:
        if (handle := getattr(self.scope, name, None)) is None:
            raise RopeError(
                f"{self.scope._path} has no signal {name}: give the core's instance, or the names "
                "and prefixes that its ports have here"
            )
        return handle

    def _stream(self, prefix: str | None, bits: int) -> StreamPorts | None:
        if prefix is None:
            return None
        valid, ready, data = (self.find(f"{prefix}_t{name}") for name in ("valid", "ready", "data"))
        if len(data) != bits:
            raise RopeError(
                f"{data._path} has {len(data)} bits and this core's has {bits}: describe the core "
                "with the options that it was exported with"
            )
        sideband = {n: getattr(self.scope, f"{prefix}_{n}", None) for n in ("tlast", "tuser")}
        present = {name: handle for name, handle in sideband.items() if handle is not None}
        return StreamPorts(prefix, valid, ready, {"tdata": data, **present})
