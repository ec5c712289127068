"""The elements of a case's inputs: its literals, and seeded draws for the rest."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from ascendgen.base.dtypes import BOOL, DType
from ascendgen.base.errors import CallError
from ascendgen.formula import arrays, host
from ascendgen.formula.arrays import Array
from ascendgen.formula.graph import Tensor
from ascendgen.formula.host_values import Evaluator, Shape, integer_range
from ascendgen.formula.interpret import TAKES, VIEWS, used
from ascendgen.formula.tensors import REDUCTIONS
from ascendgen.spec.model import Case, Spec
from ascendgen.verify.binding import Call, member_views, traced
from ascendgen.verify.evaluate import each_member, to_array

# special: NaN, infinities, signed zero, integer extremes and indices out of range. ties: few distinct values.
# The last three strain float32. An input that has a range stays within it in every flavour.
Flavour = Literal["plain", "special", "ties", "offset", "tiny", "large"]

_SPECIAL_FLOATS = (math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 1e-3, 30.0, -100.0)
_STRAINS = {"offset": (999.0, 1001.0), "tiny": (-1e-6, 1e-6), "large": (-100.0, 100.0)}
_KEEPS_SIGN = (*VIEWS, "cast", "add", "multiply", "divide", "sum", "mean")


def make_inputs(spec: Spec, case: Case, call: Call, seed: int = 0, flavour: Flavour = "plain") -> dict[str, Any]:
    """Raises CallError if a literal or a range does not suit its dtype."""
    rng = np.random.default_rng(seed)
    ranges = {**spec.ranges, **case.ranges}
    members = [
        (shapes, values, _Uses(call.graph.outputs if call.graph else {}, values))
        for shapes, values in zip(member_views(spec, call.shapes), call.members, strict=True)
    ]
    inputs: dict[str, Any] = {}
    for name, tensor in spec.inputs.items():
        if name in case.inputs or call.shapes[name] is None:
            inputs[name] = each_member(tensor, case.inputs.get(name), lambda x, t=tensor: to_array(t, x, call.dtypes))
            continue
        dtype, drawn = tensor.dtype_in(call.dtypes), []
        for shapes, values, uses in members if tensor.presence == "list" else members[:1]:
            if name in ranges:
                low, high = (values(traced(spec, end, "float")) for end in ranges[name])
                drawn.append(_within(rng, name, shapes[name], dtype, (low, high), flavour))
            else:
                drawn.append(_unlimited(rng, name, shapes[name], dtype, uses, flavour))
        inputs[name] = drawn if tensor.presence == "list" else drawn[0]
    return inputs


class _Uses:
    """What the formula does with each input, as far as it limits the values worth drawing."""

    def __init__(self, outputs: Mapping[str, Tensor], values: Evaluator) -> None:
        self.limits: dict[str, tuple[float, float]] = {}
        self.reduces = False
        for tensor in used(outputs, values):
            op, args = tensor.op, tensor.args
            self.reduces |= op in REDUCTIONS
            if op in TAKES:
                extent = values(args[0].shape)[values(tensor.hosts[0])]
                self._limit(args[1], (*VIEWS, "cast"), 0, max(extent - 1, 0))
            elif op in ("left_shift", "right_shift") or (op == "power" and tensor.dtype.is_integer):
                self._limit(args[1], (*VIEWS, "cast"), 0, 7)
            elif op in ("sqrt", "rsqrt", "log", "log1p") or (op == "power" and not _is_whole(args[1])):
                self._limit(args[0], _KEEPS_SIGN, 0.05, 5)

    def _limit(self, root: Tensor, through: tuple[str, ...], low: float, high: float) -> None:
        pending, seen = [root], {root}
        while pending:
            tensor = pending.pop()
            if tensor.op == "input":
                self.limits.setdefault(str(tensor.detail), (low, high))
            elif tensor.op in through and (len(set(tensor.args)) == len(tensor.args) or tensor.op != "multiply"):
                pending += [arg for arg in tensor.args if arg not in seen]
                seen.update(tensor.args)


def _is_whole(exponent: Tensor) -> bool:
    known = host.constant(exponent.hosts[0]) if exponent.op == "scalar" else None
    return isinstance(known, float) and known.is_integer()


def _uniform(rng: np.random.Generator, shape: Shape, dtype: DType, low: float, high: float) -> Array:
    if dtype.is_float:
        return arrays.cast(np.asarray(rng.uniform(low, high, shape)), dtype)
    least, most = integer_range(dtype)
    first, last = (min(max(end, least), most) for end in (math.ceil(low), math.floor(high)))
    return np.asarray(rng.integers(first, last, size=shape, dtype=arrays.numpy_dtype(dtype), endpoint=True))


def _within(
    rng: np.random.Generator, name: str, shape: Shape, dtype: DType, ends: tuple[float, float], flavour: Flavour
) -> Array:
    if 0 in shape:
        return np.zeros(shape, arrays.numpy_dtype(dtype))
    low, high = max(ends[0], min(ends[1], 0) - 1e4) if ends[0] == -math.inf else ends[0], ends[1]
    high = max(low, 0) + 1e4 if high == math.inf else high
    if not math.isfinite(high - low) or low > high or (not dtype.is_float and math.ceil(low) > high):
        raise CallError(f"the range of `{name}`, [{ends[0]:g}, {ends[1]:g}], holds no {dtype}")
    array = _uniform(rng, shape, dtype, low, high)
    if flavour in ("special", "ties"):
        edges = [
            _uniform(rng, (), dtype, end, end)
            for end in ((low, high) if dtype.is_float else (math.ceil(low), int(high)))
        ]
        _scatter(rng, array, np.array(edges), 0.3)
    if dtype.is_float:  # rounding may have stepped over an end
        inside = (array.astype(np.float64) >= low) & (array.astype(np.float64) <= high)
        array = np.where(inside, array, _uniform(rng, (), dtype, (low + high) / 2, (low + high) / 2))
    return array


def _unlimited(rng: np.random.Generator, name: str, shape: Shape, dtype: DType, uses: _Uses, flavour: Flavour) -> Array:
    if dtype == BOOL:
        return _uniform(rng, shape, dtype, 0, 1)
    low, high = uses.limits.get(name, (-5, 5) if dtype.is_float else (-100, 100))
    if flavour == "ties":
        return arrays.cast(np.asarray(rng.integers(max(math.ceil(low), -2), min(int(high), 2) + 1, shape)), dtype)
    if flavour in _STRAINS and dtype.is_float:
        array = _uniform(rng, shape, dtype, *_STRAINS[flavour])
        return np.asarray(np.abs(array)) if low > 0 else array
    array = _uniform(rng, shape, dtype, low, high)
    if flavour == "special":
        least, most = (0, 0) if dtype.is_float else integer_range(dtype)
        edges = (least, least + 1, most - 1, most, 0, 1, -1, -int(high) - 2, -int(high) - 1, int(high) + 1)
        values = _SPECIAL_FLOATS if dtype.is_float else [edge for edge in edges if least <= edge <= most]
        # One NaN spoils a whole reduction, so most rows are spared.
        share = min(0.1, 8 / max(array.size, 1)) if uses.reduces and dtype.is_float else 0.5
        _scatter(rng, array, np.array(values, array.dtype), share)
    return array


def _scatter(rng: np.random.Generator, array: Array, values: Array, share: float) -> None:
    count = math.ceil(array.size * share)
    np.put(array, rng.choice(array.size, count, replace=False), np.resize(rng.permutation(values), count))
