"""Constructors of Tensor nodes. They apply the type rules, work out shapes and raise FormulaError.

Where an operand may be a Host number, it is weakly typed, as a Python number is in NumPy 2.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from functools import reduce as fold

from ascendgen.base.dtypes import BOOL, DTYPES, FLOAT32, FLOAT64, INT4, INT8, INT32, INT64, UINT64, DType
from ascendgen.formula import counters, host, shapes, trimmed
from ascendgen.formula.bounds import is_natural
from ascendgen.formula.elementwise import ELEMENTWISE
from ascendgen.formula.graph import FormulaError, Host, Nodes, Tensor, walk
from ascendgen.formula.host import Operand, const, constant, pack
from ascendgen.formula.host_values import MAX_LENGTH, integer_range
from ascendgen.formula.ops import Loop
from ascendgen.formula.trimmed import make

REDUCTIONS = ("sum", "prod", "mean", "var", "max", "min", "argmax", "argmin", "any", "all")
_ON_BOOL = {"add": "bitwise_or", "maximum": "bitwise_or", "multiply": "bitwise_and", "minimum": "bitwise_and"}
_ON_DEVICE = {"select": "where", "and": "bitwise_and", "or": "bitwise_or", "not": "invert"}

Value = Tensor | Host | int | float


def scalar(nodes: Nodes, number: Operand, dtype: DType, *, stated: bool = False) -> Tensor:
    """A host number on the device. Unless `stated` by a `cast`, an integer must fit, and `exact` does not round it."""
    node = const(nodes, number)
    if node.type not in host.NUMBERS:
        raise FormulaError(f"this is {host.describe(node.type)}, where a tensor or a number is needed")
    if dtype.is_narrow and dtype.is_float and node.op != "const":  # the host cannot round to it
        return make(nodes, "cast", dtype, [scalar(nodes, node, FLOAT32, stated=True)], detail=True)
    if node.varies:
        return _counted(nodes, node, dtype, stated)
    held = host.convert(nodes, node, dtype) if stated or not dtype.is_integer else host.fit(nodes, node, dtype)
    unrounded = host.coerce(nodes, node, "float") if dtype == FLOAT32 and not stated else held
    return nodes.tensor("scalar", dtype, pack(nodes), hosts=(held,), detail=None if unrounded is held else unrounded)


def _counted(nodes: Nodes, number: Host, dtype: DType, stated: bool) -> Tensor:
    """A number that depends on a loop's counter, which only the device has."""
    if dtype.is_integer and not stated and (line := counters.affine(nodes, number)):
        for end in () if host.fits(number, dtype) else line.ends(nodes):
            nodes.demands.append(host.fit(nodes, end, dtype))
        working = promote(INT32, INT64 if dtype.bits == 64 else dtype)
        total: Value = line.base
        for counter, slope in line.slopes.items():
            term = cast(nodes, counters.tensor(nodes, counter), working)
            term = term if constant(slope) == 1 else elementwise(nodes, "multiply", term, slope)
            total = term if total is const(nodes, 0) else elementwise(nodes, "add", term, total)
        return cast(nodes, total, dtype, stated=False)
    return cast(nodes, _on_device(nodes, number), dtype, stated=stated)


def _on_device(nodes: Nodes, root: Host) -> Tensor:
    done: dict[Host, Tensor] = {}
    for node in walk([root], lambda node: [arg for arg in node.args if arg.varies and node.op != "counter"]):
        dtype = {"bool": BOOL, "float": FLOAT32}.get(node.type, INT32 if host.fits(node, INT32) else INT64)
        op = _ON_DEVICE.get(node.op, node.op)
        args = [done.get(arg, arg) for arg in node.args]
        if op == "counter":
            result = counters.tensor(nodes, node)
        elif op in ("int", "float", "fit", "convert"):
            result = cast(nodes, args[0], node.value or dtype, stated=op != "float")
        elif op == "item" and not node.args[0].varies:
            result = member(
                nodes, node.args[0], wrapped(nodes, done[node.args[1]], host.length(nodes, node.args[0])), dtype
            )
        elif op in ELEMENTWISE:
            if node.type == "int" and op != "where":  # wide enough for the operands and for the result
                wide = dtype if all(host.fits(arg, INT32) for arg in node.args) else INT64
                args = [cast(nodes, arg, wide) for arg in args]
            result = elementwise(nodes, op, *args)
        else:
            raise FormulaError(f"`{node.op}` cannot take a loop's counter", "use it in arithmetic and in subscripts")
        done[node] = cast(nodes, result, dtype, stated=False)
    return done[root]


def member(nodes: Nodes, members: Host, index: Tensor, dtype: DType) -> Tensor:
    """`members[index]`, for a tuple that only the host has and indices that are not negative."""
    count, result = host.length(nodes, members), scalar(nodes, 0, dtype)
    for place in range(shapes.static_rank(members) or MAX_LENGTH):
        value = host.select(nodes, host.apply(nodes, "less", place, count), shapes.item(nodes, members, place), 0)
        result = elementwise(nodes, "where", elementwise(nodes, "equal", index, place), value, result)
    return result


def _computable(dtype: DType) -> DType:
    if dtype == FLOAT64 or dtype.kind == "opaque":
        hint = "slice, reshape, concatenate or take it, or leave this dtype out"
        raise FormulaError(f"{dtype} data can only be moved", hint)
    return dtype


def cast(nodes: Nodes, x: Value, dtype: DType, *, stated: bool = True) -> Tensor:
    """`stated` is false for a promotion, which `exact` precision does not round."""
    if not isinstance(x, Tensor):
        return scalar(nodes, x, dtype, stated=stated)
    if x.dtype == dtype and not (stated and dtype == FLOAT32 and _may_be_unrounded(x)):
        return x
    _computable(x.dtype)
    _computable(dtype)
    if x.op == "scalar" and (stated or x.dtype.is_float or not dtype.is_float):
        return scalar(nodes, x.hosts[0], dtype, stated=True)
    return make(nodes, "cast", dtype, [x], detail=stated)


def _may_be_unrounded(x: Tensor) -> bool:
    return x.op != "input" and not (x.op == "cast" and (x.detail or x.args[0].dtype.bits < 32))


def promote(a: DType, b: DType) -> DType:
    """The type that operands of two dtypes are computed in."""
    if _computable(a).is_float | _computable(b).is_float:
        return FLOAT32
    a, b = (INT8 if each == INT4 else each for each in (a, b))
    if BOOL in (a, b):
        return b if a == BOOL else a
    if a.kind == b.kind:
        return max(a, b, key=lambda dtype: dtype.bits)
    signed, unsigned = (a, b) if a.kind == "int" else (b, a)
    if unsigned == UINT64:
        raise FormulaError(f"no integer type holds both {a} and {b}", "`cast` one of them")
    return DTYPES[f"int{max(signed.bits, 2 * unsigned.bits)}"]


def common_dtype(nodes: Nodes, operands: Sequence[Value]) -> DType:
    dtype = fold(promote, (each.dtype for each in operands if isinstance(each, Tensor)), BOOL)
    weak = {const(nodes, each).type for each in operands if not isinstance(each, Tensor)}
    if "float" in weak:
        return FLOAT32
    return INT64 if dtype == BOOL and "int" in weak else dtype


def _united(nodes: Nodes, operands: Sequence[Value]) -> tuple[Tensor, ...]:
    """Operands that are only moved: they keep their dtype if they have one."""
    dtypes = {each.dtype if isinstance(each, Tensor) else None for each in operands}
    dtype = (dtypes.pop() if len(dtypes) == 1 else None) or common_dtype(nodes, operands)
    return tuple(cast(nodes, each, dtype, stated=False) for each in operands)


def elementwise(nodes: Nodes, op: str, *operands: Value, detail: Hashable = None) -> Tensor:
    kind = ELEMENTWISE[op]
    condition = (cast(nodes, operands[0], BOOL),) if op == "where" else ()
    operands = operands[len(condition) :]
    dtype = common_dtype(nodes, operands)
    if not dtype.is_float:
        if op in ("floor", "ceil", "trunc") or (op == "abs" and dtype.kind != "int"):
            return cast(nodes, operands[0], dtype)
        if op in host.REAL_TESTS:
            return full_like(nodes, cast(nodes, operands[0], dtype), scalar(nodes, op == "isfinite", BOOL))
        op, dtype = _on_integers(nodes, op, dtype, operands)
    elif kind.domain == "bits":
        raise FormulaError(
            f"`{op}` takes integers or bools, not floats", "put each comparison in brackets: `(a > 0) & b`"
        )
    args = condition + tuple(cast(nodes, each, dtype, stated=False) for each in operands)
    if op == "fmod":
        detail = detail is not False or not dtype.is_float
    return make(nodes, op, BOOL if kind.gives_bool else dtype, args, detail=detail)


def _on_integers(nodes: Nodes, op: str, dtype: DType, operands: Sequence[Value]) -> tuple[str, DType]:
    kind = ELEMENTWISE[op]
    if kind.domain == "real":
        return op, FLOAT32
    if dtype == BOOL:
        if op in ("subtract", "negative", "sign"):
            raise FormulaError(f"`{op}` does not take bools", "use `^` or `~`, or `cast` them to a number")
        return _ON_BOOL.get(op, op), INT8 if op not in _ON_BOOL and (kind.domain == "number" or "shift" in op) else BOOL
    numbers = [const(nodes, each) for each in operands if not isinstance(each, Tensor)]
    if kind.gives_bool and not all(host.fits(number, dtype) for number in numbers) and dtype != UINT64:
        # NumPy compares with any Python integer. One that varies is taken to fit in 32 bits, and checked.
        narrow = all(constant(number) is host.UNKNOWN or host.fits(number, INT32) for number in numbers)
        return op, promote(dtype, INT32 if narrow else INT64)
    return op, dtype


def reduce(nodes: Nodes, op: str, x: Tensor, axes: Operand, keepdims: Host | bool = False, ddof: Operand = 0) -> Tensor:
    working = promote(x.dtype, x.dtype)
    written = op if working == BOOL and op in ("max", "min") else None
    if written:
        op = "any" if op == "max" else "all"
    if op in ("any", "all"):
        working = BOOL
    elif op in ("mean", "var"):
        working = FLOAT32
    elif op in ("sum", "prod") and not working.is_float:
        working = UINT64 if working.kind == "uint" else INT64
    axes = shapes.canonical_axes(nodes, x.shape, axes)
    hosts: tuple[Host, ...] = (axes, host.truth(nodes, const(nodes, keepdims)))
    if op == "var":
        correction = const(nodes, ddof)
        hosts += (host.coerce(nodes, correction, "float" if correction.type == "float" else "int"),)
    operand = cast(nodes, x, working, stated=working == BOOL)
    if trimmed.is_among(nodes, operand, axes):
        return _reduce_trimmed(nodes, op, operand, hosts)
    return make(nodes, op, INT32 if op.startswith("arg") else working, [operand], hosts, written)


def _reduce_trimmed(nodes: Nodes, op: str, x: Tensor, hosts: Sequence[Host]) -> Tensor:
    """What lies beyond the true length is made neutral."""
    axes, keepdims = hosts[:2]
    if op not in ("mean", "var"):
        least, most = extremes(x.dtype)
        neutral = {"sum": 0, "prod": 1, "max": least, "any": least, "argmax": least}.get(op, most)
        return reduce(nodes, op, filled(nodes, x, neutral), axes, keepdims)
    others = shapes.reduced_size(nodes, shapes.spliced(nodes, x.shape, x.hosts[0], pack(nodes, 1)), axes)
    count = elementwise(nodes, "multiply", cast(nodes, x.args[1], FLOAT32, stated=False), others)
    if op == "var":
        deviation = elementwise(nodes, "subtract", x, reduce(nodes, "mean", x, axes, True))
        x = elementwise(nodes, "multiply", deviation, deviation)
        count = elementwise(nodes, "maximum", elementwise(nodes, "subtract", count, hosts[2]), 0)
    return elementwise(nodes, "divide", reduce(nodes, "sum", x, axes, keepdims), count)


def extremes(dtype: DType) -> tuple[float, float]:
    """The least and the greatest value that the host can name."""
    if dtype.is_float or dtype == BOOL:
        return (-math.inf, math.inf) if dtype.is_float else (False, True)
    least, most = integer_range(dtype)
    return least, min(most, integer_range(INT64)[1])


def filled(nodes: Nodes, x: Tensor, value: Value) -> Tensor:
    """A trimmed tensor up to its bound, with `value` beyond its true length."""
    (whole, length), (axis,) = x.args, x.hosts
    return replaced(nodes, whole, elementwise(nodes, "greater_equal", positions(nodes, x.shape, axis), length), value)


def replaced(nodes: Nodes, x: Tensor, where: Tensor, value: Value) -> Tensor:
    """x, in its own dtype, with `value` in some places."""
    return cast(nodes, elementwise(nodes, "where", where, stored(nodes, value, x.dtype), x), x.dtype, stated=False)


def stored(nodes: Nodes, value: Value, dtype: DType) -> Tensor:
    """`value` as an element of a tensor of `dtype`. A host integer must fit."""
    if isinstance(value, Tensor):
        return cast(nodes, value, dtype, stated=dtype != FLOAT32)
    return scalar(nodes, value, dtype, stated=const(nodes, value).type == "float" and dtype != FLOAT32)


def positions(nodes: Nodes, shape: Host, axis: Host) -> Tensor:
    """Each element's position along one axis, in a shape that broadcasts to `shape`."""
    extent = shapes.item(nodes, shape, axis)
    last = host.apply(nodes, "subtract", shapes.rank(nodes, shape), 1)
    known = constant(axis)
    behind = -known - 1 if known is not host.UNKNOWN and known < 0 else None
    after = host.apply(nodes, "subtract", last, shapes.axis(nodes, axis, shapes.rank(nodes, shape)))
    ones = shapes.repeated(nodes, 1, after if behind is None else behind)
    return reshape(nodes, arange(nodes, extent), pack(nodes, extent, ones))


def full_like(nodes: Nodes, like: Tensor, value: Tensor) -> Tensor:
    whole = broadcast_to(nodes, value, like.shape)
    return trimmed.trim(nodes, whole, like.args[1], like.hosts[0]) if like.op == "trim" else whole


def arange(nodes: Nodes, length: Operand) -> Tensor:
    count = host.coerce(nodes, length, "int")
    if not is_natural(count):
        count = host.apply(nodes, "maximum", count, 0)
    return make(nodes, "arange", INT32, [], [count])


def subscript(nodes: Nodes, x: Tensor, items: Sequence[str], limits: Sequence[Host]) -> Tensor:
    """An ellipsis is added to `items` that have none."""
    if items.count("ellipsis") > 1:
        raise FormulaError("a subscript can have only one `...`")
    kinds = tuple(items) if "ellipsis" in items else (*items, "ellipsis")
    return x if kinds == ("ellipsis",) else make(nodes, "subscript", x.dtype, [x], limits, kinds)


def narrow(nodes: Nodes, x: Tensor, axis: Operand, start: Operand, length: Operand) -> Tensor:
    hosts = (shapes.canonical_axis(nodes, x.shape, axis), const(nodes, start), const(nodes, length))
    return make(nodes, "narrow", x.dtype, [x], hosts)


def reshape(nodes: Nodes, x: Tensor, shape: Host) -> Tensor:
    if x.op == "trim" and not (constant(shape) == (-1,) and shapes.static_rank(x.shape) == 1):
        raise trimmed.refusal("reshaped")
    shape = shapes.reshaped(nodes, x.shape, host.coerce(nodes, shape, "ints"))
    return x if shape is x.shape else nodes.tensor("reshape", x.dtype, shape, (x,))


def broadcast_to(nodes: Nodes, x: Tensor, shape: Host) -> Tensor:
    if x.op == "trim":
        raise trimmed.refusal("broadcast")
    return x if shape is x.shape else nodes.tensor("broadcast_to", x.dtype, shape, (x,))


def transpose(nodes: Nodes, x: Tensor, order: Host) -> Tensor:
    known = constant(order)
    unmoved = known == tuple(range(len(known))) if isinstance(known, tuple) else False
    return x if unmoved else make(nodes, "transpose", x.dtype, [x], [order])


def moveaxis(nodes: Nodes, x: Tensor, sources: Operand, destinations: Operand) -> Tensor:
    if isinstance(sources, tuple) and sources == destinations:
        return x
    return transpose(nodes, x, shapes.axis_order(nodes, x.shape, sources, destinations))


def along(nodes: Nodes, x: Tensor, axis: int, kind: str, *limits: Operand) -> Tensor:
    """A subscript with one item, at a literal axis."""
    kept = min(axis if axis >= 0 else -axis - 1, MAX_LENGTH)
    whole, own = [const(nodes, None)] * 3 * kept, [const(nodes, limit) for limit in limits]
    items = (*("slice",) * kept, kind, "ellipsis")
    return subscript(nodes, x, items, whole + own) if axis >= 0 else subscript(nodes, x, items[::-1], own + whole)


def flip(nodes: Nodes, x: Tensor, axis: Operand, where: Host | bool = True) -> Tensor:
    axis, where = host.coerce(nodes, axis, "int"), const(nodes, where)
    if constant(where) is False:
        return x
    if constant(where) is True and constant(axis) is not host.UNKNOWN:
        return along(nodes, x, constant(axis), "slice", None, None, -1)
    extent = shapes.item(nodes, x.shape, axis)
    last = host.apply(nodes, "maximum", host.apply(nodes, "subtract", extent, 1), 0)
    limits = host.select(nodes, where, last, 0), extent, host.select(nodes, where, -1, 1)
    return make(nodes, "slice", x.dtype, [x], [axis, *limits])


def pad(nodes: Nodes, x: Tensor, axis: Operand, before: Operand, after: Operand, fill: Value | str = 0) -> Tensor:
    """`fill` is a number, `edge` or `reflect`."""
    widths = [host.coerce(nodes, width, "int") for width in (before, after)]
    if all(constant(width) == 0 for width in widths):
        return x
    args, mode = ([x], fill) if isinstance(fill, str) else ([x, stored(nodes, fill, x.dtype)], "constant")
    return make(nodes, "pad", x.dtype, args, [shapes.canonical_axis(nodes, x.shape, axis), *widths], mode)


def concatenate(nodes: Nodes, pieces: Sequence[Tensor], axis: Operand) -> Tensor:
    args = _united(nodes, pieces)
    return make(nodes, "concatenate", args[0].dtype, args, [shapes.canonical_axis(nodes, args[0].shape, axis)])


def take(nodes: Nodes, x: Tensor, indices: Tensor, axis: Operand, op: str = "take") -> Tensor:
    """`op` may also be `take_along_axis` or `gather`."""
    if not indices.dtype.is_integer:
        raise FormulaError(f"indices must be integers, not {indices.dtype}", "`cast` them to int32")
    axis = shapes.canonical_axis(nodes, x.shape, axis)
    if trimmed.is_among(nodes, x, axis):
        x, indices = x.args[0], clamped(nodes, indices, x.args[1])
    return make(nodes, op, x.dtype, [x, indices], [axis])


def wrapped(nodes: Nodes, indices: Tensor, extent: Value) -> Tensor:
    """As int32, with the negative ones counted from the end."""
    if not indices.dtype.is_integer:
        raise FormulaError(f"indices must be integers, not {indices.dtype}", "`cast` them to int32")
    narrow = cast(nodes, indices, INT32)
    if indices.dtype.kind == "uint":
        return narrow
    is_negative = elementwise(nodes, "less", narrow, 0)
    return elementwise(nodes, "where", is_negative, elementwise(nodes, "add", narrow, extent), narrow)


def clamped(nodes: Nodes, indices: Tensor, extent: Tensor | Host, *, is_limit: bool = False) -> Tensor:
    """Wrapped, and then in range. The limit of a slice may equal the extent."""
    last = extent if is_limit else elementwise(nodes, "subtract", cast(nodes, extent, INT32), 1)
    if isinstance(extent, Host) and not is_limit:
        last = host.apply(nodes, "subtract", extent, 1)
    return elementwise(nodes, "maximum", elementwise(nodes, "minimum", wrapped(nodes, indices, extent), last), 0)


def compress(nodes: Nodes, x: Tensor, mask: Tensor, axis: Operand) -> Tensor:
    """The places along `axis` where a mask of rank 1 is true. Either may already be trimmed."""
    axis = shapes.canonical_axis(nodes, x.shape, axis)
    if mask.op == "trim" and trimmed.is_among(nodes, x, axis) and x.args[1] is mask.args[1]:
        x, mask = x.args[0], filled(nodes, mask, False)
    kept = make(nodes, "compress", x.dtype, [x, mask], [axis])
    return trimmed.trim(nodes, kept, cast(nodes, reduce(nodes, "sum", mask, None), INT32), axis)


def choice(nodes: Nodes, condition: Host, if_true: Value, if_false: Value) -> Tensor:
    condition = host.truth(nodes, condition)
    if condition.op == "not":
        return choice(nodes, condition.args[0], if_false, if_true)
    a, b = _united(nodes, (if_true, if_false))
    if (known := constant(condition)) is not host.UNKNOWN or a is b:
        return a if known else b
    if condition.varies:
        if a.shape is not b.shape and shapes.static_rank(a.shape) != 0 != shapes.static_rank(b.shape):
            same = host.apply(nodes, "equal", a.shape, b.shape)
            host.demand(nodes, same, "a shape cannot depend on a loop's counter")
        return replaced(nodes, b, scalar(nodes, condition, BOOL), a)
    if a.op == b.op == "trim" and a.hosts == b.hosts:
        whole, length = (choice(nodes, condition, *pair) for pair in zip(a.args, b.args, strict=True))
        return trimmed.trim(nodes, whole, length, a.hosts[0])
    return make(nodes, "choice", a.dtype, [a, b], [condition])


def carried(nodes: Nodes, number: int, starts: Sequence[Tensor]) -> list[Tensor]:
    """What the body of a loop sees of the tensors that it carries."""
    if any(start.op == "trim" for start in starts):
        raise trimmed.refusal("carried by a loop")
    return [nodes.tensor("carried", each.dtype, each.shape, detail=(number, at)) for at, each in enumerate(starts)]


def loop(
    nodes: Nodes, number: int, trips: Host, starts: Sequence[Tensor], nexts: Sequence[Tensor], *settled: Tensor
) -> list[Tensor]:
    """The carried tensors after the last trip."""
    whole = make(nodes, "loop", starts[0].dtype, [*starts, *nexts, *settled], [trips], Loop(number, len(starts)))
    return [nodes.tensor("final", each.dtype, each.shape, (whole,), detail=at) for at, each in enumerate(starts)]
