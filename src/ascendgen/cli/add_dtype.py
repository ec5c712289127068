from __future__ import annotations

from pathlib import Path

import click

from ascendgen.base.cann import ALL_SOCS
from ascendgen.base.dtypes import DTYPES, DType, find_dtype
from ascendgen.base.errors import Error
from ascendgen.cli.shared import FINDINGS, counted, json_option, out_option, print_findings, print_json
from ascendgen.project import find_specs, load_settings, locked
from ascendgen.project.add_dtype import Request, add_dtype
from ascendgen.spec.report import suggest


@click.command("add-dtype")
@click.argument("spelling", metavar="DTYPE")
@click.argument("paths", metavar="SPEC...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--var", "variable", metavar="NAME", help="The dtype variable, where a spec has several.")
@click.option(
    "--soc", "socs", multiple=True, type=click.Choice(ALL_SOCS), metavar="CHIP", help="Add it for just these chips."
)
@click.option("--like", metavar="DTYPE", help="Copy each signature that has this dtype, with the new one in its place.")
@out_option
@click.option("--force", is_flag=True, help="Overwrite hand edits, and files that ascendgen did not generate.")
@json_option
def command(
    spelling: str,
    paths: tuple[Path, ...],
    variable: str | None,
    socs: tuple[str, ...],
    like: str | None,
    out: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Add a dtype to specs, check them and regenerate.

    If any spec cannot take the dtype, nothing is written. Where hand-written files or rules must follow, each place is
    listed and the exit code is 1; run the command again to see what is still left.
    """
    dtype = _dtype(spelling)
    request = Request(dtype, variable, socs, force, _dtype(like) if like else None)
    settings = load_settings(out=out)
    with locked(settings.out):
        additions = add_dtype(request, find_specs(paths, settings), settings)
    findings = list(dict.fromkeys(finding for addition in additions for finding in addition.findings))
    left = sum(finding.severity == "error" for finding in findings)
    if as_json:
        edited = [{"path": str(each.path), "line": each.edit.line} for each in additions if each.changes_spec]
        changed = dict.fromkeys(str(each.update.path(change)) for each in additions for change in each.update.changes)
        print_json({"edited": edited, "regenerated": list(changed), "findings": [each.as_json() for each in findings]})
    else:
        print_findings(findings)
        for addition in additions:
            names = " and ".join(addition.edit.variables)
            done = f"added {dtype} to {names}" if addition.changes_spec else f"{names} already has {dtype}"
            regenerated = counted(len(addition.update.changes), "file")
            click.echo(f"{addition.path}:{addition.edit.line}: {done}; {regenerated} regenerated")
        if left:
            click.echo(f"{dtype} is not complete: {counted(left, 'place')} above to change or check by hand")
    raise SystemExit(FINDINGS if left else 0)


def _dtype(spelling: str) -> DType:
    dtype = find_dtype(spelling)
    if dtype is None:
        raise Error(f"unknown dtype `{spelling}`; {suggest(spelling, DTYPES)}")
    return dtype
