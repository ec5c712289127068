"""From a spec to the files of its folder, and from a project's operators to the files that they share."""

from __future__ import annotations

from collections.abc import Mapping

from ascendgen.emit.folder import Folder, Output
from ascendgen.emit.forms import form_named
from ascendgen.emit.planned import Plan, plan
from ascendgen.emit.renderer import Renderer
from ascendgen.spec.model import Spec

__all__ = ["Plan", "plan", "render", "render_plan", "render_project"]

_ALONE = Output()  # a folder that builds by itself, which is also what the CPU model compiles


def render(spec: Spec, renderer: Renderer, output: Output = _ALONE, place: str = "") -> dict[str, str]:
    """The text of each file, by its path in the operator's folder. Raises SpecError."""
    return render_plan(plan(spec), renderer, output, place)


def render_plan(planned: Plan, renderer: Renderer, output: Output = _ALONE, place: str = "") -> dict[str, str]:
    """`place` leads from the output folder to the operator's, and is the operator's name unless given."""
    spec = planned.table.spec
    folder = Folder(renderer, output, place or spec.name, spec.keep)
    form_named(output.form).add_operator(planned, folder)
    return folder.finish()


def render_project(operators: Mapping[str, str], renderer: Renderer, output: Output) -> dict[str, str]:
    """The files of the output folder itself. `operators` has the name of each operator in it, by its place."""
    folder = Folder(renderer, output, "")
    form_named(output.form).add_project(dict(sorted(operators.items())), folder)
    return folder.finish()
