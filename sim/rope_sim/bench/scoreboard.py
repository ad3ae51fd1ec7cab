"""Watches a core's ports, and holds what comes out to the model of what went in."""

from bisect import bisect_left, bisect_right
from itertools import pairwise

import numpy as np
from cocotb import start_soon
from cocotb.triggers import Event, RisingEdge

from rope_hdl.config import CoreConfig
from rope_hdl.errors import CheckFailed, RopeError
from rope_sim.bench.monitors import Clear, RegisterMonitor, StreamMonitor
from rope_sim.bench.ports import Ports
from rope_sim.engines.outcome import Outcome, drain_cycles
from rope_sim.traffic import Beats, Response, Traffic, from_ints, unpack_inputs, unpack_outputs
from rope_sim.traffic.expected import beat_for_each_vector, difference, expected, timeout_cycles
from rope_sim.traffic.position_beats import position_records
from rope_sim.traffic.tokens import tokens_of
from rope_sim.traffic.wire import unpack_rows

__all__ = ["PortScoreboard"]

_FLAG_CYCLES = 4  # A vector has set its status flags by so many cycles after it came out.


class PortScoreboard:
    """Checks a core from its ports alone. It drives nothing, so anything may drive the core.

    A fault is raised as `CheckFailed` by the next call of `check` or `finish`. ``positions``,
    ``inputs``, ``outputs`` and each of ``side`` hold the beats since the last reset.
    """

    def __init__(self, config: CoreConfig, ports: Ports) -> None:
        unseen = len(ports.side) < len(config.side_streams)
        if unseen or not (ports.positions and ports.inputs and ports.outputs):
            raise RopeError("a scoreboard must see all the streams: attach it to the core itself")
        self.config, self._ports, self._position_ready = config, ports, ports.positions.ready
        self._unseen = [
            name for name in ("last", "user") if f"t{name}" not in ports.outputs.payload
        ]
        self.positions, self.inputs = StreamMonitor(ports.positions), StreamMonitor(ports.inputs)
        self.outputs = StreamMonitor(ports.outputs, strict=True)
        self.side = {name: StreamMonitor(stream) for name, stream in ports.side.items()}
        self._streams = self.positions, self.inputs, self.outputs, *self.side.values()
        self.cycle = 0
        self.checked = 0  # Vectors, over all resets.
        self._clears: dict[str, Clear] = {}  # The latest of each flag.
        self._registers = None
        if ports.registers:
            self._registers = RegisterMonitor(config, ports, self.positions, self._clears)
        self._fault: Exception | None = None
        self._sampled = Event()
        self._compared: int  # The vectors since the last reset that have been checked.
        self._forget()
        start_soon(self._watch())

    @property
    def status(self) -> frozenset[str]:
        """The names of the core's status flags that are set now."""
        return frozenset(name for name, port in self._ports.status.items() if port.value == 1)

    def received(self, beats: slice = slice(None)) -> Beats:
        raw = from_ints(self.outputs.words["tdata"][beats], self.config.output_beat_bits)
        return Beats(unpack_outputs(self.config, raw), *self.outputs.sideband(beats))

    def check(self) -> None:
        """Compare every whole vector that has come out so far with the model."""
        if self._fault:
            raise self._fault
        config, first = self.config, self._compared
        end = min(len(self.outputs) // config.beats, len(self._starts) - 1)
        if end > first:
            want = self._expected(first, end).data
            got = self.received(slice(first * config.beats, end * config.beats))
            got = got._replace(**{field: getattr(want, field) for field in self._unseen})
            nothing: frozenset[str] = frozenset()
            if fault := difference(config, Response(got, nothing), Response(want, nothing), first):
                raise CheckFailed(fault)
            self._compared, self.checked = end, self.checked + end - first

    async def finish(self, vectors: int | None = None) -> None:
        """Wait for the core to drain, and then check its output and its status.

        It has drained when it is offered no data, and all that it took has come out. With
        ``vectors``, at least so many must have come out since the last reset.
        """
        config, began = self.config, self.cycle
        while not self._fault:
            await self._sampled.wait()
            wanted = max(self._owed(), (vectors or 0) * config.beats)
            still = self.cycle - max(self._last_moved, began)
            busy = len(self.outputs) < wanted or self.inputs.offered
            if not busy and still >= drain_cycles(config):
                break
            if still > timeout_cycles(config):
                self.check()
                side = "".join(f"{len(seen):,} {name} beats, " for name, seen in self.side.items())
                raise CheckFailed(
                    f"the streams hung after {len(self.positions):,} position beats, {side}"
                    f"{len(self.inputs):,} input beats and {len(self.outputs):,} output beats"
                )
        self.check()
        if not self.checked:
            raise CheckFailed("no vector has passed through the core, so nothing was checked")
        self._check_status()

    async def _watch(self) -> None:
        ports, edge = self._ports, RisingEdge(self._ports.clock)
        while not self._fault:
            await edge
            self.cycle += 1
            try:
                if ports.reset.value == 1 - ports.reset_level:
                    self._sample()
                else:
                    self.check()
                    self._forget()
            except (CheckFailed, RopeError) as fault:
                self._fault = fault
            self._sampled.set()
            self._sampled.clear()

    def _sample(self) -> None:
        cycle, inputs, clear = self.cycle, self.inputs, self._ports.status_clear
        moved = [stream.sample(cycle) for stream in self._streams]
        if any(moved):
            self._last_moved = cycle
        if moved[1] and (
            inputs.words["tlast"][-1] or len(inputs) - self._starts[-1] == self.config.beats
        ):
            self._starts.append(len(inputs))
        if self.outputs.offered and len(self.outputs) - moved[2] >= self._owed():
            Outcome.SURPLUS.check(len(self.outputs) - moved[2], self._owed())
        if clear is not None and clear.value == 1:
            self._clears.update(dict.fromkeys(self._ports.status, Clear(cycle, cycle)))
        if self._registers:
            gap = self._position_ready.value == 1 and not self.positions.offered
            self._registers.sample(cycle, gap)

    def _forget(self) -> None:
        for stream in self._streams:
            stream.reset()
        if self._registers:
            self._registers.reset()
        self._clears.clear()
        self._starts = [0]  # The input beat at which each vector starts, and the next one will.
        self._compared, self._last_moved = 0, self.cycle

    def _owed(self) -> int:
        """The output beats of all the vectors that have begun to enter."""
        begun = len(self._starts) - (len(self.inputs) == self._starts[-1])
        return begun * self.config.beats

    def _expected(self, first: int, end: int) -> Response:
        """The response to the vectors from ``first`` to before ``end``, each with its commit."""
        config, watch = self.config, self._registers
        records = position_records(config, self.positions.words["tdata"])
        try:
            tokens = tokens_of(config, records, end)
        except RopeError as error:
            raise CheckFailed(f"the core took vectors that had no position: {error}") from None
        side = {
            stream.name: unpack_rows(
                stream, from_ints(self.side[stream.name].words["tdata"], stream.bits)
            )
            for stream in config.side_streams
        }
        commits = watch.commits if watch else []
        taken = np.array(self.positions.cycles)[np.repeat(tokens.owners, tokens.counts)]
        cuts = np.searchsorted(taken, [cycle for cycle, _ in commits]).clip(first, end)
        parts = []
        for n, (low, high) in enumerate(pairwise([first, *cuts.tolist(), end])):
            if high > low:
                span = slice(self._starts[low], self._starts[high])
                raw = from_ints(self.inputs.words["tdata"][span], config.input_beat_bits)
                data = Beats(unpack_inputs(config, raw), *self.inputs.sideband(span))
                core = watch.programmed(commits[n - 1][1]) if watch and n else config
                try:
                    part = beat_for_each_vector(config, Traffic(records, data, side), low, high)
                except RopeError as error:
                    raise CheckFailed(f"a vector came out before its row: {error}") from None
                parts.append(expected(core, part))
        columns = zip(*(part.data for part in parts), strict=True)
        status = frozenset().union(*(part.status for part in parts))
        return Response(Beats(*map(np.concatenate, columns)), status)

    def _check_status(self) -> None:
        """A vector that was inside the core at a clear may have set its flag before it or after."""
        end, beats, flags = self._compared, self.config.beats, {}
        entered = [self.inputs.cycles[start] for start in self._starts[:end]]
        left = self.outputs.cycles[beats - 1 :: beats]

        def sets(name: str, first: int) -> bool:
            if first not in flags:
                flags[first] = self._expected(first, end).status if first < end else frozenset()
            return name in flags[first]

        for name, port in self._ports.status.items():
            clear = self._clears.get(name, Clear(0, 0))
            must = sets(name, bisect_right(entered, clear.latest))
            may = sets(name, bisect_left(left, clear.earliest - _FLAG_CYCLES))
            if not any(port.value == level for level in (must, may)):
                raise CheckFailed(f"the status {name} is {port.value}, not {must:d}")
