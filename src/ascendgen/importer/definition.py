"""An existing operator's definition: its tensors, attributes and chips, and what each chip overrides."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from ascendgen.base.cann import CONFIG_FLAGS
from ascendgen.base.dtypes import DType, find_dtype
from ascendgen.base.errors import Finding, FindingsError, Position

_EXAMPLES = 4
# metadef, base/asc/opdef/op_def_impl.cc: the flags of a configuration that is made from the name of a chip, and the
# calls on a tensor that a chip's configuration inherits. It resets the others.
_TOOLKIT_FLAGS = dict.fromkeys(CONFIG_FLAGS.values(), True) | {"NeedCheckSupportFlag": False}
_INHERITED = ("DataType", "Format", "UnknownShapeFormat", "ValueDepend", "Follow")


def some(items: Iterable[object]) -> str:
    texts = list(dict.fromkeys(map(str, items)))
    return ", ".join(texts[:_EXAMPLES]) + (f" and {len(texts) - _EXAMPLES} more" if len(texts) > _EXAMPLES else "")


class Unreadable(FindingsError):
    """Something that an operator needs could not be read, so it can be neither imported nor audited."""

    def __init__(self, position: Position, message: str, hint: str = "") -> None:
        super().__init__([Finding(position, message, hint)])


@dataclass
class Member:
    """A tensor or an attribute, with the arguments of each method that was called on it, such as `DataType`."""

    name: str
    position: Position
    options: dict[str, list[Any]] = field(default_factory=dict)

    def option(self, method: str, default: Any = None) -> Any:
        return next(iter(self.options.get(method, ())), default)


@dataclass
class Config:
    """The definition as a whole, or the `OpAICoreConfig` of a chip."""

    has_toolkit_flags: bool = False
    inputs: dict[str, Member] = field(default_factory=dict)
    outputs: dict[str, Member] = field(default_factory=dict)
    attrs: dict[str, Member] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)  # flags by method, and `ExtendCfgInfo` by key

    def __copy__(self) -> Config:
        """As in C++, a copy shares no tensor."""
        return copy.deepcopy(self)

    @property
    def settings(self) -> dict[str, Any]:
        return (_TOOLKIT_FLAGS if self.has_toolkit_flags else {}) | self.options


class Column(NamedTuple):
    """One signature that is built for one chip: a dtype and a format for each input, then each output."""

    soc: str
    dtypes: tuple[DType, ...]
    formats: tuple[str, ...]


@dataclass
class Definition:
    op: str
    path: Path
    position: Position
    common: Config = field(default_factory=Config)
    socs: dict[str, Config] = field(default_factory=dict)
    other_code: Position | None = None  # the first thing in its file that is no part of it
    names_tensors_in_chips: bool = False

    def adopt_tensors(self) -> None:
        """Some definitions name their tensors only in the configurations of their chips."""
        first = next(iter(self.socs.values()))
        self.names_tensors_in_chips = any(
            theirs and not own
            for own, theirs in ((self.common.inputs, first.inputs), (self.common.outputs, first.outputs))
        )
        self.common.inputs = self.common.inputs or first.inputs
        self.common.outputs = self.common.outputs or first.outputs

    def tensors(self, soc: str | None = None) -> list[Member]:
        """Inputs, then outputs, with the overrides of a chip."""
        config = self.socs[soc] if soc else Config()
        found = []
        for common, overrides in ((self.common.inputs, config.inputs), (self.common.outputs, config.outputs)):
            for name, tensor in common.items():
                override = overrides.get(name, tensor)
                inherited = {call: given for call, given in tensor.options.items() if call.startswith(_INHERITED)}
                found.append(Member(name, override.position, inherited | override.options))
        return found

    @property
    def macro_suffixes(self) -> list[str]:
        """What follows `DTYPE_` for each tensor."""
        outputs = [f"{name}_ref" if name in self.common.inputs else name for name in self.common.outputs]
        return [name.upper() for name in (*self.common.inputs, *outputs)]

    def columns(self, soc: str) -> list[Column]:
        return list(dict.fromkeys(self.listed_columns(soc)))

    def listed_columns(self, soc: str) -> list[Column]:
        """With any repeats."""
        tensors = self.tensors(soc)
        dtypes = [_choices(tensors, tensor, "DataType") for tensor in tensors]
        formats = [_choices(tensors, tensor, "Format") for tensor in tensors]
        lists = [*dtypes, *formats]
        count = max((len(choices.values) for choices in lists if choices.is_parallel), default=1)
        for tensor, choices in zip(tensors * 2, lists, strict=True):
            if choices.is_parallel and len(choices.values) not in (1, count):
                message = f"`{tensor.name}` lists {len(choices.values)} dtypes or formats, and another tensor {count}"
                raise Unreadable(tensor.position, message, "give every tensor one entry for each signature")
        free = list(dict.fromkeys(choices for choices in lists if not choices.is_parallel))
        columns = []
        for index, picks in product(range(count), product(*(choices.values for choices in free))):
            picked = dict(zip(free, picks, strict=True))
            row = [picked.get(choices) or choices.values[index % len(choices.values)] for choices in lists]
            types = tuple(_dtype(name, tensor) for name, tensor in zip(row, tensors, strict=False))
            columns.append(Column(soc, types, tuple(name.removeprefix("FORMAT_") for name in row[len(tensors) :])))
        return columns


class _Choices(NamedTuple):
    """`DataType` lists run in parallel; each `DataTypeList` multiplies the signatures."""

    owner: int
    values: tuple[str, ...]
    is_parallel: bool


def _choices(tensors: list[Member], tensor: Member, method: str) -> _Choices:
    follow = tensor.options.get("Follow", [None])
    if method not in tensor.options and follow[1:] in ([], ["ALL"], ["DTYPE" if method == "DataType" else "FORMAT"]):
        tensor = next((other for other in tensors if other.name == follow[0]), tensor)
    is_parallel = method + "List" not in tensor.options
    values = tensor.option(method if is_parallel else method + "List", ["FORMAT_ND"] if method == "Format" else None)
    if not values or not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise Unreadable(tensor.position, f"cannot work out the {method} list of `{tensor.name}`", "write it as a list")
    return _Choices(id(tensor), tuple(values), is_parallel)


def _dtype(name: str, tensor: Member) -> DType:
    dtype = find_dtype(name)
    if dtype is None:
        raise Unreadable(tensor.position, f"`{tensor.name}` takes `{name}`, which is no dtype that a spec can name")
    return dtype
