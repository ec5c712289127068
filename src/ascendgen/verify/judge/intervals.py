"""Intervals of arrays, and how sums, products and sorts carry them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ascendgen.base.dtypes import INT4, DType
from ascendgen.formula import moves
from ascendgen.formula.arrays import Array
from ascendgen.formula.host_values import integer_range

EPSILON = 2.0**-24  # the relative error of one rounding to float32
SMALLEST_NORMAL = 2.0**-126
LARGEST = float(np.finfo(np.float32).max)


class Interval(NamedTuple):
    """Both ends are NaN for a NaN. From -inf to inf it also admits NaN."""

    low: Array
    high: Array

    @property
    def is_point(self) -> Array:
        return np.asarray((self.low == self.high) | (self.low != self.low))

    @property
    def size(self) -> Array:
        return np.asarray(np.maximum(*(np.abs(end.astype(np.float64)) for end in self)))

    @property
    def middle(self) -> Array:
        low, high = (end.astype(np.float64) for end in self)
        return np.where(self.is_point, low, np.nan_to_num(low / 2 + high / 2, posinf=0, neginf=0))

    @property
    def radius(self) -> Array:
        low, high = (end.astype(np.float64) for end in self)
        return np.where(self.is_point, 0, high / 2 - low / 2)


def hull(values: Sequence[Array]) -> Interval:
    low, high = (np.asarray(functools.reduce(pick, values)) for pick in (np.minimum, np.maximum))
    if low.dtype.kind in "iub" or low.dtype.name == INT4.name:
        return Interval(low, high)
    partly_nan = np.isnan(low) & ~np.isnan(functools.reduce(np.fmin, values))
    return Interval(np.where(partly_nan, -np.inf, low), np.where(partly_nan, np.inf, high))


def unbounded(dtype: DType, x: Interval, where: Array) -> Interval:
    least, most = (-np.inf, np.inf) if dtype.is_float else map(x.low.dtype.type, integer_range(dtype))
    return Interval(np.where(where, least, x.low), np.where(where, most, x.high))


def widened(x: Interval, relative: Array | float) -> Interval:
    low, high = (np.asarray(end, np.float64) for end in x)
    return Interval(low * (1 - relative * np.sign(low)), high * (1 + relative * np.sign(high)))


def with_sum_error(dtype: DType, x: Interval, mass: Array, squares: Array, count: Array | int) -> Interval:
    """`x` is the true sum of `count` terms, whose sizes add up to `mass` and their squares to `squares`."""
    # Roundings add up like a random walk, each in proportion to a partial sum.
    partial = x.size + 2 * np.sqrt(squares)
    error = np.nan_to_num(2 * EPSILON * (mass + count**0.5 * partial), posinf=0) * (np.asarray(count) > 2)
    return unbounded(dtype, hull([x.low - error, x.high + error]), np.isfinite(mass) & (mass > LARGEST))


def total(dtype: DType, x: Interval, add: Callable[[Array], Array]) -> Interval:
    """`add` makes sums of an array's elements: along axes, running, or into bins."""
    low, high = (add(end.astype(np.float64)) for end in x)
    size = x.size
    return with_sum_error(dtype, Interval(low, high), add(size), add(size * size), add(np.ones_like(size)))


def product(dtype: DType, x: Interval, add: Callable[[Array], Array], multiply: Callable[[Array], Array]) -> Interval:
    """`add` and `multiply` combine the same elements. A partial product may overflow, or flush to zero."""
    middle = x.middle
    value, logarithms = multiply(middle), np.nan_to_num(np.log(np.abs(middle)), posinf=0, neginf=0)
    reach = np.nan_to_num(multiply(np.abs(middle) + x.radius) - np.abs(value), posinf=0)
    result = widened(hull([value - reach, value + reach]), 2 * EPSILON * np.maximum(add(np.ones_like(middle)) - 1, 0))
    may_vanish = add(np.minimum(logarithms, 0)) < np.log(SMALLEST_NORMAL)
    may_overflow = add(np.maximum(logarithms, 0)) > np.log(LARGEST)
    result = hull([*result, np.where(may_vanish, 0, value)])
    return unbounded(dtype, result, may_overflow | (add(np.isinf(x.radius).astype(np.float64)) > 0))


def matrix_product(dtype: DType, a: Interval, b: Interval, *sizes: Array) -> Interval:
    def times(left: Array, right: Array) -> Array:
        return moves.product(left, right, *sizes)

    value, reach = times(a.middle, b.middle), np.zeros(())
    if not a.is_point.all():
        reach = reach + times(a.radius, b.size)
    if not b.is_point.all():
        reach = reach + times(np.abs(a.middle), b.radius)
    vague = np.isfinite(value) & ~np.isfinite(reach)
    reach = np.nan_to_num(reach, posinf=0)
    result = hull([value - reach, value + reach])
    if dtype.is_float:  # each term is rounded too
        mass, squares = times(a.size, b.size), times(a.size**2, b.size**2)
        result = with_sum_error(dtype, result, mass, squares, a.low.shape[-1] + 2)
    else:
        least, most = integer_range(dtype)
        vague |= (result.low < least) | (result.high > most)
        result = Interval(*(np.clip(end, least, most).astype(np.int32) for end in result))
    return unbounded(dtype, result, vague)


def sorting_order(x: Interval, order: str, axis: int, count: int) -> Interval:
    """Elements whose intervals overlap may come in any order, unless the intervals are all the same."""
    length = x.low.shape[axis]
    middle = np.moveaxis(x.middle, axis, -1)
    places = moves.sorting_order(middle, order, -1, length)
    ends = [np.take_along_axis(np.moveaxis(end, axis, -1).astype(np.float64), places, -1) for end in x]
    low, high = ends if order == "ascending" else (-ends[1], -ends[0])
    before = np.fmax.accumulate(high, -1)[..., :-1]
    behind = np.flip(np.fmin.accumulate(np.flip(low, -1), -1), -1)[..., 1:]
    starts = np.concatenate([np.ones_like(low[..., :1], bool), ~(before >= behind)], -1).ravel()
    firsts, cluster = np.flatnonzero(starts), np.cumsum(starts) - 1

    def across(pick: np.ufunc, values: Array) -> Array:
        return np.asarray(pick.reduceat(values.ravel(), firsts)[cluster].reshape(places.shape))

    differs = (across(np.fmin, low) < across(np.fmax, low)) | (across(np.fmin, high) < across(np.fmax, high))
    doubt = (np.where(differs, across(pick, places), places) for pick in (np.minimum, np.maximum))
    return Interval(*(np.moveaxis(end[..., :count], -1, axis).astype(np.int32) for end in doubt))
