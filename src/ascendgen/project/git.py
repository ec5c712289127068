"""Asking git. Nothing here changes a repository."""

from __future__ import annotations

import io
import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from ascendgen.base.errors import SetupError


def run(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    # Inside a hook git sets GIT_DIR, which would make `folder` pass for the top of the work tree.
    environment = {name: value for name, value in os.environ.items() if name != "GIT_DIR"}
    command = ["git", "--literal-pathspecs", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, env=environment)
    except FileNotFoundError:
        raise SetupError("this needs git, which is not installed") from None
    if done.returncode:
        raise SetupError(f"git failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def answer(folder: Path, *arguments: str) -> str | None:
    """What git prints, or None if it has no answer."""
    try:
        return os.fsdecode(run(folder, *arguments)).strip()
    except SetupError:
        return None


def object_id(folder: Path, name: str) -> str | None:
    return answer(folder, "rev-parse", "--quiet", "--verify", "--end-of-options", name)


def names(folder: Path, *arguments: str) -> list[str]:
    """The paths that `git ls-files` lists, from `folder`."""
    return [os.fsdecode(name) for name in run(folder, "ls-files", "-z", *arguments).split(b"\0") if name]


def tree(folder: Path, ref: str, below: str) -> dict[str, bytes]:
    """The object id of each file that `below` held at `ref`, by its path from `folder`."""
    listing = run(folder, "ls-tree", "-r", "-z", "--end-of-options", ref, below)
    entries = [entry.split(b"\t", 1) for entry in listing.split(b"\0") if entry]
    described = [(details.split(), os.fsdecode(name)) for details, name in entries]
    return {name: details[2] for details, name in described if details[1] == b"blob"}


def contents(folder: Path, blobs: Sequence[bytes]) -> Iterator[bytes]:
    stream = io.BytesIO(run(folder, "cat-file", "--batch", stdin=b"".join(blob + b"\n" for blob in blobs)))
    for _ in blobs:
        size = int(stream.readline().split()[2])
        yield stream.read(size + 1)[:size]
