"""From a formula to its graph, and from a host expression to its node. Each function raises SpecError."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import MappingProxyType
from typing import Any, NamedTuple

from ascendgen.base.dtypes import INT32, DType
from ascendgen.base.errors import Finding, Position, SpecError
from ascendgen.base.source import Source
from ascendgen.formula import checks, host, shapes, tensors, trimmed
from ascendgen.formula.graph import FormulaError, Graph, Host, HostType, Nodes, Origin, Tensor, walk
from ascendgen.formula.host_values import MAX_LENGTH
from ascendgen.formula.names import Names, axis_node, input_shape
from ascendgen.formula.ops import OPS
from ascendgen.formula.scope import Run, Scope
from ascendgen.formula.short_sorts import shorten_sorts
from ascendgen.formula.statements import Statements
from ascendgen.formula.syntax import Expression, Formula, parse_expression
from ascendgen.formula.values import as_host, as_operand

MAX_TRACES = 2048
_NOTHING: Mapping[Any, Any] = MappingProxyType({})


class Trace(NamedTuple):
    dtypes: Mapping[str, DType]
    params: Mapping[str, int]  # only those that the formula read
    graph: Graph


def trace(
    scope: Scope,
    formula: Formula,
    dtypes: Mapping[str, DType],
    params: Mapping[str, int],
    nodes: Nodes | None = None,
    decisions: Mapping[Host, bool] = _NOTHING,
) -> Graph:
    """The graph for one dtype of each variable. A parameter that is left out becomes a `param` leaf.

    `decisions` maps the conditions of `choice` nodes, from an earlier trace into the same `nodes`, to their truth.
    """
    return _trace(formula, Names(scope, nodes or Nodes(), dtypes, params, elements=True), decisions)


def trace_all(
    scope: Scope,
    formula: Formula,
    combinations: Iterable[Mapping[str, DType]],
    param_values: Mapping[str, Sequence[int]],
    nodes: Nodes | None = None,
) -> list[Trace]:
    """A trace for each combination of dtypes, and of the parameters that it reads. Findings come once each."""
    nodes = nodes or Nodes()
    firsts = {name: values[0] for name, values in param_values.items() if values}
    traces: list[Trace] = []
    findings: dict[Position, list[Finding]] = {}
    for dtypes in combinations:
        pending: list[dict[str, int]] = [{}]
        for count, pinned in enumerate(pending):
            if len(pending) > MAX_TRACES:
                raise SpecError.at(formula.position, f"this formula has more than {MAX_TRACES} modes", "use attributes")
            names = Names(scope, nodes, dtypes, firsts | pinned, elements=True)
            graph = None
            try:
                graph = _trace(formula, names, _NOTHING)
            except SpecError as error:
                places = {finding.position for finding in error.findings} - set(findings)
                findings |= {place: [each for each in error.findings if each.position == place] for place in places}
            for name in firsts:
                if name in names.reads and name not in pinned:
                    pending += [pinned | {name: value} for value in param_values[name][1:]]
                    pinned[name] = firsts[name]
            if graph is not None:
                traces.append(Trace(dtypes, pinned, graph))
            elif count >= 16:
                break
    if findings:
        raise SpecError(finding for place in sorted(findings) for finding in findings[place])
    return traces


def trace_expression(
    scope: Scope,
    expression: Expression | Source,
    nodes: Nodes,
    expect: HostType | None = None,
    *,
    dtypes: Mapping[str, DType] = _NOTHING,
    params: Mapping[str, int] = _NOTHING,
    fields: Mapping[str, HostType] | None = None,
) -> Host:
    """Parameters and dtype variables that are not given stay leaves. `fields` also admits the outputs' shapes."""
    if isinstance(expression, Source):
        expression = parse_expression(expression)
    evaluator = Statements(expression, Names(scope, nodes, dtypes, params, elements=False, fields=fields))
    with _placed(expression.position):
        node = as_host(nodes, evaluator.value(expression.tree))
        return host.truth(nodes, node) if expect == "bool" else as_host(nodes, node, expect)


def declared_shape(
    scope: Scope,
    name: str,
    nodes: Nodes,
    *,
    dtypes: Mapping[str, DType] = _NOTHING,
    params: Mapping[str, int] = _NOTHING,
) -> Host | None:
    """The shape that the declarations give an output, if they give one."""
    declared = scope.outputs[name]
    if declared.shape is None:
        return input_shape(nodes, name, scope.inputs[name]) if name in scope.inputs else None
    runs = {axis for each in scope.inputs.values() for axis in each.shape or () if isinstance(axis, Run)}
    extents: list[Host] = []
    for axis in declared.shape:
        if isinstance(axis, Run) and axis not in runs:
            hint = "declare it on an input, or leave this shape out to take the formula's"
            raise SpecError.at(declared.position, f"no input says what `{axis.name}` stands for", hint)
        if isinstance(axis, (int, Run)):
            extents.append(axis_node(nodes, axis))
        else:
            written = Source(axis, declared.position) if isinstance(axis, str) else axis
            if isinstance(written, Expression) and isinstance(written.tree, ast.Starred):
                written = Expression(written.source, written.tree.value)
            extents.append(trace_expression(scope, written, nodes, "ints", dtypes=dtypes, params=params))
    with _placed(declared.position):
        return host.pack(nodes, *extents)


@contextmanager
def _placed(position: Position, subject: str = "") -> Iterator[None]:
    try:
        yield
    except FormulaError as error:
        raise SpecError.at(position, subject + error.message, error.hint) from None
    except RecursionError:
        raise SpecError.at(position, "this is nested too deeply", "give some of its parts names") from None


def _trace(formula: Formula, names: Names, decisions: Mapping[Host, bool]) -> Graph:
    nodes = names.nodes
    statements = Statements(formula, names, decisions)
    findings: list[Finding] = []
    with _placed(formula.position):
        statements.run(formula.body, findings)
    outputs: dict[str, Tensor] = {}
    for name in names.scope.outputs:
        try:
            if (stored := _stored(statements, formula, name)) is not None:
                outputs[name] = stored
        except SpecError as error:
            findings += error.findings

    with _placed(formula.position):
        outputs = dict(shorten_sorts(nodes, outputs))

    def position(tensor: Tensor) -> Position:
        return nodes.origins[tensor].position if tensor in nodes.origins else formula.position

    own: dict[Tensor, list[Host]] = {}
    for tensor in walk(outputs.values()):
        try:
            own[tensor] = list(OPS[tensor.op].preconditions(nodes, tensor))
            if tensor.dtype.bits < 8 and (tensor.op == "input" or tensor in outputs.values()):
                is_even = host.apply(
                    nodes, "equal", host.apply(nodes, "remainder", shapes.item(nodes, tensor.shape, -1), 2), 0
                )
                own[tensor].append(
                    host.expect(nodes, is_even, f"the last extent of a tensor of {tensor.dtype} must be even")
                )
        except FormulaError as error:
            findings.append(Finding(position(tensor), error.message, error.hint))
            continue
        for node in walk(own[tensor]) if own[tensor] and tensor in nodes.origins else ():
            nodes.origins.setdefault(node, nodes.origins[tensor])
    for name, declared in names.scope.inputs.items():
        unsure = declared.presence == "optional" and not decisions
        if unsure and (reader := checks.reader_of_absent(outputs.values(), name)):
            hint = f"put this under `if {name} is not None:`"
            findings.append(Finding(position(reader), f"`{name}` is optional, and may be absent here", hint))
    if findings:
        raise SpecError(findings)
    with _placed(formula.position):
        steps = dict.fromkeys((*statements.demands, *checks.gather_checks(nodes, outputs.values(), own).args))
    return Graph(nodes, outputs, nodes.host("checks", "bool", *steps), frozenset(names.reads))


def _stored(statements: Statements, formula: Formula, name: str) -> Tensor | None:
    """An output, in its declared dtype and shape. None if its assignment has a finding."""
    names, nodes, variables = statements.names, statements.nodes, statements.frames[0]
    declared = names.scope.outputs[name]
    if name not in variables:
        hint = f"add `{name} = ...` on every path of `compute`"
        raise SpecError.at(statements.parsed.position, f"the output `{name}` is never assigned", hint)
    if variables[name].value is None:
        return None
    with _placed(declared.position, f"output `{name}`: "):
        result, dtype = as_operand(nodes, statements.read(variables[name])), names.dtype(declared.dtype).value
        stored = result if isinstance(result, Tensor) and result.dtype == dtype else tensors.cast(nodes, result, dtype)
        shape = declared_shape(names.scope, name, nodes, dtypes=names.dtypes, params=names.params)
        if shape is not None and declared.bounded is not None:
            placed = _within_bound(nodes, stored, shape, declared.bounded)
        elif shape is not None and stored.op == "trim":
            raise FormulaError("its size depends on data", "declare that extent by its bound, as in `T[<=N]`")
        else:
            placed = stored if shape is None else tensors.broadcast_to(nodes, stored, shape)
        statements.collect_demands(formula.body[-1])
    for tensor in walk([stored, placed], lambda each: () if each in nodes.origins else each.args):
        nodes.origins.setdefault(tensor, statements.assignments.get(name) or Origin(lambda: formula.position, name))
    for tensor in (stored, placed):
        nodes.names.setdefault(tensor, name)
    return placed


def _within_bound(nodes: Nodes, x: Tensor, shape: Host, axis: int) -> Tensor:
    """x as an output that has room for the bound on one axis."""
    extent, room = (shapes.item(nodes, each, axis) for each in (x.shape, shape))
    if x.op != "trim":
        whole, length = x, tensors.scalar(nodes, extent, INT32)
    elif trimmed.is_among(nodes, x, host.const(nodes, axis)):
        whole, length = x.args
    else:
        raise FormulaError("the extent that depends on data is not the one that is declared with `<=`")
    if _factors(extent) != _factors(room):
        fits = host.apply(nodes, "less_equal", extent, room)
        host.demand(nodes, fits, "an output may be longer than its declared bound")
        whole = tensors.pad(nodes, whole, axis, 0, host.apply(nodes, "subtract", room, extent))
    return trimmed.trim(nodes, tensors.broadcast_to(nodes, whole, shape), length, axis)


def _factors(extent: Host) -> Counter[Host]:
    pending, found = [extent], Counter[Host]()
    for node in pending:
        if node.op in ("multiply", "size", "tuple") and len(pending) < MAX_LENGTH:
            pending += node.args
        else:
            found[node] += 1
    return found
