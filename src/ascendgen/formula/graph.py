"""The typed graph that a formula becomes for one choice of dtypes and parameters.

Nodes are interned, so equal subexpressions are one object and `is` compares them. The interpreter, shape
inference and the lowering all read this graph.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, TypeVar

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import Position

HostType = Literal["int", "float", "bool", "str", "ints", "floats", "axes", "none"]


class Host:
    """A value that the host computes from shapes and attributes. Shapes are `ints`; `axes` is `ints` or None.

    `op` is `const` (`value`), `attr` (`value` is its name), `absent` (`value` names an optional input), or an
    operation on `args`.
    """

    __slots__ = ("args", "op", "type", "value")

    def __init__(self, op: str, type: HostType, args: tuple[Host, ...], value: Hashable) -> None:
        self.op = op
        self.type = type
        self.args = args
        self.value = value


class Tensor:
    """A value that lives on the device.

    | op | args | hosts | detail |
    |---|---|---|---|
    | `input` | | | the input's name |
    | `scalar` | | the value, already as `dtype` holds it; rank 0 | |
    | `arange` | | the length | |
    | `cast` | x | | |
    | an elementwise function, by its NumPy name | operands, cast to the type it works in | | `fmod`: precise |
    | `sum mean max min argmax argmin any all` | x | axes, keepdims | |
    | `var` | x | axes, keepdims, ddof | |
    | `subscript` | x | start, stop, step of each `slice`; the index of each `int` | `slice int new ellipsis` items |
    | `narrow` (a part of `split`) | x | axis, start, length | |
    | `reshape`, `broadcast_to` | x | | |
    | `concatenate` | parts, of one dtype | axis | |
    | `take take_along_axis gather` | x, indices | axis | |
    | `choice` | if true, if false | the condition | |
    """

    __slots__ = ("args", "detail", "dtype", "hosts", "op", "shape")

    def __init__(
        self, op: str, dtype: DType, shape: Host, args: tuple[Tensor, ...], hosts: tuple[Host, ...], detail: Hashable
    ) -> None:
        self.op = op
        self.dtype = dtype
        self.shape = shape
        self.args = args
        self.hosts = hosts
        self.detail = detail


class Origin(NamedTuple):
    """Where a node first appears: its own place, and the text of the statement around it."""

    position: Position
    statement: str


class Nodes:
    """Makes nodes, and remembers what the spec called them and where it wrote them."""

    def __init__(self) -> None:
        self._hosts: dict[Hashable, Host] = {}
        self._tensors: dict[Hashable, Tensor] = {}
        self.names: dict[Host | Tensor, str] = {}
        self.origins: dict[Host | Tensor, Origin] = {}

    def host(self, op: str, type: HostType, *args: Host, value: Hashable = None) -> Host:
        key = (op, type, args, repr(value))  # repr keeps 0.0 and -0.0 apart, and makes NaN equal itself
        if key not in self._hosts:
            self._hosts[key] = Host(op, type, args, value)
        return self._hosts[key]

    def tensor(
        self,
        op: str,
        dtype: DType,
        shape: Host,
        args: tuple[Tensor, ...] = (),
        hosts: tuple[Host, ...] = (),
        detail: Hashable = None,
    ) -> Tensor:
        key = (op, dtype.name, shape, args, hosts, detail)
        if key not in self._tensors:
            self._tensors[key] = Tensor(op, dtype, shape, args, hosts, detail)
        return self._tensors[key]


class Graph(NamedTuple):
    """Each output has its declared dtype and shape: the final `cast` and `broadcast_to` are nodes."""

    nodes: Nodes
    outputs: Mapping[str, Tensor]


_Node = TypeVar("_Node", Host, Tensor)


def walk(roots: Iterable[_Node]) -> Iterator[_Node]:
    """Every node that `roots` reach through `args`, once, operands first."""
    seen: set[_Node] = set()
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, ready = pending.pop()
        if ready:
            yield node
        elif node not in seen:
            seen.add(node)
            pending.append((node, True))
            pending.extend((arg, False) for arg in reversed(node.args))
