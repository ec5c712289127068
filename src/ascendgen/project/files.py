"""The one writer of files."""

from __future__ import annotations

import contextlib
import os
import stat
from pathlib import Path

from ascendgen.base.errors import SetupError

_DRAFT = ".ascendgen-draft"


def write_atomically(path: Path | str, data: bytes) -> None:
    """Whatever stops this, `path` then holds all of its old content or all of `data`. It keeps its permissions."""
    target = os.path.realpath(path) if os.path.islink(path) and os.path.exists(path) else os.fspath(path)
    folder, name = os.path.split(target)
    draft = os.path.join(folder, f".{name}.{os.getpid()}{_DRAFT}")
    try:
        _prepare(folder or ".", name)
        with open(draft, "wb") as file:
            file.write(data)
        with contextlib.suppress(FileNotFoundError):
            os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
        os.replace(draft, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError):
            raise SetupError(f"cannot write {path}: {error.strerror}") from error
        raise


def _prepare(folder: str, name: str) -> None:
    """Makes the folder, or clears it of the drafts of `name` that killed runs left."""
    try:
        neighbours = os.listdir(folder)
    except FileNotFoundError:
        os.makedirs(folder, exist_ok=True)
        return
    for neighbour in neighbours:
        if neighbour.endswith(_DRAFT) and neighbour.startswith(f".{name}."):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, neighbour))


def remove(path: Path, up_to: Path) -> None:
    """Removes a file, and the folders below `up_to` that this leaves empty."""
    path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for folder in path.relative_to(up_to).parents[:-1]:
            (up_to / folder).rmdir()
