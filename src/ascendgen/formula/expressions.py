"""Evaluates the syntax of an expression to graph nodes."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from functools import reduce as fold
from typing import Any

from ascendgen.base.dtypes import DTYPES, find_dtype
from ascendgen.base.errors import SpecError
from ascendgen.base.naming import closest
from ascendgen.formula import functions, host, shapes, tensors
from ascendgen.formula.graph import FormulaError, Host, Nodes, Origin, Tensor
from ascendgen.formula.names import Names
from ascendgen.formula.syntax import Parsed
from ascendgen.formula.values import (
    Definition,
    Described,
    Value,
    Variables,
    as_host,
    as_literal,
    as_tensor,
    as_tuple,
    choose,
    describe,
    members,
)

MAX_STEPS = 50_000

_MODULES = ("np", "numpy", "math")
_CONSTANTS = {"inf": math.inf, "nan": math.nan, "pi": math.pi, "newaxis": None}
_SOC_FIGURES = ("cores", "ub_bytes")
_TENSOR_PROPERTIES = ("shape", "size", "ndim", "dtype", "itemsize")
_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "remainder",
    ast.Pow: "power",
    ast.BitAnd: "bitwise_and",
    ast.BitOr: "bitwise_or",
    ast.BitXor: "bitwise_xor",
    ast.LShift: "left_shift",
    ast.RShift: "right_shift",
    ast.USub: "negative",
    ast.Invert: "invert",
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
}


class AlreadyReported(Exception):
    """A variable was read whose assignment has a finding of its own."""


class Expressions:
    """`decisions` settles host conditions in advance. Errors are raised as SpecError."""

    def __init__(self, parsed: Parsed, names: Names, decisions: Mapping[Host, bool] | None = None) -> None:
        self.parsed = parsed
        self.names = names
        self.nodes: Nodes = names.nodes
        self.frames: list[Variables] = [{}]
        self.statement = parsed.text
        self._decisions = dict(decisions or {})
        self.assumptions: list[tuple[Host, bool]] = []  # the arms around the current place, innermost first
        self._steps = 0

    @property
    def exhausted(self) -> bool:
        return self._steps > MAX_STEPS

    def value(self, tree: ast.expr) -> Value:
        self._steps += 1
        try:
            if self.exhausted:
                raise FormulaError(f"this formula expands to more than {MAX_STEPS:,} operations", "simplify it")
            result: Value = getattr(self, f"_{type(tree).__name__.lower()}")(tree)
        except FormulaError as error:
            raise self.located(error, tree) from None
        self.note_origin(result, tree)
        return result

    def located(self, error: FormulaError, tree: ast.expr | ast.stmt) -> SpecError:
        return SpecError.at(self.parsed.locate(tree), error.message, error.hint)

    def note_origin(self, value: Value, tree: ast.expr | ast.stmt) -> None:
        origins = self.nodes.origins
        origin = Origin(partial(self.parsed.locate, tree), self.statement)
        pending = [value]
        while pending:
            node = pending.pop()
            if isinstance(node, tuple):
                pending += node
            elif isinstance(node, (Host, Tensor)) and node not in origins:
                origins[node] = origin
                pending += (*node.args, *node.hosts, node.shape) if isinstance(node, Tensor) else node.args

    def condition(self, tree: ast.expr) -> Host:
        """The truth of `tree`; a constant if it is known or decided."""
        try:
            return self._decided(host.truth(self.nodes, as_host(self.nodes, self.value(tree))))
        except FormulaError as error:
            raise self.located(error, tree) from None

    def _decided(self, condition: Host) -> Host:
        if condition.op == "not" and condition.args[0] in self._decisions:
            return host.const(self.nodes, not self._decisions[condition.args[0]])
        return host.const(self.nodes, self._decisions.get(condition, condition))

    @contextmanager
    def assuming(self, condition: Host, holds: bool) -> Iterator[None]:
        before = self._decisions
        settled = {condition.args[0]: not holds} if condition.op == "not" else {condition: holds}
        self._decisions = before | settled
        self.assumptions.insert(0, (condition, holds))
        try:
            yield
        finally:
            del self.assumptions[0]
            self._decisions = before

    def either(self, condition: Host, if_true: Callable[[], Value], if_false: Callable[[], Value]) -> Value:
        if (known := host.constant(condition)) is not host.UNKNOWN:
            return if_true() if known else if_false()
        with self.assuming(condition, True):
            a = if_true()
        with self.assuming(condition, False):
            b = if_false()
        return choose(self.nodes, condition, a, b)

    def inline(self, definition: Definition, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        raise NotImplementedError("only a formula can define a function")

    def variable(self, name: str) -> Value | None:
        for frame in reversed(self.frames):
            if name in frame:
                held = frame[name]
                if held is None or isinstance(held, FormulaError):
                    raise held or AlreadyReported
                return held
        return self.names.find(name)

    def _constant(self, tree: ast.Constant) -> Value:
        if tree.value is ...:
            raise FormulaError("`...` can only stand in a subscript")
        return host.const(self.nodes, tree.value)

    def _name(self, tree: ast.Name) -> Value:
        found = self.variable(tree.id)
        if found is None and tree.id in self.names.scope.outputs:
            raise FormulaError(f"the output `{tree.id}` has no value here", "use the inputs, or assign it first")
        return self._builtin(tree.id) if found is None else found

    def _builtin(self, name: str) -> Value:
        if name in _CONSTANTS:
            return host.const(self.nodes, _CONSTANTS[name])
        if dtype := find_dtype(name.removesuffix("_")):
            return host.const(self.nodes, dtype)
        if name in ("true", "false"):
            return host.const(self.nodes, name == "true")
        known = [*(name for frame in self.frames for name in frame), *self.names.visible(), *_CONSTANTS, *DTYPES]
        fallback = f"call it: `{name}(...)`" if name in functions.FUNCTIONS else "declare it, or assign it before this"
        raise FormulaError(f"unknown name `{name}`", _suggestion(name, known) or fallback)

    def _is_prefix(self, tree: ast.expr, prefixes: Sequence[str]) -> bool:
        return isinstance(tree, ast.Name) and tree.id in prefixes and self.variable(tree.id) is None

    def _attribute(self, tree: ast.Attribute) -> Value:
        nodes, name = self.nodes, tree.attr
        if self._is_prefix(tree.value, _MODULES):
            return self._builtin(name)
        if self._is_prefix(tree.value, ["soc"]):
            if name not in _SOC_FIGURES:
                raise FormulaError(f"unknown name `soc.{name}`", "there are `soc.cores` and `soc.ub_bytes`")
            return nodes.host("soc", "int", value=name)
        owner = self.value(tree.value)
        if isinstance(owner, Host) and owner.type == "dtype" and name == "itemsize":
            return host.build(nodes, "itemsize", "int", owner)
        if not isinstance(owner, (Tensor, Described)) or name not in _TENSOR_PROPERTIES:
            hint = "a tensor has " + ", ".join(f"`.{each}`" for each in _TENSOR_PROPERTIES)
            raise FormulaError(f"{describe(owner)} has no `.{name}`", hint)
        if name in ("dtype", "itemsize"):
            dtype = host.const(nodes, owner.dtype)
            return dtype if name == "dtype" else host.build(nodes, "itemsize", "int", dtype)
        if name == "shape":
            return owner.shape
        return shapes.size(nodes, owner.shape) if name == "size" else shapes.rank(nodes, owner.shape)

    def _call(self, tree: ast.Call) -> Value:
        callee, args = tree.func, []
        if isinstance(callee, ast.Name):
            name = callee.id
        elif isinstance(callee, ast.Attribute):
            name = callee.attr
            if not self._is_prefix(callee.value, _MODULES):
                args.append(self.value(callee.value))
        else:
            raise FormulaError("only a function can be called")
        defined = [frame[name] for frame in self.frames if isinstance(frame.get(name), Definition)]
        if not defined and name not in functions.FUNCTIONS:
            hint = _suggestion(name, functions.FUNCTIONS) or "docs/formulas.md lists the functions"
            raise FormulaError(f"unknown function `{name}`", hint)
        for arg in tree.args:
            args += self._spread(arg, keep_runs=name == "reshape")
        keywords = {str(keyword.arg): self.value(keyword.value) for keyword in tree.keywords}
        if isinstance(callee, ast.Name) and defined and isinstance(defined[-1], Definition):
            return self.inline(defined[-1], args, keywords)
        if name not in functions.FUNCTIONS:
            raise FormulaError(f"`{name}` is not a method", f"call it as `{name}(...)`")
        return functions.call(self.nodes, name, args, keywords)

    def _spread(self, tree: ast.expr, keep_runs: bool) -> Sequence[Value]:
        if not isinstance(tree, ast.Starred):
            return [self.value(tree)]
        whole = self.value(tree.value)
        return host.parts(whole) if keep_runs and _is_host_tuple(whole) and isinstance(whole, Host) else members(whole)

    def _starred(self, tree: ast.Starred | ast.Slice) -> Value:
        raise FormulaError("`*` and `:` cannot stand here")

    _slice = _starred

    def _tuple(self, tree: ast.Tuple | ast.List) -> Value:
        groups = [(isinstance(each, ast.Starred), self._spread(each, keep_runs=True)) for each in tree.elts]
        values = [value for _, group in groups for value in group]
        if any(starred and any(map(_is_host_tuple, group)) for starred, group in groups):
            return host.pack(self.nodes, *(as_host(self.nodes, value) for value in values))
        return as_tuple(self.nodes, values)

    _list = _tuple

    def _unaryop(self, tree: ast.UnaryOp) -> Value:
        if isinstance(tree.op, ast.Not):
            return host.negate(self.nodes, self.condition(tree.operand))
        operand = self.value(tree.operand)
        if isinstance(tree.op, ast.UAdd):
            return operand
        return functions.apply(self.nodes, _OPERATORS[type(tree.op)], operand)

    def _binop(self, tree: ast.BinOp) -> Value:
        return self.operate(tree.op, self.value(tree.left), self.value(tree.right))

    def operate(self, operator: ast.operator, a: Value, b: Value) -> Value:
        nodes, op = self.nodes, _OPERATORS[type(operator)]
        if isinstance(a, Tensor) or isinstance(b, Tensor) or not (_is_tuple(a) or _is_tuple(b)):
            return functions.apply(nodes, op, a, b)
        if op == "add" and _is_tuple(a) and _is_tuple(b):
            if isinstance(a, Host) and isinstance(b, Host):
                return host.pack(nodes, a, b)
            return members(a) + members(b)
        if op != "multiply":
            raise FormulaError("a list can only be joined to a list with `+`, or repeated with `*`")
        repeated, count = (as_host(nodes, each) for each in ((a, b) if _is_tuple(a) else (b, a)))
        count = host.coerce(nodes, count, "int")
        if host.constant(count) is host.UNKNOWN:
            return host.build(nodes, "repeat", repeated.type, repeated, count)
        return host.pack(nodes, *[repeated] * min(as_literal(nodes, count, "a count"), functions.MAX_PARTS))

    def _boolop(self, tree: ast.BoolOp) -> Value:
        def from_operand(index: int) -> Value:
            if index == len(tree.values) - 1:
                return self.value(tree.values[index])
            first = as_host(self.nodes, self.value(tree.values[index]))
            arms = (partial(from_operand, index + 1), lambda: first)
            condition = self._decided(host.truth(self.nodes, first))
            result = self.either(condition, *(arms if isinstance(tree.op, ast.And) else arms[::-1]))
            return result if host.constant(condition) is not host.UNKNOWN else as_host(self.nodes, result)

        return from_operand(0)

    def _ifexp(self, tree: ast.IfExp) -> Value:
        return self.either(self.condition(tree.test), partial(self.value, tree.body), partial(self.value, tree.orelse))

    def _compare(self, tree: ast.Compare) -> Value:
        operands = [self.value(each) for each in (tree.left, *tree.comparators)]
        links = [self._link(op, *operands[index : index + 2]) for index, op in enumerate(tree.ops)]
        if len(links) == 1:
            return links[0]
        if any(isinstance(link, Tensor) for link in links):
            raise FormulaError("comparisons of tensors cannot be chained", "bracket each one: `(a < x) & (x < b)`")
        return fold(partial(host.apply, self.nodes, "and"), (as_host(self.nodes, link) for link in links))

    def _link(self, op: ast.cmpop, a: Value, b: Value) -> Value:
        nodes = self.nodes
        if isinstance(op, (ast.Is, ast.IsNot, ast.In, ast.NotIn)):
            holds = self._is_none(a, b) if isinstance(op, (ast.Is, ast.IsNot)) else self._contains(b, as_host(nodes, a))
            return holds if isinstance(op, (ast.Is, ast.In)) else host.negate(nodes, holds)
        if isinstance(a, Host) and isinstance(b, Host):
            return self._compare_hosts(_OPERATORS[type(op)], a, b)
        return functions.apply(nodes, _OPERATORS[type(op)], a, b)

    def _compare_hosts(self, op: str, a: Host, b: Host) -> Host:
        if (a.type, b.type) == ("dtype", "str") and b.op == "const" and (dtype := find_dtype(b.value)):
            b = host.const(self.nodes, dtype)
        return host.apply(self.nodes, op, a, b)

    def _is_none(self, value: Value, other: Value) -> Host:
        if not (isinstance(other, Host) and other.type == "none"):
            raise FormulaError("`is` only compares with None", "use `==`")
        if isinstance(value, Host):
            return host.is_none(self.nodes, value)
        if isinstance(value, Tensor) and value.op == "choice":
            arms = (self._is_none(arm, other) for arm in value.args)
            return host.select(self.nodes, value.hosts[0], *arms)
        return self._decided(self.names.absent(value))

    def _contains(self, whole: Value, member: Host) -> Host:
        nodes = self.nodes
        if isinstance(whole, Host) and whole.type in host.TUPLES and shapes.static_rank(whole) is None:
            number = host.coerce(nodes, member, "int" if whole.type == "ints" else "float")
            return host.build(nodes, "contains", "bool", whole, number)
        matches = [self._compare_hosts("equal", member, as_host(nodes, each)) for each in members(whole)]
        return fold(partial(host.apply, nodes, "or"), matches, host.const(nodes, False))

    def _subscript(self, tree: ast.Subscript) -> Value:
        nodes, whole, index = self.nodes, self.value(tree.value), tree.slice
        if isinstance(whole, (Tensor, Described)):
            return self._view(as_tensor(nodes, whole), index.elts if isinstance(index, ast.Tuple) else [index])
        if isinstance(whole, Host) and whole.type in host.TUPLES:
            if isinstance(index, ast.Slice):
                return shapes.sliced(nodes, whole, *self._limits(index))
            return shapes.item(nodes, whole, as_host(nodes, self.value(index)))
        held = members(whole)
        places = host.const(nodes, tuple(range(len(held))))
        if isinstance(index, ast.Slice):
            chosen = members(shapes.sliced(nodes, places, *self._limits(index)))
            return tuple(held[as_literal(nodes, place, "this slice")] for place in chosen)
        return held[as_literal(nodes, shapes.item(nodes, places, as_host(nodes, self.value(index))), "this index")]

    def _limits(self, tree: ast.Slice) -> list[Host]:
        written = (tree.lower, tree.upper, tree.step)
        limits = [as_host(self.nodes, None if each is None else self.value(each)) for each in written]
        return [limit if limit.type == "none" else host.coerce(self.nodes, limit, "int") for limit in limits]

    def _view(self, x: Tensor, indices: Sequence[ast.expr]) -> Value:
        items: list[str] = []
        limits: list[Host] = []
        taken: list[tuple[int, Tensor]] = []
        for index in indices:
            if isinstance(index, ast.Slice):
                items.append("slice")
                limits += self._limits(index)
            elif isinstance(index, ast.Constant) and index.value is ...:
                items.append("ellipsis")
            elif isinstance(value := self.value(index), Tensor):
                taken.append((len(items), value))
                items.append("slice")
                limits += [host.const(self.nodes, None)] * 3
            elif (number := as_host(self.nodes, value)).type in ("none", "int"):
                items.append("new" if number.type == "none" else "int")
                limits += [number] * (number.type == "int")
            else:
                raise FormulaError(f"{describe(number)} cannot index a tensor", "use an integer, a slice or `take`")
        if len(taken) > 1 or (taken and "int" in items):
            raise FormulaError("a tensor of indices must be the only index", "use `take`, one axis at a time")
        view = tensors.subscript(self.nodes, x, items, limits)
        for place, positions in taken:
            axis = place - len(items) if "ellipsis" in items[:place] else place
            view = tensors.take(self.nodes, view, positions, axis)
        return view


def _is_host_tuple(value: Any) -> bool:
    return isinstance(value, Host) and value.type in host.TUPLES


def _is_tuple(value: Value) -> bool:
    return isinstance(value, tuple) or _is_host_tuple(value)


def _suggestion(name: str, known: Iterable[str]) -> str:
    match = closest(name, known)
    return f"did you mean `{match}`?" if match else ""
