"""Fusing a tensor of the graph into one iteration space.

Views are pushed down to the tensors that are read. A fold joins the space if it runs over the space's own axes and its
result lines up with the rows. Whatever cannot join is spilled: an earlier stage leaves it in the workspace.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import INT32
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Tensor, walk
from ascendgen.formula.ops import Family, family
from ascendgen.ir.access import Access, GlobalTensor, Index, View, ViewStep
from ascendgen.ir.stage import AxisGroup, Space
from ascendgen.ir.values import Constant, Load, Position, Role, Value, Values
from ascendgen.lower.folds import Folds
from ascendgen.lower.overlap import Overlap
from ascendgen.lower.spills import is_elementwise
from ascendgen.lower.views import VIEWS, merges_axes, view_of
from ascendgen.targets.runtime import MAX_GATHERED_AXES


class Wanted(NamedTuple):
    """A node, the view that leads from it to the space, and the shape of the rows if it is wanted per row."""

    node: Tensor
    view: View | None
    rows: Host | None


# Yields what it needs, and is sent its value.
Fusing = Generator[Wanted, Value, Value]


class Fuser:
    """`spill` gives the tensor that holds a node, which is an input or is computed earlier for the given reason."""

    def __init__(
        self,
        values: Values,
        folds: Folds,
        overlap: Overlap,
        spilled: Mapping[Tensor, str],
        spill: Callable[[Tensor, str], GlobalTensor],
    ) -> None:
        self._values = values
        self._nodes = values.nodes
        self._folds = folds
        self._spilled = spilled
        self._spill = spill
        self._overlap = overlap
        self._accesses: dict[tuple[GlobalTensor, Host], list[Access]] = {}  # each different from the others
        self._dense: dict[Tensor, bool] = {}
        self._by_family: dict[Family, Callable[[Wanted, Space], Fusing]] = {
            "map": self._map,
            "view": self._view,
            "fold": self._fold,
            "gather": self._gather,
            "scatter": self._written,
        }

    def fuse(self, root: Tensor) -> tuple[Space, Value, Role]:
        """The space in which `root` is computed, its value there, and the groups of axes that it has."""
        space, per_row = self._space_of(root)
        top = Wanted(root, None, root.shape if per_row else None)
        done: dict[Wanted, Value] = {}
        pending = [(top, self._by_family[family(root)](top, space))]
        result: Value | None = None
        while pending:  # a formula can be deeper than Python's stack
            wanted, fusing = pending[-1]
            self._values.origin = self._nodes.origins.get(wanted.node)
            try:
                needed = next(fusing) if result is None else fusing.send(result)
            except StopIteration as finished:
                result = done[wanted] = finished.value
                pending.pop()
                continue
            if needed.node in self._spilled and needed not in done:
                done[needed] = self._load(needed, space, self._spilled[needed.node])
            if (result := done.get(needed)) is None:
                pending.append((needed, self._by_family[family(needed.node)](needed, space)))
        if per_row:
            return space, done[top], Role.PARALLEL
        return space, self._as_tile(done[top], space), space.roles

    def _as_tile(self, value: Value, space: Space) -> Value:
        return self._values.spread(value) if Role.FOLDED in space.roles else value

    def _space_of(self, root: Tensor) -> tuple[Space, bool]:
        """That of the first fold that can share a space with `root`."""
        seen: set[Tensor] = set()
        pending: list[tuple[Tensor, Host | None]] = [(root, None)]
        while pending:
            node, frame = pending.pop()
            if node in seen or (node in self._spilled and node is not root):
                continue
            seen.add(node)
            if family(node) == "fold":
                space = _space_of_fold(node)
                kept = [shapes.reduced(self._nodes, space.shape, node.hosts[0], keep) for keep in (True, False)]
                if root.shape in (node.shape, *kept) and shapes.covers(root.shape, frame or node.shape):
                    return space, True
                if root.shape is space.shape and self._lines_up(node, frame, None):
                    return space, False
            elif is_elementwise(node) or (node.op == "broadcast_to" and frame is None):
                pending += [(arg, frame) for arg in node.args[::-1] if frame is None or arg.shape is node.shape]
            elif node.op in VIEWS and view_of(self._nodes, node).keeps_order:
                pending.append((node.args[0], frame or node.shape))
        return Space(root.shape), False

    def _lines_up(self, fold: Tensor, frame: Host | None, rows: Host | None) -> bool:
        """Whether a result that is seen, in its own order, as `frame` broadcasts onto the rows that it came from."""
        axes = fold.hosts[0]
        kept = rows or shapes.reduced(self._nodes, fold.args[0].shape, axes, True)
        return axes.type == "none" or shapes.covers(kept, frame or fold.shape)

    def _named(self, node: Tensor, value: Value) -> Value:
        return value.named(self._nodes.names.get(node, ""))

    def _map(self, wanted: Wanted, space: Space) -> Fusing:
        node, view, rows = wanted
        values = self._values
        if node.op == "input" or (node.op == "arange" and rows is not None):
            return self._load(wanted, space, "positions are needed once for each row of a reduction")
        if node.op == "arange":
            seen = View.of(node.shape).followed_by(view)
            return self._named(node, values.make(Position, INT32, varies_over(space, seen.shape), seen))
        operands = []
        for arg in node.args:
            operands.append((yield Wanted(arg, view, rows)))
        return elementwise_value(values, node, operands)

    def _view(self, wanted: Wanted, space: Space) -> Fusing:
        node, view, rows = wanted
        if node.op == "concatenate":
            return self._load(wanted, space, "a concatenation is used further")
        if node.op == "broadcast_to" and view is None:
            return (yield Wanted(node.args[0], None, rows))
        inner = Wanted(node.args[0], view_of(self._nodes, node).followed_by(view), rows)
        if merges_axes(node) and not self._is_dense(inner.node):
            return self._named(node, self._load(inner, space, "it has gaps or broadcasts, and is then reshaped"))
        fused = yield inner
        return self._named(node, fused) if isinstance(fused, Load) and not fused.args else fused

    def _fold(self, wanted: Wanted, space: Space) -> Fusing:
        node, view, rows = wanted
        if not space.groups and view and not view.keeps_order:
            return self._load(wanted, space, "the result of a reduction is read in another order")
        if space.groups and space != _space_of_fold(node):
            return self._load(wanted, space, "it reduces other axes, or another shape, than the stage that uses it")
        in_order = view is None or (view.keeps_order and view.dense is node.shape)
        if not (space.groups and in_order and self._lines_up(node, view.shape if view else None, rows)):
            return self._load(wanted, space, "the declared shapes do not prove that it lines up with its own rows")
        operand = yield Wanted(node.args[0], None, None)
        return self._named(node, self._folds.fold(node, operand))

    def _written(self, wanted: Wanted, space: Space) -> Fusing:
        yield from ()
        return self._load(wanted, space, "parts of it are written by themselves")

    def _load(self, wanted: Wanted, space: Space, reason: str) -> Value:
        node, view, rows = wanted
        seen = View.of(node.shape).followed_by(view)
        access = Access(self._spill(node, reason), seen.broadcast_to(rows) if rows else seen)
        alike = self._accesses.setdefault((access.tensor, access.view.shape), [])
        if same := next((each for each in alike if self._overlap.are_same(each.view, access.view)), None):
            access = same
        else:
            alike.append(access)
        return self._values.make(Load, node.dtype, Role.PARALLEL if rows else varies_over(space, seen.shape), access)

    def _is_dense(self, root: Tensor) -> bool:
        """Whether everything that `root` reads has its shape and order, so that a reshape can be pushed down to it."""
        if root not in self._dense:
            pending, seen, dense = [root], {root}, True
            while pending and dense:
                node = pending.pop()
                passes_on = is_elementwise(node) or (node.op in VIEWS and not merges_axes(node))
                if node in self._spilled or not passes_on:
                    dense = family(node) != "gather"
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

    def _gather(self, wanted: Wanted, space: Space) -> Fusing:
        node, outer, rows = wanted
        if rows is not None:
            return self._load(wanted, space, "it is gathered once for each row of a reduction")
        chain = gather_chain(node)
        tensor, view, _ = self._access(chain[0].args[0])
        operands, indices = [], []
        for link in chain:
            x, index = link.args
            axis = link.hosts[0]
            placed = View.of(index.shape)
            if link.op == "take":
                view = view.then(link.shape, ViewStep("Indexed", (axis, index.shape)))
                along = ViewStep("Along", (axis, shapes.rank(self._nodes, x.shape)))
                placed = placed.then(node.shape, along, ViewStep("BroadcastTo", (node.shape,)))
            else:
                view = view.then(link.shape, ViewStep("IndexedAlong", (axis, link.shape)))
            placed = placed.broadcast_to(node.shape).followed_by(outer)
            fused = yield Wanted(index, placed, None)
            operands.append(self._values.cast(self._as_tile(fused, space), INT32))
            indices.append(Index(placed, not any(each.op == "input" for each in walk([index]))))
        access = Access(tensor, view.followed_by(outer), tuple(indices))
        return self._named(node, self._values.make(Load, node.dtype, space.roles, access, *operands, op="gather"))

    def _access(self, node: Tensor) -> Access:
        """`node` as a view of global memory."""
        view = None
        while node.op in VIEWS:
            view = view_of(self._nodes, node).followed_by(view)
            node, reshapes = node.args[0], merges_axes(node)
            if reshapes and node.op != "input":
                break
        return Access(self._spill(node, "a gather reads from it"), View.of(node.shape).followed_by(view))


def elementwise_value(values: Values, node: Tensor, operands: Sequence[Value]) -> Value:
    name = values.nodes.names.get(node, "")
    if node.op != "scalar":
        detail = node.hosts[0] if node.op == "choice" else bool(node.detail)
        return values.apply(node.op, node.dtype, *operands, detail=detail).named(name)
    if name:
        values.nodes.names.setdefault(node.hosts[0], name)
    return values.make(Constant, node.dtype, Role.NONE, node.hosts[0])


def _space_of_fold(fold: Tensor) -> Space:
    return Space(fold.args[0].shape, (AxisGroup(Role.FOLDED, fold.hosts[0]),))


def varies_over(space: Space, shape: Host) -> Role:
    """The groups along which a tile of a tensor of `shape` may differ, once it is broadcast to the space."""
    axes, rank = space.axes(Role.FOLDED), shapes.static_rank(shape)
    if axes is None or rank is None or not isinstance(folded := host.constant(axes), tuple):
        return space.roles
    extents = enumerate(host.parts(shape), -rank)
    return Role.FOLDED if all(axis in folded or host.constant(each) == 1 for axis, each in extents) else space.roles


def gather_chain(node: Tensor) -> list[Tensor]:
    """`node` and the takes below it that index other axes, innermost first. They make one gather."""

    def axis_of(link: Tensor) -> int | None:
        simple = link.op == "take" and link.hosts[0].op == "const" and shapes.static_rank(link.args[1].shape) == 1
        return link.hosts[0].value if simple else None

    chain, axes = [node], [axis_of(node)]
    while len(chain) < MAX_GATHERED_AXES and axes[0] is not None:
        axis = axis_of(chain[0].args[0])
        if axis is None or axis in axes or (axis < 0) != (axes[0] < 0):
            break
        chain.insert(0, chain[0].args[0])
        axes.insert(0, axis)
    return chain
