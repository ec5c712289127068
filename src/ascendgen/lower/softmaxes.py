"""Finding a product whose left operand is a softmax of elementwise work on another product."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ascendgen.base.dtypes import FLOAT32
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.lower.reshapes import same_size
from ascendgen.lower.spills import is_elementwise

# Of a tensor's axes, as a transpose takes it. None leaves them as they are.
_Order = tuple[int, ...] | None


class Softmax(NamedTuple):
    """`logits`, with its axes in `order`, has an element for each of the product `scores`, and in the same order."""

    scores: Tensor
    logits: Tensor
    order: _Order
    result: Tensor  # the second product, or its quotient where the weights are divided by their total only then


def softmax_before(
    nodes: Nodes, product: Tensor, only_user: Mapping[Tensor, Tensor], outputs: Iterable[Tensor]
) -> Softmax | None:
    """None also if anything else needs the scores, as they are then stored anyway."""
    left, weights = product.args[0], product.args[0]
    order: _Order = None
    if len(product.args) > 2 or not left.dtype.is_float or not _same_rows(nodes, left.shape, product.shape):
        return None
    while weights.op == "reshape" or (weights.op == "cast" and weights.dtype in (left.dtype, FLOAT32)):
        weights = weights.args[0]
    if weights.op == "transpose" and isinstance(known := host.constant(weights.hosts[0]), tuple):
        order, weights = _composed(None, known), weights.args[0]
    while weights.op == "cast" and weights.dtype in (left.dtype, FLOAT32):
        weights = weights.args[0]
    quotient = weights if weights.op == "divide" else only_user.get(product)
    if not quotient or quotient.op != "divide" or (quotient is not weights and quotient.args[0] is not product):
        return None
    powers, total = weights.args[0] if quotient is weights else weights, quotient.args[1]
    if quotient is not weights and (order or left.shape is not powers.shape):
        return None
    if powers.op != "exp" or powers.args[0].op != "subtract":
        return None
    logits, peak = powers.args[0].args
    if not (_folds_keys(total, "sum", powers, order) and _folds_keys(peak, "max", logits, order)):
        return None
    keys = shapes.item(nodes, left.shape, -1)
    while not order and logits.op == "reshape" and _has_keys_last(nodes, logits.args[0], keys):
        logits = logits.args[0]
    if not same_size([shapes.item(nodes, logits.shape, order[-1] if order else -1)], [keys]):
        return None
    result = product if quotient is weights else quotient
    used = set(walk(outputs, lambda node: product.args[1:] if node is result else node.args))
    candidates = (each for each in _products_in_order(logits, order) if _has_keys_last(nodes, each, keys))
    scores = next((each for each in candidates if each not in used and len(each.args) == 2), None)
    return Softmax(scores, logits, order, result) if scores else None


def _same_rows(nodes: Nodes, left: Host, result: Host) -> bool:
    return shapes.sliced(nodes, left, None, -1) is shapes.sliced(nodes, result, None, -1)


def _has_keys_last(nodes: Nodes, node: Tensor, keys: Host) -> bool:
    return shapes.static_rank(node.shape) != 0 and same_size([shapes.item(nodes, node.shape, -1)], [keys])


def _folds_keys(fold: Tensor, op: str, operand: Tensor, order: _Order) -> bool:
    if fold.op != op or fold.args[0] is not operand or host.constant(fold.hosts[1]) is not True:
        return False
    return bool(host.constant(fold.hosts[0]) == (order[-1] - len(order) if order else -1,))


def _composed(outer: _Order, inner: tuple[int, ...]) -> _Order:
    order = tuple(inner[axis] % len(inner) for axis in outer or range(len(inner)))
    return None if order == tuple(range(len(order))) else order


def _products_in_order(logits: Tensor, order: _Order) -> list[Tensor]:
    """Those that every way from the logits reaches element for element."""
    reached: dict[tuple[Tensor, _Order], None] = {}
    others: list[Tensor] = []
    pending = [(logits, order)]
    while pending:
        node, order = pending.pop()
        if (node, order) in reached:
            continue
        reached[node, order] = None
        if is_elementwise(node):
            pending += [(arg, order) for arg in node.args[::-1] if arg.shape is node.shape]
            others += [arg for arg in node.args if arg.shape is not node.shape]
        elif node.op == "transpose" and isinstance(known := host.constant(node.hosts[0]), tuple):
            pending.append((node.args[0], _composed(order, known)))
        elif node.op == "reshape" and not order:
            pending.append((node.args[0], None))
        else:
            others += node.args if node.op == "contract" and not order else [node]
    spoilt = set(walk(others))
    return [node for node, _ in reached if node.op == "contract" and node not in spoilt]
