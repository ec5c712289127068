"""Reads YAML into nodes. It works from the parser's events, to see anchors and to stop at a limit early."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import yaml
from yaml.reader import Reader, ReaderError

from ascendgen.base.errors import Finding, Position, SpecError
from ascendgen.base.source import Source
from ascendgen.spec import limits
from ascendgen.spec.nodes import File, Node, Pair
from ascendgen.spec.report import Report, quoted
from ascendgen.spec.typography import find_look_alike

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_HARMLESS_TAGS = {None, *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "seq", "map"))}
_ENDS = (yaml.SequenceEndEvent, yaml.MappingEndEvent)
_TOO_DEEP = (f"this is nested deeper than the limit of {limits.DEPTH} levels", "flatten it")
_SLIPS = (
    (r"[ -]*(\t)", "this line is indented with a tab", "YAML takes spaces only"),
    (r"(```)", "this is a Markdown code fence", "remove the line"),
    (r"(<{7} |={7}$|>{7} )", "this is a marker of a merge conflict", "resolve the conflict"),
    (r"[ -]*\w+(:)[^\s:]", "this key has no space after its colon", "add one"),
)
QUOTE_HINT = "put the whole value in quotes"


class Decoded(NamedTuple):
    text: str
    encoding: str
    byte_order_mark: str

    def encode(self, text: str) -> bytes:
        """`text`, saved as the original was."""
        return (self.byte_order_mark + text).encode(self.encoding)


def decode(data: str | bytes, path: str) -> Decoded:
    if len(data) > limits.FILE_BYTES:
        message = f"the file is larger than the limit of {limits.FILE_BYTES >> 20} MiB"
        raise SpecError.at(Position(path), message, "give large cases as `shapes`, not as literal `inputs`")
    try:
        reader: Any = Reader(data)
    except ReaderError as error:
        raise SpecError([_explain_bytes(error, data, path)]) from None
    text = reader.buffer.removesuffix("\0")
    body = text.removeprefix("\ufeff")
    return Decoded(body, reader.encoding or "utf-8", text[: len(text) - len(body)])


def read_yaml(data: str | bytes, path: str, report: Report) -> Node:
    file = File(path, decode(data, path).text)
    try:
        return _Composer(file, report).document()
    except yaml.MarkedYAMLError as error:
        raise SpecError([*report.errors, _explain_syntax(error, file)]) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise SpecError.at(Position(path), f"this is not valid YAML: {error}", "check its escapes") from None


def read_fragment(text: str) -> Node | None:
    """A list that is written inside a scalar, or None if it is not valid YAML."""
    report = Report()
    try:
        node = read_yaml(text, "", report)
    except SpecError:
        return None
    return None if report.errors else node


class _Anchor(NamedTuple):
    node: Node
    items: int
    characters: int
    depth: int


class _Composer:
    def __init__(self, file: File, report: Report) -> None:
        self._file = file
        self._report = report
        self._next_event: Callable[[], Any] = _Parser(file.text).get_event
        self._anchors: dict[str, _Anchor] = {}
        self._unused: dict[str, Node] = {}
        self._items = self._characters = self._deepest = 0

    def document(self) -> Node:
        roots = []
        while not isinstance(event := self._next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent) and (root := self._node(event, 0)).content != "":
                roots.append(root)
        if not roots:
            raise SpecError.at(
                self._file.position(0, 0), "the spec is empty", "`ascendgen new NAME` writes a first one"
            )
        if len(roots) > 1:
            self._report.error(roots[1].position, "a second YAML document starts here", "give each spec its own file")
        for name, node in self._unused.items():
            hint = f'YAML reads a leading & as an anchor: write "&{name}" in quotes, or remove it'
            self._report.error(node.position, f"the anchor `&{name}` is never used", hint)
        return roots[0]

    def _node(self, event: Any, depth: int) -> Node:
        start = (event.start_mark.line, event.start_mark.column)
        node = Node("", "", self._file, start, (event.end_mark.line, event.end_mark.column))
        if type(event) is yaml.AliasEvent:
            return self._alias(str(event.anchor), node, depth)
        if event.tag not in _HARMLESS_TAGS:
            self._report.error(
                node.position, f"YAML reads {quoted(event.tag)} as a tag, and specs have none", QUOTE_HINT
            )
            node.style = '"'
        if event.anchor is None:
            self._fill(node, event, depth)
            return node
        items, characters, deepest = self._items, self._characters, self._deepest
        self._deepest = depth
        self._fill(node, event, depth)
        size = (self._items - items, self._characters - characters, self._deepest - depth)
        self._anchors[event.anchor] = _Anchor(node, *size)
        self._unused[event.anchor] = node
        self._deepest = max(deepest, self._deepest)
        return node

    def _fill(self, node: Node, event: Any, depth: int) -> None:
        if type(event) is yaml.ScalarEvent:
            self._grow(node, 1, len(event.value), depth)
            node.content = event.value
            node.style = event.style or ""
            return
        self._grow(node, 1, 0, depth)
        children = []
        inner = self._next_event()
        while type(inner) not in _ENDS:
            children.append(self._node(inner, depth + 1))
            inner = self._next_event()
        node.content = children if type(event) is yaml.SequenceStartEvent else self._pairs(children)
        node.style = "[" if event.flow_style else ""
        node.end = (inner.end_mark.line, inner.end_mark.column)

    def _alias(self, name: str, blank: Node, depth: int) -> Node:
        if name not in self._anchors:
            hint = f"define `&{name}` above it or, if the * is part of the value, {QUOTE_HINT}"
            self._report.error(blank.position, f"the alias `*{name}` has no anchor", hint)
            return blank
        self._unused.pop(name, None)
        anchor = self._anchors[name]
        self._grow(blank, anchor.items, anchor.characters, depth + anchor.depth)
        return anchor.node

    def _grow(self, node: Node, items: int, characters: int, depth: int) -> None:
        self._items += items
        self._characters += characters
        if depth > self._deepest:
            self._deepest = depth
        if depth > limits.DEPTH:
            raise SpecError.at(node.position, *_TOO_DEEP)
        if self._items > limits.ITEMS or self._characters > limits.CHARACTERS:
            limit = f"{limits.ITEMS:,} items" if self._items > limits.ITEMS else f"{limits.CHARACTERS:,} characters"
            message = f"with its aliases expanded, the spec passes the limit of {limit}"
            raise SpecError.at(node.position, message, "use `LO..HI` ranges, `shapes` for cases, and fewer aliases")

    def _pairs(self, children: list[Node]) -> dict[str, Pair]:
        pairs: dict[str, Pair] = {}
        merged: dict[str, Pair] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.content, str):
                self._report.error(key.position, "YAML reads this as a key, and a key must be a name", QUOTE_HINT)
            elif key.content[:1].isspace() and (slip := find_look_alike(key.source)):
                raise SpecError([slip])  # YAML did not take it for an indent, so the structure is not the author's
            elif key.content == "<<" and (bases := _merged_mappings(value)):
                for base in bases:
                    merged |= {name: pair for name, pair in base.items() if name not in merged}
            elif key.content in pairs:
                hint = f"it is also on line {pairs[key.content].key.position.line}; merge the two, or remove one"
                self._report.error(key.position, f"the key {quoted(key.content)} is repeated", hint)
                self._report.doubt(value.words)
            else:
                pairs[key.content] = Pair(key, value)
        return merged | pairs


def _merged_mappings(node: Node) -> list[dict[str, Pair]]:
    bases = node.content if isinstance(node.content, list) else [node]
    mappings = [base.content for base in bases if isinstance(base.content, dict)]
    return mappings if len(mappings) == len(bases) else []


def _explain_bytes(error: Any, data: str | bytes, path: str) -> Finding:
    """PyYAML counts in bytes where decoding failed, and in characters where it met a control character."""
    if error.encoding == "unicode":
        text = data if isinstance(data, str) else data.decode("utf-8", "replace")
        message = f"the file has the control character U+{error.character:04X}: it is binary, or in another encoding"
        return Finding(File(path, text).position_at(error.position), message, "remove it, or save the file as UTF-8")
    assert isinstance(data, bytes)
    offset = len(data[: error.position].decode(error.encoding, "replace"))
    position = File(path, data.decode(error.encoding, "replace")).position_at(offset)
    message = f"the file is not valid {error.encoding.upper()}: it may be in GBK or another legacy encoding"
    return Finding(position, message, "save it as UTF-8; for GBK, run `iconv -f GBK -t UTF-8`")


def _explain_syntax(error: Any, file: File) -> Finding:
    """Names the cause of a syntax error, which is often on a line before the one where the parser gave up."""
    position = file.position(error.problem_mark.line, error.problem_mark.column)
    if "nesting depth" in error.problem:  # libyaml reads ahead, and may reach its own limit first
        return Finding(position, *_TOO_DEEP)
    last = position.line - 1
    previous = next((n for n in range(last - 1, -1, -1) if file.lines[n].partition("#")[0].strip()), last)
    for line in (last, previous, (error.context_mark or error.problem_mark).line):
        if finding := _typing_slip(file, min(line, last)):
            return finding
    problem = f"this is not valid YAML: {error.problem}"
    if "flow" in (error.context or ""):
        hint = f"inside [...] and {{...}}, a comma or a bracket ends a value: {QUOTE_HINT}, or close the bracket"
        opened = error.context_mark.line + 1
        return Finding(position, f"{problem}, in the brackets opened on line {opened}", hint)
    if "mapping values" in error.problem:
        hint = f"check the indent and the space after each colon; if `: ` is part of a value, {QUOTE_HINT}"
        return Finding(position, problem, hint)
    return Finding(position, problem, f"check the indent, and that each key ends in `: `; or {QUOTE_HINT}")


def _typing_slip(file: File, line: int) -> Finding | None:
    text = file.lines[line]
    for pattern, message, hint in _SLIPS:
        if match := re.match(pattern, text):
            return Finding(file.position(line, match.start(1)), message, hint)
    if re.match(r"doc:\s", text):
        return None
    return find_look_alike(Source(text, locate=lambda _, column: file.position(line, column)))
