"""A spec as a tree of text, lists and mappings, in which everything knows its place."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from ascendgen.base.errors import Position
from ascendgen.base.source import Source

Mark = tuple[int, int]  # a line and a column, from 0

_LINE = re.compile("[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029]|\\Z)")  # YAML's line breaks
_ESCAPE = re.compile(r"\\(?:x..|u....|U........|.)")


class File:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self._ended_lines: list[str] = _LINE.findall(text)
        self.lines = [line.rstrip("\r\n\x85\u2028\u2029") for line in self._ended_lines]

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self._ended_lines))]

    def position(self, line: int, column: int) -> Position:
        line = min(line, len(self.lines) - 1)
        return Position(self.path, line + 1, column + 1, self.lines[line])

    def offset(self, mark: Mark) -> int:
        return self._starts[mark[0]] + mark[1]

    def position_at(self, offset: int) -> Position:
        line = bisect_right(self._starts, offset, hi=len(self.lines)) - 1
        return self.position(line, offset - self._starts[line])


class Pair(NamedTuple):
    key: Node
    value: Node


class Node:
    """`style` is YAML's: a quote, `|`, `>`, `[` for either flow collection, or nothing."""

    __slots__ = ("content", "end", "file", "start", "style")

    def __init__(self, content: str | list[Node] | dict[str, Pair], style: str, file: File, start: Mark, end: Mark):
        self.content = content
        self.style = style
        self.file = file
        self.start = start
        self.end = end

    @property
    def position(self) -> Position:
        return self.file.position(*self.start)

    @property
    def text(self) -> str:
        assert isinstance(self.content, str)
        return self.content

    @property
    def source(self) -> Source:
        return Source(self.text, self.position, _Locator(self))

    @property
    def is_null(self) -> bool:
        return not self.style and self.content in ("null", "Null", "NULL", "~", "None")

    def plain(self) -> Any:
        """As lists, dicts, strings and None, which read back as the same spec."""
        if isinstance(self.content, str):
            return None if self.is_null else self.content
        if isinstance(self.content, list):
            return [member.plain() for member in self.content]
        return {key: pair.value.plain() for key, pair in self.content.items()}

    def scalars(self) -> Iterator[Node]:
        """Every scalar in the node, keys included."""
        pending = [self]
        while pending:
            node = pending.pop()
            if isinstance(node.content, str):
                yield node
            elif isinstance(node.content, list):
                pending += reversed(node.content)
            else:
                pending += [part for pair in node.content.values() for part in pair][::-1]

    @property
    def words(self) -> str:
        return " ".join(node.text for node in self.scalars())


class _Locator:
    """Maps a place in a scalar's value to the file, past the quotes, escapes, indents and folds that YAML removed."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def __call__(self, line: int, column: int) -> Position:
        node = self._node
        if not node.style and node.start[0] == node.end[0]:
            return node.file.position(node.start[0], node.end[1] - len(node.text) + column)
        line = max(1, min(line, len(self._lines)))
        if node.style == "|" and node.text:
            file_line = min(node.start[0] + line, len(node.file.lines) - 1)
            indent = max(0, len(node.file.lines[file_line]) - len(self._lines[line - 1]))
            return node.file.position(file_line, indent + column)
        return node.file.position_at(self._offsets[min(self._line_starts[line - 1] + column, len(node.text))])

    @cached_property
    def _lines(self) -> list[str]:
        return self._node.text.removesuffix("\n").split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self._lines)]

    @cached_property
    def _offsets(self) -> Sequence[int]:
        """For each character of the value, and for its end, the offset in the file."""
        node, raw = self._node, self._node.file.text
        cursor, end = node.file.offset(node.start), node.file.offset(node.end)
        if node.style == ">":
            cursor = node.file.offset((node.start[0] + 1, 0))
        elif node.style:
            cursor = raw.find(node.style, cursor, end) + 1
        offsets = []
        for character in node.text:
            while cursor < end and raw[cursor].isspace() and not character.isspace():
                cursor += 1
            offsets.append(min(cursor, end))
            if node.style == '"' and (escape := _ESCAPE.match(raw, cursor)):
                cursor = escape.end()
            elif node.style == "'" and character == "'":
                cursor += 2
            elif not character.isspace() or raw[cursor : cursor + 1].isspace():
                cursor += 1
        return [*offsets, min(cursor, end)]
