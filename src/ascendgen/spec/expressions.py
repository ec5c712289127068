"""Checks every expression of a spec, with the formula package's parser and tracer."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import cast

from ascendgen.base.dtypes import find_dtype
from ascendgen.base.errors import SpecError
from ascendgen.base.source import Source
from ascendgen.formula import scope
from ascendgen.formula.graph import HostType
from ascendgen.formula.syntax import Formula, parse_expression, parse_formula
from ascendgen.formula.trace import declared_shape, trace_expression
from ascendgen.spec.forms import Item
from ascendgen.spec.model import Spec, Value
from ascendgen.spec.modes import check_mode_tests, name_modes
from ascendgen.spec.params import ParamReader, built_values
from ascendgen.spec.report import Report
from ascendgen.spec.signature import Signature

_HOST_TYPES: dict[str, HostType] = {
    "int": "int",
    "float": "float",
    "bool": "bool",
    "str": "str",
    "int[]": "ints",
    "float[]": "floats",
}


def make_scope(signature: Signature, params: ParamReader) -> scope.Scope:
    return scope.Scope(
        inputs={name: tensor.type for name, tensor in signature.inputs.items()},
        outputs={name: tensor.type for name, tensor in signature.outputs.items()},
        attrs={
            name: scope.Attr(
                _HOST_TYPES.get(attr.type, "none"), attr.length, cast(scope.AttrValue | None, attr.default)
            )
            for name, attr in signature.attrs.items()
        },
        dtype_variables=tuple(signature.dtypes),
        params={
            name: "bool" if param.kind == "bool" else "int"
            for name, param in params.params.items()
            if param.kind not in ("datatype", "schedule")
        },
        constants=params.constants,
    )


def parse_compute(compute: Item | None, report: Report) -> Formula | None:
    if compute is None:
        return None
    try:
        return parse_formula(compute.source)
    except SpecError as error:
        node = compute.node
        folded = node.style in ("", ">") and node.end[0] - node.start[0] > (node.style == ">")
        hint = "YAML joined these lines into one: write `compute: |` above them"
        report.add(finding._replace(hint=hint) if folded else finding for finding in error.findings)
        return None


def check_expressions(spec: Spec, report: Report) -> None:
    nodes = spec.graphs.nodes
    for name in spec.outputs:
        with _reporting(report):
            declared_shape(spec.scope, name, nodes)
    for source, expected in _host_expressions(spec):
        with _reporting(report):
            trace_expression(spec.scope, source, nodes, expected)
    _check_tiling(spec, report)
    _check_rules(spec, report)
    if spec.formula is not None:
        values = {name: built_values(spec.params[name], spec.select) for name in spec.scope.params}
        _check_formula(spec, values, report)
        check_mode_tests(spec, spec.formula, values, report)


@contextmanager
def _reporting(report: Report) -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        report.add_unless_doubtful(error.findings)


def _host_expressions(spec: Spec) -> Iterator[tuple[Source, HostType]]:
    for source in spec.require:
        yield source, "bool"
    for param in spec.params.values():
        yield from ((choice.condition, "bool") for choice in param.choose if choice.condition)
    for ranges in (spec.ranges, *(case.ranges for case in spec.cases)):
        yield from ((end, "float") for each in ranges.values() for end in (each.low, each.high, each.sum) if end)


def _check_tiling(spec: Spec, report: Report) -> None:
    earlier: dict[str, HostType] = {}
    for field in spec.tiling.fields:
        if field.value is not None:
            with _reporting(report):
                trace_expression(spec.scope, field.value, spec.graphs.nodes, field.host_type, fields=earlier)
        earlier[field.name] = field.host_type
    for source in filter(None, (spec.tiling.blocks, spec.tiling.workspace)):
        with _reporting(report):
            trace_expression(spec.scope, source, spec.graphs.nodes, "int", fields=earlier)


def _check_rules(spec: Spec, report: Report) -> None:
    """Only the syntax and the names. The dispatch proof judges the rest."""
    value_names = (value.name for param in spec.params.values() for value in param.values if value.name)
    known = dict.fromkeys([*spec.params, *spec.dtypes, *value_names])
    others = {*spec.inputs, *spec.outputs, *spec.attrs, "np", "true", "false"}
    pending = list(spec.dispatch)
    for rule in pending:
        pending += rule.dispatch
        if rule.when is None:
            continue
        with _reporting(report):
            when = parse_expression(rule.when)
            unknown = {name for name in when.names - others if name not in known and not find_dtype(name)}
            for node in ast.walk(when.tree) if unknown else ():
                if isinstance(node, ast.Name) and node.id in unknown:
                    report.unknown(when.locate(node), "parameter, value or dtype", node.id, known)


def _check_formula(spec: Spec, values: Mapping[str, Sequence[Value]], report: Report) -> None:
    numbers = {name: [value.number for value in each] for name, each in values.items()}
    combinations = [each.dtypes for each in spec.combinations if all(d.kind != "opaque" for d in each.dtypes.values())]
    try:
        spec.graphs.trace_all(combinations, numbers)
    except SpecError as error:
        report.add_unless_doubtful(name_modes(spec, error.findings, values))
