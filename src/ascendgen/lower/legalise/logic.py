"""Comparing and selecting, for every dtype. A bool is a bit mask until it has to be a number."""

from __future__ import annotations

from ascendgen.base.dtypes import BOOL, FLOAT16, FLOAT32, INT16, INT32, INT64, UINT8, DType
from ascendgen.ir.buffers import Scalar, Tile
from ascendgen.lower.legalise import casts
from ascendgen.lower.legalise.assembler import MIRRORED, Assembler, Mask, Number, Unsupported
from ascendgen.lower.legalise.ranges import range_of, union

Computed = Tile | Scalar | Mask

_EXACT_CARRIERS = (FLOAT16, INT16, FLOAT32, INT32)


def to_mask(asm: Assembler, x: Computed, dtype: DType = BOOL) -> Mask:
    """Where `x`, of `dtype`, is not zero."""
    if isinstance(x, Mask):
        return x
    return ~compare(asm, "EQ", x, Scalar(x.dtype, 0), dtype)


def to_number(asm: Assembler, x: Computed, dtype: DType = UINT8) -> Number:
    """A mask as 0 and 1, in a carrier close to `dtype`."""
    if not isinstance(x, Mask):
        return x
    if dtype.is_float:
        carrier = FLOAT32
    elif dtype.bits == 64:
        carrier = INT32
    else:
        carrier = FLOAT16 if dtype.bits == 8 and not asm.has("Select", dtype) else dtype
    return asm.once((x, carrier), lambda: asm.select(x, Scalar(carrier, 1), Scalar(carrier, 0)))


def _in_carrier(asm: Assembler, op: str, a: Number, b: Number, dtype: DType) -> tuple[Number, Number] | None:
    """Both operands in one dtype that has `op`. The carriers that they are in already are tried first."""
    low, high = union([range_of(asm, each, dtype) for each in (a, b)])
    present = [each.dtype for each in (a, b) if isinstance(each, Tile)]
    for carrier in (*present, casts.stored_dtype(dtype), *_EXACT_CARRIERS):
        if carrier.bits == 8 and op in ("Compare", "Equal"):
            continue  # a whole repeat would be 256 elements, and a tile may end at 128
        if asm.has(op, carrier) and casts.holds(carrier, low, high):
            return casts.convert(asm, a, carrier, dtype), casts.convert(asm, b, carrier, dtype)
    return None


def compare(asm: Assembler, mode: str, a: Number, b: Number, dtype: DType) -> Mask:
    if dtype.is_float:
        return asm.compare(mode, casts.widen(asm, a), casts.widen(asm, b))
    if operands := _in_carrier(asm, "Equal" if mode == "EQ" else "Compare", a, b, dtype):
        return asm.compare(mode, *operands)
    if isinstance(a, Scalar):
        mode, a, b = MIRRORED[mode], b, a
    if dtype.kind == "int" and isinstance(b, Scalar) and b.constant is not None and abs(b.constant) < 2**24:
        # Rounding keeps the order, and takes no other integer to so small a constant.
        return asm.compare(mode, casts.to_float(asm, a, dtype), casts.widen(asm, b))
    if operands := _in_carrier(asm, "Max", a, b, dtype):
        return _compare_by_extreme(asm, mode, asm.fill(operands[0]), operands[1])
    return _compare_by_bits(asm, mode, *(casts.tile(asm, casts.convert(asm, x, dtype, dtype)) for x in (a, b)))


def _compare_by_extreme(asm: Assembler, mode: str, a: Tile, b: Number) -> Mask:
    """`a >= b` where `max(a, b) == a`."""
    extreme = asm.binary("Max" if mode in ("GE", "LT") else "Min", a, b)
    holds = asm.compare("EQ", extreme, a)
    return holds if mode in ("GE", "LE") else ~holds


def _compare_by_bits(asm: Assembler, mode: str, a: Tile, b: Tile) -> Mask:
    """The highest bit in which two integers differ decides, and a truncating cast keeps the highest bit."""
    twin = casts.signed(a.dtype)
    only_a, only_b = (asm.bitwise("And", x, asm.bitwise("Not", y)).view(twin) for x, y in ((a, b), (b, a)))
    weights = [asm.cast(bits, FLOAT32, "TRUNC") for bits in (only_a, only_b)]
    if a.dtype.kind == "uint":  # the top bit made a negative number, and must outweigh all others
        weights = [asm.select(asm.compare("GE", weight, 0), weight, 2.0**64) for weight in weights]
    return asm.compare(mode, *weights)


def select(asm: Assembler, mask: Mask, a: Number, b: Number, dtype: DType) -> Tile:
    if dtype.is_float:
        return asm.select(mask, casts.widen(asm, a), casts.widen(asm, b))
    if dtype.bits == 8 or asm.has("Select", dtype):
        operands = _in_carrier(asm, "Select", a, b, dtype)
        if operands is None:
            raise Unsupported
        return asm.select(mask, *operands)
    a, b = casts.convert(asm, a, dtype, dtype), casts.convert(asm, b, dtype, dtype)
    if dtype.bits < 64:
        return asm.select(mask, a, b)
    ones = asm.cast(asm.select(mask, -1.0, 0.0), INT64).view(dtype)
    from_a = asm.bitwise("And", casts.tile(asm, a), ones)
    return asm.bitwise("Or", from_a, asm.bitwise("And", casts.tile(asm, b), asm.bitwise("Not", ones)))


def extreme(asm: Assembler, op: str, a: Number, b: Number, dtype: DType) -> Tile:
    """`op` is Max or Min, on integers."""
    if operands := _in_carrier(asm, op, a, b, dtype):
        return asm.binary(op, *operands)
    return select(asm, compare(asm, "GE" if op == "Max" else "LE", a, b, dtype), a, b, dtype)


def saturate(asm: Assembler, x: Number, source: DType, target: DType) -> Number:
    """Integers of `source` clamped to the range of `target`."""
    low, high = casts.span(target)
    if casts.holds(target, *range_of(asm, x, source)):
        return x
    # These two casts are documented to saturate.
    for wide, narrow in ((INT64, INT32), (INT32, INT16)):
        if isinstance(x, Tile) and x.dtype == wide and casts.holds(narrow, low, high):
            x, source = asm.cast(x, narrow), narrow
    least, most = range_of(asm, x, source)
    if least < low:
        x = extreme(asm, "Max", x, Scalar(source, low), source)
    if most > high:
        x = extreme(asm, "Min", x, Scalar(source, high), source)
    return x


def combine(asm: Assembler, op: str, *operands: Computed) -> Computed:
    """A logical operator, a comparison or `where`, on bools."""
    tiles = [each for each in operands if isinstance(each, Tile) and each.dtype == UINT8]
    if len(tiles) == len(operands) and op in ("bitwise_and", "bitwise_or"):
        return asm.bitwise("And" if op == "bitwise_and" else "Or", *tiles)
    masks = [to_mask(asm, each) for each in operands]
    if op == "invert":
        return ~masks[0]
    if op == "where":
        return asm.either(asm.both(masks[0], masks[1]), asm.both(~masks[0], masks[2]))
    a, b = masks[::-1] if op in ("greater", "greater_equal") else masks
    if op == "bitwise_and":
        return asm.both(a, b)
    if op == "bitwise_or":
        return asm.either(a, b)
    if op in ("less", "greater"):
        return asm.both(~a, b)
    if op in ("less_equal", "greater_equal"):
        return asm.either(~a, b)
    differ = asm.both(asm.either(a, b), ~asm.both(a, b))
    return ~differ if op == "equal" else differ
