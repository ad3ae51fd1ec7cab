"""The original Transformer's position encoding, from a RoPE core.

Turning the pair (0, 1) backwards by an angle gives (sin, cos), so a vector of such pairs comes out
as ``PE[position, 2i] = sin(position / 10000^(2i / width))``, with the cosine beside it.
"""

import numpy as np

import rope_fpga

POSITIONS, WIDTH, ONE = 50, 16, 1 << 14

core = rope_fpga.core(head_dim=WIDTH, base=10_000, layout="interleaved", reverse=True)
units = np.tile([0, ONE], (POSITIONS, WIDTH // 2))
encoding = rope_fpga.run(core, units) / ONE

angles = np.outer(np.arange(POSITIONS), 10_000.0 ** (-np.arange(0, WIDTH, 2) / WIDTH))
textbook = np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(POSITIONS, WIDTH)
error = np.abs(encoding - textbook).max()
print(encoding[:4, :6].round(4))
print(f"The worst of {encoding.size} values is {error:.1e} off")
assert error <= rope_fpga.info(core)["accuracy"]["error_bound"] / ONE
