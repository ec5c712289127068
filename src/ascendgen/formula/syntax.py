"""Text to syntax trees, for formulas and host expressions. Nothing here runs the text.

Both parsers raise SpecError with every construct that is outside the language. Names and types are checked later,
by `trace`.
"""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator

from ascendgen.base.errors import Finding, Position, SpecError
from ascendgen.base.source import Source

MAX_CHARACTERS = 200_000
MAX_DEPTH = 200
TORCH_WRITES = ("scatter_", "scatter_add_", "scatter_reduce_", "index_add_", "index_copy_")


class Parsed:
    """A syntax tree with the way back to the user's file. `names` are those that it mentions outside call position."""

    def __init__(self, source: Source, tree: ast.AST) -> None:
        self.source = source
        self.text = source.text.strip()
        self._lines = source.text.split("\n")
        self.names: set[str] = set()
        if findings := list(self._unsupported(tree)):
            raise SpecError(findings)

    @property
    def position(self) -> Position:
        return self.source.position

    def locate(self, node: ast.expr | ast.stmt | ast.keyword | ast.arg) -> Position:
        before = self._lines[node.lineno - 1].encode()[: node.col_offset]  # ast counts bytes
        return self.source.at(node.lineno, len(before.decode()))

    def quote(self, node: ast.expr | ast.stmt) -> str:
        """The text of `node`, on one line."""
        if node.lineno != node.end_lineno:
            return ast.unparse(node)
        return self._lines[node.lineno - 1].encode()[node.col_offset : node.end_col_offset].decode()

    def _unsupported(self, tree: ast.AST) -> Iterator[Finding]:
        pending: list[tuple[ast.AST, int, ast.expr | ast.stmt | None]] = [(tree, 0, None)]
        while pending:
            node, depth, place = pending.pop()
            if isinstance(node, (ast.expr, ast.stmt)):
                place = node
            if place is not None and (problem := _problem(node, depth)):
                yield Finding(self.locate(place), *problem)
                if depth > MAX_DEPTH:
                    return
            elif isinstance(node, ast.Name):
                self.names.add(node.id)
            else:
                pending.extend((child, depth + 1, place) for child in reversed(_children(node)))


class Formula(Parsed):
    def __init__(self, source: Source, tree: ast.Module) -> None:
        super().__init__(source, tree)
        self.body = tree.body


class Expression(Parsed):
    def __init__(self, source: Source, tree: ast.expr) -> None:
        super().__init__(source, tree)
        self.tree = tree


def parse_formula(source: Source) -> Formula:
    return Formula(source, parse_python(source))


def parse_expression(source: Source) -> Expression:
    body = parse_python(source).body
    if len(body) != 1 or not isinstance(body[0], ast.Expr):
        hint = "compare with `==`" if body and isinstance(body[0], ast.Assign) else "write one, such as `x.size > 0`"
        raise SpecError.at(source.position, "this is not an expression", hint)
    return Expression(source, body[0].value)


def parse_python(source: Source) -> ast.Module:
    if len(source.text) > MAX_CHARACTERS:
        raise SpecError.at(source.position, f"this text is longer than the limit of {MAX_CHARACTERS:,} characters")
    if "\r" in source.text or "\0" in source.text:
        raise SpecError.at(source.position, "this text holds a control character", "remove it")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source.text)
    except SyntaxError as error:
        position = source.at(error.lineno or 1, max((error.offset or 1) - 1, 0))
        raise SpecError.at(position, *_explain(error, source.text)) from None
    except (RecursionError, MemoryError):
        raise SpecError.at(source.position, *_TOO_DEEP) from None
    except ValueError as error:
        raise SpecError.at(source.position, f"this text cannot be read: {error}") from None


def _explain(error: SyntaxError, text: str) -> tuple[str, str]:
    if "too many" in error.msg:
        return _TOO_DEEP
    for foreign, ours in (("&&", "`and`, or `&` for tensors"), ("||", "`or`, or `|` for tensors"), ("?", "`where`")):
        if foreign in (error.text or text):
            return f"syntax error: {error.msg}", f"expressions are Python: for `{foreign}` write {ours}"
    return f"syntax error: {error.msg}", "expressions are written as in Python"


_TOO_DEEP = (f"this is nested deeper than the limit of {MAX_DEPTH} levels", "give some of its parts names")
_SUPPORTED = frozenset(
    {
        *(ast.Module, ast.Assign, ast.AugAssign, ast.If, ast.For, ast.FunctionDef, ast.Return, ast.Pass, ast.Expr),
        *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call, ast.keyword, ast.Attribute),
        *(ast.Subscript, ast.Slice, ast.Starred, ast.Tuple, ast.List, ast.Name, ast.Constant),
    }
)
_NO_LOOPS = "write it with whole-tensor functions, such as `sum` or `take`, or with `for i in range(n)`"
_EVERY_TRIP = "every trip runs; let the later ones change nothing, with `if` or `where`"
_ADVICE: dict[type[ast.AST], tuple[str, str]] = {
    ast.While: ("a `while` loop", "write `for i in range(n)`, with the most trips that it can need"),
    ast.Break: ("`break`", _EVERY_TRIP),
    ast.Continue: ("`continue`", _EVERY_TRIP),
    ast.ListComp: ("a comprehension", _NO_LOOPS),
    ast.GeneratorExp: ("a comprehension", _NO_LOOPS),
    ast.Lambda: ("`lambda`", "use `def`"),
    ast.Import: ("`import`", "NumPy's functions are always in scope, with or without `np.`"),
    ast.ImportFrom: ("`import`", "NumPy's functions are always in scope, with or without `np.`"),
    ast.Assert: ("`assert`", "put the condition under `require`"),
    ast.Raise: ("`raise`", "put the condition under `require`"),
    ast.NamedExpr: ("`:=`", "assign in a statement of its own"),
    ast.Set: ("a set", "write a tuple, such as `(1, 2)`"),
    ast.JoinedStr: ("an f-string", "write a plain string"),
}


def _children(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.FunctionDef):  # annotations mean nothing here
        return [*node.args.defaults, *node.body]
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return [*node.args, *node.keywords]
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, (ast.expr, ast.stmt, ast.keyword))]


def is_write(tree: ast.expr) -> bool:
    """Whether it is a call that changes its first argument: `put_along_axis(y, ...)` or `add.at(y, ...)`."""
    callee = tree.func if isinstance(tree, ast.Call) else None
    return (
        getattr(callee, "attr", None) in ("at", "put_along_axis", *TORCH_WRITES)
        or getattr(callee, "id", None) == "put_along_axis"
    )


def _counts(loop: ast.For) -> bool:
    call = loop.iter
    is_range = isinstance(call, ast.Call) and getattr(call.func, "id", "") == "range"
    plain = isinstance(call, ast.Call) and 1 <= len(call.args) <= 3 and not call.keywords
    return is_range and plain and isinstance(loop.target, ast.Name) and not loop.orelse


def _problem(node: ast.AST, depth: int) -> tuple[str, str] | None:
    if depth > MAX_DEPTH:
        return _TOO_DEEP
    if type(node) not in _SUPPORTED:
        what, hint = _ADVICE.get(type(node), (f"Python's `{type(node).__name__}`", "see docs/formulas.md"))
        return f"{what} is not part of the formula language", hint
    if isinstance(node, ast.For) and not _counts(node):
        return "a `for` loop is written `for NAME in range(...)`, with no `else`", "count, and index with the counter"
    if isinstance(node, ast.Constant) and isinstance(node.value, (bytes, complex)):
        return f"a {type(node.value).__name__} literal is not part of the formula language", "use a real number"
    if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
        return f"`.{node.attr}` cannot be assigned", "assign a name, or a subscript of one"
    if isinstance(node, ast.Expr) and not isinstance(node.value, ast.Constant) and not is_write(node.value):
        return "the value of this expression is not used", "assign it, as in `y = ...`"
    if isinstance(node, ast.keyword) and node.arg is None:
        return "`**` arguments are not part of the formula language", "name each argument"
    if isinstance(node, ast.FunctionDef):
        arguments = node.args
        if node.decorator_list or arguments.vararg or arguments.kwarg or arguments.kwonlyargs or arguments.posonlyargs:
            return "a function takes plain arguments and no decorator", "write `def name(a, b=1):`"
    return None
