"""Preprocessing that keeps every line in its place. pcpp defines, expands and evaluates; we walk the directives.

Code is expanded only when it is asked for, since nearly all of a translation unit is kernel bodies.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import pcpp  # type: ignore[import-untyped]

from ascendgen.importer.cpp.files import OPENING, Directive, Files, SourceFile, Span, blank, is_toolkit_header, words

_INTEGER = re.compile(r"\(?\s*(0[xX][0-9a-fA-F]+|\d+)[uUlL]*\s*\)?")
_MAX_INCLUDE_DEPTH = 60
# The toolkit's words. They are never expanded, even where a header brings its own definition of one.
_READ_BY_NAME = ("__global__", "__aicore__", "__gm__", "GM_ADDR", "TILING_KEY_IS", "TILING_KEY_LIST", "TILING_KEY_VAR")


class Macro(NamedTuple):
    name: str
    body: str  # with the parameter list, if there is one
    file: SourceFile | None = None  # None for one that the build defines
    directive: Directive | None = None

    @property
    def is_number(self) -> bool:
        return self.body[:1].isspace() and _INTEGER.fullmatch(self.body.strip()) is not None


Macros = Mapping[str, Macro]


class Chunk(NamedTuple):
    """The active code of a file between two changes of the macros."""

    file: SourceFile
    spans: list[Span]
    macros: Macros

    @property
    def code(self) -> str:
        pieces, end = [], self.spans[0].start
        for span in self.spans:
            pieces += [blank(self.file.code[end : span.start]), self.file.code[span.start : span.end]]
            end = span.end
        return "".join(pieces)


class _Engine(pcpp.Preprocessor):  # type: ignore[misc]
    """pcpp, given for each call just the macros that the text can reach."""

    def __init__(self) -> None:
        super().__init__()
        self.macros: dict[str, Any]
        self._definitions: dict[tuple[str, str], Any] = {}
        self._truths: dict[tuple[str, frozenset[tuple[str, str]]], bool] = {}

    def on_error(self, file: str, line: int, msg: str) -> None:
        """A malformed macro call stays unexpanded, and is then code that we do not understand."""

    def _load(self, macros: Macros) -> None:
        for name, macro in macros.items():
            if (name, macro.body) not in self._definitions:
                self.macros = {}
                with suppress(IndexError):
                    self.define(name + macro.body)
                self._definitions[name, macro.body] = self.macros.get(name)
        found = {name: self._definitions[name, macro.body] for name, macro in macros.items()}
        self.macros = {name: definition for name, definition in found.items() if definition}

    def expand(self, text: str, macros: Macros) -> str:
        """What a macro call expands to lands on the call's first line."""
        self._load(macros)
        self.lexer.lineno = line = 1
        pieces = []
        for token in self.expand_macros(self.tokenize(text)):
            pieces += ["\n" * (token.lineno - line), " " if token.value == "\n" else token.value]
            line = max(line, token.lineno)
        return "".join(pieces) + "\n" * (text.count("\n") + 1 - line)

    def is_true(self, condition: str, macros: Macros) -> bool:
        key = (condition, frozenset((name, macro.body) for name, macro in macros.items()))
        if key not in self._truths:
            self._load(macros)
            self._truths[key] = bool(self.evalexpr(self.tokenize(condition))[0])
        return self._truths[key]


_ENGINE = _Engine()


def reachable_words(text: str, macros: Macros) -> set[str]:
    """The names in `text`, and in every macro that it uses."""
    found, pending = set(), words(text)
    while pending:
        found |= pending
        pending = {word for name in pending & macros.keys() for word in words(macros[name].body)} - found
    return found


def expand(text: str, macros: Macros, *, keep_numbers: bool = False) -> str:
    """With `keep_numbers`, a macro that only names a number keeps its name. The build's macros always do."""
    names = reachable_words(text, macros) & macros.keys()
    if any("##" in macros[name].body for name in names):
        names = set(macros)  # pasting can make any name
    used = {name: macros[name] for name in names if macros[name].file and not (keep_numbers and macros[name].is_number)}
    return _ENGINE.expand(text, used) if used else text


class Unit:
    """A source file with all that it includes, as one build sees it."""

    def __init__(self, files: Files, main: SourceFile, build: Mapping[str, str]) -> None:
        self.main = main
        self.macros: dict[str, Macro] = {name: Macro(name, f" {value}") for name, value in build.items()}
        self.chunks: dict[SourceFile, list[Chunk]] = {}
        self.tested: set[str] = set()  # every name that a conditional directive looked at
        self.guessed: set[str] = set()  # undefined names whose value an `#if` of the main file needed
        self.missing: list[str] = []  # headers that were not found
        self.shadowed: list[tuple[SourceFile, SourceFile]] = []  # a header, and the one that took its include guard
        self.reached_by: dict[SourceFile, str] = {}  # for each header, the main file's include that led to it
        self._files = files
        self._walk(self.main, 0)

    def active_code(self, file: SourceFile) -> str:
        """The file without comments, directives and inactive lines, each offset in its place."""
        spans = [span for chunk in self.chunks[file] for span in chunk.spans]
        return Chunk(file, [Span(0, 0), *sorted(set(spans))], {}).code

    def expanded_code(self, file: SourceFile, *, keep_numbers: bool = False) -> str:
        """The active code with its macros expanded, each line in its place."""
        pieces, line = [], 1
        for chunk in self.chunks[file]:
            first = file.line_at(chunk.spans[0].start)
            text = expand(chunk.code, chunk.macros, keep_numbers=keep_numbers)
            pieces += ["\n" * (first - line), text]
            line = max(line, first) + text.count("\n")
        return "".join(pieces)

    def macros_at(self, file: SourceFile, offset: int) -> Macros:
        chunks = [chunk for chunk in self.chunks[file] if chunk.spans[0].start <= offset]
        return chunks[-1].macros if chunks else {}

    def files_using(self, name: str) -> Iterator[SourceFile]:
        """The files that mention `name`, directly or through macros."""
        names, count = {name}, 0
        while len(names) > count:
            count = len(names)
            names |= {macro.name for macro in self.macros.values() if any(known in macro.body for known in names)}
        return (file for file in self.chunks if not names.isdisjoint(file.words))

    def redefines_earlier_words(self, header: SourceFile) -> bool:
        """Whether code that comes before `header` uses a name which `header` then makes a macro."""
        names = {name for name, macro in self.macros.items() if macro.file is header}
        users = (file for file in self.chunks if file is not header and not names.isdisjoint(file.words))
        return any((names & words(chunk.code)) - chunk.macros.keys() for file in users for chunk in self.chunks[file])

    def _walk(self, file: SourceFile, depth: int) -> None:
        chunks = self.chunks.setdefault(file, [])
        spans: list[Span] = []
        groups: list[tuple[bool, bool]] = []  # for each open `#if`: whether it is active, and whether an arm was taken
        start = 0
        for directive in (*file.directives, Directive("", "", Span(len(file.code), len(file.code)))):
            active = not groups or groups[-1][0]
            if active and file.code[start : directive.span.start].strip():
                spans.append(Span(start, directive.span.start))
            start = directive.span.end
            if directive.name in OPENING:
                taken = active and self._holds(directive)
                groups.append((taken, taken or not active))
            elif directive.name in ("elif", "else") and groups:
                taken = not groups[-1][1] and self._holds(directive)
                groups[-1] = (taken, taken or groups[-1][1])
            elif directive.name == "endif":
                del groups[-1:]
            elif active and directive.name in ("define", "undef", "include", ""):
                if spans:
                    chunks.append(Chunk(file, spans, dict(self.macros)))
                    spans = []
                self._apply(directive, file, depth)

    def _holds(self, directive: Directive) -> bool:
        if directive.name == "else":
            return True
        if directive.name in ("ifdef", "ifndef"):
            self.tested.add(directive.argument)
            return (directive.argument in self.macros) == (directive.name == "ifdef")
        names = reachable_words(directive.argument, self.macros)
        self.tested |= names
        if "defined" not in names and directive in self.main.directives:
            self.guessed |= names - self.macros.keys() - {"true", "false"}
        return _ENGINE.is_true(directive.argument, {name: self.macros[name] for name in names & self.macros.keys()})

    def _apply(self, directive: Directive, file: SourceFile, depth: int) -> None:
        if directive.name == "undef":
            self.macros.pop(directive.argument, None)
        elif directive.name == "define" and (name := re.match(r"\w+", directive.argument)):
            origin = None if name[0] in _READ_BY_NAME else file
            self.macros[name[0]] = Macro(name[0], directive.argument[name.end() :], origin, directive)
        elif directive.name == "include" and depth < _MAX_INCLUDE_DEPTH:
            self._include(directive.argument.strip('"<>'), file, depth)

    def _include(self, name: str, includer: SourceFile, depth: int) -> None:
        path = self._files.find(name, includer.path)
        if path is None:
            if not is_toolkit_header(name) and name not in self.missing:
                self.missing.append(name)
            return
        header = self._files.read(path)
        if header in self.chunks:
            return
        owner = self.macros.get(header.guard[0].argument) if header.guard else None
        if owner and owner.file and owner.file.code != header.code:
            self.shadowed.append((header, owner.file))
        self.reached_by[header] = self.reached_by.get(includer, name)
        self._walk(header, depth + 1)


class Units:
    """The translation units of one file. Builds that differ only in macros that it never tests share a unit."""

    def __init__(self, files: Files, main: SourceFile) -> None:
        self._files = files
        self._main = main
        self._made: list[tuple[Unit, dict[str, str]]] = []

    def under(self, build: Mapping[str, str]) -> Unit:
        for unit, tested in self._made:
            if tested == {name: value for name, value in build.items() if name in unit.tested}:
                return unit
        unit = Unit(self._files, self._main, build)
        self._made.append((unit, {name: value for name, value in build.items() if name in unit.tested}))
        return unit
