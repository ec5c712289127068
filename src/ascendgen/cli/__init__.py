"""The command line. Each command is `command` in its own module, which is imported only when it is asked for.

Exit 0 is clean, 1 is findings, and 2 is a run that could not happen. A command may simply let an `Error` escape.
"""

from __future__ import annotations

import atexit
import gc
import importlib
import io
import sys
from typing import Any

import click

from ascendgen.base.errors import Error, FindingsError, SetupError
from ascendgen.cli.shared import CANNOT_RUN, FINDINGS, print_findings, wants_json

_MODULES = {
    "new": "new",
    "check": "check",
    "gen": "gen",
    "verify": "verify",
    "diff": "diff",
    "keys": "keys",
    "add-dtype": "add_dtype",
    "explain": "explain",
    "profile": "profile",
    "import": "import_",
    "audit": "audit",
    "release": "release",
    "schema": "schema",
    "model": "model",
    "compare": "compare",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{_MODULES[cmd_name]}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # Nearly all that a run allocates lives until its end, so frequent collections, and the last, only cost time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except FindingsError as error:
            print_findings(error.findings, wants_json(ctx))
            ctx.exit(FINDINGS)
        except BrokenPipeError:
            raise  # click ends quietly when the reader has gone
        except (Error, OSError) as error:
            click.echo(f"ascendgen: error: {error}", err=True)
            ctx.exit(CANNOT_RUN if isinstance(error, SetupError | OSError) else FINDINGS)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="ascendgen")
def main() -> None:
    """Generate Ascend C and PTO operators from one YAML spec, and check them without an NPU."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # findings quote the user's text, in any locale
