"""Functions that read or write by tensors of indices, or that find them."""

from __future__ import annotations

from collections.abc import Callable

from ascendgen.base.dtypes import FLOAT32, INT32, INT64
from ascendgen.formula import host, indexing, shapes, tensors
from ascendgen.formula.functions.views import on_axis
from ascendgen.formula.graph import FormulaError, Nodes, Tensor
from ascendgen.formula.ops import Scatter
from ascendgen.formula.values import Value, as_host, as_tensor, is_none, members


def _take(nodes: Nodes, x: Value, indices: Value, axis: Value | int | None = None) -> Value:
    whole, along = on_axis(nodes, x, axis)
    return tensors.take(nodes, whole, as_tensor(nodes, indices), along)


def _take_along_axis(nodes: Nodes, x: Value, indices: Value, axis: Value | int = -1) -> Value:
    whole, along = on_axis(nodes, x, axis)
    return tensors.take(nodes, whole, as_tensor(nodes, indices), along, "take_along_axis")


def _gather(
    nodes: Nodes,
    x: Value,
    *rest: Value,
    dim: Value | None = None,
    axis: Value | None = None,
    index: Value | None = None,
) -> Value:
    """PyTorch's order is (x, dim, index) and NumPy's habit (x, index, axis); their types tell them apart."""
    given = [each for each in (*rest, dim, axis, index) if each is not None]
    given.sort(key=lambda each: isinstance(each, Tensor))
    if len(given) != 2:
        raise FormulaError("`gather` takes a tensor, an axis and indices", "call it as `gather(x, dim, index)`")
    return tensors.take(nodes, as_tensor(nodes, x), as_tensor(nodes, given[1]), as_host(nodes, given[0]), "gather")


def _bincount(nodes: Nodes, x: Value, weights: Value | None = None, minlength: Value | None = None) -> Tensor:
    if minlength is None:
        raise FormulaError("`bincount` needs `minlength`, which is the length of its result", "add `minlength=BINS`")
    bins = as_tensor(nodes, x)
    host.demand(nodes, host.apply(nodes, "equal", shapes.rank(nodes, bins.shape), 1), "`bincount` takes a vector")
    counts = weights is None or is_none(weights)
    if counts:
        nodes.demands.append(host.fit(nodes, shapes.size(nodes, bins.shape), INT32))
    zero = tensors.scalar(nodes, 0, INT32 if counts else FLOAT32)
    start = tensors.broadcast_to(nodes, zero, host.pack(nodes, as_host(nodes, minlength, "int")))
    values = host.const(nodes, 1) if weights is None or counts else as_tensor(nodes, weights)
    totals = indexing.scatter(nodes, start, start, bins, 0, values, Scatter("take", "add"))
    return tensors.cast(nodes, totals, INT64) if counts else totals


def nonzero(nodes: Nodes, x: Value) -> Value:
    whole = as_tensor(nodes, x)
    rest, places = indexing.flatnonzero(nodes, whole), list[Value]()
    for extent in reversed(members(whole.shape)[1:]):
        places.append(tensors.elementwise(nodes, "remainder", rest, as_host(nodes, extent)))
        rest = tensors.elementwise(nodes, "floor_divide", rest, as_host(nodes, extent))
    return (rest, *reversed(places))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "take": _take,
    "take_along_axis": _take_along_axis,
    "gather": _gather,
    "bincount": _bincount,
    "nonzero": nonzero,
    "flatnonzero": lambda nodes, x: indexing.flatnonzero(nodes, as_tensor(nodes, x)),
}
