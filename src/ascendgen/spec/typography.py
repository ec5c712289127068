"""Finds the characters that a Chinese input method or a word processor puts in place of ASCII ones."""

from __future__ import annotations

import re
import unicodedata

from ascendgen.base.errors import Finding
from ascendgen.base.source import Source

_ASCII_FOR = {
    "\N{IDEOGRAPHIC COMMA}": ",",
    "\N{IDEOGRAPHIC FULL STOP}": ".",
    "\N{LEFT BLACK LENTICULAR BRACKET}": "[",
    "\N{RIGHT BLACK LENTICULAR BRACKET}": "]",
    "\N{LEFT DOUBLE ANGLE BRACKET}": "<",
    "\N{RIGHT DOUBLE ANGLE BRACKET}": ">",
    "\N{LEFT DOUBLE QUOTATION MARK}": '"',
    "\N{RIGHT DOUBLE QUOTATION MARK}": '"',
    "\N{LEFT SINGLE QUOTATION MARK}": "'",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    "\N{EN DASH}": "-",
    "\N{EM DASH}": "-",
    "\N{MINUS SIGN}": "-",
    "\N{MULTIPLICATION SIGN}": "*",
    "\N{ZERO WIDTH SPACE}": "",
    "\N{ZERO WIDTH NO-BREAK SPACE}": "",
}
_LOOK_ALIKE = rf"[{''.join(_ASCII_FOR)}\uff01-\uff5e\u3000\u00a0\u202f\u2026]"
_STRING = r"""  "(?:\\.|[^"\\\n])*"?  |  '(?:\\.|[^'\\\n])*'?  """
SCRIPT = rf"(?x) \#.* | {_STRING} | ({_LOOK_ALIKE})"  # YAML and formulas
CPP = rf"(?x) //.* | /\*(?s:.*?)(?:\*/|\Z) | \#[ ]*error.* | {_STRING} | ({_LOOK_ALIKE})"


def find_look_alike(source: Source, language: str = SCRIPT) -> Finding | None:
    """The first one that is outside comments and strings."""
    if source.text.isascii():
        return None
    match = next((match for match in re.finditer(language, source.text) if match[1]), None)
    if match is None:
        return None
    character = match[1]
    plain = _ASCII_FOR.get(character, unicodedata.normalize("NFKC", character))
    name = f"U+{ord(character):04X} {unicodedata.name(character).lower()}"
    position = source.part(match.start()).position
    if not plain.strip():
        kind = "a full-width space" if character == "\u3000" else "an invisible character"
        return Finding(position, f"this is {kind} ({name})", "type an ordinary space" if plain else "delete it")
    kind = "full-width" if unicodedata.east_asian_width(character) in "FW" else "full-width or typographic"
    what = "text" if character.isalnum() else "punctuation"
    return Finding(position, f"`{character}` is {kind} {what} ({name})", f"type the ASCII `{plain}` instead")
