from __future__ import annotations

from pathlib import Path

import click

from ascendgen.cli.shared import counted, json_option, out_option, print_json
from ascendgen.project import load_settings, locked
from ascendgen.project.release import release


@click.command("release")
@click.argument(
    "paths", metavar="SPEC|FOLDER...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@out_option
@json_option
def command(paths: tuple[Path, ...], out: Path | None, as_json: bool) -> None:
    """Stop managing operators, and leave their files.

    The files lose their notice and their manifest, and are yours from then on. Each spec is renamed to end in
    `.released`. FOLDER is an operator's generated folder, also one whose spec is gone.
    """
    settings = load_settings(out=out)
    with locked(settings.out):
        released = release(paths, settings)
    if as_json:
        listed = [
            {"folder": str(folder), "files": files, "specs": list(map(str, specs))} for folder, files, specs in released
        ]
        print_json({"released": listed})
        return
    for folder, files, specs in released:
        renamed = "".join(f"; the spec is now {spec}" for spec in specs)
        click.echo(f"released {folder}, with {counted(len(files), 'file')}{renamed}")
