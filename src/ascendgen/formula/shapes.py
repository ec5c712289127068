"""Constructors of shapes. Each gives one canonical form, so shapes that are provably equal are the same node.

A simplified shape may no longer fail where the operation behind it must; `checks` keeps those failures.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ascendgen.formula import host
from ascendgen.formula.bounds import is_natural
from ascendgen.formula.graph import FormulaError, Host, Nodes, walk
from ascendgen.formula.host import TUPLES, UNKNOWN, Operand, build, const, constant, pack, parts

rank = host.length
_OPAQUE = ("shape", "run", "extent")  # one of these never covers another


def _is_run(part: Host) -> bool:
    return part.type in TUPLES


def static_rank(shape: Host) -> int | None:
    return None if any(map(_is_run, parts(shape))) else len(parts(shape))


def _place(shape: Host, index: int) -> int | None:
    """Which of the parts an index names, unless a run is in the way."""
    members = parts(shape)
    if static_rank(shape) is not None and not -len(members) <= index < len(members):
        raise FormulaError(f"index or axis {index} is out of range for a length or rank of {len(members)}")
    passed = members[: index + 1] if index >= 0 else members[index:]
    return None if any(map(_is_run, passed)) else index % len(members)


def _literal_place(shape: Host, index: Host) -> int | None:
    return None if (known := constant(index)) is UNKNOWN else _place(shape, known)


def canonical_axis(nodes: Nodes, shape: Host, axis: Operand) -> Host:
    """A literal axis of a shape of known rank counts from the end, so that `1` and `-1` can be one node."""
    axis = host.coerce(nodes, axis, "int")
    place, count = _literal_place(shape, axis), static_rank(shape)
    return axis if place is None or count is None else const(nodes, place - count)


def canonical_axes(nodes: Nodes, shape: Host, axes: Operand) -> Host:
    axes = host.coerce(nodes, axes, "axes")
    if not isinstance(known := constant(axes), tuple):
        return axes
    return pack(nodes, *sorted(constant(canonical_axis(nodes, shape, axis)) for axis in known))


def axis(nodes: Nodes, index: Operand, count: Operand) -> Host:
    """`index` counted from 0, among `count` axes or elements."""
    return build(nodes, "axis", "int", index, count)


def item(nodes: Nodes, shape: Host, index: Operand) -> Host:
    index = host.coerce(nodes, index, "int")
    if (place := _literal_place(shape, index)) is not None:
        return parts(shape)[place]
    if shape.op == "spliced" and shape.args[1] is index and static_rank(shape.args[2]) == 1:
        return shape.args[2].args[0]
    return build(nodes, "item", "int" if shape.type == "ints" else "float", shape, index)


def sliced(nodes: Nodes, shape: Host, start: Operand = None, stop: Operand = None, step: Operand = None) -> Host:
    """`shape[start:stop:step]`."""
    limits = [const(nodes, each) for each in (start, stop, step)]
    first, last, stride = known = [constant(each) for each in limits]
    members = parts(shape)
    if stride == 0:
        raise FormulaError("a slice's step cannot be zero")
    if UNKNOWN not in known and (
        static_rank(shape) is not None or (stride in (None, 1) and _clear_of_runs(members, first, last))
    ):
        return pack(nodes, *members[first:last:stride])
    return build(nodes, "slice", shape.type, shape, *limits)


def _clear_of_runs(members: Sequence[Host], *limits: int | None) -> bool:
    return not any(_is_run(part) for at in limits if at for part in (members[:at] if at > 0 else members[at:]))


def spliced(nodes: Nodes, shape: Host, axis: Host, extents: Host) -> Host:
    """`shape` with `extents` in place of one axis."""
    if (place := _literal_place(shape, axis)) is not None:
        return pack(nodes, *parts(shape)[:place], extents, *parts(shape)[place + 1 :])
    if shape.op == "spliced" and shape.args[1] is axis and static_rank(shape.args[2]) == 1:
        return spliced(nodes, shape.args[0], axis, extents)
    if parts(extents) == (item(nodes, shape, axis),):
        return shape
    return build(nodes, "spliced", "ints", shape, axis, extents)


def axis_order(nodes: Nodes, shape: Host, sources: Operand = (), destinations: Operand = ()) -> Host:
    """For each axis after `moveaxis`, which of `shape`'s it is."""
    moves = (host.coerce(nodes, each, "ints") for each in (sources, destinations))
    order = build(nodes, "axis_order", "ints", rank(nodes, shape), *moves)
    count = static_rank(shape)
    return order if count is None else pack(nodes, *(item(nodes, order, place) for place in range(count)))


def permuted(nodes: Nodes, shape: Host, order: Host) -> Host:
    if static_rank(order) is not None:
        return pack(nodes, *(item(nodes, shape, axis) for axis in parts(order)))
    moved = _moved(nodes, shape, *map(constant, order.args[1:])) if order.op == "axis_order" else None
    return moved or build(nodes, "permuted", "ints", shape, order)


def _moved(nodes: Nodes, shape: Host, sources: object, destinations: object) -> Host | None:
    """The shape after `moveaxis`, if the axes are literal and stay clear of the runs."""
    if not (isinstance(sources, tuple) and isinstance(destinations, tuple) and len(sources) == len(destinations)):
        return None
    places = [place for source in sources if (place := _place(shape, source)) is not None]
    if len(places) < len(sources):
        return None
    members = [part for place, part in enumerate(parts(shape)) if place not in places]
    for to, place in sorted(zip(destinations, places, strict=True), key=lambda move: abs(move[0])):
        if not _clear_of_runs(members, to if to >= 0 else to + 1):
            return None
        members.insert(to if to >= 0 else len(members) + to + 1, parts(shape)[place])
    return pack(nodes, *members)


def repeated(nodes: Nodes, members: Operand, count: Operand) -> Host:
    """`members * count`, for a tuple of integers."""
    return build(nodes, "repeat", "ints", host.coerce(nodes, members, "ints"), host.coerce(nodes, count, "int"))


def size(nodes: Nodes, shape: Host) -> Host:
    factors = [part for part in parts(shape) if constant(part) != 1]
    if len(factors) == 1 and factors[0].op in ("extent", "size", "share"):
        return factors[0]
    return build(nodes, "size", "int", pack(nodes, *factors))


def _literal_places(shape: Host, axes: Host) -> list[int] | None:
    if not isinstance(known := constant(axes), tuple):
        return None
    places = [place for axis in known if (place := _place(shape, axis)) is not None]
    if len(set(places)) < len(places) or len(set(known)) < len(known):
        raise FormulaError("an axis is repeated", "name each axis once")
    return places if len(places) == len(known) else None


def reduced(nodes: Nodes, shape: Host, axes: Host, keepdims: Host | bool) -> Host:
    keepdims = const(nodes, keepdims)
    keep = constant(keepdims)
    places = _literal_places(shape, axes)
    if axes.type == "none" and (keep is False or static_rank(shape) is not None):
        places = list(range(len(parts(shape))))
    if places is None or keep is UNKNOWN:
        return build(nodes, "reduced", "ints", shape, axes, keepdims)
    members = enumerate(parts(shape))
    return pack(nodes, *(1 if place in places else part for place, part in members if keep or place not in places))


def reduced_size(nodes: Nodes, shape: Host, axes: Host) -> Host:
    """How many elements each result is made from."""
    if axes.type == "none":
        return size(nodes, shape)
    if (places := _literal_places(shape, axes)) is not None:
        return size(nodes, pack(nodes, *(parts(shape)[place] for place in sorted(places))))
    return build(nodes, "reduced_size", "int", shape, axes)


def broadcast(nodes: Nodes, *shapes: Host) -> Host:
    result = shapes[0] if shapes else pack(nodes)
    for shape in shapes[1:]:
        if (result, shape) not in nodes.broadcasts:
            nodes.broadcasts[result, shape] = _broadcast_pair(nodes, result, shape)
        result = nodes.broadcasts[result, shape]
    return result


def _broadcast_pair(nodes: Nodes, a: Host, b: Host) -> Host:
    if covers(a, b):
        return a
    if covers(b, a):
        return b
    left, right = list(parts(a)), list(parts(b))
    tail: list[Host] = []
    while left and right and (left[-1] is right[-1] or not (_is_run(left[-1]) or _is_run(right[-1]))):
        tail.insert(0, _joined(nodes, "broadcast_extent", left.pop(), right.pop()))
    if tail:
        return pack(nodes, _broadcast_pair(nodes, pack(nodes, *left), pack(nodes, *right)), *tail)
    return _joined(nodes, "broadcast", a, b)


def _joined(nodes: Nodes, op: str, a: Host, b: Host) -> Host:
    """No member of a join covers another, so only those from different sides need be compared."""
    left, right = (each.args if each.op == op else (each,) for each in (a, b))
    kept, known = list(left), set(left)
    for member in (each for each in right if each not in known):
        related = [other for other in kept if other.op not in _OPAQUE or member.op not in _OPAQUE]
        wider = [other for other in related if covers(other, member)]
        if not any(other.serial < member.serial or not covers(member, other) for other in wider):
            narrower = {other for other in related if covers(member, other)}
            kept = [*(other for other in kept if other not in narrower), member]
    return kept[0] if len(kept) == 1 else build(nodes, op, a.type, *sorted(kept, key=lambda node: node.serial))


def covers(wide: Host, narrow: Host) -> bool:
    """Whether broadcasting two shapes, or two extents, gives `wide` in every call that can have both."""
    verdicts: dict[tuple[Host, Host], bool] = {}

    def holds(wide: Host, narrow: Host) -> bool:
        if wide is narrow or constant(narrow) in (1, ()):
            return True
        if wide.op in _OPAQUE and narrow.op in _OPAQUE:
            return False
        if (wide, narrow) not in verdicts:
            verdicts[wide, narrow] = by_structure(wide, narrow)
        return verdicts[wide, narrow]

    def by_structure(wide: Host, narrow: Host) -> bool:
        if narrow.op in ("broadcast", "broadcast_extent", "select"):
            return all(holds(wide, arg) for arg in narrow.args[narrow.op == "select" :])
        if wide.op in ("broadcast", "broadcast_extent") and any(holds(arg, narrow) for arg in wide.args):
            return True
        if _keeps_rank_with_ones(narrow):
            return holds(wide, narrow.args[0])
        if "tuple" not in (wide.op, narrow.op) or len(parts(narrow)) > len(parts(wide)):
            return False
        *aligned, (outer, outermost) = zip(parts(wide)[::-1], parts(narrow)[::-1], strict=False)
        return (
            all(holds(a, b) if not _is_run(a) and not _is_run(b) else a is b for a, b in aligned)
            and outer.type == outermost.type
            and holds(outer, outermost)
        )

    return holds(wide, narrow)


def _keeps_rank_with_ones(shape: Host) -> bool:
    if shape.op == "reduced":
        return constant(shape.args[2]) is True
    return shape.op == "spliced" and constant(shape.args[2]) == (1,)


def share(nodes: Nodes, extent: Host, count: Operand) -> Host:
    """`extent / count`, for calls in which that is whole."""
    count = const(nodes, count)
    return extent if constant(count) == 1 else build(nodes, "share", "int", extent, count)


def total(nodes: Nodes, extents: Sequence[Host]) -> Host:
    first = extents[0]
    if first.op == "share" and constant(first.args[1]) == len(extents) and len(set(extents)) == 1:
        return first.args[0]
    for extent in extents[1:]:
        first = host.apply(nodes, "add", first, extent)
    return first


def reshaped(nodes: Nodes, old: Host, new: Host) -> Host:
    """`new` with its -1 resolved."""
    members = list(parts(new))
    free = [place for place, member in enumerate(members) if constant(member) == -1]
    if len(free) > 1:
        raise FormulaError("only one extent can be -1", "state the others")
    if not free:
        doubtful = [member for member in members if member not in parts(old) and not is_natural(member)]
        from_list = any(node.op == "attr" and node.type == "ints" for node in walk(doubtful))
        return build(nodes, "reshaped", "ints", old, new) if from_list else new
    known = members[: free[0]] + members[free[0] + 1 :]
    above, below = _cancelled(parts(old), known)
    members[free[0]] = share(nodes, size(nodes, pack(nodes, *above)), size(nodes, pack(nodes, *below)))
    return pack(nodes, *members)


def _cancelled(above: Iterable[Host], below: Iterable[Host]) -> tuple[list[Host], list[Host]]:
    rest, unmatched = list(above), []
    for factor in below:
        if factor in rest:
            rest.remove(factor)
        else:
            unmatched.append(factor)
    return rest, unmatched


def _is_within(limit: Host, extent: Host) -> bool:
    """Whether 0 <= limit <= extent in every call."""
    if limit.op in ("floor_divide", "share"):
        return limit.args[0] is extent and is_natural(limit.args[1])
    return limit is extent or constant(limit) == 0


def slice_start(nodes: Nodes, extent: Host, start: Host, stop: Host, step: Host) -> Host:
    """The first index that a slice takes, if it takes any."""
    forwards = constant(step) is None or (constant(step) is not UNKNOWN and constant(step) > 0)
    if forwards and start.type == "none":
        return const(nodes, 0)
    if forwards and _is_within(start, extent):
        return start
    return build(nodes, "slice_start", "int", extent, start, stop, step)


def slice_length(nodes: Nodes, extent: Host, start: Host, stop: Host, step: Host) -> Host:
    if constant(step) in (None, 1):
        end = extent if stop.type == "none" else stop
        if constant(start) in (None, 0) and _is_within(end, extent):
            return end
        if end is extent and _is_within(start, extent):
            return host.apply(nodes, "subtract", extent, start)
    if constant(step) == -1 and start.type == stop.type == "none":
        return extent
    if constant(step) == 0:
        raise FormulaError("a slice's step cannot be zero")
    return build(nodes, "slice_length", "int", extent, start, stop, step)


def subscripted(nodes: Nodes, shape: Host, items: Sequence[str], limits: Sequence[Host]) -> Host:
    """The shape after a subscript, which has exactly one `ellipsis` among its `items`."""
    dots = items.index("ellipsis")
    front, back = (sum(kind != "new" for kind in side) for side in (items[:dots], items[dots + 1 :]))
    if (count := static_rank(shape)) is not None and front + back > count:
        raise FormulaError(f"this subscript indexes {front + back} axes, but the tensor has {count}")
    if restored := _restored_keepdims(nodes, shape, items, limits):
        return restored

    result: list[Host] = []
    changed: list[tuple[int, Host]] = []
    for kind, index, own in subscript_items(items, limits):
        if kind in ("new", "ellipsis"):
            result.append(const(nodes, 1) if kind == "new" else sliced(nodes, shape, front or None, -back or None))
            continue
        extent = item(nodes, shape, index)
        result.append(slice_length(nodes, extent, *own) if kind == "slice" else pack(nodes))
        if result[-1] is not extent:
            changed.append((index, pack(nodes, result[-1])))
    if "new" not in items and len(changed) <= 1:
        return spliced(nodes, shape, const(nodes, changed[0][0]), changed[0][1]) if changed else shape
    return pack(nodes, *result)


def subscript_items(items: Sequence[str], limits: Sequence[Host]) -> list[tuple[str, int, Sequence[Host]]]:
    """Each item with the operand's axis that it indexes (negative after the ellipsis) and its own hosts."""
    result = []
    index = taken = 0
    for place, kind in enumerate(items):
        count = {"slice": 3, "int": 1}.get(kind, 0)
        result.append((kind, index, limits[taken : taken + count]))
        taken += count
        index = -sum(each != "new" for each in items[place + 1 :]) if kind == "ellipsis" else index + bool(count)
    return result


def _restored_keepdims(nodes: Nodes, shape: Host, items: Sequence[str], limits: Sequence[Host]) -> Host | None:
    """The keepdims form of a reduction, where the subscript only puts the reduced axes back."""
    if shape.op != "reduced" or constant(shape.args[2]) is not False:
        return None
    if "int" in items or any(limit.type != "none" for limit in limits):
        return None
    dots = items.index("ellipsis")
    added = sorted(place if place < dots else place - len(items) for place, kind in enumerate(items) if kind == "new")
    one_side = not added or (added[0] < 0) == (added[-1] < 0)
    return (
        reduced(nodes, shape.args[0], shape.args[1], True)
        if one_side and constant(shape.args[1]) == tuple(added)
        else None
    )
