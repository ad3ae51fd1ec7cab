"""Reads the RoPE of a GGUF file, for Q and K as that file's weights produce them."""

from dataclasses import replace
from pathlib import Path

from rope_hdl.errors import RopeError
from rope_hdl.spec.axes import Axes, AxisOrder
from rope_hdl.spec.description import DEFAULT_BASE, Description, ParameterSet
from rope_hdl.spec.options import ModelOptions
from rope_hdl.spec.readers.gguf_architectures import Architecture
from rope_hdl.spec.readers.gguf_checks import checked_architecture
from rope_hdl.spec.readers.gguf_file import GgufFile
from rope_hdl.spec.readers.gguf_layers import GLOBAL, LOCAL, Layer, read_layers
from rope_hdl.spec.readers.gguf_norms import read_norm
from rope_hdl.spec.readers.gguf_ollama import from_ollama
from rope_hdl.spec.readers.gguf_scaling import scaled
from rope_hdl.spec.readers.refusals import no_rope
from rope_hdl.spec.rope import MAX_AXES
from rope_hdl.spec.values import whole

__all__ = ["read_gguf"]


def read_gguf(path: Path, name: str, options: ModelOptions) -> Description:
    file = from_ollama(_open(path))
    how = checked_architecture(file, options)
    layers = read_layers(file, how)
    return Description(
        name=name,
        source=str(path),
        model_type=file.prefix,
        sets=_sets(file, how, layers, options),
        head_counts=_head_counts(file),
        layer_types=tuple(layer.kind for layer in layers),
        layers_without_rope=tuple(n for n, layer in enumerate(layers) if not layer.turns),
        scales_softmax=how.scales_softmax,
        norm=read_norm(file),
        notes=("The pairing is that of this file's Q and K, which a converter may have permuted.",),
    )


def _open(path: Path) -> GgufFile:
    from rope_hdl.spec.readers.gguf_header import read_header

    metadata, factors, other_tensors = read_header(path)
    prefix = metadata.get("general.architecture")
    if metadata.get("general.type") == "adapter":
        raise RopeError("this GGUF file is an adapter, such as a LoRA; pass its base model's file")
    if not isinstance(prefix, str) or prefix == "clip":
        raise RopeError("this GGUF file holds no language model; pass the model's main file")
    return GgufFile(
        architecture=prefix,
        prefix=prefix,
        keys={key.removeprefix(f"{prefix}."): value for key, value in metadata.items()},
        factors=factors,
        other_tensors=other_tensors,
    )


def _head_counts(file: GgufFile) -> tuple[int, int]:
    heads = whole(file.spelled("attention.head_count"), file.count("attention.head_count"))
    return heads, file.count("attention.head_count_kv", 0) or heads


def _sets(
    file: GgufFile, how: Architecture, layers: list[Layer], options: ModelOptions
) -> tuple[ParameterSet, ...]:
    """One parameter set, or two where local and global layers both turn, and differently."""
    plain = _plain_set(file, how, options)
    on_global = scaled(_global_set(plain, file, how), file, how, options)
    on_local = _local_set(plain, file, how)
    local_scaled = how.local_scaled and not how.compresses
    if local_scaled:
        on_local = scaled(on_local, file, how, options)

    def turning(*kinds: str) -> tuple[int, ...]:
        return tuple(n for n, layer in enumerate(layers) if layer.turns and layer.kind in kinds)

    if layers and not turning(GLOBAL, LOCAL):
        raise no_rope(f"this {file.prefix} model, in which no layer turns,")
    if not turning(LOCAL) or (local_scaled and on_local == on_global):
        return (replace(on_global, layers=turning(GLOBAL, LOCAL)),)
    if not turning(GLOBAL):
        return (replace(on_local, layers=turning(LOCAL)),)
    names = ("compress", "main") if how.compresses else (GLOBAL, LOCAL)  # As in transformers.
    return (
        replace(on_global, name=names[0], layers=turning(GLOBAL)),
        replace(on_local, name=names[1], layers=turning(LOCAL)),
    )


def _plain_set(file: GgufFile, how: Architecture, options: ModelOptions) -> ParameterSet:
    """What the keys say before any scaling, and before local and global layers part."""
    head_counts = _head_counts(file)
    stated = file.count("attention.key_length_mla", 0) or file.count("attention.key_length", 0)
    plain = ParameterSet(
        head_dim=stated or file.count("embedding_length") // head_counts[0],
        heads=sum(head_counts),
        max_positions=file.count("context_length"),
        rotary_dim=file.count("rope.dimension_count", 0) or None,
        rotary_offset=None if how.at_end else 0,
        layout=how.layout,
        base=file.number("rope.freq_base", DEFAULT_BASE),
    )
    return replace(plain, axes=_axes(file, how, plain, options))


def _global_set(plain: ParameterSet, file: GgufFile, how: Architecture) -> ParameterSet:
    if how.halves_global_span:
        return replace(plain, rotary_dim=plain.nominal_dim // 2)
    if how.compresses and any(file.counts("attention.compress_ratios", 0)):
        key = "attention.compress_rope_freq_base"
        if not file.keys.get(key):
            raise file.missing(key)
        return replace(plain, base=file.number(key, plain.base))
    return plain


def _local_set(plain: ParameterSet, file: GgufFile, how: Architecture) -> ParameterSet:
    head_dim = file.count("attention.key_length_swa", plain.head_dim)
    return replace(
        plain,
        head_dim=file.count("attention.key_length_mla_swa", head_dim),
        rotary_dim=file.count("rope.dimension_count_swa", plain.rotary_dim or 0) or None,
        base=file.number("rope.freq_base_swa", how.local_base or plain.base),
    )


def _axes(file: GgufFile, how: Architecture, plain: ParameterSet, options: ModelOptions) -> Axes:
    key = "rope.dimension_sections"
    if options.sections:
        sections = list(options.sections)
    elif how.needs_sections and key not in file.keys:
        raise file.missing(key, "give --sections")
    else:
        sections = file.counts(key, 0)
    while sections and not sections[-1]:
        sections.pop()
    if len(sections) < 2:
        return Axes()
    if len(sections) > MAX_AXES:
        raise RopeError(
            f"{file.spelled(key)} has {len(sections)} axes, and a core has at most {MAX_AXES}; "
            f"for text tokens, whose axes all agree, give --sections {plain.pairs}"
        )
    order = how.axis_order
    if "rope.mrope_interleaved" in file.keys:
        order = AxisOrder.INTERLEAVED if file.keys["rope.mrope_interleaved"] else AxisOrder.SECTIONS
    if not (order or options.axis_order or options.sections):
        raise file.unclear(key, "say how the axes share the pairs with --axis-order")
    return Axes(order or AxisOrder.SECTIONS, tuple(sections))
