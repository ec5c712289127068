"""Adds a dtype to some specs and regenerates their operators, all of them or none, and finds what is left to do."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import Finding, FindingsError, Position, SetupError
from ascendgen.emit.binaries import binaries_path
from ascendgen.emit.operator import render
from ascendgen.project.entries import operator_folder
from ascendgen.project.files import write_atomically
from ascendgen.project.left_to_do import hand_written_places, left_to_do
from ascendgen.project.selection import SpecFile
from ascendgen.project.settings import Settings
from ascendgen.project.unbuilt import Novelty
from ascendgen.project.updates import Update, apply_updates, plan_update
from ascendgen.spec import Spec, parse_spec
from ascendgen.spec.edit import Edit, with_dtype
from ascendgen.spec.load import read_spec_file
from ascendgen.spec.report import listed
from ascendgen.verify.check import check


class Request(NamedTuple):
    dtype: DType
    variable: str | None = None
    socs: Collection[str] = ()
    force: bool = False  # overwrite generated files that were edited by hand
    like: DType | None = None


class Addition(NamedTuple):
    """`findings` are the spec's warnings, and an error for each place that still needs a person."""

    path: Path
    before: bytes
    edit: Edit
    update: Update
    findings: Sequence[Finding]

    @property
    def changes_spec(self) -> bool:
        return self.edit.data != self.before


class _Edited(NamedTuple):
    spec_file: SpecFile
    before: bytes
    edit: Edit
    old: Spec | None
    new: Spec


def add_dtype(request: Request, specs: Sequence[SpecFile], settings: Settings) -> list[Addition]:
    """Raises FindingsError, with nothing written, if any of the specs cannot take the dtype.

    The specs are written first, so after an interruption the same command, or `gen`, finishes the job.
    """
    edits, additions = [], []
    findings: list[Finding] = []
    for spec_file in specs:
        try:
            edits.append(_edit(request, spec_file, settings))
        except FindingsError as error:
            findings += error.findings
    for edited in edits:
        try:
            additions.append(_prepare(request, edited, [each.new for each in edits], settings))
        except FindingsError as error:
            findings += error.findings
    if findings:
        raise FindingsError(findings)
    _write_specs([addition for addition in additions if addition.changes_spec])
    apply_updates(list({addition.update.folder: addition.update for addition in additions}.values()))
    return additions


def _edit(request: Request, spec_file: SpecFile, settings: Settings) -> _Edited:
    path = spec_file.path
    before = read_spec_file(path)
    edit = with_dtype(before, str(path), request.dtype, request.variable, request.socs, request.like)
    old = _usable(before, path, settings)
    try:
        return _Edited(spec_file, before, edit, old, parse_spec(edit.data, path))
    except FindingsError as error:
        raise _refusal(error, request, spec_file, edit, old, settings) from None


def _prepare(request: Request, edited: _Edited, unsaved: Sequence[Spec], settings: Settings) -> Addition:
    spec_file, before, edit, old, new = edited
    novelty = Novelty.between(old, new) if old and edit.data != before else _having(new, request, edit)
    try:
        update = plan_update(new, spec_file.folder, settings, unsaved)
        moved = [] if old is None else list(_moved_keys(old, new, edit.variables, request.dtype))
        if findings := moved or _failed_cases(new, novelty):
            raise FindingsError(findings)
    except FindingsError as error:
        raise _refusal(error, request, spec_file, edit, old, settings) from None
    if update.conflicts and not request.force:
        raise FindingsError(update.conflicts)
    novelty = novelty._replace(dtypes=[(variable, request.dtype) for variable in edit.variables])
    left = left_to_do(new, novelty, settings.out / update.folder, settings, unsaved, edit.data != before)
    return Addition(spec_file.path, before, edit, update, [*new.warnings, *left])


def _having(spec: Spec, request: Request, edit: Edit) -> Novelty:
    """For a spec that had the dtype already: the rest of the operator may still lack it."""
    having = [each for each in spec.combinations if request.dtype in map(each.dtypes.get, edit.variables)]
    narrowed = [each._replace(socs=tuple(s for s in each.socs if s in (request.socs or each.socs))) for each in having]
    return Novelty([each for each in narrowed if each.socs], ())


def _refusal(
    error: FindingsError, request: Request, spec_file: SpecFile, edit: Edit, old: Spec | None, settings: Settings
) -> FindingsError:
    """With the rest of the work, so that it can be done in one go."""
    if old is None:
        return error
    findings = [each._replace(message=f"cannot add {request.dtype}: {each.message}") for each in error.findings]
    if not old.generates_kernel:
        folder = settings.out / operator_folder(old, spec_file.folder, settings)
        pairs = [(variable, request.dtype) for variable in edit.variables]
        findings += hand_written_places(old, pairs, list(request.socs or old.socs), folder, settings)
        paths = [f"op_host/{old.name}_def.cpp", *(binaries_path(old.name, soc) for soc in request.socs or old.socs)]
        message = f"nothing was written, so this file lacks {request.dtype} too"
        hint = "run the command again once the spec can take it"
        present = [folder / path for path in paths if (folder / path).is_file()]
        findings += [Finding(Position(str(path)), message, hint, "note") for path in present]
    return FindingsError(findings)


def _usable(data: bytes, path: Path, settings: Settings) -> Spec | None:
    """None for a spec with errors. They may be of a half-done edit that the dtype completes."""
    try:
        spec = parse_spec(data, path)
        render(spec, settings.renderer)
    except FindingsError:
        return None
    return spec


def _moved_keys(old: Spec, new: Spec, variables: Collection[str], dtype: DType) -> Iterator[Finding]:
    """A parameter that numbers dtypes by first appearance renumbers those of later groups."""
    for name, param in old.params.items():
        if param.of in variables and param.kind != "datatype":
            before, after = ([value.dtype for value in spec.params[name].values] for spec in (old, new))
            if after[: len(before)] != before:
                hint = f"keep the present numbers with `values: [{listed([*before, dtype])}]`, and run this again"
                yield Finding(param.position, f"`{name}` would be renumbered, and tiling keys would move", hint)


def _failed_cases(spec: Spec, novelty: Novelty) -> list[Finding]:
    """What `check` finds in the new dtype. The `reference` is the user's code, and is not run here."""
    checked = check(spec._replace(combinations=tuple(novelty.combinations), reference=None))
    return [finding for finding in checked.findings if finding.severity == "error"]


def _write_specs(additions: Sequence[Addition]) -> None:
    for done, addition in enumerate(additions):
        try:
            write_atomically(addition.path, addition.edit.data)
        except SetupError:
            for earlier in additions[:done]:
                write_atomically(earlier.path, earlier.before)
            raise
