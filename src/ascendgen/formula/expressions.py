"""Evaluates the syntax of an expression to graph nodes."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from functools import reduce as fold
from typing import Any

from ascendgen.base.dtypes import DTYPES, INT32, DType, find_dtype
from ascendgen.base.errors import SpecError
from ascendgen.base.naming import closest
from ascendgen.formula import aliases, functions, host, indexing, shapes, tensors
from ascendgen.formula.bounds import may_fail
from ascendgen.formula.elementwise import ELEMENTWISE
from ascendgen.formula.functions import products, shorthands, spellings, views
from ascendgen.formula.graph import FormulaError, Host, Nodes, Origin, Tensor, walk
from ascendgen.formula.host_values import float_limits, integer_range
from ascendgen.formula.indexing import Index, Span
from ascendgen.formula.names import Names
from ascendgen.formula.syntax import Parsed, is_write
from ascendgen.formula.values import (
    Definition,
    Described,
    Memory,
    Value,
    Variable,
    Variables,
    as_dtype,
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
_TORCH_MODULES = ("torch", "F", "nn")
_CONSTANTS = {"inf": math.inf, "nan": math.nan, "pi": math.pi, "newaxis": None}
_TAKE_SHAPES = ("reshape", "view", "expand", "permute", "transpose")
_SOC_FIGURES = ("cores", "ub_bytes")
_TENSOR_PROPERTIES = ("shape", "size", "ndim", "dtype", "itemsize")
_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.MatMult: "matmul",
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
        self.demands: list[Host] = []  # checks that belong to no tensor
        self.writes = 0  # how many there have been into parts of tensors
        self.in_shorthand = False  # its names are its own, and its nodes belong to the place of the call
        self._decisions = dict(decisions or {})
        self._assumptions: list[tuple[Host, bool]] = []  # the arms around the current place, innermost first
        self._memories: dict[ast.expr, Memory] = {}  # of the expressions that last gave an alias
        self._steps = 0
        self.nodes.demands.clear()

    @property
    def exhausted(self) -> bool:
        return self._steps > MAX_STEPS

    def spend(self) -> None:
        self._steps += 1
        if self.exhausted:
            raise FormulaError(f"this formula expands to more than {MAX_STEPS:,} operations", "simplify it")

    def value(self, tree: ast.expr) -> Value:
        self._memories.pop(tree, None)
        try:
            self.spend()
            result: Value = getattr(self, f"_{type(tree).__name__.lower()}")(tree)
            self.collect_demands(tree)
        except FormulaError as error:
            self.nodes.demands.clear()
            raise self.located(error, tree) from None
        self.note_origin(result, tree)
        return result

    def held(self, tree: ast.expr) -> Variable:
        """The value, with the memory that NumPy would keep it in."""
        value = self.value(tree)
        return Variable(value, self._memories.get(tree) or aliases.fresh(value))

    def collect_demands(self, tree: ast.expr | ast.stmt) -> None:
        """Those that were made since the last time hold only for calls that come this way."""
        demands, self.nodes.demands = self.nodes.demands, []
        if any(condition.varies for condition, _ in self._assumptions):
            return  # the host cannot tell on which trips they apply, and no index is ever out of bounds
        for check in demands:
            self.note_origin(check, tree)
            if not check.varies and any(map(may_fail, walk([check]))):
                check = check if check.type == "bool" else self.nodes.host("checks", "bool", check)
                for condition, holds in self._assumptions:
                    check = host.select(self.nodes, condition, *((check, True) if holds else (True, check)))
                self.demands.append(check)

    def restore(self, before: Variables) -> None:
        """The innermost frame, in place, since functions hold on to the frame that they were defined in."""
        self.frames[-1].clear()
        self.frames[-1].update(before)

    def label(self, name: str, value: Value, tree: ast.expr | ast.stmt) -> None:
        self.note_origin(value, tree)
        if isinstance(value, Tensor):
            self.nodes.names.setdefault(value.args[0] if value.op == "trim" else value, name)
        if isinstance(value, Host) and value.args:
            self.nodes.names.setdefault(value, name)
        if isinstance(value, Tensor) and value.op == "scalar" and value.hosts[0].args:
            self.nodes.names.setdefault(value.hosts[0], name)

    def located(self, error: FormulaError, tree: ast.expr | ast.stmt) -> SpecError:
        return SpecError.at(self.parsed.locate(tree), error.message, error.hint)

    def note_origin(self, value: Value, tree: ast.expr | ast.stmt) -> None:
        origins = self.nodes.origins
        origin = Origin(partial(self.parsed.locate, tree), self.statement)
        pending = [] if self.in_shorthand else [value]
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
    def assuming(self, condition: Host, holds: bool, matters: bool = True) -> Iterator[None]:
        before = self._decisions, self._assumptions
        if matters and host.constant(condition) is host.UNKNOWN:
            settled = {condition.args[0]: not holds} if condition.op == "not" else {condition: holds}
            self._decisions, self._assumptions = before[0] | settled, [(condition, holds), *before[1]]
        try:
            yield
        finally:
            self._decisions, self._assumptions = before

    def either(self, condition: Host, if_true: Callable[[], Variable], if_false: Callable[[], Variable]) -> Variable:
        if (known := host.constant(condition)) is not host.UNKNOWN:
            return if_true() if known else if_false()
        with self.assuming(condition, True):
            a = if_true()
        with self.assuming(condition, False):
            b = if_false()
        return Variable(choose(self.nodes, condition, self.read(a), self.read(b)), aliases.either(a.memory, b.memory))

    def inline(self, definition: Definition, args: Sequence[Variable], keywords: Mapping[str, Variable]) -> Variable:
        raise NotImplementedError

    def shorthand(self, name: str, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        raise NotImplementedError

    def find(self, name: str) -> Variable | None:
        for frame in reversed(self.frames):
            if name in frame:
                return frame[name]
        declared = None if self.in_shorthand else self.names.find(name)
        return None if declared is None else Variable(declared, frozenset([name] * isinstance(declared, Tensor)))

    def read(self, variable: Variable, only_shape: bool = False) -> Value:
        if variable.value is None or isinstance(variable.value, FormulaError):
            raise variable.value or AlreadyReported
        if variable.stale and not only_shape:
            raise variable.stale
        self.nodes.demands += [variable.needs] if variable.needs else []
        return variable.value

    def _given(self, tree: ast.expr, variable: Variable) -> Value:
        self._memories[tree] = variable.memory
        return self.read(variable)

    def _constant(self, tree: ast.Constant) -> Value:
        if tree.value is ...:
            raise FormulaError("`...` can only stand in a subscript")
        return host.const(self.nodes, tree.value)

    def _name(self, tree: ast.Name) -> Value:
        found = self.find(tree.id)
        if found is None and tree.id in self.names.scope.outputs and not self.in_shorthand:
            raise FormulaError(f"the output `{tree.id}` has no value here", "use the inputs, or assign it first")
        return self._builtin(tree.id) if found is None else self._given(tree, found)

    def _builtin(self, name: str) -> Value:
        if name in _CONSTANTS:
            return host.const(self.nodes, _CONSTANTS[name])
        if dtype := find_dtype(name.removesuffix("_")):
            return host.const(self.nodes, dtype)
        if name in ("true", "false"):
            return host.const(self.nodes, name == "true")
        if name in _TORCH_MODULES:
            raise FormulaError(f"unknown name `{name}`", f"leave out `{name}.`: the functions have NumPy's meanings")
        known = [*(name for frame in self.frames for name in frame), *self.names.visible(), *_CONSTANTS, *DTYPES]
        fallback = f"call it: `{name}(...)`" if name in functions.FUNCTIONS else "declare it, or assign it before this"
        raise FormulaError(f"unknown name `{name}`", _suggestion(name, known) or fallback)

    def _is_prefix(self, tree: ast.expr, prefixes: Sequence[str]) -> bool:
        """`np`, or a path below it such as `np.lib.stride_tricks`."""
        while isinstance(tree, ast.Attribute) and tree.attr in ("lib", "stride_tricks", "linalg"):
            tree = tree.value
        return isinstance(tree, ast.Name) and tree.id in prefixes and self.find(tree.id) is None

    def _bare_name(self, tree: ast.expr) -> str | None:
        """Of `f` or `np.f`."""
        if isinstance(tree, ast.Attribute) and self._is_prefix(tree.value, _MODULES):
            return tree.attr
        return tree.id if isinstance(tree, ast.Name) else None

    def _attribute(self, tree: ast.Attribute) -> Value:
        nodes, name = self.nodes, tree.attr
        if self._is_prefix(tree.value, _MODULES):
            return self._builtin(name)
        if self._is_prefix(tree.value, ["soc"]):
            if name not in _SOC_FIGURES:
                raise FormulaError(f"unknown name `soc.{name}`", "there are `soc.cores` and `soc.ub_bytes`")
            return nodes.host("soc", "int", value=name)
        if isinstance(call := tree.value, ast.Call) and self._bare_name(call.func) in ("finfo", "iinfo") and call.args:
            return _limit(nodes, as_dtype(self.value(call.args[0])), name)
        if name in ("T", "mT"):
            x = self.held(tree.value)
            whole = as_tensor(nodes, self._given(tree, x))
            return views.reverse_axes(nodes, whole) if name == "T" else views.swapaxes(nodes, whole, -1, -2)
        found = self.find(tree.value.id) if isinstance(tree.value, ast.Name) else None
        owner = self.read(found, only_shape=True) if found and found.stale else self.value(tree.value)
        if isinstance(owner, Host) and owner.type == "dtype" and name == "itemsize":
            return host.build(nodes, "itemsize", "int", owner)
        if not isinstance(owner, (Tensor, Described)) or name not in _TENSOR_PROPERTIES:
            hint = "a tensor has " + ", ".join(f"`.{each}`" for each in (*_TENSOR_PROPERTIES, "T", "mT"))
            hint = "unpack it: `values, indices = topk(x, k)`" if isinstance(owner, tuple) else hint
            raise FormulaError(f"{describe(owner)} has no `.{name}`", hint)
        if name in ("dtype", "itemsize"):
            dtype = host.const(nodes, owner.dtype)
            return dtype if name == "dtype" else host.build(nodes, "itemsize", "int", dtype)
        if isinstance(owner, Tensor) and owner.op == "trim" and name != "ndim":
            return _trimmed_property(nodes, owner, name)
        if name == "shape":
            return owner.shape
        return shapes.size(nodes, owner.shape) if name == "size" else shapes.rank(nodes, owner.shape)

    def callee(self, tree: ast.Call) -> tuple[str, list[ast.expr]]:
        """The function's name, such as `sum` or `add.at`, and its arguments, of which a method's owner is the first."""
        callee = tree.func
        if name := self._bare_name(callee):
            return name, tree.args
        if not isinstance(callee, ast.Attribute):
            raise FormulaError("only a function can be called")
        if (
            callee.attr in ("at", "accumulate", "reduce", "outer")
            and (ufunc := self._bare_name(callee.value)) in ELEMENTWISE
        ):
            return f"{ufunc}.{callee.attr}", tree.args
        return callee.attr, [callee.value, *tree.args]

    def _call(self, tree: ast.Call) -> Value:
        nodes, (name, written) = self.nodes, self.callee(tree)
        is_method = len(written) > len(tree.args)
        args = [self.held(written[0])] if is_method else []
        defined = [frame[name].value for frame in self.frames if name in frame]
        own = [each for each in defined if isinstance(each, Definition)]
        if is_method and len(written) == 1 and isinstance(args[0].value, Tensor) and not tree.keywords:
            if name in spellings.CONVERSIONS:
                return tensors.cast(nodes, args[0].value, DTYPES[spellings.CONVERSIONS[name]])
            if name == "size":
                return args[0].value.shape
        if not own and is_write(tree):
            raise FormulaError(f"`{name}` changes its first argument, and has no value", "give it a line of its own")
        if not own and name not in functions.FUNCTIONS and name not in shorthands.NAMES:
            raise spellings.unknown(name, [*functions.FUNCTIONS, *shorthands.NAMES, *_definitions(self.frames)])
        for arg in tree.args:
            args += self._spread(arg, keep_runs=name in _TAKE_SHAPES and not own)
        keywords = {str(keyword.arg): self.held(keyword.value) for keyword in tree.keywords}
        if isinstance(tree.func, ast.Name) and own:
            return self._given(tree, self.inline(own[-1], args, keywords))
        values = [self.read(arg) for arg in args], {key: self.read(each) for key, each in keywords.items()}
        if name in views.ALIASING and args:
            self._memories[tree] = aliases.blocks(args[0].memory)
        if name in shorthands.NAMES and not own:
            return self.shorthand(name, *values)
        if name not in functions.FUNCTIONS:
            raise FormulaError(f"`{name}` is not a method", f"call it as `{name}(...)`")
        return functions.call(nodes, "nonzero" if name == "where" and len(args) + len(keywords) == 1 else name, *values)

    def _spread(self, tree: ast.expr, keep_runs: bool) -> Sequence[Variable]:
        if not isinstance(tree, ast.Starred):
            return [self.held(tree)]
        whole = self.held(tree.value)
        if keep_runs and isinstance(whole.value, Host) and _is_host_tuple(whole.value):
            return [Variable(part) for part in host.parts(whole.value)]
        return self.members(whole)

    def members(self, whole: Variable) -> list[Variable]:
        values = members(self.read(whole))
        memories = whole.memory if isinstance(whole.memory, tuple) else [whole.memory] * len(values)
        return [Variable(*pair) for pair in zip(values, memories, strict=True)]

    def _starred(self, tree: ast.Starred | ast.Slice) -> Value:
        raise FormulaError("`*` and `:` cannot stand here")

    _slice = _starred

    def _tuple(self, tree: ast.Tuple | ast.List) -> Value:
        groups = [(isinstance(each, ast.Starred), self._spread(each, keep_runs=True)) for each in tree.elts]
        held = [variable for _, group in groups for variable in group]
        values = [self.read(variable) for variable in held]
        if any(starred and _is_host_tuple(variable.value) for starred, group in groups for variable in group):
            return host.pack(self.nodes, *(as_host(self.nodes, value) for value in values))
        self._memories[tree] = tuple(variable.memory for variable in held)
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
        if op == "matmul":
            return products.matmul(nodes, a, b)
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
        return host.pack(nodes, *[repeated] * min(as_literal(nodes, count, "a count"), views.MAX_PARTS))

    def _boolop(self, tree: ast.BoolOp) -> Value:
        def from_operand(index: int) -> Variable:
            if index == len(tree.values) - 1:
                return self.held(tree.values[index])
            first = as_host(self.nodes, self.value(tree.values[index]))
            arms = (partial(from_operand, index + 1), lambda: Variable(first))
            condition = self._decided(host.truth(self.nodes, first))
            result = self.either(condition, *(arms if isinstance(tree.op, ast.And) else arms[::-1]))
            is_known = host.constant(condition) is not host.UNKNOWN
            return result if is_known else Variable(as_host(self.nodes, self.read(result)))

        return self._given(tree, from_operand(0))

    def _ifexp(self, tree: ast.IfExp) -> Value:
        arms = (partial(self.held, arm) for arm in (tree.body, tree.orelse))
        return self._given(tree, self.either(self.condition(tree.test), *arms))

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
        nodes, owner, index = self.nodes, self.held(tree.value), tree.slice
        whole = self.read(owner)
        if isinstance(whole, (Tensor, Described)):
            x, indices = as_tensor(nodes, whole), self.indices(index)
            part = indexing.read(nodes, x, indices)
            if indexing.is_view(indices) and shapes.static_rank(part.shape) != 0:
                self._memories[tree] = owner.memory
            return part
        if isinstance(whole, Host) and whole.type in host.TUPLES:
            if isinstance(index, ast.Slice):
                return shapes.sliced(nodes, whole, *self._limits(index))
            return shapes.item(nodes, whole, as_host(nodes, self.value(index)))
        held = self.members(owner)
        places = host.const(nodes, tuple(range(len(held))))
        if isinstance(index, ast.Slice):
            chosen = members(shapes.sliced(nodes, places, *self._limits(index)))
            self._memories[tree] = aliases.blocks(owner.memory)
            return tuple(self.read(held[as_literal(nodes, place, "this slice")]) for place in chosen)
        place = as_literal(nodes, shapes.item(nodes, places, as_host(nodes, self.value(index))), "this index")
        return self._given(tree, held[place])

    def _limits(self, tree: ast.Slice) -> list[Host]:
        written = (tree.lower, tree.upper, tree.step)
        limits = [as_host(self.nodes, None if each is None else self.value(each)) for each in written]
        return [limit if limit.type == "none" else host.coerce(self.nodes, limit, "int") for limit in limits]

    def indices(self, tree: ast.expr) -> list[Index]:
        """What a subscript says, or the second argument of `add.at`."""
        found: list[Index] = []
        for item in tree.elts if isinstance(tree, ast.Tuple) else [tree]:
            if isinstance(item, ast.Slice):
                found.append(Span(*self._limits(item)))
            elif isinstance(item, ast.Call) and self._bare_name(item.func) == "slice" and 1 <= len(item.args) <= 3:
                limits: list[ast.expr | None] = [*[None] * (len(item.args) == 1), *item.args, None]
                found.append(Span(*self._limits(ast.Slice(*limits[:3]))))
            elif isinstance(item, ast.Constant) and item.value is ...:
                found.append(...)
            else:
                value = self.value(item)
                is_several = item is tree and isinstance(value, tuple) and not isinstance(item, ast.List)
                is_list = item is not tree or isinstance(item, ast.List)
                found += [self._index(each, is_list) for each in (members(value) if is_several else [value])]
        return found

    def _index(self, value: Value, may_be_list: bool) -> Index:
        if isinstance(value, Host) and value.type in ("none", "int"):
            return value
        if isinstance(value, Host) and not (value.type == "ints" and may_be_list):
            raise FormulaError(f"{describe(value)} cannot index a tensor", "use an integer, a slice or `take`")
        indices = as_tensor(self.nodes, value)
        return (
            indices if isinstance(value, Tensor) or indices.dtype.is_float else tensors.cast(self.nodes, indices, INT32)
        )


def _definitions(frames: Sequence[Variables]) -> list[str]:
    return [name for frame in frames for name, variable in frame.items() if isinstance(variable.value, Definition)]


def _limit(nodes: Nodes, dtype: DType, name: str) -> Host:
    """`finfo(dtype).name` or `iinfo(dtype).name`."""
    limits = float_limits(dtype) if dtype.is_float else dict(zip(("min", "max"), integer_range(dtype), strict=True))
    if name not in limits:
        raise FormulaError(f"{dtype} has no `.{name}`", "it has " + ", ".join(f"`.{each}`" for each in limits))
    return host.const(nodes, limits[name])


def _trimmed_property(nodes: Nodes, x: Tensor, name: str) -> Value:
    """Its `shape` or `size`, in which the true length is a tensor."""
    (_, length), (axis,) = x.args, x.hosts
    if name == "size":
        others = shapes.size(nodes, shapes.spliced(nodes, x.shape, axis, host.pack(nodes, 1)))
        return length if host.constant(others) == 1 else functions.apply(nodes, "multiply", length, others)
    extents = list(members(x.shape))
    extents[as_literal(nodes, axis, "the axis")] = length
    return tuple(extents)


def _is_host_tuple(value: Any) -> bool:
    return isinstance(value, Host) and value.type in host.TUPLES


def _is_tuple(value: Value) -> bool:
    return isinstance(value, tuple) or _is_host_tuple(value)


def _suggestion(name: str, known: Iterable[str]) -> str:
    match = closest(name, known)
    return f"did you mean `{match}`?" if match else ""
