"""Values that get a stage of their own because fusing them would cost more than it saves."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.formula.ops import family
from ascendgen.lower.rewriting import placed_like
from ascendgen.lower.views import VIEWS

# Past this many tensors in one stage, a tile might not fit on the chip.
MOST_OPERANDS = 24
# A long row is read again, and its formula repeated, for each fold that needs an earlier one.
_MOST_DEPENDENT_FOLDS = 16
# Each stage would repeat all that came before it.
_MOST_SPACES = 3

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
