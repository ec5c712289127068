"""A CMake project: a library with a plain C++ function for each operator, and an example of each that ctest runs."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ascendgen.emit import cpp
from ascendgen.emit.folder import Folder
from ascendgen.emit.forms.launch.library import (
    READ_BY_THE_PLAN,
    add_library_part,
    add_runtime,
    attr_literal,
    axis_from_data,
    spec_copy,
)
from ascendgen.emit.planned import Plan
from ascendgen.spec.model import Spec
from ascendgen.spec.names import is_local_name

_TENSOR_TYPES = {"required": "Tensor", "optional": "std::optional<Tensor>", "list": "std::vector<Tensor>"}
_ATTR_TYPES = {
    "int": "int64_t",
    "float": "float",
    "bool": "bool",
    "str": "std::string",
    "int[]": "std::vector<int64_t>",
    "float[]": "std::vector<float>",
}
_OWN_NAMES = ("stream", "invocation", "status", "example", "launch", "std", "Tensor", "Status", "Stream")


class Argument(NamedTuple):
    name: str  # in the spec
    local: str
    ctype: str
    declaration: str  # as a parameter
    default: str = ""


def add_operator(planned: Plan, folder: Folder) -> None:
    spec, package = planned.table.spec, folder.output.package
    header, function = f"{spec.name}.h", f"op_host/{spec.name}_function.cpp"
    description = add_library_part(planned, folder, function)
    bounded = [name for name in spec.outputs if axis_from_data(spec, name) is not None]
    tensors = {
        tensor.name: _argument(spec, tensor.name, _TENSOR_TYPES[tensor.presence], is_const=tensor.name not in bounded)
        for tensor in spec.tensors
    }
    values = description | {"tensors": tensors, "attributes": _attributes(spec), "bounded": bounded}
    folder.add(header, "direct/function.h.j2", guard=cpp.include_guard(package, f"{package}_{header}"), **values)
    folder.add(function, "direct/function.cpp.j2", **values)
    folder.add(f"examples/{spec.name}_example.cpp", "direct/example.cpp.j2", **values)


def add_project(operators: Mapping[str, str], folder: Folder) -> None:
    add_runtime(folder, "direct/stream.cpp", "direct/arguments.h", "direct/example.h")
    values = {"package": folder.output.package, "operators": operators}
    folder.add("CMakeLists.txt", "direct/CMakeLists.txt.j2", spec_copy=spec_copy, **values)
    folder.add(f"include/{folder.output.package}.h", "direct/package.h.j2", **values)


def _argument(spec: Spec, name: str, ctype: str, *, is_const: bool = True) -> Argument:
    local = name
    while local in _OWN_NAMES or not is_local_name(local) or (local != name and local in spec.declared):
        local = f"the_{local}"
    is_by_value = ctype in ("int64_t", "float", "bool")
    return Argument(name, local, ctype, f"{ctype} {local}" if is_by_value else f"{'const ' * is_const}{ctype}& {local}")


def _attributes(spec: Spec) -> list[Argument]:
    """Those that the planner can read. C++ allows a default only where all later parameters have one."""
    arguments: list[Argument] = []
    for attr in reversed([attr for attr in spec.attrs.values() if attr.type in READ_BY_THE_PLAN]):
        argument = _argument(spec, attr.name, _ATTR_TYPES[attr.type])
        if attr.default is not None and all(later.default for later in arguments):
            argument = argument._replace(default=attr_literal(attr.default))
        arguments.insert(0, argument)
    return arguments
