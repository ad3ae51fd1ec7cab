import json
import shlex
from itertools import permutations

import numpy as np
import pytest

import rope_fpga
from rope_boards.catalog import DEVICES
from rope_fpga import RopeError
from rope_fpga.cli import export, main
from rope_fpga.description.core_variants import candidates
from rope_fpga.description.workload import Workload
from rope_sim.bench.simulate import simulate
from rope_sim.traffic.stimulus import safe_elements

SMALL = ("--head-dim", "4", "--heads", "8", "--layers", "2", "--fold", "1")


def run(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main(words)
    printed = capsys.readouterr()
    return stop.value.code, printed.out, printed.err


@pytest.fixture(scope="module")
def found():
    core = rope_fpga.core(head_dim=8, heads=12, dsps=4, scaling="linear,factor=2")
    return core, rope_fpga.fit(core, "ecp5-25f", 100_000, luts=2_000, clock=100, layers=4)


def test_the_cores_keep_the_limits_and_none_beats_another(found):
    cores = found[1]["cores"]
    assert len(cores) > 4
    assert all(core["dsps"] <= 4 and core["luts"] <= 2_000 for core in cores)
    for one, other in permutations(cores, 2):
        assert any(one[key] > other[key] for key in ("luts", "dsps", "rams", "cycles_per_token"))


def test_the_smallest_fast_core_is_recommended_and_info_agrees(found):
    core, facts = found
    best = facts["recommended"]
    fast = [each for each in facts["cores"] if each["tokens_per_second"] >= 100_000]
    assert best in fast and len(fast) < len(facts["cores"])
    assert best["share"] == min(each["share"] for each in fast)
    alone = rope_fpga.info(core.with_options(**best["options"]), "ecp5-25f", clock=100, layers=4)
    assert alone["estimate"].items() <= best.items()


@pytest.mark.parametrize(
    ("cycles", "lanes", "folded"),
    [(None, {1, 2, 4, 8}, True), (2, {1, 2, 4, 8, 16}, False), (0.5, {1, 2, 4, 8, 16, 32}, False)],
)
def test_a_wide_core_that_converts_is_tried_only_for_a_rate_that_needs_it(cycles, lanes, folded):
    core = rope_fpga.core(head_dim=64, target="ecp5", data="fp32", angles="input")
    limits = {"dsps": 999, "luts": 999_999, "vector_cycles": cycles}
    tried = list(candidates(core.config, (), Workload.of(core, 1, 8), **limits))
    assert {config.lanes for config in tried} == lanes
    assert any(config.fold > 1 for config in tried) == folded


def test_the_command_exports_exactly_that_core(tmp_path, monkeypatch, capsys):
    folder = tmp_path / "it's a $model"
    folder.mkdir()
    config = {"dim": 16, "n_heads": 4, "n_kv_heads": 2, "n_layers": 3}
    (folder / "params.json").write_text(json.dumps(config))
    core = rope_fpga.core(folder, lanes=1, fold=2, scaling={"rope_type": "linear", "factor": 2})
    facts = rope_fpga.fit(core, "up5k", 1)
    assert facts["workload"]["vectors"] == 3 * (4 + 2)
    exported = []
    monkeypatch.setattr(export, "export", lambda core, out: exported.append(core.config) or {})
    for each in facts["cores"]:
        assert run(capsys, *shlex.split(each["command"])[1:])[0] == 0
        assert exported.pop() == core.with_options(**each["options"]).config


@pytest.mark.parametrize(
    ("options", "workload", "vectors"),
    [
        ({"model": "llama-3.1-8b"}, {}, 32 * 40),
        ({"model": "llama-3.1-8b", "heads": 1}, {}, 32 * 40),
        ({"model": "gemma-3-27b", "layer_type": "full_attention"}, {}, 10 * 48),
        ({"model": "smollm2-135m"}, {"layers": 2, "vectors": 5}, 10),
        ({"head_dim": 8, "heads": 6}, {}, None),
    ],
)
def test_a_token_is_the_heads_of_every_layer(options, workload, vectors):
    core = rope_fpga.core(**options)
    facts = rope_fpga.info(core, "ecp5-25f", clock=50, **workload)
    assert facts["workload"]["vectors"] == vectors
    rate = vectors and pytest.approx(50e6 / (vectors * core.config.spec.head_dim / 2))
    assert facts["estimate"]["tokens_per_second"] == rate


@pytest.mark.slow
def test_a_smaller_source_is_offered_at_the_rate_that_it_simulates():
    core = rope_fpga.core(head_dim=32, lanes=1, fold=1, dsps=0)
    facts = rope_fpga.fit(core, "ecp5-25f", 600_000, clock=100, layers=1, vectors=4)
    best = facts["recommended"]
    config = core.with_options(**best["options"]).config
    assert config.heads > 4 and best["cycles_per_token"] > 4 * 16
    x = safe_elements(config, np.random.default_rng(0), (40, 4, 32))
    measured = 4 * 16 / simulate(config, x=x).pairs_per_cycle
    assert measured == pytest.approx(best["cycles_per_token"], rel=0.03)


def test_amd_devices_get_a_rate_only_at_a_stated_clock(capsys):
    words = ("fit", *SMALL, "--lanes", "1", "--device", "kv260", "--tokens-per-second", "1000000")
    status, out, _ = run(capsys, *words)
    assert status == 0 and "MHz needed" in out and "32.00" in out and "Vivado has not run" in out
    assert "Tokens/s" not in out and "rope-fpga export" not in out
    facts = json.loads(run(capsys, *words, "--clock", "64", "--json")[1])
    assert facts["recommended"]["tokens_per_second"] == 2_000_000
    assert "--target xilinx" in facts["recommended"]["command"]


@pytest.mark.slow
def test_too_high_a_rate_still_lists_and_plots_the_cores(tmp_path, capsys):
    words = ("--lanes", "1", "--device", "up5k", "--tokens-per-second", "1e9")
    status, out, err = run(capsys, "fit", *SMALL, *words, "--plot", str(tmp_path / "fit.png"))
    assert status == 2 and "~1,250,000" in out and "fastest that fits reaches 1,250,000" in err
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_info_says_when_a_core_does_not_fit(capsys):
    words = ("info", "--model", "smollm2-135m", "--device")
    assert "no: it needs ~" in run(capsys, *words, "hx1k")[1]
    assert rope_fpga.info("smollm2-135m", "up5k")["estimate"]["fits"]


def test_a_core_with_the_slow_decoder_is_assumed_a_slower_clock():
    short = rope_fpga.core(head_dim=4, heads=1)
    assert rope_fpga.info(short, "ecp5-25f")["estimate"]["mhz"] == 65
    assert rope_fpga.info(short, "ecp5-25f", clock=100)["estimate"]["mhz"] == 100


def test_assumed_clocks_are_within_the_ratings():
    assert all(0 < each.rating.safe_mhz <= each.rating.mhz for each in DEVICES.values())


@pytest.mark.parametrize(
    ("options", "arguments", "cause"),
    [
        ({}, {"device": "xc9"}, "no device 'xc9'.*kv260"),
        ({"target": "ecp5"}, {}, "leave out --target"),
        ({}, {"layers": None}, "give --layers"),
        ({"heads": None}, {}, "give --vectors"),
        ({}, {"layers": 0}, "--layers must be"),
        ({}, {"clock": float("nan")}, "--clock must be"),
        ({}, {"tokens_per_second": -1}, "--tokens-per-second must be"),
        ({}, {"luts": 10}, "more than 10 logic cells"),
        ({}, {"plot": "fit.txt"}, "must end in .png"),
    ],
)
def test_what_cannot_be_met_is_refused(options, arguments, cause):
    core = rope_fpga.core(**{"head_dim": 4, "heads": 8, "lanes": 1, "fold": 8} | options)
    with pytest.raises(RopeError, match=cause):
        rope_fpga.fit(core, **{"device": "up5k", "layers": 2} | arguments)
