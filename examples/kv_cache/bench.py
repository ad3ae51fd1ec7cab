"""Two layers of Qwen3, from the projections' int32 accumulators to int8 queries and KV cache.

One core normalises, rotates and quantises Q and K, and only quantises V. Each layer loads its own
weights, in order with its data. The script exports the core, and simulates it.

$ python examples/kv_cache/bench.py rope
"""

import sys
from itertools import product
from pathlib import Path
from typing import Any

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb_tools.runner import get_results, get_runner

import rope_fpga

STEP = 2.0**-16  # An accumulator n stands for n × STEP.
EPS, BASE, HEAD = 1e-6, 1e6, 128  # Qwen3's own.
HEADS = {"q": 2, "k": 1, "v": 1}  # An eighth of Qwen3-0.6B's, to keep the simulation short.
LAYERS, POSITIONS = 2, range(30_000, 30_003)

FORMATS = {"data": "int32", "out_data": "int8", "quantize": "static"}
CORE = rope_fpga.core("qwen3-0.6b", lanes=2, qk_norm=True, norm_eps=EPS / STEP**2, **FORMATS)


def norm_and_rope(x: Any, weight: Any) -> Any:
    """What Qwen3 does to Q and K, in float64. ``x`` is ``[tokens, heads, HEAD]``."""
    x = x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + EPS) * weight
    angles = np.outer(POSITIONS, BASE ** (-np.arange(0, HEAD, 2) / HEAD))[:, None]
    turned = (x[..., : HEAD // 2] + 1j * x[..., HEAD // 2 :]) * np.exp(1j * angles)
    return np.concatenate([turned.real, turned.imag], axis=-1)


@cocotb.test()
async def a_prompt_through_two_layers(dut: Any) -> None:
    driver, scoreboard = rope_fpga.Driver(CORE, dut), rope_fpga.Scoreboard(CORE, dut)
    Clock(dut.aclk, 10, "ns").start(start_high=False)
    await driver.reset()

    rng, wanted = np.random.default_rng(0), []
    for _, (name, heads) in product(range(LAYERS), HEADS.items()):
        sizes = 2.0 ** rng.integers(6, 20, (len(POSITIONS), heads, 1))  # The least feel eps.
        accumulators = np.rint(rng.normal(size=(len(POSITIONS), heads, HEAD)) * sizes)
        bypass = name == "v"
        weight = None if bypass else rng.normal(1, 2, HEAD).astype(np.float32)
        exact = accumulators * STEP if bypass else norm_and_rope(accumulators * STEP, weight)
        scale = 126 / np.abs(exact).max()  # Calibration would give this.
        beat = rope_fpga.position_beat(
            CORE,
            POSITIONS[0],
            heads,
            further=len(POSITIONS) - 1,
            bypass=bypass,
            scale=scale * STEP if bypass else scale,  # V has no norm to take STEP out.
            key_weights=name == "k",
            load_weights=not bypass,
        )
        driver.send([beat], accumulators, weights=weight)
        wanted.append((exact * scale).reshape(-1, HEAD))

    reference = np.concatenate(wanted)
    await scoreboard.finish(vectors=len(reference))
    worst = np.abs(scoreboard.received().elements.reshape(-1, HEAD) - reference).max()
    print(f"The {len(reference)} int8 vectors are within {worst:.3f} LSB of float64.")
    assert worst < 0.52 and not scoreboard.status  # Half an LSB is the rounding to int8.


if __name__ == "__main__":
    verilog, runner = rope_fpga.export(CORE, sys.argv[1])["verilog"], get_runner("icarus")
    runner.build(sources=[verilog], hdl_toplevel="rope_core", always=True)
    _, failures = get_results(runner.test(Path(__file__).stem, "rope_core"))
    sys.exit(failures)
