"""Whatever happens to an entry of the cache, the next use makes it again."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from rope_hdl.tools.cache import cache_dir, cached
from rope_hdl.tools.yowasp import run_tool
from rope_sim.simulators import cxxrtl, icarus
from rope_sim.simulators.emitted import core_file
from tests.support import make_config


def cut(file):
    os.truncate(file, file.stat().st_size // 2)


def overwrite(file):
    file.write_bytes(bytes(file.stat().st_size))


def zero_unnoticed(file):
    """As a power cut can leave a file."""
    before = file.stat()
    overwrite(file)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """A cache with Yosys in it."""
    yowasp = cache_dir("yowasp")
    (folder := tmp_path / "cache").mkdir()
    (folder / "yowasp").symlink_to(yowasp)
    monkeypatch.setenv("ROPE_FPGA_CACHE", str(folder))
    return folder


@pytest.mark.parametrize("damage", [cut, overwrite, zero_unnoticed, os.unlink])
@pytest.mark.parametrize("name", ["deep/file", ".manifest.json"])
def test_a_damaged_entry_is_made_again_and_a_whole_one_is_not(cache, damage, name):
    made = []

    def make(folder):
        made.append(folder)
        (folder / "deep").mkdir()
        (folder / "deep" / "file").write_text("all of it")

    damage(cached("test", ["key"], make) / name)
    for _ in range(2):
        assert (cached("test", ["key"], make) / "deep" / "file").read_text() == "all of it"
    assert len(made) == 2


def test_an_entry_replaces_what_another_process_wrote_while_it_was_made(cache):
    def make(draft):
        (draft.with_suffix("") / "stray").mkdir(parents=True)
        (draft / "file").write_text("all of it")

    folder = cached("test", ["key"], make)
    assert (folder / "file").read_text() == "all of it" and not (folder / "stray").exists()


def test_a_large_entry_survives_a_copy_of_the_cache_but_not_a_change(cache):
    made = []

    def make(folder):
        made.append((folder / "file").write_bytes(b"x" * (17 << 20)))

    os.utime(file := cached("test", ["key"], make) / "file", (0, 0))
    cached("test", ["key"], make)
    assert len(made) == 1
    overwrite(file)
    cached("test", ["key"], make)
    assert len(made) == 2


def test_verilog_that_is_cut_short_is_emitted_again(cache):
    whole = (file := core_file(make_config(2))).read_text()
    cut(file)
    assert core_file(make_config(2)).read_text() == whole


@pytest.mark.slow
def test_a_compiled_tool_that_is_cut_short_is_compiled_again(cache, tmp_path):
    (cache / "yowasp").unlink()
    (tmp_path / "a.config").write_text(".device LFE5U-25F\n")
    run_tool("ecppack", "a.config", "a.bit", cwd=tmp_path)
    (code,) = cache.glob("yowasp/*/*/ecppack.wasm/*")
    size = code.stat().st_size
    with code.open("r+b") as file:  # YoWASP would run it, as its headers are still right.
        file.seek(1 << 16)
        file.write(bytes(size // 3))
    run_tool("ecppack", "a.config", "b.bit", cwd=tmp_path)
    cut(code)
    run_tool("ecppack", "a.config", "c.bit", cwd=tmp_path)
    assert len({(tmp_path / f"{name}.bit").read_bytes() for name in "abc"}) == 1
    assert code.stat().st_size == size


@pytest.mark.slow
@pytest.mark.skipif(not cxxrtl.compiler(), reason="needs a C++ compiler")
def test_a_compiled_core_that_is_cut_short_is_compiled_again(cache, tmp_path):
    np.save(tmp_path / "x.npy", x := np.arange(2, dtype=np.int16))
    line = "-m rope_fpga run x.npy --head-dim 2 --engine cxxrtl --out"
    subprocess.run([sys.executable, *line.split(), "first.npy"], cwd=tmp_path, check=True)
    cut(next(cache.glob("cxxrtl/*/design.so")))
    subprocess.run([sys.executable, *line.split(), "second.npy"], cwd=tmp_path, check=True)
    assert np.load(tmp_path / "second.npy").tolist() == x.tolist()


@pytest.mark.slow
def test_icarus_is_installed_again_if_part_of_it_is_deleted(cache, monkeypatch):
    monkeypatch.setenv("PATH", "")
    shutil.rmtree(icarus.tools()[2])
    assert (icarus.tools()[2] / "ivl").is_file()
