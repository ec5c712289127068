from __future__ import annotations

from pathlib import Path

import click

from ascendgen.cli import diff_formats
from ascendgen.cli.diff_formats import Report, Section
from ascendgen.cli.output_options import form_option, package_option
from ascendgen.cli.shared import FINDINGS, counted, json_option, out_option, specs_argument
from ascendgen.project import Settings, load_settings, locked, survey
from ascendgen.project.updates import Change, Update

_ADVICE = {
    "moved": "add new values last, or pass --allow-breaking and rebuild the package",
    "override": "read what the overrides do to keys and signatures, and then pass --allow-breaking",
    "unbuilt": "add the dtype in each place that is named",
}


@click.command("diff")
@specs_argument
@out_option
@form_option
@package_option
@click.option("--against", metavar="GIT_REF", help="Compare the specs with those where this branch left GIT_REF.")
@click.option("--no-merge-base", "is_exact", is_flag=True, help="With --against: compare with GIT_REF itself.")
@click.option("--allow-breaking", is_flag=True, help="With --against: report what breaks, but exit with 0.")
@click.option("--staged", is_flag=True, help="Also fail for generated files that git has not staged.")
@click.option("--format", "style", type=click.Choice(list(diff_formats.FORMATS)), default="text", show_default=True)
@json_option
def command(
    paths: tuple[Path, ...],
    out: Path | None,
    form: str | None,
    package: str | None,
    against: str | None,
    is_exact: bool,
    allow_breaking: bool,
    staged: bool,
    style: str,
    as_json: bool,
) -> None:
    """Report drift between specs and generated files, or changes since a git revision.

    Writes nothing. Exits with 1 on drift or, with --against, if a key moved or went or a signature changed.
    """
    if against is None and (allow_breaking or is_exact):
        raise click.UsageError(f"{'--allow-breaking' if allow_breaking else '--no-merge-base'} needs --against")
    if against is not None and staged:
        raise click.UsageError("--staged checks the generated files, and --against the specs: run them apart")
    settings = load_settings(out=out, form=form, package=package)
    if against is None:
        report = _drift(paths, settings, staged)
    else:
        report = _since(paths, settings, against, is_exact, allow_breaking)
    click.echo(diff_formats.FORMATS["json" if as_json else style](report))
    if not report.passed:
        raise SystemExit(FINDINGS)


def _drift(paths: tuple[Path, ...], settings: Settings, staged: bool) -> Report:
    with locked(settings.out, to_write=False):
        found = survey(paths, settings)
    stale = [update for update in found.updates if update.changes or update.manifest]
    sections = [Section(update.folder or ".", None, (), _shown(update)) for update in stale]
    if found.failed:
        summary = "some specs have errors, so their files were not compared"
    elif sections:
        count = sum(len(section.changes) for section in sections)
        summary = f"{counted(count, 'generated file')} out of date; run `ascendgen gen`"
    elif staged and (left_out := list(found.unstaged())):
        summary = f"{counted(len(left_out), 'generated file')} would be left out of the commit"
        return Report(False, summary, [*found.findings, *left_out], [])
    else:
        summary = f"{counted(found.spec_count, 'spec')}: {settings.out} is up to date"
    return Report(not sections and not found.failed, summary, found.findings, sections)


def _shown(update: Update) -> list[Change]:
    """The manifest follows from the other files, so it is shown only when it alone differs."""
    changes = update.changes or filter(None, [update.manifest])
    return [change._replace(path=update.path(change).as_posix()) for change in changes]


def _since(paths: tuple[Path, ...], settings: Settings, ref: str, is_exact: bool, allow_breaking: bool) -> Report:
    from ascendgen.project.history import revisions
    from ascendgen.project.revision import Revision

    revision = Revision(ref, is_exact)
    revised, findings = revisions(paths, settings, revision)
    differences = [difference for each in revised for difference in each.differences]
    breaking = [difference.kind for difference in differences if difference.is_breaking]
    failed = any(finding.severity == "error" for finding in findings)
    changed = f"{counted(len(revised), 'operator')} changed since {ref}"
    if failed:
        summary = "some specs have errors, so nothing was compared"
    elif breaking:
        advice = "allowed" if allow_breaking else _ADVICE.get(breaking[0], _ADVICE["moved"])
        summary = f"{counted(len(breaking), 'breaking change')} since {ref}: {advice}"
    elif findings or any(difference.kind == "kept" for difference in differences):
        summary = f"{changed}; nothing breaks in what could be compared"
    else:
        summary = f"{changed}; every key and signature stands"
    passed = not failed and (allow_breaking or not breaking)
    return Report(passed, summary, [*findings, *revision.warnings], [Section(*each) for each in revised], ref)
