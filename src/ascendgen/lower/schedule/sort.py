"""Stages that sort. The keys are computed tile by tile, and the results from what the sort keeps."""

from __future__ import annotations

from ascendgen.formula import host, shapes
from ascendgen.ir.access import AxisSet
from ascendgen.ir.buffers import CURSOR, TILE, Buffer, Cells, placed
from ascendgen.ir.kernel import RUNS, Bind, Body, For, If, Intrinsic, Invoke, Let, Method, Schedule, Use
from ascendgen.ir.plan import ElementBytes, PlanField, Request
from ascendgen.ir.scalars import Part, Variable, address
from ascendgen.ir.stage import Stage
from ascendgen.ir.symbols import camel, describe
from ascendgen.ir.values import Load, Role, Sorted, Value, Values
from ascendgen.lower.schedule.fold import ALWAYS_FITS
from ascendgen.lower.schedule.operands import (
    IN,
    OUT,
    WORKSPACE,
    Scheduled,
    StageOperands,
    each_tile,
    member,
    own_tiles,
)
from ascendgen.lower.schedule.rows import SPLIT
from ascendgen.lower.schedule.strided import Strided
from ascendgen.targets import ordered
from ascendgen.targets.runtime import Signature

_SORTER = Variable("sorter_")
_MERGER = Variable("merger_")
_INDEX = Variable("index")


def schedule(stage: Stage, values: Values) -> Scheduled:
    operands, nodes, axes = StageOperands(stage), values.nodes, stage.space.axes(Role.SORTED)
    assert axes is not None
    strided, results = Strided(operands, nodes), stage.values(Sorted)
    (key,), sorting = results[0].args, results[0].detail
    ctype = key.detail.tensor.ctype if isinstance(key, Load) else key.dtype.ctype

    def room(name: str, like: Value, own_ctype: str) -> Buffer:
        name = operands.symbols.fresh(name)
        return placed(name, like.dtype, TILE, own_ctype, Cells((name,)))

    keys = room(camel(describe(key), "keys"), key, ctype)
    given: dict[Value, Buffer] = {each: room(describe(each), each, ctype * (each.op == "sort")) for each in results}
    before = operands.tile_step("ComputeKeys", [(keys, key)])
    after = operands.tile_step("Compute", [(store, store.value) for store in stage.stores], given)
    binds = (Bind(buffer, Intrinsic(ordered.SORTED[each.op], (), _SORTER)) for each, buffer in given.items())
    steps = [
        before.method._replace(body=(Bind(keys, Intrinsic(ordered.KEYS, (), _SORTER)), *before.method.body)),
        after.method._replace(body=(*binds, *after.method.body)),
    ]

    wanted = [any(each.op == op for each in results) for op in ("sort", "argsort")]
    types: tuple[str | int, ...] = (ctype, RUNS, ordered.ORDERS[sorting.order], *wanted)
    members = [member(_SORTER, ordered.SORTER, types, address(operands.planned("sort")), address(CURSOR))]
    members += [
        member(each.member, ordered.SORTED_WRITER, (each.ctype,), each.address, address(Part(_SORTER, "part")))
        for each in operands.writers.values()
        if each.address
    ]
    whole_rows = (own_tiles(), each_tile((*before.calls, Intrinsic(ordered.SORT, (), _SORTER), *after.calls)))
    length = host.constant(shapes.reduced_size(nodes, stage.space.shape, axes))
    if length is not host.UNKNOWN and 0 < length <= ALWAYS_FITS:
        doc, outcomes = "Each tile holds whole rows, and sorts them.", [("", Schedule.ROWS)]
        kernel = strided.kernel("Sort", doc, [Use(Schedule.ROWS)], [Method("Process", whole_rows), *steps], members)
    else:
        doc = "Each tile sorts whole rows. With SPLIT it sorts a piece of them, and all cores then merge the pieces."
        outcomes = [("HasWholeRows", Schedule.ROWS), ("", Schedule.SPLIT)]
        uses = [Use(Schedule.ROWS, (False,)), Use(Schedule.SPLIT, (True,), waits=True)]
        members.append(member(_MERGER, ordered.MERGER, types, WORKSPACE, *map(address, (_SORTER, IN.queue, OUT.queue))))
        methods = [
            Method("Process", (If(SPLIT, (Invoke("ProcessPieces"),), whole_rows, "instantiating"),)),
            Method("ProcessPieces", _in_pieces(before.calls, after.calls)),
        ]
        kernel = strided.kernel("Sort", doc, uses, [*methods, *steps], members)
        kernel = kernel._replace(tensors=(*kernel.tensors, (WORKSPACE.name, None)), options=((SPLIT.name, "bool"),))

    field, axis = PlanField("sort", ordered.SORT_TILING), AxisSet(axes, stage.space.shape)
    requests = [Request("Sort", (field, axis, sorting.kept, ElementBytes((ctype,)), wanted[1], len(outcomes) > 1))]
    requests += strided.requests()
    requests += [Request("WriteSorted", (ElementBytes((each.ctype,)),)) for each in operands.writers.values()]
    option = strided.option(requests, outcomes, Schedule.ROWS, ordered.SORT_PLANNER)
    return Scheduled((kernel,), (option,), may_be_fixed=length is not host.UNKNOWN)


def _in_pieces(keys: Body, results: Body) -> Body:
    def each(name: str, share: Signature, seek: Signature, body: Body) -> Body:
        limits = (Part(Variable(name), "begin"), Part(Variable(name), "end"))
        trip = (Intrinsic(seek, (_INDEX,), _MERGER), *body)
        return Let(name, "Share", Intrinsic(share, (), _MERGER)), For(_INDEX.name, *limits, trip)

    return (
        *each("pieces", ordered.OWN_PIECES, ordered.SEEK_PIECE, (*keys, Intrinsic(ordered.ADD_RUNS, (), _MERGER))),
        Intrinsic(ordered.MERGE, (), _MERGER),
        *each("results", ordered.OWN_RESULTS, ordered.FETCH, results),
    )
