"""Rotate Q and K on the simulated Verilog, and see that attention depends only on distance."""

import numpy as np

import rope_fpga

core = rope_fpga.core("smollm2-135m")
q, k = np.random.default_rng(0).normal(size=(2, 6, 1, 64))  # Each is [tokens, heads, head_dim].


def scores(start: int, engine: str) -> np.ndarray:
    """Floats are scaled for the int16 core, and come back as float32."""
    turned = rope_fpga.run(core, np.stack([q, k]), start=start, engine=engine)
    return turned[0, :, 0] @ turned[1, :, 0].T


exact = scores(0, "reference")
for start in (0, 8000):
    error = np.abs(scores(start, "icarus") - exact).max()
    print(f"From position {start}: scores of up to {np.abs(exact).max():.1f} are {error:.5f} off")
    assert error < 0.01
