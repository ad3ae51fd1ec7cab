"""Puts cores in the place of a loaded model's RoPE, and checks every call against that RoPE."""

import inspect
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch

from rope_hdl.arrays import Array
from rope_hdl.config import Angles
from rope_hdl.errors import CheckFailed, RopeError
from rope_sim.studies.llm.calibration import Peaks, sequences
from rope_sim.studies.llm.layer import Layer, Request
from rope_sim.studies.llm.norms import NormInputs
from rope_sim.studies.llm.redirect import redirected, rope_functions
from rope_sim.studies.llm.rope_calls import RopeCall, floats
from rope_sim.studies.llm.tolerance import Tolerance

__all__ = ["Patch", "patched"]


# These models' RoPE functions take [batch, tokens, heads, head_dim], with no unsqueeze_dim.
_TOKENS_FIRST = ("codegen", "gptj", "llama4_text")
_PROBE_TOKENS = 16


@dataclass
class Patch:
    """What has gone through the cores so far."""

    calls: dict[int, int]  # RoPE calls, by layer.
    pairs: int = 0
    worst: float = 0.0  # The largest difference from the model's own result, over its tolerance.
    saturated: int = 0  # Elements that lay beyond the outputs' range.
    # A static core's, by layer: one for each tensor, in the order that the layer rotates them.
    scales: dict[int, tuple[float, ...]] = field(default_factory=dict)


@contextmanager
def patched(
    model: Any, model_type: str, layers: Mapping[int, Layer], calibration: Any = None
) -> Iterator[Patch]:
    """``layers`` rotate for those of the part of ``model`` that has this ``model_type``.

    Static cores need ``calibration``, the token ids that set their scales. A short trial comes
    next, and raises `RopeError` unless each layer's calls arrive and agree with the model's own.
    Later, a call that is missing or disagrees raises `CheckFailed`.
    """
    tower = next(
        (m for m in model.modules() if _is_model(m) and m.config.model_type == model_type), model
    )
    tower = tower.base_model
    patcher = _Patcher(layers, tokens_first=model_type in _TOKENS_FIRST)
    with ExitStack() as undo:
        for hook in patcher.hooks(tower):
            undo.enter_context(hook)
        try:
            if calibration is not None:
                patcher.calibrate(tower, calibration)
            _read(tower, lambda vocabulary: [torch.linspace(0, vocabulary - 1, _PROBE_TOKENS)])
            if missed := [layer for layer, count in patcher.patch.calls.items() if not count]:
                raise _missed(missed[0])
        except CheckFailed as error:
            raise RopeError(f"cannot patch this {model_type} model: {error}") from error
        patcher.patch = Patch(dict.fromkeys(patcher.patch.calls, 0), scales=patcher.patch.scales)
        yield patcher.patch


def _is_model(module: Any) -> bool:
    return hasattr(type(module), "base_model")


def _layer_number(name: str, module: Any) -> int:
    if isinstance(number := getattr(module, "layer_idx", None), int):
        return number
    return int([-1, *re.findall(r"\b\d+\b", name)][-1])


def _read(tower: Any, token_ids: Callable[[int], list[Any]]) -> None:
    """Run the model on each sequence that ``token_ids`` gives for the size of its vocabulary."""
    # This must not use up the caller's random numbers, as dropout would.
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        try:
            table = tower.get_input_embeddings()
            for ids in token_ids(table.num_embeddings):
                tower(input_ids=ids[None].long().to(table.weight.device), use_cache=False)
        except (AttributeError, NotImplementedError, TypeError, ValueError) as error:
            if isinstance(error, RopeError):
                raise
            raise CheckFailed(f"it does not run on token ids alone ({error})") from error


def _missed(layer: int) -> CheckFailed:
    return CheckFailed(
        f"layer {layer} has RoPE, but called none of transformers' usual functions for it; "
        "use the model's own class, with no fused kernels"
    )


@dataclass
class _Pass(threading.local):
    """What is known of the forward pass that this thread is in."""

    positions: Array | None = None  # [axes, batch, tokens]
    length: int | None = None
    frequency_epsilon: float = 0.0
    tensors: Counter[int] = field(default_factory=Counter)  # How many each layer has rotated.


class _Patcher:
    def __init__(self, layers: Mapping[int, Layer], *, tokens_first: bool) -> None:
        self._layers, self._tokens_first, self._pass = layers, tokens_first, _Pass()
        self._lock = threading.Lock()
        self._norms = NormInputs()
        self._peaks: Peaks | None = None  # While calibrating.
        self.patch = Patch(dict.fromkeys(sorted(layers), 0))

    def hooks(self, tower: Any) -> Iterator[Any]:
        """Context managers that each attach this to one place in the model."""
        seen = set()
        for name, module in tower.named_modules():
            if type(module).__name__.endswith("RotaryEmbedding"):
                yield module.register_forward_hook(self.note_positions, with_kwargs=True)
            elif rope_functions(module):
                layer = _layer_number(name, module)
                yield redirected(module, partial(self.handle, layer))
                yield module.register_forward_hook(partial(self.check_called, layer))
                if layer not in seen:
                    yield module.register_forward_pre_hook(partial(self.start, layer))
                if layer in self._layers and self._layers[layer].config.qk_norm:
                    yield self._norms.watching(module)
                seen.add(layer)

    def calibrate(self, tower: Any, calibration: Any) -> None:
        self._peaks = peaks = Peaks()
        _read(tower, partial(sequences, calibration))
        self._peaks = None
        for number, layer in sorted(self._layers.items()):
            self.patch.scales[number] = peaks.scales(number, layer.config.output_format)

    def note_positions(self, rotary: Any, args: Any, kwargs: Any, result: Any) -> None:
        """Note the positions that the model has just made cos and sin for."""
        given = inspect.signature(rotary.forward).bind(*args, **kwargs).arguments
        now, ids = self._pass, given.get("position_ids")
        now.positions = None if ids is None else np.array(ids.cpu().numpy(), ndmin=3)
        kept = [n for name, n in vars(rotary).items() if name.endswith("max_seq_len_cached")]
        longest = int(max(filter(None, kept), default=0))
        now.length = longest if longest > getattr(rotary, "original_max_seq_len", longest) else None
        # model.to(torch.bfloat16) rounds the frequencies too.
        floats = (buffer.dtype for buffer in rotary.buffers() if buffer.is_floating_point())
        now.frequency_epsilon = max((torch.finfo(dtype).eps for dtype in floats), default=0.0)

    def start(self, layer: int, *_: Any) -> None:
        self._pass.tensors[layer] = 0

    def handle(self, layer: int, function: Any, arguments: dict[str, Any], own: Any) -> Any:
        if layer not in self._layers:
            raise CheckFailed(f"layer {layer} rotates, though its config says that it does not")
        tokens_first = arguments.get("unsqueeze_dim", 1 + self._tokens_first) == 2
        call = RopeCall(function, arguments, own, self._layers[layer].config.spec, tokens_first)
        earlier = self._pass.tensors[layer]
        self._pass.tensors[layer] += len(call.results)
        if self._peaks:
            for index, result in enumerate(call.results, earlier):
                self._peaks.observe(layer, index, result)
            return own
        _check_shapes(layer, call)
        results = tuple(
            self._rotate(layer, self._request(layer, call, number, earlier), call, result)
            for number, result in enumerate(call.results)
        )
        with self._lock:
            self.patch.calls[layer] += 1
        return results[0] if isinstance(own, torch.Tensor) else results

    def check_called(self, layer: int, *_: Any) -> None:
        if layer in self._layers and not self._pass.tensors[layer]:
            raise _missed(layer)

    def _request(self, layer: int, call: RopeCall, number: int, earlier: int) -> Request:
        """For one of the call's tensors. The layer's calls before it had ``earlier`` tensors."""
        now, config = self._pass, self._layers[layer].config
        tensor, weight, scale = call.tensors[number], None, None
        if config.qk_norm:
            if not (found := self._norms.before(tensor)):
                raise CheckFailed(
                    f"layer {layer} rotates a tensor that does not come straight from a norm, so "
                    "the core cannot take that norm over; leave out --qk-norm"
                )
            tensor, weight = found[0], None if found[1] is None else floats(found[1])
        if self.patch.scales:
            if earlier + number >= len(self.patch.scales[layer]):
                raise CheckFailed(f"layer {layer} rotates more tensors than it did in calibration")
            scale = self.patch.scales[layer][earlier + number]
        request = Request(call.as_heads(tensor), weight=weight, scale=scale)
        if config.angles is Angles.INPUT:
            cos, sin = call.angles[number]
            return request._replace(cos=cos, sin=sin)
        if now.positions is None:
            raise CheckFailed("no rotary embedding module of the model is given position_ids")
        if (made := now.positions.shape[-1]) != (tokens := request.x.shape[1]):
            raise CheckFailed(
                f"layer {layer} rotates {tokens} tokens, but the model's last position_ids had "
                f"{made}, so it has a second kind of rotation, as for compressed keys"
            )
        # A model may pass an axis that no pair follows.
        return request._replace(positions=now.positions[: config.spec.axes], length=now.length)

    @np.errstate(invalid="ignore")  # Vectors that are not finite are left out of the check.
    def _rotate(self, layer: int, request: Request, call: RopeCall, own: Any) -> Any:
        answer = self._layers[layer].rotate(request)
        tolerance, theirs = Tolerance(request, answer), call.as_heads(own).astype(np.float64)
        ours, expected = (each.clip(*tolerance.output_range) for each in (answer.y, theirs))
        slack = tolerance.of_model(
            data=torch.finfo(own.dtype), frequency=self._pass.frequency_epsilon
        )
        allowed = slack + tolerance.of_core(np.abs(expected) + slack)
        worst = float((np.abs(ours - expected) / allowed).max(initial=0, where=tolerance.finite))
        if not worst <= 1:
            raise CheckFailed(
                f"in layer {layer}, the core differs from the model's own rotation by "
                f"{worst:,.1f} times their error bounds; leave out any option that changes the "
                "rotation, or else the layer turns in a way that its config does not describe"
            )
        with self._lock:
            self.patch.pairs += request.x.size // 2
            self.patch.worst = max(self.patch.worst, worst)
            if answer.saturated:
                self.patch.saturated += int(np.count_nonzero(expected != theirs))
        return call.replaced(own, answer.y)


def _check_shapes(layer: int, call: RopeCall) -> None:
    spec = call.spec
    for tensor in call.tensors:
        if tensor.ndim != 4 or tensor.shape[-1] not in (spec.head_dim, spec.rotary_dim):
            raise CheckFailed(
                f"layer {layer} rotates a tensor of shape {list(tensor.shape)}, and the core "
                f"turns {spec.rotary_dim} elements of heads of {spec.head_dim}"
            )
