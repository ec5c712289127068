"""Auditing and importing all that a command names. One operator that cannot be read does not stop the others."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ascendgen.base.errors import Finding, SetupError
from ascendgen.importer.adoption import Part
from ascendgen.importer.audit import audit, shared_guards
from ascendgen.importer.convert import draft_entries, finish
from ascendgen.importer.cpp.files import Files, display_path
from ascendgen.importer.definition import Unreadable
from ascendgen.importer.folder import EntryFile, Operator, operator_folders, read_operators
from ascendgen.importer.msopgen import import_json

# C++ nests each `else if` in the one before, and entries chain hundreds of them.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))


class Outcome(NamedTuple):
    """`stem` and `text` are those of the spec, if there is one. A stem may start with folders."""

    source: str
    findings: Sequence[Finding]
    stem: str = ""
    text: str = ""


def _folders(paths: Iterable[Path], files: Files) -> list[Path]:
    folders = []
    for path in paths:
        if not (found := operator_folders(path, files)):
            raise SetupError(f"{path} is no operator folder: there is no op_kernel/ in it or below it")
        folders += found
    return list(dict.fromkeys(folders))


def audit_all(paths: Sequence[Path], include_folders: Sequence[Path]) -> tuple[int, list[Finding]]:
    """The number of entries, and what is wrong with them."""
    files = Files(include_folders)
    findings: list[Finding] = []
    operators: list[Operator] = []
    for folder in _folders(paths, files):
        try:
            operators += read_operators(folder, files)
        except Unreadable as error:
            findings += error.findings
    for operator in operators:
        findings += audit(operator)
    count = sum(len(operator.entries) for operator in operators)
    return count, list(dict.fromkeys([*findings, *shared_guards(operators)]))


class _Stems:
    """Gives each spec a path of its own. `gen` names an operator's folder after its first spec."""

    def __init__(self, root: Path | None, folders: Sequence[Path]) -> None:
        self._root = root and root.resolve()
        for folder in folders:
            if self._root and self._root not in folder.parents:
                raise SetupError(f"{display_path(folder)} is not below --root {root}")
        self._taken: set[str] = set()
        self._reserved = {self._category(folder) + folder.name for folder in folders}

    def _category(self, folder: Path) -> str:
        return "".join(f"{part}/" for part in folder.parent.relative_to(self._root).parts) if self._root else ""

    def of_entries(self, entries: Sequence[EntryFile], is_alone: bool) -> Iterator[str]:
        """`is_alone` says that their folder holds no other operator."""
        folder = entries[0].operator.folder
        for entry in entries:
            path = entry.source.path
            is_folders = entry is entries[0] and (path.stem == folder.name or is_alone)
            is_folders &= bool(self._root) or path.stem.startswith(folder.name)
            yield self.take(self._category(folder) + (folder.name if is_folders else path.stem), path, is_folders)

    def take(self, stem: str, source: Path, may_be_reserved: bool = True) -> str:
        """A stem that is taken gains the names of the source's folders."""
        own = ("op_kernel", stem.rpartition("/")[2])
        folders = [folder for folder in reversed(source.parent.parts[1:]) if folder not in own]
        while stem in self._taken or (self._root and stem in self._reserved and not may_be_reserved):
            stem += f"_{folders.pop(0) if folders else len(self._taken)}"
        self._taken.add(stem)
        return stem


def import_all(
    paths: Sequence[Path], include_folders: Sequence[Path], specs: Path, root: Path | None = None
) -> Iterator[Outcome]:
    """`specs` is where they will be saved. With `root`, each lies below it as its operator does below `root`."""
    files = Files(include_folders)
    folders = _folders(filter(Path.is_dir, paths), files)
    stems = _Stems(root, folders)
    for path in [*(path.resolve() for path in paths if path.is_file()), *folders]:
        try:
            if path.is_file():
                for stem, imported in import_json(path, files).items():
                    yield Outcome(display_path(path), imported.notes, stems.take(stem, path), imported.text)
            else:
                operators = read_operators(path, files)
                for operator in operators:
                    yield from _import_operator(operator, stems, len(operators) == 1, specs)
        except Unreadable as error:
            yield Outcome(display_path(path), error.findings)


def _import_operator(operator: Operator, stems: _Stems, is_alone: bool, specs: Path) -> Iterator[Outcome]:
    def rank(entry: EntryFile) -> tuple[int, bool]:
        return entry.relative_path.count("/"), entry.source.path.stem != operator.folder.name

    parts: dict[EntryFile, Part] = {}
    for entry, draft in draft_entries(sorted(operator.entries, key=rank)).items():
        if isinstance(draft, Part):
            parts[entry] = draft
        else:
            yield Outcome(display_path(entry.source.path), draft.findings)
    if parts:
        named = list(stems.of_entries(list(parts), is_alone))
        origin = Path(os.path.relpath(operator.folder, (specs / named[0]).parent.resolve())).as_posix()
        finished = finish(parts, [f"{PurePosixPath(stem).name}.yaml" for stem in named], origin)
        for entry, stem, imported in zip(parts, named, finished, strict=True):
            yield Outcome(display_path(entry.source.path), imported.notes, stem, imported.text)
