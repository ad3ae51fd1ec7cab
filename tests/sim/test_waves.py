"""What the waveform's probes show, and the save file that lists them."""

import re

import cocotb
import numpy as np
import pytest
from cocotb.triggers import FallingEdge

from rope_sim import waves
from rope_sim.bench.axi_bench import check_all
from rope_sim.bench.runner import run_bench
from rope_sim.model import Operands
from rope_sim.simulators.emitted import core_file
from rope_sim.traffic import Pauses, Traffic
from tests.support import case_id, long, make_config, slow


async def watch(dut, config, traffic, names):
    """Each named probe's value in every cycle."""
    seen = {name: [] for name in names}

    async def sample():
        while True:
            await FallingEdge(dut.aclk)
            for (scope, name), values in seen.items():
                value = cocotb.tops["_stages"][scope][name].value
                known = isinstance(value, float) or value.is_resolvable
                values.append(
                    value if isinstance(value, float) else value.to_signed() if known else None
                )

    cocotb.start_soon(sample())
    await check_all(dut, config, [(traffic, Pauses())], False)
    return seen


def probed(config, traffic, names, folder):
    sources = [core_file(config), *config.family.cell_models]
    dump = {"waveform": folder / "waves.fst", "probes": waves.probes(config)}
    return run_bench(watch, sources, config.name, config, traffic, names, **dump)


def never_shown(config, traffic, wanted, folder):
    """The probes that do not have their wanted value in any cycle."""
    seen = probed(config, traffic, list(wanted), folder)
    return [name for name, value in wanted.items() if value not in seen[name]]


@pytest.mark.parametrize(
    "options",
    [{"gains": (1.5,)}, slow({"target": "ice40"}), slow({"target": "ice40", "gains": (1.5,)})],
    ids=case_id,
)
def test_probes_show_every_element_and_real_coefficients(options, tmp_path):
    config, position = make_config(8, lanes=4, layout="interleaved", **options), 3
    x = np.arange(-400, 400, 100, dtype=np.int16).reshape(1, 1, 8)
    inputs = [("_input", f"x{n}") for n in range(8)]
    outputs = [("_output", f"y{n}") for n in range(8)]
    coefficients = [(f"_lane_{n}", name) for n in range(4) for name in ("cos", "sin")]
    traffic = Traffic.of_tensor(config, x, np.array([[position]]), 0)
    seen = probed(config, traffic, inputs + outputs + coefficients, tmp_path)

    def shown(names, wanted, tolerance):
        cycles = np.array([seen[name] for name in names], float).T
        return (np.abs(cycles - wanted) <= tolerance).all(axis=1).any()

    (profile,) = config.spec.profiles
    turn = profile.gain * np.exp(1j * position * np.array(profile.frequencies))
    assert shown(inputs, x.ravel(), 0)
    assert shown(coefficients, turn.view(float), 1e-4)
    assert shown(outputs, (x.ravel().astype(float).view(complex) * turn).view(float), 1)


@pytest.mark.parametrize(
    "options",
    [slow({"data": "fp32", "out_data": "fp8-e4m3"}), long({"data": "int24", "out_data": "fp16"})],
    ids=case_id,
)
def test_probes_show_each_format_the_scale_and_given_angles(options, tmp_path):
    config = make_config(2, heads=1, quantize="static", angles="input", **options)
    x = np.array([[[-96, 7]]], config.input_format.dtype)
    operands = Operands(2.0**-12, np.array([[0.0]]), np.array([[-1.5]]))
    wanted = {
        ("_positions", "scale"): 2.0**-12,
        ("_angle_stream", "sin0"): -1.5,
        ("_input", "x0"): -96,
        ("_lane_0", "b"): 7,
        ("_output", "y1"): 144 * 2.0**-12,
    }
    assert not never_shown(config, Traffic.of_tensor(config, x, [0], 0, operands), wanted, tmp_path)


@pytest.mark.slow
def test_probes_show_a_dynamic_scale_and_the_results_before_it(tmp_path):
    config = make_config(2, heads=1, data="fp16", out_data="int8", quantize="dynamic", user_bits=2)
    x = np.array([[[-0.375, 0.125]]], np.float16)
    wanted = {("_lane_0", "a_rotated"): -0.375, ("_output", "y0"): -96, ("_output", "exponent"): -8}
    assert not never_shown(config, Traffic.of_tensor(config, x, [0]), wanted, tmp_path)


def test_the_save_file_lists_every_element_of_a_beat_and_every_lane(tmp_path):
    config, path = make_config(32, lanes=16), tmp_path / "view.gtkw"
    waves.write_save_file(config, path, "waves.fst", 0, 10_000)
    traces = set(re.findall(r" _stages\.([\w.]+)", path.read_text()))
    assert {f"_input.x{n}" for n in range(32)} | {f"_output.y{n}" for n in range(32)} <= traces
    assert {f"_lane_{n}.cos" for n in range(16)} <= traces
