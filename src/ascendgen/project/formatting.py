"""Seeing through a repository's formatter.

A generated C++ file turns clang-format off below its head comment, so only that comment can be reflowed. JSON has no
such switch.
"""

from __future__ import annotations

import json
from collections.abc import Iterator

from ascendgen.emit.renderer import FORMAT_OFF, Renderer

_SWITCH = FORMAT_OFF.removeprefix("// ").encode()


def is_reformatted(path: str, content: bytes, generated: bytes, banner: str) -> bool:
    """Whether `content` is `generated` in another layout."""
    if path.endswith(".json"):
        return _json(content) == _json(generated) is not None
    return generated in before_formatting(path, content, banner)


def before_formatting(path: str, content: bytes, banner: str) -> Iterator[bytes]:
    """What `gen` may have written, if a formatter has been over the file since."""
    if path.endswith(".json"):
        yield from (f"{json.dumps(_json(content), indent=indent)}\n".encode() for indent in (2, 4))
        return
    head = Renderer(banner).head("//").encode()
    found, switch, body = content.partition(_SWITCH + b"\n")
    if _words(found + switch) == _words(head):
        yield head + b"\n\n" + body.strip(b"\n") + b"\n"


def _words(comment: bytes) -> list[bytes] | None:
    lines = [line.strip() for line in comment.strip().split(b"\n")]
    if not all(line.startswith(b"//") for line in lines if line):
        return None
    return b" ".join(line[2:] for line in lines).split()


def _json(content: bytes) -> object:
    try:
        return json.loads(content)
    except ValueError:
        return None
