"""Fusing a value of the formula into one iteration space.

Views are pushed down to the tensors that are read. A reduction joins the space if it runs over the space's own axes
and its result lines up with the rows. Whatever cannot join is spilled: an earlier stage leaves it in the workspace.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping
from typing import NamedTuple

from ascendgen.base.dtypes import INT32
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Tensor, walk
from ascendgen.formula.tensors import REDUCTIONS
from ascendgen.lower.local import LocalNodes
from ascendgen.lower.stage import Access, Index, Pick, Space
from ascendgen.lower.views import VIEWS, Buffer, Step, View, view_of

TAKES = ("take", "take_along_axis", "gather")
_SOURCES = ("input", "arange", "concatenate", *TAKES, *REDUCTIONS)
_MOST_GATHERED_AXES = 4


class _Place(NamedTuple):
    """A node, the view that leads from it to the space, and the shape of the rows if it is wanted per row."""

    node: Tensor
    view: View | None
    rows: Host | None


_Fusing = Generator[_Place, Tensor, Tensor]


def is_elementwise(node: Tensor) -> bool:
    return node.op not in VIEWS and node.op not in _SOURCES


def stencils(roots: Iterable[Tensor]) -> set[Tensor]:
    """Computed nodes that are seen through several views and have views below them.

    Each such node would multiply the tensors that a stage reads, so it is spilled.
    """
    order = list(walk(roots))
    viewers = Counter(node.args[0] for node in order if node.op in ("subscript", "narrow"))
    above_views: set[Tensor] = set()
    for node in order:
        if node.op in ("subscript", "narrow") or any(arg in above_views for arg in node.args):
            above_views.add(node)
    return {node for node in above_views if viewers[node] > 1 and is_elementwise(node)}


class Fuser:
    def __init__(
        self, local: LocalNodes, inputs: Mapping[str, Buffer], spilled: set[Tensor], spill: Callable[[Tensor], Buffer]
    ) -> None:
        self._local = local
        self._nodes = local.nodes
        self._inputs = inputs
        self._spilled = spilled
        self._spill = spill
        self._dense: dict[Tensor, bool] = {}

    def fuse(self, value: Tensor) -> tuple[Space, Tensor, bool]:
        """The space in which `value` is computed, its node there, and whether that is one value per row."""
        space, per_row = self._space_of(value)
        top = _Place(value, None, value.shape if per_row else None)
        done: dict[_Place, Tensor] = {}
        pending = [(top, self._fuse(top, space, is_top=True))]
        result: Tensor | None = None
        while pending:  # a formula can be deeper than Python's stack
            place, fusing = pending[-1]
            try:
                needed = next(fusing) if result is None else fusing.send(result)
            except StopIteration as finished:
                result = done[place] = finished.value
                pending.pop()
            else:
                if (result := done.get(needed)) is None:
                    pending.append((needed, self._fuse(needed, space)))
        return space, done[top] if per_row else self._local.as_tile(value, done[top]), per_row

    def _space_of(self, value: Tensor) -> tuple[Space, bool]:
        """That of the first reduction that can share a space with `value`."""
        seen: set[Tensor] = set()
        pending: list[tuple[Tensor, Host | None]] = [(value, None)]
        while pending:
            node, frame = pending.pop()
            if node in seen or (node in self._spilled and node is not value):
                continue
            seen.add(node)
            if node.op in REDUCTIONS:
                space = Space(node.args[0].shape, node.hosts[0])
                kept = [shapes.reduced(self._nodes, space.shape, node.hosts[0], keep) for keep in (True, False)]
                if value.shape in (node.shape, *kept) and shapes.covers(value.shape, frame or node.shape):
                    return space, True
                if value.shape is space.shape and self._lines_up(node, frame, None):
                    return space, False
            elif is_elementwise(node) or (node.op == "broadcast_to" and frame is None):
                pending += [(arg, frame) for arg in node.args[::-1] if frame is None or arg.shape is node.shape]
            elif node.op in VIEWS and view_of(self._nodes, node).keeps_order:
                pending.append((node.args[0], frame or node.shape))
        return Space(value.shape), False

    def _lines_up(self, reduction: Tensor, frame: Host | None, rows: Host | None) -> bool:
        """Whether a result that is seen, in its own order, as `frame` broadcasts onto the rows that it came from."""
        axes = reduction.hosts[0]
        kept = rows or shapes.reduced(self._nodes, reduction.args[0].shape, axes, True)
        return axes.type == "none" or shapes.covers(kept, frame or reduction.shape)

    def _fuse(self, place: _Place, space: Space, is_top: bool = False) -> _Fusing:
        node, view, rows = place
        local = self._local
        if node.op == "scalar":
            return node
        if node.op == "input" or node.op == "concatenate" or (node in self._spilled and not is_top):
            return self._load(place)
        if node.op == "broadcast_to" and view is None:
            return (yield _Place(node.args[0], None, rows))
        if node.op in VIEWS:
            inner = _Place(node.args[0], view_of(self._nodes, node).followed_by(view), rows)
            fused = (yield inner) if node.op != "reshape" or self._is_dense(node.args[0]) else self._load(inner)
            return local.named_like(node, fused) if fused.op == "load" else fused
        if node.op in REDUCTIONS:
            in_order = view is None or (view.keeps_order and view.dense is node.shape)
            own = space == Space(node.args[0].shape, node.hosts[0])
            if not (own and in_order and self._lines_up(node, view.shape if view else None, rows)):
                return self._load(place)
            operand = yield _Place(node.args[0], None, None)
            return local.named_like(node, local.reduction(node, operand, space))
        if rows is not None and node.op in ("arange", *TAKES):
            return self._load(place)
        if node.op == "arange":
            return local.named_like(node, local.leaf("ramp", INT32, local.tile, View.of(node.shape).followed_by(view)))
        if node.op in TAKES:
            return (yield from self._pick(node, view))
        operands = []
        for arg in node.args:
            operands.append((yield _Place(arg, view, rows)))
        return local.named_like(node, local.apply(node, node.op, node.dtype, *operands))

    def _load(self, place: _Place) -> Tensor:
        node, view, rows = place
        seen = View.of(node.shape).followed_by(view)
        access = Access(self._buffer(node), seen.broadcast_to(rows) if rows else seen)
        return self._local.leaf("load", node.dtype, self._local.rows if rows else self._local.tile, access)

    def _buffer(self, node: Tensor) -> Buffer:
        return self._inputs[str(node.detail)] if node.op == "input" else self._spill(node)

    def _is_dense(self, root: Tensor) -> bool:
        """Whether everything that `root` reads has its shape and order, so that a reshape can be pushed down to it."""
        if root not in self._dense:
            pending, seen, dense = [root], {root}, True
            while pending and dense:
                node = pending.pop()
                if node in self._spilled or node.op in _SOURCES or node.op in ("scalar", "reshape"):
                    dense = node.op not in TAKES
                    continue
                operands = [arg for arg in node.args if arg.op != "scalar" and arg not in seen]
                if node.op in VIEWS:
                    dense = view_of(self._nodes, node).keeps_order
                else:
                    dense = all(arg.shape is node.shape for arg in node.args if arg.op != "scalar")
                seen.update(operands)
                pending += operands
            self._dense[root] = dense
        return self._dense[root]

    def _pick(self, node: Tensor, outer: View | None) -> _Fusing:
        chain = take_chain(node)
        source = self._access(chain[0].args[0])
        view = source.view
        indices, placements = [], []
        for take in chain:
            x, index = take.args
            axis = take.hosts[0]
            placed = View.of(index.shape)
            if take.op == "take":
                view = view.then(take.shape, Step("Taken", (axis, index.shape)))
                along = Step("Along", (axis, shapes.rank(self._nodes, x.shape)))
                placed = placed.then(node.shape, along, Step("BroadcastTo", (node.shape,)))
            else:
                view = view.then(take.shape, Step("TakenAlong", (axis, take.shape)))
            placed = placed.broadcast_to(node.shape).followed_by(outer)
            fused = yield _Place(index, placed, None)
            indices.append(self._local.cast(take, self._local.as_tile(take, fused), INT32))
            placements.append(Index(placed, not any(each.op == "input" for each in walk([index]))))
        by_rows = all(take.op == "take" and host.constant(take.hosts[0]) != -1 for take in chain)
        shared = node.op == "take" and shapes.static_rank(chain[0].args[0].shape) != len(chain)
        shared = shared and all(each.ordered for each in placements)
        pick = Pick(Access(source.buffer, view.followed_by(outer)), tuple(placements), by_rows, shared)
        return self._local.named_like(
            node, self._local.leaf("pick", node.dtype, self._local.tile, pick, tuple(indices))
        )

    def _access(self, node: Tensor) -> Access:
        """`node` as a view of global memory."""
        view = None
        while node.op in VIEWS:
            view = view_of(self._nodes, node).followed_by(view)
            node, reshapes = node.args[0], node.op == "reshape"
            if reshapes and node.op != "input":
                break
        return Access(self._buffer(node), View.of(node.shape).followed_by(view))


def take_chain(node: Tensor) -> list[Tensor]:
    """`node` and the takes below it that pick along other axes, innermost first. They make one gather."""

    def axis_of(take: Tensor) -> int | None:
        simple = take.op == "take" and take.hosts[0].op == "const" and shapes.static_rank(take.args[1].shape) == 1
        return take.hosts[0].value if simple else None

    chain, axes = [node], [axis_of(node)]
    while len(chain) < _MOST_GATHERED_AXES and axes[0] is not None:
        axis = axis_of(chain[0].args[0])
        if axis is None or axis in axes or (axis < 0) != (axes[0] < 0):
            break
        chain.insert(0, chain[0].args[0])
        axes.insert(0, axis)
    return chain
