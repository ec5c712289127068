"""Spelling text and names in C++, so that a user's text stays text."""

from __future__ import annotations

import re
from itertools import pairwise

_IDENTIFIER = re.compile(r"[A-Za-z_]\w*")
_UNSAFE_IN_STRING = re.compile(r'["\\]|\?(?=\?)|[^ -~]')
_STRING_ESCAPES = {'"': '\\"', "\\": "\\\\", "?": "\\077", "\n": "\\n", "\t": "\\t"}
# Control characters, and the marks of text direction that compilers warn about.
_INVISIBLE = re.compile("[\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def _escape(match: re.Match[str]) -> str:
    character = match.group()
    if character in _STRING_ESCAPES:
        return _STRING_ESCAPES[character]
    if character.isprintable():
        return character
    return "".join(f"\\{byte:03o}" for byte in character.encode(errors="surrogatepass"))


def string(text: str) -> str:
    """A C++ string literal that holds exactly `text`."""
    return f'"{_UNSAFE_IN_STRING.sub(_escape, text)}"'


def cmake_string(text: str) -> str:
    """A quoted argument of CMake that holds exactly `text`."""
    return '"' + re.sub(r'[\\"$;]', r"\\\g<0>", text) + '"'


def comment_line(marker: str, text: str) -> str:
    """One line of comment that cannot continue onto the next, as one that ends in a backslash would."""
    line = f"{marker} {_INVISIBLE.sub(' ', text)}".rstrip()
    return f"{line} ." if line.endswith(("\\", "??/")) else line


def comment(text: str, marker: str = "//") -> str:
    """`text` as line comments, whatever it holds. CMake's marker is `#`."""
    return "\n".join(comment_line(marker, line) for line in text.strip("\n").splitlines())


def indent(code: str, columns: int) -> str:
    """`code` moved right, apart from directives and lines that continue the one before."""
    if "\n" not in code and not code.startswith("#"):
        return " " * columns + code if code else code
    lines = code.rstrip("\n").split("\n")
    fixed = [not line or line[0] == "#" or before.endswith("\\") for before, line in pairwise(["", *lines])]
    return "\n".join(line if stays else " " * columns + line for line, stays in zip(lines, fixed, strict=True))


def identifiers(code: str) -> set[str]:
    return set(_IDENTIFIER.findall(code))


def unsigned(number: int) -> str:
    return f"{number}ULL" if number >> 63 else str(number)


def include_guard(op_name: str, path: str) -> str:
    """A guard that no other operator shares, even where both call their header `tiling_key.h`."""
    file = path.rpartition("/")[2]
    return re.sub(r"[^A-Z0-9]+", "_", (file if file.startswith(op_name) else f"{op_name}_{file}").upper())
