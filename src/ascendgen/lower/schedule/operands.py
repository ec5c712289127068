"""What a stage reads and writes, by the names that its kernels and plan share, and methods that compute a tile."""

from __future__ import annotations

import copy
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import DType
from ascendgen.formula.graph import Host
from ascendgen.ir.access import GlobalTensor
from ascendgen.ir.buffers import CURSOR, ROWS, TILE, Buffer, Kept, Level, Queued, placed
from ascendgen.ir.kernel import (
    Assign,
    Bind,
    Body,
    Compute,
    Copy,
    For,
    Intrinsic,
    Invoke,
    Kernel,
    Let,
    Maker,
    Member,
    Method,
    Statement,
)
from ascendgen.ir.plan import Option, stage_field
from ascendgen.ir.scalars import Expr, Part, Variable
from ascendgen.ir.stage import Stage, Store
from ascendgen.ir.symbols import Symbols, camel
from ascendgen.ir.values import Load, Position, Reduce, Role, Spread, Value, below
from ascendgen.lower.legalise.casts import stored_dtype
from ascendgen.lower.sync import queue_buffer
from ascendgen.targets import runtime

# In `Init`.
TILING = Variable("tiling", is_pointer=True)
PIPE = Variable("pipe", is_pointer=True)
SPACE = Variable("space")
WORKSPACE = Variable("workspace")
# In the other methods.
KEPT_TILING = Variable("tiling_", is_pointer=True)
REDUCER = Variable("reducer_")
TILES = Variable("tiles")
IN = Queued(Variable("inQueue_"), is_input=True)
OUT = Queued(Variable("outQueue_"), is_input=False)

_LOCALS = "tiling pipe space workspace in out count rows tiles index part keptTile items item pieces results".split()  # noqa: SIM905


class Scheduled(NamedTuple):
    kernels: tuple[Kernel, ...]
    options: tuple[Option, ...]
    may_be_fixed: bool = False  # the declared shapes may leave no call that reaches some of the schedules
    checks: tuple[Host, ...] = ()  # what the host must make sure of for these kernels

    @property
    def runs(self) -> int:
        return max(kernel.runs for kernel in self.kernels)


class StageOperand(NamedTuple):
    """`field` names its plan in the tiling data, and with a `_` its member."""

    field: str
    ctype: str
    address: Variable | None = None
    buffer: Buffer | None = None  # in a queue

    @property
    def member(self) -> Variable:
        return Variable(f"{self.field}_")


class TileStep(NamedTuple):
    """A method that computes a tile, and the statements that copy its operands and run it."""

    method: Method
    calls: Body
    loads: tuple[Value, ...]


class StageOperands:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.symbols = Symbols(_LOCALS)  # of kept buffers
        self.tensors: dict[GlobalTensor, Variable] = {}
        self.of: dict[Value, StageOperand] = {}
        self.writers: dict[Store, StageOperand] = {}
        self.spreaders: dict[DType, StageOperand] = {}
        self.makers: dict[Value, Maker] = {}  # of the values that only one schedule knows
        self._arguments = Symbols(_LOCALS[:4])
        self.leaves = [value for value in stage.all_values() if isinstance(value, (Load, Position))]
        names = Symbols()
        readings = Counter(value.detail.tensor for value in self.leaves if isinstance(value, Load))
        for value in self.leaves:
            if isinstance(value, Position):
                self.of[value] = StageOperand(f"{names.fresh(value.name or 'own')}Positions", value.dtype.ctype)
                continue
            tensor = value.detail.tensor
            name = names.fresh(value.name if readings[tensor] > 1 else "", tensor.name)
            buffer = None if value.args else self.queued(name, tensor, value.over, IN)
            # Other modes may index other axes of the tensor, and share the tiling data.
            field = name + {0: "Reader", 1: "Gatherer"}.get(len(value.args), f"{len(value.args)}dGatherer")
            self.of[value] = StageOperand(field, tensor.ctype, self._address(tensor), buffer)
        for store in stage.stores:
            tensor, name = store.target.tensor, names.fresh(store.name, camel("new", store.name))
            buffer = self.queued(name, tensor, store.over, OUT)
            self.writers[store] = StageOperand(f"{name}Writer", tensor.ctype, self._address(tensor), buffer)

    def for_another_kernel(self) -> StageOperands:
        """The same operands, with the names of kept buffers free again."""
        other = copy.copy(self)
        buffers = (each.buffer for each in (*self.of.values(), *self.writers.values()))
        other.symbols = Symbols([*_LOCALS, *(buffer.name for buffer in buffers if buffer)])
        return other

    def index_load(self, gather: Value) -> Load | None:
        """The load that has the one index of a gather, if it can stand for rows and needs no work but narrowing."""
        if not isinstance(gather, Load) or len(gather.args) != 1 or gather.dtype.is_narrow:
            return None
        (index,) = gather.args
        index = index.args[0] if index.op == "cast" else index
        if not isinstance(index, Load) or index.args or index.dtype.kind != "int" or index.dtype.is_narrow:
            return None
        view, space = index.detail.view, self.stage.space
        is_dense = view.keeps_order and view.shape is space.shape
        return index if index.over == space.roles and not is_dense and not space.subject else None

    def level(self, over: Role) -> Level:
        return ROWS if self.stage.space.is_per_row(over) else TILE

    def planned(self, field: str) -> Expr:
        """A field of this stage's plan, as `Init` has it."""
        return Part(Part(TILING, stage_field(self.stage.name)) if self.stage.name else TILING, field)

    def follow(self, rebuilt: Mapping[Value, Value]) -> None:
        """A gather is the same operand once its indices are rewritten."""
        self.of.update({new: self.of[old] for old, new in rebuilt.items() if old in self.of})

    def kept(self, name: str, dtype: DType, level: Level, ctype: str = "") -> Buffer:
        return placed(self.symbols.fresh(name), dtype, level, ctype, Kept())

    def tile_step(
        self,
        name: str,
        results: Sequence[tuple[Store | Buffer, Value]],
        given: Mapping[Value, Buffer] | None = None,
        *,
        doc: str = "",
        again: bool = False,
        dense: bool = False,
        together: bool = False,
        then: Body = (),
    ) -> TileStep:
        """`again`: the tile's gathers have the same indices as those of the one before. `then` ends the method."""
        known = given or {}
        buffers: dict[Value, Buffer] = {}
        makers: dict[Value, Maker] = {}
        loads: list[Value] = []
        for value in below((root for _, root in results), lambda each: each in known or (again and each in self.of)):
            if value in known:
                buffers[value] = known[value]
            elif value in self.of and (buffer := self.of[value].buffer):
                buffers[value] = buffer
                loads.append(value)
            elif maker := self._maker(value, again):
                makers[value] = maker
        readers = [self.of[load] for load in loads]
        stores = [target for target, _ in results if isinstance(target, Store)]
        writers = [self.writers[store] for store in stores]
        body: list[Statement] = [
            Bind(each.buffer, Intrinsic(runtime.GET, (queue_buffer(place),), each.member))
            for place, operands in ((IN, readers), (OUT, writers))
            for each in operands
            if each.buffer
        ]
        targets = [target if isinstance(target, Buffer) else self._buffer_of(target) for target, _ in results]
        body.append(
            Compute(tuple(zip(targets, (root for _, root in results), strict=True)), buffers, makers, dense, together)
        )
        strided = [store for store in stores if not (store.target.view.keeps_order or store.target.indices)]
        body += [*(Intrinsic(runtime.PACK, (queue_buffer(OUT),), self.writers[each].member) for each in strided), *then]
        readers += [self.of[value] for value in makers if value in self.of and self.index_load(value)]
        calls = (*copies(IN, readers), Invoke(name), *copies(OUT, writers))
        return TileStep(Method(name, tuple(body), doc=doc), calls, tuple(loads))

    def buffer_members(self) -> list[Member]:
        """The queues and work areas, as `space` sizes them."""

        def queue(place: Queued, component: runtime.Component, size: str) -> Member:
            arguments = (place.queue, Part(SPACE, "buffers"), Part(SPACE, size))
            return Member(place.queue.name, component, (), (Intrinsic(runtime.INIT_BUFFER, arguments, PIPE),))

        return [
            Member(KEPT_TILING.name, runtime.TILING_POINTER, (), (Assign(KEPT_TILING, TILING),)),
            queue(IN, runtime.IN_QUEUE, "inBytes"),
            queue(OUT, runtime.OUT_QUEUE, "outBytes"),
            member(Variable(TILE.area), runtime.WORK_AREA, (), PIPE, *_parts("tileLength", "workBytes")),
            member(Variable(ROWS.area), runtime.WORK_AREA, (), PIPE, *_parts("rowLength", "rowWorkBytes")),
        ]

    @property
    def addresses(self) -> tuple[tuple[str, GlobalTensor | None], ...]:
        return tuple((variable.name, tensor) for tensor, variable in self.tensors.items())

    def _buffer_of(self, store: Store) -> Buffer:
        buffer = self.writers[store].buffer
        assert buffer is not None
        return buffer

    def _maker(self, value: Value, again: bool) -> Maker | None:
        if value in self.makers:
            return self.makers[value]
        if isinstance(value, Position):
            return Maker(runtime.FILL, self.of[value].member, TILE, None)
        if isinstance(value, Load):
            function, indices = (runtime.GATHER_AGAIN, None) if again else (runtime.GATHER, TILE)
            return Maker(function, self.of[value].member, TILE, indices, self.of[value].ctype)
        if isinstance(value, Reduce):
            return Maker(runtime.REDUCE[value.detail], REDUCER, ROWS, TILE)
        if isinstance(value, Spread):
            spreader = StageOperand(f"{value.dtype.name}Spreader", value.dtype.ctype)
            return Maker(runtime.SPREAD, self.spreaders.setdefault(value.dtype, spreader).member, TILE, ROWS)
        return None

    def queued(self, name: str, tensor: GlobalTensor, over: Role, place: Queued) -> Buffer:
        return placed(
            self.symbols.fresh(f"{name}Local"), stored_dtype(tensor.dtype), self.level(over), tensor.ctype, place
        )

    def _address(self, tensor: GlobalTensor) -> Variable:
        if tensor not in self.tensors:
            self.tensors[tensor] = Variable(self._arguments.fresh(tensor.name, camel("new", tensor.name)))
        return self.tensors[tensor]


def _parts(*names: str) -> Iterable[Expr]:
    return (Part(SPACE, name) for name in names)


def member(variable: Variable, component: runtime.Component, types: tuple[str | int, ...], *arguments: Expr) -> Member:
    """One that is set up by its `Init`."""
    return Member(variable.name, component, types, (Intrinsic(runtime.INIT, arguments, variable),))


def copies(place: Queued, operands: Sequence[StageOperand]) -> Body:
    return (Copy(place.is_input, place.queue, tuple(each.member for each in operands)),) if operands else ()


def seek(*tile: Expr) -> Intrinsic:
    return Intrinsic(runtime.SEEK, tile, CURSOR)


def own_tiles() -> Let:
    return Let(TILES.name, "Share", Intrinsic(runtime.OWN_TILES, (), CURSOR))


def each_tile(body: Body, *outer: Expr, share: Expr = TILES, counter: str = "index") -> For:
    """A loop over a share of the tiles. With an `outer` tile, they are those along its rows."""
    return For(counter, Part(share, "begin"), Part(share, "end"), (seek(*outer, Variable(counter)), *body))
