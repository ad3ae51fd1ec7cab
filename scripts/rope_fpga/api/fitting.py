"""Choosing a core for a device and a rate."""

import gc
import operator
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rope_fpga.bundle.provenance import export_words
from rope_fpga.description import Facts
from rope_fpga.description.core_variants import candidates
from rope_fpga.description.cores import Core, CoreLike, as_core
from rope_fpga.description.sizing import Sizing
from rope_fpga.description.sizing_report import shortage
from rope_hdl.config import CoreConfig
from rope_hdl.errors import RopeError
from rope_hdl.spec.values import positive, whole

__all__ = ["fit"]


_SEARCHED = ("lanes", "fold", "multipliers", "dsps", "heads")
_SAME_LUTS = 1.03  # A core that saves less than this has no advantage.


def fit(
    core: CoreLike,
    device: str,
    tokens_per_second: float | None = None,
    *,
    luts: int | None = None,
    clock: float | None = None,
    layers: int | None = None,
    vectors: int | None = None,
    plot: str | Path | None = None,
) -> Facts:
    """The variants of ``core`` that are worth having on ``device``, as plain values for JSON.

    ``cores`` lists them, slowest first. ``recommended`` is the smallest that reaches
    ``tokens_per_second``, or None. Each one's ``options`` are for `Core.with_options`.

    Options that ``core`` was given are kept, but its ``dsps`` is a limit, as ``luts`` is. ``clock``
    is in MHz. ``layers``, and the ``vectors`` in each, replace the model's. ``plot`` names an image
    to write. Raises `RopeError` if no core fits.
    """
    sizing = Sizing(as_core(core), device, clock=clock, layers=layers, vectors=vectors)
    core, workload, capacity = sizing.core, sizing.workload, sizing.capacity
    rate, cycles = tokens_per_second, None
    if not workload.vectors:
        raise RopeError(str(workload.missing))
    if rate is not None:
        rate = positive("--tokens-per-second", rate)
        cycles = sizing.mhz and sizing.mhz * 1e6 / rate // 1 / workload.vectors
    most_luts = capacity["luts"] if luts is None else min(whole("--luts", luts), capacity["luts"])
    budget = core.config.dsps
    most_dsps = capacity["dsps"] if budget is None else min(budget, capacity["dsps"])

    configs = candidates(
        core.config, core.given, workload, dsps=most_dsps, luts=most_luts, vector_cycles=cycles
    )
    with _without_collection():
        tried = [_choice(core, config) | sizing.estimate(config) for config in configs]
    cores = _front([each for each in tried if each["fits"] and each["luts"] <= most_luts])
    if not cores:
        raise _nothing_fits(tried, sizing.facts["device"], most_luts)
    fast = [each for each in cores if rate and (each["tokens_per_second"] or 0) >= rate]
    facts = {
        "model": core.config.spec.name,
        **sizing.facts,
        "limits": {"luts": most_luts, "dsps": most_dsps},
        "tokens_per_second": rate,
        "cores": cores,
        "recommended": min(fast, key=lambda each: (each["share"], each["luts"]), default=None),
    }
    if plot is not None:
        from rope_fpga.api.fit_plot import write_plot  # Matplotlib is slow to load.

        write_plot(facts, plot)
    return facts


@contextmanager
def _without_collection() -> Iterator[None]:
    """The estimator keeps nearly all that it makes, so looking for garbage only takes time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def _choice(core: Core, config: CoreConfig) -> Facts:
    """The options that turn ``core`` into ``config``, and the command that exports it."""
    options = {"target": config.target} | {name: getattr(config, name) for name in _SEARCHED}
    described = core.model.options
    if config.heads != core.config.heads:
        described = replace(described, heads=config.heads)
    words = export_words(str(core.source or ""), described, config)
    return {"options": options, "command": shlex.join([*words, "--out", config.name])}


def _front(cores: list[Facts]) -> list[Facts]:
    """Those for which no other is as fast with no more LUTs, DSP blocks and RAM blocks."""

    def costs(core: Facts) -> tuple[float, int, int, int]:
        return (
            core["cycles_per_token"] / (core["mhz"] or 1),
            core["dsps"],
            core["rams"],
            core["luts"],
        )

    kept: list[Facts] = []
    for core in sorted(cores, key=costs):
        bounds = (*costs(core)[:-1], core["luts"] * _SAME_LUTS)
        if not any(all(map(operator.le, costs(other), bounds, strict=True)) for other in kept):
            kept.append(core)
    return sorted(kept, key=lambda core: (-costs(core)[0], costs(core)))


def _nothing_fits(tried: list[Facts], device: Facts, luts: int) -> RopeError:
    cause = f"every core needs more than {luts:,} {device['lut_unit']}"
    if small := [each for each in tried if each["luts"] <= luts]:
        best = min(small, key=lambda each: each["share"])
        cause = f"the smallest core needs {shortage(best, device)}"
    elif tried:
        cause += f", and the smallest about {min(each['luts'] for each in tried):,}"
    return RopeError(
        f"no core with these options fits the {device['name']}: {cause}. Raise a limit, leave "
        "options out, or use a larger device"
    )
