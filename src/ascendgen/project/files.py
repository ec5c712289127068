"""The one writer of files."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from ascendgen.base.errors import SetupError

_DRAFT = ".ascendgen-draft"


def write_atomically(path: Path | str, data: bytes, *, is_tidy: bool = False) -> None:
    """Whatever stops this, `path` then holds all of its old content or all of `data`. It keeps its permissions.

    `is_tidy` says that its folder exists, and has no draft that a killed run left.
    """
    target = os.fspath(path)
    exists = os.access(target, os.F_OK)
    if exists and os.path.islink(target):
        target = os.path.realpath(target)
    folder, name = os.path.split(target)
    draft = os.path.join(folder, f".{name}.{os.getpid()}{_DRAFT}")
    try:
        if not is_tidy:
            _tidy(folder or ".")
        with open(draft, "wb") as file:
            file.write(data)
        if exists:
            os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
        os.replace(draft, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError):
            raise SetupError(f"cannot write {path}: {error.strerror}") from error
        raise


def _tidy(folder: str) -> None:
    """Makes the folder, or clears it of the drafts whose writers are no longer running."""
    try:
        neighbours = os.listdir(folder)
    except FileNotFoundError:
        os.makedirs(folder, exist_ok=True)
        return
    for draft in (name for name in neighbours if name.endswith(_DRAFT)):
        if not os.path.exists(f"/proc/{draft.removesuffix(_DRAFT).rpartition('.')[2]}"):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, draft))


def remove(path: Path, up_to: Path) -> None:
    """Removes a file, and the folders below `up_to` that this leaves empty."""
    path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for folder in path.relative_to(up_to).parents[:-1]:
            (up_to / folder).rmdir()


def read_normalised(root: Path | str, path: str) -> bytes | None:
    """With LF line ends, since git may have checked the file out with CRLF. None if there is no such file."""
    try:
        with open(os.path.join(root, path), "rb", buffering=0) as file:
            return file.read().replace(b"\r\n", b"\n")
    except FileNotFoundError:
        return None


@contextlib.contextmanager
def locked(out: Path, *, to_write: bool = True) -> Iterator[None]:
    """Waits for other runs on the output folder. The folder itself is the lock, so a killed run leaves none behind."""
    if sys.platform == "win32" or not (to_write or out.is_dir()):
        yield
        return
    import fcntl

    made = [folder for folder in (out, *out.parents) if not folder.exists()]
    with contextlib.ExitStack() as held:
        is_held = False
        while not is_held:  # the run before this one removes a folder that it made and left empty
            try:
                out.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise SetupError(f"cannot write {out}: {error.strerror}") from error
            with contextlib.suppress(FileNotFoundError):
                descriptor = os.open(out, os.O_RDONLY)
                held.callback(os.close, descriptor)
                with contextlib.suppress(OSError):  # some network file systems have no locks
                    fcntl.flock(descriptor, fcntl.LOCK_EX if to_write else fcntl.LOCK_SH)
                is_held = os.path.samestat(os.fstat(descriptor), out.stat())
        held.callback(_remove_if_empty, made)
        yield


def _remove_if_empty(folders: list[Path]) -> None:
    with contextlib.suppress(OSError):
        for folder in folders:
            folder.rmdir()
