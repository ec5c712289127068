"""Source files cut into directives and code, and the search for the headers that they include."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ascendgen.base.errors import Position

_STRING_OR_COMMENT = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|/\*.*?\*/|//(?:\\\n|[^\n])*""", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:\\[ \t]*\n|.)*)", re.MULTILINE)
_CONTINUATION = re.compile(r"\\[ \t]*\n")
_WORD = re.compile(r"\b[A-Za-z_]\w*")

OPENING = ("if", "ifdef", "ifndef")
ALTERNATIVE = ("elif", "else")
SKIPPED_FOLDERS = frozenset({"tests", "test", "build", "build_out", "docs", "scripts"})


class Span(NamedTuple):
    start: int
    end: int

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.end


class Directive(NamedTuple):
    name: str
    argument: str
    span: Span


def blank(text: str) -> str:
    """Spaces in place of `text`, so that every later line and offset stays where it was."""
    return "\n".join(" " * len(line) for line in text.split("\n"))


def words(text: str) -> set[str]:
    return set(_WORD.findall(text))


def without_comments(text: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda found: blank(found[0]) if found[0][0] == "/" else found[0], text)


def comments(text: str) -> list[str]:
    return [found for found in _STRING_OR_COMMENT.findall(text) if found[0] == "/"]


class SourceFile:
    """`text` is the file as written, and `code` is the same with its comments blanked."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.text = text
        self.code = without_comments(self.text)
        self.directives = [
            Directive(found[1], _CONTINUATION.sub(" ", found[2]).strip(), Span(*found.span()))
            for found in _DIRECTIVE.finditer(self.code)
        ]

    @cached_property
    def words(self) -> set[str]:
        return words(self.code)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    @cached_property
    def guard(self) -> tuple[Directive, ...]:
        """The `#ifndef`, `#define` and `#endif` around the whole file, or nothing."""
        if len(self.directives) < 3:
            return ()
        test, define, *inner, end = self.directives
        outside = self.code[: test.span.start] + self.code[end.span.end :]
        names = (test.name, define.name, end.name)
        if names != ("ifndef", "define", "endif") or test.argument != define.argument or outside.strip():
            return ()
        return (test, define, end) if is_balanced(inner) else ()

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def position(self, line: int = 1) -> Position:
        """The first word of a line."""
        line = min(line, len(self._line_starts))
        text = self.text[self._line_starts[line - 1] :].partition("\n")[0].rstrip()
        return Position(display_path(self.path), line, len(text) - len(text.lstrip()) + 1, text)

    def position_at(self, offset: int) -> Position:
        return self.position(self.line_at(offset))

    def directives_in(self, span: Span) -> list[Directive]:
        return [directive for directive in self.directives if span.holds(directive.span.start)]


def is_balanced(directives: Iterable[Directive]) -> bool:
    """Whether each `#if` ends, and each `#else` and `#endif` begins, among these directives."""
    depth = 0
    for directive in directives:
        if depth == 0 and directive.name in (*ALTERNATIVE, "endif"):
            return False
        depth += (directive.name in OPENING) - (directive.name == "endif")
    return depth == 0


def display_path(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def files_below(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    found: list[Path] = []
    for parent, children, names in os.walk(folder):
        children[:] = [child for child in children if child not in SKIPPED_FOLDERS and not child.startswith(".")]
        found += [Path(parent, name) for name in names if name.endswith(suffixes)]
    return sorted(found, key=str)


class Files:
    """Reads each file once, and finds headers the way that an ops repository's build lays them out.

    That build copies every `<op>/op_kernel/` to a folder `<op>/`, side by side, so `../concat/x.h` is a header of
    another operator. The toolkit's own headers are never opened: what we need of them is built in.
    """

    def __init__(self, include_folders: Iterable[Path] = ()) -> None:
        self._include_folders = [folder.resolve() for folder in include_folders]
        self._files: dict[Path, SourceFile] = {}
        self._indexes: dict[Path, dict[str, list[Path]]] = {}
        self._found: dict[tuple[str, Path], Path | None] = {}

    def read(self, path: Path) -> SourceFile:
        if path not in self._files:
            self._files[path] = SourceFile(path, path.read_text(encoding="utf-8-sig", errors="replace"))
        return self._files[path]

    def find(self, name: str, includer: Path) -> Path | None:
        key = (name, includer.parent)
        if key not in self._found:
            self._found[key] = None if is_toolkit_header(name) else self._search(name, includer)
        return self._found[key]

    def _search(self, name: str, includer: Path) -> Path | None:
        kernel_folders = [folder for folder in includer.parents if folder.name == "op_kernel"]
        for folder in (includer.parent, *kernel_folders, *self._include_folders):
            if (path := Path(os.path.normpath(folder / name))).is_file():
                return path
        parts = tuple(part for part in Path(name).parts if part != "..")
        if not parts:
            return None
        for folder in kernel_folders:
            if (path := folder.parent.parent.joinpath(parts[0], "op_kernel", *parts[1:])).is_file():
                return path
        repository = [folder for folder in includer.parents if (folder / "build.sh").is_file()][:1]
        for folder in (*kernel_folders, *(repository if len(parts) > 1 else ()), *self._include_folders):
            matches = [path for path in self._index(folder).get(parts[-1], ()) if _ends_with(path, parts)]
            if matches:
                return max(matches, key=lambda path: len(os.path.commonpath([path, includer])))
        return None

    def _index(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._indexes:
            index = self._indexes[folder] = {}
            for path in files_below(folder, (".h", ".hpp", ".inc", ".cpp")):
                index.setdefault(path.name, []).append(path)
        return self._indexes[folder]


_TOOLKIT_PREFIXES = (
    *("kernel_operator", "kernel_tiling/", "kernel_basic_intf", "kernel_vec_intf", "kernel_cube_intf", "kernel_utils."),
    *("kernel_common.", "kernel_type.", "kernel_tensor.", "kernel_tpipe.", "kernel_log.", "kernel_macros."),
    *("ascendc/", "lib/", "adv_api/", "basic_api/", "simt_api/", "micro_api/", "c_api/", "tensor_api/", "utils/std/"),
    *("register/", "graph/", "exe_graph/", "tiling/", "platform/", "log/", "securec."),
)


def is_toolkit_header(name: str) -> bool:
    """Whether the header comes with CANN or with the C++ library."""
    return name.startswith(_TOOLKIT_PREFIXES) or "." not in name


def _ends_with(path: Path, parts: tuple[str, ...]) -> bool:
    copied = tuple(part for part in path.parts if part != "op_kernel")
    return parts in (path.parts[-len(parts) :], copied[-len(parts) :])
