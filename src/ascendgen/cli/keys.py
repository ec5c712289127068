from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from ascendgen.base.errors import SpecError
from ascendgen.cli.shared import counted, json_option, print_json
from ascendgen.emit.operator import plan
from ascendgen.spec import load_spec
from ascendgen.spec.model import Spec
from ascendgen.variants.keys import decode, describe
from ascendgen.variants.listing import Key, list_keys, spell_value


def _number(text: str) -> int:
    """Decimal, even with leading zeros, as logs print keys; or with a prefix such as `0x`."""
    try:
        return int(text, 10 if text.isdecimal() else 0)
    except ValueError:
        raise click.BadParameter(f"`{text}` is not a whole number, such as 257 or 0x101") from None


@click.command("keys")
@click.argument("path", metavar="SPEC", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--decode", "wanted", metavar="KEY", type=_number, help="Show only this key: decimal, or hex after 0x.")
@json_option
def command(path: Path, wanted: int | None, as_json: bool) -> None:
    """List tiling keys with their parameter values and kernels."""
    table = plan(load_spec(path)).table
    keys = [key for key in list_keys(table) if wanted in (None, key["key"])]
    if wanted is not None and not keys:
        raise _not_built(table.spec, wanted)
    if as_json:
        print_json(keys)
        return
    _print_table(keys)
    if wanted is None:
        click.echo(counted(len(keys), "key"))


def _not_built(spec: Spec, key: int) -> SpecError:
    params = decode(spec, key)
    if params is None:
        hint = "if a host set it, that host was built from another release of the spec"
        return SpecError.at(spec.position("params"), f"{key} is not a tiling key of {spec.op}", hint)
    message = f"key {key} means {describe(spec, params)}, which is not built"
    return SpecError.at(spec.positions.get("select") or spec.position("params"), message, "no group selects it")


def _print_table(keys: Sequence[Key]) -> None:
    rows = [["key", *keys[0]["params"], "kernel"]]
    rows += [[str(key["key"]), *map(spell_value, key["params"].values()), key["kernel"]] for key in keys]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
    click.echo("\n".join(lines))
