"""The engines and the soak on cores with scales, side streams and exponents."""

import numpy as np
import pytest

from rope_hdl.errors import CheckFailed, RopeError
from rope_sim import model
from rope_sim.engines import Engine, rotate
from rope_sim.engines.interpreted import interpreted
from rope_sim.model import Operands
from rope_sim.model.accuracy import ideal
from rope_sim.simulators import cxxrtl
from rope_sim.soak import soak
from rope_sim.traffic import Traffic
from rope_sim.traffic.stimulus import safe_elements, safe_operands
from tests.support import BUSY, DYNAMIC, EVERYTHING, case_id, make_config, mixed, rng, slow

OPTIONS = [EVERYTHING | {"heads": 1}, DYNAMIC | {"user_bits": 5}]
FULL, PLAIN = make_config(**OPTIONS[0]), make_config()
ANGLES = {"cos": np.ones((3, 4)), "sin": np.zeros((3, 4))}
needs_compiler = pytest.mark.skipif(not cxxrtl.compiler(), reason="no C++ compiler")
CXXRTL = pytest.param(Engine.CXXRTL, marks=[needs_compiler, pytest.mark.slow])


@pytest.mark.parametrize("options", OPTIONS, ids=case_id)
@pytest.mark.parametrize("engine", [slow(Engine.ICARUS), CXXRTL, Engine.MODEL, Engine.REFERENCE])
def test_each_piece_gets_its_operands_and_gives_its_exponents(engine, options, monkeypatch):
    monkeypatch.setattr("rope_sim.engines.rotation.piece_pairs", lambda *_: 8)
    config, positions = make_config(**options), [5, -70]
    operands, x = safe_operands(config, rng(), 2), safe_elements(config, rng(), (2, 3, 8))
    y, saturated, exponents = rotate(config, x, positions, 0, operands, engine=engine)
    want = model.rotate(config, x, positions, 0, operands)
    if engine is Engine.REFERENCE:
        want = model.Rotated(ideal(config, x, positions, 0, operands), False)
    assert y.dtype == want.y.dtype and (y == want.y).all() and y.any() and not saturated
    assert np.array_equal(exponents, want.exponents)


def test_a_position_of_several_beats_repeats_its_angles_and_loads_once():
    operands, x = safe_operands(FULL, rng(), 2), np.zeros((2, 70_000, 8), np.int32)
    traffic = Traffic.of_tensor(FULL, x, [0, 0], 0, operands)
    assert np.allclose(traffic.side["angle"][:, ::2] / 2**22, operands.cos[[0, 0, 1, 1]], 0, 1e-6)
    assert len(traffic.side["weight"]) == np.count_nonzero(traffic.positions["flags"]) == 1


@pytest.mark.parametrize(
    ("config", "operands", "cause"),
    [
        (PLAIN, {"scale": 2.0}, "--quantize static"),
        (PLAIN, ANGLES, "--angles input"),
        (PLAIN, {"weight": np.ones(8)}, "--qk-norm"),
        (FULL, {}, r"needs cos and sin, each \[3, 4\]"),
        (FULL, {"cos": ANGLES["cos"]}, "needs cos and sin"),
        (FULL, ANGLES | {"sin": np.ones((4, 4))}, r"sin must be numbers of shape \[3, 4\]"),
        (FULL, ANGLES | {"sin": np.ones((3, 4), complex)}, "not complex128"),
        (FULL, ANGLES | {"cos": np.full((3, 4), 2.5)}, "from -2 to 2"),
        (FULL, ANGLES | {"cos": np.full((3, 4), np.nan)}, "cos must be finite"),
        (FULL, ANGLES | {"scale": 0.0}, "the scale must be"),
        (FULL, ANGLES | {"weight": np.ones(7)}, r"weight must be numbers of shape \[8\]"),
        (FULL, ANGLES | {"weight": np.full(8, 1e39)}, "weight must be finite"),
    ],
)
def test_operands_that_do_not_suit_the_core_are_refused(config, operands, cause):
    x = np.zeros((3, 1, 8), config.input_format.dtype)
    for engine in Engine:
        with pytest.raises(RopeError, match=cause):
            rotate(config, x, [0, 1, 2], 0, Operands(**operands), engine=engine)


@pytest.mark.slow
def test_the_verilog_player_pauses_the_side_streams_and_sees_one_run_dry():
    traffic = mixed(FULL, 20)
    with interpreted(FULL) as core:
        core.check(traffic, BUSY)
        with pytest.raises(CheckFailed, match="hung"):
            core.play(traffic._replace(side={"weight": traffic.side["weight"]}))


@needs_compiler
@pytest.mark.slow
@pytest.mark.parametrize("options", OPTIONS, ids=case_id)
def test_soak(options):
    counts = soak(make_config(**options), 1_000_000, round_pairs=8000)
    assert counts["pairs"] >= 1_000_000
    assert min(counts[name] for name in ("resets", "bad_position", "short_vector")) > 20
