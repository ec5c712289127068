"""Storage on chip, and the operands of instructions."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.formula.graph import Host
from ascendgen.ir.scalars import Expr, Variable

MASK = DType("mask", "opaque", 1, "uint8_t", "", -1)


class Level(NamedTuple):
    """Buffers of one length: the variable that counts their elements, and the work area that holds them."""

    elements: str
    area: str


TILE = Level("count", "work_")
ROWS = Level("rows", "rowWork_")
CURSOR = Variable("tile_")  # has each level's count for the current tile


class Queued(NamedTuple):
    """In the current buffer of a queue, which orders it against the copies."""

    queue: Variable
    is_input: bool


class Kept(NamedTuple):
    """In a slot of its own, so that it lasts from one method to the next."""


class Cells(NamedTuple):
    """Allocated. Two buffers overlap if they share a cell. One with no name is spelled by its `slot`."""

    cells: tuple[Hashable, ...]
    slot: int = -1


Place = Queued | Kept | Cells


class Buffer:
    """One with no `place` is a temporary: it holds one value, and its name is a wish. Others come from `placed`.

    A `ctype` that is not the dtype's own is a dtype variable.
    """

    __slots__ = ("ctype", "dtype", "level", "name", "named", "place")

    def __init__(self, name: str, dtype: DType, level: Level, ctype: str = "", place: Place | None = None) -> None:
        self.name = name
        self.dtype = dtype
        self.level = level
        self.ctype = ctype or dtype.ctype
        self.place = place
        self.named = False  # the name says what the value is, and not only what made it

    @property
    def is_generic(self) -> bool:
        """Whether the same instructions must serve float, half and bfloat16."""
        return self.dtype.is_float and self.dtype.bits in (16, 32) and self.ctype != self.dtype.ctype

    @property
    def cells(self) -> tuple[Hashable, ...]:
        return self.place.cells if isinstance(self.place, Cells) else (self.name,)


@functools.lru_cache(maxsize=None, typed=True)
def placed(name: str, dtype: DType, level: Level, ctype: str, place: Place) -> Buffer:
    """Interned, so that kernels compare as data."""
    return Buffer(name, dtype, level, ctype, place)


@functools.cache
def any_dtype(variable: str) -> DType:
    """Stands for a dtype variable once instructions are chosen, so that variants which agree are equal."""
    return DType(variable, "opaque", 0, variable, "", -1)


class Tile(NamedTuple):
    """A buffer read as `dtype`. If that is narrower than the buffer's own, each element is several lanes."""

    buffer: Buffer
    dtype: DType

    def view(self, dtype: DType) -> Tile:
        return Tile(self.buffer, dtype)


def whole(buffer: Buffer) -> Tile:
    return Tile(buffer, buffer.dtype)


class Scalar(NamedTuple):
    """A constant, a value of the host's, or one of the kernel's. Allocation turns the second into the third."""

    dtype: DType
    value: float | Host | Expr
    negated: bool = False  # never a constant

    @property
    def constant(self) -> float | None:
        return self.value if isinstance(self.value, (int, float)) else None

    def opposite(self) -> Scalar:
        if (constant := self.constant) is None:
            return self._replace(negated=not self.negated)
        return self._replace(value=-float(constant) if self.dtype.is_float else -constant)
