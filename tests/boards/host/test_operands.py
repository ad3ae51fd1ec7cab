"""Scales, given angles, weights and exponents, through simulated boards."""

from dataclasses import replace

import numpy as np
import pytest

import rope_fpga
from rope_boards.host.emulator import SimulatedBoard
from rope_boards.host.link import frame
from rope_boards.protocol.frames import Command, Sizes
from rope_fpga.cli import main
from rope_hdl.errors import RopeError
from rope_hdl.gateware.core import RopeCore
from rope_sim.traffic.stimulus import safe_operands
from tests.boards.lines import FAULTS, NORM, Line, assert_rotates, noisy, tensor
from tests.support import case_id, make_config, rng

CORE = {"head_dim": 8, "context": 16, "data": "int32", "out_data": "int8", "quantize": "static"}
CORE |= {"angles": "input", "lanes": 1, "target": "ecp5"}


def assert_survives_a_noisy_line(config, monkeypatch):
    line = Line(SimulatedBoard(RopeCore(config), "ulx3s-25f"))
    # An earlier host's last request stops inside its first record.
    line.write(frame(b"old!" + bytes([Command.ROTATE]) + b"\x03" * (Sizes(config).header + 5)))
    driver = line.connect(monkeypatch)
    driver.self_test()
    line.down, line.up = (noisy(FAULTS["corrupt"], 1 / 2500, seed) for seed in (1, 2))
    other_lanes = replace(config, lanes=4)
    for seed, (tokens, heads) in enumerate([(40, 1), (9, 17)]):
        x, positions = tensor(config, tokens, heads, seed)
        operands = safe_operands(config, rng(seed), tokens)
        profile = len(config.spec.profiles) - 1
        assert_rotates(driver, other_lanes, x, positions, profile, operands)
    assert line.link.resent
    with pytest.raises(RopeError, match="scale"):
        driver.rotate(config, x, positions, 0, operands._replace(scale=0.0))


@pytest.mark.slow
def test_scales_angles_and_weights_survive_a_noisy_line(monkeypatch):
    assert_survives_a_noisy_line(rope_fpga.core(**CORE, **NORM).config, monkeypatch)


@pytest.mark.long
@pytest.mark.parametrize(
    "options",
    [
        # The angles' rows end inside a beat, and the exponent is above some of the user's bits.
        {"lanes": 2, "rotary_dim": 6, "data": "int24", "out_data": "fp8-e4m3", "user_bits": 3}
        | {"quantize": "dynamic", "angles": "input", **NORM},
        {"data": "fp16", "out_data": "fp32", "quantize": "static", "fold": 3, "gains": (1.0, 1.2)},
    ],
    ids=case_id,
)
def test_other_kinds_of_core_survive_a_noisy_line(options, monkeypatch):
    assert_survives_a_noisy_line(make_config(**options), monkeypatch)


@pytest.fixture(scope="module")
def port():
    with rope_fpga.emulate(rope_fpga.core(**CORE, **NORM), "ulx3s-25f") as emulator:
        yield emulator.port


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    def call(words, status=0, **changes):
        options = CORE | {"norm_eps": NORM["norm_eps"], "out_scale": 20} | changes
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        with pytest.raises(SystemExit, match=str(status)):
            main([*words.split(), "--qk-norm", *flags])
        return " ".join("".join(capsys.readouterr()).split())

    monkeypatch.chdir(tmp_path)
    x, angles = rng().normal(0, 50, (20, 3, 8)), rng().uniform(-4, 4, (20, 4))
    beside = {"cos": np.cos(angles), "sin": np.sin(angles), "weight": np.linspace(-1.5, 1.5, 8)}
    np.savez("integers.npz", x=x.astype(np.int32), **beside)
    np.savez("floats.npz", x=x, **beside)
    return call


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "changes"),
    [("integers", {"context": 4, "lanes": 2}), ("floats", {"norm_eps": 2**-10, "scale": 16})],
    ids=["integers", "floats at the board's scale"],
)
def test_device_run_writes_what_run_does(port, command, source, changes):
    command(f"device --port {port} run {source}.npz --out board.npz", **changes)
    command(f"run {source}.npz --out model.npz --engine model", **changes)
    wanted = np.load("model.npz")["y"]
    assert len(np.unique(wanted)) > 50
    np.testing.assert_array_equal(np.load("board.npz")["y"], wanted, strict=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "changes", "message"),
    [
        ("integers", {"norm_eps": 0.5}, "norm_eps 0.25, not 0.5"),
        ("integers", {"out_data": "fp8-e4m3"}, "out_data int8, not fp8-e4m3"),
        ("integers", {"angles": "phase"}, "angles input, not phase"),
        ("floats", {}, "and the board's is 0.25. Give integers"),
    ],
)
def test_device_run_refuses_another_core(port, command, source, changes, message, tmp_path):
    assert message in command(f"device --port {port} run {source}.npz --out y.npz", 2, **changes)
    assert not (tmp_path / "y.npz").exists()


@pytest.mark.slow
def test_python_takes_the_operands_that_run_does(port, command):
    core, given = rope_fpga.core(**CORE, **NORM), {**np.load("integers.npz"), "out_scale": 20}
    with rope_fpga.connect(port) as board:
        assert board.info().items() >= {"quantize": "static", "norm_eps": 0.25}.items()
        y = board.run(core, **given)
    np.testing.assert_array_equal(y, rope_fpga.run(core, engine="model", **given))
