"""Finds the half-done edits of a mode that show only in the formula."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping, Sequence

from ascendgen.base.errors import Finding, SpecError
from ascendgen.formula.syntax import Formula
from ascendgen.formula.trace import trace
from ascendgen.spec.model import Spec, Value
from ascendgen.spec.report import Report, listed

_MOST_RETRACED = 32


def check_mode_tests(spec: Spec, formula: Formula, built: Mapping[str, Sequence[Value]], report: Report) -> None:
    """Refuses a test for a value that the parameter lacks, and warns of values that no test tells apart."""
    if formula.names.isdisjoint(built):
        return
    nodes = [node for statement in formula.body for node in ast.walk(statement)]
    tested: dict[str, set[int]] = {}
    subjects = set()
    for subject, operand in _equality_tests(nodes, built):
        number = _number(spec, operand)
        if number is None:
            continue
        subjects.add(subject)
        tested.setdefault(subject.id, set()).add(number)
        values = spec.params[subject.id].values
        name = operand.id if isinstance(operand, ast.Name) else None
        if not any(value.number == number and name in (None, value.name) for value in values):
            message = f"{formula.quote(operand)} is not among the `values` of `{subject.id}`"
            hint = f"add it to the end of `params.{subject.id}.values`, or test one of: {listed(values)}"
            report.add_unless_doubtful([Finding(formula.locate(operand), message, hint)])
    read_otherwise = {node.id for node in nodes if isinstance(node, ast.Name) and node not in subjects}
    for name, numbers in tested.items():
        rest = [value for value in built[name] if value.number not in numbers]
        if len(rest) > 1 and name not in read_otherwise and spec.generates_kernel:
            message = f"`compute` has no branch for `{rest[-1]}`, so it computes the same as for `{rest[0]}`"
            hint = f"add `elif {name} == {rest[-1]}:`; if they are meant to be the same, name one of them in a test"
            report.warn(rest[-1].position, message, hint)


def _equality_tests(nodes: Sequence[ast.AST], params: Mapping[str, object]) -> Iterator[tuple[ast.Name, ast.expr]]:
    for node in nodes:
        match node:
            case ast.Compare(left=left, ops=[ast.Eq() | ast.NotEq()], comparators=[right]):
                pairs = [(left, right), (right, left)]
            case ast.Compare(left=left, ops=[ast.In() | ast.NotIn()], comparators=[ast.Tuple() | ast.List() as many]):
                pairs = [(left, member) for member in many.elts]
            case _:
                continue
        yield from ((one, other) for one, other in pairs if isinstance(one, ast.Name) and one.id in params)


def _number(spec: Spec, operand: ast.expr) -> int | None:
    if isinstance(operand, ast.Constant) and isinstance(operand.value, int):
        return operand.value
    return spec.scope.constants.get(operand.id) if isinstance(operand, ast.Name) else None


def name_modes(spec: Spec, findings: Sequence[Finding], built: Mapping[str, Sequence[Value]]) -> Iterator[Finding]:
    """Says in which modes the formula has each finding that points at no line of its own."""
    assert spec.formula is not None
    firsts = {name: values[0].number for name, values in built.items() if values}
    modes = [(name, value) for name in firsts if name in spec.formula.names for value in built[name]]
    if len(modes) > _MOST_RETRACED or all(finding.position != spec.formula.position for finding in findings):
        yield from findings
        return
    failing = [_findings(spec, spec.formula, firsts | {name: value.number}) for name, value in modes]
    for finding in findings:
        where = [f"{name}={value}" for (name, value), found in zip(modes, failing, strict=True) if finding in found]
        if finding.position == spec.formula.position and 0 < len(where) < len(modes):
            yield finding._replace(message=f"{finding.message} when {listed(where)}")
        else:
            yield finding


def _findings(spec: Spec, formula: Formula, params: Mapping[str, int]) -> Sequence[Finding]:
    try:
        trace(spec.scope, formula, spec.combinations[0].dtypes, params)
    except SpecError as error:
        return error.findings
    return ()
