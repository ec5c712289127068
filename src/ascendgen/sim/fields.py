"""Reads tiling data by field name.

Only the names are taken from the source. A small program then prints the values, so the compiler settles every type,
extent and offset.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from typing import Any

from ascendgen.base.errors import KernelError
from ascendgen.sim.build import build
from ascendgen.sim.kernel import Kernel, Wrapper
from ascendgen.sim.wire import ask

_SECONDS = 30
_MAX_NESTING = 8
_NOT_A_FIELD = re.compile(r"\(|\b(static|using|typedef|enum|struct|class|friend|template)\b")


def read_fields(kernel: Kernel, wrapper: Wrapper, name: str | None, data: bytes) -> dict[str, Any]:
    """Structs are mappings and arrays are lists. Data that cannot be read by name comes back as 32-bit words."""
    shown = _shower(wrapper.declarations + kernel.code, name or "", _MAX_NESTING)
    main = f"int main() {{ ascendgen::fields::show_request<{name}>({shown}); }}"
    try:
        records = ask([build(kernel.program(wrapper, ['#include "fields.h"', main]))], [data], _SECONDS).records
    except KernelError:
        records = []
    if records and records[0] == ["struct"]:
        return dict(_value(iter(records[1:]), records[0]))
    return {"words": list(struct.unpack_from(f"{len(data) // 4}I", data))} if data else {}


def _shower(code: str, ctype: str, depth: int) -> str:
    """A C++ lambda that shows each field of a `ctype`, if that is a struct."""
    calls = [
        f'ascendgen::fields::show_field("{name}", value.{name}, {_shower(code, inner, depth - 1)});'
        for inner, name in (_fields(code, ctype) if depth else ())
    ]
    return f"[](const auto& value) {{ {' '.join(calls)} }}"


def _fields(code: str, ctype: str) -> Iterator[tuple[str, str]]:
    """The type and the name of each field, those of base classes first."""
    name = re.sub(r"<.*", "", ctype).rpartition("::")[2].strip()
    if alias := re.search(rf"\busing\s+{name}\s*=\s*((?!{name}\b)[\w:]+)(<[^;]*>)?;", code):
        name = alias[1].rpartition("::")[2]
    head = re.search(rf"\b(?:struct|class)\s+(?:alignas\(\w+\)\s+)?{name}\s*(?::([^{{;]*))?\{{", code)
    if not head or not name:
        return
    if head[1] and (base := head[1].split()[-1]).rpartition("::")[2] != name:
        yield from _fields(code, base)
    for statement in _statements(code[head.end() :]):
        plain = re.sub(r"\[[^\]]*\]|<[^=]*>|=[^,]*|\b(public|private)\s*:|^\s*#.*", " ", statement, flags=re.MULTILINE)
        first, *others = plain.split(",")
        if len(words := first.split()) >= 2 and not _NOT_A_FIELD.search(plain):
            yield from ((words[-2], field.strip()) for field in (words[-1], *others))


def _statements(code: str) -> Iterator[str]:
    """Those of the block that `code` starts in, without what their own braces hold."""
    depth, statement = 0, ""
    for letter in code:
        depth += (letter == "{") - (letter == "}")
        if depth < 0:
            return
        if depth == 0 and letter in ";}":
            yield statement
            statement = ""
        elif depth == 0:
            statement += letter


def _value(records: Iterator[list[Any]], first: list[Any]) -> Any:
    if first[0] == "struct":
        return {record[1]: _value(records, next(records)) for record in iter(records.__next__, ["end"])}
    if first[0] == "array":
        return [_value(records, record) for record in iter(records.__next__, ["end"])]
    return (
        struct.unpack("f" if len(first[1]) == 8 else "d", bytes.fromhex(first[1]))[0]
        if first[0] == "real"
        else first[1]
    )
