"""Stages whose elements are all independent: flat, with any strides, with gathers, or a plain copy."""

from __future__ import annotations

from collections.abc import Sequence

from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Nodes
from ascendgen.ir.buffers import CURSOR, Queued
from ascendgen.ir.kernel import Body, If, Intrinsic, Invoke, Kernel, Let, Member, Method, Schedule, Use
from ascendgen.ir.plan import ElementBytes, Option, PlanArgument, PlanField, Request, WorkOf
from ascendgen.ir.scalars import Part, Variable, address
from ascendgen.ir.stage import Identity, Stage, Store
from ascendgen.ir.values import Constant, Load, Position, Value, Values, below
from ascendgen.lower.schedule.operands import (
    PIPE,
    SPACE,
    Scheduled,
    StageOperand,
    StageOperands,
    copies,
    each_tile,
    member,
    own_tiles,
)
from ascendgen.lower.schedule.strided import Strided
from ascendgen.targets import runtime

_THROUGH = Variable("queue_")


def schedule(stage: Stage, values: Values) -> Scheduled:
    operands, nodes = StageOperands(stage), values.nodes
    loads = stage.values(Load)
    if any(load.args for load in loads):
        choices = [_copy(operands, nodes, stage.identities)] if stage.identities else []
        choices.append(_gather(operands, nodes))
    else:
        views = [load.detail.view for load in loads] + [store.target.view for store in stage.stores]
        others = dict.fromkeys(view.shape for view in views if view.shape is not stage.space.shape)
        is_in_order = not stage.values(Position) and all(view.keeps_order for view in views)
        if is_in_order and not others:
            is_copy = len(stage.stores) == 1 and isinstance(stage.stores[0].value, Load)
            choices = [_copy(operands, nodes, ()) if is_copy else _flat(operands, nodes, ())]
        else:
            may_agree = is_in_order and all(shape.op in ("shape", "run") for shape in others)
            choices = [_flat(operands, nodes, list(others))] if may_agree else []
            choices.append(_broadcast(operands, nodes))
    kernels, options = zip(*choices, strict=True)
    return Scheduled(kernels, options)


def _process(calls: Body) -> Method:
    return Method("Process", (own_tiles(), each_tile(calls)))


def _results(operands: StageOperands) -> list[tuple[Store, Value]]:
    return [(store, store.value) for store in operands.stage.stores]


def _flat_kernel(
    operands: StageOperands,
    use: Schedule,
    doc: str,
    buffers: Sequence[Member],
    readers: Sequence[StageOperand],
    methods: Sequence[Method],
) -> Kernel:
    members = [member(CURSOR, runtime.FLAT_CURSOR, (), address(SPACE)), *buffers]
    for component, group in ((runtime.FLAT_READER, readers), (runtime.FLAT_WRITER, operands.writers.values())):
        members += [
            member(each.member, component, (each.ctype,), each.address, address(CURSOR))
            for each in group
            if each.address
        ]
    setup = (Let(SPACE.name, "reference", operands.planned("flat")),)
    return Kernel(use.name.capitalize(), doc, (Use(use),), operands.addresses, setup, tuple(members), tuple(methods))


def _flat_option(
    operands: StageOperands,
    nodes: Nodes,
    use: Schedule,
    conditions: Sequence[Host | Identity],
    *sides: Sequence[StageOperand],
) -> Option:
    sizes = (ElementBytes(tuple(each.ctype for each in side)) for side in sides)
    arguments: tuple[PlanArgument, ...] = (shapes.size(nodes, operands.stage.space.shape), *sizes, WorkOf(use))
    field = PlanField("flat", runtime.FLAT_TILING)
    return Option(tuple(conditions), runtime.FLAT_PLANNER, (), field, arguments, (), (("", use),))


def _flat(operands: StageOperands, nodes: Nodes, others: Sequence[Host]) -> tuple[Kernel, Option]:
    """It serves calls in which the `others` among the shapes have as many elements as the space."""
    step = operands.tile_step("Compute", _results(operands), dense=True)
    readers = [operands.of[load] for load in step.loads]
    doc = "Every tensor has the same shape, so the cores share them out from end to end."
    kernel = _flat_kernel(
        operands, Schedule.FLAT, doc, operands.buffer_members(), readers, [_process(step.calls), step.method]
    )
    total = shapes.size(nodes, operands.stage.space.shape)
    conditions = [host.apply(nodes, "equal", shapes.size(nodes, shape), total) for shape in others]
    return kernel, _flat_option(operands, nodes, Schedule.FLAT, conditions, readers, list(operands.writers.values()))


def _copy(operands: StageOperands, nodes: Nodes, identities: Sequence[Identity]) -> tuple[Kernel, Option]:
    (writer,) = operands.writers.values()
    reader = StageOperand("sourceReader", writer.ctype, operands.of[operands.stage.stores[0].value].address)
    sizes = (_THROUGH, Part(SPACE, "buffers"), Part(SPACE, "inBytes"))
    queue = Member(_THROUGH.name, runtime.THROUGH_QUEUE, (), (Intrinsic(runtime.INIT_BUFFER, sizes, PIPE),))
    calls = (*copies(Queued(_THROUGH, is_input=True), [reader]), *copies(Queued(_THROUGH, is_input=False), [writer]))
    doc = "The result is the input as it stands, so the vector unit has nothing to do."
    kernel = _flat_kernel(operands, Schedule.COPY, doc, [queue], [reader], [_process(calls)])
    return kernel, _flat_option(operands, nodes, Schedule.COPY, identities, [reader], [])


def _broadcast(operands: StageOperands, nodes: Nodes) -> tuple[Kernel, Option]:
    strided, use = Strided(operands, nodes), Schedule.BROADCAST
    step = operands.tile_step("Compute", _results(operands))
    doc = "Each operand is read through its own strides, a tile at a time."
    kernel = strided.kernel("Broadcast", doc, [Use(use)], [_process(step.calls), step.method])
    return kernel, strided.option(list(strided.requests()), [("", use)], use)


def _gather(operands: StageOperands, nodes: Nodes) -> tuple[Kernel, Option]:
    strided, use = Strided(operands, nodes), Schedule.GATHER
    step = operands.tile_step("Compute", _results(operands))
    calls, methods, requests = step.calls, [step.method], list(strided.requests())
    gathers = [load for load in operands.stage.values(Load) if load.args]
    if all(map(_can_repeat, gathers)):
        doc = "For a tile with the same indices as the one before."
        again = operands.tile_step("ComputeAgain", _results(operands), doc=doc, again=True)
        repeats = Intrinsic(runtime.REPEATS, tuple(operands.of[each].member for each in gathers))
        choice = If(repeats, (Invoke(again.method.name),), (Invoke(step.method.name),))
        calls = tuple(choice if isinstance(each, Invoke) else each for each in calls)
        methods.append(again.method)
        indexing = below(index for gather in gathers for index in gather.args)
        requests.append(Request("RepeatIndices", (sum(not isinstance(each, Constant) for each in indexing),)))
    doc = "Each tile computes its indices, and then fetches the elements that they name."
    kernel = strided.kernel("Gather", doc, [Use(use)], [_process(calls), *methods])
    return kernel, strided.option(requests, [("", use)], use)


def _can_repeat(gather: Load) -> bool:
    """Whether its indices are computed from positions, and are the same along other axes of the source."""
    _, view, indices = gather.detail
    has_other_axes = shapes.static_rank(view.dense) != len(indices)
    is_along = any(step.method == "IndexedAlong" for step in view.steps)
    return has_other_axes and not is_along and not any(isinstance(each, Load) for each in below(gather.args))
