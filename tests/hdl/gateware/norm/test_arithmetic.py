"""The norm's arithmetic, by way of its bit-exact model."""

import numpy as np
import pytest

from rope_hdl.arithmetic.norm import NormArithmetic
from rope_hdl.formats import FORMATS
from rope_sim.model.norm import normalised, relative_error
from tests.hdl.gateware.norm.vectors import finite_vectors, finite_weights, norm_config
from tests.support import make_config, rng

LIMITS = {"generic": 2.0**-14, "ice40": 2.0**-13}
targets = pytest.mark.parametrize("target", LIMITS)


def exact(config, x, weight):
    x = x.astype(np.float64)
    return x / np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + config.norm_eps) * weight


@targets
@pytest.mark.parametrize("head_dim", [2, 6, 80, 128, 512])
def test_every_format_keeps_within_the_relative_error(target, head_dim):
    for n, data in enumerate(FORMATS):
        eps = (1e-6, 2.0**-126, 4295.0)[n % 3]
        config = norm_config(head_dim=head_dim, data=data, target=target, norm_eps=eps)
        x = finite_vectors(config, rng(n), 8 + 4000 // head_dim)
        (weight,) = finite_weights(rng(n), 1, head_dim)
        got, wanted = normalised(config, x, weight), exact(config, x, weight)
        vanished = (got == 0) & (np.abs(wanted) < 2.0**-254)
        assert (np.abs(got - wanted) <= relative_error(config) * np.abs(wanted))[~vanished].all()
        assert relative_error(config) <= LIMITS[target]


@targets
def test_operands_that_lose_most_to_their_cuts_come_near_the_relative_error(target):
    config = norm_config(head_dim=16, data="fp32", target=target)
    step = 2.0 ** (1 - config.arithmetic.encoding.fraction_bits)
    # All but the last element fall just short of a step. So the total is too small, and the last
    # element, which is exact, comes out too large.
    x = (1 + step * (rng().integers(1, 1 << 13, (4000, 16)) - 1 / 128)).astype(np.float32)
    x[:, -1] = 1
    worst = np.abs(normalised(config, x, None) / exact(config, x, 1) - 1).max()
    assert 0.75 * relative_error(config) < worst <= relative_error(config)


@targets
def test_one_of_a_roots_top_two_bits_is_set_for_every_head(target):
    """The gateware shifts a root by one place at most, and the model does not rely on that."""
    conversion = norm_config(target=target).conversion
    for head_dim in range(2, 513, 2):
        norm = NormArithmetic(conversion=conversion, head_dim=head_dim, eps=1.0)
        starts, drops = norm.table
        assert (
            1 << norm.root_bits - 2 <= (starts - drops).min() < starts.max() < 1 << norm.root_bits
        )


def test_the_order_of_the_elements_changes_no_result():
    config = norm_config(head_dim=96, data="fp32")
    x, order = finite_vectors(config, rng(), 200), rng().permutation(96)
    assert (normalised(config, x[:, order], None) == normalised(config, x, None)[:, order]).all()


def test_what_is_not_finite_spoils_its_vector_or_its_element():
    config, weight = norm_config(head_dim=4, data="fp16"), np.float32([1, -2, np.inf, 0])
    x = np.float16([[1, 2, 3, 4], [0, 0, 0, 0], [np.inf, 1, 1, 0], [np.nan, 1, 1, 0]])
    y = normalised(config, x, weight)
    assert np.isnan(y).tolist() == [[False, False, True, False]] * 2 + [[True] * 4] * 2
    assert not y[1, [0, 1, 3]].any()


def test_a_core_with_no_norm_has_no_error_from_it():
    assert relative_error(make_config()) == 0
