"""What is known of the range of integers.

NumPy makes int64 of everyday things such as `(x > 0) * 2 - 1`. Where the range allows, that work is done in int32,
which every chip has in full.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from itertools import product

from ascendgen.base.dtypes import INT32, INT64, DType
from ascendgen.formula.bounds import bounds
from ascendgen.formula.graph import Host
from ascendgen.ir.buffers import Tile
from ascendgen.lower.legalise.assembler import Assembler, Number
from ascendgen.lower.legalise.casts import holds, span

Range = tuple[int, int]

# These take their extremes at the ends of their operands' ranges.
_MONOTONIC: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "minimum": min,
    "maximum": max,
    "invert": operator.invert,
}


def range_of(asm: Assembler, x: Number, dtype: DType) -> Range:
    """The range of `x`, which is a value of `dtype`."""
    if isinstance(x, Tile):
        known = asm.ranges.get(x) or span(x.dtype)
    elif x.constant is not None:
        known = int(x.constant), int(x.constant)
    elif not isinstance(x.value, Host):
        known = span(x.dtype)
    elif asm.has("Duplicate", INT64) or dtype.bits < 64:
        known = bounds(x.value)
    else:  # on such a chip the host passes it in 32 bits, or refuses the call
        known = _overlap(bounds(x.value), span(INT32))
    return _overlap(known, span(dtype))


def _overlap(a: Range, b: Range) -> Range:
    return max(a[0], b[0]), min(a[1], b[1])


def union(ranges: Sequence[Range]) -> Range:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


def result_in_int32(op: str, operands: Sequence[Range], dtype: DType) -> Range | None:
    """The range of the result, if working in int32 gives what working in `dtype` would."""
    if not holds(INT32, *union(operands)):
        return None
    result = _result(op, operands)
    return result if result and holds(INT32, *result) and holds(dtype, *result) else None


def _result(op: str, operands: Sequence[Range]) -> Range | None:
    low, high = union(operands)
    size = max(-operands[0][0], operands[0][1])
    if op in _MONOTONIC:
        ends = [_MONOTONIC[op](*corner) for corner in product(*operands)]
        return min(ends), max(ends)
    if op in ("left_shift", "power"):
        most = operands[1][1]
        if most >= INT32.bits:
            return None
        size = size << max(most, 0) if op == "left_shift" else max(size, 1) ** max(most, 0)
    elif op in ("remainder", "fmod"):
        size = max(-operands[1][0], operands[1][1], 1) - 1
    elif op.startswith("bitwise") or op == "where":
        size = 1 << max(~low, high).bit_length()
        return (0 if low >= 0 else -size), size - 1
    elif op == "right_shift" or (op == "floor_divide" and operands[1][0] >= 0):
        return min(operands[0][0], 0), max(operands[0][1], 0)
    return (0 if low >= 0 else -size), size
