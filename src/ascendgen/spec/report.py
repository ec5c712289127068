"""Collects a spec's findings, so that one run shows every independent error and none that follows from another."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NoReturn

from ascendgen.base.errors import Finding, Position, SpecError
from ascendgen.base.naming import closest
from ascendgen.spec import limits

WORD = re.compile(r"\w+")
_MOST_LISTED = 16
_LONGEST_QUOTE = 60


class Report:
    def __init__(self) -> None:
        self.errors: list[Finding] = []
        self.warnings: list[Finding] = []
        self.doubtful: set[str] = set()  # words of the parts that were refused, and which may have declared them

    def error(self, position: Position, message: str, hint: str) -> None:
        self.add([Finding(position, message, hint)])

    def warn(self, position: Position, message: str, hint: str) -> None:
        self.warnings.append(Finding(position, message, hint, "warning"))

    def stop(self, position: Position, message: str, hint: str) -> NoReturn:
        """For an error after which reading on would be slow or meaningless."""
        raise SpecError(sorted([*self.errors, Finding(position, message, hint)]))

    def add(self, errors: Iterable[Finding]) -> None:
        self.errors.extend(errors)
        if len(self.errors) >= limits.FINDINGS:
            self.raise_errors()

    def add_unless_doubtful(self, errors: Iterable[Finding]) -> None:
        """Leaves out those that point at, or quote, a name whose declaration was refused."""
        for finding in errors:
            pointed = WORD.match(finding.position.text, finding.position.column - 1)
            if self.doubtful.isdisjoint([*re.findall(r"`(\w+)`", finding.message), pointed[0] if pointed else ""]):
                self.add([finding])

    def unknown(self, position: Position, what: str, word: str, known: Iterable[str]) -> None:
        """Reports a name that the spec does not declare, unless a refused part may have declared it."""
        if word not in self.doubtful:
            self.error(position, f"unknown {what} {quoted(word)}", suggest(word, known))

    def doubt(self, text: str) -> None:
        self.doubtful.update(WORD.findall(text))

    def raise_errors(self) -> None:
        if self.errors:
            raise SpecError(sorted(self.errors))


def quoted(text: str) -> str:
    """A user's text for a one-line message."""
    shown = "".join(c if c.isprintable() else " " for c in text[:_LONGEST_QUOTE])
    return f"`{shown}...`" if len(text) > _LONGEST_QUOTE else f"`{shown}`"


def listed(words: Iterable[object]) -> str:
    texts = [str(word) for word in words]
    return ", ".join(texts[:_MOST_LISTED]) + (", ..." if len(texts) > _MOST_LISTED else "")


def suggest(word: str, known: Iterable[str]) -> str:
    names = list(known)
    if not names:
        return "remove it, or declare it first"
    match = closest(word, names)
    return (f"did you mean `{match}`? The" if match else "the") + f" choices are: {listed(names)}"
