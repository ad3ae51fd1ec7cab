"""Tensors in .npz, .npy and .safetensors files. Nothing is ever unpickled."""

import math
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from types import SimpleNamespace
from typing import IO, Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from rope_fpga.outputs import atomic_file
from rope_fpga.tensors.naming import Contents, Header, Positions
from rope_fpga.tensors.results import Result, ScaledResult, named_tensors
from rope_fpga.tensors.size_limit import check_size
from rope_hdl.arrays import Array
from rope_hdl.errors import RopeError
from rope_hdl.formats import BF16

__all__ = ["read_input", "read_positions", "read_tensors", "tensor_writer", "write_tensor"]


_SUFFIXES = (".npz", ".npy", ".safetensors")
_SAFETENSORS_TYPES = {"F64", "F32", "F16", "BF16"} | {
    k + n for k in "IU" for n in ("8", "16", "32", "64")
}
# What the three libraries raise for a damaged file; zipfile's RuntimeError is for encryption.
_DAMAGE = (ValueError, EOFError, TokenError, BadZipFile, RuntimeError, zlib.error, SafetensorError)


class Input(NamedTuple):
    x: Array
    positions: Positions | None
    beside: dict[str, Array]  # Those of the further tensors asked for that the file has.
    unread: list[str]


def read_tensors(
    path: str | Path, name: str | None = None, *, positions: bool | str = True
) -> tuple[Array, Array | None]:
    """A file's ``x`` and its positions, or ``None`` if it has none or they are not wanted.

    ``x`` is the tensor called ``name``; by default the one called ``x``, or the only one. The
    positions are the tensor that ``positions`` names, or the one with a usual name, such as
    ``position_ids``. Raises `RopeError` if there is none, but another tensor could be them.
    """
    x, found, *_ = read_input(path, name, positions)
    return x, found.values if found else None


def read_input(
    path: str | Path, name: str | None, positions: bool | str, beside: Collection[str] = ()
) -> Input:
    """`read_tensors`, which also tells the positions' name, and reads the tensors ``beside``."""
    wanted = positions if isinstance(positions, str) else None
    with _opened(path) as everything:
        contents = everything.without(beside)
        name = contents.x_name(name, wanted)
        found = contents.positions(wanted) if positions else None
        if positions and not found:
            contents.refuse_possible_positions(name)
        others = {each: everything.read(each) for each in contents.set_aside}
        unread = [each for each in contents.names if each not in (name, found and found.name)]
        return Input(contents.read(name), found, others, unread)


def read_positions(path: str | Path, name: str | None = None) -> Positions:
    """Positions from a file of their own: ``name``, its only tensor, or one with a usual name."""
    with _opened(path) as contents:
        return contents.only_positions(name)


def write_tensor(path: str | Path, y: Result) -> None:
    """Save what `run` returned, as ``y`` and any ``y_scale``.

    NumPy's formats have no BF16 or FP8, so they get those as float32.
    """
    with tensor_writer(path, scaled=isinstance(y, ScaledResult)) as write:
        write(y)


@contextmanager
def tensor_writer(
    path: str | Path, *, inputs: Iterable[str | Path] = (), scaled: bool = False
) -> Iterator[Callable[[Result], None]]:
    """`write_tensor` in two steps, so that a bad path is refused before ``y`` is computed."""
    suffix = _suffix(path)
    if scaled and suffix == ".npy":
        raise RopeError(
            f"{path} can hold only one tensor, and --quantize dynamic gives y and y_scale; write "
            "an .npz or a .safetensors"
        )

    def write(result: Result) -> None:
        tensors = named_tensors(result)
        if suffix == ".safetensors":
            _write_safe(staged, tensors, path)
            return
        # NumPy's files cannot name another library's type.
        if tensors["y"].dtype.type.__module__ != "numpy":
            tensors["y"] = tensors["y"].astype(np.float32)
        with staged.open("wb") as file:
            if suffix == ".npz":
                np.savez(file, **tensors)  # type: ignore[arg-type]
            else:
                # Given a real file, NumPy writes through C, and loses the cause of a failure.
                np.save(SimpleNamespace(write=file.write), tensors["y"])

    with atomic_file(path, inputs=inputs) as staged:
        yield write


def _suffix(path: str | Path) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        pickled = suffix in (".pt", ".pth", ".pkl", ".bin")
        raise RopeError(
            f"{path}: a tensor file's name must end in {', '.join(_SUFFIXES)}"
            + "; pickles are never loaded, so use safetensors.torch.save_file" * pickled
        )
    return suffix


@contextmanager
def _opened(path: str | Path) -> Iterator[Contents]:
    suffix = _suffix(path)
    try:
        with (local := Path(path).expanduser()).open("rb") as file:
            if suffix == ".npy":
                size = local.stat().st_size
                yield Contents(
                    path, ["x"], lambda _: _header(file), lambda _: _read_npy(file, size, str(path))
                )
            elif suffix == ".npz":
                with ZipFile(file) as archive:
                    yield _archive_contents(path, archive)
            else:
                with safe_open(local, "numpy") as safe:
                    yield _safe_contents(path, safe)
    except RopeError:
        raise
    except OSError as error:
        raise RopeError(f"cannot read {path}: {error.strerror or error}; check the path") from error
    except _DAMAGE as error:
        raise RopeError(f"{path} is not a whole {suffix} file ({error}); save it again") from error


def _archive_contents(path: str | Path, archive: ZipFile) -> Contents:
    members = {each.removesuffix(".npy"): each for each in archive.namelist()}

    def header(name: str) -> Header:
        if not members[name].endswith(".npy"):  # Any file can be zipped in with the tensors.
            return Header(False, ())
        with archive.open(members[name]) as file:
            return _header(file)

    def read(name: str) -> Array:
        with archive.open(members[name]) as file:
            return _read_npy(file, archive.getinfo(members[name]).file_size, f"{name} in {path}")

    return Contents(path, members, header, read)


def _safe_contents(path: str | Path, safe: Any) -> Contents:
    def header(name: str) -> Header:
        tensor = safe.get_slice(name)
        return Header(tensor.get_dtype()[0] in "IU", tuple(tensor.get_shape()))

    def read(name: str) -> Array:
        return _read_safe(safe, name, f"{name} in {path}")

    return Contents(path, safe.keys(), header, read)


def _header(file: IO[bytes]) -> Header:
    shape, dtype = _shape_and_type(file)
    return Header(dtype.kind in "iu", shape)


def _shape_and_type(file: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    file.seek(0)
    first = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(file)
    return shape, dtype


def _read_npy(file: IO[bytes], size: int, label: str) -> Array:
    shape, dtype = _shape_and_type(file)
    bf16 = dtype == np.dtype("V2")  # All that NumPy records of ml_dtypes' bfloat16.
    if dtype.kind not in "iuf" and not bf16:
        what = "Python objects, which are never unpickled" if dtype.hasobject else dtype
        raise RopeError(f"{label} holds {what}; save an array of floats or integers")
    check_size(label, shape)
    if math.prod(shape) * dtype.itemsize > size:
        raise RopeError(f"{label} is cut short: {size:,} bytes for {list(shape)}; save it again")
    file.seek(0)
    array = npy.read_array(file, allow_pickle=False)
    return array.view(BF16.dtype) if bf16 else array


def _read_safe(safe: Any, name: str, label: str) -> Array:
    header = safe.get_slice(name)
    if header.get_dtype() not in _SAFETENSORS_TYPES:
        raise RopeError(f"{label} holds {header.get_dtype()}; save F16, BF16, F32, F64 or integers")
    check_size(label, header.get_shape())
    # Where memory runs out, safetensors panics and can hang. NumPy raises MemoryError, so it asks
    # first. A type's name ends with its bits.
    np.empty(math.prod(header.get_shape()) * int(header.get_dtype().lstrip("BFIU")) // 8, np.uint8)
    # safetensors asks NumPy for bfloat16 by name, which it knows once the dtype has been made.
    bf16 = BF16.dtype if header.get_dtype() == "BF16" else None
    return np.asarray(safe.get_tensor(name), bf16)


def _write_safe(staged: Path, tensors: dict[str, Array], named: str | Path) -> None:
    staged.touch()
    usual = staged.stat().st_mode  # safetensors makes a file that only its owner can read.
    try:
        save_file({name: np.asarray(each, order="C") for name, each in tensors.items()}, staged)
    except SafetensorError as error:
        raise RopeError(f"cannot write {named}: {error}") from error
    staged.chmod(usual)
