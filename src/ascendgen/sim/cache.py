"""The files that the model keeps between runs: checked before use, and trimmed to a size when a run ends."""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import functools
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ascendgen.base.cache import cache_folder
from ascendgen.base.errors import SetupError

_DEFAULT_MEGABYTES = 2048
_SECONDS_IN_USE = 3600  # for which another run may still want an entry that it has touched
_SEAL_BYTES = 4

_sound: dict[Path, tuple[int, int, int]] = {}
_grown: set[Path] = set()


def place(kind: str, name: str) -> Path:
    """Of one entry, which is a file or a folder."""
    return _opened(cache_folder().absolute() / "sim") / kind / name


@contextlib.contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """A file enters by a rename once it is whole, so runs can share the cache, and a killed one leaves no half."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            draft.replace(target)
    except OSError as error:
        raise SetupError(f"cannot write to the cache: {error}; $ASCENDGEN_CACHE names another folder") from None
    _grown.add(cache_folder().absolute() / "sim")


def write(path: Path, contents: bytes) -> None:
    with contextlib.suppress(OSError):
        if path.read_bytes() == contents:
            return
    with drafting(path) as draft:
        draft.write_bytes(contents)


def seal(path: Path) -> None:
    """Appends a checksum, which neither a linker nor the loader looks at."""
    with path.open("r+b") as file:
        file.write(_checksum(file.read()))


def read_sealed(path: Path) -> bytes:
    return path.read_bytes()[:-_SEAL_BYTES]


def is_sound(path: Path) -> bool:
    """Whether it is there as it was sealed. If so it counts as used."""
    try:
        if _sound.get(path) != _signature(path):
            contents = path.read_bytes()
            if contents[-_SEAL_BYTES:] != _checksum(contents[:-_SEAL_BYTES]):
                return False
            note_use(path)
            _sound[path] = _signature(path)
    except OSError:
        return False
    return True


def note_use(entry: Path) -> None:
    with contextlib.suppress(OSError):  # a cache that can only be read still serves
        os.utime(entry)


def trim(root: Path, limit: int, spared_seconds: float = 0) -> None:
    """Removes the entries that were used longest ago, until the rest take at most `limit` bytes."""
    entries = []
    for entry in root.glob("*/*"):
        with contextlib.suppress(OSError):  # another run is trimming too
            size = sum(each.stat().st_blocks * 512 for each in (entry, *entry.rglob("*")))
            entries.append((entry.stat().st_mtime, size, entry))
    excess = sum(size for _, size, _ in entries) - limit
    for used, size, entry in sorted(entries):
        if excess <= 0 or (spared_seconds and used > time.time() - spared_seconds):
            return
        excess -= size
        with contextlib.suppress(OSError):
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


@functools.cache
def _opened(root: Path) -> Path:
    """Each run holds a shared lock, so the last one to end knows that it may remove anything."""
    limit = _limit()
    with contextlib.suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
        lock = (root / "lock").open("ab")
        atexit.register(_close, root, lock, limit)
        fcntl.flock(lock, fcntl.LOCK_SH)
    return root


def _close(root: Path, lock: IO[bytes], limit: int) -> None:
    with lock:
        if root in _grown:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                trim(root, limit, _SECONDS_IN_USE)
            else:
                trim(root, limit)


def _limit() -> int:
    text = os.environ.get("ASCENDGEN_CACHE_MB", "").strip() or str(_DEFAULT_MEGABYTES)
    if not text.isdecimal():
        raise SetupError(f"$ASCENDGEN_CACHE_MB is `{text}`, but must be a whole number of megabytes")
    return int(text) << 20


def _checksum(contents: bytes) -> bytes:
    return zlib.crc32(contents, 1).to_bytes(_SEAL_BYTES, "little")  # from 1, or a file of zeros would pass


def _signature(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
