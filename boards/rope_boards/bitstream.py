"""A core's bitstream for a board, handed over only if it is right and meets timing."""

import json
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from math import isfinite
from pathlib import Path
from tempfile import TemporaryDirectory

from rope_boards import floorplan
from rope_boards.devices import CLOCK_LIMIT_MHZ
from rope_boards.flow import BITSTREAM_SUFFIX, CORE_CLOCK, Flow
from rope_boards.gateware.system import System
from rope_boards.gateware.top import Top
from rope_boards.gateware.uart import FEWEST_CYCLES
from rope_boards.identity import Identity
from rope_boards.place import Placement
from rope_boards.pll import ROUNDING_MHZ, PllSetting, fastest_setting, settings
from rope_boards.protocol import DEFAULT_BAUD, SLOWEST_BAUD
from rope_boards.table import Board
from rope_hdl.axi import RopeCore
from rope_hdl.config import CoreConfig, Target
from rope_hdl.errors import CheckFailed, RopeError
from rope_hdl.spec.values import finite, whole
from rope_sim.netlist import check_dsp_registers, check_netlist

__all__ = ["Report", "Request", "bitstream_files", "make_bitstream"]

# What nextpnr aims for when the clock is left open: a little more than it can reach.
_AIM_MHZ = {Target.ICE40: 75.0, Target.ECP5: CLOCK_LIMIT_MHZ[Target.ECP5]}
_LAST_SEED = 2**31 - 1
_BAUD_ERROR = 0.02
_BAUDS = (115_200, 230_400, 500_000, 1_000_000, 2_000_000, 3_000_000)


@dataclass(frozen=True, kw_only=True)
class Request:
    """The checked options of a build. With no ``clock``, it takes the fastest that meets timing."""

    board: Board
    clock: float | None = None
    baud: int = DEFAULT_BAUD
    seed: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", whole("--seed", self.seed, 0))
        object.__setattr__(self, "baud", whole("--baud", self.baud, SLOWEST_BAUD))
        if self.seed > _LAST_SEED:
            raise RopeError(f"--seed can be 0 to {_LAST_SEED:,}, not {self.seed:,}")
        fastest, *_, slowest = (each.mhz for each in settings(self.board))
        limit = CLOCK_LIMIT_MHZ[self.board.device.target]
        most = limit if isfinite(limit) else fastest
        if self.clock is not None and not slowest <= finite("--clock", self.clock) <= most:
            raise RopeError(
                f"--clock is in MHz, from {slowest:g} to {most:g} on the {self.board.title}, "
                f"not {self.clock:g}; leave it out for the fastest that meets timing"
            )
        if self.board.serial and not self._suits(self.baud):
            raise RopeError(
                f"the {self.board.title}'s {self.board.mhz:g} MHz clock cannot make {self.baud:,} "
                f"baud; it can make {', '.join(str(b) for b in _BAUDS if self._suits(b))}"
            )

    @property
    def bit_cycles(self) -> int | None:
        return round(self.board.mhz * 1e6 / self.baud) if self.board.serial else None

    @property
    def pll(self) -> PllSetting:
        """The setting to route for."""
        setting = fastest_setting(self.board, self.clock or _AIM_MHZ[self.board.device.target])
        assert setting
        return setting

    def _suits(self, baud: int) -> bool:
        cycles = self.board.mhz * 1e6 / baud
        return round(cycles) >= FEWEST_CYCLES and abs(round(cycles) / cycles - 1) <= _BAUD_ERROR


@dataclass(frozen=True, kw_only=True)
class Report:
    """``limit_mhz`` is what nextpnr says the core's clock could be, and ``link_limit_mhz`` the
    same for the oscillator's. ``utilisation`` gives what is used and what there is."""

    board: str
    core: Identity
    meets_timing: bool
    clock_mhz: float
    limit_mhz: float
    link_limit_mhz: float
    critical_path: str
    baud: int | None
    seed: int
    utilisation: dict[str, tuple[int, int]]
    flip_flops: int


def bitstream_files(board: Board) -> list[str]:
    """The bitstream's name, and those of any other files that the board's programmer reads."""
    more = [".svf", "-openocd.cfg"] if board.programmer == "openocd" else []
    return [board.name + suffix for suffix in (BITSTREAM_SUFFIX[board.device.target], *more)]


def make_bitstream(
    config: CoreConfig, request: Request, out: Path, progress: Callable[[str], None]
) -> Report:
    """Write `bitstream_files`, the report and nextpnr's log to ``out``, or raise `CheckFailed`.

    After missed timing, ``out`` has the report and the log alone.
    """
    board = request.board
    system = System(
        RopeCore(config), board=board.name, link_hz=board.mhz * 1e6, bit_cycles=request.bit_cycles
    )
    with TemporaryDirectory(prefix="rope-fpga-") as name, ThreadPoolExecutor(1) as beside:
        progress(f"Synthesising --lanes {config.lanes} for the {board.title}")
        work = Path(name)
        flow = Flow(Top(system, board, request.pll), board, work, request.seed)
        # Only now, because Amaranth must not elaborate in two threads at once.
        checked = beside.submit(check_netlist, config, config.target)
        flow.synthesise()
        if config.target is Target.ICE40:
            check_dsp_registers(work / "top.json")

        progress("Placing and routing")
        try:
            placed = flow.route(*floorplan.prepare(work / "top.json", config, board.device))
        finally:
            if flow.log.exists():
                shutil.copy(flow.log, out / f"{board.name}.log")
        pll, report = _judge(config, request, placed)
        (out / f"{board.name}.json").write_text(json.dumps(asdict(report), indent=2) + "\n")
        if not report.meets_timing:
            raise CheckFailed(_missed(request, report))

        progress(f"Packing the bitstream for {pll.mhz:.1f} MHz")
        if pll != request.pll:
            flow.retune(pll)
        flow.pack()
        if not checked.done():
            progress("Checking the synthesised core against the model")
        checked.result()
        for file in bitstream_files(board):
            shutil.copy(work / file.replace(board.name, "top"), out / file)
    return report


def _judge(config: CoreConfig, request: Request, placed: Placement) -> tuple[PllSetting, Report]:
    board, device, fast = request.board, request.board.device, 1 + request.board.tolerance
    limit = placed.clocks[CORE_CLOCK]
    link_limit = min(mhz for name, mhz in placed.clocks.items() if name != CORE_CLOCK)
    pll = (None if request.clock else fastest_setting(board, limit / fast)) or request.pll
    return pll, Report(
        board=board.name,
        core=Identity.of(config, board.name),
        meets_timing=pll.mhz * fast <= limit + ROUNDING_MHZ and board.mhz * fast <= link_limit,
        clock_mhz=pll.mhz,
        limit_mhz=limit,
        link_limit_mhz=link_limit,
        critical_path=placed.critical_path,
        baud=request.baud if board.serial else None,
        seed=request.seed,
        utilisation={
            "luts": (placed.luts, device.luts),
            "dsps": (placed.dsps, device.dsps),
            "rams": (placed.rams, device.rams),
        },
        flip_flops=placed.flip_flops,
    )


def _missed(request: Request, report: Report) -> str:
    board = request.board
    if report.link_limit_mhz < board.mhz * (1 + board.tolerance):
        return (
            f"timing is not met: the link reaches {report.link_limit_mhz:.1f} MHz, and the "
            f"oscillator gives {board.mhz:g}. Try another --seed"
        )
    margin = f", which may run {board.tolerance:.0%} fast" if board.tolerance else ""
    return (
        f"timing is not met: the design reaches {report.limit_mhz:.1f} MHz, and the clock is "
        f"{report.clock_mhz:.1f}{margin}. Lower --clock, leave it out, or try another --seed"
    )
