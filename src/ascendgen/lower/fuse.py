"""Fusing a tensor of the graph into one iteration space.

Views are pushed down to the tensors that are read. A fold joins the space if it runs over the space's own axes and its
result lines up with the rows. Whatever cannot join is spilled: an earlier stage leaves it in the workspace.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import NamedTuple, cast

from ascendgen.base.dtypes import INT32
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Tensor, walk
from ascendgen.formula.ops import Family, Order, family
from ascendgen.ir.access import Access, GlobalTensor, Index, View, ViewStep
from ascendgen.ir.product import Attended, Attention, Contraction, Product, Scores
from ascendgen.ir.repeat import Outcome
from ascendgen.ir.scalars import Variable
from ascendgen.ir.stage import Space
from ascendgen.ir.values import Compressed, Load, Measure, Position, Role, Sorted, Sorting, Value, Values
from ascendgen.lower.bodies import Body, Result, elementwise_value, trips_value
from ascendgen.lower.folds import Folds
from ascendgen.lower.overlap import Overlap
from ascendgen.lower.spaces import lines_up, sort_of, sortable, space_along, space_of, varies_over
from ascendgen.lower.spills import is_elementwise
from ascendgen.lower.views import VIEWS, among_results, indexed, merges_axes, view_of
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
            "scan": self._scan,
            "sort": self._sort,
            "gather": self._gather,
            "scatter": self._written,
            "contract": self._contract,
            "loop": self._loop,
        }

    def fuse(self, root: Tensor, *, is_dense: bool) -> tuple[Space, Value, Role]:
        """The space in which `root` is computed, its value there, and the groups of axes that it has.

        `is_dense`: it is stored as a whole tensor, which the stage of a product, a sort or a selection needs.
        """
        space, per_row = space_of(self._nodes, root, self._spilled, is_dense)
        value = self.value(Wanted(root, None, root.shape if per_row else None), space)
        if per_row:
            return space, value, Role.PARALLEL
        if space.subject and space.subject.op == "compress":
            value = self._values.make(Compressed, value.dtype, space.roles, None, value, self._mask(space))
        return space, self._as_tile(value, space), space.roles

    def value(self, top: Wanted, space: Space) -> Value:
        done: dict[Wanted, Value] = {}
        pending = [(top, self._by_family[family(top.node)](top, space))]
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
                done[needed] = self.load(needed, space, self._spilled[needed.node])
            if (result := done.get(needed)) is None:
                pending.append((needed, self._by_family[family(needed.node)](needed, space)))
        return done[top]

    def _as_tile(self, value: Value, space: Space) -> Value:
        return self._values.spread(value) if Role.FOLDED in space.roles else value

    def _named(self, node: Tensor, value: Value) -> Value:
        return value.named(self._nodes.names.get(node, ""))

    def _map(self, wanted: Wanted, space: Space) -> Fusing:
        node, view, rows = wanted
        values = self._values
        if node.op == "input" or (node.op == "arange" and rows is not None):
            return self.load(wanted, space, "positions are needed once for each row of a reduction")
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
            return self.load(wanted, space, "a concatenation is used further")
        if node.op == "broadcast_to" and view is None:
            return (yield Wanted(node.args[0], None, rows))
        inner = Wanted(node.args[0], view_of(self._nodes, node).followed_by(view), rows)
        if merges_axes(node) and not self.is_dense(inner.node):
            return self._named(node, self.load(inner, space, "it has gaps or broadcasts, and is then reshaped"))
        fused = yield inner
        return self._named(node, fused) if isinstance(fused, Load) and not fused.args else fused

    def _fold(self, wanted: Wanted, space: Space) -> Fusing:
        node, view, rows = wanted
        if not space.groups and view and not view.keeps_order:
            return self.load(wanted, space, "the result of a reduction is read in another order")
        if space.groups and space != space_along(self._nodes, node):
            return self.load(wanted, space, "it reduces other axes, or another shape, than the stage that uses it")
        in_order = view is None or (view.keeps_order and view.dense is node.shape)
        if not (space.groups and in_order and lines_up(self._nodes, node, view.shape if view else None, rows)):
            return self.load(wanted, space, "the declared shapes do not prove that it lines up with its own rows")
        operand = yield Wanted(node.args[0], None, None)
        return self._named(node, self._folds.fold(node, operand))

    def _scan(self, wanted: Wanted, space: Space) -> Fusing:
        node, view, _ = wanted
        if view or space != space_along(self._nodes, node):
            return self.load(wanted, space, "it is a scan, and the stage that uses it does not go along its rows")
        operand = yield Wanted(node.args[0], None, None)
        return self._named(node, self._folds.scan(node, operand, space.roles))

    def _sort(self, wanted: Wanted, space: Space) -> Fusing:
        node, values = wanted.node, self._values
        if space.subject is not sort_of(self._nodes, node):
            return self.load(wanted, space, "it is sorted, and then meets other tensors or is viewed")
        x = yield Wanted(node.args[0], None, None)
        key = values.cast(x, sortable(x.dtype))
        sorting = Sorting(cast(Order, node.detail), node.hosts[1])
        result = values.make(Sorted, key.dtype if node.op == "sort" else INT32, space.roles, sorting, key, op=node.op)
        return self._named(node, values.cast(result, node.dtype))

    def _written(self, wanted: Wanted, space: Space) -> Fusing:
        if wanted.node.op != "compress":
            return self.load(wanted, space, "parts of it are written by themselves")
        if space.subject is not wanted.node:
            return self.load(wanted, space, "it is selected by a mask, and then meets other tensors or is viewed")
        return (yield Wanted(wanted.node.args[0], None, None))

    def _mask(self, space: Space) -> Value:
        assert space.subject is not None
        mask = space.subject.args[1]
        along = ViewStep("Along", (host.const(self._nodes, 0), shapes.rank(self._nodes, space.shape)))
        placed = View.of(mask.shape).then(space.shape, along, ViewStep("BroadcastTo", (space.shape,)))
        return self.value(Wanted(mask, None if mask.shape is space.shape else placed, None), space)

    def _contract(self, wanted: Wanted, space: Space) -> Fusing:
        node, values = wanted.node, self._values
        if space.subject and isinstance(space.subject.detail, Attention) and node is space.subject.args[1]:
            return values.make(Scores, node.dtype, space.roles).named("scores")
        if space.subject is not node:
            return self.load(wanted, space, "the cube cores compute it, and the vector cores use it")
        if isinstance(node.detail, Attention):
            logits, scores, value = node.args
            views = (node.detail.scores.left.view, node.detail.scores.right.view, node.detail.value.view)
            tiles = (yield Wanted(logits, None, None)), (yield Wanted(scores, None, None))
            loads = self._matrices((*scores.args, value), views, space)
            return self._named(node, values.make(Attended, node.dtype, space.roles, node.detail, *tiles, *loads))
        assert isinstance(node.detail, Contraction)
        sizes = (View.of(each.shape) for each in node.args[2:])
        loads = self._matrices(node.args, (node.detail.left.view, node.detail.right.view, *sizes), space)
        return self._named(node, values.make(Product, node.dtype, space.roles, node.detail, *loads))

    def _matrices(self, operands: Sequence[Tensor], views: Sequence[View], space: Space) -> list[Load]:
        reason = "the vector cores compute it, and the cube cores multiply it"
        return [
            self._values.make(Load, operand.dtype, space.roles, Access(self._spill(operand, reason), view))
            for operand, view in zip(operands, views, strict=True)
        ]

    def _loop(self, wanted: Wanted, space: Space) -> Fusing:
        node, values = wanted.node, self._values
        if node.op == "counter":
            return values.make(Measure, INT32, Role.NONE, Variable(f"{node.detail}_"))
        if isinstance(node.detail, Result):
            if space.subject is not node.args[0]:
                return self.load(wanted, space, "a loop gives it, and it then meets other tensors or is viewed")
            trips = yield Wanted(node.args[0], None, None)
            return values.make(Outcome, node.dtype, space.roles, node.detail.place, trips)
        assert isinstance(node.detail, Body)
        leading = ViewStep("Lead", (shapes.rank(self._nodes, space.shape),)), ViewStep("BroadcastTo", (space.shape,))
        operands = []
        for arg, is_streamed in zip(node.args, node.detail.streamed, strict=True):
            operands.append(
                (yield Wanted(arg, View.of(arg.shape).then(space.shape, *leading[not is_streamed :]), None))
            )
        return trips_value(values, node, operands)

    def load(self, wanted: Wanted, space: Space, reason: str) -> Value:
        node, view, rows = wanted
        seen = View.of(node.shape).followed_by(view)
        access = Access(self._spill(node, reason), seen.broadcast_to(rows) if rows else seen)
        alike = self._accesses.setdefault((access.tensor, access.view.shape), [])
        if same := next((each for each in alike if self._overlap.are_same(each.view, access.view)), None):
            access = same
        else:
            alike.append(access)
        return self._values.make(Load, node.dtype, Role.PARALLEL if rows else varies_over(space, seen.shape), access)

    def is_dense(self, root: Tensor) -> bool:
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
            return self.load(wanted, space, "it is gathered once for each row of a reduction")
        chain = gather_chain(node)
        tensor, view, _ = self._access(chain[0].args[0])
        operands, indices = [], []
        for link in chain:
            x, index = link.args
            axis = link.hosts[0]
            view = indexed(view, link.op, axis, index.shape, link.shape)
            placed = among_results(self._nodes, link.op, axis, x.shape, index.shape, node.shape).followed_by(outer)
            fused = yield Wanted(index, placed, None)
            operands.append(self._values.cast(self._as_tile(fused, space), INT32))
            sources = [each.op for each in walk([index]) if each.op in ("input", "arange")]
            is_flattened = shapes.static_rank(x.shape) == 1 and len(sources) > 1  # as a transpose by indices is
            indices.append(Index(placed, "input" not in sources and not is_flattened))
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
