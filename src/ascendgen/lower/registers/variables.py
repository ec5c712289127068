"""Giving the values of a vector function their variables. A name is used again once its value is dead."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from ascendgen.ir.registers import Register, RegisterLoop, RegisterOp, RegisterStatement, register_ops
from ascendgen.ir.symbols import Symbols, camel

_Operand = TypeVar("_Operand")


class Wish(NamedTuple):
    name: str
    named: bool  # the name says what the value is, and not only what made it
    statement: str


def with_variables(
    body: Sequence[RegisterStatement], wishes: Mapping[str, Wish], symbols: Symbols
) -> tuple[RegisterStatement, ...]:
    ops = list(register_ops(body))
    first: dict[str, int] = {}
    last: dict[str, float] = {}
    _find_lives(body, 0, first, last)
    wished = dict(wishes)
    # A chain of steps stays in the variable of its last.
    for place, op in reversed(list(enumerate(ops))):
        if isinstance(op.dst, Register):
            heir = wished[op.dst.name]
            for source in _registers(op.sources):
                own = wished[source.name]
                is_alike = (source.ctype, own.statement) == (op.dst.ctype, heir.statement)
                if last[source.name] == place and is_alike and not own.named:
                    wished[source.name] = heir
                    break
    variables: dict[str, str] = {}
    by_wish: dict[tuple[str, str], list[str]] = {}
    needed_until: dict[str, float] = {}
    for place, op in enumerate(ops):
        if isinstance(op.dst, Register) and op.dst.name not in variables:
            name, _, statement = wished[op.dst.name]
            known = by_wish.setdefault((name, op.dst.ctype), [])
            variable = next((each for each in known if needed_until[each] <= place), None)
            if variable is None:
                target = statement.partition("=")[0].strip()
                is_part = target.isidentifier() and camel(target) != camel(name)
                known.append(variable := symbols.fresh(name, camel(target if is_part else "new", name)))
            variables[op.dst.name], needed_until[variable] = variable, last[op.dst.name]
    return _renamed(body, variables)


def _registers(operands: Sequence[object]) -> list[Register]:
    return [each for each in operands if isinstance(each, Register)]


def _find_lives(body: Sequence[RegisterStatement], place: int, first: dict[str, int], last: dict[str, float]) -> int:
    """Returns the place after `body`. A value that a loop takes from outside lasts beyond the loop's last step."""
    for statement in body:
        if isinstance(statement, RegisterLoop):
            start, place = place, _find_lives(statement.body, place, first, last)
            last.update({name: place - 0.5 for name in last if first[name] < start <= last[name]})
        elif isinstance(statement, RegisterOp):
            for register in _registers([statement.dst, *statement.sources]):
                first.setdefault(register.name, place)
                last[register.name] = place
            place += 1
    return place


def _renamed(body: Sequence[RegisterStatement], variables: Mapping[str, str]) -> tuple[RegisterStatement, ...]:
    def operand(each: _Operand) -> _Operand | Register:
        return each._replace(name=variables[each.name]) if isinstance(each, Register) else each

    def renamed(statement: RegisterStatement) -> RegisterStatement:
        if isinstance(statement, RegisterLoop):
            return statement._replace(body=_renamed(statement.body, variables))
        if isinstance(statement, RegisterOp):
            return statement._replace(dst=operand(statement.dst), sources=tuple(map(operand, statement.sources)))
        return statement

    return tuple(map(renamed, body))
