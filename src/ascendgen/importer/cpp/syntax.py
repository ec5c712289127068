"""Parsing with tree-sitter, and the few shapes of C++ that the readers ask about."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from ascendgen.importer.cpp.files import Span, words

_PARSER = Parser(Language(tree_sitter_cpp.language()))
# Ascend C's qualifiers are no part of the grammar. `__global__` becomes one that is, so that entries can be found.
_QUALIFIER = re.compile(r"\b__(?:aicore|aicpu|gm|ubuf|cbuf|local_mem|simt_vf|simd_vf|simt_callee|vector|cube)__\b")
_GLOBAL, _GLOBAL_STAND_IN = "__global__", "__inline__"
_SCOPES = ("translation_unit", "declaration_list", "namespace_definition", "linkage_specification", "ERROR")


@lru_cache(maxsize=256)
def parse(code: str) -> Node:
    """A node's byte offsets are offsets into `code`."""
    code = _QUALIFIER.sub(lambda found: " " * len(found[0]), code).replace(_GLOBAL, _GLOBAL_STAND_IN)
    return _PARSER.parse(code.encode("ascii", "replace")).root_node


def parse_expression(code: str) -> Node | None:
    root = parse(f"auto _ = ({code});")
    return None if root.has_error else next(descendants(root, "parenthesized_expression"), None)


def text(node: Node | None) -> str:
    return node.text.decode() if node is not None and node.text else ""


def field(node: Node | None, name: str) -> Node | None:
    return None if node is None else node.child_by_field_name(name)


def children(node: Node | None) -> list[Node]:
    return [] if node is None else node.named_children


def span(node: Node) -> Span:
    return Span(node.start_byte, node.end_byte)


def line(node: Node) -> int:
    return node.start_point[0] + 1


def descendants(node: Node, kind: str) -> Iterator[Node]:
    """In the order of the text."""
    pending = [node]
    while pending:
        current = pending.pop()
        if current.type == kind:
            yield current
        pending += reversed(current.named_children)


def declarations(node: Node, namespace: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Node]]:
    """Everything at namespace scope, with the names of the namespaces around it."""
    if node.type not in _SCOPES:
        yield namespace, node
        return
    if node.type == "namespace_definition":
        namespace += tuple(filter(None, text(field(node, "name")).split("::")))
    for child in node.named_children:
        yield from declarations(child, namespace)


def statements(node: Node | None) -> list[Node]:
    """The statements of a block, or the one statement that stands in its place."""
    if node is None:
        return []
    if node.type == "else_clause":
        return statements(node.named_children[0])
    found = node.named_children if node.type == "compound_statement" else [node]
    return [statement for statement in found if text(statement) != ";"]


def declared_name(declarator: Node | None) -> Node | None:
    """The name inside pointers, references, array bounds and parameter lists."""
    while declarator is not None and declarator.type.endswith("declarator"):
        declarator = field(declarator, "declarator") or next(iter(declarator.named_children), None)
    return declarator


def last_name(node: Node | None) -> str:
    """`Run` of `ns::Run<T>` and of `op.template Run<T>`."""
    while node is not None and node.named_children:
        node = field(node, "name") or field(node, "field") or node.named_children[-1]
    return text(node)


def template_arguments(node: Node | None) -> list[Node]:
    """Those of the last part of a name."""
    while node is not None and node.type in ("qualified_identifier", "dependent_name", "dependent_type"):
        node = field(node, "name") or node.named_children[-1]
    return children(field(node, "arguments"))


class Call(NamedTuple):
    name: str
    arguments: list[Node]
    node: Node

    @classmethod
    def of(cls, node: Node) -> Call | None:
        """The call that an expression or a statement consists of."""
        if node.type in ("expression_statement", "return_statement") and node.named_children:
            node = node.named_children[0]
        if node.type != "call_expression":
            return None
        return cls(last_name(field(node, "function")), children(field(node, "arguments")), node)


def calls(node: Node) -> Iterator[Call]:
    return filter(None, map(Call.of, descendants(node, "call_expression")))


class Parameter(NamedTuple):
    name: str
    type: str  # `typename` for a type parameter
    default: str = ""

    @classmethod
    def of(cls, node: Node) -> Parameter:
        default = text(field(node, "default_value") or field(node, "default_type"))
        if "type_parameter" in node.type:
            return cls(text(next(iter(node.named_children), None)), "typename", default)
        name = declared_name(field(node, "declarator"))
        spelled = text(node) if name is None else text(node)[: name.start_byte - node.start_byte]
        return cls(text(name), " ".join(spelled.split()), default)


class Function(NamedTuple):
    name: str
    template_parameters: tuple[Parameter, ...]
    parameters: tuple[Parameter, ...]
    body: Node
    node: Node  # with its `template <...>` and its `extern "C"`

    @property
    def is_kernel(self) -> bool:
        return _GLOBAL_STAND_IN in words(text(self.node)[: self.body.start_byte - self.node.start_byte])

    @classmethod
    def of(cls, definition: Node) -> Function | None:
        body = field(definition, "body")
        signature = next(descendants(field(definition, "declarator") or definition, "function_declarator"), None)
        if body is None or signature is None:
            return None
        node, template = definition, None
        while node.parent is not None and node.parent.type in ("template_declaration", "linkage_specification"):
            node = node.parent
            template = field(node, "parameters") or template
        return cls(
            last_name(field(signature, "declarator")),
            tuple(map(Parameter.of, children(template))),
            tuple(map(Parameter.of, children(field(signature, "parameters")))),
            body,
            node,
        )


def functions(root: Node) -> list[Function]:
    """The functions at namespace scope."""
    found = []
    for _, node in declarations(root):
        while node.type in ("template_declaration", "linkage_specification"):
            node = node.named_children[-1]
        if node.type == "function_definition" and (function := Function.of(node)):
            found.append(function)
    return found


def integer(literal: str) -> int | None:
    digits = literal.replace("'", "").rstrip("uUlL")
    try:
        return int(digits, 8 if digits[:1] == "0" and digits.isdigit() else 0)
    except ValueError:
        return None
