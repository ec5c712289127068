from __future__ import annotations

from pathlib import Path

import click

from ascendgen.base.cann import SOCS
from ascendgen.base.dtypes import DTYPES, find_dtype
from ascendgen.base.errors import Error
from ascendgen.cli.shared import counted, json_option, out_option, print_findings, print_json
from ascendgen.project import find_specs, load_settings, locked
from ascendgen.project.add_dtype import Request, add_dtype
from ascendgen.spec.report import suggest


@click.command("add-dtype")
@click.argument("spelling", metavar="DTYPE")
@click.argument("paths", metavar="SPEC...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--var", "variable", metavar="NAME", help="The dtype variable, where a spec has several.")
@click.option("--soc", "socs", multiple=True, type=click.Choice(SOCS), help="Add it to the group for just these chips.")
@out_option
@click.option("--force", is_flag=True, help="Overwrite hand edits, and files that ascendgen did not generate.")
@json_option
def command(
    spelling: str,
    paths: tuple[Path, ...],
    variable: str | None,
    socs: tuple[str, ...],
    out: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Add a dtype to specs, check them and regenerate.

    One line of each spec changes. If any spec cannot take the dtype, nothing is written.
    """
    dtype = find_dtype(spelling)
    if dtype is None:
        raise Error(f"unknown dtype `{spelling}`; {suggest(spelling, DTYPES)}")
    settings = load_settings(out=out)
    with locked(settings.out):
        additions = add_dtype(Request(dtype, variable, socs, force), find_specs(paths, settings), settings)
    warnings = [warning for addition in additions for warning in addition.warnings]
    if as_json:
        edited = [{"path": str(each.path), "line": each.edit.line} for each in additions if each.changes_spec]
        changed = [str(each.update.path(change)) for each in additions for change in each.update.changes]
        print_json({"edited": edited, "regenerated": changed, "findings": [each.as_json() for each in warnings]})
        return
    print_findings(warnings)
    for addition in additions:
        variable = addition.edit.variable
        done = f"added {dtype} to {variable}" if addition.changes_spec else f"{variable} already has {dtype}"
        regenerated = counted(len(addition.update.changes), "file")
        click.echo(f"{addition.path}:{addition.edit.line}: {done}; {regenerated} regenerated")
