"""Every pairing of a tiling key with a signature that the build compiles for an entry."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ascendgen.base.cann import FORMATS
from ascendgen.base.errors import Position
from ascendgen.importer.cpp.scope import Scope
from ascendgen.importer.cpp.terms import KEY, Value, Variable
from ascendgen.importer.definition import Column, Definition
from ascendgen.importer.folder import Build, View
from ascendgen.importer.key_header import KeyHeader


class Key(NamedTuple):
    """`values` are by the names that the entry gives its template parameters."""

    number: int
    values: Mapping[str, Value]
    position: Position

    def __str__(self) -> str:
        values = ", ".join(f"{name}={value}" for name, value in self.values.items() if name != KEY.name)
        return f"{self.number} ({values})" if values else str(self.number)


def parameter_names(view: View) -> list[str]:
    return [parameter.name for parameter in view.entry.template_parameters] if view.entry else []


def entry_scope(view: View) -> Scope:
    """The scope at the top of the entry's body."""
    return view.scope.with_names({name: Variable(name) for name in parameter_names(view)})


def keys_of(view: View) -> list[Key]:
    """An entry that tests no key is compiled once, with key 0."""
    if view.header is None:
        tested = [Key(key.number, {KEY.name: key.number}, key.position) for key in view.tested_keys]
        return tested or [Key(0, {KEY.name: 0}, view.position)]
    names = parameter_names(view)
    meanings = [{value.number: value.dtype or value.number for value in param.values} for param in view.header.params]
    return [
        Key(
            variant.key,
            {
                name: meaning[number]
                for name, meaning, number in zip(names, meanings, variant.params.values(), strict=True)
            }
            | {KEY.name: variant.key},
            variant.group.position,
        )
        for variant in view.header.variants
    ]


def build_macros(definition: Definition, column: Column) -> dict[str, Value]:
    """The values of `DTYPE_<TENSOR>` and `FORMAT_<TENSOR>`."""
    suffixes = definition.macro_suffixes
    values: dict[str, Value] = {f"DTYPE_{name}": dtype for name, dtype in zip(suffixes, column.dtypes, strict=True)}
    return values | {
        f"FORMAT_{name}": FORMATS.get(layout, -1) for name, layout in zip(suffixes, column.formats, strict=True)
    }


def bound_tensors(definition: Definition, header: KeyHeader) -> dict[str, int]:
    """For each bound field, the place of its tensor among the inputs and outputs."""
    inputs = len(definition.common.inputs)
    places = {name: binding.place + inputs * binding.is_output for name, binding in header.bindings.items()}
    return {name: place for name, place in places.items() if place < len(definition.macro_suffixes)}


def required_values(definition: Definition, build: Build) -> dict[str, Value]:
    """A binary keeps only the keys whose bound fields agree with its tensors."""
    header = build.view.header
    if header is None:
        return {}
    places = bound_tensors(definition, header)
    return {
        name: build.column.dtypes[place] if param.kind == "datatype" else FORMATS.get(build.column.formats[place], -1)
        for name, param in zip(parameter_names(build.view), header.params, strict=True)
        if (place := places.get(param.name)) is not None
    }


def compatible(keys: list[Key], required: Mapping[str, Value]) -> Iterator[Key]:
    return (key for key in keys if required.items() <= key.values.items())
