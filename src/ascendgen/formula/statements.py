"""Runs the statements of a formula: assignments, `if`, and functions, which are inlined."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ascendgen.base.errors import Finding, SpecError
from ascendgen.formula import host, shapes
from ascendgen.formula.expressions import AlreadyReported, Expressions
from ascendgen.formula.graph import FormulaError, Host, Origin, Tensor
from ascendgen.formula.names import Names
from ascendgen.formula.syntax import Formula
from ascendgen.formula.values import Definition, Value, Variables, as_tuple, choose, members

MAX_CALL_DEPTH = 16
MAX_FINDINGS = 50


class Statements(Expressions):
    def __init__(self, formula: Formula, names: Names, decisions: Mapping[Host, bool]) -> None:
        super().__init__(formula, names, decisions)
        self.assignments: dict[str, Origin] = {}  # the last of each name at the top level
        self.demands: list[Host] = []  # checks that belong to no tensor
        self._depth = 0

    def run(self, body: Sequence[ast.stmt], findings: list[Finding]) -> None:
        """Runs the top level. After an error it goes on, to find those that do not follow from it."""
        for statement in body:
            try:
                if isinstance(statement, ast.If):
                    self._branch(statement, partial(self.run, findings=findings))
                else:
                    self._execute(statement)
            except (SpecError, AlreadyReported) as error:
                findings += error.findings if isinstance(error, SpecError) else ()
                self.frames[-1].update(dict.fromkeys(_assigned(statement)))
                if len(findings) >= MAX_FINDINGS or self.exhausted:
                    raise SpecError(findings) from None

    def inline(self, definition: Definition, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        if self._depth == MAX_CALL_DEPTH:
            raise FormulaError(f"calls nest more than {MAX_CALL_DEPTH} deep", "a function cannot call itself for ever")
        before = self.frames, self.statement
        self.frames = [*definition.outer, _arguments(definition, args, keywords)]
        self._depth += 1
        try:
            return self._result(definition.tree.body)
        finally:
            self.frames, self.statement = before
            self._depth -= 1

    def _result(self, body: Sequence[ast.stmt]) -> Value:
        """What a function returns, from these statements on."""
        for index, statement in enumerate(body):
            if isinstance(statement, ast.Return) and statement.value is not None:
                self.statement = self.parsed.quote(statement)
                return self.value(statement.value)
            if isinstance(statement, ast.If) and any(isinstance(each, ast.Return) for each in ast.walk(statement)):
                arms = (partial(self._apart, [*arm, *body[index + 1 :]]) for arm in (statement.body, statement.orelse))
                return self.either(self.condition(statement.test), *arms)
            self._execute(statement)
        raise FormulaError("this function can end without a value", "end each of its paths with `return VALUE`")

    def _apart(self, body: Sequence[ast.stmt]) -> Value:
        frame = self.frames[-1]
        before = dict(frame)
        try:
            return self._result(body)
        finally:
            _restore(frame, before)

    def _block(self, body: Sequence[ast.stmt]) -> None:
        for statement in body:
            self._execute(statement)

    def _execute(self, statement: ast.stmt) -> None:
        try:
            if isinstance(statement, ast.If):
                self._branch(statement, self._block)
            elif isinstance(statement, ast.FunctionDef):
                defaults = [self.value(default) for default in statement.args.defaults]
                self.frames[-1][statement.name] = Definition(statement, defaults, self.frames)
                self._label(statement.name, (), statement)
            elif isinstance(statement, ast.Return):
                raise FormulaError("`return` belongs in a function, with a value", "assign each output by its name")
            elif isinstance(statement, ast.Assign):
                self.statement = self.parsed.quote(statement)
                value = self.value(statement.value)
                for target in statement.targets:
                    self._assign(target, value)
            elif isinstance(statement, ast.AugAssign):
                self.statement = self.parsed.quote(statement)
                value = self.operate(statement.op, self.value(statement.target), self.value(statement.value))
                self._assign(statement.target, value)
        except FormulaError as error:
            raise self.located(error, statement) from None

    def _branch(self, statement: ast.If, run: Callable[[Sequence[ast.stmt]], None]) -> None:
        self.statement = f"if {self.parsed.quote(statement.test)}:"
        condition, heading = self.condition(statement.test), self.statement
        if (known := host.constant(condition)) is not host.UNKNOWN:
            run(statement.body if known else statement.orelse)
            return
        frame = self.frames[-1]
        before = dict(frame)
        arms: list[Variables] = []
        for holds, body in ((True, statement.body), (False, statement.orelse)):
            with self.assuming(condition, holds):
                run(body)
            arms.append(dict(frame))
            _restore(frame, before)
        self.statement = heading
        for name in arms[0] | arms[1]:
            frame[name] = self._merged(name, condition, arms, statement)

    def _merged(
        self, name: str, condition: Host, arms: Sequence[Variables], statement: ast.If
    ) -> Value | FormulaError | None:
        try:
            outer = None if all(name in arm for arm in arms) else self.variable(name)
            unassigned = FormulaError(f"`{name}` is not assigned on every path", "assign it in an `else`, or before")
            a, b = (arm.get(name, unassigned if outer is None else outer) for arm in arms)
            if a is None or isinstance(a, FormulaError):
                return a
            if b is None or isinstance(b, FormulaError):
                return b
            merged = choose(self.nodes, condition, a, b)
        except FormulaError as error:
            return error
        self._label(name, merged, statement)
        return merged

    def _assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Name):
            scope = self.names.scope
            if len(self.frames) == 1 and (target.id in scope.params or target.id in scope.dtype_variables):
                raise FormulaError(f"`{target.id}` is fixed by the variant and cannot be assigned", "use another name")
            self.frames[-1][target.id] = value
            self._label(target.id, value, target)
        elif isinstance(target, (ast.Tuple, ast.List)):
            for each, member in zip(target.elts, self._unpacked(target.elts, value), strict=True):
                self._assign(each.value if isinstance(each, ast.Starred) else each, member)
        else:
            raise FormulaError("`*` can only stand among several names")

    def _unpacked(self, targets: Sequence[ast.expr], value: Value) -> Sequence[Value]:
        nodes, count = self.nodes, len(targets)
        stars = [place for place, target in enumerate(targets) if isinstance(target, ast.Starred)]
        if len(stars) > 1:
            raise FormulaError("only one name can have a `*`")
        front = stars[0] if stars else count
        back = count - front - len(stars)
        if isinstance(value, Host) and value.type in host.TUPLES and shapes.static_rank(value) is None:
            fits = host.apply(nodes, "greater_equal" if stars else "equal", host.length(nodes, value), front + back)
            check = host.expect(nodes, fits, f"{front + back} values are unpacked from a list of another length")
            self.note_origin(check, targets[0])
            for condition, holds in self.assumptions:
                check = host.select(nodes, condition, *((check, True) if holds else (True, check)))
            self.demands.append(check)
            rest = [shapes.sliced(nodes, value, front or None, -back or None)] if stars else []
            items = [shapes.item(nodes, value, index) for index in (*range(front), *range(-back, 0))]
            return [*items[:front], *rest, *items[front:]]
        held = members(value)
        if len(held) < front + back or (not stars and len(held) > count):
            raise FormulaError(f"{len(held)} values cannot be unpacked into {count} names")
        middle = [as_tuple(nodes, held[front : len(held) - back])] if stars else []
        return [*held[:front], *middle, *held[len(held) - back :]]

    def _label(self, name: str, value: Value, tree: ast.expr | ast.stmt) -> None:
        self.note_origin(value, tree)
        if len(self.frames) == 1:
            self.assignments[name] = Origin(partial(self.parsed.locate, tree), self.statement)
        if isinstance(value, Tensor) or (isinstance(value, Host) and value.args):
            self.nodes.names.setdefault(value, name)
        if isinstance(value, Tensor) and value.op == "scalar" and value.hosts[0].args:
            self.nodes.names.setdefault(value.hosts[0], name)


def _restore(frame: Variables, before: Variables) -> None:
    """In place, since functions hold on to the frame that they were defined in."""
    frame.clear()
    frame.update(before)


def _assigned(statement: ast.stmt) -> list[str]:
    return [node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _arguments(definition: Definition, args: Sequence[Value], keywords: Mapping[str, Value]) -> Variables:
    names = [arg.arg for arg in definition.tree.args.args]
    frame: Variables = dict(zip(reversed(names), reversed(definition.defaults), strict=False))
    frame |= dict(zip(names, args, strict=False)) | dict(keywords)
    if len(args) > len(names) or set(frame) != set(names) or not set(keywords).isdisjoint(names[: len(args)]):
        name = definition.tree.name
        raise FormulaError(f"these arguments do not match `{name}`", f"call it as `{name}({', '.join(names)})`")
    return frame
