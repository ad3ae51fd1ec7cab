"""Each example checks its own result."""

import re
import runpy

import pytest

from tests.scripts.tools import ROOT, commands_in, shell

EXAMPLES = ROOT / "examples"


@pytest.mark.parametrize("script", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_a_python_example(script, capsys):
    runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    assert capsys.readouterr().out


def test_the_verilog_example_by_its_own_commands(tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    assert "PASS" in shell(commands_in(EXAMPLES / "in_verilog.v"), tmp_path).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "file",
    ["with_cocotb/bench.py", "no_ready/rope_no_ready.v", "litex_soc/soc.py", "kv_cache/bench.py"],
)
def test_a_cocotb_example_by_its_own_commands(file, tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    printed = shell(commands_in(EXAMPLES / file), tmp_path).stdout
    assert re.search(r"TESTS=([1-9]) PASS=\1 FAIL=0", printed), printed[-3000:]
