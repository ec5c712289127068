"""Rewriting a graph in terms of what its chips can compute."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ascendgen.base.dtypes import BOOL, FLOAT32, INT32, INT64, UINT32, DType
from ascendgen.formula import tensors
from ascendgen.formula.graph import Host, Nodes, Tensor
from ascendgen.lower.rewriting import placed_like, rewritten
from ascendgen.targets import Chip, instruction_set


def decompose(nodes: Nodes, outputs: Mapping[str, Tensor], chips: Sequence[Chip]) -> Mapping[str, Tensor]:
    """Not every chip has instructions for 64 bits. A count, an extreme and a sum that is narrowed can do without."""
    has_longs = instruction_set(chips).has("Add", INT64)

    def changed(node: Tensor) -> Tensor:
        x = node.args[0] if node.args else node
        if node.op == "scan" and node.dtype == INT64 and x.op == "cast" and x.args[0].dtype == BOOL:
            return _Rewriter(nodes, node).counted(x.args[0])
        if has_longs:
            return node
        if node.op == "cast" and node.dtype.size <= 4 and node.dtype != UINT32 and _is_long_sum(x):
            return _Rewriter(nodes, x).narrowed_sum(node.dtype)
        is_extreme = node.op in ("max", "min", "argmax", "argmin") and x.dtype == INT64
        return _Rewriter(nodes, node).extreme_in_halves(x) if is_extreme else node

    return rewritten(nodes, outputs, changed)


def _is_long_sum(node: Tensor) -> bool:
    """A 64-bit sum of narrower integers."""
    if node.op != "sum" or not node.dtype.is_integer or node.args[0].op != "cast":
        return False
    narrow = node.args[0].args[0].dtype
    return not narrow.is_float and (narrow.size < 4 or narrow == INT32)


class _Rewriter:
    """Makes the nodes that stand for `original`."""

    def __init__(self, nodes: Nodes, original: Tensor) -> None:
        self._nodes = nodes
        self._original = original

    def extreme_in_halves(self, x: Tensor) -> Tensor:
        """The extreme of the high halves of `x`, and then of the low halves that go with it."""
        op, keepdims, apply, cast = self._original.op, self._original.hosts[1], self._apply, self._cast
        kind = op.removeprefix("arg")
        high = cast(apply("right_shift", x, 32), INT32)
        low = cast(apply("subtract", apply("bitwise_and", x, 2**32 - 1), 2**31), INT32)
        leads = apply("equal", high, self._reduce(kind, high, True))
        rivals = apply("where", leads, low, -(2**31) if kind == "max" else 2**31 - 1)
        if op != kind:
            wins = apply("bitwise_and", leads, apply("equal", low, self._reduce(kind, rivals, True)))
            return self._reduce("argmax", cast(wins, FLOAT32), keepdims)
        top, bottom = (cast(self._reduce(kind, half, keepdims), INT64) for half in (high, rivals))
        return apply("bitwise_or", apply("left_shift", top, 32), apply("add", bottom, 2**31))

    def counted(self, flags: Tensor) -> Tensor:
        """A scan of bools, along an axis whose positions the host has found to fit in int32."""
        scan = self._original
        narrow = self._nodes.tensor("scan", INT32, scan.shape, (self._cast(flags, INT32),), scan.hosts, scan.detail)
        return self._cast(self._placed(narrow), INT64)

    def narrowed_sum(self, dtype: DType) -> Tensor:
        """The sum in int32 is exact unless it wraps, and the sum in float32 tells when it has."""
        total, apply, cast = self._original, self._apply, self._cast
        wrapped, rough = (
            self._placed(
                self._nodes.tensor("sum", each, total.shape, (cast(total.args[0].args[0], each),), total.hosts)
            )
            for each in (INT32, FLOAT32)
        )
        fits = apply("less", apply("abs", apply("subtract", rough, wrapped)), 2.0**31)
        beyond = rough if dtype.is_float else apply("multiply", rough, 2.0)  # far enough out to saturate
        working = FLOAT32 if dtype.is_float else INT32
        return cast(apply("where", fits, cast(wrapped, working), cast(beyond, working)), dtype)

    def _placed(self, node: Tensor) -> Tensor:
        return placed_like(self._nodes, self._original, node)

    def _apply(self, op: str, *operands: Tensor | float) -> Tensor:
        return self._placed(tensors.elementwise(self._nodes, op, *operands))

    def _cast(self, x: Tensor, dtype: DType) -> Tensor:
        return self._placed(tensors.cast(self._nodes, x, dtype))

    def _reduce(self, op: str, x: Tensor, keepdims: Host | bool) -> Tensor:
        return self._placed(tensors.reduce(self._nodes, op, x, self._original.hosts[0], keepdims))
