"""Stages that select by a mask. Each core counts what it keeps, and then stores that behind what earlier cores keep."""

from __future__ import annotations

from ascendgen.ir.buffers import CURSOR, TILE, whole
from ascendgen.ir.kernel import RUNS, Body, Intrinsic, Let, Maker, Method, Schedule, Use
from ascendgen.ir.plan import ElementBytes, PlanField, Request
from ascendgen.ir.scalars import address
from ascendgen.ir.stage import Stage
from ascendgen.ir.symbols import describe
from ascendgen.ir.values import Values
from ascendgen.lower.legalise.casts import stored_dtype
from ascendgen.lower.schedule.operands import TILES, WORKSPACE, Scheduled, StageOperands, each_tile, member
from ascendgen.lower.schedule.strided import Strided
from ascendgen.targets import ordered, runtime


def schedule(stage: Stage, values: Values) -> Scheduled:
    (store,), operands = stage.stores, StageOperands(stage)
    strided, writer, mask = Strided(operands, values.nodes), operands.writers[store], store.value.args[1]
    assert writer.address is not None
    flags = operands.kept(describe(mask), stored_dtype(mask.dtype), TILE)
    count = operands.tile_step(
        "Count", [(flags, mask)], then=(Intrinsic(ordered.COUNT, (whole(flags),), writer.member),)
    )
    operands.makers[store.value] = Maker(ordered.KEEP, writer.member, TILE, TILE, writer.ctype)
    keep = operands.tile_step("Compute", [(store, store.value)])
    # Later stages work on the whole tensor, so what lies behind the last element must not be junk.
    is_read_later = store.target.tensor.kind == "workspace"
    process: Body = (
        Let(TILES.name, "Share", Intrinsic(runtime.OWN_TILES, (), writer.member)),
        each_tile(count.calls, 0),
        Intrinsic(ordered.FIND_PLACE, (), writer.member),
        each_tile(keep.calls, 0),
        *[Intrinsic(ordered.CLEAR_REST, (), writer.member)] * is_read_later,
    )
    arguments = (writer.address, WORKSPACE, address(operands.planned("compress")), address(CURSOR))
    kernel = strided.kernel(
        "Compress",
        "Each core counts what it keeps of its tiles, and then stores that behind what the cores before it keep.",
        [Use(Schedule.SPLIT, waits=True)],
        [Method("Process", process), count.method, keep.method],
        [member(writer.member, ordered.COMPRESSOR, (writer.ctype, RUNS), *arguments)],
    )
    requests = [Request("Compress", (PlanField("compress", ordered.COMPRESS_TILING), ElementBytes((writer.ctype,))))]
    requests += strided.requests(passes={operands.of[load]: 2 for load in count.loads})
    option = strided.option(requests, [("", Schedule.SPLIT)], Schedule.SPLIT, ordered.COMPRESS_PLANNER)
    return Scheduled((kernel._replace(tensors=(*kernel.tensors, (WORKSPACE.name, None))),), (option,))
