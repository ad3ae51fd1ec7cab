"""Real models' configs through ``rope-fpga run``, against vectors from their own code."""

import numpy as np
import pytest

from tests.hdl.spec.model_cases import CASES, VECTORS, expecting

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("name", "case"), VECTORS)
def test_the_simulated_verilog_gives_the_model_s_own_result(cli, name, case):
    want = np.load(CASES / name / f"{case}.npz")
    np.savez("in.npz", x=(want["x"] * 32768).astype(np.int16), positions=want["positions"])
    layers = ["--layer-type", want["layer_type"]] if str(want["layer_type"]) else []
    status, _, err = cli("run in.npz --out out.npz --model", CASES / name, *layers)
    assert status == 0 and "--engine icarus" in err
    error = np.load("out.npz")["y"] - want["y_exact"].astype(np.float64) * 32768
    assert np.abs(error).max() <= max(1, want["attention_factor"])


@pytest.mark.parametrize("name", expecting("no_rope"))
def test_a_model_without_rope_is_refused(refused, name):
    np.savez("in.npz", x=np.zeros((1, 1, 64), np.int16))
    assert "has no RoPE" in refused("run in.npz --out out.npz --model", CASES / name)
