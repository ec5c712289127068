"""What `verify` found for one spec, as a table, as JSON and as JUnit XML."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

from ascendgen.base.errors import Finding, FindingsError, Position
from ascendgen.sim.results import NotModelledError

Status = Literal["passed", "failed", "not modelled", "not reached", "skipped"]

_NOT_IN_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class Failure(NamedTuple):
    """`case` is an item for the spec's `cases`, where one call is to blame."""

    findings: tuple[Finding, ...]
    soc: str = ""
    case: str = ""
    is_not_modelled: bool = False

    @classmethod
    def of(cls, error: FindingsError, soc: str = "", case: str = "") -> Failure:
        return cls(error.findings, soc, case, isinstance(error, NotModelledError))

    def __str__(self) -> str:
        lines = [str(finding) for finding in self.findings]
        if self.case:
            lines += [f"    the smallest failing case found, on {self.soc}, for `cases:`", f"      - {self.case}"]
        return "\n".join(lines)


class Row(NamedTuple):
    """One key with one set of dtypes on one chip. `key` is None for calls that failed before they had one."""

    soc: str
    dtypes: str
    key: int | None
    params: str
    cases: int = 0
    largest: int = 0  # elements in the largest tensor that held data
    addresses: int = 0  # the same, for runs that held none
    failures: tuple[Failure, ...] = ()

    @property
    def status(self) -> Status:
        return _status(self.failures) or ("passed" if self.cases else "not reached")

    @property
    def name(self) -> str:
        key = "host" if self.key is None else f"key {self.key}"
        return " ".join(filter(None, (self.soc, self.dtypes, key, self.params and f"({self.params})")))


class Stretch(NamedTuple):
    """Lines of one file, from `start` to the line `last`."""

    start: Position
    last: int


class Coverage(NamedTuple):
    """Of the lines in the kernel's own files on which a block of straight code starts."""

    ran: int
    total: int
    never_ran: tuple[Stretch, ...]

    def as_json(self) -> dict[str, Any]:
        stretches = [{"path": start.path, "first": start.line, "last": last} for start, last in self.never_ran]
        return {"ran": self.ran, "total": self.total, "never_ran": stretches}


class Report(NamedTuple):
    path: str
    op: str = ""
    rows: tuple[Row, ...] = ()
    stopped: tuple[Failure, ...] = ()  # what kept the whole spec from running
    warnings: tuple[Finding, ...] = ()
    skipped: str = ""  # the reason
    coverage: Coverage | None = None
    left_out: tuple[str, ...] = ()  # cases for which there was too little memory

    @property
    def failures(self) -> list[Failure]:
        """Each fault once, although many dtypes and keys may show it."""
        distinct: dict[object, Failure] = {}
        for failure in (*self.stopped, *(failure for row in self.rows for failure in row.failures)):
            distinct.setdefault(kind_of(failure.findings), failure)
        return list(distinct.values())

    @property
    def status(self) -> Status:
        nothing_ran = self.rows and not any(row.cases for row in self.rows)
        return _status(self.failures) or ("skipped" if self.skipped else "not reached" if nothing_ran else "passed")

    def __str__(self) -> str:
        summary = f"{self.path}: {self.status}"
        if self.skipped:
            return f"{summary}: {self.skipped}"
        if self.rows:
            keys = {row.key for row in self.rows if row.key is not None}
            reached = keys.intersection(row.key for row in self.rows if row.cases)
            summary += f", {sum(row.cases for row in self.rows):,} cases, {len(reached)} of {len(keys)} keys reached"
        if self.coverage:
            summary += f", {self.coverage.ran:,} of {self.coverage.total:,} code blocks run"
        if self.left_out:
            summary += f", {len(self.left_out):,} left out"
        return "\n".join([summary, *_table(self.rows), *map(str, [*self.failures, *self.warnings])])


def kind_of(findings: Sequence[Finding]) -> object:
    """Equal for two findings of the same fault, whatever their sizes and dtypes."""
    position, message = findings[0][:2]
    rule = re.match(r"\[[\w-]+\]", message)
    return position.path, position.line, rule[0] if rule else re.sub(r"[-\d.]+", "", message)[:24]


def as_json(reports: Sequence[Report]) -> dict[str, Any]:
    findings = [finding for report in reports for failure in report.failures for finding in failure.findings]
    findings += [finding for report in reports for finding in report.warnings]
    return {"specs": [_spec_json(report) for report in reports], "findings": [each.as_json() for each in findings]}


def as_junit(reports: Sequence[Report]) -> bytes:
    root = ElementTree.Element("testsuites", name="ascendgen verify")
    for report in reports:
        suite = _element(root, "testsuite", name=report.path)
        if report.stopped or report.skipped:
            _add_test(suite, report, "build", report.stopped, report.skipped)
        for row in report.rows:
            _add_test(suite, report, row.name, row.failures, "" if row.cases else "no case reached this key")
        _count(suite)
    _count(root)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _status(failures: Sequence[Failure]) -> Status | None:
    if not failures:
        return None
    return "not modelled" if all(failure.is_not_modelled for failure in failures) else "failed"


def _table(rows: Sequence[Row]) -> Iterator[str]:
    if not rows:
        return
    cells = [("chip", "dtypes", "key", "parameters", "cases", "largest", "addresses only", "")]
    for row in rows:
        numbers = [f"{number:,}" if number else "-" for number in (row.cases, row.largest, row.addresses)]
        key = "-" if row.key is None else str(row.key)
        cells.append((row.soc, row.dtypes, key, row.params, numbers[0], numbers[1], numbers[2], row.status))
    formats = [
        f"{side}{max(map(len, column))}" for side, column in zip("<<><>>><", zip(*cells, strict=True), strict=True)
    ]
    yield from (("  " + "  ".join(map(format, line, formats))).rstrip() for line in cells)


def _spec_json(report: Report) -> dict[str, Any]:
    return {
        "spec": report.path,
        "op": report.op,
        "status": report.status,
        "skipped": report.skipped or None,
        "variants": [{name: getattr(row, name) for name in (*Row._fields[:-1], "status")} for row in report.rows],
        "lines": report.coverage.as_json() if report.coverage else None,
        "left_out": list(report.left_out),
        "failures": [
            {
                "soc": failure.soc or None,
                "case": failure.case or None,
                "findings": [f.as_json() for f in failure.findings],
            }
            for failure in report.failures
        ],
    }


def _add_test(suite: ElementTree.Element, report: Report, name: str, failures: Iterable[Failure], skipped: str) -> None:
    test = _element(suite, "testcase", classname=report.op or report.path, name=name)
    for failure in failures:
        tag = "error" if failure.is_not_modelled else "failure"
        _element(test, tag, message=failure.findings[0].message).text = _xml_text(str(failure))
    if skipped and len(test) == 0:
        _element(test, "skipped", message=skipped)


def _count(parent: ElementTree.Element) -> None:
    tests = list(parent.iter("testcase"))
    parent.set("tests", str(len(tests)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        parent.set(attribute, str(sum(test.find(tag) is not None for test in tests)))


def _element(parent: ElementTree.Element, tag: str, **attributes: str) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {name: _xml_text(value) for name, value in attributes.items()})


def _xml_text(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)
