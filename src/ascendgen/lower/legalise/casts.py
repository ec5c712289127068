"""Changing dtype.

A node's value may sit in any *carrier*: a dtype that holds it exactly. int8 data that was widened for one instruction
stays wide for the next, and a promotion costs nothing until an instruction asks for its operand with `convert`.
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Iterable

from ascendgen.base.dtypes import BFLOAT16, BOOL, DTYPES, FLOAT16, FLOAT32, INT16, INT32, INT64, UINT8, UINT32, DType
from ascendgen.formula.host_values import integer_range
from ascendgen.ir.buffers import Scalar, Tile
from ascendgen.lower.legalise import longs
from ascendgen.lower.legalise.assembler import Assembler, Number, Unsupported
from ascendgen.targets import InstructionSet

_EXACT_INTEGERS = {FLOAT16: 2**11, BFLOAT16: 2**8, FLOAT32: 2**24}


@functools.cache
def span(dtype: DType) -> tuple[int, int]:
    """The least and greatest of the run of integers that `dtype` holds exactly."""
    if dtype in _EXACT_INTEGERS:
        return -_EXACT_INTEGERS[dtype], _EXACT_INTEGERS[dtype]
    return (0, 1) if dtype == BOOL else integer_range(dtype)


def holds(carrier: DType, low: int, high: int) -> bool:
    least, most = span(carrier)
    return least <= low and high <= most


def signed(dtype: DType) -> DType:
    return DTYPES[f"int{dtype.bits}"]


def unsigned(dtype: DType) -> DType:
    return DTYPES[f"uint{dtype.bits}"]


def wrapped(number: int, dtype: DType) -> int:
    low, high = span(dtype)
    return (number - low) % (high - low + 1) + low


def find_carrier(asm: Assembler, op: str, dtype: DType, candidates: Iterable[DType]) -> DType | None:
    """The first dtype that has `op` and holds every value of `dtype`."""
    return next((each for each in candidates if asm.has(op, each) and holds(each, *span(dtype))), None)


def widen(asm: Assembler, x: Number) -> Number:
    """A float as float32."""
    if isinstance(x, Scalar):
        return x._replace(dtype=FLOAT32)
    if not x.buffer.is_generic:
        return x if x.dtype == FLOAT32 else asm.once((x, FLOAT32), lambda: asm.cast(x, FLOAT32))

    def compute() -> Tile:
        # A slot cannot stand in for another, so a float in a temporary is copied.
        is_placed = x.buffer.place is not None
        dst = asm.tile(FLOAT32, asm.name_of(x) if is_placed else f"{x.buffer.name}Wide")
        asm.append("Widen" if is_placed else "WidenInto", dst, x, in_place=False)
        return dst

    return asm.once((x, FLOAT32), compute)


def convert(asm: Assembler, x: Number, carrier: DType, dtype: DType) -> Number:
    """The integers `x`, which are values of `dtype`, in another carrier that holds them."""
    if isinstance(x, Scalar):
        return x._replace(dtype=carrier)
    if x.dtype == carrier:
        return x
    lows, highs = zip(span(x.dtype), span(carrier), span(dtype), strict=True)
    route = asm.instructions.consult(_route, x.dtype, carrier, max(lows), min(highs))
    if route is None:
        return asm.once((x, carrier), functools.partial(_convert_unsigned, asm, x, carrier, dtype))
    for stop in route:
        is_view = stop.is_integer and x.dtype.is_integer and stop.bits == x.dtype.bits
        x = x.view(stop) if is_view else asm.once((x, stop), functools.partial(asm.cast, x, stop))
    return x


@functools.cache
def _route(instructions: InstructionSet, start: DType, end: DType, low: int, high: int) -> tuple[DType, ...] | None:
    """The fewest casts and changes of sign that keep every integer from `low` to `high`."""
    routes: dict[DType, tuple[DType, ...]] = {start: ()}
    pending = [start]
    for here in pending:
        twins = [signed(here), unsigned(here)] if here.is_integer else []
        for stop in twins + [target for source, target in instructions.casts if source == here]:
            if stop not in routes and not stop.is_narrow and holds(stop, low, high):
                routes[stop] = (*routes[here], stop)
                pending.append(stop)
    return routes.get(end)


def _convert_unsigned(asm: Assembler, x: Tile, carrier: DType, dtype: DType) -> Number:
    """Unsigned values that no cast takes go through the signed type with the same bits."""
    if x.dtype.kind == "uint" and x.dtype.bits < 64 and x.dtype.bits < carrier.bits:
        wide = DTYPES[f"int{2 * x.dtype.bits}"]
        extended = tile(asm, convert(asm, x.view(signed(x.dtype)), wide, signed(x.dtype)))
        return convert(asm, wrap(asm, extended, x.dtype), carrier, dtype)
    if carrier == UINT32 and x.dtype.bits == 64 and asm.has("LowWords", INT64):
        return longs.words(asm, x.view(INT64))[0].view(UINT32)
    if carrier.kind == "uint" and carrier.bits < 64:
        wide = DTYPES[f"int{2 * carrier.bits}"]
        twin = signed(carrier)
        same_bits = wrap(asm, tile(asm, convert(asm, x, wide, dtype)), twin)
        return tile(asm, convert(asm, same_bits, twin, twin)).view(carrier)
    raise Unsupported


def wrap(asm: Assembler, x: Tile, dtype: DType) -> Tile:
    """Integers wrapped to the range of `dtype`, in the carrier that they came in."""
    spare = x.dtype.bits - dtype.bits
    if not spare:
        return x.view(dtype)
    if dtype.kind == "uint" and not asm.has("ShiftLeft", x.dtype):
        return asm.bitwise("And", x, tile(asm, Scalar(x.dtype, span(dtype)[1])))
    top = asm.shift("ShiftLeft", x, spare).view(unsigned(x.dtype) if dtype.kind == "uint" else signed(x.dtype))
    return asm.shift("ShiftRight", top, spare).view(x.dtype)


def tile(asm: Assembler, x: Number) -> Tile:
    """`x` as a tensor, also where the chip cannot fill one of that dtype."""
    if isinstance(x, Tile):
        return x
    if x.dtype == BFLOAT16 or (x.dtype.is_float and x.dtype.is_narrow):  # no such scalar can be written portably
        return asm.cast(asm.fill(x._replace(dtype=FLOAT32)), x.dtype)
    if asm.has("Duplicate", x.dtype):
        return asm.fill(x)
    if x.dtype.bits <= 8:
        return asm.cast(asm.fill(x._replace(dtype=FLOAT16)), x.dtype)
    if x.dtype.is_float:
        if x.constant is None:
            raise Unsupported
        return tile(asm, Scalar(INT64, *struct.unpack("<q", struct.pack("<d", x.constant)))).view(x.dtype)
    return _fill_64_bits(asm, x).view(x.dtype)


def _fill_64_bits(asm: Assembler, x: Scalar) -> Tile:
    constant = x.constant
    if constant is None:  # the host refuses a call in which it does not fit
        return asm.cast(asm.fill(x._replace(dtype=INT32)), INT64)
    number = wrapped(int(constant), INT64)
    if holds(INT32, number, number):
        return asm.cast(asm.fill(number, INT32), INT64)
    # Each 16-bit part is exact in float32, and Or joins them.
    parts = [wrapped(number & (0xFFFF << shift), INT64) for shift in (0, 16, 32, 48)]
    tiles = (asm.cast(asm.fill(float(part)), INT64) for part in parts if part)
    return functools.reduce(functools.partial(asm.bitwise, "Or"), tiles)


def round_float(asm: Assembler, x: Number, dtype: DType) -> Number:
    """A float rounded to the float type `dtype`."""
    if dtype == FLOAT32 or x.dtype == dtype:
        return x
    wide = tile(asm, widen(asm, x))
    return asm.once((wide, dtype), lambda: asm.cast(wide, dtype))


def to_float(asm: Assembler, x: Number, dtype: DType) -> Number:
    """Integers of `dtype` as floats: exact in half or float32 if they fit, else rounded to float32."""
    if isinstance(x, Scalar):
        return x._replace(dtype=FLOAT32)
    if x.dtype.is_float:
        return x
    if min(x.dtype.bits, dtype.bits) <= 16:
        return convert(asm, x, FLOAT16 if x.dtype.bits == 8 else FLOAT32, dtype)
    if x.dtype.kind == "int" or span(dtype)[1] <= span(signed(x.dtype))[1]:
        return asm.once((x, FLOAT32), lambda: asm.cast(x.view(signed(x.dtype)), FLOAT32))
    # Halving brings the top bit into range. The bit shifted out is kept, so that ties still round correctly.
    twin = signed(x.dtype)
    small = asm.cast(x.view(twin), FLOAT32)
    if asm.has("ShiftRight", x.dtype):
        halved = asm.bitwise("Or", asm.shift("ShiftRight", x, 1), asm.bitwise("And", x, asm.fill(1, x.dtype)))
        large = asm.mul(asm.cast(halved.view(twin), FLOAT32), 2)
    else:  # the high word does as well, with a bit for whether the low one has any
        low, high = longs.words(asm, x.view(twin))
        sticky = asm.bitwise("Or", high, asm.select(asm.compare("EQ", low, 0), Scalar(INT32, 0), Scalar(INT32, 1)))
        large = asm.mul(to_float(asm, sticky.view(UINT32), UINT32), 2.0**32)
    return asm.select(asm.compare("LT", small, 0), large, small)


def to_integer(asm: Assembler, x: Number, dtype: DType, mode: str = "TRUNC") -> Tile:
    """Floats as integers. The chip's casts saturate, and take NaN to 0."""
    wide = tile(asm, widen(asm, x))
    if dtype.bits <= 8:
        return asm.cast(asm.cast(asm.cast(wide, INT16, mode), FLOAT16), dtype)
    if dtype.kind == "int":
        return asm.cast(wide, dtype, mode)
    if dtype.bits == 16:
        return asm.clamp(asm.cast(wide, INT32, mode), *span(dtype))
    twin, top = signed(dtype), 2.0 ** (dtype.bits - 1)
    lower = asm.cast(asm.binary("Max", wide, 0), twin, mode)
    upper = asm.add(asm.cast(asm.sub(wide, top), twin, mode), span(twin)[0])
    return asm.select(asm.compare("GE", wide, top), upper, lower).view(dtype)


def stored_dtype(dtype: DType) -> DType:
    return UINT8 if dtype == BOOL else dtype
