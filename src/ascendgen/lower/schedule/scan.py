"""Stages that scan. A carry takes each row from tile to tile.

Where cores share a row, each first finds the totals of its own part, and then starts from those of the parts before.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ascendgen.base.dtypes import DType
from ascendgen.ir.access import AxisSet
from ascendgen.ir.buffers import CURSOR, ROWS, TILE, Buffer, Tile, whole
from ascendgen.ir.combiner import merge
from ascendgen.ir.kernel import ALL_CORES, RUNS, If, Intrinsic, Invoke, Let, Maker, Method, Schedule, Statement, Use
from ascendgen.ir.plan import ElementBytes, PlanField, Request
from ascendgen.ir.scalars import Part, address
from ascendgen.ir.stage import Stage, Store
from ascendgen.ir.symbols import Symbols, camel, capitalised, describe
from ascendgen.ir.values import Held, Role, Scanned, Value, Values, below
from ascendgen.lower.schedule.operands import Scheduled, StageOperand, StageOperands, each_tile, member, own_tiles, seek
from ascendgen.lower.schedule.rows import (
    KEPT_TILE,
    PART,
    PARTIALS,
    ROW_PARAMETERS,
    SPLIT,
    folds_record,
    reducer_member,
    started,
    with_partials,
)
from ascendgen.lower.schedule.strided import Strided
from ascendgen.targets import ordered, runtime


def schedule(stage: Stage, values: Values) -> Scheduled:
    operands, axes = StageOperands(stage), stage.space.axes(Role.SCANNED)
    assert axes is not None
    strided, walks = Strided(operands, values.nodes), _Walks(operands, values)
    scanners = [
        member(each.member, ordered.SCANNER, (each.ctype, RUNS), address(operands.planned(each.field)), address(CURSOR))
        for each in walks.scanners.values()
    ]
    uses = [Use(Schedule.STREAM, (False,)), Use(Schedule.SPLIT, (True,), waits=True)]
    doc = "A core carries each row from tile to tile. With SPLIT, a row is cut into parts that different cores take."
    kernel = strided.kernel("Scan", doc, uses, walks.methods, [*scanners, reducer_member(operands)])
    kernel = with_partials(kernel, operands)._replace(options=((SPLIT.name, "bool"),))

    totals = folds_record([(scan.detail, scan.dtype) for scan in walks.scans], walks.exchanges)
    requests = [Request("Along", (PlanField("fold", runtime.FOLD_TILING), AxisSet(axes, stage.space.shape), totals))]
    requests += strided.requests()
    counts = Counter(scan.dtype for scan in walks.scans)
    for dtype, scanner in walks.scanners.items():
        field = PlanField(scanner.field, ordered.SCAN_TILING)
        requests.append(Request("Scan", (field, ElementBytes((scanner.ctype,)), counts[dtype])))
    outcomes = [("SplitsRows", Schedule.SPLIT), ("", Schedule.STREAM)]
    option = strided.option(requests, outcomes, Schedule.STREAM, ordered.SCAN_PLANNER, len(scanners))
    return Scheduled((kernel,), (option,))


class _Walks:
    def __init__(self, operands: StageOperands, values: Values) -> None:
        self._operands = operands
        self._names = Symbols()
        self.scans = operands.stage.values(Scanned)
        self.scanners: dict[DType, StageOperand] = {}
        self._carries: dict[Value, Buffer] = {}
        passes: dict[Value, int] = {}
        for scan in self.scans:
            scanner = self.scanners.setdefault(scan.dtype, StageOperand(f"{scan.dtype}Scanner", scan.dtype.ctype))
            carry = self._carries[scan] = operands.kept(camel(describe(scan), "carry"), scan.dtype, ROWS)
            operands.makers[scan] = Maker(ordered.SCAN[scan.detail], scanner.member, TILE, TILE, "", (whole(carry),))
            passes[scan] = 1 + max((passes.get(each, 0) for each in below(scan.args)), default=0)
        self.exchanges = max(passes.values())
        self.methods: list[Method] = []

        by_parts: list[Statement] = [Let(PART.name, "RowPart", Intrinsic(runtime.OWN_PART, (), PARTIALS))]
        first, own_part = seek(Part(PART, "keptTile")), (Part(PART, "keptTile"), Part(PART, "tiles"))
        for number in range(1, self.exchanges + 1):
            totalled = [scan for scan in self.scans if passes[scan] == number]
            name = self._totals(totalled, [scan for scan in self.scans if passes[scan] < number], values)
            published = (Intrinsic(runtime.PUBLISH, self._numbered(scan), PARTIALS) for scan in totalled)
            by_parts += [If(Part(PART, "exists"), (first, Invoke(name, own_part), *published)), ALL_CORES]
        stores = operands.stage.stores
        name = self._walk("write", "compute", stores[0].name, [(each, each.value) for each in stores], self.scans)
        by_parts.append(If(Part(PART, "exists"), (Invoke(name, own_part),)))
        whole_rows = Invoke(name, (KEPT_TILE, Intrinsic(runtime.ROW_TILES, (), CURSOR)))
        alone = (own_tiles(), each_tile((whole_rows,), counter=KEPT_TILE.name))
        process = If(SPLIT, (Invoke("ProcessPart"),), alone, "instantiating")
        self.methods[:0] = [Method("Process", (process,)), Method("ProcessPart", tuple(by_parts))]

    def _numbered(self, scan: Scanned) -> tuple[int, Tile]:
        return self.scans.index(scan), whole(self._carries[scan])

    def _totals(self, totalled: Sequence[Scanned], earlier: Sequence[Scanned], values: Values) -> str:
        """A total gathers where the scan's carry will be."""
        held = {scan: values.make(Held, scan.dtype, Role.PARALLEL, scan).named("total") for scan in totalled}
        results = []
        for scan in totalled:
            values.origin = scan.origin
            part = values.reduce(scan.detail, scan.args[0])
            results.append((self._carries[scan], merge(values, scan.detail, held[scan], part)))
        given: dict[Value, Buffer] = {total: self._carries[scan] for scan, total in held.items()}
        subject = camel(describe(totalled[0]), "total")
        return self._walk("find", "update", subject, results, earlier, totalled, given)

    def _walk(
        self,
        verb: str,
        step_verb: str,
        subject: str,
        results: Sequence[tuple[Store | Buffer, Value]],
        carried: Sequence[Scanned],
        totalled: Sequence[Scanned] = (),
        given: dict[Value, Buffer] | None = None,
    ) -> str:
        """A method that goes along the rows, or along this core's part of them."""
        name, step_name = (capitalised(self._names.fresh(camel(each, subject))) for each in (verb, step_verb))
        step = self._operands.tile_step(step_name, results, given)
        body: list[Statement] = [started(self._carries[scan], scan.detail) for scan in (*carried, *totalled)]
        if carried:
            earlier = (
                Intrinsic(ordered.COLLECT_EARLIER[each.detail], self._numbered(each), PARTIALS) for each in carried
            )
            body.append(If(SPLIT, tuple(earlier), (), "instantiating"))
        self.methods += [Method(name, (*body, each_tile(step.calls, KEPT_TILE)), ROW_PARAMETERS), step.method]
        return name
