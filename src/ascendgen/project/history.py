"""Specs as they were at an earlier git revision, and what has changed since."""

from __future__ import annotations

import functools
import io
import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.errors import Finding, FindingsError, SetupError
from ascendgen.emit.operator import plan, render_plan
from ascendgen.project import selection
from ascendgen.project.parallel import map_on_all_cores
from ascendgen.project.selection import SpecFile
from ascendgen.project.settings import Settings
from ascendgen.project.updates import Change
from ascendgen.spec import parse_spec
from ascendgen.variants.releases import Difference, Release, compare, summarise


class Revised(NamedTuple):
    """One operator that differs. `changes` are to its generated text, with paths as they are shown."""

    op: str
    spec: str
    differences: Sequence[Difference]
    changes: Sequence[Change]


class _Version(NamedTuple):
    spec_file: SpecFile
    release: Release
    files: dict[str, str]


def revisions(paths: Sequence[Path], settings: Settings, ref: str) -> tuple[list[Revised], list[Finding]]:
    """The operators that differ between `ref` and the working tree, and a finding for each that cannot be compared."""
    specs = selection.find_specs(paths, settings, allow_none=True)
    now = {spec_file.folder: (spec_file, spec_file.path.read_bytes()) for spec_file in specs}
    then = {spec_file.folder: (spec_file, data) for spec_file, data in _earlier_specs(paths, settings, specs, ref)}
    if not now and not then:
        raise selection.no_specs(paths, settings)
    same = {folder for folder in now.keys() & then.keys() if now[folder][1] == then[folder][1]}

    new, errors = _versions([source for folder, source in now.items() if folder not in same], settings)
    if errors:
        return [], [finding for findings in errors.values() for finding in findings]
    old, errors = _versions([source for folder, source in then.items() if folder not in same], settings)
    new = [version for version in new if version.spec_file.folder not in errors]
    revised = [_revised(before, after, settings) for before, after in _pairs(old, new)]
    warnings = [
        Finding(first.position, f"not compared, since at {ref} it had an error: {first.message}", severity="warning")
        for first, *_ in errors.values()
    ]
    return [each for each in revised if each.differences or each.changes], warnings


def _versions(
    sources: Sequence[tuple[SpecFile, bytes]], settings: Settings
) -> tuple[list[_Version], dict[str, list[Finding]]]:
    """Those that can be generated, and the errors of the others, by output folder."""
    versions, errors = [], {}
    results = map_on_all_cores(functools.partial(_version, settings), sources)
    for (spec_file, _), result in zip(sources, results, strict=True):
        if isinstance(result, _Version):
            versions.append(result)
        else:
            errors[spec_file.folder] = result
    return versions, errors


def _version(settings: Settings, source: tuple[SpecFile, bytes]) -> _Version | list[Finding]:
    spec_file, data = source
    try:
        planned = plan(parse_spec(data, spec_file.path))
        files = render_plan(planned, settings.renderer, settings.output, spec_file.folder)
        return _Version(spec_file, summarise(planned.table, files), files)
    except FindingsError as error:
        return list(error.findings)


def _pairs(old: Sequence[_Version], new: Sequence[_Version]) -> Iterator[tuple[_Version | None, _Version | None]]:
    """By output folder, and then, for a spec that was moved or renamed, by operator type."""
    unmatched = {version.spec_file.folder: version for version in old}
    pairs = [(unmatched.pop(version.spec_file.folder, None), version) for version in new]
    by_op: dict[str, list[_Version]] = {}
    for version in unmatched.values():
        by_op.setdefault(version.release.op, []).append(version)
    for before, after in pairs:
        moved = by_op.get(after.release.op)
        yield before or (moved.pop(0) if moved else None), after
    yield from ((version, None) for versions in by_op.values() for version in versions)


def _revised(before: _Version | None, after: _Version | None, settings: Settings) -> Revised:
    latest = after or before
    assert latest is not None
    old, new = ({p: text.encode() for p, text in side.files.items()} if side else {} for side in (before, after))
    folder = settings.out / latest.spec_file.folder
    changes = [
        Change((folder / path).as_posix(), old.get(path), new.get(path))
        for path in sorted({*old, *new})
        if old.get(path) != new.get(path)
    ]
    differences = compare(before.release if before else None, after.release if after else None)
    return Revised(latest.release.op, str(latest.spec_file.path), differences, changes)


def _earlier_specs(
    paths: Sequence[Path], settings: Settings, specs: Sequence[SpecFile], ref: str
) -> Iterator[tuple[SpecFile, bytes]]:
    for mirror in selection.mirrors(paths, settings):
        blobs = {name: blob for name, blob in _tree(mirror.specs, ref, ".").items() if selection.is_spec(name)}
        yield from zip(map(mirror.place, blobs), _contents(mirror.specs, list(blobs.values())), strict=True)
    named = set(paths)
    for spec_file in specs:
        if spec_file.path in named:
            folder = spec_file.path.parent
            for data in _contents(folder, list(_tree(folder, ref, spec_file.path.name).values())):
                yield spec_file, data


def _tree(folder: Path, ref: str, below: str) -> dict[str, bytes]:
    """The object id of each file that `below` held at `ref`, by its path from `folder`."""
    listing = _git(folder, "--literal-pathspecs", "ls-tree", "-r", "-z", "--end-of-options", ref, below)
    entries = [entry.split(b"\t", 1) for entry in listing.split(b"\0") if entry]
    return {os.fsdecode(name): details.split()[2] for details, name in entries}


def _contents(folder: Path, blobs: Sequence[bytes]) -> Iterator[bytes]:
    stream = io.BytesIO(_git(folder, "cat-file", "--batch", stdin=b"".join(blob + b"\n" for blob in blobs)))
    for _ in blobs:
        size = int(stream.readline().split()[2])
        yield stream.read(size + 1)[:size]


def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    # Inside a hook git sets GIT_DIR, which would make `folder` pass for the top of the work tree.
    environment = {name: value for name, value in os.environ.items() if name != "GIT_DIR"}
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=stdin, capture_output=True, env=environment)
    except FileNotFoundError:
        raise SetupError("--against needs git, which is not installed") from None
    if done.returncode:
        raise SetupError(f"git failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
