"""Integer arithmetic with NumPy's meaning: it wraps, and dividing by zero gives zero."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

from ascendgen.base.dtypes import FLOAT32, INT16, INT32, INT64, UINT32, DType
from ascendgen.ir.buffers import Scalar, Tile
from ascendgen.lower.legalise import casts, logic, longs
from ascendgen.lower.legalise.assembler import Assembler, Mask, Number, Unsupported, named
from ascendgen.lower.legalise.floats import repeated_product

_FLOAT32_BITS = 24


def _own(asm: Assembler, x: Number, dtype: DType) -> Tile:
    return casts.tile(asm, casts.convert(asm, x, dtype, dtype))


def _constant(x: Number) -> int | None:
    return int(x.constant) if isinstance(x, Scalar) and x.constant is not None else None


def _same_bits(asm: Assembler, x: Number, dtype: DType, twin: DType) -> Number:
    constant = _constant(x)
    return _own(asm, x, dtype).view(twin) if constant is None else Scalar(twin, casts.wrapped(constant, twin))


def _arithmetic(op: str, asm: Assembler, a: Number, b: Number, dtype: DType) -> Tile:
    apply = asm.sub if op == "Sub" else partial(asm.binary, op)
    if carrier := casts.find_carrier(asm, op, dtype, (dtype, INT16)):
        result = apply(casts.convert(asm, a, carrier, dtype), casts.convert(asm, b, carrier, dtype))
        return casts.wrap(asm, result, dtype)
    twin = casts.signed(dtype)
    if asm.has(op, twin):
        return apply(_same_bits(asm, a, dtype, twin), _same_bits(asm, b, dtype, twin)).view(dtype)
    if dtype.bits != 64:
        raise Unsupported
    first, second = (_own(asm, each, dtype).view(INT64) for each in (a, b))
    return (longs.multiply(asm, first, second) if op == "Mul" else longs.add(asm, op, first, second)).view(dtype)


add, subtract, multiply = (partial(_arithmetic, op) for op in ("Add", "Sub", "Mul"))


def negative(asm: Assembler, x: Number, dtype: DType) -> Tile:
    return subtract(asm, Scalar(dtype, 0), x, dtype)


def absolute(asm: Assembler, x: Number, dtype: DType) -> Tile:
    # The Abs instruction may saturate at the least value, where NumPy wraps.
    return logic.extreme(asm, "Max", x, negative(asm, x, dtype), dtype)


def sign(asm: Assembler, x: Number, dtype: DType) -> Tile:
    if dtype == INT64:
        x, dtype = logic.saturate(asm, x, dtype, INT32), INT32
    if dtype.kind == "int":
        x = logic.extreme(asm, "Max", x, Scalar(dtype, -1), dtype)
    return logic.extreme(asm, "Min", x, Scalar(dtype, 1), dtype)


def _bitwise(op: str, asm: Assembler, a: Number, b: Number, dtype: DType) -> Tile:
    first, second = _own(asm, a, dtype), _own(asm, b, dtype)
    if op != "Xor":
        return asm.bitwise(op, first, second)
    return asm.bitwise("And", asm.bitwise("Or", first, second), asm.bitwise("Not", asm.bitwise("And", first, second)))


def invert(asm: Assembler, x: Number, dtype: DType) -> Tile:
    return asm.bitwise("Not", _own(asm, x, dtype))


def _shift_through_floats(asm: Assembler, op: str, x: Tile, places: int) -> Tile:
    """A 64-bit shift. Each run of bits that float32 holds exactly is scaled there, and Or joins the runs."""
    if places == 0:
        return x

    def scaled(start: int, end: int, factor: float) -> Tile:
        mask = asm.cast(asm.fill(float(casts.wrapped(2**end - 2**start, INT64))), INT64)
        run = asm.cast(asm.bitwise("And", x.view(INT64), mask), FLOAT32)
        return asm.cast(asm.mul(run, factor), INT64)

    is_left = op == "ShiftLeft"
    first, last, factor = (0, 63 - places, 2.0**places) if is_left else (places, 64, 2.0**-places)
    runs = [(start, min(start + _FLOAT32_BITS, last), factor) for start in range(first, last, _FLOAT32_BITS)]
    if is_left:  # the bit that becomes the sign counts as negative
        runs.append((last, last + 1, -factor))
    result = reduce(partial(asm.bitwise, "Or"), (scaled(*run) for run in runs))
    if not is_left and x.dtype.kind == "uint":
        result = asm.bitwise("And", result, casts.tile(asm, Scalar(INT64, 2 ** (64 - places) - 1)))
    return result.view(x.dtype)


def _shift_carrier(asm: Assembler, op: str, dtype: DType) -> DType | None:
    return dtype if dtype.bits == 64 else casts.find_carrier(asm, op, dtype, (dtype, INT16))


def _shift(op: str, asm: Assembler, x: Number, places: Number, dtype: DType) -> Number:
    """A negative or excessive count shifts everything out."""
    carrier = _shift_carrier(asm, op, dtype)
    if carrier is None:
        raise Unsupported
    shift = asm.shift if asm.has(op, carrier) else partial(_shift_through_floats, asm)
    bits = casts.tile(asm, casts.convert(asm, x, carrier, dtype))
    count = _constant(places)
    keeps_sign = op == "ShiftRight" and dtype.kind == "int"
    if count is not None and not 0 <= count < dtype.bits:
        return shift(op, bits, dtype.bits - 1) if keeps_sign else Scalar(dtype, 0)
    if count is not None:
        bits = shift(op, bits, count)
    else:
        counts = casts.tile(asm, casts.convert(asm, places, carrier, dtype))
        twin, stages = casts.signed(carrier), dtype.bits.bit_length() - 1
        for stage in range(stages):
            on_top = shift("ShiftLeft", counts, carrier.bits - 1 - stage).view(twin)
            is_set = logic.compare(asm, "LT", on_top, Scalar(twin, 0), twin)
            bits = logic.select(asm, is_set, shift(op, bits, 1 << stage), bits, carrier)
        too_far = logic.to_mask(asm, shift("ShiftRight", counts, stages).view(twin), twin)
        emptied = shift(op, bits, dtype.bits - 1) if keeps_sign else Scalar(carrier, 0)
        bits = logic.select(asm, too_far, emptied, bits, carrier)
    return casts.wrap(asm, bits, dtype) if op == "ShiftLeft" else bits


def _divide_roughly(asm: Assembler, a: Tile, b: Tile) -> tuple[Tile, Tile]:
    """A quotient and a remainder with `a == quotient * b + remainder`, the remainder smaller than `b` in size."""
    if a.dtype == INT64 and not asm.has("Div", INT64):
        by_zero = asm.compare("EQ", asm.cast(b, FLOAT32), 0)
        return longs.divide_roughly(asm, logic.select(asm, by_zero, Scalar(INT64, 0), a, INT64), b)
    if a.dtype != INT32:
        # Div is not defined for 0, nor for the least value over -1. For both the quotient is `a * b`.
        special = logic.compare(asm, "EQ", b, Scalar(b.dtype, 0), b.dtype)
        if b.dtype.kind == "int":
            special = asm.either(special, asm.compare("EQ", b, -1))
        divisor = asm.select(special, 1, b)
        quotient = asm.instruction("Div", a, divisor)
        return asm.select(special, asm.mul(a, b), quotient), asm.sub(a, asm.mul(quotient, divisor))
    # The first estimate has 22 good bits, and dividing what it leaves gives the rest.
    by_zero = asm.compare("EQ", b, 0)
    dividend = named("dividend", asm.select(by_zero, 0, a))
    real_divisor = named("divisor", asm.cast(b, FLOAT32))
    estimate = named("estimate", asm.cast(asm.div(asm.cast(dividend, FLOAT32), real_divisor), INT32, "TRUNC"))
    rest = named("rest", asm.sub(dividend, asm.mul(estimate, b)))
    correction = named("correction", asm.cast(asm.div(asm.cast(rest, FLOAT32), real_divisor), INT32, "RINT"))
    return asm.add(estimate, correction), named("rest", asm.sub(rest, asm.mul(correction, b)))


def _signs_differ(asm: Assembler, a: Tile, b: Tile) -> Mask:
    return asm.compare("LT", asm.mul(asm.cast(a, FLOAT32), asm.cast(b, FLOAT32)), 0)


def floor_quotient(asm: Assembler, a: Tile, b: Tile) -> Tile:
    """a // b, rounded down. Dividing by zero gives zero."""
    quotient, rest = _divide_roughly(asm, a, b)
    if a.dtype.kind == "uint":
        return quotient
    less = subtract(asm, quotient, Scalar(a.dtype, 1), a.dtype)
    return logic.select(asm, _signs_differ(asm, rest, b), less, quotient, a.dtype)


def floor_remainder(asm: Assembler, a: Tile, b: Tile) -> Tile:
    """a % b, with the sign of b. Dividing by zero gives zero."""
    _, rest = _divide_roughly(asm, a, b)
    if a.dtype.kind == "uint":
        return rest
    return logic.select(asm, _signs_differ(asm, rest, b), add(asm, rest, b, a.dtype), rest, a.dtype)


def truncated_remainder(asm: Assembler, a: Tile, b: Tile) -> Tile:
    """The remainder of a / b with the sign of a. Dividing by zero gives zero."""
    _, rest = _divide_roughly(asm, a, b)
    dtype = a.dtype
    if dtype != INT32 and asm.has("Div", dtype):
        return rest
    sides = add(asm, rest, b, dtype), subtract(asm, rest, b, dtype)
    other_side = logic.select(asm, _signs_differ(asm, rest, b), *sides, dtype)
    return logic.select(asm, _signs_differ(asm, rest, a), other_side, rest, dtype)


def _division(sequence: Callable[..., Tile], asm: Assembler, a: Number, b: Number, dtype: DType) -> Number:
    divisor = _constant(b) or 0
    if divisor > 0 and divisor.bit_count() == 1:
        if sequence is floor_quotient and _shift_carrier(asm, "ShiftRight", dtype):
            return _shift("ShiftRight", asm, a, Scalar(dtype, divisor.bit_length() - 1), dtype)
        if sequence is floor_remainder:
            return _bitwise("And", asm, a, Scalar(dtype, divisor - 1), dtype)
    if not casts.holds(INT32, *casts.span(dtype)):
        carrier = INT64 if dtype == UINT32 and not asm.has("Div", dtype) else dtype
        return sequence(asm, *(casts.tile(asm, casts.convert(asm, each, carrier, dtype)) for each in (a, b)))
    result = asm.routine(sequence, casts.convert(asm, a, INT32, dtype), casts.convert(asm, b, INT32, dtype))
    return casts.wrap(asm, result, dtype) if sequence is floor_quotient and dtype.kind == "int" else result


def power(asm: Assembler, base: Number, exponent: Number, dtype: DType) -> Number:
    constant = _constant(exponent)
    if constant == 0:
        return Scalar(dtype, 1)
    if constant is not None and constant > 0:
        return repeated_product(base, constant, lambda a, b: multiply(asm, a, b, dtype))
    if not casts.holds(INT32, *casts.span(dtype)):
        raise Unsupported
    operands = (casts.tile(asm, casts.convert(asm, each, INT32, dtype)) for each in (base, exponent))
    return casts.wrap(asm, asm.instruction("IntegerPower", *operands), dtype)


FUNCTIONS: dict[str, Callable[..., Number]] = {
    "add": add,
    "subtract": subtract,
    "multiply": multiply,
    "negative": negative,
    "abs": absolute,
    "sign": sign,
    "maximum": lambda asm, *operands: logic.extreme(asm, "Max", *operands),
    "minimum": lambda asm, *operands: logic.extreme(asm, "Min", *operands),
    "invert": invert,
    "bitwise_and": partial(_bitwise, "And"),
    "bitwise_or": partial(_bitwise, "Or"),
    "bitwise_xor": partial(_bitwise, "Xor"),
    "left_shift": partial(_shift, "ShiftLeft"),
    "right_shift": partial(_shift, "ShiftRight"),
    "floor_divide": partial(_division, floor_quotient),
    "remainder": partial(_division, floor_remainder),
    "fmod": partial(_division, truncated_remainder),
    "power": power,
}
