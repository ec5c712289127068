"""Taking `var` and `argmax` in one pass over a row of several tiles.

Each has folds that are relative to a pivot, the mean or the extreme, which only the whole row gives. So a pass works
against the pivot of what it has seen so far, and moves its totals whenever that changes.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ascendgen.base.dtypes import BOOL, FLOAT32, INT32
from ascendgen.formula.graph import Nodes, Tensor, walk
from ascendgen.lower.local import FAR, NO_INDEX, LocalNodes


class Running(NamedTuple):
    pivot: Tensor
    source: Tensor  # the plain fold that gives the pivot
    folds: tuple[Tensor, ...]  # `squares` and `drift`, or `index`
    held: Tensor  # the pivot that their totals are relative to
    seen: Tensor | None  # how many elements those hold, for a mean

    @property
    def states(self) -> dict[Tensor, str]:
        """What a core keeps beside the totals, with a name for each."""
        return {self.held: "centre", self.seen: "seen"} if self.seen else {self.held: "extreme"}


def so_far(nodes: Nodes, total: Tensor) -> Tensor:
    """The value that a fold's total, or a state, has when a program starts."""
    return total if total.op == "state" else nodes.tensor("state", total.dtype, total.shape, detail=(total, "total"))


def running_folds(nodes: Nodes, folds: list[Tensor]) -> list[Running]:
    groups: dict[Tensor, list[Tensor]] = {}
    for fold in folds:
        if len(fold.args) > 1:
            groups.setdefault(fold.args[1], []).append(fold)
    found = []
    for pivot, members in groups.items():
        held, seen = (nodes.tensor("state", pivot.dtype, pivot.shape, detail=(pivot, use)) for use in ("held", "seen"))
        if pivot.op == "fold":
            found.append(Running(pivot, pivot, tuple(members), held, None))
        else:
            found.append(Running(pivot, pivot.args[0], tuple(members), held, seen))
    return found


def after_tile(
    local: LocalNodes, running: Running, source: Tensor
) -> tuple[dict[Tensor, Tensor], dict[Tensor, Tensor]]:
    """The folds' totals and the states once a tile has joined them. `source` is the new total of the plain fold."""
    like = running.folds[0]
    states = {running.held: source}
    if running.seen:
        seen = local.leaf("tally", FLOAT32, local.rows, None, (running.seen,))
        states = {running.held: local.apply(like, "divide", FLOAT32, source, seen), running.seen: seen}
    for state, name in running.states.items():
        local.nodes.names.setdefault(states[state], name)
    pivot = states[running.held]
    replaced = _with_pivot(local, running, pivot)
    totals = {fold: local.combined(total, replaced[fold]) for fold, total in _moved(local, running, pivot).items()}
    return totals, states


def at_row_pivot(local: LocalNodes, running: Running) -> dict[Tensor, Tensor]:
    """The totals of one core's part, moved to the whole row's pivot so that the parts can be combined."""
    pivot = running.pivot
    if running.seen:  # unlike the mean, this is 0 for an empty row
        pivot = local.apply(pivot, "multiply", FLOAT32, running.source, local.share(pivot))
        local.nodes.names.setdefault(pivot, "centre")
    return _moved(local, running, pivot)


def _moved(local: LocalNodes, running: Running, pivot: Tensor) -> dict[Tensor, Tensor]:
    like, held, seen = running.folds[0], running.held, running.seen
    totals = {str(fold.detail): so_far(local.nodes, fold) for fold in running.folds}
    if seen is None:
        stands = local.apply(like, "equal", BOOL, held, pivot)
        if held.dtype.is_float:
            stands = local.apply(like, "bitwise_or", BOOL, stands, local.apply(like, "isnan", BOOL, held))
        return {like: local.apply(like, "where", INT32, stands, totals["index"], local.scalar(NO_INDEX, INT32))}

    def apply(op: str, *args: Tensor) -> Tensor:
        return local.apply(like, op, FLOAT32, *args)

    # With d = x - held, the new sums are those of d + shift and of (d + shift)^2.
    shift = apply("subtract", held, pivot)
    drift = apply("add", totals["drift"], apply("multiply", seen, shift))
    gain = apply("maximum", apply("multiply", shift, apply("add", totals["drift"], drift)), local.scalar(-FAR))
    for node, name in ((shift, "shift"), (drift, "movedDrift"), (gain, "gain")):
        local.nodes.names.setdefault(node, name)
    moved = {"squares": apply("add", totals["squares"], gain), "drift": drift}
    return {fold: moved[str(fold.detail)] for fold in running.folds}


def _with_pivot(local: LocalNodes, running: Running, pivot: Tensor) -> Mapping[Tensor, Tensor]:
    replaced = {running.pivot: pivot}
    for node in walk(running.folds):
        if any(arg in replaced for arg in node.args):
            args = tuple(replaced.get(arg, arg) for arg in node.args)
            new = local.nodes.tensor(node.op, node.dtype, node.shape, args, node.hosts, node.detail)
            replaced[node] = local.named_like(node, new)
    return replaced
