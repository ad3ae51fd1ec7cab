"""What many tests share: small cores, and the core's bench."""

import numpy as np
import pytest

from rope_hdl.config import CoreConfig
from rope_hdl.spec import Layout, Profile, RopeSpec
from rope_sim.bench.axi_bench import check_all
from rope_sim.bench.runner import run_bench
from rope_sim.simulators.emitted import core_file
from rope_sim.traffic import Pauses
from rope_sim.traffic.stimulus import mixed_traffic

BUSY = Pauses(positions=0.3, data=0.2, output=0.3, side=0.3)
# `make_config`'s options for a core with a static scale and both side streams.
EVERYTHING = {
    "data": "int32",
    "quantize": "static",
    "angles": "input",
    "qk_norm": True,
    "norm_eps": 100.0,
}
DYNAMIC = {"data": "bf16", "out_data": "fp8-e4m3", "quantize": "dynamic"}


def make_config(
    head_dim=8,
    *,
    rotary_dim=None,
    rotary_offset=0,
    layout="half",
    context=4096,
    heads=2,
    gains=(1.0,),
    pair_axes=(),
    sign=1,
    **options,
):
    """A core with one profile for each gain, every one with a base of its own."""
    pairs = (rotary_dim or head_dim) // 2
    profiles = tuple(
        Profile(
            name=f"profile_{n}",
            frequencies=tuple(sign * (1e4 / (n + 1)) ** (-i / pairs) for i in range(pairs)),
            gain=gain,
        )
        for n, gain in enumerate(gains)
    )
    spec = RopeSpec(
        head_dim=head_dim,
        rotary_offset=rotary_offset,
        layout=Layout(layout),
        profiles=profiles,
        pair_axes=pair_axes,
        context=context,
    )
    return CoreConfig(spec=spec, heads=heads, **options)


def case_id(options):
    """A test's id from `make_config`'s options."""
    return ",".join(f"{key}={value}".replace(" ", "") for key, value in options.items()) or "plain"


def slow(*values):
    """A case that only the slow suite runs."""
    return pytest.param(*values, marks=pytest.mark.slow)


def long(*values):
    """A case that is too long for CI."""
    return pytest.param(*values, marks=pytest.mark.long)


def rng(seed=0):
    return np.random.default_rng(seed)


def on_core(bench, config, *arguments, sources=None):
    """Await ``bench(dut, config, *arguments)`` on the core's emitted Verilog, or on ``sources``."""
    sources = sources or [core_file(config), *config.family.cell_models]
    return run_bench(bench, sources, config.name, config, *arguments)


def check(config, *traffics, pauses=None):
    """Hold the core to the model on each traffic from reset, under cocotb. Returns the runs."""
    return on_core(check_all, config, [(traffic, pauses or Pauses()) for traffic in traffics])


def mixed(config, beats=40, seed=0):
    return mixed_traffic(config, rng(seed), beats)
