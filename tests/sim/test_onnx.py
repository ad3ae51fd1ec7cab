"""ONNX's own cases for its RotaryEmbedding operator, on the Verilog of FP32 cores."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from onnx.backend.test.case import node
from onnx.backend.test.case.node import rotaryembedding  # noqa: F401  It makes the cases.
from onnx.helper import get_attribute_value

from rope_sim import engines
from rope_sim.model import Operands
from rope_sim.model.accuracy import tolerances
from tests.support import make_config

MANUAL = Path(__file__).parents[2] / "docs" / "verification.md"
# The public `collect_testcases` gives the same list, but first runs every other operator's cases.
CASES = {
    case.name: case
    for case in node._NodeTestCases
    if [step.op_type for step in case.model.graph.node] == ["RotaryEmbedding"]
}


def translated(case):
    """A case's core, then its x and expected y as [tokens, heads, head_dim], and cos and sin."""
    options = {a.name: get_attribute_value(a) for a in case.model.graph.node[0].attribute}
    (((x, cos, sin, *ids), (y,)),) = case.data_sets
    cos, sin = (cache[ids[0]] if ids else cache for cache in (cos, sin))
    cos, sin = (rows.reshape(-1, rows.shape[-1]) for rows in (cos, sin))
    heads = options.get("num_heads", x.shape[1])
    x, y = ((t if t.ndim == 3 else t.swapaxes(1, 2)).reshape(len(cos), heads, -1) for t in (x, y))
    config = make_config(
        x.shape[2],
        rotary_dim=options.get("rotary_embedding_dim"),
        layout="interleaved" if options.get("interleaved") else "half",
        heads=heads,
        data="fp32",
        angles="input",
    )
    return config, x, y, cos, sin


@pytest.fixture(scope="module")
def results():
    """Each case's outputs, expected outputs and bound. Cases of one core share a simulation."""
    by_core, done = defaultdict(dict), {}
    for name, case in CASES.items():
        config, *arrays = translated(case)
        by_core[config][name] = arrays
    for config, cases in by_core.items():
        x, expected, cos, sin = map(np.concatenate, zip(*cases.values(), strict=True))
        call = config, x, np.zeros(len(x), int), 0, Operands(cos=cos, sin=sin)
        arrays = engines.rotate(*call, engine="icarus").values, expected, tolerances(*call)
        ends = np.cumsum([len(each[0]) for each in cases.values()])[:-1]
        done |= zip(cases, zip(*(np.split(a, ends) for a in arrays), strict=True), strict=True)
    return done


@pytest.mark.slow
def test_all_eight_cases_are_within_the_guaranteed_bound(results):
    assert len(results) == 8
    for name, (y, expected, bound) in results.items():
        assert (np.abs(y - expected) <= bound).all(), name
        assert bound.max() < 2e-4, name


@pytest.mark.slow
def test_the_manual_says_how_many_elements_meet_onnxs_own_tolerance(results):
    close = np.concatenate(
        [
            np.isclose(y, expected, CASES[name].rtol, CASES[name].atol).ravel()
            for name, (y, expected, _) in results.items()
        ]
    )
    stated = f"{close.sum():,} of their {close.size:,} elements ({close.mean():.1%})"
    assert stated in re.sub(r"\s+", " ", MANUAL.read_text())
