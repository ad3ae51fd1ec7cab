"""`info` in words, as tables. The terminal and the datasheet show the same ones."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from rope_fpga.description import Facts
from rope_fpga.description.accuracy_report import accuracy_rows, bound_text, range_text
from rope_hdl.config import Angles, CoreConfig, Quantize
from rope_hdl.families import Family
from rope_hdl.formats import IntegerFormat
from rope_hdl.spec import NormKind

__all__ = ["Section", "bound_text", "preset_table", "sections"]


_SCALES = {
    Quantize.STATIC: "static: outputs are multiplied by the FP32 scale in their position beat",
    Quantize.DYNAMIC: "dynamic: the core picks a power of two for each vector, and its exponent "
    "is the top byte of m_axis_tuser",
}


class Section(NamedTuple):
    title: str
    rows: Sequence[Sequence[str]]
    header: Sequence[str] = ()


def sections(config: CoreConfig, facts: Facts) -> list[Section]:
    """``facts`` is what `info` gives for the core."""
    own_angles = config.angles is not Angles.INPUT
    return [
        Section("Model", _model(facts["model"], own_angles)),
        *[_profiles(config, facts)] * own_angles,
        Section("Core", _core(config)),
        Section("Accuracy", accuracy_rows(config, facts)),
        Section("Speed", _speed(config, facts["speed"])),
        Section("Cost", _cost(config.family, facts["cost"])),
    ]


def preset_table(models: dict[str, Facts]) -> Section:
    rows = []
    for name, model in models.items():
        scalings = dict.fromkeys(map(_scaling, model["profiles"]))
        shape = (str(model[key]) for key in ("head_dim", "rotary_dim", "layout"))
        rows.append((name, *shape, f"{model['context']:,}", ", ".join(scalings)))
    return Section("Presets", rows, ("--model", "Head", "Rotated", "Pairing", "Context", "Scaling"))


def _model(model: Facts, own_angles: bool) -> list[tuple[str, str]]:
    first, axes = model["rotary_offset"], model["pairs_per_axis"]
    rotated = "all are rotated"
    if model["rotary_dim"] < model["head_dim"]:
        last = first + model["rotary_dim"] - 1
        rotated = f"elements {first} to {last} are rotated, and the rest are copied"
    kind = f" ({model['model_type']})" if model["model_type"] else ""
    rows = [
        ("Name", model["name"] + kind),
        ("Read from", model["source"]),
        ("Head", f"{model['head_dim']} elements; {rotated}"),
        ("Pairing", model["layout"]),
    ]
    if own_angles:
        rows.append(("Positions", f"within ±{model['context'] - 1:,}"))
    if own_angles and len(axes) > 1:
        rows.append(("Position axes", f"{len(axes)}, with {', '.join(map(str, axes))} pairs"))
    if (factor := model["softmax_scale_factor"]) != 1:
        rows.append(("Softmax scale", f"times {factor:.6g}, which your attention must apply"))
    if model["norm"]["kind"] not in (NormKind.NONE, NormKind.UNKNOWN):
        rows.append(("QK norm", model["norm"]["description"]))
    return rows + [("Note", note) for note in model["notes"]]


def _profiles(config: CoreConfig, facts: Facts) -> Section:
    rows = [
        (
            f"{profile['number']} {profile['name']}",
            f"{profile['base']:.10g}" if profile.get("base") else "",
            _scaling(profile) + _factor(profile),
            f"{profile['gain']:.6g}",
            bound_text(profile["error_bound"], facts["accuracy"]["error_unit"]),
            "see below" if config.qk_norm else range_text(profile["safe_input"]),
            _layers(profile.get("layers", [])),
        )
        for profile in facts["model"]["profiles"]
    ]
    header = ("Profile", "Base", "Scaling", "Gain", "Error bound", "Safe input", "Layers")
    return Section("Profiles", rows, header)


def _scaling(profile: Facts) -> str:
    return str(profile.get("scaling", "")).replace("default", "none")


def _factor(profile: Facts) -> str:
    factor = profile.get("parameters", {}).get("factor")
    return f" ×{factor:g}" if factor else ""


def _layers(layers: str | list[int]) -> str:
    if isinstance(layers, str):
        return layers
    runs = ([n for _, n in run] for _, run in groupby(enumerate(layers), lambda p: p[1] - p[0]))
    return ", ".join(f"{run[0]}" + f"-{run[-1]}" * (len(run) > 1) for run in runs)


def _core(config: CoreConfig) -> list[tuple[str, str]]:
    data = f"{config.input_format.name} in, {config.output_format.name} out"
    data += f", divided by {1 << config.out_shift:,}" * bool(config.out_shift)
    lanes = f"{config.lanes}, each rotating a pair with {config.multipliers} multiplications"
    angles = f"{config.angles} source, {config.coefficients} coefficients"
    rows = [
        ("Module", f"{config.name}, for the {config.target} target"),
        ("Lanes", lanes),
        ("Data", data),
        ("Angles", "given by your design" if config.angles is Angles.INPUT else angles),
    ]
    if config.quantize in _SCALES:
        rows.append(("Scale", _SCALES[config.quantize]))
    if config.qk_norm:
        rows += _norm(config)
    rows += [(stream.port, stream.meaning) for stream in config.side_streams]
    if config.fold > 1:
        rows.append(("Fold", f"a beat takes {config.fold} cycles, so that multipliers are shared"))
    if config.dsps is not None:
        rows.append(("DSP budget", f"at most {config.dsps}; other products are made of logic"))
    if config.user_bits:
        rows.append(("tuser", f"{config.user_bits} bits, passed through"))
    if config.programmable:
        rows.append(("Registers", "AXI4-Lite: frequencies, gains and status"))
    return rows


def _norm(config: CoreConfig) -> list[tuple[str, str]]:
    eps = f"{config.norm_eps:g}, in the inputs' units squared"
    if isinstance(config.input_format, IntegerFormat):
        eps += ". Where an integer n stands for n × s, give --norm-eps as the model's eps / s^2"
    return [("Norm", "RMS over each head, times Q's weights or K's"), ("Norm's eps", eps)]


def _speed(config: CoreConfig, speed: Facts) -> list[tuple[str, str]]:
    vector, vectors = _cycles(config.beats * config.fold), speed["full_rate_vectors"]
    get = "take" if config.angles is Angles.INPUT else "make"
    return [
        ("Pairs a cycle", f"{speed['pairs_per_cycle']:.3g}, so a vector takes {vector}"),
        ("Latency", f"{_cycles(speed['latency'])} from a vector's first beat in to its first out"),
        ("Start-up latency", f"{_cycles(speed['cold_latency'])} from a position beat to the first "
                             "beat out, if the core was empty"),
        ("New position", f"{_cycles(speed['row_cycles'])} to {get} its cos and sin, while "
                         "earlier vectors are rotated"),
        ("Full rate", f"with {vectors} or more vectors to a position (--heads is {config.heads})"),
    ]  # fmt: skip


def _cycles(count: int) -> str:
    return f"{count:,} cycle{'s' * (count != 1)}"


def _cost(family: Family, cost: Facts) -> list[tuple[str, str]]:
    bits = family.dsp.operand_bits
    dsp = family.dsp.cell or f"multipliers of {bits} × {bits} bits"
    ram = family.ram.cell or f"RAMs of {family.ram.bits / 1024:g} Kibit"
    return [
        ("DSPs", f"{cost['dsps']} {dsp}"),
        ("Block RAMs", f"{cost['rams']} {ram}"),
        ("cos/sin tables", f"{cost['angle_table_bits']:,} bits"),
    ]
