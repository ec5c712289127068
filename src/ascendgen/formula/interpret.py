"""Evaluates a graph with NumPy. `Graph.checks` must have passed."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from ascendgen.base.dtypes import FLOAT32
from ascendgen.formula import arrays, moves, shapes
from ascendgen.formula.arrays import Array
from ascendgen.formula.elementwise import ELEMENTWISE
from ascendgen.formula.graph import Host, Tensor, walk
from ascendgen.formula.host_values import Evaluator
from ascendgen.formula.ops import OPS, Loop, Scatter
from ascendgen.formula.tensors import REDUCTIONS

Precision = Literal["exact", "working"]
TAKES = tuple(op for op, operation in OPS.items() if operation.family == "gather")
VIEWS = ("choice", *(op for op, operation in OPS.items() if operation.family == "view"))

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
    if tensor.op in ("update", "scatter"):
        return tensor.args[:1] + tensor.args[2:]  # the region says where, and is not read
    return tensor.args


def used(roots: Mapping[str, Tensor], host: Evaluator) -> Iterator[Tensor]:
    """As `walk`, without the arms that this call does not choose."""
    return walk(reversed(list(roots.values())), lambda tensor: operands(tensor, host))


class Evaluation(Generic[_Result]):
    """Applies `step` to each tensor and its operands' results, which are dropped after their last use."""

    def __init__(self, host: Evaluator) -> None:
        self._host = host
        self._outside: dict[Tensor, tuple[Tensor, ...]] = {}

    def step(self, tensor: Tensor, args: list[_Result]) -> _Result:
        raise NotImplementedError

    def constant(self, value: Array) -> _Result:
        raise NotImplementedError

    def has_settled(self, flags: _Result) -> bool:
        return False

    def run(self, roots: Mapping[str, Tensor]) -> dict[str, _Result]:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # the mean of nothing is NaN, and no more need be said
            return dict(zip(roots, self._results(list(roots.values()), {}), strict=True))

    def _results(self, roots: Sequence[Tensor], known: Mapping[Tensor, _Result]) -> list[_Result]:
        order = list(walk(roots[::-1], lambda tensor: () if tensor in known else self._needs(tensor)))
        order = [tensor for tensor in order if tensor not in known]
        readers = Counter([*roots, *(arg for tensor in order for arg in self._needs(tensor))])
        results: dict[Tensor, Any] = dict(known)
        for tensor in order:
            needs = self._needs(tensor)
            args = [results[arg] for arg in needs]
            if isinstance(tensor.detail, Loop):
                around = dict(zip(needs, args, strict=True))
                results[tensor] = self.repeat(tensor, args[: tensor.detail.carried], around)
            else:
                results[tensor] = args[0][tensor.detail] if tensor.op == "final" else self.step(tensor, args)
            for arg in needs:
                readers[arg] -= 1
                if not readers[arg]:
                    del results[arg]
        return [results[root] for root in roots]

    def _needs(self, tensor: Tensor) -> tuple[Tensor, ...]:
        """The operands. Those of a loop are its starts, and what its body reads that is the same on every trip."""
        if not isinstance(tensor.detail, Loop):
            return operands(tensor, self._host)
        if tensor not in self._outside:
            number, count = tensor.detail
            roots = tensor.args[count:] if self._host(tensor.hosts[0]) else ()
            varying: dict[Tensor, None] = {}
            for each in walk(roots, self._needs):
                if _place_in(each, number) is not None or any(arg in varying for arg in self._needs(each)):
                    varying[each] = None
            read = (*roots, *(arg for each in varying for arg in self._needs(each)))
            self._outside[tensor] = (*tensor.args[:count], *dict.fromkeys(each for each in read if each not in varying))
        return self._outside[tensor]

    def repeat(self, loop: Tensor, starts: list[_Result], around: Mapping[Tensor, _Result]) -> list[_Result]:
        """The carried tensors after the last trip."""
        state = starts
        for count in range(self._host(loop.hosts[0])):
            results = self.trip(loop, count, state, around)
            state, settled = results[: len(starts)], results[len(starts) :]
            if any(map(self.has_settled, settled)):
                break
        return state

    def trip(self, loop: Tensor, count: int, state: list[_Result], around: Mapping[Tensor, _Result]) -> list[_Result]:
        assert isinstance(loop.detail, Loop)
        roots, known = loop.args[loop.detail.carried :], dict(around)
        for leaf in walk(roots, lambda tensor: () if tensor in around else self._needs(tensor)):
            if (place := _place_in(leaf, loop.detail.number)) is not None:
                known[leaf] = state[place] if leaf.op == "carried" else self.constant(np.asarray(count, np.int32))
        return self._results(roots, known)


def _place_in(tensor: Tensor, loop: int) -> int | None:
    is_leaf = tensor.op in ("carried", "counter")
    return int(tensor.detail[1]) if is_leaf and isinstance(tensor.detail, tuple) and tensor.detail[0] == loop else None


class Interpreter(Evaluation[Array]):
    """At `exact` precision, the array of a float32 tensor may be float64. A `trim` gives the true size."""

    def __init__(self, inputs: Mapping[str, Array], host: Evaluator, precision: Precision) -> None:
        super().__init__(host)
        self._inputs = inputs
        self._exact = precision == "exact"

    def constant(self, value: Array) -> Array:
        return value

    def has_settled(self, flags: Array) -> bool:
        return bool(flags.all())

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
        if op == "bitcast":
            return arrays.cast(args[0], tensor.args[0].dtype).view(arrays.numpy_dtype(tensor.dtype))
        if op in TAKES:
            return moves.take(op, args[0], args[1], hosts[0])
        if op in VIEWS:
            return np.asarray(self._view(tensor, args, hosts))
        if op in ("sort", "argsort"):
            places = moves.sorting_order(args[0], str(tensor.detail), *hosts)
            return np.take_along_axis(args[0], places, hosts[0]) if op == "sort" else places.astype(np.int32)
        if op == "compress":
            return moves.compress(args[0], args[1], hosts[0])
        if op in ("update", "scatter"):
            return self._written(tensor, *args)
        if op == "contract" and tensor.dtype.is_float:
            args[:2] = [arg.astype(np.float64 if self._exact else np.float32) for arg in args[:2]]
        if op == "contract":
            return moves.product(*args)
        if self._exact:
            args = [arg.astype(np.float64) if arg.dtype == np.float32 else arg for arg in args]
        if op == "scan":
            return np.asarray(getattr(np, str(tensor.detail)).accumulate(args[0], hosts[0], args[0].dtype))
        if op in REDUCTIONS:
            return np.asarray(_reduce(op, args[0], *hosts))
        assert op in ELEMENTWISE
        if op == "fmod" and not tensor.detail:
            return np.asarray(args[0] - np.trunc(args[0] / args[1]) * args[1])
        return np.asarray((_OWN_FUNCTIONS.get(op) or getattr(np, op))(*args))

    def _written(self, tensor: Tensor, x: Array, *rest: Array) -> Array:
        *indices, values = rest
        places = self.places(tensor, *indices)
        values, places = np.broadcast_to(values, places.shape)[places >= 0], places[places >= 0]
        combiner = tensor.detail.combiner if isinstance(tensor.detail, Scatter) else None
        wide = tensor.dtype == FLOAT32 and np.float64 in (x.dtype, values.dtype)
        result = np.array(x, np.float64 if wide else x.dtype, order="C")
        flat = result.reshape(-1)
        if combiner is None:
            flat[places] = values
            return result
        touched, slots = np.unique(places, return_inverse=True)
        totals = flat[touched].astype(np.float64 if self._exact and tensor.dtype.is_float else values.dtype)
        getattr(np, combiner).at(totals, slots, values.astype(totals.dtype))
        if tensor.dtype == FLOAT32 and self._exact:
            flat = flat.astype(np.float64)
        flat[touched] = totals if flat.dtype == totals.dtype else arrays.cast(totals, tensor.dtype)
        return flat.reshape(x.shape)

    def places(self, write: Tensor, indices: Array | None = None) -> Array:
        """For each value of an `update` or a `scatter`, its place in the flattened tensor, or -1 if it is dropped."""
        x, step = write.args[:2]
        steps = []
        while step is not x:
            steps.append(step)
            step = step.args[0]
        shape = self._host(x.shape)
        places = np.arange(math.prod(shape)).reshape(shape)
        for step in reversed(steps):
            places = self.step(step, [places])
        if indices is None:
            return places
        assert isinstance(write.detail, Scatter)
        return moves.take_or_drop(write.detail.like, places, indices, self._host(write.hosts[0]))

    def _view(self, tensor: Tensor, args: list[Array], hosts: list[Any]) -> Any:
        op, x = tensor.op, args[0]
        if op == "choice":
            return x
        if op == "concatenate":
            return np.concatenate(args, hosts[0])
        if op in ("narrow", "slice"):
            axis, start, length, step = (*hosts, 1)[:4]
            return moves.along(moves.along(x, axis, slice(start, None, step)), axis, slice(length))
        if op == "trim":
            return moves.along(x, hosts[0], slice(int(args[1])))
        if op == "transpose":
            return x.transpose(hosts[0])
        if op == "window":
            return np.lib.stride_tricks.sliding_window_view(x, hosts[1], hosts[0])
        if op == "diagonal":
            return np.diagonal(x, 0, -2, -1)
        if op == "pad":
            return moves.pad(x, str(tensor.detail), hosts, *args[1:])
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
