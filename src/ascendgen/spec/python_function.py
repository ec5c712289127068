"""Reads a Python function as a formula. The function is never called."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterable, Iterator, Sequence
from types import FunctionType
from typing import NamedTuple

from ascendgen.base.errors import Position, SpecError
from ascendgen.base.source import Source

_INDENT = "    "


class _Line(NamedTuple):
    text: str
    position: Position  # where the text would start


class _Definition:
    """The syntax tree of a function, found in the whole of its file so that a lambda inside a call is found too."""

    def __init__(self, function: FunctionType) -> None:
        code = function.__code__
        self._path = code.co_filename
        self._lines: list[str] = []
        try:
            self._lines = [line.rstrip("\r\n") for line in inspect.findsource(function)[0]]
            tree = ast.parse("\n".join(self._lines))
        except (OSError, SyntaxError):
            message = f"the source of `{function.__name__}` cannot be read"
            raise SpecError.at(self.position(code.co_firstlineno), message, "give `compute` as text") from None
        found = [
            node
            for node in ast.walk(tree)
            if isinstance(node, ast.FunctionDef | ast.Lambda)
            and getattr(node, "name", "<lambda>") == code.co_name
            and min(part.lineno for part in (node, *getattr(node, "decorator_list", ()))) == code.co_firstlineno
        ]
        if len(found) != 1:
            message = "this function cannot be told from the others on its line"
            raise SpecError.at(self.position(code.co_firstlineno), message, "give it a line of its own")
        self.node = found[0]
        self.arguments = [argument.arg for argument in (*self.node.args.posonlyargs, *self.node.args.args)]
        optional = zip(reversed(self.arguments), reversed(self.node.args.defaults), strict=False)
        self.defaults = {name: ast.unparse(default) for name, default in optional}
        self.start = self.position(self.node.lineno, self.node.col_offset)

    def position(self, line: int, column: int = 0) -> Position:
        return Position(self._path, line, column + 1, self._lines[line - 1] if line <= len(self._lines) else "")

    def lines(self, node: ast.expr | ast.stmt, prefix: str = "", suffix: str = "") -> list[_Line]:
        """The text of `node`, moved to the margin."""
        assert node.end_lineno is not None
        raw = [line.encode() for line in self._lines[node.lineno - 1 : node.end_lineno]]  # ast counts bytes
        raw[-1] = raw[-1][: node.end_col_offset] + suffix.encode()
        indent = len(raw[0]) - len(raw[0].lstrip())
        start = len(raw[0][: node.col_offset].decode())
        lines = [_Line(prefix + raw[0][node.col_offset :].decode(), self.position(node.lineno, start - len(prefix)))]
        for number, line in enumerate(raw[1:], node.lineno + 1):
            cut = min(indent, len(line) - len(line.lstrip()))
            lines.append(_Line(line[cut:].decode(), self.position(number, cut)))
        return lines

    def value(self, node: ast.expr, prefix: str) -> list[_Line]:
        wrap = node.lineno != node.end_lineno
        return self.lines(node, prefix + "(" * wrap, ")" * wrap)

    def body(self) -> list[_Line]:
        if isinstance(self.node, ast.Lambda):
            return self.value(self.node.body, "return ")
        return [line for statement in self.node.body for line in self.lines(statement)]

    def returns(self) -> list[ast.expr]:
        if isinstance(self.node, ast.Lambda):
            return [self.node.body]
        return [node.value for node in _own_statements(self.node) if isinstance(node, ast.Return) and node.value]

    def as_def(self, name: str) -> list[_Line]:
        arguments = ", ".join(f"{a}={self.defaults[a]}" if a in self.defaults else a for a in self.arguments)
        body = [
            _Line(_INDENT + text, position._replace(column=position.column - len(_INDENT)))
            for text, position in self.body()
        ]
        return [_Line(f"def {name}({arguments}):", self.start), *body]


def formula_of(function: FunctionType, declared: Sequence[str], outputs: Sequence[str], taken: Iterable[str]) -> Source:
    """Arguments are matched to `declared` by name, or else by place. What is returned goes to `outputs`.

    Numbers and plain functions of the enclosing Python scopes come with it, unless the spec has `taken` their names.
    """
    definition = _Definition(function)
    lines = list(_borrowed(function, set(taken)))
    arguments = _bind(definition, declared)
    returns = definition.returns()
    targets = f"{', '.join(outputs)} = "
    node = definition.node
    if returns and not (isinstance(node, ast.Lambda) or (len(returns) == 1 and isinstance(node.body[-1], ast.Return))):
        name = f"{function.__name__}_"
        lines += [*definition.as_def(name), _Line(f"{targets}{name}({', '.join(arguments)})", definition.start)]
    else:
        if arguments != definition.arguments:
            lines.append(_Line(f"{', '.join(definition.arguments)} = {', '.join(arguments)}", definition.start))
        statements = [] if isinstance(node, ast.Lambda) else node.body[: -1 if returns else None]
        lines += [line for statement in statements for line in definition.lines(statement)]
        lines += [line for value in returns for line in definition.value(value, targets)]

    def locate(line: int, column: int) -> Position:
        start = lines[min(line, len(lines)) - 1].position
        return start._replace(column=max(1, min(start.column + column, len(start.text) + 1)))

    return Source("\n".join(line.text for line in lines), definition.start, locate)


def _bind(definition: _Definition, declared: Sequence[str]) -> list[str]:
    unnamed = (name for name in declared if name not in definition.arguments)
    bound = [
        name if name in declared else definition.defaults.get(name) or next(unnamed, "")
        for name in definition.arguments
    ]
    if "" in bound:
        message = f"the argument `{definition.arguments[bound.index('')]}` matches no input or attribute"
        raise SpecError.at(definition.start, message, f"name the arguments after these: {', '.join(declared)}")
    return bound


def _borrowed(function: FunctionType, taken: set[str]) -> Iterator[_Line]:
    variables = inspect.getclosurevars(function)
    code = function.__code__
    for name, value in {**variables.globals, **variables.nonlocals}.items():
        if name in taken:
            continue
        if isinstance(value, int | float):
            taken.add(name)
            yield _Line(f"{name} = {value}", Position(code.co_filename, code.co_firstlineno))
        elif isinstance(value, FunctionType) and value.__module__ == function.__module__:
            taken.add(name)
            yield from _borrowed(value, taken)
            yield from _Definition(value).as_def(name)


def _own_statements(parent: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(parent):
        if isinstance(child, ast.stmt) and not isinstance(child, ast.FunctionDef):
            yield child
            yield from _own_statements(child)
