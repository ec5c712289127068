"""The statements that change part of a tensor: `y[...] = v`, `put_along_axis(y, ...)` and `add.at(y, ...)`."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from ascendgen.formula import aliases, flow, host, indexing, shapes
from ascendgen.formula.expressions import Expressions
from ascendgen.formula.functions.order import COMBINERS
from ascendgen.formula.functions.views import on_axis
from ascendgen.formula.graph import FormulaError, Tensor
from ascendgen.formula.ops import Combiner, Scatter
from ascendgen.formula.values import Memory, Value, Variable, as_host, as_operand, as_tensor, describe

_CALLS = {
    **{f"{combiner}.at": ("a, indices, b", Scatter("take", combiner)) for combiner in COMBINERS},
    "put_along_axis": ("arr, indices, values, axis", Scatter("take_along_axis", None)),
    "scatter_": ("self, dim, index, src", Scatter("take_along_axis", None)),
    "scatter_add_": ("self, dim, index, src", Scatter("take_along_axis", "add")),
    "scatter_reduce_": ("self, dim, index, src, reduce", Scatter("take_along_axis", None)),
    "index_add_": ("self, dim, index, source", Scatter("take", "add")),
    "index_copy_": ("self, dim, index, source", Scatter("take", None)),
}
_ROLES = {"dim": "axis", "index": "indices", "src": "values", "source": "values"}
_REDUCTIONS: dict[str, Combiner] = {"sum": "add", "prod": "multiply", "amax": "maximum", "amin": "minimum"}


class Write(NamedTuple):
    name: str
    memory: Memory
    part: Tensor  # a view that has all that is written
    result: Tensor


class _Target(NamedTuple):
    name: str
    memory: Memory
    whole: Tensor
    region: Tensor


def by_subscript(tracer: Expressions, tree: ast.Subscript, value: Value) -> Write:
    return _indexed(tracer, _target(tracer, tree.value), tree.slice, value, None)


def by_call(tracer: Expressions, tree: ast.Call) -> Write:
    nodes, (name, written) = tracer.nodes, tracer.callee(tree)
    if name not in _CALLS:
        raise FormulaError(f"unknown function `{name}`", "`.at` exists for " + ", ".join(map("`{}`".format, COMBINERS)))
    signature, how = _CALLS[name]
    parameters = signature.split(", ")
    given = dict(zip(parameters, written, strict=False)) | {str(each.arg): each.value for each in tree.keywords}
    if set(given) != set(parameters) or len(written) + len(tree.keywords) != len(parameters) or not written:
        raise FormulaError(f"these arguments do not match `{name}`", f"call it as `{name}({signature})`")
    target = _target(tracer, written[0])
    if name.endswith(".at"):
        return _indexed(tracer, target, given["indices"], tracer.value(given["b"]), how.combiner)
    values = {_ROLES.get(key, key): tracer.value(given[key]) for key in parameters[1:]}
    if "reduce" in values:
        if (reduction := host.constant(as_host(nodes, values["reduce"]))) not in _REDUCTIONS:
            raise FormulaError(f"`reduce` is a literal, one of {', '.join(map(repr, _REDUCTIONS))}")
        how = how._replace(combiner=_REDUCTIONS[reduction])
    (region, axis), indices = on_axis(nodes, target.region, values["axis"]), as_tensor(nodes, values["indices"])
    if name.startswith("scatter"):
        off_axis = (shapes.spliced(nodes, each.shape, axis, host.pack(nodes, 1)) for each in (region, indices))
        host.demand(
            nodes, host.apply(nodes, "equal", *off_axis), "off their axis, the indices must be as large as the tensor"
        )
    result = indexing.scatter(nodes, target.whole, region, indices, axis, as_operand(nodes, values["values"]), how)
    return Write(target.name, target.memory, target.region, result)


def refuse_swap_of_views(targets: Sequence[ast.expr], values: Sequence[Variable], tracer: Expressions) -> None:
    """In `y[0], y[1] = y[1], y[0]`, NumPy's first write changes the second value."""
    written: frozenset[object] = frozenset()
    for target, value in zip(targets, values, strict=True):
        if not written.isdisjoint(aliases.blocks(value.memory)):
            raise FormulaError(
                "NumPy would show one of these writes in the value of a later one", "`.copy()` the values"
            )
        name = flow.written_name(target) if isinstance(target, ast.Subscript) else None
        if name and (found := tracer.find(name.id)):
            written |= aliases.blocks(found.memory)


def _indexed(tracer: Expressions, target: _Target, index: ast.expr, value: Value, combiner: Combiner | None) -> Write:
    nodes, indices = tracer.nodes, tracer.indices(index)
    result = indexing.write(nodes, target.whole, target.region, indices, as_operand(nodes, value), combiner)
    part = result.args[1] if result.op in ("update", "scatter") and result.args[0] is target.whole else target.region
    return Write(target.name, target.memory, part, result)


def _target(tracer: Expressions, tree: ast.expr) -> _Target:
    if (name := flow.written_name(tree)) is None:
        raise FormulaError("only part of a name can be assigned", "give this tensor a name first")
    held, scope = tracer.held(name), tracer.names.scope
    if not isinstance(whole := tracer.read(held), Tensor):
        raise FormulaError(f"`{name.id}` is {describe(whole)}, and only part of a tensor can be assigned")
    if len(tracer.frames) > 1 and name.id not in tracer.frames[-1]:
        raise FormulaError(f"a function cannot assign into `{name.id}`, which is not its own", "pass it, and return it")
    is_input = len(tracer.frames) == 1 and name.id in scope.inputs and name.id in aliases.blocks(held.memory)
    if is_input and name.id not in scope.outputs:
        hint = f"declare `{name.id}` under `outputs` too, to update it in place, or assign into `{name.id}.copy()`"
        raise FormulaError(f"the input `{name.id}` cannot be assigned into", hint)
    view = tracer.held(tree)
    region = step = as_tensor(tracer.nodes, tracer.read(view))
    while step is not whole and step.op in indexing.WRITABLE_VIEWS:
        step = step.args[0]
    if step is not whole or (tree is not name and view.memory != held.memory):
        raise FormulaError(
            f"this is not a view of `{name.id}` that can be assigned", "use one subscript: `y[i, j] = ...`"
        )
    return _Target(name.id, held.memory, whole, region)
