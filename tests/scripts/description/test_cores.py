import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import rope_fpga
from rope_fpga import RopeError, core
from rope_hdl.families import ICE40


@pytest.mark.parametrize("name", rope_fpga.__all__)
def test_every_public_name_exists_and_no_module_hides_it(name):
    assert getattr(rope_fpga, name) is not None
    assert not name.islower() or find_spec(f"rope_fpga.{name}") is None


@pytest.mark.parametrize(
    ("arguments", "heavy"),
    [
        (["--help"], {"numpy", "rich"}),
        (["run", "--help"], {"ml_dtypes", "amaranth", "rich"}),
        (["info", "--model", "llama-3.1-8b"], {"ml_dtypes", "transformers", "cocotb", "jinja2"}),
    ],
)
def test_quick_commands_import_nothing_slow(arguments, heavy):
    command = [sys.executable, "-X", "importtime", "-m", "rope_fpga", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & heavy


def test_options_reach_the_model_and_the_hardware():
    made = core("llama-2-7b", base=5e5, lanes=np.int64(4), target=None)
    assert made.config.spec.profiles[0].frequencies[1] == pytest.approx(5e5 ** (-1 / 64))
    assert (made.config.lanes, type(made.config.lanes)) == (4, int)
    assert made.given == {"base": 5e5, "lanes": 4}


def test_options_can_be_changed():
    first = core("llama-2-7b", lanes=4)
    assert first.with_options(lanes=None) == core("llama-2-7b")
    assert first.with_options(context=99).config == core("llama-2-7b", lanes=4, context=99).config


def test_a_chip_implies_its_target():
    assert core(head_dim=8).for_family(ICE40, "up5k").config.target == "ice40"
    with pytest.raises(RopeError, match="up5k takes a core for the ice40 target, not ecp5"):
        core(head_dim=8, target="ecp5").for_family(ICE40, "up5k")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"lane": 2}, "unknown option 'lane'.* lanes"), ({"lanes": 1.5}, "--lanes must be a whole")],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(RopeError, match=message):
        core(head_dim=8, **options)


def test_the_norm_takes_the_models_eps_unless_one_is_given():
    normed = core("qwen3-0.6b").with_options(qk_norm=True)
    assert normed.config.norm_eps == 1e-6
    assert normed.with_options(norm_eps=4.0).config.norm_eps == 4.0
    assert normed.with_options(norm_eps=4.0).with_options(norm_eps=None) == normed
    assert normed.with_options(qk_norm=None) == core("qwen3-0.6b")


def test_a_norm_that_the_model_lacks_is_refused():
    with pytest.raises(RopeError, match="the model does not normalise Q and K"):
        core("llama-2-7b", qk_norm=True, norm_eps=1e-6)
    with pytest.raises(RopeError, match="--qk-norm needs --norm-eps"):
        core(head_dim=8, qk_norm=True)
