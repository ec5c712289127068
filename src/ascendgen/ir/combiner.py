"""How the elements of a row become one value: whole, tile by tile, or on several cores.

A combiner's first state, its lead, is a plain reduction of the elements. Any others are plain reductions of terms that
are relative to a pivot, which the lead gives. So two sets of states merge once both are moved to the same pivot, and a
row is read once however long it is.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import BOOL, FLOAT32, INT32, DType
from ascendgen.formula import host
from ascendgen.formula.graph import Host
from ascendgen.formula.host_values import integer_range
from ascendgen.ir.values import Reduction, Value, Values

# Indices are reduced as the floats that have their bits, so the largest must stay clear of infinity.
NO_INDEX = 0x7E000000
# Holding a correction within this lets a sum of squares that overflowed stay infinite.
_FAR = 3.0e38
MERGES = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum", "index": "minimum"}

_STARTS = {"sum": 0, "prod": 1, "index": NO_INDEX}


class Folding(NamedTuple):
    combiner: Combiner
    length: Host  # of a row
    excluded: Host | None = None  # from that length, where the result is divided by it


class Fold(Value):
    """One value for each row of the space. Its first operand has the elements."""

    __slots__ = ()
    detail: Folding


class State(NamedTuple):
    name: str
    reduction: Reduction


def start(reduction: Reduction, dtype: DType) -> float:
    """The state of a row with no elements."""
    if reduction in _STARTS:
        return _STARTS[reduction]
    least, most = (-math.inf, math.inf) if dtype.is_float else integer_range(dtype)
    return least if reduction == "max" else most


def merge(values: Values, reduction: Reduction, a: Value, b: Value) -> Value:
    """Two states at the same pivot, as one."""
    return values.apply(MERGES[reduction], a.dtype, a, b)


class Combiner:
    """One with no state but its lead."""

    relative: tuple[State, ...] = ()
    pivot_name = ""
    counts = False  # whether the pivot, or a move, needs to know how many elements the states hold

    def __init__(self, name: str, lead: Reduction) -> None:
        self.name = name
        self.lead = lead

    def pivot(self, values: Values, lead: Value, seen: Value) -> Value:
        return lead

    def step(self, values: Values, operands: Sequence[Value], pivot: Value) -> Sequence[Value]:
        """What each element adds to the relative states."""
        return ()

    def move(self, values: Values, states: Sequence[Value], old: Value, new: Value, seen: Value) -> Sequence[Value]:
        """The relative states of `seen` elements, from one pivot to another."""
        return ()

    def finish(self, values: Values, folding: Folding, lead: Value, states: Sequence[Value]) -> Value:
        return lead


class _Variance(Combiner):
    """Centred on the mean so far, and corrected by what the deviations sum to, which is the rounded mean's error."""

    relative = (State("squares", "sum"), State("drift", "sum"))
    pivot_name = "centre"
    counts = True

    def pivot(self, values: Values, lead: Value, seen: Value) -> Value:
        return values.apply("divide", FLOAT32, lead, seen)

    def step(self, values: Values, operands: Sequence[Value], pivot: Value) -> Sequence[Value]:
        deviation = values.apply("subtract", FLOAT32, operands[0], values.spread(pivot)).named("deviation")
        return values.apply("multiply", FLOAT32, deviation, deviation), deviation

    def move(self, values: Values, states: Sequence[Value], old: Value, new: Value, seen: Value) -> Sequence[Value]:
        def apply(op: str, *args: Value) -> Value:
            return values.apply(op, FLOAT32, *args)

        # With d = x - old, the new sums are those of d + shift and of (d + shift)^2.
        squares, drift = states
        shift = apply("subtract", old, new).named("shift")
        moved = apply("add", drift, apply("multiply", seen, shift)).named("movedDrift")
        gain = apply("maximum", apply("multiply", shift, apply("add", drift, moved)), values.constant(-_FAR))
        return apply("add", squares, gain.named("gain")), moved

    def finish(self, values: Values, folding: Folding, lead: Value, states: Sequence[Value]) -> Value:
        def apply(op: str, *args: Value) -> Value:
            return values.apply(op, FLOAT32, *args)

        nodes, (squares, drift) = values.nodes, states
        share = host.apply(nodes, "divide", 1, host.apply(nodes, "maximum", folding.length, 1))
        freedom = host.apply(nodes, "maximum", host.apply(nodes, "subtract", folding.length, folding.excluded or 0), 0)
        for node, name in ((share, "share"), (freedom, "freedom")):
            nodes.names.setdefault(node, name)
        excess = apply("multiply", apply("multiply", drift, values.constant(share)), drift).named("excess")
        corrected = apply("subtract", squares, apply("minimum", excess, values.constant(_FAR)))
        return apply("divide", apply("maximum", corrected, values.constant(0.0)), values.constant(freedom))


class _FirstExtreme(Combiner):
    """The second operand has each element's position. NaN is the extreme of any row that holds one."""

    relative = (State("index", "index"),)
    pivot_name = "extreme"

    def step(self, values: Values, operands: Sequence[Value], pivot: Value) -> Sequence[Value]:
        x, position = operands
        return (self._where_equal(values, x, values.spread(pivot), position).named("candidates"),)

    def move(self, values: Values, states: Sequence[Value], old: Value, new: Value, seen: Value) -> Sequence[Value]:
        return (self._where_equal(values, old, new, states[0]),)

    def finish(self, values: Values, folding: Folding, lead: Value, states: Sequence[Value]) -> Value:
        return states[0]

    @staticmethod
    def _where_equal(values: Values, x: Value, extreme: Value, index: Value) -> Value:
        found = values.apply("equal", BOOL, x, extreme)
        if x.dtype.is_float:
            found = values.apply("bitwise_or", BOOL, found, values.apply("isnan", BOOL, x))
        return values.apply("where", INT32, found, index, values.constant(NO_INDEX, INT32))


COMBINERS = {
    combiner.name: combiner
    for combiner in (
        Combiner("sum", "sum"),
        Combiner("prod", "prod"),
        Combiner("max", "max"),
        Combiner("min", "min"),
        _Variance("var", "sum"),
        _FirstExtreme("argmax", "max"),
        _FirstExtreme("argmin", "min"),
    )
}
