"""The forms that a part of a spec can take. Each both reads a node and describes itself as JSON Schema."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

from ascendgen.base.errors import Position
from ascendgen.base.naming import closest
from ascendgen.base.source import Source
from ascendgen.spec import limits
from ascendgen.spec.nodes import Node, Pair
from ascendgen.spec.report import Report, quoted, suggest
from ascendgen.spec.typography import SCRIPT, find_look_alike
from ascendgen.spec.yaml_reader import QUOTE_HINT

Schema = dict[str, Any]
ANY_SCALAR: Schema = {"type": ["string", "number", "boolean"]}  # an editor's parser types what we read as text
_T = TypeVar("_T")
_KINDS: dict[type, str] = {str: "a single value", list: "a list", dict: "a mapping"}


class Item:
    """A node that has its form. `value` is a typed scalar, a list of items, or a dict of items.

    What was refused is left out of its parent, and all that hold it are `damaged`.
    """

    __slots__ = ("damaged", "key", "node", "value", "written")

    def __init__(self, value: Any, node: Node, damaged: bool = False) -> None:
        self.value = value
        self.node = node
        self.damaged = damaged
        self.key = node  # in a mapping, the key's node
        self.written: Collection[str] = ()  # the keys of a mapping, and those that its misspelt ones resemble

    @property
    def position(self) -> Position:
        return self.node.position

    @property
    def source(self) -> Source:
        return self.node.source

    def child(self, key: str) -> Item | None:
        found: Item | None = self.value.get(key)
        return found

    def get(self, key: str, default: Any = None) -> Any:
        return self.value[key].value if key in self.value else default

    def items(self, key: str) -> list[Item]:
        """The members of the list at `key`."""
        members: list[Item] = self.get(key, [])
        return members

    def entries(self, key: str) -> dict[str, Item]:
        """The entries of the mapping at `key`."""
        entries: dict[str, Item] = self.get(key, {})
        return entries

    def values(self, key: str) -> tuple[Any, ...]:
        return tuple(item.value for item in self.items(key))

    def wrote(self, key: str) -> bool:
        """Whether the user wrote the key, even if its value was refused."""
        return key in self.written

    def intact(self, key: str) -> bool:
        """Whether nothing at `key` was refused."""
        return not self.value[key].damaged if key in self.value else not self.wrote(key)


class Refusal(Exception):
    """Raised by a scalar's conversion."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint


class Form:
    """`example` shows the form in hints."""

    kinds: tuple[type, ...]
    example: str

    def schema(self, definitions: dict[str, Schema]) -> Schema:
        raise NotImplementedError

    def _read(self, node: Node, label: str, report: Report) -> Item | None:
        raise NotImplementedError

    def read(self, node: Node, label: str, report: Report) -> Item | None:
        """The node as an item, or None after reporting why not. `label` names the node in messages."""
        item = self._read(node, label, report) if self._fits(node, label, report) else None
        if item is None and not isinstance(node.content, str):
            report.doubt(node.words)
        return item

    def _report_empty(self, node: Node, label: str, report: Report) -> None:
        position = node.position
        hint = f"remove it, or give it a value, as in `{self.example}`"
        if position.text[position.column - 1 :].lstrip().startswith("#"):
            hint += f"; if the `#` does not start a comment, {QUOTE_HINT}"
        report.error(position, f"{label} is empty", hint)

    def _fits(self, node: Node, label: str, report: Report) -> bool:
        content = node.content
        if content == "" and not node.style:
            if node.start == node.end:  # anything else is an anchor, a tag or an alias, and already reported
                self._report_empty(node, label, report)
            return False
        if node.style == "[" and (broken := _broken_by_comma(node)):
            message = f"a comma ended the value {quoted(broken.text)} early"
            report.error(broken.position, message, f"inside [...] and {{...}}, {QUOTE_HINT}")
            return False
        if isinstance(content, self.kinds):
            return True
        if isinstance(content, str):
            report.doubt(content)
            if slip := find_look_alike(node.source):
                report.add([slip])
                return False
        hint = f"write it as in `{self.example}`"
        if self.kinds == (str,):
            hint += f"; if it holds `: ` or starts with a bracket, {QUOTE_HINT}, or on the lines after a `|`"
        elif isinstance(content, str) and re.match(r"\w+:\S", content):
            hint = "put a space after the colon"
        wanted = " or ".join(_KINDS[kind] for kind in self.kinds)
        report.error(node.position, f"{label} must be {wanted}, not {_KINDS[type(content)]}", hint)
        return False


def _broken_by_comma(node: Node) -> Node | None:
    """The first half of a value such as `f(a, b)` or `A<T, U>` that flow style cut in two."""
    if isinstance(node.content, list):
        halves: Iterable[Node] = node.content[:-1]
    else:
        assert isinstance(node.content, dict)
        pairs = list(node.content.values())
        halves = [pair.value for pair, after in pairwise(pairs) if _lacks_colon(after)]
        if halves:
            return next((half for half in halves if isinstance(half.content, str)), None)
    return next((half for half in halves if _is_unclosed(half)), None)


def _lacks_colon(pair: Pair) -> bool:
    written = pair.key.file.lines[pair.key.end[0]][pair.key.end[1] : pair.value.start[1]]
    return pair.value.content == "" and not pair.value.style and ":" not in written + pair.key.text


def _is_unclosed(node: Node) -> bool:
    text = node.content
    return isinstance(text, str) and not node.style and "(" in text and text.count("(") > text.count(")")


class Scalar(Form):
    """`language` says what counts as a comment when looking for full-width punctuation; None is for free text."""

    kinds = (str,)

    def __init__(
        self,
        example: str,
        convert: Callable[[str], object] = str.strip,
        schema: Schema = ANY_SCALAR,
        language: str | None = SCRIPT,
        may_be_blank: bool = False,
        longest: int = limits.SCALAR_LENGTH,
    ) -> None:
        self.example = example
        self._convert = convert
        self._schema = schema
        self._language = language
        self._may_be_blank = may_be_blank
        self._longest = longest

    def schema(self, definitions: dict[str, Schema]) -> Schema:
        return self._schema

    def _read(self, node: Node, label: str, report: Report) -> Item | None:
        text = node.text
        if len(text) > self._longest:
            report.stop(node.position, f"{label} passes the limit of {self._longest:,} characters", "split it up")
        if self._language and not text.isascii() and (slip := find_look_alike(node.source, self._language)):
            report.add([slip])
            report.doubt(text)
        elif not self._may_be_blank and not text.strip():
            self._report_empty(node, label, report)
        else:
            try:
                return Item(self._convert(text), node)
            except Refusal as refusal:
                report.error(node.position, refusal.message, refusal.hint)
                report.doubt(text)
        return None


class Vocabulary(Generic[_T]):
    """Converts a word, in any letter case and with or without `prefixes`. `meanings` has lower-case keys."""

    def __init__(self, what: str, meanings: Mapping[str, _T], prefixes: tuple[str, ...] = ()) -> None:
        self.what = what
        self.meanings = meanings
        self.prefixes = prefixes

    @staticmethod
    def of(what: str, words: Iterable[str], *prefixes: str) -> Vocabulary[str]:
        return Vocabulary(what, {word.lower(): word for word in words}, prefixes)

    @property
    def choices(self) -> list[str]:
        return list(dict.fromkeys(str(meaning) for meaning in self.meanings.values() if meaning))

    def __call__(self, text: str) -> _T:
        spelled = text.strip().lower()
        for prefix in self.prefixes:
            spelled = spelled.removeprefix(prefix)
        if "," in spelled:
            raise Refusal(f"{quoted(text)} is not one {self.what}", "put a list in brackets, as in `[a, b]`")
        if spelled not in self.meanings:
            raise Refusal(f"unknown {self.what} {quoted(text)}", suggest(text, self.choices))
        return self.meanings[spelled]


class Word(Scalar):
    """An editor offers the usual spellings, and accepts the others."""

    def __init__(self, vocabulary: Vocabulary[Any]) -> None:
        super().__init__(vocabulary.choices[0], vocabulary)
        self._vocabulary = vocabulary

    def schema(self, definitions: dict[str, Schema]) -> Schema:
        vocabulary = self._vocabulary
        prefixes = "".join(f"({re.escape(prefix)})?" for prefix in vocabulary.prefixes)
        spellings = f"^{prefixes}({'|'.join(vocabulary.meanings)})$"
        any_case = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", spellings)
        truths = [truth for truth in (True, False) if str(truth).lower() in vocabulary.meanings]
        return {"anyOf": [{"enum": [*vocabulary.choices, *truths]}, {"type": "string", "pattern": any_case}]}


class Raw(Form):
    """A scalar or nested lists, whose type depends on another part of the spec."""

    kinds = (str, list)

    def __init__(self, example: str) -> None:
        self.example = example

    def schema(self, definitions: dict[str, Schema]) -> Schema:
        return {"type": [*ANY_SCALAR["type"], "array", "null"]}

    def _read(self, node: Node, label: str, report: Report) -> Item:
        return Item(None, node)


class ListOf(Form):
    """With `single`, a lone scalar stands for a list of one."""

    def __init__(
        self, member: Form, *, single: bool = False, least: int = 0, most: int | None = None, limit: int | None = None
    ) -> None:
        self._member = member
        self._least = least
        self._most = most
        self._limit = limit
        self.kinds = (list, str) if single else (list,)
        self.example = f"[{', '.join([member.example] * max(least, 1))}]"

    def schema(self, definitions: dict[str, Schema]) -> Schema:
        member = self._member.schema(definitions)
        array = {"type": "array", "items": member, "minItems": self._least}
        if self._most is not None:
            array["maxItems"] = self._most
        return {"anyOf": [array, member]} if str in self.kinds else array

    def _read(self, node: Node, label: str, report: Report) -> Item | None:
        nodes = node.content if isinstance(node.content, list) else [node]
        if self._limit is not None and len(nodes) > self._limit:
            report.stop(node.position, f"{label} passes the limit of {self._limit:,} items", "keep only those in use")
        if len(nodes) < self._least or (self._most is not None and len(nodes) > self._most):
            needs = f"exactly {self._least}" if self._most else f"at least {self._least}"
            report.error(node.position, f"{label} has {len(nodes)} items and needs {needs}", f"write `{self.example}`")
            return None
        label = f"an item of {label}"
        items = [item for member in nodes if (item := self._member.read(member, label, report))]
        return Item(items, node, len(items) < len(nodes) or any(item.damaged for item in items))


class Key(NamedTuple):
    form: Form
    description: str
    required: bool = False


class Record(Form):
    """A mapping with known `keys`. With `others`, the rest are the user's names, and have that form."""

    kinds = (dict,)

    def __init__(
        self,
        example: str,
        keys: Mapping[str, Key] | None = None,
        others: Form | None = None,
        title: str = "",
        most: int = limits.DECLARATIONS,
    ) -> None:
        self.example = example
        self.keys = dict(keys or {})
        self._others = others
        self._most = most
        self._title = title  # a record that contains itself needs one

    def schema(self, definitions: dict[str, Schema]) -> Schema:
        if not self._title:
            return self._describe(definitions)
        if self._title not in definitions:
            definitions[self._title] = {}
            definitions[self._title] = self._describe(definitions)
        return {"$ref": f"#/definitions/{self._title}"}

    def _describe(self, definitions: dict[str, Schema]) -> Schema:
        schema: Schema = {"type": "object"}
        if self.keys:
            schema["properties"] = {
                name: {"description": key.description, **key.form.schema(definitions)}
                for name, key in self.keys.items()
            }
        if required := [name for name, key in self.keys.items() if key.required]:
            schema["required"] = required
        return schema | {"additionalProperties": self._others.schema(definitions) if self._others else False}

    def _read(self, node: Node, label: str, report: Report) -> Item:
        assert isinstance(node.content, dict)
        if self._others and len(node.content) > self._most:
            report.stop(node.position, f"{label} passes the limit of {self._most:,} entries", "keep only those in use")
        record = Item({}, node)
        record.written = accounted = set(node.content)
        for name, pair in node.content.items():
            form = self.keys[name].form if name in self.keys else self._others
            item = None
            if not name.isascii() and (slip := find_look_alike(pair.key.source)):
                report.add([slip])
                accounted.update(re.findall(r"\w+", name))
            elif form is None:
                report.error(pair.key.position, f"unknown key {quoted(name)} in {label}", suggest(name, self.keys))
                accounted.add(closest(name, self.keys) or name)
            else:
                item = form.read(pair.value, f"`{name}`", report)
            if item is None:
                report.doubt(name if form else f"{name} {pair.value.words}")
                record.damaged = True
            else:
                item.key = pair.key
                record.value[name] = item
                record.damaged |= item.damaged
        for name, key in self.keys.items():
            if key.required and name not in accounted:
                report.error(node.position, f"{label} has no `{name}`", f"add it, as in `{name}: {key.form.example}`")
                record.damaged = True
        return record


class Either(Form):
    """The first of some forms that takes the node's kind."""

    def __init__(self, *forms: Form) -> None:
        self._forms = forms
        self.kinds = tuple(dict.fromkeys(kind for form in forms for kind in form.kinds))
        self.example = forms[0].example

    def schema(self, definitions: dict[str, Schema]) -> Schema:
        return {"anyOf": [form.schema(definitions) for form in self._forms]}

    def _read(self, node: Node, label: str, report: Report) -> Item | None:
        return next(form for form in self._forms if isinstance(node.content, form.kinds))._read(node, label, report)


def convert(node: Node, conversion: Callable[[str], _T], report: Report) -> _T | None:
    """Converts a scalar whose type the grammar could not know; None after reporting why not."""
    try:
        return conversion(node.text)
    except Refusal as refusal:
        report.error(node.position, refusal.message, refusal.hint)
        report.doubt(node.text)
        return None
