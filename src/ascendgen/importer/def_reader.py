"""Reads an `OpDef` class by running its constructor on a small interpreter.

Definitions build their dtype lists with variables, helper functions and loops, so matching their text is not enough.
"""

from __future__ import annotations

import copy
import json
from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from tree_sitter import Node

from ascendgen.importer.cpp import syntax
from ascendgen.importer.cpp.files import Files, SourceFile
from ascendgen.importer.cpp.preprocess import Unit
from ascendgen.importer.cpp.syntax import Function, children, field, last_name, text
from ascendgen.importer.cpp.terms import ARITHMETIC
from ascendgen.importer.definition import Config, Definition, Member, Unreadable

Names = ChainMap[str, Any]
_MAX_STEPS = 200_000
_SEQUENCES = ("vector", "array", "initializer_list")
_MEMBERS = {"Input": "inputs", "Output": "outputs", "Attr": "attrs"}


class Symbol(str):
    """A name that we did not resolve, such as `DT_FLOAT` or `REQUIRED`, without its namespace."""


class _Closure(NamedTuple):
    parameters: list[str]
    body: Node | None
    names: Names
    file: SourceFile


class _Return(Exception):
    """Carries a function's result."""


class _Break(Exception):
    """Leaves a loop or a `switch`."""


def read_definitions(files: Files, source: SourceFile) -> list[Definition]:
    unit = Unit(files, source, {})
    root = syntax.parse(unit.expanded_code(unit.main))
    found = []
    for _, node in syntax.declarations(root):
        bases = [
            last_name(base) for child in children(node) if child.type == "base_class_clause" for base in children(child)
        ]
        if "OpDef" in bases:
            found.append(_Interpreter(unit, node).definition)
    if not found and "OP_ADD" in unit.main.words:
        hint = f"pass the folder that holds `{unit.missing[0]}` with -I" if unit.missing else ""
        raise Unreadable(unit.main.position(), "found no class that derives from OpDef", hint)
    return found


class _Interpreter:
    def __init__(self, unit: Unit, op_class: Node) -> None:
        self._unit = unit
        self._file = unit.main
        self._steps = 0
        self._globals: dict[str, Any] = {}
        self._members = children(field(op_class, "body"))
        op = text(field(op_class, "name"))
        self.definition = Definition(op, unit.main.path, unit.main.position(syntax.line(op_class)))
        constructor = self._global(op)
        try:
            self._invoke(constructor, [op], op_class)
        except (TypeError, ValueError, IndexError, ZeroDivisionError, RecursionError, _Break) as error:
            raise self._refuse(self._statement) from error
        if not self.definition.socs:
            raise Unreadable(self.definition.position, f"`{op}` configures no chip", "call `AICore().AddConfig`")
        self.definition.adopt_tensors()

    def _refuse(self, node: Node) -> Unreadable:
        message = "cannot work out what this does to the operator's definition"
        return Unreadable(
            self._file.position(syntax.line(node)), message, "write the dtypes and formats as plain lists"
        )

    def _candidates(self, name: str) -> Iterator[tuple[SourceFile, Node]]:
        yield from ((self._unit.main, member) for member in self._members)
        for file in self._unit.chunks:
            if file is self._unit.main or name in file.words:
                yield from (
                    (file, node) for _, node in syntax.declarations(syntax.parse(self._unit.expanded_code(file)))
                )

    def _global(self, name: str) -> Any:
        if name not in self._globals:
            self._globals[name] = Symbol(name)
            for file, node in self._candidates(name):
                node = node.named_children[-1] if node.type == "template_declaration" else node
                if node.type == "function_definition" and (function := Function.of(node)) and function.name == name:
                    parameters = [parameter.name for parameter in function.parameters]
                    self._globals[name] = _Closure(parameters, function.body, ChainMap(), file)
                elif node.type in ("declaration", "field_declaration"):
                    for declarator in node.children_by_field_name("declarator"):
                        if declarator.type != "function_declarator" and text(syntax.declared_name(declarator)) == name:
                            self._globals[name] = self._initial_value(node, declarator, ChainMap())
        return self._globals[name]

    def _invoke(self, function: Any, arguments: list[Any], node: Node) -> Any:
        if not isinstance(function, _Closure):
            raise self._refuse(node)
        caller, self._file = self._file, function.file
        try:
            self._run(function.body, function.names.new_child(dict(zip(function.parameters, arguments, strict=False))))
        except _Return as result:
            return result.args[0]
        finally:
            self._file = caller
        return None

    def _run(self, node: Node | None, names: Names) -> None:
        if node is None:
            return
        self._statement = node
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise self._refuse(node)
        if node.type in ("compound_statement", "else_clause"):
            inner = names.new_child()
            for statement in node.named_children:
                self._run(statement, inner)
        elif node.type == "declaration":
            for declarator in node.children_by_field_name("declarator"):
                names[text(syntax.declared_name(declarator))] = self._initial_value(node, declarator, names)
        elif node.type == "return_statement":
            raise _Return(self._value(next(iter(node.named_children), None), names))
        elif node.type == "break_statement":
            raise _Break
        elif node.type == "if_statement":
            self._run(field(node, "consequence" if self._holds(node, names) else "alternative"), names)
        elif node.type in ("for_statement", "for_range_loop", "switch_statement"):
            with suppress(_Break):
                self._run_breakable(node, names.new_child())
        elif node.type == "expression_statement":
            self._value(next(iter(node.named_children), None), names)
        elif node.type not in ("using_declaration", "alias_declaration", "static_assert_declaration"):
            raise self._refuse(node)

    def _run_breakable(self, node: Node, names: Names) -> None:
        body = field(node, "body")
        if node.type == "for_range_loop":
            for item in self._value(field(node, "right"), names):
                self._run(body, names.new_child({text(syntax.declared_name(field(node, "declarator"))): item}))
        elif node.type == "for_statement":
            self._run(field(node, "initializer"), names)
            while self._holds(node, names):
                self._run(body, names)
                self._value(field(node, "update"), names)
        else:
            cases = children(body)
            labels = [self._value(field(case, "value"), names) for case in cases]
            chosen = self._value(field(node, "condition"), names)
            start = next((labels.index(label) for label in (chosen, None) if label in labels), len(cases))
            for case in cases[start:]:
                for statement in case.named_children[field(case, "value") is not None :]:
                    self._run(statement, names)

    def _holds(self, node: Node, names: Names) -> bool:
        value = self._value(field(node, "condition"), names)
        if not isinstance(value, int):
            raise self._refuse(node)
        return bool(value)

    def _initial_value(self, declaration: Node, declarator: Node, names: Names) -> Any:
        value = field(declarator, "value") or field(declarator, "parameters") or field(declaration, "default_value")
        kind = last_name(field(declaration, "type"))
        if kind == "array" and not children(value):
            return [None] * self._value(syntax.template_arguments(field(declaration, "type"))[-1], names)
        if value is None or value.type in ("argument_list", "parameter_list"):
            return self._construct(kind, [self._value(argument, names) for argument in children(value)])
        result = self._value(value, names)
        if kind == "vector" and isinstance(result, list) and [type(item) for item in result] == [int, Symbol]:
            return self._construct(kind, result)  # a count is no enumerator, so the braces call the constructor
        return result if "&" in text(field(declarator, "declarator")) else _copied(result)

    @staticmethod
    def _construct(kind: str, arguments: list[Any]) -> Any:
        if kind == "OpAICoreConfig":
            return Config()
        if kind in _SEQUENCES and len(arguments) != 1:
            first, second = arguments or ([], None)
            return list(first) if isinstance(first, list) else [second] * first  # two iterators, or a count and a value
        return _copied(arguments[0]) if len(arguments) == 1 else Symbol(kind)

    def _value(self, node: Node | None, names: Names) -> Any:
        if node is None:
            return None
        kind = node.type
        if kind == "number_literal":
            number = syntax.integer(text(node))
            return float(text(node).rstrip("fFlL")) if number is None else number
        if kind in ("true", "false", "string_literal"):
            return json.loads(text(node))
        if kind == "this":
            return self.definition.common
        if kind in ("identifier", "qualified_identifier", "type_identifier", "template_function"):
            name = last_name(node)
            if name in names:
                return names[name]
            return Symbol(name) if text(node).startswith("ge::") else self._global(name)
        if kind == "initializer_list":
            items = [self._value(item, names) for item in node.named_children]
            return items[0] if len(items) == 1 and isinstance(items[0], list) else items  # `{list}` is a copy
        if kind == "lambda_expression":
            parameters = children(field(field(node, "declarator"), "parameters"))
            return _Closure(
                [syntax.Parameter.of(item).name for item in parameters], field(node, "body"), names, self._file
            )
        if kind == "conditional_expression":
            return self._value(field(node, "consequence" if self._holds(node, names) else "alternative"), names)
        if kind == "subscript_expression":
            return self._value(field(node, "argument"), names)[self._value(field(node, "indices"), names)]
        if kind == "call_expression":
            return self._call(node, names)
        if field(node, "operator") is not None and kind not in ("field_expression", "pointer_expression"):
            return self._operate(node, names)
        if (
            kind.endswith(("_expression", "_clause", "_list", "_declaration", "_descriptor"))
            and kind != "field_expression"
        ):
            return self._value(node.named_children[-1], names)  # brackets, casts and `*this`
        raise self._refuse(node)

    def _operate(self, node: Node, names: Names) -> Any:
        symbol, target = text(field(node, "operator")), field(node, "left") or field(node, "argument")
        left, right = self._value(target, names), self._value(field(node, "right"), names)
        if symbol == "=" and target is not None and target.type == "subscript_expression":
            self._value(field(target, "argument"), names)[self._value(field(target, "indices"), names)] = right
            return right
        if symbol in ("=", "++"):
            owner = next((scope for scope in names.maps if text(target) in scope), None)
            if owner is None:
                raise self._refuse(node)
            owner[text(target)] = _copied(right) if symbol == "=" else left + 1
            return left
        if symbol in ("&&", "||"):
            return (left and right) if symbol == "&&" else (left or right)
        if symbol not in ("==", "!=") and (isinstance(left, str) or isinstance(right, str)):
            return Symbol(text(node))
        if node.type == "unary_expression":
            return {"-": -left, "!": not left}.get(symbol, left)
        if symbol == "/" and float in (type(left), type(right)):
            return left / right
        if symbol not in ARITHMETIC:
            raise self._refuse(node)
        return ARITHMETIC[symbol](left, right)

    def _call(self, node: Node, names: Names) -> Any:
        function = field(node, "function")
        name = last_name(function)
        arguments = [self._value(argument, names) for argument in children(field(node, "arguments"))]
        if function is not None and function.type == "field_expression":
            return self._method(self._value(field(function, "argument"), names), name, arguments, node)
        if name == "get":
            return arguments[0][self._value(syntax.template_arguments(function)[0], names)]
        if name == "for_each":
            return [self._invoke(arguments[-1], [item], node) for item in arguments[0]]
        if name in (*_SEQUENCES, "OpAICoreConfig", "static_cast", "string") or name.endswith("_t"):
            return self._construct(name, arguments)
        if isinstance(callee := self._value(function, names), _Closure):
            return self._invoke(callee, arguments, node)
        if name in (*_MEMBERS, "AICore"):
            return self._method(self.definition.common, name, arguments, node)
        if node.parent is not None and node.parent.type == "expression_statement":
            raise self._refuse(node)
        return Symbol(text(node))

    def _method(self, target: Any, name: str, arguments: list[Any], node: Node) -> Any:
        if isinstance(target, Member):
            target.options[name] = [_copied(argument) for argument in arguments]
        elif isinstance(target, Config):
            return self._configure(target, name, arguments, node)
        elif isinstance(target, list) and name in ("push_back", "emplace_back"):
            target.append(arguments[0])
        elif isinstance(target, list) and name == "size":
            return len(target)
        elif name not in ("begin", "cbegin", "end", "cend", "reserve", "c_str"):
            raise self._refuse(node)
        return target

    def _configure(self, config: Config, name: str, arguments: list[Any], node: Node) -> Any:
        if name in _MEMBERS:
            member = Member(arguments[0], self._file.position(syntax.line(node)))
            return getattr(config, _MEMBERS[name]).setdefault(member.name, member)
        if name == "AddConfig":
            given = arguments[1] if len(arguments) > 1 else Config()
            if not isinstance(given, Config):
                raise self._refuse(node)
            self.definition.socs[arguments[0]] = _copied(given)
        elif name == "ExtendCfgInfo":
            config.options[arguments[0]] = arguments[1]
        elif config is self.definition.common and isinstance(helper := self._global(name), _Closure):
            return self._invoke(helper, arguments, node)
        elif name != "AICore":
            config.options[name] = next(iter(arguments), True)
        return config


def _copied(value: Any) -> Any:
    """C++ copies lists and configurations where Python would share them."""
    return copy.deepcopy(value) if isinstance(value, Config) else copy.copy(value) if isinstance(value, list) else value
