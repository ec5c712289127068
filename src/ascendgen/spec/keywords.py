"""From Python keywords to a `Spec`. They become the nodes that YAML would give, and take the same checks."""

from __future__ import annotations

import os
from collections.abc import Mapping
from types import FunctionType

from ascendgen.base.errors import Position, SpecError
from ascendgen.base.source import Source
from ascendgen.spec import limits
from ascendgen.spec.load import build_spec
from ascendgen.spec.model import Spec
from ascendgen.spec.nodes import File, Node, Pair
from ascendgen.spec.report import WORD, Report

_PATH = "<define>"


def define_spec(**keywords: object) -> Spec:
    """A keyword that is None is left out. `compute` may be a Python function, whose source is read and never run."""
    given = {key: value for key, value in keywords.items() if value is not None}
    if isinstance(function := given.get("compute"), FunctionType):
        given["compute"] = _formula(function, given)
    return build_spec(_Converter().node(given, "", 0), None, Report())


def _formula(function: FunctionType, given: Mapping[str, object]) -> Source:
    from ascendgen.spec.python_function import formula_of  # `inspect` is slow to import

    declarations = {key: given.get(key) for key in ("inputs", "attrs", "params", "outputs", "dtypes")}
    names = {key: list(map(str, value)) if isinstance(value, Mapping) else [] for key, value in declarations.items()}
    taken = WORD.findall(_Converter().node(declarations, "", 0).words)
    return formula_of(function, [*names["inputs"], *names["attrs"], *names["params"]], names["outputs"], taken)


class _Located(Node):
    """A scalar that comes with its own positions."""

    __slots__ = ("_source",)

    def __init__(self, source: Source) -> None:
        super().__init__(source.text, '"', File(_PATH, ""), (0, 0), (0, 0))
        self._source = source

    @property
    def position(self) -> Position:
        return self._source.position

    @property
    def source(self) -> Source:
        return self._source


class _Converter:
    """A finding has no file to show, so it shows the way to the value, as in `inputs.x: T[N`."""

    def __init__(self) -> None:
        self._items = 0

    def node(self, value: object, where: str, depth: int) -> Node:
        self._items += 1
        if depth > limits.DEPTH or self._items > limits.ITEMS:
            message = f"the spec passes the limit of {limits.DEPTH} levels or {limits.ITEMS:,} items"
            raise SpecError.at(Position(_PATH, text=where), message, "give large cases as `shapes`")
        if isinstance(value, Source):
            return _Located(value)
        if hasattr(value, "tolist") and not isinstance(value, type):
            value = value.tolist()
        content: list[Node] | dict[str, Pair]
        if isinstance(value, Mapping):
            paths = {key: f"{where}.{_text(key, where)}".lstrip(".") for key in value}
            content = {
                _text(key, where): Pair(_key(_text(key, where), path), self.node(value[key], path, depth + 1))
                for key, path in paths.items()
            }
        elif isinstance(value, list | tuple | range):
            content = [self.node(member, f"{where}[{index}]", depth + 1) for index, member in enumerate(value)]
        elif value is None:
            return Node("null", "", File(_PATH, f"{where}: null"), (0, len(where) + 2), (0, len(where) + 6))
        else:
            return _Located(_scalar(_text(value, where), where))
        return Node(content, "", File(_PATH, where), (0, 0), (0, 0))


def _key(text: str, path: str) -> Node:
    return _Located(Source(text, Position(_PATH, 1, max(len(path) - len(text), 0) + 1, path)))


def _scalar(text: str, where: str) -> Source:
    if where == "compute":
        from textwrap import dedent

        text = dedent(text.replace("\r\n", "\n"))
    lines = text.split("\n")
    prefix = f"{where}: "

    def locate(line: int, column: int) -> Position:
        return Position(_PATH, line, len(prefix) + column + 1, prefix + lines[min(line, len(lines)) - 1])

    return Source(text, locate(1, 0), locate)


def _text(value: object, where: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and value.bit_length() > 128:
        raise SpecError.at(Position(_PATH, text=where), "this integer is too large", "use at most 64 bits")
    if isinstance(value, str | int | float):
        return str(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, type):  # `float`, or `np.float16`
        return value.__name__
    if hasattr(value, "itemsize"):  # a NumPy or PyTorch dtype
        return str(value)
    hint = "give text, numbers, lists and dicts; only `compute` may be a function"
    raise SpecError.at(Position(_PATH, text=where), f"a spec cannot hold a `{type(value).__name__}`", hint)
