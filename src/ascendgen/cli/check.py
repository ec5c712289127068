from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import click

from ascendgen.base.errors import Finding, FindingsError
from ascendgen.cli.shared import FINDINGS, counted, json_option, print_findings, print_json, specs_argument
from ascendgen.emit.operator import plan, render_plan
from ascendgen.project import find_specs, load_settings
from ascendgen.project.parallel import map_on_all_cores
from ascendgen.spec import load_spec
from ascendgen.verify.check import check


class _Result(NamedTuple):
    path: Path
    op: str | None = None
    keys: int = 0
    written_cases: int = 0
    drawn_cases: int = 0
    findings: tuple[Finding, ...] = ()

    @property
    def ok(self) -> bool:
        return all(finding.severity != "error" for finding in self.findings)

    def __str__(self) -> str:
        if not self.ok:
            return f"{self.path}: failed"
        cases = f"{self.written_cases} written and {self.drawn_cases} drawn cases"
        return f"{self.path}: ok ({counted(self.keys, 'key')}, {cases})"


def _check_file(job: tuple[Path, int]) -> _Result:
    path, seed = job
    try:
        spec = load_spec(path)
    except FindingsError as error:
        return _Result(path, findings=error.findings)
    keys, findings = 0, spec.warnings
    try:
        planned = plan(spec)
        keys = len(planned.table.variants)
        render_plan(planned, load_settings().renderer)
    except FindingsError as error:
        findings += error.findings
    checked = check(spec, seed)
    return _Result(path, spec.op, keys, checked.written, checked.drawn, findings + checked.findings)


@click.command("check")
@specs_argument
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Seed of the drawn cases.")
@json_option
def command(paths: tuple[Path, ...], seed: int, as_json: bool) -> None:
    """Validate specs, prove their dispatch, and run their cases on the NumPy interpreter.

    Cases are also drawn, for every dtype and mode, and compared with the `reference` if there is one.
    """
    results = map_on_all_cores(_check_file, [(found.path, seed) for found in find_specs(paths, load_settings())])
    if as_json:
        specs = [
            {**result._asdict(), "path": str(result.path), "ok": result.ok, "findings": len(result.findings)}
            for result in results
        ]
        print_json({"specs": specs, "findings": [each.as_json() for result in results for each in result.findings]})
    else:
        for result in results:
            print_findings(result.findings)
            click.echo(result)
    if not all(result.ok for result in results):
        raise SystemExit(FINDINGS)
