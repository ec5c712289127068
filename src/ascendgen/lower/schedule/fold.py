"""Stages that fold. A tile holds whole rows if they fit, and `stream` takes those that do not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from ascendgen.base.dtypes import FLOAT32
from ascendgen.formula import host, shapes
from ascendgen.ir.access import AxisSet
from ascendgen.ir.buffers import TILE, Buffer
from ascendgen.ir.combiner import Fold
from ascendgen.ir.kernel import Body, If, Method, Schedule, Use
from ascendgen.ir.plan import PlanField, Request, WorkOf
from ascendgen.ir.scalars import Arithmetic, Part
from ascendgen.ir.stage import Stage
from ascendgen.ir.symbols import capitalised, describe
from ascendgen.ir.values import Load, Reduce, Role, Spread, Value, Values, below
from ascendgen.lower.schedule.operands import (
    REDUCER,
    TILES,
    Scheduled,
    StageOperands,
    each_tile,
    own_tiles,
    seek,
)
from ascendgen.lower.schedule.rows import folds_record, reducer_member, spread_requests
from ascendgen.lower.schedule.stream import Stream
from ascendgen.lower.schedule.strided import Strided
from ascendgen.targets import runtime

ALWAYS_FITS = 256  # elements in a row
# Each takes room from every tile, and so shortens the longest row that fits.
_MOST_PREPARED = 4


def schedule(stage: Stage, values: Values) -> Scheduled:
    nodes, shape, axes = values.nodes, stage.space.shape, stage.space.axes(Role.FOLDED)
    assert axes is not None
    operands = StageOperands(stage)
    strided = Strided(operands, nodes)
    reducer = reducer_member(operands)
    length = host.constant(shapes.reduced_size(nodes, shape, axes))
    whole = _WholeRows(operands, values)
    stream = None
    if length is host.UNKNOWN or not 0 < length <= ALWAYS_FITS:
        is_one_row = host.constant(shapes.size(nodes, shapes.reduced(nodes, shape, axes, False))) == 1
        stream = Stream(operands.for_another_kernel(), Values(nodes), always_splits=is_one_row)
    kernels = [strided.kernel("Rows", "Each tile holds whole rows.", [Use(Schedule.ROWS)], whole.methods, [reducer])]
    outcomes = [("HasWholeRows", Schedule.ROWS)]
    if stream:
        kernels.append(stream.kernel(strided, reducer))
        outcomes += [("SplitsRows", use.schedule) for use in stream.uses[::-1]]

    totals = [(value.detail, value.dtype) for value in whole.values if isinstance(value, Reduce)]
    totals += totals[:1] * (stream.totals - len(totals) if stream else 0)  # one reduction of a tile may serve two
    folds = folds_record(totals, stream.exchanges if stream else 0)
    arguments = (PlanField("fold", runtime.FOLD_TILING), AxisSet(axes, shape), folds)
    requests = [Request("Fold", (*arguments, WorkOf(Schedule.SPLIT)) if stream else arguments)]
    requests += strided.requests(whole.read_once, stream.readings if stream else None)
    requests += spread_requests(operands, Counter(value.dtype for value in whole.values if isinstance(value, Spread)))
    option = strided.option(requests, [*outcomes[:-1], ("", outcomes[-1][1])], Schedule.ROWS)
    kernels = [kernel._replace(reducer=REDUCER) for kernel in kernels]
    return Scheduled(tuple(kernels), (option,), may_be_fixed=length is not host.UNKNOWN)


class _WholeRows:
    def __init__(self, operands: StageOperands, values: Values) -> None:
        def in_one_tile(value: Value, args: Sequence[Value]) -> Value | None:
            if not isinstance(value, Fold):
                return None
            combiner = value.detail.combiner
            lead = values.reduce(combiner.lead, args[0])
            if not combiner.relative:
                return lead
            pivot = combiner.pivot(values, lead, values.constant(value.detail.length)).named(combiner.pivot_name)
            terms = zip(combiner.relative, combiner.step(values, args, pivot), strict=True)
            states = [values.reduce(state.reduction, term).named(state.name) for state, term in terms]
            return combiner.finish(values, value.detail, lead, states)

        stores = operands.stage.stores
        rebuilt = values.rebuilt((store.value for store in stores), in_one_tile)
        operands.follow(rebuilt)
        results = [(store, rebuilt[store.value]) for store in stores]
        self.values = list(below(root for _, root in results))
        prepared = _same_for_every_tile(self.values, [root for _, root in results])
        self.read_once = [load for load in prepared if load]
        kept: dict[Value, Buffer] = {}
        steps = []
        for group in prepared.values():
            buffers = {value: operands.kept(describe(value), FLOAT32, TILE) for value in group}
            name = f"Prepare{capitalised(buffers[group[0]].name)}"
            own = [(buffer, value) for value, buffer in buffers.items()]
            steps.append(operands.tile_step(name, own, doc="The same for every tile."))
            kept |= buffers
        step = operands.tile_step("Compute", results, kept)
        before: Body = ()
        if steps:
            has_tiles = Arithmetic("less", (Part(TILES, "begin"), Part(TILES, "end")))
            before = (If(has_tiles, (seek(0), *(call for each in steps for call in each.calls))),)
        process = Method("Process", (own_tiles(), *before, each_tile(step.calls)))
        self.methods = [process, *(each.method for each in steps), step.method]


def _same_for_every_tile(order: Sequence[Value], roots: Iterable[Value]) -> dict[Value | None, list[Value]]:
    """Floats that are computed from one load, or from none, and vary only along the rows. By that load."""
    loads: dict[Value, frozenset[Value]] = {}
    for value in order:
        if value.over in (Role.FOLDED, Role.NONE) and all(arg in loads for arg in value.args):
            own = frozenset([value] if isinstance(value, Load) else []).union(*(loads[arg] for arg in value.args))
            if len(own) <= 1:
                loads[value] = own
    needed = [*(arg for value in order if value not in loads for arg in value.args), *roots]
    groups: dict[Value | None, list[Value]] = {}
    for value in dict.fromkeys(needed):
        if value in loads and value.over == Role.FOLDED and (loads[value] or (value.args and value.dtype == FLOAT32)):
            groups.setdefault(next(iter(loads[value]), None), []).append(value)
    chosen: dict[Value | None, list[Value]] = {}
    for load, group in groups.items():
        has_room = len(group) + sum(map(len, chosen.values())) <= _MOST_PREPARED
        # A load that is used as it comes is kept by its reader.
        if has_room and all(value.args and value.dtype == FLOAT32 for value in group):
            chosen[load] = group
    return chosen
