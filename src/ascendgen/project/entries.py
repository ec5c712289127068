"""An operator with several entry points has a spec for each, and one folder."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from ascendgen.base.errors import SetupError, SpecError
from ascendgen.emit.entries import join_entries
from ascendgen.emit.operator import render
from ascendgen.project.settings import Settings
from ascendgen.spec import Spec, load_spec


def operator_folder(spec: Spec, folder: str, settings: Settings) -> str:
    """`folder` is the one that the spec's own file name gives."""
    if not spec.entries or settings.output.form != "ops":
        return folder
    return posixpath.join(posixpath.dirname(folder), posixpath.splitext(spec.entries[0])[0])


def operator_specs(spec: Spec, unsaved: Iterable[Spec] = ()) -> list[Spec]:
    """All the operator's specs, in order. `unsaved` ones are taken in place of their files. Raises SpecError."""
    if not spec.entries or spec.path is None:
        return [spec]
    known = {each.path.resolve(): each for each in (*unsaved, spec) if each.path}
    specs = []
    for name in spec.entries:
        path = spec.path.with_name(name)
        try:
            specs.append(known.get(path.resolve()) or load_spec(path))
        except SetupError as error:
            hint = "restore it, or remove it from the `entries` of the operator's other specs"
            raise SpecError.at(spec.position("entries"), str(error), hint) from error
        if specs[-1].entries != spec.entries:
            hint = "give every spec of the operator the same list"
            raise SpecError.at(spec.position("entries"), f"{name} does not have the same `entries`", hint)
    return specs


def completed(spec: Spec, files: dict[str, str], settings: Settings) -> dict[str, str]:
    """With the files that take the interpreter, and so NumPy, where the settings ask for them."""
    if not settings.output.mergeable or settings.output.form != "ops":
        return files
    from ascendgen.project.mergeable import with_deliverables

    return with_deliverables(spec, files, settings.renderer)


def render_operator(
    spec: Spec, folder: str, settings: Settings, unsaved: Iterable[Spec] = ()
) -> tuple[dict[str, str], set[str]]:
    """The files of the operator's whole folder, and the paths there that stay the user's."""
    specs = operator_specs(spec, unsaved) if settings.output.form == "ops" else [spec]
    folders = [render(each, settings.renderer, settings.output, folder) for each in specs]
    files = join_entries(specs, folders, settings.renderer) if len(specs) > 1 else folders[0]
    files = completed(specs[0], files, settings)
    return files, {path for each in specs for path in each.keep if path not in files}
