"""Loads a model, its tokenizer and a text. Code that comes with a model is never run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from rope_hdl.errors import RopeError
from rope_hdl.spec.readers.config_file import quietly

__all__ = ["load_config", "load_tokens", "load_weights", "read_calibration", "read_text"]

_DEFAULT_TEXT = Path(__file__).with_name("passage.txt")
_DEFAULT_CALIBRATION = Path(__file__).with_name("calibration.txt")
_CHARACTERS_A_TOKEN = 64  # Far more than any tokenizer averages.


def read_text(path: str | Path | None, tokens: int) -> str:
    """As much of a file, or of the default passage, as ``tokens`` could need."""
    return _read(path or _DEFAULT_TEXT, tokens, "--text")


def read_calibration(path: str | Path | None, tokens: int) -> str:
    """Like `read_text`, with another default, so that no scale is fitted to the text it is for."""
    return _read(path or _DEFAULT_CALIBRATION, tokens, "--calibration")


def _read(path: str | Path, tokens: int, option: str) -> str:
    try:
        named = os.path.expanduser(path)  # noqa: PTH111, as Path's can raise.
        with Path(named).open(encoding="utf-8-sig") as file:
            return file.read(tokens * _CHARACTERS_A_TOKEN)
    except OSError as error:
        raise RopeError(f"cannot read {path}: {error.strerror}; check {option}") from error
    except UnicodeError as error:
        raise RopeError(f"{path} is not UTF-8 text; convert it, or choose another") from error


def load_config(source: str) -> Any:
    with _loading("config", source):
        from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoConfig

        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
    if type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING:
        raise RopeError(
            f"{source} is a {config.model_type} model, and eval takes causal language models; "
            "load it yourself, and use rope_fpga.patch"
        )
    return config


def load_tokens(source: str, text: str, tokens: int) -> Any:
    """``[1, tokens]`` ids, or fewer if the text is short."""
    with _loading("tokenizer", source):
        from transformers import AutoTokenizer

        ids = AutoTokenizer.from_pretrained(source, trust_remote_code=False)(text).input_ids
    if len(ids) < 2:
        raise RopeError(
            f"the text is {len(ids)} tokens long, and a prediction takes 2; give a longer text, "
            f"and check that {source} has its tokenizer's files"
        )
    return torch.tensor([ids[:tokens]])


def load_weights(source: str, config: Any) -> Any:
    """The model in float32, so that its own rounding hides nothing."""
    with _loading("weights", source):
        from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoModelForCausalLM

        # Named here, because a config can name a kernel to fetch from the hub.
        sdpa = MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]._supports_sdpa
        model, report = AutoModelForCausalLM.from_pretrained(
            source,
            dtype=torch.float32,
            attn_implementation="sdpa" if sdpa else "eager",
            trust_remote_code=False,
            output_loading_info=True,
        )
    if missing := sorted(report["missing_keys"]):
        raise RopeError(
            f"{source} lacks {len(missing)} of its weights, such as {missing[0]}; "
            "give a whole causal language model"
        )
    return model


@contextmanager
def _loading(what: str, source: str) -> Iterator[None]:
    with quietly():
        from transformers.utils import logging

        bars = logging.is_progress_bar_enabled()
        logging.disable_progress_bar()
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # The hub, file formats and classes raise many types.
            cause = " ".join(str(error).split())[:300]
            if "trust_remote_code" in str(error):
                cause = "it needs its own code, which is never run; choose another model"
            raise RopeError(f"cannot load the {what} of {source}: {cause}") from error
        finally:
            if bars:
                logging.enable_progress_bar()
