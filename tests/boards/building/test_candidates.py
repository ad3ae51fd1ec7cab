"""What `build` decides, and refuses, before it runs a tool."""

import re

import pytest

import rope_fpga
from rope_boards.building.choices import chosen_options
from rope_fpga import BOARDS, RopeError
from rope_fpga.api.boards import for_board
from rope_fpga.cli import main
from rope_hdl.gateware.cost import cost
from tests.boards.lines import MODEL, NORM


@pytest.mark.parametrize(
    ("board", "options", "lanes"),
    [
        ("icebreaker", {}, 2),
        ("ulx3s-25f", {}, 4),
        ("ulx3s-85f", {}, 8),
        ("ulx3s-85f", {"lanes": 1}, 1),
    ],
)
def test_it_takes_the_most_lanes_that_fit_unless_told(board, options, lanes):
    config = for_board(rope_fpga.core(MODEL, **options), board).config
    assert (config.lanes, config.target) == (lanes, BOARDS[board].device.target)


@pytest.mark.parametrize(
    ("board", "options", "chosen"),
    [
        ("icebreaker", {}, "--lanes 2"),
        ("ulx3s-25f", {"fold": 4}, "--lanes 8 --fold 4"),
        ("ulx3s-25f", {"lanes": 8}, "--lanes 8 --dsps 28"),
        ("ulx3s-25f", {"lanes": 8, "dsps": 40}, "--lanes 8 --dsps 40 --fold 2"),
        ("icebreaker", {"lanes": 4, "dsps": 16}, "--lanes 4 --dsps 16 --fold 2"),
        ("hx8k-breakout", {}, "--lanes 2 --dsps 0"),
        ("tinyfpga-bx", {"lanes": 1, "fold": 3}, "--lanes 1 --dsps 0 --fold 3"),
    ],
)
def test_it_chooses_the_budget_and_the_fold_that_are_left_open(board, options, chosen):
    assert chosen_options(for_board(MODEL, board, **options).config) == chosen


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"board": "de10"}, "no board 'de10'.*icebreaker"),
        ({"lanes": 4, "dsps": 16, "fold": 1}, "16 DSP blocks, and the iCEBreaker has 8: --lanes 2"),
        ({"board": "icestick", "data": "fp32", "lanes": 4}, "block RAMs, and the iCEstick has 16"),
        ({"target": "ecp5"}, "leave out --target"),
        ({"target": "generic"}, "leave out --target"),
        ({"clock": 5}, "--clock is in MHz"),
        ({"clock": float("nan")}, "--clock must be a finite"),
        ({"clock": 401, "board": "ulx3s-25f"}, "to 400 on the ULX3S"),
        ({"baud": 3_000_000, "board": "ulx3s-25f"}, "cannot make 3,000,000 baud.*1000000"),
        ({"baud": 5_000_000, "board": "ulx3s-25f"}, "USB adapter cannot make 5,000,000"),
        ({"baud": 2_500_000, "board": "ulx3s-25f"}, "USB adapter cannot make 2,500,000"),
        ({"baud": 25_000_000, "board": "versa-ecp5"}, "USB adapter cannot make 25,000,000"),
        ({"seed": -1}, "--seed"),
        ({"program": True}, "takes iceprog.*leave out --program"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(options, message, tmp_path, monkeypatch):
    monkeypatch.setenv("ICEPROG", str(tmp_path / "missing"))
    with pytest.raises(RopeError, match=message):
        rope_fpga.build(MODEL, out=tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_a_vector_that_the_link_cannot_take_with_its_weights_is_refused():
    core = rope_fpga.core(head_dim=512, context=4096, data="fp32", **NORM)
    with pytest.raises(RopeError, match=r"request of 4,111 bytes.* link takes 4,094"):
        for_board(core, "ulx3s-85f")


def test_a_table_that_cannot_fit_is_refused_with_the_longest_that_can(tmp_path, capsys):
    # This table is beyond any core's limit too, yet the figures are the board's.
    words = "build --board icebreaker --head-dim 16 --context 2000000 --angles table"
    with pytest.raises(SystemExit, match="2"):
        main([*words.split(), "--coefficients", "int8", "--out", str(tmp_path / "out")])
    message = capsys.readouterr().err
    assert f"needs {2_000_000 * 16 * 8:,} bits" in message
    assert f"has {30 * 4096:,} bits" in message

    longest = int(re.search(r"--context (\d+)", message)[1])
    core = rope_fpga.core(head_dim=16, context=longest, angles="table", coefficients="int8")
    assert cost(for_board(core).config).rams <= 30
    for lanes in (1, 2):
        longer = core.with_options(context=longest + 1, lanes=lanes, target="ice40")
        assert cost(longer.config).rams > 30
