"""What a tile program is made of. The printers read only this module."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from ascendgen.base.dtypes import FLOAT32, DType
from ascendgen.formula.graph import Host

MASK = DType("mask", "opaque", 1, "uint8_t", "", -1)
SLOT_BYTES = 4
MASKS_PER_BYTE = 4  # a mask gets two bits per element, which keeps it aligned in a tile of 128

# work: a slot of the work area. bound: the schedule's tensor `home`. The other two stand for a tensor whose type is a
# template parameter: they are `home` itself where that is float, and a slot where it is narrower.
Role = Literal["work", "bound", "widened", "result"]


class Level(NamedTuple):
    """Tensors of one length. Both are C++: the number of `elements`, and their `work` area."""

    elements: str
    work: str


class Buffer:
    """One value's storage. Allocation fills `slot`, `heir` and `variable`, and may give it a `home`."""

    __slots__ = ("ctype", "dtype", "heir", "home", "level", "name", "named", "queued", "role", "slot", "variable")

    def __init__(self, dtype: DType, level: Level, name: str, ctype: str | None = None) -> None:
        self.dtype = dtype
        self.level = level
        self.ctype = ctype or dtype.ctype
        self.name = name
        self.named = False  # by the spec, so that the name is worth a variable of its own
        self.role: Role = "work"
        self.home = ""
        self.queued = False  # a queue orders it against earlier programs
        self.slot = -1
        self.heir: Buffer | None = None  # the value that overwrites this one in place
        self.variable = ""

    @property
    def is_generic(self) -> bool:
        """Whether the same text must serve float, half and bfloat16."""
        return self.dtype.is_float and self.dtype.bits <= 32 and self.ctype != self.dtype.ctype

    @property
    def slots(self) -> range:
        return range(self.slot, self.slot + (2 if self.dtype.bits == 64 else 1))


class Tile(NamedTuple):
    """A buffer read as `dtype`. If that is narrower than the buffer's own, each element is several lanes."""

    buffer: Buffer
    dtype: DType

    def view(self, dtype: DType) -> Tile:
        return Tile(self.buffer, dtype)


class Scalar(NamedTuple):
    """A constant, or a value that the host passes in the tiling data."""

    dtype: DType
    value: float | Host
    negated: bool = False  # of a host value only

    @property
    def constant(self) -> float | None:
        return None if isinstance(self.value, Host) else self.value

    def opposite(self) -> Scalar:
        if isinstance(self.value, Host):
            return self._replace(negated=not self.negated)
        return self._replace(value=-float(self.value) if self.dtype.is_float else -self.value)


class Mask(NamedTuple):
    """Bools as one bit each. Negating one costs nothing."""

    tile: Tile
    inverted: bool = False

    def __invert__(self) -> Mask:
        return Mask(self.tile, not self.inverted)


class Call(NamedTuple):
    """The schedule's own C++, with the names that its operands have in `text`."""

    text: str
    sources: tuple[str, ...]
    scratch: tuple[str, ...]
    updates: tuple[str, ...]
    uses: tuple[str, ...]


class Routine:
    """A function of the maths header: `name(result, *parameters, *scratch, count)`."""

    __slots__ = ("doc", "name", "parameters", "program", "result", "scratch")

    def __init__(self, name: str, doc: str, result: Tile, parameters: tuple[Tile, ...], program: Program) -> None:
        self.name = name
        self.doc = doc
        self.result = result
        self.parameters = parameters
        self.program = program
        self.scratch = {f"work{slot}": FLOAT32 for slot in range(sum(program.slots.values()))}
        self.scratch |= {f"mask{slot}": MASK for slot in range(sum(program.masks.values()))}


class Step:
    """One instruction, by its Ascend C name, or one of these.

    | op | does |
    |---|---|
    | `Compare` | takes a tile or a scalar second, as does `Select`; `mode` is EQ, LT, LE, GT or GE |
    | `Copy` | keeps the bits |
    | `Widen`, `Narrow` | a cast to or from float32 that does nothing where the template parameter is float |
    | `WidenInto` | the same from a slot, which copies where it is float |
    | `Routine`, `Call` | runs `detail` |
    | `If`, `Else`, `End` | branches on a scalar; `If` has the tile that both arms write as its `dst` |
    """

    __slots__ = (
        "barrier", "declares", "destroys", "detail", "dst", "in_place", "level", "mode", "op", "scratch", "sources",
        "statement",
    )  # fmt: skip

    def __init__(
        self, op: str, level: Level, dst: Tile | None, sources: tuple[Tile | Scalar, ...], mode: str = ""
    ) -> None:
        self.op = op
        self.level = level
        self.dst = dst
        self.sources = sources
        self.mode = mode
        self.detail: Routine | Call | None = None
        self.scratch: tuple[Tile, ...] = ()
        self.destroys: tuple[Tile, ...] = ()
        self.in_place = True  # `dst` may be a source
        self.statement = ""
        self.barrier = False  # the vector pipe must drain first
        self.declares: Literal["", "new", "again"] = ""  # the variable of `dst` is first bound, or bound again

    def reads(self) -> list[Buffer]:
        return [source.buffer for source in self.sources if isinstance(source, Tile)]

    def writes(self) -> list[Buffer]:
        written = [tile.buffer for tile in self.scratch + self.destroys]
        return written if self.dst is None else [self.dst.buffer, *written]


class Field(NamedTuple):
    """A member of the tiling data, which the host sets to `static_cast<ctype>(host)`."""

    name: str
    ctype: str
    host: Host


class Program(NamedTuple):
    steps: tuple[Step, ...]
    slots: Mapping[Level, int]
    masks: Mapping[Level, int]
    scalars: Mapping[tuple[Host, DType], Field]
    field_prefix: str
    dense: bool = False  # no junk lies among the first `count` elements, so the program may branch on their values

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(dict.fromkeys(self.scalars.values()))

    def work_bytes(self, level: Level) -> int:
        """Bytes per element of the level's work area."""
        return SLOT_BYTES * self.slots.get(level, 0) - (-self.masks.get(level, 0) // MASKS_PER_BYTE)

    def all_steps(self) -> Iterator[Step]:
        for step in self.steps:
            if isinstance(step.detail, Routine):
                yield from step.detail.program.all_steps()
            yield step
