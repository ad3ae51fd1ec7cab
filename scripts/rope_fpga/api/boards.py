"""Bitstreams, and the boards that run them.

The gateware is imported only by the calls that need it, so that talking to a board starts quickly.
"""

import json
import warnings
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike

from rope_boards.building.choices import CHOSEN
from rope_boards.catalog import BOARDS, find_board
from rope_boards.hardware.board import Board
from rope_boards.host.board_driver import Driver
from rope_boards.host.link import Link, open_port
from rope_boards.protocol.frames import DEFAULT_BAUD, SLOWEST_BAUD, Status
from rope_boards.protocol.identity import Identity
from rope_fpga.description.cores import Core, CoreLike, as_core
from rope_fpga.outputs import atomic_folder
from rope_fpga.tensors.job import Job, Progress, TensorOptions
from rope_fpga.tensors.results import Result
from rope_hdl.config import Angles, CoreConfig
from rope_hdl.errors import CheckFailed, RopeError
from rope_hdl.families import find_family
from rope_hdl.spec.values import positive, whole
from rope_sim.model import Rotated

if TYPE_CHECKING:
    from rope_boards.building.bitstream import Request
    from rope_boards.host.emulator import Emulator

__all__ = [
    "BOARDS",
    "DEFAULT_BOARD",
    "Build",
    "Connection",
    "build",
    "connect",
    "emulate",
    "for_board",
]

DEFAULT_BOARD = "icebreaker"


@dataclass(frozen=True, kw_only=True)
class Build:
    """``core`` has the options that were chosen. ``facts`` is what the file ``report`` holds."""

    core: Core
    bitstream: Path
    report: Path
    facts: dict[str, Any]


def for_board(core: CoreLike, board: str = DEFAULT_BOARD, **options: Any) -> Core:
    """The core that `build` starts from: the fastest that may fit, with the board's target."""
    return next(_fitting(as_core(core), find_board(board), options))


def build(
    core: CoreLike,
    board: str = DEFAULT_BOARD,
    out: str | Path = "build",
    *,
    clock: float | None = None,
    baud: int = DEFAULT_BAUD,
    seed: int = 1,
    program: bool = False,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Build:
    """Write a bitstream for one of `BOARDS` to the folder ``out``, with its report.

    ``options`` change the core's. ``lanes``, ``dsps`` and ``fold``, where they are left open,
    are chosen for the fastest core that fits. ``clock`` is in MHz;
    left out, it is the fastest that the routed design and the chip's rating allow.
    ``progress`` is told of each step as it begins. Raises `RopeError` for a core that does not
    fit. Raises `CheckFailed` if timing or a check fails, and then removes any earlier bitstream for
    this board from ``out``.
    """
    from rope_boards.building.bitstream import Request
    from rope_boards.building.nextpnr import TooMuchLogic

    request = Request(board=find_board(board), clock=clock, baud=baud, seed=seed)
    report = progress or (lambda step: None)
    if program:
        request.board.loader.path()
    for fitted in _fitting(as_core(core), request.board, options):
        try:
            built = _build(fitted, request, Path(out).expanduser(), report)
            break
        except TooMuchLogic as error:
            refusal = error
    else:
        raise refusal
    if program:
        report(f"Loading it with {request.board.programmer}")
        request.board.loader.load(built.bitstream.parent, request.board.name)
    return built


def _fitting(core: Core, board: Board, options: dict[str, Any]) -> Iterator[Core]:
    from rope_boards.building.candidates import check_table, fitting_cores

    # A table comes last: one that is too large for any core is still refused in the board's terms.
    core = core.with_options(**options | {"angles": None} if "angles" in options else options)
    core = core.for_family(find_family(board.device.target), board.title)
    if not core.config.family.instantiated_cells:
        raise RopeError(
            f"a bitstream needs the {board.device.target} target, because nextpnr cannot time a "
            "generic core's multipliers; leave out --target"
        )
    if Angles.TABLE in (options.get("angles"), core.config.angles):
        check_table(core.config, board, core.given)
    core = core.with_options(angles=options["angles"]) if "angles" in options else core
    for config in fitting_cores(core.config, board, core.given):
        yield core.with_options(**{name: getattr(config, name) for name in CHOSEN})


def _build(core: Core, request: Request, out: Path, progress: Callable[[str], None]) -> Build:
    from rope_boards.building.bitstream import bitstream_files, make_bitstream

    files = [out / name for name in bitstream_files(request.board)]
    report, log = (out / f"{request.board.name}.{suffix}" for suffix in ("json", "log"))
    failure = None
    with atomic_folder(out) as staging:
        try:
            make_bitstream(core.config, request, staging, progress)
            facts = json.loads((staging / report.name).read_text())
        except CheckFailed as error:
            failure = error
            for stale in (*files, report, log):
                stale.unlink(missing_ok=True)
    if failure:
        where = f". There is no bitstream; nextpnr's log is {log}" * log.exists()
        raise CheckFailed(f"{failure}{where}")
    return Build(core=core, bitstream=files[0], report=report, facts=facts)


class Connection:
    """What `connect` returns. Close it, or use it in a ``with`` block."""

    def __init__(self, port: str, baud: int, timeout: float) -> None:
        self._port = open_port(port, baud)
        try:
            self._link = Link(self._port, timeout)
            self._driver = Driver(self._link)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._port.close()

    @property
    def resent(self) -> int:
        """How many frames had to be sent again."""
        return self._link.resent

    def info(self) -> dict[str, Any]:
        """The core that the board holds, and ``self_test``: passed, failed or stuck."""
        status = self._driver.status
        failure = "stuck" if Status.STUCK in status else "failed"
        verdict = "passed" if Status.PASSED in status else failure
        return {**asdict(self._driver.identity), "self_test": verdict}

    def self_test(self) -> None:
        """Run the self-test again. Raises `CheckFailed` unless it passes."""
        self._driver.self_test()

    def match(self, core: CoreLike, *, any_eps: bool = False) -> Core:
        """``core`` with the board's target. Raises `RopeError` if the board holds another.

        ``any_eps`` leaves the norm's eps to be checked by a run, whose inputs' scale may change it.
        """
        core, held = as_core(core), self._driver.identity
        core = core.for_family(find_family(held.target), "this board")
        excused = any_eps and core.config.qk_norm and held.norm_eps
        self._driver.check(replace(core.config, norm_eps=held.norm_eps) if excused else core.config)
        return core

    def run(
        self,
        core: CoreLike,
        x: ArrayLike,
        positions: ArrayLike | None = None,
        *,
        cos: ArrayLike | None = None,
        sin: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> Result:
        """As `rope_fpga.run`, with the same ``options``, but on the board."""
        matched = self.match(core, any_eps=True)
        job = Job(matched, x, positions, TensorOptions(**options), cos=cos, sin=sin, weight=weight)
        result = self.run_job(job, progress)
        for text in job.notes:
            warnings.warn(text, stacklevel=2)
        return result

    def run_job(self, job: Job, progress: Progress | None = None) -> Result:
        held = self._driver.identity
        if (context := Identity.of(job.config, held.board).context) > held.context:
            raise RopeError(
                f"these positions need --context {context}, and the board's core has "
                f"{held.context}: build it again with that, or use nearer positions"
            )

        def rotate(config: CoreConfig, *arguments: Any, **named: Any) -> Rotated:
            if config.norm_eps not in (job.config.norm_eps, held.norm_eps):
                raise RopeError(
                    f"these floats are scaled to {config.data}, which makes the norm's eps "
                    f"{config.norm_eps}, and the board's is {held.norm_eps}. Give integers, or a "
                    "--scale whose square times --norm-eps is the board's, or build it again with "
                    f"--norm-eps {config.norm_eps}"
                )
            return self._driver.rotate(config, *arguments, **named)

        return job.execute(rotate, progress)


def connect(port: str | Path, *, baud: int = DEFAULT_BAUD, timeout: float = 1.0) -> Connection:
    """Open a board's serial port, and ask what it holds.

    A request is sent again after ``timeout`` seconds without a reply. Raises `RopeError` if the
    port cannot be opened, and `CheckFailed` if no board answers.
    """
    return Connection(str(port), whole("--baud", baud, SLOWEST_BAUD), positive("timeout", timeout))


def emulate(core: CoreLike, board: str = DEFAULT_BOARD, **options: Any) -> Emulator:
    """Start an emulated board with the core that `build` would give it.

    Its ``port`` is for `connect`. Close it, or use it in a ``with`` block. It needs a C++ compiler.
    """
    from rope_boards.host.emulator import Emulator, SimulatedBoard
    from rope_hdl.gateware.core import RopeCore

    if not find_board(board).serial:
        serial = ", ".join(name for name, each in BOARDS.items() if each.serial)
        raise RopeError(f"{board} has no serial port to emulate; these have: {serial}")
    return Emulator(SimulatedBoard(RopeCore(for_board(core, board, **options).config), board))
