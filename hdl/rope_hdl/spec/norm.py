"""The norm that some models apply to Q and K next to RoPE, and whether a core can take it over."""

from dataclasses import dataclass
from enum import StrEnum

from rope_hdl.errors import RopeError

__all__ = ["NormKind", "QkNorm"]


class NormKind(StrEnum):
    """What a model does to Q and K besides rotating them."""

    UNKNOWN = "unknown"  # There is no model, or its code is not known.
    NONE = "none"
    FUSABLE = "fusable"  # An RMS norm over each whole head, directly before RoPE.
    BEFORE = "before"  # Another norm before RoPE, which a core cannot compute.
    AFTER = "after"  # A norm after RoPE, which a core cannot compute either.


@dataclass(frozen=True, kw_only=True)
class QkNorm:
    """A model's QK norm.

    The fusable one is ``x / sqrt(mean(x²) + eps) * (weight_offset + w)`` over each head ``x``. The
    checkpoint stores one vector ``w`` for a layer's Q heads and one for its K heads. A norm that is
    not ``weighted`` has no such vectors, and multiplies by 1.
    """

    kind: NormKind = NormKind.UNKNOWN
    eps: float | None = None  # None if the norm is not fusable, or the file does not tell.
    weight_offset: float = 0.0
    weighted: bool = True
    reason: str = ""  # What a norm that is not fusable does, to follow the words "the model".
    remark: str = ""  # What else a user must know to load a fusable norm's weights.

    @property
    def description(self) -> str:
        """One sentence that says on which side of the core the norm stands."""
        if self.kind is NormKind.UNKNOWN:
            return "It is not known whether the model normalises Q and K; see its code."
        if self.kind is NormKind.NONE:
            return "The model does not normalise Q and K before or after RoPE."
        if self.kind is not NormKind.FUSABLE:
            return f"The model {self.reason}, so your design must do that {self.kind} the core."
        eps = "" if self.eps is None else f"eps {self.eps:g}"
        weights = "weights 1 + w" if self.weight_offset else "weights w"
        details = filter(None, (eps, weights if self.weighted else "no weights", self.remark))
        return (
            "The model RMS-normalises each head of Q and K before RoPE "
            f"({'; '.join(details)}), so your design must do that before the core unless the core "
            "has --qk-norm."
        )

    def check_fusable(self) -> None:
        """Raise `RopeError` if ``--qk-norm`` would not compute what the model does."""
        if self.kind is NormKind.NONE:
            raise RopeError(
                "the model does not normalise Q and K, so --qk-norm would change its results; "
                "leave out --qk-norm"
            )
        if self.kind in (NormKind.BEFORE, NormKind.AFTER):
            raise RopeError(
                "--qk-norm is an RMS norm over each whole head, directly before RoPE, but the "
                f"model {self.reason}; leave out --qk-norm, and do that {self.kind} the core"
            )
