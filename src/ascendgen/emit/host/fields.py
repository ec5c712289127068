"""The plan of a hand-written kernel, from the expressions of its spec."""

from __future__ import annotations

from collections.abc import Mapping

from ascendgen.base.errors import SpecError
from ascendgen.emit.host.function import TilingFunction
from ascendgen.emit.host.spelling import CTYPES
from ascendgen.formula.graph import HostType
from ascendgen.formula.trace import trace_expression
from ascendgen.spec.model import Field, Spec

_MAX_BLOCKS = 65535


def write_fields(spec: Spec, function: TilingFunction) -> None:
    """The tiling data, block count and workspace of a hand-written kernel, from the spec's expressions."""
    code, nodes, tiling = function.code, spec.graphs.nodes, spec.tiling
    counts = {"blocks": tiling.blocks, "workspace": tiling.workspace}
    names = {key: code.name(f"{key}Wanted") for key, source in counts.items() if source}
    for local in names.values():
        code.line(f"int64_t {local} = 0;")
    earlier: dict[str, HostType] = {}
    with function.checked_call():
        for field in tiling.fields:
            _write_field(spec, function, field, earlier)
            earlier[field.name] = field.host_type
        for key, source in counts.items():
            if source:
                node = trace_expression(spec.scope, source, nodes, "int", fields=earlier)
                function.assign(names[key], code.expression(node), key)
    blocks, workspace = names["blocks"], names.get("workspace", "")
    code.line(f'host.Expect({blocks} >= 0 && {blocks} <= {_MAX_BLOCKS}, "blocks must be from 0 to {_MAX_BLOCKS}");')
    if workspace:
        code.line(f'host.Expect({workspace} >= 0, "workspace must not be negative");')
    function.launch(f"{blocks} > 0 ? {blocks} : 1", workspace)


def _write_field(spec: Spec, function: TilingFunction, field: Field, earlier: Mapping[str, HostType]) -> None:
    assert field.value is not None and field.dtype is not None
    code, nodes = function.code, spec.graphs.nodes
    if len(field.extents) > 1:
        raise SpecError.at(field.position, "an array of arrays cannot be given a value", "make it one array")
    node = trace_expression(spec.scope, field.value, nodes, field.host_type, fields=earlier)
    value = code.expression(node)
    local = code.name(field.name)
    code.line(f"const {CTYPES[field.host_type]} {local} = {value};")
    code.define_leaf("field", field.name, local)
    if not field.extents:
        _store(function, field, f"tiling.{field.name}", local)
        return
    length = field.extents[0]
    code.line(f'host.Expect({local}.rank <= {length}, "{field.name} has more than {length} members");')
    with code.block(f"for (int64_t i = 0; i < {local}.rank && i < {length}; ++i)"):
        _store(function, field, f"tiling.{field.name}[i]", f"{local}[i]")


def _store(function: TilingFunction, field: Field, target: str, value: str) -> None:
    """An integer that its field cannot hold is refused, never wrapped."""
    assert field.dtype is not None
    if field.dtype.is_integer and field.ctype != "int64_t":
        limit = field.ctype.removesuffix("_t").upper()
        tests = [f"{value} >= {f'{limit}_MIN' if field.dtype.kind == 'int' else 0}"]
        tests += [f"{value} <= {limit}_MAX"] if field.dtype.bits < 64 else []
        function.code.line(f'host.Expect({" && ".join(tests)}, "{field.name} does not fit {field.ctype}");')
    is_exact = field.ctype in ("int64_t", "double") or (field.ctype == "bool" and not field.extents)
    function.assign(target, value if is_exact else f"static_cast<{field.ctype}>({value})", field.name)
