"""What a spec declares, as far as its expressions can see it, and the parser of tensor declarations."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from ascendgen.base.errors import Finding, Position, SpecError
from ascendgen.base.source import Source
from ascendgen.formula.graph import HostType
from ascendgen.formula.syntax import Expression, parse_expression

MAX_RANK = 8


class Run(NamedTuple):
    """Any number of axes. `name` keeps its dots: `...` or `...batch`."""

    name: str


Axis = int | str | Run | Expression  # a fixed extent, a named one, a run, or (outputs only) a host expression


class TensorType(NamedTuple):
    """`[optional|list] [strided] DTYPE[SHAPE]`. `dtype` is a variable, or a spelling that `find_dtype` may know."""

    presence: Literal["required", "optional", "list"]
    dtype: str
    shape: tuple[Axis, ...] | None
    position: Position  # of the dtype
    strided: bool = False  # it is read or updated through its own strides
    bounded: int | None = None  # the axis of an output that is written `<=N`; negative if a run is in front of it

    def __str__(self) -> str:
        words = [self.presence] * (self.presence != "required") + ["strided"] * self.strided
        return " ".join([*words, self.dtype + self.shape_text])

    @property
    def shape_text(self) -> str:
        texts = [_axis_text(axis) for axis in self.shape or ()]
        if self.bounded is not None:
            texts[self.bounded] = f"<={texts[self.bounded]}"
        return "" if self.shape is None else f"[{', '.join(texts)}]"


AttrValue = int | float | bool | str | tuple[int, ...] | tuple[float, ...]


class Attr(NamedTuple):
    type: HostType  # int, float, bool, str, ints or floats
    length: int | None = None  # of `int[3]`
    default: AttrValue | None = None


class Scope(NamedTuple):
    """Every name of a spec. The spec has checked that none is declared twice, and that each tensor's dtype exists."""

    inputs: Mapping[str, TensorType]
    outputs: Mapping[str, TensorType]
    attrs: Mapping[str, Attr]
    dtype_variables: tuple[str, ...]
    params: Mapping[str, HostType]  # `int` or `bool`; a `datatype` parameter is its dtype variable and is not here
    constants: Mapping[str, int]  # the named values of parameters

    def extents(self) -> dict[str, Position]:
        """The extent names that the inputs bind, each with the first declaration that has it."""
        found: dict[str, Position] = {}
        for declared in self.inputs.values():
            for axis in declared.shape or ():
                if isinstance(axis, str):
                    found.setdefault(axis, declared.position)
        return found


_DECLARATION = re.compile(
    r"\s*((?:(?:optional|list|strided)\s+(?=\w))*)([A-Za-z_]\w*)\s*(?:\[(.*)\]\s*)?", re.ASCII | re.DOTALL
)
_RUN = re.compile(r"\.\.\.(?:[A-Za-z_]\w*)?", re.ASCII)
_EXAMPLE = "write `[optional|list] [strided] DTYPE[SHAPE]`, such as `T`, `float32[N, 3]` or `optional T[..., D]`"


def parse_tensor_type(source: Source, *, output: bool) -> TensorType:
    """Raises SpecError."""
    match = _DECLARATION.fullmatch(source.text)
    if match is None:
        raise _malformed(source)
    position = source.at(1, match.start(2))
    words = match[1].split()
    strided = "strided" in words
    if len(words) > 1 + strided or words.count("strided") > 1:
        raise _malformed(source)
    presence: Literal["required", "optional", "list"] = (
        "optional" if "optional" in words else "list" if "list" in words else "required"
    )
    if strided and presence == "list":
        raise SpecError.at(source.position, "the members of a list cannot be `strided`", "leave it out")
    if match[3] is None:
        return TensorType(presence, match[2], None, position, strided)

    shape: list[Axis] = []
    bounded: int | None = None
    findings: list[Finding] = []
    items = list(_items(match[3]))
    for place, (offset, text) in enumerate(items):
        start = match.start(3) + offset
        item = source.part(start + len(text) - len(text.removeprefix("<=").lstrip()), start + len(text))
        try:
            shape.append(_axis(item, output))
        except SpecError as error:
            findings += error.findings
        if text.startswith("<="):
            is_run = [each.startswith(("...", "*")) for _, each in items]
            if not output or bounded is not None or item.text.startswith(("...", "*")):
                findings.append(Finding(item.position, "only one extent, of an output, can be a bound", "remove `<=`"))
            bounded = place - len(items) if any(is_run[:place]) else place
    runs = sum(isinstance(axis, Run) for axis in shape)
    if runs > 1 and not output:
        findings.append(Finding(position, "an input's shape can have only one run of axes", "keep one `...`"))
    if len(shape) - runs > MAX_RANK:
        findings.append(Finding(position, f"a tensor has at most {MAX_RANK} axes", "merge some of them"))
    if findings:
        raise SpecError(findings)
    return TensorType(presence, match[2], tuple(shape), position, strided, bounded)


def _malformed(source: Source) -> SpecError:
    if source.text.count("[") > source.text.count("]"):
        hint = "close it; inside `{...}` or `[...]`, quote the whole declaration"
        return SpecError.at(source.position, "this shape has no closing `]`", hint)
    return SpecError.at(source.position, "this is not a tensor declaration", _EXAMPLE)


def _items(text: str) -> Iterator[tuple[int, str]]:
    """The parts between top-level commas, stripped, each with its offset. A trailing comma is allowed."""
    depth = start = 0
    for index, character in enumerate(text + ","):
        depth += (character in "([") - (character in ")]")
        if index == len(text) or (character == "," and depth == 0):
            item = text[start:index]
            if item.strip() or index < len(text):
                yield index - len(item.lstrip()), item.strip()
            start = index + 1


def _axis(item: Source, output: bool) -> Axis:
    if _RUN.fullmatch(item.text):
        return Run(item.text)
    if not item.text:
        raise SpecError.at(item.position, "an extent is missing here", "remove the extra comma")
    if re.fullmatch(r"[0-9]{1,16}", item.text):
        return int(item.text)
    if re.fullmatch(r"-[0-9]+|[?*]", item.text):
        hint = "a name, such as `N`, matches any extent, and `...` any number of axes"
        raise SpecError.at(item.position, f"`{item.text}` is not an extent", hint)
    expression = parse_expression(item)
    if isinstance(expression.tree, ast.Name) and item.text.isascii():
        return expression.tree.id
    if output:
        return expression
    hint = "give the extent an ASCII name, and state how it relates to others under `require`"
    raise SpecError.at(item.position, "an input's extent is a name, a number or `...`", hint)


def _axis_text(axis: Axis) -> str:
    if isinstance(axis, Run):
        return axis.name
    return axis.text if isinstance(axis, Expression) else str(axis)
