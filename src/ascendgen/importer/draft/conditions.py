"""Spells a C++ condition as the `when` of a rule."""

from __future__ import annotations

from collections.abc import Mapping

from ascendgen.base.dtypes import DTYPES, DType
from ascendgen.importer.cpp.terms import ARITHMETIC, Constant, Operation, Term, Variable, variables

_BOOLEAN = {"||": ("or", 1), "&&": ("and", 2)}
_NOT, _COMPARISON, _SUM, _ATOM = 3, 4, 5, 6
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_DTYPES_BY_NUMBER = {dtype.number: dtype for dtype in DTYPES.values()}


class _Unspellable(Exception):
    pass


class Speller:
    def __init__(self, names: Mapping[str, str], value_names: Mapping[str, Mapping[int, str]]) -> None:
        """`names` has the spec's name for each variable that a `when` may test, and `value_names` for its values."""
        self._names = names
        self._value_names = value_names

    def spell(self, condition: Term) -> str | None:
        try:
            return self._spell(_simplified(condition), 0) if variables(condition) else None
        except _Unspellable:
            return None

    def _spell(self, term: Term, outer: int) -> str:
        text, binding = self._parts(term)
        return text if binding > outer else f"({text})"

    def _parts(self, term: Term) -> tuple[str, int]:
        """The text, and how tightly it binds."""
        if isinstance(term, Variable) and term.name in self._names:
            return self._names[term.name], _ATOM
        if isinstance(term, Constant) and (isinstance(term.value, DType) or term.value >= 0):
            return str(term.value), _ATOM
        if not isinstance(term, Operation):
            raise _Unspellable
        symbol, operands = term
        if symbol == "||" and (subject := _common_subject(operands)):
            values = ", ".join(
                self._value(subject, each.operands[1]) for each in operands if isinstance(each, Operation)
            )
            return f"{self._spell(subject, _COMPARISON)} in ({values})", _COMPARISON
        if symbol in _BOOLEAN:
            word, binding = _BOOLEAN[symbol]
            return f" {word} ".join(self._spell(operand, _BOOLEAN["&&"][1]) for operand in operands), binding
        if symbol == "!":
            return f"not {self._spell(operands[0], _COMPARISON)}", _NOT
        if symbol == "sizeof" and isinstance(operands[0], Variable):
            return f"{self._spell(operands[0], _SUM).removesuffix('.dtype')}.itemsize", _ATOM
        if symbol in _COMPARISONS:
            return f"{self._spell(operands[0], _COMPARISON)} {symbol} {self._value(*operands)}", _COMPARISON
        if symbol in ARITHMETIC:
            return f" {symbol.replace('/', '//')} ".join(self._spell(operand, _SUM) for operand in operands), _SUM
        raise _Unspellable

    def _value(self, subject: Term, value: Term) -> str:
        if isinstance(subject, Variable) and isinstance(value, Constant) and isinstance(value.value, int):
            return self._value_names.get(subject.name, {}).get(value.value) or self._spell(value, _COMPARISON)
        return self._spell(value, _COMPARISON)


def _common_subject(operands: tuple[Term, ...]) -> Term | None:
    """The `x` of `x == 1 || x == 2`."""
    tests = [each.operands for each in operands if isinstance(each, Operation) and each.operator == "=="]
    is_list = len(tests) == len(operands) and len({subject for subject, _ in tests}) == 1
    return tests[0][0] if is_list else None


def _simplified(term: Term) -> Term:
    """Flattens `&&` and `||`, and turns the C++ tests on types into comparisons."""
    if not isinstance(term, Operation):
        return term
    symbol, operands = term.operator, tuple(map(_simplified, term.operands))
    if symbol in _BOOLEAN:
        nested = (
            each.operands if isinstance(each, Operation) and each.operator == symbol else (each,) for each in operands
        )
        operands = tuple(operand for group in nested for operand in group)
        return Operation(symbol, operands) if len(operands) > 1 else operands[0]
    match (symbol, *operands):
        case ("sizeof", Constant(DType() as dtype)):
            return Constant(dtype.size)
        case ("!", Operation("==", compared)):
            return Operation("!=", compared)
        case ("==" | "!=", Operation("dtype_number", (subject,)), Constant(int(number))) if number in _DTYPES_BY_NUMBER:
            return Operation(symbol, (subject, Constant(_DTYPES_BY_NUMBER[number])))
        case ("is_same" | "==" | "!=", *_):
            pair = operands[::-1] if isinstance(operands[0], Constant) else operands
            return Operation("==" if symbol == "is_same" else symbol, pair)
    return Operation(symbol, operands)
