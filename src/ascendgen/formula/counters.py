"""Host numbers that depend on the counter of a loop. They exist only while the loop's body is traced."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ascendgen.base.dtypes import INT32
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.formula.host import apply, const, constant, pack


class Line(NamedTuple):
    """`base` plus each counter times its slope. Neither the base nor a slope varies."""

    base: Host
    slopes: Mapping[Host, Host]

    def ends(self, nodes: Nodes) -> tuple[Host, Host]:
        """The least and the greatest value, for loops that run at least once."""
        least = most = self.base
        for counter, slope in self.slopes.items():
            reach = apply(nodes, "multiply", slope, apply(nodes, "subtract", counter.args[0], 1))
            least = apply(nodes, "add", least, apply(nodes, "minimum", reach, 0))
            most = apply(nodes, "add", most, apply(nodes, "maximum", reach, 0))
        return least, most

    def times(self, nodes: Nodes, factor: Host) -> Line:
        def scaled(number: Host) -> Host:
            return number if constant(number) == 0 else apply(nodes, "multiply", number, factor)

        return Line(scaled(self.base), {counter: scaled(slope) for counter, slope in self.slopes.items()})

    def plus(self, nodes: Nodes, other: Line) -> Line:
        slopes = dict(self.slopes)
        for counter, slope in other.slopes.items():
            slopes[counter] = apply(nodes, "add", slopes.get(counter, 0), slope)
        return Line(apply(nodes, "add", self.base, other.base), slopes)


def tensor(nodes: Nodes, counter: Host) -> Tensor:
    return nodes.tensor("counter", INT32, pack(nodes), detail=(counter.value, 0))


def affine(nodes: Nodes, root: Host) -> Line | None:
    """An integer as a line in the counters, if it is one."""
    lines: dict[Host, Line] = {}
    for node in walk([root], lambda node: node.args if node.varies else ()):
        args = [lines[arg] for arg in node.args] if node.varies else []
        if node.type != "int":
            return None
        if not node.varies:
            lines[node] = Line(node, {})
        elif node.op == "counter":
            lines[node] = Line(const(nodes, 0), {node: const(nodes, 1)})
        elif node.op in ("negative", "subtract"):
            negated = args[-1].times(nodes, const(nodes, -1))
            lines[node] = negated if node.op == "negative" else args[0].plus(nodes, negated)
        elif node.op == "add":
            lines[node] = args[0].plus(nodes, args[1])
        elif node.op == "multiply" and not all(arg.slopes for arg in args):
            line, factor = args if args[0].slopes else args[::-1]
            lines[node] = line.times(nodes, factor.base)
        else:
            return None
    return lines[root]


def difference(nodes: Nodes, a: Host, b: Host) -> Host:
    """`a - b`, which does not vary if the counters cancel."""
    first, second = (affine(nodes, each) for each in (a, b))
    if first and second and first.slopes and first.slopes == second.slopes:
        a, b = first.base, second.base
    return a.args[0] if a.op == "add" and a.args[1] is b else apply(nodes, "subtract", a, b)
