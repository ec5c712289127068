"""The key header, which declares the template parameters to the vendor's build and selects the keys.

The build reads it by scanning for digits, so its macros get decimal literals and the vendor's own names, nothing else.
"""

from __future__ import annotations

from collections.abc import Sequence

from ascendgen.base.cann import FORMATS, KERNEL_TYPES
from ascendgen.base.dtypes import DTYPES
from ascendgen.emit import cpp
from ascendgen.emit.parameters import Parameters, key_param, runs
from ascendgen.emit.renderer import Renderer
from ascendgen.spec.model import Group, Param
from ascendgen.variants import Table
from ascendgen.variants.keys import Binding, bindings, stores_position

_WIDEST_RANGE = 16  # the host's encoder reserves 2 ** (bits + 1) slots for a field with ranges
_LONGEST_PLAIN_LIST = 8
_DTYPE_NAMES = {dtype.number: f"C_DT_{dtype.cann}" for dtype in DTYPES.values()}
_FORMAT_NAMES = {number: f"C_FORMAT_{name}" for name, number in FORMATS.items()}
_KERNEL_TYPE_NAMES = {number: f"ASCENDC_TPL_{name}" for name, number in KERNEL_TYPES.items()}


def render_key_header(table: Table, parameters: Parameters, renderer: Renderer, *, declares: bool = True) -> str:
    """One that `declares` no key has only the names of the parameters' values."""
    spec = table.spec
    bound = bindings(spec)
    params = [] if key_param(spec) or not declares else list(spec.params.values())
    return renderer.file(
        "op_kernel/tiling_key.h.j2",
        spec=spec,
        guard=cpp.include_guard(spec.name, spec.entry.key_header),
        constants=parameters.constants,
        layout=_layout(params),
        declarations=[_declaration(param, bound.get(param.name)) for param in params],
        groups=[_selections(params, group) for group in table.groups],
    )


def _layout(params: Sequence[Param]) -> list[str]:
    """Which bits of the key each parameter has."""
    lines, low = [], 0
    for param in params:
        bits = f"bit {low}" if param.bits == 1 else f"bits {low}-{low + param.bits - 1}"
        holds = ", as the value's position in its list" if stores_position(param) else ""
        lines.append(f"{bits:<11}{param.name}{holds}")
        low += param.bits
    return lines


def _macro(param: Param) -> str:
    return "UINT" if stores_position(param) else param.kind.upper()


def _declaration(param: Param, binding: Binding | None) -> str:
    arguments = [param.name, *([str(param.bits)] if stores_position(param) else []), *_values(param, param.numbers)]
    if binding:
        arguments.append(f"ASCENDC_TPL_{'OUTPUT' if binding.is_output else 'INPUT'}({binding.place})")
    return f"ASCENDC_TPL_{_macro(param)}_DECL({', '.join(arguments)})"


def _selections(params: Sequence[Param], group: Group) -> list[str]:
    lines = [f"ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_{group.kernel_type})"] if group.kernel_type else []
    for param in params:
        macro = "SHARED_KERNEL_TYPE" if param.kind == "kernel_type" else _macro(param)
        lines.append(f"ASCENDC_TPL_{macro}_SEL({param.name}, {', '.join(_values(param, group.values[param.name]))})")
    if group.deterministic is not None:
        lines.append(f"ASCENDC_TPL_DETERMINISTIC_SEL({str(group.deterministic).lower()})")
    if group.tiling_struct:  # expands to nothing in the host's debug build, so it must come last
        lines.append(f"ASCENDC_TPL_TILING_STRUCT_SEL({group.tiling_struct})")
    return lines


def _values(param: Param, numbers: Sequence[int]) -> list[str]:
    if param.kind == "datatype":
        return [_DTYPE_NAMES[number] for number in numbers]
    if param.kind == "kernel_type":
        return [_KERNEL_TYPE_NAMES[number] for number in numbers]
    if param.native:
        return [_FORMAT_NAMES[number] for number in numbers]
    literals = [cpp.unsigned(number) for number in numbers]
    if not stores_position(param):
        return literals
    if len(numbers) > _LONGEST_PLAIN_LIST and param.bits <= _WIDEST_RANGE:
        ranges = runs(numbers)
        if 2 * len(ranges) < len(numbers) and not max(numbers) >> 63:
            return ["ASCENDC_TPL_UI_RANGE", str(len(ranges)), *(str(end) for ends in ranges for end in ends)]
    return ["ASCENDC_TPL_UI_LIST", *literals]
