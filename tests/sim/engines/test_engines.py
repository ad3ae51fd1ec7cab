from dataclasses import replace

import numpy as np
import pytest

from rope_hdl.errors import CheckFailed, RopeError
from rope_sim import engines, model
from rope_sim.engines import Engine, choose_engine, rotate
from rope_sim.engines.compiled import CompiledCore, load
from rope_sim.engines.interpreted import interpreted
from rope_sim.model import reference
from rope_sim.simulators import cxxrtl
from rope_sim.soak import soak
from rope_sim.traffic import PositionBeat, Traffic
from rope_sim.traffic.expected import difference, expected
from rope_sim.traffic.stimulus import any_elements, random_positions
from tests.support import BUSY, case_id, make_config, mixed, rng, slow

CORE = make_config(rotary_dim=6, pair_axes=(0, 1, 1), gains=(1.0, 1.2), user_bits=40)
needs_compiler = pytest.mark.skipif(not cxxrtl.compiler(), reason="no C++ compiler")
CXXRTL = pytest.param(Engine.CXXRTL, marks=needs_compiler)


@pytest.mark.parametrize("engine", [Engine.ICARUS, CXXRTL, Engine.MODEL])
def test_engines_equal_the_model(engine):
    x = any_elements(CORE, rng(), (3, 50, 8)).transpose(1, 0, 2)  # Not contiguous.
    positions = random_positions(CORE, rng(), 50)
    positions[:, :3] = [4096, (1 << 32) + 5, -(1 << 40)]
    for part, saturates in ((x, True), (x // 4, False)):
        y, saturated, _ = rotate(CORE, part, positions, 1, engine=engine)
        assert (y == model.rotate(CORE, part, positions, 1).y).all() and not y[:3].any()
        assert (y.dtype, saturated) == (np.int16, saturates)


@pytest.mark.parametrize("engine", [slow(Engine.ICARUS), CXXRTL, Engine.MODEL])
def test_large_tensors_go_in_pieces_with_progress(engine):
    shape = (2, 5000, 8) if engine is Engine.ICARUS else (2, 270_000, 8)  # Over 65,535 a position.
    x, reports = any_elements(CORE, rng(), shape), []
    y = rotate(CORE, x, [7, -9], engine=engine, progress=lambda *report: reports.append(report)).y
    assert (y == model.rotate(CORE, x, [7, -9]).y).all()
    assert len(reports) > 2 and reports == sorted(reports) and reports[-1] == (x.size // 2,) * 2


def test_the_reference_is_neither_rounded_nor_clipped():
    config, x = make_config(out_bits=8, out_shift=2), np.full((2, 1, 8), 32767, np.int16)
    y, saturated, _ = rotate(config, x, [1, 5000], engine="reference")
    assert (y == reference.rotate(config.spec, x, [1, 5000]) / 4).all() and not saturated


@pytest.mark.parametrize("engine", Engine)
@pytest.mark.parametrize("shape", [(0, 2, 8), (2, 0, 8)])
def test_an_empty_tensor_comes_back_empty(engine, shape):
    y, saturated, _ = rotate(CORE, np.zeros(shape, np.int16), list(range(shape[0])), engine=engine)
    assert y.shape == shape and not saturated


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"x": np.zeros((1, 1, 8), np.int32)}, "int16"),
        ({"x": np.zeros((1, 1, 6), np.int16)}, r"heads, 8\]"),
        ({"positions": [0, 1]}, "shape"),
        ({"positions": [0.5]}, "integers"),
        ({"profile": 2}, "profiles 0 to 1"),
        ({"engine": "verilator"}, "icarus, cxxrtl"),
    ],
)
def test_arguments_that_do_not_suit_the_core_are_refused(change, cause):
    good = {"x": np.zeros((1, 1, 8), np.int16), "positions": [0], "engine": "model"}
    with pytest.raises(RopeError, match=cause):
        rotate(CORE, **good | change)


def test_the_engine_is_chosen_by_the_time_that_it_will_take(monkeypatch):
    monkeypatch.setattr(cxxrtl, "compiler", lambda: ["c++"])
    monkeypatch.setattr(engines.choice, "THREADS", 2)
    narrow, wide = (make_config(128, lanes=n, name="never_compiled") for n in (1, 32))
    assert choose_engine(narrow, 1500 * 64, 1) == "cxxrtl"
    assert choose_engine(narrow, 1500 * 64, 40) == "icarus"  # Few rows of cos and sin.
    assert choose_engine(wide, 1500 * 64, 1) == "icarus"  # Slow to compile.
    folded = make_config(128, fold=16, name="never_compiled")
    assert choose_engine(folded, 1500 * 64, 40) == "cxxrtl"  # Many cycles to a pair.


@needs_compiler
def test_a_core_that_is_already_compiled_is_used_sooner(monkeypatch):
    load(CORE)
    monkeypatch.setattr(cxxrtl, "compiler", lambda: None)
    assert [choose_engine(CORE, pairs, 1) for pairs in (100, 8000)] == ["icarus", "cxxrtl"]


def test_only_large_inputs_are_worth_compiling(monkeypatch):
    core = replace(CORE, name="never_compiled")
    monkeypatch.setattr(cxxrtl, "compiler", lambda: ["c++"])
    assert [choose_engine(core, pairs) for pairs in (1000, 10**7)] == ["icarus", "cxxrtl"]
    monkeypatch.setattr(cxxrtl, "compiler", lambda: None)
    assert choose_engine(core, 10**7) == "icarus"
    with pytest.raises(RopeError, match="zig extra"):
        cxxrtl.library("module never_built; endmodule", "never_built", "")


@needs_compiler
def test_a_core_that_waits_for_ever_is_a_clear_failure():
    starved = Traffic.of(CORE, [PositionBeat(1)], np.zeros((2, 8), np.int16))
    with interpreted(CORE) as slower:
        for core in (CompiledCore(CORE), slower):
            with pytest.raises(CheckFailed, match="hung after 4 of 8"):
                core.play(starved)


@needs_compiler
@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"target": "ecp5", "angles": "table", "context": 400, "data": "int8"},
        {"target": "ice40", "data": "fp16", "programmable": True},
        {"angles": "table", "context": 50_000, "lanes": 2, "out_bits": 17},
    ],
    ids=case_id,
)
def test_cxxrtl_runs_every_target(options):
    config = make_config(**options)
    traffic = mixed(config, 2000)
    got = CompiledCore(config).play(traffic, BUSY)
    assert difference(config, got, expected(config, traffic)) is None


@needs_compiler
def test_short_soak():
    counts = soak(CORE, 500_000, round_pairs=4000)
    assert counts["pairs"] >= 500_000
    assert min(counts[name] for name in ("resets", "bad_position", "short_vector")) > 20
