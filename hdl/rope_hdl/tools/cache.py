"""The user's cache, which keeps results that are slow to make.

An entry is a folder, named by a digest of all that it depends on. It is checked on every use, and
made again if it is damaged.
"""

import hashlib
import json
import os
import shutil
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

__all__ = ["cache_dir", "cached", "digest", "is_cached", "stored"]

# In each entry: the size, modification time and checksum of every file, as it was made.
_MANIFEST = ".manifest.json"
# A larger entry is a compiler or a simulator. Reading all of it would slow every command, so its
# files are read only if their modification times have changed.
_ALWAYS_READ_BYTES = 16 << 20


def cache_dir(*parts: str) -> Path:
    """A folder of the cache, which ``ROPE_FPGA_CACHE`` moves. All of it is safe to delete."""
    path = Path(os.environ.get("ROPE_FPGA_CACHE") or user_cache_path("rope-fpga"), *parts)
    path.mkdir(parents=True, exist_ok=True)
    return path.resolve()


def digest(parts: Iterable[str | bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(hashlib.sha256(part.encode() if isinstance(part, str) else part).digest())
    return total.hexdigest()[:32]


def cached(kind: str, key: Iterable[str | bytes], make: Callable[[Path], object]) -> Path:
    """The folder for ``key``, which ``make`` fills if it is new or has been damaged."""
    return stored(cache_dir(kind) / digest(key), make)


def is_cached(kind: str, key: Iterable[str | bytes]) -> bool:
    """Whether `cached` would return at once."""
    return _is_intact(cache_dir(kind) / digest(key))


def stored(folder: Path, make: Callable[[Path], object]) -> Path:
    """``folder``, holding exactly what ``make`` wrote. It is made if it is missing or damaged.

    One process makes it while the others wait, and it gets its name only once it is whole.
    """
    if not _is_intact(folder):
        with FileLock(f"{folder}.lock"):
            if not _is_intact(folder):
                draft = Path(f"{folder}.draft")
                for stale in (folder, draft):  # A process that was killed leaves its draft.
                    shutil.rmtree(stale, ignore_errors=True)
                try:
                    draft.mkdir()
                    make(draft)
                    _write_manifest(draft)
                    # A tool that was already running may have written there again meanwhile.
                    shutil.rmtree(folder, ignore_errors=True)
                    draft.rename(folder)
                finally:
                    shutil.rmtree(draft, ignore_errors=True)
    return folder


def _is_intact(folder: Path) -> bool:
    """Whether `stored` made ``folder``, and none of its files has been lost or changed since."""
    try:
        files = json.loads((folder / _MANIFEST).read_bytes())
        large = sum(size for size, _, _ in files.values()) > _ALWAYS_READ_BYTES
        for name, (size, modified, checksum) in files.items():
            now = os.lstat(f"{folder}/{name}")
            trusted = large and now.st_mtime_ns == modified
            if now.st_size != size or not (trusted or _checksum(folder / name) == checksum):
                return False
    except OSError, ValueError:
        return False
    return True


def _write_manifest(folder: Path) -> None:
    files = {}
    for path in folder.rglob("*"):
        if path.is_symlink() or path.is_file():
            status, name = path.lstat(), str(path.relative_to(folder))
            files[name] = status.st_size, status.st_mtime_ns, _checksum(path)
    (folder / _MANIFEST).write_text(json.dumps(files))


def _checksum(path: Path) -> int:
    if path.is_symlink():
        return zlib.crc32(bytes(path.readlink()))
    total = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
    return total
