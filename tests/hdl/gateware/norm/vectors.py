"""Cores with a norm, and inputs that reach every corner of its arithmetic."""

import numpy as np

from tests.support import make_config


def norm_config(**options):
    return make_config(**{"qk_norm": True, "norm_eps": 1e-6, **options})


def finite_vectors(config, random, count):
    """Vectors of every size, many near the root of eps, and one in eight of zeros."""
    fmt, shape = config.input_format, (count, config.spec.head_dim)
    lowest, highest = fmt.exponents[0], fmt.exponents[-1]
    near_eps = np.log2(config.norm_eps) / 2 + random.uniform(-3, 16, count)
    choices = [near_eps, random.uniform(lowest, highest, count), [highest + 1] * count]
    octaves = np.choose(random.choice(3, count, p=[0.4, 0.5, 0.1]), choices)
    spread = random.choice([0, 4, 16, highest - lowest], (count, 1)) * random.random(shape)
    x = random.standard_normal(shape) * 2 ** (octaves.clip(lowest + 2)[:, None] - spread)
    x[1::8] = 0
    return x.clip(fmt.lowest, fmt.largest).astype(fmt.dtype)


def finite_weights(random, count, head_dim):
    """Rows of FP32 numbers of all sizes, among them zeros, subnormals and the largest."""
    single, shape = np.finfo(np.float32), (count, head_dim)
    rows = random.uniform(-2, 2, shape) * 2.0 ** random.integers(-150, 127, shape)
    corners = random.choice([0, -0.0, 1, single.max, -single.smallest_subnormal], shape)
    return np.where(random.random(shape) < 0.2, corners, rows).astype(np.float32)
