"""Whether two views of one tensor have the same elements in the same places, or no element in common."""

from __future__ import annotations

import math
from typing import NamedTuple

from ascendgen.formula import host
from ascendgen.formula.graph import Host
from ascendgen.ir.access import View, ViewStep
from ascendgen.lower.extents import Extents, Polynomial, number

_ONE = number(1)
_RESHAPES = ("Reshape", "Split")


class _Axis(NamedTuple):
    """An axis of a view, or a `...` of them, which goes `step` by `step` along one of the tensor's own."""

    extent: Polynomial
    along: int | None = None
    step: Polynomial = number(0)
    is_run: bool = False


class _Region(NamedTuple):
    dense: Host
    origin: tuple[Polynomial, ...]
    axes: tuple[_Axis, ...]


class Overlap:
    """Each answer is false unless it can be proved."""

    def __init__(self, extents: Extents) -> None:
        self._extents = extents

    def are_same(self, a: View, b: View) -> bool:
        if a == b or (a.keeps_order and b.keeps_order and a.shape is b.shape):
            return True
        first, second = self._region(a), self._region(b)
        return first is not None and first == second

    def are_apart(self, a: View, b: View) -> bool:
        first, second = self._region(a), self._region(b)
        if first is None or second is None or first.dense is not second.dense:
            return False
        return any(self._differ_along(first, second, axis) for axis in range(len(first.origin)))

    def _differ_along(self, a: _Region, b: _Region, along: int) -> bool:
        steps = [axis.step.constant for axis in a.axes + b.axes if axis.along == along]
        distance = a.origin[along].plus(b.origin[along], -1).constant
        if distance and None not in steps and distance % (math.gcd(*filter(None, steps)) or 2 * distance):
            return True
        return self._comes_before(a, b, along) or self._comes_before(b, a, along)

    def _comes_before(self, a: _Region, b: _Region, along: int) -> bool:
        if not all(self._extents.is_at_most(number(0), axis.step) for axis in a.axes + b.axes if axis.along == along):
            return False
        end = a.origin[along].plus(_ONE)
        for axis in (each for each in a.axes if each.along == along):
            end = end.plus(axis.extent.plus(_ONE, -1).times(axis.step))
        return self._extents.is_at_most(end, b.origin[along])

    def _axes_of(self, shape: Host) -> list[_Axis]:
        return [
            _Axis(self._extents.of(part), place, _ONE, part.type != "int")
            for place, part in enumerate(host.parts(shape))
        ]

    def _region(self, view: View) -> _Region | None:
        dense, steps = view.dense, list(view.steps)
        while steps and steps[0].method in _RESHAPES and isinstance(shape := steps[0].arguments[0], Host):
            dense, steps = shape, steps[1:]
        axes: list[_Axis] | None = self._axes_of(dense)
        origin = [number(0)] * len(host.parts(dense))
        for step in steps:
            axes = None if axes is None else self._after(step, axes, origin)
        if axes is None:
            return None
        return _Region(dense, tuple(origin), tuple(_Axis(_ONE) if axis.extent == _ONE else axis for axis in axes))

    def _after(self, step: ViewStep, axes: list[_Axis], origin: list[Polynomial]) -> list[_Axis] | None:
        arguments = [each for each in step.arguments if isinstance(each, Host)]
        if step.method in _RESHAPES:
            return _split(axes, self._axes_of(arguments[0]))
        if step.method == "BroadcastTo":
            is_idle = [each.extent for each in self._axes_of(arguments[0])] == [each.extent for each in axes]
            return axes if is_idle else None
        if step.method not in ("Slice", "At", "NewAxis") or (place := host.constant(arguments[0])) is host.UNKNOWN:
            return None
        if step.method == "NewAxis":
            passed, place = (
                (axes[:place], place) if place >= 0 else (axes[len(axes) + place + 1 :], len(axes) + place + 1)
            )
            return None if any(each.is_run for each in passed) else [*axes[:place], _Axis(_ONE), *axes[place:]]
        if any(each.is_run for each in (axes[: place + 1] if place >= 0 else axes[place:])):
            return None
        axis, place = axes[place], place % len(axes)
        if axis.along is not None:
            origin[axis.along] = origin[axis.along].plus(self._extents.start_of(arguments[1]).times(axis.step))
        if step.method == "At":
            return axes[:place] + axes[place + 1 :]
        length, stride = map(self._extents.of, arguments[2:])
        return [*axes[:place], _Axis(length, axis.along, axis.step.times(stride)), *axes[place + 1 :]]


def _split(old: list[_Axis], new: list[_Axis]) -> list[_Axis] | None:
    """The `new` axes, if each of the `old` is one or more of them."""
    result: list[_Axis] = []
    new = list(new)
    for axis in (each for each in old[::-1] if each.extent != _ONE):
        inner = _ONE
        while inner != axis.extent:
            if not new:
                return None
            part = new.pop()
            result.append(part._replace(along=axis.along, step=axis.step.times(inner)))
            inner = inner.times(part.extent)
    return [*new, *result[::-1]] if all(each.extent == _ONE for each in new) else None
