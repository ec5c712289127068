"""Specs as they were at an earlier git revision, and what has changed since."""

from __future__ import annotations

import functools
import tempfile
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.errors import Finding, FindingsError
from ascendgen.emit.operator import plan, render_plan
from ascendgen.emit.renderer import Renderer
from ascendgen.project import contracts, selection
from ascendgen.project.contracts import Contract
from ascendgen.project.entries import operator_folder
from ascendgen.project.parallel import map_on_all_cores
from ascendgen.project.revision import Revision
from ascendgen.project.selection import SpecFile
from ascendgen.project.settings import Settings
from ascendgen.project.updates import Change
from ascendgen.spec import parse_spec
from ascendgen.variants.releases import Difference, Release, compare, gains_dtypes, summarise, without


class Revised(NamedTuple):
    """One operator that differs. `changes` are to its generated text, with paths as they are shown."""

    op: str
    spec: str
    differences: Sequence[Difference]
    changes: Sequence[Change]


class _Version(NamedTuple):
    spec_file: SpecFile
    data: bytes
    place: str  # of the operator's folder, which several specs may share
    release: Release
    files: dict[str, str]
    contract: Contract


def revisions(paths: Sequence[Path], settings: Settings, revision: Revision) -> tuple[list[Revised], list[Finding]]:
    """The operators that differ between `revision` and the working tree, and findings for those that have errors."""
    specs = selection.find_specs(paths, settings, allow_none=True)
    now = {spec_file.folder: (spec_file, spec_file.path.read_bytes()) for spec_file in specs}
    then = {spec_file.folder: (spec_file, data) for spec_file, data in revision.specs(paths, settings, specs)}
    if not now and not then:
        raise selection.no_specs(paths, settings)
    edited = contracts.edited_by_hand(settings.out, revision.changed_files(settings.out), now.keys())
    with tempfile.TemporaryDirectory() as scratch:
        earlier = settings._replace(templates=revision.overrides(settings, Path(scratch)))
        same = {folder for folder in now.keys() & then.keys() if now[folder][1] == then[folder][1]} - edited.keys()
        if earlier != settings:
            same = set()
        new, errors = _versions([source for folder, source in now.items() if folder not in same], settings)
        if errors:
            return [], [finding for findings in errors.values() for finding in findings]
        old, errors = _versions([source for folder, source in then.items() if folder not in same], earlier)
    if earlier.templates and errors:  # overrides that were written for another release must not hide the keys
        more, errors = _versions([then[folder] for folder in errors], settings._replace(templates=None))
        old += more
    new = [version for version in new if version.spec_file.folder not in errors]
    revised = [
        _revised(before, after, settings, edited.get(after.spec_file.folder, ()) if after else ())
        for before, after in _pairs(old, new)
    ]
    warnings = [
        Finding(
            first.position, f"not compared, since at {revision.name} it had an error: {first.message}", "", "warning"
        )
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
        spec = planned.table.spec
        place = operator_folder(spec, spec_file.folder, settings)
        files = built_in = render_plan(planned, settings.renderer, settings.output, place)
        if settings.templates:
            built_in = render_plan(planned, Renderer(settings.banner), settings.output, place)
        release, contract = summarise(planned.table, files), contracts.contract(spec, files, built_in)
        return _Version(spec_file, data, place, release, files, contract)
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


def _revised(before: _Version | None, after: _Version | None, settings: Settings, edited: Collection[str]) -> Revised:
    latest = after or before
    assert latest is not None
    old, new = ({p: text.encode() for p, text in side.files.items()} if side else {} for side in (before, after))
    folder = settings.out / latest.place
    changes = [
        Change((folder / path).as_posix(), old.get(path), new.get(path))
        for path in sorted({*old, *new})
        if old.get(path) != new.get(path)
    ]
    if before and after:
        built, differences = _what_is_built(before, after, folder)
        differences += contracts.compare(before.contract, after.contract, edited, after.release.position("op"))
        differences += compare(before.release, built, settings.output.form)
    else:
        differences = compare(before.release if before else None, after.release if after else None)
    differences.sort(key=lambda difference: not difference.is_breaking)
    return Revised(latest.release.op, str(latest.spec_file.path), differences, changes)


def _what_is_built(before: _Version, after: _Version, folder: Path) -> tuple[Release, list[Difference]]:
    """The release without the new dtypes that the spec lists and the build would not compile, and why it would not."""
    release = after.release
    if not gains_dtypes(before.release, release):
        return release, []
    from ascendgen.project.unbuilt import Novelty, unbuilt

    old, new = (parse_spec(version.data, version.spec_file.path) for version in (before, after))
    novelty = Novelty.between(old, new)
    differences: list[Difference] = []
    for each in novelty.combinations if unbuilt(new, novelty, folder) else ():
        dtypes = [pair for pair in novelty.dtypes if pair in each.dtypes.items()]
        if findings := unbuilt(new, Novelty([each], dtypes), folder):
            release = without(release, new, each, before.release)
            differences += [Difference("unbuilt", f"{f.position}: {f.message}", f.position) for f in findings]
    return release, list(dict.fromkeys(differences))
