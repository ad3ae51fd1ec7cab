"""Puts a file from Ollama's converter into llama.cpp's terms.

Ollama has its own names for some architectures and keys, and its files leave out values that its
loaders supply.
"""

from dataclasses import replace
from typing import Any

from rope_hdl.spec.readers.gguf_file import GgufFile

__all__ = ["from_ollama"]

_ARCHITECTURES = {
    "deepseekocr": "deepseek2-ocr",
    "glm4moelite": "deepseek2",
    "glmocr": "glm4",
    "gptoss": "gpt-oss",
    "olmo3": "olmo2",
    "qwen25vl": "qwen2vl",
}
_SECTIONS = "rope.dimension_sections"
_KEYS = {
    "head_dim": "attention.key_length",
    "mrope_sections": _SECTIONS,
    "rope.freq_base_local": "rope.freq_base_swa",
    "rope.global.freq_base": "rope.freq_base",
    "rope.local.freq_base": "rope.freq_base_swa",
    "rope.mrope_section": _SECTIONS,
    "rope.scaling.beta_fast": "rope.scaling.yarn_beta_fast",
    "rope.scaling.beta_slow": "rope.scaling.yarn_beta_slow",
    "rope.scaling.extrapolation_factor": "rope.scaling.yarn_ext_factor",
    "rope.swa.dimension_count": "rope.dimension_count_swa",
    "rope.swa.freq_base": "rope.freq_base_swa",
}
_FRACTIONS = {
    "rope.partial_rotary_factor": "rope.dimension_count",
    "rope.swa.partial_rotary_factor": "rope.dimension_count_swa",
}
# Values at which a key changes nothing. At any other it stays, and is refused as unknown.
_NEUTRAL: dict[str, tuple[Any, ...]] = {
    "mrope_sections": ([], None),
    "rope.freq_scale": (1,),
    "rope.mrope_section": ([], None),
    "rope.scaling.type": ("",),
    "rope.swa.scaling.factor": (0, 1),
    "rope.swa.scaling.type": ("default", "linear", "none"),
}


def from_ollama(file: GgufFile) -> GgufFile:
    """A file from llama.cpp's converter comes back as it is."""
    keys = {key: value for key, value in file.keys.items() if value not in _NEUTRAL.get(key, ())}
    keys.pop("rope.scaling_beta", None)  # Ministral's scaling of Q by position.
    for theirs, ours in _KEYS.items():
        if theirs in keys:
            _rename(keys, theirs, ours, keys[theirs])
    for theirs, ours in _FRACTIONS.items():
        if theirs in keys:
            width = int(file.count("attention.key_length") * file.number(theirs, 1))
            _rename(keys, theirs, ours, width)
    # OLMo 3 and Laguna hold the config's attention_factor, the whole gain, in the multiplier's key.
    whole_gain = file.prefix == "olmo3" or "rope.swa.freq_base" in file.keys
    if whole_gain and (gain := keys.get("rope.scaling.attn_factor")):
        _rename(keys, "rope.scaling.attn_factor", "rope.scaling.yarn_attn_factor", gain)
    if file.prefix == "glm4moelite":
        # Its earlier files have the head's size and the cached latent vector's in swapped keys.
        latent = file.count("attention.kv_lora_rank", 0) + file.count("rope.dimension_count", 0)
        if keys.get("attention.key_length_mla") == latent:
            del keys["attention.key_length_mla"]
    architecture = _ARCHITECTURES.get(file.prefix, file.prefix)
    return replace(file, architecture=architecture, keys=_implied(file) | keys)


def _rename(keys: dict[str, Any], theirs: str, ours: str, value: Any) -> None:
    """Where the two spellings disagree, both stay, so that the file is refused."""
    other = keys.setdefault(ours, value)
    if other == value or (isinstance(value, list) and other == [*value, 0]):  # Padded sections.
        del keys[theirs]


def _implied(file: GgufFile) -> dict[str, Any]:
    """The values that Ollama's loader takes where a key is missing."""
    # llama.cpp's converter always states Gemma's base, and puts a vision tower in a second file.
    marks = ("mm.", "vision.", "rope.local.", "rope.global.")
    ollamas = "rope.freq_base" not in file.keys or any(key.startswith(marks) for key in file.keys)
    match file.prefix:
        case "gptoss":
            return {"rope.scaling.type": "yarn"}
        case "qwen25vl":
            return {_SECTIONS: [16, 24, 24]}
        case "qwen3vl" | "qwen3vlmoe" if ollamas:
            return {_SECTIONS: [24, 20, 20]}
        case "gemma3" if ollamas:
            implied = {
                "rope.freq_base": 1e6,
                "attention.sliding_window": 1024,
                "attention.layer_norm_rms_epsilon": 1e-6,
            }
            if file.count("context_length") >= 131_072:  # The 4B, 12B and 27B models.
                implied["rope.scaling.factor"] = 8.0
            return implied
    return {}
