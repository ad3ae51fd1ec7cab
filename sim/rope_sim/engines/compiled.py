"""A core compiled by CXXRTL, driven by player.cc."""

import ctypes
import weakref
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_hdl.config import CoreConfig
from rope_hdl.tools.verilog import core_rtlil
from rope_sim.engines.feeds import feed_beats, feed_ports
from rope_sim.engines.outcome import CHANCE, Outcome, drain_cycles, status_names
from rope_sim.simulators import cxxrtl
from rope_sim.simulators.emitted import core_key
from rope_sim.traffic import (
    Beats,
    Pauses,
    Response,
    Traffic,
    pack_elements,
    unpack_outputs,
    wire_bytes,
)
from rope_sim.traffic.expected import output_beats, timeout_cycles

__all__ = ["CompiledCore", "is_compiled", "load"]

_BUFFERS = ("feeds", "data", "last", "user", "out_data", "out_last", "out_user")
_NUMBERS = (
    *("data_count", "out_count", "data_idle", "stall"),
    *("seed", "timeout", "drain", "cycle_limit", "received", "status"),
)


class _Job(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_void_p) for name in _BUFFERS),
        *((name, ctypes.c_uint64) for name in _NUMBERS),
    )


@lru_cache(maxsize=64)
def load(config: CoreConfig) -> ctypes.CDLL:
    """The core's library, compiled if this configuration is new."""
    library = cxxrtl.library(
        lambda: core_rtlil(config),
        config.name,
        _driver(config),
        family=config.family,
        rtlil=True,
        key=core_key(config),
    )
    library.create.restype = ctypes.c_void_p
    library.destroy.argtypes = [ctypes.c_void_p]
    library.play.argtypes = [ctypes.c_void_p, ctypes.POINTER(_Job)]
    return library


def is_compiled(config: CoreConfig) -> bool:
    """Whether `load` needs no compiler."""
    driver = _driver(config)
    return cxxrtl.has_library(config.name, driver, family=config.family, key=core_key(config))


def _driver(config: CoreConfig) -> str:
    player = Path(__file__).with_name("player.cc").read_text()
    # CXXRTL doubles each underscore of a port's name.
    ports = (port.replace("_", "__") for port in feed_ports(config))
    macros = {
        "USER_BITS": config.user_bits,
        "OUTPUT_USER_BITS": config.output_user_bits,
        "FEEDS(DO)": " ".join(f"DO({n}, {port})" for n, port in enumerate(ports)),
    }
    return "".join(f"#define {name} {value}\n" for name, value in macros.items()) + player


class CompiledCore:
    """One instance, which keeps its state between plays. Instances can run in separate threads."""

    def __init__(self, config: CoreConfig) -> None:
        self._config, self._library = config, load(config)
        self._top = self._library.create()
        weakref.finalize(self, self._library.destroy, self._top).atexit = False

    def play(
        self, traffic: Traffic, pauses: Pauses | None = None, *, cycles: int | None = None
    ) -> Response:
        """Reset for one cycle, then play all of ``traffic``, or stop abruptly after ``cycles``."""
        config, data, pauses = self._config, traffic.data, pauses or Pauses()
        count, width = output_beats(config, data), config.output_beat_bits // 8
        out, last = np.empty((count, width), np.uint8), np.empty(count, np.bool_)
        user = np.empty(count, np.uint64)
        fed = [(wire_bytes(beats), idle) for beats, idle in feed_beats(config, traffic, pauses)]
        feeds = np.array([(beats.ctypes.data, len(beats), idle) for beats, idle in fed], np.uint64)
        inputs = pack_elements(data.elements, config.input_format.stride), data.last, data.user
        buffers: list[NDArray[Any]] = [feeds, *map(wire_bytes, inputs), out, last, user]
        job = _Job(
            *(buffer.ctypes.data for buffer in buffers),
            data_count=len(data.last),
            out_count=count,
            data_idle=int(pauses.data * CHANCE),
            stall=int(pauses.output * CHANCE),
            seed=pauses.seed,
            timeout=timeout_cycles(config),
            drain=drain_cycles(config),
            cycle_limit=1 << 63 if cycles is None else cycles,
        )
        Outcome(self._library.play(self._top, job)).check(job.received, count)
        beats = Beats(unpack_outputs(config, out), last, user).select(slice(job.received))
        return Response(beats, status_names(job.status))
