"""Multiplying and dividing 64-bit integers on a chip that has instructions only for 32 bits."""

from __future__ import annotations

from ascendgen.base.dtypes import FLOAT32, INT32, INT64, UINT32
from ascendgen.ir.buffers import Tile
from ascendgen.lower.legalise.assembler import Assembler, Unsupported, named

_HALF_WORD = 16


def add(asm: Assembler, op: str, a: Tile, b: Tile) -> Tile:
    """Add or Sub on 32-bit lanes, then the carry out of each low lane, which a cast through float32 moves up."""
    lanes = asm.instruction(op, a.view(INT32), b.view(INT32)).view(INT64)
    left, total = (a, lanes) if op == "Add" else (lanes, a)  # `left + b == total` either way
    passed_on = asm.bitwise("And", asm.bitwise("Or", left, b), asm.bitwise("Not", total))
    carries = asm.bitwise("Or", asm.bitwise("And", left, b), passed_on)
    top_bit = asm.bitwise("And", carries, asm.cast(asm.fill(2.0**31), INT64))
    carry = asm.cast(asm.mul(asm.cast(top_bit, FLOAT32), 2), INT64)
    return asm.instruction(op, lanes.view(INT32), carry.view(INT32)).view(INT64)


def multiply(asm: Assembler, a: Tile, b: Tile) -> Tile:
    """Long multiplication. The product of the low words is worked out in halves, for the sake of its high word."""
    (a_low, a_high), (b_low, b_high) = words(asm, a), words(asm, b)
    (a0, a1), (b0, b1) = _halves(asm, a_low), _halves(asm, b_low)
    first = _halves(asm, asm.add(asm.mul(a1, b0), _upper_half(asm, asm.mul(a0, b0))))
    second = _upper_half(asm, asm.add(asm.mul(a0, b1), first[0]))
    carried = named("carried", asm.add(asm.add(asm.mul(a1, b1), first[1]), second))
    return _joined(
        asm, asm.mul(a_low, b_low), asm.add(asm.add(asm.mul(a_high, b_low), asm.mul(a_low, b_high)), carried)
    )


def divide_roughly(asm: Assembler, a: Tile, b: Tile) -> tuple[Tile, Tile]:
    """A quotient, and a remainder that is smaller than `b` in size. Each estimate in float32 gives 22 more bits."""
    divisor = named("divisor", asm.cast(b, FLOAT32))
    quotient, rest = None, a
    for mode in ("TRUNC", "TRUNC", "RINT"):
        estimate = named("estimate", asm.cast(asm.div(asm.cast(rest, FLOAT32), divisor), INT64, mode))
        rest = named("rest", add(asm, "Sub", rest, multiply(asm, estimate, b)))
        quotient = estimate if quotient is None else add(asm, "Add", quotient, estimate)
    assert quotient is not None
    return quotient, rest


def words(asm: Assembler, x: Tile) -> tuple[Tile, Tile]:
    def word(op: str, name: str) -> Tile:
        if not asm.has(op, INT64):
            raise Unsupported
        dst = asm.tile(INT32, name)
        asm.append(op, dst, x, in_place=False)
        return dst

    return asm.once((x, "words"), lambda: (word("LowWords", "lowWord"), word("HighWords", "highWord")))


def _upper_half(asm: Assembler, x: Tile) -> Tile:
    return asm.shift("ShiftRight", x.view(UINT32), _HALF_WORD).view(INT32)


def _halves(asm: Assembler, x: Tile) -> tuple[Tile, Tile]:
    return asm.once(
        (x, "halves"), lambda: (_upper_half(asm, asm.shift("ShiftLeft", x, _HALF_WORD)), _upper_half(asm, x))
    )


def _joined(asm: Assembler, low: Tile, high: Tile) -> Tile:
    """A cast fills the high lane with the low word's sign, so that is taken off the high word first."""

    def moved_up(half: Tile, places: int) -> Tile:
        return asm.cast(asm.mul(asm.cast(half, FLOAT32), 2.0**places), INT64).view(INT32)

    high = asm.sub(high, asm.shift("ShiftRight", low, INT32.bits - 1))
    lower = moved_up(_upper_half(asm, asm.shift("ShiftLeft", high, _HALF_WORD)), INT32.bits)
    upper = moved_up(asm.shift("ShiftRight", high, _HALF_WORD), INT32.bits + _HALF_WORD)
    return asm.instruction("Add", asm.instruction("Add", asm.cast(low, INT64).view(INT32), lower), upper).view(INT64)
