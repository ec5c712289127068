"""The source that holds an operator's kernels for direct launch.

Its body is that of the entry point. What the vendor's operator build would supply becomes C++: the dtypes and the key
are template arguments, the kernel type is a qualifier, and the tiling data comes by value.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.cann import KERNEL_TYPES
from ascendgen.base.errors import SpecError
from ascendgen.base.naming import upper_camel
from ascendgen.emit import cpp
from ascendgen.emit.entry import Block, EntryPoint
from ascendgen.emit.folder import Folder, relative
from ascendgen.emit.parameters import Parameters, key_param
from ascendgen.spec.model import Combination, Spec
from ascendgen.targets import CHIPS
from ascendgen.variants import Table, Variant
from ascendgen.variants.keys import describe, template_type, values_by_number

# A kernel of a mixed type may wait for other cores, which is safe beside another stream only if all start together.
_QUALIFIERS = {
    "AIV_ONLY": "__global__ __vector__",
    "AIC_ONLY": "__global__ __cube__",
    "MIX_AIV_1_0": "__schedmode__(1) __global__ __mix__(0, 1)",
    "MIX_AIC_1_0": "__schedmode__(1) __global__ __mix__(1, 0)",
    "MIX_AIC_1_1": "__schedmode__(1) __global__ __mix__(1, 1)",
    "MIX_AIC_1_2": "__schedmode__(1) __global__ __mix__(1, 2)",
}
_NEEDS_A_TYPE = re.compile(r"\b(SyncAll|CrossCore\w+|Mmad|Matmul\w*)\b")
_ONLY_IN_A_PACKAGE = re.compile(r"\b(GET_TILING_DATA\w*|TILING_KEY_(?:IS|VAR|LIST))\b")
_TENSOR_MACRO = re.compile(r"\b(?:ORIG_DTYPE|DTYPE|FORMAT)_(\w+)")
_SYSTEM_WORKSPACE = re.compile(r"\b(?:GetUserWorkspace|GetSysWorkSpacePtr)\b")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)


class Instance(NamedTuple):
    key: int
    kernel_type: str
    arguments: str
    meaning: str


class Column(NamedTuple):
    """The kernels for one combination of dtypes. `finder` is the C++ function that gives the one for a key."""

    combination: Combination
    finder: str
    chip_test: str  # for the preprocessor; empty if every chip has them
    instances: list[Instance]


class Kernels(NamedTuple):
    sources: list[str]
    columns: list[Column]
    uses_system_workspace: bool


def add_kernels(table: Table, folder: Folder, own_code: str) -> Kernels:
    """`own_code` is all the C++ of the kernel that its author wrote. Raises SpecError."""
    spec = table.spec
    own_code = _COMMENT.sub(" ", own_code)
    _refuse_package_code(spec, own_code, folder.output.form)
    entry = _Body(_with_key_as_argument(table))
    columns, rows = _columns(table, entry.types, own_code)
    uses_system_workspace = bool(_SYSTEM_WORKSPACE.search(own_code))
    # The vendor's build compiles a kernel once for each combination, and only then do its macros have one meaning.
    tensors = {f"{tensor.name.upper()}{suffix}" for tensor in spec.tensors for suffix in ("", "_REF")}
    is_apart = not tensors.isdisjoint(_TENSOR_MACRO.findall(own_code))
    sources = []
    for place, group in enumerate([[column] for column in columns] if is_apart else [columns]):
        stem = f"{spec.name}_{place}" if is_apart else spec.name
        sources.append(posixpath.join("op_kernel", posixpath.dirname(spec.entry.file), f"{stem}_launch.asc"))
        used = {instance.kernel_type for column in group for instance in column.instances}
        folder.add(
            sources[-1],
            "launch/kernels.cpp.j2",
            **entry.values(),
            stem=stem,
            package=folder.output.package,
            tensor_macros=list(_tensor_macros(spec, group[0].combination)) if is_apart else [],
            device_test=chip_test([soc for column in group for soc in column.combination.socs], "__NPU_ARCH__"),
            rows=rows,
            kernel_types={name: qualifiers for name, qualifiers in _QUALIFIERS.items() if name in used},
            columns=group,
            uses_system_workspace=uses_system_workspace,
        )
    return Kernels(sources, columns, uses_system_workspace)


def chip_test(socs: Sequence[str], macro: str = "ASCENDGEN_ARCH") -> str:
    archs = sorted({CHIPS[soc].npu_arch for soc in socs if soc in CHIPS})
    if len(archs) == len({chip.npu_arch for chip in CHIPS.values()}):
        return ""
    return " || ".join(f"{macro} == {arch}" for arch in archs) or "0"


class _Body(EntryPoint):
    """`types` are the dtype variables and `datatype` parameters that the body names."""

    def __init__(self, table: Table) -> None:
        super().__init__(table, Parameters(table.spec))
        self.types: list[str] = []
        self._values_of_template = self.template_values()

    def values(self) -> dict[str, object]:
        spec = self._spec
        row = "DTYPES"
        while row in spec.declared or row in spec.params:
            row += "_ROW"
        params = [param for param in spec.params.values() if param.kind != "datatype"]
        header = spec.tiling.header
        return self._values_of_template | {
            "row": row,
            "types": self.types,
            "tiling_include": relative(spec.entry.file, header) if header else "",
            "template_parameters": [f"uint32_t {row}", *(f"{template_type(p)} {p.name}" for p in params)],
            "template_arguments": [row, *(param.name for param in params)],
            "arguments": [*spec.entry.args, *spec.entry.trailing_args[:-1]],
        }

    def _arguments(self) -> list[str]:
        return super()._arguments()[:-1]

    def _markers(self, mentioned: set[str]) -> Iterator[str]:
        return iter(() if "tilingData" in mentioned else ["(void)tilingData;"])

    def _fetch(self, struct: str, user: Block) -> str:
        return ""

    def _macro_aliases(self, mentioned: set[str]) -> list[str]:
        spec = self._spec
        numbered = {param.of for param in self._numbered}
        names = dict.fromkeys(
            [*spec.dtypes, *(name for name, param in spec.params.items() if param.kind == "datatype")]
        )
        self.types[:] = [name for name in names if name in mentioned and name not in numbered]
        return []


def _with_key_as_argument(table: Table) -> Table:
    """An entry point tests a `key` parameter at run time, and here the host does."""
    if (param := key_param(table.spec)) is None:
        return table
    params = {param.name: param._replace(kind="uint", ctype="uint64_t")}
    return table._replace(spec=table.spec._replace(params=params))


def _columns(table: Table, types: Sequence[str], own_code: str) -> tuple[list[Column], list[dict[str, str]]]:
    """Also the distinct meanings of `types`, each of which is a row of a table in the source."""
    spec = table.spec
    values = values_by_number(spec)
    rows: list[dict[str, str]] = []
    columns: dict[int, Column] = {}
    places = {id(combination): place for place, combination in enumerate(spec.combinations)}
    for variant, combination, _ in table.launches():
        given = {name: values[name][number].dtype for name, number in variant.params.items()} | dict(combination.dtypes)
        row = {name: dtype.ctype for name in types if (dtype := given[name])}
        rows += [] if row in rows else [row]
        numbers = [
            ("true" if number else "false") if spec.params[name].kind == "bool" else cpp.unsigned(number)
            for name, number in variant.params.items()
            if spec.params[name].kind != "datatype"
        ]
        arguments = ", ".join([str(rows.index(row)), *numbers])
        place = places[id(combination)]
        if place not in columns:
            finder = f"Find{spec.op}{''.join(upper_camel(dtype.name) for dtype in combination.dtypes.values())}"
            columns[place] = Column(combination, finder, chip_test(combination.socs), [])
        kernel_type = _kernel_type(spec, variant, own_code)
        columns[place].instances.append(Instance(variant.key, kernel_type, arguments, describe(spec, variant.params)))
    return [columns[place] for place in sorted(columns)], rows


def _kernel_type(spec: Spec, variant: Variant, own_code: str) -> str:
    names: Mapping[int, str] = {number: name for name, number in KERNEL_TYPES.items()}
    keyed = [names[variant.params[name]] for name, param in spec.params.items() if param.kind == "kernel_type"]
    stated = keyed[0] if keyed else variant.group.kernel_type or spec.entry.kernel_type
    if stated is None and (call := _NEEDS_A_TYPE.search(own_code)):
        message = f"a kernel that is launched directly must state its type, and this one uses `{call[1]}`"
        raise SpecError.at(spec.position("dispatch"), message, "add `kernel_type` under `entry`, such as MIX_AIV_1_0")
    if stated is not None and stated not in _QUALIFIERS:
        message = f"a kernel of the type {stated} cannot be launched directly"
        raise SpecError.at(spec.position("dispatch"), message, f"use one of {', '.join(_QUALIFIERS)}")
    return stated or "AIV_ONLY"


def _refuse_package_code(spec: Spec, own_code: str, form: str) -> None:
    hint = "read `tilingData`, and choose kernels under `dispatch`; or use the form `aclnn`"
    if macro := _ONLY_IN_A_PACKAGE.search(own_code):
        message = f"the kernel uses `{macro[1]}`, which only an operator package defines, and not the form `{form}`"
        raise SpecError.at(spec.position("dispatch"), message, hint)
    if (group := next((each for each in spec.select if each.tiling_struct), None)) is not None:
        raise SpecError.at(
            group.position, f"the form `{form}` passes one tiling struct to all of an operator's kernels"
        )


def _tensor_macros(spec: Spec, combination: Combination) -> Iterator[str]:
    for tensors in (spec.inputs, spec.outputs):
        for tensor in tensors.values():
            name = tensor.name.upper() + ("_REF" if tensors is spec.outputs and tensor.name in spec.inputs else "")
            dtype = tensor.dtype_in(combination.dtypes)
            yield f"DTYPE_{name} {dtype.ctype}"
            yield f"ORIG_DTYPE_{name} DT_{dtype.cann}"
            yield f"FORMAT_{name} FORMAT_{tensor.format_in(combination)}"
