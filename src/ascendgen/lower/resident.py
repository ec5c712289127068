"""Loops whose state can stay on chip, because each tile needs nothing of another.

Such a loop becomes one `repeat` node. Its operands are what it reads, and its body is in its detail, where no pass
looks: there every node has the loop's shape, and a fold gives each element its row's result.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ascendgen.base.dtypes import INT32
from ascendgen.formula import host, ops, shapes, tensors
from ascendgen.formula.graph import Graph, Host, Nodes, Tensor, walk
from ascendgen.formula.host_values import MAX_LENGTH
from ascendgen.formula.ops import Scatter, family
from ascendgen.ir.access import View, ViewStep
from ascendgen.ir.loop import Loop, TripIndex
from ascendgen.lower.bodies import Body, Result, operand_leaf
from ascendgen.lower.rewriting import all_placed, named_like, placed_like
from ascendgen.lower.spills import is_elementwise
from ascendgen.lower.trips import is_every_place, stays_within, trip_index
from ascendgen.lower.views import view_of

_FOLDS = ("sum", "prod", "mean", "max", "min", "any", "all")
_MOST_OPERANDS = 16
# The axes of the loop's shape that a tensor lacks, counted from the end. Those in front of its first are not named.
_Holes = frozenset[int]
_NONE: _Holes = frozenset()


class _Leaves(Exception):
    """A tile would need what another has."""


def with_resident_loops(graph: Graph) -> Graph:
    """The same graph if it has no such loop."""
    nodes, new = graph.nodes, dict[Tensor, Tensor]()
    order = list(walk(graph.outputs.values()))
    repeats: dict[Tensor, _Lifter] = {}
    for node in order if any(node.op == "loop" for node in order) else ():
        made = nodes.tensor(
            node.op, node.dtype, node.shape, tuple(new[arg] for arg in node.args), node.hosts, node.detail
        )
        if node.op == "loop":
            wanted = [each.detail for each in order if each.op == "final" and each.args[0] is node]
            with contextlib.suppress(_Leaves):
                repeats[node] = _Lifter(nodes, placed_like(nodes, node, made), wanted)
        elif node.op == "final" and node.args[0] in repeats:
            made = repeats[node.args[0]].outcome(node)
        new[node] = named_like(nodes, node, made)
    return graph._replace(outputs={name: new[node] for name, node in graph.outputs.items()}) if repeats else graph


class _Lifter:
    def __init__(self, nodes: Nodes, loop: Tensor, wanted: Sequence[object]) -> None:
        assert isinstance(loop.detail, ops.Loop)
        self._nodes, self._loop, (self._number, count) = nodes, loop, loop.detail
        self._varying = set(ops.body(loop))
        starts, nexts, settled = loop.args[:count], loop.args[count : 2 * count], loop.args[2 * count :]
        self._leaves = tensors.carried(nodes, self._number, starts)
        uses = Counter([*nexts, *(arg for node in self._varying for arg in node.args)])
        logs = {at: each for at, each in enumerate(nexts) if self._is_log(self._leaves[at], each, uses)}
        self._states = [at for at in range(count) if at not in logs]
        ends = [*(starts[at] for at in self._states), *(each.args[-1] for each in logs.values())]
        folds = [node for node in self._varying if family(node) == "fold"]
        candidates = [*(fold.args[0].shape for fold in ops.body(loop) if fold in folds), *(each.shape for each in ends)]
        covering = (each for each in candidates if folds or all(shapes.covers(each, other) for other in candidates))
        if (shape := next(covering, None)) is None:
            raise _Leaves
        self._shape = shape
        self._folded = [self._axes(fold) for fold in ops.body(loop) if fold in folds]
        self._first_folded = min((axis for axes in self._folded for axis in axes), default=0)
        # An axis that a tile takes one step of at a time has to be longer than that.
        self._length = host.apply(nodes, "maximum", loop.hosts[0], 2)
        self._lifted: dict[tuple[Tensor, _Holes], Tensor] = {}
        self._operands: dict[Tensor, bool] = {}  # whether each has an axis for the trips
        self._holes = {at: self._holes_of(starts[at].shape) for at in self._states}

        first = [self._lift(starts[at], self._holes[at]) for at in self._states]
        later = [self._lift(nexts[at], self._holes[at]) for at in self._states]
        stored = [at for at in logs if at in wanted]
        later += [self._lift(logs[at].args[-1], self._holes_of(logs[at].args[-1].shape)) for at in stored]
        stop = tuple(self._lift(each, _NONE) for each in settled if not folds and not logs)
        if len(self._operands) > _MOST_OPERANDS:
            raise _Leaves
        self._results = {
            at: Result(place, self._state_view(starts[at], at in wanted)) for place, at in enumerate(self._states)
        }
        self._results |= {at: Result(place, self._log_view(logs[at])) for place, at in enumerate(stored, len(first))}
        folded = host.const(nodes, tuple(range(self._first_folded, 0))) if folds else None
        body = Body(tuple(first), tuple(later), stop, tuple(self._operands.values()), folded)
        space = host.pack(nodes, self._length, shape)
        self._repeat = placed_like(
            nodes, loop, nodes.tensor("repeat", INT32, space, (*self._operands,), loop.hosts, body)
        )

    def outcome(self, final: Tensor) -> Tensor:
        assert isinstance(final.detail, int)
        return self._nodes.tensor("outcome", final.dtype, final.shape, (self._repeat,), (), self._results[final.detail])

    # What the loop stores.

    def _is_log(self, leaf: Tensor, write: Tensor, uses: Counter[Tensor]) -> bool:
        """Whether each trip writes a slice of its own, all slices are written, and none is read."""
        if write.op != "scatter" or write.detail != Scatter("take", None) or write.args[:2] != (leaf, leaf):
            return False
        line, extent = self._line(write.args[2]), shapes.item(self._nodes, leaf.shape, write.hosts[0])
        is_alone = uses[leaf] == 2 and uses[write] == 1 and write.hosts[0].op == "const"
        return is_alone and line is not None and is_every_place(line, extent, self._loop.hosts[0])

    def _state_view(self, start: Tensor, is_stored: bool) -> View:
        self._check_stored(start.shape, is_stored)
        return self._view(start, self._with_holes(start, self._holes_of(start.shape)), ())

    def _log_view(self, write: Tensor) -> View:
        whole, values = write.args[0], write.args[-1]
        self._check_stored(values.shape, True)
        placed = self._with_holes(
            self._over_trips(whole, write.args[2], write.hosts[0]), self._holes_of(values.shape), 1
        )
        rank = host.apply(self._nodes, "add", shapes.rank(self._nodes, self._shape), 1)
        return self._view(whole, placed, (ViewStep("Lead", (rank,)),))

    def _view(self, base: Tensor, node: Tensor, steps: tuple[ViewStep, ...]) -> View:
        view, space = None, host.pack(self._nodes, self._length, self._shape)
        while node is not base:
            view, node = view_of(self._nodes, node).followed_by(view), node.args[0]
        return View.of(base.shape).followed_by(view).then(space, *steps, ViewStep("BroadcastTo", (space,)))

    def _check_stored(self, shape: Host, is_stored: bool) -> None:
        """Tiles that had the same element of a result would all store it."""
        rows = (self._reduced(axes, keep) for axes in self._folded for keep in (True, False))
        if is_stored and shape is not self._shape and shape not in rows:
            raise _Leaves

    # The body.

    def _axes(self, fold: Tensor) -> _Holes:
        axes = host.constant(fold.hosts[0])
        is_plain = fold.op in _FOLDS and fold.dtype.size <= 4 and fold.args[0].shape is self._shape
        if not is_plain or not isinstance(axes, tuple) or not axes or max(axes) >= 0:
            raise _Leaves
        if any(part.type != "int" for part in host.parts(self._shape)[min(axes) :]):
            raise _Leaves
        return frozenset(axes)

    def _reduced(self, axes: Iterable[int], keeps: bool) -> Host:
        return shapes.reduced(self._nodes, self._shape, host.const(self._nodes, tuple(sorted(axes))), keeps)

    def _holes_of(self, shape: Host) -> _Holes:
        holes = next((axes for axes in self._folded if shape is self._reduced(axes, False)), _NONE)
        if not holes and not shapes.covers(self._shape, shape):
            raise _Leaves
        return holes

    def _lift(self, root: Tensor, holes: _Holes) -> Tensor:
        for key in walk([(root, holes)], lambda key: () if key in self._lifted else list(self._needs(*key))):
            if key not in self._lifted:
                self._lifted[key] = self._lifted_node(*key, [self._lifted[each] for each in self._needs(*key)])
        return self._lifted[root, holes]

    def _needs(self, node: Tensor, holes: _Holes) -> Iterator[tuple[Tensor, _Holes]]:
        """None for what the loop takes as an operand."""
        if node not in self._varying and not any(self._joins(each) for each in _through_work(node)):
            return
        if is_elementwise(node) or node.op == "broadcast_to":
            yield from ((arg, holes) for arg in node.args)
        elif node.op == "subscript" and (added := _new_axes(node)) is not None:
            places = [axis for axis in range(-1, -MAX_LENGTH, -1) if axis not in holes]
            yield node.args[0], holes | {places[~axis] for axis in added}
        elif family(node) == "fold" and (node in self._varying or self._joins(node)):
            keeps = node.shape is self._reduced(self._axes(node), True)
            if holes == (_NONE if keeps else self._axes(node)):
                yield node.args[0], _NONE

    def _joins(self, node: Tensor) -> bool:
        """Whether it is a fold before the loop that a tile can do as well."""
        try:
            return family(node) == "fold" and min(self._axes(node)) >= self._first_folded
        except _Leaves:
            return False

    def _lifted_node(self, node: Tensor, holes: _Holes, args: Sequence[Tensor]) -> Tensor:
        nodes = self._nodes
        if node.op == "scalar":
            return node
        if args and family(node) == "view":
            return args[0]
        if args:
            return named_like(
                nodes, node, nodes.tensor(node.op, node.dtype, self._shape, tuple(args), node.hosts, node.detail)
            )
        if node.op == "carried" and node in self._leaves:
            if self._holes.get(at := self._leaves.index(node)) != holes:
                raise _Leaves
            return named_like(
                nodes, node, nodes.tensor("carried", node.dtype, self._shape, detail=self._states.index(at))
            )
        is_streamed = node in self._varying
        operand = self._with_holes(self._streamed(node) if is_streamed else node, holes, int(is_streamed))
        self._operands.setdefault(all_placed(nodes, node, operand), is_streamed)
        return operand_leaf(nodes, operand.dtype, self._shape, [*self._operands].index(operand))

    def _with_holes(self, x: Tensor, holes: _Holes, leading: int = 0) -> Tensor:
        for hole in sorted(holes, reverse=True):
            parts = host.parts(x.shape)[leading:]
            behind = parts[len(parts) + hole + 1 :] if hole < -1 else ()
            if len(parts) < -hole and all(part.type == "int" for part in parts):
                break
            if any(part.type != "int" for part in behind):
                raise _Leaves
            x = tensors.along(self._nodes, x, hole, "new")
        return x

    # What each trip reads anew.

    def _streamed(self, node: Tensor) -> Tensor:
        """Its values on all trips, along a first axis. It does not depend on what the loop carries."""
        nodes = self._nodes
        if node.op == "counter":
            return tensors.arange(nodes, self._length)
        if node.op == "take" and node.args[0] not in self._varying and shapes.static_rank(node.args[1].shape) == 0:
            return self._over_trips(node.args[0], node.args[1], node.hosts[0])
        if not is_elementwise(node) or shapes.static_rank(node.shape) != 0:
            raise _Leaves
        args = tuple(self._streamed(arg) if arg in self._varying else arg for arg in node.args)
        return nodes.tensor(node.op, node.dtype, host.pack(nodes, self._length), args, node.hosts, node.detail)

    def _over_trips(self, x: Tensor, index: Tensor, axis: Host) -> Tensor:
        nodes, line, extent = self._nodes, self._line(index), shapes.item(self._nodes, x.shape, axis)
        loop = Loop(line.slopes[0][0] if line else "", self._loop.hosts[0], self._number)
        if line and stays_within(line, extent, [loop], wraps=False):
            slices = ops.make(nodes, "slice", x.dtype, [x], [axis, line.base, self._length, line.slopes[0][1]])
        else:
            slices = ops.make(nodes, "take", x.dtype, [x, self._streamed(index)], [axis])
        if host.constant(axis) in (0, -(shapes.static_rank(x.shape) or 0)):
            return slices
        return tensors.moveaxis(nodes, slices, host.pack(nodes, axis), (0,))

    def _line(self, index: Tensor) -> TripIndex | None:
        line = trip_index(self._nodes, index)
        counters = {node.detail for node in walk([index]) if node.op == "counter"}
        return line if counters == {(self._number, 0)} else None


def _through_work(root: Tensor) -> Iterator[Tensor]:
    def operands(node: Tensor) -> Sequence[Tensor]:
        passes_on = is_elementwise(node) or node.op == "broadcast_to"
        return node.args if passes_on or (node.op == "subscript" and _new_axes(node) is not None) else ()

    return walk([root], operands)


def _new_axes(subscript: Tensor) -> list[int] | None:
    """Where they are in its result, counted from the end, if it does nothing else."""
    items, rank = subscript.detail, shapes.static_rank(subscript.shape)
    assert isinstance(items, tuple)
    if "int" in items or any(limit.type != "none" for limit in subscript.hosts):
        return None
    places = [place for place, kind in enumerate(items) if kind == "new"]
    if rank is None and min(places, default=len(items)) < items.index("ellipsis"):
        return None
    return [place - (rank or 0) if place < items.index("ellipsis") else place - len(items) for place in places]
