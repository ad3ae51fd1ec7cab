"""What a core is, costs and guarantees, as plain values. Nothing is simulated or synthesised."""

import math
from typing import Any

from rope_fpga.description.cores import HARDWARE_OPTIONS, CoreLike, as_core
from rope_hdl.config import Angles, CoreConfig
from rope_hdl.errors import RopeError
from rope_hdl.gateware.cost import cost
from rope_hdl.spec import PRESETS, RopeModel, load_model
from rope_sim.model.bound import error_bound, error_unit, safe_input

__all__ = ["info", "presets"]


def info(core: CoreLike, device: str | None = None, **workload: Any) -> dict[str, Any]:
    """The sections ``model``, ``core``, ``accuracy``, ``speed`` and ``cost``, ready for JSON.

    A ``device`` implies the target, and adds the sections ``device``, ``workload`` and
    ``estimate``. ``workload`` is then ``clock``, ``layers`` and ``vectors``, as for `fit`.
    """
    core = as_core(core)
    if device is not None:
        # Loading the devices would slow every other use.
        from rope_fpga.description.sizing import Sizing

        sizing = Sizing(core, device, **workload)
        return info(sizing.core) | sizing.facts | {"estimate": sizing.estimate(sizing.core.config)}
    if given := [name for name, value in workload.items() if value is not None]:
        raise RopeError(f"--{given[0]} is for an estimate on a device: give --device too")
    config, model, costs = core.config, _model_facts(core.model), cost(core.config)
    for number, profile in enumerate(model["profiles"]):
        profile |= _guarantees(config, number)
    options = {name: getattr(config, name) for name in HARDWARE_OPTIONS}
    phase_bits = config.arithmetic.phase_bits if config.angles is Angles.PHASE else None
    bits, rate = config.angle_bits or phase_bits, config.lanes / config.fold
    return {
        "model": model,
        "core": {
            **{name: str(v) if isinstance(v, str) else v for name, v in options.items()},
            "out_bits": config.output_format.bits,
            "angle_bits": bits,
        },
        "accuracy": {
            **_guarantees(config, None),
            "error_unit": error_unit(config),
            "angle_step_radians": math.tau / (1 << bits) if bits else None,
        },
        "speed": {
            "pairs_per_cycle": rate if rate % 1 else int(rate),
            "beats_per_vector": config.beats,
            "latency": costs.latency,
            "cold_latency": costs.cold_latency,
            "row_cycles": costs.row_cycles,
            "full_rate_vectors": costs.full_rate_vectors,
        },
        "cost": {
            "dsps": costs.dsps,
            "rams": costs.rams,
            "angle_table_bits": costs.angle_table_bits,
        },
    }


def presets() -> dict[str, dict[str, Any]]:
    """Each preset's name, with the ``model`` section of its `info` but for the bounds."""
    return {name: _model_facts(load_model(name)) for name in PRESETS}


def _model_facts(model: RopeModel) -> dict[str, Any]:
    norm = model.norm
    told = {key: getattr(norm, key) for key in ("eps", "weight_offset", "weighted", "description")}
    return model.facts | {"norm": {"kind": str(norm.kind), **told}}


def _guarantees(config: CoreConfig, profile: int | None) -> dict[str, float]:
    return {"error_bound": error_bound(config, profile), "safe_input": safe_input(config, profile)}
