"""Which names NumPy would keep in the same memory.

Tensors are values, so a write changes one name alone. Another name under which NumPy would show the change becomes
stale, and a formula that then reads it is refused.
"""

from __future__ import annotations

from collections.abc import Iterable

from ascendgen.formula import host
from ascendgen.formula.graph import FormulaError, Host, Tensor
from ascendgen.formula.indexing import WRITABLE_VIEWS
from ascendgen.formula.shapes import subscript_items
from ascendgen.formula.values import Memory, Value, Variables


def fresh(value: Value) -> Memory:
    return tuple(map(fresh, value)) if isinstance(value, tuple) else frozenset([object()] * isinstance(value, Tensor))


def blocks(memory: Memory) -> frozenset[object]:
    return frozenset().union(*map(blocks, memory)) if isinstance(memory, tuple) else memory


def either(a: Memory, b: Memory) -> Memory:
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        return tuple(map(either, a, b))
    return blocks(a) | blocks(b)


def make_stale(frames: Iterable[Variables], name: str, memory: Memory, written: Tensor) -> None:
    """After a write to `written`, a part of the variable `name`, which the caller then binds anew."""
    for frame in frames:
        for other, variable in frame.items():
            if variable.stale or blocks(variable.memory).isdisjoint(blocks(memory)):
                continue
            if isinstance(variable.value, Tensor) and _are_apart(variable.value, written):
                continue
            message = f"`{other}` shares memory with `{name}`, so NumPy would show the write to `{name}` in it too"
            hint = f"make one of them a `.copy()`, or assign into `{other}` itself"
            frame[other] = variable._replace(stale=FormulaError(message, hint))


def _path(tensor: Tensor) -> list[Tensor]:
    """The tensor that a view is of, and then the steps to it."""
    steps = []
    while tensor.op in (*WRITABLE_VIEWS, "update", "scatter"):
        steps += [tensor] * (tensor.op in WRITABLE_VIEWS)
        tensor = tensor.args[0]
    return [tensor, *reversed(steps)]


def _are_apart(a: Tensor, b: Tensor) -> bool:
    """Whether two views provably have no element in common."""
    (root, *steps), (other_root, *others) = _path(a), _path(b)
    for step, other in zip(steps, others, strict=False) if root is other_root else ():
        if (step.op, step.hosts, step.detail, step.shape) == (other.op, other.hosts, other.detail, other.shape):
            continue
        if step.op == other.op == "narrow":
            return _are_equal_parts(step, other)
        ours, theirs = _spans(step), _spans(other)
        return any(
            _ends_before(ours[at], theirs[at]) or _ends_before(theirs[at], ours[at]) for at in ours.keys() & theirs
        )
    return False


def _are_equal_parts(a: Tensor, b: Tensor) -> bool:
    """Whether they are two of the equal parts of one `split`."""
    (axis, first, length), (other_axis, second, other_length) = a.hosts, b.hosts
    if (axis, length) != (other_axis, other_length):
        return False
    known = [host.constant(each) for each in (first, second, length)]
    return length.op == "share" if host.UNKNOWN in known else bool(abs(known[0] - known[1]) >= known[2])


def _spans(step: Tensor) -> dict[int, tuple[object, object]]:
    """The start and the stop on each axis that a subscript reads forwards: numbers where they are known."""

    def plain(limit: Host) -> object:
        return limit if (known := host.constant(limit)) is host.UNKNOWN else known

    spans: dict[int, tuple[object, object]] = {}
    for kind, axis, own in subscript_items(step.detail, step.hosts) if isinstance(step.detail, tuple) else ():
        if kind == "int" and isinstance(place := plain(own[0]), int):
            spans[axis] = place, place + 1 or None
        elif kind == "slice" and plain(own[2]) in (None, 1):
            spans[axis] = plain(own[0]), plain(own[1])
    return spans


def _ends_before(a: tuple[object, object], b: tuple[object, object]) -> bool:
    stop, start = a[1], b[0]
    if isinstance(stop, int) and isinstance(start, int):
        return stop <= start and (stop < 0) == (start < 0)
    return stop is start is not None
