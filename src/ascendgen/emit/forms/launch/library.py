"""An operator's part of the library, and the runtime that all of them share."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence

from ascendgen.base.dtypes import DTYPES, DType
from ascendgen.base.errors import SpecError
from ascendgen.emit import cpp
from ascendgen.emit.folder import Folder
from ascendgen.emit.forms import common
from ascendgen.emit.forms.launch.kernels import Column, add_kernels
from ascendgen.emit.host.code import host_namespace
from ascendgen.emit.host.spelling import literal
from ascendgen.emit.key_header import render_key_header
from ascendgen.emit.parameters import Parameters
from ascendgen.emit.planned import Plan
from ascendgen.formula.graph import Host
from ascendgen.formula.host import const
from ascendgen.formula.host_values import convert
from ascendgen.spec.model import AttrValue, Rule, Spec, Tensor
from ascendgen.targets import CHIPS

READ_BY_THE_PLAN = ("int", "float", "bool", "str", "int[]", "float[]")
_PLAIN_FORMATS = ("ND", "NCHW", "NHWC", "NCDHW", "NDHWC", "NCL", "NC")
# These lead to other files, or say nothing about the operator's results.
_LEFT_OUT_OF_COPY = ("doc", "sources", "reference", "origin", "entries", "keep")


def add_library_part(planned: Plan, folder: Folder, host_source: str) -> dict[str, object]:
    """Adds all but `host_source`, and returns what `launch/operator.j2` needs there to describe the operator.

    Raises SpecError for an operator that cannot be launched directly.
    """
    table, spec = planned.table, planned.table.spec
    common.add_planning(planned, folder)
    _refuse_formats(spec, folder.output.form)
    common.add_kernel(planned, folder)
    if not planned.lowered:
        common.add_sources(spec, folder)
    entry, key_header = (f"op_kernel/{path}" for path in (spec.entry.file, spec.entry.key_header))
    if entry in folder.copies or entry in spec.keep:
        message = f"the form `{folder.output.form}` writes its own entry point, and cannot use the hand-written {entry}"
        raise SpecError.at(
            spec.position("sources"), message, "leave the entry point to `dispatch`, or use the form `aclnn`"
        )
    del folder.files[entry]
    if key_header in folder.files:
        folder.files[key_header] = render_key_header(table, Parameters(spec), folder.renderer, declares=False)
    own_code = [] if planned.lowered else [*_own_code(spec), *folder.copies.values()]
    kernels = add_kernels(table, folder, "\n".join(own_code))
    folder.files[spec_copy(spec.name)] = f"{json.dumps(portable_document(spec), indent=1, ensure_ascii=False)}\n"
    syncs = not planned.lowered if spec.build.auto_sync is None else spec.build.auto_sync
    options = [*([] if syncs else ["--cce-auto-sync=off"]), *" ".join(spec.build.options).split()]
    folder.add("sources.cmake", "launch/sources.cmake.j2", kernels=kernels.sources, host=host_source, options=options)
    return {
        "spec": spec,
        "package": folder.output.package,
        "host_namespace": host_namespace(spec),
        "inputs": [_parameter(spec, tensor, is_output=False) for tensor in spec.inputs.values()],
        "outputs": [_parameter(spec, tensor, is_output=True) for tensor in spec.outputs.values()],
        "columns": [(column, _dtypes(spec, column)) for column in kernels.columns],
        "reports_shapes": _reports_shapes(spec),
        "uses_system_workspace": kernels.uses_system_workspace,
    }


def add_runtime(folder: Folder, *more: str) -> None:
    for path in ("launch/build.cmake", "launch/device.asc", "launch/invocation.cpp", *more):
        folder.runtime("CMakeLists.txt", path)


def spec_copy(name: str) -> str:
    """The path of what tests need of a spec."""
    return f"tests/{name}_spec.json"


def axis_from_data(spec: Spec, output: str) -> Host | None:
    """The axis of an output whose extent comes from the data, if there is one."""
    if (declared := spec.outputs[output].type.bounded) is not None:
        return const(spec.graphs.nodes, declared)
    results = (trace.graph.outputs[output] for trace in spec.graphs.traces)
    return next((result.hosts[0] for result in results if result.op == "trim"), None)


def attr_literal(value: AttrValue) -> str:
    """A value as the planner reads it, with a float in 32 bits."""
    if isinstance(value, tuple):
        return f"{{{', '.join(map(attr_literal, value))}}}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return cpp.string(value)
    if isinstance(value, int):
        return "INT64_MIN" if value == -(2**63) else str(value)
    if math.isnan(value):
        return '__builtin_nanf("")'
    value = float(convert(value, DTYPES["float32"]))
    return f"{'-' if value < 0 else ''}__builtin_inff()" if math.isinf(value) else f"{_shortest(value)}F"


def _shortest(value: float) -> str:
    texts = (repr(float(f"{value:.{digits}g}")) for digits in range(1, 10))
    return next(text for text in texts if convert(float(text), DTYPES["float32"]) == value)


def _parameter(spec: Spec, tensor: Tensor, *, is_output: bool) -> str:
    updated = spec.inputs.get(tensor.name) if is_output else None
    declared = updated or tensor
    dtypes = {tensor.dtype_in(each.dtypes) for each in spec.combinations}
    traits = {
        "kList": tensor.presence == "list",
        "kStrided": declared.type.strided,
        "kBounded": is_output and axis_from_data(spec, tensor.name) is not None,
        "kZeroed": is_output and not updated and _starts_as_zeros(spec, tensor),
        "kPacked": DTYPES["int4"] in dtypes,
    }
    fields = [cpp.string(tensor.name), " | ".join(name for name, holds in traits.items() if holds) or "kPlain"]
    return f"{{{', '.join([*fields, *([str(list(spec.inputs).index(tensor.name))] if updated else [])])}}}"


def _starts_as_zeros(spec: Spec, output: Tensor) -> bool:
    chips = [spec.definition.chips.get(soc, spec.definition.own) for soc in spec.socs if soc in CHIPS]
    values = {chip.init_value[output.name] for chip in chips if output.name in chip.init_value}
    if values - {0}:
        message = f"a direct launch can clear `{output.name}` first, but not fill it with another `init_value`"
        raise SpecError.at(spec.position("definition"), message, "fill it in the kernel, or use the form `aclnn`")
    return bool(values)


def _reports_shapes(spec: Spec) -> bool:
    """Whether the kernel takes a buffer for the sizes that come from the data."""
    bounded = [tensor for name, tensor in spec.outputs.items() if axis_from_data(spec, name) is not None]
    has_buffer = len(spec.entry.trailing_args) > 2
    if has_buffer and not bounded:
        message = "the kernel reports the shape of an output, and no output declares an extent that comes from the data"
        raise SpecError.at(spec.entry.position, message, "declare that extent by its bound, as in `T[<=N]`")
    for tensor in bounded:
        if not has_buffer or tensor.presence == "list":
            message = f"the size of `{tensor.name}` comes from the data, and the kernel has no way to report it"
            raise SpecError.at(tensor.position, message, "make it one tensor, and name a shape buffer in `entry.args`")
    return has_buffer


def _dtypes(spec: Spec, column: Column) -> str:
    dtypes: list[DType] = [tensor.dtype_in(column.combination.dtypes) for tensor in spec.tensors]
    return ", ".join(literal(dtype).text for dtype in dtypes)


def _refuse_formats(spec: Spec, form: str) -> None:
    for tensor in spec.tensors:
        formats = {tensor.format_in(each) for each in spec.combinations}
        if len(formats) > 1 or not formats.issubset(_PLAIN_FORMATS):
            message = f"in the form `{form}` a tensor has only a shape and strides, and `{tensor.name}` needs a format"
            raise SpecError.at(tensor.position, message, "give it the format ND, or use the form `aclnn`")


def _own_code(spec: Spec) -> Iterator[str]:
    def in_rules(rules: Sequence[Rule]) -> Iterator[str]:
        for rule in rules:
            yield from (rule.setup, rule.kernel or "", rule.construct, rule.code or "", *(rule.calls or ()))
            yield from in_rules(rule.dispatch)

    entry = spec.entry
    body = "\n".join([entry.setup, *in_rules(spec.dispatch)])
    if (pointer := entry.trailing_args[-1]) in cpp.identifiers(body):
        message = f"a kernel that is launched directly gets its tiling data by value, and has no pointer `{pointer}`"
        raise SpecError.at(spec.position("dispatch"), message, "use `tilingData`")
    yield from (body, entry.before_includes, entry.before, entry.after)


def portable_document(spec: Spec) -> dict[str, object]:
    """The spec as plain data, which gives the same results wherever it is loaded."""
    return {key: value for key, value in spec.document.plain().items() if key not in _LEFT_OUT_OF_COPY}
