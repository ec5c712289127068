"""Breaking long lines of C++ where a person would, so that templates need not care about length."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

from ascendgen.emit.cpp import comment_line

WIDTH = 120
_HANG = 4
_WIDEST_ALIGNMENT = 64

_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*") | '(?:[^'\\]|\\.)+?' | /\*.*?\*/ | (?P<comment>//.*)
      | (?P<open>[(\[{] | (?<=\w)<(?![<=\s]) | (?<=template\ )<)
      | (?P<close>[)\]}] | (?<![\s-])>)
      | (?P<gap>[,;]\ | \ (?:[-+*/]?= | \? | : | \|\| | && | [<>=!]= | [-+*/%<>])\ )""",
    re.VERBOSE,
)
# A line breaks first at what binds most loosely.
_BINDING = {";": 0, ",": 1, "?": 2, ":": 2, "||": 3, "&&": 4, "==": 5, "!=": 5, "<=": 5, ">=": 5, "<": 5, ">": 5}
_BINDING |= {"+": 6, "-": 6, "*": 7, "/": 7, "%": 7}
_LAST_RESORT = 100


class _Break(NamedTuple):
    column: int
    cost: int
    bracket: int | None  # the column of the innermost bracket that is open here


def wrap(source: str) -> str:
    """`source` with lines longer than `WIDTH` broken. Directives, continued lines and raw strings are left alone."""
    lines = source.split("\n")
    verbatim = _lines_of_raw_strings(source) if 'R"' in source else set()
    for number in [number for number, line in enumerate(lines) if len(line) > WIDTH]:
        line = lines[number]
        continues = line.endswith("\\") or (number > 0 and lines[number - 1].endswith("\\"))
        if not continues and number not in verbatim and not line.lstrip().startswith("#"):
            lines[number] = "\n".join(_wrap_line(line))
    return "\n".join(lines)


def _lines_of_raw_strings(source: str) -> set[int]:
    numbers: set[int] = set()
    for raw in re.finditer(r'\bR"(\w*)\(.*?\)\1"', source, re.DOTALL):
        numbers.update(range(source.count("\n", 0, raw.start()), source.count("\n", 0, raw.end()) + 1))
    return numbers


@functools.lru_cache(maxsize=1024)  # the variants of a kernel repeat many lines
def _wrap_line(line: str) -> list[str]:
    code = line.lstrip()
    indent = len(line) - len(code)
    if code.startswith("//"):
        return _wrap_comment(" " * indent, code[2:].removeprefix(" "))
    breaks, strings, comment_at = _scan(line)
    if comment_at is not None:
        return _wrap_comment(" " * indent, line[comment_at + 2 :].strip()) + _wrap_line(line[:comment_at].rstrip())
    aligned = _fill(line, breaks, indent, align=True)
    if max(map(len, aligned)) <= WIDTH:
        return aligned
    hanging = _fill(line, breaks, indent, align=False)
    return [piece for part in hanging for piece in _split_string(part)] if strings else hanging


def _wrap_comment(indent: str, text: str) -> list[str]:
    import textwrap

    room = max(WIDTH - len(indent) - len("// "), 40)
    pieces = textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)
    return [indent + comment_line("//", piece) for piece in pieces]


def _scan(line: str) -> tuple[list[_Break], bool, int | None]:
    """Where the line may break, whether it holds a string, and where its trailing comment starts."""
    breaks: list[_Break] = []
    brackets: list[int] = []
    strings = False
    for token in _TOKEN.finditer(line):
        text = token.group()
        if token.lastgroup == "comment":
            return breaks, strings, token.start()
        if token.lastgroup == "string":
            strings = True
        elif token.lastgroup == "open":
            brackets.append(token.start())
            if text != "[" and line[token.end() : token.end() + 1] not in ")}>":
                breaks.append(_Break(token.end(), _LAST_RESORT + len(brackets), None))
        elif token.lastgroup == "close":
            if brackets and (text == ">") == (line[brackets[-1]] == "<"):
                brackets.pop()
        elif token.lastgroup == "gap":
            cost = 10 * len(brackets) + _BINDING[text.strip()] if text.strip() in _BINDING else _LAST_RESORT
            breaks.append(_Break(token.end(), cost, brackets[-1] if brackets else None))
    return breaks, strings, None


def _fill(line: str, breaks: list[_Break], indent: int, align: bool) -> list[str]:
    """Cuts at the cheapest break that fits, again and again. Later lines align with their bracket, or hang."""
    pieces = []
    start, margin, first = 0, 0, 0
    placed: list[tuple[int, int]] = []  # each piece's start in `line`, and the column it is printed at
    while margin + len(line) - start > WIDTH and first < len(breaks):
        placed.append((start, margin))
        last = first
        while last + 1 < len(breaks) and margin + breaks[last + 1].column - start <= WIDTH + _is_gap(
            line, breaks[last + 1]
        ):
            last += 1
        chosen = min(range(last, first - 1, -1), key=lambda index: breaks[index].cost)
        cut = breaks[chosen]
        pieces.append(" " * margin + line[start : cut.column].rstrip())
        start, margin, first = cut.column, indent + _HANG, chosen + 1
        if align and cut.bracket is not None:
            origin, column = next(piece for piece in reversed(placed) if piece[0] <= cut.bracket)
            if (under_bracket := column + cut.bracket - origin + 1) <= _WIDEST_ALIGNMENT:
                margin = under_bracket
    return [*pieces, " " * margin + line[start:]]


def _is_gap(line: str, at: _Break) -> bool:
    return line[at.column - 1] == " "


def _split_string(line: str) -> list[str]:
    """Cuts a string literal that runs past the margin into adjacent literals."""
    pieces = []
    while len(line) > WIDTH:
        literals = [token for token in _TOKEN.finditer(line) if token.lastgroup == "string" and token.start() < WIDTH]
        space = line.rfind(" ", literals[-1].start() + 1, min(WIDTH - 1, literals[-1].end() - 2)) if literals else -1
        if space < 0:
            break
        pieces.append(f'{line[: space + 1]}"')
        line = f'{" " * (len(line) - len(line.lstrip()))}"{line[space + 1 :]}'
    return [*pieces, line]
