"""Rewriting the tensors that are put together from others: concatenations, pads, and views whose axes are merged.

No strides describe these. Where one is stored, the work on it is moved inside, so that its pieces are stored as they
lie. Where it is read, each piece is read within its bounds, and every element takes the one that has it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping, Sequence

from ascendgen.base.dtypes import FLOAT32
from ascendgen.formula import host, shapes, tensors
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.formula.ops import family
from ascendgen.lower.reshapes import only_splits, regrouped
from ascendgen.lower.rewriting import all_placed, named_like, rewritten
from ascendgen.lower.spills import is_elementwise
from ascendgen.lower.views import VIEWS, view_of

# Each part has the work on it again, or is read for every element.
MOST_PARTS = 4
_MOST_COLUMNS = 8
_STEPS = {"sum": "add", "mean": "add", "prod": "multiply", "max": "maximum", "min": "minimum"}


def with_readable_pieces(nodes: Nodes, outputs: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    pieces = Pieces(nodes, ())

    def readable(node: Tensor) -> Tensor:
        if node.op == "pad":
            return _joined(nodes, node) if node.detail == "constant" else _taken(nodes, node)
        if node.op == "subscript" and _only_drops_ones(nodes, node):
            return nodes.tensor("reshape", node.dtype, node.shape, node.args)
        if node.op == "compress":
            return _along_the_first_axis(nodes, node)
        return pieces.folded(node) if family(node) == "fold" else node

    return rewritten(nodes, outputs, readable)


def _only_drops_ones(nodes: Nodes, subscript: Tensor) -> bool:
    steps = view_of(nodes, subscript).steps
    assert isinstance(subscript.detail, tuple)
    dropped = [axis for kind, axis, _ in shapes.subscript_items(subscript.detail, subscript.hosts) if kind == "int"]
    are_ones = all(host.constant(shapes.item(nodes, subscript.args[0].shape, axis)) == 1 for axis in dropped)
    return bool(dropped) and are_ones and len(steps) == len(dropped)


def _along_the_first_axis(nodes: Nodes, selection: Tensor) -> Tensor:
    """Then what is kept is one stretch of memory."""
    (x, mask), (axis,) = selection.args, selection.hosts
    if host.constant(axis) in (0, -(shapes.static_rank(x.shape) or 0)):
        return selection
    place, first = host.pack(nodes, axis), (0,)
    moved = tensors.moveaxis(nodes, x, place, first)
    kept = nodes.tensor("compress", x.dtype, moved.shape, (moved, mask), (host.const(nodes, 0),))
    return tensors.reshape(nodes, tensors.moveaxis(nodes, kept, first, place), selection.shape)


def _joined(nodes: Nodes, pad: Tensor) -> Tensor:
    (x, fill), (axis, *widths) = pad.args, pad.hosts
    before, after = (
        [tensors.broadcast_to(nodes, fill, shapes.spliced(nodes, x.shape, axis, host.pack(nodes, width)))]
        * (host.constant(width) != 0)
        for width in widths
    )
    return nodes.tensor("concatenate", pad.dtype, pad.shape, (*before, x, *after), (axis,))


def _taken(nodes: Nodes, pad: Tensor) -> Tensor:
    """An edge or a reflection, by indices."""
    (x,), (axis, before, _) = pad.args, pad.hosts
    last = host.apply(nodes, "subtract", shapes.item(nodes, x.shape, axis), 1)
    places = tensors.elementwise(nodes, "subtract", tensors.arange(nodes, shapes.item(nodes, pad.shape, axis)), before)
    if pad.detail == "reflect":
        period = host.apply(nodes, "maximum", host.apply(nodes, "multiply", last, 2), 1)
        places = tensors.elementwise(nodes, "remainder", places, period)
        places = tensors.elementwise(nodes, "minimum", places, tensors.elementwise(nodes, "subtract", period, places))
    else:
        places = tensors.elementwise(nodes, "maximum", places, 0)
    return nodes.tensor("take", pad.dtype, pad.shape, (x, places), (axis,))


class Pieces:
    """It does not look into the nodes that are `spilled`."""

    def __init__(self, nodes: Nodes, spilled: Collection[Tensor]) -> None:
        self._nodes = nodes
        self._spilled = spilled

    def for_storing(self, root: Tensor) -> Tensor:
        """`root`, if it can be had, as a reshape or a concatenation of the work on what it reads."""
        leaves = self._leaves(root)
        if root in leaves:
            return root
        if merge := self._merge_among(leaves, root):
            return self._nodes.tensor("reshape", root.dtype, root.shape, (self._split(root, merge.args[0].shape),))
        joined = next((each for each in leaves if each.op == "concatenate" and self._is_open(each, root)), None)
        if joined is None or len(joined.args) > MOST_PARTS or self.may_fold(root):
            return root
        parts = tuple(self._part(root, joined, place) for place in range(len(joined.args)))
        return self._nodes.tensor("concatenate", root.dtype, root.shape, parts, joined.hosts)

    def columns(self, root: Tensor) -> list[Tensor]:
        """What `root` has at each place of its last axis, if that is short and put together."""
        parts = host.parts(root.shape)
        count = host.constant(parts[-1]) if parts and parts[-1].type == "int" else host.UNKNOWN
        if count is host.UNKNOWN or not 1 < count <= _MOST_COLUMNS:
            return []
        leaves = [leaf for leaf in self._leaves(root) if leaf is root or self._is_open(leaf, root)]
        if not any(self._column_of(leaf, 0) for leaf in leaves):
            return []
        return [self._column(root, place) for place in range(count)]

    def folded(self, fold: Tensor) -> Tensor:
        """A fold over columns goes from one to the next, and one of a merged view takes the view's own axes."""
        nodes, (x,), axes = self._nodes, fold.args, host.constant(fold.hosts[0])
        if axes == (-1,) and fold.op in _STEPS and fold.dtype == FLOAT32 and (columns := self.columns(x)):
            total = functools.reduce(functools.partial(tensors.elementwise, nodes, _STEPS[fold.op]), columns)
            total = tensors.elementwise(nodes, "divide", total, len(columns)) if fold.op == "mean" else total
            return tensors.reshape(nodes, total, fold.shape)
        merge = self._merge_among(self._leaves(x), x)
        if merge is None or fold.op.startswith("arg") or not (axes is None or isinstance(axes, tuple)):
            return fold
        shape, own = merge.args[0].shape, fold.hosts[0]
        if axes is not None:
            if (places := _finer_axes(x.shape, shape, axes)) is None:
                return fold
            own = host.const(nodes, places)
        hosts = (own, host.const(nodes, False), *fold.hosts[2:])
        kept = shapes.reduced(nodes, shape, own, False)
        finer = nodes.tensor(fold.op, fold.dtype, kept, (self._split(x, shape),), hosts, fold.detail)
        return tensors.reshape(nodes, finer, fold.shape)

    def _is_open(self, node: Tensor, root: Tensor) -> bool:
        return node.shape is root.shape and (node is root or node not in self._spilled)

    def _work(self, root: Tensor) -> list[Tensor]:
        """The elementwise nodes of its own shape that make `root`, and what they read."""
        return list(walk([root], lambda node: node.args if self._is_work(node, root) else ()))

    def _is_work(self, node: Tensor, root: Tensor) -> bool:
        return is_elementwise(node) and bool(node.args) and self._is_open(node, root)

    def _leaves(self, root: Tensor) -> list[Tensor]:
        return [node for node in self._work(root) if not self._is_work(node, root)]

    def may_fold(self, root: Tensor) -> bool:
        """Whether a fold or a scan may share its stage."""
        return self._reaches(root, ("fold", "scan"))

    def minds_its_order(self, root: Tensor) -> bool:
        """The same, or whether it gathers, which is cheap only while the source's rows are innermost."""
        return self._reaches(root, ("fold", "scan", "gather"))

    def _reaches(self, root: Tensor, families: Collection[str]) -> bool:
        def operands(node: Tensor) -> Sequence[Tensor]:
            keeps_order = node.op in VIEWS and view_of(self._nodes, node).keeps_order
            return node.args if is_elementwise(node) or keeps_order else ()

        return any(family(node) in families for node in walk([root], operands))

    def _redone(self, root: Tensor, shape: Host, seen: Callable[[Tensor], Tensor]) -> Tensor:
        """The work of `root` over another `shape`, on what is `seen` of each tensor that it reads."""
        nodes, new = self._nodes, dict[Tensor, Tensor]()
        for node in self._work(root):
            if self._is_work(node, root):
                args = tuple(new[arg] for arg in node.args)
                new[node] = named_like(
                    nodes, node, nodes.tensor(node.op, node.dtype, shape, args, node.hosts, node.detail)
                )
            elif node.op == "scalar":
                new[node] = node
            else:
                new[node] = all_placed(nodes, root, seen(tensors.broadcast_to(nodes, node, root.shape)))
        return new[root]

    def _merge_among(self, leaves: Sequence[Tensor], root: Tensor) -> Tensor | None:
        for leaf in leaves:
            if leaf.op == "reshape" and self._is_open(leaf, root):
                old = leaf.args[0].shape
                if only_splits(leaf.shape, old) and not only_splits(old, leaf.shape) and self._has_gaps(leaf.args[0]):
                    return leaf
        return None

    def _has_gaps(self, root: Tensor) -> bool:
        return any(
            leaf.op == "concatenate" or (leaf.op in VIEWS and not view_of(self._nodes, leaf).keeps_order)
            if leaf.shape is root.shape
            else leaf.op != "scalar"
            for leaf in self._leaves(root)
        )

    def _split(self, root: Tensor, shape: Host) -> Tensor:
        def split(node: Tensor) -> Tensor:
            is_undone = node.op == "reshape" and node.args[0].shape is shape
            return node.args[0] if is_undone else self._nodes.tensor("reshape", node.dtype, shape, (node,))

        return self._redone(root, shape, split)

    def _part(self, root: Tensor, joined: Tensor, place: int) -> Tensor:
        nodes, shape = self._nodes, joined.args[place].shape

        def lengths(node: Tensor) -> list[Host]:
            return [shapes.item(nodes, part.shape, joined.hosts[0]) for part in node.args]

        def part(node: Tensor) -> Tensor:
            if node.op == joined.op and node.hosts == joined.hosts and lengths(node) == lengths(joined):
                return node.args[place]
            start = shapes.total(nodes, [host.const(nodes, 0), *lengths(joined)[:place]])
            return nodes.tensor("narrow", node.dtype, shape, (node,), (*joined.hosts, start, lengths(joined)[place]))

        return self._redone(root, shape, part)

    def _column(self, root: Tensor, place: int) -> Tensor:
        nodes = self._nodes

        def column(node: Tensor) -> Tensor:
            if found := self._column_of(node, place):
                return self._column(*found)
            if node.op == "subscript" and node.args[0].shape is shape and view_of(nodes, node).keeps_order:
                return node.args[0]
            return tensors.along(nodes, node, -1, "int", place)

        shape = shapes.sliced(nodes, root.shape, None, -1)
        return self._redone(root, shape, column)

    def _column_of(self, node: Tensor, place: int) -> tuple[Tensor, int] | None:
        """The part of a concatenation along the last axis that has a column of `node`, and its place there."""
        if node.op == "concatenate" and host.constant(node.hosts[0]) == -1:
            lengths = [host.constant(shapes.item(self._nodes, part.shape, -1)) for part in node.args]
            for part, length in zip(node.args, lengths, strict=True) if host.UNKNOWN not in lengths else ():
                if place < length:
                    return part, place
                place -= length
        elif node.op in VIEWS and len(steps := view_of(self._nodes, node).steps) == 1 and steps[0].method == "Slice":
            axis, start, _, step = (host.constant(each) for each in steps[0].arguments if isinstance(each, Host))
            rank = shapes.static_rank(node.shape)
            if axis in (-1, rank and rank - 1) and host.UNKNOWN not in (start, step):
                return self._column_of(node.args[0], start + place * step)
        return None


def _finer_axes(merged: Host, finer: Host, axes: tuple[int, ...]) -> tuple[int, ...] | None:
    """Those that the `axes` of one shape are split into."""
    rank, finer_rank = shapes.static_rank(merged), shapes.static_rank(finer)
    if rank is None or finer_rank is None:
        return None
    places: list[int] = []
    axis, place = -rank, -finer_rank
    for old, new in regrouped(merged, finer):
        if any(axis + at in axes for at, extent in enumerate(old) if host.constant(extent) != 1):
            places += range(place, place + len(new))
        axis, place = axis + len(old), place + len(new)
    return tuple(places) or None
