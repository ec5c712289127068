"""The least and greatest result that a correct float32 kernel can give, by interval arithmetic over the graph.

This is the allowance for the error of working precision. It is wide only where the formula is unstable or jumps: sums
may run in any order, and division and the real functions may be a few units in the last place off.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ascendgen.base.dtypes import FLOAT32
from ascendgen.formula import arrays
from ascendgen.formula.arrays import Array
from ascendgen.formula.graph import Host, Tensor, walk
from ascendgen.formula.host_values import Evaluator, integer_range
from ascendgen.formula.interpret import TAKES, VIEWS, Interpreter, fold, used

EPSILON = 2.0**-24  # the relative error of one rounding to float32
SMALLEST_NORMAL = 2.0**-126
_LARGEST = float(np.finfo(np.float32).max)

# Relative errors, in multiples of EPSILON. Other operations are correctly rounded.
_ERRORS = {
    **dict.fromkeys(("divide", "sqrt"), 2),
    **dict.fromkeys(("rsqrt", "exp", "log"), 4),
    **dict.fromkeys(("expm1", "log1p", "tanh", "erf", "sigmoid", "sin", "cos", "power"), 8),
}
_NOT_MONOTONE = ("bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift", "fmod", "remainder")
# Their operands are rounded to nearest, not outwards, since any doubt about those would let anything pass.
_DECIDING = ("equal", "not_equal", "argmax", "argmin")


class Interval(NamedTuple):
    """Both ends are NaN for a NaN. From -inf to inf it also admits NaN."""

    low: Array
    high: Array

    @property
    def is_point(self) -> Array:
        return np.asarray((self.low == self.high) | (self.low != self.low))


def enclose(roots: Mapping[str, Tensor], inputs: Mapping[str, Array], host: Evaluator) -> dict[str, Interval]:
    return fold(roots, host, _Enclosure(roots, inputs, host).step)


class _Enclosure:
    def __init__(self, roots: Mapping[str, Tensor], inputs: Mapping[str, Array], host: Evaluator) -> None:
        self._host = host
        self._exact = Interpreter(inputs, host, "exact")
        self._working = Interpreter(inputs, host, "working")
        tensors = list(used(roots, host))
        deciding = [arg for tensor in tensors if tensor.op in _DECIDING for arg in tensor.args]
        self._nearest = set(walk([*deciding, *(tensor.args[1] for tensor in tensors if tensor.op in TAKES)]))

    def step(self, tensor: Tensor, args: list[Interval]) -> Interval:
        op = tensor.op
        if not args:
            value = self._working.step(tensor, [])
            vague = isinstance(tensor.detail, Host) and op == "scalar" and tensor not in self._nearest
            return _hull([value, self._exact.step(tensor, [])]) if vague else Interval(value, value)
        if op in VIEWS or op in ("max", "min", "any", "all") or (op == "sum" and not tensor.dtype.is_float):
            return self._ends(tensor, args)
        if op in TAKES:
            return self._take(tensor, *args)
        if op in ("argmax", "argmin"):
            return self._position(tensor, args[0])
        if op in ("sum", "mean", "var"):
            result = self._variance(tensor, args[0]) if op == "var" else self._total(tensor, args[0])
        else:
            result = self._elementwise(tensor, args)
        return self._rounded(tensor, result) if tensor.dtype == FLOAT32 else result

    def _ends(self, tensor: Tensor, args: Sequence[Interval]) -> Interval:
        low = self._exact.step(tensor, [arg.low for arg in args])
        same = all(arg.low is arg.high for arg in args)
        return Interval(low, low if same else self._exact.step(tensor, [arg.high for arg in args]))

    def _take(self, tensor: Tensor, x: Interval, indices: Interval) -> Interval:
        first = self._ends(tensor, [x, Interval(indices.low, indices.low)])
        if indices.is_point.all():
            return first
        return _hull([*first, *self._ends(tensor, [x, Interval(indices.high, indices.high)])])

    def _position(self, tensor: Tensor, x: Interval) -> Interval:
        """From the first to the last element that could win."""
        sure = self._ends(tensor, [x])
        if x.is_point.all():
            return sure
        axes, keepdims = map(self._host, tensor.hosts)
        axis = None if axes is None else axes[0]
        if tensor.op == "argmax":
            possible = x.high >= x.low.max(axis, keepdims=True)
        else:
            possible = x.low <= x.high.min(axis, keepdims=True)
        count = x.low.size if axis is None else x.low.shape[axis]
        first, last = (each.argmax(axis, keepdims=keepdims) for each in (possible, np.flip(possible, axis)))
        doubtful = (possible & ~x.is_point).any(axis, keepdims=keepdims)
        return _hull(
            [*sure, *(np.where(doubtful, end, sure.low).astype(np.int32) for end in (first, count - 1 - last))]
        )

    def _elementwise(self, tensor: Tensor, args: Sequence[Interval]) -> Interval:
        op, first = tensor.op, args[0]
        evaluate = self._working if op == "fmod" and not tensor.detail else self._exact
        ends = [[arg.low] if arg.low is arg.high else list(arg) for arg in args]
        if op == "fmod" and not tensor.detail:
            ends = [[end.astype(np.float32) for end in each] for each in ends]
        corners = [evaluate.step(tensor, list(corner)) for corner in itertools.product(*ends)]
        if all(arg.low is arg.high for arg in args):
            return _with_error(tensor, Interval(corners[0], corners[0]), args, tensor in self._nearest)
        is_square = op == "multiply" and tensor.args[0] is tensor.args[1]
        if is_square:
            corners = [corners[0], corners[-1]]
        if is_square or op in ("abs", "power") or (op == "cast" and tensor.dtype.kind == "bool"):
            nearest_zero = np.clip(np.zeros_like(first.low), first.low, first.high)
            corners.append(
                self._exact.step(
                    tensor, [nearest_zero, *([nearest_zero] if is_square else ends[1][:1] if ends[1:] else [])]
                )
            )
        elif op in ("equal", "not_equal"):
            overlap = (first.low <= args[1].high) & (args[1].low <= first.high)
            corners.append(np.where(overlap, op == "equal", corners[0]))
        elif op in ("sin", "cos"):
            reach = (first.high - first.low) ** 2  # bounds how far a peak between the ends rises above them
            corners += [corners[0] - reach, corners[0] + reach]
        result = _hull(corners)
        if op in ("divide", "floor_divide"):
            result = _unbounded(tensor, result, (args[1].low <= 0) & (args[1].high >= 0) & ~args[1].is_point)
        elif op in _NOT_MONOTONE and tensor.dtype.kind != "bool":
            result = _unbounded(tensor, result, _may_jump(op, *args))
        return _with_error(tensor, result, args, tensor in self._nearest)

    def _total(self, tensor: Tensor, x: Interval) -> Interval:
        axes, keepdims = map(self._host, tensor.hosts[:2])
        low, high = (end.astype(np.float64).sum(axes, keepdims=keepdims) for end in x)
        count = x.low.size // max(low.size, 1)
        size = np.maximum(np.abs(x.low), np.abs(x.high)).astype(np.float64)
        mass = size.sum(axes, keepdims=keepdims)
        # Roundings add up like a random walk, each in proportion to a partial sum.
        partial = np.maximum(np.abs(low), np.abs(high)) + 2 * np.sqrt((size * size).sum(axes, keepdims=keepdims))
        error = np.nan_to_num(2 * EPSILON * (mass + count**0.5 * partial), posinf=0) * (count > 2)
        result = _unbounded(tensor, _hull([low - error, high + error]), np.isfinite(mass) & (mass > _LARGEST))
        if tensor.op == "sum":
            return result
        return _widened(Interval(result.low / count, result.high / count), 2 * EPSILON * (count > 1))

    def _variance(self, tensor: Tensor, x: Interval) -> Interval:
        axes, keepdims, ddof = map(self._host, tensor.hosts)
        middle = x.low.astype(np.float64) / 2 + x.high / 2
        value = self._exact.step(tensor, [middle])
        count = middle.size // max(value.size, 1)
        if count == 0:
            return Interval(value, value)
        level = np.abs(middle).max(axes, keepdims=keepdims)
        shift = (x.high - x.low).max(axes, keepdims=keepdims) + 2 * EPSILON * level  # of each deviation
        spread = middle.std(axes, keepdims=keepdims)
        error = (2 * spread * shift + (4 * shift) ** 2) * count / np.float64(max(count - ddof, 0))
        error = np.nan_to_num(error + value * EPSILON * (8 + 2 * count**0.5), posinf=0) * (count > 1)
        result = Interval(np.maximum(value - error, 0), value + error)
        # With no degrees of freedom, constant data gives NaN or infinity by how its mean was rounded.
        doubtful = (spread <= shift) & (1 < count <= ddof)
        return _unbounded(tensor, result, doubtful | (np.isfinite(value) & (spread * spread * count > _LARGEST)))

    def _rounded(self, tensor: Tensor, x: Interval) -> Interval:
        low, high = (arrays.cast(np.asarray(end), FLOAT32) for end in x)
        if tensor in self._nearest:
            return Interval(low, low if x.low is x.high else high)
        low = np.where(low > x.low, np.nextafter(low, np.float32(-np.inf)), low)
        high = np.where(high < x.high, np.nextafter(high, np.float32(np.inf)), high)
        # A chip may flush subnormal results to zero.
        low = np.where((low > 0) & (low < SMALLEST_NORMAL), 0, low)
        high = np.where((high < 0) & (high > -SMALLEST_NORMAL), 0, high)
        return Interval(low, low if np.array_equal(low, high, equal_nan=True) else high)


def _hull(values: Sequence[Array]) -> Interval:
    low, high = (np.asarray(functools.reduce(pick, values)) for pick in (np.minimum, np.maximum))
    if low.dtype.kind in "iub":
        return Interval(low, high)
    partly_nan = np.isnan(low) & ~np.isnan(functools.reduce(np.fmin, values))
    return Interval(np.where(partly_nan, -np.inf, low), np.where(partly_nan, np.inf, high))


def _unbounded(tensor: Tensor, x: Interval, where: Array) -> Interval:
    least, most = (-np.inf, np.inf) if tensor.dtype.is_float else integer_range(tensor.dtype)
    return Interval(np.where(where, least, x.low), np.where(where, most, x.high))


def _may_jump(op: str, a: Interval, b: Interval) -> Array:
    doubtful = ~(a.is_point & b.is_point)
    if op not in ("fmod", "remainder"):
        return doubtful
    quotients = _hull([np.floor(top / bottom.astype(np.float64)) for top in a for bottom in b])
    return np.asarray(doubtful & ~quotients.is_point)


def _widened(x: Interval, relative: Array | float) -> Interval:
    low, high = (np.asarray(end, np.float64) for end in x)
    return Interval(low * (1 - relative * np.sign(low)), high * (1 + relative * np.sign(high)))


def _with_error(tensor: Tensor, x: Interval, args: Sequence[Interval], nearest: bool) -> Interval:
    op = tensor.op
    if op not in _ERRORS or tensor.dtype != FLOAT32 or (nearest and op in ("divide", "sqrt")):
        return x
    relative: Array | float = _ERRORS[op] * EPSILON
    if op == "power":  # by exp and log, whose error grows with the size of the logarithm
        relative = relative * (1 + np.nan_to_num(np.abs(np.log(np.abs(x.high))), posinf=0))
    low, high = _widened(x, relative)
    if op in ("sin", "cos"):  # reducing the argument leaves an absolute error
        absolute = 2 * EPSILON * np.minimum(np.abs(args[0].high), 1)
        return Interval(low - absolute, high + absolute)
    return Interval(low, high)
