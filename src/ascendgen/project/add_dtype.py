"""Adds a dtype to some specs and regenerates their operators: all of them, or none."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import Finding, FindingsError, SetupError
from ascendgen.emit.operator import render
from ascendgen.project.files import write_atomically
from ascendgen.project.selection import SpecFile
from ascendgen.project.settings import Settings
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


class Addition(NamedTuple):
    path: Path
    before: bytes
    edit: Edit
    update: Update
    warnings: Sequence[Finding]

    @property
    def changes_spec(self) -> bool:
        return self.edit.data != self.before


def add_dtype(request: Request, specs: Sequence[SpecFile], settings: Settings) -> list[Addition]:
    """Raises FindingsError, with nothing written, if any of the specs cannot take the dtype.

    The specs are written first, so after an interruption the same command, or `gen`, finishes the job.
    """
    additions = []
    findings: list[Finding] = []
    for spec_file in specs:
        try:
            additions.append(_prepare(request, spec_file, settings))
        except FindingsError as error:
            findings += error.findings
    if findings:
        raise FindingsError(findings)
    _write_specs([addition for addition in additions if addition.changes_spec])
    apply_updates([addition.update for addition in additions])
    return additions


def _prepare(request: Request, spec_file: SpecFile, settings: Settings) -> Addition:
    path = spec_file.path
    before = read_spec_file(path)
    edit = with_dtype(before, str(path), request.dtype, request.variable, request.socs)
    old = _usable(before, path, settings)
    try:
        new = parse_spec(edit.data, path)
        update = plan_update(new, spec_file.folder, settings)
        moved = [] if old is None else list(_moved_keys(old, new, edit.variable, request.dtype))
        if findings := moved or _failed_cases(new, edit.variable, request.dtype):
            raise FindingsError(findings)
    except FindingsError as error:
        if old is None:
            raise
        context = f"cannot add {request.dtype}: "
        raise FindingsError(finding._replace(message=context + finding.message) for finding in error.findings) from None
    if update.conflicts and not request.force:
        raise FindingsError(update.conflicts)
    return Addition(path, before, edit, update, new.warnings)


def _usable(data: bytes, path: Path, settings: Settings) -> Spec | None:
    """None for a spec with errors. They may be of a half-done edit that the dtype completes."""
    try:
        spec = parse_spec(data, path)
        render(spec, settings.renderer)
    except FindingsError:
        return None
    return spec


def _moved_keys(old: Spec, new: Spec, variable: str, dtype: DType) -> Iterator[Finding]:
    """A parameter that numbers dtypes by first appearance renumbers those of later groups."""
    for name, param in old.params.items():
        if param.of == variable and param.kind != "datatype":
            before, after = ([value.dtype for value in spec.params[name].values] for spec in (old, new))
            if after[: len(before)] != before:
                hint = f"keep the present numbers with `values: [{listed([*before, dtype])}]`, and run this again"
                yield Finding(param.position, f"`{name}` would be renumbered, and tiling keys would move", hint)


def _failed_cases(spec: Spec, variable: str, dtype: DType) -> list[Finding]:
    """What `check` finds in the new dtype. The `reference` is the user's code, and is not run here."""
    added = tuple(each for each in spec.combinations if each.dtypes[variable] == dtype)
    checked = check(spec._replace(combinations=added, reference=None))
    return [finding for finding in checked.findings if finding.severity == "error"]


def _write_specs(additions: Sequence[Addition]) -> None:
    for done, addition in enumerate(additions):
        try:
            write_atomically(addition.path, addition.edit.data)
        except SetupError:
            for earlier in additions[:done]:
                write_atomically(earlier.path, earlier.before)
            raise
