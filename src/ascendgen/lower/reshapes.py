"""What a reshape does to the axes. Any strides can be split, but only dense memory can have its axes merged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host


class Regrouped(NamedTuple):
    """Neighbouring parts of two shapes that have the same elements."""

    old: tuple[Host, ...]
    new: tuple[Host, ...]


class _Product(NamedTuple):
    number: int
    unknowns: Counter[Host]

    def divides(self, other: _Product) -> bool:
        return bool(self.number) and other.number % self.number == 0 and self.unknowns <= other.unknowns


def _product(parts: Sequence[Host]) -> _Product:
    number, unknowns, pending = 1, Counter[Host](), list(parts)
    while pending:
        part = pending.pop()
        if part.op in ("multiply", "size", "tuple"):
            pending += part.args
        elif part.op == "const":
            number *= part.value
        else:
            unknowns[part] += 1
    return _Product(number, unknowns)


def same_size(a: Sequence[Host], b: Sequence[Host]) -> bool:
    """Whether two lists of extents can be seen to have one product."""
    return _product(a) == _product(b)


def _leading_groups(old: list[Host], new: list[Host]) -> list[Regrouped]:
    """Takes them off both lists, for as long as their factors are seen to agree."""
    groups = []
    ours = theirs = 1
    while ours <= len(old) and theirs <= len(new):
        a, b = _product(old[:ours]), _product(new[:theirs])
        if a == b:
            groups.append(Regrouped(tuple(old[:ours]), tuple(new[:theirs])))
            del old[:ours], new[:theirs]
            ours = theirs = 1
        elif a.divides(b):
            ours += 1
        elif b.divides(a):
            theirs += 1
        else:
            break
    return groups


def regrouped(old: Host, new: Host) -> list[Regrouped]:
    """In the order of the axes. What cannot be matched from either end is one group."""
    before, after = list(host.parts(old)), list(host.parts(new))
    first = _leading_groups(before, after)
    before, after = before[::-1], after[::-1]
    last = [*_leading_groups(before, after), *[Regrouped(tuple(before), tuple(after))] * bool(before or after)]
    return [*first, *(Regrouped(each.old[::-1], each.new[::-1]) for each in last[::-1])]


def only_splits(old: Host, new: Host) -> bool:
    """Whether no two axes of `old` that may be longer than 1 share an axis of `new`."""
    if new.op == "spliced" and new.args[0] is old:
        return True
    if new.op == old.op == "spliced" and new.args[:2] == old.args[:2]:
        return shapes.static_rank(old.args[2]) == 1
    if new.op == old.op == "reduced" and new.args[:2] == old.args[:2]:
        return True
    for group in regrouped(old, new):
        long, becomes = ([part for part in side if host.constant(part) != 1] for side in group)
        if long != becomes and (len(long) > 1 or any(part.type != "int" for part in long)):
            return False
    return True
