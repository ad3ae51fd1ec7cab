import csv
import json
import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import rope_fpga
from rope_fpga.api import sweeping
from rope_hdl.errors import CheckFailed
from rope_sim import model
from rope_sim.studies import measure
from rope_sim.studies.plots import write_plots
from rope_sim.studies.spreadsheet import write_csv
from rope_sim.studies.variants import ADVISED_BITS, ADVISED_STEP, Sweep, run_sweep, variants
from tests.support import make_config

FORMATS = ("fixed", "fp16", "bf16", "int8")
FILES = {"sweep.csv", "position.csv", "formats.png", "angle-bits.png", "position.png"}


def lines(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def float_row(config, kind, *, reduced):
    given = measure.stimulus(config, 256, 0)
    return measure.measure_float_angle(config, given, 0, kind, reduced=reduced)


def test_every_format_source_and_width_is_taken():
    taken = [(c.angles, c.coefficients, c.angle_bits) for c in variants(make_config())]
    assert set(taken) >= set(product(("phase", "table"), FORMATS, [None]))
    assert set(taken) >= set(product(["phase"], ["fixed"], range(6, 17)))
    assert set(taken) >= set(product(["table"], ["int8"], ADVISED_BITS))
    coarse, fine = (math.tau / 2**bits for bits in ADVISED_BITS)
    assert coarse == 2 * fine and fine < ADVISED_STEP < coarse


def test_a_chosen_option_is_held_and_the_others_carry_over():
    cores = variants(make_config(coefficients="bf16", lanes=2), ["coefficients"])
    assert {(c.coefficients, c.lanes) for c in cores} == {("bf16", 2)}
    assert len(set(cores)) == len(cores) == 2 + 11 + 4


@pytest.mark.parametrize(
    ("name", "fitting"), [("llama-3.1-8b", 1024), ("gemma-3-27b", 512), ("gpt-neox-20b", 2048)]
)
def test_tables_are_cut_to_what_an_fpga_holds(name, fitting):
    config = rope_fpga.core(name).config
    contexts = {(c.angles, c.spec.context) for c in variants(config)}
    assert contexts == {("phase", config.spec.context), ("table", fitting)}


def test_the_statistics_of_a_known_error():
    config = make_config(16, rotary_dim=8)
    given = measure.stimulus(config, 200, 0)
    exact = measure.ideal(config, given.x, given.positions)

    y = exact.copy()
    y[..., :8] -= 3
    y[-1, 0, 0] += 10  # At the last position, which the averages leave out.
    found = measure._statistics(config, given, 0, y)
    assert [found[key] for key in ("worst", "rms", "bias")] == pytest.approx([7, 3, -3])
    assert [octave.worst for octave in found["by_position"]] == pytest.approx([3] * 11 + [7])

    found = measure._statistics(config, given, 0, exact * 1.001)
    assert found["snr_db"] == pytest.approx(60)
    assert found["score_error"] == pytest.approx(1.001**2 - 1)


def test_a_float_angle_fails_with_position_unless_it_is_reduced():
    config = make_config(context=8192)
    raw, reduced = (float_row(config, "bf16", reduced=each) for each in (False, True))
    assert (raw.method, raw.bound, raw.ram_bits) == ("numpy", None, None)
    assert raw.by_position[-1].rms > 100 * raw.by_position[1].rms
    # Below π, half of BF16's last place is 2^-7 rad, and no pair is longer than 2^15.
    assert 2**6 < reduced.worst <= 2**8
    assert float_row(config, "fp16", reduced=True).rms == pytest.approx(reduced.rms / 8, rel=0.2)


def test_an_fp16_angle_overflows_past_65504():
    row = float_row(make_config(context=1 << 17), "fp16", reduced=False)
    assert math.isnan(row.worst) and math.isnan(row.by_position[-1].rms)
    assert math.isfinite(row.by_position[-3].rms)


def test_a_core_s_row_is_that_of_its_verilog():
    config = make_config(context=64, heads=9, angles="table", coefficients="int8", angle_bits=9)
    given = measure.stimulus(config, 16, 0)
    row = measure.measure_core(config, given, 0, 640, lambda *_: None)
    y = model.rotate(config, given.x, given.positions[None], 0).y
    assert row.worst == np.abs(measure.errors(config, given.x, given.positions, y)).max()
    assert row.bound / 4 < row.worst <= row.bound
    assert (row.name, row.method) == ("table int8, 9-bit angle", "cocotb")
    assert (row.ram_bits, row.ram_bits_full_context) == (64 * 4 * 2 * 8, 640 * 4 * 2 * 8)


def test_a_failure_stops_the_sweep_and_writes_nothing(monkeypatch, tmp_path):
    started = []

    def simulate(config, *, progress, **_):
        started.append(config)
        while len(started) > 1:  # Only being told to stop ends it.
            progress(0, 1)
        raise CheckFailed("planted")

    monkeypatch.setattr(measure, "simulate", simulate)
    with pytest.raises(CheckFailed, match="planted"):
        rope_fpga.sweep(rope_fpga.core(head_dim=4), tmp_path / "out", jobs=1)
    assert len(started) <= 2 and not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ['=cmd|"/c calc"!A1', "+1", "-1", "\t@SUM(1)", "a,b\n$\\no$"])
def test_a_model_s_name_stays_text(name, tmp_path):
    config = make_config(context=16)
    row = replace(float_row(config, "bf16", reduced=True), bias=-0.25)
    write_csv(Sweep(model=name, profile="p", context=16, unit="LSB", rows=(row,)), tmp_path)
    [line] = lines(tmp_path / "sweep.csv")
    assert line["model"] == "'" * (name[0] != "a") + name
    assert (line["bias"], line["bound"]) == ("-0.25", "")
    assert {each["model"] for each in lines(tmp_path / "position.csv")} == {line["model"]}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--tokens 0", "--tokens"),
        ("--tokens 5000", "at most 4,096"),
        ("--jobs 0", "--jobs"),
        ("--seed -1", "--seed"),
        ("--context 1", "2 or more"),
        ("--profile 3", "no profile"),
        ("--table-context 9000", "at most the context, 8,192"),
        ("--model llama-3.1-8b --table-context 100000", "the limit is"),
        ("--programmable", "--angles phase"),
        ("--angles input", "--angles input has none"),
    ],
)
def test_bad_requests(refused, options, cause):
    assert cause in refused(f"sweep {options}")


def test_the_command_on_one_long_core(cli, tmp_path):
    options = "--head-dim 2 --context 100000 --angles phase --coefficients bf16 --angle-bits 10"
    status, out, _ = cli(f"sweep {options} --tokens 8 --json")
    assert status == 0
    core, overflowed, *_ = json.loads(out, parse_constant=pytest.fail)["rows"]
    assert core["worst"] <= core["bound"] and core["by_position"][-1]["last"] == 99_999
    assert (overflowed["name"], overflowed["worst"]) == ("fp16 angle, unreduced", None)
    assert {file.name for file in (tmp_path / "build/sweep").iterdir()} == FILES


@pytest.mark.slow
def test_the_whole_sweep(cli, tmp_path):
    status, out, _ = cli("sweep --head-dim 8 --context 1024 --table-context 128 --tokens 48 -o s")
    assert status == 0
    assert out.count("cocotb") == 23 and out.count(" NumPy ") == 4 and out.count(" * ") == 4
    assert "first 128 positions" in out
    rows = {line["name"]: line for line in lines(tmp_path / "s/sweep.csv")}

    def column(key, names):
        return [float(rows[name][key]) for name in names]

    for source in ("phase", "table"):
        names = [f"{source} {kind}" for kind in FORMATS]
        assert column("rms", names) == sorted(column("rms", names))
        assert column("rms", names[:1]) == pytest.approx([12**-0.5], rel=0.1)  # One rounding.
    widths = column("snr_db", [f"phase fixed, {bits}-bit angle" for bits in range(6, 15)])
    assert np.diff(widths) == pytest.approx(6, abs=2.5)
    assert column("ram_bits", ["table fp16", "table int8"]) == [128 * 8 * 16, 128 * 8 * 8]


@pytest.mark.slow
def test_float_data_with_a_gain_and_an_awkward_name(tmp_path):
    config = make_config(8, rotary_dim=4, gains=(1.0, 1.3), context=32, data="bf16", angle_bits=18)
    rows = run_sweep(config, [config], profile=1, tokens=sweeping.TOKENS, seed=1)
    assert 0.4 < rows[0].worst <= rows[0].bound < 1
    write_plots(Sweep(model=r"$\no$", profile="p", context=32, unit="ULP", rows=rows), tmp_path)
    assert len(list(tmp_path.glob("*.png"))) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "snr_db"),
    [
        ("--data int32 --out-data int8 --quantize static", 25),
        ("--data bf16 --out-data fp8-e4m3 --quantize dynamic", 25),
        ("--data fp32 --qk-norm --norm-eps 1e-6", 80),
    ],
)
def test_the_command_on_a_core_that_converts(cli, tmp_path, options, snr_db):
    held = "--angles phase --coefficients fixed --angle-bits 18"
    status, out, _ = cli(f"sweep --head-dim 4 --context 4096 --tokens 32 {held} {options} -o s")
    assert status == 0 and "beyond half an output step" in out
    core, _, unreduced_bf16, *_ = lines(tmp_path / "s/sweep.csv")
    assert float(core["worst"]) <= float(core["bound"]) < 2 < float(unreduced_bf16["rms"])
    assert float(core["snr_db"]) > snr_db > float(unreduced_bf16["snr_db"])
    assert {file.name for file in (tmp_path / "s").iterdir()} == FILES
