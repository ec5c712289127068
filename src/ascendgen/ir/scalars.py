"""What a kernel's scalar unit computes."""

from __future__ import annotations

from typing import Literal, NamedTuple, Union

from ascendgen.base.dtypes import DType


class Variable(NamedTuple):
    name: str
    is_pointer: bool = False


class Part(NamedTuple):
    """A field of a struct, or of what a pointer points to."""

    owner: Expr
    name: str


class Arithmetic(NamedTuple):
    op: Literal["add", "multiply", "divide", "negative", "not", "less", "equal", "and", "or", "item", "address"]
    operands: tuple[Expr, ...]


class Converted(NamedTuple):
    dtype: DType
    operand: Expr


class IsDType(NamedTuple):
    """Known when the class is instantiated."""

    variable: str
    dtype: DType


class IsChip(NamedTuple):
    """Known when the file is compiled."""

    npu_arch: int


class IsCore(NamedTuple):
    """A mixed kernel is compiled once for each kind of core."""

    kind: Literal["AIC", "AIV"]


Expr = Union[int, Variable, Part, Arithmetic, Converted, IsDType, IsChip, IsCore]  # noqa: UP007


def address(of: Expr) -> Expr:
    return Arithmetic("address", (of,))


def joined(op: Literal["and", "or"], operands: list[Expr]) -> Expr:
    return operands[0] if len(operands) == 1 else Arithmetic(op, tuple(operands))
