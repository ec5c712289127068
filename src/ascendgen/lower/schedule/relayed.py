"""What a vector stage's kernels do when a product runs beside them."""

from __future__ import annotations

from ascendgen.ir.buffers import CURSOR
from ascendgen.ir.kernel import RUNS, Body, For, Intrinsic, Kernel, Let, Method, Schedule, Statement, rewritten
from ascendgen.ir.plan import stage_field
from ascendgen.ir.scalars import Part, Variable, address
from ascendgen.ir.stage import Stage
from ascendgen.lower.schedule.contract import FIELD
from ascendgen.lower.schedule.operands import TILING, Scheduled, member, own_tiles
from ascendgen.targets import products, runtime

_RELAY = Variable("relay_")
# Each of their tiles is read and written once, by one core. The others take or give the whole tensor at once.
_PACED = (Schedule.BROADCAST, Schedule.ROWS, Schedule.GATHER)


def with_relay(stage: Stage, scheduled: Scheduled) -> Scheduled:
    if stage.multiplies or not (stage.takes or stage.gives):
        return scheduled
    return scheduled._replace(kernels=tuple(_relayed(stage, kernel) for kernel in scheduled.kernels))


def _relayed(stage: Stage, kernel: Kernel) -> Kernel:
    relay = stage.takes or stage.gives
    assert relay is not None
    product = Part(Part(TILING, stage_field(relay.product)) if relay.product else TILING, FIELD)
    plan = address(Part(product, "outgoing" if stage.takes else "incoming"))
    is_paced = all(use.schedule in _PACED for use in kernel.uses) and own_tiles() in kernel.methods[0].body
    if is_paced:
        component = products.TILES_AFTER_PRODUCT if stage.takes else products.TILES_BEFORE_PRODUCT
        added = member(_RELAY, component, (RUNS,), plan, address(CURSOR))
    else:
        added = member(_RELAY, products.RELAY_TO_VECTORS if stage.takes else products.RELAY_TO_CUBES, (), plan)

    def changed(methods: tuple[Method, ...]) -> tuple[Method, ...]:
        return tuple(each._replace(body=process(each.body)) if each.name == "Process" else each for each in methods)

    def process(body: Body) -> Body:
        if is_paced:
            return (*map(_paced, body), Intrinsic(products.FINISH, (), _RELAY))
        if stage.takes:
            return (Intrinsic(products.AWAIT_ALL, (), _RELAY), *body)
        return (*body, Intrinsic(products.ALL_WRITTEN, (), _RELAY))

    return kernel._replace(
        members=(*kernel.members, added),
        methods=changed(kernel.methods),
        register_methods=changed(kernel.register_methods),
    )


def _paced(statement: Statement) -> Statement:
    def through_relay(each: Statement) -> Body:
        return (each._replace(on=_RELAY) if isinstance(each, Intrinsic) and each.function == runtime.SEEK else each,)

    if isinstance(statement, Let) and statement == own_tiles():
        return statement._replace(value=Intrinsic(runtime.OWN_TILES, (), _RELAY))
    if isinstance(statement, For):
        return statement._replace(body=rewritten(statement.body, through_relay))
    return statement
