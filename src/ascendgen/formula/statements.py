"""Runs the statements of a formula: assignments, writes, `if`, `for`, and functions, which are inlined."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from functools import reduce as fold

from ascendgen.base.errors import Finding, SpecError
from ascendgen.formula import aliases, flow, host, shapes, writes
from ascendgen.formula.expressions import AlreadyReported, Expressions
from ascendgen.formula.functions import shorthands, spellings
from ascendgen.formula.graph import FormulaError, Host, Origin
from ascendgen.formula.loops import Loops
from ascendgen.formula.names import Names
from ascendgen.formula.syntax import Parsed
from ascendgen.formula.values import Definition, Value, Variable, Variables, as_host, as_tuple, choose

MAX_CALL_DEPTH = 16
MAX_FINDINGS = 50


class Statements(Expressions):
    def __init__(self, parsed: Parsed, names: Names, decisions: Mapping[Host, bool] | None = None) -> None:
        super().__init__(parsed, names, decisions)
        self.assignments: dict[str, Origin] = {}  # the last of each name at the top level
        self._callers: list[Variables] = []  # the frames of the calls that are under way
        self._loops = Loops(self, self._block)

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
                self.frames[-1].update(dict.fromkeys(flow.assigned([statement]), Variable(None)))
                if len(findings) >= MAX_FINDINGS or self.exhausted:
                    raise SpecError(findings) from None

    def inline(self, definition: Definition, args: Sequence[Variable], keywords: Mapping[str, Variable]) -> Variable:
        if len(self._callers) == MAX_CALL_DEPTH:
            raise FormulaError(f"calls nest more than {MAX_CALL_DEPTH} deep", "a function cannot call itself for ever")
        frame = _arguments(definition, args, keywords)
        before = self.frames, self.statement
        self._callers.append(self.frames[-1])
        self.frames = [*definition.outer, frame]
        try:
            return self._result(definition.tree.body)
        finally:
            self.frames, self.statement = before
            self._callers.pop()

    def shorthand(self, name: str, args: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        nodes, (formula, tree) = self.nodes, shorthands.definition(name)
        parameters = [arg.arg for arg in tree.args.args]
        keywords = spellings.renamed(name, keywords, parameters)
        for parameter, value in (*zip(parameters, args, strict=False), *keywords.items()):
            if choices := shorthands.CHOICES.get((name, parameter)):
                tests = [host.apply(nodes, "equal", as_host(nodes, value), host.const(nodes, each)) for each in choices]
                message = f"`{parameter}` is {' or '.join(map(repr, choices))}"
                host.demand(nodes, fold(partial(host.apply, nodes, "or"), tests), message)
        before = self.parsed, self.in_shorthand, self.frames
        self.parsed, self.in_shorthand, self.frames = formula, True, [{}]
        try:
            definition = Definition(tree, [self.value(default) for default in tree.args.defaults], self.frames)
            given = [Variable(arg) for arg in args], {key: Variable(value) for key, value in keywords.items()}
            return self.read(self.inline(definition, *given))
        except SpecError as error:
            raise FormulaError(f"`{name}`: {error.findings[0].message}", error.findings[0].hint) from None
        finally:
            self.parsed, self.in_shorthand, self.frames = before

    def _result(self, body: Sequence[ast.stmt]) -> Variable:
        """What a function returns, from these statements on."""
        for index, statement in enumerate(body):
            if isinstance(statement, ast.Return) and statement.value is not None:
                self.statement = self.parsed.quote(statement)
                return self.held(statement.value)
            if isinstance(statement, ast.If) and any(isinstance(each, ast.Return) for each in ast.walk(statement)):
                arms = (partial(self._apart, [*arm, *body[index + 1 :]]) for arm in (statement.body, statement.orelse))
                return self.either(self.condition(statement.test), *arms)
            self._execute(statement)
        raise FormulaError("this function can end without a value", "end each of its paths with `return VALUE`")

    def _apart(self, body: Sequence[ast.stmt]) -> Variable:
        before = dict(self.frames[-1])
        try:
            return self._result(body)
        finally:
            self.restore(before)

    def _block(self, body: Sequence[ast.stmt]) -> None:
        for statement in body:
            self._execute(statement)

    def _execute(self, statement: ast.stmt) -> None:
        try:
            if isinstance(statement, ast.If):
                self._branch(statement, self._block)
            elif isinstance(statement, ast.For):
                self.statement = f"for {self.parsed.quote(statement.target)} in {self.parsed.quote(statement.iter)}:"
                self._loops.trace(statement)
            elif isinstance(statement, ast.FunctionDef):
                defaults = [self.value(default) for default in statement.args.defaults]
                self.frames[-1][statement.name] = Variable(Definition(statement, defaults, self.frames))
                self.label(statement.name, (), statement)
            elif isinstance(statement, ast.Return):
                hint = "assign each output by its name" if len(self.frames) == 1 else "return after the loop"
                raise FormulaError("`return` belongs in a function, with a value, and outside its loops", hint)
            else:
                self.statement = self.parsed.quote(statement)
                self._change(statement)
            self.collect_demands(statement)
        except FormulaError as error:
            self.nodes.demands.clear()
            raise self.located(error, statement) from None

    def _change(self, statement: ast.stmt) -> None:
        if isinstance(statement, ast.Assign):
            held = self.held(statement.value)
            for target in statement.targets:
                self._assign(target, held)
        elif isinstance(statement, ast.AugAssign):
            value = self.operate(statement.op, self.value(statement.target), self.value(statement.value))
            self._assign(statement.target, Variable(value, aliases.fresh(value)))
        elif isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
            self._commit(writes.by_call(self, statement.value), statement)

    def _commit(self, write: writes.Write, tree: ast.expr | ast.stmt) -> None:
        frames = [*self._callers, *self.frames]
        if not self.in_shorthand:
            for name in aliases.blocks(write.memory) & self.names.scope.inputs.keys():
                self.frames[0].setdefault(str(name), Variable(self.names.find(str(name)), frozenset([name])))
        aliases.make_stale(frames, write.name, write.memory, write.part)
        self.writes += 1
        self.frames[-1][write.name] = Variable(write.result, write.memory)
        self.label(write.name, write.result, tree)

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
            self.restore(before)
        self.statement = heading
        for name in arms[0] | arms[1]:
            if arms[0].get(name) is not before.get(name) or arms[1].get(name) is not before.get(name):
                frame[name] = self._merged(name, condition, arms, statement)
        self.collect_demands(statement)

    def _merged(self, name: str, condition: Host, arms: Sequence[Variables], statement: ast.If) -> Variable:
        outer = None if all(name in arm for arm in arms) else self.find(name)
        unassigned = FormulaError(f"`{name}` is not assigned on every path", "assign it in an `else`, or before")
        a, b = (arm.get(name) or outer or Variable(unassigned) for arm in arms)
        if a.value is None or isinstance(a.value, FormulaError):
            return a
        if b.value is None or isinstance(b.value, FormulaError):
            return b
        try:
            merged = choose(self.nodes, condition, a.value, b.value)
        except FormulaError as error:
            return Variable(error)
        self.label(name, merged, statement)
        needs = host.select(self.nodes, condition, a.needs or True, b.needs or True) if a.needs or b.needs else None
        return Variable(merged, aliases.either(a.memory, b.memory), a.stale or b.stale, needs)

    def _assign(self, target: ast.expr, held: Variable) -> None:
        if isinstance(target, ast.Name):
            scope = self.names.scope
            if len(self.frames) == 1 and (target.id in scope.params or target.id in scope.dtype_variables):
                raise FormulaError(f"`{target.id}` is fixed by the variant and cannot be assigned", "use another name")
            self.frames[-1][target.id] = held
            self.label(target.id, self.read(held), target)
        elif isinstance(target, ast.Subscript):
            self._commit(writes.by_subscript(self, target, self.read(held)), target)
        elif isinstance(target, (ast.Tuple, ast.List)):
            unpacked = self._unpacked(target.elts, held)
            writes.refuse_swap_of_views(target.elts, unpacked, self)
            for each, member in zip(target.elts, unpacked, strict=True):
                self._assign(each.value if isinstance(each, ast.Starred) else each, member)
        else:
            raise FormulaError("`*` can only stand among several names")

    def _unpacked(self, targets: Sequence[ast.expr], whole: Variable) -> Sequence[Variable]:
        nodes, count, value = self.nodes, len(targets), whole.value
        stars = [place for place, target in enumerate(targets) if isinstance(target, ast.Starred)]
        if len(stars) > 1:
            raise FormulaError("only one name can have a `*`")
        front = stars[0] if stars else count
        back = count - front - len(stars)
        if isinstance(value, Host) and value.type in host.TUPLES and shapes.static_rank(value) is None:
            fits = host.apply(nodes, "greater_equal" if stars else "equal", host.length(nodes, value), front + back)
            host.demand(nodes, fits, f"{front + back} values are unpacked from a list of another length")
            self.collect_demands(targets[0])
            rest = [shapes.sliced(nodes, value, front or None, -back or None)] if stars else []
            items = [shapes.item(nodes, value, index) for index in (*range(front), *range(-back, 0))]
            return [Variable(each) for each in (*items[:front], *rest, *items[front:])]
        held = self.members(whole)
        if len(held) < front + back or (not stars and len(held) > count):
            raise FormulaError(f"{len(held)} values cannot be unpacked into {count} names")
        middle = held[front : len(held) - back]
        starred = Variable(as_tuple(nodes, [self.read(each) for each in middle]), tuple(each.memory for each in middle))
        return [*held[:front], *[starred] * len(stars), *held[len(held) - back :]]

    def label(self, name: str, value: Value, tree: ast.expr | ast.stmt) -> None:
        super().label(name, value, tree)
        if len(self.frames) == 1:
            self.assignments[name] = Origin(partial(self.parsed.locate, tree), self.statement)


def _arguments(definition: Definition, args: Sequence[Variable], keywords: Mapping[str, Variable]) -> Variables:
    names = [arg.arg for arg in definition.tree.args.args]
    frame: Variables = dict(zip(reversed(names), map(Variable, reversed(definition.defaults)), strict=False))
    frame |= dict(zip(names, args, strict=False)) | dict(keywords)
    if len(args) > len(names) or set(frame) != set(names) or not set(keywords).isdisjoint(names[: len(args)]):
        name = definition.tree.name
        raise FormulaError(f"these arguments do not match `{name}`", f"call it as `{name}({', '.join(names)})`")
    return frame
