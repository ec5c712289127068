"""The comparisons of positions that decide, by themselves, that a logit is minus infinity."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendgen.base.dtypes import BOOL, INT32
from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Nodes
from ascendgen.ir.access import View
from ascendgen.ir.values import Apply, Constant, Position, Value, Values, below

_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    "less": operator.lt, "less_equal": operator.le, "greater": operator.gt, "greater_equal": operator.ge,
    "equal": operator.eq, "not_equal": operator.ne,
}  # fmt: skip
_ORDERINGS = ("less", "less_equal", "greater", "greater_equal")


class Linear(NamedTuple):
    """A constant, and multiples of positions."""

    constant: Host
    terms: tuple[tuple[Host, View], ...] = ()


class Mask(NamedTuple):
    """Logits are masked where any of the `bounds` is negative. `unmasked` has what values come to where none is."""

    bounds: tuple[Linear, ...]
    unmasked: Mapping[Value, Value]
    checks: tuple[Host, ...]  # that the formula's positions do not wrap, as those of the bounds do not


def mask_of(logits: Value, values: Values, most_bounds: int) -> Mask:
    bounds: list[Linear] = []
    assumed: dict[Value, float] = {}
    checks: list[Host] = []
    for value in below([logits]):
        for verdict in (True, False) if value.op in _ORDERINGS else ():
            if _known(logits, {value: not verdict}).get(logits) == -math.inf:
                own = _bounds(values.nodes, value, verdict)
                if own and len(bounds) + len(own) <= most_bounds:
                    bounds += own
                    assumed[value] = verdict
                    checks += _within_int32(values.nodes, value)
                    break
    known = _known(logits, assumed)

    def simplified(value: Value, operands: Sequence[Value]) -> Value | None:
        given = [known.get(arg) for arg in value.args]
        if value in known and not isinstance(value, Constant):
            return values.constant(bool(known[value]) if value.dtype == BOOL else known[value], value.dtype)
        if value.op == "where" and given[0] is not None:
            return operands[1 if given[0] else 2]
        if value.op == "add" and 0 in given:
            return operands[1 - given.index(0)]
        if value.dtype == BOOL and value.op in ("bitwise_and", "bitwise_or") and given != [None, None]:
            return operands[given.index(None)]
        return None

    return Mask(tuple(bounds), values.rebuilt([logits], simplified) if bounds else {}, tuple(checks))


def _known(root: Value, assumed: Mapping[Value, float]) -> dict[Value, float]:
    """The values that follow from the `assumed` ones."""
    known = dict(assumed)
    for value in below([root], assumed.__contains__):
        if isinstance(value, Constant) and (number := host.constant(value.detail)) is not host.UNKNOWN:
            known[value] = number
        elif isinstance(value, Apply) and (result := _folded(value, [*map(known.get, value.args)])) is not None:
            known[value] = result
    return known


def _folded(value: Apply, given: Sequence[float | None]) -> float | None:
    """Minus infinity stays that when a score is added to it, as scores are taken to be finite."""
    op, first, last = value.op, given[0], given[-1]
    if op == "where":
        return None if first is None else given[1 if first else 2]
    if (op == "add" and -math.inf in given) or (op == "subtract" and (first == -math.inf or last == math.inf)):
        return -math.inf
    if value.dtype == BOOL and op in ("bitwise_and", "bitwise_or"):
        decisive = op == "bitwise_or"
        return decisive if decisive in given else None if None in given else not decisive
    if first is None or last is None:
        return None
    if op in _COMPARISONS:
        return _COMPARISONS[op](first, last)
    if op == "cast" and (first in (0, 1) or (math.isinf(first) and value.dtype.is_float and not value.dtype.is_narrow)):
        return first
    if op in ("multiply", "divide") and first == -math.inf and 0 < last < math.inf:
        return first
    return not first if op == "invert" and value.dtype == BOOL else None


def _bounds(nodes: Nodes, comparison: Value, verdict: bool) -> list[Linear]:
    """All are 0 or more exactly where the comparison comes out so. There are none if it is not linear."""
    smaller, larger = comparison.args[:: 1 if comparison.op.startswith("less") == verdict else -1]
    is_strict = comparison.op.endswith("equal") != verdict
    signs, smaller = ((-1, 1), smaller.args[0]) if smaller.op == "abs" else ((-1,), smaller)
    low, high = _linear(nodes, smaller), _linear(nodes, larger)
    if not (low and high):
        return []
    margin = _sum(nodes, high, Linear(host.const(nodes, -int(is_strict))))
    return [_sum(nodes, margin, _scaled(nodes, low, sign)) for sign in signs]


def _within_int32(nodes: Nodes, comparison: Value) -> Iterator[Host]:
    for side in comparison.args:
        linear = _linear(nodes, side.args[0] if side.op == "abs" else side)
        if linear and side.args:
            reach = host.apply(nodes, "abs", linear.constant)
            for factor, view in linear.terms:
                own = host.apply(nodes, "multiply", host.apply(nodes, "abs", factor), shapes.size(nodes, view.dense))
                reach = host.apply(nodes, "add", reach, own)
            fits = host.apply(nodes, "less", reach, 2**31)
            yield host.expect(nodes, fits, "the positions that the mask compares must fit in int32")


def _linear(nodes: Nodes, root: Value) -> Linear | None:
    found: dict[Value, Linear] = {}
    for value in below([root]):
        if value.dtype != INT32 or not all(arg in found for arg in value.args):
            return None
        operands = sorted((found[arg] for arg in value.args), key=lambda each: not each.terms)
        if isinstance(value, Constant):
            found[value] = Linear(value.detail)
        elif isinstance(value, Position):
            found[value] = Linear(host.const(nodes, 0), ((host.const(nodes, 1), value.detail),))
        elif value.op == "add":
            found[value] = _sum(nodes, *operands)
        elif value.op == "subtract":
            found[value] = _sum(nodes, found[value.args[0]], _scaled(nodes, found[value.args[1]], -1))
        elif value.op == "negative":
            found[value] = _scaled(nodes, operands[0], -1)
        elif value.op == "multiply" and not operands[1].terms:
            found[value] = _scaled(nodes, operands[0], operands[1].constant)
        else:
            return None
    return found[root]


def _sum(nodes: Nodes, a: Linear, b: Linear) -> Linear:
    factors = {view: factor for factor, view in a.terms}
    for factor, view in b.terms:
        factors[view] = host.apply(nodes, "add", factors[view], factor) if view in factors else factor
    terms = tuple((factor, view) for view, factor in factors.items())
    return Linear(host.apply(nodes, "add", a.constant, b.constant), terms)


def _scaled(nodes: Nodes, linear: Linear, by: Host | int) -> Linear:
    terms = tuple((host.apply(nodes, "multiply", factor, by), view) for factor, view in linear.terms)
    return Linear(host.apply(nodes, "multiply", linear.constant, by), terms)
