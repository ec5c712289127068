"""What it takes to bring generated folders up to date. `diff` prints it and `gen` does it, so they agree."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ascendgen.base.errors import Finding, FindingsError, Position
from ascendgen.emit.operator import render, render_project
from ascendgen.project import manifest, selection
from ascendgen.project.files import remove, write_atomically
from ascendgen.project.manifest import Manifest
from ascendgen.project.parallel import map_on_all_cores
from ascendgen.project.selection import SpecFile
from ascendgen.project.settings import Settings
from ascendgen.spec import load_spec
from ascendgen.spec.model import Spec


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

    @property
    def is_first(self) -> bool:
        return self.manifest is not None and self.manifest.old is None

    def path(self, change: Change) -> Path:
        return self.out / self.folder / change.path


class Survey(NamedTuple):
    """`findings` are those of the specs themselves. A spec with an error has no update."""

    spec_count: int
    updates: Sequence[Update]
    findings: Sequence[Finding]

    @property
    def failed(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)


def survey(paths: Sequence[Path], settings: Settings) -> Survey:
    """Renders the specs in memory, and compares the result with the output folder."""
    specs = selection.find_specs(paths, settings, allow_none=True)
    orphans = selection.orphans(paths, settings, specs)
    if not specs and not orphans:
        raise selection.no_specs(paths, settings)
    results = map_on_all_cores(functools.partial(_survey_one, settings), specs)
    updates = [update for update, _ in results if update]
    removals = [_compare(settings.out, folder, {}, frozenset()) for folder in orphans]
    if updates and all(update.is_first for update in updates) and (paths or not settings.out_is_the_projects):
        made = {change.path for update in updates for change in update.changes if change.path.startswith("op_kernel/")}
        removals = [_unless_renamed(removal, made) for removal in removals]
    found = Survey(len(specs), updates + removals, [finding for _, findings in results for finding in findings])
    if found.failed:
        return found
    return found._replace(updates=[*found.updates, *_project_update(found.updates, settings)])


def _project_update(updates: Sequence[Update], settings: Settings) -> Iterator[Update]:
    """The files of the output folder itself, which also serve the operators there that this run leaves alone."""
    out, output = settings.out, settings.output
    before = _notes(out, "")
    if output.form == "ops" and not output.shares_runtime and not (out / manifest.NAME).exists():
        return
    others = sorted(set(selection.generated_folders(out, PurePosixPath())) - {update.folder for update in updates})
    notes = {folder: _notes(out, folder) for folder in others} | {u.folder: u.notes for u in updates if u.file_count}
    operators = {folder: note["operator"] for folder, note in notes.items() if "operator" in note}
    files = render_project(operators, settings.renderer, output) if notes else {}
    now = {"runtime": "shared"} if output.shares_runtime else {}
    now |= {} if output.form == "ops" else {"form": output.form, "package": output.package}
    update = _compare(out, "", {path: text.encode() for path, text in files.items()}, frozenset(), notes=now)
    conflicts = [*update.conflicts, *_namesakes(out, operators)]
    if others and (before.items() - now.items() or before.get("form") != now.get("form")):
        message = f"this folder also holds `{others[0]}`, which was generated with another form, package or runtime"
        hint = "name all its specs in one command, or give this form its own --out"
        conflicts.append(Finding(Position(str(out)), message, hint))
    yield update._replace(conflicts=conflicts)


def _namesakes(out: Path, operators: Mapping[str, str]) -> Iterator[Finding]:
    first: dict[str, str] = {}
    for folder, name in sorted(operators.items()):
        if first.setdefault(name, folder) != folder:
            message = f"`{first[name]}` and `{folder}` would both be the operator `{name}` of one package"
            yield Finding(Position(str(out)), message, "name only one of their specs, or change its `op`")


def _notes(out: Path, folder: str) -> Mapping[str, str]:
    recorded = _read(os.path.join(out, folder), manifest.NAME)
    try:
        return manifest.decode(recorded, out / folder / manifest.NAME).notes if recorded else {}
    except FindingsError:
        return {}  # reported when that folder is compared


def _unless_renamed(removal: Update, made: set[str]) -> Update:
    """Specs that were never generated here say nothing about what is here, unless they make the same operator."""
    if any(change.path in made for change in removal.changes):
        return removal
    message = "this folder was generated from other specs than those named, and `gen` would remove it"
    hint = "name all the folders of specs in one command, give each its own --out, or pass --force to remove it"
    conflict = Finding(Position(str(removal.out / removal.folder / manifest.NAME)), message, hint)
    return removal._replace(conflicts=[*removal.conflicts, conflict])


def _survey_one(settings: Settings, spec_file: SpecFile) -> tuple[Update | None, Sequence[Finding]]:
    try:
        spec = load_spec(spec_file.path)
        return plan_update(spec, spec_file.folder, settings), spec.warnings
    except FindingsError as error:
        return None, error.findings


def plan_update(spec: Spec, folder: str, settings: Settings) -> Update:
    """Reads, and writes nothing. Raises SpecError."""
    files = {path: text.encode() for path, text in render(spec, settings.renderer, settings.output, folder).items()}
    sources = spec.sources.resolve() if spec.sources else None
    among_sources = sources is not None and sources == (settings.out / folder).resolve()
    notes = {} if settings.output.form == "ops" else {"operator": spec.name}
    return _compare(settings.out, folder, files, frozenset(spec.keep), among_sources, notes)


def _compare(
    out: Path,
    folder: str,
    files: Mapping[str, bytes],
    kept: frozenset[str],
    among_sources: bool = False,
    notes: Mapping[str, str] = {},
) -> Update:
    root = os.path.join(out, folder)
    recorded = _read(root, manifest.NAME)
    conflicts: list[Finding] = []
    known = Manifest({}, {})
    try:
        known = known if recorded is None else manifest.decode(recorded, Path(root, manifest.NAME))
    except FindingsError as error:
        conflicts += error.findings

    listed = {*known.files, *known.replaced} - kept
    changes, owned = [], {}
    for path in sorted({*files, *listed}):
        old, new = _read(root, path), files.get(path)
        if among_sources and path not in listed and old not in (None, new):
            continue  # a hand-written file wins over a generated one
        if new is not None:
            owned[path] = manifest.digest(new)
        if old != new:
            changes.append(Change(path, old, new))
            if old is not None and not known.vouches_for(path, old):
                conflicts.append(_conflict(Path(root, path), changes[-1], path in listed))
    record = Manifest(owned, {}, notes).encode() if files else None
    stale = Change(manifest.NAME, recorded, record) if recorded != record else None
    return Update(out, folder, len(owned), changes, stale, conflicts, notes)


def _read(root: str, path: str) -> bytes | None:
    """With LF line ends, since git may have checked the file out with CRLF."""
    try:
        with open(os.path.join(root, path), "rb", buffering=0) as file:
            return file.read().replace(b"\r\n", b"\n")
    except FileNotFoundError:
        return None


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
