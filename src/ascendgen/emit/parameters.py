"""Template parameters in C++: the names of their values, and tests on them. The entry and the host share these."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ascendgen.emit import cpp
from ascendgen.spec.model import Group, Param, Spec
from ascendgen.variants.conditions import Term
from ascendgen.variants.keys import template_type

_Product = tuple[frozenset[int], ...]  # the numbers of each parameter

_SHORTEST_RANGE = 3
_PRECEDENCE = {"||": 1, "&&": 2, "==": 3, "!=": 3, "<": 3, "<=": 3, ">": 3, ">=": 3, "+": 5, "-": 5, "*": 6, "/": 6}
_PRECEDENCE |= {"%": 6}
_GIVE_BOOL = ("||", "&&", "!", "==", "!=", "<", "<=", ">", ">=")


class Constant(NamedTuple):
    name: str
    ctype: str
    number: str


def key_param(spec: Spec) -> Param | None:
    """The parameter of an untemplated entry, which tests its keys with `TILING_KEY_IS`."""
    return next((param for param in spec.params.values() if param.kind == "key"), None)


def runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """`numbers` as inclusive ranges, in the order given."""
    found: list[tuple[int, int]] = []
    for number in numbers:
        if found and number == found[-1][1] + 1:
            found[-1] = (found[-1][0], number)
        else:
            found.append((number, number))
    return found


def _merged(products: list[_Product]) -> list[_Product]:
    """Joins the products that differ in one parameter only."""
    for place in reversed(range(len(products[0]))):
        joined: dict[tuple[_Product, _Product], set[int]] = {}
        for product in products:
            joined.setdefault((product[:place], product[place + 1 :]), set()).update(product[place])
        products = [(*before, frozenset(numbers), *after) for (before, after), numbers in joined.items()]
    return products


def _all_of(alternatives: Sequence[Sequence[str]]) -> str:
    needed = [each for each in alternatives if each]
    if len(needed) == 1:
        return " || ".join(needed[0])
    return " && ".join(each[0] if len(each) == 1 else f"({' || '.join(each)})" for each in needed) or "true"


class Parameters:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._prefix = "" if spec.entry.macros else f"{spec.namespace}::"
        self._names = {p.name: {value.number: value.name for value in p.values} for p in spec.params.values()}
        self.constants: dict[str, list[Constant]] = {}  # by parameter
        self._declared: set[str] = set()
        for param in spec.params.values():
            if spec.entry.borrows_key_header or param.native or param.kind == "kernel_type":
                continue
            ctype = template_type(param)
            for value in param.values:
                if value.name and value.name not in self._declared:
                    self._declared.add(value.name)
                    constant = Constant(value.name, ctype, cpp.unsigned(value.number))
                    self.constants.setdefault(param.name, []).append(constant)

    @property
    def has_header(self) -> bool:
        """An untemplated entry declares no key, and needs the header only for its constants."""
        entry = self._spec.entry
        if entry.borrows_key_header or entry.key_preamble:
            return True
        return bool(self.constants and not entry.macros) if key_param(self._spec) else bool(self._spec.params)

    def mentions_constants(self, names: set[str]) -> bool:
        return not self._declared.isdisjoint(names)

    def value(self, param: Param, number: int) -> str:
        if param.kind == "bool":
            return "true" if number else "false"
        return self._constant(self._names[param.name][number], number)

    def _constant(self, name: str | None, number: int) -> str:
        if name in self._declared and self.has_header:
            return f"{self._prefix}{name}"
        return f"{cpp.unsigned(number)} /* {name} */" if name else cpp.unsigned(number)

    def among(self, param: Param, variable: str, numbers: Sequence[int]) -> list[str]:
        """Alternatives, one of which holds if `variable` is among `numbers`, which rise."""
        if param.kind == "bool":
            return [variable if number else f"!{variable}" for number in numbers]
        tests = []
        for low, high in runs(numbers):
            if high - low + 1 < _SHORTEST_RANGE or self._names[param.name][low]:
                tests += [f"{variable} == {self.value(param, number)}" for number in range(low, high + 1)]
            else:
                tests.append(f"({variable} >= {low} && {variable} <= {high})" if low else f"{variable} <= {high}")
        return tests

    def in_groups(self, groups: Iterable[Group], among: Callable[[Param, Sequence[int]], list[str]]) -> list[str]:
        """Tests, one of which holds for each key of `groups`. `among` gives nothing where no test is needed."""
        params = list(self._spec.params.values())
        products = _merged([tuple(frozenset(group.numbers(param)) for param in params) for group in groups])
        tests = (_all_of(list(map(among, params, map(sorted, product)))) for product in products)
        return list(dict.fromkeys(tests))

    def condition(self, term: Term) -> str:
        """A rule's `when`, for `if constexpr`, which may not narrow a number to a bool."""
        is_flag = term.op == "param" and self._spec.params[term.name].kind == "bool"
        if is_flag or term.op in _GIVE_BOOL:
            return self._term(term)
        return f"({self._term(term)}) != 0" if term.args else f"{self._term(term)} != 0"

    def _term(self, term: Term) -> str:
        if term.op in ("param", "variable", "dtype"):
            return term.name
        if term.op in ("number", "constant"):
            number = term.evaluate({})
            return str(number).lower() if isinstance(number, bool) else self._constant(term.name or None, number)
        if term.op == "sizeof":
            return f"sizeof({term.args[0].name})"
        if term.args[0].is_dtype:
            return f"{'!' if term.op == '!=' else ''}std::is_same_v<{term.args[0].name}, {term.args[1].name}>"
        operands = [self._operand(term, place, operand) for place, operand in enumerate(term.args)]
        return f"!{operands[0]}" if term.op == "!" else f" {term.op} ".join(operands)

    def _operand(self, parent: Term, place: int, term: Term) -> str:
        """With brackets wherever C++ needs them, or a compiler would suggest them."""
        text = self._term(term)
        if not term.args or term.op == "sizeof" or (term.args[0].is_dtype and parent.op in ("&&", "||")):
            return text
        if term.op == "!":
            return text if parent.op in ("&&", "||") else f"({text})"
        inner, outer = _PRECEDENCE.get(term.op, 0), _PRECEDENCE.get(parent.op, 9)
        chains = inner == outer and (term.op in ("&&", "||") or (place == 0 and inner > _PRECEDENCE["=="]))
        return text if chains or (inner > outer and term.op != "&&") else f"({text})"
