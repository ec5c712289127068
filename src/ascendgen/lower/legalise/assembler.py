"""Appending instructions. Each method picks the scalar form if there is one, and raises Unsupported if it must."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeVar

from ascendgen.base.dtypes import DTYPES, FLOAT32, INT32, UINT16, DType
from ascendgen.ir.buffers import MASK, Buffer, Kept, Level, Scalar, Tile, placed, whole
from ascendgen.ir.kernel import Block, Instr, Intrinsic, Routine
from ascendgen.ir.symbols import camel
from ascendgen.lower.allocate import allocate_block
from ascendgen.lower.sync import with_barriers
from ascendgen.targets import CHIPS, InstructionSet, instruction_set

Number = Tile | Scalar
Operand = Tile | Scalar | float
_Result = TypeVar("_Result")

MIRRORED = {"EQ": "EQ", "LT": "GT", "LE": "GE", "GT": "LT", "GE": "LE"}

_RESULT_NAMES = {
    "Add": "total", "Sub": "difference", "Mul": "product", "Div": "quotient", "Max": "larger", "Min": "smaller",
    "Adds": "term", "Muls": "term", "Maxs": "term", "Mins": "term", "Abs": "magnitude",
    "Exp": "exponential", "Ln": "logarithm", "Sqrt": "root", "And": "both", "Or": "either", "Not": "inverse",
    "ShiftLeft": "bits", "ShiftRight": "bits", "Duplicate": "filled", "Select": "chosen", "Sin": "sine",
    "Cos": "cosine", "Fmod": "remainder", "IntegerPower": "power", "ScalarPower": "power",
}  # fmt: skip
_COMPARISON_NAMES = {"EQ": "isEqual", "LT": "isBelow", "LE": "isAtMost", "GT": "isAbove", "GE": "isAtLeast"}
# These look at their results to see when they are done, unless junk lies among them.
_BRANCHING = ("Sin", "Cos", "Fmod")


class Mask(NamedTuple):
    """Bools as one bit each. Negating one costs nothing."""

    tile: Tile
    inverted: bool = False

    def __invert__(self) -> Mask:
        return Mask(self.tile, not self.inverted)


class Unsupported(Exception):
    """No sequence of this instruction set keeps the meaning."""


class Assembler:
    def __init__(self, instructions: InstructionSet, level: Level, *, inline: bool, dense: bool = False) -> None:
        self.instructions = instructions
        self.has = instructions.has
        self.level = level
        self.statement = ""
        self.steps: list[Instr | Intrinsic] = []
        self.labels: dict[Buffer, str] = {}  # what the spec calls the value in a placed buffer
        self.known: dict[Hashable, object] = {}
        self.ranges: dict[Tile, tuple[int, int]] = {}  # of integers, where it is less than their dtype's
        self._inline = inline
        self._dense = dense

    def tile(self, dtype: DType, name: str, ctype: str = "") -> Tile:
        return Tile(Buffer(name, dtype, self.level, ctype), dtype)

    def append(self, op: str, dst: Tile | None, *sources: Number, mode: str = "", in_place: bool = True) -> None:
        self.steps.append(Instr(op, dst, sources, self.level, mode, in_place=in_place, note=self.statement))

    def once(self, key: Hashable, compute: Callable[[], _Result]) -> _Result:
        """Shares work between the nodes of a formula."""
        if key not in self.known:
            self.known[key] = compute()
        return self.known[key]  # type: ignore[return-value]

    def instruction(self, op: str, first: Tile, *others: Number, mask: Tile | None = None) -> Tile:
        """An instruction whose result is like its `first` operand, and keeps that operand's view."""
        if not self.has(op, first.dtype):
            raise Unsupported
        dst = self.tile(first.buffer.dtype, _RESULT_NAMES.get(op, op.lower())).view(first.dtype)
        wanted = self.instructions.scratch.get(op, ())
        scratch = tuple(self.tile(MASK if each == "mask" else DTYPES[each], "") for each in wanted)
        mode = ("dense" if self._dense else "padded") if op in _BRANCHING and scratch else ""
        sources = (mask, first, *others) if mask else (first, *others)
        self.steps.append(Instr(op, dst, sources, self.level, mode, scratch, not scratch, note=self.statement))
        return dst

    def fill(self, value: Operand, dtype: DType = FLOAT32) -> Tile:
        if isinstance(value, Tile):
            return value
        scalar = value if isinstance(value, Scalar) else Scalar(dtype, value)
        if not self.has("Duplicate", scalar.dtype):
            raise Unsupported
        dst = self.tile(scalar.dtype, "zeros" if scalar.value == 0 else "ones" if scalar.value == 1 else "filled")
        self.append("Duplicate", dst, scalar)
        return dst

    def binary(self, op: str, a: Operand, b: Operand) -> Tile:
        first, second = pair(a, b)
        if isinstance(first, Scalar) and op not in ("Sub", "Div"):
            first, second = second, first
        first = self.fill(first)
        if isinstance(second, Scalar) and self.has(f"{op}s", first.dtype):
            return self.instruction(f"{op}s", first, second)
        other = self.fill(second)
        if op == "Div" and other is not second:
            other.buffer.name = "divisor"
        return self.instruction(op, first, other)

    def add(self, a: Operand, b: Operand) -> Tile:
        return self.binary("Add", a, b)

    def mul(self, a: Operand, b: Operand) -> Tile:
        return self.binary("Mul", a, b)

    def sub(self, a: Operand, b: Operand) -> Tile:
        first, second = pair(a, b)
        if isinstance(second, Scalar) and _has_opposite(second):
            return self.add(first, second.opposite())
        is_signed = second.dtype.kind != "uint"
        if isinstance(first, Scalar) and isinstance(second, Tile) and is_signed and self.has("Muls", second.dtype):
            negative = self.mul(second, -1)
            return negative if first.constant == 0 and first.dtype.is_integer else self.add(negative, first)
        return self.binary("Sub", a, b)

    def div(self, a: Operand, b: Operand) -> Tile:
        divisor = b.constant if isinstance(b, Scalar) and b.dtype.is_float else None
        if divisor and abs(math.frexp(divisor)[0]) == 0.5 and 2.0**-126 <= abs(divisor) <= 2.0**126:
            return self.mul(a, 1 / divisor)  # only a power of two has an exact reciprocal
        return self.binary("Div", a, b)

    def clamp(self, x: Tile, low: float, high: float) -> Tile:
        return self.binary("Min", self.binary("Max", x, low), high)

    def shift(self, op: str, x: Tile, places: int) -> Tile:
        return self.instruction(op, x, Scalar(x.dtype, places))

    def bitwise(self, op: str, first: Tile, *others: Tile) -> Tile:
        """And, Or or Not on any dtype, in 16-bit lanes where the chip has no wider form."""
        # The bits of floats always go so, which is as fast and gives both chip families one text.
        lanes = (
            first.dtype if (self._inline or not first.buffer.dtype.is_float) and self.has(op, first.dtype) else UINT16
        )
        result = self.instruction(op, first.view(lanes), *(other.view(lanes) for other in others))
        if first.dtype is MASK:
            result.buffer.name = "condition"
        return result.view(first.dtype)

    def cast(self, x: Tile, dtype: DType, mode: str = "RINT") -> Tile:
        """One Cast. `mode` matters only if the pair can lose something."""
        modes = self.instructions.cast_modes(x.dtype, dtype)
        if not modes:
            raise Unsupported
        stem = self.name_of(x).removesuffix(x.dtype.name.capitalize())
        name = "rounded" if dtype == x.dtype else camel(stem, dtype.name)
        dst = self.tile(dtype, name)
        self.append("Cast", dst, x, mode=mode if mode in modes else "NONE", in_place=x.dtype.bits == dtype.bits)
        return dst

    def compare(self, mode: str, a: Operand, b: Operand) -> Mask:
        """There is no NE, because the chip's is false for NaN. Invert EQ."""
        first, second = pair(a, b)
        if isinstance(first, Scalar):
            mode, first, second = MIRRORED[mode], second, first
        if not self.has("Equal" if mode == "EQ" else "Compare", first.dtype):
            raise Unsupported

        def compute() -> Mask:
            tile = self.fill(first)
            is_zero_test = mode == "EQ" and isinstance(second, Scalar) and second.constant == 0
            name = camel(self.name_of(tile), "isZero" if is_zero_test else _COMPARISON_NAMES[mode])
            dst = self.tile(MASK, name)
            self.append("Compare", dst, tile, second, mode=mode, in_place=False)
            return Mask(dst)

        return self.once((mode, first, second), compute)

    def upright(self, mask: Mask) -> Tile:
        """The bits of `mask`, set where it is true."""
        return self.once(mask, lambda: self.bitwise("Not", mask.tile)) if mask.inverted else mask.tile

    def both(self, a: Mask, b: Mask) -> Mask:
        if a.inverted and b.inverted:
            return ~Mask(self.bitwise("Or", a.tile, b.tile))
        return Mask(self.bitwise("And", self.upright(a), self.upright(b)))

    def either(self, a: Mask, b: Mask) -> Mask:
        return ~self.both(~a, ~b)

    def select(self, mask: Mask, if_true: Operand, if_false: Operand) -> Tile:
        a, b = pair(if_true, if_false)
        # Only the second arm may be a scalar, and negating the mask is far cheaper than filling a tile.
        if mask.inverted if isinstance(a, Scalar) == isinstance(b, Scalar) else isinstance(a, Scalar):
            mask, a, b = ~mask, b, a
        first = self.fill(a)
        dtype = first.dtype
        if not self.has("Select", dtype):
            lanes = next((each for each in self.instructions.dtypes["Select"] if each.bits == dtype.bits), None)
            if lanes is None:
                raise Unsupported
            first = first.view(lanes)
            is_zero = isinstance(b, Scalar) and b.constant == 0 and dtype.is_integer
            b = Scalar(lanes, 0) if is_zero else self.fill(b).view(lanes)
        return self.instruction("Select", first, b, mask=self.upright(mask)).view(dtype)

    def routine(self, sequence: Callable[..., Tile], *arguments: Number) -> Tile:
        """A long sequence, which Ascend C keeps as a function."""
        tiles = tuple(map(self.fill, arguments))
        if self._inline:
            return sequence(self, *tiles)
        routine = _compile(sequence, tuple(tile.dtype for tile in tiles))
        dst = self.tile(routine.tiles[0].dtype, camel(sequence.__name__.rpartition("_")[2], "value"))
        scratch = tuple(self.tile(buffer.dtype, "") for buffer in routine.scratch)
        self.steps.append(Instr("Routine", dst, tiles, self.level, "", scratch, False, routine, self.statement))
        return dst

    def name_of(self, tile: Tile) -> str:
        return self.labels.get(tile.buffer, tile.buffer.name)


def pair(a: Operand, b: Operand) -> tuple[Number, Number]:
    """Python numbers take the dtype of the other operand."""
    dtype = next((each.dtype for each in (a, b) if isinstance(each, tuple)), FLOAT32)
    return (a if isinstance(a, tuple) else Scalar(dtype, a)), (b if isinstance(b, tuple) else Scalar(dtype, b))


def named(name: str, tile: Tile) -> Tile:
    if tile.buffer.place is None:
        tile.buffer.name, tile.buffer.named = name, True
    return tile


def _has_opposite(scalar: Scalar) -> bool:
    """The least integer has none, and the host may pass it."""
    if scalar.dtype.is_float:
        return True
    return scalar.dtype.kind == "int" and scalar.constant not in (None, -(2 ** (scalar.dtype.bits - 1)))


@functools.cache
def _compile(sequence: Callable[..., Tile], dtypes: tuple[DType, ...]) -> Routine:
    """Routines keep to what every chip has, so that one text serves them all."""
    assert set(dtypes) <= {FLOAT32, INT32}
    level = Level("count", area="")
    asm = Assembler(instruction_set(CHIPS.values()), level, inline=True)

    def parameter(name: str, dtype: DType) -> Buffer:
        return placed(name, dtype, level, dtype.ctype, Kept())

    operands = list(map(parameter, sequence.__code__.co_varnames[1:], dtypes))
    value = sequence(asm, *map(whole, operands))
    result = parameter("dst", value.dtype)
    asm.append("Store", whole(result), value)
    block = Block(tuple(asm.steps))
    body, room = allocate_block(block)
    slots, masks = room.get(level, (0, 0))
    scratch = [parameter(f"work{slot}", FLOAT32) for slot in range(slots)]
    scratch += [parameter(f"mask{slot}", MASK) for slot in range(masks)]
    name = sequence.__name__.title().replace("_", "")
    return Routine(name, sequence.__doc__ or "", (result, *operands), tuple(scratch), block, with_barriers(body))
