from typing import NamedTuple

import pytest

from rope_fpga.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs ``rope-fpga`` in this process, in an empty folder. A first string is split at spaces."""
    monkeypatch.chdir(tmp_path)

    def call(line, *more):
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        return Outcome(stop.value.code, *capsys.readouterr())

    return call


@pytest.fixture
def refused(cli, tmp_path):
    """The message of a command that must exit 2, say one thing and change no file."""

    def call(*words):
        before = sorted(tmp_path.rglob("*"))
        status, out, err = cli(*words)
        assert (status, out) == (2, "")
        assert sorted(tmp_path.rglob("*")) == before
        assert err.count("Error: ") == 1
        return err.partition("Error: ")[2]

    return call
