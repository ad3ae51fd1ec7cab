from dataclasses import replace

import pytest

import rope_fpga
from rope_boards.protocol.identity import Identity
from rope_hdl.errors import RopeError
from rope_hdl.formats import FORMATS, OUTPUT_FORMATS
from tests.boards.lines import NORM
from tests.support import case_id, make_config


def identity(**options):
    return Identity.of(make_config(**options), "colorlight-5a-75b")


def test_it_survives_the_line_with_a_long_foreign_name():
    config = make_config(512, context=2**24 + 1, data="bf16", target="ice40", angle_bits=9)
    named = replace(config, spec=replace(config.spec, name="x" + "模型" * 9))
    sent = Identity.of(named, "ulx3s-85f")
    assert Identity.unpack(sent.pack()) == sent
    assert sent.model == "x模型模型模"


@pytest.mark.parametrize(
    ("board", "model", "options", "packed"),
    [
        (
            "icebreaker",
            "smollm2-135m",
            {"lanes": 2, "target": "ice40"},
            "01696365627265616b65720000000000000000736d6f6c6c6d322d3133356d000000000000"
            "4000002000000101020200000000100000c33ac98adae9",
        ),
        (
            "ulx3s-25f",
            "llama-3.1-8b",
            {"lanes": 4, "target": "ecp5", "data": "bf16", "programmable": True},
            "01756c7833732d3235660000000000000000006c6c616d612d332e312d3862000000000000"
            "8000000002000101040100000002100001c92c1f333455",
        ),
        (
            "versa-ecp5",
            "smollm2-135m",
            {"target": "ecp5", "angles": "table", "coefficients": "int8", "context": 64}
            | {"data": "int8", "angle_bits": 12, "out_bits": 7, "out_shift": 1},
            "0176657273612d656370350000000000000000736d6f6c6c6d322d3133356d000000000000"
            "4000400000000101010101030c01070100a46a05735fe1",
        ),
        (
            "ecpix5-45f",
            "qwen3-0.6b",
            {"lanes": 2, "target": "ecp5", "data": "fp16"},
            "016563706978352d34356600000000000000007177656e332d302e36620000000000000000"
            "800000a000000101020100000003100000fbb162816a21",
        ),
    ],
    ids=["default", "bf16", "table", "fp16"],
)
def test_a_board_that_was_built_by_release_0_1_0_is_recognised(board, model, options, packed):
    """These bytes were packed by that release, and boards still hold them."""
    wanted = Identity.of(rope_fpga.core(model, **options).config, board)
    assert Identity.unpack(bytes.fromhex(packed)) == wanted
    assert wanted.pack().hex() == packed


def test_the_second_version_keeps_its_bytes():
    core = rope_fpga.core(
        "qwen3-0.6b", target="ecp5", data="int32", out_data="int8", quantize="static", qk_norm=True
    )
    wanted = Identity.of(core.config, "ulx3s-25f")
    packed = (
        "02756c7833732d3235660000000000000000007177656e332d302e36620000000000000000"
        "800000a000000101010100000005080000fbb162816a21696e7438000000000000018dedb5a0f7c6b03e"
    )
    assert Identity.unpack(bytes.fromhex(packed)) == wanted
    assert wanted.pack().hex() == packed


@pytest.mark.parametrize(
    "options",
    [
        *({"data": name} for name in FORMATS if name not in ("int16", "int8", "bf16", "fp16")),
        *({"data": "fp32", "out_data": name} for name in OUTPUT_FORMATS),
        {"data": "bf16", "out_data": "fp16"},
        {"data": "fp16", "out_data": "int16"},
        {"quantize": "static"},
        {"quantize": "dynamic"},
        {"angles": "input"},
        NORM,
    ],
    ids=case_id,
)
def test_a_core_that_the_first_version_cannot_describe_takes_the_second(options):
    """A host that knows only the first refuses any other first byte, and says to build again."""
    sent = identity(**options)
    assert sent.pack()[0] == 2
    assert Identity.unpack(sent.pack()) == sent


def test_a_plain_core_keeps_the_first_version_however_it_is_asked_for():
    assert identity(out_data="int8").pack() == identity(out_bits=8).pack()
    assert identity(data="bf16", out_data="bf16").pack()[0] == identity(out_bits=8).pack()[0] == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda packed: b"\xff" + packed[1:],
        lambda packed: b"\x02" + packed[1:],
        lambda packed: packed[:50] + b"\x63" + packed[51:],
        lambda packed: b"",
    ],
    ids=["version", "length", "format", "empty"],
)
def test_another_version_is_refused(damage):
    with pytest.raises(RopeError, match="another version"):
        Identity.unpack(damage(identity().pack()))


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
        {"out_data": "fp16"},
        {"quantize": "static"},
        {"angles": "input"},
        NORM,
    ],
    ids=case_id,
)
def test_whatever_changes_the_results_is_a_difference(change):
    assert identity().differences(identity(**change))


def test_the_eps_and_the_kind_of_fp8_are_differences():
    assert identity(**NORM).differences(identity(qk_norm=True, norm_eps=1e-5)) == [
        "norm_eps 0.25, not 1e-05"
    ]
    assert identity(out_data="fp8-e4m3").differences(identity(out_data="fp8-e5m2"))


def test_given_angles_leave_only_the_pairing_to_differ():
    given = identity(angles="input")
    others = {"context": 100, "gains": (1.1, 1.2), "sign": -1, "pair_axes": (0, 1, 0, 1)}
    assert not given.differences(identity(angles="input", **others))
    assert given.differences(identity(angles="input", layout="interleaved"))
    assert given.differences(identity(angles="input", rotary_dim=4))


def test_speed_and_names_are_no_difference():
    assert not identity().differences(identity(lanes=4, heads=9, multipliers=3, name="other"))
    assert identity().pack() == identity(dsps=0, fold=4).pack()
