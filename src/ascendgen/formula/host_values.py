"""What each Host operation computes. Constant folding and the interpreter both use this; NumPy is not needed.

The emitted shape header computes the same in C++, and the tests compare the two.
"""

from __future__ import annotations

import math
import operator
import struct
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ascendgen.base.dtypes import BFLOAT16, BOOL, FLOAT8_E4M3FN, FLOAT16, FLOAT32, DType
from ascendgen.base.errors import CallError
from ascendgen.formula.graph import Host, walk
from ascendgen.formula.scope import MAX_RANK

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1
INT32_MAX = 2**31 - 1
MAX_SIZE = 2**56  # of any tensor or extent, which leaves room for plain 64-bit arithmetic on them
MAX_LENGTH = 4 * MAX_RANK  # of any tuple
MAX_OUTPUT_RANK = 25  # what gert::Shape holds

# The bits of the fraction, the exponent of the smallest normal number, and the largest number.
_FLOAT_FORMATS = {
    "float64": (52, -1022, sys.float_info.max),
    "float32": (23, -126, (2 - 2.0**-23) * 2.0**127),
    "bfloat16": (7, -126, (2 - 2.0**-7) * 2.0**127),
    "float16": (10, -14, 65504.0),
    "float8_e5m2": (2, -14, 57344.0),
    "float8_e4m3fn": (3, -6, 448.0),
}

LEAVES = frozenset({"attr", "extent", "run", "param", "field", "dtype", "shape", "absent", "soc"})
Leaves = Mapping[tuple[str, str], Any]
Shape = tuple[int, ...]


class Refusal(CallError):
    """The host cannot compute `node` for this call."""

    node: Host | None = None


class Evaluator:
    """Values of Host nodes, given those of the leaves by `(op, name)`. Arms that are not chosen are not evaluated."""

    def __init__(self, leaves: Leaves) -> None:
        self._leaves = leaves
        self._known: dict[Host, Any] = {}

    def __call__(self, node: Host) -> Any:
        if node not in self._known:
            try:
                self._known[node] = self._compute(node)
            except Refusal as refusal:
                refusal.node = refusal.node or node
                raise
        return self._known[node]

    def _compute(self, node: Host) -> Any:
        op, args = node.op, node.args
        if op == "const":
            return node.value
        if op == "symbol":
            return node.value[1]
        if op in LEAVES:
            if (op, node.value) not in self._leaves:
                raise Refusal(f"`{node.value}` has no value in this call")
            return self._leaves[op, node.value]
        if op == "select":
            return self(args[1] if self(args[0]) else args[2])
        if op == "and":
            return self(args[0]) and self(args[1])
        if op == "or":
            return self(args[0]) or self(args[1])
        return compute(op, node.value, [self(arg) for arg in args])


def evaluate(node: Host, leaves: Leaves) -> Any:
    return Evaluator(leaves)(node)


def leaves(*nodes: Host) -> set[tuple[str, str]]:
    """The `(op, name)` of each leaf that `nodes` read."""
    return {(node.op, node.value) for node in walk(nodes) if node.op in LEAVES}


def compute(op: str, value: Any, args: Sequence[Any]) -> Any:
    """Raises Refusal."""
    try:
        result = _OPERATIONS[op](*args) if value is None else _OPERATIONS[op](*args, value)
    except ZeroDivisionError:
        raise Refusal("division by zero") from None
    if type(result) is int and not INT64_MIN <= result <= INT64_MAX:
        raise Refusal("an integer does not fit in 64 bits")
    return result


def integer_range(dtype: DType) -> tuple[int, int]:
    if dtype.kind == "int":
        return -(2 ** (dtype.bits - 1)), 2 ** (dtype.bits - 1) - 1
    return 0, 1 if dtype == BOOL else 2**dtype.bits - 1


def float_limits(dtype: DType) -> dict[str, float]:
    """What NumPy's `finfo` says."""
    fraction, least_exponent, largest = _FLOAT_FORMATS[dtype.name]
    tiny = 2.0**least_exponent
    return {"max": largest, "min": -largest, "eps": 2.0**-fraction, "tiny": tiny, "smallest_normal": tiny}


def convert(number: float, dtype: DType) -> float:
    """`number` as `cast` leaves it."""
    if dtype == BOOL:
        return bool(number)
    if dtype.is_float:
        return _round(float(number), dtype)
    low, high = integer_range(dtype)
    return 0 if math.isnan(number) else int(min(max(number, low), high, INT64_MAX))


def _round(number: float, dtype: DType) -> float:
    if dtype.is_narrow or dtype == BFLOAT16:
        fraction, least_exponent, largest = _FLOAT_FORMATS[dtype.name]
        if math.isfinite(number):
            step = math.ldexp(1, max(math.frexp(number)[1] - 1, least_exponent) - fraction)
            number = math.copysign(round(min(abs(number), 2 * largest) / step) * step, number)
        beyond = math.nan if dtype == FLOAT8_E4M3FN else math.copysign(math.inf, number)  # it has no infinity
        return beyond if abs(number) > largest else number
    code = {FLOAT16: "<e", FLOAT32: "<f"}.get(dtype, "<d")
    try:
        return float(struct.unpack(code, struct.pack(code, number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def _fit(number: int, dtype: DType) -> int:
    low, high = integer_range(dtype)
    if not low <= number <= high:
        raise Refusal(f"{number} does not fit in {dtype}")
    return number


def _expect(holds: bool, message: str) -> bool:
    if not holds:
        raise Refusal(message)
    return True


def _int(number: float) -> int:
    _expect(math.isfinite(number), f"{number} has no integer value")
    return int(number)


def _power(base: float, exponent: float) -> float:
    if isinstance(base, int):
        _expect(exponent >= 0, "an integer is raised to a negative power")
        return int(base ** min(exponent, 64 + exponent % 2))  # anything past 64 overflows, unless it repeats
    sign = math.copysign(1, base) if exponent % 2 == 1 else 1
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return sign * math.inf
    except ValueError:
        return sign * math.inf if base == 0 else math.nan


def _shift(count: int) -> int:
    _expect(count >= 0, "a shift count is negative")
    return min(count, 64)


def _fmod(a: float, b: float) -> float:
    if isinstance(a, int):
        return abs(a) % abs(b) * (-1 if a < 0 else 1)
    return math.nan if b == 0 or math.isinf(a) else math.fmod(a, b)


def _real(function: Callable[[float], float], pole: float | None = None) -> Callable[[float], float]:
    """`function` as C has it: infinity or NaN where Python raises."""

    def total(number: float) -> float:
        try:
            return function(number)
        except OverflowError:
            return math.inf
        except ValueError:
            return -math.inf if number == pole else math.nan

    return total


def _rounding(function: Callable[[float], int]) -> Callable[[float], float]:
    return lambda number: math.copysign(function(number), number) if math.isfinite(number) else number


def _extreme(pick: Callable[[Sequence[float]], float]) -> Callable[[Sequence[float]], float]:
    def extreme(numbers: Sequence[float]) -> float:
        _expect(bool(numbers), "an empty list has no smallest or largest member")
        return math.nan if any(map(math.isnan, numbers)) else pick(numbers)

    return extreme


def _tuple(*parts: Any) -> tuple[Any, ...]:
    members = tuple(member for part in parts for member in (part if isinstance(part, tuple) else (part,)))
    _expect(len(members) <= MAX_LENGTH, f"a list has more than {MAX_LENGTH} members")
    return members


def _axis(axis: int, rank: int) -> int:
    _expect(-rank <= axis < rank, f"index or axis {axis} is out of range for a length or rank of {rank}")
    return axis % rank


def resolve_axes(axes: Shape | None, rank: int) -> Shape:
    """The reduced axes, counted from 0."""
    if axes is None:
        return tuple(range(rank))
    resolved = tuple(_axis(axis, rank) for axis in axes)
    _expect(len(set(resolved)) == len(resolved), f"an axis is repeated in {list(axes)}")
    return resolved


def _slice(start: int | None, stop: int | None, step: int | None) -> slice:
    _expect(step != 0, "a slice's step is zero")
    return slice(start, stop, step)


def _size(shape: Shape) -> int:
    _expect(min(shape, default=0) >= 0, "an extent is negative")
    _expect(math.prod(filter(None, shape)) <= MAX_SIZE, "a tensor is too large")
    return math.prod(shape)


def _broadcast_extent(*extents: int) -> int:
    wide = sorted(set(extents) - {1})
    _expect(len(wide) <= 1, f"extents {' and '.join(map(str, wide))} do not broadcast")
    return wide[0] if wide else 1


def _broadcast(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    columns = zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True)
    try:
        return tuple(_broadcast_extent(*column) for column in columns)
    except Refusal:
        raise Refusal(f"shapes {' and '.join(str(list(shape)) for shape in shapes)} do not broadcast") from None


def _broadcasts_to(shape: Shape, target: Shape) -> bool:
    return len(shape) <= len(target) and all(a in (1, b) for a, b in zip(shape[::-1], target[::-1], strict=False))


def _share(extent: int, count: int) -> int:
    _expect(count > 0 and extent % count == 0, f"{extent} elements do not divide into {count} equal parts")
    return extent // count


def _reshaped(old: Shape, new: Shape) -> Shape:
    if -1 not in new:
        return new
    free = new.index(-1)
    return (*new[:free], _share(_size(old), _size(new[:free] + new[free + 1 :])), *new[free + 1 :])


def _reduced(shape: Shape, axes: Shape | None, keepdims: bool) -> Shape:
    gone = resolve_axes(axes, len(shape))
    return tuple(1 if axis in gone else extent for axis, extent in enumerate(shape) if keepdims or axis not in gone)


def _spliced(shape: Shape, axis: int, extents: Shape) -> Shape:
    axis = _axis(axis, len(shape))
    return _tuple(shape[:axis], extents, shape[axis + 1 :])


def _axis_order(rank: int, sources: Shape, destinations: Shape) -> Shape:
    _expect(len(sources) == len(destinations), f"{len(sources)} axes are given for {len(destinations)} places")
    moved = dict(zip(resolve_axes(destinations, rank), resolve_axes(sources, rank), strict=True))
    rest = (axis for axis in range(rank) if axis not in moved.values())
    return tuple(moved[place] if place in moved else next(rest) for place in range(rank))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "fmod": _fmod,
    "power": _power,
    "minimum": lambda *pair: _extreme(min)(pair),
    "maximum": lambda *pair: _extreme(max)(pair),
    "ceil_div": lambda a, b: -(-a // b),
    "align_up": lambda a, b: -(-a // b) * b,
    "gcd": math.gcd,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "left_shift": lambda a, b: a << _shift(b),
    "right_shift": lambda a, b: a >> _shift(b),
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "negative": operator.neg,
    "abs": abs,
    "not": operator.not_,
    "int": _int,
    "float": float,
    "is_none": lambda value: value is None,
    "itemsize": lambda dtype: dtype.size,
    "sqrt": _real(math.sqrt),
    "exp": _real(math.exp),
    "expm1": _real(math.expm1),
    "log": _real(math.log, pole=0),
    "log1p": _real(math.log1p, pole=-1),
    "tanh": math.tanh,
    "erf": math.erf,
    "sin": _real(math.sin),
    "cos": _real(math.cos),
    "floor": _rounding(math.floor),
    "ceil": _rounding(math.ceil),
    "rint": _rounding(round),
    "trunc": _rounding(math.trunc),
    "isnan": math.isnan,
    "isinf": math.isinf,
    "isfinite": math.isfinite,
    "convert": convert,
    "fit": _fit,
    "tuple": _tuple,
    "repeat": lambda members, count: _tuple(members * min(count, MAX_LENGTH + 1)),
    "len": len,
    "size": _size,
    "sum": sum,
    "min": _extreme(min),
    "max": _extreme(max),
    "item": lambda members, index: members[_axis(index, len(members))],
    "contains": operator.contains,
    "slice": lambda members, *bounds: members[_slice(*bounds)],
    "axis": _axis,
    "broadcast": _broadcast,
    "broadcast_extent": _broadcast_extent,
    "broadcasts_to": _broadcasts_to,
    "fits_within": lambda a, b: len(a) == len(b) and all(map(operator.le, a, b)),
    "share": _share,
    "reshaped": _reshaped,
    "reduced": _reduced,
    "reduced_size": lambda shape, axes: _size(tuple(shape[axis] for axis in resolve_axes(axes, len(shape)))),
    "spliced": _spliced,
    "axis_order": _axis_order,
    "permuted": lambda shape, order: tuple(shape[axis] for axis in order),
    "slice_start": lambda extent, *bounds: max(_slice(*bounds).indices(extent)[0], 0),
    "slice_length": lambda extent, *bounds: len(range(extent)[_slice(*bounds)]),
    "expect": _expect,
    "checks": lambda *_: True,
}
