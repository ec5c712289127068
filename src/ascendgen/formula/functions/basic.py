"""Elementwise functions, conversions, reductions and host functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from functools import reduce as fold

from ascendgen.base.dtypes import BOOL, DTYPES, FLOAT32, DType
from ascendgen.formula import host, shapes, tensors, trimmed
from ascendgen.formula.elementwise import ELEMENTWISE
from ascendgen.formula.graph import FormulaError, Host, Nodes, Tensor
from ascendgen.formula.values import (
    Described,
    Value,
    as_dtype,
    as_host,
    as_operand,
    as_tensor,
    choose,
    describe,
    is_none,
    members,
)

_EUCLID_STEPS_PER_BIT = 1.45  # Fibonacci numbers take the most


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
    return apply(nodes, op, cast(nodes, x1, BOOL), cast(nodes, x2, BOOL))


def _fmod(nodes: Nodes, x1: Value, x2: Value, precise: Value | bool = True) -> Value:
    a, b = as_operand(nodes, x1), as_operand(nodes, x2)
    if isinstance(a, Host) and isinstance(b, Host):
        return apply(nodes, "fmod", a, b)
    arms = (tensors.elementwise(nodes, "fmod", a, b, detail=mode) for mode in (True, False))
    return choose(nodes, as_host(nodes, precise), *arms)


def _clip(nodes: Nodes, x: Value, min: Value | None = None, max: Value | None = None) -> Value:
    result = as_operand(nodes, x)
    for op, limit in (("maximum", min), ("minimum", max)):
        if limit is None or is_none(limit):
            continue
        if isinstance(limit, Host) and limit.type == "int" and isinstance(result, Tensor) and result.dtype.is_integer:
            limit = host.convert(nodes, limit, result.dtype)  # a limit beyond the dtype limits nothing
        result = apply(nodes, op, result, limit)
    return result


def cast(nodes: Nodes, x: Value, dtype: Value | DType) -> Value:
    return tensors.cast(nodes, as_operand(nodes, x), dtype if isinstance(dtype, DType) else as_dtype(dtype))


def _construct(dtype: DType, nodes: Nodes, x: Value) -> Value:
    return cast(nodes, x, dtype)


def _real(nodes: Nodes, x: Value) -> Value:
    """As the real functions take it: in float32, with nothing rounded."""
    operand = as_operand(nodes, x)
    if isinstance(operand, Host):
        return host.apply(nodes, "float", operand)
    return tensors.cast(nodes, operand, FLOAT32, stated=False)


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


def _prod(nodes: Nodes, x: Value, axis: Value | None = None, *, keepdims: Value | bool = False) -> Value:
    if isinstance(x, Tensor) and x.op != "scalar":
        return _reduction("prod", nodes, x, axis, keepdims=keepdims)
    return shapes.size(nodes, as_host(nodes, x, "ints"))


def _gcd(nodes: Nodes, x1: Value, x2: Value) -> Value:
    """Euclid's algorithm. Once a remainder is 0, further steps change nothing."""
    operands = as_operand(nodes, x1), as_operand(nodes, x2)
    if all(isinstance(each, Host) for each in operands):
        return host.apply(nodes, "gcd", *(as_host(nodes, each) for each in operands))
    if not (dtype := tensors.common_dtype(nodes, operands)).is_integer:
        raise FormulaError("`gcd` and `lcm` take integers", "`cast` the operands")
    pair = [tensors.cast(nodes, each, dtype, stated=False) for each in operands]
    shape = shapes.broadcast(nodes, *(each.shape for each in pair))
    starts = [tensors.broadcast_to(nodes, each, shape) for each in pair]
    number = nodes.loop_number(("gcd", *starts))
    a, b = tensors.carried(nodes, number, starts)
    settled = tensors.elementwise(nodes, "equal", b, 0)
    nexts = [tensors.elementwise(nodes, "where", settled, a, b), tensors.elementwise(nodes, "fmod", a, b)]
    trips = host.const(nodes, int(dtype.bits * _EUCLID_STEPS_PER_BIT) + 2)
    return apply(nodes, "abs", tensors.loop(nodes, number, trips, starts, nexts, settled)[0])


def _len(nodes: Nodes, x: Value) -> Value:
    if isinstance(x, Tensor) and trimmed.is_among(nodes, x, host.const(nodes, 0)):
        return x.args[1]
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
    "logical_not": lambda nodes, x: apply(nodes, "invert", cast(nodes, x, BOOL)),
    "real": _real,
    "square": lambda nodes, x: apply(nodes, "multiply", x, x),
    "log2": lambda nodes, x: apply(nodes, "multiply", apply(nodes, "log", x), 1 / math.log(2)),
    "log10": lambda nodes, x: apply(nodes, "multiply", apply(nodes, "log", x), 1 / math.log(10)),
    "where": _where,
    "fmod": _fmod,
    "clip": _clip,
    "cast": cast,
    "round": _round,
    "var": _var,
    "std": _std,
    "prod": _prod,
    "gcd": _gcd,
    "len": _len,
    "tuple": _tuple,
}
