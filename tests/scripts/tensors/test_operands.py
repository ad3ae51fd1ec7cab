"""`run` on cores with other formats, a scale, given angles or a norm, against the formula."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

from rope_fpga import RopeError, core, run, write_tensor
from rope_fpga.tensors import job

pytestmark = pytest.mark.filterwarnings("error", "ignore:x was multiplied")

NORM = {"qk_norm": True, "norm_eps": 1e-4}
STATIC = {"out_data": "int8", "quantize": "static"}
DYNAMIC = {"out_data": "int8", "quantize": "dynamic"}
GIVEN = {"angles": "input"}
WEIGHT = np.float32([1.5, -0.25, 3, 1, 0.5, 2, -1, 0.125])
ANGLES = np.arange(3)[:, None] * 1e4 ** (-np.arange(4) / 4)
COS_SIN = {"cos": np.cos(ANGLES), "sin": np.sin(ANGLES)}


def floats(*shape, head=8):
    """Each is exact in BF16."""
    x = np.random.default_rng(shape).normal(size=(*shape, head))
    return x.astype(ml_dtypes.bfloat16).astype(np.float32)


X = floats(3, 2)


def turned(x, angles=ANGLES[:, None]):
    x = np.asarray(x, np.float64)
    y = (x[..., :4] + 1j * x[..., 4:]) * np.exp(1j * angles)
    return np.concatenate([y.real, y.imag], axis=-1)


def normed(x, eps=1e-4, weight=WEIGHT):
    x = np.asarray(x, np.float64)
    return x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + eps) * weight


def model(options, x=X, **arguments):
    return run(core(head_dim=8, **options), x, **{"engine": "model", **arguments})


def assert_near(y, want, tolerance):
    assert y.shape == want.shape
    assert (np.abs(y.astype(np.float64) - want) <= tolerance).all()


@pytest.mark.parametrize(("data", "size"), [("int24", 2**20), ("int32", 2**28), ("fp32", 1)])
def test_wide_inputs_keep_their_format_and_take_floats(data, size):
    x = (X * size).astype(np.float32 if data == "fp32" else np.int32)
    y, scaled_back = model({"data": data}, x), model({"data": data}, X.astype(float))
    assert (y.dtype, scaled_back.dtype) == (x.dtype, np.float32)
    assert_near(y, turned(x), size * 2**-12)
    assert_near(scaled_back, turned(X), 2**-12)


@pytest.mark.parametrize("data", ["int16", "int32", "bf16"])
@pytest.mark.parametrize("norm", [{}, NORM])
@pytest.mark.parametrize("size", [1, 2.0**-7])
def test_a_static_core_gives_its_own_outputs(data, norm, size):
    options, x = STATIC | norm | {"data": data}, X * size
    arguments = {"out_scale": 20, "weight": WEIGHT} if norm else {"out_scale": 30 / size}
    want = turned(normed(x) if norm else x) * arguments["out_scale"]
    y = model(options, x, **arguments)
    assert y.dtype == np.int8
    assert_near(y, want, 0.52)
    assert_near(model(options, x, engine="reference", **arguments), want, 1e-9)


def test_with_a_chosen_scale_a_static_core_is_sent_the_out_scale_itself():
    whole = np.rint(X * 1000.0).astype(np.int16)
    y = model(STATIC, scale=1000, out_scale=0.03)
    assert y.tolist() == model(STATIC, whole, out_scale=0.03).tolist()
    assert_near(model(STATIC, scale=1000, out_scale=0.03, engine="reference"), turned(X) * 30, 1e-4)


def test_a_small_out_scale_stays_within_what_the_core_takes():
    options = {"data": "int32", "out_data": "fp32", "quantize": "static"}
    assert_near(model(options, out_scale=2.0**-12) * 2**12, turned(X), 2**-12)


@pytest.mark.parametrize("options", [{}, {"data": "bf16"}, {"data": "int32"} | NORM])
@pytest.mark.parametrize("scale", [None, 3000])
def test_a_dynamic_core_gives_y_and_its_scale_in_the_units_of_x(options, scale):
    arguments = {"weight": WEIGHT} if "qk_norm" in options else {}
    arguments["scale"] = None if options == {"data": "bf16"} else scale
    want = turned(normed(X) if "qk_norm" in options else X)
    y, y_scale = result = model(DYNAMIC | options, **arguments)
    assert (y.dtype, y_scale.shape) == (np.int8, (3, 2))
    assert np.abs(y).max(axis=-1).min() >= 63
    assert_near(y * y_scale[..., None], want, 0.6 * y_scale[..., None])
    assert (result.values == y * y_scale[..., None]).all()
    assert_near(model(DYNAMIC | options, engine="reference", **arguments).values, want, 1e-9)


@pytest.mark.parametrize("scale", [None, 500_000])
@pytest.mark.parametrize("options", [{}, {"data": "int32"}, {"out_bits": 14, "out_shift": 2}])
def test_eps_follows_the_scale_and_normalised_floats_keep_their_precision(options, scale):
    x = X / 128  # Its mean square is about eps.
    with pytest.warns(UserWarning, match=r"multiplied by \S+ to make int.* --norm-eps \d"):
        y = model(NORM | options, x, weight=WEIGHT, scale=scale)
    assert y.dtype == np.float32
    assert_near(y, turned(normed(x)), 2e-3)


def test_the_largest_normalised_element_does_not_saturate():
    x, weight = np.eye(8)[None], np.full(8, 32767 / 8**0.5 / 2**12)
    assert_near(model(NORM, x, weight=weight), normed(x, weight=weight), 1e-3)


@pytest.mark.parametrize(("name", "offset"), [("qwen3-0.6b", 0), ("gemma-3-27b", 1)])
def test_weights_are_given_as_the_checkpoint_stores_them(name, offset):
    rope = core(name, qk_norm=True, data="fp32")
    x, weight = floats(1, head=128), floats(head=128).astype(ml_dtypes.bfloat16)
    y = run(rope, x, weight=weight, profile=0, engine="model")
    assert_near(y, normed(x, 1e-6, weight.astype(float) + offset), 1e-3)


@pytest.mark.parametrize(
    ("options", "x", "arguments", "message"),
    [
        (
            NORM,
            np.int16(X * 999),
            {"weight": WEIGHT},
            r"reach only \d of int16's 32767.* --quantize",
        ),
        ({"data": "bf16", "out_data": "int8"}, X, {}, r"reach only \d of int8's 127"),
        (STATIC, X, {"out_scale": 1}, "Raise --out-scale"),
        ({"data": "bf16", "out_data": "fp8-e4m3"}, X / 1000, {}, "of fp8-e4m3's 448"),
        (NORM, X * [[1], [1e-3]], {"weight": WEIGHT}, r"smallest reaches only \d+ of int16"),
    ],
)
def test_a_result_of_a_few_steps_is_not_silent(options, x, arguments, message):
    with pytest.warns(UserWarning, match=message):
        model(options, x, **arguments)


@pytest.mark.parametrize(
    ("shape", "rows", "heads_first", "meant"),
    [
        ((3, 2), (3,), False, (3, 1)),
        ((2, 3, 5), (3,), False, (3, 1)),
        ((2, 3, 5), (1, 3), False, (3, 1)),
        ((2, 3, 5), (2, 3), False, (2, 3, 1)),
        ((2, 5, 3), (2, 3), True, (2, 1, 3)),
        ((3,), (3,), False, (3,)),
        ((5,), (1,), True, (1,)),
        ((), (), False, ()),
        ((0, 2), (0,), False, (0, 1)),
    ],
)
@pytest.mark.parametrize("piece", [24, 1000])
def test_given_angles_and_y_scale_follow_the_layout(
    monkeypatch, piece, shape, rows, heads_first, meant
):
    monkeypatch.setattr(job, "_PIECE", piece)
    x, angles = floats(*shape), floats(*rows, head=4)
    options = GIVEN | {"data": "fp32", "out_data": "int16", "quantize": "dynamic"}
    result = model(options, x, cos=np.cos(angles), sin=np.sin(angles), heads_first=heads_first)
    assert result.y_scale.shape == shape
    assert_near(result.values, turned(x, angles.reshape(*meant, 4)), 1e-3)


def test_given_angles_need_no_profile_and_ignore_positions():
    rope = core(head_dim=8, sections=(2, 1, 1), **GIVEN)
    assert_near(run(rope, X, [0.5, 1e9, 2], engine="model", **COS_SIN), turned(X), 1e-3)
    one = {"cos": np.ones(64), "sin": np.zeros(64)}
    x = np.arange(128, dtype=np.int16)
    assert (run(core("gemma-3-27b", **GIVEN), x, engine="model", **one) == x).all()


def test_floats_leave_room_for_the_gain_in_given_angles():
    two = np.full(4, 2.0)
    assert_near(model(GIVEN, np.ones(8), cos=two, sin=two), np.repeat([0.0, 4], 4), 1e-3)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        (STATIC, {}, "give --out-scale"),
        ({}, {"out_scale": 2}, "--out-scale: only a core with --quantize static"),
        (STATIC, {"out_scale": 0}, r"--out-scale: .* 2\^-31 to below 2\^33, not 0"),
        (STATIC, {"out_scale": 2.0**33 - 1}, r"below 2\^33"),
        (STATIC, {"out_scale": np.nan}, "must be a number"),
        (STATIC, {"out_scale": 999}, "int8's ±127. Lower --out-scale, or pass --allow"),
        (STATIC, {"out_scale": 30, "scale": 99}, "the integers that --scale makes"),
        (STATIC, {"out_scale": 30, "x": X * 1e20}, "no scale that the core takes"),
        (STATIC | {"data": "bf16"}, {"out_scale": 1, "scale": 2}, "the outputs with --out-scale"),
        (DYNAMIC | {"data": "bf16"}, {"x": np.full(8, np.nan)}, r"x\[0\] is nan, which .* int8"),
        ({"data": "int32", "out_data": "int8"}, {"x": [999] * 8}, "down, use --quantize or a"),
        ({"data": "int24"}, {"x": [1 << 23] * 8}, "outside int24"),
        ({"data": "fp32"}, {"x": np.full(8, 1e39)}, "too large for fp32"),
        (NORM, {}, r"weight is missing: .* weight\[8\]"),
        ({}, {"weight": WEIGHT}, "weight is given, but this core has no norm"),
        (NORM, {"weight": np.ones((2, 8))}, r"weight has shape \[2, 8\]"),
        (NORM, {"weight": [1e39] * 8}, "weight must be finite"),
        (NORM, {"weight": WEIGHT * 1e5, "x": [1] * 8}, "results do not fit int16"),
        (NORM, {"weight": WEIGHT, "scale": 1e20}, "eps is past"),
        (GIVEN, {"cos": COS_SIN["cos"]}, r"sin is missing: .* \[tokens, 4 pairs\]"),
        ({}, COS_SIN, "cos is given, but this core makes its own"),
        (GIVEN, COS_SIN | {"cos": np.ones((3, 8))}, r"twice.* cos\[..., :4\]"),
        (GIVEN, COS_SIN | {"cos": 1}, r"cos has shape \[\]"),
        (GIVEN, COS_SIN | {"sin": np.ones((2, 4))}, r"give \[3, 4\]; .* --heads-first"),
        (GIVEN, COS_SIN | {"sin": np.ones((50, 4))}, r"give sin\[positions\]"),
        (GIVEN, COS_SIN | {"sin": np.ones((2, 3, 4))}, r"sin has shape \[2, 3, 4\]"),
        (GIVEN, COS_SIN | {"sin": ANGLES * 1.1}, "from -2 to 2, but one is 2.2"),
        (GIVEN, COS_SIN | {"sin": ANGLES * np.nan}, "one is nan"),
    ],
)
def test_refusals_name_the_cause(options, arguments, message):
    with pytest.raises(RopeError, match=message):
        model(options, **arguments)


RUN = "run --head-dim 8 --engine model"


@pytest.mark.parametrize(("fp8", "stored"), [("fp8-e4m3", "F8_E4M3"), ("fp8-e5m2", "F8_E5M2")])
def test_files_hold_the_operands_and_keep_fp8_exactly(cli, fp8, stored):
    tensors = COS_SIN | {"weight": WEIGHT}
    options = GIVEN | NORM | {"data": "bf16", "out_data": fp8, "quantize": "dynamic"}
    want = model(options, **tensors)
    line = f"{RUN} --angles input --qk-norm --norm-eps 1e-4 --data bf16 --quantize dynamic"
    np.savez("in.npz", q=X, **tensors)
    save_file({"x": X, "positions": np.float32([0.5, 1, 2]), **tensors}, "in.safetensors")

    cli(f"{line} --out-data {fp8} in.npz -o y.npz")
    with np.load("y.npz") as file:
        saved = dict(file)
    assert (saved["y"].dtype, saved["y"].tolist()) == (np.float32, want.y.astype(float).tolist())
    assert (saved["y_scale"] == want.y_scale).all()
    cli(f"{line} --out-data {fp8} in.safetensors -o y.safetensors")
    with safe_open("y.safetensors", "numpy") as file:
        assert file.get_slice("y").get_dtype() == stored
        assert (file.get_tensor("y_scale") == want.y_scale).all()
    assert want.y.tobytes() in Path("y.safetensors").read_bytes()


def test_a_file_of_one_tensor_cannot_take_a_dynamic_result(refused, tmp_path):
    np.save("x.npy", X)
    assert "only one tensor" in refused(f"{RUN} --quantize dynamic x.npy -o y.npy")
    with pytest.raises(RopeError, match="only one tensor"):
        write_tensor("y.npy", model(DYNAMIC))
    assert not list(tmp_path.glob("y*"))


def test_the_command_takes_a_scale_and_names_what_it_lacks_or_leaves(cli, refused):
    np.savez("in.npz", x=X, weight=WEIGHT)
    done = cli(f"{RUN} --out-data int8 --quantize static --out-scale 30 in.npz -o y.npy")
    assert np.load("y.npy").tolist() == model(STATIC, out_scale=30).tolist()
    assert "'weight' in in.npz was not used: this core has no norm" in done.err
    np.savez("angles.npz", **COS_SIN)
    assert "--tensor: 'cos', 'sin'" in refused(f"{RUN} --angles input angles.npz -o y.npy")
    assert "cos is missing" in refused(f"{RUN} --angles input in.npz -o y.npy")
