"""The `when` of a dispatch rule: the part of the expression language that `if constexpr` can test."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ascendgen.base.dtypes import DType, find_dtype
from ascendgen.base.errors import SpecError
from ascendgen.base.source import Source
from ascendgen.formula.syntax import parse_expression
from ascendgen.spec.model import Spec

Setting = Mapping[str, int | DType]  # a number for each parameter, and a dtype for each dtype variable

_INT_MAX = 2**31 - 1
_ARITHMETIC: dict[type[ast.AST], tuple[str, Callable[[int, int], int]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.FloorDiv: ("/", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.LShift: ("<<", lambda value, by: value << by if by < 32 else -1),
    ast.RShift: (">>", lambda value, by: value >> by if by < 32 else -1),
}
_COMPARISONS: dict[type[ast.AST], tuple[str, Callable[[Any, Any], bool]]] = {
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Is: ("==", operator.eq),
    ast.IsNot: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
}
_ALLOWED = (
    "a `when` compares parameters, their values, dtype variables and dtypes; use `choose` for shapes and attributes"
)


class Term(NamedTuple):
    """`op` is a C++ operator over `args`, `sizeof`, or a leaf: `param`, `variable`, `number`, `constant`, `dtype`."""

    op: str
    evaluate: Callable[[Setting], Any]
    args: tuple[Term, ...] = ()
    name: str = ""

    @property
    def is_dtype(self) -> bool:
        return self.op in ("variable", "dtype")


class Condition(NamedTuple):
    term: Term
    variables: frozenset[str]  # the dtype variables that it reads

    @property
    def demand(self) -> tuple[str, int] | None:
        """The parameter and number of a condition that starts with `PARAM == VALUE`, and holds for no other."""
        first = self.term.args[0] if self.term.op == "&&" else self.term
        if first.op == "==" and first.args[0].op == "param" and first.args[1].op in ("number", "constant"):
            return first.args[0].name, first.args[1].evaluate({})
        return None


def _leaf(op: str, value: int | DType, name: str = "") -> Term:
    return Term(op, lambda _: value, name=name)


def _join(op: str, terms: list[Term]) -> Term:
    if len(terms) == 1:
        return terms[0]
    combine, tests = all if op == "&&" else any, [term.evaluate for term in terms]
    return Term(op, lambda setting: combine(test(setting) for test in tests), tuple(terms))


class Conditions:
    """Reads the conditions of one spec."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._constants = {value.name: value.number for param in spec.params.values() for value in param.values}

    def read(self, source: Source) -> Condition:
        self._expression = parse_expression(source)
        self._variables: set[str] = set()
        return Condition(self._number(self._expression.tree), frozenset(self._variables))

    def _refuse(self, node: ast.expr, message: str, hint: str = _ALLOWED) -> SpecError:
        return SpecError.at(self._expression.locate(node), f"`{self._expression.quote(node)}` {message}", hint)

    def _number(self, node: ast.expr) -> Term:
        term = self._term(node)
        if term.is_dtype:
            raise self._refuse(node, "is a dtype, where a number or a condition is needed", "compare it with `==`")
        return term

    def _term(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(value=int(number)) if number < 2**64:
                return _leaf("number", number)
            case ast.Name(id=name) | ast.Constant(value=str(name)) | ast.Attribute(value=ast.Name(id="np"), attr=name):
                return self._name(node, name)
            case ast.Attribute(value=ast.Name(id=name), attr="itemsize" | "dtype" as member):
                tensor = self._spec.inputs.get(name) or self._spec.outputs.get(name)
                dtype = self._name(node, str(tensor.dtype) if tensor else name)
                if dtype.is_dtype:
                    size = Term("sizeof", lambda setting: dtype.evaluate(setting).size, (dtype,))
                    return size if member == "itemsize" else dtype
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                inner = self._number(operand)
                return Term("!", lambda setting: not inner.evaluate(setting), (inner,))
            case ast.BoolOp(op=op, values=values):
                return _join("&&" if isinstance(op, ast.And) else "||", [self._number(value) for value in values])
            case ast.Compare(left=left, ops=ops, comparators=rights):
                pairs = zip([left, *rights], ops, rights, strict=False)
                return _join("&&", [self._comparison(*pair) for pair in pairs])
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                return self._arithmetic(node)
        raise self._refuse(node, "cannot be tested when the kernel is compiled")

    def _name(self, node: ast.expr, name: str) -> Term:
        param = self._spec.params.get(name)
        if name in self._spec.dtypes or (param and param.kind == "datatype"):
            return self._variable(name)
        if param:
            return Term("param", operator.itemgetter(name), name=name)
        if name in self._constants:
            return _leaf("constant", self._constants[name], name)
        if name in ("true", "false"):
            return _leaf("number", name == "true")
        if dtype := find_dtype(name):
            return _leaf("dtype", dtype, dtype.ctype)
        raise self._refuse(node, "is not a parameter, one of its values, a dtype variable or a dtype")

    def _variable(self, name: str) -> Term:
        self._variables.add(name)
        return Term("variable", operator.itemgetter(name), name=name)

    def _comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Term:
        if isinstance(op, ast.In | ast.NotIn):
            if not isinstance(right, ast.Tuple | ast.List) or not right.elts:
                raise self._refuse(right, "is not a list of values", "write them out, as in `MODE in (1, 2)`")
            joiner, each = ("||", ast.Eq()) if isinstance(op, ast.In) else ("&&", ast.NotEq())
            return _join(joiner, [self._comparison(left, each, item) for item in right.elts])
        symbol, compare = _COMPARISONS[type(op)]
        first, second = self._term(left), self._term(right)
        if first.is_dtype or second.is_dtype:
            if symbol not in ("==", "!="):
                raise self._refuse(left, "is ordered against a dtype", "dtypes take `==`, `!=` and `in`")
            first, second = self._dtype(left, first), self._dtype(right, second)
        one, other = first.evaluate, second.evaluate
        return Term(symbol, lambda setting: compare(one(setting), other(setting)), (first, second))

    def _dtype(self, node: ast.expr, term: Term) -> Term:
        """A parameter with `of` compares with dtypes as its variable does."""
        if term.op == "param" and (variable := self._spec.params[term.name].of):
            return self._variable(variable)
        if not term.is_dtype:
            raise self._refuse(node, "is a number, and is compared with a dtype", "name a dtype, such as `float16`")
        return term

    def _arithmetic(self, node: ast.BinOp) -> Term:
        symbol, apply = _ARITHMETIC[type(node.op)]
        left, right = self._number(node.left), self._number(node.right)
        position, text = self._expression.locate(node), self._expression.quote(node)

        def evaluate(setting: Setting) -> int:
            one, other = left.evaluate(setting), right.evaluate(setting)
            result = -1 if symbol in "/%" and not other else apply(one, other)
            if not 0 <= result <= max(_INT_MAX, one, other):
                message = f"`{text}` has no value in C++'s unsigned arithmetic when its operands are {one} and {other}"
                raise SpecError.at(position, message, "keep every step of a `when` from 0 to 2**31 - 1")
            return result

        return Term(symbol, evaluate, (left, right))
