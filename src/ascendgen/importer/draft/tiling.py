"""`tiling` and `entry.kernel_type`, from the vendor's macros at the top of an entry."""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from ascendgen.base.cann import KERNEL_TYPES
from ascendgen.base.dtypes import DTYPES
from ascendgen.base.errors import Finding
from ascendgen.importer.cpp import syntax
from ascendgen.importer.cpp.files import SourceFile, Span, files_below, words
from ascendgen.importer.cpp.syntax import Call, field
from ascendgen.importer.draft.document import Document, commented
from ascendgen.importer.draft.excerpts import Excerpts
from ascendgen.importer.draft.keys import inside_guard
from ascendgen.importer.draft.rules import Block
from ascendgen.importer.folder import EntryFile, Operator, View

TILING_DATA = "tilingData"
MANUAL: Document = {"style": "manual"}
_FIELD_TYPES = {
    dtype.ctype: name
    for name, dtype in DTYPES.items()
    if dtype.kind != "opaque" and not dtype.is_narrow and not (dtype.is_float and dtype.bits == 16)
} | {"int": "int32"}
_IMPLIED = ("once", "<cstdint>", "<stdint.h>")
_ZEROS = ("0", "0.0", "false", "{}", "{0}")


class Prologue:
    """Takes the statements that generated code would write anyway out of a body."""

    def __init__(self, excerpts: Excerpts, body: Block) -> None:
        self.body = body
        self._excerpts = excerpts

    def _only(self, macro: str) -> tuple[Node, list[str]] | None:
        """The statement that calls `macro` and its arguments, if there is one, outside every branch and `#if`."""
        for node in self.body.nodes:
            call, before = Call.of(node), Span(self.body.span.start, node.start_byte)
            if call and call.name == macro and not node.has_error and self._excerpts.is_statements(before):
                return node, [self._excerpts.code(syntax.span(argument)) for argument in call.arguments]
        return None

    def _take(self, *nodes: Node) -> None:
        self._excerpts.cuts += map(syntax.span, nodes)
        self.body = self.body._replace(nodes=[node for node in self.body.nodes if node not in nodes])

    def take_kernel_type(self) -> Document:
        node, arguments = self._only("KERNEL_TASK_TYPE_DEFAULT") or (None, [])
        name = "".join(arguments).removeprefix("KERNEL_TYPE_")
        if node is None or name not in KERNEL_TYPES:
            return {}
        self._take(node)
        return {"kernel_type": name}

    def take_tiling(self, pointer: str) -> Document:
        """Generated code fetches first, so the fetch is taken only if nothing before it could matter."""
        registration = self._only("REGISTER_TILING_DEFAULT")
        node, arguments = self._only("GET_TILING_DATA_WITH_STRUCT") or self._only("GET_TILING_DATA") or (None, [])
        if node is None or arguments[-2:] != [TILING_DATA, pointer]:
            return MANUAL
        struct = arguments[:-2]
        if struct and (registration is None or registration[1] != struct or "<" in struct[0]):
            return MANUAL
        taken = [node, *(registration[:1] if registration and struct else ())]
        earlier = Excerpts(self._excerpts.source, map(syntax.span, taken)).code(
            Span(self.body.span.start, node.start_byte)
        )
        if not words(earlier).isdisjoint(("return", "namespace", "define", pointer, *words(" ".join(struct)))):
            return MANUAL
        self._take(*taken)
        return {"struct": struct[0]} if struct else {"style": "host_macros"}


def struct_fields(entry: EntryFile, view: View, struct: str, notes: list[Finding]) -> Document:
    """`file` and `fields`, if a header of the operator holds this plain struct and nothing else."""
    for source in view.unit.chunks:
        if struct in source.words and source.path.is_relative_to(entry.operator.kernel_folder):
            nodes = syntax.parse(view.unit.active_code(source)).named_children
            directives = source.directives_in(inside_guard(source))
            if len(nodes) != 1 or not all(directive.argument in _IMPLIED for directive in directives):
                continue
            body = field(nodes[0], "body")
            if body is None or Excerpts(source).code(Span(nodes[0].start_byte, body.start_byte)) != f"struct {struct}":
                continue
            members = [_field(member) for member in body.named_children]
            if not members or None in members:
                break
            if any(field(member, "default_value") for member in body.named_children):
                if _host_relies_on_defaults(entry.operator, struct):
                    break
                message = f"the generated `{struct}` does not start its fields at 0, as this one does"
                notes.append(Finding(source.position_at(nodes[0].start_byte), message, severity="note"))
            path = source.path.relative_to(entry.operator.kernel_folder).as_posix()
            return {"file": path, "fields": dict(_with_comments(source, body.named_children))}
    return {}


def _host_relies_on_defaults(operator: Operator, struct: str) -> bool:
    """Whether host code declares an object of the struct. `GetTilingData` returns one that nothing has initialised."""
    sources = map(operator.files.read, files_below(operator.folder / "op_host", (".cpp", ".h")))
    return any(
        syntax.last_name(field(node, "type")) == struct and syntax.text(field(node, "declarator")).isidentifier()
        for source in sources
        if struct in source.words
        for kind in ("declaration", "field_declaration")
        for node in syntax.descendants(syntax.parse(source.code), kind)
    )


def _field(member: Node) -> tuple[str, str] | None:
    declarators, kind = member.children_by_field_name("declarator"), syntax.text(field(member, "type"))
    if len(declarators) != 1 or kind not in _FIELD_TYPES or not syntax.text(member).startswith(kind):
        return None
    name, bracket, extents = "".join(syntax.text(declarators[0]).split()).partition("[")
    rest = syntax.text(member)[declarators[0].end_byte - member.start_byte :].strip(" =;").rstrip("fFuUlL")
    is_plain = name.isidentifier() and (not bracket or extents.replace("][", "").removesuffix("]").isdigit())
    return (name, _FIELD_TYPES[kind] + bracket + extents) if is_plain and rest in ("", *_ZEROS) else None


def _with_comments(source: SourceFile, members: list[Node]) -> Iterator[tuple[object, object]]:
    """Each field after the comments above it and on its line."""
    excerpts, (start, end) = Excerpts(source), inside_guard(source)
    for member in members:
        line_end = source.code.find("\n", member.end_byte) if member is not members[-1] else end
        line_end = line_end if not source.code[member.end_byte : line_end].strip("\n };") else member.end_byte
        yield from commented(excerpts.comments(Span(start, line_end))).items()
        yield from filter(None, [_field(member)])
        start = line_end
