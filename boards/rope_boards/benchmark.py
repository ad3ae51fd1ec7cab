"""An exported core's speed and area on one chip."""

import os
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rope_boards import floorplan
from rope_boards.devices import Device
from rope_boards.harness import Harness
from rope_boards.place import Placement, place
from rope_hdl.config import CoreConfig, Target
from rope_hdl.cost import cost
from rope_hdl.errors import RopeError
from rope_hdl.synthesis import synthesise
from rope_hdl.verilog import to_verilog
from rope_sim.emitted import core_file
from rope_sim.simulate import simulate
from rope_sim.stimulus import safe_elements

__all__ = ["Measurement", "measure"]

# What nextpnr is asked for. It orders its effort by slack, so one figure serves every core.
_GOAL_MHZ = {Target.ECP5: 212, Target.ICE40: 70}
_TOKENS = 24  # Simulated, each at a random position.
_FEWER_VECTORS = (1, 8)


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """The figures of the seed with the median clock. Counts include the harness."""

    device: str
    mhz: float  # No more than the family's limit.
    pairs_per_cycle: float
    mpairs_per_second: float
    luts: int
    flip_flops: int
    dsps: int
    rams: int
    critical_path: str
    reported_mhz: dict[int, float]  # By seed, before the limit.
    pairs_per_cycle_by_vectors: dict[int, float]  # By how many vectors share a position.


def measure(
    config: CoreConfig, device: Device, seeds: Sequence[int], stage: Callable[[str], object]
) -> Measurement:
    """Simulate the core for its rate, and place and route it in `Harness` for its clock."""
    spec, needs = config.spec, cost(config)
    if needs.dsps > device.dsps or needs.rams > device.rams:
        raise RopeError(
            f"this core needs {needs.dsps} DSP and {needs.rams} RAM blocks, and the {device.name} "
            f"has {device.dsps} and {device.rams}: use fewer lanes, or a larger device"
        )
    stage("simulating")
    rates, rng = {}, np.random.default_rng(0)
    for vectors in sorted({spec.heads, *(n for n in _FEWER_VECTORS if n < spec.heads)}):
        x = safe_elements(config, rng, (_TOKENS, vectors, spec.head_dim))
        rates[vectors] = simulate(config, x=x).pairs_per_cycle

    with TemporaryDirectory() as name:
        folder, top = Path(name), f"{config.name}_harness"
        stage("synthesising")
        shutil.copy(core_file(config), folder / "core.v")
        (folder / "harness.v").write_text(to_verilog(Harness(config), top))
        synthesise(folder, device.target, top, "core.v", "harness.v")
        arguments = *device.arguments, "--freq", str(_GOAL_MHZ[device.target])
        arguments += floorplan.prepare(folder / "netlist.json", config, device)

        def placed(seed: int) -> Placement:
            return place(folder, device.target, "netlist.json", *arguments, seed=seed)

        stage("placing and routing")
        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            placements = list(pool.map(placed, seeds))
        finally:
            pool.shutdown(cancel_futures=True)

    reported = {placement.seed: min(placement.clocks.values()) for placement in placements}
    median = sorted(placements, key=lambda placement: reported[placement.seed])[
        (len(placements) - 1) // 2
    ]
    return Measurement(
        device=device.name,
        mhz=median.mhz,
        pairs_per_cycle=rates[spec.heads],
        mpairs_per_second=median.mhz * rates[spec.heads],
        luts=median.luts,
        flip_flops=median.flip_flops,
        dsps=median.dsps,
        rams=median.rams,
        critical_path=median.critical_path,
        reported_mhz=reported,
        pairs_per_cycle_by_vectors=rates,
    )
