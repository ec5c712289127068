"""What the kernels that walk a space through each operand's own strides share: their members, and their plan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from ascendgen.base.dtypes import INT4
from ascendgen.formula.graph import Host, Nodes
from ascendgen.ir.access import Access, GlobalTensor, View, ViewStep
from ascendgen.ir.buffers import CURSOR, ROWS, Buffer
from ascendgen.ir.kernel import RUNS, Kernel, Let, Member, Method, Schedule, Use
from ascendgen.ir.plan import ElementBytes, Option, PlanArgument, PlanField, Request, WorkOf
from ascendgen.ir.scalars import Expr, Part, address
from ascendgen.ir.stage import Store
from ascendgen.ir.values import Position, Role, Value
from ascendgen.lower.schedule.operands import PIPE, SPACE, StageOperand, StageOperands, member
from ascendgen.lower.schedule.runs import most_runs
from ascendgen.targets import runtime


class Strided:
    def __init__(self, operands: StageOperands, nodes: Nodes) -> None:
        self.operands = operands
        self.runs = most_runs(operands.stage, nodes)
        self._writers = operands.writers if operands.stage.space.stores_tiles else {}  # others are their schedule's
        self._columns = _columns([store for store in self._writers if not operands.stage.space.is_per_row(store.over)])

    def is_dense(self, access: Access, over: Role) -> bool:
        """Whether it has the elements of the space, in their order. Then it needs no plan of its own."""
        space, view = self.operands.stage.space, access.view
        return not access.indices and view.keeps_order and view.shape is space.shape and over == space.roles

    def kernel(
        self, name: str, doc: str, uses: Sequence[Use], methods: Sequence[Method], members: Sequence[Member] = ()
    ) -> Kernel:
        """`members` are those beyond the cursor, the buffers and the operands."""
        operands = self.operands
        cursor = member(CURSOR, runtime.TILE_CURSOR, (RUNS,), address(SPACE), PIPE)
        tiling, *buffers = operands.buffer_members()
        return Kernel(
            name,
            doc,
            tuple(uses),
            operands.addresses,
            (Let(SPACE.name, "reference", operands.planned("space")),),
            (tiling, cursor, *buffers, *self._operand_members(), *members),
            tuple(methods),
            runs=self.runs,
        )

    def _operand_members(self) -> Iterator[Member]:
        operands = self.operands

        def made(
            operand: StageOperand, component: runtime.Component, *types: str | int, layout: bool = False
        ) -> Member:
            arguments: list[Expr] = [operand.address] if operand.address else []
            arguments.append(address(operands.planned(operand.field)))
            arguments += [_layout(operand.buffer)] if layout and operand.buffer else []
            return member(operand.member, component, types, *arguments, address(CURSOR))

        def dense(operand: StageOperand, component: runtime.Component) -> Member:
            assert operand.address is not None
            return member(operand.member, component, (operand.ctype, RUNS), operand.address, address(CURSOR))

        for value in operands.leaves:
            operand = operands.of[value]
            if isinstance(value, Position):
                yield made(operand, runtime.POSITIONS, RUNS)
            elif index := operands.index_load(value):
                indices = operands.of[index]
                assert operand.address is not None and indices.address is not None
                plans = [address(operands.planned(each.field)) for each in (operand, indices)]
                arguments = (operand.address, plans[0], indices.address, plans[1], address(CURSOR))
                yield member(operand.member, runtime.ROW_GATHERER, (operand.ctype, indices.ctype, RUNS), *arguments)
            elif value.args:
                yield made(operand, runtime.GATHERER, operand.ctype, RUNS, len(value.args))
            elif self.is_dense(value.detail, value.over):
                yield dense(operand, runtime.DENSE_READER)
            else:
                yield made(operand, runtime.READER, operand.ctype, RUNS, layout=True)
        for store, operand in self._writers.items():
            if self.is_dense(store.target, store.over):
                yield dense(operand, runtime.DENSE_WRITER)
                continue
            if columns := self._columns.get(store):
                assert operand.address is not None
                types = (operand.ctype, RUNS, columns.index(store), len(columns))
                plan = address(operands.planned(self._columns_field(columns)))
                yield member(operand.member, runtime.COLUMN_WRITER, types, operand.address, plan, address(CURSOR))
                continue
            is_strided = not store.target.view.keeps_order
            component = runtime.STRIDED_WRITER if is_strided else runtime.WRITER
            yield made(operand, component, operand.ctype, RUNS, layout=is_strided)
        for operand in operands.spreaders.values():
            yield made(operand, runtime.SPREADER, operand.ctype, RUNS)

    def option(
        self,
        requests: Sequence[Request],
        outcomes: Sequence[tuple[str, Schedule]],
        work: Schedule,
        planner: runtime.Component = runtime.STAGE_PLANNER,
        further_operands: int = 0,
    ) -> Option:
        operands = self.operands
        count = sum(1 + len(value.args) for value in operands.leaves) + len(operands.writers) + len(operands.spreaders)
        return Option(
            (),
            planner,
            (RUNS, count + further_operands),
            PlanField("space", runtime.SPACE_TILING),
            (operands.stage.space.shape, WorkOf(work)),
            tuple(requests),
            tuple(outcomes),
            uses_threads=any(value.args for value in operands.leaves),
        )

    def requests(
        self, once: Collection[Value] = (), passes: Mapping[StageOperand, int] | None = None
    ) -> Iterator[Request]:
        """For the loads and stores. Some loads are made `once` before the tiles, and some in several `passes`."""
        operands, space = self.operands, self.operands.stage.space
        if any(tensor.dtype == INT4 for tensor in operands.tensors):
            yield Request("KeepPairs", ())
        uses = Counter(arg for value in operands.stage.all_values() for arg in value.args)
        uses.update(store.value for store in operands.stage.stores)
        slices: dict[GlobalTensor, list[PlanArgument]] = {}
        written = {store.target.tensor.name for store in operands.stage.stores}
        updated: list[PlanArgument] = []
        for value in operands.leaves:
            operand = operands.of[value]
            if isinstance(value, Position):
                yield Request(
                    "Positions", (PlanField(operand.field, runtime.POSITION_TILING), self.in_space(value.detail))
                )
                continue
            tensor, view, indices = value.detail
            placed = (view if space.is_per_row(value.over) else self.in_space(view), ElementBytes((operand.ctype,)))
            if indices:
                yield Request("Gather", (PlanField(operand.field, runtime.GATHER_TILING, (len(indices),)), *placed))
                yield from (Request("Index", (self.in_space(each.view), each.ordered)) for each in indices)
                if index := operands.index_load(value):
                    is_only_use = uses[index] == uses[value.args[0]] == 1
                    yield Request(
                        "IndicesFrom", (PlanField(operands.of[index].field, runtime.OPERAND_TILING), is_only_use)
                    )
                continue
            field, times = PlanField(operand.field, runtime.OPERAND_TILING), (passes or {}).get(operand, 1)
            if self.is_dense(value.detail, value.over):
                yield Request("ReadDense", (placed[1], *[times] * (times > 1)))
                continue
            if tensor.name in written or tensor.kind == "output":
                updated.append(field)
            if space.is_per_row(value.over):
                yield Request("ReadRows", (field, *placed))
                continue
            yield Request("ReadOnce" if value in once else "Read", (field, *placed, *[times] * (times > 1)))
            if value not in once and any(step.method in ("Slice", "At") for step in view.steps):
                slices.setdefault(tensor, []).append(field)
        yield from (Request("SameTensor", tuple(fields)) for fields in slices.values() if len(fields) > 1)
        if updated:
            yield Request("Updated", tuple(updated))
        for store, operand in self._writers.items():
            if self.is_dense(store.target, store.over):
                yield Request("WriteDense", (ElementBytes((operand.ctype,)),))
                continue
            view = store.target.view
            if columns := self._columns.get(store):
                if store is columns[0]:
                    field = PlanField(self._columns_field(columns), runtime.COLUMNS_TILING)
                    yield Request(
                        "WriteColumns", (field, view._replace(steps=view.steps[:-1]), ElementBytes((operand.ctype,)))
                    )
                continue
            arguments = (PlanField(operand.field, runtime.OPERAND_TILING), view, ElementBytes((operand.ctype,)))
            yield Request(
                "WriteRows" if space.is_per_row(store.over) else "Write", arguments, (True,) * (not view.keeps_order)
            )

    def _columns_field(self, columns: Sequence[Store]) -> str:
        return f"{self._writers[columns[0]].field.removesuffix('Writer')}OnwardsWriter"

    def in_space(self, view: View) -> View:
        """The planner broadcasts every view to its space."""
        is_implied = view.steps[-1:] == (ViewStep("BroadcastTo", (self.operands.stage.space.shape,)),)
        return view._replace(steps=view.steps[:-1]) if is_implied else view


def _columns(stores: Sequence[Store]) -> dict[Store, list[Store]]:
    """The stores that fill the last axis of one view between them, each with all of those in order."""
    groups: dict[tuple[GlobalTensor, Host, tuple[ViewStep, ...]], dict[int, Store]] = {}
    for store in stores:
        if store.column and store.target.tensor.dtype.size > 1:
            tensor, view, _ = store.target
            groups.setdefault((tensor, view.dense, view.steps[:-1]), {})[store.column[0]] = store
    ordered = ([group[place] for place in sorted(group)] for group in groups.values())
    return {store: own for own in ordered for store in own if store.column and store.column[1] == len(own)}


def _layout(buffer: Buffer) -> Expr:
    return Part(SPACE, "rowLayout" if buffer.level == ROWS else "tileLayout")
