"""Each fold of the graph as a combiner, and each scan, in a type that the chips can combine."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from ascendgen.base.dtypes import BOOL, FLOAT32, INT32, INT64, UINT32, DType
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Tensor
from ascendgen.ir.access import AxisSet, View, ViewStep
from ascendgen.ir.combiner import COMBINERS, NO_INDEX, Fold, Folding
from ascendgen.ir.symbols import camel, describe
from ascendgen.ir.values import Position, Reduction, Role, Scanned, Value, Values
from ascendgen.targets import Chip, instruction_set

_INSTRUCTIONS = {"sum": "Add", "prod": "Mul", "max": "Max", "min": "Min"}
REDUCTIONS: dict[Hashable, Reduction] = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}


class Folds:
    """`checks` collects what the host must make sure of for the values to be right."""

    def __init__(self, values: Values, chips: Sequence[Chip]) -> None:
        self.checks: list[Host] = []
        self._values = values
        self._chips = chips

    def fold(self, node: Tensor, x: Value) -> Value:
        """`node`, whose operand is `x`."""
        values, nodes, shape, axes = self._values, self._values.nodes, node.args[0].shape, node.hosts[0]
        count = shapes.reduced_size(nodes, shape, axes)
        if count.args:
            nodes.names.setdefault(count, "rowLength")
        if node.op in ("any", "all"):
            extreme = self._combined("max" if node.op == "any" else "min", count, values.cast(x, FLOAT32))
            return values.apply("greater", BOOL, extreme, values.constant(0.0))
        if node.op == "mean":
            mean = values.apply("divide", FLOAT32, self._combined("sum", count, x), values.constant(count))
            return mean.named(nodes.names.get(node) or camel(describe(x), "mean"))
        if node.op == "var":
            return self._combined("var", count, x, excluded=node.hosts[2])
        if node.op in _INSTRUCTIONS:
            return values.cast(self._combined(node.op, count, self._reducible(node.op, x)), x.dtype)
        message = f"`{node.op}` takes rows of fewer than {NO_INDEX} elements"
        self.checks.append(host.expect(nodes, host.apply(nodes, "less", count, NO_INDEX), message))
        within_rows = View.of(shape).then(shape, ViewStep("WithinRows", (AxisSet(axes, shape),)))
        position = values.make(Position, INT32, Role.FOLDED, within_rows)
        return self._combined(node.op, count, self._reducible(node.op.removeprefix("arg"), x), position)

    def scan(self, node: Tensor, x: Value, roles: Role) -> Value:
        reduction = REDUCTIONS[node.detail]
        if reduction in ("sum", "prod") and x.dtype.is_integer and (x.dtype.size < 4 or x.dtype == UINT32):
            return self._wrapping(self._scanned(reduction, self._as_int32(x), roles), x.dtype)
        return self._values.cast(self._scanned(reduction, self._reducible(reduction, x), roles), x.dtype)

    def _scanned(self, reduction: Reduction, x: Value, roles: Role) -> Value:
        return self._values.make(Scanned, x.dtype, roles, reduction, x, op="scan")

    def _as_int32(self, x: Value) -> Value:
        return self._values.apply("bitcast", INT32, x) if x.dtype == UINT32 else self._values.cast(x, INT32)

    def _wrapping(self, x: Value, dtype: DType) -> Value:
        """The low bits of an int32, where a cast would saturate."""
        values = self._values
        if dtype == UINT32:
            return values.apply("bitcast", dtype, x)
        if dtype.kind == "uint":
            return values.cast(values.apply("bitwise_and", INT32, x, values.constant(2**dtype.bits - 1, INT32)), dtype)
        spare = values.constant(INT32.bits - dtype.bits, INT32)
        return values.cast(
            values.apply("right_shift", INT32, values.apply("left_shift", INT32, x, spare), spare), dtype
        )

    def _combined(self, combiner: str, count: Host, x: Value, *others: Value, excluded: Host | None = None) -> Fold:
        dtype = INT32 if combiner.startswith("arg") else x.dtype
        folding = Folding(COMBINERS[combiner], count, excluded)
        return self._values.make(Fold, dtype, Role.PARALLEL, folding, self._values.spread(x), *others, op=combiner)

    def _reducible(self, reduction: str, x: Value) -> Value:
        """In a type that holds every value of `x`. Where a chip has no 64-bit instruction, the runtime has a loop."""
        if x.dtype.size < 4:
            return self._values.cast(x, FLOAT32)
        has_instruction = instruction_set(self._chips).has(_INSTRUCTIONS[reduction], x.dtype)
        return x if has_instruction or x.dtype.size > 4 else self._values.cast(x, INT64)
