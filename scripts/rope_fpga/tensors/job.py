"""One tensor's way through a core, whatever does the rotating: an engine or a board."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from rope_fpga.description.cores import Core
from rope_fpga.tensors.conversion import Conversion, Rounded, interpret_bits
from rope_fpga.tensors.operands import operands_for
from rope_fpga.tensors.results import Result, ScaledResult, named_tensors
from rope_fpga.tensors.scaling import scaled
from rope_fpga.tensors.scanning import BLOCK
from rope_fpga.tensors.shapes import as_array, by_token, check_order, pieces, positions_by_axis
from rope_hdl.arrays import Array
from rope_hdl.config import Angles, CoreConfig, Quantize
from rope_hdl.errors import RopeError
from rope_hdl.formats import by_kind
from rope_hdl.spec.fields import option
from rope_hdl.spec.values import finite
from rope_sim.model import Operands, Rotated
from rope_sim.model.accuracy import ideal

__all__ = ["Backend", "Job", "Progress", "TensorOptions"]

type Progress = Callable[[int, int], None]

# Elements that are converted at a time. They need little memory, yet keep several threads busy.
_PIECE = 1 << 23


class Backend(Protocol):
    """Rotates ``x[tokens, heads, head_dim]``, in the core's format, to ``[axes, tokens]``."""

    def __call__(
        self,
        config: CoreConfig,
        x: Array,
        positions: Array,
        profile: int,
        operands: Operands,
        /,
        *,
        progress: Progress,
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
    out_scale: float | None = option("The scale that a core with --quantize static is sent.")
    allow_saturation: bool = option("Clip what does not fit, and do not fail.", False)
    bit_patterns: bool = option("x is a float core's data, viewed as integers.", False)

    def __post_init__(self) -> None:
        if self.heads_first and self.tokens_first:
            raise RopeError("both --heads-first and --tokens-first are given; leave one out")


class _Piece(NamedTuple):
    x: Array  # [tokens, heads, head_dim]
    positions: Array
    operands: Operands
    before: int  # The pairs in earlier pieces.


class Job:
    """A request to rotate one tensor, with its shape, its positions and its operands checked.

    ``config`` is the core's own, unless the positions need a longer context or other frequencies;
    ``changes`` then says so. ``profile`` is the one that the model would use at these positions,
    and ``reach`` holds the smallest and the largest of them. A core that is given cos and sin
    ignores positions. ``shape`` is ``[batch, tokens, heads, head_dim]``.

    `execute` sets ``saturated``, and ``notes``: what else the user should know about the result.
    """

    def __init__(
        self,
        core: Core,
        x: ArrayLike,
        positions: ArrayLike | None,
        options: TensorOptions,
        *,
        cos: ArrayLike | None = None,
        sin: ArrayLike | None = None,
        weight: ArrayLike | None = None,
    ) -> None:
        spec, first, self._options = core.config.spec, bool(options.heads_first), options
        self._x = interpret_bits(core.config, as_array("x", x), bit_patterns=options.bit_patterns)
        self._by_token = partial(by_token, head_dim=spec.head_dim, heads_first=first)
        self.shape = self._by_token(self._x).shape
        tensors = {"cos": cos, "sin": sin, "weight": weight}
        self._operands = operands_for(
            core, self.shape, tensors, options.out_scale, heads_first=first
        )
        self.pairs, self.saturated = self._x.size // 2, False
        self.config, self.profile, self.reach = core.config, 0, (0, 0)
        self.changes: list[str] = []
        self.notes: list[str] = []
        by_angles = core.config.angles is Angles.INPUT
        given = np.zeros(1, int) if by_angles else self._place(core, positions)
        self._positions = np.broadcast_to(given, (spec.axes, *self.shape[:2]))

    def _place(self, core: Core, positions: ArrayLike | None) -> Array:
        """Check the positions, and choose the core and the profile that suit them."""
        spec, options = core.config.spec, self._options
        if positions is None:
            positions = finite("--start", options.start or 0)
        elif options.start is not None:
            raise RopeError("both positions and --start are given; leave one out")
        first = bool(options.heads_first)
        given = positions_by_axis(positions, self.shape, spec, heads_first=first)
        # A position for each token shows which axis holds the tokens.
        if options.heads_first is None and not options.tokens_first and not np.ndim(positions):
            check_order(self._x.shape, core.model.description.head_counts, core.config.heads)

        self.reach = (int(given.min()), int(given.max())) if given.size else (0, 0)
        needed, self.profile = core.model.for_positions(*self.reach[::-1], options.profile)
        self.config = replace(core.config, spec=needed)
        if needed.context != spec.context:
            self.changes.append(
                f"These positions needed a longer core: --context {needed.context}."
            )
        if needed.profiles != spec.profiles:
            self.changes.append(
                "The frequencies were recomputed for this sequence's length: --length fixes them."
            )
        return given

    @np.errstate(over="ignore", invalid="ignore")  # The conversions check for both.
    def execute(self, backend: Backend, progress: Progress | None = None) -> Result:
        """The rotated tensor, in the shape of ``x``. ``progress`` is told pairs done, and all."""
        report, numbers = progress or _silence, self._conversion(self._options.scale)

        def rotate(x: Array, piece: _Piece) -> Result:
            def partway(done: int, total: int) -> None:
                report(piece.before + x.size // 2 * done // max(total, 1), self.pairs)

            y, saturated, exponents = backend(
                numbers.config, x, piece.positions, self.profile, piece.operands, progress=partway
            )
            self.saturated |= saturated
            if saturated and not self._options.allow_saturation:
                raise RopeError(
                    f"an output saturated: {numbers.saturation()}, or pass --allow-saturation"
                )
            numbers.watch(y)
            return y if exponents is None else ScaledResult(y, np.ldexp(1.0, exponents))

        def convert(piece: _Piece) -> Result:
            return numbers.apply(piece.x, partial(rotate, piece=piece))

        numbers.check()
        result = self._in_pieces(convert, numbers.operands, numbers.dtype, _PIECE, report)
        self.notes = numbers.changes + numbers.warnings()
        return result

    @np.errstate(over="ignore", invalid="ignore")
    def exact(self, progress: Progress | None = None) -> Result:
        """The formula in float64 and in the units of `execute`, with nothing rounded or clipped."""
        static = self.config.quantize is Quantize.STATIC  # No other result depends on --scale.
        numbers = self._conversion(self._options.scale if static else None)
        numbers.check_for_reference()
        unit, operands = numbers.unit * (1 << self.config.out_shift), self._operands

        def rotate(piece: _Piece) -> Array:
            return ideal(self.config, piece.x, piece.positions, self.profile, piece.operands) * unit

        report = progress or _silence
        return self._in_pieces(rotate, operands._replace(scale=1), np.dtype(float), BLOCK, report)

    def _conversion(self, scale: float | None) -> Conversion:
        """The one that suits ``x`` and the core."""
        x, request = self._x, (self.config, self.profile, self._x, self._operands)
        kind = by_kind(
            self.config.input_format, integer=lambda _: Conversion, floating=lambda _: Rounded
        )()
        if kind is Conversion and x.dtype.kind not in "iu":
            return scaled(*request, scale, clip=self._options.allow_saturation)
        if scale is not None:
            raise RopeError(
                f"--scale is for floats on an integer core, and this is {x.dtype} on a core for "
                f"{self.config.data}; leave it out"
                + ", and scale the outputs with --out-scale"
                * (self.config.quantize is Quantize.STATIC)
            )
        return kind(*request)

    def _in_pieces(
        self,
        rotate: Callable[[_Piece], Result],
        operands: Operands,
        dtype: np.dtype[Any],
        size: int,
        report: Progress,
    ) -> Result:
        whole, done = {"y": np.empty(self._x.shape, dtype)}, 0
        source, views = self._by_token(self._x), {"y": self._by_token(whole["y"])}
        if self.config.quantize is Quantize.DYNAMIC:
            whole["y_scale"] = np.ones(self._x.shape[:-1])
            views["y_scale"] = self._by_token(whole["y_scale"][..., None], head_dim=1)
        for index in pieces(self.shape, size):
            x = _without_batch(source[index])
            positions = self._positions[:, *index[:2]].reshape(-1, len(x)).astype(np.int64)
            own = operands
            if operands.cos is not None and operands.sin is not None:
                cos, sin = (_without_batch(v[index[:2]]) for v in (operands.cos, operands.sin))
                own = operands._replace(cos=cos, sin=sin)
            for name, part in named_tensors(rotate(_Piece(x, positions, own, done))).items():
                views[name][index] = part.reshape(views[name][index].shape)
            done += x.size // 2
            report(done, self.pairs)
        return ScaledResult(**whole) if "y_scale" in whole else whole["y"]


def _without_batch(block: Array) -> Array:
    """Its sequences' tokens, one after another."""
    return block.reshape(-1, *block.shape[2:])


def _silence(done: int, total: int) -> None:
    pass
