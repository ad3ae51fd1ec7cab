"""One tensor's way through a core, whatever does the rotating: an engine or a board."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rope_fpga.description.cores import Core
from rope_fpga.tensors.conversion import BLOCK, conversion, interpret_bits
from rope_fpga.tensors.shapes import as_array, by_token, check_order, pieces, positions_by_axis
from rope_hdl.config import CoreConfig
from rope_hdl.errors import RopeError
from rope_hdl.spec.fields import option
from rope_hdl.spec.values import finite
from rope_sim.model import Rotated, reference

__all__ = ["Backend", "Job", "Progress", "TensorOptions"]

Array = NDArray[Any]
Progress = Callable[[int, int], None]

# Elements that are converted at a time. They need little memory, yet keep several threads busy.
_PIECE = 1 << 23


class Backend(Protocol):
    """Rotates ``x[tokens, heads, head_dim]``, in the core's format, to ``[axes, tokens]``."""

    def __call__(
        self, config: CoreConfig, x: Array, positions: Array, profile: int, /, *, progress: Progress
    ) -> Rotated: ...


@dataclass(frozen=True, kw_only=True)
class TensorOptions:
    """How to read a tensor. The command's flags are these names with dashes."""

    start: int | None = option("The first token's position; each further token's is one higher.")
    heads_first: bool | None = option("x is [batch, heads, tokens, head_dim], as in transformers.")
    tokens_first: bool = option(
        "x is [batch, tokens, heads, head_dim]. "
        "This is the default, unless the model's head counts suggest otherwise.",
        False,
    )
    profile: str | None = option("A profile's name or number, as `info` lists them.")
    scale: float | None = option(
        "Multiply floats by this for an integer core. "
        "Default: for each vector, the largest power of two that cannot saturate."
    )
    allow_saturation: bool = option("Clip what does not fit, and do not fail.", False)
    bit_patterns: bool = option("x is a float core's data, viewed as integers.", False)

    def __post_init__(self) -> None:
        if self.heads_first and self.tokens_first:
            raise RopeError("both --heads-first and --tokens-first are given; leave one out")


class Job:
    """A request to rotate one tensor, with its shape and its positions checked.

    ``config`` is the core's own, unless the positions need a longer context or other frequencies;
    ``changes`` then says so. ``profile`` is the one that the model would use at these positions,
    and ``reach`` holds the smallest and the largest of them.
    ``shape`` is ``[batch, tokens, heads, head_dim]``. ``saturated`` is set by `execute`.
    """

    def __init__(
        self, core: Core, x: ArrayLike, positions: ArrayLike | None, options: TensorOptions
    ) -> None:
        if positions is None:
            positions = finite("--start", options.start or 0)
        elif options.start is not None:
            raise RopeError("both positions and --start are given; leave one out")
        spec, first, self._options = core.config.spec, bool(options.heads_first), options
        self._x = interpret_bits(core.config, as_array("x", x), bit_patterns=options.bit_patterns)
        self._by_token = partial(by_token, head_dim=spec.head_dim, heads_first=first)
        self.shape = self._by_token(self._x).shape
        given = positions_by_axis(positions, self.shape, spec, heads_first=first)
        self._positions = np.broadcast_to(given, (spec.axes, *self.shape[:2]))
        # A position for each token shows which axis holds the tokens.
        if options.heads_first is None and not options.tokens_first and not np.ndim(positions):
            check_order(self._x.shape, core.model.description.head_counts, core.config.heads)

        self.reach = (int(given.min()), int(given.max())) if given.size else (0, 0)
        needed, self.profile = core.model.for_positions(*self.reach[::-1], options.profile)
        self.config = replace(core.config, spec=needed)
        self.changes = []
        if needed.context != spec.context:
            self.changes.append(
                f"These positions needed a longer core: --context {needed.context}."
            )
        if needed.profiles != spec.profiles:
            self.changes.append(
                "The frequencies were recomputed for this sequence's length: --length fixes them."
            )
        self.pairs, self.saturated = self._x.size // 2, False

    def execute(self, backend: Backend, progress: Progress | None = None) -> Array:
        """The rotated tensor, in the shape of ``x``. ``progress`` is told pairs done, and all."""
        options, report = self._options, progress or _silence
        numbers = conversion(
            self.config, self.profile, self._x, options.scale, clip=options.allow_saturation
        )

        def rotate(x: Array, positions: Array, before: int) -> Array:
            def partway(done: int, total: int) -> None:
                report(before + x.size // 2 * done // max(total, 1), self.pairs)

            y, saturated, _ = backend(self.config, x, positions, self.profile, progress=partway)
            self.saturated |= saturated
            if saturated and not options.allow_saturation:
                raise RopeError(
                    f"an output saturated: {numbers.saturation()}, or pass --allow-saturation"
                )
            return y

        def convert(x: Array, positions: Array, before: int) -> Array:
            return numbers.apply(x, partial(rotate, positions=positions, before=before))

        with np.errstate(over="ignore", invalid="ignore"):  # The conversions check for both.
            numbers.check()
            return self._in_pieces(convert, numbers.dtype, _PIECE, report)

    def exact(self, progress: Progress | None = None) -> NDArray[np.float64]:
        """The formula in float64 and in the units of `execute`, with nothing rounded or clipped."""
        unit = 2.0**-self.config.out_shift if self._x.dtype.kind in "iu" else 1.0

        def rotate(x: Array, positions: Array, before: int) -> Array:
            return reference.rotate(self.config.spec, x, positions, self.profile) * unit

        with np.errstate(over="ignore", invalid="ignore"):
            conversion(self.config, self.profile, self._x, None, clip=True).check_for_reference()
            return self._in_pieces(rotate, np.dtype(np.float64), BLOCK, progress or _silence)

    def _in_pieces(
        self,
        rotate: Callable[[Array, Array, int], Array],
        dtype: np.dtype[Any],
        size: int,
        report: Progress,
    ) -> Array:
        y, done = np.empty(self._x.shape, dtype), 0
        source, result = self._by_token(self._x), self._by_token(y)
        for index in pieces(self.shape, size):
            piece = source[index].reshape(-1, *source[index].shape[2:])
            positions = self._positions[:, *index[:2]].reshape(-1, len(piece)).astype(np.int64)
            result[index] = rotate(piece, positions, done).reshape(result[index].shape)
            done += piece.size // 2
            report(done, self.pairs)
        return y


def _silence(done: int, total: int) -> None:
    pass
