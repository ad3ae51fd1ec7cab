"""The scales of ``--quantize static``: one for Q and one for K in each layer.

The unmodified model reads a sample, and each scale then takes the largest magnitude that was seen
after RoPE to the output format's largest value. The scales do not change after that.
"""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import torch

from rope_hdl.errors import RopeError
from rope_hdl.formats import Format

__all__ = ["Peaks", "sequences"]

# Only wide outputs would take a larger scale, and they gain nothing from it.
_LARGEST_SCALE = 2.0**24


class Peaks:
    """The largest magnitude of each tensor that a layer rotates, in the order that it does so."""

    def __init__(self) -> None:
        self._seen: defaultdict[int, dict[int, float]] = defaultdict(dict)

    def observe(self, layer: int, index: int, rotated: Any) -> None:
        if not math.isfinite(peak := float(rotated.abs().max())):
            raise RopeError(f"on the calibration tokens, the model's layer {layer} gives {peak}")
        self._seen[layer][index] = max(peak, self._seen[layer].get(index, 0))

    def scales(self, layer: int, output: Format) -> tuple[float, ...]:
        """FP32 numbers, as a position beat holds them."""
        least = output.largest / _LARGEST_SCALE
        peaks = self._seen[layer].values()
        return tuple(float(np.float32(output.largest / max(peak, least))) for peak in peaks)


def sequences(calibration: Any, vocabulary: int) -> list[Any]:
    """Each sequence of a user's sample, as a tensor of token ids."""
    wanted = RopeError(
        f"calibration must hold token ids from 0 to {vocabulary - 1:,}, as [sequences, tokens] or "
        "as a list of lists; tokenizer([text]).input_ids gives that"
    )
    try:
        rows = [torch.as_tensor(row) for row in calibration]
    except (RuntimeError, TypeError, ValueError) as error:
        raise wanted from error
    if not rows or any(row.ndim != 1 or not len(row) or row.is_floating_point() for row in rows):
        raise wanted
    if any(int(row.min()) < 0 or int(row.max()) >= vocabulary for row in rows):
        raise wanted
    return rows
