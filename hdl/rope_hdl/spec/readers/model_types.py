"""What each of transformers' model types does that its config does not say."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from rope_hdl.spec.axes import Axes, AxisOrder
from rope_hdl.spec.norm import QkNorm
from rope_hdl.spec.readers.refusals import BY_HAND
from rope_hdl.spec.rope import MAX_HEAD_DIM, Layout
from rope_hdl.spec.scalings import mscale, scaling_name

__all__ = [
    "AS_PORTED",
    "LEARNED",
    "MODEL_TYPES",
    "OTHER_ROTATIONS",
    "WITH_GIVEN_ANGLES",
    "ModelType",
]

type Parameters = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ModelType:
    """How a model type rotates. The callables take its config and a layer's index."""

    layout: Layout = Layout.HALF
    partial: bool = False  # It obeys ``partial_rotary_factor``; the other types turn it all.
    at_end: bool = False  # The span is the end of the head.
    latent: bool = False  # ``qk_nope_head_dim`` copied elements, then ``qk_rope_head_dim`` turned.
    layout_switch: bool = False  # ``rope_interleave: false`` makes the layout half.
    reverse: bool = False
    axes: Axes = field(default_factory=Axes)  # The sections are those of a config that has none.
    turns: Callable[[Any, int], bool] = lambda config, layer: True
    # Keys to put over the layer's ``rope_parameters``.
    overrides: Callable[[Any, int], Parameters] = lambda config, layer: {}
    reads: tuple[str, ...] = ()  # Keys about RoPE that are followed, beyond its class's fields.
    norm: QkNorm | None = None  # None: ``config_norms`` finds it by the type's name.
    unknown_angles: str = ""  # Why the config does not give the angles, if it does not.
    note: str = ""

    def paired(self, layout: Layout) -> ModelType:
        return replace(self, layout=layout, layout_switch=False)


def _sliding(config: Any, layer: int) -> bool:
    return bool(config.layer_types[layer] == "sliding_attention")


def _sliding_if_any(config: Any, layer: int) -> bool:
    return config.sliding_window is None or _sliding(config, layer)


def _sliding_or_dense(config: Any, layer: int) -> bool:
    dense = config.mlp_layer_types[layer] == "dense"
    return _sliding(config, layer) or (dense and config.prefix_dense_sliding_window_pattern == 1)


def _flagged(key: str) -> Callable[[Any, int], bool]:
    return lambda config, layer: bool(getattr(config, key)[layer])


def _scaled_if_listed(config: Any, layer: int) -> Parameters:
    return {} if layer in config.rope_scaling_layers else {"rope_type": "default"}


def _stated_width(config: Any, layer: int) -> Parameters:
    return {"rope_type": "default", "rotary_dim": config.rotary_dim}


def _third_by_default(config: Any, layer: int) -> Parameters:
    stated = config.rope_parameters[config.layer_types[layer]]
    return {"partial_rotary_factor": stated.get("partial_rotary_factor", 0.334)}


def _three_equal_axes(config: Any, layer: int) -> Parameters:
    run = config.hidden_size // config.num_attention_heads // 6
    return {"rotary_dim": 6 * run, "mrope_section": [run] * 3}


def _deepseek_gain(config: Any, layer: int) -> Parameters:
    """DeepSeek's code uses ``mscale`` or ``mscale_all_dim`` alone; transformers needs both."""
    p = getattr(config, "rope_parameters", None) or {}
    above, below = p.get("mscale"), p.get("mscale_all_dim")
    if scaling_name(p) != "yarn" or bool(above) == bool(below) or p.get("attention_factor"):
        return {}
    gain = mscale(p["factor"], 1 if above is None else above) / mscale(p["factor"], below or 0)
    return {"attention_factor": gain}


def _types(names: str, **how: Any) -> dict[str, ModelType]:
    return dict.fromkeys(names.split(), ModelType(**how))


_HALF = """
    apertus apertus1p5_text arcee aria_text beam bitnet chameleon csm csm_depth_decoder_model cwm
    dbrx deepseek_ocr2_encoder deepseek_ocr2_text dia_decoder dia_encoder diffllama doge dory
    dots1 embedding_gemma2_text emu3_text_model esmc eurobert evolla EvollaModel exaone falcon_h1
    flex_olmo gemma gemma2 gemma3_text gemma3n_text gemma4_text gemma4_unified_text gpt_oss
    granite granite4_vision_text granite_docling_text granitemoe granitemoeshared gte
    higgs_audio_v2 hrm_text hunyuan_v1_dense hunyuan_v1_moe hy_v3 hyperclovax idefics internlm3
    iquestcoder jais2 jetmoe jina_embeddings_v3 kyutai_speech_to_text lasr_encoder lfm2 lfm2_moe
    lfm3 liquid_codec_decoder liquid_codec_encoder llama mimi mimi_decoder mimi_encoder
    minicpm5_moe ministral ministral3 mistral mixtral modernbert modernbert-decoder
    molmo3_text moshi muse_glimmer_assistant nomic_bert olmo olmo2 olmo3 olmoe qwen2 qwen2_moe
    qwen3 qwen3_moe qwen3_omni_moe_talker_code_predictor seed_oss starcoder2 t5_gemma_module
    t5gemma2_decoder t5gemma2_text timesfm2_5 ultrabert unlimited_ocr_text vaultgemma
    voxtral_realtime_encoder voxtral_realtime_text phimoe
"""
_HALF_PARTIAL = """
    bamba cohere_asr_v2_decoder cohere_asr_v2_encoder diffusion_gemma_text
    dots3_note_audio_encoder glm4_moe glmasr_encoder gpt_neox gpt_neox_japanese laguna mellum
    minimax_m2 minimax_m3_vl_text nemotron nemotron3_5_transcribe_asr_audio
    nemotron3_5_transcribe_word_timestamp nemotron3_diarization_audio param2moe persimmon phi phi3
    phi4_multimodal qwen3_next recurrent_gemma sarvam_moe solar_open stablelm zaya
"""
_INTERLEAVED = """
    blt_global_transformer blt_local_decoder blt_local_encoder blt_patcher cohere ergo ernie4_5
    ernie4_5_moe helium openai_privacy_filter pe_audio_encoder pe_audio_video_encoder
    pe_video_encoder
"""
_AXIAL = """
    cohere_compass_vision dots3_note_vision_encoder ernie4_5_vl_moe_vision exaone4_5_vision
    glm4v_moe_vision glm4v_vision glm5_next_vision glm_ocr_vision lfm3_vl_vision
    llava_onevision1_5_vision mlcd mlcd_vision_model muse_glimmer_vision muse_spark_vision
    ovis2_5_vision paddleocr_vl_vision qwen2_5_omni_vision_encoder qwen2_5_vl_vision
    qwen2_vl_vision qwen3_5_moe_vision qwen3_5_vision qwen3_omni_moe_vision_encoder
    qwen3_vl_moe_vision qwen3_vl_vision qwen4_exp_vision qwen4_moe_vision qwen4_vision
    video_llama_3_vision
"""
_ADJACENT, _TO_HALF = Layout.INTERLEAVED, Layout.INTERLEAVED_TO_HALF
_GLM_AXES = Axes(sections=(8, 12, 12))
_QWEN3_AXES = Axes(AxisOrder.INTERLEAVED, (24, 20, 20))
_TWO_AXES = Axes(AxisOrder.AXIAL)

MODEL_TYPES: dict[str, ModelType] = {
    **_types(_HALF),
    **_types(_HALF_PARTIAL, partial=True),
    **_types(_INTERLEAVED, layout=_ADJACENT),
    **_types("glm glm4 moonshine moonshine_streaming", layout=_ADJACENT, partial=True),
    **_types("nanochat", reverse=True),
    **_types("mimo_v2_flash", partial=True, overrides=_third_by_default),
    **_types("minimax", partial=True),
    **_types("step3p5", partial=True, reads=("partial_rotary_factors", "yarn_only_types")),
    # Configs that have no rope_parameters.
    **_types("codegen gptj", layout=_ADJACENT, overrides=_stated_width),
    **_types("roformer", layout=_ADJACENT),
    # The span at the end of the head.
    **_types("minicpm3", latent=True),
    **_types("deepseek_v2", layout=_ADJACENT, latent=True, overrides=_deepseek_gain),
    **_types(
        "deepseek_v3", layout=_TO_HALF, latent=True, layout_switch=True, overrides=_deepseek_gain
    ),
    **_types(
        "axk1 glm4_moe_lite mistral4 sarvam_mla youtu",
        layout=_TO_HALF,
        latent=True,
        layout_switch=True,
    ),
    **_types(
        "axk2 bailing_hybrid deepseek_v32 dots3_note_text glm_moe_dsa hy_v4 longcat_flash",
        layout=_TO_HALF,
        latent=True,
    ),
    **_types("deepseek_v4", layout=_ADJACENT, partial=True, at_end=True),
    # RoPE in some layers only, or behind a switch.
    **_types("afmoe flint kolibri1_1 lara_mini", turns=_sliding),
    **_types("exaone4 exaone_moe kolibri1", turns=_sliding_if_any),
    **_types("cohere2", layout=_ADJACENT, turns=_sliding),
    **_types("cohere2_moe", layout=_ADJACENT, turns=_sliding_or_dense),
    **_types("smollm3", turns=_flagged("no_rope_layers")),  # Despite the name, 1 means RoPE.
    **_types("llama4_text", layout=_ADJACENT, turns=_flagged("no_rope_layers")),
    **_types("muse_glimmer_text muse_spark_text", turns=_flagged("layer_rope_theta")),
    **_types("mllama_text_model", turns=lambda c, layer: layer not in c.cross_attention_layers),
    **_types("falcon", turns=lambda c, _: not c.alibi),
    **_types("esm", turns=lambda c, _: c.position_embedding_type == "rotary"),
    **_types("granitemoehybrid", turns=lambda c, _: c.position_embedding_type == "rope"),
    **_types("zamba2", turns=lambda c, _: c.use_mem_rope),
    **_types("olmo_hybrid", turns=lambda c, _: bool((c.rope_parameters or {}).get("rope_theta"))),
    # Parameters that vary by layer.
    **_types(
        "granite_swa granitemoe_swa",
        turns=_flagged("layer_rope_theta"),
        overrides=lambda c, layer: {"rope_theta": c.layer_rope_theta[layer]},
    ),
    **_types("molmo2_text", overrides=_scaled_if_listed),
    # Text with several position axes.
    **_types(
        "paddleocr_vl_text qwen2_5_omni_talker qwen2_5_omni_text qwen2_5_vl_text qwen2_vl_text",
        axes=Axes(sections=(16, 24, 24)),
    ),
    **_types("glm4v_moe_text glm_image_text", partial=True, axes=_GLM_AXES),
    **_types("glm4v_text glm_ocr_text", layout=_ADJACENT, partial=True, axes=_GLM_AXES),
    **_types(
        "cohere_compass_text cosmos3_edge_text qwen3_omni_moe_talker_text qwen3_omni_moe_text "
        "qwen3_vl_moe_text qwen3_vl_text",
        axes=_QWEN3_AXES,
    ),
    **_types(
        "qwen3_5_moe_text qwen3_5_text qwen4_exp_text qwen4_moe_text qwen4_text",
        partial=True,
        axes=Axes(AxisOrder.INTERLEAVED, (11, 11, 10)),
    ),
    **_types("hy_v4_vl_text", layout=_TO_HALF, latent=True, axes=_QWEN3_AXES),
    **_types(
        "ernie4_5_vl_moe_text",
        layout=_ADJACENT,
        axes=Axes(AxisOrder.SPATIAL_FIRST, (22, 22, 20)),
        reads=("rope_3d",),
    ),
    **_types("neomme", partial=True, axes=Axes(AxisOrder.INTERLEAVED, (MAX_HEAD_DIM,) * 2)),
    **_types(
        "hunyuan_vl_text",
        reads=("position_embedding_xdrope",),
        overrides=lambda c, _: {"mrope_section": None},
        note="This core serves text tokens only. For image tokens the model gives the two elements "
        "of a pair different angles, which is not a rotation.",
    ),
    # Vision towers.
    **_types(_AXIAL, axes=_TWO_AXES),
    **_types("gemma4_vision", layout=Layout.HALF_PER_AXIS, axes=_TWO_AXES),
    **_types("pixtral", axes=Axes(AxisOrder.AXIAL_DEALT)),
    **_types("kimi_k25_vision", axes=Axes(AxisOrder.AXIAL_INTERLEAVED, last_first=True)),
    **_types("step3p5_vision", axes=Axes(AxisOrder.AXIAL, last_first=True)),
    **_types("inkling2_vision", layout=_ADJACENT, axes=Axes(AxisOrder.AXIAL, last_first=True)),
    **_types("minimax_m3_vl_vision", axes=_TWO_AXES, overrides=_three_equal_axes),
    **_types(
        "llama4_vision_model",
        layout=_ADJACENT,
        axes=_TWO_AXES,
        note="A patch's position is (column + 1, row + 1), and the class token's is (0, 0).",
    ),
}

# Where transformers departs from the code that the model was released with.
AS_PORTED: dict[str, ModelType] = {
    **{
        name: replace(MODEL_TYPES[name], overrides=lambda c, _: {})
        for name in ("deepseek_v2", "deepseek_v3")
    },
    **_types("minimax"),
    **_types(
        "phimoe", overrides=lambda c, _: {"long_factor": c.rope_parameters.get("short_factor")}
    ),
}

LEARNED = "its frequencies are learned, and lie in the weights"
_FRACTIONS = "its positions are fractions"

# Types whose core must be sent its cos and sin. Only their shape and pairing are read.
WITH_GIVEN_ANGLES: dict[str, ModelType] = {
    **_types("lightglue", layout=_ADJACENT, unknown_angles=LEARNED),
    **_types(
        "mistral_large4_text",
        layout=_TO_HALF,
        latent=True,
        turns=_flagged("no_rope_layers"),
        unknown_angles=LEARNED,
    ),
    **_types(
        "dinov3_vit eomt_dinov3 sapiens2",
        unknown_angles=_FRACTIONS,
        note="Only patches are rotated; the class and register tokens are not.",
    ),
    **_types("sam3_vit_model", layout=_ADJACENT, unknown_angles=_FRACTIONS),
}

_NOT_BY_HEAD = """
    clvp_decoder clvp_encoder edgetam_video efficientloftr molmo3_vision neucodec
    qwen2_5_omni_dit sam2_video sam3_tracker_video seamless_m4t vjepa2 wav2vec2-bert
    wav2vec2-conformer xcodec2
"""
# Types that can rotate, but not so that a config describes a core; each with its reason and remedy.
OTHER_ROTATIONS = {
    **dict.fromkeys(
        _NOT_BY_HEAD.split(), f"it does not turn Q and K head by head in the usual way; {BY_HAND}"
    ),
    "esmfold2": "it has RoPE in several parts, and its atoms' positions are fractions; for an "
    "atom_encoder, leave out --model and give --head-dim N --layout half --angles input, where N "
    "is that section's head_dim (32 by default)",
}
