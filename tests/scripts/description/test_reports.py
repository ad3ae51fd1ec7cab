"""What `info` and the datasheet say of formats, scales, given angles and the norm."""

import json
import shlex

import pytest

from rope_fpga import core, export, info
from rope_fpga.bundle.provenance import export_command
from tests.support import slow


def test_a_models_norm_is_told_without_the_option(cli):
    rope = core("gemma-3-27b", context=64)
    assert rope.model.norm.description in cli("info --model gemma-3-27b --context 64").out
    norm = info(rope)["model"]["norm"]
    assert (norm["kind"], norm["eps"], norm["weight_offset"]) == ("fusable", 1e-6, 1)
    assert "norm" not in cli("info --model smollm2-135m").out


def test_a_core_that_converts_states_its_bound_and_is_offered_no_shift(cli):
    line = "info --head-dim 8 --data int32 --out-data int8"
    text = cli(line).out
    assert "2^-14 of the pair's length" in text and "beyond half an output step" in text
    assert "--quantize" in text and "--out-shift" not in text
    assert json.loads(cli(line, "--json").out)["accuracy"]["error_unit"] in text
    assert "Narrow" not in cli(line, "--quantize", "dynamic").out


def test_given_angles_leave_out_positions_and_profiles(cli):
    text = cli("info --head-dim 8 --angles input").out
    assert "s_axis_angle" in text and "within ±1" in text
    assert "Positions" not in text and "Profile" not in text


def test_the_header_names_a_command_that_makes_the_same_core(cli):
    options = {"data": "int32", "out_data": "fp8-e4m3", "quantize": "static", "angles": "input"}
    rope = core("qwen3-0.6b", qk_norm=True, norm_eps=1e-6 * 2**32, **options)
    *words, _, _ = shlex.split(export_command(rope))[2:]
    assert json.loads(cli("info --json", *words).out) == info(rope)


@pytest.mark.parametrize(
    ("options", "phrases"),
    [
        slow(
            {"data": "bf16", "out_data": "int8", "quantize": "dynamic", "user_bits": 2},
            ["Bits 9:2 of `m_axis_tuser`", "comes out as 0", "2^-14"],
        ),
        slow(
            {"quantize": "static", "angles": "input", "qk_norm": True, "norm_eps": 2},
            [
                "| 127:96 | `scale` |",
                "| `s_axis_angle` | 24 | 2 | 4 | 2 |",
                "| `s_axis_weight_tdata` | in | 64 |",
                "eps / s^2",
                "| `status_bad_position` | a scale was out of range;",
            ],
        ),
    ],
)
def test_the_datasheet_describes_the_ports_that_the_options_add(tmp_path, options, phrases):
    files = export(core(head_dim=4, **options), tmp_path)
    text, verilog = files["datasheet"].read_text(), files["verilog"].read_text()
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert verilog.isascii() and "beyond half an output step" in verilog
    for port in core(head_dim=4, **options).config.side_streams:
        assert f"axis:1.0 {port.port} TDATA" in verilog
