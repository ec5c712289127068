"""`ascendgen verify`."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from ascendgen.base.cann import SOCS
from ascendgen.base.errors import FindingsError, Position
from ascendgen.cli.shared import CANNOT_RUN, FINDINGS, counted, json_option, print_json, specs_argument
from ascendgen.emit.operator import plan, render_plan
from ascendgen.project import Settings, SpecFile, find_specs, load_settings, write_atomically
from ascendgen.sim.compiler import find_compiler
from ascendgen.sim.runtime import start_compiling_runtime
from ascendgen.spec import load_spec
from ascendgen.verify.run import report
from ascendgen.verify.run.choices import Choices
from ascendgen.verify.run.report import Failure, Report

auto_sync_option = click.option(
    "--auto-sync", is_flag=True, help="Assume that the compiler orders vector with vector, and scalar with every pipe."
)
libraries_option = click.option(
    "-I",
    "libraries",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder in or below which to look for headers, such as opbase. May be repeated.",
)


def _read_shard(_ctx: click.Context, _option: click.Parameter, text: str) -> slice:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("write I/N with I from 1 to N, as in 2/4")
    return slice(int(match[1]) - 1, None, int(match[2]))


@click.command()
@specs_argument
@click.option("--soc", "socs", multiple=True, type=click.Choice(SOCS), help="Only this chip. May be repeated.")
@click.option("--seed", default=0, type=click.IntRange(min=0), show_default=True, help="Seed of the drawn cases.")
@click.option("--shard", default="1/1", metavar="I/N", callback=_read_shard, help="Only every Nth spec, from the Ith.")
@click.option(
    "--time-limit",
    type=click.FloatRange(0, 1e5, min_open=True),
    metavar="SECONDS",
    help="CPU time for each launch.  [default: 10, and more for large tensors]",
)
@auto_sync_option
@libraries_option
@click.option("--waive", "waived", multiple=True, metavar="RULE", help="Let hand-written kernels break this rule.")
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Write JUnit XML to this file.")
@json_option
@click.pass_context
def command(
    ctx: click.Context,
    paths: tuple[Path, ...],
    socs: tuple[str, ...],
    seed: int,
    shard: slice,
    time_limit: float | None,
    auto_sync: bool,
    libraries: tuple[Path, ...],
    waived: tuple[str, ...],
    junit: Path | None,
    as_json: bool,
) -> None:
    """Compile the C++, run every variant on the CPU model, and compare with the formula."""
    settings = load_settings()
    spec_files = find_specs(paths, settings)
    find_compiler()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # cases and compilers already fill the cores
    choices = Choices(socs, seed, time_limit, auto_sync, libraries)
    reports = []
    for spec_file in spec_files[shard]:
        reports.append(_verify(spec_file, settings, choices, waived))
        if not as_json:
            click.echo(f"{reports[-1]}\n")
    if junit:
        write_atomically(junit, report.as_junit(reports))
    statuses = [each.status for each in reports]
    if as_json:
        print_json(report.as_json(reports))
    else:
        tally = ", ".join(f"{statuses.count(status)} {status}" for status in dict.fromkeys(statuses))
        click.echo(f"{counted(len(reports), 'spec')} on the CPU model" + (f": {tally}" if tally else ""))
    if "failed" in statuses:
        ctx.exit(FINDINGS)
    if {"not modelled", "not reached"} & set(statuses) or statuses.count("skipped") == len(spec_files):
        ctx.exit(CANNOT_RUN)


def _verify(spec_file: SpecFile, settings: Settings, choices: Choices, waived: Sequence[str]) -> Report:
    try:
        spec = load_spec(spec_file.path)
        if not spec.generates_kernel:
            spec = spec._replace(waive={**dict.fromkeys(waived, Position("--waive")), **spec.waive})
        planned = plan(spec)
        start_compiling_runtime()
        from ascendgen.verify.run.kernels import verify  # NumPy loads while the compiler works

        files = render_plan(planned, settings.renderer)
        folder = os.path.join(settings.out, spec_file.folder)
        return verify(spec, planned.table, files, folder, choices, lambda *news: _show(f"{spec.op}:", *news))
    except FindingsError as error:
        return Report(str(spec_file.path), stopped=(Failure.of(error),))
    finally:
        _show()


def _show(*words: str) -> None:
    """On a terminal, in place of what was shown before."""
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{' '.join(words)[: shutil.get_terminal_size().columns - 1]}", err=True, nl=False)
