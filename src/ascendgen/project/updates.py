"""What it takes to bring generated folders up to date. `diff` prints it and `gen` does it, so they agree."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.errors import Finding, FindingsError, Position
from ascendgen.emit.renderer import NOTICE
from ascendgen.project import manifest, merges
from ascendgen.project.entries import operator_folder, render_operator
from ascendgen.project.files import read_normalised, remove, write_atomically
from ascendgen.project.formatting import is_reformatted
from ascendgen.project.manifest import Manifest
from ascendgen.project.parallel import map_on_all_cores
from ascendgen.project.settings import Settings
from ascendgen.spec.model import Spec

_NO_MANIFEST: tuple[Manifest, Collection[str]] = (Manifest({}, {}), ())


class Change(NamedTuple):
    """`old` is None for a file that is missing, and `new` for one that is left over."""

    path: str
    old: bytes | None
    new: bytes | None


class Update(NamedTuple):
    """`conflicts` are the changes that would lose someone's work. A manifest that is up to date is None."""

    out: Path
    folder: str
    file_count: int
    changes: Sequence[Change]
    manifest: Change | None
    conflicts: Sequence[Finding]
    notes: Mapping[str, str] = {}
    recorded: Collection[str] = ()  # the files of the manifest that is there
    marks: Collection[str] = ()  # the files that are named after the operator, and so tell it from another

    @property
    def displaces(self) -> bool:
        """Whether the folder holds another operator."""
        return bool(self.recorded and self.marks) and not any(mark in self.recorded for mark in self.marks)

    @property
    def is_first(self) -> bool:
        return self.manifest is not None and self.manifest.old is None

    def path(self, change: Change) -> Path:
        return self.out / self.folder / change.path


def plan_update(spec: Spec, folder: str, settings: Settings, unsaved: Sequence[Spec] = ()) -> Update:
    """For the operator's whole folder, which `unsaved` specs may share. Reads, and writes nothing. Raises SpecError."""
    folder = operator_folder(spec, folder, settings)
    files, kept = render_operator(spec, folder, settings, unsaved)
    among_sources = spec.sources is not None and spec.sources.resolve() == (settings.out / folder).resolve()
    notes = {} if settings.output.form == "ops" else {"operator": spec.name}
    update = compare(settings, folder, files, kept, among_sources, notes)
    marks = [path for path in (*files, *kept) if posixpath.basename(path).startswith(spec.name)]
    return update._replace(marks=[path for path in marks if "/ascendgen/" not in path])


def compare(
    settings: Settings,
    folder: str,
    files: Mapping[str, str],
    kept: Collection[str] = (),
    among_sources: bool = False,
    notes: Mapping[str, str] = {},
) -> Update:
    """What it takes for `folder` to hold `files`, and none that were generated before."""
    root = os.path.join(settings.out, folder)
    recorded = read_normalised(root, manifest.NAME)
    conflicts: list[Finding] = []
    known, disputed = _NO_MANIFEST
    try:
        known, disputed = (
            merges.read_manifest(recorded, Path(root, manifest.NAME)) if recorded is not None else _NO_MANIFEST
        )
    except FindingsError as error:
        conflicts += error.findings
    is_unreadable = bool(conflicts)  # which says all that there is to say about the folder

    listed = {*known.files, *known.replaced}
    changes, owned, adopted = [], {}, set(known.adopted)
    for path in sorted({*files, *listed.difference(kept)}):
        old, new = read_normalised(root, path), files[path].encode() if path in files else None
        if old and new and old != new and is_reformatted(path, old, new, settings.banner):
            old = new
        if among_sources and path not in listed and old not in (None, new):
            continue  # a hand-written file wins over a generated one
        if new is not None:
            owned[path] = manifest.digest(new)
        if old != new:
            changes.append(Change(path, old, new))
        if old is None or old == new or is_unreadable:
            continue
        is_ours = path in listed or NOTICE.encode() in old
        if not is_ours:
            adopted.add(path)
        if new is None and path in adopted:
            conflicts.append(_adopted(Path(root), path))
        elif not known.vouches_for(path, old) and not (
            is_ours and merges.is_left_by_merge(Path(root, path), old, path in disputed)
        ):
            conflicts.append(_conflict(Path(root, path), changes[-1], path in listed))

    record = Manifest(owned, {}, notes, sorted(adopted & owned.keys()), settings.banner).encode() if files else None
    is_current = recorded == record or (recorded and record and is_reformatted(manifest.NAME, recorded, record, ""))
    stale = None if is_current else Change(manifest.NAME, recorded, record)
    return Update(settings.out, folder, len(owned), changes, stale, conflicts, notes, listed)


def _adopted(root: Path, path: str) -> Finding:
    message = "this file was here before ascendgen, and `gen` would remove it"
    hint = f"`ascendgen release {root}` leaves the operator's files to you, and --force removes them"
    return Finding(Position(str(root / path)), message, hint)


def _conflict(path: Path, change: Change, is_listed: bool) -> Finding:
    verb = "remove" if change.new is None else "overwrite"
    if not is_listed:
        hint = f"list `{change.path}` under `keep` in the spec, move it away, or pass --force to overwrite it"
        return Finding(Position(str(path)), "this file is not one that ascendgen generated, so it is left alone", hint)
    hint = f"move the edit into the spec, list `{change.path}` under `keep`, or pass --force to {verb} the file"
    return Finding(Position(str(path)), f"this generated file was edited by hand, and `gen` would {verb} it", hint)


def apply_updates(updates: Sequence[Update]) -> None:
    """Writes, conflicts or not."""
    stale = [update for update in updates if update.changes or update.manifest]
    map_on_all_cores(_apply, [update for update in stale if update.file_count])
    for orphan in [update for update in stale if not update.file_count]:
        _apply(orphan)  # one at a time, since this removes folders that operators share


def _apply(update: Update) -> None:
    for change in _in_safe_order(update):
        if change.new is None:
            remove(update.path(change), up_to=update.out)
        else:
            write_atomically(os.path.join(update.out, update.folder, change.path), change.new)


def _in_safe_order(update: Update) -> Iterator[Change]:
    """After each step, the manifest on disk vouches for every generated file on disk."""
    replaced = {change.path: manifest.digest(change.old) for change in update.changes if change.old is not None}
    record = update.manifest
    if record and record.new and replaced:
        yield record._replace(new=manifest.decode(record.new, update.path(record))._replace(replaced=replaced).encode())
    elif record and record.new:
        yield record
        record = None
    yield from update.changes
    if record:
        yield record
