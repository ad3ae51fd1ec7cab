"""What each GGUF architecture does that its metadata does not say.

The pairing is that of the tensors in the file: the converter permutes Q and K of Llama and its kin,
so they are interleaved here, though half-split on Hugging Face.
"""

from dataclasses import dataclass
from typing import Any

from rope_hdl.spec.axes import AxisOrder
from rope_hdl.spec.rope import Layout

__all__ = ["ARCHITECTURES", "WITHOUT_ROPE", "Architecture"]


@dataclass(frozen=True, kw_only=True)
class Architecture:
    layout: Layout = Layout.HALF
    latent: bool = False  # The span ends the head, and YaRN's gain goes into the softmax scale.
    axis_order: AxisOrder | None = None  # Set where the sections must be in the file.
    period: int = 0  # The last of every so many layers is global, unless the file says otherwise.
    global_first: bool = False  # The first of them is, instead.
    needs_window: bool = False  # Without a sliding window, all layers are alike.
    global_turns: bool = True  # False: only the local layers have RoPE.
    local_base: float | None = None  # The local layers' base, if the file and model share none.


def _architectures(names: str, **how: Any) -> dict[str, Architecture]:
    return dict.fromkeys(names.split(), Architecture(**how))


_INTERLEAVED = """
    arcee arctic baichuan bailingmoe chameleon chatglm command-r deci deepseek ernie4_5
    ernie4_5-moe glm4 granite granitehybrid granitemoe internlm2 llada llama llama-embed maincoder
    minicpm mistral3 neo-bert olmo xverse
"""
_HALF = """
    apertus bailingmoe2 bitnet codeshell dbrx dots1 dream eurobert exaone falcon falcon-h1 gemma
    gemma2 glm4moe gpt-oss gptneox grok grovemoe hunyuan-dense hunyuan-moe jais2 jina-bert-v3 lfm2
    lfm2moe llada-moe minimax-m2 nemotron nomic-bert nomic-bert-moe olmoe openelm orion
    pangu-embedded phi2 phi3 phimoe plamo plamo2 qwen qwen2 qwen2moe qwen3 qwen3moe qwen3next rnd1
    seed_oss stablelm starcoder2
"""
_ADJACENT = Layout.INTERLEAVED

ARCHITECTURES: dict[str, Architecture] = {
    **_architectures(_HALF),
    **_architectures(_INTERLEAVED, layout=_ADJACENT),
    **_architectures("deepseek2 glm-dsa mistral4 plm", layout=_ADJACENT, latent=True),
    **_architectures("minicpm3", latent=True),
    **_architectures("paddleocr qwen2vl", axis_order=AxisOrder.SECTIONS),
    **_architectures("qwen35 qwen35moe qwen3vl qwen3vlmoe", axis_order=AxisOrder.INTERLEAVED),
    **_architectures("cohere2 llama4 smollm3", layout=_ADJACENT, period=4, global_turns=False),
    **_architectures("afmoe exaone-moe exaone4", period=4, needs_window=True, global_turns=False),
    **_architectures("gemma-embedding gemma3 gemma4 mimo2", period=6, local_base=1e4),
    **_architectures("gemma3n", period=5, local_base=1e4),
    **_architectures("modern-bert", period=3, global_first=True, local_base=1e4),
    **_architectures("olmo2", period=4, needs_window=True),
}

WITHOUT_ROPE = """
    arwkv7 bert bloom gpt2 jais jamba jina-bert-v2 kimi-linear mamba mamba2 mpt nemotron_h
    nemotron_h_moe refact rwkv6 rwkv6qwen2 rwkv7 starcoder t5 t5encoder wavtokenizer-dec
""".split()  # noqa: SIM905
