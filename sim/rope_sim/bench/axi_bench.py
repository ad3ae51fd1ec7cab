"""The whole core's bench: a clock, the driver and the scoreboard. It runs inside the simulator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from cocotb import start_soon
from cocotb.clock import Clock
from cocotb.triggers import Timer
from numpy.typing import NDArray

from rope_hdl.config import CoreConfig
from rope_sim.bench.driver import PortDriver
from rope_sim.bench.ports import Ports
from rope_sim.bench.runner import PROGRESS
from rope_sim.bench.scoreboard import PortScoreboard
from rope_sim.traffic import Pauses, Response, Traffic
from rope_sim.traffic.expected import difference, expected, output_beats

__all__ = ["CLOCK_NS", "CoreBench", "Run", "check_all"]

CLOCK_NS = 10
_REPORT_CYCLES = 256  # Between reports of progress.


@dataclass(frozen=True)
class Run:
    """A response, and the cycle in which each beat of each stream was taken."""

    response: Response
    positions: NDArray[np.int64]
    inputs: NDArray[np.int64]
    outputs: NDArray[np.int64]

    @property
    def beats_per_cycle(self) -> float:
        """From the first output beat to the last."""
        return len(self.outputs) / int(self.outputs[-1] - self.outputs[0] + 1)


class CoreBench(PortDriver):
    """Drives a core that is the top module, with a scoreboard on its ports."""

    pause = PortDriver.set_pauses

    def __init__(self, dut: Any, config: CoreConfig, *, undefined: bool = True) -> None:
        super().__init__(config, Ports(config, dut), undefined=undefined)
        self.dut, self.scoreboard = dut, PortScoreboard(config, self.ports)
        Clock(dut.aclk, CLOCK_NS, "ns", impl="gpi").start(start_high=False)

    @property
    def status(self) -> frozenset[str]:
        return self.scoreboard.status

    async def receive(self, count: int) -> Run:
        """Have the scoreboard check ``count`` more beats. Cycles count from this call."""
        board = self.scoreboard
        began, streams = board.cycle, (board.positions, board.inputs, board.outputs)
        before = len(board.outputs)

        async def report() -> None:
            while True:
                await Timer(_REPORT_CYCLES * CLOCK_NS, "ns")
                print(PROGRESS, len(board.outputs) - before, count, flush=True)

        reporting = start_soon(report())
        await board.finish((before + count) // self.config.beats)
        reporting.cancel()
        print(PROGRESS, count, count, flush=True)
        self.output.clear()
        cycles = (np.array(stream.cycles, int) - began for stream in streams)
        response = Response(board.received(slice(before, None)), self.status)
        return Run(response, *(each[each > 0] for each in cycles))

    async def play(self, traffic: Traffic) -> Run:
        self.send_traffic(traffic)
        return await self.receive(output_beats(self.config, traffic.data))

    async def check(self, traffic: Traffic, config: CoreConfig | None = None) -> Run:
        """Play, and compare with what ``traffic`` gives from reset, on this core or ``config``.

        The scoreboard goes by what it saw at the ports, and this by what was meant to be sent.
        """
        run = await self.play(traffic)
        self.compare(run, expected(config or self.config, traffic))
        return run

    def compare(self, run: Run, want: Response) -> None:
        if fault := difference(self.config, run.response, want):
            raise AssertionError(fault)


async def check_all(
    dut: Any, config: CoreConfig, plays: Sequence[tuple[Traffic, Pauses]], undefined: bool = True
) -> list[Run]:
    """Play each traffic from reset, and compare the response with the model's."""
    bench, runs = CoreBench(dut, config, undefined=undefined), []
    for traffic, pauses in plays:
        await bench.reset()
        bench.pause(pauses)
        runs.append(await bench.check(traffic))
    return runs
