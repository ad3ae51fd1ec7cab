"""The tools' steps from a board's top level to its bitstream, in one folder."""

import json
from pathlib import Path

from rope_boards.building.nextpnr import Placement, place
from rope_boards.families import find_backend
from rope_boards.gateware.system import SLOW_PARTS, System
from rope_boards.hardware.board import Board
from rope_boards.hardware.pll import PllSetting
from rope_hdl.families import find_family
from rope_hdl.tools.yowasp import run_tool, yosys

__all__ = ["CORE_CLOCK", "LINK_CLOCK", "Toolchain"]

CORE_CLOCK, LINK_CLOCK = "clk", "link_clk"


class Toolchain:
    """Builds ``system`` for ``board``, with its PLL set to ``pll``.

    The files in ``folder`` are named ``top``, but for nextpnr's ``log`` and ``routed.json``.
    amaranth-boards gives the pin constraints, and the options of nextpnr and of the packer.
    A ``crowded`` design may have more clock enables and resets than the chip's tiles can take.
    """

    def __init__(
        self,
        system: System,
        board: Board,
        pll: PllSetting,
        folder: Path,
        seed: int,
        *,
        crowded: bool = False,
    ) -> None:
        self._board, self._target = board, board.device.target
        self._folder, self._seed, self.log = folder, seed, folder / f"place-{seed}.log"
        self._crowded = crowded or board.device.small
        self._backend = find_backend(self._target)
        self.bitstream = folder / f"top{self._backend.tools.packed_suffix}"
        top = self._backend.top(system, board, pll)
        plan = board.new_platform().prepare(top, "top", emit_src=False)
        plan.extract(folder)
        _, nextpnr, self._packer, *_ = json.loads(plan.files["build_top.json"])["commands"]
        # nextpnr --quiet --log FILE CHIP... --json FILE --pcf|--lpf FILE --asc|--textcfg FILE
        self._chip = nextpnr[nextpnr.index("--log") + 2 : nextpnr.index("--json")]
        self._pins, self._output = nextpnr[-4:-2], nextpnr[-2:]

    def synthesise(self) -> None:
        """ABC lets every path in a module grow as long as the longest, to save area. So the slow
        parts stay modules of their own until it has run, or they would slow the core."""
        slow = " ".join(f"top.system.{part}" for part in SLOW_PARTS)
        script = f"{find_family(self._target).synthesis} -top top"
        if self._crowded and (extra := self._board.device.fewer_control_sets):
            script = f"{script} -run :map_ffs; {extra}; {script} -run map_ffs:"
        steps = (
            "read_rtlil top.il",
            f"setattr -mod -set keep_hierarchy 1 {slow}",
            script,
            f"setattr -mod -unset keep_hierarchy {slow}",
            "flatten -noscopeinfo",
            "hierarchy -top top",
            "write_json top.json",
        )
        yosys("; ".join(steps), cwd=self._folder)

    def route(self, *options: str) -> Placement:
        """The critical path is `CORE_CLOCK`'s. The other clock is the oscillator."""
        arguments = (*self._chip, *self._pins, *options, *self._output, "--write", "routed.json")
        return place(self._folder, self._board.device, "top.json", *arguments, seed=self._seed)

    def retune(self, pll: PllSetting) -> None:
        """Give the routed design's PLL other dividers. No cell or wire moves."""
        routed = self._folder / "routed.json"
        design = json.loads(routed.read_bytes())
        (module,) = design["modules"].values()
        (cell,) = (c for c in module["cells"].values() if c["type"] == self._backend.cells.pll)
        for name, (value, width) in pll.parameters.items():
            cell["parameters"][name] = f"{value:0{width}b}"
        routed.write_text(json.dumps(design))
        self._backend.retune(self._folder / self._output[-1], pll, self._chip)

    def pack(self) -> None:
        run_tool(*self._packer, cwd=self._folder)
