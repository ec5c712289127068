"""Auditing and importing all that a command names. One operator that cannot be read does not stop the others."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.errors import Finding, SetupError
from ascendgen.importer.audit import audit, shared_guards
from ascendgen.importer.convert import Imported, import_entry
from ascendgen.importer.cpp.files import Files, display_path
from ascendgen.importer.definition import Unreadable
from ascendgen.importer.folder import EntryFile, Operator, operator_folders, read_operators
from ascendgen.importer.msopgen import import_json

# C++ nests each `else if` in the one before, and entries chain hundreds of them.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 10_000))


class Outcome(NamedTuple):
    """`stem` and `text` are those of the spec, if there is one."""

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


def _stem(entry: EntryFile) -> str:
    """An operator's only spec is named after its folder, so that `gen --out` can write into that folder."""
    stem, folder = entry.source.path.stem, entry.operator.folder.name
    return folder if len(entry.operator.entries) == 1 and stem.startswith(folder) else stem


def import_all(paths: Sequence[Path], include_folders: Sequence[Path]) -> Iterator[Outcome]:
    files, stems = Files(include_folders), set[str]()

    def outcome(source: Path, stem: str, imported: Imported) -> Outcome:
        """A stem that is taken gains the names of the source's folders."""
        folders = [folder for folder in reversed(source.parent.parts[1:]) if folder not in ("op_kernel", stem)]
        while stem in stems:
            stem += f"_{folders.pop(0) if folders else len(stems)}"
        stems.add(stem)
        return Outcome(display_path(source), imported.notes, stem, imported.text)

    def convert(entry: EntryFile) -> Outcome:
        try:
            return outcome(entry.source.path, _stem(entry), import_entry(entry))
        except Unreadable as error:
            return Outcome(display_path(entry.source.path), error.findings)

    for path in [*(path.resolve() for path in paths if path.is_file()), *_folders(filter(Path.is_dir, paths), files)]:
        try:
            if path.is_file():
                yield from (outcome(path, stem, imported) for stem, imported in import_json(path, files).items())
            else:
                entries = [entry for operator in read_operators(path, files) for entry in operator.entries]
                yield from map(convert, sorted(entries, key=lambda entry: entry.relative_path.count("/")))
        except Unreadable as error:
            yield Outcome(display_path(path), error.findings)
