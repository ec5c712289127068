"""A sort of which only slices at one end are read becomes a sort that keeps only that many, as `topk` is."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ascendgen.formula import host, ops, shapes, tensors
from ascendgen.formula.bounds import bounds
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.formula.host import apply, const, constant


class _Part(NamedTuple):
    """A subscript of a sort, or of its reversal, that reads only some of the first or the last elements."""

    reader: Tensor
    sort: Tensor
    is_tail: bool
    is_reversed: bool
    kept: Host  # how many elements at that end it may read
    limits: tuple[Host, ...]  # the reader's, for an axis that has only so many


def shorten_sorts(nodes: Nodes, outputs: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    order = list(walk(outputs.values()))
    twins: dict[object, list[Tensor]] = {}
    for tensor in order:
        if tensor.op in ("sort", "argsort") and tensor.hosts[1] is shapes.item(
            nodes, tensor.args[0].shape, tensor.hosts[0]
        ):
            twins.setdefault((tensor.args, tensor.hosts, tensor.detail), []).append(tensor)
    if not twins:
        return outputs
    readers: dict[Tensor, list[Tensor | None]] = {root: [None] for root in outputs.values()}
    for tensor in order:
        for arg in tensor.args:
            readers.setdefault(arg, []).append(tensor)
    parts: dict[Tensor, _Part] = {}
    for sorts in twins.values():
        found = [part for sort in sorts for part in _parts(nodes, sort, sort, readers)]
        if all(found):
            parts |= {part.reader: part for part in found if part}

    rebuilt: dict[Tensor, Tensor] = {}
    for tensor in order:
        if part := parts.get(tensor):
            result = _from_short_sort(nodes, part, rebuilt[part.sort.args[0]])
        else:
            result = nodes.tensor(
                tensor.op,
                tensor.dtype,
                tensor.shape,
                tuple(rebuilt[arg] for arg in tensor.args),
                tensor.hosts,
                tensor.detail,
            )
        rebuilt[tensor] = result
        if tensor in nodes.names:
            nodes.names.setdefault(result, nodes.names[tensor])
        for new in (
            walk([result], lambda each: () if each in nodes.origins else each.args) if tensor in nodes.origins else ()
        ):
            nodes.origins.setdefault(new, nodes.origins[tensor])
    return {name: rebuilt[root] for name, root in outputs.items()}


def _parts(
    nodes: Nodes, sort: Tensor, x: Tensor, readers: Mapping[Tensor, Sequence[Tensor | None]]
) -> list[_Part | None]:
    """None for a reader that needs more. `x` is the sort or its reversal."""
    found: list[_Part | None] = []
    for reader in readers[x]:
        if reader is None or reader.op != "subscript":
            return [None]
        if x is sort and _is_reversal(nodes, reader, sort.hosts[0]):
            found += _parts(nodes, sort, reader, readers)
        else:
            found.append(_part(nodes, sort, reader, x is not sort))
    return found


def _item(nodes: Nodes, reader: Tensor, axis: Host) -> tuple[int, Sequence[Host]]:
    """Where among a subscript's hosts those for one axis start, and those."""
    assert isinstance(reader.detail, tuple)
    start = 0
    for _, index, own in shapes.subscript_items(reader.detail, reader.hosts):
        if own and shapes.canonical_axis(nodes, reader.args[0].shape, index) is axis:
            return start, own
        start += len(own)
    return start, ()


def _is_reversal(nodes: Nodes, reader: Tensor, axis: Host) -> bool:
    is_alone = sum(limit.type != "none" for limit in reader.hosts) == 1 and reader.shape is reader.args[0].shape
    return is_alone and [constant(each) for each in _item(nodes, reader, axis)[1]] == [None, None, -1]


def _counts_back(limit: Host) -> bool:
    return limit.op == "negative" or (limit.type == "int" and bounds(limit)[1] < 0)


def _part(nodes: Nodes, sort: Tensor, reader: Tensor, is_reversed: bool) -> _Part | None:
    (axis, extent), none = sort.hosts, const(nodes, None)
    at, own = _item(nodes, reader, axis)
    step = constant(own[2]) if own[2:] else None
    if not own or step is host.UNKNOWN or step == 0:
        return None
    if len(own) == 1:
        place, from_end = shapes.axis(nodes, own[0], extent), _counts_back(own[0])
        count = apply(nodes, "subtract", extent, place) if from_end else apply(nodes, "add", place, 1)
        limits: tuple[Host, ...] = (const(nodes, 0 if from_end else -1),)
    elif (step or 1) > 0 and _counts_back(own[0]) and own[1] is none:
        from_end, count, limits = True, shapes.slice_length(nodes, extent, own[0], none, none), (none, none, own[2])
    elif (step or 1) > 0 and own[1] is not none and not _counts_back(own[1]):
        start = none if own[0] is none else shapes.slice_start(nodes, extent, *own)
        from_end, count, limits = False, shapes.slice_length(nodes, extent, none, own[1], none), (start, none, own[2])
    elif step == -1 and own[0] is none and own[1] is not none:
        from_end, count, limits = True, shapes.slice_length(nodes, extent, *own), (none, none, own[2])
    else:
        return None
    is_tail = from_end != is_reversed
    if is_tail and sort.detail == "descending" and sort.args[0].dtype.is_float:
        return None  # no order has the smallest first, behind the NaNs
    return _Part(
        reader, sort, is_tail, is_reversed, count, (*reader.hosts[:at], *limits, *reader.hosts[at + len(own) :])
    )


def _from_short_sort(nodes: Nodes, part: _Part, x: Tensor) -> Tensor:
    """The last elements of a stable sort are the first of the opposite sort of the reversed tensor, reversed."""
    sort, reader = part.sort, part.reader
    axis, extent = sort.hosts
    opposite = ("largest" if x.dtype.is_float else "descending") if sort.detail == "ascending" else "ascending"
    operand = tensors.flip(nodes, x, axis, part.is_tail)
    short = ops.make(
        nodes, sort.op, sort.dtype, [operand], [axis, part.kept], opposite if part.is_tail else sort.detail
    )
    if part.is_tail and sort.op == "argsort":
        short = tensors.elementwise(nodes, "subtract", apply(nodes, "subtract", extent, 1), short)
    short = tensors.flip(nodes, short, axis, part.is_tail != part.is_reversed)
    if all(limit.type == "none" for limit in part.limits) and short.shape is reader.shape:
        return short
    return nodes.tensor("subscript", reader.dtype, reader.shape, (short,), part.limits, reader.detail)
