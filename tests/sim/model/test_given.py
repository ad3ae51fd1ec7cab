"""From given cos and sin to coefficients."""

import numpy as np
import pytest

from rope_hdl.errors import RopeError
from rope_sim.model import Operands, rotate
from rope_sim.model.given import angle_words, given_error, of_words
from rope_sim.traffic.stimulus import any_elements
from tests.support import make_config, rng, slow

ONE = 1 << 22
TARGETS = ["generic", "ice40"]


def test_words_are_the_nearest_and_two_is_the_largest():
    values = [-2, -1, 0.4 / ONE, 0.6 / ONE, 1, 2]
    assert angle_words(values).tolist() == [-2 * ONE, -ONE, 0, 1, ONE, 2 * ONE - 1]


@pytest.mark.parametrize("value", [2.000001, -2.000001, np.inf, np.nan])
def test_a_value_with_no_word_is_refused(value):
    with pytest.raises(RopeError, match=f"from -2 to 2, but one is {value}"):
        angle_words([[0.5, value]])


@pytest.mark.parametrize(
    ("sin", "message"),
    [(None, "sin is missing"), (np.zeros((3, 8)), r"\[3, 4\], but sin is \[3, 8\]")],
)
def test_missing_or_misshapen_angles_are_refused(sin, message):
    x, operands = np.zeros((3, 1, 8), np.int16), Operands(cos=np.ones((3, 4)), sin=sin)
    with pytest.raises(RopeError, match=message):
        rotate(make_config(angles="input"), x, [0] * 3, 0, operands)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("data", ["int8", "int16", "int24", "int32", "bf16", "fp16", "fp32"])
def test_no_turn_returns_every_bit(target, data):
    config = make_config(angles="input", target=target, data=data)
    x = any_elements(config, rng(), (1, 500, 8))
    x[0, 0] = config.input_format.lowest
    y = rotate(config, x, [7], 0, Operands(cos=np.ones((1, 4)), sin=np.zeros((1, 4)))).y
    assert y.tobytes() == x.tobytes()


@pytest.mark.parametrize(("target", "lsb"), [("generic", 1), ("ice40", 1.5)])
def test_int16_keeps_its_accuracy_with_no_bias(target, lsb):
    config = make_config(angles="input", target=target)
    assert 0.5 + given_error(config) * 2**15 <= lsb
    values, scale = rng().uniform(-1, 1, (2, 100_000)), 2.0**-config.arithmetic.coefficient_bits
    errors = (np.array(of_words(config.arithmetic, *angle_words(values))) * scale - values) * 2**15
    assert max(abs(errors.mean()), abs((errors * np.sign(values)).mean())) < 0.005


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("largest", [slow(0.3), 1, slow(1.5), slow(2)])
def test_the_error_is_the_worst_of_all_words(target, largest):
    config = make_config(angles="input", target=target)
    # The two ends of every run of 16 words, which all give the same coefficient.
    runs = np.arange(-2 * ONE, 2 * ONE, 16)
    values = (np.concatenate([runs - 0.499, runs + 15.499, [2 * ONE]]) / ONE).clip(
        -largest, largest
    )
    words, scale = angle_words(values), 2.0**-config.arithmetic.coefficient_bits
    widths, others = config.arithmetic, angle_words([[0], [largest]])
    cos, sin = of_words(widths, words, others)[0], of_words(widths, others, words)[1]
    worst = sum(np.abs(k * scale - values).max() for k in (cos, sin))
    assert worst <= given_error(config, largest) < worst * 1.001
