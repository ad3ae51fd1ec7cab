"""What a core does to a language model's predictions."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rope_fpga.api.format_lists import parse_formats
from rope_fpga.api.patching import ENGINE, layers_for, patch
from rope_fpga.tensors.job import Progress
from rope_fpga.tensors.size_limit import MAX_ELEMENTS
from rope_hdl.config import Quantize
from rope_hdl.errors import RopeError
from rope_hdl.spec import PRESETS
from rope_hdl.spec.values import whole

__all__ = ["TOKENS", "Evaluation", "Result", "evaluate"]

TOKENS = 1024


@dataclass(frozen=True, kw_only=True)
class Result:
    """One format against the unmodified model."""

    format: str
    mean_kl: float  # KL(unmodified ‖ patched) in nats, over every token's prediction.
    max_kl: float
    top1: float  # The share of predictions whose likeliest token is unchanged.
    perplexity: float
    calls: int
    pairs: int
    worst: float  # The largest difference from the model's own rotation, over its tolerance.
    saturated: int  # Elements of Q and K that lay beyond the outputs' range.


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    model: str
    engine: str
    tokens: int
    layers: int  # Those with RoPE.
    perplexity: float  # Of the unmodified model.
    results: tuple[Result, ...]


def evaluate(
    model: str | Path,
    *,
    formats: str | Iterable[str] = (),
    text: str | Path | None = None,
    calibration: str | Path | None = None,
    tokens: int = TOKENS,
    engine: str = ENGINE,
    progress: Progress | None = None,
    **options: Any,
) -> Evaluation:
    """Run a causal language model in float32: as it is, and then under `patch`.

    ``model`` is a Hugging Face id or a folder, and reads the first ``tokens`` of the file ``text``.
    The first result is that of the core with these ``options``. Each of ``formats`` changes some of
    them, as ``"data=bf16"`` does, and adds a result. Static scales are set from as many tokens of
    the file ``calibration``. The two files default to different built-in texts.
    """
    source, tokens = _source(model), whole("--tokens", tokens, 2)
    options = {name: value for name, value in options.items() if value is not None}
    own = ",".join(f"{name.replace('_', '-')}={value}" for name, value in options.items())
    changes = {own or "default": {}, **parse_formats(formats)}
    static = [n for n, c in changes.items() if (options | c).get("quantize") == Quantize.STATIC]
    if calibration is not None and not static:
        raise RopeError("--calibration is for a core with --quantize static; give both, or neither")

    from rope_sim.studies.llm import loading, scoring

    config = loading.load_config(source)
    if tokens > (most := MAX_ELEMENTS // config.get_text_config().vocab_size):
        raise RopeError(
            f"every token's logits are kept, and the limit is {MAX_ELEMENTS:,} of them: for this "
            f"vocabulary --tokens can be at most {most:,}, not {tokens:,}"
        )
    ids = loading.load_tokens(source, loading.read_text(text, tokens), tokens)
    count, samples = ids.shape[1], {}
    if static:
        sample = loading.load_tokens(source, loading.read_calibration(calibration, tokens), tokens)
        samples = dict.fromkeys(static, sample)
    chosen = {name: _sized(options | change, count) for name, change in changes.items()}
    for each in chosen.values():  # A bad format is refused before the weights are fetched.
        layers = layers_for(config, engine, each)
    loaded, report = loading.load_weights(source, config), progress or (lambda done, total: None)

    unmodified = scoring.logits(loaded, ids)
    results: list[Result] = []
    for name, each in chosen.items():
        report(len(results) + 1, len(chosen) + 1)
        with patch(loaded, engine=engine, calibration=samples.get(name), **each) as done:
            scores = scoring.score(unmodified, scoring.logits(loaded, ids), ids)
        results.append(
            Result(
                format=name,
                **scores._asdict(),
                calls=sum(done.calls.values()),
                pairs=done.pairs,
                worst=done.worst,
                saturated=done.saturated,
            )
        )
    report(len(chosen) + 1, len(chosen) + 1)
    return Evaluation(
        model=str(model),
        engine=str(engine),
        tokens=count,
        layers=len(layers),
        perplexity=scoring.score(unmodified, unmodified, ids).perplexity,
        results=tuple(results),
    )


def _source(model: str | Path) -> str:
    """What transformers can load: a folder, or an id."""
    wanted = "give a Hugging Face id such as HuggingFaceTB/SmolLM2-135M-Instruct, or a folder"
    if not isinstance(model, str | Path):
        raise RopeError(f"cannot load a {type(model).__name__}; {wanted}")
    path = Path(os.path.expanduser(model))  # noqa: PTH111, as Path's raises for an unknown user.
    if path.name == "config.json" and path.is_file():
        return str(path.parent)
    if model and path.is_dir():
        return str(path)
    if model in PRESETS or path.is_file():
        raise RopeError(f"{model} describes a rotation, and eval needs a model's weights; {wanted}")
    if isinstance(model, Path) or model.count("/") != 1 or model.startswith((".", "/", "~")):
        raise RopeError(f"there is no folder {str(model)!r}; {wanted}")
    return model


def _sized(options: dict[str, Any], tokens: int) -> dict[str, Any]:
    """A table need hold only the text's positions: its rows are the same in a longer one."""
    return {"context": tokens} | options if options.get("angles") == "table" else options
