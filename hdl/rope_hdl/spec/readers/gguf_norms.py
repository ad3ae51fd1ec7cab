"""The QK norm of each GGUF architecture.

The converters add the 1 to the weights of Gemma and of other models that use ``1 + w``, so a file's
weights always multiply as they are stored.
"""

import re
from dataclasses import replace

import numpy as np

from rope_hdl.spec.norm import NormKind, QkNorm
from rope_hdl.spec.readers import known_norms as known
from rope_hdl.spec.readers.gguf_architectures import ARCHITECTURES
from rope_hdl.spec.readers.gguf_file import GgufFile

__all__ = ["read_norm"]

_EPS = "attention.layer_norm_rms_epsilon"
_WEIGHTS = re.compile(r"blk\.\d+\.attn_[qk]_norm\.weight")
_MAVERICK_EXPERTS = 128  # This is how llama.cpp tells the one Llama 4 that has no norm.
_RMS = known.fusable(None)


def _architectures(names: str, norm: QkNorm) -> dict[str, QkNorm]:
    return dict.fromkeys(names.split(), norm)


_PER_HEAD_RMS = """
    afmoe apertus bailingmoe2 beam clef clover_moe dots1 exaone-moe exaone4 flint gemma-embedding
    gemma-embedding2 gemma3 gemma3n gemma4 gemma4-assistant grovemoe hy_v3 kolibri1 laguna lfm2
    lfm2moe lfm3 llada-moe maion-coder maple mellum minimax-m3 muse-glimmer muse-spark openelm
    plamo3 qwen3 qwen35 qwen35moe qwen3moe qwen3next qwen3tts qwen3vl qwen3vlmoe qwen4exp
    ricursive rnd1 vllm-decision2
"""
_LATENT = """
    bailingmoe3 deepseek2 deepseek32 glm-dsa hy_v4 minicpm3 mistral-large4 mistral4 plm xing4_0
"""
_ALWAYS = {
    **_architectures(_PER_HEAD_RMS, _RMS),
    **_architectures("limite", known.fusable(None, weighted=False)),
    **_architectures("deepseek4 domynedge", known.fusable(None, remark=known.ONLY_K_WEIGHTS)),
    **_architectures(_LATENT, known.LATENT),
    **_architectures("dots3note", known.PART_OF_K),
    **_architectures("deepseek41", known.before_rope("normalises K, but not the heads of Q")),
    **_architectures("minimax-m2 olmo2 olmoe", known.ACROSS_HEADS),
    **_architectures("chameleon", known.LAYER_NORM),
    **_architectures("plamo2 zonos3", known.WEIGHTS_PER_HEAD),
    **_architectures("zaya1", known.L2_NORM),
    **_architectures("hunyuan-dense hunyuan-moe hunyuan_vl maincoder talkie", known.AFTER_ROPE),
}
# These have their norm only if the file has its weights.
_OPTIONAL = {
    **_architectures("dflash glm4moe step35", _RMS),
    **_architectures("command-r stablelm", known.LAYER_NORM),
    **_architectures("k2-horizon", known.WEIGHTS_PER_HEAD),
}


def read_norm(file: GgufFile) -> QkNorm:
    norm = _norm_without_eps(file)
    if norm.kind is not NormKind.FUSABLE:
        return norm
    eps = known.fusable(file.keys.get(_EPS)).eps
    # The file has a float32, whose shortest decimal form is the value in the model's config.
    return replace(norm, eps=eps and float(str(np.float32(eps))))


def _norm_without_eps(file: GgufFile) -> QkNorm:
    name = file.architecture
    if name in _ALWAYS:
        return _ALWAYS[name]
    if name == "llama4" and file.keys.get("expert_count") != _MAVERICK_EXPERTS:
        return known.AFTER_ROPE
    if any(map(_WEIGHTS.fullmatch, file.other_tensors)):
        return _OPTIONAL.get(name, known.UNKNOWN_NORM)
    # A draft model with latent attention has the norm of its target, which the file does not name.
    if name not in ARCHITECTURES or name == "dflash":
        return known.UNKNOWN_NORM
    has_layers = any(tensor.startswith("blk.") for tensor in file.other_tensors)
    return known.NO_NORM if has_layers or name not in _OPTIONAL else known.UNKNOWN_NORM
