import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rope_fpga.outputs import atomic_file, atomic_folder
from rope_hdl.errors import RopeError


def contents(folder):
    return {str(p.relative_to(folder)): p.is_dir() or p.read_text() for p in folder.rglob("*")}


def fill(folder, text, names="ab"):
    for name in names:
        (folder / name).write_text(text)


def test_a_file_appears_only_when_whole_and_with_the_usual_permissions(tmp_path):
    target = tmp_path / "new" / "y.txt"
    with atomic_file(target) as staged:
        staged.write_text("whole")
        assert not target.parent.exists()
    assert contents(tmp_path) == {"new": True, "new/y.txt": "whole"}
    (tmp_path / "plain").touch()
    assert target.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    with atomic_file(tmp_path / "link") as staged:
        staged.write_text("new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"


def test_a_folder_keeps_the_users_other_files(tmp_path):
    fill(tmp_path, "old", "az")
    with atomic_folder(tmp_path) as staging:
        fill(staging, "new")
    assert contents(tmp_path) == {"a": "new", "b": "new", "z": "old"}


@pytest.mark.parametrize("place", [".", "deep/new"])
def test_an_interrupt_changes_nothing(tmp_path, place):
    fill(tmp_path, "old")
    with pytest.raises(KeyboardInterrupt), atomic_folder(tmp_path / place) as staging:
        fill(staging, "new")
        raise KeyboardInterrupt
    with pytest.raises(KeyboardInterrupt), atomic_file(tmp_path / place / "a") as staged:
        staged.write_text("new")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": "old", "b": "old"}


def test_an_interrupt_between_two_renames_leaves_no_mix(tmp_path, monkeypatch):
    def replace_once(self, target):
        monkeypatch.undo()
        self.replace(target)
        raise KeyboardInterrupt

    fill(tmp_path, "old")
    monkeypatch.setattr(Path, "replace", replace_once)
    with pytest.raises(KeyboardInterrupt), atomic_folder(tmp_path) as staging:
        fill(staging, "new")
    assert contents(tmp_path) == {"a": "new", "b": "new"}


def test_two_writers_do_not_mix_their_files(tmp_path, monkeypatch):
    names, order = "abcdefghijklmnopqrstuvwxyz", []

    def slow_replace(self, target):
        order.append(self.read_text())
        os.sched_yield()
        os.replace(self, target)  # noqa: PTH105

    def write(text):
        with atomic_folder(tmp_path) as staging:
            fill(staging, text, names)

    monkeypatch.setattr(Path, "replace", slow_replace)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "1234"))
    assert "".join(order) == "".join(text * len(names) for text in dict.fromkeys(order))
    assert set(contents(tmp_path).values()) == {order[-1]}


def test_what_is_in_the_way_is_named_and_kept(tmp_path):
    (tmp_path / "b").mkdir()
    fill(tmp_path, "old", "a")
    with pytest.raises(RopeError, match="a is a file"), atomic_folder(tmp_path / "a" / "below"):
        pytest.fail("the work was started")
    with pytest.raises(RopeError, match="it is a folder"), atomic_file(tmp_path / "b"):
        pytest.fail("the work was started")
    with pytest.raises(RopeError, match="it is a folder"), atomic_folder(tmp_path) as staging:
        fill(staging, "new")
    assert contents(tmp_path) == {"a": "old", "b": True}
