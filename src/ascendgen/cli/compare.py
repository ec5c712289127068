from __future__ import annotations

import functools
from pathlib import Path

import click

from ascendgen.spec import load_spec
from ascendgen.verify.run.built import compare, run_example

_SKIPPED = 77  # as ctest is told


@click.command("compare", hidden=True)
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("soc")
@click.argument("program", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.pass_context
def command(context: click.Context, path: Path, soc: str, program: Path, folder: Path) -> None:
    """Compare an example of the `direct` form with its spec. That form's ctest runs this."""
    spec = load_spec(path)
    count = compare(spec, soc, functools.partial(run_example, spec, program, folder))
    click.echo(f"{count} calls match the spec" if count else f"the spec has no formula or worked case for {soc}")
    context.exit(0 if count else _SKIPPED)
