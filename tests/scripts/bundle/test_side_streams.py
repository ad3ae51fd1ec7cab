"""The exported bench of cores with scales, side streams and exponents."""

import re

import pytest

from rope_fpga import core, export
from tests.scripts.tools import commands_in, shell
from tests.support import DYNAMIC, EVERYTHING, long, slow

SHAPE = {"head_dim": 8, "rotary_dim": 6, "lanes": 2, "context": 100}


def played(files):
    return shell(commands_in(files["bench"]), files["bench"].parent, check=False).stdout


@pytest.mark.parametrize(
    "options", [slow(EVERYTHING), long(DYNAMIC | {"angles": "input", "fold": 3})]
)
def test_the_bench_passes(tmp_path, options):
    assert "PASS" in played(export(core(**SHAPE, **options), tmp_path))


@pytest.mark.slow
def test_the_bench_fails_on_a_core_that_misreads_an_operand(tmp_path):
    files = export(core(**SHAPE, **EVERYTHING), tmp_path)
    text, one = files["bench"].read_text(), "32'h3f800000"
    for port, misread, scene in (
        ("pos", f"{{{one}, position[95:0]}}", "scales"),
        ("pos", f"{{position[127:96] ? position[127:96] : {one}, position[95:0]}}", "a bad scale"),
        ("pos", "position & ~(128'd1 << 58)", "weights"),  # Every beat chooses Q's.
        ("weight", f"{{4{{{one}}}}}", "weights"),
        ("angle", "{angle[95:24], angle[23], angle[23], angle[21:0]}", "(rotation|angles off)"),
    ):
        files["bench"].write_text(re.sub(rf"(s_axis_{port}_tdata)\(\w+", rf"\1({misread}", text))
        assert re.search(f"FAIL in {scene}", played(files))
