"""The files that state an operator's keys and signature, where something other than the spec has a hand in them.

Keys and signatures are compared as the specs give them. That says nothing about a file that an override has changed,
or that the user keeps.
"""

from __future__ import annotations

import difflib
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ascendgen.base.errors import Position
from ascendgen.project import manifest
from ascendgen.project.files import read_normalised
from ascendgen.spec.model import Spec
from ascendgen.variants.releases import Difference

_TOKEN = re.compile(r'//[^\n]*|/\*.*?\*/|("(?:[^"\\\n]|\\.)*"|\w+|\S)', re.DOTALL)
# Of an entry file: the function's head, and what the build scans it for.
_ENTRY_MARKS = re.compile(
    r"(?:template\s*<[^>]*>\s*)?(?:extern \"C\" )?__global__[^)]*\)|(?:TILING_KEY_IS|KERNEL_TASK_TYPE\w*)\s*\([^)]*\)"
)

_Edit = tuple[Sequence[str], Sequence[str]]  # the tokens that go, and those that come


class Contract(NamedTuple):
    """Both by what a file is, as in `key header`."""

    overridden: Mapping[str, Sequence[_Edit]]
    kept: Mapping[str, str]  # the path


def contract(spec: Spec, files: Mapping[str, str], built_in: Mapping[str, str]) -> Contract:
    """`built_in` are the files as they would be without the project's overrides."""
    paths = {
        "key header": f"op_kernel/{spec.entry.key_header}",
        "definition": f"op_host/{spec.name}_def.cpp",
        "prototype": f"op_graph/{spec.name}_proto.h",
        "entry point": f"op_kernel/{spec.entry.file}",
    }
    overridden = {}
    for role, path in paths.items():
        texts = [built_in.get(path, ""), files.get(path, "")]
        if role == "entry point":
            texts = ["\n".join(_ENTRY_MARKS.findall(text)) for text in texts]
        overridden[role] = _edits(*texts) if texts[0] != texts[1] else []
    kept = {role: posixpath.normpath(paths[role]) for role in ("key header", "definition") if paths[role] not in files}
    return Contract(overridden, kept)


def _edits(built_in: str, overridden: str) -> list[_Edit]:
    before, after = ([token for token in _TOKEN.findall(text) if token] for text in (built_in, overridden))
    steps = difflib.SequenceMatcher(None, before, after).get_opcodes()
    return [(before[i:j], after[k:m]) for step, i, j, k, m in steps if step != "equal"]


def edited_by_hand(out: Path, changed: Iterable[str], folders: Collection[str]) -> dict[str, set[str]]:
    """The changed C++ files that `gen` does not own, by operator folder and by their paths in it."""
    edited: dict[str, set[str]] = {}
    for path in (PurePosixPath(name) for name in changed if name.endswith((".h", ".cpp"))):
        for folder in (parent for parent in path.parents if str(parent) in folders):
            name = str(path.relative_to(folder))
            if f'"{name}"'.encode() not in (read_normalised(out / folder, manifest.NAME) or b""):
                edited.setdefault(str(folder), set()).add(name)
    return edited


def compare(old: Contract, new: Contract, edited: Collection[str], position: Position) -> Iterator[Difference]:
    for role, edits in new.overridden.items():
        if edits != old.overridden[role]:
            message = f"template overrides change the {role} otherwise than before, so the spec cannot vouch for it"
            yield Difference("override", message, position)
    for role, path in new.kept.items():
        if path in edited:
            yield Difference("kept", f"the {role} {path} is written by hand, and has changed: review it", position)
