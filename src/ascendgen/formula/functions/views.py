"""Functions that show a tensor's elements in another arrangement."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from ascendgen.base.dtypes import BOOL, DTYPES, DType
from ascendgen.formula import host, shapes, tensors, trimmed
from ascendgen.formula.graph import FormulaError, Host, Nodes, Tensor
from ascendgen.formula.host import UNKNOWN, apply, const, constant, pack
from ascendgen.formula.scope import MAX_RANK
from ascendgen.formula.values import Value, as_dtype, as_host, as_literal, as_operand, as_tensor, is_none, members

MAX_PARTS = 256
# NumPy's results share their operand's memory.
ALIASING = frozenset(
    [
        "reshape",
        "ravel",
        "expand_dims",
        "unsqueeze",
        "broadcast_to",
        "expand",
        "split",
        "chunk",
        "transpose",
        "permute",
        "permute_dims",
        "swapaxes",
        "moveaxis",
        "movedim",
        "squeeze",
        "flip",
        "diagonal",
        "sliding_window_view",
        "view",
        "asarray",
    ]
)


def _listed(nodes: Nodes, first: Value, more: tuple[Value, ...]) -> Host:
    return pack(nodes, *(as_host(nodes, each, "ints") for each in (first, *more)))


def _reshape(nodes: Nodes, x: Value, shape: Value, *more: Value) -> Tensor:
    return tensors.reshape(nodes, as_tensor(nodes, x), _listed(nodes, shape, more))


def ravel(nodes: Nodes, x: Value) -> Tensor:
    return tensors.reshape(nodes, as_tensor(nodes, x), pack(nodes, -1))


def on_axis(nodes: Nodes, x: Value, axis: Value | int | None) -> tuple[Tensor, Host]:
    """With no axis, NumPy flattens the tensor."""
    if is_none(axis):
        return ravel(nodes, x), const(nodes, 0)
    return as_tensor(nodes, x), as_host(nodes, axis, "int")


def _flatten(nodes: Nodes, x: Value, start_dim: Value | None = None, end_dim: Value | int = -1) -> Tensor:
    if start_dim is None and end_dim == -1:
        return ravel(nodes, x)
    whole = as_tensor(nodes, x)
    first, last = (as_literal(nodes, each, "the axis") for each in (start_dim or 0, end_dim))
    part = partial(shapes.sliced, nodes, whole.shape)
    merged = shapes.size(nodes, part(first, last + 1 or None))
    return tensors.reshape(nodes, whole, pack(nodes, part(None, first), merged, part(last + 1) if last != -1 else ()))


def _expand_dims(nodes: Nodes, x: Value, axis: Value | int) -> Tensor:
    result = as_tensor(nodes, x)
    places = [as_literal(nodes, each, "the new axis") for each in members(as_host(nodes, axis, "ints"))]
    for place in sorted(places, key=abs):
        result = tensors.along(nodes, result, place, "new")
    return result


def _squeeze(nodes: Nodes, x: Value, axis: Value | None = None) -> Tensor:
    whole = as_tensor(nodes, x)
    if is_none(axis):
        extents = [host.select(nodes, there, extent, 1) for there, extent in _each(nodes, whole.shape)]
        kept = (shapes.repeated(nodes, extent, apply(nodes, "not_equal", extent, 1)) for extent in extents)
        return tensors.reshape(nodes, whole, pack(nodes, *kept))
    axes = as_host(nodes, axis, "axes")
    count = shapes.reduced_size(nodes, whole.shape, axes)
    if whole.shape.op != "reduced" or whole.shape.args[1:] != (axes, const(nodes, True)):
        host.demand(nodes, apply(nodes, "equal", count, 1), "`squeeze` removes only axes of length 1")
        if isinstance(known := constant(axes), tuple) and len(known) == 1:
            return tensors.along(nodes, whole, known[0], "int", 0)
        return tensors.reshape(nodes, whole, shapes.reduced(nodes, whole.shape, axes, False))
    return tensors.reshape(nodes, whole, shapes.reduced(nodes, whole.shape.args[0], axes, False))


def _each(nodes: Nodes, numbers: Host) -> Iterator[tuple[Host, Host]]:
    """For each member that a tuple may have: whether it has it, and then its value."""
    count = shapes.static_rank(numbers)
    if count is None:
        short = apply(nodes, "less_equal", host.length(nodes, numbers), MAX_RANK)
        host.demand(nodes, short, f"this takes at most {MAX_RANK} axes")
    for place in range(MAX_RANK if count is None else count):
        yield apply(nodes, "less", place, host.length(nodes, numbers)), shapes.item(nodes, numbers, place)


def _split(nodes: Nodes, x: Value, indices_or_sections: Value, axis: Value | int = 0) -> Value:
    whole = as_tensor(nodes, x)
    along = as_host(nodes, axis, "int")
    extent = shapes.item(nodes, whole.shape, along)
    if as_host(nodes, indices_or_sections).type == "int":
        count = as_literal(nodes, indices_or_sections, "the number of parts")
        if not 1 <= count <= MAX_PARTS:
            raise FormulaError(f"`split` makes 1 to {MAX_PARTS} parts")
        length = shapes.share(nodes, extent, count)
        spans = [(apply(nodes, "multiply", length, part) if part else 0, length) for part in range(count)]
    else:
        none = const(nodes, None)
        cuts = [none, *(as_host(nodes, cut, "int") for cut in members(indices_or_sections)), none]
        limits = [(extent, cuts[part], cuts[part + 1], none) for part in range(len(cuts) - 1)]
        spans = [(shapes.slice_start(nodes, *each), shapes.slice_length(nodes, *each)) for each in limits]
    return tuple(tensors.narrow(nodes, whole, along, *span) for span in spans)


def _concatenate(nodes: Nodes, arrays: Value, axis: Value | int = 0) -> Tensor:
    if not (pieces := [on_axis(nodes, piece, axis) for piece in members(arrays)]):
        raise FormulaError("there is nothing to concatenate")
    return tensors.concatenate(nodes, [piece for piece, _ in pieces], pieces[0][1])


def _stack(nodes: Nodes, arrays: Value, axis: Value | int = 0) -> Tensor:
    return _concatenate(nodes, tuple(_expand_dims(nodes, piece, axis) for piece in members(arrays)), axis)


def _broadcast_to(nodes: Nodes, x: Value, shape: Value) -> Tensor:
    return tensors.broadcast_to(nodes, as_tensor(nodes, x), as_host(nodes, shape, "ints"))


def _expand(nodes: Nodes, x: Value, shape: Value, *more: Value) -> Tensor:
    """PyTorch's, in which -1 keeps an extent."""
    whole, extents = as_tensor(nodes, x), host.parts(_listed(nodes, shape, more))
    own = [
        shapes.item(nodes, whole.shape, at - len(extents)) if constant(n) == -1 else n for at, n in enumerate(extents)
    ]
    return tensors.broadcast_to(nodes, whole, pack(nodes, *own))


def reverse_axes(nodes: Nodes, x: Tensor) -> Tensor:
    return tensors.transpose(nodes, x, shapes.sliced(nodes, shapes.axis_order(nodes, x.shape), None, None, -1))


def _permute(nodes: Nodes, x: Value, axes: Value, *more: Value) -> Tensor:
    whole, order = as_tensor(nodes, x), _listed(nodes, axes, more)
    complete = apply(nodes, "equal", host.length(nodes, order), shapes.rank(nodes, whole.shape))
    message = "`transpose` takes the new order of all the axes"
    if constant(complete) is False:
        raise FormulaError(message, "to exchange two, as PyTorch does, write `swapaxes(x, a, b)`")
    host.demand(nodes, complete, f"{message}; `swapaxes` exchanges two")
    count = shapes.static_rank(order)
    return tensors.moveaxis(nodes, whole, order, shapes.axis_order(nodes, order if count is not None else whole.shape))


def _transpose(nodes: Nodes, x: Value, *order: Value, axes: Value | None = None) -> Tensor:
    given = [each for each in (*order, axes) if each is not None and not is_none(each)]
    return _permute(nodes, x, *given) if given else reverse_axes(nodes, as_tensor(nodes, x))


def swapaxes(nodes: Nodes, x: Value, axis1: Value | int, axis2: Value | int) -> Tensor:
    whole = as_tensor(nodes, x)
    a, b = (shapes.canonical_axis(nodes, whole.shape, as_host(nodes, each)) for each in (axis1, axis2))
    first, second = constant(a), constant(b)
    if UNKNOWN not in (first, second) and first != second and (first < 0) == (second < 0):
        return tensors.moveaxis(nodes, whole, (first, second), (second, first))
    a, b = (shapes.axis(nodes, each, shapes.rank(nodes, whole.shape)) for each in (a, b))
    distinct = apply(nodes, "not_equal", a, b)  # `moveaxis` would refuse an axis that is named twice
    moves = (host.select(nodes, distinct, pack(nodes, *pair), ()) for pair in ((a, b), (b, a)))
    return tensors.moveaxis(nodes, whole, *moves)


def _moveaxis(nodes: Nodes, x: Value, source: Value, destination: Value) -> Tensor:
    return tensors.moveaxis(nodes, as_tensor(nodes, x), as_host(nodes, source), as_host(nodes, destination))


def _flip(nodes: Nodes, x: Value, axis: Value | None = None) -> Tensor:
    result = as_tensor(nodes, x)
    if is_none(axis) and shapes.static_rank(result.shape) is None:
        return tensors.reshape(nodes, tensors.flip(nodes, ravel(nodes, result), 0), result.shape)
    axes = shapes.axis_order(nodes, result.shape) if is_none(axis) else as_host(nodes, axis, "ints")
    nodes.demands.append(shapes.reduced_size(nodes, result.shape, axes))  # refuses an axis that is named twice
    for there, each in _each(nodes, axes):
        result = tensors.flip(nodes, result, host.select(nodes, there, each, 0), there)
    return result


def _roll(nodes: Nodes, x: Value, shift: Value, axis: Value | None = None) -> Tensor:
    whole = as_tensor(nodes, x)
    result = ravel(nodes, whole) if is_none(axis) else whole
    shifts, axes = (members(as_host(nodes, each, "ints")) for each in (shift, 0 if is_none(axis) else axis))
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise FormulaError("`roll` takes one shift, or one for each axis")
    for place in range(max(len(shifts), len(axes)) if shifts and axes else 0):
        by, along = (as_host(nodes, each[place % len(each)]) for each in (shifts, axes))
        extent = shapes.item(nodes, result.shape, along)
        wrapping = apply(nodes, "remainder", by, apply(nodes, "maximum", extent, 1))
        if wrapping.varies:
            places = tensors.elementwise(nodes, "subtract", tensors.arange(nodes, extent), wrapping)
            result = tensors.take(nodes, result, places, along)
            continue
        staying = apply(nodes, "subtract", extent, wrapping)
        halves = [tensors.narrow(nodes, result, along, *span) for span in ((staying, wrapping), (0, staying))]
        result = tensors.concatenate(nodes, halves, along)
    return tensors.reshape(nodes, result, whole.shape) if is_none(axis) else result


def _repeat(nodes: Nodes, x: Value, repeats: Value, axis: Value | None = None) -> Tensor:
    if not isinstance(repeats, Host) or repeats.type != "int":
        hint = "for a count for each element, index with `searchsorted(cumsum(counts), arange(total), side='right')`"
        raise FormulaError("`repeat` takes one count, which the host knows", hint)
    whole, along = on_axis(nodes, x, axis)
    extent = shapes.item(nodes, whole.shape, along)

    def having(*extents: Host | int) -> Host:
        return shapes.spliced(nodes, whole.shape, along, pack(nodes, *extents))

    apart = tensors.reshape(nodes, whole, having(extent, 1))
    copies = tensors.broadcast_to(nodes, apart, having(extent, repeats))
    return tensors.reshape(nodes, copies, having(apply(nodes, "multiply", extent, repeats)))


def _tile(nodes: Nodes, x: Value, reps: Value) -> Tensor:
    whole, counts = as_tensor(nodes, x), as_host(nodes, reps, "ints")
    given = shapes.static_rank(counts)
    width = MAX_RANK if given is None else given
    if width == 0:
        return whole
    ones = (1,) * width
    lead = shapes.sliced(nodes, whole.shape, None, -width)
    pairs = [
        tuple(shapes.item(nodes, pack(nodes, *ones, each), place) for each in (counts, whole.shape))
        for place in range(-width, 0)
    ]
    apart = tensors.reshape(nodes, whole, pack(nodes, lead, *(n for _, extent in pairs for n in (1, extent))))
    copies = tensors.broadcast_to(nodes, apart, pack(nodes, lead, *(n for pair in pairs for n in pair)))
    shape = pack(nodes, lead, *(apply(nodes, "multiply", extent, count) for count, extent in pairs))
    if given is None:
        host.demand(nodes, apply(nodes, "less_equal", host.length(nodes, counts), width), "`tile` has too many counts")
        rank = apply(nodes, "maximum", host.length(nodes, counts), shapes.rank(nodes, whole.shape))
        shape = shapes.sliced(nodes, shape, apply(nodes, "subtract", shapes.rank(nodes, shape), rank))
    return tensors.reshape(nodes, copies, shape)


def _triangle(comparison: str, nodes: Nodes, x: Value, k: Value | int = 0) -> Tensor:
    whole = as_tensor(nodes, x)
    if shapes.static_rank(whole.shape) == 1:
        whole = tensors.broadcast_to(nodes, whole, pack(nodes, whole.shape, whole.shape))
    rows, columns = (tensors.positions(nodes, whole.shape, const(nodes, axis)) for axis in (-2, -1))
    offsets = tensors.elementwise(nodes, "subtract", columns, rows)
    outside = tensors.elementwise(nodes, comparison, offsets, as_host(nodes, k, "int"))
    return tensors.replaced(nodes, whole, outside, 0)


def diagonal(nodes: Nodes, x: Value, offset: Value | int = 0, axis1: Value | int = 0, axis2: Value | int = 1) -> Tensor:
    axes = pack(nodes, as_host(nodes, axis1, "int"), as_host(nodes, axis2, "int"))
    planes, by = tensors.moveaxis(nodes, as_tensor(nodes, x), axes, (-2, -1)), as_host(nodes, offset, "int")
    extents = [shapes.item(nodes, planes.shape, axis) for axis in (-2, -1)]
    if constant(by) != 0 or extents[0] is not extents[1]:
        skips = [apply(nodes, "maximum", each, 0) for each in (apply(nodes, "negative", by), by)]
        starts = [
            skip if constant(skip) == 0 else apply(nodes, "minimum", skip, n)
            for skip, n in zip(skips, extents, strict=True)
        ]
        length = apply(
            nodes, "minimum", *(apply(nodes, "subtract", *pair) for pair in zip(extents, starts, strict=True))
        )
        for axis, start in zip((-2, -1), starts, strict=True):
            planes = tensors.narrow(nodes, planes, axis, start, length)
    return trimmed.make(nodes, "diagonal", planes.dtype, [planes])


def _pad(
    nodes: Nodes, x: Value, pad_width: Value, mode: Value | None = None, constant_values: Value | int = 0
) -> Tensor:
    result = as_tensor(nodes, x)
    how = "constant" if mode is None else constant(as_host(nodes, mode, "str"))
    if how is UNKNOWN:
        assert isinstance(mode, Host)
        is_mode = {each: apply(nodes, "equal", mode, const(nodes, each)) for each in ("edge", "reflect", "constant")}
        known = apply(nodes, "or", apply(nodes, "or", is_mode["edge"], is_mode["reflect"]), is_mode["constant"])
        host.demand(nodes, known, "`pad` has the modes constant, edge and reflect")
        edge, reflect, other = (_pad(nodes, x, pad_width, const(nodes, each), constant_values) for each in is_mode)
        return tensors.choice(nodes, is_mode["edge"], edge, tensors.choice(nodes, is_mode["reflect"], reflect, other))
    if how not in ("constant", "edge", "reflect"):
        raise FormulaError(
            f"`pad` has no mode `{how}`", "it has `constant`, `edge` (PyTorch's `replicate`) and `reflect`"
        )
    widths, fills = _sides(nodes, pad_width), _sides(nodes, constant_values)
    count = max(len(widths), len(fills))
    if count == 1:  # the same for every axis, however many there are
        axes = list(_each(nodes, shapes.axis_order(nodes, result.shape)))
    else:
        one_each = apply(nodes, "equal", shapes.rank(nodes, result.shape), count)
        host.demand(nodes, one_each, "`pad` takes a pair `(before, after)` for each axis")
        axes = [(const(nodes, True), const(nodes, axis)) for axis in range(count)]
    for place, (there, each) in enumerate(axes):
        axis = host.select(nodes, there, each, 0)
        before, after = (host.select(nodes, there, as_host(nodes, n, "int"), 0) for n in widths[place % len(widths)])
        first, last = (as_host(nodes, fill) for fill in fills[place % len(fills)])
        if how != "constant" or first is last:
            result = tensors.pad(nodes, result, axis, before, after, first if how == "constant" else how)
        else:
            result = tensors.pad(nodes, tensors.pad(nodes, result, axis, before, 0, first), axis, 0, after, last)
    return result


def _sides(nodes: Nodes, given: Value | int) -> list[tuple[Value, Value]]:
    """What NumPy makes of `pad_width`: a pair for each axis, or one for all."""
    rows = given if isinstance(given, tuple) else (as_host(nodes, given),)
    sides = [members(row) if isinstance(row, Host) and row.type in host.TUPLES else (row,) for row in rows]
    if any(len(row) not in (1, 2) for row in sides):
        hint = "write `((0, 0), (before, after))`, from the first axis on"
        raise FormulaError("`pad` takes a pair for each axis, and not PyTorch's flat list", hint)
    return [(row[0], row[-1]) for row in sides]


def _sliding_window_view(nodes: Nodes, x: Value, window_shape: Value, axis: Value | None = None) -> Tensor:
    result, sizes = as_tensor(nodes, x), members(as_host(nodes, window_shape, "ints"))
    if is_none(axis):
        one_each = apply(nodes, "equal", shapes.rank(nodes, result.shape), len(sizes))
        host.demand(nodes, one_each, "with no `axis`, `sliding_window_view` takes a size for each axis")
    axes = members(const(nodes, tuple(range(len(sizes)))) if is_none(axis) else as_host(nodes, axis, "ints"))
    if len(axes) != len(sizes):
        raise FormulaError("`sliding_window_view` takes one size for each `axis`")
    nodes.demands += [shapes.item(nodes, result.shape, as_host(nodes, each)) for each in axes]
    for added, (size, each) in enumerate(zip(sizes, axes, strict=True)):
        written = as_host(nodes, each)
        along = host.select(nodes, apply(nodes, "less", written, 0), apply(nodes, "subtract", written, added), written)
        hosts = [shapes.canonical_axis(nodes, result.shape, along), as_host(nodes, size)]
        result = trimmed.make(nodes, "window", result.dtype, [result], hosts)
    return result


def _view(nodes: Nodes, x: Value, dtype: Value, *more: Value) -> Tensor:
    """NumPy's takes a dtype, and PyTorch's a shape as well."""
    if more or not (isinstance(dtype, Host) and dtype.type in ("dtype", "str")):
        return _reshape(nodes, x, dtype, *more)
    return reinterpret(nodes, as_tensor(nodes, x), as_dtype(dtype))


def reinterpret(nodes: Nodes, x: Tensor, dtype: DType) -> Tensor:
    """The same bytes. Where the widths differ, the last axis makes up for it, and the lowest bits come first."""
    if dtype == BOOL != x.dtype or "opaque" in (dtype.kind, x.dtype.kind):
        raise FormulaError(f"{x.dtype} cannot be viewed as {dtype}", "compare the bytes, as in `x.view(uint8) != 0`")
    if dtype.bits == x.dtype.bits:
        source = x.args[0] if x.op == "bitcast" else x
        return source if source.dtype == dtype else trimmed.make(nodes, "bitcast", dtype, [source])
    each, narrow = partial(tensors.elementwise, nodes), min(x.dtype.bits, dtype.bits)
    wide = DTYPES[f"int{max(x.dtype.bits, dtype.bits)}"]
    piece, count = DTYPES[f"int{narrow}"], wide.bits // narrow
    lead, extent = shapes.sliced(nodes, x.shape, None, -1), shapes.item(nodes, x.shape, -1)
    if dtype.bits == narrow:
        words = reinterpret(nodes, x, wide)
        raised = [words if at == 0 else each("left_shift", words, at * narrow) for at in reversed(range(count))]
        pieces = tuple(tensors.cast(nodes, each("right_shift", word, wide.bits - narrow), piece) for word in raised)
        whole = tensors.reshape(
            nodes, _stack(nodes, pieces, -1), pack(nodes, lead, apply(nodes, "multiply", extent, count))
        )
        return reinterpret(nodes, whole, dtype)
    groups = tensors.reshape(
        nodes, reinterpret(nodes, x, piece), pack(nodes, lead, shapes.share(nodes, extent, count), count)
    )
    low = [
        each("bitwise_and", tensors.cast(nodes, tensors.along(nodes, groups, -1, "int", at), wide), 2**narrow - 1)
        for at in range(count)
    ]
    whole = low[0]
    for at in range(1, count):
        whole = each("bitwise_or", whole, each("left_shift", low[at], at * narrow))
    return reinterpret(nodes, whole, dtype)


def _signbit(nodes: Nodes, x: Value) -> Value:
    operand = as_operand(nodes, x)
    if isinstance(operand, Host) and operand.op == "const":
        return const(nodes, str(operand.value).startswith("-"))
    whole = as_tensor(nodes, operand)
    bits = reinterpret(nodes, whole, DTYPES[f"int{whole.dtype.bits}"]) if whole.dtype.is_float else whole
    return tensors.elementwise(nodes, "less", bits, 0)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "reshape": _reshape,
    "ravel": ravel,
    "flatten": _flatten,
    "expand_dims": _expand_dims,
    "squeeze": _squeeze,
    "broadcast_to": _broadcast_to,
    "expand": _expand,
    "split": _split,
    "concatenate": _concatenate,
    "stack": _stack,
    "transpose": _transpose,
    "permute": _permute,
    "swapaxes": swapaxes,
    "moveaxis": _moveaxis,
    "flip": _flip,
    "roll": _roll,
    "repeat": _repeat,
    "tile": _tile,
    "tril": partial(_triangle, "greater"),
    "triu": partial(_triangle, "less"),
    "diagonal": diagonal,
    "pad": _pad,
    "sliding_window_view": _sliding_window_view,
    "view": _view,
    "signbit": _signbit,
}
