from __future__ import annotations

from pathlib import Path

import click

from ascendgen.sim.toolkit import prepare


@click.command("model", hidden=True)
@click.argument("soc")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("kernels", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(soc: str, folder: Path, kernels: tuple[Path, ...]) -> None:
    """Prepare the CPU model for a build. The CMake files of the `direct` and `torch` forms run this."""
    prepare(soc, folder, kernels)
