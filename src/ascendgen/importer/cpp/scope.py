"""Turns C++ expressions and types into terms, by looking up macros, constants, enumerators and aliases."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from ascendgen.base.cann import FORMATS, KERNEL_TYPES
from ascendgen.base.dtypes import DTYPES
from ascendgen.importer.cpp import syntax
from ascendgen.importer.cpp.preprocess import Macros, Unit, expand
from ascendgen.importer.cpp.syntax import children, field, text
from ascendgen.importer.cpp.terms import ARITHMETIC, KEY, UNKNOWN, Constant, Operation, Term, Variable

DTYPE_NUMBERS = {f"DT_{dtype.cann}": dtype.number for dtype in DTYPES.values()}
FORMAT_NUMBERS = {f"FORMAT_{name}": number for name, number in FORMATS.items()}
# asc-devkit, include/utils/tiling/template_argument.h
KEY_MACROS = {
    **{f"ASCENDC_TPL_{name}": number for name, number in KERNEL_TYPES.items()},
    **{f"ASCENDC_TPL_{bits}_BW": bits for bits in (1, 2, 4, 8)},
    **{f"ASCENDC_TPL_UI_{mode}": number for number, mode in enumerate(("RANGE", "LIST", "MIX"))},
}
_NUMBERS = DTYPE_NUMBERS | FORMAT_NUMBERS
_BUILT_IN: dict[str, Term] = {
    **{name: Constant(number) for name, number in (_NUMBERS | KEY_MACROS).items()},
    **{f"C_{name}": Constant(number) for name, number in _NUMBERS.items()},
    **{dtype.ctype: Constant(dtype) for dtype in DTYPES.values()},
    "int": Constant(DTYPES["int32"]),
    "float16_t": Constant(DTYPES["float16"]),
    KEY.name: KEY,
}
_SAME_TYPE = ("is_same", "is_same_v", "IsSameType", "IsSame", "IsSameV")
_CONDITIONAL = ("conditional", "conditional_t", "Conditional")
_WIDE_INTEGERS = ("int", "int32_t", "uint32_t", "int64_t", "uint64_t", "size_t")
_NAMES = ("identifier", "type_identifier", "primitive_type", "qualified_identifier")
_WRAPPERS = ("parenthesized_expression", "condition_clause", "dependent_type", "initializer_list")
_MAX_DEPTH = 40


class _Declared(NamedTuple):
    """`name` is `value + offset`, where no value is 0."""

    name: str
    qualifier: tuple[str, ...]
    value: Node | None
    offset: int = 0


def _declared_by(node: Node, qualifier: tuple[str, ...] = ()) -> Iterator[_Declared]:
    if node.type == "alias_declaration":
        yield _Declared(text(field(node, "name")), qualifier, field(node, "type"))
    elif node.type == "type_definition":
        yield _Declared(text(field(node, "declarator")), qualifier, field(node, "type"))
    elif node.type == "enum_specifier":
        value, offset = None, 0
        for item in children(field(node, "body")):
            value, offset = (field(item, "value"), 0) if field(item, "value") else (value, offset)
            yield _Declared(text(field(item, "name")), (*qualifier, text(field(node, "name"))), value, offset)
            offset += 1
    elif node.type == "declaration" and any(text(child) in ("const", "constexpr") for child in node.named_children):
        for declarator in node.children_by_field_name("declarator"):
            if declarator.type == "init_declarator":
                yield _Declared(text(field(declarator, "declarator")), qualifier, field(declarator, "value"))


@lru_cache(maxsize=256)
def _file_constants(code: str) -> dict[str, list[_Declared]]:
    found: dict[str, list[_Declared]] = {}
    for namespace, node in syntax.declarations(syntax.parse(code)):
        for declared in _declared_by(node, namespace):
            found.setdefault(declared.name, []).append(declared)
    return found


class Scope:
    """The names that are visible at one place of a translation unit. A scope never changes."""

    def __init__(self, unit: Unit, macros: Macros, names: Mapping[str, Term] | None = None) -> None:
        self._unit = unit
        self._macros = macros
        self._names = names or {}

    def with_names(self, names: Mapping[str, Term]) -> Scope:
        return Scope(self._unit, self._macros, {**self._names, **names})

    def after(self, statement: Node) -> Scope:
        """The scope once a statement has declared its names."""
        scope = self
        if statement.type == "declaration":
            declarators = statement.children_by_field_name("declarator")
            scope = self.with_names({text(syntax.declared_name(node)): UNKNOWN for node in declarators})
        for declared in _declared_by(statement):
            scope = scope.with_names({declared.name: scope._value(declared, 0)})
        return scope

    def read_code(self, code: str, depth: int = 0) -> Term:
        """`code` may still hold macros."""
        code = expand(code, self._macros).strip()
        return self.read(syntax.parse_expression(code), depth) if not code.isidentifier() else self._name(code, depth)

    def read(self, node: Node | None, depth: int = 0) -> Term:
        if node is None or depth > _MAX_DEPTH:
            return UNKNOWN

        def operation(name: str, *operands: Node | None) -> Term:
            return Operation(name, tuple(self.read(operand, depth) for operand in operands))

        kind, symbol = node.type, text(field(node, "operator"))
        if kind == "number_literal":
            number = syntax.integer(text(node))
            return UNKNOWN if number is None else Constant(number)
        if kind in ("true", "false"):
            return Constant(int(kind == "true"))
        if kind in (*_WRAPPERS, "type_descriptor"):
            inner = [child for child in node.named_children if child.type != "type_qualifier"]
            return self.read(inner[0], depth) if len(inner) == 1 else UNKNOWN
        if kind == "binary_expression" and symbol in (*ARITHMETIC, "&&", "||", "and", "or"):
            return operation({"and": "&&", "or": "||"}.get(symbol, symbol), field(node, "left"), field(node, "right"))
        if kind == "unary_expression" and symbol in ("!", "not"):
            return operation("!", field(node, "argument"))
        if kind == "unary_expression" and symbol == "-":
            return Operation("-", (Constant(0), self.read(field(node, "argument"), depth)))
        if kind == "conditional_expression":
            return operation("?:", field(node, "condition"), field(node, "consequence"), field(node, "alternative"))
        if kind == "sizeof_expression":
            return operation("sizeof", field(node, "type") or field(node, "value"))
        if kind == "cast_expression":
            return self._cast(text(field(node, "type")), field(node, "value"), depth)
        if kind == "call_expression":
            return self._call(node, depth)
        if template := self._template(node):
            name, arguments = syntax.last_name(template), syntax.template_arguments(template)
            if name in _SAME_TYPE and len(arguments) == 2:
                return operation("is_same", *arguments)
            return operation("?:", *arguments) if name in _CONDITIONAL and len(arguments) == 3 else UNKNOWN
        return self._name(text(node), depth) if kind in _NAMES else UNKNOWN

    @staticmethod
    def _template(node: Node) -> Node | None:
        """The `A<B>` of `ns::A<B>` and of `ns::A<B>::value`."""
        while node.type == "qualified_identifier" and (name := field(node, "name")):
            scope = field(node, "scope")
            if scope is not None and scope.type == "template_type":
                return scope if text(name) in ("value", "type") else None
            node = name
        return node if node.type in ("template_type", "template_function") else None

    def _call(self, node: Node, depth: int) -> Term:
        function, arguments = field(node, "function"), children(field(node, "arguments"))
        name = syntax.last_name(function)
        if name in ("TILING_KEY_IS", "TILING_KEY_LIST"):
            return Operation("||", tuple(Operation("==", (KEY, self.read(key, depth))) for key in arguments))
        if name in ("likely", "unlikely") and arguments:
            return self.read(arguments[0], depth)
        if name in _SAME_TYPE and not arguments:
            return self.read(function, depth)
        if len(arguments) != 1:
            return UNKNOWN
        target = syntax.template_arguments(function) if name == "static_cast" else [function]
        return self._cast(text(target[0]), arguments[0], depth, is_cast=name == "static_cast") if target else UNKNOWN

    def _cast(self, target: str, value: Node | None, depth: int, *, is_cast: bool = True) -> Term:
        """A cast to an enum or a wide integer keeps the value."""
        term = self.read(value, depth)
        if target == "bool":
            return Operation("!=", (term, Constant(0)))
        if target in ("uint8_t", "uint16_t"):
            return Operation("&", (term, Constant(0xFF if target == "uint8_t" else 0xFFFF)))
        if target in ("int8_t", "int16_t"):
            return term if isinstance(term, Constant) and term.value in range(128) else UNKNOWN
        return term if target in _WIDE_INTEGERS or (is_cast and target not in _BUILT_IN) else UNKNOWN

    def _name(self, spelled: str, depth: int) -> Term:
        *qualifier, name = (part.strip() for part in spelled.split("::"))
        if not qualifier and name in self._macros and self._macros[name].file:
            expanded = expand(name, self._macros)
            if expanded.strip() != name:
                return self.read_code(expanded, depth + 1)
        if not qualifier and name in self._names:
            return self._names[name]
        if name in _BUILT_IN:
            return _BUILT_IN[name]
        if name.startswith("ORIG_DTYPE_"):
            return Operation("dtype_number", (Variable(name.removeprefix("ORIG_")),))
        found = {self.outermost()._value(declared, depth + 1) for declared in self._declarations(name, qualifier)}
        if not found and name.startswith(("DTYPE_", "FORMAT_")):
            return Variable(name)
        return found.pop() if len(found) == 1 else UNKNOWN

    def outermost(self) -> Scope:
        return Scope(self._unit, self._macros)

    def _declarations(self, name: str, qualifier: list[str]) -> Iterator[_Declared]:
        for file in self._unit.chunks:
            if name in file.words:
                for declared in _file_constants(self._unit.active_code(file)).get(name, ()):
                    if all(part in declared.qualifier for part in qualifier if part):
                        yield declared

    def _value(self, declared: _Declared, depth: int) -> Term:
        value = Constant(0) if declared.value is None else self.read(declared.value, depth)
        if isinstance(value, Constant) and isinstance(value.value, int):
            return Constant(value.value + declared.offset)
        return Operation("+", (value, Constant(declared.offset))) if declared.offset else value
