"""Families of cases that differ only in size.

Which extents of a case are free, and which must move together, is found by trying: a set of them is an *axis* if the
spec still accepts the case when they alone are scaled. So declared shapes, broadcasting and `require` need no rules
here, and neither do attributes that give an output its size.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ascendgen.spec.model import Case

# The number of elements that a case touches, or None if the spec refuses it.
Measure = Callable[[Case], "int | None"]

_PROBE_FACTOR = 12  # keeps divisibility, and takes an axis number out of range
_MAX_PROBES = 300


class Slot(NamedTuple):
    """One integer of a case: an extent in `shapes`, or a number in `attrs`."""

    is_attr: bool
    name: str
    path: tuple[int, ...]


class Family(NamedTuple):
    """An axis of length n sets each of its slots to n times that slot's factor. Outer axes come first."""

    seed: Case
    axes: tuple[Mapping[Slot, int], ...]
    lengths: tuple[int, ...]  # of the seed
    steps: tuple[int, ...]  # the spec accepts multiples of these

    def case(self, lengths: Sequence[int]) -> Case:
        """Each length is rounded up to its step."""
        rounded = [length + -length % step for length, step in zip(lengths, self.steps, strict=True)]
        axes = zip(self.axes, rounded, strict=True)
        return _with(self.seed, {slot: factor * length for axis, length in axes for slot, factor in axis.items()})

    def resized(self, lengths: Sequence[int], axis: int, length: int) -> Case:
        return self.case([*lengths[:axis], length, *lengths[axis + 1 :]])


def find_family(seed: Case, measure: Measure) -> Family:
    extents = dict(_slots(seed, is_attr=False))
    numbers = {slot: value for slot, value in _slots(seed, is_attr=True) if value > 0}
    values = extents | numbers
    size = measure(seed) or 0

    def is_axis(slots: Sequence[Slot]) -> bool:
        scaled = measure(_with(seed, {slot: max(values[slot], 1) * _PROBE_FACTOR for slot in slots}))
        return scaled is not None and (scaled > size or any(slot in extents for slot in slots))

    groups: dict[int, list[Slot]] = {}
    for slot, value in extents.items():
        groups.setdefault(value, []).append(slot)
    found = [axis for slots in groups.values() for axis in _smallest_sets(slots, is_axis)]
    left = [slot for slot in values if not any(slot in axis for axis in found) and (values[slot] > 1 or slot.is_attr)]
    found += _smallest_sets(left, is_axis)
    found.sort(key=lambda slots: max(_depth(seed, slot) for slot in slots))

    lengths = [math.gcd(*(values[slot] for slot in slots)) for slots in found]
    axes = [{slot: values[slot] // n if n else 1 for slot in slots} for slots, n in zip(found, lengths, strict=True)]
    family = Family(seed, tuple(axes), tuple(lengths), (1,) * len(axes))
    return family._replace(steps=tuple(_step(family, axis, measure) for axis in range(len(axes))))


def with_numbers(family: Family) -> Family:
    """With a further axis for each integer in the attributes that is in none."""
    free = {s: n for s, n in _slots(family.seed, is_attr=True) if not any(s in axis for axis in family.axes)}
    axes = (*family.axes, *({slot: 1} for slot in free))
    return Family(family.seed, axes, (*family.lengths, *free.values()), family.steps + (1,) * len(free))


def _step(family: Family, axis: int, measure: Measure) -> int:
    """The smallest divisor of the seed's length by which the axis can grow."""
    length = family.lengths[axis]
    divisors = (divisor for divisor in range(1, length) if length % divisor == 0)
    growing = (step for step in divisors if measure(family.resized(family.lengths, axis, length + step)) is not None)
    return next(growing, max(length, 1))


def _smallest_sets(slots: Sequence[Slot], is_axis: Callable[[Sequence[Slot]], bool]) -> list[Sequence[Slot]]:
    found: list[Sequence[Slot]] = []
    left, probes = list(slots), 0
    for count in range(1, len(slots) + 1):
        if probes + math.comb(len(left), count) > _MAX_PROBES:
            return [*found, left] if is_axis(left) else found
        for chosen in itertools.combinations(tuple(left), count):
            if all(slot in left for slot in chosen):
                probes += 1
                if is_axis(chosen):
                    found.append(chosen)
                    left = [slot for slot in left if slot not in chosen]
    return found


def _slots(case: Case, is_attr: bool) -> Iterator[tuple[Slot, int]]:
    def integers(value: object, path: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], int]]:
        if isinstance(value, tuple):
            for index, item in enumerate(value):
                yield from integers(item, (*path, index))
        elif type(value) is int:
            yield path, value

    for name, value in (case.attrs if is_attr else case.shapes).items():
        yield from ((Slot(is_attr, name, path), number) for path, number in integers(value, ()))


def _depth(case: Case, slot: Slot) -> int:
    """The slot's index counted from the end, as broadcasting aligns axes."""
    holder: Any = (case.attrs if slot.is_attr else case.shapes)[slot.name]
    for index in slot.path[:-1]:
        holder = holder[index]
    return slot.path[-1] - len(holder) if slot.path else -1


def _with(case: Case, values: Mapping[Slot, int]) -> Case:
    def put(holder: Any, path: tuple[int, ...], value: int) -> Any:
        if not path:
            return value
        return (*holder[: path[0]], put(holder[path[0]], path[1:], value), *holder[path[0] + 1 :])

    shapes, attrs = dict(case.shapes), dict(case.attrs)
    for slot, value in values.items():
        side: dict[str, Any] = attrs if slot.is_attr else shapes
        side[slot.name] = put(side[slot.name], slot.path, value)
    return case._replace(shapes=shapes, attrs=attrs)
