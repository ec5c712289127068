"""Subscripts by a loop's counter. They are not gathers: the slice just lies elsewhere on each trip."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ascendgen.base.dtypes import INT32, INT64
from ascendgen.formula import host, shapes
from ascendgen.formula.bounds import is_natural
from ascendgen.formula.counters import Line
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.formula.ops import Scatter
from ascendgen.ir.loop import Loop, Place, Slice, TripIndex


def counter_of(nodes: Nodes, loop: Loop) -> Tensor:
    """Once a loop has its place among the stages, its counter goes by its name."""
    return nodes.tensor("counter", INT32, host.pack(nodes), detail=loop.counter)


def trip_index(nodes: Nodes, index: Tensor) -> TripIndex | None:
    """An integer of rank 0 as a line in the counters, if it is one."""
    lines: dict[Tensor, Line] = {}
    minus = host.const(nodes, -1)
    for node in walk([index]):
        args = [lines[arg] for arg in node.args]
        if node.dtype not in (INT32, INT64):
            return None
        if node.op == "scalar":
            number = node.hosts[0]
            lines[node] = Line(number.args[0] if number.op == "fit" else number, {})
        elif node.op == "counter":
            counter = nodes.host("field", "int", value=node.detail)
            lines[node] = Line(host.const(nodes, 0), {counter: host.const(nodes, 1)})
        elif node.op == "cast":
            lines[node] = args[0]
        elif node.op in ("add", "subtract"):
            lines[node] = args[0].plus(nodes, args[1] if node.op == "add" else args[1].times(nodes, minus))
        elif node.op == "multiply" and not all(arg.slopes for arg in args):
            line, factor = args if args[0].slopes else args[::-1]
            lines[node] = line.times(nodes, factor.base)
        else:
            return None
    base, slopes = lines[index]
    return TripIndex(base, tuple((each.value, slope) for each, slope in slopes.items())) if slopes else None


def slicing(nodes: Nodes, node: Tensor) -> TripIndex | None:
    """The index of `x[i]` or of `x[i] = ...`, along an axis that is known."""
    if node.op == "take":
        index = node.args[1]
    elif node.op == "scatter" and node.detail == Scatter("take", None) and node.args[1] is node.args[0]:
        index = node.args[2]
    else:
        return None
    return trip_index(nodes, index) if node.hosts[0].op == "const" and node.dtype.bits >= 8 else None


def slice_of(nodes: Nodes, whole: Place, shape: Host, axis: Host, index: TripIndex) -> Slice:
    behind = host.pack(nodes) if axis.value == -1 else shapes.sliced(nodes, shape, axis.value + 1)
    return Slice(whole, index, shapes.item(nodes, shape, axis), shapes.size(nodes, behind))


def is_every_place(index: TripIndex, extent: Host, trips: Host) -> bool:
    """Whether the index of one loop goes from one end of an axis to the other."""
    first = _terms(extent)
    first[None] -= 1
    ends = {1: _terms(extent, 0), -1: first}
    slope = host.constant(index.slopes[0][1])
    return slope in ends and _terms(index.base) == ends[slope] and _terms(_at_least_one(trips)) == _terms(extent)


def _at_least_one(trips: Host) -> Host:
    """The number of trips, if there is any."""
    return trips.args[0] if trips.op == "maximum" and host.constant(trips.args[1]) == 0 else trips


def stays_within(index: TripIndex, extent: Host, loops: Sequence[Loop], *, wraps: bool = True) -> bool:
    """Whether the index can be seen to be in range on every trip. One that `wraps` may count from the end."""
    trips = {loop.counter: loop.trips for loop in loops}
    least, most = _terms(index.base), _terms(index.base)
    for counter, slope in index.slopes:
        if slope.op != "const":
            return False
        count = _at_least_one(trips[counter])
        end = most if slope.value > 0 else least
        end.update(_terms(count, slope.value))
        end[None] -= slope.value
    room = _terms(extent)
    room.subtract({**most, None: most[None] + 1})
    least.update(_terms(extent, int(wraps)))
    return all(
        times == 0 or (times > 0 and (term is None or is_natural(term)))
        for term, times in (*least.items(), *room.items())
    )


def _terms(number: Host, times: int = 1) -> Counter[Host | None]:
    """How often each term is in a sum. None stands for 1."""
    if number.op == "const":
        return Counter({None: times * number.value})
    factors = [arg for arg in number.args if arg.op == "const"]
    if number.op in ("add", "subtract"):
        terms = _terms(number.args[0], times)
        terms.update(_terms(number.args[1], times if number.op == "add" else -times))
        return terms
    if number.op == "negative" or (number.op == "ceil_div" and host.constant(number.args[1]) == -1):
        return _terms(number.args[0], -times)
    if number.op == "multiply" and factors:
        return _terms(number.args[number.args[0] is factors[0]], times * factors[0].value)
    return Counter({number: times})
