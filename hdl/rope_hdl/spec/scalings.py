"""The ways in which models stretch RoPE: each turns a base into frequencies and a gain."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rope_hdl.errors import RopeError
from rope_hdl.spec.values import finite, listed, positive, whole

__all__ = ["ORIGINAL", "RULES", "Scaling", "Table", "mscale", "scaling_name", "scaling_type"]

ORIGINAL = "original_max_position_embeddings"
type Parameters = Mapping[str, Any]


class Table(NamedTuple):
    frequencies: NDArray[np.float64]
    gain: float = 1.0


def _plain(base: float, dim: int) -> NDArray[np.float64]:
    return base ** -(np.arange(0, dim, 2) / dim)


def _stretched(base: float, dim: int, stretch: float) -> Table:
    """Raise the base so that the slowest pair slows by ``stretch``, and the fastest not at all."""
    return Table(_plain(base, dim) * stretch ** -(np.arange(0, dim, 2) / max(dim - 2, 1)))


def _slowed(plain: NDArray[np.float64], factor: float, share: Any) -> NDArray[np.float64]:
    """Each frequency, moved ``share`` (clipped to 0..1) of the way to ``1 / factor`` of itself."""
    share = np.clip(share, 0, 1)
    return plain * (1 - share) + plain / factor * share


def mscale(factor: float, weight: float = 1.0) -> float:
    """YaRN's gain for a stretch by ``factor``."""
    return 1 + 0.1 * weight * math.log(max(factor, 1))


def _linear(p: Parameters, base: float, dim: int, length: int) -> Table:
    return Table(_plain(base, dim) / p.get("factor", 1))


def _ntk(p: Parameters, base: float, dim: int, length: int) -> Table:
    return _stretched(base, dim, p["factor"])


def _ntk_alpha(p: Parameters, base: float, dim: int, length: int) -> Table:
    return _stretched(base, dim, p["alpha"])


def _dynamic(p: Parameters, base: float, dim: int, length: int) -> Table:
    excess = max(length / p[ORIGINAL] - 1, 0)
    return _stretched(base, dim, 1 + p["factor"] * excess)


def _dynamic_doubling(p: Parameters, base: float, dim: int, length: int) -> Table:
    """Qwen 1's: a stretch of 1, 3, 7, 15, ... as the length doubles past the original."""
    doublings = (max(length - 1, 0) // p[ORIGINAL]).bit_length()
    return _stretched(base, dim, 2 ** (doublings + 1) - 1)


def _yarn(p: Parameters, base: float, dim: int, length: int) -> Table:
    def pair_that_makes(turns: float) -> float:
        return dim / 2 * math.log(p[ORIGINAL] / (math.tau * turns), base)

    first, last = pair_that_makes(p.get("beta_fast", 32)), pair_that_makes(p.get("beta_slow", 1))
    if p.get("truncate", True):
        first, last = math.floor(first), math.ceil(last)
    first, last = max(first, 0), min(last, dim - 1)
    share = (np.arange(0, dim, 2) / 2 - first) / (last - first or 0.001)

    factor = p["factor"]
    gain = mscale(factor)
    if "mscale" in p and "mscale_all_dim" in p:
        gain = mscale(factor, p["mscale"]) / mscale(factor, p["mscale_all_dim"])
    gain = p.get("attention_factor", gain * p.get("attn_factor", 1))
    return Table(_slowed(_plain(base, dim), factor, share), gain)


def _llama3(p: Parameters, base: float, dim: int, length: int) -> Table:
    plain = _plain(base, dim)
    turns = plain * p[ORIGINAL] / math.tau
    low, high = p["low_freq_factor"], p["high_freq_factor"]
    share = (high - turns) / (high - low) if high > low else turns < low
    return Table(_slowed(plain, p["factor"], share))


def _longrope(p: Parameters, base: float, dim: int, length: int) -> Table:
    table = "long" if length > p[ORIGINAL] else "short"
    divisors = p[f"{table}_factor"]
    if 2 * len(divisors) != dim:
        raise RopeError(
            f"{table}_factor has {len(divisors)} entries; {dim} rotated elements need {dim // 2}"
        )
    gain = math.sqrt(1 + math.log(max(p["factor"], 1), max(p[ORIGINAL], 2)))
    gain = p.get(f"{table}_mscale", p.get("attention_factor", gain))
    return Table(_plain(base, dim) / divisors, gain)


def _proportional(p: Parameters, base: float, dim: int, length: int) -> Table:
    frequencies = _linear(p, base, dim, length).frequencies
    frequencies[int(p.get("partial_rotary_factor", 1) * dim // 2) :] = 0
    return Table(frequencies)


class Rule(NamedTuple):
    """A scaling's formula, ``(parameters, base, rotary_dim, sequence length)``, and its keys."""

    table: Callable[[Parameters, float, int, int], Table]
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()


RULES = {
    "default": Rule(_linear),
    "linear": Rule(_linear, ("factor",), (ORIGINAL,)),
    "ntk": Rule(_ntk, ("factor",), (ORIGINAL,)),
    "dynamic": Rule(_dynamic, ("factor", ORIGINAL)),
    "dynamic_doubling": Rule(_dynamic_doubling, (ORIGINAL,)),
    "ntk_alpha": Rule(_ntk_alpha, ("alpha",)),
    "yarn": Rule(
        _yarn,
        ("factor", ORIGINAL),
        (
            "attention_factor",
            "attn_factor",
            "beta_fast",
            "beta_slow",
            "mscale",
            "mscale_all_dim",
            "truncate",
        ),
    ),
    "llama3": Rule(_llama3, ("factor", "low_freq_factor", "high_freq_factor", ORIGINAL)),
    "longrope": Rule(
        _longrope,
        ("short_factor", "long_factor", "factor", ORIGINAL),
        ("attention_factor", "short_mscale", "long_mscale"),
    ),
    "proportional": Rule(_proportional, (), ("factor", "partial_rotary_factor")),
}
_OTHER_NAMES = {"su": "longrope", "none": "default", "mrope": "default", "axial": "default"}
_ZERO_MEANS_UNSET = ("alpha", "beta_fast", "beta_slow", "mscale", "mscale_all_dim")


def scaling_name(parameters: Parameters) -> str:
    """The scaling that a dictionary in transformers' spelling names, known or not."""
    named = str(parameters.get("rope_type") or parameters.get("type") or "default")
    return _OTHER_NAMES.get(named, named)


def scaling_type(parameters: Parameters) -> str:
    """The key of ``RULES`` that a dictionary in transformers' spelling names."""
    named = scaling_name(parameters)
    if named not in RULES:
        raise RopeError(
            f"unknown RoPE scaling {named!r}; the known ones are {', '.join(RULES)}. Give one "
            "as --scaling, or give --head-dim, --layout, --frequencies and --gain without a model"
        )
    return named


def _checked(key: str, value: Any) -> Any:
    if key == "truncate":
        if not isinstance(value, bool):
            raise RopeError(f"truncate must be true or false, not {value!r}")
        return value
    if key in ("short_factor", "long_factor"):
        return tuple(positive(f"each {key}", entry) for entry in listed(key, value))
    return whole(key, value) if key == ORIGINAL else positive(key, value)


@dataclass(frozen=True)
class Scaling:
    """A key of ``RULES`` with its parameters, checked and complete."""

    kind: str = "default"
    parameters: Parameters = field(default_factory=dict, hash=False)

    @classmethod
    def read(cls, given: Parameters, max_positions: int | None) -> tuple[Scaling, list[str]]:
        """A scaling from transformers' spelling, and the keys that it has no use for.

        ``max_positions`` is the model's stated length, which stands in for missing keys.
        """
        kind = scaling_type(given)
        p = {
            key: value
            for key, value in given.items()
            if key not in ("rope_type", "type")
            and value is not None
            and (key not in _ZERO_MEANS_UNSET or finite(key, value))
        }
        if kind == "dynamic" and "alpha" in p:  # Despite its name, the same at every length.
            kind, p = "ntk_alpha", {"alpha": p["alpha"]}
        rule = RULES[kind]
        unused = [key for key in p if key not in rule.required + rule.optional]
        p = {key: _checked(key, value) for key, value in p.items() if key not in unused}
        if max_positions and ORIGINAL in rule.required:
            p.setdefault(ORIGINAL, max_positions)
            if kind in ("yarn", "longrope"):
                p.setdefault("factor", max_positions / p[ORIGINAL])
        if missing := [key for key in rule.required if key not in p]:
            raise RopeError(f"{kind} scaling needs {' and '.join(missing)}")
        return cls(kind, p), unused

    @property
    def is_dynamic(self) -> bool:
        """Whether the frequencies are computed again for each longer sequence."""
        return self.kind.startswith("dynamic")

    def table(self, base: float, dim: int, length: int) -> Table:
        """The frequencies and gain for a sequence of ``length`` positions."""
        return RULES[self.kind].table(self.parameters, base, dim, length)

    def context(self, max_positions: int) -> int:
        """The length after scaling. Files differ in whether ``max_positions`` is that already."""
        original = self.parameters.get(ORIGINAL, max_positions)
        if self.is_dynamic:
            return int(original)
        if self.kind in ("linear", "ntk", "yarn") or max_positions <= original:
            return max(max_positions, round(original * self.parameters.get("factor", 1)))
        return max_positions

    @property
    def softmax_factor(self) -> float:
        """What latent attention multiplies its softmax scale by, in place of a gain."""
        weight = self.parameters.get("mscale_all_dim", 0)
        return mscale(self.parameters.get("factor", 1), weight) ** 2
