"""Any configuration is refused in words, or equals the model on any traffic."""

from contextlib import suppress

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from rope_hdl.errors import RopeError
from rope_sim.engines.interpreted import interpreted
from rope_sim.traffic import Pauses
from tests.strategies import cores
from tests.support import make_config, mixed, slow

chances = st.sampled_from([0, 0.1, 0.6])
pauses = st.builds(
    Pauses, positions=chances, data=chances, output=chances, side=chances, seed=st.integers(0, 99)
)


# Each example builds a core, so it takes a share of the profile's examples, and is not shrunk.
@pytest.mark.parametrize("share", [0.06, slow(0.6)])
def test_any_core_is_refused_or_right(share):
    played = []

    @settings(max_examples=int(settings().max_examples * share), phases=[Phase.generate])
    @given(cores(), pauses)
    def run(options, pauses):
        try:
            config = make_config(**options)
        except RopeError as error:
            assert len(str(error).split()) >= 6
            return
        with interpreted(config) as core:
            core.check(mixed(config, 40, pauses.seed), pauses)
        played.append(config)

    run()
    assert played, "every core was refused"


def test_most_cores_that_are_drawn_are_accepted():
    """Otherwise the test above would show little."""
    accepted = []

    @settings(max_examples=200, phases=[Phase.generate])
    @given(cores())
    def run(options):
        accepted.append(False)
        with suppress(RopeError):
            make_config(**options)
            accepted[-1] = True

    run()
    assert sum(accepted) >= 0.75 * len(accepted)
