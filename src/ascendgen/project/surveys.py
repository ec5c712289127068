"""Comparing a whole output folder with the specs that a command names."""

from __future__ import annotations

import functools
import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ascendgen.base.errors import Finding, FindingsError, Position
from ascendgen.emit.operator import render_project
from ascendgen.project import manifest, origins, selection
from ascendgen.project.files import read_normalised
from ascendgen.project.merges import read_manifest
from ascendgen.project.parallel import map_on_all_cores
from ascendgen.project.selection import SpecFile
from ascendgen.project.settings import Settings
from ascendgen.project.updates import Update, apply_updates, compare, plan_update
from ascendgen.spec import load_spec
from ascendgen.spec.model import Spec


class Survey(NamedTuple):
    """`findings` are those of the specs themselves. A spec with an error has no update."""

    out: Path
    spec_count: int
    updates: Sequence[Update]
    findings: Sequence[Finding]
    origins: Mapping[str, str]

    @property
    def failed(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)

    def apply(self) -> None:
        apply_updates(self.updates)
        origins.remember(self.out, self.origins)

    def unstaged(self) -> Iterator[Finding]:
        """Generated files that the next commit would lack, or have otherwise. A folder that git ignores has none."""
        from ascendgen.project import git

        staged = set(git.names(self.out, "--cached")) - set(git.names(self.out, "--modified"))
        ignored = set(git.names(self.out, "--others", "--ignored", "--exclude-standard"))
        for update in self.updates:
            paths = [posixpath.join(update.folder, path) for path in (*sorted(update.recorded), manifest.NAME)]
            for path in [] if ignored.issuperset(paths) or not update.file_count else paths:
                if path not in staged:
                    hint = f"run `git add {'--force ' * (path in ignored)}{self.out / path}`"
                    yield Finding(Position(str(self.out / path)), "this generated file is not staged", hint)


def survey(paths: Sequence[Path], settings: Settings) -> Survey:
    """Renders the specs in memory, and compares the result with the output folder."""
    specs = selection.find_specs(paths, settings, allow_none=True)
    orphans = selection.orphans(paths, settings, specs)
    if not specs and not orphans:
        raise selection.no_specs(paths, settings)
    results = map_on_all_cores(functools.partial(_survey_one, settings), specs)
    planned = {spec_file: update for spec_file, (update, _) in zip(specs, results, strict=True) if update}
    # The specs of an operator's entries all give the same update. The one that names the folder stands for them.
    owners = {
        update.folder: file
        for file, update in sorted(planned.items(), key=lambda each: each[0].folder == each[1].folder)
    }
    planned = {spec_file: update for spec_file, update in planned.items() if owners[update.folder] == spec_file}
    findings = list(dict.fromkeys(finding for _, findings in results for finding in findings))
    findings += _beside_originals(planned, settings)

    claims = _Claims(paths, settings, planned)
    updates = [claims.replacing(spec_file, update) for spec_file, update in planned.items()]
    updates += [claims.removing(compare(settings, folder, {})) for folder in orphans]
    found = Survey(settings.out, len(specs), updates, findings, claims.origins_afterwards(orphans))
    return found if found.failed else found._replace(updates=[*updates, *_project_update(updates, settings)])


def _survey_one(settings: Settings, spec_file: SpecFile) -> tuple[Update | None, Sequence[Finding]]:
    try:
        spec = load_spec(spec_file.path)
        update = plan_update(spec, spec_file.folder, settings)
        return update, [*spec.warnings, *_misnamed_folder(spec, update.folder, settings)]
    except FindingsError as error:
        return None, error.findings


def _misnamed_folder(spec: Spec, folder: str, settings: Settings) -> Iterator[Finding]:
    name = posixpath.basename(folder)
    is_as_imported = spec.origin is not None and spec.origin.name == name  # its kept files have that name
    if name != spec.name and not is_as_imported and settings.output.form == "ops" and spec.backend == "ascendc":
        message = f"the vendor's build selects an operator by its folder, and `{spec.name}` is generated into `{name}`"
        yield Finding(spec.position("name"), message, f"rename the spec to `{spec.name}.yaml`", "warning")


def _beside_originals(planned: Mapping[SpecFile, Update], settings: Settings) -> Iterator[Finding]:
    """New folders whose operators the output already has, written by hand, in some category."""
    out = settings.out
    new = {
        file: update.folder
        for file, update in planned.items()
        if update.is_first and not (out / update.folder).exists()
    }
    if not new:
        return
    kernels = [path for depth in ("*/*", "*/*/*") for path in sorted(out.glob(f"{depth}/op_kernel"))]
    originals = {path.parent.name: path.parent for path in kernels[::-1] if not (path.parent / manifest.NAME).exists()}
    for spec_file, folder in new.items():
        if original := originals.get(posixpath.basename(folder)):
            message = f"this makes a new folder {out / folder}, although there is {original}"
            hint = f"to generate into that one, move the spec to `{original.relative_to(out).as_posix()}.yaml`"
            yield Finding(Position(str(spec_file.path)), message, f"{hint} in its folder of specs", "warning")


class _Claims:
    """Which folders of the output are known to belong to the specs that the command names."""

    def __init__(self, paths: Sequence[Path], settings: Settings, planned: Mapping[SpecFile, Update]) -> None:
        self._settings = settings
        self._planned = planned
        self._origins = origins.recall(settings.out)
        self._mirrors = [mirror.specs.resolve() for mirror in selection.mirrors(paths, settings)]
        self._marks = {mark for update in planned.values() for mark in update.marks}
        is_the_projects = settings.out_is_the_projects and all(
            folder.is_relative_to(settings.specs.resolve()) for folder in self._mirrors
        )
        was_here = any(not update.is_first and not update.displaces for update in planned.values())
        self._mirrors_output = bool(self._mirrors) and (is_the_projects or was_here)

    def replacing(self, spec_file: SpecFile, update: Update) -> Update:
        """Another operator in a spec's folder is fine if that spec made it, and has been renamed since."""
        if not update.displaces:
            return update
        origin = self._origins.get(update.folder)
        if origin and os.path.exists(origin):
            is_renamed = spec_file.path.samefile(origin)
        else:
            is_renamed = self._mirrors_output or selection.is_the_projects(spec_file, self._settings)
        message = f"this folder holds another operator than that of {spec_file.path}, and `gen` would replace it"
        hint = "rename one of the two spec files, give each its own --out, or pass --force to replace it"
        return update if is_renamed else _with_conflict(update, message, hint)

    def removing(self, removal: Update) -> Update:
        """Specs that were never generated here say nothing about what is here, unless they make the same operator."""
        origin = self._origins.get(removal.folder)
        was_deleted = origin is not None and any(Path(origin).is_relative_to(folder) for folder in self._mirrors)
        if self._mirrors_output or was_deleted or any(change.path in self._marks for change in removal.changes):
            return removal
        message = "this folder was generated from other specs than those named, and `gen` would remove it"
        hint = "name all the folders of specs in one command, give each its own --out, or pass --force to remove it"
        return _with_conflict(removal, message, hint)

    def origins_afterwards(self, removed: Sequence[str]) -> dict[str, str]:
        gone = {*removed, *(update.folder for update in self._planned.values())}
        real_folder = functools.cache(os.path.realpath)
        return {folder: origin for folder, origin in self._origins.items() if folder not in gone} | {
            update.folder: os.path.join(real_folder(spec_file.path.parent), spec_file.path.name)
            for spec_file, update in self._planned.items()
        }


def _with_conflict(update: Update, message: str, hint: str) -> Update:
    conflict = Finding(Position(str(update.out / update.folder / manifest.NAME)), message, hint)
    return update._replace(conflicts=[*update.conflicts, conflict])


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
    update = compare(settings, "", files, notes=now)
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
    recorded = read_normalised(out / folder, manifest.NAME)
    try:
        return read_manifest(recorded, out / folder / manifest.NAME)[0].notes if recorded else {}
    except FindingsError:
        return {}  # reported when that folder is compared
