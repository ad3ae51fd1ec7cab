"""Clocks are the benchmark's business. These check what it measures, and the area."""

import json
import statistics

import pytest

import rope_fpga
from rope_boards.catalog import DEVICES
from rope_fpga.api.benchmarking import ROWS, standard_row
from rope_hdl.gateware.cost import cost


@pytest.mark.parametrize(
    ("row", "dsps", "rams"),
    [
        ("interleaved", 20, 10),
        ("half", 20, 16),
        ("bf16", 20, 16),
        ("8-lanes", 28, 28),
        ("head-by-head", 28, 20),
        ("no-dsp", 0, 3),
        ("folded", 1, 3),
        ("up5k-interleaved", 8, 16),
        ("up5k-4-lanes", 8, 12),
        ("hx8k", 0, 8),
        *(
            pytest.param(*budget, marks=pytest.mark.slow)
            for budget in [
                ("fp32", 18, 31),
                ("int32-int8", 28, 20),
                ("bf16-fp8", 28, 16),
                ("qk-norm", 28, 30),
            ]
        ),
        pytest.param("16-lanes", 28, 19, marks=pytest.mark.slow),
        pytest.param("32-lanes", 133, 100, marks=pytest.mark.slow),
    ],
)
def test_the_published_cores_keep_their_budgets_of_blocks(row, dsps, rams):
    core, device = standard_row(row)
    needs = cost(core.with_options(target=DEVICES[device].target).config)
    assert needs.dsps <= dsps and needs.rams <= rams
    assert needs.full_rate_vectors <= core.config.heads


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("bench --row fastest", ", ".join(ROWS)),
        ("bench --row half --lanes 2 --head-dim 8", "--row alone"),
        ("bench --head-dim 8 --device artix", "up5k"),
        ("bench --head-dim 8 --device up5k --lanes 4", "needs 16 DSP"),
        ("bench --head-dim 8 --device up5k --target ecp5", "leave out --target"),
        ("bench --head-dim 8 --device lp8k --dsps 8", "the lp8k has 0"),
        ("bench --head-dim 8 --seed 0", "seed"),
    ],
)
def test_bad_requests(refused, line, cause):
    assert cause in refused(line)


@pytest.mark.slow
def test_the_up5k_row_keeps_its_area_and_reports_its_median_seed(cli):
    status, out, _ = cli("bench --row up5k-interleaved --json")
    (row,) = json.loads(out)
    assert status == 0
    assert (row["dsps"], row["rams"]) == (8, 8) and 1600 < row["luts"] <= 1750
    assert row["mhz"] == row["rated_mhz"] == 50 < statistics.median(row["reported_mhz"].values())
    assert row["pairs_per_cycle"] == 2 and row["mpairs_per_second"] == 2 * row["mhz"]
    assert row["pairs_per_cycle_by_vectors"]["8"] < 0.5


@pytest.mark.slow
def test_a_core_with_too_much_logic_for_the_chip_is_refused(refused):
    line = "bench --head-dim 2 --heads 4 --context 64 --device hx1k --seed 1"
    assert "logic cells, which cannot be placed in the hx1k's 1,280" in refused(line)


@pytest.mark.slow
def test_a_small_ecp5_core_keeps_its_area():
    core = rope_fpga.core(head_dim=128, layout="interleaved", heads=40, context=131_072)
    result = rope_fpga.bench(core, seeds=[1])
    assert (result.dsps, result.rams) == (6, 4) and 700 < result.luts <= 900
    assert result.mhz == min(result.reported_mhz[1], 212)
    assert "→" in result.critical_path
