"""`socs`, `dtypes`, `inputs`, `outputs` and `attrs`, from an operator's definition."""

from __future__ import annotations

import json
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, TypeVar

from ascendgen.base.cann import SOCS
from ascendgen.base.errors import Finding
from ascendgen.importer.cpp.scope import DTYPE_NUMBERS
from ascendgen.importer.def_reader import Symbol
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
        for product in products:
            rest = tuple(frozenset(values) for place, values in enumerate(product) if place != axis)
            first = merged.setdefault(rest, product)
            if first is not product:
                merged[rest] = (*first[:axis], first[axis] + product[axis], *first[axis + 1 :])
        products = list(merged.values())
    return products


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
        self._columns = [column for column in columns if column.soc in SOCS]
        self._socs = list(dict.fromkeys(column.soc for column in self._columns))
        self._tensors = definition.tensors(self._socs[0])
        self._taken = {*taken, *(tensor.name for tensor in self._tensors), *definition.common.attrs, *named.values()}
        self._variables: dict[str, list[str]] = {}  # the value of each in each of our columns
        dtypes = [[column.dtypes[place].name for column in columns] for place in range(len(self._tensors))]
        formats = [[column.formats[place] for column in columns] for place in range(len(self._tensors))]
        ours = [column.soc in SOCS for column in columns]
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
        if groups := list(self._groups()):
            parts["dtypes"] = groups if len(groups) > 1 else groups[0]
        parts |= {"inputs": dict(declarations[:inputs]), "outputs": dict(declarations[inputs:])}
        if attrs := {
            self._attr_name(attr, params): self._attr(attr) for attr in self._definition.common.attrs.values()
        }:
            parts["attrs"] = attrs
        return parts

    def _groups(self) -> Iterator[Document]:
        socs: dict[tuple[str, ...], dict[str, None]] = {}
        for column, row in zip(self._columns, zip(*self._variables.values(), strict=True), strict=False):
            socs.setdefault(row, {})[column.soc] = None
        for chips in dict.fromkeys(tuple(chips) for chips in socs.values()):
            for product in as_products([row for row in socs if tuple(socs[row]) == chips]):
                group: Document = {name: list(values) for name, values in zip(self._variables, product, strict=True)}
                yield group if len(chips) == len(self._socs) else group | {"socs": list(chips)}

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
