"""A core's bitstream for a board, handed over only if it is right and meets timing."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from rope_boards.building.choices import chosen_options
from rope_boards.building.nextpnr import Placement
from rope_boards.building.routed_check import check_routed
from rope_boards.building.timing_closure import TimingResult, close_timing
from rope_boards.building.toolchain import Toolchain
from rope_boards.families import find_backend
from rope_boards.gateware.buffer import BlockRamBuffer
from rope_boards.gateware.system import System
from rope_boards.gateware.uart import FEWEST_CYCLES
from rope_boards.hardware.board import Board
from rope_boards.hardware.pll import ROUNDING_MHZ, PllSetting
from rope_boards.protocol.frames import DEFAULT_BAUD, SLOWEST_BAUD
from rope_boards.protocol.identity import Identity
from rope_hdl.config import CoreConfig
from rope_hdl.errors import CheckFailed, RopeError
from rope_hdl.gateware.core import RopeCore
from rope_hdl.spec.values import finite, whole

__all__ = ["Report", "Request", "bitstream_files", "make_bitstream", "make_system"]

_LAST_SEED = 2**31 - 1
_BAUD_ERROR = 0.02
_BAUDS = (115_200, 230_400, 500_000, 1_000_000, 2_000_000, 3_000_000)


@dataclass(frozen=True, kw_only=True)
class Request:
    """The checked options of a build. With no ``clock``, it takes the fastest that meets timing
    and the chip's rating."""

    board: Board
    clock: float | None = None
    baud: int = DEFAULT_BAUD
    seed: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", whole("--seed", self.seed, 0))
        object.__setattr__(self, "baud", whole("--baud", self.baud, SLOWEST_BAUD))
        if self.seed > _LAST_SEED:
            raise RopeError(f"--seed can be 0 to {_LAST_SEED:,}, not {self.seed:,}")
        fastest, *_, slowest = (each.mhz for each in self.board.pll_settings())
        if self.clock is not None and not slowest <= finite("--clock", self.clock) <= fastest:
            raise RopeError(
                f"--clock is in MHz, from {slowest:g} to {fastest:g} on the {self.board.title}, "
                f"not {self.clock:g}; leave it out for the fastest that meets timing"
            )
        if self.board.serial and not self._suits(self.baud):
            raise RopeError(
                f"the {self.board.title}'s {self.board.mhz:g} MHz clock and its USB adapter cannot "
                f"make {self.baud:,} baud; they can make "
                f"{', '.join(str(b) for b in _BAUDS if self._suits(b))}"
            )

    @property
    def bit_cycles(self) -> int | None:
        return round(self.board.mhz * 1e6 / self.baud) if self.board.serial else None

    @property
    def pll(self) -> PllSetting:
        """The setting to route for."""
        setting = self.board.fastest_pll(self.clock or self.board.rated_mhz)
        assert setting
        return setting

    def _suits(self, baud: int) -> bool:
        """Whether both ends of the line come near ``baud``, and near each other."""
        cycles = round(self.board.mhz * 1e6 / baud)
        if cycles < FEWEST_CYCLES:
            return False
        ours = self.board.mhz * 1e6 / cycles
        rates = baud, self.board.adapter_baud(baud)
        return all(abs(rate / ours - 1) <= _BAUD_ERROR for rate in rates)


@dataclass(frozen=True, kw_only=True)
class Report:
    """``limit_mhz`` is the fastest that the routed paths allow the core's clock to be, and
    ``link_limit_mhz`` the same for the oscillator's. ``within_rating`` compares the clock, with the
    oscillator's tolerance, to ``rated_mhz``. ``utilisation`` gives what is used and what there is.
    """

    board: str
    core: Identity
    dsps: int | None  # The identity holds neither this budget nor the fold.
    fold: int
    meets_timing: bool
    clock_mhz: float
    limit_mhz: float
    rated_mhz: float
    within_rating: bool
    link_limit_mhz: float
    crossing_ns: dict[str, float]
    critical_path: str
    baud: int | None
    seed: int
    utilisation: dict[str, tuple[int, int]]
    flip_flops: int


def bitstream_files(board: Board) -> list[str]:
    """The bitstream's name, and those of any other files that the board's programmer reads."""
    packed = find_backend(board.device.target).tools.packed_suffix
    more = (suffix for suffix, _ in board.loader.files)
    return [board.name + suffix for suffix in (packed, *more)]


def make_system(config: CoreConfig, request: Request) -> System:
    board = request.board
    spare = board.device.spare_ram and find_backend(board.device.target).spare_ram
    return System(
        RopeCore(config),
        board=board.name,
        link_hz=board.mhz * 1e6,
        bit_cycles=request.bit_cycles,
        buffer=spare or partial(BlockRamBuffer, config.family),
    )


def make_bitstream(
    config: CoreConfig, request: Request, out: Path, progress: Callable[[str], None]
) -> Report:
    """Write `bitstream_files`, the report and nextpnr's log to ``out``, or raise `CheckFailed`.

    After missed timing, ``out`` has the report and the log alone.
    """
    board, backend = request.board, find_backend(request.board.device.target)
    with TemporaryDirectory(prefix="rope-fpga-") as name:
        progress(f"Synthesising {chosen_options(config)} for the {board.title}")
        work = Path(name)
        # A core that converts is large, and synthesis finds hundreds of enables and resets in it.
        system, crowded = make_system(config, request), not config.conversion.direct
        tools = Toolchain(system, board, request.pll, work, request.seed, crowded=crowded)
        tools.synthesise()

        progress("Placing and routing")
        try:
            placed = tools.route(*backend.floorplan(work / "top.json", config, board.device))
        finally:
            if tools.log.exists():
                shutil.copy(tools.log, out / f"{board.name}.log")
        timing = close_timing(board, placed, request.pll, choose=request.clock is None)
        pll, report = timing.pll, _report(config, request, placed, timing)
        (out / f"{board.name}.json").write_text(json.dumps(asdict(report), indent=2) + "\n")
        if timing.fault:
            raise CheckFailed(f"timing is not met: {timing.fault}")

        progress(f"Packing the bitstream for {pll.mhz:.1f} MHz")
        if pll != request.pll:
            tools.retune(pll)
        tools.pack()
        progress("Simulating the routed design against the model")
        check_routed(work, config, board, expected_mhz=pll.mhz)
        board.loader.finish(tools.bitstream)
        for file in bitstream_files(board):
            shutil.copy(work / file.replace(board.name, "top"), out / file)
    return report


def _report(
    config: CoreConfig, request: Request, placed: Placement, timing: TimingResult
) -> Report:
    board, device = request.board, request.board.device
    return Report(
        board=board.name,
        core=Identity.of(config, board.name),
        dsps=config.dsps,
        fold=config.fold,
        meets_timing=not timing.fault,
        clock_mhz=timing.pll.mhz,
        limit_mhz=timing.limit_mhz,
        rated_mhz=device.rating.mhz,
        within_rating=timing.pll.mhz <= board.rated_mhz + ROUNDING_MHZ,
        link_limit_mhz=timing.link_limit_mhz,
        crossing_ns=timing.crossing_ns,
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
