"""Giving each result a variable. A name is used again once its value is dead."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence

from ascendgen.ir.symbols import alternatives, camel, spelled
from ascendgen.lower.allocate.storage import Life, Lives, Step

# What a method has in scope beside its buffers.
_RESERVED = ("in", "out", "count", "rows")


def assign_variables(steps: Sequence[Step], lives: Lives, taken: Collection[str] = ()) -> dict[int, bool]:
    """Sets each life's `variable`. Returns the steps that bind one, each with whether it was declared before."""
    reserved = {*_RESERVED, *taken, *(life.home.name for life in lives.values() if life.home)}
    scopes: list[dict[str, Life]] = [{}]
    needed_until: dict[str, int] = {}
    declarations: dict[int, bool] = {}

    def choose(index: int, life: Life) -> str:
        if life.residence == "home" and life.home and (not life.named or life.name in (life.root.name, life.home.name)):
            return life.home.name
        for name in _wishes(life, steps[index].note):
            holder = next((scope[name] for scope in scopes if name in scope), None)
            if holder and life.residence != "widened" and _storage(holder) == _storage(life):
                return name
            is_reusable = holder and name in scopes[-1] and needed_until[name] < index and holder.ctype == life.ctype
            if is_reusable or (holder is None and name not in reserved):
                break
        declarations[index] = holder is not None
        scopes[-1][name] = life
        return name

    for index, step in enumerate(steps):
        if step.op in ("Else", "End"):
            scopes.pop()
        if step.dst and not (life := lives[step.dst.buffer]).variable:
            life.variable = choose(index, life)
            needed_until[life.variable] = max(life.last, needed_until.get(life.variable, 0))
        if step.op in ("If", "Else"):
            scopes.append({})
    return declarations


def _wishes(life: Life, statement: str) -> Iterator[str]:
    """Where its own name is taken, a value is told apart by the statement that it is part of."""
    stem = spelled(life.name, "tile")
    target = statement.partition("=")[0].strip()
    if stem in _RESERVED:
        return itertools.chain([camel(stem, "tile")], alternatives(stem))
    is_part = not life.named and target.isidentifier() and camel(target) != camel(stem)
    return itertools.chain([stem, camel(target if is_part else "new", stem)], alternatives(stem))


def _storage(life: Life) -> tuple[object, ...]:
    return life.residence, life.home, life.level, life.slot, life.dtype, life.ctype
