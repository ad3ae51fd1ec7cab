from dataclasses import replace

import pytest

from rope_boards.identity import Identity
from rope_hdl.errors import RopeError
from tests.support import case_id, make_config


def identity(**options):
    return Identity.of(make_config(**options), "colorlight-5a-75b")


def test_it_survives_the_line_with_a_long_foreign_name():
    config = make_config(512, context=2**24 + 1, data="bf16", target="ice40", angle_bits=9)
    named = replace(config, spec=replace(config.spec, name="x" + "模型" * 9))
    sent = Identity.of(named, "ulx3s-85f")
    assert Identity.unpack(sent.pack()) == sent
    assert sent.model == "x模型模型模"


def test_another_version_is_refused():
    with pytest.raises(RopeError, match="another version"):
        Identity.unpack(b"\xff" + identity().pack()[1:])


@pytest.mark.parametrize(
    "change",
    [
        {"head_dim": 16},
        {"rotary_dim": 4},
        {"layout": "interleaved"},
        {"layout": "interleaved_to_half"},
        {"context": 100},
        {"gains": (1.1,)},
        {"sign": -1},
        {"pair_axes": (0, 1, 0, 1)},
        {"target": "ice40"},
        {"angles": "table"},
        {"coefficients": "bf16"},
        {"angle_bits": 12},
        {"data": "fp16"},
        {"out_bits": 17},
        {"out_shift": 1},
    ],
    ids=case_id,
)
def test_whatever_changes_the_results_is_a_difference(change):
    assert identity().differences(identity(**change))


def test_speed_and_names_are_no_difference():
    assert not identity().differences(identity(lanes=4, heads=9, multipliers=3, name="other"))
