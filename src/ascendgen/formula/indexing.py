"""Subscripts of tensors, read and written, with NumPy's rules for tensors of indices and masks.

However many tensors a subscript has, they become one tensor of indices into one axis of a view.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from types import EllipsisType
from typing import NamedTuple

from ascendgen.base.dtypes import BOOL, FLOAT32, INT32
from ascendgen.formula import counters, host, ops, shapes, tensors, trimmed
from ascendgen.formula.graph import FormulaError, Host, Nodes, Tensor
from ascendgen.formula.host import apply, const, constant, pack
from ascendgen.formula.ops import Combiner, Scatter
from ascendgen.formula.tensors import elementwise

WRITABLE_VIEWS = ("subscript", "narrow", "slice", "transpose", "reshape")


class Span(NamedTuple):
    start: Host
    stop: Host
    step: Host


Index = Tensor | Host | Span | EllipsisType  # a Host is an integer or None


class _Selection(NamedTuple):
    """A subscript as `take(region, indices, axis)`. If `lead` is set, that is then rearranged as NumPy has it."""

    region: Tensor
    indices: Tensor | None = None
    axis: int = 0
    lead: Host | None = None  # the shape of the user's indices, which comes first in the result
    before: Host | None = None  # the extents in front of the indexed axes
    after: Host | None = None  # those between and behind them


def is_view(indices: Sequence[Index]) -> bool:
    """Whether NumPy would give a view, and not a copy."""
    return not any(isinstance(index, Tensor) for index in indices)


def read(nodes: Nodes, x: Tensor, indices: Sequence[Index]) -> Tensor:
    indices = list(indices)
    for place, index in enumerate(indices):
        if isinstance(index, Span) and any(limit.varies for limit in index):
            axis = _axis_of(indices, place)
            x = tensors.take(nodes, x, _counted_span(nodes, index, shapes.item(nodes, x.shape, axis)), axis)
            indices[place] = _whole(nodes)
        elif x.op == "trim" and isinstance(index, (Span, Host)) and index != _whole(nodes):
            x, indices[place] = _within_length(nodes, x, _axis_of(indices, place), index)
    if masked := _masked(nodes, x, indices):
        return tensors.compress(nodes, *masked)
    chosen = _select(nodes, x, indices, writing=False)
    if chosen.indices is None:
        return chosen.region
    taken = tensors.take(nodes, chosen.region, chosen.indices, chosen.axis)
    if chosen.lead is None:
        return taken
    spread = tensors.reshape(nodes, taken, pack(nodes, chosen.before, chosen.lead, chosen.after))
    return _exchange(nodes, spread, chosen.before, chosen.lead)


def write(
    nodes: Nodes, x: Tensor, region: Tensor, indices: Sequence[Index], value: Tensor | Host, combiner: Combiner | None
) -> Tensor:
    """x after `region[indices] = value`, where `region` is x or a view of it."""
    if x.op == "trim":
        raise trimmed.refusal("assigned into")
    indices = list(indices)
    for place, index in enumerate(indices):
        if isinstance(index, Span) and any(limit.varies for limit in index):
            axis, rest = _axis_of(indices, place), [*indices[:place], _whole(nodes), *indices[place + 1 :]]
            span = _counted_span(nodes, index, shapes.item(nodes, region.shape, axis))
            if combiner or any(each not in (..., _whole(nodes)) for each in rest):
                part = tensors.take(nodes, region, span, axis)
                value = write(nodes, part, part, rest, value, combiner)
            return scatter(nodes, x, region, span, axis, value, Scatter("take", None))
    masked = _masked(nodes, region, indices)
    if masked and not combiner and _is_uniform(value):
        view, mask, axis = masked
        where = tensors.reshape(nodes, mask, tensors.positions(nodes, view.shape, const(nodes, axis)).shape)
        return _update(nodes, x, view, tensors.replaced(nodes, view, where, value))
    if masked:
        view, mask, axis = masked
        return scatter(nodes, x, view, flatnonzero(nodes, mask), axis, value, Scatter("take", combiner))
    chosen = _select(nodes, region, indices, writing=True)
    if chosen.indices is None:
        if combiner:
            value = elementwise(nodes, combiner, chosen.region, value)
        return _update(nodes, x, chosen.region, value)
    if chosen.lead is not None and not _is_uniform(value):
        assert isinstance(value, Tensor)
        spread = _fitted(nodes, value, pack(nodes, chosen.lead, chosen.before, chosen.after))
        taken = shapes.spliced(nodes, chosen.region.shape, const(nodes, chosen.axis), chosen.indices.shape)
        value = tensors.reshape(nodes, _exchange(nodes, spread, chosen.lead, chosen.before), taken)
    return scatter(nodes, x, chosen.region, chosen.indices, chosen.axis, value, Scatter("take", combiner))


def scatter(
    nodes: Nodes, x: Tensor, region: Tensor, indices: Tensor, axis: Host | int, value: Tensor | Host, how: Scatter
) -> Tensor:
    values = tensors.stored(nodes, value, FLOAT32 if how.combiner and x.dtype.is_float else x.dtype)
    read_back = tensors.take(nodes, region, indices, axis, how.like)
    if read_back.op == "trim":
        if values.op == "trim":
            elementwise(nodes, "equal", read_back, values)  # refuses lengths or axes that differ
            values = values.args[0]
        indices = tensors.filled(nodes, tensors.cast(nodes, indices, INT32), tensors.extremes(INT32)[1])
    if how.like == "take_along_axis":
        same_rank = apply(nodes, "equal", shapes.rank(nodes, region.shape), shapes.rank(nodes, indices.shape))
        host.demand(nodes, same_rank, "the indices of `put_along_axis` must have the rank of its tensor")
        off_axis = [shapes.spliced(nodes, each.shape, const(nodes, axis), pack(nodes, 1)) for each in (indices, region)]
        host.demand(
            nodes, host.build(nodes, "broadcasts_to", "bool", *off_axis), "the indices are larger than the tensor"
        )
    if how.combiner and x.dtype == BOOL:
        how = how._replace(combiner="maximum" if how.combiner in ("add", "maximum") else "minimum")
    args = [x, region, indices, _fitted(nodes, values, read_back.shape)]
    return ops.make(nodes, "scatter", x.dtype, args, [shapes.canonical_axis(nodes, region.shape, axis)], how)


def flatnonzero(nodes: Nodes, mask: Tensor) -> Tensor:
    flat = tensors.reshape(nodes, tensors.cast(nodes, mask, BOOL), pack(nodes, -1))
    places = tensors.arange(nodes, shapes.item(nodes, flat.shape, 0))
    return tensors.compress(
        nodes, trimmed.trim(nodes, places, flat.args[1], 0) if flat.op == "trim" else places, flat, 0
    )


def _update(nodes: Nodes, x: Tensor, region: Tensor, value: Tensor | Host) -> Tensor:
    values = _fitted(nodes, tensors.stored(nodes, value, x.dtype), region.shape)
    if region.op == "reshape" and region.args[0] is x:
        return tensors.reshape(nodes, values, x.shape)
    return values if region is x else ops.make(nodes, "update", x.dtype, [x, region, values])


def _fitted(nodes: Nodes, values: Tensor, shape: Host) -> Tensor:
    """Broadcast to `shape`. As in NumPy, leading axes of 1 that it has no room for are dropped."""
    have, room = shapes.static_rank(values.shape), shapes.static_rank(shape)
    if have is not None and room is not None and have > room:
        values = tensors.reshape(nodes, values, pack(nodes, *host.parts(values.shape)[have - room :]))
    return tensors.broadcast_to(nodes, values, shape)


def _is_uniform(value: Tensor | Host) -> bool:
    return isinstance(value, Host) or shapes.static_rank(value.shape) == 0


def _whole(nodes: Nodes) -> Span:
    return Span(*[const(nodes, None)] * 3)


def _is_mask(index: Index) -> bool:
    return isinstance(index, Tensor) and index.dtype == BOOL


def _width(index: Index) -> int:
    """How many axes an index uses up."""
    if isinstance(index, Tensor) and index.dtype == BOOL:
        return shapes.static_rank(index.shape) or 1  # the check of its shape refuses any other rank
    return 0 if index is ... or (isinstance(index, Host) and index.type == "none") else 1


def _axis_of(indices: Sequence[Index], place: int) -> int:
    """The first axis that an index uses."""
    return -sum(map(_width, indices[place:])) if ... in indices[:place] else sum(map(_width, indices[:place]))


def _within_length(nodes: Nodes, x: Tensor, axis: int, index: Span | Host) -> tuple[Tensor, Index]:
    """An index of a trimmed tensor, made safe if it is on the trimmed axis."""
    if not _width(index) or not trimmed.is_among(nodes, x, const(nodes, axis)):
        return x, index
    if isinstance(index, Host):
        return x, tensors.scalar(nodes, index, INT32)
    if constant(index.start) not in (None, 0) or constant(index.step) not in (None, 1):
        raise trimmed.refusal("sliced, other than by `[:k]`")
    host.demand(nodes, apply(nodes, "greater_equal", index.stop, 0), "this slice cannot count from the end")
    head = tensors.along(nodes, x.args[0], axis, "slice", *index)
    length = elementwise(nodes, "minimum", x.args[1], shapes.item(nodes, head.shape, axis))
    return trimmed.trim(nodes, head, length, axis), _whole(nodes)


def _counted_span(nodes: Nodes, span: Span, extent: Host) -> Tensor:
    """The indices of a slice whose limits depend on a loop's counter."""
    step = 1 if span.step.type == "none" else constant(span.step)
    if step is host.UNKNOWN or step < 1:
        raise FormulaError("a slice that moves with a loop's counter needs a literal step above 0")
    start, stop = (
        const(nodes, end) if own.type == "none" else own for own, end in zip(span, (0, extent), strict=False)
    )
    first, last = counters.affine(nodes, start), counters.affine(nodes, stop)
    length: Tensor | None = None
    if first and last and first.slopes == last.slopes:
        count = apply(nodes, "ceil_div", counters.difference(nodes, stop, start), step)
        inside = apply(nodes, "greater_equal", first.ends(nodes)[0], 0)
        reach = apply(nodes, "subtract", last.ends(nodes)[1], step - 1)
        inside = apply(nodes, "and", inside, apply(nodes, "less_equal", reach, extent))
        host.demand(nodes, inside, "a slice that moves with a loop's counter must stay inside its axis")
        origin = tensors.scalar(nodes, start, INT32)
    else:
        limits = (tensors.scalar(nodes, each, INT32) for each in (start, stop))
        origin, end = (tensors.clamped(nodes, limit, extent, is_limit=True) for limit in limits)
        count = apply(nodes, "ceil_div", extent, step)
        length = elementwise(nodes, "maximum", elementwise(nodes, "subtract", end, origin), 0)
        length = (
            length
            if step == 1
            else elementwise(nodes, "floor_divide", elementwise(nodes, "add", length, step - 1), step)
        )
    offsets = tensors.arange(nodes, count)
    places = elementwise(nodes, "add", offsets if step == 1 else elementwise(nodes, "multiply", offsets, step), origin)
    return places if length is None else trimmed.trim(nodes, places, length, 0)


def _basic(nodes: Nodes, x: Tensor, indices: Sequence[Index], writing: bool) -> tuple[Tensor, list[int]]:
    """The view in which each tensor among the indices is a `:`, and the axes that those then are."""
    items: list[str] = []
    limits: list[Host] = []
    places: list[int] = []
    for index in indices:
        if isinstance(index, Host):
            items.append("new" if index.type == "none" else "int")
            limits += [index] * _width(index)
        elif index is ...:
            items.append("ellipsis")
        else:
            places += range(len(items), len(items) + _width(index)) if isinstance(index, Tensor) else ()
            items += ["slice"] * _width(index)
            limits += index if isinstance(index, Span) else [*_whole(nodes)] * _width(index)
    view = tensors.subscript(nodes, x, items, limits)
    if writing and "new" not in items and all(limit.type == "none" for limit in limits):
        nodes.demands += ops.OPS[view.op].preconditions(nodes, view) if view is not x else ()
        view = x
    kept = [kind != "int" for kind in items]
    return view, [-sum(kept[at:]) if "ellipsis" in items[:at] else sum(kept[:at]) for at in places]


def _merged(nodes: Nodes, x: Tensor, first: int, last: int) -> tuple[Tensor, int, Host]:
    """x with the axes from `first` to `last` as one; that axis; and the extents that it stands for."""
    stop = last + 1 or None
    extents = shapes.sliced(nodes, x.shape, first, stop)
    if first == last:
        return x, first, extents
    behind = shapes.sliced(nodes, x.shape, stop) if stop else ()
    shape = pack(nodes, shapes.sliced(nodes, x.shape, None, first), shapes.size(nodes, extents), behind)
    return tensors.reshape(nodes, x, shape), first if first >= 0 else last, extents


def _masked(nodes: Nodes, x: Tensor, indices: Sequence[Index]) -> tuple[Tensor, Tensor, int] | None:
    """A view, a mask of rank 1 and its axis, if the subscript has a mask."""
    if not any(map(_is_mask, indices)):
        return None
    advanced = [at for at, index in enumerate(indices) if _is_advanced(index)]
    mask, *others = (index for index in indices if isinstance(index, Tensor) or _is_counted(index))
    if others or advanced[-1] - advanced[0] >= len(advanced):
        raise FormulaError("a mask cannot stand beside other tensors of indices", "index with `nonzero(mask)`")
    assert isinstance(mask, Tensor)
    if len(indices) == 1 and shapes.static_rank(mask.shape) is None:
        rank = shapes.rank(nodes, mask.shape)
        covered = x.shape if mask.shape is x.shape else shapes.sliced(nodes, x.shape, None, rank)
        rest = () if mask.shape is x.shape else shapes.sliced(nodes, x.shape, rank)
        view, axis = tensors.reshape(nodes, x, pack(nodes, shapes.size(nodes, covered), rest)), 0
    else:
        view, axes = _basic(nodes, x, indices, writing=True)
        view, axis, covered = _merged(nodes, view, axes[0], axes[-1])
    host.demand(nodes, apply(nodes, "equal", covered, mask.shape), "a mask must have the shape of the axes it indexes")
    return view, tensors.reshape(nodes, mask, pack(nodes, -1)), axis


def _is_counted(index: Index) -> bool:
    return isinstance(index, Host) and index.varies


def _is_advanced(index: Index) -> bool:
    """Beside a tensor, NumPy takes an integer for one too."""
    return isinstance(index, Tensor) or (isinstance(index, Host) and index.type != "none")


def _select(nodes: Nodes, x: Tensor, written: Sequence[Index], writing: bool) -> _Selection:
    indices = [
        _counted_index(nodes, index, shapes.item(nodes, x.shape, _axis_of(written, place)))
        if isinstance(index, Host) and index.varies
        else index
        for place, index in enumerate(written)
    ]
    view, axes = _basic(nodes, x, indices, writing)
    given = [index for index in indices if isinstance(index, Tensor)]
    if not given:
        return _Selection(view)
    advanced = [at for at, index in enumerate(indices) if _is_advanced(index)]
    together = advanced[-1] - advanced[0] < len(advanced)
    lead = shapes.broadcast(nodes, *(index.shape for index in given))
    if len(given) == 1 and (together or axes[0] == 0 or shapes.static_rank(lead) == 0):
        return _Selection(view, given[0], axes[0])
    region, axis, _ = _merged(nodes, view, axes[0], axes[-1])
    gaps = [pack(nodes) if a + 1 == b else shapes.sliced(nodes, view.shape, a + 1, b) for a, b in pairwise(axes)]
    linear = _linear(nodes, given, [shapes.item(nodes, view.shape, each) for each in axes], gaps, writing)
    if together:
        return _Selection(region, linear, axis)
    behind = shapes.sliced(nodes, view.shape, axes[-1] + 1) if axes[-1] != -1 else ()
    before = shapes.sliced(nodes, view.shape, None, axes[0])
    return _Selection(region, linear, axis, lead, before, pack(nodes, *gaps, behind))


def _counted_index(nodes: Nodes, index: Host, extent: Host) -> Tensor:
    if line := counters.affine(nodes, index):
        least, most = line.ends(nodes)
        inside = apply(nodes, "greater_equal", least, apply(nodes, "negative", extent))
        inside = apply(nodes, "and", inside, apply(nodes, "less", most, extent))
        host.demand(nodes, inside, "on some trip of the loop, an index is out of range")
    return tensors.scalar(nodes, index, INT32)


def _linear(
    nodes: Nodes, given: Sequence[Tensor], extents: Sequence[Host], gaps: Sequence[Host], writing: bool
) -> Tensor:
    """The indices into the merged axis. The axes that lie between the indexed ones become one more, at the end."""
    if len(given) == 1:
        return given[0]
    each = partial(elementwise, nodes)
    spaced = any(constant(gap) != () for gap in gaps)
    given = [tensors.along(nodes, index, -1, "new") if spaced else index for index in given]
    within = [tensors.clamped(nodes, index, extent) for index, extent in zip(given, extents, strict=True)]
    sizes = [shapes.size(nodes, gap) for gap in gaps]
    flat = tensors.arange(nodes, shapes.size(nodes, pack(nodes, *sizes)))
    linear = within[0]
    for place, (index, extent) in enumerate(zip(within[1:], extents[1:], strict=True)):
        if constant(gaps[place]) != ():
            inner = shapes.size(nodes, pack(nodes, *sizes[place + 1 :]))
            position = flat if constant(inner) == 1 else each("floor_divide", flat, inner)
            position = each("remainder", position, sizes[place]) if place else position
            linear = each("add", each("multiply", linear, sizes[place]), position)
        linear = each("add", each("multiply", linear, extent), index)
    for index, clamped, extent in zip(given, within, extents, strict=True) if writing else ():
        is_outside = each("not_equal", tensors.wrapped(nodes, index, extent), clamped)
        linear = each("where", is_outside, tensors.extremes(INT32)[1], linear)
    return linear


def _exchange(nodes: Nodes, x: Tensor, first: Host | None, second: Host | None) -> Tensor:
    """x, whose shape starts with two groups of extents, with the second group in front."""
    assert first is not None and second is not None
    if () in (constant(first), constant(second)):
        return x
    middle, end = shapes.rank(nodes, first), shapes.rank(nodes, pack(nodes, first, second))
    count = partial(shapes.sliced, nodes, shapes.axis_order(nodes, x.shape))
    return tensors.moveaxis(nodes, x, count(middle, end), count(None, shapes.rank(nodes, second)))
