"""What a pass does not cover: the keys and lines that no case reached, and what was waived or left out."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence

from ascendgen.base.cann import SOCS
from ascendgen.base.errors import Finding
from ascendgen.sim.coverage import Line
from ascendgen.spec.model import Spec
from ascendgen.verify.cases.draw import case_shapes
from ascendgen.verify.cases.text import case_text
from ascendgen.verify.run.choices import Choices
from ascendgen.verify.run.report import Coverage, Report, Row, Stretch, kind_of
from ascendgen.verify.run.runner import Done

_SHOWN = 5  # of a list that may be long; the JSON has all
_STRETCHES_SHOWN = 10
_FEW_CALLS = 10


def coverage(lines: Collection[Line], never_run: Collection[Line]) -> Coverage | None:
    stretches = []
    for (_, is_unrun), group in itertools.groupby(sorted(lines), lambda line: (line.position.path, line in never_run)):
        if is_unrun:
            places = [line.position for line in group]
            stretches.append(Stretch(places[0], places[-1].line))
    return Coverage(len(lines) - len(never_run), len(lines), tuple(stretches)) if lines else None


def left_out(spec: Spec, done: Done) -> tuple[str, ...]:
    cases = (f"{case_text(spec, trial.case)} on {result.soc}" for trial, result in done if result.is_left_out)
    return tuple(dict.fromkeys(cases))


def warnings(spec: Spec, choices: Choices, report: Report, done: Done) -> Iterator[Finding]:
    def warning(key: str, message: str, hint: str = "") -> Finding:
        return Finding(spec.position(key), message, hint, "warning")

    if spec.compute is None and spec.reference is None:
        yield warning(
            "op", "with no `compute` or `reference`, only the model's rules and the cases' `expect` were checked"
        )
    if not choices.socs and (others := [soc for soc in spec.socs if soc not in SOCS]):
        yield warning("socs", f"nothing ran for {', '.join(others)}, which the CPU model lacks")
    waived = {kind_of([finding]): finding for _, result in reversed(done) for finding in result.waived}
    for finding in sorted(waived.values()):
        yield finding._replace(message=f"waived: {finding.message}", severity="warning")
    if cases := left_out(spec, done):
        hint = "raise `ulimit -v`; the largest cases need about 100 GB of addresses, but little memory"
        yield warning("op", f"for lack of memory, these cases were left out: {_some(cases)}", hint)
    if report.failures:
        return
    yield from _unreached_keys(spec, report.rows)
    calls = {repr(sorted(case_shapes(spec, trial.case).items())) for trial, result in done if not result.is_left_out}
    if len(calls) < _FEW_CALLS and spec.require and not spec.instances:
        hint = "if `require` allows more, add some to `cases`: others are found by changing their sizes"
        yield warning("require", f"only {len(calls)} set{'s' * (len(calls) != 1)} of shapes could be drawn", hint)
    yield from _unrun_lines(report.coverage.never_ran if report.coverage else ())


def _some(names: Sequence[str]) -> str:
    return "; ".join(names[:_SHOWN]) + (f"; and {len(names) - _SHOWN} more" if len(names) > _SHOWN else "")


def _unreached_keys(spec: Spec, rows: Sequence[Row]) -> Iterator[Finding]:
    reached = {(row.dtypes, row.key) for row in rows if row.cases}
    if missed := {(row.dtypes, row.key): row for row in rows if (row.dtypes, row.key) not in reached}:
        hint = "add a case that reaches each to `cases`; if the host never sets one, leave it out of `select`"
        if any(row.key == key for row in missed.values() for _, key in reached):
            hint += ", or give `of` to a parameter that stands for the dtype"
        names = [row._replace(soc="").name for row in missed.values()]
        yield Finding(spec.position("params"), f"no case reached {_some(names)}", hint, "warning")


def _unrun_lines(stretches: Sequence[Stretch]) -> Iterator[Finding]:
    shown = stretches[:_STRETCHES_SHOWN]
    for start, last in shown:
        lines = f"lines {start.line} to {last}" if last > start.line else f"line {start.line}"
        hint = ""
        if (start, last) == shown[-1]:
            hint = "if a call can reach such code, add it to `cases`"
            hint += f"; --json lists {len(stretches) - len(shown)} more" if len(stretches) > len(shown) else ""
        yield Finding(start, f"{lines} never ran", hint, "warning")
