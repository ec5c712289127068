"""`socs`, `dtypes`, `inputs`, `outputs` and `attrs`, from an operator's definition."""

from __future__ import annotations

import json
from collections.abc import Collection, Hashable, Mapping, Sequence
from itertools import count, product
from typing import Any, TypeVar

from ascendgen.base.cann import ALL_SOCS
from ascendgen.base.errors import Finding
from ascendgen.importer.cpp.interpreter import Symbol
from ascendgen.importer.cpp.scope import DTYPE_NUMBERS
from ascendgen.importer.definition import Column, Definition, Member
from ascendgen.importer.draft.document import Document

_T = TypeVar("_T", bound=Hashable)
Product = tuple[tuple[_T, ...], ...]  # the values of each axis
_PRESENCE = {"OPTIONAL": "optional ", "DYNAMIC": "list "}
ATTR_TYPES = {
    "Int": "int",
    "Float": "float",
    "Bool": "bool",
    "String": "str",
    "ListInt": "int[]",
    "ListFloat": "float[]",
    "ListBool": "bool[]",
    "ListListInt": "int[][]",
}


def as_products(rows: Sequence[tuple[_T, ...]]) -> list[Product[_T]]:
    """Few products of value lists that together are exactly `rows`."""
    products: list[Product[_T]] = [tuple((value,) for value in row) for row in dict.fromkeys(rows)]
    for axis in reversed(range(len(rows[0]))):
        merged: dict[tuple[frozenset[_T], ...], Product[_T]] = {}
        for each in products:
            rest = tuple(frozenset(values) for place, values in enumerate(each) if place != axis)
            first = merged.setdefault(rest, each)
            if first is not each:
                merged[rest] = (*first[:axis], first[axis] + each[axis], *first[axis + 1 :])
        products = list(merged.values())
    return products


def _in_order(rows: Sequence[tuple[_T, ...]]) -> list[Product[_T]]:
    """Products that give exactly `rows`, one after the other and with the last axis fastest."""
    products: list[Product[_T]] = [tuple((value,) for value in row) for row in rows]
    for axis in reversed(range(len(rows[0]) if rows else 0)):
        joined = products[:1]
        for each in products[1:]:
            last = joined[-1]
            is_alike = (last[:axis], last[axis + 1 :]) == (each[:axis], each[axis + 1 :])
            if is_alike and each[axis][0] not in last[axis]:
                joined[-1] = (*last[:axis], last[axis] + each[axis], *last[axis + 1 :])
            else:
                joined.append(each)
        products = joined
    return products


def _merged(
    groups: Sequence[tuple[tuple[str, ...], Product[_T]]], socs: Sequence[str]
) -> dict[str, list[tuple[_T, ...]]]:
    """Each chip's rows as a spec orders them: a row that several groups have stands where it first appears."""
    chips: dict[tuple[_T, ...], set[str]] = {}
    for own, each in groups:
        for row in product(*each):
            chips.setdefault(row, set()).update(own)
    return {soc: [row for row in chips if soc in chips[row]] for soc in socs}


class Signature:
    """Tensors whose dtypes agree in every signature share a variable.

    `columns` may include chips that a spec cannot name. They are not written, but the entry still serves them, so they
    have a say in which tensors agree.
    """

    def __init__(
        self, definition: Definition, columns: Sequence[Column], taken: Collection[str], named: Mapping[int, str]
    ) -> None:
        """`taken` are names to avoid, and `named` gives the variable of some tensors, by their place."""
        self.notes: list[Finding] = []
        self._definition = definition
        self._columns = [column for column in columns if column.soc in ALL_SOCS]
        self._socs = list(dict.fromkeys(column.soc for column in self._columns))
        self._tensors = definition.tensors(self._socs[0])
        self._taken = {*taken, *(tensor.name for tensor in self._tensors), *definition.common.attrs, *named.values()}
        self._variables: dict[str, list[str]] = {}  # the value of each in each of our columns
        dtypes = [[column.dtypes[place].name for column in columns] for place in range(len(self._tensors))]
        formats = [[column.formats[place] for column in columns] for place in range(len(self._tensors))]
        ours = [column.soc in ALL_SOCS for column in columns]
        self.dtypes = self._name_series(dtypes, ours, "T", named)
        self._formats = self._name_series(formats, ours, "F", {})

    def is_variable(self, name: str) -> bool:
        return name in self._variables

    def _name_series(
        self, series: list[list[str]], ours: list[bool], prefix: str, named: Mapping[int, str]
    ) -> list[str]:
        """For each tensor, a variable or its only value."""
        names = {tuple(series[place]): name for place, name in sorted(named.items(), reverse=True)}
        varying = {tuple(values) for values in series if len(set(values)) > 1}
        found = []
        for place, values in enumerate(series):
            key = tuple(values)
            if key in varying and key not in names:
                names[key] = self._new_name(prefix, self._tensors[place].name, is_alone=len(varying) == 1)
            name = named.get(place, names.get(key))
            if name:
                self._variables[name] = [value for value, is_ours in zip(values, ours, strict=True) if is_ours]
            found.append(name or values[0])
        return found

    def _new_name(self, prefix: str, tensor: str, is_alone: bool) -> str:
        specific = f"{prefix}_{tensor.upper()}"
        candidates = (f"{specific}{number or ''}" for number in count())
        name = prefix if is_alone and prefix not in self._taken else next(n for n in candidates if n not in self._taken)
        self._taken.add(name)
        return name

    def document(self, params: Collection[str] = ()) -> Document:
        inputs = len(self._definition.common.inputs)
        declarations = [(tensor.name, self._declaration(place, tensor)) for place, tensor in enumerate(self._tensors)]
        parts: Document = {"socs": self._socs}
        groups, is_exact = self._groups()
        if groups:
            parts["dtypes"] = groups if len(groups) > 1 else groups[0]
        if is_exact:
            parts["definition"] = {"exact_order": True}
        parts |= {"inputs": dict(declarations[:inputs]), "outputs": dict(declarations[inputs:])}
        if attrs := {
            self._attr_name(attr, params): self._attr(attr) for attr in self._definition.common.attrs.values()
        }:
            parts["attrs"] = attrs
        return parts

    def _groups(self) -> tuple[list[Document], bool]:
        """The fewest that keep each chip's order, and whether it holds only if they are not merged."""
        by_column = dict(zip(self._columns, zip(*self._variables.values(), strict=True), strict=False))
        rows = {
            soc: [by_column[column] for column in self._definition.listed_columns(soc) if column in by_column]
            for soc in self._socs
        }
        chips_of = {row: tuple(soc for soc in rows if row in rows[soc]) for row in by_column.values()}
        shared = [
            (chips, each)
            for chips in dict.fromkeys(chips_of.values())
            for each in as_products([row for row in chips_of if chips_of[row] == chips])
        ]
        apart = [
            (tuple(soc for soc in rows if tuple(rows[soc]) == listed), each)
            for listed in dict.fromkeys(map(tuple, rows.values()))
            for each in _in_order(listed)
        ]
        merged = next((groups for groups in (shared, apart) if _merged(groups, self._socs) == rows), None)
        documents = []
        for chips, each in apart if merged is None else merged:
            group: Document = {name: list(values) for name, values in zip(self._variables, each, strict=True)}
            documents.append(group if len(chips) == len(self._socs) else group | {"socs": list(chips)})
        return documents, merged is None

    def _declaration(self, place: int, tensor: Member) -> str | Document:
        declared = _PRESENCE.get(tensor.option("ParamType"), "") + self.dtypes[place]
        options: Document = {} if self._formats[place] == "ND" else {"format": self._formats[place]}
        if tensor.option("ValueDepend") in ("REQUIRED", "OPTIONAL"):
            options["value_depend"] = tensor.option("ValueDepend").lower()
        return {"type": declared, **options} if options else declared

    def _attr_name(self, attr: Member, params: Collection[str]) -> str:
        """A spec has one namespace, and the C++ needs the template parameter's name."""
        if attr.name not in params:
            return attr.name
        message = f"the attribute `{attr.name}` is `{attr.name}_attr` in the spec, since a parameter has its name"
        self.notes.append(Finding(attr.position, message, severity="note"))
        return f"{attr.name}_attr"

    def _attr(self, attr: Member) -> str:
        method = next((method for method in attr.options if method in ATTR_TYPES), "Int")
        kind, default, is_optional = ATTR_TYPES[method], attr.option(method), attr.option("AttrType") == "OPTIONAL"
        literal = None if default is None else _literal(default, kind)
        if default is not None and literal is None:
            message = f"the default of `{attr.name}` is not a value that can be read here, and is left out"
            self.notes.append(Finding(attr.position, message, severity="note"))
        if literal is None:
            return f"optional {kind}" if is_optional else kind
        return f"{'' if is_optional else 'required '}{kind} = {literal}"


def _literal(value: Any, kind: str) -> str | None:
    if kind.endswith("[]"):
        items = [_literal(item, kind[:-2]) for item in value] if isinstance(value, list) else [None]
        return None if None in items else f"[{', '.join(map(str, items))}]"
    if isinstance(value, Symbol):
        return _literal(DTYPE_NUMBERS[value], kind) if value in DTYPE_NUMBERS else None
    if kind == "str":
        return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else None
    if not isinstance(value, int | float):
        return None
    return json.dumps(bool(value)) if kind == "bool" else repr(float(value) if kind == "float" else int(value))
