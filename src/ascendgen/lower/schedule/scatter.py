"""Stages that write by index. Each element of the target belongs to one core, which takes its updates in order."""

from __future__ import annotations

from collections.abc import Iterator

from ascendgen.base.dtypes import BOOL, INT32
from ascendgen.ir.buffers import CURSOR, TILE, Buffer, whole
from ascendgen.ir.combiner import merge
from ascendgen.ir.kernel import RUNS, Body, For, If, Intrinsic, Kernel, Let, Maker, Member, Method, Schedule, Use, While
from ascendgen.ir.plan import ElementBytes, PlanField, Request, WorkOf
from ascendgen.ir.scalars import Part, Variable, address
from ascendgen.ir.stage import Stage
from ascendgen.ir.symbols import camel
from ascendgen.ir.values import Held, Load, Position, Scattered, Value, Values, below
from ascendgen.lower.legalise.casts import stored_dtype
from ascendgen.lower.schedule.operands import (
    IN,
    PIPE,
    SPACE,
    WORKSPACE,
    Scheduled,
    StageOperand,
    StageOperands,
    each_tile,
    member,
)
from ascendgen.lower.schedule.strided import Strided
from ascendgen.targets import runtime, scatters

_WINDOW = Variable("window_")
_ITEMS = Variable("items")
_ITEM = Variable("item")


def schedule(stage: Stage, values: Values) -> Scheduled:
    (store,), operands = stage.stores, StageOperands(stage)
    strided, writer, write = Strided(operands, values.nodes), operands.writers[store], store.value
    assert isinstance(write, Scattered)
    total = write.dtype.ctype if write.detail and write.dtype.is_float else writer.ctype
    picks = _Picks(operands, values, write, total)
    kernels = (picks.kernel(strided.runs), _windows(operands.for_another_kernel(), strided, write, total))

    # Whole rows are combined by one instruction only in the types that every chip has it for.
    has_vectors = write.detail is not None and (write.dtype.is_float or write.dtype == INT32)
    sizes = (ElementBytes((writer.ctype,)), ElementBytes((total,)), write.detail is not None, has_vectors)
    requests = [
        Request("Target", (PlanField("window", scatters.WINDOW_TILING), store.target.view, *sizes)),
        Request("Index", (strided.in_space(store.target.indices[0].view), False)),
        *strided.requests(),
        *picks.requests(strided),
    ]
    outcomes = [("PicksRows", Schedule.PICK), ("", Schedule.WINDOWS)]
    option = strided.option(requests, outcomes, Schedule.WINDOWS, scatters.SCATTER_PLANNER, 2 + len(picks.rows))
    return Scheduled(kernels, (option,), may_be_fixed=True)


def _windows(operands: StageOperands, strided: Strided, write: Scattered, total: str) -> Kernel:
    (writer,) = operands.writers.values()
    assert writer.address is not None
    updates = operands.kept("updates", stored_dtype(write.dtype), TILE, total)
    indices = operands.kept("indices", INT32, TILE)
    apply = Intrinsic(scatters.APPLY, (whole(indices), whole(updates)), _WINDOW)
    step = operands.tile_step("Update", list(zip((updates, indices), write.args, strict=True)), then=(apply,))
    item = (
        Intrinsic(scatters.LOAD, (_ITEM,), _WINDOW),
        each_tile(step.calls, Part(_WINDOW, "keptTile"), share=Part(_WINDOW, "tiles")),
        Intrinsic(scatters.STORE, (), _WINDOW),
    )
    process = (
        Let(_ITEMS.name, "Share", Intrinsic(scatters.OWN_ITEMS, (), _WINDOW)),
        For(_ITEM.name, Part(_ITEMS, "begin"), Part(_ITEMS, "end"), item),
        Intrinsic(scatters.MERGE, (), _WINDOW),
    )
    types = (writer.ctype, total, scatters.WAYS[write.detail], RUNS)
    arguments = (writer.address, WORKSPACE, address(operands.planned("window")), address(CURSOR))
    kernel = strided.kernel(
        "Windows",
        "A core holds a window of the target, and applies the updates that fall in it.",
        [Use(Schedule.WINDOWS, waits=True)],
        [Method("Process", process), step.method],
        [member(_WINDOW, scatters.TARGET_WINDOW, types, *arguments)],
    )
    return kernel._replace(tensors=(*kernel.tensors, (WORKSPACE.name, None)))


def _renamed(operands: StageOperands, values: list[Value], kind: str) -> dict[Value, StageOperand]:
    loads = {each: operands.of[each] for each in values if isinstance(each, Load)}
    return {load: each._replace(field=each.field.removesuffix("Reader") + kind) for load, each in loads.items()}


class _Picks:
    """The indices and the rows are read apart, so a tensor that serves both has two readers."""

    def __init__(self, operands: StageOperands, values: Values, write: Scattered, total: str) -> None:
        self._for_indices, self._for_rows = operands.for_another_kernel(), operands.for_another_kernel()
        self._values = values
        self._write = write
        self._total = total
        (self._store,), (self._writer,) = operands.stage.stores, operands.writers.values()
        self._target_field = self._writer.field.removesuffix("Writer") + "TargetRows"
        updates, index = (list(below([each])) for each in write.args)
        self.rows = _renamed(operands, updates, "Rows")
        self._for_rows.of = dict(self.rows)
        self._for_indices.of = _renamed(operands, index, "Indices")
        self._for_indices.makers = {
            each: Maker(runtime.FILL, CURSOR, TILE, None) for each in index if isinstance(each, Position)
        }

    def requests(self, strided: Strided) -> Iterator[Request]:
        fields = PlanField("pick", scatters.PICK_TILING), PlanField(self._target_field, scatters.PICKED_TILING)
        index_bytes = ElementBytes(tuple(each.ctype for each in self._for_indices.of.values()))
        yield Request("Pick", (*fields, index_bytes, WorkOf(Schedule.PICK)))
        for load, each in self.rows.items():
            assert isinstance(load, Load)
            field = PlanField(each.field, scatters.PICKED_TILING)
            yield Request("ReadPicked", (field, strided.in_space(load.detail.view), ElementBytes((each.ctype,))))

    def kernel(self, runs: int) -> Kernel:
        operands, writer = self._for_rows, self._writer
        indices = operands.kept("indices", INT32, TILE)
        pick = Intrinsic(scatters.PICK, (whole(indices),), CURSOR)
        picking = self._for_indices.tile_step("PickRows", [(indices, self._write.args[1])], then=(pick,))
        rows, methods = self._combined() if self._write.detail else self._replaced()
        chunk = (*picking.calls, While(Intrinsic(scatters.NEXT_ROWS, (), CURSOR), rows))
        process = Method("Process", (While(Intrinsic(scatters.NEXT_INDICES, (), CURSOR), chunk),))

        def picked(operand: StageOperand, field: str) -> Member:
            assert operand.address is not None
            arguments = (operand.address, address(operands.planned(field)), address(CURSOR))
            return member(operand.member, scatters.PICKED_ROWS, (operand.ctype, RUNS), *arguments)

        types = (RUNS, True, writer.ctype, self._total) if self._write.detail else (RUNS,)
        tiling, *buffers = operands.buffer_members()
        members = [tiling, *buffers, member(CURSOR, scatters.PICK_CURSOR, types, address(SPACE), PIPE)]
        members += [
            member(each.member, scatters.INDEX_READER, (each.ctype, RUNS), each.address, address(CURSOR))
            for each in self._for_indices.of.values()
            if each.address
        ]
        members += [
            picked(each, each.field if load in self.rows else self._target_field) for load, each in operands.of.items()
        ]
        return Kernel(
            "Pick",
            "Each core picks out the indices that name its own rows, and touches only those rows.",
            (Use(Schedule.PICK),),
            operands.addresses,
            (Let(SPACE.name, "reference", operands.planned("pick")),),
            (*members, picked(writer, self._target_field)),
            (process, picking.method, *methods),
            runs=runs,
        )

    def _replaced(self) -> tuple[Body, list[Method]]:
        step = self._for_rows.tile_step("Compute", [(self._store, self._write.args[0])])
        return step.calls, [step.method]

    def _combined(self) -> tuple[Body, list[Method]]:
        operands, values, write, target = self._for_rows, self._values, self._write, self._store.target
        assert write.detail is not None
        old = values.make(Load, target.tensor.dtype, write.over, target)
        name = camel("old", target.tensor.name)
        buffer = operands.queued(name, target.tensor, write.over, IN)
        operands.of[old] = StageOperand(f"{name}Rows", self._writer.ctype, self._writer.address, buffer)
        held = values.make(Held, write.dtype, write.over, write).named("totals")
        totals = operands.kept(held.name, stored_dtype(write.dtype), TILE, self._total)
        given: dict[Value, Buffer] = {held: totals}
        values.origin = write.origin
        if write.dtype == BOOL:
            combined = values.apply("bitwise_or" if write.detail == "max" else "bitwise_and", BOOL, held, write.args[0])
        else:
            combined = merge(values, write.detail, held, write.args[0])
        start = operands.tile_step("Start", [(totals, values.cast(old, write.dtype))])
        update = operands.tile_step("Update", [(totals, combined)], given)
        finish = operands.tile_step("Finish", [(self._store, values.cast(held, target.tensor.dtype))], given)
        rows = (
            If(Part(CURSOR, "starts"), start.calls),
            While(Intrinsic(scatters.NEXT_VALUES, (), CURSOR), update.calls),
            If(Part(CURSOR, "ends"), finish.calls),
        )
        return rows, [start.method, update.method, finish.method]
