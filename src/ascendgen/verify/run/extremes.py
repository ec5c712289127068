"""Inputs near the ends of their dtypes, wherever the formula's own result stays finite."""

from __future__ import annotations

import math
from collections.abc import Iterator

import ml_dtypes
import numpy as np

from ascendgen.formula.arrays import Array
from ascendgen.spec.model import Case, Spec
from ascendgen.verify.binding import Call
from ascendgen.verify.evaluate import Tensors, interpret, members_of
from ascendgen.verify.judge.reference import run_reference

# An element that spoils a result steps down this list, so that products and squares also come near the ends.
_POWERS = (1, 0.49, 0.24)
_SHARES = (0.25, 0.1)  # of the elements: near the largest value, and near the smallest normal one
_AGREEMENT = 0.01


class _Strained:
    """One input, some of whose elements are replaced."""

    def __init__(self, rng: np.random.Generator, plain: Array) -> None:
        limits = ml_dtypes.finfo(plain.dtype)  # type: ignore[no-untyped-call]
        chance = rng.random(plain.shape)
        large = float(limits.max) * np.minimum(rng.uniform(0.3, 1.1, plain.shape), 1)
        small = float(limits.smallest_normal) * rng.uniform(1, 4, plain.shape)
        self._plain = plain
        self._sizes = np.where(chance < _SHARES[0], large, small)
        self.steps = np.where(chance < sum(_SHARES), 0, len(_POWERS))

    def values(self) -> Array:
        plain = self._plain.astype(np.float64)
        strained = np.copysign(self._sizes ** np.take(_POWERS, self.steps, mode="clip"), plain)
        return np.where(self.steps < len(_POWERS), strained, plain).astype(self._plain.dtype)

    def blame(self, spoilt: Array) -> Array:
        """The elements that line up with spoilt results, as in a map or a reduction of rows; or else all."""
        shape = self._plain.shape
        for mask in (spoilt, spoilt[..., None]):
            try:
                wide = np.broadcast_to(mask, np.broadcast_shapes(shape, mask.shape))
            except ValueError:
                continue
            padded = (1,) * (wide.ndim - len(shape)) + shape
            return np.asarray(wide.any(tuple(axis for axis, n in enumerate(padded) if n == 1))).reshape(shape)
        return np.ones(shape, bool)


def near_extremes(spec: Spec, case: Case, call: Call, plain: Tensors, seed: int) -> Tensors:
    """Only float inputs that are drawn, and have no range, change. Signs are those of `plain`."""
    rng = np.random.default_rng(seed)
    fixed = {*case.inputs, *case.ranges, *spec.ranges}
    strained = {
        name: [_Strained(rng, member) for member in members_of(tensor, plain[name])]
        for name, tensor in spec.inputs.items()
        if name not in fixed and plain[name] is not None and tensor.dtype_in(call.dtypes).is_float
    }
    every = [each for members in strained.values() for each in members]
    for attempt in range(2 * len(_POWERS) + 1):
        inputs = dict(plain)
        for name, members in strained.items():
            values = [each.values() for each in members]
            inputs[name] = values if spec.inputs[name].presence == "list" else values[0]
        masks = [mask for mask in _spoilt(spec, call, inputs) if mask.any()]
        if not masks:
            return inputs
        for each in every:  # if lining up has not found the cause by then, as in a transpose, all step down
            each.steps += attempt >= len(_POWERS) or np.any([each.blame(mask) for mask in masks], axis=0)
    return plain


def _spoilt(spec: Spec, call: Call, inputs: Tensors) -> Iterator[Array]:
    """For each output, where it is not finite, or is lost at working precision."""
    if call.graph is not None:
        exact, working = interpret(spec, call, inputs, "exact"), interpret(spec, call, inputs, "working")
    elif spec.reference is not None:
        exact, working = (run_reference(spec, call, inputs, widen=widen) for widen in (True, False))
    else:
        return
    for name, tensor in spec.outputs.items():
        for pair in zip(members_of(tensor, exact.get(name)), members_of(tensor, working.get(name)), strict=True):
            with np.errstate(all="ignore"):
                right, got = (np.asarray(each).astype(np.float64) for each in pair)
                if right.shape != got.shape:  # its size comes from the data
                    yield np.asarray(True)
                    continue
                near = np.abs(got - right) <= _AGREEMENT * (np.abs(right) + 1)
                yield np.asarray(~(near & (np.abs(right) < math.inf)))
