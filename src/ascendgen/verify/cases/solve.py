"""Moves a case to the nearest one that meets `require`.

The unknowns are the lengths of a family that ignores `require`, and the integer attributes. One at a time is moved: to
where the two sides of a broken comparison cross, and from there to the multiples and powers of two close by.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import CallError
from ascendgen.formula import host
from ascendgen.formula.graph import Host, walk
from ascendgen.formula.host_values import Evaluator, Refusal
from ascendgen.spec.model import Case, Spec
from ascendgen.verify.binding import bind, traced
from ascendgen.verify.cases.families import Family, Measure, with_numbers

_Point = tuple[int, ...]

_LADDER = tuple(4**power for power in range(13))
_MOVES = 10  # for one case
_NEIGHBOURS = 40  # on each side, for a condition that is no comparison or multiple
_UNORDERED = ("remainder", "fmod", "bitwise_and", "bitwise_xor", "align_up")  # being near says nothing about these
_BROKEN = 100.0  # outweighs any distance, so that fewer broken conditions is always better


def without_conditions(spec: Spec) -> Spec:
    return spec._replace(require=(), ranges={})


class Solver:
    """`measure` has the last word on a case, since the formula has conditions of its own."""

    def __init__(self, spec: Spec, dtypes: Mapping[str, DType], measure: Measure, rng: random.Random) -> None:
        self._bare = without_conditions(spec)._replace(formula=None, outputs={})
        self._dtypes = dtypes
        self._measure = measure
        self._rng = rng
        self._conditions = [part for source in spec.require for part in _parts(traced(spec, source, "bool"))]
        self._known: dict[_Point, Evaluator | None] = {}
        self._scores: dict[_Point, float] = {}
        self._family: Family

    def nearest(self, family: Family, lengths: Sequence[int]) -> tuple[Case, _Point] | None:
        """With the lengths that it has."""
        self._family = with_numbers(family)
        self._known, self._scores = {}, {}
        point = (*lengths, *self._family.lengths[len(lengths) :])
        held = None
        for _ in range(_MOVES):
            if self._score(point) == 0:
                break
            axes = self._axes_to_blame(point)
            moves = (self._best_along(point, axis) for axis in axes if axis != held)
            if better := next((moved for moved in moves if self._score(moved) < self._score(point)), None):
                point, held = better, None
            elif axes:  # no one length can mend it, as in `H * W == 4096`
                held = axes[0]
                point = _moved(point, held, self._other_length(point[held]))
            else:
                return None
        return (self._family.case(point), point[: len(lengths)]) if self._score(point) == 0 else None

    def _values(self, point: _Point) -> Evaluator | None:
        if point not in self._known:
            self._known[point] = None
            case = self._family.case(point)
            with contextlib.suppress(CallError):
                self._known[point] = bind(self._bare, self._dtypes, case.shapes, case.attrs, case.params).members[0]
        return self._known[point]

    def _score(self, point: _Point) -> float:
        if point not in self._scores:
            values = self._values(point)
            score = sum(_violation(each, values) for each in self._conditions) if values else math.inf
            self._scores[point] = score or float(self._measure(self._family.case(point)) is None)
        return self._scores[point]

    def _broken(self, point: _Point) -> list[Host]:
        values = self._values(point)
        return [each for each in self._conditions if not values or _violation(each, values)]

    def _value(self, node: Host, point: _Point) -> Any:
        values = self._values(point)
        try:
            return values(node) if values else None
        except Refusal:
            return None

    def _axes_to_blame(self, point: _Point) -> list[int]:
        read = [node for node in walk(self._broken(point)) if not node.args]
        axes = [
            axis
            for axis, length in enumerate(point)
            if not read
            or any(self._value(leaf, point) != self._value(leaf, _moved(point, axis, length + 1)) for leaf in read)
        ]
        return self._rng.sample(axes, len(axes))

    def _best_along(self, point: _Point, axis: int) -> _Point:
        def best(lengths: Iterator[int]) -> _Point:
            nearest_first = sorted(
                {n for n in lengths if n > 0 or n == point[axis]}, key=lambda n: abs(n - point[axis])
            )
            points = [_moved(point, axis, length) for length in nearest_first]
            return next((each for each in points if self._score(each) == 0), None) or min(points, key=self._score)

        centres = [point[axis], *self._crossings(point, axis)]
        found = best(length for centre in centres for length in self._round_lengths(point, centre))
        if self._score(found) == 0:
            return found
        return best(iter([point[axis], *range(found[axis] - _NEIGHBOURS, found[axis] + _NEIGHBOURS + 1)]))

    def _crossings(self, point: _Point, axis: int) -> Iterator[int]:
        """The lengths on either side of where a comparison turns, and the numbers that are asked for by name."""
        for node in walk(self._broken(point)):
            if node.op in (*host.COMPARISONS, "contains", "fits_within"):
                sides = [self._value(side, point) for side in node.args]
                yield from (n for side in sides if isinstance(side, tuple) for n in side if type(n) is int)
                if _is_ordered(node):
                    yield from self._turns(node, point, axis)

    def _turns(self, comparison: Host, point: _Point, axis: int) -> Iterator[int]:
        def is_above(length: int) -> bool | None:
            left, right = (self._value(side, _moved(point, axis, length)) for side in comparison.args)
            return None if left is None or right is None else bool(left > right)

        for low, high in itertools.pairwise((0, *_LADDER)):
            if {is_above(low), is_above(high)} == {True, False}:
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if is_above(middle) == is_above(low) else (low, middle)
                yield from (low, high)

    def _round_lengths(self, point: _Point, centre: int) -> Iterator[int]:
        nodes = [node for node in walk(self._conditions) if node.op in _UNORDERED]
        divisors = {n for node in nodes if type(n := self._value(node.args[1], point)) is int and n > 1}
        yield from (centre - 1, centre, centre + 1)
        for divisor in {*divisors, math.lcm(*divisors)}:
            yield from ((centre // divisor + step) * divisor for step in (-1, 0, 1))
        if nodes and centre > 0:
            yield from (1 << centre.bit_length() - 1, 1 << centre.bit_length())

    def _other_length(self, length: int) -> int:
        constants = [
            n.value for n in walk(self._conditions) if n.op == "const" and type(n.value) is int and n.value > 1
        ]
        number = self._rng.choice(constants) if constants else max(length, 1)
        divisors = [each for each in range(1, math.isqrt(min(number, 2**24)) + 1) if number % each == 0]
        divisor = self._rng.choice(divisors)
        return self._rng.choice((divisor, divisor, number // divisor, self._rng.randint(1, 8)))


def _moved(point: _Point, axis: int, length: int) -> _Point:
    return (*point[:axis], length, *point[axis + 1 :])


def _parts(condition: Host) -> list[Host]:
    return [part for arg in condition.args for part in _parts(arg)] if condition.op == "and" else [condition]


def _is_ordered(node: Host) -> bool:
    is_numeric = node.op in host.COMPARISONS and node.args[0].type in ("int", "float")
    return is_numeric and not any(each.op in _UNORDERED for each in walk([node]))


def _violation(condition: Host, values: Evaluator) -> float:
    """0 if it holds. Otherwise it is smaller the nearer the condition is to holding."""
    try:
        if values(condition):
            return 0
        if condition.op in ("and", "or"):
            each = [_violation(arg, values) for arg in condition.args]
            return sum(each) if condition.op == "and" else min(each)
        if condition.op == "select":
            return _violation(condition.args[1 if values(condition.args[0]) else 2], values)
        if condition.op in ("equal", "fits_within") and condition.args[0].type == "ints":
            pairs = itertools.zip_longest(*map(values, condition.args), fillvalue=-1)
            return _BROKEN + sum(a != b if condition.op == "equal" else a > b for a, b in pairs)
        if _is_ordered(condition):
            distance = abs(values(condition.args[0]) - values(condition.args[1]))
            return _BROKEN + math.log1p(distance) if math.isfinite(distance) else 2 * _BROKEN
        return _BROKEN
    except Refusal:
        return 2 * _BROKEN
