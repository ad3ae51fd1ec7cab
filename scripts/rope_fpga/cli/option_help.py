"""What ``--help`` says of a core's options, and under which headings."""

from collections.abc import Collection
from dataclasses import Field
from typing import Any

from rope_fpga.description.cores import MODEL_OPTIONS
from rope_hdl.families import FAMILIES
from rope_hdl.formats import FORMATS, OUTPUT_FORMATS

__all__ = ["CHOICES", "MODEL_HEADING", "OTHER_MODELS", "heading_of", "help_of"]

OTHER_MODELS = (
    "a config.json or a params.json, a folder that holds one, a Hugging Face id, a GGUF file or a "
    "llama2.c checkpoint"
)

# These options take a name from a registry. The core's configuration checks it.
CHOICES: dict[str, Collection[str]] = {
    "target": FAMILIES,
    "data": FORMATS,
    "out_data": OUTPUT_FORMATS,
}

MODEL_HEADING = "The model"
_HARDWARE = {
    "Speed and area": {
        "target": "The chip family whose DSP and RAM blocks to use.",
        "lanes": "Pairs that are rotated in each beat; twice this must divide the head size.",
        "fold": "Cycles that a beat takes. The lanes then share their multipliers.",
        "multipliers": "Multipliers in each lane, 4 or 3; the results are identical.",
        "dsps": "Use at most this many DSP blocks, and make the other products of logic.",
    },
    "Number formats": {
        "data": "The format of a vector's elements.",
        "out_data": "The outputs' format; the inputs' by default.",
        "out_bits": "Width of integer outputs; the inputs' by default.",
        "out_shift": "Divide integer outputs by 2 to this power, before they are rounded.",
        "quantize": "Scale the outputs before they are rounded: by each position beat's scale "
        "(static), or by a power of two that the core picks for each vector (dynamic).",
    },
    "QK norm": {
        "qk_norm": "RMS-normalise each head, and multiply it by weights, before it is rotated.",
        "norm_eps": "The norm's eps, in the inputs' units squared; the model's by default.",
    },
    "Cos and sin": {
        "angles": "Compute cos and sin from a phase, store them for each position, or take "
        "them as an input.",
        "coefficients": "The format in which the cos/sin table is stored.",
        "angle_bits": "Round the angle to this many bits of a turn.",
    },
    "Ports": {
        "user_bits": "Width of a tuser that is passed through.",
        "programmable": "Add an AXI4-Lite port for positions, frequencies, gains and status.",
        "name": "The Verilog module's name.",
    },
}
_HARDWARE_HELP = {name: text for group in _HARDWARE.values() for name, text in group.items()}
_HEADINGS = dict.fromkeys(MODEL_OPTIONS, MODEL_HEADING) | {
    name: heading for heading, group in _HARDWARE.items() for name in group
}


def help_of(option: Field[Any]) -> str:
    return option.metadata.get("help") or _HARDWARE_HELP[option.name]


def heading_of(option: Field[Any]) -> str | None:
    """``None`` for an option that does not describe a core. It is listed with the command's own."""
    return _HEADINGS.get(option.name)
