"""One row of the sweep: the errors of a core under cocotb, or of an angle held in a float."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rope_hdl.arrays import Floats
from rope_hdl.config import Angles, CoreConfig, Quantize
from rope_hdl.formats import FORMATS
from rope_hdl.gateware.cost import cost
from rope_sim import model
from rope_sim.bench.simulate import simulate
from rope_sim.engines import Progress
from rope_sim.model.accuracy import errors, ideal
from rope_sim.traffic.stimulus import safe_elements, safe_operands

__all__ = ["Octave", "Row", "Stimulus", "measure_core", "measure_float_angle", "stimulus"]


_PER_OCTAVE = 8
_MOST_SCORED = 1024  # Tokens whose scores are taken, each against each.


class Octave(NamedTuple):
    """The errors at positions from ``first`` to ``last``."""

    first: int
    last: int
    worst: float
    rms: float


@dataclass(frozen=True, kw_only=True)
class Row:
    """Errors are in the unit of the core's bound. What does not apply is ``None``."""

    name: str
    method: str  # "cocotb", or "numpy" where there is no core.
    angles: str | None = None
    coefficients: str | None = None
    angle_bits: int | None = None
    angle_step: float | None = None  # Radians.
    context: int
    worst: float
    bound: float | None = None
    rms: float
    bias: float
    snr_db: float
    score_error: float  # The RMS error of q·k, over the RMS of q·k.
    ram_bits: int | None = None  # The bits of RAM that hold cos and sin.
    ram_bits_full_context: int | None = None  # The same, for all of the model's positions.
    by_position: tuple[Octave, ...]


class Stimulus(NamedTuple):
    """A query and a key for each position.

    The first ``even`` positions are spread evenly over the context, and the averages are theirs.
    The rest give every octave its share, for the error against position.
    """

    x: NDArray[Any]
    positions: NDArray[np.int64]
    even: int
    operands: model.Operands


def stimulus(config: CoreConfig, tokens: int, seed: int) -> Stimulus:
    rng, context = np.random.default_rng(seed), config.spec.context
    even = rng.integers(0, context, tokens)
    extra = [rng.integers(first, last + 1, _PER_OCTAVE) for first, last in _octaves(context)]
    positions = np.concatenate([even, *extra, [context - 1]])
    operands = safe_operands(config, np.random.default_rng(seed), len(positions))
    x = safe_elements(config, rng, (len(positions), 2, config.spec.head_dim), operands)
    return Stimulus(x, positions, tokens, operands)


def measure_core(
    config: CoreConfig, given: Stimulus, profile: int, context: int, progress: Progress
) -> Row:
    """Raises `CheckFailed` if the Verilog strays from the model or passes its bound.

    ``context`` is the model's, which a table may fall short of.
    """
    # The head count changes only speed and area. A core sized for many heads would be idle here.
    sized = replace(config, heads=given.x.shape[1])
    run = simulate(
        sized,
        x=given.x,
        positions=given.positions,
        profile=profile,
        operands=given.operands,
        progress=progress,
    )
    bits, ram = config.angle_bits, cost(config).angle_table_bits
    grows = config.angles is Angles.TABLE
    return Row(
        name=f"{config.angles} {config.coefficients}" + f", {bits}-bit angle" * bool(bits),
        method="cocotb",
        angles=str(config.angles),
        coefficients=str(config.coefficients),
        angle_bits=bits,
        angle_step=math.tau / (1 << bits) if bits else None,
        bound=run.bound,
        ram_bits=ram,
        ram_bits_full_context=ram * context // config.spec.context if grows else ram,
        **_statistics(config, given, profile, run.y, run.exponents),
    )


def measure_float_angle(
    config: CoreConfig, given: Stimulus, profile: int, kind: str, *, reduced: bool
) -> Row:
    """The reference with one fault: the angle is rounded to ``kind``, perhaps once within ±π."""
    spec, chosen = config.spec, config.spec.profiles[profile]
    angles = np.outer(given.positions, chosen.frequencies)
    if reduced:
        angles = (angles + math.pi) % math.tau - math.pi
    with np.errstate(over="ignore"):
        held = angles.astype(FORMATS[kind].dtype).astype(np.float64)

    y = np.full(given.x.shape, np.nan)  # An angle that overflows leaves this NaN.
    for token in np.flatnonzero(np.isfinite(held).all(axis=1)):
        # At position 1 the angle equals the frequency, so the rounded angles serve as frequencies.
        turn = replace(chosen, frequencies=tuple(held[token]))
        turned = replace(config, spec=replace(spec, profiles=(turn,)))
        y[token] = ideal(turned, given.x[token, None], [1], 0, given.operands)[0]
    exponents = None
    if config.quantize is Quantize.DYNAMIC:  # The core's own scales then set the outputs' steps.
        exponents = model.rotate(
            config, given.x, given.positions, profile, given.operands
        ).exponents
        y /= model.Rotated(np.ones(y.shape), False, exponents).values
    return Row(
        name=f"{kind} angle, {'reduced' if reduced else 'unreduced'}",
        method="numpy",
        **_statistics(config, given, profile, y, exponents),
    )


def _octaves(context: int) -> list[tuple[int, int]]:
    return [(1 << n, min(2 << n, context) - 1) for n in range((context - 1).bit_length())]


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(values))))


def _statistics(
    config: CoreConfig,
    given: Stimulus,
    profile: int,
    y: NDArray[Any],
    exponents: NDArray[np.int8] | None = None,
) -> dict[str, Any]:
    x, positions, even, operands = given
    turned = config.spec.pair_out.ravel()  # Copied elements would only dilute the averages.
    error = errors(config, x, positions, y, profile, operands, exponents)[..., turned]
    exact = ideal(config, x, positions, profile, operands)[:even, :, turned]
    got = model.Rotated(y, False, exponents).values[:even, :, turned]

    def scores(vectors: Floats) -> Floats:
        return np.einsum("qe,ke->qk", vectors[:_MOST_SCORED, 0], vectors[:_MOST_SCORED, 1])

    def octave(first: int, last: int) -> Octave:
        inside = error[(first <= positions) & (positions <= last)]
        return Octave(first, last, float(np.abs(inside).max()), _rms(inside))

    noise = _rms(got - exact)
    return {
        "context": config.spec.context,
        "worst": float(np.abs(error).max()),
        "rms": _rms(error[:even]),
        "bias": float(error[:even].mean()),
        "snr_db": 20 * math.log10(_rms(exact) / noise) if noise else math.inf,
        "score_error": _rms(scores(got) - scores(exact)) / _rms(scores(exact)),
        "by_position": tuple(octave(*ends) for ends in _octaves(config.spec.context)),
    }
