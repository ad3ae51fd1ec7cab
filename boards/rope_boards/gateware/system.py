"""A board's whole design but its PLL and its pins. The emulator runs this too."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from math import ceil
from typing import Any

from amaranth import DomainRenamer, Module, ResetInserter, ResetSignal, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from rope_boards.gateware.buffer import BlockRamBuffer, Buffer
from rope_boards.gateware.crossing import ClockCrossing
from rope_boards.gateware.framing import Deframer, Framer
from rope_boards.gateware.input_shifter import record_byte
from rope_boards.gateware.server import RequestServer
from rope_boards.gateware.supervisor import Supervisor
from rope_boards.gateware.uart import Receiver, Transmitter
from rope_boards.gateware.wrapper import CoreWrapper
from rope_boards.hardware.pll import SLOWEST_MHZ
from rope_boards.protocol.frames import Sizes
from rope_boards.protocol.identity import Identity
from rope_boards.protocol.self_test import HEADERS, expected
from rope_hdl.families import GENERIC
from rope_hdl.gateware.core import RopeCore

__all__ = ["SLOW_PARTS", "System"]

SLOW_PARTS = ("supervisor", "link")  # These submodules run on the oscillator alone.
_GENERIC_BUFFER = partial(BlockRamBuffer, GENERIC)
_on_link = DomainRenamer("link")


class System(wiring.Component):
    """A core with its self-test and its serial link.

    The core is in ``sync``, whose reset this drives. The rest is in ``link``, which has none::

        rx ─► receiver ─► deframer ─► server ─► crossing ─► wrapper ─► core
        tx ◄─ transmitter ◄─ framer ◄───┘ ◄──── crossing ◄─────┘ ◄───────┘

    ``link`` runs at ``link_hz`` from the oscillator. Nothing depends on the core's frequency, so
    that can be chosen after routing. ``bit_cycles`` is the length of a bit on the serial line, or
    None for a design without the link. ``buffer`` makes the memory for the link's requests.

    Members
    -------
    locked : the PLL's lock.
    rx, tx : the serial line.
    passed, alarm : the levels of the pass LED and the fail LED.
    busy : it is at work. Otherwise, once it has sent all, only ``rx`` makes it do more than blink.
    """

    locked: Signal
    rx: Signal
    tx: Signal
    passed: Signal
    alarm: Signal
    busy: Signal

    def __init__(
        self,
        core: RopeCore,
        *,
        board: str,
        link_hz: float,
        bit_cycles: int | None,
        buffer: Callable[[], Buffer] = _GENERIC_BUFFER,
    ) -> None:
        self._core, self._board, self._buffer = core, board, buffer
        self._link_hz, self._bit_cycles = link_hz, bit_cycles
        super().__init__({
            "locked": In(1),
            "rx": In(1, init=1),
            "tx": Out(1, init=1),
            "passed": Out(1),
            "alarm": Out(1),
            "busy": Out(1),
        })  # fmt: skip

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        test = expected(self._core.config)
        supervisor = Supervisor(test.crc, hz=self._link_hz, timeout=self._timeout(test.beats))
        m.submodules.supervisor = _on_link(supervisor)
        m.submodules.wrapper = wrapper = CoreWrapper(self._core, test.beats)

        m.submodules.reset = FFSynchronizer(~supervisor.running, ResetSignal(), init=1, stages=3)
        m.d.comb += [
            supervisor.crc.eq(wrapper.crc),
            # Without the link the core runs only to be tested, and a constant saves logic.
            wrapper.testing.eq(supervisor.testing if self._bit_cycles else 1),
            supervisor.locked.eq(_synchronised(m, "locked", self.locked)),
            supervisor.done.eq(_synchronised(m, "done", wrapper.done)),
            self.passed.eq(supervisor.passed),
            self.alarm.eq(supervisor.alarm),
            self.busy.eq(~supervisor.idle | supervisor.running),
        ]
        if self._bit_cycles:
            self._link(m, wrapper, supervisor, self._bit_cycles)
        return m

    def _timeout(self, beats: int) -> int:
        """Twice the longest that the self-test or a few bytes can take, in cycles of ``link``."""
        datapath, config = self._core.datapath, self._core.config
        cycles = datapath.cold_latency + HEADERS * datapath.plan.row_cycles
        side_beats = HEADERS * sum(side.row_beats for side in config.side_streams)
        cycles += (beats + side_beats) * config.fold
        slowness = ceil(self._link_hz / 1e6 / SLOWEST_MHZ)
        return 2 * (cycles * slowness + 50 * (self._bit_cycles or 0))

    def _link(
        self, m: Module, wrapper: CoreWrapper, supervisor: Supervisor, bit_cycles: int
    ) -> None:
        config = self._core.config
        receiver, transmitter = Receiver(bit_cycles), Transmitter(bit_cycles)
        deframer, framer = Deframer(self._buffer()), Framer()
        server = RequestServer(Sizes(config), Identity.of(config, self._board).pack())
        m.submodules.link = link = Module()
        for part in (receiver, deframer, server, framer, transmitter):
            link.submodules[type(part).__name__.lower()] = _on_link(part)

        with_core = ResetInserter({"link": ~supervisor.running})
        down = ClockCrossing(record_byte(config), source="link", sink="sync")
        up = ClockCrossing(8, source="sync", sink="link")
        m.submodules.down, m.submodules.up = with_core(down), with_core(up)

        chains: list[list[Any]] = [[deframer, server, framer, transmitter], [down, wrapper, up]]
        for chain in chains:
            for earlier, later in pairwise(chain):
                wiring.connect(m, earlier.o, later.i)
        wiring.connect(m, server.records, down.i)
        wiring.connect(m, up.o, server.results)
        m.d.comb += [
            receiver.line.eq(self.rx),
            deframer.valid.eq(receiver.valid),
            deframer.byte.eq(receiver.byte),
            self.tx.eq(transmitter.line),
            server.saturated.eq(_synchronised(m, "saturated", wrapper.saturated)),
            supervisor.test.eq(server.test),
            supervisor.serving.eq(server.serving),
            supervisor.progress.eq(server.progress),
            server.idle.eq(supervisor.idle),
            server.stuck.eq(supervisor.stuck),
            server.passed.eq(supervisor.passed),
            server.hung.eq(supervisor.hung),
        ]


def _synchronised(m: Module, name: str, level: Value) -> Signal:
    """``level``, brought into ``link``."""
    seen = Signal(name=f"{name}_seen")
    m.submodules[name] = FFSynchronizer(level, seen, o_domain="link")
    return seen
