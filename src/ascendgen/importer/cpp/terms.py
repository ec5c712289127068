"""Compile-time expressions over an entry's template parameters and dtypes.

What we cannot read is `UNKNOWN`, and evaluates to None: a condition then may or may not hold.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ascendgen.base.dtypes import DType

Value = int | DType


class Constant(NamedTuple):
    value: Value


class Variable(NamedTuple):
    name: str


class Operation(NamedTuple):
    operator: str
    operands: tuple[Term, ...] = ()


Term = Constant | Variable | Operation
UNKNOWN = Operation("unknown")
KEY = Variable("TILING_KEY_VAR")


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda left, right: left - right * _quotient(left, right),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda left, right: left << min(right, 64),
    ">>": operator.rshift,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "!": operator.not_,
}
_ON_TYPES: dict[str, Callable[..., Any]] = {
    "is_same": operator.eq,
    "sizeof": operator.attrgetter("size"),
    "dtype_number": operator.attrgetter("number"),
}


def evaluate(term: Term, values: Mapping[str, Value]) -> Value | None:
    if isinstance(term, Constant):
        return term.value
    if isinstance(term, Variable):
        return values.get(term.name)
    operands = [evaluate(operand, values) for operand in term.operands]
    if term.operator in ("&&", "||"):
        decisive = term.operator == "||"
        if any(operand is not None and bool(operand) == decisive for operand in operands):
            return decisive
        return None if None in operands else not decisive
    if term.operator == "?:":
        return None if operands[0] is None else operands[1 if operands[0] else 2]
    table, kind = (_ON_TYPES, DType) if term.operator in _ON_TYPES else (ARITHMETIC, int)
    if term.operator not in table or not all(isinstance(operand, kind) for operand in operands):
        return None
    try:
        return int(table[term.operator](*operands))
    except (ZeroDivisionError, ValueError):
        return None


def variables(term: Term) -> set[str]:
    if isinstance(term, Operation):
        return set().union(*map(variables, term.operands))
    return {term.name} if isinstance(term, Variable) else set()


def is_known(term: Term) -> bool:
    return not isinstance(term, Operation) or (term != UNKNOWN and all(map(is_known, term.operands)))
