"""Values that get a stage of their own because fusing them would cost more than it saves."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.formula.ops import family
from ascendgen.ir.product import Attention
from ascendgen.lower.rewriting import placed_like
from ascendgen.lower.views import VIEWS

# Past this many tensors in one stage, a tile might not fit on the chip.
MOST_OPERANDS = 24
# A long row is read again, and its formula repeated, for each fold that needs an earlier one.
_MOST_DEPENDENT_FOLDS = 16
# Each stage would repeat all that came before it.
_MOST_SPACES = 3
# In plain instructions, roughly.
_WORTH_A_STAGE = 16
_COSTS = dict.fromkeys(["divide", "exp", "log", "sqrt", "rsqrt", "sigmoid"], 3) | dict.fromkeys(
    ["floor_divide", "remainder", "fmod", "power", "sin", "cos", "erf", "tanh"], 16
)

_ALONG_ROWS = ("fold", "scan")
_SLICES = ("subscript", "narrow")


class _Load(NamedTuple):
    """What a stage takes on by fusing a node."""

    tensors: frozenset[Tensor] = frozenset()
    spaces: frozenset[tuple[Host, Host]] = frozenset()  # of its folds
    folds: int = 0  # that depend on each other


def is_elementwise(node: Tensor) -> bool:
    return family(node) == "map" and node.op not in ("input", "arange")


def copy_of(nodes: Nodes, node: Tensor) -> Tensor:
    """A formula never reads a tensor's bits as their own dtype, so that stands for a copy in the workspace."""
    return placed_like(nodes, node, nodes.tensor("bitcast", node.dtype, node.shape, (node,)))


def spills(roots: Iterable[Tensor]) -> dict[Tensor, str]:
    """Each with the reason."""
    order = list(walk(roots))
    copies = (node for node in order if node.op == "bitcast" and node.dtype == node.args[0].dtype)
    return (
        dict.fromkeys(copies, "it is packed or `strided`, and no strides describe how it is used")
        | _stencils(order)
        | _repeated(order)
        | _crowded(order)
    )


def _stencils(order: list[Tensor]) -> dict[Tensor, str]:
    """Computed nodes that are seen through several views and have views below them."""
    viewers = Counter(node.args[0] for node in order if node.op in _SLICES)
    above_views: set[Tensor] = set()
    for node in order:
        if node.op in _SLICES or any(arg in above_views for arg in node.args):
            above_views.add(node)
    reason = "it is sliced in several ways, and each would repeat the slices that it reads itself"
    return {node: reason for node in order if node in above_views and viewers[node] > 1 and is_elementwise(node)}


def _repeated(order: list[Tensor]) -> dict[Tensor, str]:
    """Costly nodes that are broadcast. A tile would work them out again for every element that they reach."""
    costs: dict[Tensor, float] = {}
    of_data: set[Tensor] = set()  # tiles can keep what comes from positions alone
    in_attention = set(walk(node.args[0] for node in order if isinstance(node.detail, Attention)))
    repeated: dict[Tensor, str] = {}
    for node in order:
        for place, arg in enumerate(node.args if node not in in_attention else ()):
            source = arg
            while source.op in VIEWS or (source.op == "cast" and source.args[0].dtype.size < source.dtype.size):
                source = source.args[0]
            if _is_broadcast(node, place) and source in of_data and _WORTH_A_STAGE <= costs[source] < math.inf:
                repeated[source] = "it is costly, and is then broadcast"
                costs[source] = costs[arg] = 0
        if node.op == "input" or not of_data.isdisjoint(node.args):
            of_data.add(node)
        if family(node) in _ALONG_ROWS:
            costs[node] = math.inf  # its stage has it once for each row anyway
        elif family(node) == "gather":
            costs[node] = _WORTH_A_STAGE
        elif is_elementwise(node) or node.op in VIEWS:
            own = _COSTS.get(node.op, 1) if is_elementwise(node) and node.args and node.op != "cast" else 0
            below = sum(costs[arg] for arg in set(node.args))
            costs[node] = below if math.isinf(below) else min(own + below, _WORTH_A_STAGE)
        else:
            costs[node] = 0
    return repeated


def _is_broadcast(node: Tensor, place: int) -> bool:
    """Whether the declared shapes show that each element of an operand serves several of the result."""
    own = [part for part in host.parts(node.args[place].shape) if host.constant(part) != 1]
    whole = [part for part in host.parts(node.shape) if host.constant(part) != 1]
    is_indices = family(node) == "gather" and place == 1
    has_rank = shapes.static_rank(node.args[place].shape) is not None
    return (is_elementwise(node) or is_indices) and len(own) < len(whole) and (has_rank or set(own) < set(whole))


def _crowded(order: list[Tensor]) -> dict[Tensor, str]:
    crowded: dict[Tensor, str] = {}
    loads: dict[Tensor, _Load] = {}
    for node in order:
        load = _joined(node, loads)
        if node.op == "input" or (len(load.tensors) == 1 and (node.op in VIEWS or family(node) == "gather")):
            load = load._replace(tensors=frozenset([node]))
        elif node.op == "concatenate" or family(node) in ("scatter", "contract", "sort") or node.op == "repeat":
            load = _Load(frozenset([node]))
        elif reason := _excess(load):
            heaviest = max(node.args, key=lambda arg: (len(loads[arg].tensors), loads[arg].folds))
            crowded[heaviest] = reason
            loads[heaviest] = _Load(frozenset([heaviest]))
            load = _joined(node, loads)
        loads[node] = load
    return crowded


def _joined(node: Tensor, loads: dict[Tensor, _Load]) -> _Load:
    below = [loads[arg] for arg in node.args]
    if len(below) == 1 and family(node) not in _ALONG_ROWS:
        return below[0]
    own = [(node.args[0].shape, node.hosts[0])] if family(node) in _ALONG_ROWS else []
    return _Load(
        frozenset[Tensor]().union(*(each.tensors for each in below)),
        frozenset(own).union(*(each.spaces for each in below)),
        max((each.folds for each in below), default=0) + len(own),
    )


def _excess(load: _Load) -> str:
    if len(load.tensors) > MOST_OPERANDS // 2:
        return f"the expression around it reads more than {MOST_OPERANDS // 2} tensors"
    if load.folds > _MOST_DEPENDENT_FOLDS:
        return f"more than {_MOST_DEPENDENT_FOLDS} reductions in a row depend on each other"
    if len(load.spaces) > _MOST_SPACES and load.folds > _MOST_SPACES:
        return "each later reduction over other axes would compute it again"
    return ""
