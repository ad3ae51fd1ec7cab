"""A driver and a scoreboard for the user's own cocotb bench."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from rope_fpga.api.prediction import given_traffic
from rope_fpga.description.cores import CoreLike, as_core
from rope_fpga.tensors.operands import side_rows
from rope_hdl.errors import RopeError
from rope_sim.bench.driver import PortDriver
from rope_sim.bench.ports import Ports
from rope_sim.bench.scoreboard import PortScoreboard
from rope_sim.traffic import Pauses

__all__ = ["Driver", "Scoreboard"]


class Driver(PortDriver):
    """Drives ports like a core's in ``scope``, a cocotb handle of a module. You run the clock.

    ``names`` are ``clock``, ``reset`` and its active ``reset_level``, and the prefixes
    ``positions``, ``inputs``, ``outputs``, ``status`` and ``registers``, and ``angle`` and
    ``weight`` for a core with those streams. They default to the exported core's, and a prefix of
    ``None`` leaves those ports alone.
    """

    def __init__(self, core: CoreLike, scope: Any, *, undefined: bool = True, **names: Any) -> None:
        self._core = as_core(core)
        config = self._core.config
        super().__init__(config, Ports(config, scope, **names), undefined=undefined)

    def send(
        self,
        positions: Iterable[int] = (),
        x: ArrayLike = (),
        *,
        last: ArrayLike | None = None,
        user: ArrayLike | None = None,
        cos: ArrayLike | None = None,
        sin: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        """Queue beats on any of the input streams, given as to `predict`. It returns at once.

        ``cos`` and ``sin`` are ``[rows, pairs]``, and ``weights`` is ``[rows, head_dim]``, as the
        checkpoint stores them.
        """
        traffic = given_traffic(self.config, positions, x, last, user)
        self.send_traffic(traffic._replace(side=side_rows(self._core, cos, sin, weights)))

    def pause(
        self,
        positions: float = 0,
        inputs: float = 0,
        outputs: float = 0,
        *,
        side: float = 0,
        seed: int = 0,
    ) -> None:
        """Set the chance, in each cycle, that an input stream idles or that the output stalls.

        ``side`` is for the streams of angles and of weights.
        """
        if not all(0 <= chance <= 1 for chance in (positions, inputs, outputs, side)):
            raise RopeError("the chance of a pause must be from 0 to 1")
        self.set_pauses(
            Pauses(positions=positions, data=inputs, output=outputs, side=side, seed=seed)
        )


class Scoreboard(PortScoreboard):
    """Checks the core whose ports are in ``scope``, and drives nothing. ``names`` are `Driver`'s.

    Make it before the core's first beat or register write, and end the test with `finish`.
    """

    def __init__(self, core: CoreLike, scope: Any, **names: Any) -> None:
        config = as_core(core).config
        super().__init__(config, Ports(config, scope, **names))
