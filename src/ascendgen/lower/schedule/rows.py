"""What the kernels that go along rows share: folds and scans both keep totals, and cores may share a row."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ascendgen.base.dtypes import FLOAT32, DType
from ascendgen.ir.buffers import CURSOR, ROWS, Buffer, Scalar, whole
from ascendgen.ir.combiner import start
from ascendgen.ir.kernel import RUNS, Instr, Kernel, Member
from ascendgen.ir.plan import ElementBytes, PlanField, Record, Request
from ascendgen.ir.scalars import Part, Variable, address
from ascendgen.ir.values import Reduction
from ascendgen.lower.schedule.operands import REDUCER, TILES, WORKSPACE, StageOperands, member
from ascendgen.targets import runtime

PARTIALS = Variable("partials_")
PART = Variable("part")
KEPT_TILE = Variable("keptTile")
SPLIT = Variable("SPLIT")
ROW_PARAMETERS = ((KEPT_TILE.name, "int64_t"), (TILES.name, "Share"))


def reducer_member(operands: StageOperands) -> Member:
    return member(REDUCER, runtime.REDUCER, (RUNS,), address(operands.planned("fold")), address(CURSOR))


def with_partials(kernel: Kernel, operands: StageOperands) -> Kernel:
    plan = address(operands.planned("fold"))
    partials = member(PARTIALS, runtime.PARTIALS, (RUNS,), WORKSPACE, plan, address(CURSOR), address(REDUCER))
    return kernel._replace(tensors=(*kernel.tensors, (WORKSPACE.name, None)), members=(*kernel.members, partials))


def started(total: Buffer, reduction: Reduction | None) -> Instr:
    """Gives it the value of a row with no elements. Not every chip has an instruction that fills 64 bits."""
    value = Scalar(total.dtype, start(reduction, total.dtype) if reduction else 0)
    return Instr(
        "Fill" if total.dtype.size == 8 else "Duplicate", whole(total), (value,), ROWS, lanes=Part(CURSOR, "rows")
    )


def spread_requests(operands: StageOperands, counts: Mapping[DType, int]) -> Iterator[Request]:
    for dtype, spreader in operands.spreaders.items():
        field = PlanField(spreader.field, runtime.SPREAD_TILING)
        yield Request("Spread", (field, ElementBytes((spreader.ctype,)), counts[dtype]))


def folds_record(totals: Sequence[tuple[Reduction, DType]], exchanges: int) -> Record:
    """As runtime/host/fold_plan.h has it."""
    fields = {
        "totals": len(totals),
        "exchanges": exchanges,
        "elementBytes": max((dtype.size for _, dtype in totals), default=0),
        "floats": all(
            reduction == "index" or (dtype == FLOAT32 and reduction != "prod") for reduction, dtype in totals
        ),
    }
    return Record("Folds", tuple(fields.items()))
