"""Writes a spec as a person would: short things on one line, C++ in literal blocks, and comments."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

_WIDTH = 116
_BARE_IN_FLOW = re.compile(r"[\w./<][\w./<>+-]*(?:(?:::| )[\w./<>+-]+)*", re.ASCII)
_BARE_IN_BLOCK = re.compile(r"[\w./<(](?:(?!: | #)[ -~])*(?<![: ])", re.ASCII)
_ON_ONE_LINE = ("params", "select", "dtypes", "inputs", "outputs", "key_header", "files", "without", "build")


class Comment:
    """A key whose value is the lines of a comment. No two are equal, so a mapping may hold several."""


Document = dict[str | Comment, Any]


def commented(lines: Iterable[str]) -> Document:
    lines = list(lines)
    return {Comment(): lines} if lines else {}


def without_comments(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_comments(item) for key, item in value.items() if isinstance(key, str)}
    return [without_comments(item) for item in value] if isinstance(value, list) else value


def strings(value: Any) -> Iterator[str]:
    """Every text of a document, comments apart."""
    if isinstance(value, dict | list):
        for item in without_comments(value).values() if isinstance(value, dict) else value:
            yield from strings(item)
    elif isinstance(value, str):
        yield value


def to_yaml(document: Document) -> str:
    return "".join(f"{line}\n" for line in _mapping(document, "", compact=False))


def _mapping(mapping: Document, indent: str, compact: bool) -> Iterator[str]:
    for key, value in mapping.items():
        if isinstance(key, Comment):
            yield from (f"{indent}# {_printable(line)}".rstrip() for text in value for line in text.splitlines())
        else:
            yield from _entry(f"{indent}{_flow(key)}:", value, indent + "  ", compact, key in _ON_ONE_LINE)


def _entry(head: str, value: Any, indent: str, compact: bool, compact_members: bool) -> Iterator[str]:
    if isinstance(value, str):
        yield from _text(head, value, indent)
    elif not isinstance(value, dict | list) or not value or _fits(head, value, compact):
        yield f"{head} {_flow(value)}"
    elif isinstance(value, dict):
        yield head
        yield from _mapping(value, indent, compact_members)
    else:
        yield head
        for item in value:
            yield from _item(item, indent, compact_members)


def _item(item: Any, indent: str, compact: bool) -> Iterator[str]:
    if not isinstance(item, dict) or _fits(f"{indent}-", item, compact):
        yield from _entry(f"{indent}-", item, indent + "  ", compact, False)
        return
    yield from _mapping({key: value for key, value in item.items() if isinstance(key, Comment)}, indent, False)
    first, *rest = _mapping({key: value for key, value in item.items() if isinstance(key, str)}, indent + "  ", False)
    yield f"{indent}- {first.lstrip()}"
    yield from rest


def _fits(head: str, value: Document | list[Any], compact: bool) -> bool:
    if isinstance(value, dict):
        suits = compact and value == without_comments(value)
    else:
        suits = not any(isinstance(item, dict) for item in value)
    return suits and len(head) + len(_flow(value)) < _WIDTH


def _text(head: str, text: str, indent: str) -> Iterator[str]:
    lines = text.split("\n")
    if _BARE_IN_BLOCK.fullmatch(text):
        yield f"{head} {text}"
    elif (len(lines) > 1 or text.endswith(";")) and all(_printable(line) == line for line in lines):
        yield f"{head} |{'2' if text[0].isspace() else ''}"
        yield from (f"{indent}{line}" if line else "" for line in lines)
    else:
        yield f"{head} {_quoted(text)}"


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, str):
        return value if _BARE_IN_FLOW.fullmatch(value) else _quoted(value)
    return json.dumps(value)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _printable(line: str) -> str:
    return "".join(char if char.isprintable() or char in "\t\u3000\xa0" else " " for char in line)
