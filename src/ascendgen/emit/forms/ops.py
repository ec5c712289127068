"""A folder for each operator, as in the vendor's repositories."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from ascendgen.base.errors import SpecError
from ascendgen.emit import cpp, definition
from ascendgen.emit.entry import render_entry
from ascendgen.emit.folder import Folder
from ascendgen.emit.host.function import render_tiling_function
from ascendgen.emit.host.infershape import shape_files
from ascendgen.emit.key_header import render_key_header
from ascendgen.emit.parameters import Parameters
from ascendgen.emit.planned import Plan
from ascendgen.emit.renderer import Renderer
from ascendgen.spec.model import Spec


def add_operator(planned: Plan, folder: Folder) -> None:
    renderer, files = folder.renderer, folder.files
    table, lowered, pto = planned
    spec = table.spec
    if spec.backend == "pto":
        from ascendgen.emit.pto import render_file

        files |= render_file(spec, pto, renderer)
        return
    parameters = Parameters(spec)

    def add(path: str, make: Callable[..., str], *arguments: object) -> None:
        if path not in spec.keep:
            files[path] = make(*arguments, renderer)

    add("CMakeLists.txt", definition.render_build_rule, spec)
    add(f"op_graph/{spec.name}_proto.h", definition.render_prototype, spec)
    add(f"op_graph/{spec.name}_graph_infer.cpp", definition.render_dtype_inference, spec)
    add(f"op_host/{spec.name}_def.cpp", definition.render_definition, spec)
    add(f"op_kernel/{spec.entry.file}", render_entry, table, parameters)
    if parameters.has_header and not spec.entry.borrows_key_header:
        add(f"op_kernel/{spec.entry.key_header}", render_key_header, table, parameters)
    if spec.tiling.style == "fields":
        add(f"op_kernel/{spec.tiling.header}", _render_tiling_data, spec)
    if lowered or spec.tiling.blocks:
        add(f"op_host/{spec.name}_tiling.cpp", render_tiling_function, table, parameters, lowered)
    if lowered:
        from ascendgen.emit.collisions import refuse_collisions
        from ascendgen.emit.kernel import kernel_files

        kernel = kernel_files(lowered, renderer)
        if path := min(kernel.keys() & files.keys(), default=None):
            raise SpecError.at(spec.entry.position, f"the generated kernel needs {path} for itself", "use another path")
        files |= kernel
    files |= shape_files(spec, renderer, files)
    if lowered:
        refuse_collisions(spec, files)


def add_project(operators: Mapping[str, str], folder: Folder) -> None:
    """The vendor's repository is the project."""


def _render_tiling_data(spec: Spec, renderer: Renderer) -> str:
    namespace, _, struct = spec.tiling.struct.rpartition("::")
    guard = cpp.include_guard(spec.name, str(spec.tiling.header))
    return renderer.file("op_kernel/tiling_data.h.j2", spec=spec, guard=guard, namespace=namespace, struct=struct)
