"""What some cores take beside ``x``: a scale, cos and sin, and the norm's weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rope_fpga.description.cores import Core
from rope_fpga.tensors.shapes import as_array, rows_by_token
from rope_hdl.arrays import Array
from rope_hdl.config import Angles, CoreConfig, Quantize
from rope_hdl.errors import RopeError
from rope_sim.model import Operands
from rope_sim.model.given import angle_words
from rope_sim.traffic.position_beats import checked_scale
from rope_sim.traffic.side_rows import Side, checked_floats, given_rows

__all__ = ["SIDE_TENSORS", "operands_for", "side_rows", "side_tensors", "static_scale", "unwanted"]


SIDE_TENSORS = ("cos", "sin", "weight")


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


def operands_for(
    core: Core,
    shape: tuple[int, ...],
    tensors: Mapping[str, Any],
    out_scale: float | None,
    *,
    heads_first: bool = False,
) -> Operands:
    """For ``x[batch, tokens, heads, head_dim]``. Any cos and sin are ``[batch, tokens, pairs]``."""
    config, needed = core.config, side_tensors(core)
    for name in SIDE_TENSORS:
        if name not in needed and tensors.get(name) is not None:
            raise RopeError(f"{name} is given, but {unwanted(core, name)}")
        if name in needed and tensors.get(name) is None:
            raise RopeError(f"{name} is missing: {_wanted(config, name)}")
    operands = Operands(static_scale(config, out_scale, "--out-scale") or 1.0)
    if "cos" in needed:
        cos, sin = (
            rows_by_token(name, _angles(config, name, tensors[name]), shape, heads_first)
            for name in ("cos", "sin")
        )
        operands = operands._replace(cos=cos, sin=sin)
    if "weight" in needed:
        if (stored := as_array("weight", tensors["weight"])).shape != (config.spec.head_dim,):
            raise RopeError(
                f"weight has shape {list(stored.shape)}, but {_wanted(config, 'weight')}"
            )
        operands = operands._replace(weight=_multipliers(core, "weight", stored)[0])
    return operands


def static_scale(config: CoreConfig, scale: float | None, name: str) -> float | None:
    """The FP32 number that a static core is sent for ``scale``, which the user knows as ``name``.

    Such a core has no default scale, and any other core takes none.
    """
    if scale is None and config.quantize is Quantize.STATIC:
        raise RopeError(
            f"a core with --quantize static multiplies its outputs by a scale: give {name}"
        )
    try:
        return None if scale is None else float(checked_scale(config, scale))
    except RopeError as error:
        raise RopeError(f"{name}: {error}") from None


def side_rows(core: Core, cos: Any = None, sin: Any = None, weights: Any = None) -> Side:
    """The side streams' words, from one row or several. ``weights`` are the checkpoint's."""
    cos, sin = (
        None if rows is None else np.atleast_2d(as_array(name, rows))
        for name, rows in (("cos", cos), ("sin", sin))
    )
    if weights is not None:
        weights = _multipliers(core, "weights", as_array("weights", weights))
    return given_rows(core.config, cos, sin, weights)


def _angles(config: CoreConfig, name: str, given: Any) -> Array:
    """``given`` as an array of cos or of sin, with a value for each pair along its last axis."""
    values, pairs = as_array(name, given), config.spec.pairs
    if values.shape[-1:] != (pairs,):
        cut = "::2" if config.spec.layout == "interleaved" else f":{pairs}"
        raise RopeError(
            f"{name} has shape {list(values.shape)}, but {_wanted(config, name)}"
            + f". If it holds each value twice, keep one of each, as with {name}[..., {cut}]"
            * (values.shape[-1:] == (2 * pairs,))
        )
    angle_words(values)  # It refuses what the stream cannot carry.
    return values


def _multipliers(core: Core, name: str, stored: Array) -> NDArray[np.float32]:
    """Rows of what the norm multiplies each element by, from weights as a checkpoint has them."""
    rows = checked_floats(name, np.atleast_2d(stored), ("rows", core.config.spec.head_dim))
    return rows.astype(np.float32) + np.float32(core.model.norm.weight_offset)


def _wanted(config: CoreConfig, name: str) -> str:
    if name == "weight":
        return (
            f"a core with --qk-norm takes weight[{config.spec.head_dim}], one layer's for Q or "
            "for K, as the checkpoint stores it"
        )
    return f"a core with --angles input takes cos and sin as [tokens, {config.spec.pairs} pairs]"
