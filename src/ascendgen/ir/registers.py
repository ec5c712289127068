"""A vector function of the 950: loops over registers, which a kernel starts as one job of the vector pipe.

Every element takes a lane of 32 bits, whatever its type, so one mask serves all the values of a loop.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, Union

from ascendgen.ir.buffers import Scalar

# The function's own variables.
OWN_NAMES = ("count", "steps", "step", "rows", "row", "length", "pitch", "left", "mask", "all")


class Register(NamedTuple):
    """A mask has no `ctype`. `view` is another type of the same width that it is read or written as."""

    name: str
    ctype: str
    view: str = ""


class Parameter(NamedTuple):
    """A pointer has a value for each element or for each row. A scalar has one."""

    name: str
    ctype: str
    each: Literal["element", "row", ""] = ""


class RegisterOp(NamedTuple):
    """One instruction, by the name of its `Instr`, or one of these. It works on all lanes outside a loop of steps.

    | op | does |
    |---|---|
    | `Load`, `Store` | converts where the register is float and memory is not. A row's value fills a register |
    | `Total` | combines an operand into `dst`, lane by lane, by `mode`. `Reduce` then combines the lanes |
    | `Merge` | is `Total` for an operand that is not 0 in the lanes past the row's end |
    """

    op: str
    dst: Register | Parameter
    sources: tuple[Register | Parameter | Scalar, ...]
    mode: str = ""
    note: str = ""  # the formula's statement, where it starts here


class Fence(NamedTuple):
    """Later accesses to memory of the second kind wait for earlier ones of the first."""

    earlier: Literal["LOAD", "STORE"]
    later: Literal["LOAD", "STORE"]


class RegisterLoop(NamedTuple):
    """Over the rows of a tile, or in steps of one register along a row or along the whole tile."""

    over: Literal["rows", "steps"]
    body: tuple[RegisterStatement, ...]


RegisterStatement = Union[RegisterOp, Fence, RegisterLoop]  # noqa: UP007


class VectorFunction(NamedTuple):
    wishes: tuple[str, ...]  # for its name
    by_rows: bool
    types: tuple[str, ...]  # dtype variables
    parameters: tuple[Parameter, ...]
    body: tuple[RegisterStatement, ...]


def register_ops(body: Iterable[RegisterStatement]) -> Iterator[RegisterOp]:
    for statement in body:
        if isinstance(statement, RegisterLoop):
            yield from register_ops(statement.body)
        elif isinstance(statement, RegisterOp):
            yield statement
