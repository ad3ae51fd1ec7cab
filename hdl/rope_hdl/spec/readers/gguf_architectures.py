"""What each GGUF architecture does that its metadata does not say.

The pairing is that of the tensors in the file: the converter permutes Q and K of Llama and its kin,
so they are interleaved here, though half-split on Hugging Face. A *local* layer attends to a
sliding window, and a *global* one to the whole sequence.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from rope_hdl.spec.axes import AxisOrder
from rope_hdl.spec.readers.gguf_file import GgufFile
from rope_hdl.spec.rope import Layout

__all__ = ["ARCHITECTURES", "OTHER_ROTATIONS", "WITHOUT_ROPE", "Architecture"]


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """A field that stands in for a key holds only where the file lacks that key."""

    layout: Layout = Layout.HALF
    at_end: bool = False  # The span is the end of the head.
    halves_global_span: bool = False  # Global layers turn half of ``rope.dimension_count``.
    axis_order: AxisOrder | None = None  # How the axes of ``rope.dimension_sections`` share pairs.
    needs_sections: bool = False
    needs_factors: bool = False  # The rotation is incomplete without the tensor ``rope_freqs``.

    # Scaling.
    scales_softmax: bool = False  # YaRN's gain goes into the softmax scale, as in DeepSeek V2.
    equal_mscales: bool = False  # YaRN's ``mscale`` is its ``mscale_all_dim``, and not 1.
    beta_fast: float = 32.0
    truncate: bool = True
    takes_alpha: bool = False  # ``rope.scaling.alpha`` raises the base.

    # Local and global layers.
    period: int = 0  # The last of every so many layers is global.
    global_first: bool = False  # The first of them is, instead.
    needs_pattern: bool = False  # No period is assumed: the file must list the local layers.
    needs_window: bool = False  # Without a sliding window, all layers are global.
    local_scaled: bool = True  # False: local layers have no scaling, factors or gain.
    local_base: float | None = None  # The local layers' base, where it is not the global one.
    compresses: bool = False  # Layers with a compression ratio have their own base and the scaling.

    # Layers that do not turn.
    global_turns: bool = True
    dense_and_mtp_turn: bool = False  # Leading dense and multi-token prediction layers always do.
    nope_step: int = 0  # The last of every so many layers has no RoPE.
    attention_interval: int | None = 1  # All but the last of so many are recurrent; None: required.
    has_decision_head: bool = False  # The last ``decision.block_count`` layers have no RoPE.

    # For a name that covers several kinds of model: the kind that a file holds.
    variant: Callable[[Architecture, GgufFile], Architecture] = lambda how, file: how

    @property
    def has_local_layers(self) -> bool:
        return bool(self.period or self.needs_pattern)


def _architectures(names: str, **how: Any) -> dict[str, Architecture]:
    return dict.fromkeys(names.split(), Architecture(**how))


def _half_if_several_axes(how: Architecture, file: GgufFile) -> Architecture:
    """llama.cpp's kernel for several axes knows only the half-split pairing."""
    several = sum(map(bool, file.counts("rope.dimension_sections", 0))) > 1
    return replace(how, layout=Layout.HALF) if several else how


def _llama4(how: Architecture, file: GgufFile) -> Architecture:
    unchunked = file.keys.get("attention.sliding_window") == 0
    return replace(how, period=0, nope_step=0) if unchunked else how


def _exaone4(how: Architecture, file: GgufFile) -> Architecture:
    """The 32B model has a window, stated or not."""
    layers = file.count("block_count", 0) - file.count("nextn_predict_layers", 0)
    return replace(how, needs_window=layers != 64)


def _dflash(how: Architecture, file: GgufFile) -> Architecture:
    """A draft model has the attention of its target: DeepSeek V4, Mistral Large 4 or plain."""
    at_end = Architecture(layout=_ADJACENT, at_end=True)
    if file.count("hyper_connection.count", 0):
        return replace(at_end, compresses=True)
    return at_end if file.count("attention.kv_lora_rank", 0) else how


_INTERLEAVED = """
    arcee arctic baichuan bailingmoe chameleon chatglm command-r deci deepseek eagle3 ernie4_5
    ernie4_5-moe granite granitehybrid granitemoe graniteswitch internlm2 llada llama
    llama-embed maincoder minicpm mistral3 mllama moshi nanbeige neo-bert olmo pockettts solar
    tiny-voca xverse
"""
_HALF = """
    apertus bailingmoe2 bitnet bitnet-25 bitnet-b1.58 codeshell cogvlm dbrx deepseek2-ocr dots1
    dream eurobert exaone falcon falcon-h1 gemma gptneox grovemoe hrm_text hunyuan-moe hy_v3 jais2
    jina-bert-v3 k2-horizon lfm2moe llada-moe minimax-m2 minimax-m3 nemotron nomic-bert
    nomic-bert-moe olmoe openelm orion pangu-embedded phi2 phi3 phimoe plamo plamo2 qwen qwen2
    qwen2moe qwen3 qwen3moe rnd1 seed_oss stablelm starcoder2 talkie vllm-decision2 zaya1
"""
_ADJACENT = Layout.INTERLEAVED
_RUNS, _TURNS = AxisOrder.SECTIONS, AxisOrder.INTERLEAVED

type Fields = dict[str, Any]
_LATENT: Fields = {"layout": _ADJACENT, "at_end": True, "scales_softmax": True}
_ONLY_LOCAL: Fields = {"global_turns": False}
_PLAIN_LOCAL: Fields = {"local_scaled": False}
_GEMMA_LOCAL: Fields = {"local_scaled": False, "local_base": 1e4}

ARCHITECTURES: dict[str, Architecture] = {
    **_architectures(_HALF),
    **_architectures(_INTERLEAVED, layout=_ADJACENT),
    **_architectures("grok", beta_fast=8.0),
    **_architectures("hunyuan-dense", takes_alpha=True),
    **_architectures("smollm3", layout=_ADJACENT, nope_step=4),
    **_architectures("lfm2", has_decision_head=True),
    # The span at the end of the head.
    **_architectures("deepseek2", **_LATENT, equal_mscales=True),
    **_architectures("deepseek32 glm-dsa hy_v4 mistral4 plm xing4_0", **_LATENT),
    **_architectures("dots3note", **_LATENT, needs_pattern=True, local_base=1e4),
    **_architectures("bailingmoe3", **_LATENT, axis_order=_RUNS, variant=_half_if_several_axes),
    **_architectures("minicpm3", at_end=True, scales_softmax=True),
    **_architectures("mistral-large4", layout=_ADJACENT, at_end=True, needs_factors=True),
    **_architectures("deepseek4 deepseek41", layout=_ADJACENT, at_end=True, compresses=True),
    # Several position axes.
    **_architectures("glm4", layout=_ADJACENT, axis_order=_RUNS, variant=_half_if_several_axes),
    **_architectures("glm4moe", axis_order=_RUNS),
    **_architectures("hunyuan_vl", axis_order=_RUNS, takes_alpha=True),
    **_architectures("paddleocr qwen2vl", axis_order=_RUNS, needs_sections=True),
    **_architectures("qwen3tts qwen3vl qwen3vlmoe", axis_order=_TURNS, needs_sections=True),
    # Recurrent layers between those with attention.
    **_architectures(
        "clef qwen35 qwen35moe qwen4exp",
        axis_order=_TURNS,
        needs_sections=True,
        attention_interval=4,
    ),
    **_architectures("qwen3next", attention_interval=4),
    **_architectures("minimax-01", attention_interval=8),
    **_architectures("clover_moe", attention_interval=None),
    **_architectures("zonos3", layout=_ADJACENT, attention_interval=None),
    # Local layers that share the global layers' scaling.
    **_architectures("gemma2", period=2),
    **_architectures("gpt-oss", period=2, truncate=False),
    **_architectures("granite_swa", layout=_ADJACENT, period=1),
    **_architectures("spark2_5", needs_pattern=True),
    **_architectures("dflash", period=1, needs_window=True, axis_order=_RUNS, variant=_dflash),
    **_architectures("llama4", layout=_ADJACENT, period=4, nope_step=4, variant=_llama4),
    # Local layers that are not scaled.
    **_architectures("gemma-embedding gemma-embedding2", **_GEMMA_LOCAL, period=6),
    **_architectures("gemma3", **_GEMMA_LOCAL, period=6, needs_window=True),
    **_architectures("gemma3n", **_GEMMA_LOCAL, period=5),
    **_architectures("plamo3", **_GEMMA_LOCAL, period=8, needs_window=True),
    **_architectures("mimo2", **_GEMMA_LOCAL, needs_pattern=True),
    **_architectures("step35", **_GEMMA_LOCAL, needs_pattern=True, halves_global_span=True),
    **_architectures(
        "gemma4 gemma4-assistant lfm3", **_GEMMA_LOCAL, needs_pattern=True, needs_factors=True
    ),
    **_architectures(
        "modern-bert",
        **_GEMMA_LOCAL,
        period=3,
        global_first=True,
        needs_window=True,
        has_decision_head=True,
    ),
    **_architectures("mellum olmo2", **_PLAIN_LOCAL, period=4, needs_window=True),
    **_architectures("laguna", **_PLAIN_LOCAL, period=4, global_first=True, needs_window=True),
    # Only the local layers turn.
    **_architectures("afmoe", **_ONLY_LOCAL, period=4),
    **_architectures("ricursive", **_ONLY_LOCAL, period=5),
    **_architectures("exaone-moe", **_ONLY_LOCAL, period=4, needs_window=True),
    **_architectures("exaone4", **_ONLY_LOCAL, period=4, variant=_exaone4),
    **_architectures("smallthinker", **_ONLY_LOCAL, period=4, global_first=True, needs_window=True),
    **_architectures(
        "beam domynedge flint kolibri1 maion-coder maple", **_ONLY_LOCAL, needs_pattern=True
    ),
    **_architectures("cohere2 limite muse-glimmer", **_ONLY_LOCAL, layout=_ADJACENT, period=4),
    **_architectures(
        "cohere2moe",
        **_ONLY_LOCAL,
        layout=_ADJACENT,
        period=4,
        global_first=True,
        dense_and_mtp_turn=True,
    ),
    **_architectures("muse-spark", **_ONLY_LOCAL, layout=_ADJACENT, needs_pattern=True),
}

WITHOUT_ROPE = """
    arwkv7 bert bloom glm5-next gpt2 inkling2 inkling2_loop jais jamba jina-bert-v2 kimi-k3 kimi-k31
    kimi-linear kokoro mamba mamba2 metis16 mpt nemotron_h nemotron_h_moe nemotron_h_omni refact
    rwkv6 rwkv6qwen2 rwkv7 starcoder t5 t5encoder wavtokenizer-dec
""".split()  # noqa: SIM905

# Architectures that rotate, but not as one core can; each with its reason.
OTHER_ROTATIONS = {
    "sensenova_u1": "it splits a head into three blocks of unequal size, each paired within "
    "itself, and two of them turn by rope.freq_base_spatial",
}
