"""One elementwise value of a stage as instructions."""

from __future__ import annotations

from collections.abc import Sequence

from ascendgen.base.dtypes import BOOL, FLOAT16, FLOAT32, INT4, INT8, INT32, DType
from ascendgen.formula import host
from ascendgen.ir.buffers import Scalar, Tile
from ascendgen.ir.values import Constant, Measure, Value
from ascendgen.lower.legalise import casts, floats, integers, logic, ranges
from ascendgen.lower.legalise.assembler import Assembler, Mask, Number
from ascendgen.lower.legalise.logic import Computed

_COMPARE_MODES = {
    "equal": "EQ", "not_equal": "EQ", "less": "LT", "less_equal": "LE", "greater": "GT", "greater_equal": "GE",
}  # fmt: skip


def elementwise(asm: Assembler, node: Value, operands: Sequence[Computed]) -> Computed:
    op = node.op
    if isinstance(node, Constant):
        constant = host.constant(node.detail)
        return Scalar(casts.stored_dtype(node.dtype), node.detail if constant is host.UNKNOWN else constant)
    if isinstance(node, Measure):
        return Scalar(node.dtype, node.detail)
    dtype = node.args[-1].dtype
    if op == "cast":
        return cast(asm, operands[0], dtype, node.dtype)
    if op == "bitcast":
        return as_tensor(asm, operands[0], dtype).view(node.dtype)
    if dtype == BOOL:
        return logic.combine(asm, op, *operands)
    numbers = [logic.to_number(asm, each) for each in (operands[1:] if op == "where" else operands)]
    if op in _COMPARE_MODES:
        mask = logic.compare(asm, _COMPARE_MODES[op], numbers[0], numbers[1], dtype)
        return ~mask if op == "not_equal" else mask
    narrow = None
    if dtype.bits == 64:
        narrow = ranges.result_in_int32(op, [ranges.range_of(asm, each, dtype) for each in numbers], dtype)
        dtype = INT32 if narrow else dtype
    result: Computed
    if op == "where":
        result = logic.select(asm, logic.to_mask(asm, operands[0]), numbers[0], numbers[1], dtype)
    elif dtype.is_integer:
        result = integers.FUNCTIONS[op](asm, *numbers, dtype)
    else:
        function = floats.fast_fmod if op == "fmod" and not node.detail else floats.FUNCTIONS[op]
        result = function(asm, *(casts.widen(asm, each) for each in numbers))
    if narrow and isinstance(result, Tile):
        asm.ranges[result] = narrow
    return result


def cast(asm: Assembler, x: Computed, source: DType, target: DType) -> Computed:
    if source == target:
        return x
    if source == INT4 and isinstance(x, Tile):  # half is the only way in and out
        x = asm.cast(x, FLOAT16)
        asm.ranges[x] = casts.span(INT4)
    if target == INT4 and not source.is_float:
        small = logic.saturate(asm, logic.to_number(asm, x, INT8), source, INT8)
        return asm.cast(casts.tile(asm, casts.convert(asm, small, FLOAT16, INT8)), INT4)
    if target == BOOL:
        return logic.to_mask(asm, x, source)
    number = logic.to_number(asm, x, target)
    if source == BOOL and isinstance(number, Tile):
        asm.ranges[number] = (0, 1)
    if target.is_float:
        return casts.round_float(asm, number if source.is_float else casts.to_float(asm, number, source), target)
    if source.is_float:
        return casts.to_integer(asm, number, target)
    return logic.saturate(asm, number, source, target)


def as_tensor(asm: Assembler, x: Computed, dtype: DType) -> Tile:
    """A value of `dtype` as a tensor of that very type, whatever carried it."""
    number: Number = logic.to_number(asm, x, casts.stored_dtype(dtype)) if isinstance(x, Mask) else x
    if dtype == FLOAT32:
        number = casts.widen(asm, number)
    elif not dtype.is_float:
        number = casts.convert(asm, number, casts.stored_dtype(dtype), dtype)
    return casts.tile(asm, number)
