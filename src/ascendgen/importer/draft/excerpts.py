"""Pieces of a user's file, on their way into a spec."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ascendgen.importer.cpp.files import (
    ALTERNATIVE,
    OPENING,
    SourceFile,
    Span,
    blank,
    comments,
    is_balanced,
    without_comments,
)
from ascendgen.importer.draft.document import Document, commented

_CUT = "\0"


class Excerpts:
    """The text of a file, less the spans that the spec says in its own words."""

    def __init__(self, source: SourceFile, cuts: Iterable[Span] = ()) -> None:
        self.source = source
        self.cuts = list(cuts)

    def _marked(self, span: Span) -> str:
        text = self.source.text[span.start : span.end]
        for cut in self.cuts:
            if span.holds(cut.start):
                start, end = cut.start - span.start, min(cut.end, span.end) - span.start
                code = self.source.code[cut.start : span.start + end]
                end = start + len(code.rstrip())  # a comment after a directive stays
                text = text[:start] + _CUT * (end - start) + text[end:]
        return text

    def text(self, span: Span) -> str:
        """With comments, and without the indentation that its lines share."""
        line_start = self.source.text.rfind("\n", 0, span.start) + 1
        marked = blank(self.source.text[line_start : span.start]) + self._marked(span)
        lines = [re.sub(f"{_CUT}+ *", "", line).rstrip() for line in marked.split("\n") if not _is_all_cut(line)]
        statements = re.split(r"(?<!\\)\n", "\n".join(lines))  # each with its continuation lines
        margin = min((_indent(each) for each in statements if each and not each.lstrip().startswith("#")), default=0)
        shifted = (re.sub(rf"(?m)^[ \t]{{0,{min(margin, _indent(each))}}}", "", each) for each in statements)
        return re.sub(r"\n{3,}", "\n\n", "\n".join(shifted)).strip("\n")

    def code(self, span: Span) -> str:
        """Without comments, on one line."""
        return " ".join(without_comments(self._marked(span)).replace(_CUT, " ").split())

    def comments(self, span: Span) -> list[str]:
        found = comments(self._marked(span))
        lines = (line.strip(" \t/*!") for comment in found for line in comment.splitlines())
        return [line for line in lines if line]

    def entry(self, key: str, span: Span) -> Document:
        """The text under `key`, or as a YAML comment if comments are all that it holds."""
        return {key: self.text(span)} if self.code(span) else commented(self.comments(span))

    def has_directives(self, span: Span) -> bool:
        return bool(self.source.directives_in(span))

    def stands_alone(self, span: Span) -> bool:
        """Whether no `#if` group crosses an end of the span."""
        return is_balanced(self.source.directives_in(span))

    def is_statements(self, span: Span) -> bool:
        """Whether the span is whole statements in every build: no `#if` hides half a block or half an `if`."""
        opened: list[int] = []  # the depth of braces at each open `#if`
        depth, start, last = 0, span.start, ";"
        for directive in (*self.source.directives_in(span), None):
            code = self.source.code[start : directive.span.start if directive else span.end].strip()
            if depth == 0 and code and (last not in ";}" or re.match(r"else\b", code)):
                return False
            for brace in re.findall("[{}]", code):
                depth += 1 if brace == "{" else -1
                if depth < max(opened, default=0):
                    return False
            last = code[-1:] or last
            if directive is None:
                break
            if directive.name in OPENING:
                opened.append(depth)
            elif directive.name in (*ALTERNATIVE, "endif") and opened[-1:] != [depth]:
                return False
            elif directive.name == "endif":
                opened.pop()
            start = directive.span.end
        return not opened and last in ";}"


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_all_cut(line: str) -> bool:
    return _CUT in line and not line.replace(_CUT, "").strip()


def statement_span(source: SourceFile, span: Span) -> Span:
    """A macro call with the semicolon that follows it."""
    rest = source.code[span.end :]
    return Span(span.start, span.end + rest.index(";") + 1) if rest.lstrip().startswith(";") else span


def banner(source: SourceFile) -> Span:
    """The comments at the top of a file."""
    return Span(0, source.code.rfind("\n", 0, len(source.code) - len(source.code.lstrip())) + 1)
