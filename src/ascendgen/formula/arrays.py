"""NumPy's side of the dtypes, and the functions that the language has but NumPy lacks or defines otherwise."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascendgen.base.dtypes import BFLOAT16, BOOL, INT4, INT8, DType
from ascendgen.base.errors import CallError
from ascendgen.formula.host_values import integer_range

Array = NDArray[Any]

_ERF_STEP = 1 / 256
_ERF_LIMIT = 6  # beyond it, erf is 1 in float64


def numpy_dtype(dtype: DType) -> np.dtype[Any]:
    if dtype.kind == "opaque":
        raise CallError(f"{dtype} tensors cannot be evaluated")
    if dtype == BFLOAT16 or dtype.is_narrow:
        import ml_dtypes

        extension: np.dtype[Any] = np.dtype(getattr(ml_dtypes, dtype.name))
        return extension
    return np.dtype(dtype.name)


def cast(x: Array, dtype: DType) -> Array:
    """To a float: nearest, ties to even. To an integer: towards zero, saturating, with NaN as 0."""
    target = numpy_dtype(dtype)
    if x.dtype == target:
        return x
    if x.dtype.name == INT4.name:
        return cast(x.astype(np.int8), dtype)
    if dtype == INT4:
        return np.asarray(np.clip(cast(x, INT8), *integer_range(INT4))).astype(target)
    with np.errstate(all="ignore"):
        if dtype == BOOL:
            return np.asarray(x != 0)
        if dtype.is_float:
            is_rounded_twice = (dtype == BFLOAT16 or dtype.is_narrow) and x.dtype != np.float32
            return (_float32_to_odd(x) if is_rounded_twice else x).astype(target)
        low, high = integer_range(dtype)
        if x.dtype.kind in "iu":
            own = np.iinfo(x.dtype)
            return np.asarray(np.clip(x, max(low, own.min), min(high, own.max))).astype(target)
        wide = x.astype(np.float64)
        inside = np.where((wide > low) & (wide < float(high)), wide, 0).astype(target)
        return np.where(wide <= low, target.type(low), np.where(wide >= float(high), target.type(high), inside))


def to_memory(x: Array) -> Array:
    """The bytes of a dense tensor. int4 is two to a byte, the first in the low half."""
    flat = np.ascontiguousarray(x).reshape(-1).view(np.uint8)
    if x.dtype.name != INT4.name:
        return flat
    halves = np.pad(flat & 15, (0, flat.size % 2))
    return np.asarray(halves[0::2] | halves[1::2] << 4)


def from_memory(data: Array, dtype: DType, shape: tuple[int, ...]) -> Array:
    if dtype == INT4:
        data = np.stack([data & 15, data >> 4], -1).reshape(-1)[: math.prod(shape)]
    return data.view(numpy_dtype(dtype)).reshape(shape)


def _float32_to_odd(x: Array) -> Array:
    """Rounds so that a second rounding, to fewer bits, gives what one alone would have."""
    near = np.array(x, np.float32)
    # Only a float32 whose low 16 bits are a tie's, or are all zero as those of an fp8 tie are, can go wrong.
    doubtful = np.asarray(near.view(np.uint32) & 0x7FFF == 0)
    wide, even = x[doubtful].astype(np.float64), near[doubtful]
    towards = np.where(wide > even, np.float32(np.inf), np.float32(-np.inf))
    near[doubtful] = np.where(even != wide, np.nextafter(even, towards), even)
    return near


@cache
def _erf_table() -> Array:
    """The first terms of the Taylor series about each grid point, which come from Hermite polynomials."""
    grid = np.arange(0, _ERF_LIMIT + _ERF_STEP, _ERF_STEP)
    slope = 2 / math.sqrt(math.pi) * np.exp(-grid * grid)
    terms = [np.array([math.erf(point) for point in grid])]
    before, hermite = np.zeros_like(grid), np.ones_like(grid)
    for n in range(5):
        terms.append((-1) ** n * slope * hermite / math.factorial(n + 1))
        before, hermite = hermite, 2 * grid * hermite - 2 * n * before
    return np.array(terms)


def erf(x: Array) -> Array:
    size = np.minimum(np.abs(x.astype(np.float64)), _ERF_LIMIT)
    nearest = np.rint(np.nan_to_num(size) / _ERF_STEP).astype(np.intp)
    offset = size - nearest * _ERF_STEP
    total = np.zeros_like(size)
    for term in _erf_table()[::-1]:
        total = total * offset + term[nearest]
    return np.asarray(np.copysign(total, x), x.dtype)


def sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x.astype(np.float64))), x.dtype)


def power(base: Array, exponent: Array) -> Array:
    """An integer to a negative power, which NumPy refuses, is the true value truncated."""
    if base.dtype.kind != "i":
        return np.asarray(np.power(base, exponent))
    negative = exponent < 0
    whole = np.power(base, np.where(negative, exponent & 1, exponent))
    return np.where(negative & (np.abs(base) != 1), 0, whole)


def in_bounds(indices: Array, extent: int) -> Array:
    """Indices wrap once if negative, and are then clamped."""
    wide = (np.minimum(indices, extent) if indices.dtype == np.uint64 else indices).astype(np.int64)
    return np.asarray(np.clip(np.where(wide < 0, wide + extent, wide), 0, max(extent - 1, 0)))
