from __future__ import annotations

from pathlib import Path

import click

from ascendgen.base.errors import FindingsError
from ascendgen.cli.output_options import form_option, package_option
from ascendgen.cli.shared import counted, json_option, out_option, print_findings, print_json, specs_argument
from ascendgen.project import load_settings, locked, survey


@click.command("gen")
@specs_argument
@out_option
@form_option
@package_option
@click.option("--force", is_flag=True, help="Overwrite hand edits, and files that ascendgen did not generate.")
@json_option
def command(
    paths: tuple[Path, ...], out: Path | None, form: str | None, package: str | None, force: bool, as_json: bool
) -> None:
    """Write the operator folders.

    Only the files in each folder's manifest are touched. If any spec has an error, nothing is written.
    """
    settings = load_settings(out=out, form=form, package=package)
    with locked(settings.out):
        found = survey(paths, settings)
        conflicts = [] if force else [conflict for update in found.updates for conflict in update.conflicts]
        if found.failed or conflicts:
            raise FindingsError([*found.findings, *conflicts])
        found.apply()

    changes = [(update, change) for update in found.updates for change in update.changes]
    written = [(update, change) for update, change in changes if change.new is not None]
    removed = [str(update.path(change)) for update, change in changes if change.new is None]
    unchanged = sum(update.file_count for update in found.updates) - len(written)
    if as_json:
        names = [str(update.path(change)) for update, change in written]
        warnings = [finding.as_json() for finding in found.findings]
        print_json({"written": names, "removed": removed, "unchanged": unchanged, "findings": warnings})
        return
    print_findings(found.findings)
    for name in removed:
        click.echo(f"removed {name}")
    summary = f"{counted(len(written), 'file')} written, {unchanged} unchanged"
    click.echo(f"{counted(found.spec_count, 'spec')} into {settings.out}: {summary}")
