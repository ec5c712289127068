"""`attrs`: the declarations, and the values that defaults and cases give."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import cast, get_args

from ascendgen.base.source import Source
from ascendgen.spec import scalars
from ascendgen.spec.forms import Item, Refusal
from ascendgen.spec.model import Attr, AttrType, AttrValue
from ascendgen.spec.names import Namespace
from ascendgen.spec.nodes import Node
from ascendgen.spec.report import Report, quoted, suggest
from ascendgen.spec.typography import find_look_alike
from ascendgen.spec.yaml_reader import read_fragment

_TYPES: tuple[AttrType, ...] = get_args(AttrType)
_TYPE = re.compile(r"(?:(required|optional)\s+)?(\w+)\s*(?:\[\s*([0-9]{1,4})\s*\]|((?:\[\s*\])*))")
_SYNONYMS = {
    "string": "str",
    "int64": "int",
    "float32": "float",
    "list_int": "int[]",
    "list_float": "float[]",
    "list_bool": "bool[]",
    "list_list_int": "int[][]",
}
_FLOAT32_OVERFLOW = 2.0**128 - 2.0**103  # the first value that rounds to infinity


def read_attrs(root: Item, names: Namespace, report: Report) -> dict[str, Attr]:
    attrs = {}
    for name, item in root.entries("attrs").items():
        if not names.declare(name, "an attribute", item.key.position):
            continue
        if attr := _read_attr(name, item, report):
            attrs[name] = attr
        else:
            report.doubt(name)
    return attrs


def _read_attr(name: str, item: Item, report: Report) -> Attr | None:
    source = item.source
    head, equals, tail = source.text.partition("=")
    if slip := find_look_alike(source.part(0, len(head))):
        report.add([slip])
        return None
    match = _TYPE.fullmatch(head.strip())
    base = _SYNONYMS.get(match[2].lower(), match[2].lower()) if match else head
    spelled = base + ("[]" if match[3] else "[]" * match[4].count("[")) if match else head
    if match is None or spelled not in _TYPES:
        hint = f"write `TYPE` or `TYPE = DEFAULT`; {suggest(head.strip(), [*_TYPES, 'int[3]'])}"
        report.error(item.position, f"unknown attribute type {quoted(head.strip())}", hint)
        return None
    required = match[1] == "required" or not (match[1] or equals)
    attr = Attr(name, cast(AttrType, spelled), None, int(match[3]) if match[3] else None, required, item.key.position)
    if not equals:
        return attr
    default = source.part(len(source.text) - len(tail.lstrip()))
    if attr.type != "str" and (slip := find_look_alike(default)):
        report.add([slip])
        return attr
    try:
        return attr._replace(default=_default(attr, default))
    except Refusal as refusal:
        report.error(default.position, f"bad default for `{name}`: {refusal.message}", refusal.hint)
        return attr._replace(required=False)


def _default(attr: Attr, source: Source) -> AttrValue:
    text = source.text.strip()
    if not text:
        raise Refusal("nothing follows the `=`", 'give a value, or remove the `=`; an empty string is ""')
    if attr.type == "str":
        return _unquote(text)
    if not attr.type.endswith("[]"):
        return _ELEMENTS[attr.type](text)
    node = read_fragment(f"[{text[1:-1]}]" if text[0] + text[-1] == "()" else text)
    if node is None or not isinstance(node.content, list):
        raise Refusal(f"{quoted(text)} is not a list", "write one such as `[1, 2]` or `[]`")
    return attr_value(attr, node)


def _unquote(text: str) -> str:
    """A quoted string has Python's escapes, and a bare one has none."""
    if text[0] not in "\"'":
        return text
    import ast
    import warnings

    if re.fullmatch(r"""(?s)"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", text):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                return _string(ast.literal_eval(text.replace("\n", "\\n")))
            except (SyntaxError, ValueError):
                pass
    raise Refusal(f"{quoted(text)} is not one quoted string", "close the quote, and double each backslash inside it")


def _string(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise Refusal("a C++ string cannot hold a NUL or a lone surrogate", "remove it")
    return text


def _float32(text: str) -> float:
    number = scalars.real(text)
    if abs(number) >= _FLOAT32_OVERFLOW and "inf" not in text.lower():
        raise Refusal(f"{quoted(text)} is too large for a 32-bit float", "write `inf` if that is what you mean")
    return number


_ELEMENTS: dict[str, Callable[[str], AttrValue]] = {
    "int": scalars.integer,
    "float": _float32,
    "bool": scalars.boolean,
    "str": _string,
}


def attr_value(attr: Attr, node: Node) -> AttrValue:
    """Raises Refusal."""
    value = _typed(attr.type, node)
    if isinstance(value, tuple) and attr.length not in (None, len(value)):
        raise Refusal(f"it has {len(value)} items, and `{attr.name}` takes {attr.length}", f"give {attr.length}")
    return value


def _typed(type: str, node: Node) -> AttrValue:
    if type.endswith("[]") and isinstance(node.content, list):
        return tuple(_typed(type[:-2], member) for member in node.content)
    if type.endswith("[]"):
        raise Refusal(f"a list of type `{type}` is needed", "write one such as `[1, 2]` or `[]`")
    if not isinstance(node.content, str):
        raise Refusal(f"a single `{type}` is needed", "remove the brackets")
    return _ELEMENTS[type](node.content)
