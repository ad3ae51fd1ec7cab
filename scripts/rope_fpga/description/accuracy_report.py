"""What a core guarantees, in words: its error bound, and the inputs that cannot saturate."""

import math
from dataclasses import replace

import numpy as np

from rope_fpga.description import Facts
from rope_fpga.description.cores import suggested_out_shift
from rope_hdl.config import Angles, CoreConfig, Quantize
from rope_hdl.formats import IntegerFormat
from rope_sim.model import Operands
from rope_sim.model.bound import error_bound, error_scale, error_unit, safe_input

__all__ = ["accuracy_rows", "bound_statement", "bound_text", "range_text"]

type Rows = list[tuple[str, str]]

_UNIT_ANGLES = Operands(cos=np.ones(1), sin=np.zeros(1))  # As large as any with no gain.


def accuracy_rows(config: CoreConfig, facts: Facts) -> Rows:
    """``facts`` is what `info` gives for the core."""
    accuracy, bits = facts["accuracy"], facts["core"]["angle_bits"]
    bound = f"{bound_statement(config, accuracy['error_bound'])} against float64, for every input"
    limits = _saturation(config, accuracy["safe_input"])
    if config.angles is Angles.INPUT:
        usual = bound_text(error_bound(config, None, _UNIT_ANGLES), error_unit(config))
        return [("Error bound", bound), ("", f"{usual} for cos and sin within ±1"), *limits]
    step = f"{accuracy['angle_step_radians']:.3g} rad ({bits} bits)" if bits else "not rounded"
    return [("Error bound", f"{bound} and position"), *limits, ("Angle step", step)]


def bound_statement(config: CoreConfig, bound: float) -> str:
    """`bound_text`, with all the words that say what it measures."""
    text = f"{bound_text(bound, error_unit(config))} {error_scale(config)}".strip()
    return text if config.conversion.direct else f"{text},"


def bound_text(bound: float, unit: str) -> str:
    """Rounded up, so that the figure still holds."""
    return f"{math.ceil(bound * 1000) / 1000:,.3f} {unit}"


def range_text(limit: float) -> str:
    """Rounded down, so that the figure still holds."""
    if limit < 1e6:
        return f"±{int(limit):,}"
    step = 10.0 ** (math.floor(math.log10(limit)) - 2)
    return f"±{limit // step * step:.2e}"


def _saturation(config: CoreConfig, safe: float) -> Rows:
    if config.qk_norm:
        return _after_the_norm(config)
    text = f"{range_text(safe)} cannot saturate"
    text += " at a scale of 1" * (config.quantize is Quantize.STATIC)
    if (usual := safe_input(config, None, _UNIT_ANGLES)) > safe:
        text += f", nor can {range_text(usual)} if cos and sin are on the unit circle"
    rows, fmt = [("Safe input", text)], config.output_format
    if shift := suggested_out_shift(config):
        wider = range_text(safe_input(replace(config, out_shift=shift)))
        advice = (
            f"--out-shift {shift} divides the outputs by {1 << shift:,}, and makes {wider} safe"
        )
        rows.append(("Narrow outputs", advice))
    elif _unscaled(config) and fmt.largest < config.input_format.largest / 2:
        advice = f"--quantize static or dynamic scales the results to {fmt.name}'s range"
        rows.append(("Narrow outputs", advice))
    return rows


def _after_the_norm(config: CoreConfig) -> Rows:
    """The size of the outputs then follows from the weights, and not from the inputs."""
    most = math.ceil(math.sqrt(config.spec.head_dim) * 100) / 100
    rows = [("Output range", f"within ±{most:g} × the largest weight, times any gain and scale")]
    if config.quantize is Quantize.NONE and isinstance(config.output_format, IntegerFormat):
        advice = (
            "outputs are about as large as the weights, and are rounded to whole numbers: use "
            "--quantize, or multiply the weights by the scale that you want"
        )
        rows.append(("Integer outputs", advice))
    return rows


def _unscaled(config: CoreConfig) -> bool:
    """Whether the core changes its numbers' format, and leaves their size."""
    return not (config.conversion.direct or config.out_shift) and config.quantize is Quantize.NONE
