"""The shape that the 950's compiler demands of a vector function, read from its text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_MOST_NESTED_LOOPS = 4
_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|^[ \t]*#(?:\\\r?\n|[^\n])*', re.DOTALL | re.MULTILINE)
_OPENING = re.compile(r"\b(__simd_vf__|__simd_callee__|__VEC_SCOPE__)\b([^;{}]*)\{")
_TOKEN = re.compile(r"[{}();]|\b(?:for|while|switch|goto)\b")


class _Body(NamedTuple):
    marker: str
    heading: str
    start: int
    end: int
    faults: list[tuple[int, str]]  # by offset


def vector_lines(text: str) -> frozenset[int]:
    """The lines of vector functions, and of the functions that only they may call."""
    bodies = _bodies(_blanked(text))
    return frozenset(line for body in bodies for line in range(_line(text, body.start), _line(text, body.end) + 1))


def faults_in(text: str) -> Iterator[tuple[int, str]]:
    """Each with its line."""
    for body in _bodies(_blanked(text)):
        if body.marker == "__simd_vf__" and not re.search(
            r"\bvoid\b", text[max(body.start - 40, 0) : body.start] + body.heading
        ):
            yield _line(text, body.start), "a vector function returns void"
        yield from ((_line(text, offset), why) for offset, why in body.faults)


def _blanked(text: str) -> str:
    return _NOT_CODE.sub(lambda match: " " * len(match[0]), text)


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _bodies(code: str) -> Iterator[_Body]:
    for opening in _OPENING.finditer(code):
        faults = []
        loops = [0]  # around each open brace
        waiting = parentheses = 0  # loops whose body has not begun
        for token in _TOKEN.finditer(code, opening.end()):
            parentheses += (token[0] == "(") - (token[0] == ")")
            if token[0] == "for":
                waiting += 1
                if loops[-1] + waiting > _MOST_NESTED_LOOPS:
                    faults.append((token.start(), f"loops nest at most {_MOST_NESTED_LOOPS} deep in a vector function"))
            elif token[0] == "{":
                loops.append(loops[-1] + waiting)
                waiting = 0
            elif token[0] == ";" and not parentheses:
                waiting = 0
            elif token[0] == "}":
                loops.pop()
                if not loops:
                    yield _Body(opening[1], opening[2], opening.start(), token.start(), faults)
                    break
            elif token[0].isalpha():
                faults.append((token.start(), f"a vector function has only `for` and `if`, and no `{token[0]}`"))
