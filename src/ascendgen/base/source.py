"""A piece of a user's file that is parsed later, and still knows where each of its characters stood."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ascendgen.base.errors import Position

GENERATED = Position("<generated>")


class Source(NamedTuple):
    """An expression, a formula or a declaration. `Source("MODE == 1")` makes one that is in no file."""

    text: str
    position: Position = GENERATED
    locate: Callable[[int, int], Position] | None = None  # see `at`

    def at(self, line: int, column: int) -> Position:
        """Where a character of `text` stands. `line` counts from 1 and `column` from 0, in characters."""
        return self.position if self.locate is None else self.locate(line, column)

    def part(self, start: int, end: int | None = None) -> Source:
        """`text[start:end]`, which keeps its place."""
        lines_before = self.text.count("\n", 0, start)
        indent = start - self.text.rfind("\n", 0, start) - 1

        def locate(line: int, column: int) -> Position:
            return self.at(lines_before + line, column + indent if line == 1 else column)

        return Source(self.text[start:end], locate(1, 0), locate)
