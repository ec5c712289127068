"""Making a stage's nodes, and writing each reduction with the folds that a chip has."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from ascendgen.base.dtypes import BOOL, FLOAT32, INT32, INT64, UINT32, DType
from ascendgen.base.errors import SpecError
from ascendgen.formula import host, shapes, tensors
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.lower.stage import Space, is_per_row, row_level, tile_level
from ascendgen.lower.views import Step, View
from ascendgen.targets import Chip, instruction_set

# Indices are reduced as the floats that have their bits, so the largest must stay clear of infinity.
NO_INDEX = 0x7E000000
# Holding a correction within this lets a sum of squares that overflowed stay infinite.
FAR = 3.0e38
COMBINES = {"sum": "add", "squares": "add", "drift": "add", "max": "maximum", "min": "minimum", "index": "minimum"}


class LocalNodes:
    """`checks` collects what the host must make sure of for these nodes to be right."""

    def __init__(self, nodes: Nodes, chips: Sequence[Chip]) -> None:
        self.nodes = nodes
        self.checks: list[Host] = []
        self._chips = chips
        self._instructions = instruction_set(chips)
        self.tile, self.rows = tile_level(nodes), row_level(nodes)

    def named_like(self, original: Tensor, node: Tensor) -> Tensor:
        if original in self.nodes.names:
            self.nodes.names.setdefault(node, self.nodes.names[original])
        return self.placed_like(original, node)

    def placed_like(self, original: Tensor, node: Tensor) -> Tensor:
        if original in self.nodes.origins:
            self.nodes.origins.setdefault(node, self.nodes.origins[original])
        return node

    def leaf(self, op: str, dtype: DType, level: Host, detail: Hashable, args: tuple[Tensor, ...] = ()) -> Tensor:
        return self.nodes.tensor(op, dtype, level, args, detail=detail)

    def apply(self, like: Tensor, op: str, dtype: DType, *args: Tensor) -> Tensor:
        """An elementwise node, at the level of rows unless an operand is a whole tile."""
        levels = {arg.shape for arg in args}
        if self.tile in levels:
            args = tuple(self.as_tile(like, arg) for arg in args)
        level = self.tile if self.tile in levels else self.rows if self.rows in levels else args[0].shape
        hosts, detail = (like.hosts, like.detail) if op == like.op else ((), None)
        return self.placed_like(like, self.nodes.tensor(op, dtype, level, args, hosts, detail))

    def cast(self, like: Tensor, x: Tensor, dtype: DType) -> Tensor:
        if x.dtype == dtype:
            return x
        return self.placed_like(like, self.nodes.tensor("cast", dtype, x.shape, (x,), detail=True))

    def as_tile(self, like: Tensor, x: Tensor) -> Tensor:
        if not is_per_row(x):
            return x
        if x.op == "cast" and x.args[0].dtype.size == 4 and x.dtype.size < 4:
            return self.cast(x, self.as_tile(like, x.args[0]), x.dtype)
        wide = x if x.dtype.size >= 4 else self.cast(like, x, FLOAT32)
        spread = self.named_like(x, self.placed_like(like, self.leaf("spread", wide.dtype, self.tile, None, (wide,))))
        return self.cast(like, spread, x.dtype)

    def reduction(self, node: Tensor, x: Tensor, space: Space) -> Tensor:
        """`node`, whose operand is `x`, as folds."""
        assert space.axes is not None
        count = shapes.reduced_size(self.nodes, space.shape, space.axes)
        if count.args:
            self.nodes.names.setdefault(count, "reducedCount")
        if node.op in ("sum", "max", "min"):
            return self._exact_fold(node, node.op, x)
        if node.op in ("any", "all"):
            extreme = self._fold(node, "max" if node.op == "any" else "min", self.cast(node, x, FLOAT32))
            return self.apply(node, "greater", BOOL, extreme, self.scalar(0.0))
        if node.op == "mean":
            return self._mean(node, x, count)
        if node.op == "var":
            return self._variance(node, x, count)
        return self._first_extreme(node, x, space, count)

    def scalar(self, value: Host | float, dtype: DType = FLOAT32) -> Tensor:
        return tensors.scalar(self.nodes, value, dtype)

    def share(self, mean: Tensor) -> Tensor:
        """What one element counts for in `mean`."""
        count = mean.args[1].hosts[0]
        share = host.apply(self.nodes, "divide", 1, host.apply(self.nodes, "maximum", count, 1))
        self.nodes.names.setdefault(share, "share")
        return self.scalar(share)

    def combined(self, total: Tensor, fold: Tensor) -> Tensor:
        return self.nodes.tensor(COMBINES[str(fold.detail)], fold.dtype, fold.shape, (total, fold))

    def _fold(self, like: Tensor, kind: str, x: Tensor, *pivot: Tensor) -> Tensor:
        return self.placed_like(like, self.leaf("fold", x.dtype, self.rows, kind, (self.as_tile(like, x), *pivot)))

    def _exact_fold(self, like: Tensor, kind: str, x: Tensor) -> Tensor:
        """In a type that holds every value of `x`, and that the chips can fold."""
        instruction = {"sum": "Add", "max": "Max", "min": "Min"}[kind]
        candidates = [FLOAT32] if x.dtype.size < 4 else [x.dtype, INT64] if x.dtype.size == 4 else [x.dtype]
        for dtype in candidates:
            if self._instructions.has(instruction, dtype):
                return self.cast(like, self._fold(like, kind, self.cast(like, x, dtype)), x.dtype)
        lacking = next(chip for chip in self._chips if not instruction_set([chip]).has(instruction, x.dtype))
        hint = "`cast` the operand to int32"
        if _is_long_sum(like):
            hint = "`cast` the result to int32 or float32 at once"
        elif kind == "sum":
            hint = "`cast` the operand to float32, or both operand and result to int32"
        message = f"`{like.op}` of {x.dtype} cannot be computed on {lacking.name}"
        raise SpecError.at(self.nodes.origins[like].position, message, f"{hint}, or leave the dtype out for this chip")

    def _mean(self, like: Tensor, x: Tensor, count: Host) -> Tensor:
        return self.apply(like, "divide", FLOAT32, self._fold(like, "sum", x), self.scalar(count))

    def _variance(self, like: Tensor, x: Tensor, count: Host) -> Tensor:
        """Centred, and corrected by what the deviations sum to, which is the error of the rounded mean."""

        def apply(op: str, *args: Tensor) -> Tensor:
            return self.apply(like, op, FLOAT32, *args)

        mean = self._mean(like, x, count)
        deviation = apply("subtract", x, mean)
        self.nodes.names.setdefault(deviation, "deviation")
        squares = self._fold(like, "squares", apply("multiply", deviation, deviation), mean)
        drift = self._fold(like, "drift", deviation, mean)
        excess = apply("multiply", apply("multiply", drift, self.share(mean)), drift)
        corrected = apply("subtract", squares, apply("minimum", excess, self.scalar(FAR)))
        freedom = host.apply(self.nodes, "maximum", host.apply(self.nodes, "subtract", count, like.hosts[2]), 0)
        for node, name in ((squares, "squares"), (drift, "drift"), (freedom, "freedom")):
            self.nodes.names.setdefault(node, name)
        return apply("divide", apply("maximum", corrected, self.scalar(0.0)), self.scalar(freedom))

    def _first_extreme(self, like: Tensor, x: Tensor, space: Space, count: Host) -> Tensor:
        assert space.axes is not None
        message = f"`{like.op}` takes rows of fewer than {NO_INDEX} elements"
        self.checks.append(host.expect(self.nodes, host.apply(self.nodes, "less", count, NO_INDEX), message))
        x = self.cast(like, x, FLOAT32) if x.dtype.size < 4 else x
        extreme = self._exact_fold(like, like.op.removeprefix("arg"), x)
        found = self.apply(like, "equal", BOOL, x, extreme)
        if x.dtype.is_float:
            found = self.apply(like, "bitwise_or", BOOL, found, self.apply(like, "isnan", BOOL, x))
        positions = View.of(space.shape).then(space.shape, Step("Positions", (space.axes,)))
        position = self.placed_like(like, self.leaf("ramp", INT32, self.tile, positions))
        candidates = self.apply(like, "where", INT32, found, position, self.scalar(NO_INDEX, INT32))
        return self._fold(like, "index", candidates, extreme if extreme.op == "fold" else extreme.args[0])

    def without_long_folds(self, outputs: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
        """Not every chip folds 64 bits. An extreme can do without, and so can a sum that is narrowed at once."""
        if self._instructions.has("Add", INT64):
            return outputs
        rewritten: dict[Tensor, Tensor] = {}
        for node in walk(outputs.values()):
            args = tuple(rewritten[arg] for arg in node.args)
            new = (
                node
                if args == node.args
                else self.nodes.tensor(node.op, node.dtype, node.shape, args, node.hosts, node.detail)
            )
            if node.op == "cast" and node.dtype.size <= 4 and node.dtype != UINT32 and _is_long_sum(args[0]):
                new = self._narrowed_sum(args[0], node.dtype)
            elif node.op in ("max", "min", "argmax", "argmin") and args[0].dtype == INT64:
                new = self._extreme_in_halves(node, args[0])
            rewritten[node] = self.named_like(node, new)
        return {name: rewritten[node] for name, node in outputs.items()}

    def _extreme_in_halves(self, like: Tensor, x: Tensor) -> Tensor:
        """The extreme of the high halves of `x`, and then of the low halves that go with it."""
        nodes, kind, (axes, keepdims) = self.nodes, like.op.removeprefix("arg"), like.hosts

        def apply(op: str, *operands: Tensor | int) -> Tensor:
            return self.placed_like(like, tensors.elementwise(nodes, op, *operands))

        def cast(value: Tensor, dtype: DType) -> Tensor:
            return self.placed_like(like, tensors.cast(nodes, value, dtype))

        def reduce(op: str, value: Tensor, keep: Host | bool) -> Tensor:
            return self.placed_like(like, tensors.reduce(nodes, op, value, axes, keep))

        high = cast(apply("right_shift", x, 32), INT32)
        low = cast(apply("subtract", apply("bitwise_and", x, 2**32 - 1), 2**31), INT32)
        leads = apply("equal", high, reduce(kind, high, True))
        rivals = apply("where", leads, low, -(2**31) if kind == "max" else 2**31 - 1)
        if like.op != kind:
            wins = apply("bitwise_and", leads, apply("equal", low, reduce(kind, rivals, True)))
            return reduce("argmax", cast(wins, FLOAT32), keepdims)
        top, bottom = (cast(reduce(kind, half, keepdims), INT64) for half in (high, rivals))
        return apply("bitwise_or", apply("left_shift", top, 32), apply("add", bottom, 2**31))

    def _narrowed_sum(self, total: Tensor, dtype: DType) -> Tensor:
        """`cast(total, dtype)` for a 64-bit sum of narrower integers, as nodes of the formula with no 64-bit value.

        The sum in int32 is exact unless it wraps, and the sum in float32 tells when it has.
        """
        nodes = self.nodes
        x = total.args[0].args[0]

        def summed(dtype: DType) -> Tensor:
            operand = self.placed_like(total, tensors.cast(nodes, x, dtype))
            return self.placed_like(total, nodes.tensor("sum", dtype, total.shape, (operand,), total.hosts))

        def apply(op: str, *operands: Tensor | float) -> Tensor:
            return self.placed_like(total, tensors.elementwise(nodes, op, *operands))

        wrapped, rough = summed(INT32), summed(FLOAT32)
        fits = apply("less", apply("abs", apply("subtract", rough, wrapped)), 2.0**31)
        beyond = rough if dtype.is_float else apply("multiply", rough, 2.0)  # far enough out to saturate
        working = FLOAT32 if dtype.is_float else INT32
        arms = [self.placed_like(total, tensors.cast(nodes, arm, working)) for arm in (wrapped, beyond)]
        return self.placed_like(total, tensors.cast(nodes, apply("where", fits, *arms), dtype))


def _is_long_sum(node: Tensor) -> bool:
    if node.op != "sum" or not node.dtype.is_integer or node.args[0].op != "cast":
        return False
    narrow = node.args[0].args[0].dtype
    return not narrow.is_float and (narrow.size < 4 or narrow == INT32)
