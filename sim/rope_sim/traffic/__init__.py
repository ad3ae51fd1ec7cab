"""What passes through a core's streams, which is called its *traffic*.

`stimulus` makes random traffic, and `expected` says what a core must answer to any traffic.
"""

from rope_sim.traffic.position_beats import (
    AXES_GIVEN,
    BYPASS,
    KEY_WEIGHTS,
    LOAD_WEIGHTS,
    PositionBeat,
    position_dtype,
)
from rope_sim.traffic.streams import Beats, Pauses, Response, Traffic
from rope_sim.traffic.wire import (
    Bytes,
    from_ints,
    pack_elements,
    to_ints,
    unpack_inputs,
    unpack_outputs,
    wire_bytes,
)

__all__ = [
    "AXES_GIVEN",
    "BYPASS",
    "KEY_WEIGHTS",
    "LOAD_WEIGHTS",
    "Beats",
    "Bytes",
    "Pauses",
    "PositionBeat",
    "Response",
    "Traffic",
    "from_ints",
    "pack_elements",
    "position_dtype",
    "to_ints",
    "unpack_inputs",
    "unpack_outputs",
    "wire_bytes",
]
