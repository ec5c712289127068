"""Runs the little C++ that builds lists: variables, loops, functions, vectors, maps and plain classes.

Vectors and pairs are lists, and maps are dicts. A subclass adds the library that the code calls.
"""

from __future__ import annotations

import copy
import json
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from tree_sitter import Node

from ascendgen.base.errors import Position
from ascendgen.importer.cpp import syntax
from ascendgen.importer.cpp.files import SourceFile
from ascendgen.importer.cpp.preprocess import Unit
from ascendgen.importer.cpp.syntax import Function, children, field, last_name, text
from ascendgen.importer.cpp.terms import ARITHMETIC

Names = ChainMap[str, Any]
_MAX_STEPS = 200_000  # also the most items that one step may make
_SEQUENCES = ("vector", "array", "initializer_list")
_MAPS = ("map", "unordered_map")
_LIMITS = {
    "<size_t>::max": 2**64 - 1,
    "<int64_t>::max": 2**63 - 1,
    "<int64_t>::min": -(2**63),
    "<int32_t>::max": 2**31 - 1,
    "<float>::max": (2 - 2**-23) * 2.0**127,
    "<float>::epsilon": 2.0**-23,
    "<float>::infinity": float("inf"),
}


class Symbol(str):
    """A name that we did not resolve, such as `DT_FLOAT` or `REQUIRED`, without its namespace."""


class Stuck(Exception):
    """The code here is more than can be run."""

    def __init__(self, position: Position) -> None:
        super().__init__(position)
        self.position = position


class Closure(NamedTuple):
    parameters: list[Node]
    body: Node | None
    names: Names
    file: SourceFile


class _Class(NamedTuple):
    node: Node
    file: SourceFile


class _Object(dict[str, Any]):
    """The fields and methods of an instance of a `_Class`."""


class _Iterator(NamedTuple):
    items: list[Any]
    offset: int


class _Return(Exception):
    """Carries a function's result."""


class _Break(Exception):
    """Leaves a loop or a `switch`."""


def _counted(count: int, value: Any) -> list[Any]:
    if count > _MAX_STEPS:
        raise ValueError(count)
    return [value] * count


def _fill(first: _Iterator, count: int, value: Any) -> None:
    first.items[first.offset : first.offset + count] = _counted(count, value)


def _resize(items: list[Any], size: int, value: Any = 0) -> None:
    items[:] = (items + _counted(size, value))[:size]


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "move": lambda value: value,
    "strcmp": lambda left, right: (left > right) - (left < right),
    "fill_n": _fill,
}
_METHODS: dict[str, Callable[..., Any]] = {
    "push_back": list.append,
    "emplace_back": list.append,
    "resize": _resize,
    "size": len,
    "empty": lambda items: not items,
    "at": lambda items, key: items[key],
    "count": lambda items, key: int(key in dict(items)),
    "find": lambda items, key: [key, items[key]] if key in dict(items) else None,
    **dict.fromkeys(("begin", "cbegin"), lambda items: _Iterator(items, 0)),
    **dict.fromkeys(("end", "cend"), lambda items: None if isinstance(items, dict) else _Iterator(items, len(items))),
    **dict.fromkeys(("reserve", "c_str"), lambda target, *_: target),
}


class Interpreter:
    """Runs the methods of the class `owner`, whose instance is `this`."""

    def __init__(self, unit: Unit, owner: Node, this: Any) -> None:
        self.unit = unit
        self.this = this
        self._owner = self._statement = owner
        self._file = self._statement_file = unit.main
        self._steps = 0
        self._globals: dict[str, Any] = {}

    def position(self, node: Node) -> Position:
        return self._file.position(syntax.line(node))

    def run(self, function: Any, arguments: list[Any], node: Node) -> Any:
        """Raises Stuck."""
        try:
            return self.invoke(function, arguments, node)
        except (TypeError, ValueError, LookupError, AttributeError, ZeroDivisionError, RecursionError, _Break) as error:
            raise Stuck(self._statement_file.position(syntax.line(self._statement))) from error

    def has_used(self, name: str) -> bool:
        return name in self._globals

    def lookup(self, name: str) -> Any:
        if name not in self._globals:
            self._globals[name] = Symbol(name)
            for file, node in self._candidates(name):
                self._globals |= self._declared(node, file, ChainMap(), name)
        return self._globals[name]

    def _candidates(self, name: str) -> Iterator[tuple[SourceFile, Node]]:
        yield from ((self.unit.main, member) for member in children(field(self._owner, "body")))
        for file in self.unit.chunks:
            if file is self.unit.main or name in file.words:
                declarations = syntax.declarations(syntax.parse(self.unit.expanded_code(file)))
                yield from ((file, node) for _, node in declarations if text(node) != text(self._owner))

    def _declared(self, node: Node, file: SourceFile, names: Names, only: str | None = None) -> dict[str, Any]:
        """What a declaration in a namespace or a class declares."""
        node = node.named_children[-1] if node.type == "template_declaration" else node
        if node.type == "function_definition" and (function := Function.of(node)) and only in (None, function.name):
            signature = next(syntax.descendants(node, "parameter_list"))
            return {function.name: Closure(children(signature), function.body, names, file)}
        if node.type in ("class_specifier", "struct_specifier") and text(field(node, "name")) == only:
            return {only: _Class(node, file)}
        declarators = node.children_by_field_name("declarator") if node.type.endswith("declaration") else []
        return {
            name: self._initial_value(node, declarator, names)
            for declarator in declarators
            if declarator.type != "function_declarator"
            if only in (None, name := text(syntax.declared_name(declarator)))
        }

    def invoke(self, function: Any, arguments: list[Any], node: Node) -> Any:
        if not isinstance(function, Closure):
            raise Stuck(self.position(node))
        caller, self._file = self._file, function.file
        names = function.names.new_child()
        try:
            for place, parameter in enumerate(function.parameters):
                default = field(parameter, "default_value")
                value = arguments[place] if place < len(arguments) else self._value(default, names)
                names[syntax.Parameter.of(parameter).name] = self._bound(value, parameter, parameter)
            constructor = function.body.parent if function.body is not None else None
            for initialiser in syntax.descendants(constructor, "field_initializer") if constructor else ():
                member, given = initialiser.named_children[0], initialiser.named_children[-1]
                if text(member) in function.names:
                    function.names.maps[0][text(member)] = copied(self._value(given, names))
            self._run(function.body, names)
        except _Return as result:
            return result.args[0]
        finally:
            self._file = caller
        return None

    def _instantiate(self, kind: _Class, arguments: list[Any]) -> _Object:
        instance = _Object()
        for member in children(field(kind.node, "body")):
            instance |= self._declared(member, kind.file, ChainMap(instance))
        if constructor := instance.get(text(field(kind.node, "name"))):
            self.invoke(constructor, arguments, kind.node)
        else:
            instance |= zip(
                [key for key in instance if not isinstance(instance[key], Closure)], arguments, strict=False
            )
        return instance

    def _run(self, node: Node | None, names: Names) -> None:
        if node is None:
            return
        self._statement, self._statement_file = node, self._file
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise Stuck(self.position(node))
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
        elif node.type in ("for_statement", "while_statement", "for_range_loop", "switch_statement"):
            with suppress(_Break):
                self._run_breakable(node, names.new_child())
        elif node.type == "expression_statement":
            self._value(next(iter(node.named_children), None), names)
        elif node.type not in ("using_declaration", "alias_declaration", "static_assert_declaration"):
            raise Stuck(self.position(node))

    def _run_breakable(self, node: Node, names: Names) -> None:
        body = field(node, "body")
        if node.type == "for_range_loop":
            items = self._value(field(node, "right"), names)
            for item in map(list, sorted(items.items())) if isinstance(items, dict) else items:
                self._run(body, names.new_child({text(syntax.declared_name(field(node, "declarator"))): item}))
        elif node.type != "switch_statement":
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
            raise Stuck(self.position(node))
        return bool(value)

    def _initial_value(self, declaration: Node, declarator: Node, names: Names) -> Any:
        value = field(declarator, "value") or field(declarator, "parameters") or field(declaration, "default_value")
        kind = last_name(field(declaration, "type"))
        if kind == "array" and not children(value):
            return _counted(self._value(syntax.template_arguments(field(declaration, "type"))[-1], names), None)
        if value is None or value.type in ("argument_list", "parameter_list"):
            return self.construct(kind, [self._value(argument, names) for argument in children(value)])
        result = self._value(value, names)
        if kind == "vector" and isinstance(result, list) and [type(item) for item in result] == [int, Symbol]:
            return self.construct(kind, result)  # a count is no enumerator, so the braces call the constructor
        return self._bound(result, declaration, field(declarator, "declarator"))

    def _bound(self, value: Any, declaration: Node, declarator: Node | None) -> Any:
        """What a variable or a parameter holds. Only a reference or a pointer shares it."""
        value = self._converted(value, field(declaration, "type"))
        return value if "&" in text(declarator) or "*" in text(declarator) else copied(value)

    def _converted(self, value: Any, declared: Node | None) -> Any:
        """Braces make a map or an object where the type is one."""
        declared = field(declared, "type") or declared
        if declared is None or declared.type == "primitive_type" or not isinstance(value, list):
            return value
        kind, parameters = last_name(declared), syntax.template_arguments(declared)
        if kind in _MAPS:
            return {key: self._converted(item, parameters[-1]) for key, item in value}
        if kind in _SEQUENCES and parameters and any(isinstance(item, list) for item in value):
            return [self._converted(item, parameters[0]) for item in value]
        known = None if kind in _SEQUENCES else self.lookup(kind)
        return self._instantiate(known, value) if isinstance(known, _Class) else value

    def construct(self, kind: str, arguments: list[Any]) -> Any:
        if kind in _MAPS:
            return dict(*arguments)
        if kind in _SEQUENCES and arguments and isinstance(arguments[0], _Iterator):
            return arguments[0].items[arguments[0].offset : arguments[1].offset]
        if kind in _SEQUENCES and not (arguments and isinstance(arguments[0], list)):
            return _counted(*[*arguments, 0, 0][:2])
        if isinstance(known := None if kind in _SEQUENCES else self.lookup(kind), _Class):
            return self._instantiate(known, arguments)
        return copied(arguments[0]) if len(arguments) == 1 else Symbol(kind)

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
            return next((scope for scope in names.maps if isinstance(scope, _Object)), self.this)
        if kind in ("identifier", "qualified_identifier", "type_identifier", "template_function"):
            name = last_name(node)
            if name in names:
                return names[name]
            return Symbol(name) if text(node).startswith("ge::") else self.lookup(name)
        if kind == "initializer_list":
            items = [self._value(item, names) for item in node.named_children]
            is_copy = len(items) == 1 and isinstance(items[0], list) and node.named_children[0].type != kind
            return items[0] if is_copy else items
        if kind == "lambda_expression":
            parameters = children(field(field(node, "declarator"), "parameters"))
            return Closure(parameters, field(node, "body"), names, self._file)
        if kind == "conditional_expression":
            return self._value(field(node, "consequence" if self._holds(node, names) else "alternative"), names)
        if kind in ("subscript_expression", "field_expression"):
            owner, key = self._place(node, names)
            return owner[key]
        if kind == "call_expression":
            return self._call(node, names)
        if field(node, "operator") is not None and kind != "pointer_expression":
            return self._operate(node, names)
        if kind.endswith(("_expression", "_clause", "_list", "_declaration", "_descriptor")):
            return self._value(node.named_children[-1], names)  # brackets, casts and `*this`
        raise Stuck(self.position(node))

    def _place(self, node: Node, names: Names) -> tuple[Any, Any]:
        """The container of a variable, an item or a field, and its key there."""
        owner = self._value(field(node, "argument"), names)
        if node.type == "subscript_expression":
            return owner, self._value(field(node, "indices"), names)
        if node.type == "field_expression":
            return owner, last_name(node) if isinstance(owner, _Object) else ("first", "second").index(last_name(node))
        scopes = [scope for scope in names.maps if text(node) in scope]
        return scopes[0], text(node)

    def _operate(self, node: Node, names: Names) -> Any:
        symbol, target = text(field(node, "operator")), field(node, "left") or field(node, "argument")
        if target is not None and node.type in ("assignment_expression", "update_expression"):
            right = self._value(field(node, "right"), names) if node.type == "assignment_expression" else 1
            owner, key = self._place(target, names)
            before = None if symbol == "=" else owner[key]
            owner[key] = copied(right) if symbol == "=" else ARITHMETIC[symbol[:-1]](before, right)
            return before if text(node).endswith(symbol) else owner[key]
        left, right = self._value(target, names), self._value(field(node, "right"), names)
        if symbol in ("&&", "||"):
            return (left and right) if symbol == "&&" else (left or right)
        if isinstance(left, _Iterator) and symbol in ("+", "-"):
            return left._replace(offset=ARITHMETIC[symbol](left.offset, right))
        if symbol not in ("==", "!=") and (isinstance(left, str) or isinstance(right, str)):
            return Symbol(text(node))
        if node.type == "unary_expression":
            return {"-": -left, "!": not left, "~": ~int(left) if symbol == "~" else 0}.get(symbol, left)
        if symbol == "/" and float in (type(left), type(right)):
            return left / right
        return ARITHMETIC[symbol](left, right)

    def _call(self, node: Node, names: Names) -> Any:
        function = field(node, "function")
        name = last_name(function)
        arguments = [self._value(argument, names) for argument in children(field(node, "arguments"))]
        if function is not None and function.type == "field_expression":
            return self.call_method(self._value(field(function, "argument"), names), name, arguments, node)
        if name == "get":
            return arguments[0][self._value(syntax.template_arguments(function)[0], names)]
        if name == "for_each":
            return [self.invoke(arguments[-1], [item], node) for item in self.construct("vector", arguments[:2])]
        if name in (*_SEQUENCES, "static_cast", "string") or name.endswith("_t"):
            return self.construct(name, arguments)
        callee = self._value(function, names)
        if isinstance(callee, Closure):
            return self.invoke(callee, arguments, node)
        return (
            self.construct(name, arguments) if isinstance(callee, _Class) else self.call_unknown(name, arguments, node)
        )

    def call_unknown(self, name: str, arguments: list[Any], node: Node) -> Any:
        """A function that the code does not define."""
        if name in _FUNCTIONS:
            return _FUNCTIONS[name](*arguments)
        if node.parent is not None and node.parent.type == "expression_statement":
            raise Stuck(self.position(node))
        return _LIMITS.get(text(field(node, "function")).partition("numeric_limits")[2], Symbol(text(node)))

    def call_method(self, target: Any, name: str, arguments: list[Any], node: Node) -> Any:
        if isinstance(target, _Object):
            return self.invoke(target[name], arguments, node)
        return _METHODS[name](target, *arguments)


def copied(value: Any) -> Any:
    """C++ copies containers where Python would share them. An object's methods are bound to it, so it is shared."""
    return value if isinstance(value, _Object | str | tuple) else copy.copy(value)
