"""A kernel: a structured program over tiles, which is printed as one class.

A schedule builds it with `Compute` statements. Legalising turns those into `Block`s of instructions on temporaries,
allocation turns the blocks into plain statements on placed buffers, and the last pass adds `Sync`s.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import IntEnum
from typing import Literal, NamedTuple, Union

from ascendgen.base.dtypes import FLOAT32
from ascendgen.ir.access import GlobalTensor
from ascendgen.ir.buffers import MASK, Buffer, Level, Scalar, Tile
from ascendgen.ir.registers import VectorFunction
from ascendgen.ir.scalars import Expr, Variable
from ascendgen.ir.values import Value
from ascendgen.targets.runtime import MASK_SLOT, REINTERPRET, SLOT, Component, Signature

TypeArgument = str | int | bool
RUNS = "RUNS"  # stands for a kernel's `runs` among type arguments


class Schedule(IntEnum):
    """These numbers are in tiling keys, so they never change, and a new schedule takes the next."""

    FLAT = 0  # tensors of one shape, from end to end
    BROADCAST = 1  # any strides
    ROWS = 2  # a fold whose rows fit in a tile
    STREAM = 3  # a core takes each of its rows in several tiles
    SPLIT = 4  # several cores share a row
    GATHER = 5
    COPY = 6
    MIXED = 7  # the schedules travel in the tiling data
    PRODUCT = 8
    PICK = 9  # a write by index, in which each core picks out the rows that it owns
    WINDOWS = 10  # the same, in which a core holds a part of the target
    REPEAT = 11  # a loop whose state stays on chip
    ATTEND = 12  # a product, a softmax and a product in one loop

    @property
    def constant(self) -> str:
        return f"SCH_{self.name}"


class Instr(NamedTuple):
    """One instruction of the vector pipe, by its Ascend C name, or one of these.

    | op | does |
    |---|---|
    | `Compare` | takes a tile or a scalar second, as does `Select`; `mode` is EQ, LT, LE, GT or GE |
    | `Copy` | keeps the bits |
    | `Widen`, `Narrow` | a cast to or from float32 that does nothing where the dtype variable is float |
    | `WidenInto` | the same into a given buffer, which copies where it is float |
    | `Routine` | runs `routine` |
    | `Reserve` | only in a `Block`: gives `dst` its storage, which a vector function then fills |
    | `Store` | only in a `Block`: the result ends up in a placed buffer, by a copy if it has to |
    | `If`, `Else`, `End` | only in a `Block`: a branch on a scalar. `If` has the tile that both arms write as `dst` |
    """

    op: str
    dst: Tile | None
    sources: tuple[Tile | Scalar, ...]
    level: Level
    mode: str = ""
    scratch: tuple[Tile, ...] = ()
    in_place: bool = True  # `dst` may be a source
    routine: Routine | None = None
    note: str = ""  # the formula's statement
    lanes: Expr | None = None  # if not the level's count

    @property
    def pipe(self) -> str:
        return "V"

    @property
    def destroys(self) -> tuple[Tile, ...]:
        return ()

    def reads(self) -> list[Buffer]:
        return [source.buffer for source in self.sources if isinstance(source, Tile)]

    def writes(self) -> list[Buffer]:
        written = [tile.buffer for tile in self.scratch]
        return written if self.dst is None else [self.dst.buffer, *written]

    def with_operands(self, change: Callable[[Tile], Tile], scalar: Callable[[Scalar], Scalar] | None = None) -> Instr:
        sources = tuple(
            change(each) if isinstance(each, Tile) else scalar(each) if scalar else each for each in self.sources
        )
        return self._replace(
            dst=self.dst and change(self.dst), sources=sources, scratch=tuple(map(change, self.scratch))
        )


class Intrinsic(NamedTuple):
    """A function of the runtime, or a method of a member. Its signature says what it does to each tile."""

    function: Signature
    arguments: tuple[Argument, ...] = ()
    on: Expr | None = None
    types: tuple[TypeArgument | VectorFunction, ...] = ()
    note: str = ""

    @property
    def op(self) -> str:
        return "Intrinsic"

    @property
    def pipe(self) -> str:
        return self.function.pipe

    @property
    def in_place(self) -> bool:
        return self.function.in_place

    @property
    def dst(self) -> Tile | None:
        return next(self._tiles("w"), None)

    @property
    def destroys(self) -> tuple[Tile, ...]:
        return tuple(self._tiles("d"))

    def reads(self) -> list[Buffer]:
        return [tile.buffer for tile in self._tiles("rdu")]

    def writes(self) -> list[Buffer]:
        return [tile.buffer for tile in self._tiles("wdu")]

    def with_operands(
        self, change: Callable[[Tile], Tile], scalar: Callable[[Scalar], Scalar] | None = None
    ) -> Intrinsic:
        arguments = (
            change(each) if isinstance(each, Tile) else scalar(each) if scalar and isinstance(each, Scalar) else each
            for each in self.arguments
        )
        return self._replace(arguments=tuple(arguments))

    def _tiles(self, effects: str) -> Iterator[Tile]:
        for place, argument in enumerate(self.arguments):
            if isinstance(argument, Tile) and self.function.effect(place) in effects:
                yield argument


Argument = Union[Expr, Tile, Scalar, Intrinsic]  # noqa: UP007


class Copy(NamedTuple):
    """The current tile of some operands, between global memory and a buffer of a queue."""

    is_input: bool
    queue: Variable
    operands: tuple[Variable, ...]


class Sync(NamedTuple):
    """What follows on the second pipe waits for what came before on the first. `ALL` and `CORES` come in pairs."""

    source: str
    target: str


ALL_PIPES = Sync("ALL", "ALL")
ALL_CORES = Sync("CORES", "CORES")


class Let(NamedTuple):
    """A new variable. `type` is a dtype's ctype, a struct of the runtime, `bytes`, `reference` or `pointer`."""

    name: str
    type: str
    value: Argument


class Bind(NamedTuple):
    """Gives a buffer's variable its storage, perhaps `again`."""

    buffer: Buffer
    storage: Argument
    again: bool = False


class Assign(NamedTuple):
    target: Expr
    value: Argument


class Comment(NamedTuple):
    text: str


class For(NamedTuple):
    """Values are carried from trip to trip in kept buffers."""

    counter: str
    begin: Expr
    end: Expr
    body: Body


class While(NamedTuple):
    condition: Argument
    body: Body


class Return(NamedTuple):
    pass


class If(NamedTuple):
    condition: Argument
    then: Body
    otherwise: Body = ()
    known: Literal["running", "instantiating", "splitting", "compiling"] = "running"


class Invoke(NamedTuple):
    method: str
    arguments: tuple[Argument, ...] = ()


class RunKernel(NamedTuple):
    kernel: str
    types: tuple[TypeArgument, ...]
    arguments: tuple[Argument, ...]


class Maker(NamedTuple):
    """The runtime makes a value at `level`, from its operands at `operand_level`, or without them if that is None."""

    function: Signature
    on: Variable
    level: Level
    operand_level: Level | None
    ctype: str = ""
    further: tuple[Tile, ...] = ()  # arguments


class Compute(NamedTuple):
    """Puts values in buffers, in this order. A `given` buffer may get a result once nothing later needs what it held.

    `dense`: no junk lies among the first `count` elements, so the instructions may branch on their values.
    """

    results: tuple[tuple[Buffer, Value], ...]
    given: Mapping[Value, Buffer]
    makers: Mapping[Value, Maker]
    dense: bool = False
    together: bool = False  # all results are computed before any is put in its buffer


class Block(NamedTuple):
    """Each temporary is written once, but for the result of a branch, and is not used outside."""

    steps: tuple[Instr | Intrinsic, ...]


Statement = Union[  # noqa: UP007
    Instr, Intrinsic, Copy, Sync, Let, Bind, Assign, Comment, For, While, If, Return, Invoke, RunKernel, Compute, Block
]
Body = tuple[Statement, ...]


class Routine:
    """A long sequence, as a function beside the kernels: `name(*tiles, count)`. There is one object for each."""

    __slots__ = ("block", "body", "doc", "name", "scratch", "tiles")

    def __init__(
        self, name: str, doc: str, tiles: tuple[Buffer, ...], scratch: tuple[Buffer, ...], block: Block, body: Body
    ) -> None:
        self.name = name
        self.doc = doc
        self.tiles = tiles  # the result, and then the operands
        self.scratch = scratch
        self.block = block  # `body` before it was allocated
        self.body = body


class Method(NamedTuple):
    name: str
    body: Body
    parameters: tuple[tuple[str, str], ...] = ()  # each a name and a type
    doc: str = ""


class Member(NamedTuple):
    """An object of the runtime. One that no method needs is left out."""

    name: str
    component: Component
    types: tuple[TypeArgument, ...]
    setup: Body


class Use(NamedTuple):
    """A schedule that a kernel serves, with the values of its `options`."""

    schedule: Schedule
    options: tuple[TypeArgument, ...] = ()
    waits: bool = False  # whether cores wait for each other


class Kernel(NamedTuple):
    """`Init` takes the `tensors`, runs `setup` and sets the members up. The first method is `Process`."""

    name: str
    doc: str
    uses: tuple[Use, ...]
    tensors: tuple[tuple[str, GlobalTensor | None], ...]  # None is the workspace
    setup: Body
    members: tuple[Member, ...]
    methods: tuple[Method, ...]
    options: tuple[tuple[str, str], ...] = ()  # template parameters after the dtypes, each a name and a type
    runs: int = 0  # the most that its space can have, where its members need to know
    counters: tuple[str, ...] = ()  # of the loops around it, which `Init` takes after the tensors
    reducer: Variable | None = None  # if its plan says whether the rows of its tiles suit registers
    register_methods: tuple[Method, ...] = ()  # on the 950, these stand for the `methods` where they do
    on_cubes: Body = ()  # a cube core runs this in place of the methods

    def with_bodies(self, change: Callable[[Method], Iterable[Statement]]) -> Kernel:
        return self._replace(methods=tuple(method._replace(body=tuple(change(method))) for method in self.methods))


def slot_storage(buffer: Buffer, slot: int) -> Argument:
    """A routine has no work area, and gets its slots as parameters."""
    area = Variable(buffer.level.area)
    if buffer.dtype is MASK:
        return Intrinsic(MASK_SLOT, (slot,), area) if area.name else Variable(f"mask{slot}")
    if area.name:
        return Intrinsic(SLOT, (slot,), area, (buffer.ctype,))
    work = Variable(f"work{slot}")
    return work if buffer.dtype == FLOAT32 else Intrinsic(REINTERPRET, (work,), types=(buffer.ctype,))


def statements(body: Iterable[Statement]) -> Iterator[Statement]:
    """All of them, each before those that it holds."""
    for statement in body:
        yield statement
        if isinstance(statement, (For, While)):
            yield from statements(statement.body)
        elif isinstance(statement, If):
            yield from statements(statement.then + statement.otherwise)
        elif isinstance(statement, Block):
            yield from statement.steps


def rewritten(body: Body, change: Callable[[Statement], Iterable[Statement]]) -> Body:
    """`change` gets every statement but loops and branches, and says what stands for it."""
    result: list[Statement] = []
    for statement in body:
        if isinstance(statement, (For, While)):
            result.append(statement._replace(body=rewritten(statement.body, change)))
        elif isinstance(statement, If):
            then, otherwise = rewritten(statement.then, change), rewritten(statement.otherwise, change)
            result.append(statement._replace(then=then, otherwise=otherwise))
        else:
            result += change(statement)
    return tuple(result)


def variables_in(body: Iterable[Statement]) -> set[str]:
    """The names of the variables and buffers that `body` mentions."""
    found: set[str] = set()
    pending: list[object] = list(body)
    while pending:
        node = pending.pop()
        if isinstance(node, (Variable, Buffer)):
            found.add(node.name)
        elif isinstance(node, Instr):
            found.update([buffer.name or buffer.level.area for buffer in node.reads() + node.writes()])
            pending += [each.value for each in node.sources if isinstance(each, Scalar)]
            pending.append(Variable(node.level.elements) if node.lanes is None else node.lanes)
        elif isinstance(node, Tile):
            found.add(node.buffer.name)
        elif isinstance(node, tuple) and not isinstance(node, (Signature, VectorFunction)):
            pending += node
    return found
