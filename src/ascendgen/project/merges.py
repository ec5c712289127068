"""Telling what a merge did to generated files from what a person did to them."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from ascendgen.base.errors import FindingsError
from ascendgen.project import manifest
from ascendgen.project.manifest import Manifest

# Ours, perhaps the common ancestor, and theirs.
_CONFLICT = rb"(?ms)^<{7}[^\n]*\n(.*?)^(?:\|{7}[^\n]*\n.*?^)?={7,}\n(.*?)^>{7}[^\n]*\n?"
_OTHER_HEADS = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD^")
_ENTRY = rb'"[^"\n]+": *"[0-9a-f]{64}"'


def has_conflict(content: bytes) -> bool:
    return b"<<<<<<<" in content and re.search(_CONFLICT, content) is not None


def read_manifest(data: bytes, path: Path) -> tuple[Manifest, Collection[str]]:
    """A manifest that vouches for both sides of any conflict in it, and the files that the sides disagree on."""
    try:
        return manifest.decode(data, path), ()
    except FindingsError:
        if not has_conflict(data):
            raise
    ours, theirs = (_side(re.sub(_CONFLICT, side, data), path) for side in (rb"\1", rb"\2"))
    disputed = {name for name, digest in ours.files.items() if theirs.files.get(name, digest) != digest}
    return ours._replace(replaced=theirs.files, adopted=sorted({*ours.adopted, *theirs.adopted})), disputed


def _side(data: bytes, path: Path) -> Manifest:
    """With the lines that git has merged by itself, a side may not be JSON. Its hashes are what matters."""
    try:
        return manifest.decode(data, path)
    except FindingsError:
        return manifest.decode(b'{"format": 1, "files": {%s}}' % b", ".join(re.findall(_ENTRY, data)), path)


def is_left_by_merge(path: Path, content: bytes, is_disputed: bool) -> bool:
    """Whether a file that matches no hash is git's blend of two generated ones, with or without a conflict in it."""
    if has_conflict(content):
        return True
    from ascendgen.project import git

    folder, name = path.parent, f"./{path.name}"
    if git.answer(folder, "diff", "--name-only", "--", name):
        return False  # changed since the merge, and git has no copy
    if is_disputed:
        return True
    merged = git.object_id(folder, f":{name}")
    theirs = merged and next(filter(None, (git.object_id(folder, f"{head}:{name}") for head in _OTHER_HEADS)), None)
    return bool(theirs) and merged not in (theirs, git.object_id(folder, f"HEAD:{name}"))
