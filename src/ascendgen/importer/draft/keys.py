"""`params`, `select` and the key header's place, from an entry's keys."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from ascendgen.base.cann import FORMATS, KERNEL_TYPES
from ascendgen.importer.cpp.files import Directive, SourceFile, Span
from ascendgen.importer.cpp.macro_calls import macro_calls
from ascendgen.importer.cpp.preprocess import Unit, reachable_words
from ascendgen.importer.draft.document import Document, commented
from ascendgen.importer.draft.excerpts import Excerpts, banner, statement_span
from ascendgen.importer.draft.signature import as_products
from ascendgen.importer.folder import EntryFile
from ascendgen.importer.key_header import DECLARATION, SELECTION, KeyHeader
from ascendgen.spec.model import Group, Param

_SHORTEST_RANGE = 4
_DEFAULT_CTYPES = {"bool": "bool", "datatype": "typename", "key": "uint64_t"}
_KEY_MACRO = "ASCENDC_TPL_"
_TEMPLATE_ARGUMENT_H = "template_argument.h"


def numbers(values: Iterable[int]) -> list[int | str]:
    """In their order, with runs as `LO..HI`."""
    listed: list[int | str] = []
    for _, members in groupby(enumerate(values), key=lambda pair: pair[1] - pair[0]):
        run = [value for _, value in members]
        listed += [f"{run[0]}..{run[-1]}"] if len(run) >= _SHORTEST_RANGE else run
    return listed


def value_names(param: Param) -> dict[int, str]:
    """The names of all of a parameter's values, or of none."""
    names = {value.number: value.name for value in param.values if value.name}
    return names if len(names) == len(param.values) else {}


def without_names(param: Param) -> Param:
    return param._replace(values=tuple(value._replace(name=None) for value in param.values))


def _mentions(param: Param, chosen: Sequence[int]) -> list[Any]:
    names = value_names(param)
    if param.kind == "datatype":
        names = {value.number: str(value.dtype) for value in param.values}
    elif param.native or param.kind == "kernel_type":
        names = {number: name for name, number in (FORMATS if param.native else KERNEL_TYPES).items()}
    return [names.get(number, number) for number in chosen] if names else numbers(chosen)


def param_document(param: Param) -> Document:
    document: Document = {} if param.kind == "uint" else {"kind": param.kind}
    if param.kind == "uint" and param.bits != 8:
        document["bits"] = param.bits
    if param.ctype != _DEFAULT_CTYPES.get(param.kind, "uint32_t"):
        document["ctype"] = param.ctype
    if param.tensor:
        document["tensor"] = param.tensor
    names = {} if param.native or param.kind == "kernel_type" else value_names(param)
    if names and (param.kind in ("bool", "format") or param.numbers != tuple(range(len(names)))):
        document["values"] = {name: number for number, name in names.items()}
    elif not param.of and (names or param.kind != "bool" or len(param.values) == 1):
        document["values"] = _mentions(param, param.numbers)
    return document


def select_document(params: Mapping[str, Param], groups: Sequence[Group]) -> Document:
    """`params` are by their names in the key header."""
    written = []
    for group in groups:
        document: Document = {}
        for name, param in params.items():
            if set(group.values[name]) != set(param.numbers):
                mentions = _mentions(param, group.values[name])
                document[param.name] = mentions if len(mentions) > 1 else mentions[0]
        annotations = {key: getattr(group, key) for key in ("kernel_type", "tiling_struct", "deterministic")}
        written.append(document | {key: value for key, value in annotations.items() if value is not None})
    return {"select": written} if any(written) else {}


def merged_groups(headers: Sequence[KeyHeader], tied: Sequence[str]) -> list[Group]:
    """The groups of every build. The generator writes a group for each dtype of a `tied` parameter by itself."""
    groups = list(headers[0].groups)
    if not tied and all(header.variants == headers[0].variants for header in headers):
        return groups
    names = [param.name for param in headers[0].params]
    rows: dict[Group, list[tuple[int, ...]]] = {}
    for variant in {variant.key: variant for header in headers for variant in header.variants}.values():
        annotations = variant.group._replace(values=(), position=groups[0].position)  # type: ignore[arg-type]
        rows.setdefault(annotations, []).append(tuple(variant.params.values()))
    return [
        group._replace(values=dict(zip(names, product, strict=True)))
        for group, members in rows.items()
        for product in as_products(members)
    ]


def liftable_defines(
    source: SourceFile, unit: Unit, params: Iterable[Param], within: Span
) -> Iterator[tuple[Param, list[Directive]]]:
    """The parameters whose values are all plain, unconditional `#define`s of this file, with those directives."""
    excerpts = Excerpts(source)
    for param in params:
        macros = [(unit.macros.get(name), number) for number, name in value_names(param).items()]
        directives = [
            macro.directive
            for macro, number in macros
            if macro and macro.file is source and macro.directive and macro.body.strip() == str(number)
            if within.holds(macro.directive.span.start)
            if excerpts.stands_alone(Span(within.start, macro.directive.span.start))
        ]
        if directives and len(directives) == len(macros):
            yield param, directives


def inside_guard(source: SourceFile) -> Span:
    return (
        Span(source.guard[1].span.end, source.guard[2].span.start)
        if source.guard
        else Span(banner(source).end, len(source.text))
    )


class OwnHeader(NamedTuple):
    """A key header that the spec can generate."""

    document: Document | str
    named: set[str]  # the parameters whose value names the spec takes over
    written_out: list[str]  # macros of other headers, whose values the spec now lists


def why_borrowed(entry: EntryFile, headers: Sequence[KeyHeader]) -> str | None:
    header, source = headers[0], headers[0].file
    if not source.path.is_relative_to(entry.operator.kernel_folder) or source is entry.source:
        return "it is not a header of this operator"
    if header.selection_file is not source or not all(
        list(macro_calls(source.code, n)) for n in (DECLARATION, SELECTION)
    ):
        return "another file or a macro selects its keys"
    if any(directive.name.startswith("if") for directive in source.directives_in(inside_guard(source))):
        return "it holds `#if` directives"
    if header.findings:
        return f"`audit` finds a fault in it, on line {header.findings[0].position.line}"
    return None


def own_header(entry: EntryFile, header: KeyHeader, unit: Unit) -> OwnHeader:
    """All else that the header holds is kept as its preamble."""
    source, inner = header.file, inside_guard(header.file)
    calls = [statement_span(source, call.span) for call in macro_calls(source.code, f"{DECLARATION}|{SELECTION}")]
    implied = [
        each.span for each in source.directives if each.argument == "once" or _TEMPLATE_ARGUMENT_H in each.argument
    ]
    used = reachable_words(" ".join(source.code[call.start : call.end] for call in calls), unit.macros)
    wrappers = [unit.macros[name] for name in sorted(used & unit.macros.keys()) if _KEY_MACRO in unit.macros[name].body]
    elsewhere = set().union(*(file.words for file in unit.chunks if file is not source))
    own = [
        each.directive.span
        for each in wrappers
        if each.directive and each.file is source and each.name not in elsewhere
    ]
    excerpts = Excerpts(source, [*calls, *implied, *own])
    liftable = list(liftable_defines(source, unit, header.params, inner))
    rest = Excerpts(source, [*excerpts.cuts, *(each.span for _, defines in liftable for each in defines)])
    needed = reachable_words(rest.code(inner), unit.macros)  # the preamble comes before the generated macros
    named = set()
    for param, defines in liftable:
        if needed.isdisjoint(value_names(param).values()):
            named.add(param.name)
            excerpts.cuts += [define.span for define in defines]
    path = source.path.relative_to(entry.operator.kernel_folder).as_posix()
    remarks = [line for call in (*own, *calls) for line in Excerpts(source).comments(call)]
    extras = commented(remarks) | excerpts.entry("preamble", inner)
    return OwnHeader(
        {"path": path, **extras} if extras else path, named, [each.name for each in wrappers if each.file is not source]
    )


def borrowed_path(entry: EntryFile, header: KeyHeader, unit: Unit) -> str:
    """Below `op_kernel/`. A header from elsewhere is reached as the entry reaches it."""
    if header.file.path.is_relative_to(entry.operator.kernel_folder):
        return header.file.path.relative_to(entry.operator.kernel_folder).as_posix()
    return posixpath.normpath(posixpath.join(posixpath.dirname(entry.relative_path), unit.reached_by[header.file]))
