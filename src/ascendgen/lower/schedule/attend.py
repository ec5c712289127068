"""A product, a softmax and a product, as one loop over the keys in which both kinds of core work at once."""

from __future__ import annotations

from collections.abc import Iterator

from ascendgen.base.dtypes import FLOAT32
from ascendgen.formula import host
from ascendgen.formula.graph import Nodes
from ascendgen.ir.access import Access, GlobalTensor, View
from ascendgen.ir.buffers import CURSOR, ROWS, TILE, Buffer, whole
from ascendgen.ir.kernel import RUNS, For, If, Intrinsic, Let, Maker, Method, Return, Schedule, Use, While
from ascendgen.ir.plan import ElementBytes, PlanField, Request
from ascendgen.ir.product import Attended, Masked, Scores
from ascendgen.ir.scalars import IsCore, Part, Variable, address
from ascendgen.ir.stage import Stage, Store
from ascendgen.ir.values import Held, Load, Position, Role, Value, Values, below
from ascendgen.lower.schedule.masks import mask_of
from ascendgen.lower.schedule.operands import (
    IN,
    OUT,
    PIPE,
    REDUCER,
    SPACE,
    TILES,
    WORKSPACE,
    Scheduled,
    StageOperand,
    StageOperands,
    TileStep,
    member,
)
from ascendgen.lower.schedule.rows import reducer_member, spread_requests
from ascendgen.lower.schedule.strided import Strided
from ascendgen.targets import products, runtime

_FIELD = "attention"
_PRODUCTS = Variable("products_")
_SOFTMAX = Variable("softmax_")
_DOC = (
    "A block of queries meets the keys a tile at a time. The cube core works out scores and weighted values, and its"
    " two vector cores turn scores into weights."
)


def schedule(stage: Stage, values: Values) -> Scheduled:
    (store,), operands = stage.stores, StageOperands(stage)
    attended = store.value
    assert isinstance(attended, Attended)
    logits, scores, *matrices = attended.args
    query, key, value = (operands.of[each] for each in matrices)
    writer = operands.writers[store]
    mask = mask_of(logits, values, products.MOST_BOUNDS)
    if mask.bounds:
        operands.follow(mask.unmasked)
        logits = values.make(Masked, FLOAT32, stage.space.roles, None, mask.unmasked[logits]).named("visible")
        operands.makers[logits] = Maker(products.MASK, _SOFTMAX, TILE, TILE)
    operands.leaves = [each for each in below([logits]) if isinstance(each, (Load, Position))]
    strided = Strided(operands, values.nodes)
    weighing = _Weighing(operands, values, scores, GlobalTensor("weights", "workspace", matrices[2].dtype, value.ctype))
    step = weighing.step(logits)

    index = Variable("index")
    tiles = For(
        index.name, Part(TILES, "begin"), Part(TILES, "end"), (Intrinsic(runtime.SEEK, (index,), _SOFTMAX), *step.calls)
    )
    own_tiles = Let(TILES.name, "Share", Intrinsic(runtime.OWN_TILES, (), _SOFTMAX))
    steps = While(Intrinsic(products.NEXT_STEP, (), _SOFTMAX), (own_tiles, tiles))

    plan, cursor = address(operands.planned(_FIELD)), address(CURSOR)
    *sources, target = (each.address for each in (query, key, value, writer) if each.address)
    cube = member(
        _PRODUCTS, products.ATTENTION_PRODUCTS, (query.ctype, value.ctype, RUNS), *sources, WORKSPACE, plan,
        address(SPACE), PIPE,
    )  # fmt: skip
    types, queues = (value.ctype, writer.ctype, RUNS), (address(IN.queue), address(OUT.queue))
    members = [member(_SOFTMAX, products.ONLINE_SOFTMAX, types, target, WORKSPACE, plan, cursor, *queues)]
    for operand, rows, claimed in ((weighing.reader, "scores", "inBytes"), (weighing.writer, "weights", "outBytes")):
        arguments = (address(Part(_SOFTMAX, rows)), address(Part(CURSOR, claimed)), cursor)
        members.append(member(operand.member, products.RING_OPERAND, (operand.ctype, RUNS), *arguments))
    uses = [Use(Schedule.ATTEND, waits=True)]
    kernel = strided.kernel(
        "Attention", _DOC, uses, [Method("Process", (steps,)), step.method], [*members, reducer_member(operands)]
    )
    cube = cube._replace(setup=(If(IsCore("AIC"), (*cube.setup, Return()), (), "splitting"),))
    kernel = kernel._replace(
        tensors=(*kernel.tensors, (WORKSPACE.name, None)),
        members=(cube, *kernel.members),
        reducer=REDUCER,
        on_cubes=(Intrinsic(products.MULTIPLY_TILES, (), _PRODUCTS),),
    )

    fields = PlanField(_FIELD, products.ATTENTION_TILING), PlanField("fold", runtime.FOLD_TILING)
    requests = [Request("Attend", (*fields, ElementBytes((value.ctype,)))), *_matrices(attended, values.nodes)]
    for constant, terms in mask.bounds:
        requests += [Request("Bound", (constant,))]
        requests += [Request("Term", (factor, strided.in_space(view))) for factor, view in terms]
    requests += [*strided.requests(), *spread_requests(operands, {FLOAT32: 1})]
    further = len(mask.bounds) + 1
    option = strided.option(requests, [("", Schedule.ATTEND)], Schedule.ATTEND, products.ATTENTION_PLANNER, further)
    return Scheduled((kernel,), (option,), checks=mask.checks)


class _Weighing:
    """The method that turns a tile of scores into weights."""

    def __init__(self, operands: StageOperands, values: Values, scores: Value, weights: GlobalTensor) -> None:
        assert isinstance(scores, Scores)
        space, ctype = operands.stage.space, scores.dtype.ctype
        self._operands = operands
        self._values = values
        buffer = operands.queued("scores", weights._replace(dtype=scores.dtype, ctype=ctype), space.roles, IN)
        self.reader = operands.of[scores] = StageOperand("scoresRing", ctype, None, buffer)
        self._store = Store(weights.name, Access(weights, View.of(space.shape)), scores, space.roles)
        self.writer = StageOperand(
            "weightsRing", weights.ctype, None, operands.queued("weights", weights, space.roles, OUT)
        )
        operands.writers[self._store] = self.writer
        self._peak, self._total = (operands.kept(name, FLOAT32, ROWS) for name in ("peak", "total"))

    def step(self, logits: Value) -> TileStep:
        values = self._values
        before = values.make(Held, FLOAT32, Role.PARALLEL, "peak").named("peak")
        peak = values.apply("maximum", FLOAT32, before, values.reduce("max", logits).named("tilePeak"))
        shifted = values.apply("subtract", FLOAT32, logits, values.spread(peak))
        weights = values.apply("exp", FLOAT32, shifted).named("weights")
        results: list[tuple[Store | Buffer, Value]] = [
            (self._store, values.cast(weights, self._store.target.tensor.dtype)),
            (self._total, values.reduce("sum", weights)),
            (self._peak, peak),
        ]
        recall = Intrinsic(products.RECALL, (whole(self._peak),), _SOFTMAX)
        keep = Intrinsic(products.KEEP, (whole(self._peak), whole(self._total)), _SOFTMAX)
        doc = "Each weight is relative to its row's peak so far."
        step = self._operands.tile_step("Weigh", results, {before: self._peak}, doc=doc, then=(keep,))
        return step._replace(method=step.method._replace(body=(recall, *step.method.body)))


def _matrices(attended: Attended, nodes: Nodes) -> Iterator[Request]:
    first, value, result, batches = attended.detail
    loads = (each.detail for each in attended.args[2:] if isinstance(each, Load))
    described = zip(
        ("Query", "Key", "Value"), (first.left, first.right, value), batches[:1] + batches, loads, strict=True
    )
    for method, (_, rows, columns), batch, load in described:
        yield Request(method, (load.view, batch, host.length(nodes, rows), host.length(nodes, columns)))
    yield Request("Result", (result.view, host.length(nodes, result.columns)))
