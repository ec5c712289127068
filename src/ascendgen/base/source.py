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
    locate: Callable[[int], Position] | None = None  # from an offset in `text`

    def at(self, line: int, column: int) -> Position:
        """Where a character of `text` stands. `line` counts from 1 and `column` from 0, in characters."""
        if self.locate is None:
            return self.position
        before = self.text.split("\n")[: line - 1]
        return self.locate(sum(map(len, before)) + len(before) + column)
