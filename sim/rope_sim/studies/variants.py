"""Which cores the precision sweep takes, and running them side by side."""

import os
import threading
from collections.abc import Collection
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from rope_hdl.config import Angles, CoreConfig
from rope_hdl.errors import RopeError
from rope_hdl.formats import Coefficients
from rope_sim.engines import Progress
from rope_sim.studies.measure import Row, measure_core, measure_float_angle, stimulus

__all__ = ["ADVISED_BITS", "ADVISED_STEP", "SWEPT", "Sweep", "run_sweep", "variants"]

SWEPT = ("angles", "coefficients", "angle_bits")

ADVISED_STEP = 0.01  # Radians: the usual advice for an INT8 table is to stay under it.
ADVISED_BITS = (9, 10)  # The widths whose steps lie on either side of it.

_TABLE_BITS = 208 * 18 * 1024  # All the block RAM of the largest ECP5.
_MAX_THREADS = 8


@dataclass(frozen=True, kw_only=True)
class Sweep:
    model: str
    profile: str
    context: int
    unit: str  # The errors' unit, such as LSB or ULP.
    beyond_half_step: bool = False  # Whether errors leave out the outputs' own rounding.
    rows: tuple[Row, ...]


def variants(
    config: CoreConfig, held: Collection[str] = (), table_context: int | None = None
) -> list[CoreConfig]:
    """``config`` in every format and source, and then with coarser angles.

    The options named in ``held`` keep their values. Tables cover ``table_context`` positions: by
    default the most, in a power of two, that an FPGA could hold in every format.
    """
    if config.angles is Angles.INPUT:
        raise RopeError(
            "the sweep compares the core's own sources of cos and sin, and --angles input has none"
        )
    choices: list[tuple[Any, ...]] = [*product([Angles.PHASE, Angles.TABLE], Coefficients, [None])]
    choices += product([Angles.PHASE], [Coefficients.FIXED], range(6, 17))
    choices += product([Angles.TABLE], [Coefficients.INT8], range(8, 12))
    short = replace(config.spec, context=table_context or _fitting_context(config))

    def variant(choice: tuple[Any, ...]) -> CoreConfig:
        options = dict(zip(SWEPT, choice, strict=True))
        options |= {name: getattr(config, name) for name in held}
        spec = short if options["angles"] is Angles.TABLE else config.spec
        return replace(config, spec=spec, **options)

    return list(dict.fromkeys(map(variant, choices)))


def _fitting_context(config: CoreConfig) -> int:
    widest = replace(config, angles=Angles.PHASE, coefficients=Coefficients.FIXED)
    fitting = max(_TABLE_BITS * config.spec.context // widest.arithmetic.table_bits, 1)
    return config.spec.context if fitting >= config.spec.context else 1 << fitting.bit_length() - 1


def run_sweep(
    config: CoreConfig,
    cores: list[CoreConfig],
    *,
    profile: int,
    tokens: int,
    seed: int,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> tuple[Row, ...]:
    """A row for each of ``cores``, then those for float angles over the context of ``config``."""
    stopping = threading.Event()

    def keep_going(done: int, total: int) -> None:
        if stopping.is_set():
            raise CancelledError  # It ends the simulator.

    def measure(core: CoreConfig) -> Row:
        given = stimulus(core, tokens, seed)
        return measure_core(core, given, profile, config.spec.context, keep_going)

    # Threads are enough, as Yosys and the simulator are processes of their own.
    pool = ThreadPoolExecutor(jobs or min(os.cpu_count() or 1, _MAX_THREADS))
    try:
        running = [pool.submit(measure, core) for core in cores]
        for done, future in enumerate(as_completed(running), 1):
            future.result()
            if progress:
                progress(done, len(running))
    finally:
        stopping.set()
        pool.shutdown(cancel_futures=True)

    plain = replace(config, angles=Angles.PHASE)
    given = stimulus(plain, tokens, seed)
    floats = (
        measure_float_angle(plain, given, profile, kind, reduced=reduced)
        for reduced, kind in product((False, True), ("fp16", "bf16"))
    )
    return (*(future.result() for future in running), *floats)
