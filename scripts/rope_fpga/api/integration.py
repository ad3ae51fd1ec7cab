"""What a driver of a core needs: its position beats, side beats and register writes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from rope_fpga.description.cores import Core, CoreLike, as_core
from rope_fpga.tensors.operands import side_rows, static_scale
from rope_hdl.errors import RopeError
from rope_hdl.interface import registers
from rope_hdl.spec import Profile
from rope_hdl.spec.values import whole
from rope_sim.traffic.position_beats import POSITION_RANGE, PositionBeat, position_records
from rope_sim.traffic.side_rows import Side
from rope_sim.traffic.wire import pack_rows, to_ints

__all__ = ["angle_beats", "position_beat", "position_writes", "register_writes", "weight_beats"]


def position_beat(
    core: CoreLike,
    position: int | Sequence[int],
    vectors: int = 1,
    *,
    profile: int | str = 0,
    bypass: bool = False,
    further: int = 0,
    scale: float | None = None,
    key_weights: bool = False,
    load_weights: bool = False,
) -> int:
    """``s_axis_pos_tdata`` for ``vectors`` vectors at ``position``: one number, or one an axis.

    ``further`` more positions follow, each one higher and with as many vectors. A core with
    ``quantize="static"`` needs a ``scale``. In one with ``qk_norm``, ``key_weights`` chooses K's
    weights and not Q's, and ``load_weights`` first replaces them with a row of `weight_beats`.
    """
    core = as_core(core)
    given = np.ravel(position).tolist()
    if len(given) not in (1, axes := core.config.spec.axes):
        raise RopeError(f"give one position, or one for each of {axes} axes, not {len(given)}")
    first, *others = (whole("a position", each, POSITION_RANGE.min) for each in given)
    if isinstance(profile, str):
        profile = core.model.for_positions(first, first, profile)[1]
    counts = whole("vectors", vectors, 0), whole("the profile", profile, 0)
    beat = PositionBeat(first, *counts, bool(bypass), whole("further", further, 0), tuple(others))
    scale = static_scale(core.config, scale, "scale")
    beat = beat._replace(scale=scale, key_weights=key_weights, load_weights=load_weights)
    return beat.to_int(core.config)


def angle_beats(core: CoreLike, cos: ArrayLike, sin: ArrayLike) -> list[int]:
    """``s_axis_angle_tdata`` for ``cos`` and ``sin``: each is ``[pairs]``, or a row a position."""
    core = as_core(core)
    return _side_beats(core, side_rows(core, cos, sin))


def weight_beats(core: CoreLike, weights: ArrayLike) -> list[int]:
    """``s_axis_weight_tdata`` for ``weights[head_dim]``, or for a row of them for each load.

    They are as the checkpoint stores them: 1 is added where the model multiplies by ``1 + w``.
    """
    core = as_core(core)
    return _side_beats(core, side_rows(core, weights=weights))


def _side_beats(core: Core, side: Side) -> list[int]:
    streams = (stream for stream in core.config.side_streams if stream.name in side)
    return [beat for stream in streams for beat in to_ints(pack_rows(stream, side[stream.name]))]


def position_writes(core: CoreLike, beat: int) -> list[tuple[int, int]]:
    """The ``(address, value)`` writes that send a `position_beat` to a programmable core.

    Make them only when its register SEND reads 0.
    """
    config = as_core(core).config
    position_records(config, [beat])  # It raises unless the beat fits.
    return registers.position_writes(config.arithmetic, int(beat))


def register_writes(
    core: CoreLike, wanted: CoreLike | Profile, number: int = 0
) -> list[tuple[int, int]]:
    """The ``(address, value)`` writes that reprogram ``core``; the last is the commit.

    ``wanted`` is a `Profile`, to become profile ``number``; or another model of the same shape,
    whose profiles become those from ``number`` on. In a core with ``kv_shift``, each of them also
    gives its frequencies to the profile that shifts its keys.
    """
    core = as_core(core)
    config, shifts = core.config, _kv_shifts(core)
    if isinstance(wanted, Profile):
        profiles: Sequence[Profile] = [wanted]
    else:
        other = as_core(wanted)
        spec = other.config.spec
        for key in ("head_dim", "rotary_dim", "rotary_offset", "layout", "pair_axes"):
            if (theirs := getattr(spec, key)) != (ours := getattr(config.spec, key)):
                raise RopeError(
                    f"{spec.name} has {key} {theirs} and this core {ours}; registers change only "
                    "frequencies and gains, so export another core"
                )
        copies = _kv_shifts(other).values() if shifts else ()  # The core's own are written below.
        profiles = [profile for n, profile in enumerate(spec.profiles) if n not in copies]

    staged = dict(enumerate(profiles, number))
    if number not in shifts.values() and (taken := staged.keys() & shifts.values()):
        raise RopeError(
            f"{len(profiles)} profiles from number {number} on would replace this core's profile "
            f"{min(taken)}, which shifts keys; choose one with layer_type, or export another core"
        )
    staged |= {shifts[n]: replace(staged[n], gain=1.0) for n in staged if n in shifts}
    writes = [
        write
        for each, profile in staged.items()
        for write in registers.profile_writes(config.arithmetic, each, profile)
    ]
    return [*writes, (registers.COMMIT, 1)]


def _kv_shifts(core: Core) -> dict[int, int]:
    """Each profile's number, with that of the profile which shifts its keys. Those come last."""
    if not core.model.options.kv_shift:
        return {}
    profiles = core.config.spec.profiles
    shifts = [n for n, profile in enumerate(profiles) if profile.name.startswith("kv_shift")]
    return dict(enumerate(shifts))
