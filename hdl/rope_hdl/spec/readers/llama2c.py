"""Reads the header of a llama2.c checkpoint. Its code has adjacent pairs and the base 10,000."""

import struct
from pathlib import Path
from typing import NamedTuple

from rope_hdl.errors import RopeError
from rope_hdl.spec.description import Description, ParameterSet
from rope_hdl.spec.options import ModelOptions
from rope_hdl.spec.readers.known_norms import NO_NORM
from rope_hdl.spec.rope import MAX_CONTEXT, Layout
from rope_hdl.spec.values import MAX_LAYERS

__all__ = ["is_llama2c", "read_llama2c"]

_MAGIC = struct.pack("<I", 0x616B3432)  # Versions 1 and 2 start with this, then the version.
_FIELDS = struct.Struct("<7i")
_LLAMA_3_VOCABULARY = 128_000


class _Header(NamedTuple):
    dim: int
    hidden_dim: int
    layers: int
    heads: int
    kv_heads: int
    vocabulary: int  # Negative if the classifier has weights of its own.
    length: int

    @property
    def is_plausible(self) -> bool:
        return (
            min(self._replace(vocabulary=abs(self.vocabulary))) > 0
            and self.dim % (2 * self.heads) == 0
            and self.heads % self.kv_heads == 0
            and self.layers <= MAX_LAYERS
            and self.length <= MAX_CONTEXT
        )


def _header(path: Path) -> tuple[int, _Header]:
    """The version and the sizes. A file that is too short gives zeros."""
    with path.open("rb") as file:
        start = file.read(8 + _FIELDS.size).ljust(8 + _FIELDS.size, b"\0")
    if start.startswith(_MAGIC):
        return int.from_bytes(start[4:8], "little") or -1, _Header(*_FIELDS.unpack_from(start, 8))
    return 0, _Header(*_FIELDS.unpack_from(start))


def is_llama2c(path: Path) -> bool:
    """The first format has no magic number, so it is known by its sizes."""
    version, header = _header(path)
    return version != 0 or header.is_plausible


def read_llama2c(path: Path, name: str, options: ModelOptions) -> Description:
    version, header = _header(path)
    if version not in (0, 1, 2) or not header.is_plausible:
        raise RopeError(
            "the header of this llama2.c checkpoint is damaged, or of a version after 2; "
            "export the model again"
        )
    if abs(header.vocabulary) >= _LLAMA_3_VOCABULARY and not options.base:
        raise RopeError(
            f"a llama2.c checkpoint states no base, and with {abs(header.vocabulary):,} tokens "
            "this is not a Llama 2; give --base (500000 for Llama 3), and --scaling if it has one"
        )
    only = ParameterSet(
        head_dim=header.dim // header.heads,
        heads=header.heads + header.kv_heads,
        max_positions=header.length,
        layout=Layout.INTERLEAVED,
        layers=tuple(range(header.layers)),
    )
    return Description(
        name=name,
        source=str(path),
        model_type="llama2.c",
        head_counts=(header.heads, header.kv_heads),
        sets=(only,),
        norm=NO_NORM,
    )
