"""Elements that keep to an input's entry under `ranges`, and what that entry asks of the shapes."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import CallError
from ascendgen.base.source import Source
from ascendgen.formula import arrays
from ascendgen.formula.arrays import Array
from ascendgen.formula.host_values import Shape, integer_range
from ascendgen.spec.model import Case, Range, Spec

_REACH = 1e4  # of draws towards an infinite end
_DRAWS_FOR_UNIQUE_FLOATS = 4  # for each element, since rounding makes some equal


class UndrawableError(CallError):
    """The range is sound, but this many elements of this dtype cannot keep to it."""


class Wanted(NamedTuple):
    """A `Range` with the values that its expressions have in one call."""

    name: str
    declared: Range
    low: float
    high: float
    total: float | None


def with_room(spec: Spec, case: Case) -> Spec:
    """`spec`, which also requires shapes for which the case's drawn inputs can keep to their ranges."""
    if not (spec.ranges or case.ranges):
        return spec
    drawn = {name: each for name, each in {**spec.ranges, **case.ranges}.items() if name not in case.inputs}
    needs = [need for name, each in drawn.items() for need in _needs(name, spec.inputs[name].presence, each)]
    return spec._replace(require=(*spec.require, *needs)) if needs else spec


@functools.lru_cache(maxsize=256)
def _needs(name: str, presence: str, declared: Range) -> tuple[Source, ...]:
    count = f"{name}.size" if declared.axis is None else f"{name}.shape[{declared.axis}]"
    low, high, total = (each and f"({each.text.strip()})" for each in (declared.low, declared.high, declared.sum))
    tests = []
    if declared.unique and low:
        tests.append(f"{count} == 0 or {count} <= {high} - {low} + 1")
    if total:
        tests.append(f"{count} * {low} <= {total} <= {count} * {high}" if low else f"{count} > 0 or {total} == 0")
    return tuple(Source(f"{name} is None or {test}" if presence == "optional" else test) for test in tests)


def uniform(rng: np.random.Generator, shape: Shape, dtype: DType, low: float, high: float) -> Array:
    if dtype.is_float:
        draws = np.asarray(rng.uniform(low, high, shape))
        with np.errstate(over="ignore"):  # by way of float32, which is several times quicker
            return arrays.cast(draws.astype(np.float32) if dtype.bits < 32 else draws, dtype)
    first, last = _whole_ends(dtype, low, high)
    drawn = rng.integers(first, last, shape, np.int8 if dtype.is_narrow else arrays.numpy_dtype(dtype), endpoint=True)
    return arrays.cast(np.asarray(drawn), dtype)


def scatter(rng: np.random.Generator, array: Array, values: Array, share: float) -> None:
    count = math.ceil(array.size * share)
    np.put(array, rng.choice(array.size, count, replace=False), np.resize(rng.permutation(values), count))


def within(rng: np.random.Generator, shape: Shape, dtype: DType, wanted: Wanted, on_edges: bool) -> Array:
    """With `on_edges`, many elements are at an end of the range. Raises CallError."""
    if 0 in shape:
        return np.zeros(shape, arrays.numpy_dtype(dtype))
    declared, low, high = wanted.declared, wanted.low, wanted.high
    reach = max(_REACH, math.prod(shape) if declared.unique else abs(wanted.total or 0))
    low = min(high, 0) - reach if low == -math.inf else low
    high = max(low, 0) + reach if high == math.inf else high
    if not math.isfinite(high - low) or low > high or (not dtype.is_float and math.ceil(low) > high):
        raise CallError(f"the range of `{wanted.name}`, [{wanted.low:g}, {wanted.high:g}], holds no {dtype}")
    if declared.axis is not None and not -len(shape) <= declared.axis < len(shape):
        raise UndrawableError(f"`{wanted.name}` has no axis {declared.axis}, which its range names")
    wanted = wanted._replace(low=low, high=high)
    if not declared.unique and wanted.total is None:
        array = _independent(rng, shape, dtype, low, high, on_edges)
    elif declared.axis is None:
        array = _rows(rng, (1, math.prod(shape)), dtype, wanted, on_edges).reshape(shape)
    else:
        others = np.delete(shape, declared.axis)
        rows = _rows(rng, (math.prod(others), shape[declared.axis]), dtype, wanted, on_edges)
        array = np.ascontiguousarray(np.moveaxis(rows.reshape(*others, -1), -1, declared.axis))
    return np.sort(array, -1 if declared.axis is None else declared.axis) if declared.sorted and shape else array


def _whole_ends(dtype: DType, low: float, high: float) -> Iterator[int]:
    least, most = integer_range(dtype)
    return (min(max(end, least), most) for end in (math.ceil(low), math.floor(high)))


def _independent(
    rng: np.random.Generator, shape: Shape, dtype: DType, low: float, high: float, on_edges: bool
) -> Array:
    array = uniform(rng, shape, dtype, low, high)
    if on_edges:
        ends = (low, high) if dtype.is_float else _whole_ends(dtype, low, high)
        scatter(rng, array, np.array([uniform(rng, (), dtype, end, end) for end in ends]), 0.3)
    if dtype.is_float:  # rounding may have stepped over an end
        inside = (array.astype(np.float64) >= low) & (array.astype(np.float64) <= high)
        array = np.where(inside, array, uniform(rng, (), dtype, (low + high) / 2, (low + high) / 2))
    return array


def _rows(rng: np.random.Generator, shape: tuple[int, int], dtype: DType, wanted: Wanted, on_edges: bool) -> Array:
    if wanted.total is not None:
        return _summing(rng, shape, dtype, wanted, wanted.total, on_edges)
    return np.stack([_unique(rng, shape[1], dtype, wanted, on_edges) for _ in range(shape[0])])


def _unique(rng: np.random.Generator, count: int, dtype: DType, wanted: Wanted, on_edges: bool) -> Array:
    if dtype.is_float:
        draws = _independent(rng, (_DRAWS_FOR_UNIQUE_FLOATS * count,), dtype, wanted.low, wanted.high, False)
        values = rng.permutation(np.unique(draws.astype(np.float64)))[:count]
    else:
        first, last = _whole_ends(dtype, wanted.low, wanted.high)
        choices = min(last - first + 1, 2**62)
        values = rng.choice(choices, min(count, choices), replace=False)
        for place, end in enumerate((0, choices - 1)[:count] if on_edges else ()):
            if end not in values:
                values[place] = end
        values = rng.permutation(values).astype(arrays.numpy_dtype(dtype)) + arrays.numpy_dtype(dtype).type(first)
    if len(values) < count:
        raise UndrawableError(f"the range of `{wanted.name}` gives fewer than {count} different values of {dtype}")
    return values.astype(arrays.numpy_dtype(dtype))


def _summing(
    rng: np.random.Generator, shape: tuple[int, int], dtype: DType, wanted: Wanted, total: float, on_edges: bool
) -> Array:
    """Each row shares out what its lowest values leave of the total: evenly, or else mostly to a few."""
    low, high = (wanted.low, wanted.high) if dtype.is_float else _whole_ends(dtype, wanted.low, wanted.high)
    spare, room = total - shape[1] * low, high - low
    if not 0 <= spare <= shape[1] * room or not (dtype.is_float or float(total).is_integer()):
        raise UndrawableError(f"{shape[1]} values of {dtype} in the range of `{wanted.name}` cannot sum to {total:g}")
    weights = rng.exponential(size=shape) * (rng.random(shape) < (0.4 if on_edges else 1)) + 1e-9
    shares = np.minimum(weights / weights.sum(1, keepdims=True) * spare, room)
    if not dtype.is_float:
        shares = np.diff(np.floor(np.cumsum(shares, 1)), prepend=0).clip(0, room)
    # What the limit and the rounding cut off goes to the first that have room.
    free, left = room - shares, spare - shares.sum(1, keepdims=True)
    shares += np.clip(left - (np.cumsum(free, 1) - free), 0, free)
    return rng.permuted(shares + low, axis=1).astype(arrays.numpy_dtype(dtype))
