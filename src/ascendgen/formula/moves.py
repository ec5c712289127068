"""NumPy's side of the operations that move, order or multiply whole axes, where the language has rules of its own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ascendgen.formula import arrays
from ascendgen.formula.arrays import Array


def along(x: Array, axis: int, index: slice | Array) -> Array:
    return x[(*[slice(None)] * (axis % x.ndim), index)]


def take(op: str, x: Array, indices: Array, axis: int) -> Array:
    axis %= x.ndim
    indices = arrays.in_bounds(indices, x.shape[axis])
    if x.shape[axis] == 0:  # nothing is taken, but NumPy would look at the indices
        x = np.zeros((*x.shape[:axis], 1, *x.shape[axis + 1 :]), x.dtype)
    if op == "take":
        return np.asarray(np.take(x, indices, axis))
    if op == "gather":
        x = x[tuple(slice(None if each == axis else extent) for each, extent in enumerate(indices.shape))]
    return np.take_along_axis(x, indices, axis)


def take_or_drop(op: str, places: Array, indices: Array, axis: int) -> Array:
    """As `take`, but an index that is out of range gives -1."""
    extent = places.shape[axis]
    wide = (np.minimum(indices, extent) if indices.dtype == np.uint64 else indices).astype(np.int64)
    within = np.where((wide < -extent) | (wide >= extent), extent, arrays.in_bounds(wide, extent))
    return take(op, pad(places, "constant", (axis, 0, 1), np.asarray(-1)), within, axis)


def pad(x: Array, mode: str, hosts: Sequence[int], fill: Array | None = None) -> Array:
    axis, before, after = hosts
    if fill is None:
        return along(
            x, axis, np.pad(np.arange(x.shape[axis]), (before, after), "edge" if mode == "edge" else "reflect")
        )
    sides = [np.broadcast_to(fill, (*x.shape[:axis], width, *x.shape[axis:][1:])) for width in (before, after)]
    return np.concatenate([sides[0], x, sides[1]], axis)


def sort_keys(x: Array, order: str) -> tuple[Array, ...]:
    """For `lexsort`, which is stable and ascending, and takes the last key first."""
    if x.dtype.kind in "iub" or x.dtype.name == "int4":
        whole = x.astype(np.int8) if x.dtype.name == "int4" else x
        return (whole if order == "ascending" else ~whole,)
    wide = x.astype(np.float64)
    signed = np.nan_to_num(wide if order == "ascending" else -wide, posinf=np.inf, neginf=-np.inf)
    return signed, np.isnan(wide) != (order == "largest")


def sorting_order(x: Array, order: str, axis: int, count: int) -> Array:
    return along(np.lexsort(sort_keys(x, order), axis), axis, slice(count))


def compress(x: Array, mask: Array, axis: int) -> Array:
    kept = np.compress(mask, x, axis)
    return pad(kept, "constant", (axis, 0, x.shape[axis] - kept.shape[axis]), np.zeros((), x.dtype))


def product(a: Array, b: Array, sizes: Array | None = None) -> Array:
    """Floats come in the dtype of the result. Integers give int32, which wraps."""
    if a.dtype.kind != "f":
        # A float64 product is far quicker, and exact while every partial sum is below 2 ** 53.
        exact = np.float64 if a.dtype.itemsize <= 2 and a.shape[-1] < 2**20 else np.int64
        return _grouped(a.astype(exact), b.astype(exact), sizes).astype(np.int64).astype(np.int32)
    return _grouped(a, b, sizes)


def _grouped(a: Array, b: Array, sizes: Array | None) -> Array:
    if sizes is None:
        return np.asarray(a @ b)
    result, start = np.zeros((a.shape[0], b.shape[-1]), a.dtype), 0
    for matrix, size in zip(b, sizes.tolist(), strict=True):
        rows = slice(start, start := min(start + max(size, 0), len(a)))
        result[rows] = a[rows] @ matrix
    return result
