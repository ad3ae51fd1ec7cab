"""A GGUF file's metadata and RoPE tensors, without its vocabulary or its weights."""

import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
from gguf import GGUFEndian, GGUFReader, GGUFValueType, ReaderField, dequantize

from rope_hdl.errors import RopeError
from rope_hdl.spec.rope import MAX_HEAD_DIM

__all__ = ["read_header"]

_LONGEST_KEPT_ARRAY = 4096
_MAX_ENTRIES = 1 << 24
_MAX_TENSORS = 1 << 16
_FACTORS = re.compile(r"(?:^|\.)(rope_freqs|rope_factors_short|rope_factors_long)\.weight$")


class _Reader(GGUFReader):
    """``GGUFReader`` makes arrays for every token of a vocabulary, which takes many seconds."""

    def _get_field_parts(self, orig_offs: int, raw_type: int) -> Any:
        if raw_type == GGUFValueType.ARRAY:
            order = "<" if self.endianess == GGUFEndian.LITTLE else ">"
            view = self.data.data
            kind, count = struct.unpack_from(f"{order}IQ", view, orig_offs)
            if count > _MAX_ENTRIES:
                raise ValueError(f"an array claims {count:,} entries")
            if count > _LONGEST_KEPT_ARRAY:
                end = orig_offs + 12
                if kind == GGUFValueType.STRING:
                    length_at = struct.Struct(f"{order}Q").unpack_from
                    for _ in range(count):
                        end += 8 + length_at(view, end)[0]
                else:
                    end += count * np.dtype(self.gguf_scalar_to_np[kind]).itemsize
                return end - orig_offs, [], [], []
        return super()._get_field_parts(orig_offs, raw_type)

    def _build_tensor_info(self, offs: int, count: int) -> tuple[int, list[ReaderField]]:
        if count > _MAX_TENSORS:
            raise ValueError(f"it claims {count:,} tensors")
        return super()._build_tensor_info(offs, count)

    def _build_tensors(self, start_offs: int, fields: list[ReaderField]) -> None:
        super()._build_tensors(start_offs, [f for f in fields if _FACTORS.search(f.name)])


def _read_one(path: Path) -> tuple[dict[str, Any], dict[str, tuple[float, ...]]]:
    try:
        reader = _Reader(path)
        metadata = {
            key: field.contents()
            for key, field in reader.fields.items()
            if not key.startswith(("tokenizer.", "general.")) or key == "general.architecture"
        }
        factors = {}
        for tensor in reader.tensors:
            if tensor.n_elements > MAX_HEAD_DIM:
                raise ValueError(f"{tensor.name} has {tensor.n_elements:,} entries")
            values = tensor.data
            if values.dtype == np.uint8:
                values = dequantize(values, tensor.tensor_type)
            factors[tensor.name.split(".")[-2]] = tuple(values.ravel().tolist())
    except (ValueError, LookupError, OverflowError, RecursionError, struct.error) as error:
        raise RopeError(
            f"not a readable GGUF file ({error}); it may be cut short, so download it again"
        ) from error
    return metadata, factors


def read_header(path: Path) -> tuple[dict[str, Any], dict[str, tuple[float, ...]]]:
    """The metadata by key, and the tensors that divide the frequencies by name.

    A model that is split over several files is read from all of them, as far as needed.
    """
    split = re.fullmatch(r"(.*)-\d{5}-of-(\d{5})\.gguf", path.name)
    if not split:
        return _read_one(path)
    metadata: dict[str, Any] = {}
    factors: dict[str, tuple[float, ...]] = {}
    for number in range(1, int(split[2]) + 1):
        part = path.with_name(f"{split[1]}-{number:05}-of-{split[2]}.gguf")
        if not part.is_file():
            raise RopeError(
                f"{part.name} is missing, and may hold RoPE data; put it beside this one"
            )
        more_metadata, more_factors = _read_one(part)
        metadata, factors = more_metadata | metadata, more_factors | factors
        if "rope_freqs" in factors or len(factors) == 2:
            break
    return metadata, factors
