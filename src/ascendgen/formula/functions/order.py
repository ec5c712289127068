"""Scans and sorts: the functions that go along one axis in order."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from ascendgen.base.dtypes import BOOL, FLOAT32, INT32, INT64, UINT64
from ascendgen.formula import shapes, tensors, trimmed
from ascendgen.formula.functions.views import on_axis
from ascendgen.formula.graph import FormulaError, Host, Nodes, Tensor
from ascendgen.formula.ops import Combiner, Order
from ascendgen.formula.values import Value, as_dtype, as_flag, as_host, choose, is_none


def _scan(
    combiner: Combiner, nodes: Nodes, x: Value, axis: Value | int | None = None, dtype: Value | None = None
) -> Tensor:
    whole, along = on_axis(nodes, x, axis)
    if dtype is not None and not is_none(dtype):
        result = as_dtype(dtype)
        whole = tensors.stored(nodes, whole, result)
    elif whole.dtype.is_float:
        result = FLOAT32
    else:
        total = UINT64 if whole.dtype.kind == "uint" else INT64
        result = whole.dtype if combiner in ("maximum", "minimum") else total
    working = INT32 if result == BOOL else tensors.promote(result, result)
    operand = tensors.cast(nodes, whole, working, stated=False)
    scanned = trimmed.make(
        nodes, "scan", working, [operand], [shapes.canonical_axis(nodes, whole.shape, along)], combiner
    )
    return tensors.stored(nodes, scanned, result)


def _accumulate(
    combiner: Combiner, nodes: Nodes, x: Value, axis: Value | int = 0, dtype: Value | None = None
) -> Tensor:
    return _scan(combiner, nodes, x, as_host(nodes, axis, "int"), dtype)


def _sorted(op: str, nodes: Nodes, x: Tensor, axis: Host, order: Order, count: Host | None = None) -> Tensor:
    tensors.promote(x.dtype, x.dtype)  # refuses what cannot be compared
    axis = shapes.canonical_axis(nodes, x.shape, axis)
    if trimmed.is_among(nodes, x, axis):  # the sort is stable, so filling that sorts last stays last
        least, most = tensors.extremes(x.dtype)
        last = math.nan if x.dtype.is_float and order != "largest" else most if order == "ascending" else least
        if x.dtype == UINT64:
            raise trimmed.refusal("sorted as uint64")
        length = x.args[1] if count is None else tensors.elementwise(nodes, "minimum", x.args[1], count)
        return trimmed.trim(nodes, _sorted(op, nodes, tensors.filled(nodes, x, last), axis, order, count), length, axis)
    order = "descending" if order == "largest" and not x.dtype.is_float else order
    hosts = [axis, count or shapes.item(nodes, x.shape, axis)]
    return trimmed.make(nodes, op, x.dtype if op == "sort" else INT32, [x], hosts, order)


def _sort(
    op: str,
    nodes: Nodes,
    x: Value,
    axis: Value | int = -1,
    kind: Value | None = None,
    *,
    stable: Value | bool = True,
    descending: Value | bool = False,
) -> Value:
    """Every sort is stable, whatever `kind` and `stable` say."""
    if kind is not None and as_host(nodes, kind).type not in ("str", "none"):
        raise FormulaError(f"the third argument of `{op}` is its `kind`", "write `descending=True`")
    by = partial(_sorted, op, nodes, *on_axis(nodes, x, axis))
    return choose(nodes, as_flag(nodes, descending), by("descending"), by("ascending"))


def _topk(
    nodes: Nodes, x: Value, k: Value, axis: Value | int = -1, largest: Value | bool = True, sorted: Value | bool = True
) -> Value:
    whole, along = on_axis(nodes, x, axis)

    def by(order: Order) -> Value:
        return tuple(_sorted(op, nodes, whole, along, order, as_host(nodes, k, "int")) for op in ("sort", "argsort"))

    return choose(nodes, as_flag(nodes, largest), by("largest"), by("ascending"))


COMBINERS: tuple[Combiner, ...] = ("add", "multiply", "maximum", "minimum")
FUNCTIONS: dict[str, Callable[..., Value]] = {
    "cumsum": partial(_scan, "add"),
    "cumprod": partial(_scan, "multiply"),
    **{f"{combiner}.accumulate": partial(_accumulate, combiner) for combiner in COMBINERS},
    "sort": partial(_sort, "sort"),
    "argsort": partial(_sort, "argsort"),
    "topk": _topk,
}
