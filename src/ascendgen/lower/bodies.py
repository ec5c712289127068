"""The body of a loop whose state stays on chip, and its values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import BOOL, FLOAT32, DType
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.formula.ops import family
from ascendgen.ir.access import View
from ascendgen.ir.repeat import Carried, Repetition, Subfold, Subfolding, Trips
from ascendgen.ir.stage import AxisGroup, Space
from ascendgen.ir.values import Constant, Reduction, Role, Value, Values

_REDUCTIONS: dict[str, Reduction] = {
    "sum": "sum", "mean": "sum", "prod": "prod", "max": "max", "any": "max", "min": "min", "all": "min",
}  # fmt: skip


class Body(NamedTuple):
    """The detail of a `repeat`, whose shape has the trips in front."""

    starts: tuple[Tensor, ...]
    nexts: tuple[Tensor, ...]  # and then what each trip stores
    settled: tuple[Tensor, ...]
    streamed: tuple[bool, ...]  # for each operand, whether its first axis counts the trips
    folded: Host | None  # the last axes, which a tile has whole


class Result(NamedTuple):
    """The detail of an `outcome`: its place among the `nexts`, and where its elements lie in the space."""

    place: int
    view: View


def operand_leaf(nodes: Nodes, dtype: DType, shape: Host, place: int) -> Tensor:
    return nodes.tensor("operand", dtype, shape, detail=place)


def space_of_repeat(repeat: Tensor) -> Space:
    assert isinstance(repeat.detail, Body)
    folded = [AxisGroup(Role.FOLDED, repeat.detail.folded)] if repeat.detail.folded else []
    return Space(repeat.shape, (*folded, AxisGroup(Role.REPEATED)), repeat)


def elementwise_value(values: Values, node: Tensor, operands: Sequence[Value]) -> Value:
    name = values.nodes.names.get(node, "")
    if node.op != "scalar":
        detail = node.hosts[0] if node.op == "choice" else bool(node.detail)
        return values.apply(node.op, node.dtype, *operands, detail=detail).named(name)
    if name:
        values.nodes.names.setdefault(node.hosts[0], name)
    return values.make(Constant, node.dtype, Role.NONE, node.hosts[0])


def trips_value(values: Values, repeat: Tensor, operands: Sequence[Value]) -> Trips:
    body, roles, nodes = repeat.detail, space_of_repeat(repeat).roles, values.nodes
    assert isinstance(body, Body)
    made: dict[Tensor, Value] = {}
    for node in walk([*body.starts, *body.nexts, *body.settled]):
        values.origin, args = nodes.origins.get(node), [made[arg] for arg in node.args]
        if node.op == "operand":
            assert isinstance(node.detail, int)
            made[node] = operands[node.detail]
        elif node.op == "carried":
            made[node] = values.make(Carried, node.dtype, roles, node.detail)
        elif family(node) == "fold":
            made[node] = _folded(values, node, args[0], body.folded, roles)
        else:
            made[node] = elementwise_value(values, node, args)
        made[node].named(nodes.names.get(node, ""))
    streamed = [each for each, is_streamed in zip(operands, body.streamed, strict=True) if is_streamed]
    starts, later = ([made[each] for each in group] for group in (body.starts, (*body.nexts, *body.settled)))
    repetition = Repetition(repeat.hosts[0], len(starts), len(streamed), bool(body.settled))
    return values.make(Trips, repeat.dtype, roles, repetition, *starts, *streamed, *later)


def _folded(values: Values, fold: Tensor, x: Value, whole: Host | None, roles: Role) -> Value:
    reduction, axes = _REDUCTIONS[fold.op], fold.hosts[0]
    x = x if x.dtype.size == 4 else values.cast(x, FLOAT32)
    if whole is not None and sorted(host.constant(axes)) == sorted(host.constant(whole)):
        result: Value = values.reduce(reduction, x)
    else:
        result = values.make(Subfold, x.dtype, roles, Subfolding(reduction, axes), x, op=reduction)
    if fold.op == "mean":
        count = values.constant(shapes.reduced_size(values.nodes, fold.shape, axes))
        result = values.apply("divide", FLOAT32, result, count)
    result = values.spread(result)
    return (
        values.apply("greater", BOOL, result, values.constant(0.0))
        if fold.dtype == BOOL
        else values.cast(result, fold.dtype)
    )
