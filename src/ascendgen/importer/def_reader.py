"""Reads an `OpDef` class by running its constructor.

Definitions build their dtype lists with variables, helpers, loops, maps and classes, so their text is not enough.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

from tree_sitter import Node

from ascendgen.base.errors import Position
from ascendgen.importer.cpp import syntax
from ascendgen.importer.cpp.files import OPENING, Files, SourceFile, words
from ascendgen.importer.cpp.interpreter import Closure, Interpreter, Stuck, copied
from ascendgen.importer.cpp.preprocess import Unit
from ascendgen.importer.cpp.syntax import Function, children, field, last_name, text
from ascendgen.importer.definition import Config, Definition, Member, Unreadable

_MEMBERS = {"Input": "inputs", "Output": "outputs", "Attr": "attrs"}
_INERT = ("using_declaration", "alias_declaration", "enum_specifier", "identifier", "namespace_identifier")


def read_definitions(files: Files, source: SourceFile) -> list[Definition]:
    unit = Unit(files, source, {})
    root = syntax.parse(unit.expanded_code(unit.main))
    found = []
    for _, node in syntax.declarations(root):
        bases = [
            last_name(base) for child in children(node) if child.type == "base_class_clause" for base in children(child)
        ]
        if "OpDef" in bases:
            reader = _Reader(unit, node)
            found.append(reader.read())
            found[-1].other_code = next(reader.other_code(root), None)
    if not found and "OP_ADD" in unit.main.words:
        hint = f"pass the folder that holds `{unit.missing[0]}` with -I" if unit.missing else ""
        raise Unreadable(unit.main.position(), "found no class that derives from OpDef", hint)
    return found


class _Reader(Interpreter):
    def __init__(self, unit: Unit, op_class: Node) -> None:
        op = text(field(op_class, "name"))
        self._definition = Definition(op, unit.main.path, unit.main.position(syntax.line(op_class)))
        self._class = op_class
        super().__init__(unit, op_class, self._definition.common)

    def read(self) -> Definition:
        definition = self._definition
        try:
            self.run(self.lookup(definition.op), [definition.op], self._class)
        except Stuck as stuck:
            message = "cannot work out what this does to the operator's definition"
            raise Unreadable(stuck.position, message, "write the dtypes and formats as plain lists") from stuck
        if not definition.socs:
            raise Unreadable(definition.position, f"`{definition.op}` configures no chip", "call `AICore().AddConfig`")
        definition.adopt_tensors()
        return definition

    def other_code(self, root: Node) -> Iterator[Position]:
        """What the file does besides defining the operator, and would lose if it were generated."""
        source = self.unit.main
        for directive in source.directives:
            if directive.name in OPENING and directive not in source.guard:
                yield source.position_at(directive.span.start)
        for _, node in syntax.declarations(root):
            spelled = text(node)
            if node == self._class or node.type in _INERT or "".join(spelled.split()) in (";", self._registration):
                continue
            if node.type == "function_definition" and (function := Function.of(node)):
                is_idle = not words(spelled.partition("(")[0]).isdisjoint(("static", "inline"))
                if is_idle or self.has_used(function.name):
                    continue
            elif node.type == "declaration":
                names = [text(syntax.declared_name(each)) for each in node.children_by_field_name("declarator")]
                if "(" not in spelled or all(map(self.has_used, names)):
                    continue
            elif node.type in ("class_specifier", "struct_specifier") and self.has_used(text(field(node, "name"))):
                continue
            yield source.position(syntax.line(node))

    @property
    def _registration(self) -> str:
        return f"OP_ADD({self._definition.op});"

    def construct(self, kind: str, arguments: list[Any]) -> Any:
        if kind != "OpAICoreConfig":
            return super().construct(kind, arguments)
        return copy.copy(arguments[0]) if arguments and isinstance(arguments[0], Config) else Config(bool(arguments))

    def call_unknown(self, name: str, arguments: list[Any], node: Node) -> Any:
        if name == "OpAICoreConfig":
            return self.construct(name, arguments)
        if name in (*_MEMBERS, "AICore"):
            return self._configure(self.this, name, arguments, node)
        return super().call_unknown(name, arguments, node)

    def call_method(self, target: Any, name: str, arguments: list[Any], node: Node) -> Any:
        if isinstance(target, Member):
            target.options[name] = [copied(argument) for argument in arguments]
            return target
        if isinstance(target, Config):
            return self._configure(target, name, arguments, node)
        return super().call_method(target, name, arguments, node)

    def _configure(self, config: Config, name: str, arguments: list[Any], node: Node) -> Any:
        if name in _MEMBERS:
            member = Member(arguments[0], self.position(node))
            return getattr(config, _MEMBERS[name]).setdefault(member.name, member)
        if name == "AddConfig":
            given = arguments[1] if len(arguments) > 1 else Config(has_toolkit_flags=True)
            if not isinstance(given, Config):
                raise Stuck(self.position(node))
            self._definition.socs[arguments[0]] = copy.copy(given)
        elif name == "ExtendCfgInfo":
            config.options[arguments[0]] = arguments[1]
        elif config is self.this and isinstance(helper := self.lookup(name), Closure):
            return self.invoke(helper, arguments, node)
        elif name != "AICore":
            config.options[name] = next(iter(arguments), True)
        return config
