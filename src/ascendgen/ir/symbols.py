"""The names in a kernel. They come from the formula, so an edit renames only what it touches.

Every local and member starts with a small letter, and everything of the toolkit's and the runtime's with a capital.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator

from ascendgen.formula.graph import Host, Nodes
from ascendgen.ir.values import Constant, Load, Value
from ascendgen.spec.names import is_local_name

ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")

# A capital or an underscore in front may be an API, a template parameter or a macro. Members end in `_`.
_PLAIN = re.compile(r"[a-z][A-Za-z0-9_]*(?<!_t)(?<!_)")
_WORD = re.compile("[A-Za-z0-9]+")
_TRANSPARENT = ("convert", "fit", "float", "int")
_INFIXES = {
    "add": "plus", "subtract": "minus", "multiply": "times", "divide": "over", "floor_divide": "div",
    "remainder": "mod", "power": "to", "equal": "is", "not_equal": "isNot", "less": "below", "less_equal": "atMost",
    "greater": "above", "greater_equal": "atLeast", "and": "and", "or": "or",
}  # fmt: skip
_NOUNS = {
    "add": "total", "subtract": "difference", "multiply": "product", "divide": "quotient", "where": "chosen",
    "choice": "chosen", "maximum": "larger", "minimum": "smaller", "position": "position", "held": "total",
}  # fmt: skip


def camel(*phrases: str) -> str:
    """`camel("grad_output", "wide")` is `gradOutputWide`. What C++ cannot spell is left out."""
    words = [word.lower() if word.isupper() else word for phrase in phrases for word in _WORD.findall(phrase)]
    joined = "".join(word[0].upper() + word[1:] for word in words)
    return joined[0].lower() + joined[1:] if joined[:1].isalpha() else f"value{joined}"


def capitalised(name: str) -> str:
    return camel("x", name)[1:]


def spelled(name: str, suffix: str = "value") -> str:
    """`name` itself if a local can have it."""
    return name if _PLAIN.fullmatch(name) and is_local_name(name) else camel(name, suffix)


def alternatives(stem: str) -> Iterator[str]:
    """Names for further things that would be called `stem`."""
    yield from (camel(ordinal, stem) for ordinal in ORDINALS[1:])
    yield from (camel(stem, f"number{number}") for number in itertools.count(len(ORDINALS) + 1))


class Symbols:
    """Hands out names that differ from each other, from C++'s own and from those `taken`."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._further: dict[str, Iterator[str]] = {}

    def fresh(self, *wishes: str) -> str:
        """The first wish that is free, in camel case."""
        stems = [spelled(camel(wish)) for wish in wishes if wish]
        further = self._further.setdefault(stems[0], alternatives(stems[0]))
        name = next(name for name in itertools.chain(stems, further) if name not in self._taken)
        self._taken.add(name)
        return name


def describe(value: Value, depth: int = 3) -> str:
    """A name that says what `value` is: the sum of `x * x` is `xSquaredSum`."""
    if value.name or isinstance(value, Load):
        return value.name or value.detail.tensor.name  # type: ignore[attr-defined]
    tensors = [arg for arg in dict.fromkeys(value.args) if not isinstance(arg, Constant)]
    if value.op == "cast":
        return describe(value.args[0], depth)
    if not depth or not tensors or (value.op in _NOUNS and len(tensors) > 1):
        return _NOUNS.get(value.op, camel(value.op))
    operand = describe(tensors[0], depth - 1)
    if value.op == "multiply":
        return camel(operand, "squared" if value.args[0] is value.args[1] else "scaled")
    if value.op in ("add", "subtract"):
        return camel(operand, "shifted")
    return camel(operand, str(value.detail) if value.op == "reduce" else _NOUNS.get(value.op, value.op))


def describe_host(host: Host, nodes: Nodes, depth: int = 3) -> str:
    """`p - 1` is `pMinus1`."""
    if host in nodes.names:
        return nodes.names[host]
    if host.op in _TRANSPARENT:
        return describe_host(host.args[0], nodes, depth)
    if not host.args:
        text = describe_number(host.value[0] if host.op == "symbol" else host.value)
        return text + {"absent": "Absent", "extent": "Extent"}.get(host.op, "")
    if host.op == "select":
        return describe_host(host.args[1], nodes, depth)
    parts = [describe_host(arg, nodes, depth - 1) for arg in host.args] if depth else []
    if host.op in _INFIXES and len(parts) == 2:
        return camel("one" if parts[0] == "1" else parts[0], _INFIXES[host.op], parts[1])
    return camel(host.op, *parts)


def describe_number(number: object) -> str:
    return (f"{number:g}".replace(".", "p") if isinstance(number, float) else str(number)).replace("-", "Neg")
