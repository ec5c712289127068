"""Constructors of Tensor nodes. They apply the type rules, work out shapes and raise FormulaError.

Where an operand may be a Host number, it is weakly typed, as a Python number is in NumPy 2.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import reduce as fold

from ascendgen.base.dtypes import BOOL, DTYPES, FLOAT32, FLOAT64, INT8, INT32, INT64, UINT64, DType
from ascendgen.formula import host, shapes
from ascendgen.formula.bounds import is_natural
from ascendgen.formula.elementwise import ELEMENTWISE
from ascendgen.formula.graph import FormulaError, Host, Nodes, Tensor
from ascendgen.formula.host import Operand, const, constant, pack
from ascendgen.formula.ops import make

REDUCTIONS = ("sum", "mean", "var", "max", "min", "argmax", "argmin", "any", "all")
_ON_BOOL = {"add": "bitwise_or", "maximum": "bitwise_or", "multiply": "bitwise_and", "minimum": "bitwise_and"}

Value = Tensor | Host | int | float


def scalar(nodes: Nodes, number: Operand, dtype: DType, *, stated: bool = False) -> Tensor:
    """A host number on the device. Unless `stated` by a `cast`, an integer must fit, and `exact` does not round it."""
    node = const(nodes, number)
    if node.type not in host.NUMBERS:
        raise FormulaError(f"this is {host.describe(node.type)}, where a tensor or a number is needed")
    held = host.convert(nodes, node, dtype) if stated or not dtype.is_integer else host.fit(nodes, node, dtype)
    unrounded = host.coerce(nodes, node, "float") if dtype == FLOAT32 and not stated else held
    return nodes.tensor("scalar", dtype, pack(nodes), hosts=(held,), detail=None if unrounded is held else unrounded)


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
            return broadcast_to(nodes, scalar(nodes, op == "isfinite", BOOL), cast(nodes, operands[0], dtype).shape)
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
    elif op == "sum" and not working.is_float:
        working = UINT64 if working.kind == "uint" else INT64
    axes = shapes.canonical_axes(nodes, x.shape, axes)
    hosts: tuple[Host, ...] = (axes, host.truth(nodes, const(nodes, keepdims)))
    if op == "var":
        correction = const(nodes, ddof)
        hosts += (host.coerce(nodes, correction, "float" if correction.type == "float" else "int"),)
    operand = cast(nodes, x, working, stated=working == BOOL)
    return make(nodes, op, INT32 if op.startswith("arg") else working, [operand], hosts, written)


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
    shape = shapes.reshaped(nodes, x.shape, host.coerce(nodes, shape, "ints"))
    return x if shape is x.shape else nodes.tensor("reshape", x.dtype, shape, (x,))


def broadcast_to(nodes: Nodes, x: Tensor, shape: Host) -> Tensor:
    return x if shape is x.shape else nodes.tensor("broadcast_to", x.dtype, shape, (x,))


def concatenate(nodes: Nodes, pieces: Sequence[Tensor], axis: Operand) -> Tensor:
    args = _united(nodes, pieces)
    return make(nodes, "concatenate", args[0].dtype, args, [shapes.canonical_axis(nodes, args[0].shape, axis)])


def take(nodes: Nodes, x: Tensor, indices: Tensor, axis: Operand, op: str = "take") -> Tensor:
    """`op` may also be `take_along_axis` or `gather`."""
    if not indices.dtype.is_integer:
        raise FormulaError(f"indices must be integers, not {indices.dtype}", "`cast` them to int32")
    return make(nodes, op, x.dtype, [x, indices], [shapes.canonical_axis(nodes, x.shape, axis)])


def choice(nodes: Nodes, condition: Host, if_true: Value, if_false: Value) -> Tensor:
    condition = host.truth(nodes, condition)
    if condition.op == "not":
        return choice(nodes, condition.args[0], if_false, if_true)
    a, b = _united(nodes, (if_true, if_false))
    if (known := constant(condition)) is not host.UNKNOWN or a is b:
        return a if known else b
    return make(nodes, "choice", a.dtype, [a, b], [condition])
