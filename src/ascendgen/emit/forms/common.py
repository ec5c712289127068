"""The files that every form has: the kernel, and the host code that knows nothing of CANN."""

from __future__ import annotations

from ascendgen.base.errors import SpecError
from ascendgen.emit import cpp
from ascendgen.emit.entry import render_entry
from ascendgen.emit.folder import Folder
from ascendgen.emit.host.fields import write_fields
from ascendgen.emit.host.function import TilingFunction
from ascendgen.emit.host.infershape import add_shapes
from ascendgen.emit.key_header import render_key_header
from ascendgen.emit.parameters import Parameters
from ascendgen.emit.planned import Plan
from ascendgen.spec.model import Spec


def add_kernel(planned: Plan, folder: Folder) -> None:
    """The entry point and its headers, and the kernel itself if it is generated."""
    table, spec = planned.table, planned.table.spec
    parameters = Parameters(spec)
    if (path := f"op_kernel/{spec.entry.file}") not in spec.keep:
        folder.files[path] = render_entry(table, parameters, folder.renderer)
    path = f"op_kernel/{spec.entry.key_header}"
    if parameters.has_header and not spec.entry.borrows_key_header and path not in spec.keep:
        folder.files[path] = render_key_header(table, parameters, folder.renderer)
    if spec.tiling.style == "fields":
        namespace, _, struct = spec.tiling.struct.rpartition("::")
        names = {"guard": cpp.include_guard(spec.name, str(spec.tiling.header)), "namespace": namespace}
        folder.add(f"op_kernel/{spec.tiling.header}", "op_kernel/tiling_data.h.j2", spec=spec, struct=struct, **names)
    if planned.lowered:
        from ascendgen.emit.device.files import add_files

        add_files(planned.lowered, folder)


def states_tiling(planned: Plan) -> bool:
    return bool(planned.lowered or planned.table.spec.tiling.blocks)


def add_plan(planned: Plan, folder: Folder) -> None:
    """`op_host/<name>_plan.h`, for an operator that `states_tiling`."""
    if planned.lowered:
        from ascendgen.emit.host.stages import PLAN_NAMES, write_plan

        function = TilingFunction(planned.table, PLAN_NAMES)
        write_plan(planned.lowered, function)
    else:
        function = TilingFunction(planned.table)
        write_fields(planned.table.spec, function)
    function.add_to(folder)


def add_planning(planned: Plan, folder: Folder, *, dtypes: bool = True) -> None:
    """All the host code, for a form that has no other. Raises SpecError if the spec does not say enough."""
    spec, form = planned.table.spec, folder.output.form
    if spec.backend != "ascendc":
        message = f"a PTO kernel has a launcher of its own, and cannot take the form `{form}`"
        raise SpecError.at(spec.position("backend"), message, "generate it in the form `ops`, into another folder")
    if not states_tiling(planned):
        message = f"the form `{form}` has to plan each call, and this spec does not state the kernel's tiling"
        hint = "give each field of `tiling` a value, and add `blocks`; or use the form `ops`"
        raise SpecError.at(spec.position("tiling" if "tiling" in spec.positions else "dispatch"), message, hint)
    if not add_shapes(spec, folder, dtypes=dtypes):
        output = next(tensor for tensor in spec.outputs.values() if tensor.type.shape is None)
        message = f"the form `{form}` has to know the shape of `{output.name}`, and this spec does not give it"
        raise SpecError.at(output.position, message, "declare its shape, or give the formula under `compute`")
    add_plan(planned, folder)


def add_sources(spec: Spec, folder: Folder) -> None:
    """Copies a hand-written kernel into the folder. Its files win over generated ones."""
    if spec.sources is None:
        if not spec.generates_kernel:
            message = f"the form `{folder.output.form}` builds the kernel, and this spec does not say where it is"
            raise SpecError.at(spec.position("dispatch"), message, "name the folder that holds op_kernel/ in `sources`")
        return
    paths = sorted(path for path in (spec.sources / "op_kernel").rglob("*") if path.is_file())
    if not paths:
        hint = "`sources` names the folder, relative to the spec, that holds `op_kernel/`"
        raise SpecError.at(spec.position("sources"), f"{spec.sources} has no files in op_kernel/", hint)
    for path in paths:
        try:
            folder.copy(path.relative_to(spec.sources).as_posix(), path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError:
            raise SpecError.at(spec.position("sources"), f"{path} is not UTF-8", "save it as UTF-8") from None
