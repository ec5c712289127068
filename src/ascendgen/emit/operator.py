"""From a spec to the files of its operator folder. Each back end, and the kernel generator, plugs in here."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ascendgen.base.errors import SpecError
from ascendgen.emit import cpp, definition
from ascendgen.emit.entry import render_entry
from ascendgen.emit.host_infershape import shape_files
from ascendgen.emit.key_header import render_key_header
from ascendgen.emit.parameters import Parameters
from ascendgen.emit.renderer import Renderer
from ascendgen.emit.tiling_function import render_tiling_function
from ascendgen.spec.model import Spec
from ascendgen.variants import Table, prove
from ascendgen.variants.keys import check_key_count

if TYPE_CHECKING:
    from ascendgen.lower import Lowered
    from ascendgen.lower.pto import Kernel


class Plan(NamedTuple):
    """An operator before it is printed. For a generated kernel, `table.spec` is the equivalent hand-written spec."""

    table: Table
    lowered: Lowered | None
    pto: Kernel | None = None


def plan(spec: Spec) -> Plan:
    """Lowers the formula if the kernel is generated, and proves the dispatch. Raises SpecError."""
    if spec.backend == "pto":
        from ascendgen.emit.pto import list_instances, lower_file

        table = list_instances(spec)
        return Plan(table, None, lower_file(table.spec))
    if not spec.generates_kernel:
        return Plan(prove(spec), None)
    from ascendgen.lower import lower

    check_key_count(spec)
    lowered = lower(spec)
    return Plan(prove(lowered.spec), lowered)


def render(spec: Spec, renderer: Renderer) -> dict[str, str]:
    """The text of each file, by its path in the operator's folder. Raises SpecError."""
    return render_plan(plan(spec), renderer)


def render_plan(planned: Plan, renderer: Renderer) -> dict[str, str]:
    table, lowered, pto = planned
    spec = table.spec
    if spec.backend == "pto":
        from ascendgen.emit.pto import render_file

        return render_file(spec, pto, renderer)
    parameters = Parameters(spec)
    files: dict[str, str] = {}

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
    return {path: files[path] for path in sorted(files) if path not in spec.keep}


def _render_tiling_data(spec: Spec, renderer: Renderer) -> str:
    namespace, _, struct = spec.tiling.struct.rpartition("::")
    guard = cpp.include_guard(spec.name, str(spec.tiling.header))
    return renderer.file("op_kernel/tiling_data.h.j2", spec=spec, guard=guard, namespace=namespace, struct=struct)
