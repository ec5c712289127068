"""The values of a stage. They are interned, so equal ones are one object and `is` compares them.

In place of a shape, each names the groups of axes that it may vary `over`. In a stage that folds, one that varies over
the parallel axes alone is held once for each row, and all others once for each element of a tile.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import Flag, auto
from typing import Literal, NamedTuple, TypeVar

from ascendgen.base.dtypes import FLOAT32, INT32, DType
from ascendgen.formula import tensors
from ascendgen.formula.graph import Host, Nodes, Origin, walk
from ascendgen.formula.ops import Order
from ascendgen.ir.access import Access, View
from ascendgen.ir.scalars import Expr

# `index` is the least of positions within a row.
Reduction = Literal["sum", "prod", "max", "min", "index"]


class Role(Flag):
    """What a stage does along a group of axes."""

    NONE = 0
    PARALLEL = auto()
    FOLDED = auto()
    SCANNED = auto()
    SORTED = auto()
    COMPRESSED = auto()
    SCATTERED = auto()
    CONTRACTED = auto()
    REPEATED = auto()


class Value:
    __slots__ = ("args", "detail", "dtype", "name", "op", "origin", "over")

    def __init__(self, op: str, dtype: DType, over: Role, detail: Hashable, args: tuple[Value, ...]) -> None:
        self.op = op
        self.dtype = dtype
        self.over = over
        self.detail = detail
        self.args = args
        self.name = ""  # the spec's, or one that says what it is
        self.origin: Origin | None = None

    def named(self: _Value, name: str) -> _Value:
        """The first name stands."""
        self.name = self.name or name
        return self


class Constant(Value):
    """A number that the host computes."""

    __slots__ = ()
    detail: Host


class Measure(Value):
    """A number that the kernel's scalar unit has, such as the length of the tile's rows."""

    __slots__ = ()
    detail: Expr


class Load(Value):
    """Elements of a tensor. It is a gather if it has operands: an int32 for each of the access's indices."""

    __slots__ = ()
    detail: Access


class Position(Value):
    """Each element's own offset in a view."""

    __slots__ = ()
    detail: View


class Apply(Value):
    """An elementwise `op` of the graph. The detail says whether a `cast` is stated, or an `fmod` precise."""

    __slots__ = ()
    detail: bool


class Choice(Value):
    """The first operand if the host's condition holds, and otherwise the second."""

    __slots__ = ()
    detail: Host


class Reduce(Value):
    """One value for each row of a tile, from that tile alone."""

    __slots__ = ()
    detail: Reduction


class Spread(Value):
    """Each row's value, for every element of the row."""

    __slots__ = ()


class Scanned(Value):
    """Each element, combined with all that come before it in its row."""

    __slots__ = ()
    detail: Reduction


class Sorting(NamedTuple):
    order: Order
    kept: Host  # of each row


class Sorted(Value):
    """The first of each row in order or, if the op is `argsort`, where they were. Only constants meet it."""

    __slots__ = ()
    detail: Sorting


class Compressed(Value):
    """The elements where the second operand is true, one after the other. Only ever stored."""

    __slots__ = ()


class Scattered(Value):
    """Values and their indices. Only ever stored, in place of what is there or combined with it."""

    __slots__ = ()
    detail: Reduction | None


class Held(Value):
    """What a buffer that lasts from tile to tile holds at the moment. The detail tells such buffers apart."""

    __slots__ = ()


_Value = TypeVar("_Value", bound=Value)


class Values:
    """Makes values. Each new one gets the place in the formula that `origin` has at the time."""

    def __init__(self, nodes: Nodes) -> None:
        self.nodes = nodes
        self.origin: Origin | None = None
        self._made: dict[Hashable, Value] = {}

    def make(
        self, kind: type[_Value], dtype: DType, over: Role, detail: Hashable = None, *args: Value, op: str = ""
    ) -> _Value:
        op = op or kind.__name__.lower()
        key = (op, dtype.name, over, detail, args)
        if (value := self._made.get(key)) is None:
            value = self._made[key] = kind(op, dtype, over, detail, args)
        value.origin = value.origin or self.origin
        assert isinstance(value, kind)
        return value

    def constant(self, number: Host | float, dtype: DType = FLOAT32) -> Constant:
        return self.make(Constant, dtype, Role.NONE, tensors.scalar(self.nodes, number, dtype).hosts[0])

    def apply(self, op: str, dtype: DType, *args: Value, detail: Hashable = False) -> Value:
        """Once for each row, unless an operand varies along the rows."""
        over = Role.NONE
        for arg in args:
            over |= arg.over
        if Role.FOLDED in over:
            args = tuple(map(self.spread, args))
        return self.make(Choice if op == "choice" else Apply, dtype, over, detail, *args, op=op)

    def cast(self, x: Value, dtype: DType) -> Value:
        return x if x.dtype == dtype else self.make(Apply, dtype, x.over, True, x, op="cast")

    def reduce(self, reduction: Reduction, x: Value) -> Value:
        """Only floats have instructions that reduce a row, and they hold the sum of a tile of bytes exactly."""
        if reduction == "sum" and x.op == "cast" and x.dtype == INT32 and x.args[0].dtype.size == 1:
            return self.cast(self.reduce(reduction, self.cast(x.args[0], FLOAT32)), INT32)
        return self.make(Reduce, x.dtype, Role.PARALLEL, reduction, self.spread(x))

    def spread(self, x: Value) -> Value:
        """`x` for every element of a tile that is folded. Only words of 4 bytes or more are spread."""
        if x.over != Role.PARALLEL:
            return x
        if x.op == "cast" and x.args[0].dtype.size == 4 and x.dtype.size < 4:
            return self.cast(self.spread(x.args[0]), x.dtype)
        wide = x if x.dtype.size >= 4 else self.cast(x, FLOAT32)
        return self.cast(self.make(Spread, wide.dtype, Role.PARALLEL | Role.FOLDED, None, wide), x.dtype)

    def rebuilt(
        self, roots: Iterable[Value], replace: Callable[[Value, Sequence[Value]], Value | None]
    ) -> dict[Value, Value]:
        """What becomes of every value below `roots`. `replace` gets each with its new operands, and may decline."""
        new: dict[Value, Value] = {}
        for value in below(roots):
            args = tuple(new[arg] for arg in value.args)
            self.origin = value.origin
            if (result := replace(value, args)) is None:
                over = value.over
                for arg in args if isinstance(value, (Apply, Choice)) else ():
                    over |= arg.over
                result = self.make(type(value), value.dtype, over, value.detail, *args, op=value.op)
            new[value] = result.named(value.name)
        return new


def below(roots: Iterable[Value], stop: Callable[[Value], bool] | None = None) -> Iterator[Value]:
    """Every value that `roots` need, once, operands first. It does not look below those that `stop` accepts."""
    return walk(roots, lambda value: () if stop(value) else value.args) if stop else walk(roots)
