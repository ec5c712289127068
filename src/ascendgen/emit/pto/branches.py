"""One template for all instances: those with the same text share a branch, and all share what they declare alike."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

from ascendgen.base.dtypes import DType
from ascendgen.emit import cpp
from ascendgen.emit.parameters import Parameters
from ascendgen.emit.pto.body import Declarations
from ascendgen.spec.model import Instance, Spec

_Text = TypeVar("_Text", bound=Hashable)
_Line = TypeVar("_Line")


def branches(spec: Spec, texts: Iterable[_Text], type_names: Mapping[str, str]) -> dict[_Text, str]:
    """Each distinct one of the instances' `texts`, with the condition that tells it from the later ones."""
    instances: dict[_Text, list[Instance]] = {}
    for text, instance in zip(texts, spec.instances, strict=True):
        instances.setdefault(text, []).append(instance)
    groups = list(instances.values())
    return {
        text: _condition(spec, groups[index], [each for later in groups[index + 1 :] for each in later], type_names)
        for index, text in enumerate(instances)
    }


def _condition(spec: Spec, these: Sequence[Instance], others: Sequence[Instance], type_names: Mapping[str, str]) -> str:
    def test(name: str, value: DType | int) -> str:
        if isinstance(value, DType):
            return f"std::is_same_v<{type_names[name]}, {value.ctype}>"
        return Parameters(spec).among(spec.params[name], name, [value])[0]

    names = [*these[0].dtypes, *these[0].params]
    for name in names[::-1]:
        fewer = [each for each in names if each != name]
        if set(_settings(these, fewer)).isdisjoint(_settings(others, fewer)):
            names = fewer
    alternatives = [" && ".join(map(test, names, values)) for values in _settings(these, names)]
    needs_brackets = len(names) > 1 and len(alternatives) > 1
    return " || ".join(f"({each})" if needs_brackets else each for each in alternatives)


def _settings(instances: Sequence[Instance], names: Sequence[str]) -> list[tuple[DType | int, ...]]:
    values: list[dict[str, DType | int]] = [{**each.dtypes, **each.params} for each in instances]
    return list(dict.fromkeys(tuple(each[name] for name in names) for each in values))


def shared(declarations: Sequence[Declarations]) -> Declarations:
    """What every branch declares, and that needs nothing of any branch's own."""
    aliases, addresses, variables, assignments = (_in_all(parts) for parts in zip(*declarations, strict=True))
    first = declarations[0].addresses
    addresses = tuple(line for line, own in zip(addresses, first, strict=False) if line == own)
    known = cpp.identifiers(" ".join(["TASSIGN", *addresses, *(name for _, name in variables)]))
    if len(declarations) > 1:  # this leaves out views, which must follow their source's TASSIGN
        assignments = tuple(line for line in assignments if cpp.identifiers(line) <= known)
    return Declarations(aliases, addresses, variables, assignments)


def _in_all(lines: Sequence[Sequence[_Line]]) -> tuple[_Line, ...]:
    return tuple(line for line in lines[0] if all(line in others for others in lines))


def without(own: Declarations, outer: Declarations) -> Declarations:
    return Declarations._make(
        tuple(line for line in lines if line not in declared) for lines, declared in zip(own, outer, strict=True)
    )
