"""The report of `diff` in each of its formats. Whatever a user's text holds, it stays text."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ascendgen.base.errors import Finding, Position
from ascendgen.project.updates import Change

if TYPE_CHECKING:
    from ascendgen.variants.releases import Difference

_COMMENT_LIMIT = 60_000  # GitHub refuses a comment of more than 65,536 characters
_ROWS_IN_A_COMMENT = 50


class Section(NamedTuple):
    """One operator. Drift has no spec or differences, only changes to files."""

    name: str
    spec: str | None
    differences: Sequence[Difference]
    changes: Sequence[Change]


class Report(NamedTuple):
    passed: bool
    summary: str
    findings: Sequence[Finding]
    sections: Sequence[Section]
    against: str | None = None

    @property
    def changes(self) -> list[Change]:
        return [change for section in self.sections for change in section.changes]

    def status(self, change: Change) -> str:
        if change.old is None:
            return "added" if self.against else "missing"
        if change.new is None:
            return "removed" if self.against else "left over"
        return "changed"


def _patch(change: Change) -> str:
    import difflib

    old, new = (re.findall(r".*\n|.+", (data or b"").decode(errors="replace")) for data in (change.old, change.new))
    names = ["/dev/null" if data is None else change.path for data in (change.old, change.new)]
    lines = difflib.unified_diff(old, new, names[0], names[1])
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _text(report: Report) -> str:
    lines = [str(finding) for finding in report.findings]
    for section in report.sections:
        if section.differences:
            lines.append(f"{section.name} ({section.spec})")
            lines += [f"  {'!' if d.is_breaking else ' '} {d.kind:<10}{d.message}" for d in section.differences]
            lines.append("")
    if not report.against:
        lines += [f"{report.status(change)}: {change.path}" for change in report.changes]
    return "\n".join([*lines, *map(_patch, report.changes), report.summary])


def _json(report: Report) -> str:
    changes = [
        {
            "op": section.name,
            "spec": section.spec,
            "kind": difference.kind,
            "breaking": difference.is_breaking,
            "message": difference.message,
            "old_key": difference.old_key,
            "new_key": difference.new_key,
        }
        for section in report.sections
        for difference in section.differences
    ]
    files = [{"path": each.path, "status": report.status(each), "diff": _patch(each)} for each in report.changes]
    findings = [finding.as_json() for finding in report.findings]
    return json.dumps({"ok": report.passed, "changes": changes, "files": files, "findings": findings}, indent=2)


def _markdown(report: Report) -> str:
    blocks = [f"### ascendgen: {_plain(report.summary)}"]
    if report.findings:
        blocks.append(_fenced("\n".join(map(str, report.findings)) + "\n", "text"))
    blocks += ["\n".join(_table(section)) for section in report.sections if section.differences]
    for change in report.changes:
        title = f"<summary>{report.status(change)}: {_plain(change.path)}</summary>"
        blocks.append(f"<details>{title}\n\n{_fenced(_patch(change), 'diff')}\n\n</details>")
    kept, room = [], _COMMENT_LIMIT
    for block in blocks:
        if len(block) < room:
            kept.append(block)
            room -= len(block) + 2
    if len(kept) < len(blocks):
        kept.append("Some parts are too long for a comment. The text format has them all.")
    return "\n\n".join(kept)


def _table(section: Section) -> Iterator[str]:
    yield from (f"**{_plain(section.name)}** ({_plain(str(section.spec))})", "", "| Change | What |", "|---|---|")
    for difference in section.differences[:_ROWS_IN_A_COMMENT]:
        kind = f"**{difference.kind}** (breaking)" if difference.is_breaking else difference.kind
        yield f"| {kind} | {_plain(difference.message)} |"
    if len(section.differences) > _ROWS_IN_A_COMMENT:
        yield f"| | and {len(section.differences) - _ROWS_IN_A_COMMENT} more |"


def _plain(text: str) -> str:
    """Character references are text in both Markdown and HTML. An underscore inside a word marks nothing up."""
    special = r"[&<>|*`\[\]\\~$@\r\n]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])"
    return re.sub(special, lambda match: f"&#{ord(match.group())};", text)


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}{fence}"


def _github(report: Report) -> str:
    lines = []
    for finding in report.findings:
        level = "notice" if finding.severity == "note" else finding.severity
        lines.append(_annotation(level, finding.position, "ascendgen", f"{finding.message}\n{finding.hint}".strip()))
    for section in report.sections:
        for difference in section.differences:
            level = ("warning" if report.passed else "error") if difference.is_breaking else "notice"
            message = f"{difference.kind}: {difference.message}"
            lines.append(_annotation(level, difference.position, section.name, message))
    for change in [] if report.against else report.changes:
        message = f"{report.status(change)}: run `ascendgen gen`"
        lines.append(_annotation("error", Position(change.path), "Generated file out of date", message))
    return "\n".join([*lines, _percent(report.summary, "")])


def _annotation(level: str, position: Position, title: str, message: str) -> str:
    place = f"file={_percent(position.path, ':,')},line={position.line},col={position.column}"
    return f"::{level} {place},title={_percent(title, ':,')}::{_percent(message, '')}"


def _percent(text: str, also: str) -> str:
    return re.sub(f"[%\r\n{also}]", lambda match: f"%{ord(match.group()):02X}", text)


FORMATS: dict[str, Callable[[Report], str]] = {"text": _text, "json": _json, "markdown": _markdown, "github": _github}
