"""Source positions, findings, and the exceptions that the package raises on purpose."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, NamedTuple
from unicodedata import east_asian_width

_EXCERPT_WIDTH = 160


class Position(NamedTuple):
    """A place in a user's file. Lines and columns count from 1; `text` is the whole line."""

    path: str
    line: int = 1
    column: int = 1
    text: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"

    def excerpt(self) -> tuple[str, str]:
        """The line, cut to fit a terminal, and a caret to print below it."""
        start = 0 if self.column <= _EXCERPT_WIDTH else self.column - _EXCERPT_WIDTH // 2
        shown = "".join(c if c.isprintable() else " " for c in self.text[start : start + _EXCERPT_WIDTH])
        cells = sum(2 if east_asian_width(c) in "FW" else 1 for c in shown[: self.column - 1 - start])
        return shown, " " * cells + "^"


class Finding(NamedTuple):
    """What is wrong, where, and how to mend it."""

    position: Position
    message: str
    hint: str = ""
    severity: Literal["error", "warning", "note"] = "error"

    def __str__(self) -> str:
        lines = [f"{self.position}: {self.severity}: {self.message}"]
        if self.position.text:
            lines += [f"    {line}" for line in self.position.excerpt()]
        if self.hint:
            lines.append(f"    help: {self.hint}")
        return "\n".join(lines)

    def as_json(self) -> dict[str, str | int]:
        return {
            "path": self.position.path,
            "line": self.position.line,
            "column": self.position.column,
            "severity": self.severity,
            "message": self.message,
            "hint": self.hint,
        }


class Error(Exception):
    """The base of everything that ascendgen raises on purpose."""


class FindingsError(Error):
    """Something of the user's is wrong at known places. Commands exit with 1."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = tuple(dict.fromkeys(findings))
        super().__init__(self.findings)

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


class SpecError(FindingsError):
    """A spec is invalid, or asks for something that cannot be generated."""

    @classmethod
    def at(cls, position: Position, message: str, hint: str = "") -> SpecError:
        return cls([Finding(position, message, hint)])


class KernelError(FindingsError):
    """The C++ did not compile, broke a rule of the CPU model, crashed or hung."""


class CallError(Error):
    """The tensors or attributes of a call are not ones that the operator accepts."""


class SetupError(Error):
    """A run could not happen: no compiler, no such file, a full disk. Commands exit with 2."""
