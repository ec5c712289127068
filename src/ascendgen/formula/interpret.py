"""Evaluates a graph with NumPy. `Graph.checks` must have passed."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, TypeVar

import numpy as np

from ascendgen.base.dtypes import FLOAT32
from ascendgen.formula import arrays, shapes
from ascendgen.formula.arrays import Array
from ascendgen.formula.elementwise import ELEMENTWISE
from ascendgen.formula.graph import Host, Tensor, walk
from ascendgen.formula.host_values import Evaluator
from ascendgen.formula.tensors import REDUCTIONS

Precision = Literal["exact", "working"]
TAKES = ("take", "take_along_axis", "gather")
VIEWS = ("subscript", "narrow", "reshape", "broadcast_to", "concatenate", "choice")

_Result = TypeVar("_Result")
_OWN_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "erf": arrays.erf,
    "sigmoid": arrays.sigmoid,
    "power": arrays.power,
    "rsqrt": lambda x: 1 / np.sqrt(x),
}


def operands(tensor: Tensor, host: Evaluator) -> tuple[Tensor, ...]:
    """Those that this call uses."""
    if tensor.op == "choice":
        return tensor.args[:1] if host(tensor.hosts[0]) else tensor.args[1:]
    return tensor.args


def used(roots: Mapping[str, Tensor], host: Evaluator) -> Iterator[Tensor]:
    """As `walk`, without the arms that this call does not choose."""
    return walk(reversed(list(roots.values())), lambda tensor: operands(tensor, host))


def fold(
    roots: Mapping[str, Tensor], host: Evaluator, step: Callable[[Tensor, list[_Result]], _Result]
) -> dict[str, _Result]:
    """Applies `step` to each tensor and its operands' results, which are dropped after their last use."""
    order = list(used(roots, host))
    readers = Counter([*roots.values(), *(arg for tensor in order for arg in operands(tensor, host))])
    results: dict[Tensor, _Result] = {}
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # the mean of nothing is NaN, and no more need be said
        for tensor in order:
            args = operands(tensor, host)
            results[tensor] = step(tensor, [results[arg] for arg in args])
            for arg in args:
                readers[arg] -= 1
                if not readers[arg]:
                    del results[arg]
    return {name: results[root] for name, root in roots.items()}


class Interpreter:
    """At `exact` precision, the array of a float32 tensor may be float64."""

    def __init__(self, inputs: Mapping[str, Array], host: Evaluator, precision: Precision) -> None:
        self._inputs = inputs
        self._host = host
        self._exact = precision == "exact"

    def run(self, roots: Mapping[str, Tensor]) -> dict[str, Array]:
        return fold(roots, self._host, self.step)

    def step(self, tensor: Tensor, args: list[Array]) -> Array:
        op = tensor.op
        if op == "input":
            return self._inputs[str(tensor.detail)]
        if op == "scalar":
            if self._exact and isinstance(tensor.detail, Host):
                return np.asarray(self._host(tensor.detail), np.float64)
            return np.asarray(self._host(tensor.hosts[0]), arrays.numpy_dtype(tensor.dtype))
        if op == "cast":
            promotion = self._exact and tensor.dtype == FLOAT32 and not tensor.detail
            return args[0].astype(np.float64) if promotion else arrays.cast(args[0], tensor.dtype)
        hosts = [self._host(each) for each in tensor.hosts]
        if op == "arange":
            return np.arange(hosts[0], dtype=np.int32)
        if op in TAKES:
            return np.asarray(_take(op, args[0], args[1], hosts[0]))
        if op in VIEWS:
            return np.asarray(self._view(tensor, args, hosts))
        if self._exact:
            args = [arg.astype(np.float64) if arg.dtype == np.float32 else arg for arg in args]
        if op in REDUCTIONS:
            return np.asarray(_reduce(op, args[0], *hosts))
        assert op in ELEMENTWISE
        if op == "fmod" and not tensor.detail:
            return np.asarray(args[0] - np.trunc(args[0] / args[1]) * args[1])
        return np.asarray((_OWN_FUNCTIONS.get(op) or getattr(np, op))(*args))

    def _view(self, tensor: Tensor, args: list[Array], hosts: list[Any]) -> Any:
        op, x = tensor.op, args[0]
        if op == "choice":
            return x
        if op == "concatenate":
            return np.concatenate(args, hosts[0])
        if op == "narrow":
            axis, start, length = hosts
            return x[(*[slice(None)] * (axis % x.ndim), slice(start, start + length))]
        if op == "subscript":
            assert isinstance(tensor.detail, tuple)
            return x[
                tuple(self._index(kind, own) for kind, _, own in shapes.subscript_items(tensor.detail, tensor.hosts))
            ]
        return getattr(np, op)(x, self._host(tensor.shape))

    def _index(self, kind: str, hosts: Any) -> Any:
        values = [self._host(each) for each in hosts]
        if kind == "slice":
            return slice(*values)
        return values[0] if kind == "int" else None if kind == "new" else ...


def _reduce(op: str, x: Array, axes: tuple[int, ...] | None, keepdims: bool, *ddof: float) -> Any:
    if op.startswith("arg"):
        return getattr(np, op)(x, None if axes is None else axes[0], keepdims=keepdims).astype(np.int32)
    if op == "var":
        return np.var(x, axes, ddof=ddof[0], keepdims=keepdims)
    return getattr(np, op)(x, axes, keepdims=keepdims)


def _take(op: str, x: Array, indices: Array, axis: int) -> Any:
    axis %= x.ndim
    indices = arrays.in_bounds(indices, x.shape[axis])
    if x.shape[axis] == 0:  # nothing is taken, but NumPy would look at the indices
        x = np.zeros((*x.shape[:axis], 1, *x.shape[axis + 1 :]), x.dtype)
    if op == "take":
        return np.take(x, indices, axis)
    if op == "gather":
        x = x[tuple(slice(None if each == axis else extent) for each, extent in enumerate(indices.shape))]
    return np.take_along_axis(x, indices, axis)
