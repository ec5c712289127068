"""What the commands have in common: their arguments, and how they print and end."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

import click

from ascendgen.base.errors import Finding

FINDINGS = 1
CANNOT_RUN = 2

_JSON = "ascendgen.json"


def _remember_json(ctx: click.Context, _option: click.Parameter, given: bool) -> bool:
    ctx.meta[_JSON] = given
    return given


def wants_json(ctx: click.Context) -> bool:
    return bool(ctx.meta.get(_JSON))


specs_argument = click.argument("paths", metavar="[SPEC]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
out_option = click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="Folder of generated files.  [default: generated]"
)
json_option = click.option("--json", "as_json", is_flag=True, callback=_remember_json, help="Report in JSON.")


def print_json(report: object) -> None:
    click.echo(json.dumps(report, indent=2))


def print_findings(findings: Iterable[Finding], as_json: bool = False) -> None:
    if as_json:
        print_json({"findings": [finding.as_json() for finding in findings]})
        return
    for finding in findings:
        click.echo(finding)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
