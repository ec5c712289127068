"""Fusing a write by index. Its space is that of the values.

A core that picks out rows walks the indices and the values apart from each other. So the indices are computed only from
tensors of their own shape, and the values only from tensors that have whole rows. Others are computed beforehand.
"""

from __future__ import annotations

from collections.abc import Callable, Collection

from ascendgen.base.dtypes import INT32
from ascendgen.formula import host
from ascendgen.formula.graph import Tensor, walk
from ascendgen.formula.ops import Scatter, family
from ascendgen.ir.access import Access, GlobalTensor, Index, View
from ascendgen.ir.stage import AxisGroup, Space
from ascendgen.ir.values import Load, Role, Scattered, Value, Values
from ascendgen.lower.folds import REDUCTIONS
from ascendgen.lower.fuse import Fuser, Wanted
from ascendgen.lower.spills import is_elementwise
from ascendgen.lower.views import VIEWS, among_results, indexed


class Scatters:
    """`spill` computes a node into the workspace, for the given reason."""

    def __init__(
        self, values: Values, fuser: Fuser, strided: Collection[str], spill: Callable[[Tensor, str], GlobalTensor]
    ) -> None:
        self._values = values
        self._fuser = fuser
        self._strided = strided
        self._spill = spill

    def fused(self, write: Tensor, region: Access, reads_target: bool) -> tuple[Space, Value, Access]:
        """Its space, its value, and the target with an axis set aside."""
        values, (_, within, index, update), (axis,), how = self._values, write.args, write.hosts, write.detail
        assert isinstance(how, Scatter)
        space = Space(update.shape, (AxisGroup(Role.SCATTERED),), write)
        placed = among_results(values.nodes, how.like, axis, within.shape, index.shape, update.shape)
        overwritten = "the write that uses it changes what it is computed from" * reads_target
        operands: list[Value] = []
        for node, view, reason in (
            (update, None, overwritten or self._why_values_wait(update, how)),
            (index, placed, overwritten or self._why_indices_wait(index)),
        ):
            if reason and any(each.op in ("input", "arange") for each in walk([node])):
                access = Access(self._spill(node, reason), View.of(node.shape).followed_by(view))
                operands.append(values.make(Load, node.dtype, space.roles, access))
            else:
                operands.append(self._fuser.value(Wanted(node, view, None), space))
        values.origin = values.nodes.origins.get(write)
        reduction = how.combiner and REDUCTIONS[how.combiner]
        value = values.make(
            Scattered, update.dtype, space.roles, reduction, operands[0], values.cast(operands[1], INT32), op="scatter"
        )
        target = indexed(region.view, how.like, axis, index.shape, update.shape)
        return space, value, Access(region.tensor, target, (Index(placed, ordered=False),))

    def _why_indices_wait(self, index: Tensor) -> str:
        has_strides = any(each.op == "input" and each.detail in self._strided for each in _fused_with(index))
        is_plain = self._fuser.is_dense(index) and not has_strides
        return "" if is_plain else "it holds the indices of a write, and is not computed element by element"

    def _why_values_wait(self, update: Tensor, how: Scatter) -> str:
        fused = _fused_with(update)
        if any(each.op == "arange" or family(each) == "gather" for each in fused):
            return "it is written by index, and itself comes from positions or indices"
        row = host.parts(update.shape)[-1:]
        leaves = walk([update], lambda node: node.args if is_elementwise(node) or node.op == "broadcast_to" else ())
        is_spread = any(host.parts(each.shape)[-1:] != row and each.op not in ("scalar", "counter") for each in leaves)
        return "its rows are written by index, and a part of it is the same along them" * (
            is_spread and how.like == "take"
        )


def _fused_with(root: Tensor) -> list[Tensor]:
    return list(walk([root], lambda node: node.args if is_elementwise(node) or node.op in VIEWS else ()))
