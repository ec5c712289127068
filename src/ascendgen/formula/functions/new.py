"""Functions that make tensors."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ascendgen.base.dtypes import FLOAT32, DType
from ascendgen.formula import counters, host, shapes, tensors
from ascendgen.formula.functions.basic import apply, cast
from ascendgen.formula.graph import Nodes, Tensor
from ascendgen.formula.values import Value, as_dtype, as_host, as_operand, as_tensor, is_none


def _dtype(given: Value | None, default: DType = FLOAT32) -> DType:
    return default if given is None or is_none(given) else as_dtype(given)


def _arange(
    nodes: Nodes, start: Value, stop: Value | None = None, step: Value | int = 1, dtype: Value | None = None
) -> Value:
    first, end = (0, start) if stop is None else (start, stop)
    first, end, step = (as_host(nodes, each, "int") for each in (first, end, step))
    distance = counters.difference(nodes, end, first)
    result: Value = tensors.arange(nodes, host.apply(nodes, "ceil_div", distance, step))
    if host.constant(step) != 1:
        result = apply(nodes, "multiply", result, step)
    if host.constant(first) != 0:
        result = apply(nodes, "add", result, first)
    return result if dtype is None else cast(nodes, result, dtype)


def _element(nodes: Nodes, value: Value | int, dtype: DType) -> Tensor:
    return tensors.cast(nodes, value if isinstance(value, int) else as_operand(nodes, value), dtype)


def _full(nodes: Nodes, shape: Value, fill_value: Value | int, dtype: Value | None = None) -> Tensor:
    return tensors.broadcast_to(nodes, _element(nodes, fill_value, _dtype(dtype)), as_host(nodes, shape, "ints"))


def _filled(value: int, nodes: Nodes, shape: Value, dtype: Value | None = None) -> Tensor:
    return _full(nodes, shape, value, dtype)


def _full_like(nodes: Nodes, x: Value, fill_value: Value | int, dtype: Value | None = None) -> Tensor:
    like = as_tensor(nodes, x)
    element = _element(nodes, fill_value, _dtype(dtype, FLOAT32 if like.dtype.is_float else like.dtype))
    return tensors.full_like(nodes, like, element)


def _filled_like(value: int, nodes: Nodes, x: Value, dtype: Value | None = None) -> Tensor:
    return _full_like(nodes, x, value, dtype)


def _eye(nodes: Nodes, N: Value, M: Value | None = None, k: Value | int = 0, dtype: Value | None = None) -> Value:
    shape = host.pack(nodes, as_host(nodes, N, "int"), as_host(nodes, N if is_none(M) else M, "int"))
    nodes.demands.append(shapes.size(nodes, shape))  # refuses a negative extent
    rows, columns = (tensors.positions(nodes, shape, host.const(nodes, axis)) for axis in (-2, -1))
    on_diagonal = apply(nodes, "equal", apply(nodes, "subtract", columns, rows), as_host(nodes, k, "int"))
    return cast(nodes, on_diagonal, _dtype(dtype))


def _copy(nodes: Nodes, x: Value, dtype: Value | None = None) -> Value:
    """Tensors are values, so a copy is the same node. It differs in the memory that NumPy would give it."""
    return as_tensor(nodes, x) if dtype is None else cast(nodes, x, dtype)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "arange": _arange,
    "full": _full,
    "zeros": partial(_filled, 0),
    "ones": partial(_filled, 1),
    "full_like": _full_like,
    "zeros_like": partial(_filled_like, 0),
    "ones_like": partial(_filled_like, 1),
    "eye": _eye,
    "copy": _copy,
    "asarray": _copy,
}
