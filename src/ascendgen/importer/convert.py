"""Writes the spec of an existing entry point, and proves it before handing it over."""

from __future__ import annotations

import textwrap
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.errors import Finding, SpecError
from ascendgen.emit.operator import plan, render_plan
from ascendgen.emit.renderer import Renderer
from ascendgen.importer.cpp.files import SourceFile
from ascendgen.importer.def_reader import read_definitions
from ascendgen.importer.definition import Unreadable
from ascendgen.importer.draft import kept
from ascendgen.importer.draft.document import Document, commented, strings, to_yaml
from ascendgen.importer.draft.entry import Caution, Draft, Subject
from ascendgen.importer.folder import EntryFile
from ascendgen.spec import parse_spec

_RENDERER = Renderer()


class Imported(NamedTuple):
    text: str
    notes: list[Finding]  # each thing that is kept as C++, changed or left out


def import_entry(entry: EntryFile) -> Imported:
    """Raises `Unreadable` if no valid spec has the entry's signature and keys."""
    subject, caution = Subject(entry), Caution()
    steps = [step for step in Caution._fields if step != "dtypes" or any(h.bindings for h in subject.headers)]
    while True:
        try:
            return _finish(subject, Draft(subject, caution))
        except SpecError as error:
            reason = error.findings[0].message
            if not steps:
                raise Unreadable(subject.view.position, f"no valid spec describes this entry: {reason}") from error
            caution = caution._replace(**{steps.pop(0): reason})


def _finish(subject: Subject, draft: Draft) -> Imported:
    entry, document, notes = subject.entry, draft.document, draft.notes
    planned = plan(parse_spec(to_yaml(document), None))
    if "params" in document and {variant.key for variant in planned.table.variants} != subject.keys:
        raise SpecError.at(subject.view.position, "its keys would change")
    files = render_plan(planned, _RENDERER)
    definition = next(path for path in files if path.endswith("_def.cpp"))
    keep = [path for path in files if not path.startswith("op_kernel/") and path != definition]
    if reason := _check_definition(subject, SourceFile(Path(definition), files[definition]), notes):
        notes.append(Finding(subject.definition.position, f"the definition stays yours: {reason}", severity="note"))
        keep.append(definition)
    if any("\ufffd" in text for text in strings(document)):
        notes.append(Finding(entry.source.position(), "text that is not UTF-8 became `\ufffd`", severity="note"))
    origin = f"{entry.operator.folder.name}/op_kernel/{entry.relative_path}"
    return with_notes(
        document | {"keep": keep}, f"Imported from {origin}, less the comments at the top of its files.", notes
    )


def _check_definition(subject: Subject, source: SourceFile, notes: list[Finding]) -> str | None:
    """Why the generated definition cannot replace the operator's. If it can, notes what it changes."""
    original, operator = subject.definition, subject.entry.operator
    if len(operator.entries) > 1:
        return "the operator has several entries"
    if original.path != operator.folder / source.path:
        return f"it is not in {source.path}"
    generated = read_definitions(operator.files, source)[0]
    reason = min(kept.losses(original, generated), default=None)
    if not reason and (changes := kept.minor_changes(original, generated)):
        notes.append(Finding(original.position, f"the generated definition has {'; '.join(changes)}", severity="note"))
    return reason


def with_notes(document: Document, origin: str, notes: list[Finding]) -> Imported:
    """The notes also head the spec, where its reviewer sees them."""
    places: dict[tuple[str, str], list[str]] = {}
    for note in dict.fromkeys(notes):
        places.setdefault((Path(note.position.path).name, note.message), []).append(str(note.position.line))
    lines = textwrap.wrap(origin, 116)
    for (name, message), numbers in places.items():
        lines += textwrap.wrap(f"- {name}:{','.join(numbers)}: {message}", 116, subsequent_indent="  ")
    return Imported(to_yaml(commented(lines) | document), list(dict.fromkeys(notes)))
