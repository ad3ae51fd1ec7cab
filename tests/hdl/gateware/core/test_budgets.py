"""A core keeps within its budget of DSP blocks, and its results do not depend on that budget."""

from itertools import product

import pytest

from rope_hdl.families import FAMILIES
from rope_hdl.gateware.cost import cost
from rope_hdl.plan import Plan
from tests.support import BUSY, case_id, check, make_config, mixed, slow

BUDGETS = [
    {"dsps": 0},
    {"dsps": 5, "lanes": 2, "multipliers": 3, "target": "ecp5", "heads": 1},
    slow({"dsps": 7, "lanes": 2, "programmable": True, "heads": 1}),
    slow({"dsps": 0, "target": "ecp5", "multipliers": 3, "gains": (1.0, 1.99), "heads": 40}),
    slow({"dsps": 5, "target": "ecp5", "data": "bf16", "lanes": 2, "rotary_dim": 6}),
    slow({"dsps": 11, "head_dim": 16, "lanes": 8, "layout": "interleaved", "multipliers": 3}),
]


@pytest.mark.parametrize("options", BUDGETS, ids=case_id)
def test_a_core_with_a_budget_equals_the_model(options):
    config = make_config(**options)
    assert cost(config).dsps == Plan.of(config).multipliers.dsps <= config.dsps
    check(config, mixed(config, 12), pauses=BUSY)


@pytest.mark.parametrize("target", FAMILIES)
def test_wide_inputs_take_no_more_blocks_than_int16(target):
    for multipliers, fold, gains in product((3, 4), (1, 2, 3, 4, 7, 40), [(1.0,), (1.3,)]):
        options = {"target": target, "multipliers": multipliers, "fold": fold, "gains": gains}
        narrow, *wide = (
            Plan.of(make_config(lanes=2, data=data, **options)).multipliers.dsps
            for data in ("int16", "int24", "int32", "fp32")
        )
        assert max(wide) <= narrow, options


@pytest.mark.slow
@pytest.mark.parametrize("target", FAMILIES)
@pytest.mark.parametrize("options", [{}, {"multipliers": 3}, {"fold": 2}], ids=case_id)
def test_a_wide_core_has_the_blocks_that_its_plan_counts(target, options):
    config = make_config(data="fp32", target=target, **options)
    assert cost(config).dsps == Plan.of(config).multipliers.dsps
