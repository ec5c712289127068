from __future__ import annotations

from pathlib import Path

import click

from ascendgen.base.errors import Finding, Position
from ascendgen.cli.audit import include_option
from ascendgen.cli.shared import FINDINGS, counted, json_option, print_findings, print_json
from ascendgen.importer import require_parsers
from ascendgen.project import load_settings, write_atomically


@click.command("import")
@click.argument("paths", metavar="OP_FOLDER...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@include_option
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Folder for the specs.  [default: specs]")
@click.option(
    "--root",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Keep each operator's category: name its spec by its path below DIR, so that `gen --out DIR` lands on it.",
)
@click.option("--force", is_flag=True, help="Overwrite a spec that is already there.")
@json_option
def command(
    paths: tuple[Path, ...],
    include_folders: tuple[Path, ...],
    out: Path | None,
    root: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Write a spec for each entry point of existing operators.

    OP_FOLDER holds op_host/ and op_kernel/, or has such folders below it. It may also be msopgen's JSON file. Whatever
    stays C++, changes or is left out gets a note, here and at the top of the spec.
    """
    require_parsers()
    from ascendgen.importer.batch import import_all

    folder = out or load_settings().specs
    specs, failures = [], 0
    findings: list[Finding] = []
    for outcome in import_all(paths, include_folders, folder, root):
        path, found = folder / f"{outcome.stem}.yaml", outcome.findings
        status = _save(path, outcome.text.encode(), force) if outcome.text else None
        if status:
            specs.append({"source": outcome.source, "path": str(path), "status": status})
        else:
            failures += 1
            message = f"this file is already there, and is not what {outcome.source} gives"
            found = [Finding(Position(str(path)), message, "move it, or pass --force")] if outcome.text else found
        findings += found
        if not as_json:
            print_findings(
                each._replace(position=each.position._replace(text="")) if status else each for each in found
            )
            if status:
                click.echo(f"{'wrote' if status == 'written' else status} {path}")
    if as_json:
        print_json({"specs": specs, "findings": [finding.as_json() for finding in findings]})
    else:
        click.echo(f"imported {counted(len(specs), 'spec')}" + (f"; {failures} failed" if failures else ""))
    raise SystemExit(FINDINGS if failures else 0)


def _save(path: Path, data: bytes, force: bool) -> str | None:
    """What happened to the file, or None if it is the user's."""
    if path.exists() and path.read_bytes() == data:
        return "unchanged"
    if path.exists() and not force:
        return None
    write_atomically(path, data)
    return "written"
