"""The typed graph that a formula becomes for one choice of dtypes and parameters.

Nodes are interned, so equal subexpressions are one object and `is` compares them. The interpreter, shape
inference and the lowering all read this graph.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any, Literal, NamedTuple, TypeVar

from ascendgen.base.dtypes import DType
from ascendgen.base.errors import Error, Position

HostType = Literal["int", "float", "bool", "str", "ints", "floats", "axes", "none", "dtype"]


class FormulaError(Error):
    """A node cannot be built. The tracer adds the place."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


class Host:
    """A value that the host computes from shapes and attributes. Shapes are `ints`; `axes` is `ints` or None.

    | op | args | value |
    |---|---|---|
    | `const` | | a number, bool, string, DType or None |
    | `symbol` (a parameter's named value) | | its name and number |
    | `attr`, `extent`, `run`, `param`, `field`, `dtype` (a variable) | | the name; a run's has its dots |
    | `shape` (where none is declared), `absent` | | the tensor's name |
    | `soc` | | `cores` or `ub_bytes` |
    | `tuple` | numbers, and tuples to splice in | |
    | `add subtract multiply divide floor_divide remainder fmod power minimum maximum ceil_div align_up` | a, b | |
    | `bitwise_and bitwise_or bitwise_xor left_shift right_shift gcd` | a, b | |
    | `equal not_equal less less_equal greater greater_equal and or` | a, b; `and` and `or` are lazy | |
    | `negative abs not int float is_none itemsize`, and real functions by their NumPy names | a | |
    | `select` (lazy) | condition, if true, if false | |
    | `convert` (as `cast` does it), `fit` (an integer that must fit) | a | the DType |
    | `len size sum min max` | a tuple | |
    | `item`, `contains`, `repeat` | a tuple; an index, a member, a count | |
    | `slice` | a tuple, start, stop, step | |
    | `axis` (counted from 0) | an axis, a rank | |
    | `broadcast`, `broadcast_extent` | two or more shapes, or extents | |
    | `broadcasts_to`, `reshaped` (the second, with its -1 resolved) | two shapes | |
    | `share` (a quotient that must be whole) | an extent, a count | |
    | `reduced`; `reduced_size` | a shape, axes, keepdims; a shape, axes | |
    | `spliced` (one axis replaced by several) | a shape, an axis, the new extents | |
    | `axis_order` (of x's axes after `moveaxis`); `permuted` | a rank, sources, destinations; a shape, an order | |
    | `counter` (of a loop, from 0; it never stays in a graph) | the number of trips | the loop's number |
    | `slice_start`, `slice_length` | an extent, start, stop, step | |
    | `fits_within` (same rank, and no extent larger) | two shapes | |
    | `expect` (true, or the call is refused) | a condition | what is wrong if not |
    | `checks` (true, once all are evaluated) | any | |

    Build them with `host` and `shapes`, which fold constants and keep one canonical form.
    """

    __slots__ = ("args", "bounds", "depth", "op", "serial", "type", "value", "varies")

    def __init__(self, op: str, type: HostType, args: tuple[Host, ...], value: Any, serial: int) -> None:
        self.op = op
        self.type = type
        self.args = args
        self.value = value
        self.serial = serial  # orders the operands of commutative operations
        self.bounds: tuple[int, int] | None = None  # filled by `bounds.bounds`
        self.depth: int = 1 + max([arg.depth for arg in args], default=0)
        self.varies: bool = op == "counter" or any(arg.varies for arg in args)  # from trip to trip of a loop


class Tensor:
    """A value that lives on the device.

    | op | args | hosts | detail |
    |---|---|---|---|
    | `input` | | | the input's name |
    | `scalar` | | the value, already as `dtype` holds it; rank 0 | the unrounded Host, or None |
    | `arange` | | the length | |
    | `cast` | x | | true if stated, false for a promotion |
    | an elementwise function, by its NumPy name | operands, cast to the type it works in | | `fmod`: precise |
    | `sum mean max min argmax argmin any all` | x | axes, keepdims | `max` or `min`, if it was one on bools |
    | `var` | x | axes, keepdims, ddof | |
    | `subscript` | x | start, stop, step of each `slice`; the index of each `int` | `slice int new ellipsis` items |
    | `narrow` (a part of `split`) | x | axis, start, length | |
    | `reshape`, `broadcast_to` | x | | |
    | `concatenate` | parts, of one dtype | axis | |
    | `take take_along_axis gather` | x, indices | axis | |
    | `choice` | if true, if false | the condition | |

    `ops` has the others. The elementwise functions are the keys of `elementwise.ELEMENTWISE`.
    A stated `cast` from float32 to float32 does nothing on a chip, but rounds at `exact` precision.
    A subscript's bounds are as written, so they may be None or negative; `shapes.slice_start` and `shapes.axis`
    resolve them. Axes may be negative too; a reduction's are a tuple or None. Views keep their operand's dtype; `max`
    and `min` work in their result's, as `sum`, `mean` and `var` do.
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


class Origin:
    """Where a node first appears: its own place, and the text of the statement around it."""

    __slots__ = ("_locate", "statement")

    def __init__(self, locate: Callable[[], Position], statement: str) -> None:
        self._locate = locate
        self.statement = statement

    @property
    def position(self) -> Position:
        return self._locate()


class Nodes:
    """Makes nodes, and remembers what the spec called them and where it wrote them."""

    def __init__(self) -> None:
        self._hosts: dict[Hashable, Host] = {}
        self._tensors: dict[Hashable, Tensor] = {}
        self._loops: dict[Hashable, int] = {}
        self.broadcasts: dict[tuple[Host, Host], Host] = {}  # `shapes.broadcast` is asked the same again and again
        self.names: dict[Host | Tensor, str] = {}
        self.origins: dict[Host | Tensor, Origin] = {}
        self.demands: list[Host] = []  # checks that belong to no tensor, until the tracer collects them

    def loop_number(self, key: Hashable) -> int:
        return self._loops.setdefault(key, len(self._loops))

    def host(self, op: str, type: HostType, *args: Host, value: Hashable = None) -> Host:
        key = (op, type, args, repr(value))  # repr keeps 0.0 and -0.0 apart, and makes NaN equal itself
        if (node := self._hosts.get(key)) is None:
            node = self._hosts[key] = Host(op, type, args, value, len(self._hosts))
        return node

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
            if shape.varies or any(each.varies for each in hosts):
                raise FormulaError("a shape or an axis cannot depend on a loop's counter", "mask with `where` instead")
            self._tensors[key] = Tensor(op, dtype, shape, args, hosts, detail)
        return self._tensors[key]


class Graph(NamedTuple):
    """Each output has its declared dtype and shape: the final `cast` and `broadcast_to` are nodes.

    `checks` fails for a call whose shapes or attributes the formula cannot take; evaluate it before anything else.
    `reads` names the parameters and dtype variables that the formula's text asked for.
    """

    nodes: Nodes
    outputs: Mapping[str, Tensor]
    checks: Host
    reads: frozenset[str]


_Node = TypeVar("_Node")


def walk(roots: Iterable[_Node], operands: Callable[[_Node], Sequence[_Node]] = attrgetter("args")) -> Iterator[_Node]:
    """Every node that `roots` reach through their `operands`, once, operands first."""
    seen: set[_Node] = set()
    path: list[_Node] = []
    unvisited = [iter(roots)]
    while unvisited:
        for node in unvisited[-1]:
            if node in seen:
                continue
            seen.add(node)
            if below := operands(node):
                path.append(node)
                unvisited.append(iter(below))
                break
            yield node
        else:
            unvisited.pop()
            if path:
                yield path.pop()
