"""Each fold of the graph as a combiner, in a type that the chips can reduce."""

from __future__ import annotations

from collections.abc import Sequence

from ascendgen.base.dtypes import BOOL, FLOAT32, INT32, INT64
from ascendgen.base.errors import SpecError
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Tensor
from ascendgen.ir.access import AxisSet, View, ViewStep
from ascendgen.ir.combiner import COMBINERS, NO_INDEX, Fold, Folding
from ascendgen.ir.symbols import camel, describe
from ascendgen.ir.values import Position, Role, Value, Values
from ascendgen.lower.decompose import is_long_sum
from ascendgen.targets import Chip, instruction_set

_INSTRUCTIONS = {"sum": "Add", "max": "Max", "min": "Min"}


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
            return values.cast(self._combined(node.op, count, self._reducible(node, x)), x.dtype)
        message = f"`{node.op}` takes rows of fewer than {NO_INDEX} elements"
        self.checks.append(host.expect(nodes, host.apply(nodes, "less", count, NO_INDEX), message))
        within_rows = View.of(shape).then(shape, ViewStep("WithinRows", (AxisSet(axes, shape),)))
        position = values.make(Position, INT32, Role.FOLDED, within_rows)
        return self._combined(node.op, count, self._reducible(node, x), position)

    def _combined(self, combiner: str, count: Host, x: Value, *others: Value, excluded: Host | None = None) -> Fold:
        dtype = INT32 if combiner.startswith("arg") else x.dtype
        folding = Folding(COMBINERS[combiner], count, excluded)
        return self._values.make(Fold, dtype, Role.PARALLEL, folding, self._values.spread(x), *others, op=combiner)

    def _reducible(self, node: Tensor, x: Value) -> Value:
        """In a type that holds every value of `x`."""
        instruction = _INSTRUCTIONS[node.op.removeprefix("arg")]
        for dtype in [FLOAT32] if x.dtype.size < 4 else [x.dtype, INT64] if x.dtype.size == 4 else [x.dtype]:
            if instruction_set(self._chips).has(instruction, dtype):
                return self._values.cast(x, dtype)
        lacking = next(chip for chip in self._chips if not chip.instructions.has(instruction, x.dtype))
        hint = "`cast` the operand to int32"
        if is_long_sum(node):
            hint = "`cast` the result to int32 or float32 at once"
        elif node.op == "sum":
            hint = "`cast` the operand to float32, or both operand and result to int32"
        message = f"`{node.op}` of {x.dtype} cannot be computed on {lacking.name}"
        position = self._values.nodes.origins[node].position
        raise SpecError.at(position, message, f"{hint}, or leave the dtype out for this chip")
