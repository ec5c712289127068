"""Reads an `ASCENDC_TPL` key header as the vendor's kernel side does, and reports the traps in it.

The kernel side (asc-devkit, `template_tiling.py`) takes each run of digits in the preprocessed text for a value,
while the host compiles the same text as C++. Where the two disagree, the keys are the kernel side's.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product
from math import prod
from typing import NamedTuple

from ascendgen.base.cann import KERNEL_TYPES
from ascendgen.base.dtypes import DTYPES
from ascendgen.base.errors import Finding, Position
from ascendgen.importer.cpp.files import SourceFile
from ascendgen.importer.cpp.macro_calls import Argument, MacroCall, macro_calls
from ascendgen.importer.cpp.preprocess import Unit, expand
from ascendgen.importer.cpp.scope import DTYPE_NUMBERS, FORMAT_NUMBERS, KEY_MACROS, Scope
from ascendgen.importer.cpp.terms import evaluate
from ascendgen.importer.definition import Unreadable
from ascendgen.spec.model import Group, Param, ParamKind, Value
from ascendgen.variants.keys import KEY_BITS, MAX_KEYS, Binding, Variant, key_fields, stores_position

DECLARATION, SELECTION = "ASCENDC_TPL_ARGS_DECL", "ASCENDC_TPL_SEL"
_PREFIX = "ASCENDC_TPL_"
_KINDS: dict[str, ParamKind] = {
    "UINT": "uint",
    "BOOL": "bool",
    "DATATYPE": "datatype",
    "DTYPE": "dtype",
    "FORMAT": "format",
    "KERNEL_TYPE": "kernel_type",
    "SHARED_KERNEL_TYPE": "kernel_type",
}
_TOOLKIT_MACROS = KEY_MACROS | DTYPE_NUMBERS | FORMAT_NUMBERS
_RANGE, _LIST, _MIX = (KEY_MACROS[f"{_PREFIX}UI_{mode}"] for mode in ("RANGE", "LIST", "MIX"))
_DTYPES_BY_NUMBER = {dtype.number: dtype for dtype in DTYPES.values()}
_KERNEL_TYPES_BY_NUMBER = {number: name for name, number in KERNEL_TYPES.items()}


class KeyHeader(NamedTuple):
    file: SourceFile  # holds the declaration
    selection_file: SourceFile
    params: tuple[Param, ...]
    bindings: dict[str, Binding]
    groups: tuple[Group, ...]
    variants: tuple[Variant, ...]
    findings: tuple[Finding, ...]


def read_key_header(unit: Unit) -> KeyHeader | None:
    """Raises `Unreadable` for a header that the kernel side rejects."""
    declaration, selection = _find(unit, DECLARATION), _find(unit, SELECTION)
    if declaration is None:
        return None
    if selection is None:
        position = declaration[0].position(declaration[1].line)
        raise Unreadable(position, f"no {SELECTION} goes with this declaration", include_hint(unit))
    reader = _Reader(unit)
    reader.declare(*declaration)
    reader.select(*selection)
    params, groups = tuple(reader.params.values()), tuple(reader.groups)
    findings = tuple(dict.fromkeys(reader.findings))
    return KeyHeader(declaration[0], selection[0], params, reader.bindings, groups, _variants(params, groups), findings)


def include_hint(unit: Unit) -> str:
    missing = ", ".join(f"`{name}`" for name in unit.missing[:4])
    return missing and f"these headers were not found: {missing}; pass the folder that holds them with -I"


def _find(unit: Unit, name: str) -> tuple[SourceFile, MacroCall] | None:
    for file in unit.files_using(name):
        for call in macro_calls(unit.expanded_code(file, keep_numbers=True), name):
            return file, call
    return None


def _variants(params: tuple[Param, ...], groups: tuple[Group, ...]) -> tuple[Variant, ...]:
    if sum(prod(map(len, group.values.values())) for group in groups) > MAX_KEYS:
        raise Unreadable(groups[0].position, f"the header selects more than the limit of {MAX_KEYS:,} keys")
    fields = list(key_fields(params))
    variants: dict[int, Variant] = {}
    for group in groups:
        for numbers in product(*(group.values[param.name] for param in params)):
            key = sum(field[number] for field, number in zip(fields, numbers, strict=True))
            if key in variants:
                message = f"key {key} is selected here and on line {variants[key].group.position.line}"
                raise Unreadable(group.position, message, "the build rejects groups that overlap")
            variants[key] = Variant(key, {param.name: n for param, n in zip(params, numbers, strict=True)}, group)
    return tuple(variants.values())


class _Reader:
    def __init__(self, unit: Unit) -> None:
        self.params: dict[str, Param] = {}
        self.bindings: dict[str, Binding] = {}
        self.groups: list[Group] = []
        self.findings: list[Finding] = []
        self._unit = unit

    def _enter(self, file: SourceFile, call: MacroCall) -> None:
        self._file = file
        chunks = [chunk for chunk in self._unit.chunks[file] if file.line_at(chunk.spans[0].start) <= call.line]
        self._macros = chunks[-1].macros

    def _at(self, place: MacroCall | Argument) -> Position:
        return self._file.position(place.line)

    def _calls(self, arguments: list[Argument]) -> Iterator[MacroCall]:
        for argument in arguments:
            calls = list(argument.calls())
            if not calls or not all(call.name.startswith(_PREFIX) and call.arguments for call in calls):
                message = f"`{argument.text.partition('(')[0]}` is not defined, so the keys are unknown"
                raise Unreadable(self._at(argument), message, include_hint(self._unit))
            yield from calls

    def declare(self, file: SourceFile, declaration: MacroCall) -> None:
        self._enter(file, declaration)
        for call in self._calls(declaration.arguments[1:]):
            param = self._field(call, "_DECL")
            if param.name in self.params:
                raise Unreadable(param.position, f"`{param.name}` is declared twice")
            self._check_width(param)
            self.params[param.name] = param
        if (bits := sum(param.bits for param in self.params.values())) > KEY_BITS:
            raise Unreadable(self._at(declaration), f"the fields take {bits} bits, and a key has {KEY_BITS}")
        order = [self.bindings[name].is_output for name in self.bindings if self.params[name].kind == "datatype"]
        if order != sorted(order):
            message = "a dtype bound to an output is declared before one bound to an input, so binaries swap their keys"
            self.findings.append(Finding(self._at(declaration), message, "declare the input's first"))

    @staticmethod
    def _check_width(param: Param) -> None:
        largest = len(param.values) - 1 if stores_position(param) else max(param.numbers)
        if param.bits < 1 or largest.bit_length() > param.bits:
            message = f"the values of `{param.name}` do not fit in its {param.bits} bits"
            raise Unreadable(param.position, message, "widen the field, or declare fewer values")

    def select(self, file: SourceFile, selection: MacroCall) -> None:
        self._enter(file, selection)
        members: list[tuple[MacroCall, list[MacroCall]]] = []
        for call in self._calls(selection.arguments):
            if call.name == f"{_PREFIX}ARGS_SEL":
                members.append((call, list(self._calls(call.arguments))))
                continue
            message = f"{call.name} is outside every {_PREFIX}ARGS_SEL group"
            if not members:
                raise Unreadable(self._at(call), message)
            hint = (
                "the kernel side adds it to the group before, and a debug host build does not: move it into the group"
            )
            self.findings.append(Finding(self._at(call), message, hint))
            members[-1][1].append(call)
        self.groups = [self._group(*member) for member in members]
        untyped = [group for group in self.groups if group.kernel_type is None]
        if 0 < len(untyped) < len(self.groups):
            message = "this group has no kernel type, and others have one"
            self.findings.append(Finding(untyped[0].position, message, "give every group a kernel type, or none"))

    def _group(self, opening: MacroCall, calls: list[MacroCall]) -> Group:
        group, values = Group(position=self._at(opening)), {}
        for call in calls:
            first = call.arguments[0]
            if call.name == f"{_PREFIX}KERNEL_TYPE_SEL":
                numbers = [value.number for value in self._numbers(first)] or [-1]
                group = group._replace(kernel_type=_KERNEL_TYPES_BY_NUMBER.get(numbers[0], first.text))
            elif call.name == f"{_PREFIX}TILING_STRUCT_SEL":
                group = group._replace(tiling_struct=first.text)
            elif call.name == f"{_PREFIX}DETERMINISTIC_SEL":
                group = group._replace(deterministic=expand(first.text, self._macros).strip() in ("1", "true"))
            else:
                selected = self._field(call, "_SEL")
                self._check_selected(selected)
                values[selected.name] = selected.numbers
        for name in self.params.keys() - values.keys():
            raise Unreadable(group.position, f"this group does not select `{name}`", "name every field in every group")
        return group._replace(values=values)

    def _check_selected(self, selected: Param) -> None:
        name, declared = selected.name, self.params.get(selected.name)
        if declared is None or (declared.kind, declared.native) != (selected.kind, selected.native):
            raise Unreadable(selected.position, f"`{name}` is not declared as a field of this kind")
        for value in selected.values:
            if value.number not in declared.numbers:
                raise Unreadable(value.position, f"`{name}` selects {value}, which its declaration does not list")
        if name in self.bindings and len(selected.values) > 1:
            message = f"`{name}` is bound to a tensor, so the binary of `{selected.values[0]}` takes all these keys"
            self.findings.append(Finding(selected.position, message, "select one value of it in each group"))

    def _field(self, call: MacroCall, suffix: str) -> Param:
        kind = _KINDS.get(call.name.removeprefix(_PREFIX).removesuffix(suffix))
        position, name = self._at(call), call.arguments[0].text
        if kind is None:
            raise Unreadable(position, f"{call.name} does not belong here")
        arguments = [argument for argument in call.arguments[1:] if not self._bind(name, argument)]
        native = kind == "format" and any("C_FORMAT_" in expand(item.text, self._macros) for item in arguments)
        read = self._enumerators if native or kind == "datatype" else self._numbers
        values = [value for argument in arguments for value in read(argument)]
        bits = 1 if kind == "bool" else 8
        if kind == "uint":
            bits = values.pop(0).number if values and suffix == "_DECL" else bits
            values = _listed(values, position)
        if kind == "datatype":
            values = [value._replace(name=None, dtype=_DTYPES_BY_NUMBER.get(value.number)) for value in values]
        if not values or len({value.number for value in values}) < len(values):
            message = f"`{name}` has {'a value twice' if values else 'no value that the kernel side can read'}"
            raise Unreadable(position, message, include_hint(self._unit) or "list distinct decimal numbers")
        return Param(name, kind, tuple(values), bits, position=position, native=native)

    def _bind(self, name: str, argument: Argument) -> bool:
        for call in argument.calls():
            if call.name in (f"{_PREFIX}INPUT", f"{_PREFIX}OUTPUT") and call.arguments:
                for place in self._numbers(call.arguments[0]):
                    self.bindings[name] = Binding(call.name.endswith("OUTPUT"), place.number)
                return True
        return False

    def _compiled(self, argument: Argument) -> int | None:
        value = evaluate(Scope(self._unit, self._macros).read_code(argument.text), {})
        return value if isinstance(value, int) else None

    def _enumerators(self, argument: Argument) -> list[Value]:
        number = self._compiled(argument)
        if number is None:
            message = f"`{argument.text}` is no dtype or format, so the kernel side leaves it out"
            self.findings.append(Finding(self._at(argument), message, "use a C_DT_ or C_FORMAT_ name"))
            return []
        return [Value(number, position=self._at(argument))]

    def _numbers(self, argument: Argument) -> list[Value]:
        position, expanded = self._at(argument), expand(argument.text, self._macros).strip()
        if expanded in _TOOLKIT_MACROS:
            return [Value(_TOOLKIT_MACROS[expanded], position=position)]
        scanned, compiled = [int(digits) for digits in re.findall(r"\d+", expanded)], self._compiled(argument)
        if scanned == [compiled]:
            return [Value(scanned[0], argument.text if argument.text in self._macros else None, position=position)]
        if compiled is None and self._unit.missing and self._is_elsewhere(expanded):
            raise Unreadable(
                position, f"`{expanded}` is not defined, so the keys are unknown", include_hint(self._unit)
            )
        seen = f"reads it as {', '.join(map(str, scanned))}" if scanned else "leaves it out"
        meaning = "is not defined" if compiled is None else f"is {compiled} to the host"
        message = f"`{argument.text}` {meaning}, and the kernel side {seen}"
        self.findings.append(Finding(position, message, "write a decimal number, or a #define of one"))
        return [Value(number, position=position) for number in scanned]

    def _is_elsewhere(self, name: str) -> bool:
        """Whether a header that was not found could define `name` for this file."""
        included = {directive.argument.strip('"<>') for directive in self._file.directives}
        return name.isidentifier() and not included.isdisjoint(self._unit.missing)


def _listed(values: list[Value], position: Position) -> list[Value]:
    """The values that a mode and its numbers stand for."""
    mode, rest = (values[0].number, values[1:]) if values else (None, [])
    if mode == _LIST:
        return rest
    end = 1 + 2 * rest[0].number if rest else 1
    if mode not in (_RANGE, _MIX) or len(rest) < end:
        raise Unreadable(position, "expected UI_LIST and values, or UI_RANGE or UI_MIX, a count and that many ranges")
    ranges = [(low.number, high.number + 1) for low, high in zip(rest[1:end:2], rest[2:end:2], strict=True)]
    if sum(high - low for low, high in ranges) > MAX_KEYS:
        raise Unreadable(position, f"the ranges hold more than the limit of {MAX_KEYS:,} values")
    listed = [Value(number, position=position) for low, high in ranges for number in range(low, high)]
    return listed + (rest[end:] if mode == _MIX else [])
