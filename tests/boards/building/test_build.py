"""Whole builds. `pytest -m long tests/boards -n0 -s` prints the rows of docs/boards.md."""

import json
import re
import sys

import pytest

import rope_fpga
from rope_boards.building import bitstream, toolchain
from rope_boards.building.choices import chosen_options
from rope_boards.building.nextpnr import TooMuchLogic
from rope_fpga import BOARDS, CheckFailed
from rope_fpga.cli import main
from rope_hdl.gateware.cost import cost
from tests.boards.lines import MODEL

TINY = {"head_dim": 4, "context": 16, "heads": 64, "layout": "interleaved", "lanes": 1}
PREAMBLES = {".bin": b"\x7e\xaa\x99\x7e", ".bit": b"\xff\xff\xbd\xb3"}


def check(built):
    facts = built.facts
    assert PREAMBLES[built.bitstream.suffix] in built.bitstream.read_bytes()[:100]
    assert facts == json.loads(built.report.read_text())
    fastest = min(facts["limit_mhz"], facts["rated_mhz"]) / (1 + BOARDS[facts["board"]].tolerance)
    assert facts["within_rating"] and all(ns > 0 for ns in facts["crossing_ns"].values())
    assert facts["meets_timing"] and 0.94 * fastest < facts["clock_mhz"] <= fastest + 1e-6
    assert all(0 <= used <= available for used, available in facts["utilisation"].values())
    assert facts["utilisation"]["dsps"][0] == cost(built.core.config).dsps
    chosen = chosen_options(built.core.config)
    sizes = " | ".join(f"{used:,} / {of:,}" for used, of in facts["utilisation"].values())
    print(f"\n| `{facts['board']}` | `{chosen}` | {facts['clock_mhz']:.1f} | {sizes} |")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "variable"), [("icebreaker", "ICEPROG"), ("ulx3s-25f", "OPENFPGALOADER")]
)
def test_a_bitstream_meets_timing_and_reaches_the_programmer(
    board, variable, tmp_path, monkeypatch
):
    programmer, loaded = tmp_path / "programmer", tmp_path / "loaded"
    programmer.write_text(
        f"#!{sys.executable}\nimport shutil, sys\nshutil.copy(sys.argv[-1], {str(loaded)!r})\n"
    )
    programmer.chmod(0o755)
    monkeypatch.setenv(variable, str(programmer))
    steps = []
    built = rope_fpga.build(
        rope_fpga.core(**TINY), board, tmp_path / "my out", program=True, progress=steps.append
    )
    check(built)
    assert loaded.read_bytes() == built.bitstream.read_bytes()
    assert len(steps) >= 4


@pytest.fixture
def stale(tmp_path):
    for name in ("icebreaker.bin", "icesugar.bin"):
        (tmp_path / name).write_text("from an earlier build")
    return tmp_path / "icebreaker.bin"


@pytest.mark.slow
def test_missed_timing_fails_and_leaves_no_bitstream(stale, tmp_path, capsys):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]
    with pytest.raises(SystemExit, match="1"):
        main(["build", "--board", "icebreaker", "--clock", "150", "--out", str(tmp_path), *options])
    assert re.search("timing is not met.* reaches .* clock is 150", capsys.readouterr().err)
    left = {file.name for file in tmp_path.iterdir()}
    assert left == {"icebreaker.json", "icebreaker.log", "icesugar.bin"}
    assert not json.loads(stale.with_suffix(".json").read_text())["meets_timing"]


def raiser(error):
    def fail(*arguments, **options):
        raise error

    return fail


@pytest.fixture
def no_tools(monkeypatch):
    """The tools' steps do nothing, and the routing is perfect."""
    placed = toolchain.Placement(
        seed=1,
        clocks={"clk": 60, "link_clk": 50},
        crossings={},
        dsp_ns=0,
        luts=1,
        flip_flops=1,
        dsps=4,
        rams=0,
        critical_path="",
    )
    for step in ("synthesise", "retune"):
        monkeypatch.setattr(toolchain.Toolchain, step, lambda *_: None)
    monkeypatch.setattr(toolchain.Toolchain, "route", lambda _: placed)
    monkeypatch.setattr(
        toolchain.Toolchain, "pack", lambda self: self.log.with_name("top.bin").touch()
    )
    monkeypatch.setattr(bitstream, "check_routed", lambda *_, **__: None)


def test_a_wrong_netlist_leaves_no_bitstream(stale, no_tools, monkeypatch):
    monkeypatch.setattr(bitstream, "check_routed", raiser(CheckFailed("the netlist is wrong")))
    with pytest.raises(CheckFailed, match="netlist is wrong"):
        rope_fpga.build(rope_fpga.core(**TINY), out=stale.parent)
    assert not stale.exists()


def test_an_interrupted_build_changes_nothing(stale, no_tools, monkeypatch):
    before = {file: file.read_bytes() for file in stale.parent.iterdir()}
    monkeypatch.setattr(toolchain.Toolchain, "pack", raiser(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        rope_fpga.build(rope_fpga.core(**TINY), out=stale.parent)
    assert {file: file.read_bytes() for file in stale.parent.iterdir()} == before


def test_chosen_lanes_give_way_when_their_logic_does_not_fit(no_tools, tmp_path, monkeypatch):
    routes = [raiser(TooMuchLogic("too much")), toolchain.Toolchain.route]
    monkeypatch.setattr(toolchain.Toolchain, "route", lambda self: routes.pop(0)(self))
    built = rope_fpga.build(rope_fpga.core(**TINY | {"lanes": None}), out=tmp_path)
    assert (built.core.config.lanes, built.facts["clock_mhz"]) == (1, 49.5)


def test_the_last_lane_is_folded_and_its_rate_is_reported(no_tools, tmp_path, monkeypatch, capsys):
    routes = [*[raiser(TooMuchLogic("too much"))] * 2, toolchain.Toolchain.route]
    monkeypatch.setattr(toolchain.Toolchain, "route", lambda self: routes.pop(0)(self))
    options = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]
    with pytest.raises(SystemExit, match="0"):
        main(["build", "--board", "icebreaker", "--out", str(tmp_path), *options])
    assert re.search("--lanes 1 --fold 4.* 12.38 million", capsys.readouterr().out, re.S)
    facts = json.loads((tmp_path / "icebreaker.json").read_text())
    assert (facts["dsps"], facts["fold"], facts["clock_mhz"]) == (None, 4, 49.5)


def test_a_clock_above_the_rating_is_reported_as_such(no_tools, tmp_path, capsys):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]
    with pytest.raises(SystemExit, match="0"):
        main(["build", "--board", "icebreaker", "--clock", "60", "--out", str(tmp_path), *options])
    assert "ABOVE" in capsys.readouterr().out
    facts = json.loads((tmp_path / "icebreaker.json").read_text())
    assert (facts["clock_mhz"], facts["rated_mhz"], facts["within_rating"]) == (60, 50, False)


@pytest.mark.long
@pytest.mark.parametrize("board", BOARDS)
def test_every_board_builds_the_usual_model(board, tmp_path):
    core = "tinystories-15m" if board == "icestick" else rope_fpga.core(MODEL, lanes=2)
    check(rope_fpga.build(core, board, tmp_path))


@pytest.mark.long
@pytest.mark.parametrize(("board", "lanes"), [("ulx3s-25f", 4), ("ulx3s-85f", 8)])
def test_larger_chips_get_more_lanes(board, lanes, tmp_path):
    check(built := rope_fpga.build(MODEL, board, tmp_path))
    assert built.core.config.lanes == lanes


@pytest.mark.long
@pytest.mark.parametrize("coefficients", ["fp16", "bf16", "int8"])
@pytest.mark.parametrize(("board", "context"), [("icebreaker", 64), ("ulx3s-25f", 512)])
def test_a_table_of_angles_builds(board, context, coefficients, tmp_path):
    core = rope_fpga.core(MODEL, angles="table", coefficients=coefficients, context=context)
    check(rope_fpga.build(core, board, tmp_path))


@pytest.mark.long
@pytest.mark.parametrize(
    ("board", "options"),
    [
        ("icebreaker", {"data": "bf16"}),
        ("icebreaker", {"data": "int8", "user_bits": 8, "kv_shift": True}),
        ("ulx3s-25f", {"data": "fp16", "programmable": True, "sections": (12, 10, 10), "lanes": 1}),
        ("ulx3s-85f", {"lanes": 16}),
    ],
    ids=["bf16", "int8, tuser, profiles", "fp16, programmable, axes", "wide"],
)
def test_other_kinds_of_core_build(board, options, tmp_path):
    check(rope_fpga.build(rope_fpga.core(MODEL, **options), board, tmp_path))


@pytest.mark.long
@pytest.mark.parametrize(
    ("board", "model", "options"),
    [
        ("ulx3s-25f", "qwen3-0.6b", {"data": "int32", "quantize": "static", "qk_norm": True}),
        ("icebreaker", MODEL, {"quantize": "dynamic", "angles": "input", "lanes": 1, "fold": 2}),
    ],
    ids=["norm", "dynamic"],
)
def test_a_quantising_core_builds(board, model, options, tmp_path):
    check(rope_fpga.build(rope_fpga.core(model, out_data="int8", **options), board, tmp_path))
