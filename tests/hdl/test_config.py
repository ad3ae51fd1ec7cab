import re

import numpy as np
import pytest

from rope_hdl.errors import RopeError
from tests.support import case_id, make_config

REFUSALS = [
    ({"lanes": 3}, "Use 1, 2, 4"),
    ({"lanes": 0}, "Use 1, 2, 4"),
    ({"head_dim": 128, "lanes": 64}, "32 is the most"),
    ({"target": "altera"}, "generic, ecp5, ice40, xilinx"),
    ({"data": "fp8"}, "int16, int8, int24, int32, bf16, fp16, fp32"),
    ({"heads": 0}, "heads must be from 1 to 65,535"),
    ({"heads": 65_536}, "heads must be from 1 to 65,535"),
    ({"multipliers": 2}, "4 or 3"),
    ({"data": "bf16", "out_bits": 16}, "needs integer data"),
    ({"data": "fp16", "out_shift": 1}, "needs integer data"),
    ({"out_bits": 1}, "2 to 32"),
    ({"out_bits": 33}, "2 to 32"),
    ({"data": "int8", "out_shift": 8}, "0 to 7"),
    ({"user_bits": 65}, "0 to 64"),
    ({"angle_bits": 2}, "3 to 21"),
    ({"angle_bits": 21, "target": "ice40"}, "3 to 20"),
    ({"angles": "table", "programmable": True}, "--angles phase"),
    *(({"name": name}, "cannot name") for name in ("", "1st", "a b", "wire", "DP16KD", "a\n")),
]


@pytest.mark.parametrize(("options", "advice"), REFUSALS, ids=[case_id(o) for o, _ in REFUSALS])
def test_a_core_that_cannot_be_built_is_refused_with_advice(options, advice):
    with pytest.raises(RopeError, match=advice):
        make_config(**options)


def test_the_advised_context_is_the_longest_whose_table_fits():
    with pytest.raises(RopeError, match="--context") as refusal:
        make_config(128, angles="table", context=1 << 24)
    longest = int(re.search(r"--context (\d+)", str(refusal.value))[1])
    make_config(128, angles="table", context=longest)
    with pytest.raises(RopeError):
        make_config(128, angles="table", context=longest + 1)


@pytest.mark.parametrize("context", [1, 2, 3, 4096, 4097, (1 << 24) + 1])
def test_the_position_is_just_wide_enough(context):
    half = 1 << (make_config(context=context).arithmetic.position_bits - 1)
    assert half // 2 <= max(context - 1, 1) < half


@pytest.mark.parametrize(
    ("bits", "stride", "dtype"), [(2, 8, np.int8), (9, 16, np.int16), (17, 24, np.int32)]
)
def test_outputs_are_padded_to_bytes(bits, stride, dtype):
    config = make_config(out_bits=bits)
    assert (config.output_format.stride, config.output_format.dtype) == (stride, dtype)
