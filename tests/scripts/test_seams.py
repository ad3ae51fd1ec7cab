"""A chip family or a number format that is defined in one place works in the whole product."""

import re
import sys
from dataclasses import replace

import numpy as np
import pytest

from rope_fpga import RopeError, core, export, info, run, sim
from rope_hdl.families import FAMILIES, Family
from rope_hdl.families.family import BlockRam, CoefficientEncoding, Dsp
from rope_hdl.formats import FORMATS, FloatFormat, Format, IntegerFormat, by_kind
from rope_sim.model.accuracy import errors
from rope_sim.traffic.stimulus import safe_elements
from tests.scripts.tools import commands_in, shell
from tests.support import rng

TOY = Family(
    name="toy",
    title="Toy",
    coefficients=CoefficientEncoding(fraction_bits=18, guard_bits=3, phase_bits=20, index_bits=7),
    dsp=Dsp(operand_bits=20),
    ram=BlockRam(shapes=((32, 256), (16, 512), (8, 1024)), latency=1, lut_depth=8),
    cells="rope_hdl.gateware.cells.generic",
)
FP8 = FloatFormat(name="e5m2", exponent_bits=5, fraction_bits=2, dtype_name="float8_e5m2")
INT12 = IntegerFormat.of(12)

NEWCOMERS = pytest.mark.parametrize(
    ("option", "name"), [("target", TOY.name), ("data", FP8.name), ("data", INT12.name)]
)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    for registry, newcomer in ((FAMILIES, TOY), (FORMATS, FP8), (FORMATS, INT12)):
        monkeypatch.setitem(registry, newcomer.name, newcomer)


@NEWCOMERS
def test_an_export_passes_its_own_bench(tmp_path, option, name):
    files = export(core(head_dim=8, **{option: name}), tmp_path)
    assert "PASS" in shell(commands_in(files["bench"]), tmp_path).stdout
    assert f"--{option} {name}" in files["datasheet"].read_text()


@NEWCOMERS
def test_run_gives_the_models_bits_within_the_bound_that_info_states(option, name):
    rope = core(head_dim=8, **{option: name})
    x, positions = safe_elements(rope.config, rng(), (40, 2, 8)), np.arange(40) * 97
    y = run(rope, x, positions, engine="icarus")
    assert y.dtype == x.dtype and y.tobytes() == run(rope, x, positions, engine="model").tobytes()
    worst = np.abs(errors(rope.config, x, positions, y)).max()
    assert 0.4 < worst <= info(rope)["accuracy"]["error_bound"] < 2


@pytest.mark.slow
@NEWCOMERS
def test_the_cocotb_bench_passes(tmp_path, option, name):
    done = sim(core(head_dim=8, **{option: name}), tmp_path, stalls=0.3)
    assert 0 < done.worst_error <= done.bound


@NEWCOMERS
def test_the_command_offers_it_and_serves_it(cli, monkeypatch, option, name):
    # A command reads the registries as it is imported, which another test may already have done.
    monkeypatch.delitem(sys.modules, "rope_fpga.cli.info", raising=False)
    assert re.search(rf"--{option} <[\w|]*\b{name}\b", cli("info --help").out)
    assert name in cli(f"info --head-dim 8 --{option} {name}").out

    x = rng().normal(size=(3, 2, 8)).astype(np.float32)
    np.save("x.npy", x)
    assert cli(f"run x.npy -o y.npy --head-dim 8 --engine model --{option} {name}").status == 0
    exact = run(core(head_dim=8), x, engine="reference")
    assert np.abs(np.load("y.npy") - exact).max() < (0.5 if name == FP8.name else 0.01)


def test_info_counts_the_familys_own_blocks(cli):
    text = cli("info --head-dim 8 --target toy").out
    assert "multipliers of 20 × 20 bits" in text and "RAMs of 8 Kibit" in text


def test_an_integers_range_is_its_own_and_not_its_dtypes():
    rope = core(head_dim=2, data="int12")
    assert run(rope, np.int16([[-2048, 2047]]), engine="model").tolist() == [[-2048, 2047]]
    with pytest.raises(RopeError, match="outside int12's -2,048 to 2,047"):
        run(rope, np.int16([[2048, 0]]), engine="model")
    with pytest.raises(RopeError, match="does not fit int12"):
        run(rope, np.float32([[1, 0]]), scale=2048, engine="model")


def test_a_family_that_is_defined_anew_gets_new_verilog(tmp_path, monkeypatch):
    before = export(core(head_dim=8, target="toy"), tmp_path)["bench"].read_text()
    coarser = replace(TOY.coefficients, fraction_bits=17)
    monkeypatch.setitem(FAMILIES, "toy", replace(TOY, coefficients=coarser))
    files = export(core(head_dim=8, target="toy"), tmp_path)
    assert files["bench"].read_text() != before
    assert "PASS" in shell(commands_in(files["bench"]), tmp_path).stdout


def test_a_format_of_an_unknown_kind_is_not_taken_for_another(monkeypatch):
    monkeypatch.setattr(Format, "__abstractmethods__", frozenset())
    with pytest.raises(TypeError, match="posit8 is of no known kind"):
        by_kind(Format(name="posit8"), integer=str, floating=str)
