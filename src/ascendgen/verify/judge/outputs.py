"""Whether outputs are right. Each function returns what is wrong, in one line, or None.

Moved data and integers must be exact. For floats, an element's error is its distance from what a correct float32 kernel
could give (see `enclosure`), relative to the exact value.

- A generated kernel computes in float32 and rounds once, so it must be within float32's threshold before that rounding.
- A hand-written kernel, a `reference`, and any dtype that has a `tolerance` are held to cann-bench's standard: a mean
  error of at most T and a largest of 10 T (src/kernel_eval/utils/compare.py and thresholds.py).
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from ascendgen.base.dtypes import BFLOAT16, FLOAT8_E4M3FN, FLOAT8_E5M2, FLOAT16, FLOAT32, FLOAT64, DType
from ascendgen.formula import arrays, moves
from ascendgen.formula.arrays import Array
from ascendgen.formula.graph import Tensor
from ascendgen.formula.host_values import Evaluator
from ascendgen.formula.interpret import Interpreter, used
from ascendgen.spec.model import Spec
from ascendgen.verify.binding import Call, member_views
from ascendgen.verify.cases.text import show
from ascendgen.verify.evaluate import Tensors, members_of, to_array
from ascendgen.verify.judge.enclosure import enclose, is_moved
from ascendgen.verify.judge.intervals import SMALLEST_NORMAL, Interval
from ascendgen.verify.judge.reference import run_reference

THRESHOLDS = {FLOAT16: 2.0**-10, BFLOAT16: 2.0**-7, FLOAT32: 2.0**-13, FLOAT64: 2.0**-13}
THRESHOLDS |= {FLOAT8_E4M3FN: 2.0**-6, FLOAT8_E5M2: 2.0**-5}  # 10 T is then just over one step
# Below the first magnitude, an absolute error up to the second is allowed.
_SMALL = {FLOAT16: (2.0**-11, 2.0**-16), BFLOAT16: (2.0**-8, 2.0**-16), FLOAT32: (2.0**-14, 2.0**-30)}
_CHOOSING = ("argsort", "compress", "loop")  # which elements they move can be in doubt
_FEWEST_TO_SHOW_A_BIAS = 16


def judge(spec: Spec, call: Call, inputs: Tensors, outputs: Tensors, expect: Tensors | None = None) -> str | None:
    """A kernel's outputs, against the formula or else the `reference`, and against a case's `expect`."""
    if call.graph is not None:
        problem = against_formula(spec, call, inputs, outputs, generated=spec.generates_kernel)
    elif spec.reference is not None:
        problem = against_values(spec, call, outputs, run_reference(spec, call, inputs, widen=True))
        problem = problem and against_values(spec, call, outputs, run_reference(spec, call, inputs, widen=False))
    else:
        problem = None
    return problem or against_expect(spec, call, outputs, expect or {})


def against_formula(spec: Spec, call: Call, inputs: Tensors, outputs: Tensors, *, generated: bool) -> str | None:
    assert call.graph is not None
    views = member_views(spec, inputs)
    for index, (view, host) in enumerate(zip(views, call.members, strict=True)):
        answers = _Answers(call.graph.outputs, view, host)
        for name, tensor in spec.outputs.items():
            given = members_of(tensor, outputs.get(name))
            if tensor.presence == "list" and len(given) != len(views):
                return f"{name} has {len(given)} members, expected {len(views)}"
            if index < len(given):
                label = f"{name}[{index}]" if tensor.presence == "list" else name
                tolerance = spec.tolerance.get(tensor.dtype_in(call.dtypes))
                with np.errstate(all="ignore"):
                    if problem := answers.judge(name, np.asarray(given[index]), tolerance, generated):
                        return f"{label}{problem}"
    return None


def against_expect(spec: Spec, call: Call, outputs: Tensors, expect: Tensors) -> str | None:
    """Literals are often cut short, so only the limit on the largest error applies. Raises CallError."""
    literals = {}
    for name, value in expect.items():
        tensor = spec.outputs[name]
        members = [to_array(tensor, member, call.dtypes) for member in members_of(tensor, value)]
        literals[name] = members if tensor.presence == "list" else members[0] if members else None
    return against_values(spec, call, outputs, literals, mean_too=False)


def against_values(spec: Spec, call: Call, outputs: Tensors, wanted: Tensors, mean_too: bool = True) -> str | None:
    for name, value in wanted.items():
        tensor = spec.outputs[name]
        dtype = tensor.dtype_in(call.dtypes)
        given, expected = members_of(tensor, outputs.get(name)), members_of(tensor, value)
        if expected and len(given) != len(expected):
            return f"{name} has {len(given)} members, expected {len(expected)}"
        for index, (actual, golden) in enumerate(zip(given, expected, strict=False)):
            if actual.size == golden.size == 0:
                continue  # a literal cannot spell every empty shape
            with np.errstate(all="ignore"):
                problem = _shape_problem(actual, golden) or _by_standard(
                    actual, golden, [Interval(golden, golden)], dtype, spec.tolerance.get(dtype), mean_too
                )
            if problem:
                return f"{name}[{index}]{problem}" if tensor.presence == "list" else f"{name}{problem}"
    return None


class _Answers:
    """What the formula gives for one member. The allowances are worked out only if `exact` alone is not met."""

    def __init__(self, roots: Mapping[str, Tensor], inputs: Mapping[str, Array], host: Evaluator) -> None:
        # An output whose size comes from data is judged as its length, and as the whole of which it is the start.
        self._trims = {name: root for name, root in roots.items() if root.op == "trim"}
        lengths = {f"len({name})": root.args[1] for name, root in self._trims.items()}
        self._roots = roots = {**roots, **{name: root.args[0] for name, root in self._trims.items()}, **lengths}
        self._inputs = inputs
        self._host = host
        unrounded = {name: _before_store(root) for name, root in roots.items()}
        self._exact = Interpreter(inputs, host, "exact").run(unrounded)

    @cached_property
    def _working(self) -> dict[str, Array]:
        return Interpreter(self._inputs, self._host, "working").run(self._roots)

    @cached_property
    def _enclosed(self) -> dict[str, Interval]:
        return enclose(self._roots, self._inputs, self._host)

    def judge(self, name: str, actual: Array, tolerance: float | None, generated: bool) -> str | None:
        root = self._roots[name]
        dtype, exact = root.dtype, np.broadcast_to(self._exact[name], self._host(root.shape))
        golden = arrays.cast(exact, dtype)
        if name in self._trims and actual.ndim == golden.ndim:
            axis = self._host(self._trims[name].hosts[0])
            length, true = actual.shape[axis], int(self._exact[f"len({name})"])
            expected = moves.along(golden, axis, slice(true))
            if length != true and self.judge(f"len({name})", np.asarray(length, np.int32), None, generated):
                return _shape_problem(actual, expected)
            if actual.shape != moves.along(golden, axis, slice(length)).shape:
                return _shape_problem(actual, expected)
            actual = np.concatenate([actual, moves.along(golden, axis, slice(length, None)).astype(actual.dtype)], axis)
        if problem := _shape_problem(actual, golden):
            return problem
        if not (differs := _bits(actual) != _bits(golden)).any():
            return None
        if is_moved(root, self._host):
            differs &= _bits(actual) != _bits(self._working[name])
            if differs.any() and any(each.op in _CHOOSING for each in used({name: root}, self._host)):
                differs &= self._enclosed[name].is_point | (_distance(actual, self._enclosed[name]) > 0)
            return _describe(differs, actual, golden, "moved bits differ")
        if dtype.is_float and generated and tolerance is None:
            return self._by_float32(name, actual, exact, golden, differs)
        problem = _by_standard(actual, golden, [Interval(golden, golden)], dtype, tolerance)
        problem = problem and _by_standard(actual, golden, list(self._allowances(name, golden)), dtype, tolerance)
        if not problem and dtype.is_float and dtype.bits == 16 and tolerance is None:
            return _directed_rounding(actual, exact, golden)
        return problem

    def _allowances(self, name: str, golden: Array) -> Iterator[Interval]:
        yield Interval(golden, golden)
        yield Interval(self._working[name], self._working[name])
        yield self._enclosed[name]

    def _by_float32(self, name: str, actual: Array, exact: Array, golden: Array, differs: Array) -> str | None:
        dtype = self._roots[name].dtype
        largest = np.max(np.abs(exact), initial=0, where=np.isfinite(exact))
        floor = min(_SMALL[FLOAT32][1], THRESHOLDS[FLOAT32] * float(largest)) + SMALLEST_NORMAL
        true, got, nearest = (each[differs].astype(np.float64) for each in (exact, actual, golden))
        slack = THRESHOLDS[FLOAT32] * np.where(np.isfinite(true), np.abs(true), 0) + floor
        band = Interval(*(arrays.cast(true + side * slack, dtype) for side in (-1, 1)))
        # Where nothing was rounded on the way, a tie must go to even.
        tie = (got != nearest) & (got - true == true - nearest) & (dtype.bits <= 16)
        wrong = np.zeros(actual.shape, bool)
        wrong[differs] = (_distance(got, band) > 0) | tie
        allowances = self._allowances(name, golden)
        while wrong.any() and (allowed := next(allowances, None)):
            ends = (np.broadcast_to(end, wrong.shape)[wrong] for end in allowed)
            wrong[wrong.copy()] = _distance(actual[wrong], Interval(*ends)) > 0
        return _describe(wrong, actual, golden, "beyond the error of float32 arithmetic and one rounding")


def _before_store(root: Tensor) -> Tensor:
    stored = root.args[0] if root.op == "broadcast_to" else root
    return stored.args[0] if stored.op == "cast" and stored.dtype.is_float else root


def _bits(x: Array) -> Array:
    return x.view(f"u{x.dtype.itemsize}")


def _shape_problem(actual: Array, golden: Array) -> str | None:
    return None if actual.shape == golden.shape else f" has shape {list(actual.shape)}, expected {list(golden.shape)}"


def _distance(actual: Array, allowed: Interval) -> Array:
    """How far each element is outside the interval. A NaN on one side only is infinitely far."""
    if actual.dtype.kind in "iub":
        nearest = (
            np.clip(actual, allowed.low, allowed.high)
            if actual.dtype.kind != "b"
            else allowed.low | (actual & allowed.high)
        )
        return np.asarray(np.maximum(np.abs(actual.astype(np.float64) - nearest), actual != nearest))
    got, low, high = (np.asarray(each, np.float64) for each in (actual, *allowed))
    inside = ((got >= low) & (got <= high)) | (np.isnan(got) & (np.isnan(low) | ((low == -np.inf) & (high == np.inf))))
    return np.where(inside, 0, np.nan_to_num(np.fmax(low - got, got - high), nan=np.inf, posinf=np.inf))


def _by_standard(
    actual: Array, golden: Array, allowed: list[Interval], dtype: DType, tolerance: float | None, mean_too: bool = True
) -> str | None:
    distance = np.minimum.reduce([_distance(actual, each) for each in allowed])
    if not dtype.is_float:
        return _describe(distance > (tolerance or 0), actual, golden, f"allowed error {tolerance or 0:g}")
    threshold = THRESHOLDS[dtype] if tolerance is None else tolerance
    size = np.nan_to_num(np.abs(golden.astype(np.float64)), posinf=0)
    small, allowed_if_small = _SMALL.get(dtype, _SMALL[FLOAT32])
    negligible = (size < small) & (distance <= allowed_if_small) & (threshold > 0)
    error = np.where(negligible, 0, distance / (size + 1e-7))
    if error.max() > 10 * threshold:
        reason = f"largest relative error {error.max():.3g}, limit {10 * threshold:.3g}"
        return _describe(error > 10 * threshold, actual, golden, reason)
    # A few elements say little about the mean, so it is taken as if there were more.
    if mean_too and (mean := error.sum() / max(error.size, 4)) > threshold:
        return _describe(error > threshold, actual, golden, f"mean relative error {mean:.3g}, limit {threshold:.3g}")
    return None


def _directed_rounding(actual: Array, exact: Array, golden: Array) -> str | None:
    """A rounding in one direction stays within cann-bench's threshold, but it is not what the formula says."""
    got, nearest = actual.astype(np.float64), golden.astype(np.float64)
    inexact = np.isfinite(nearest) & (nearest != exact)
    wrong = inexact & (got != nearest)
    if wrong.sum() < _FEWEST_TO_SHOW_A_BIAS:
        return None
    neighbour = np.abs(_bits(actual).astype(np.int32) - _bits(golden)) <= 1
    directions = {"towards zero": np.abs(got) <= np.abs(exact), "down": got <= exact, "up": got >= exact}
    for direction, goes in directions.items():
        if (goes & neighbour)[inexact].mean() > 0.995:
            return _describe(wrong, actual, golden, f"results are rounded {direction}, not to nearest")
    return None


def _describe(wrong: Array, actual: Array, golden: Array, reason: str) -> str | None:
    if not wrong.any():
        return None
    index = tuple(int(each) for each in np.unravel_index(np.argmax(wrong), np.shape(wrong)))
    values = f"is {show(actual[index])}, expected {show(golden[index])}"
    return f"{list(index) if index else ''} {values} ({np.sum(wrong)} of {actual.size} elements wrong; {reason})"
