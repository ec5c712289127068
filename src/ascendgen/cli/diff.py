from __future__ import annotations

from pathlib import Path

import click

from ascendgen.cli import diff_formats
from ascendgen.cli.diff_formats import Report, Section
from ascendgen.cli.output_options import form_option, package_option
from ascendgen.cli.shared import FINDINGS, counted, json_option, out_option, specs_argument
from ascendgen.project import Settings, load_settings, survey
from ascendgen.project.updates import Change, Update


@click.command("diff")
@specs_argument
@out_option
@form_option
@package_option
@click.option("--against", metavar="GIT_REF", help="Compare the specs with those at a git revision instead.")
@click.option("--allow-breaking", is_flag=True, help="With --against: report what breaks, but exit with 0.")
@click.option("--format", "style", type=click.Choice(list(diff_formats.FORMATS)), default="text", show_default=True)
@json_option
def command(
    paths: tuple[Path, ...],
    out: Path | None,
    form: str | None,
    package: str | None,
    against: str | None,
    allow_breaking: bool,
    style: str,
    as_json: bool,
) -> None:
    """Report drift between specs and generated files, or changes since a git revision.

    Writes nothing. Exits with 1 on drift or, with --against, if a key moved or went or a signature changed.
    """
    if allow_breaking and against is None:
        raise click.UsageError("--allow-breaking needs --against")
    settings = load_settings(out=out, form=form, package=package)
    report = _drift(paths, settings) if against is None else _since(paths, settings, against, allow_breaking)
    click.echo(diff_formats.FORMATS["json" if as_json else style](report))
    if not report.passed:
        raise SystemExit(FINDINGS)


def _drift(paths: tuple[Path, ...], settings: Settings) -> Report:
    found = survey(paths, settings)
    stale = [update for update in found.updates if update.changes or update.manifest]
    sections = [Section(update.folder or ".", None, (), _shown(update)) for update in stale]
    if found.failed:
        summary = "some specs have errors, so their files were not compared"
    elif sections:
        count = sum(len(section.changes) for section in sections)
        summary = f"{counted(count, 'generated file')} out of date; run `ascendgen gen`"
    else:
        summary = f"{counted(found.spec_count, 'spec')}: {settings.out} is up to date"
    return Report(not sections and not found.failed, summary, found.findings, sections)


def _shown(update: Update) -> list[Change]:
    """The manifest follows from the other files, so it is shown only when it alone differs."""
    changes = update.changes or filter(None, [update.manifest])
    return [change._replace(path=update.path(change).as_posix()) for change in changes]


def _since(paths: tuple[Path, ...], settings: Settings, ref: str, allow_breaking: bool) -> Report:
    from ascendgen.project.history import revisions

    revised, findings = revisions(paths, settings, ref)
    breaking = sum(difference.is_breaking for each in revised for difference in each.differences)
    failed = any(finding.severity == "error" for finding in findings)
    if failed:
        summary = "some specs have errors, so nothing was compared"
    elif breaking:
        advice = (
            "allowed" if allow_breaking else "add new values last, or pass --allow-breaking and rebuild the package"
        )
        summary = f"{counted(breaking, 'breaking change')} since {ref}: {advice}"
    else:
        summary = f"{counted(len(revised), 'operator')} changed since {ref}; every key and signature stands"
    passed = not failed and (allow_breaking or not breaking)
    return Report(passed, summary, findings, [Section(*each) for each in revised], ref)
