"""The one table of functions that a formula may call. Each takes the nodes, then its arguments as NumPy names them."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from functools import reduce as fold

from ascendgen.base.dtypes import BOOL, DTYPES, FLOAT32, DType
from ascendgen.formula import host, shapes, tensors
from ascendgen.formula.elementwise import ELEMENTWISE
from ascendgen.formula.graph import FormulaError, Host, Nodes, Tensor
from ascendgen.formula.values import (
    Described,
    Value,
    as_dtype,
    as_host,
    as_literal,
    as_operand,
    as_tensor,
    choose,
    describe,
    members,
)

MAX_PARTS = 256
_TORCH_KEYWORDS = {"dim": "axis", "keepdim": "keepdims", "correction": "ddof"}


def call(nodes: Nodes, name: str, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    function = FUNCTIONS[name]
    if keywords or name not in ELEMENTWISE or len(args) != ELEMENTWISE[name].arity:
        try:
            _signature(name).bind(*args, **keywords)
        except TypeError as error:
            renamed = [f"`{_TORCH_KEYWORDS[key]}`, not `{key}`" for key in keywords if key in _TORCH_KEYWORDS]
            hint = f"write {renamed[0]}" if renamed else f"call it as `{name}{_signature(name)}`"
            raise FormulaError(f"`{name}`: {error}", hint) from None
    return function(nodes, *args, **keywords)


@cache
def _signature(name: str) -> inspect.Signature:
    _, *parameters = inspect.signature(FUNCTIONS[name]).parameters.values()
    return inspect.Signature([parameter.replace(annotation=parameter.empty) for parameter in parameters])


def apply(nodes: Nodes, op: str, *values: Value | float) -> Tensor | Host:
    """An elementwise operation: on the host if all operands are numbers, and on the device if not."""
    operands = [
        host.const(nodes, each) if isinstance(each, (int, float)) else as_operand(nodes, each) for each in values
    ]
    numbers = [operand for operand in operands if isinstance(operand, Host)]
    if len(numbers) < len(operands):
        return tensors.elementwise(nodes, op, *operands)
    x, on_host = numbers[0], partial(host.apply, nodes)
    if op == "where":
        return host.select(nodes, *numbers)
    if op == "invert":
        return on_host("not", x) if x.type == "bool" else on_host("bitwise_xor", x, -1)
    if op == "rsqrt":
        return on_host("power", x, -0.5)
    if op == "sigmoid":
        return on_host("divide", 1, on_host("add", 1, on_host("exp", on_host("negative", x))))
    if op == "sign":
        return host.select(nodes, on_host("greater", x, 0), 1, host.select(nodes, on_host("less", x, 0), -1, x))
    return on_host(op, *numbers)


def _unary(op: str, nodes: Nodes, x: Value) -> Value:
    return apply(nodes, op, x)


def _binary(op: str, nodes: Nodes, x1: Value, x2: Value) -> Value:
    return apply(nodes, op, x1, x2)


def _where(nodes: Nodes, condition: Value, x: Value, y: Value) -> Value:
    return apply(nodes, "where", condition, x, y)


def _logical(op: str, nodes: Nodes, x1: Value, x2: Value) -> Value:
    return apply(nodes, op, _cast(nodes, x1, BOOL), _cast(nodes, x2, BOOL))


def _fmod(nodes: Nodes, x1: Value, x2: Value, precise: Value | bool = True) -> Value:
    a, b = as_operand(nodes, x1), as_operand(nodes, x2)
    if isinstance(a, Host) and isinstance(b, Host):
        return apply(nodes, "fmod", a, b)
    arms = (tensors.elementwise(nodes, "fmod", a, b, detail=mode) for mode in (True, False))
    return choose(nodes, as_host(nodes, precise), *arms)


def _clip(nodes: Nodes, x: Value, min: Value | None = None, max: Value | None = None) -> Value:
    result = as_operand(nodes, x)
    for op, limit in (("maximum", min), ("minimum", max)):
        if limit is None or _is_none(limit):
            continue
        if isinstance(limit, Host) and limit.type == "int" and isinstance(result, Tensor) and result.dtype.is_integer:
            limit = host.convert(nodes, limit, result.dtype)  # a limit beyond the dtype limits nothing
        result = apply(nodes, op, result, limit)
    return result


def _is_none(value: Value | int | None) -> bool:
    return value is None or (isinstance(value, Host) and value.type == "none")


def _cast(nodes: Nodes, x: Value, dtype: Value | DType) -> Value:
    return tensors.cast(nodes, as_operand(nodes, x), dtype if isinstance(dtype, DType) else as_dtype(dtype))


def _construct(dtype: DType, nodes: Nodes, x: Value) -> Value:
    return _cast(nodes, x, dtype)


def _round(nodes: Nodes, x: Value) -> Value:
    if isinstance(x, Tensor) and not x.dtype.is_float:
        return x
    rounded = apply(nodes, "rint", x)
    return host.apply(nodes, "int", rounded) if isinstance(rounded, Host) else rounded


def _reduction(op: str, nodes: Nodes, x: Value, axis: Value | None = None, *, keepdims: Value | bool = False) -> Value:
    if isinstance(axis, Tensor) and op in ("max", "min"):
        raise FormulaError(f"`{op}` reduces one tensor along an axis", f"for two tensors, write `{op}imum(a, b)`")
    if isinstance(x, Host) and x.type in host.TUPLES and op in ("sum", "max", "min") and axis is None:
        if shapes.static_rank(x):
            return fold(partial(host.apply, nodes, "add" if op == "sum" else f"{op}imum"), x.args)
        return host.build(nodes, op, "int" if x.type == "ints" else "float", x)
    axes = as_host(nodes, axis)
    if op.startswith("arg") and axes.type in host.TUPLES:
        raise FormulaError(f"`{op}` takes one axis, or None", "reshape the axes into one first")
    return tensors.reduce(nodes, op, as_tensor(nodes, x), axes, as_host(nodes, keepdims))


def _extreme(
    op: str, nodes: Nodes, x: Value, *others: Value, axis: Value | None = None, keepdims: Value | bool = False
) -> Value:
    """Python's `max` of numbers, or NumPy's of a tensor."""
    if isinstance(x, Host) and others:
        if any(isinstance(other, Tensor) for other in others):
            raise FormulaError(f"`{op}` of a number and a tensor", f"write `{op}imum(a, b)`")
        return fold(partial(host.apply, nodes, f"{op}imum"), (as_host(nodes, other) for other in others), x)
    if len(others) + (axis is not None) > 1:
        raise FormulaError(f"`{op}` takes a tensor and one `axis`", "name the others, as in `keepdims=True`")
    return _reduction(op, nodes, x, others[0] if others else axis, keepdims=keepdims)


def _var(
    nodes: Nodes, x: Value, axis: Value | None = None, *, ddof: Value | int = 0, keepdims: Value | bool = False
) -> Value:
    hosts = as_host(nodes, axis), as_host(nodes, keepdims), as_host(nodes, ddof)
    return tensors.reduce(nodes, "var", as_tensor(nodes, x), *hosts)


def _std(
    nodes: Nodes, x: Value, axis: Value | None = None, *, ddof: Value | int = 0, keepdims: Value | bool = False
) -> Value:
    return apply(nodes, "sqrt", _var(nodes, x, axis, ddof=ddof, keepdims=keepdims))


def _prod(nodes: Nodes, numbers: Value) -> Value:
    return shapes.size(nodes, as_host(nodes, numbers, "ints"))


def _reshape(nodes: Nodes, x: Value, shape: Value, *more: Value) -> Value:
    extents = host.pack(nodes, *(as_host(nodes, each, "ints") for each in (shape, *more)))
    return tensors.reshape(nodes, as_tensor(nodes, x), extents)


def _ravel(nodes: Nodes, x: Value) -> Tensor:
    return tensors.reshape(nodes, as_tensor(nodes, x), host.pack(nodes, -1))


def _expand_dims(nodes: Nodes, x: Value, axis: Value | int) -> Tensor:
    place = as_literal(nodes, axis, "the new axis")
    kept = min(place if place >= 0 else -place - 1, MAX_PARTS)
    items = (*("slice",) * kept, "new", "ellipsis")
    none = host.const(nodes, None)
    return tensors.subscript(nodes, as_tensor(nodes, x), items if place >= 0 else items[::-1], [none] * 3 * kept)


def _split(nodes: Nodes, x: Value, indices_or_sections: Value, axis: Value | int = 0) -> Value:
    whole = as_tensor(nodes, x)
    along = as_host(nodes, axis, "int")
    extent = shapes.item(nodes, whole.shape, along)
    if as_host(nodes, indices_or_sections).type == "int":
        count = as_literal(nodes, indices_or_sections, "the number of parts")
        if not 1 <= count <= MAX_PARTS:
            raise FormulaError(f"`split` makes 1 to {MAX_PARTS} parts")
        length = shapes.share(nodes, extent, count)
        spans = [(host.apply(nodes, "multiply", length, part) if part else 0, length) for part in range(count)]
    else:
        none = host.const(nodes, None)
        cuts = [none, *(as_host(nodes, cut, "int") for cut in members(indices_or_sections)), none]
        limits = [(extent, cuts[part], cuts[part + 1], none) for part in range(len(cuts) - 1)]
        spans = [(shapes.slice_start(nodes, *each), shapes.slice_length(nodes, *each)) for each in limits]
    return tuple(tensors.narrow(nodes, whole, along, *span) for span in spans)


def _concatenate(nodes: Nodes, arrays: Value, axis: Value | int = 0) -> Value:
    if not (pieces := [as_tensor(nodes, piece) for piece in members(arrays)]):
        raise FormulaError("there is nothing to concatenate")
    if _is_none(axis):
        pieces, axis = [_ravel(nodes, piece) for piece in pieces], 0
    return tensors.concatenate(nodes, pieces, as_host(nodes, axis))


def _stack(nodes: Nodes, arrays: Value, axis: Value | int = 0) -> Value:
    return _concatenate(nodes, tuple(_expand_dims(nodes, piece, axis) for piece in members(arrays)), axis)


def _arange(
    nodes: Nodes, start: Value, stop: Value | None = None, step: Value | int = 1, dtype: Value | None = None
) -> Value:
    first, end = (0, start) if stop is None else (start, stop)
    first, end, step = (as_host(nodes, each, "int") for each in (first, end, step))
    result: Value = tensors.arange(
        nodes, host.apply(nodes, "ceil_div", host.apply(nodes, "subtract", end, first), step)
    )
    if host.constant(step) != 1:
        result = apply(nodes, "multiply", result, step)
    if host.constant(first) != 0:
        result = apply(nodes, "add", result, first)
    return result if dtype is None else _cast(nodes, result, dtype)


def _take(nodes: Nodes, x: Value, indices: Value, axis: Value | int | None = None) -> Value:
    if _is_none(axis):
        x, axis = _ravel(nodes, x), 0
    return tensors.take(nodes, as_tensor(nodes, x), as_tensor(nodes, indices), as_host(nodes, axis))


def _take_along_axis(nodes: Nodes, x: Value, indices: Value, axis: Value | int = -1) -> Value:
    if _is_none(axis):
        x, axis = _ravel(nodes, x), 0
    return tensors.take(nodes, as_tensor(nodes, x), as_tensor(nodes, indices), as_host(nodes, axis), "take_along_axis")


def _gather(
    nodes: Nodes,
    x: Value,
    *rest: Value,
    dim: Value | None = None,
    axis: Value | None = None,
    index: Value | None = None,
) -> Value:
    """PyTorch's order is (x, dim, index) and NumPy's habit (x, index, axis); their types tell them apart."""
    given = [each for each in (*rest, dim, axis, index) if each is not None]
    given.sort(key=lambda each: isinstance(each, Tensor))
    if len(given) != 2:
        raise FormulaError("`gather` takes a tensor, an axis and indices", "call it as `gather(x, dim, index)`")
    return tensors.take(nodes, as_tensor(nodes, x), as_tensor(nodes, given[1]), as_host(nodes, given[0]), "gather")


def _broadcast_to(nodes: Nodes, x: Value, shape: Value) -> Value:
    return tensors.broadcast_to(nodes, as_tensor(nodes, x), as_host(nodes, shape, "ints"))


def _full_like(nodes: Nodes, x: Value, fill_value: Value | int) -> Value:
    like = as_tensor(nodes, x)
    dtype = FLOAT32 if like.dtype.is_float else like.dtype
    return tensors.broadcast_to(
        nodes, tensors.scalar(nodes, as_host(nodes, fill_value), dtype, stated=True), like.shape
    )


def _len(nodes: Nodes, x: Value) -> Value:
    if isinstance(x, (Tensor, Described)):
        return shapes.item(nodes, x.shape, 0)
    if isinstance(x, Host) and x.type in host.TUPLES:
        return host.length(nodes, x)
    return host.const(nodes, len(members(x)))


def _tuple(nodes: Nodes, x: Value) -> Value:
    if isinstance(x, tuple) or (isinstance(x, Host) and x.type in host.TUPLES):
        return x
    raise FormulaError(f"this is {describe(x)}, where a list is needed")


def _on_host(op: str, nodes: Nodes, x: Value) -> Value:
    if isinstance(x, Tensor) and x.op != "scalar":
        raise FormulaError(f"`{op}` takes a host value", "convert a tensor with `cast(x, dtype)`")
    number = as_host(nodes, x)
    if op == "float" and number.op == "const" and number.value in ("inf", "-inf", "nan"):
        return host.const(nodes, float(number.value))
    return host.truth(nodes, number) if op == "bool" else host.apply(nodes, op, number)


def _on_host_pair(op: str, nodes: Nodes, a: Value, b: Value) -> Value:
    return host.apply(nodes, op, as_host(nodes, a), as_host(nodes, b))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{op: partial(_unary if kind.arity == 1 else _binary, op) for op, kind in ELEMENTWISE.items()},
    **{op: partial(_reduction, op) for op in tensors.REDUCTIONS},
    **{name: partial(_construct, dtype) for name, dtype in DTYPES.items()},
    **{op: partial(_extreme, op) for op in ("max", "min")},
    **{op: partial(_on_host, op) for op in ("int", "float", "bool")},
    **{op: partial(_on_host_pair, op) for op in ("ceil_div", "align_up")},
    **{f"logical_{op}": partial(_logical, f"bitwise_{op}") for op in ("and", "or", "xor")},
    "logical_not": lambda nodes, x: apply(nodes, "invert", _cast(nodes, x, BOOL)),
    "square": lambda nodes, x: apply(nodes, "multiply", x, x),
    "log2": lambda nodes, x: apply(nodes, "multiply", apply(nodes, "log", x), 1 / math.log(2)),
    "log10": lambda nodes, x: apply(nodes, "multiply", apply(nodes, "log", x), 1 / math.log(10)),
    "zeros_like": lambda nodes, x: _full_like(nodes, x, 0),
    "ones_like": lambda nodes, x: _full_like(nodes, x, 1),
    "full_like": _full_like,
    "where": _where,
    "fmod": _fmod,
    "clip": _clip,
    "cast": _cast,
    "round": _round,
    "var": _var,
    "std": _std,
    "prod": _prod,
    "reshape": _reshape,
    "ravel": _ravel,
    "expand_dims": _expand_dims,
    "broadcast_to": _broadcast_to,
    "split": _split,
    "concatenate": _concatenate,
    "stack": _stack,
    "arange": _arange,
    "take": _take,
    "take_along_axis": _take_along_axis,
    "gather": _gather,
    "len": _len,
    "tuple": _tuple,
}
_SYNONYMS = {
    "absolute": "abs",
    "amax": "max",
    "amin": "min",
    "astype": "cast",
    "concat": "concatenate",
    "flatten": "ravel",
    "list": "tuple",
    "mod": "remainder",
    "pow": "power",
}
FUNCTIONS |= {synonym: FUNCTIONS[name] for synonym, name in _SYNONYMS.items()}
