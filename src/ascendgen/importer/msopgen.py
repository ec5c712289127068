"""Specs from the JSON that describes operators to msopgen. It has signatures, and says nothing of kernels."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ascendgen.base.errors import Finding, Position, SpecError
from ascendgen.emit.operator import plan
from ascendgen.importer.convert import Imported, with_notes
from ascendgen.importer.cpp.files import Files, SourceFile
from ascendgen.importer.definition import Config, Definition, Member, Unreadable
from ascendgen.importer.draft.document import Document, to_yaml
from ascendgen.importer.draft.signature import ATTR_TYPES, Signature
from ascendgen.spec import parse_spec

_SOCS = ("ascend910b", "ascend950")
_ATTR_METHODS = {method.lower(): method for method in ATTR_TYPES} | {"str": "String"}
_NO_KERNEL = "no kernel yet: replace `dispatch` by a `compute` formula, or name your kernel here"


def import_json(path: Path, files: Files) -> dict[str, Imported]:
    """The specs, by the stem of their files."""
    source = files.read(path.resolve())
    try:
        described = json.loads(source.text)
    except json.JSONDecodeError as error:
        position = source.position(error.lineno)._replace(column=error.colno)
        raise Unreadable(position, f"this is not JSON: {error.msg}") from error
    specs = [_Reader(source).spec(each) for each in (described if isinstance(described, list) else [described])]
    if not specs or len(dict(specs)) < len(specs):
        raise Unreadable(source.position(), "expected a list of operators, each with its own `op`")
    return dict(specs)


class _Reader:
    def __init__(self, source: SourceFile) -> None:
        self._source = source
        self._notes: list[Finding] = []
        self._offset = 0

    def spec(self, described: Any) -> tuple[str, Imported]:
        op, position = self._named(described, "op", ("input_desc", "output_desc", "attr"))
        common = Config(
            inputs=self._members(described, "input_desc"),
            outputs=self._members(described, "output_desc"),
            attrs=self._members(described, "attr"),
        )
        definition = Definition(op, self._source.path, position, common, {soc: Config() for soc in _SOCS})
        signature = Signature(definition, [column for soc in _SOCS for column in definition.columns(soc)], (), {})
        document: Document = {"op": op, **signature.document(), "dispatch": [{"empty": _NO_KERNEL}]}
        try:
            spec = plan(parse_spec(to_yaml(document))).table.spec
        except SpecError as error:
            raise Unreadable(position, f"no valid spec describes `{op}`: {error.findings[0].message}") from error
        self._notes.append(
            Finding(position, "JSON names no chips and no kernel: set `socs`, and add one", severity="note")
        )
        return spec.name, with_notes(
            document, f"Imported from {self._source.path.name}.", self._notes + signature.notes
        )

    def _named(self, described: Any, key: str, others: tuple[str, ...]) -> tuple[str, Position]:
        """The name of an object and its place. Keys that are not among `others` are reported."""
        name = described.get(key) if isinstance(described, dict) else None
        if not isinstance(name, str):
            message = f"expected an object with `{key}`, as in msopgen's operator description"
            raise Unreadable(self._source.position_at(self._offset), message)
        self._offset = max(self._source.text.find(f'"{name}"', self._offset), self._offset)
        position = self._source.position_at(self._offset)
        for unknown in described:
            if unknown not in (key, *others) and (unknown, described[unknown]) != ("language", "cpp"):
                self._notes.append(Finding(position, f"`{unknown}` of `{name}` is left out", severity="note"))
        return name, position

    def _members(self, described: dict[str, Any], key: str) -> dict[str, Member]:
        listed = described.get(key) or []
        members = list(
            map(self._attr if key == "attr" else self._tensor, listed if isinstance(listed, list) else [listed])
        )
        for member in members:
            if sum(other.name == member.name for other in members) > 1:
                raise Unreadable(member.position, f"`{key}` has `{member.name}` twice")
        return {member.name: member for member in members}

    def _tensor(self, described: Any) -> Member:
        tensor = Member(*self._named(described, "name", ("param_type", "type", "format")))
        tensor.options["ParamType"] = [_presence(described, tensor, ("required", "optional", "dynamic"))]
        tensor.options["DataType"] = [list(_words(described.get("type", [])))]
        tensor.options["Format"] = [list(_words(described.get("format", "ND")))]
        return tensor

    def _attr(self, described: Any) -> Member:
        attr = Member(*self._named(described, "name", ("param_type", "type", "default_value")))
        method = _ATTR_METHODS.get(str(described.get("type")).replace("_", "").lower())
        if method is None:
            raise Unreadable(attr.position, f"a spec has no attribute type `{described.get('type')}`")
        default = described.get("default_value")
        if isinstance(default, str) and method != "String":
            with suppress(json.JSONDecodeError):  # numbers and lists are often written as text
                default = json.loads(default.lower() or "null")
        attr.options["AttrType"] = [_presence(described, attr, ("required", "optional"))]
        attr.options[method] = [] if default is None else [default]
        return attr


def _presence(described: dict[str, Any], member: Member, choices: tuple[str, ...]) -> str:
    presence = str(described.get("param_type", "required")).lower()
    if presence not in choices:
        raise Unreadable(
            member.position, f"`{member.name}` has the `param_type` `{presence}`", f"use {' or '.join(choices)}"
        )
    return presence.upper()


def _words(value: Any) -> Iterator[str]:
    for item in value if isinstance(value, list) else [value]:
        yield from (word.strip() for word in str(item).split(","))
