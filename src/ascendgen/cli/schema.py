from __future__ import annotations

import click

from ascendgen.cli.shared import print_json
from ascendgen.spec.grammar import json_schema


@click.command("schema")
def command() -> None:
    """Print a JSON Schema of specs, for editors."""
    print_json(json_schema())
