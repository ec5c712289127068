"""`entry`: what an entry's file holds around the body of its function."""

from __future__ import annotations

from itertools import takewhile

from ascendgen.base.errors import Finding, Position
from ascendgen.importer.cpp import syntax
from ascendgen.importer.cpp.files import OPENING, Span
from ascendgen.importer.cpp.syntax import Function
from ascendgen.importer.definition import Unreadable
from ascendgen.importer.draft.document import Document, commented
from ascendgen.importer.draft.excerpts import Excerpts
from ascendgen.importer.draft.keys import inside_guard
from ascendgen.importer.folder import View


class Layout:
    def __init__(self, view: View, function: Function, twin: Position | None) -> None:
        """`twin` is another entry function, which an `#if` chooses for some builds."""
        self.notes: list[Finding] = []
        self._view = view
        self._source = source = view.unit.main
        self._plain = Excerpts(source)
        self.inner = inside_guard(source)
        if not self._plain.stands_alone(syntax.span(function.body)):
            raise Unreadable(
                view.position, "an `#if` opens outside the entry's body and closes inside it, or the reverse"
            )
        self._signature = self._whole_signature(function)
        self._tail = Span(function.node.end_byte, self.inner.end)
        self.head = Span(self.inner.start, self._signature.start)
        # With a twin, generated includes go inside the `#if`, where the other function's builds do not see them.
        self.includes = Span(self.head.end, self.head.end) if twin else self._leading_includes()
        if twin:
            message = "`#if` chooses this second entry function for some builds: it stays C++, and is not proved"
            self.notes.append(Finding(twin, message, severity="note"))
        if source.guard:
            self._note(source.guard[0].span.start, "the include guard of the entry's file is left out")

    def _note(self, offset: int, message: str) -> None:
        self.notes.append(Finding(self._source.position_at(offset), message, severity="note"))

    def _whole_signature(self, function: Function) -> Span:
        """With the `#if` that chooses between this signature and another for the same body."""
        signature = Span(function.node.start_byte, function.body.start_byte)
        if not self._plain.has_directives(signature):
            return signature
        active = self._view.unit.active_code(self._source)
        earlier = [each.span.start for each in self._source.directives_in(Span(0, signature.start))]
        for start in (signature.start, *reversed(earlier)):
            if self._plain.stands_alone(Span(start, signature.end)) and not active[start : signature.start].strip():
                self._note(start, "this `#if` gives the entry a second signature, which no build uses: it is left out")
                return Span(start, signature.end)
        raise Unreadable(self._view.position, "preprocessor directives run through the entry's signature")

    def _leading_includes(self) -> Span:
        """The first run of unconditional includes, or else the place where one could stand."""
        source, start = self._source, self.head.start
        end = start
        for directive in source.directives_in(self.head):
            if source.code[end : directive.span.start].strip():
                break
            if directive.name == "include" and directive.argument[:1] in '"<':
                start = start if end > start else directive.span.start
            elif end > start or directive.name in OPENING:
                break
            else:
                start = directive.span.end
            end = directive.span.end
        return Span(start, end)

    def document(self, excerpts: Excerpts) -> Document:
        """`excerpts` leave out what other parts of the spec have taken over."""
        included = [directive.argument.strip('"') for directive in self._source.directives_in(self.includes)]
        root = syntax.parse(self._view.unit.active_code(self._source))
        following = [node for node in root.named_children if node.start_byte >= self.includes.end]
        using, end = [], self.includes.end
        for node in takewhile(lambda node: syntax.text(node).split()[:2] == ["using", "namespace"], following):
            if excerpts.code(Span(end, node.start_byte)):
                break
            using.append(syntax.text(node.named_children[-1]))
            end = node.end_byte
        document = excerpts.entry("before_includes", Span(self.head.start, self.includes.start))
        document |= commented(excerpts.comments(Span(self.includes.start, end)))
        document |= {key: names for key, names in (("includes", included), ("using", using)) if names}
        document |= excerpts.entry("before", Span(end, self.head.end))
        return document | commented(excerpts.comments(self._signature)) | excerpts.entry("after", self._tail)
