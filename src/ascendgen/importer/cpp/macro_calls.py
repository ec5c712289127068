"""Calls of the vendor's macros. Their arguments are lists of tokens, which no C++ grammar has to accept."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ascendgen.importer.cpp.files import Span

_PUNCTUATION = re.compile(r"[(),]")
_CALL = re.compile(r"(\w+)\s*\(")


class Argument(NamedTuple):
    code: str  # of the whole file
    span: Span

    @property
    def text(self) -> str:
        return self.code[self.span.start : self.span.end]

    @property
    def line(self) -> int:
        return self.code.count("\n", 0, self.span.start) + 1

    def calls(self) -> Iterator[MacroCall]:
        """The outermost calls. Real headers leave out commas between them, which the kernel side does not mind."""
        offset = self.span.start
        while (found := _CALL.search(self.code, offset, self.span.end)) and (call := _read(self.code, found)):
            yield call
            offset = call.span.end


class MacroCall(NamedTuple):
    name: str
    arguments: list[Argument]
    span: Span
    line: int


def macro_calls(code: str, name: str) -> Iterator[MacroCall]:
    return filter(None, (_read(code, found) for found in re.finditer(rf"\b({name})\s*\(", code)))


def _read(code: str, opening: re.Match[str]) -> MacroCall | None:
    depth, start, arguments = 1, opening.end(), []
    for mark in _PUNCTUATION.finditer(code, start):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if depth == 0 or (depth == 1 and mark[0] == ","):
            written = code[start : mark.start()]
            if written.strip():
                first = mark.start() - len(written.lstrip())
                arguments.append(Argument(code, Span(first, first + len(written.strip()))))
            start = mark.end()
        if depth == 0:
            line = code.count("\n", 0, opening.start()) + 1
            return MacroCall(opening[1], arguments, Span(opening.start(), mark.end()), line)
    return None
