"""The ``params.json`` that comes with Meta's and Mistral's own checkpoints. Pairs are adjacent."""

from typing import Any

from rope_hdl.errors import RopeError
from rope_hdl.spec.options import ModelOptions
from rope_hdl.spec.readers.known_norms import AFTER_ROPE
from rope_hdl.spec.readers.model_types import LEARNED, ModelType
from rope_hdl.spec.readers.own_code import Translation, with_base, with_scaling
from rope_hdl.spec.readers.spellings import BASE, Section, first, respelt
from rope_hdl.spec.rope import Layout
from rope_hdl.spec.scalings import ORIGINAL
from rope_hdl.spec.values import whole

__all__ = ["params_json"]

_LENGTH = "max_position_embeddings"
_SMALL_LLAMA_3_2 = ((2048, 16), (3072, 28))  # The dim and n_layers of the 1B and the 3B.
_META_LENGTHS = {5e5: 8192, 1e6: 16_384}  # Llama 3 and Code Llama, by their bases.
_YARN_KEYS = {"factor": "factor", ORIGINAL: ORIGINAL, "beta": "beta_fast", "alpha": "beta_slow"}
_Q_SCALING = "The model scales Q by position (llama_4_scaling); the core does not."


def params_json(raw: Section, file_name: str, options: ModelOptions) -> Translation | None:
    """``None`` if the file is of another kind."""
    if not {"dim", "n_heads", "n_layers"} <= raw.keys() or "hidden_size" in raw:
        return None
    model_type = raw.get("model_type")
    if model_type in ("llama", "mistral", "mixtral") and not options.layout:
        raise RopeError(
            "this file has both a model_type and the keys of a params.json (dim, n_heads), so its "
            "weights may be in either order; give --layout interleaved for those of Meta or "
            "Mistral, or --layout half for those converted for transformers"
        )
    named = "params" in file_name.lower() or "norm_eps" in raw or model_type
    # DeepSeek's files have inter_dim, and leave their scaling to the defaults of its code.
    known = model_type in (None, "transformer", "llama", "mistral", "mixtral")
    if not named or not known or "inter_dim" in raw:
        return None

    section = respelt(raw) | {"model_type": model_type or "params.json"}
    if raw.get("dsa"):
        return _mistral_large_4(section)
    latent = bool(section.get("qk_rope_head_dim"))
    from_mistral = "multiple_of" not in raw and raw.keys() & {
        "head_dim",
        "qk_rope_head_dim",
        "yarn",
    }
    if from_mistral and "use_scaled_rope" not in raw:
        section = _mistral(section, options, latent=latent)
    else:
        section = _meta(section, options)
    interval = whole("nope_layer_interval", section.pop("nope_layer_interval", None) or 0, 0)
    how = ModelType(
        layout=Layout.HALF if section.pop("use_hf_rope", False) else Layout.INTERLEAVED,
        partial=not latent,
        latent=latent,
        turns=lambda _, layer: not interval or (layer + 1) % interval != 0,
        norm=AFTER_ROPE if section.get("use_qk_norm") and not from_mistral else None,  # Llama 4.
        note=_Q_SCALING if section.get("llama_4_scaling") else "",
    )
    return Translation(section, how)


def _mistral_large_4(section: Section) -> Translation:
    """``nope`` is a pattern that repeats over the layers, such as ``rope,rope,rope,nope``."""
    pattern = (section.get("nope") or "rope").split(",")
    how = ModelType(
        layout=Layout.INTERLEAVED,
        latent=True,
        turns=lambda _, layer: pattern[layer % len(pattern)] == "rope",
        unknown_angles=f"with dsa, it is Mistral Large 4, so {LEARNED}",
    )
    return Translation(section, how)


def _meta(section: Section, options: ModelOptions) -> Section:
    """Meta's files state no length, and leave the scaling's numbers to its code."""
    section = with_base(section, 1e4)
    scaled = section.pop("use_scaled_rope", False)
    factor = first(section, "rope_scaling_factor", "rope_scale_factor")
    high = first(section, "rope_high_freq_factor", "high_freq_factor")
    if not scaled:
        return {_LENGTH: _META_LENGTHS.get(section.get(BASE, 0), 4096)} | section
    for key in ("rope_scaling_factor", "rope_scale_factor", "rope_high_freq_factor"):
        section.pop(key, None)
    small = (section["dim"], section["n_layers"]) in _SMALL_LLAMA_3_2
    if small and not factor and not options.scaling:
        raise RopeError(
            "use_scaled_rope states no factor, and for Llama 3.2 1B and 3B Meta's code uses 8 "
            "where its config.json has 32; choose with --scaling "
            f"llama3,factor=32,low_freq_factor=1,high_freq_factor=4,{ORIGINAL}=8192"
        )
    llama4 = bool(section.get("moe_args") or section.get("nope_layer_interval"))
    return with_scaling(
        {_LENGTH: 10_485_760 if llama4 else 131_072} | section,
        "use_scaled_rope",
        "llama3",
        factor=factor or (16 if llama4 else 8),
        low_freq_factor=1,
        high_freq_factor=high or (1 if llama4 else 4),
        **{ORIGINAL: 8192},
    )


def _mistral(section: Section, options: ModelOptions, *, latent: bool) -> Section:
    # Of the models that state no base, only Mistral 7B v0.1 has a sliding window.
    section = with_base({_LENGTH: 128_000} | section, 1e4 if section.get("sliding_window") else 1e6)
    if not (yarn := section.pop("yarn", None)) or options.scaling:
        return section
    if unknown := yarn.keys() - {*_YARN_KEYS, "apply_scale"}:
        raise RopeError(
            f"cannot tell what yarn.{min(unknown)} does to the rotation; give --scaling"
        )
    parameters: dict[str, Any] = {_YARN_KEYS[k]: v for k, v in yarn.items() if k in _YARN_KEYS}
    if not yarn.get("apply_scale", True):
        parameters["attention_factor"] = 1
    elif latent:  # The scale goes into the softmax.
        parameters |= {"mscale": 1, "mscale_all_dim": 1}
    return with_scaling(section, "yarn", "yarn", **parameters)
