"""Long random traffic through CXXRTL, with stalls, resets, bad positions and short vectors.

``python -m rope_sim.soak PAIRS [MODEL]`` runs it on every processor.
"""

import os
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from rope_hdl.config import CoreConfig
from rope_hdl.errors import CheckFailed
from rope_hdl.spec import load_model
from rope_sim.engines.compiled import CompiledCore, load
from rope_sim.traffic import Pauses, Response
from rope_sim.traffic.expected import difference, expected
from rope_sim.traffic.stimulus import mixed_traffic

__all__ = ["soak"]

_CHANCES = (0.0, 0.0, 0.0, 0.02, 0.1, 0.5)


def soak(
    config: CoreConfig, pairs: int, seed: int = 0, *, round_pairs: int = 1 << 17
) -> Counter[str]:
    """Compare at least ``pairs`` output pairs with the model, or raise `CheckFailed`.

    One core plays every round. Half the rounds first play other traffic and stop abruptly, so that
    the reset meets a busy core. Returns counts of pairs, rounds, such resets, and statuses.
    """
    core, rng = CompiledCore(config), np.random.default_rng(seed)
    counts: Counter[str] = Counter()
    while counts["pairs"] < pairs:
        vectors = int(rng.choice([1, 3, 2 * config.heads]))
        beats = max(4 * round_pairs // ((vectors + 1) * config.spec.head_dim), 1)
        for interrupted in [True, False] if rng.random() < 0.5 else [False]:
            traffic = mixed_traffic(config, rng, 16 if interrupted else beats, vectors=vectors)
            idle, gaps, stalls, side = rng.choice(_CHANCES, 4).tolist()
            pauses = Pauses(
                positions=idle, data=gaps, output=stalls, side=side, seed=counts["pairs"]
            )
            busy_cycles = 2 * len(traffic.data.last) * config.fold
            cycles = int(rng.integers(1, busy_cycles)) if interrupted else None
            try:
                got, want = core.play(traffic, pauses, cycles=cycles), expected(config, traffic)
                if interrupted:
                    want = Response(want.data.select(slice(len(got.data.last))), got.status)
                if fault := difference(config, got, want):
                    raise CheckFailed(fault)
            except CheckFailed as error:
                raise CheckFailed(f"seed {seed}, round {counts['rounds']}: {error}") from None
            counts.update(got.status)
            counts.update(pairs=got.data.elements.size // 2, resets=int(interrupted))
        counts["rounds"] += 1
    return counts


def _main(pairs: str, model: str = "gemma-3-27b") -> None:
    # With few vectors to a position, a core sized for many would mostly wait for cos and sin.
    spec = load_model(model).spec
    lanes = max(n for n in (1, 2, 4, 8, 16) if spec.head_dim % (2 * n) == 0)
    config, workers = CoreConfig(spec=spec, heads=4, lanes=lanes, user_bits=8), os.cpu_count() or 1
    load(config)
    start = time.monotonic()
    with ProcessPoolExecutor(workers) as pool:
        share = partial(soak, config, -(-int(float(pairs)) // workers))
        counts = sum(pool.map(share, range(workers)), Counter())
    print(f"{model}, {lanes} lanes: no mismatch and no hang in {time.monotonic() - start:.0f} s")
    for name, count in sorted(counts.items()):
        print(f"{count:>15,}  {name}")


if __name__ == "__main__":
    _main(*sys.argv[1:])
