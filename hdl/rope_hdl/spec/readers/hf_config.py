"""From a ``config.json`` to the config object of one tower, with its class's defaults filled in."""

import copy
import json
import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from rope_hdl.errors import RopeError
from rope_hdl.spec.values import MAX_LAYERS

__all__ = ["Unregistered", "build", "download", "parse", "quietly", "tower"]

MAX_BYTES = 4 << 20

_TEXT_KEYS = (
    "thinker_config",
    "vlm_config",
    "text_config",
    "llm_config",
    "language_config",
)
_DECODER_KEYS = ("decoder_config", "decoder")
_VISION_KEYS = ("thinker_config", "vlm_config", "vision_config")

# The spellings of models that bring their own code, after transformers' own.
_SPELLINGS = {
    "hidden_size": ("n_embd", "d_model", "dim"),
    "head_dim": ("kv_channels",),
    "num_attention_heads": ("n_head", "n_heads", "num_heads"),
    "num_key_value_heads": ("n_kv_heads", "n_head_kv", "multi_query_group_num"),
    "num_hidden_layers": ("n_layer", "n_layers", "num_layers"),
    "max_position_embeddings": ("n_positions", "seq_length", "max_seq_len", "model_max_length"),
    "rope_theta": ("rotary_emb_base", "rope_base", "rope_freq_constant"),
    "partial_rotary_factor": ("rotary_pct", "rope_pct", "rotary_emb_fraction", "rotary_percentage"),
    "rope_parameters": ("rope_scaling",),
}
_ALSO_READ = ("rotary_dim", "qk_rope_head_dim", "qk_nope_head_dim")
_ABOUT_ROPE = re.compile(r"(^|_)(m?rope|rotary|ntk)($|_)")


class Unregistered(SimpleNamespace):
    """A config whose class transformers does not have, under transformers' names.

    ``unread`` holds the keys that seem to concern RoPE, and whose meaning only its code knows.
    """

    def __init__(self, raw: dict[str, Any]) -> None:
        rest = {key: value for key, value in raw.items() if value is not None}
        found = {
            name: rest.pop(key)
            for name, others in _SPELLINGS.items()
            for key in (*reversed(others), name)
            if key in rest
        }
        if raw.get("model_type") == "chatglm":  # Its code turns half, and no key says so.
            found.setdefault("partial_rotary_factor", 0.5)
        found |= {key: rest.pop(key) for key in _ALSO_READ if key in rest}
        unread = {key: value for key, value in rest.items() if value and _ABOUT_ROPE.search(key)}
        super().__init__(**{"model_type": None, **rest, **found, "unread": unread})


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back transformers' advice, which it starts to print while it is being imported."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


def download(hub_id: str) -> Path:
    """The ``config.json`` of a Hugging Face model, from the hub or from its cache."""
    with quietly():
        from huggingface_hub import hf_hub_download
        from huggingface_hub.utils import disable_progress_bars

        try:
            with disable_progress_bars():
                return Path(hf_hub_download(hub_id, "config.json"))
        except Exception as error:  # The client raises its transport's errors as well as its own.
            raise RopeError(
                f"{hub_id} is not a file or folder, and Hugging Face gave no config.json for it "
                f"({type(error).__name__}); check the name and the network, log in with "
                "`hf auth login` if the model is gated, or pass a local config.json"
            ) from error


def _section(section: dict[str, Any]) -> Any:
    if isinstance(section.get("__float__"), str):  # How transformers saves infinity.
        return float(section["__float__"])
    if not isinstance(model_type := section.get("model_type"), str | None):
        raise RopeError(f'model_type must be a name such as "llama", not {model_type!r:.40}')
    # Config classes build a list for each of these counts, so bound them first.
    section.pop("num_labels", None)
    for key, value in section.items():
        too_many = isinstance(value, int | float) and value > MAX_LAYERS
        if too_many and re.search(r"(^|_)layers?$|^depth$", key):
            raise RopeError(f"{key} is {value:,}; the limit is {MAX_LAYERS:,} layers")
    return section


def parse(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise RopeError(
            f"it is not a GGUF file, and is over the {MAX_BYTES >> 20} MiB limit for a config; "
            "pass the model's config.json, not its weights"
        )
    try:
        raw = json.loads(data, object_hook=_section)
    except RopeError:
        raise
    except (ValueError, RecursionError) as error:
        raise RopeError(f"not valid JSON ({error}); pass a config.json or a GGUF file") from None
    if not isinstance(raw, dict):
        raise RopeError('a config is one JSON object, such as {"model_type": "llama", ...}')
    return raw


def build(raw: dict[str, Any]) -> Any:
    """An instance of the class that ``model_type`` names, or an ``Unregistered``."""
    from transformers import CONFIG_MAPPING

    model_type = raw.get("model_type")
    if model_type not in CONFIG_MAPPING:
        return Unregistered(raw)
    try:
        # As AutoConfig does for a class of its own. It never looks at auto_map's remote code.
        return CONFIG_MAPPING[model_type](**copy.deepcopy(raw))
    except Exception as error:  # Each class validates in its own way.
        if any(isinstance(raw.get(key), dict) and "model_type" in raw[key] for key in _TEXT_KEYS):
            return Unregistered(raw)  # The fault may lie in a tower that is not wanted.
        cause = " ".join(str(error).split())[:300]
        raise RopeError(f"not a valid {model_type} config: {cause}") from error


def tower(config: Any, *, vision: bool) -> Any:
    """The innermost text or vision config, or the config itself if it holds none."""
    decoders = _DECODER_KEYS if getattr(config, "is_encoder_decoder", False) else ()
    for key in _VISION_KEYS if vision else _TEXT_KEYS + decoders:
        inner = vars(config).get(key)
        if isinstance(inner, dict):
            raw, inner = inner, build(inner)
            own: Any = getattr(inner, key, None)
            if key == "vision_config" and key not in raw and hasattr(own, "model_type"):
                # Some vision configs are saved under the type of their whole model.
                inner = build(raw | {"model_type": own.model_type})
        if hasattr(inner, "model_type"):
            return tower(inner, vision=vision)
    return config
