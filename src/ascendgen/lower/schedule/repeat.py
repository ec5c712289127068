"""Stages that hold a loop. A tile goes through all its trips before the next, so its state stays on chip."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence

from ascendgen.ir.access import AxisSet
from ascendgen.ir.buffers import CURSOR, TILE, Buffer, whole
from ascendgen.ir.kernel import RUNS, Body, Intrinsic, Maker, Member, Method, Schedule, Use, While
from ascendgen.ir.plan import PlanField, Request
from ascendgen.ir.repeat import Carried, Outcome, Subfold, Trips
from ascendgen.ir.scalars import Variable, address
from ascendgen.ir.stage import Stage, Store
from ascendgen.ir.symbols import Symbols, describe
from ascendgen.ir.values import Reduce, Role, Spread, Value, Values, below
from ascendgen.lower.legalise.casts import stored_dtype
from ascendgen.lower.schedule.operands import Scheduled, StageOperand, StageOperands, each_tile, member, own_tiles
from ascendgen.lower.schedule.rows import folds_record, reducer_member, spread_requests
from ascendgen.lower.schedule.strided import Strided
from ascendgen.targets import loops, runtime

_TRIPS = Variable("trips_")


def schedule(stage: Stage, values: Values) -> Scheduled:
    operands, (trips,) = StageOperands(stage), stage.values(Trips)
    strided, shape = Strided(operands, values.nodes), stage.space.shape
    members, requests = _subfolds(operands)
    members.append(member(_TRIPS, loops.TRIP_CURSOR, (RUNS,), address(operands.planned("loop")), address(CURSOR)))
    steps = _Steps(operands, values, trips)
    if axes := stage.space.axes(Role.FOLDED):
        members.append(reducer_member(operands))
        # A tile has whole rows even where only some of their axes are folded at a time.
        totals = [(each.detail, each.dtype) for each in stage.values(Reduce)]
        folds = folds_record(totals, 0)
        requests.insert(0, Request("Fold", (PlanField("fold", runtime.FOLD_TILING), AxisSet(axes, shape), folds)))
    doc = "A tile goes through all the trips of the loop, and its state stays on chip."
    kernel = strided.kernel("Repeat", doc, [Use(Schedule.REPEAT)], steps.methods, members)
    requests += [Request("Repeat", (PlanField("loop", loops.TRIP_TILING), trips.detail.trips)), *strided.requests()]
    requests += spread_requests(operands, Counter(each.dtype for each in stage.values(Spread)))
    option = strided.option(requests, [("", Schedule.REPEAT)], Schedule.REPEAT, loops.LOOP_PLANNER, len(members))
    return Scheduled((kernel,), (option,))


def _subfolds(operands: StageOperands) -> tuple[list[Member], list[Request]]:
    """A member for each set of axes and dtype."""
    names, folders, counts = Symbols(), dict[Hashable, StageOperand](), Counter[Hashable]()
    members, requests = [], []
    subfolds = operands.stage.values(Subfold)
    counts.update((each.detail.axes, each.dtype) for each in subfolds)
    for each in subfolds:
        if (key := (each.detail.axes, each.dtype)) not in folders:
            folder = folders[key] = StageOperand(f"{names.fresh(describe(each))}Folder", each.dtype.ctype)
            plan = address(operands.planned(folder.field))
            members.append(member(folder.member, loops.SUBFOLDER, (folder.ctype, RUNS), plan, address(CURSOR)))
            axes = AxisSet(each.detail.axes, operands.stage.space.shape)
            requests.append(Request("Subfold", (PlanField(folder.field, loops.SUBFOLD_TILING), axes, counts[key])))
        operands.makers[each] = Maker(loops.SUBFOLD[each.detail.reduction], folders[key].member, TILE, TILE)
    return members, requests


class _Steps:
    def __init__(self, operands: StageOperands, values: Values, trips: Trips) -> None:
        _, count, streams, may_settle = trips.detail
        starts, streamed, later = trips.args[:count], trips.args[count : count + streams], trips.args[count + streams :]
        names = {each.detail: each.name for each in operands.stage.values(Carried)}
        states = [
            values.make(Carried, start.dtype, trips.over, at).named(names.get(at) or "state")
            for at, start in enumerate(starts)
        ]
        self._operands = operands
        self._values = values
        self._sources = [*states, *later[count:]]
        logs, finals = self._stores(count)
        each_trip = [*later[:count], *(root for _, root in logs), *later[len(later) - may_settle :]]
        fixed = _same_on_every_trip(each_trip, streamed)
        kept = {each: self._kept(each) for each in (*states, *fixed)}

        first = zip(kept.values(), (*starts, *fixed), strict=True)
        results: list[tuple[Store | Buffer, Value]] = [*logs]
        stop: Body = ()
        if may_settle:
            results.append((flags := self._kept(later[-1].named("settled")), later[-1]))
            stop = (Intrinsic(loops.STOP_IF_ALL, (whole(flags),), _TRIPS),)
        results += [(kept[state], each) for state, each in zip(states, later, strict=False)]
        start = operands.tile_step("Start", list(first))
        step = operands.tile_step("Step", results, kept, then=stop, together=True)
        finish = operands.tile_step("Finish", finals, kept)
        tile = (
            *start.calls,
            While(Intrinsic(loops.NEXT_TRIP, (), _TRIPS), step.calls),
            *(finish.calls if finals else ()),
        )
        self.methods = [Method("Process", (own_tiles(), each_tile(tile))), start.method, step.method]
        self.methods += [finish.method] if finals else []

    def _kept(self, value: Value) -> Buffer:
        return self._operands.kept(describe(value), stored_dtype(value.dtype), TILE)

    def _stores(self, count: int) -> tuple[list[tuple[Store, Value]], list[tuple[Store, Value]]]:
        """Those of each trip, and those after the last."""
        groups: tuple[list[tuple[Store, Value]], ...] = ([], [])
        for store in self._operands.stage.stores:
            new: dict[Value, Value] = {}
            for value in below([store.value], lambda each: isinstance(each, Outcome)):
                self._values.origin = value.origin
                if isinstance(value, Outcome):
                    new[value], is_final = self._sources[value.detail], value.detail < count
                elif value.args:
                    args = (new[arg] for arg in value.args)
                    new[value] = self._values.apply(value.op, value.dtype, *args, detail=value.detail).named(value.name)
                else:
                    new[value] = value
            groups[is_final].append((store, new[store.value]))
        return groups[0], groups[1]


def _same_on_every_trip(roots: Sequence[Value], streamed: Sequence[Value]) -> list[Value]:
    """The last tiles that are computed from nothing that changes."""
    order = list(below(roots, lambda each: each in streamed))
    changing: set[Value] = set()
    is_tile: set[Value] = set()
    for value in order:
        if value in streamed or isinstance(value, Carried) or not changing.isdisjoint(value.args):
            changing.add(value)
        elif value.over != Role.NONE:
            is_tile.add(value)
    needed = [*roots, *(arg for value in order if value in changing and value not in streamed for arg in value.args)]
    return [each for each in dict.fromkeys(needed) if each in is_tile]
