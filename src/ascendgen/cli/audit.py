from __future__ import annotations

from pathlib import Path

import click

from ascendgen.cli.shared import FINDINGS, counted, json_option, print_findings, print_json
from ascendgen.importer import require_parsers

include_option = click.option(
    "-I",
    "include_folders",
    metavar="DIR",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder in or below which to look for headers. May be repeated.",
)


@click.command("audit")
@click.argument(
    "paths",
    metavar="OP_FOLDER...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
@include_option
@json_option
def command(paths: tuple[Path, ...], include_folders: tuple[Path, ...], as_json: bool) -> None:
    """Prove the dispatch of existing operators, without adopting them.

    Reports keys that run no kernel, branches that no key reaches, dtypes with no branch, and key headers that the
    host and the kernel's build read differently. Nothing is written.
    """
    require_parsers()
    from ascendgen.importer.batch import audit_all

    entries, findings = audit_all(paths, include_folders)
    faults = sum(finding.severity != "note" for finding in findings)
    if as_json:
        print_json({"entries": entries, "findings": [finding.as_json() for finding in findings]})
    else:
        print_findings(findings)
        click.echo(f"audited {counted(entries, 'entry point')}: {counted(faults, 'finding')}")
    raise SystemExit(FINDINGS if faults else 0)
