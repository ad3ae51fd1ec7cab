"""The input streams that have only ``tdata``, which the players call *feeds* and treat alike."""

from rope_hdl.config import CoreConfig
from rope_sim.engines.outcome import CHANCE
from rope_sim.traffic import Bytes, Pauses, Traffic, wire_bytes

__all__ = ["feed_beats", "feed_ports"]


def feed_ports(config: CoreConfig) -> dict[str, int]:
    """The width of each feed's ``tdata``, by how its ports' names begin."""
    side = {stream.port: stream.bits for stream in config.side_streams}
    return {"s_axis_pos": config.position_beat.bits, **side}


def feed_beats(config: CoreConfig, traffic: Traffic, pauses: Pauses) -> list[tuple[Bytes, int]]:
    """Each feed's beats, and its chance of idling out of `CHANCE`."""
    side = [(beats, int(pauses.side * CHANCE)) for beats in traffic.side_beats(config)]
    return [(wire_bytes(traffic.positions), int(pauses.positions * CHANCE)), *side]
