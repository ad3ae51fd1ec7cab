"""Well-known models that need no file and no download."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from rope_hdl.spec.axes import Axes
from rope_hdl.spec.description import Description, ParameterSet
from rope_hdl.spec.readers.known_norms import LATENT, NO_NORM, fusable
from rope_hdl.spec.rope import Layout
from rope_hdl.spec.scalings import ORIGINAL, Scaling

__all__ = ["PRESETS"]

_LAYERS = {
    "smollm2-135m": 30, "llama-2-7b": 32, "llama-3.1-8b": 32, "mistral-7b-v0.3": 32,
    "gpt-neox-20b": 44, "gpt-j-6b": 28, "qwen2.5-7b": 28, "qwen2.5-7b-yarn": 28, "qwen2-vl-7b": 28,
    "qwen3-0.6b": 28, "bitnet-b1.58-2b": 30, "tinystories-15m": 6, "falcon-40b": 60,
    "gpt-oss-20b": 24, "phi-4-mini": 32, "gemma-3-27b": 62, "deepseek-v3": 61,
}  # fmt: skip
_NORMS = {
    "qwen3-0.6b": fusable(1e-6),
    "gemma-3-27b": fusable(1e-6, weight_offset=1.0),
    "deepseek-v3": LATENT,
}


def _set(head_dim: int, length: int, base: float, **more: Any) -> ParameterSet:
    """``_preset`` fills in the heads and the layers."""
    return ParameterSet(head_dim=head_dim, heads=0, max_positions=length, base=base, **more)


def _scaled(kind: str, factor: float, original: int, **more: Any) -> Scaling:
    return Scaling(kind, {"factor": factor, ORIGINAL: original, **more})


def _preset(
    name: str, model_type: str, head_counts: tuple[int, int], *sets: ParameterSet, **more: Any
) -> Description:
    every = tuple(range(_LAYERS[name]))
    sets = tuple(replace(s, heads=sum(head_counts), layers=s.layers or every) for s in sets)
    return Description(
        name=name,
        source="preset",
        model_type=model_type,
        head_counts=head_counts,
        sets=sets,
        norm=_NORMS.get(name, NO_NORM),
        **more,
    )


_LLAMA3 = _scaled("llama3", 8.0, 8192, low_freq_factor=1.0, high_freq_factor=4.0)
_GPT_OSS = _scaled("yarn", 32.0, 4096, truncate=False)
_DEEPSEEK = _scaled("yarn", 40.0, 4096, mscale=1.0, mscale_all_dim=1.0)
_PHI4_LONG = (
    1, 1.118320672, 1.250641126, 1.398617824, 1.564103225, 1.74916897, 1.956131817, 2.187582649,
    2.446418898, 2.735880826, 3.059592084, 3.421605075, 3.826451687, 4.279200023, 4.785517845,
    5.351743533, 5.984965424, 6.693110555, 7.485043894, 8.370679318, 9.36110372, 10.4687158,
    11.70738129, 13.09260651, 14.64173252, 16.37415215, 18.31155283, 20.47818807, 22.90118105,
    25.61086418, 28.64115884, 32.03, 32.1, 32.13, 32.23, 32.6, 32.61, 32.64, 32.66, 32.7, 32.71,
    32.93, 32.97, 33.28, 33.49, 33.5, 44.16, 47.77,
)  # fmt: skip
_PHI4 = _scaled("longrope", 32.0, 4096, short_factor=(1.0,) * 48, long_factor=_PHI4_LONG)
_QWEN = _set(128, 32_768, 1e6)
_GEMMA = _set(128, 131_072, 1e4, name="sliding_attention")

_ALL = (
    _preset("smollm2-135m", "llama", (9, 3), _set(64, 8192, 1e5)),
    _preset("llama-2-7b", "llama", (32, 32), _set(128, 4096, 1e4)),
    _preset("llama-3.1-8b", "llama", (32, 8), _set(128, 131_072, 5e5, scaling=_LLAMA3)),
    _preset("mistral-7b-v0.3", "mistral", (32, 8), _set(128, 32_768, 1e6)),
    _preset("gpt-neox-20b", "gpt_neox", (64, 64), _set(96, 2048, 1e4, rotary_dim=24)),
    _preset(
        "gpt-j-6b", "gptj", (16, 16), _set(256, 2048, 1e4, rotary_dim=64, layout=Layout.INTERLEAVED)
    ),
    _preset("qwen2.5-7b", "qwen2", (28, 4), _QWEN),
    _preset(
        "qwen2.5-7b-yarn", "qwen2", (28, 4), replace(_QWEN, scaling=_scaled("yarn", 4.0, 32_768))
    ),
    _preset(
        "qwen2-vl-7b", "qwen2_vl_text", (28, 4), replace(_QWEN, axes=Axes(sections=(16, 24, 24)))
    ),
    _preset("qwen3-0.6b", "qwen3", (16, 8), _set(128, 40_960, 1e6)),
    _preset("bitnet-b1.58-2b", "bitnet", (20, 5), _set(128, 4096, 5e5)),
    _preset("tinystories-15m", "llama2.c", (6, 6), _set(48, 256, 1e4, layout=Layout.INTERLEAVED)),
    _preset("falcon-40b", "falcon", (128, 8), _set(64, 2048, 1e4)),
    _preset("gpt-oss-20b", "gpt_oss", (64, 8), _set(64, 131_072, 1.5e5, scaling=_GPT_OSS)),
    _preset("phi-4-mini", "phi3", (24, 8), _set(128, 131_072, 1e4, rotary_dim=96, scaling=_PHI4)),
    _preset(
        "gemma-3-27b",
        "gemma3_text",
        (32, 16),
        replace(
            _GEMMA,
            name="full_attention",
            base=1e6,
            scaling=Scaling("linear", {"factor": 8.0}),
            layers=tuple(range(5, 62, 6)),
        ),
        replace(_GEMMA, layers=tuple(n for n in range(62) if n % 6 != 5)),
    ),
    _preset(
        "deepseek-v3",
        "deepseek_v3",
        (128, 128),
        replace(
            _set(192, 163_840, 1e4, scaling=_DEEPSEEK),
            rotary_dim=64,
            rotary_offset=None,
            layout=Layout.INTERLEAVED_TO_HALF,
        ),
        scales_softmax=True,
    ),
)

PRESETS: Mapping[str, Description] = MappingProxyType({preset.name: preset for preset in _ALL})
