"""Speed and area, by place and route."""

from collections.abc import Callable, Sequence
from typing import Any

from rope_boards.building.measurement import Measurement, measure
from rope_boards.catalog import find_device
from rope_fpga.description.cores import Core, CoreLike, as_core, core
from rope_hdl.errors import RopeError
from rope_hdl.families import find_family

__all__ = ["ROWS", "SEEDS", "bench", "standard_row"]

SEEDS = (1, 2, 3)
DEVICE = "ecp5-25f"

_PLAIN = {"head_dim": 128, "heads": 40, "layout": "interleaved", "context": 131_072}
_PLAIN_ICE40 = {**_PLAIN, "context": 65_536}
_LLAMA = {"model": "llama-3.1-8b"}
_STATIC = {**_LLAMA, "lanes": 4, "quantize": "static"}

# The published figures: each row's device, and its core's options.
ROWS: dict[str, tuple[str, dict[str, Any]]] = {
    "interleaved": (DEVICE, {**_PLAIN, "lanes": 4}),
    "half": (DEVICE, {**_LLAMA, "lanes": 4}),
    "bf16": (DEVICE, {**_LLAMA, "lanes": 4, "data": "bf16"}),
    "fp32": (DEVICE, {**_LLAMA, "lanes": 4, "data": "fp32"}),
    "int32-int8": (DEVICE, {**_STATIC, "data": "int32", "out_data": "int8"}),
    "bf16-fp8": (DEVICE, {**_STATIC, "data": "bf16", "out_data": "fp8-e4m3"}),
    "qk-norm": (DEVICE, {"model": "qwen3-0.6b", "lanes": 2, "data": "bf16", "qk_norm": True}),
    "8-lanes": (DEVICE, {**_LLAMA, "lanes": 8, "multipliers": 3}),
    "one-head": (DEVICE, {**_LLAMA, "lanes": 2, "heads": 1}),
    "16-lanes": (DEVICE, {**_PLAIN, "lanes": 16, "multipliers": 3, "dsps": 28}),
    "head-by-head": (DEVICE, {**_LLAMA, "lanes": 4, "heads": 1, "multipliers": 3, "dsps": 28}),
    "no-dsp": (DEVICE, {**_PLAIN, "lanes": 1, "multipliers": 3, "dsps": 0}),
    "folded": (DEVICE, {**_PLAIN, "lanes": 1, "fold": 4, "dsps": 1}),
    "up5k-interleaved": ("up5k", {**_PLAIN_ICE40, "lanes": 2}),
    "up5k-smollm2": ("up5k", {"model": "smollm2-135m", "lanes": 2}),
    "up5k-4-lanes": ("up5k", {**_PLAIN_ICE40, "lanes": 4, "multipliers": 3, "dsps": 8}),
    "hx8k": ("hx8k", {**_PLAIN_ICE40, "lanes": 2, "multipliers": 3, "dsps": 0}),
    "32-lanes": ("ecp5-85f", {**_LLAMA, "lanes": 32}),
}


def standard_row(name: str) -> tuple[Core, str]:
    """The core and the device of one of `ROWS`."""
    if name not in ROWS:
        raise RopeError(f"there is no row {name!r}; the rows are {', '.join(ROWS)}")
    device, options = ROWS[name]
    return core(**options), device


def bench(
    described: CoreLike,
    device: str = DEVICE,
    *,
    seeds: Sequence[int] = SEEDS,
    stage: Callable[[str], object] = lambda name: None,
) -> Measurement:
    """Place and route the exported core on ``device``, once for each seed, and simulate its rate.

    The device implies the target, and ``dsps=0`` if it has no DSP blocks. ``stage``
    is told what is under way.
    """
    if not seeds or min(seeds) < 1:
        raise RopeError("give at least one seed, each 1 or more")
    chip = find_device(device)
    measured = as_core(described).for_family(find_family(chip.target), device)
    if not chip.dsps and "dsps" not in measured.given:
        measured = measured.with_options(dsps=0)
    return measure(measured.config, chip, seeds, stage)
