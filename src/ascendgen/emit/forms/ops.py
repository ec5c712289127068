"""A folder for each operator, as in the vendor's repositories."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ascendgen.emit import definition
from ascendgen.emit.binaries import binary_files
from ascendgen.emit.build_rule import render_build_rule
from ascendgen.emit.folder import Folder
from ascendgen.emit.forms import cann, common
from ascendgen.emit.host.infershape import add_shapes
from ascendgen.emit.planned import Plan


def add_operator(planned: Plan, folder: Folder) -> None:
    renderer, files = folder.renderer, folder.files
    spec = planned.table.spec
    if spec.backend == "pto":
        from ascendgen.emit.pto import add_file

        add_file(spec, planned.pto, folder)
        return

    def add(path: str, make: Callable[..., str], *arguments: object) -> None:
        if path not in spec.keep:
            files[path] = make(*arguments, renderer)

    add("CMakeLists.txt", render_build_rule, [spec])
    add(f"op_graph/{spec.name}_proto.h", definition.render_prototype, spec)
    cann.add_definition(spec, folder)
    files |= binary_files(spec, renderer)
    common.add_kernel(planned, folder)
    if common.states_tiling(planned) and f"op_host/{spec.name}_tiling.cpp" not in spec.keep:
        common.add_plan(planned, folder)
        cann.add_tiling_adapter(spec, folder)
    if f"op_host/{spec.name}_infershape.cpp" not in spec.keep and add_shapes(spec, folder):
        cann.add_shape_adapter(spec, folder)


def add_project(operators: Mapping[str, str], folder: Folder) -> None:
    """The vendor's repository is the project."""
