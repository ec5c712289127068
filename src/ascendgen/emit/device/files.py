"""The files of a generated Ascend C kernel: its classes, their long sequences, and its tiling data."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from ascendgen.base.errors import SpecError
from ascendgen.emit import cpp
from ascendgen.emit.device.ascendc import Printer, type_parameter
from ascendgen.emit.folder import Folder
from ascendgen.ir.kernel import Kernel, Routine
from ascendgen.ir.plan import PlanField, TilingStruct
from ascendgen.lower.classes import kernel_namespace
from ascendgen.lower.operator import Lowered
from ascendgen.spec.model import Spec

MEMBER_STRUCT = "MemberTiling"


class _Function(NamedTuple):
    name: str
    doc: str
    parameters: list[str]
    lines: list[str]


class _Class(NamedTuple):
    name: str
    doc: str
    template: list[str]
    runs: int
    public: list[_Function]
    private: list[_Function]
    members: list[str]


def add_files(lowered: Lowered, folder: Folder) -> None:
    spec, plan = lowered.spec, lowered.plan

    def add(file: str, template: str, **values: object) -> None:
        if (path := f"op_kernel/{file}") in folder.files:
            raise SpecError.at(spec.entry.position, f"the generated kernel needs {path} for itself", "use another path")
        guard = cpp.include_guard(spec.name, file)
        folder.add(path, f"op_kernel/{template}", spec=spec, guard=guard, namespace=kernel_namespace(spec), **values)

    printer = Printer(spec.dtypes)
    own_struct = spec.tiling.struct if plan.most_members is None else MEMBER_STRUCT
    groups = [each for _, of_mode in lowered.modes for each in of_mode]
    classes = [
        _class(spec, kernel, printer, spec.tiling.struct if kernel is each.driver else own_struct)
        for each in groups
        for kernel in each.all()
    ]
    includes = [str(spec.tiling.header)]
    if any(each.driver for each in groups):
        includes.append(posixpath.normpath(spec.entry.key_header))
    if printer.routines:
        own = Printer()
        functions = [_routine(printer.routines[name], own) for name in sorted(printer.routines)]
        includes.append(f"{spec.name}_math.h")
        add(includes[-1], "routines.h.j2", functions=functions, headers=_headers(own))
    add(
        f"{spec.name}.h",
        "classes.h.j2",
        classes=classes,
        vector_functions=printer.vector_functions.names,
        headers=_headers(printer),
        includes=sorted(includes),
    )
    structs = [field for _, field in plan.tiling.fields if isinstance(field, TilingStruct)]
    add(
        str(spec.tiling.header),
        "planned_tiling.h.j2",
        structs={struct.name: list(_fields(struct, "")) for struct in structs},
        fields=list(_fields(plan.tiling, f"{kernel_namespace(spec)}::" * (plan.most_members is None))),
        member_struct=MEMBER_STRUCT,
        plan=plan,
        headers=sorted({"device/tiling.h", *_struct_headers(plan.tiling)}),
    )


def _struct_headers(struct: TilingStruct) -> Iterator[str]:
    for _, field in struct.fields:
        if isinstance(field, PlanField):
            yield field.struct.header
        elif isinstance(field, TilingStruct):
            yield from _struct_headers(field)


def _headers(printer: Printer) -> list[str]:
    return sorted(printer.headers - {"", "device/basics.h"}) or ["device/basics.h"]


def _class(spec: Spec, kernel: Kernel, printer: Printer, tiling: str) -> _Class:
    parameters = [f"GM_ADDR {name}" for name, _ in kernel.tensors] + [f"int32_t {name}" for name in kernel.counters]
    parameters += [f"const {tiling}* tiling", "TPipe* pipe"]
    setup = (*kernel.setup, *(statement for member in kernel.members for statement in member.setup))
    process, *others = (
        _Function(each.name, each.doc, [f"{type} {name}" for name, type in each.parameters], printer.lines(each.body))
        for each in kernel.methods
    )
    return _Class(
        kernel.name,
        kernel.doc,
        [
            *(f"typename {type_parameter(name)}" for name in spec.dtypes),
            *(f"{type} {name}" for name, type in kernel.options),
        ],
        kernel.runs,
        [_Function("Init", "", parameters, printer.lines(setup)), process],
        others,
        [f"{printer.member_type(member, tiling)} {member.name}" for member in kernel.members],
    )


def _routine(routine: Routine, printer: Printer) -> _Function:
    parameters = [f"const LocalTensor<{each.ctype}>& {each.name}" for each in (*routine.tiles, *routine.scratch)]
    return _Function(routine.name, routine.doc, [*parameters, "uint32_t count"], printer.lines(routine.body))


def _fields(struct: TilingStruct, scope: str) -> Iterator[str]:
    for name, field in struct.fields:
        if isinstance(field, PlanField):
            sizes = ", ".join(map(str, [struct.runs, *field.axes])) if field.struct.bytes_each else ""
            yield f"ascendgen::v1::{field.struct.name}{f'<{sizes}>' if sizes else ''} {name}"
        else:
            yield f"{field if isinstance(field, str) else scope + field.name} {name}"
