"""The QK norm of each of transformers' model types, and the keys of a config that set it."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rope_hdl.spec.norm import NormKind, QkNorm
from rope_hdl.spec.readers import known_norms as known
from rope_hdl.spec.readers.model_types import ModelType
from rope_hdl.spec.readers.spellings import Section

__all__ = ["norm_of_layer", "norm_of_tower"]

type Rule = Callable[[Any], QkNorm]  # It takes a layer's config.

_EPS_KEYS = ("rms_norm_eps", "norm_eps")
# The keys with which the code of one model or another switches a QK norm on.
_SWITCH = re.compile(r"(use_|add_|apply_)?(qk|kq)_(layer_?|rms_?)?norm|attention_layer_norm")
_VARIES = known.before_rope("normalises Q and K differently from layer to layer")


def _rms(eps_key: str = "rms_norm_eps", **more: Any) -> Rule:
    return lambda config: known.fusable(getattr(config, eps_key, None), **more)


def _always(norm: QkNorm) -> Rule:
    return lambda config: norm


def _if(switch: str, rule: Rule) -> Rule:
    return lambda config: rule(config) if getattr(config, switch) else known.NO_NORM


def _molmo(config: Any) -> QkNorm:
    rules = {"qwen3": _rms(), "olmo": _always(known.ACROSS_HEADS)}
    return rules.get(config.qk_norm_type, _always(known.NO_NORM))(config)


def _muse(config: Any) -> QkNorm:
    remark = f"Q is also multiplied by {config.qk_scale_factor}, so load that as its weights"
    return known.fusable(config.rms_norm_eps, weighted=False, remark=remark)


def _types(names: str, rule: Rule) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


_WEIGHTS_AS_STORED = """
    afmoe apertus apertus1p5_text beam cohere_asr_v2_decoder cohere_asr_v2_encoder
    diffusion_gemma_text doge dots1 dots3_note_vision_encoder embedding_gemma2_text ergo exaone4
    exaone_moe flint gemma3n_text gemma4_text gemma4_unified_text gemma4_vision glm5_next_vision
    glm_ocr_vision hy_v3 kolibri1 kolibri1_1 laguna lara_mini lfm3 liquid_codec_decoder
    liquid_codec_encoder mellum muse_glimmer_assistant pe_audio_encoder pe_audio_video_encoder
    pe_video_encoder qwen3 qwen3_moe qwen3_omni_moe_talker_code_predictor
    qwen3_omni_moe_talker_text qwen3_omni_moe_text qwen3_vl_moe_text qwen3_vl_text
"""
_ONE_PLUS_WEIGHTS = """
    gemma3_text minimax_m3_vl_text qwen3_5_moe_text qwen3_5_text qwen3_next qwen4_exp_text
    qwen4_moe_text qwen4_text step3p5 t5gemma2_decoder t5gemma2_text
"""

# A type that is not here has no QK norm, except on its latent vectors if it has any.
_RULES: dict[str, Rule] = {
    **_types(_WEIGHTS_AS_STORED, _rms()),
    **_types(_ONE_PLUS_WEIGHTS, _rms(weight_offset=1.0)),
    **_types("lfm2 lfm2_moe lfm3_vl_vision", _rms("norm_eps")),
    **_types("glm4_moe param2moe sapiens2 sarvam_moe", _if("use_qk_norm", _rms())),
    **_types("neomme", _rms("norm_eps", weighted=False)),
    **_types("muse_glimmer_text muse_spark_text", _muse),
    **_types("deepseek_v4", _rms(remark=known.ONLY_K_WEIGHTS)),
    **_types("molmo2_text molmo3_text", _molmo),
    # Norms that a core cannot compute.
    **_types("flex_olmo minimax_m2 olmo2 olmo3 olmo_hybrid olmoe", _always(known.ACROSS_HEADS)),
    **_types(
        "chameleon esmc nemotron3_5_transcribe_asr_audio nemotron3_5_transcribe_word_timestamp",
        _always(known.LAYER_NORM),
    ),
    **_types("persimmon phi stablelm", _if("qk_layernorm", _always(known.LAYER_NORM))),
    **_types("cohere", _if("use_qk_norm", _always(known.LAYER_NORM))),
    **_types("dory zaya", _always(known.L2_NORM)),
    **_types("dots3_note_text", _always(known.PART_OF_K)),
    **_types(
        "hunyuan_v1_dense hunyuan_v1_moe hunyuan_vl_text nanochat timesfm2_5",
        _always(known.AFTER_ROPE),
    ),
    **_types("llama4_text", _if("use_qk_norm", _always(known.AFTER_ROPE))),
}


def norm_of_layer(config: Any, how: ModelType) -> QkNorm:
    """The norm that a model's code gives a layer with this config."""
    if how.norm:
        return how.norm
    if rule := _RULES.get(config.model_type):
        return rule(config)
    return known.LATENT if how.latent else known.NO_NORM


def norm_of_tower(layers: set[QkNorm], stated: Section) -> QkNorm:
    """The norm that the layers share, held against the keys that the file has ``stated``."""
    norm = next(iter(layers)) if len(layers) == 1 else _VARIES
    switches = (v for key, v in stated.items() if _SWITCH.fullmatch(key) and v is not None)
    if any(bool(on) == (norm.kind is NormKind.NONE) for on in switches):
        return known.UNKNOWN_NORM  # The file is meant for other code than its type's.
    # A config class puts its default in the place of an eps that it rejects.
    given = (stated[key] for key in _EPS_KEYS if stated.get(key) is not None)
    return replace(norm, eps=None) if any(not known.fusable(eps).eps for eps in given) else norm
