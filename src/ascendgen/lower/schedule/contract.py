"""Stages that multiply matrices. They run on the cube cores, and the runtime walks their tiles."""

from __future__ import annotations

from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Nodes
from ascendgen.ir.access import View
from ascendgen.ir.kernel import RUNS, If, Intrinsic, Kernel, Method, Schedule, Use
from ascendgen.ir.plan import ElementBytes, Option, PlanField, Request
from ascendgen.ir.product import Contraction, Matrices, Product
from ascendgen.ir.scalars import IsCore, Variable, address
from ascendgen.ir.stage import Stage
from ascendgen.ir.values import Load, Values
from ascendgen.lower.schedule.operands import PIPE, WORKSPACE, Scheduled, StageOperands, member
from ascendgen.targets import products, runtime

FIELD = "product"
_PRODUCT = Variable("product_")


def schedule(stage: Stage, values: Values) -> Scheduled:
    (store,), operands, nodes = stage.stores, StageOperands(stage), values.nodes
    product, writer = store.value, operands.writers[store]
    assert isinstance(product, Product)
    left, right, *sizes = (operands.of[load] for load in product.args)
    addresses = [each.address for each in (left, right, writer, *sizes) if each.address]
    arguments = (*addresses[:3], WORKSPACE, address(operands.planned(FIELD)), PIPE, *addresses[3:])
    types = (left.ctype, writer.ctype, RUNS, *(each.ctype for each in sizes))
    process = If(
        IsCore("AIC"),
        (Intrinsic(products.MULTIPLY_TILES, (), _PRODUCT),),
        (Intrinsic(products.ADD_PARTS, (), _PRODUCT),),
        "splitting",
    )
    kernel = Kernel(
        "Product",
        "The cube cores take the tiles of the result in turn. If there are too few, they also share the depth.",
        (Use(Schedule.PRODUCT, waits=True),),
        (*operands.addresses, (WORKSPACE.name, None)),
        (),
        (member(_PRODUCT, products.PRODUCT, types, *arguments),),
        (Method("Process", (process,)),),
        runs=_most_runs(product.detail),
    )
    first, second = (load.detail for load in product.args[:2] if isinstance(load, Load))
    requests = [
        _described("Result", product.detail.result.view, product.detail.result, nodes),
        _described("Left", first.view, product.detail.left, nodes),
        Request("Groups", (second.view,)) if sizes else _described("Right", second.view, product.detail.right, nodes),
    ]
    if stage.takes:
        is_left = first.tensor == stage.takes.tensor
        requests.append(Request("Awaits", (is_left, stage.takes.elements)))
    if stage.gives:
        requests.append(Request("IsFollowed", (stage.gives.rows, stage.gives.elements)))
    option = Option(
        (),
        products.PRODUCT_PLANNER,
        (RUNS,),
        PlanField(FIELD, products.PRODUCT_TILING),
        (ElementBytes((left.ctype,)), ElementBytes((writer.ctype,))),
        tuple(requests),
        (("", Schedule.PRODUCT),),
    )
    return Scheduled((kernel,), (option,))


def _described(method: str, view: View, matrices: Matrices, nodes: Nodes) -> Request:
    return Request(method, (view, host.length(nodes, matrices.rows), host.length(nodes, matrices.columns)))


def _most_runs(contraction: Contraction) -> int:
    """A matrix has at most a run for each of the product's axes."""
    left, right, result = contraction
    indices = [(result.view.shape,), (result.rows,), (result.columns,), (left.columns, right.rows)]
    indices += [(left.rows, result.rows), (right.columns, result.columns)]
    if any(shapes.static_rank(each) is None for shapes_ in indices for each in shapes_):
        return runtime.MAX_RUNS
    rank, rows, columns, *sides = (max(len(host.parts(each)) for each in shapes_) for shapes_ in indices)
    batch = max(rank - rows - columns, 1 if shapes.static_rank(right.view.shape) == 3 else 0)
    return min(max(batch + sum(sides) - products.RUNS_BEYOND, 1), runtime.MAX_RUNS)
