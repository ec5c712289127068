"""Writes the specs of an existing operator's entry points, and proves them before handing them over."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.errors import Finding, SpecError
from ascendgen.emit.operator import plan, render_plan
from ascendgen.importer.adoption import RENDERER, Part, adopt
from ascendgen.importer.definition import Unreadable
from ascendgen.importer.draft.document import Document, commented, strings, to_yaml
from ascendgen.importer.draft.entry import Caution, Draft, Subject
from ascendgen.importer.folder import EntryFile
from ascendgen.spec import parse_spec

_LAST_KEYS = ("definition", "build", "binaries", "entries", "origin", "keep")


class Imported(NamedTuple):
    text: str
    notes: list[Finding]  # each thing that is kept as C++, changed or left out


def draft_entries(entries: list[EntryFile]) -> dict[EntryFile, Part | Unreadable]:
    """Of one operator. A header that several of them would generate is borrowed by all."""
    drafts = {entry: _draft(entry, Caution()) for entry in entries}
    headers = {
        entry: {path for path in part.files if path.startswith("op_kernel/")}
        for entry, part in drafts.items()
        if isinstance(part, Part)
    }
    for entry, own in headers.items():
        if any(other is not entry and not own.isdisjoint(theirs) for other, theirs in headers.items()):
            drafts[entry] = _draft(entry, Caution(header="another entry of the operator uses it too"))
    return drafts


def _draft(entry: EntryFile, caution: Caution) -> Part | Unreadable:
    """`Unreadable` if no valid spec has the entry's signature and keys."""
    try:
        subject = Subject(entry)
        if subject.twin:
            caution = caution._replace(header="`#if` chooses between two entry functions")
        binds = any(header.bindings for header in subject.headers)
        steps = [step for step, taken in caution._asdict().items() if not taken and (step != "dtypes" or binds)]
        while True:
            try:
                return _proved(subject, Draft(subject, caution))
            except SpecError as error:
                reason = error.findings[0].message
                if not steps:
                    return Unreadable(subject.view.position, f"no valid spec describes this entry: {reason}")
                caution = caution._replace(**{steps.pop(0): reason})
    except Unreadable as error:
        return error


def _proved(subject: Subject, draft: Draft) -> Part:
    document, notes = draft.document, draft.notes
    spec = parse_spec(to_yaml(document), None)
    planned = plan(spec)
    if "params" in document and {variant.key for variant in planned.table.variants} != subject.keys:
        raise SpecError.at(subject.view.position, "its keys would change")
    if any("\ufffd" in text for text in strings(document)):
        notes.append(
            Finding(subject.entry.source.position(), "text that is not UTF-8 became `\ufffd`", severity="note")
        )
    return Part(document, spec, list(render_plan(planned, RENDERER)), notes)


def finish(parts: Mapping[EntryFile, Part], names: list[str], origin: str) -> list[Imported]:
    """`names` are those of the specs' files, and `origin` leads from their folder to the operator's."""
    for part in parts.values():
        part.document.update({"entries": names} if len(names) > 1 else {}, origin=origin)
    adopt(next(iter(parts)).operator, list(parts.values()))
    imported = []
    for entry, (document, _, _, notes) in parts.items():
        last: Document = {key: document.pop(key) for key in _LAST_KEYS if key in document}
        source = f"{entry.operator.folder.name}/op_kernel/{entry.relative_path}"
        heading = f"Imported from {source}, less the comments at the top of its files."
        imported.append(with_notes({**document, **last}, heading, notes))
    return imported


def with_notes(document: Document, origin: str, notes: list[Finding]) -> Imported:
    """The notes also head the spec, where its reviewer sees them."""
    places: dict[tuple[str, str], list[str]] = {}
    for note in dict.fromkeys(notes):
        places.setdefault((Path(note.position.path).name, note.message), []).append(str(note.position.line))
    lines = textwrap.wrap(origin, 116)
    for (name, message), numbers in places.items():
        lines += textwrap.wrap(f"- {name}:{','.join(dict.fromkeys(numbers))}: {message}", 116, subsequent_indent="  ")
    return Imported(to_yaml(commented(lines) | document), list(dict.fromkeys(notes)))
