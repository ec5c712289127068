"""The options with which `gen` and `diff` choose what the output folder is."""

from __future__ import annotations

import click

from ascendgen.emit.forms import FORMS
from ascendgen.project.settings import PACKAGE_RULE, is_package_name


def _checked(_context: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    if name is not None and not is_package_name(name):
        raise click.BadParameter(PACKAGE_RULE)
    return name


form_option = click.option("--form", type=click.Choice(FORMS), help="What the output folder is.  [default: ops]")
package_option = click.option(
    "--package", metavar="NAME", callback=_checked, help="Name of the project, in forms but ops.  [default: custom_ops]"
)
