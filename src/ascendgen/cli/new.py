from __future__ import annotations

import os
import shlex
from pathlib import Path

import click

from ascendgen.base.errors import Error
from ascendgen.project import load_settings, write_atomically
from ascendgen.spec.starter import names_for, starter_spec


@click.command("new")
@click.argument("name")
def command(name: str) -> None:
    """Write a commented, working spec to start from.

    NAME is as in MyOp or my_op, and the spec goes into the folder of specs. It may also be the path of a .yaml file.
    """
    given = Path(name)
    is_path = given.suffix.lower() in (".yaml", ".yml")
    op, stem = names_for(given.stem if is_path else name)
    path = given if is_path else load_settings().specs / f"{stem}.yaml"
    for existing in (path, path.with_suffix(".yaml"), path.with_suffix(".yml")):
        if os.path.lexists(existing):
            raise Error(f"{existing} already exists; choose another name, or remove it")
    write_atomically(path, starter_spec(op, stem).encode())
    shown = shlex.quote(str(path))
    click.echo(f"wrote {path}\nEdit it, then run `ascendgen check {shown}` and `ascendgen gen {shown}`.")
