"""How one model's predictions differ from another's."""

import math
from typing import Any, NamedTuple

import torch

__all__ = ["Scores", "logits", "score"]

_ROWS = 64  # Tokens that are widened to float64 at once.


class Scores(NamedTuple):
    mean_kl: float  # KL(unmodified ‖ modified) in nats, over every token's prediction.
    max_kl: float
    top1: float  # The share of predictions whose likeliest token is the same.
    perplexity: float


def logits(model: Any, ids: Any) -> Any:
    """``[tokens, vocabulary]`` for ``ids[1, tokens]``."""
    with torch.no_grad():
        return model(input_ids=ids, use_cache=False).logits[0]


def score(unmodified: Any, modified: Any, ids: Any) -> Scores:
    """In float64, since float32's own rounding is as large as a good core's divergence."""
    divergences, surprise, following = [], 0.0, ids[0, 1:, None]
    for first in range(0, len(modified), _ROWS):
        rows = slice(first, first + _ROWS)
        p, q = (each[rows].double().log_softmax(-1) for each in (unmodified, modified))
        divergences.append(torch.where(p.isneginf(), 0, p.exp() * (p - q)).sum(-1))
        surprise -= float(q.gather(-1, following[rows]).sum())
    kl = torch.cat(divergences)
    same = unmodified.argmax(-1) == modified.argmax(-1)
    return Scores(
        mean_kl=float(kl.mean()),
        max_kl=float(kl.max()),
        top1=float(same.double().mean()),
        perplexity=math.exp(surprise / len(following)),
    )
