"""What a core's ports give for any input, with no simulator."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_fpga.description.cores import CoreLike, as_core
from rope_fpga.tensors.operands import side_rows
from rope_hdl.config import CoreConfig
from rope_hdl.errors import RopeError
from rope_sim.traffic import Beats, Traffic
from rope_sim.traffic.expected import expected
from rope_sim.traffic.position_beats import position_records

__all__ = ["Prediction", "given_traffic", "predict"]


class Prediction(NamedTuple):
    y: NDArray[Any]  # [vectors, head_dim]
    last: NDArray[np.bool_]  # `m_axis_tlast` of each beat.
    user: NDArray[np.uint64]  # `m_axis_tuser` of each beat.
    status: frozenset[str]  # Those of "saturated", "bad_position" and "short_vector" that are set.


def predict(
    core: CoreLike,
    positions: Iterable[int],
    x: ArrayLike,
    *,
    last: ArrayLike | None = None,
    user: ArrayLike | None = None,
    cos: ArrayLike | None = None,
    sin: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Prediction:
    """The output and the status of a core that is reset, and then gets these beats.

    ``positions`` are words from `position_beat`. ``x`` holds the input's elements in order, in any
    shape. ``last`` and ``user`` have a value for each input beat. Without ``last``, ``x`` must be
    whole vectors, and the final beat alone has ``tlast``. ``cos``, ``sin`` and ``weights`` are
    the rows of any side streams, given as to `angle_beats` and `weight_beats`.

    Unlike `run`, this scales nothing, and answers bad positions and short vectors as the core does.
    """
    core = as_core(core)
    config, side = core.config, side_rows(core, cos, sin, weights)
    traffic = given_traffic(config, positions, x, last, user)._replace(side=side)
    data, status = expected(config, traffic)
    return Prediction(data.elements.reshape(-1, config.spec.head_dim), data.last, data.user, status)


def given_traffic(
    config: CoreConfig,
    positions: Iterable[int],
    x: ArrayLike,
    last: ArrayLike | None,
    user: ArrayLike | None,
) -> Traffic:
    """`predict`'s arguments, checked. No value is rounded or wrapped to make it fit."""
    fmt = config.input_format
    elements = _exactly(x, fmt.dtype, f"x must hold {fmt.name} values: round or scale it first")
    unit, size = ("vectors", config.spec.head_dim) if last is None else ("beats", 2 * config.lanes)
    if elements.size % size:
        raise RopeError(f"x has {elements.size:,} elements, which is not whole {unit} of {size}")
    data = Beats.of(config, elements)
    if last is not None:
        data = data._replace(last=_exactly(last, np.bool_, "last must hold 0 or 1"))
    if user is not None:
        too_wide = f"user must fit this core's {config.user_bits} bits of tuser"
        data = data._replace(user=_exactly(user, np.uint64, too_wide))
        if int(data.user.max(initial=0)) >> config.user_bits:
            raise RopeError(too_wide)
    if not len(data.elements) == len(data.last) == len(data.user):
        raise RopeError(f"last and user need a value for each of x's {len(data.elements):,} beats")
    return Traffic(position_records(config, positions), data)


def _exactly(values: ArrayLike, dtype: Any, otherwise: str) -> NDArray[Any]:
    """``values`` in a row, as ``dtype``."""
    given = np.ravel(values)
    with np.errstate(invalid="ignore", over="ignore"):
        cast = given.astype(dtype)
        if not ((cast == given) | (cast != cast) & (given != given)).all():
            raise RopeError(otherwise)
    return cast
