"""The operations of the graph. Each has a family, which passes dispatch on, a shape rule and preconditions.

`graph.Tensor` lists the arguments of the basic ones. The rest of the language is written in terms of those and these:

| Family | op | args | hosts | detail |
|---|---|---|---|---|
| map | `bitcast` | x, whose bits are read as a dtype of the same width | | |
| view | `transpose` | x | the order: for each axis of the result, x's, counted from 0 | |
| view | `slice` | x | axis, start, length, step, all in range; the step may be negative | |
| view | `window` | x | axis, size. The axis shrinks by size - 1, and a new last one has its stride | |
| view | `diagonal` | x, whose last two extents are equal and become one | | |
| view | `pad` | x; for `constant`, a `scalar` of its dtype | axis, before, after | `constant`, `edge` or `reflect` |
| view | `trim` | x, an int32 length of rank 0 | axis | |
| fold | `prod` | as `sum` | | |
| scan | `scan` | x, in the dtype of the result | axis | `add`, `multiply`, `maximum` or `minimum` |
| sort | `sort`, `argsort` | x | axis, how many of the first are kept | an `Order` |
| scatter | `update` | x, region, values | | |
| scatter | `scatter` | x, region, indices, values | the region's axis | a `Scatter` |
| scatter | `compress` | x, a bool mask of rank 1 | axis | |
| contract | `contract` | a `[..., M, K]` and b `[..., K, N]`, of one dtype; perhaps sizes | | |
| loop | `loop` | the starts, the next values, perhaps `settled` | the number of trips, at least 0 | a `Loop` |
| loop | `carried`, `counter` | | | the loop's number, and the place among its tensors |
| loop | `final` | a `loop` | | the place of the carried tensor |

**Writes** give x with some elements changed. The region is x, or a chain of `subscript`, `narrow`, `slice`, `transpose`
and `reshape` on x: it says where to write, and is not read. The values have the shape of what is written. They have
x's dtype, except that floats which are combined are float32, and each element is rounded to x's dtype once, at the end.
A negative index wraps once, and one that is still out of range is dropped. Of plain writes that collide the last wins.

**Sorts** are stable. `sort` moves x's own bits, and `argsort` is int32; two that differ only in the op are one sort.

**Sizes from data.** Every shape is a bound that the host knows. `compress` puts the kept elements first, and what
follows them is unspecified. `trim` is only ever the root of an output, which has the length as its true extent.

**Products** are `matmul`, with batch axes that broadcast, and give float32 or int32. With sizes `[G]`, a is `[M, K]`
and b is `[G, K, N]`: each next `max(sizes[g], 0)` rows, as far as there are any, meet `b[g]`, and the rest give 0.

**Loops.** The body is what depends on the loop's `carried` tensors or its `counter`, an int32 of rank 0 that counts
from 0; see `body`. No Host depends on the counter, so `x[i]` is a `take`. Where all of `settled` is true, further trips
change nothing, so a kernel may stop early; it is computed from the carried tensors. A `loop` is read only by `final`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from ascendgen.base.dtypes import INT32, DType
from ascendgen.formula import host, shapes
from ascendgen.formula.bounds import MAX_TRIPS, bounds, is_natural
from ascendgen.formula.elementwise import ELEMENTWISE
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.formula.host import apply, build, const, expect, pack

Family = Literal["map", "view", "fold", "scan", "sort", "gather", "scatter", "contract", "loop"]
Combiner = Literal["add", "multiply", "maximum", "minimum"]
# NaN comes last in the first two. `largest` is descending with NaN first.
Order = Literal["ascending", "descending", "largest"]


class Scatter(NamedTuple):
    like: Literal["take", "take_along_axis"]  # the operation that would read the elements that are written
    combiner: Combiner | None  # None replaces them


class Loop(NamedTuple):
    number: int
    carried: int  # how many tensors


class Operands(NamedTuple):
    """What a shape rule sees: the operands' shapes, and the rest of the node."""

    shapes: Sequence[Host]
    hosts: Sequence[Host]
    detail: Hashable


class Operation(NamedTuple):
    family: Family
    # None where the shape is itself an argument.
    shape: Callable[[Nodes, Operands], Host] | None = None
    # Nodes that fail where NumPy would refuse the operation. Raises FormulaError if it always would.
    preconditions: Callable[[Nodes, Tensor], Iterable[Host]] = lambda nodes, tensor: ()


def make(
    nodes: Nodes, op: str, dtype: DType, args: Sequence[Tensor], hosts: Sequence[Host] = (), detail: Hashable = None
) -> Tensor:
    """The node, with the shape that its rule gives."""
    rule = OPS[op].shape
    assert rule is not None
    shape = rule(nodes, Operands([arg.shape for arg in args], hosts, detail))
    return nodes.tensor(op, dtype, shape, tuple(args), tuple(hosts), detail)


def family(tensor: Tensor) -> Family:
    return OPS[tensor.op].family


def body(loop: Tensor) -> list[Tensor]:
    """The tensors that differ from trip to trip, operands first. It includes the bodies of loops that do."""
    assert isinstance(loop.detail, Loop)
    number, varying = loop.detail.number, dict[Tensor, None]()
    for tensor in walk(loop.args[loop.detail.carried :]):
        is_own = tensor.op in ("carried", "counter") and isinstance(tensor.detail, tuple) and tensor.detail[0] == number
        if is_own or any(arg in varying for arg in tensor.args):
            varying[tensor] = None
    return list(varying)


def _like_first(nodes: Nodes, of: Operands) -> Host:
    return of.shapes[0]


def _broadcast(nodes: Nodes, of: Operands) -> Host:
    return shapes.broadcast(nodes, *of.shapes)


def _resized(nodes: Nodes, of: Operands, extent: Host) -> Host:
    """The first operand's shape, with another extent on the axis that the first host names."""
    return shapes.spliced(nodes, of.shapes[0], of.hosts[0], pack(nodes, extent))


def _extent(nodes: Nodes, tensor: Tensor) -> Host:
    """Of the first operand, on the axis that the first host names."""
    return shapes.item(nodes, tensor.args[0].shape, tensor.hosts[0])


def _has_axis(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    yield _extent(nodes, tensor)


def _fold(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    count = shapes.reduced_size(nodes, tensor.args[0].shape, tensor.hosts[0])
    if (written := str(tensor.detail or tensor.op)) in ("max", "min", "argmax", "argmin"):
        yield expect(nodes, apply(nodes, "greater", count, 0), f"`{written}` needs at least one element")
    if tensor.op.startswith("arg"):
        yield host.fit(nodes, count, INT32)


def _subscript_shape(nodes: Nodes, of: Operands) -> Host:
    assert isinstance(of.detail, tuple)
    return shapes.subscripted(nodes, of.shapes[0], of.detail, of.hosts)


def _subscript(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    shape, items = tensor.args[0].shape, tensor.detail
    assert isinstance(items, tuple)
    indexed = sum(kind in ("slice", "int") for kind in items)
    if indexed > sum(part.type == "int" for part in host.parts(shape)):
        enough = apply(nodes, "greater_equal", shapes.rank(nodes, shape), indexed)
        yield expect(nodes, enough, "a subscript has more indices than its tensor has axes")
    for kind, index, own in shapes.subscript_items(items, tensor.hosts):
        if kind == "int":
            yield shapes.axis(nodes, own[0], shapes.item(nodes, shape, index))


def _reshape(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    sizes = (shapes.size(nodes, tensor.args[0].shape), shapes.size(nodes, tensor.shape))
    same = apply(nodes, "equal", *sorted(sizes, key=lambda size: size.serial))  # there and back is one check
    yield expect(nodes, same, "`reshape` must keep the number of elements")


def _broadcast_to(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    shape, target = tensor.args[0].shape, tensor.shape
    if not is_natural(target):
        yield shapes.size(nodes, target)
    if shapes.covers(target, shape):
        return
    fixed = [part for part in host.parts(shape) if part.type == "int"]
    too_long = len(fixed) > len(host.parts(target)) and shapes.static_rank(target) is not None
    fits = const(nodes, False) if too_long else build(nodes, "broadcasts_to", "bool", shape, target)
    yield expect(nodes, fits, "a result does not broadcast to its shape")


def _concatenate_shape(nodes: Nodes, of: Operands) -> Host:
    return _resized(nodes, of, shapes.total(nodes, [shapes.item(nodes, shape, of.hosts[0]) for shape in of.shapes]))


def _concatenate(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    first, *others = (shapes.spliced(nodes, arg.shape, tensor.hosts[0], pack(nodes, 1)) for arg in tensor.args)
    for other in others:
        yield expect(nodes, apply(nodes, "equal", first, other), "concatenated parts must agree off their axis")


def _take_along_axis_shape(nodes: Nodes, of: Operands) -> Host:
    return shapes.broadcast(nodes, _resized(nodes, of, const(nodes, 1)), of.shapes[1])


def _take(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    (x, indices), (axis,) = (arg.shape for arg in tensor.args), tensor.hosts
    extent = _extent(nodes, tensor)
    if tensor.op != "take":
        same_rank = apply(nodes, "equal", shapes.rank(nodes, x), shapes.rank(nodes, indices))
        yield expect(nodes, same_rank, f"the indices of `{tensor.op}` must have the rank of its tensor")
    if tensor.op == "gather":
        off_axis = (shapes.spliced(nodes, shape, axis, pack(nodes, 1)) for shape in (indices, x))
        within = build(nodes, "fits_within", "bool", *off_axis)
        yield expect(nodes, within, "off its axis, the indices of `gather` cannot be larger than its tensor")
    nothing_taken = apply(nodes, "equal", shapes.size(nodes, tensor.shape), 0)
    possible = apply(nodes, "or", apply(nodes, "greater", extent, 0), nothing_taken)
    yield expect(nodes, possible, f"`{tensor.op}` cannot read from an empty axis")
    yield host.fit(nodes, extent, INT32)


def _window_shape(nodes: Nodes, of: Operands) -> Host:
    (axis, size), shape = of.hosts, of.shapes[0]
    count = apply(nodes, "subtract", shapes.item(nodes, shape, axis), apply(nodes, "subtract", size, 1))
    return pack(nodes, _resized(nodes, of, count), size)


def _window(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    yield _between(nodes, tensor.hosts[1], _extent(nodes, tensor), "a window must fit into its axis")


def _between(nodes: Nodes, number: Host, most: Host, message: str) -> Host:
    holds = apply(nodes, "less_equal", number, most)
    if not is_natural(number):
        holds = apply(nodes, "and", apply(nodes, "greater_equal", number, 0), holds)
    return expect(nodes, holds, message)


def _pad_shape(nodes: Nodes, of: Operands) -> Host:
    axis, before, after = of.hosts
    return _resized(nodes, of, shapes.total(nodes, [shapes.item(nodes, of.shapes[0], axis), before, after]))


def _pad(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    widths, extent = tensor.hosts[1:], _extent(nodes, tensor)
    for width in widths:
        if not is_natural(width):
            yield expect(nodes, apply(nodes, "greater_equal", width, 0), "a width of `pad` is negative")
    if tensor.detail != "constant":
        unpadded = apply(nodes, "equal", shapes.total(nodes, widths), 0)
        possible = apply(nodes, "or", apply(nodes, "greater", extent, 0), unpadded)
        yield expect(nodes, possible, f"an empty axis has no `{tensor.detail}` to pad with")


def _indexable(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    yield host.fit(nodes, _extent(nodes, tensor), INT32)


def _sort(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    yield from _indexable(nodes, tensor)
    yield _between(nodes, tensor.hosts[1], _extent(nodes, tensor), "`k` must be from 0 to the length of its axis")


def _scatter(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    yield host.fit(nodes, shapes.item(nodes, tensor.args[1].shape, tensor.hosts[0]), INT32)


def _contract_shape(nodes: Nodes, of: Operands) -> Host:
    a, b, *sizes = of.shapes
    batch = () if sizes else shapes.broadcast(nodes, *(shapes.sliced(nodes, each, None, -2) for each in (a, b)))
    return pack(nodes, batch, shapes.item(nodes, a, -2), shapes.item(nodes, b, -1))


def _contract(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    a, b = (arg.shape for arg in tensor.args[:2])
    same = apply(nodes, "equal", shapes.item(nodes, a, -1), shapes.item(nodes, b, -2))
    yield expect(nodes, same, "the axes that a product sums over must have one length")


def _loop(nodes: Nodes, tensor: Tensor) -> Iterator[Host]:
    if bounds(tensor.hosts[0])[1] > MAX_TRIPS:
        yield expect(nodes, apply(nodes, "less_equal", tensor.hosts[0], MAX_TRIPS), "a loop has too many trips")


OPS: dict[str, Operation] = {
    "input": Operation("map"),
    "scalar": Operation("map"),
    "arange": Operation(
        "map", lambda nodes, of: pack(nodes, *of.hosts), lambda nodes, tensor: [host.fit(nodes, tensor.hosts[0], INT32)]
    ),
    "cast": Operation("map", _like_first),
    **dict.fromkeys(ELEMENTWISE, Operation("map", _broadcast)),
    "bitcast": Operation("map", _like_first),
    "choice": Operation("map", lambda nodes, of: host.select(nodes, of.hosts[0], *of.shapes)),
    "subscript": Operation("view", _subscript_shape, _subscript),
    "narrow": Operation("view", lambda nodes, of: _resized(nodes, of, of.hosts[2]), _has_axis),
    "reshape": Operation("view", None, _reshape),
    "broadcast_to": Operation("view", None, _broadcast_to),
    "concatenate": Operation("view", _concatenate_shape, _concatenate),
    "transpose": Operation("view", lambda nodes, of: shapes.permuted(nodes, of.shapes[0], of.hosts[0])),
    "slice": Operation("view", lambda nodes, of: _resized(nodes, of, of.hosts[2]), _has_axis),
    "window": Operation("view", _window_shape, _window),
    "diagonal": Operation("view", lambda nodes, of: shapes.sliced(nodes, of.shapes[0], None, -1)),
    "pad": Operation("view", _pad_shape, _pad),
    "trim": Operation("view", _like_first),
    **dict.fromkeys(
        ("sum", "prod", "mean", "var", "max", "min", "argmax", "argmin", "any", "all"),
        Operation("fold", lambda nodes, of: shapes.reduced(nodes, of.shapes[0], *of.hosts[:2]), _fold),
    ),
    "take": Operation(
        "gather", lambda nodes, of: shapes.spliced(nodes, of.shapes[0], of.hosts[0], of.shapes[1]), _take
    ),
    "take_along_axis": Operation("gather", _take_along_axis_shape, _take),
    "gather": Operation("gather", lambda nodes, of: of.shapes[1], _take),
    "scan": Operation("scan", _like_first, _indexable),
    **dict.fromkeys(("sort", "argsort"), Operation("sort", lambda nodes, of: _resized(nodes, of, of.hosts[1]), _sort)),
    "update": Operation("scatter", _like_first),
    "scatter": Operation("scatter", _like_first, _scatter),
    "compress": Operation("scatter", _like_first, _indexable),
    "contract": Operation("contract", _contract_shape, _contract),
    "loop": Operation("loop", _like_first, _loop),
    **dict.fromkeys(("carried", "counter", "final"), Operation("loop")),
    # Only while a loop is lowered; see `lower/resident.py`.
    **dict.fromkeys(("repeat", "operand", "outcome"), Operation("loop")),
}
