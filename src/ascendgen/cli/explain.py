from __future__ import annotations

from pathlib import Path

import click

from ascendgen.base.errors import SpecError
from ascendgen.emit.explain import explain
from ascendgen.emit.planned import plan
from ascendgen.spec import load_spec


@click.command("explain")
@click.argument("path", metavar="SPEC", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--stages", "stages_only", is_flag=True, help="Leave the kernel programs out.")
def command(path: Path, stages_only: bool) -> None:
    """Show a formula's stages, why each is apart, their schedules and kernel programs."""
    spec = load_spec(path)
    if (lowered := plan(spec).lowered) is None:
        is_pto = spec.backend == "pto"
        message = (
            "a PTO kernel is one tile, with no stages or schedules" if is_pto else "this kernel is written by hand"
        )
        position = spec.position("backend" if is_pto else "dispatch")
        raise SpecError.at(position, f"there is nothing to explain: {message}", "`keys` lists its variants")
    click.echo(explain(lowered, programs=not stages_only))
