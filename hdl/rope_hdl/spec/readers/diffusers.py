"""The transformers of image and video generators, from the configs that diffusers saves.

Each has adjacent pairs, and a run of pairs for each of the axes frame, row and column.
"""

from typing import NamedTuple

from rope_hdl.errors import RopeError
from rope_hdl.spec.axes import Axes, AxisOrder
from rope_hdl.spec.norm import QkNorm
from rope_hdl.spec.readers.known_norms import ACROSS_HEADS, UNKNOWN_NORM, fusable
from rope_hdl.spec.readers.model_types import ModelType
from rope_hdl.spec.readers.own_code import Translation
from rope_hdl.spec.readers.spellings import Section, first, respelt
from rope_hdl.spec.rope import Layout
from rope_hdl.spec.values import listed, whole

__all__ = ["diffusers"]

_WIDTHS = (16, 56, 56)  # Elements for each axis, where the config does not say.
_RMS = fusable(1e-6, remark="text and image tokens may have different weights")


class _Family(NamedTuple):
    base: float = 1e4
    widths_key: str | None = "axes_dims_rope"  # None: the head is split in three.
    length: int = 4096
    norm: QkNorm = _RMS


_WAN = _Family(widths_key=None, length=1024, norm=ACROSS_HEADS)
_FAMILIES = {
    "ChromaTransformer2DModel": _Family(),
    "FluxTransformer2DModel": _Family(),
    "HunyuanVideoTransformer3DModel": _Family(256.0, "rope_axes_dim"),
    "QwenImageTransformer2DModel": _Family(),
    "WanModel": _WAN,
    "WanTransformer3DModel": _WAN,
    "WanVACETransformer3DModel": _WAN,
}


def diffusers(raw: Section) -> Translation | None:
    """``None`` if the file is of another kind."""
    if "_class_name" not in raw and "_diffusers_version" not in raw:
        return None
    name = str(raw.get("_class_name"))
    if "Pipeline" in name:
        raise RopeError(
            f"this is the index of a diffusers pipeline ({name:.80}), which has several models; "
            "pass the config.json of one, such as that in its transformer folder"
        )
    if name not in _FAMILIES:
        raise RopeError(
            f"this is a diffusers config for {name:.80}, and only {', '.join(_FAMILIES)} are "
            "known; if it has RoPE, leave out --model and describe the rotation with --head-dim, "
            "--base, --layout, --axis-order axial and --sections"
        )
    family, section = _FAMILIES[name], respelt(raw)
    if "dim" not in section:
        section.setdefault("head_dim", 128)
    if family.widths_key:
        widths = listed(family.widths_key, section.pop(family.widths_key, None) or _WIDTHS)
        sections = tuple(
            whole(f"half of each {family.widths_key}", whole("a width", n) / 2) for n in widths
        )
    else:
        head = first(section, "head_dim") or section["dim"] // whole(
            "num_heads", section.get("num_heads")
        )
        spatial = whole("attention_head_dim", head) // 6
        sections = (head // 2 - 2 * spatial, spatial, spatial)
    length = section.pop("rope_max_seq_len", None) or family.length
    layers = (section.get("num_layers") or 1) + (section.get("num_single_layers") or 0)
    known = {"model_type": name, "max_position_embeddings": length, "num_hidden_layers": layers}
    other_norm = family.norm is _RMS and section.get("qk_norm", "rms_norm") != "rms_norm"
    how = ModelType(
        layout=Layout.INTERLEAVED,
        axes=Axes(AxisOrder.AXIAL, sections),
        norm=UNKNOWN_NORM if other_norm else family.norm,
        note="The position axes are frame (or image), row and column.",
    )
    return Translation({"rope_theta": family.base} | section | known, how)
