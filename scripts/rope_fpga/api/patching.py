"""A loaded transformers model with simulated cores for its RoPE."""

import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rope_fpga.api.running import engine_for, run_job
from rope_fpga.description.cores import MODEL_OPTIONS, Core, core
from rope_fpga.tensors.conversion import coarse_below
from rope_fpga.tensors.job import Job, TensorOptions
from rope_fpga.tensors.operands import operands_for
from rope_fpga.tensors.results import ScaledResult
from rope_hdl.config import Angles, CoreConfig, Quantize
from rope_hdl.errors import RopeError
from rope_hdl.formats import FloatFormat, IntegerFormat
from rope_hdl.spec import ModelOptions
from rope_hdl.spec.readers.huggingface import PORTED, read_config
from rope_hdl.spec.rope import MAX_CONTEXT

if TYPE_CHECKING:
    from rope_sim.studies.llm.layer import Answer, Request
    from rope_sim.studies.llm.substitution import Patch

__all__ = ["ENGINE", "layers_for", "patch"]

ENGINE = "cxxrtl"
_SATURATED_SHARE = 1e-3  # Scales that clip more of the elements than this do not suit the data.


@dataclass(frozen=True)
class _Layer:
    core: Core
    parameter_set: str
    engine: str

    @property
    def config(self) -> CoreConfig:
        return self.core.config

    def rotate(self, request: Request) -> Answer:
        from rope_sim.studies.llm.layer import Answer

        x, positions, _, cos, sin, weight, scale = request
        tensors = {"cos": cos, "sin": sin, "weight": weight}
        options = TensorOptions(
            profile=self.parameter_set,
            out_scale=scale and scale * (1 << self.config.out_shift),
            allow_saturation=not self.config.conversion.direct,  # It is counted instead.
        )
        job = Job(self._core_for(request), x, positions, options, **tensors)
        y = run_job(job, engine_for(job, self.engine))
        self._warn_if_coarse(x)
        if isinstance(y, ScaledResult):
            y = y.values
        elif not self.config.conversion.direct:
            y = y.astype(np.float64) / (scale or 1)
        operands = operands_for(self.core, x.shape, tensors, scale)
        return Answer(y, job.saturated, job.config, job.profile, operands)

    def _warn_if_coarse(self, x: NDArray[Any]) -> None:
        """A norm's integer inputs share one scale, and it magnifies a small vector's rounding."""
        fmt = self.config.input_format
        if self.config.qk_norm and isinstance(fmt, IntegerFormat):
            sizes = np.abs(x).max(axis=-1)
            if np.any((sizes > 0) & (sizes < sizes.max() * coarse_below(fmt) / fmt.largest)):
                warnings.warn(
                    f"before the norm, this model's vectors differ too much in size for {fmt.name} "
                    "to hold them all precisely; use --data int32, or a float format",
                    stacklevel=1,
                )

    def _core_for(self, request: Request) -> Core:
        """The core, with the context and the frequencies that the request's positions need."""
        if request.positions is None:
            return self.core
        model = self.core.model
        changes: dict[str, Any] = {}
        if request.length and not model.options.length:
            changes["length"] = request.length
        if (reach := int(np.abs(request.positions).max(initial=0))) >= self.config.spec.context:
            # Doubling, so that generating does not compile a longer core for every token.
            changes["context"] = min(1 << reach.bit_length(), MAX_CONTEXT)
        if changes:
            model = replace(model, options=replace(model.options, **changes))
        return replace(self.core, model=model)


def layers_for(config: Any, engine: str, options: Mapping[str, Any]) -> dict[int, _Layer]:
    """A core for each RoPE layer of a transformers config. Layers of one shape share theirs."""
    if options.get("layer_type"):
        raise RopeError("every RoPE layer of the text model is patched; leave out the layer type")
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        stated = json.loads(config.to_json_string(use_diff=False))
        path.write_text(json.dumps(stated | {PORTED: True}), encoding="utf-8")
        chosen = ModelOptions(**{name: options[name] for name in options.keys() & MODEL_OPTIONS})
        try:
            given = options.get("angles") == Angles.INPUT
            sets = read_config(path, path.stem, chosen, angles_given=given).sets
            if all(each.shape == sets[0].shape for each in sets):
                cores = [core(path, **options)] * len(sets)
            else:
                cores = [core(path, **{**options, "layer_type": each.name}) for each in sets]
        except RopeError as error:
            raise RopeError(str(error).removeprefix(f"{path}: ")) from error
    _check_outputs(cores[0].config)
    return {
        layer: _Layer(its_core, each.name, engine)
        for each, its_core in zip(sets, cores, strict=True)
        for layer in each.layers
    }


def _check_outputs(config: CoreConfig) -> None:
    floats, output = isinstance(config.input_format, FloatFormat), config.output_format
    if floats and isinstance(output, IntegerFormat) and config.quantize is Quantize.NONE:
        raise RopeError(
            f"with no scale, a core from {config.data} to {output.name} would round Q and K to "
            "whole numbers; add --quantize dynamic or static"
        )


def _check_calibration(config: CoreConfig, calibration: Any) -> None:
    if config.quantize is Quantize.STATIC and calibration is None:
        raise RopeError(
            "a core with --quantize static needs a scale for each layer's Q and K, and a sample "
            "sets those: give calibration=tokenizer([text]).input_ids, with a typical text"
        )
    if config.quantize is not Quantize.STATIC and calibration is not None:
        raise RopeError("calibration is for a core with --quantize static; give both, or neither")


@contextmanager
def patch(
    model: Any, *, engine: str = ENGINE, calibration: Any = None, **options: Any
) -> Iterator[Patch]:
    """Within the block, every RoPE call of a transformers model's text layers goes through a core.

    The core is read from ``model.config``, with the ``options`` of `core`. What is yielded counts
    the ``calls`` of each layer and the ``pairs``. Each result is checked against the model's own,
    and raises `CheckFailed` if it is further off than the two error bounds. Entering raises
    `RopeError` if the model cannot be patched; leaving restores it, whatever happened.

    With ``qk_norm`` the core does the model's QK norm too, and with ``angles="input"`` it is sent
    the model's own cos and sin. Quantised outputs are scaled back before attention.
    ``quantize="static"`` needs ``calibration``, token ids as ``[sequences, tokens]``: the largest Q
    and K that they give in each layer fix the ``scales``. Later elements that do not fit are
    counted in ``saturated``, and leaving warns if they are over one in a thousand.
    """
    from rope_sim.studies.llm.substitution import patched

    if not (hasattr(model, "modules") and hasattr(model, "config")):
        raise RopeError(
            f"patch takes a model that transformers has loaded, not a {type(model).__name__}"
        )
    layers = layers_for(model.config, engine, options)
    first = next(iter(layers.values())).core
    _check_calibration(first.config, calibration)
    with patched(model, str(first.model.description.model_type), layers, calibration) as report:
        yield report
    if report.saturated > _SATURATED_SHARE * 2 * report.pairs:
        remedy = "calibrate on more text" if report.scales else "add --quantize"
        warnings.warn(
            f"{report.saturated:,} of the {2 * report.pairs:,} elements of Q and K saturated "
            f"{first.config.output_format.name}; {remedy}",
            stacklevel=3,
        )
