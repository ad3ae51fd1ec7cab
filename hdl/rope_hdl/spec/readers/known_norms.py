"""The kinds of QK norm that models have, whatever file they are read from."""

from typing import Any

from rope_hdl.errors import RopeError
from rope_hdl.spec.norm import NormKind, QkNorm
from rope_hdl.spec.values import positive

__all__ = [
    "ACROSS_HEADS",
    "AFTER_ROPE",
    "L2_NORM",
    "LATENT",
    "LAYER_NORM",
    "NO_NORM",
    "ONLY_K_WEIGHTS",
    "PART_OF_K",
    "UNKNOWN_NORM",
    "WEIGHTS_PER_HEAD",
    "before_rope",
    "fusable",
]


def before_rope(reason: str) -> QkNorm:
    """A norm that comes before RoPE, but that a core cannot compute."""
    return QkNorm(kind=NormKind.BEFORE, reason=reason)


def fusable(eps: Any, **more: Any) -> QkNorm:
    """A missing or bad ``eps`` is left open, since a core without the norm has no use for it."""
    try:
        eps = positive("eps", eps)
    except RopeError:
        eps = None
    return QkNorm(kind=NormKind.FUSABLE, eps=eps, **more)


UNKNOWN_NORM = QkNorm()
NO_NORM = QkNorm(kind=NormKind.NONE)
AFTER_ROPE = QkNorm(kind=NormKind.AFTER, reason="normalises Q and K after RoPE")
ACROSS_HEADS = before_rope("normalises Q and K across all of their heads at once")
LAYER_NORM = before_rope("normalises Q and K with a LayerNorm, which also subtracts the mean")
L2_NORM = before_rope("scales each head of Q and K to a set length with an L2 norm")
WEIGHTS_PER_HEAD = before_rope("normalises Q and K with different weights for each head")
LATENT = before_rope("normalises latent vectors before it projects them to heads")
PART_OF_K = before_rope("normalises its latent vectors and the rotated part of K")

ONLY_K_WEIGHTS = "Q has no weights, so load ones for it"
