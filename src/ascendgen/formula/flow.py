"""What the syntax alone says about statements: the names that they assign, and those that are still to be read."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence

from ascendgen.formula.syntax import TORCH_WRITES, is_write

_MODULES = ("np", "numpy")


def written_name(tree: ast.expr) -> ast.Name | None:
    """The name that a target such as `y.T[0]` or `reshape(y, -1)` is a view of."""
    while not isinstance(tree, ast.Name):
        if isinstance(tree, (ast.Subscript, ast.Attribute)):
            tree = tree.value
        elif not isinstance(tree, ast.Call):
            return None
        elif isinstance(tree.func, ast.Attribute) and getattr(tree.func.value, "id", "") not in _MODULES:
            tree = tree.func.value
        elif tree.args:
            tree = tree.args[0]
        else:
            return None
    return tree


def assigned(statements: Iterable[ast.stmt]) -> list[str]:
    """Wholly or in part, in order, and not inside functions."""
    names: dict[str, None] = {}
    pending: list[ast.AST] = [*reversed(list(statements))]
    while pending:
        node = pending.pop()
        target: ast.expr | None = None
        if isinstance(node, (ast.Name, ast.Subscript)) and isinstance(node.ctx, ast.Store):
            target = node
        elif isinstance(node, ast.Call) and is_write(node):
            is_method = isinstance(node.func, ast.Attribute) and node.func.attr in TORCH_WRITES
            target = node if is_method else next(iter(node.args), None)
        if target and (name := written_name(target)):
            names[name.id] = None
        pending += [] if isinstance(node, ast.FunctionDef) else list(ast.iter_child_nodes(node))[::-1]
    return list(names)


def _reads(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


class Liveness:
    """For each loop, the names whose values a later trip, or what follows the loop, may read."""

    def __init__(self, body: Sequence[ast.stmt], outputs: Iterable[str]) -> None:
        self.at_head: dict[ast.For, set[str]] = {}
        functions = [node for each in body for node in ast.walk(each) if isinstance(node, ast.FunctionDef)]
        # A function reads the names around it when it is called, which may be at any time.
        self._always = {name for each in functions for name in _reads(each) - _own_names(each)}
        self._exposed: dict[ast.For, set[str]] = {}
        for block, at_end in ((body, set(outputs)), *((each.body, set[str]()) for each in functions)):
            self._before(block, at_end)

    def _before(self, body: Sequence[ast.stmt], after: set[str]) -> set[str]:
        live = set(after)
        for statement in reversed(body):
            if isinstance(statement, ast.If):
                live = (
                    self._before(statement.body, live) | self._before(statement.orelse, live) | _reads(statement.test)
                )
            elif isinstance(statement, ast.For):
                if statement not in self._exposed:
                    self._exposed[statement] = self._before(statement.body, set()) - set(
                        assigned_names(statement.target)
                    )
                live |= self._exposed[statement]
                self.at_head[statement] = live | self._always
                self._before(statement.body, live)
                live |= _reads(statement.iter)
            elif isinstance(statement, ast.AugAssign):
                live |= _reads(statement) | set(assigned([statement]))
            elif not isinstance(statement, ast.FunctionDef):
                live = (live - set(assigned([statement]))) | _reads(statement)
        return live


def assigned_names(target: ast.expr) -> list[str]:
    return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]


def _own_names(function: ast.FunctionDef) -> set[str]:
    return {*(arg.arg for arg in function.args.args), *assigned(function.body)}
