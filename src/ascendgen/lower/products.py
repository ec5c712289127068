"""Rewriting a graph's products into what the cube unit takes.

Afterwards the operands of a `contract` are whole tensors, and its detail is a `Contraction` that has their views. It
has also taken in the transposes, reshapes and rounding that only its result went through.

The unit copies lines of neighbouring elements. So each operand needs its innermost axis within its matrices, and the
tensors that have theirs in one group of axes must agree on which it is. An operand that does not is copied first.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT8
from ascendgen.base.errors import SpecError
from ascendgen.formula import host, shapes, tensors
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.ir.access import View, ViewStep
from ascendgen.ir.product import Attention, Contraction, Matrices
from ascendgen.lower.layouts import assumed_rank, since_reshape, sources
from ascendgen.lower.reshapes import same_size
from ascendgen.lower.rewriting import all_placed, named_like, with_args
from ascendgen.lower.softmaxes import softmax_before
from ascendgen.lower.views import VIEWS, merges_axes, view_of

CUBE_DTYPES = (FLOAT16, BFLOAT16, FLOAT32, INT8)
_ROWS, _COLUMNS = 0, 1


class _Inner(NamedTuple):
    """Which of the axes of some matrices is the innermost in memory: its side, and its place from that side's end."""

    side: int
    place: int


class _Operand(NamedTuple):
    """`node` is the view of `tensor` that `matrices` describes."""

    tensor: Tensor
    node: Tensor
    matrices: Matrices

    def side(self, side: int) -> Host:
        return (self.matrices.rows, self.matrices.columns)[side]


def with_cube_products(nodes: Nodes, outputs: Mapping[str, Tensor], strided: Collection[str]) -> Mapping[str, Tensor]:
    order = list(walk(outputs.values()))
    if not any(node.op == "contract" for node in order):
        return outputs
    uses = Counter([*(arg for node in order for arg in node.args), *outputs.values()])
    only_user = {arg: node for node in order for arg in node.args if uses[arg] == 1}
    found = {node: softmax_before(nodes, node, only_user, outputs.values()) for node in order if node.op == "contract"}
    all_scores = {softmax.scores for softmax in found.values() if softmax}
    new: dict[Tensor, Tensor] = {}
    for node in order:
        if node in new:
            continue
        args = tuple(new[arg] for arg in node.args)
        made = with_args(nodes, node, *args)
        if node.op == "contract":
            rewriter, softmax, top = _Rewriter(nodes, node, strided), found[node], node
            if softmax and isinstance(new[softmax.scores].detail, Contraction) and args[1].dtype in CUBE_DTYPES:
                top, chain = softmax.result, _chain_above(softmax.result, only_user)
                logits = new[softmax.logits]
                logits = tensors.transpose(nodes, logits, host.const(nodes, softmax.order)) if softmax.order else logits
                taken, made = rewriter.attending(logits, new[softmax.scores], args[1], chain)
            else:
                chain = [] if node in all_scores else _chain_above(node, only_user)
                taken, made = rewriter.rewritten(args, chain)
            all_placed(nodes, node, made)
            for each in reversed([node, top, *chain[:taken]]):
                new[each] = named_like(nodes, each, made)
        else:
            new[node] = named_like(nodes, node, made)
    return {name: new[node] for name, node in outputs.items()}


def _chain_above(node: Tensor, only_user: Mapping[Tensor, Tensor]) -> list[Tensor]:
    """The reshapes, transposes and roundings that follow a product, and that a store from the cube unit might do."""
    chain: list[Tensor] = []
    while user := only_user.get(node):
        rounds = user.op == "cast" and node.dtype == FLOAT32 and user.dtype in (FLOAT16, BFLOAT16, FLOAT32)
        if not rounds and user.op not in ("reshape", "transpose"):
            break
        chain.append(node := user)
    return chain


class _Rewriter:
    def __init__(self, nodes: Nodes, product: Tensor, strided: Collection[str]) -> None:
        self._strided = strided
        self._nodes = nodes
        self._product = product

    def rewritten(self, args: Sequence[Tensor], chain: Sequence[Tensor]) -> tuple[int, Tensor]:
        """What stands for the product and as many nodes of the `chain` as it takes in."""
        dtype = args[0].dtype
        if dtype.is_narrow:
            dtype = FLOAT16 if dtype.is_float else INT8
        if dtype not in CUBE_DTYPES:
            return 0, self._on_vector_cores(args)
        is_ragged = len(args) > 2
        left, right = (self._operand(tensors.cast(self._nodes, each, dtype), not is_ragged) for each in args[:2])
        left, right = self._agreeing(left, right)
        operands = (left.tensor, right.tensor, *args[2:])
        for taken in reversed(range(len(chain) + 1)):
            result = self._result(chain[:taken], left, right)
            if result and not (is_ragged and result.view.steps):
                top = [self._product, *chain][taken]
                contraction = Contraction(left.matrices, right.matrices, result)
                return taken, self._nodes.tensor("contract", top.dtype, top.shape, operands, (), contraction)
        return self._in_another_order(operands, left, right, chain)

    def attending(self, logits: Tensor, scores: Tensor, value: Tensor, chain: Sequence[Tensor]) -> tuple[int, Tensor]:
        """The same where the left operand is a softmax of `logits`. Vector cores store the result, a row at a time."""
        nodes, right = self._nodes, self._operand(value, True)
        assert isinstance(scores.detail, Contraction)
        for taken in reversed(range(len(chain) + 1)):
            result = self._stored(chain[:taken])
            if result and (
                not result.view.steps or (_inner(result), assumed_rank(result.columns)) == ((_COLUMNS, -1), 1)
            ):
                break
        assert result is not None
        first, second = (shapes.sliced(nodes, each.shape, None, -2) for each in (scores, self._product))
        attention = Attention(scores.detail, right.matrices, result, (first, second))
        top = [self._product, *chain][taken]
        return taken, nodes.tensor("contract", top.dtype, top.shape, (logits, scores, right.tensor), (), attention)

    def _on_vector_cores(self, args: Sequence[Tensor]) -> Tensor:
        nodes, product = self._nodes, self._product
        if len(args) > 2:
            message = f"the cube unit cannot multiply {args[0].dtype}, and `ragged_dot` needs it"
            raise SpecError.at(nodes.origins[product].position, message, "use int8 or a float")
        a, b = (tensors.cast(nodes, each, product.dtype, stated=False) for each in args)
        terms = tensors.elementwise(
            nodes, "multiply", tensors.along(nodes, a, -1, "new"), tensors.along(nodes, b, -3, "new")
        )
        return nodes.tensor(
            "sum", product.dtype, product.shape, (terms,), (host.pack(nodes, -2), host.const(nodes, False))
        )

    # The operands.

    def _operand(self, node: Tensor, may_split: bool) -> _Operand:
        """A reshape that only merges the axes of a view into rows and columns is undone, as the host can walk them."""
        node = self._with_casts_first(node)
        inner = node
        while inner.op == "reshape":
            inner = inner.args[0]
        tensor, view = self._seen(inner)
        has_gaps = not view.keeps_order or (tensor.op == "input" and tensor.detail in self._strided)
        sides = may_split and has_gaps and self._sides(inner.shape, node.shape)
        operand = self._described(inner, *sides) if sides else self._described(node, *self._last_two(node.shape))
        operand = self._with_channels_last(operand)
        axes = sources(since_reshape(operand.matrices.view))
        if axes is None or _inner(operand.matrices) or self._has_only_a_batch(operand):
            return operand
        return self._copied(operand)

    def _with_casts_first(self, node: Tensor) -> Tensor:
        """A conversion of windows would store them all."""
        views = []
        inner = node.args[0] if node.op == "cast" else node
        while node.op == "cast" and inner.op in VIEWS:
            views.append(inner)
            inner = inner.args[0]
        if not any(each.op == "window" for each in views):
            return node
        inner = self._nodes.tensor("cast", node.dtype, inner.shape, (inner,), (), node.detail)
        for each in reversed(views):
            inner = self._nodes.tensor(each.op, node.dtype, each.shape, (inner,), each.hosts, each.detail)
        return inner

    def _seen(self, node: Tensor) -> tuple[Tensor, View]:
        """The tensor that has to be in memory, and `node` as a view of it."""
        chain = []
        while node.op in VIEWS:
            chain.append(node)
            node = node.args[0]
        view = View.of(node.shape)
        for each in reversed(chain):
            if merges_axes(each) and not view.keeps_order:
                node, view = each.args[0], View.of(each.args[0].shape)
            view = view.followed_by(view_of(self._nodes, each))
        return node, view

    def _described(self, node: Tensor, rows: Host, columns: Host) -> _Operand:
        tensor, view = self._seen(node)
        return _Operand(tensor, node, Matrices(view, rows, columns))

    def _last_two(self, shape: Host) -> tuple[Host, Host]:
        rows, columns = (host.pack(self._nodes, shapes.item(self._nodes, shape, axis)) for axis in (-2, -1))
        return rows, columns

    def _sides(self, split: Host, merged: Host) -> tuple[Host, Host] | None:
        """The axes of `split` that make the rows and the columns of `merged`, if the two have the same batch."""
        parts, (*batch, rows, columns) = host.parts(split), (host.const(self._nodes, ()), *host.parts(merged))
        start = len(batch) - 1
        if start < 0 or rows.type != "int" or list(parts[:start]) != batch[1:]:
            return None
        for middle in range(start, len(parts) + 1):
            if same_size(parts[start:middle], [rows]) and same_size(parts[middle:], [columns]):
                sides = host.pack(self._nodes, *parts[start:middle]), host.pack(self._nodes, *parts[middle:])
                return sides if shapes.static_rank(sides[1]) is not None else None
        return None

    def _has_only_a_batch(self, operand: _Operand) -> bool:
        return all(same_size([operand.side(side)], []) for side in (_ROWS, _COLUMNS))

    def _with_channels_last(self, operand: _Operand) -> _Operand:
        """Windows along the innermost axis make short lines. Another axis of their tensor takes its place in a copy."""
        nodes, view = self._nodes, since_reshape(operand.matrices.view)
        axes = sources(view) or []
        if shapes.static_rank(view.dense) is None or not any(
            each and each.axis == -1 and each.in_window for each in axes
        ):
            return operand
        within = axes[len(axes) - assumed_rank(operand.matrices.rows) - assumed_rank(operand.matrices.columns) :]
        whole = [each.axis for each in within if each and each.is_dense and not each.in_window]
        channels = max((each for each in whole if host.constant(shapes.item(nodes, view.dense, each)) != 1), default=0)
        if not channels:
            return operand
        copy = tensors.moveaxis(nodes, tensors.reshape(nodes, operand.tensor, view.dense), (channels,), (-1,))
        back = view_of(nodes, tensors.moveaxis(nodes, copy, (-1,), (channels,)))
        return operand._replace(tensor=copy, matrices=operand.matrices._replace(view=back.followed_by(view)))

    def _copied(self, operand: _Operand, *last: int) -> _Operand:
        """The operand in a dense copy, in which the `last` axes, counted from the end, come after the others."""
        nodes, places = self._nodes, tuple(range(-len(last), 0))
        copy = tensors.moveaxis(nodes, operand.node, last, places)
        view = (
            View.of(copy.shape) if copy is operand.node else view_of(nodes, tensors.moveaxis(nodes, copy, places, last))
        )
        return operand._replace(tensor=copy, matrices=operand.matrices._replace(view=view))

    def _agreeing(self, left: _Operand, right: _Operand) -> tuple[_Operand, _Operand]:
        """On the axes of the depth. Where they do not, windows stay as they are, and the other operand is copied."""
        pair, depths = [left, right], (_COLUMNS, _ROWS)
        keeps = int(_has_windows(right) and not _has_windows(left))
        kept, other = pair[keeps], pair[1 - keeps]
        depth, other_side = kept.side(depths[keeps]), depths[1 - keeps]
        inner, other_inner = _inner(kept.matrices), _inner(other.matrices)
        is_deep = inner is not None and inner.side == depths[keeps]
        differ = (
            is_deep
            and other_inner is not None
            and other_inner.side == other_side
            and other_inner != (other_side, inner and inner.place)
        )
        if _are_compatible(depth, other.side(other_side)) and not differ:
            return left, right
        nodes, breadth = self._nodes, other.side(1 - other_side)
        sides = (depth, breadth) if other_side == _ROWS else (breadth, depth)
        batch = host.parts(other.node.shape)[: -len(host.parts(host.pack(nodes, *other.matrices[1:]))) or None]
        node = tensors.reshape(nodes, other.node, host.pack(nodes, *batch, *sides))
        end = -assumed_rank(breadth) if other_side == _ROWS else 0
        last = list(range(end - assumed_rank(depth), end))
        last.append(last.pop(inner.place if inner and is_deep else -1))
        pair[1 - keeps] = self._copied(_Operand(node, node, Matrices(View.of(node.shape), *sides)), *last)
        return pair[0], pair[1]

    # The result.

    def _stored(self, chain: Sequence[Tensor]) -> Matrices | None:
        """The result, as a view of the tensor at the end of the `chain`."""
        shape = self._product.shape
        moves = [each for each in chain if each.op != "cast"]
        places = [place for place, each in enumerate(moves) if each.op == "transpose"]
        if not places:
            return Matrices(View.of(shape), *self._last_two(shape))
        transposes = moves[places[0] : places[-1] + 1]
        split = transposes[0].args[0].shape
        sides = self._last_two(shape) if split is shape else self._sides(split, shape)
        if not sides or len(transposes) > len(places):
            return None
        view = View.of(transposes[-1].shape)
        for each in reversed(transposes):
            view = view.then(each.args[0].shape, ViewStep("Untranspose", each.hosts))
        return Matrices(view, *sides)

    def _result(self, chain: Sequence[Tensor], left: _Operand, right: _Operand) -> Matrices | None:
        """None also if the unit could not store it in long lines."""
        if not (result := self._stored(chain)):
            return None
        inner = _inner(result)
        if not _are_compatible(result.rows, left.matrices.rows) or not _are_compatible(
            result.columns, right.matrices.columns
        ):
            return None
        own = inner and _inner((left, right)[inner.side].matrices)
        return result if inner and (own is None or own.side != inner.side or own == inner) else None

    def _in_another_order(
        self, operands: tuple[Tensor, ...], left: _Operand, right: _Operand, chain: Sequence[Tensor]
    ) -> tuple[int, Tensor]:
        """The result's innermost axis is the right operand's, and whatever reads it puts that back."""
        nodes, product, inner = self._nodes, self._product, _inner(right.matrices)
        assert inner is not None
        rows = self._last_two(product.shape)[0]
        split = host.pack(nodes, shapes.sliced(nodes, product.shape, None, -1), right.matrices.columns)
        stand_in = nodes.tensor("reshape", product.dtype, split, (product,))
        moved = tensors.moveaxis(nodes, stand_in, (inner.place,), (-1,))
        view = view_of(nodes, tensors.moveaxis(nodes, moved, (-1,), (inner.place,)))
        contraction = Contraction(left.matrices, right.matrices, Matrices(view, rows, right.matrices.columns))
        stored = nodes.tensor("contract", product.dtype, moved.shape, operands, (), contraction)
        taken = next((place for place, each in enumerate(chain) if each.op != "reshape"), len(chain))
        shapes_above = [each.shape for each in chain[:taken]]
        taken = shapes_above.index(split) + 1 if split in shapes_above else taken
        back = tensors.moveaxis(nodes, stored, (-1,), (inner.place,))
        return taken, tensors.reshape(nodes, back, [product, *chain][taken].shape)


def _inner(matrices: Matrices) -> _Inner | None:
    """None if it is not within the matrices, or not known."""
    axes = sources(since_reshape(matrices.view)) or []
    columns, rows = assumed_rank(matrices.columns), assumed_rank(matrices.rows)
    extents = host.parts(since_reshape(matrices.view).dense)
    innermost = -1 - next((place for place, each in enumerate(extents[::-1]) if host.constant(each) != 1), 0)
    for place in range(-1, -1 - min(rows + columns, len(axes)), -1):
        if (source := axes[place]) and source.axis == innermost and source.is_dense:
            side, own = (_COLUMNS, place) if place >= -columns else (_ROWS, place + columns)
            later = host.parts((matrices.rows, matrices.columns)[side])[own:][1:]
            return _Inner(side, -1 if same_size(later, []) else own)
    return None


def _has_windows(operand: _Operand) -> bool:
    return any(step.method == "Window" for step in operand.matrices.view.steps)


def _are_compatible(first: Host, second: Host) -> bool:
    return first is second or any(shapes.static_rank(each) in (0, 1) for each in (first, second))
