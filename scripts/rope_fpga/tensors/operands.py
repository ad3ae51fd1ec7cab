"""What some cores take beside ``x``: a scale, cos and sin, and the norm's weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_fpga.description.cores import Core
from rope_fpga.tensors.scanning import first_bad
from rope_fpga.tensors.shapes import as_array, rows_by_token
from rope_hdl.config import Angles, CoreConfig, Quantize
from rope_hdl.errors import RopeError
from rope_hdl.interface.position_beat import SCALE_EXPONENTS
from rope_hdl.interface.side_streams import ANGLE_BITS, ANGLE_FRACTION_BITS
from rope_hdl.spec.values import finite
from rope_sim.model import Operands

__all__ = [
    "SIDE_TENSORS",
    "checked_angles",
    "checked_operands",
    "checked_scale",
    "multipliers",
    "side_tensors",
    "unwanted",
]

Array = NDArray[Any]

SIDE_TENSORS = ("cos", "sin", "weight")
_ANGLE_LIMIT = 1 << (ANGLE_BITS - 1 - ANGLE_FRACTION_BITS)


def side_tensors(core: Core) -> tuple[str, ...]:
    """Those of `SIDE_TENSORS` that this core needs."""
    angles = ("cos", "sin") * (core.config.angles is Angles.INPUT)
    return angles + ("weight",) * (core.config.qk_norm and core.model.norm.weighted)


def unwanted(core: Core, name: str) -> str:
    """Why this core has no use for one of `SIDE_TENSORS`."""
    if name != "weight":
        return "this core makes its own cos and sin, and only one with --angles input takes them"
    if core.config.qk_norm:
        return "this model's norm has no weights"
    return "this core has no norm, and only one with --qk-norm takes weights"


def checked_operands(
    core: Core,
    shape: tuple[int, ...],
    tensors: Mapping[str, Any],
    out_scale: float | None,
    *,
    heads_first: bool,
) -> Operands:
    """For ``x[batch, tokens, heads, head_dim]``. Any cos and sin are ``[batch, tokens, pairs]``."""
    config, needed = core.config, side_tensors(core)
    for name in SIDE_TENSORS:
        if name not in needed and tensors.get(name) is not None:
            raise RopeError(f"{name} is given, but {unwanted(core, name)}")
        if name in needed and tensors.get(name) is None:
            raise RopeError(f"{name} is missing: {_wanted(config, name)}")
    operands = Operands(checked_scale(config, out_scale, "--out-scale"))
    if "cos" in needed:
        cos, sin = (
            rows_by_token(name, checked_angles(config, name, tensors[name]), shape, heads_first)
            for name in ("cos", "sin")
        )
        operands = operands._replace(cos=cos, sin=sin)
    if "weight" in needed:
        operands = operands._replace(weight=multipliers(core, tensors["weight"]))
    return operands


def checked_scale(config: CoreConfig, scale: float | None, name: str) -> float:
    """The FP32 number that a static core is sent for ``scale``. Any other core has a scale of 1."""
    if config.quantize is not Quantize.STATIC:
        if scale is not None:
            raise RopeError(f"{name} is for a core with --quantize static; give both, or neither")
        return 1.0
    if scale is None:
        raise RopeError(
            f"a core with --quantize static multiplies its outputs by a scale: give {name}"
        )
    sent = float(np.float32(finite(name, scale)))
    first, end = SCALE_EXPONENTS.start, SCALE_EXPONENTS.stop
    if not 2.0**first <= sent < 2.0**end:
        raise RopeError(f"{name} must be at least 2^{first} and below 2^{end}, not {scale:g}")
    return sent


def checked_angles(config: CoreConfig, name: str, given: Any) -> Array:
    """``given`` as an array of cos or of sin, with a value for each pair along its last axis."""
    values, pairs = as_array(name, given), config.spec.pairs
    if values.shape[-1:] != (pairs,):
        cut = "::2" if config.spec.layout == "interleaved" else f":{pairs}"
        raise RopeError(
            f"{name} has shape {list(values.shape)}, but {_wanted(config, name)}"
            + f". If it holds each value twice, keep one of each, as with {name}[..., {cut}]"
            * (values.shape[-1:] == (2 * pairs,))
        )
    if found := first_bad(values, lambda part: ~(abs(part.astype(float)) <= _ANGLE_LIMIT), name):
        raise RopeError(f"{found}, and cos and sin must be numbers within ±{_ANGLE_LIMIT}")
    return values


def multipliers(core: Core, weight: Any) -> NDArray[np.float32]:
    """What the norm multiplies each element by, from ``weight`` as the checkpoint stores it."""
    stored = as_array("weight", weight)
    if stored.shape != (core.config.spec.head_dim,):
        raise RopeError(
            f"weight has shape {list(stored.shape)}, but {_wanted(core.config, 'weight')}"
        )
    with np.errstate(over="ignore", invalid="ignore"):
        if found := first_bad(stored, lambda part: ~np.isfinite(part.astype(np.float32)), "weight"):
            raise RopeError(f"{found}, and weights must be finite as float32")
    offset = np.float32(core.model.norm.weight_offset)
    return stored.astype(np.float32) + offset if offset else stored.astype(np.float32)


def _wanted(config: CoreConfig, name: str) -> str:
    if name == "weight":
        return (
            f"a core with --qk-norm takes weight[{config.spec.head_dim}], one layer's for Q or "
            "for K, as the checkpoint stores it"
        )
    return f"a core with --angles input takes cos and sin as [tokens, {config.spec.pairs} pairs]"
