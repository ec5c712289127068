"""Rewrites Host nodes for shape inference, where an extent may not be known yet.

The shape functions of the emitted header pass `kUnknown` along by themselves. Other arithmetic is put behind a test
that what it reads is known. This adds the operations `known`, `static` (every extent is), `unknown` and `undecided`
(a shape of unknown rank).
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from ascendgen.formula import host
from ascendgen.formula.bounds import may_fail
from ascendgen.formula.graph import Host, Nodes, walk

# The operations that take unknown extents, and in which operands. None is all of them.
_TOLERANT: dict[str, tuple[int, ...] | None] = {
    **dict.fromkeys(("extent", "run", "shape", "unknown")),
    **dict.fromkeys(("tuple", "broadcast", "broadcast_extent", "reshaped", "size", "len", "checks")),
    **dict.fromkeys(("item", "slice", "repeat", "reduced", "reduced_size"), (0,)),
    "spliced": (0, 2),
    "select": (1, 2),
}
_SOURCES = ("extent", "run", "shape", "unknown")
_LAZY = ("select", "and", "or")


def _never_known(node: Host) -> bool:
    return any(each.op == "known" and each.args[0].op == "unknown" for each in walk([node]))


class Tolerant:
    """`parameter` gives a parameter's number, if the call decides it. The others are unknown, as the chip is."""

    def __init__(self, nodes: Nodes, parameter: Callable[[str], Host | None]) -> None:
        self._nodes = nodes
        self._parameter = parameter
        self._resolved: dict[Host, Host] = {}
        self._rewritten: dict[Host, Host] = {}
        self._uncertain: dict[Host, bool] = {}

    def __call__(self, node: Host) -> Host:
        """A shape, an integer or a check. A check that reads an unknown extent passes."""
        return self._safe(self._resolve(node))

    def _resolve(self, node: Host) -> Host:
        if node not in self._resolved:
            if node.op in ("param", "soc"):
                self._resolved[node] = number = self._nodes.host("unknown", "int")  # also ends a cycle of `choose`
                if node.op == "param" and (chosen := self._parameter(node.value)):
                    number = self._resolve(chosen)
                self._resolved[node] = host.truth(self._nodes, number) if node.type == "bool" else number
            else:
                self._resolved[node] = self._rebuilt(node, [self._resolve(arg) for arg in node.args])
        return self._resolved[node]

    def _safe(self, node: Host) -> Host:
        if node not in self._rewritten:
            if self._tolerates(node) or not self._may_be_unknown(node):
                self._rewritten[node] = self._rebuilt(node, [self._safe(arg) for arg in node.args])
            else:
                self._rewritten[node] = self._guarded(node)
        return self._rewritten[node]

    def _may_be_unknown(self, node: Host) -> bool:
        if node not in self._uncertain:
            inherits = node.op != "len" and any(map(self._may_be_unknown, node.args))
            self._uncertain[node] = inherits or node.op in _SOURCES
        return self._uncertain[node]

    def _tolerates(self, node: Host) -> bool:
        if node.op not in _TOLERANT or node.type not in ("int", "ints", "bool"):
            return False
        if node.op == "select" and node.type == "bool" and node.args[1].op != "checks":
            return False
        places = _TOLERANT[node.op]
        return places is None or not any(self._may_be_unknown(a) for at, a in enumerate(node.args) if at not in places)

    def _rebuilt(self, node: Host, args: list[Host]) -> Host:
        rebuilt = self._nodes.host(node.op, node.type, *args, value=node.value)
        if node in self._nodes.names:
            self._nodes.names.setdefault(rebuilt, self._nodes.names[node])
        return rebuilt

    def _guarded(self, root: Host) -> Host:
        nodes = self._nodes
        tests: dict[Host, None] = {}
        inside: dict[tuple[Host, bool], Host] = {}

        def within(node: Host, lazily: bool) -> Host:
            if (node, lazily) in inside:
                return inside[node, lazily]
            if not self._may_be_unknown(node):
                result = self._safe(node)
            elif node is not root and self._tolerates(node) and node.type != "bool":
                result = self._safe(node)
                too_early = lazily and any(map(may_fail, walk([result]))) and not _never_known(result)
                tests[nodes.host("static", "bool") if too_early else nodes.host("known", "bool", result)] = None
            else:
                args = [within(arg, lazily or (node.op in _LAZY and at > 0)) for at, arg in enumerate(node.args)]
                result = self._rebuilt(node, args)
            inside[node, lazily] = result
            return result

        body = within(root, False)
        test = reduce(lambda a, b: nodes.host("and", "bool", a, b), tests)
        if root.type == "int":
            guarded = nodes.host("select", "int", test, body, nodes.host("unknown", "int"))
        elif root.type in ("ints", "axes"):
            guarded = nodes.host("select", root.type, test, body, nodes.host("undecided", "ints"))
        else:
            return nodes.host("select", "bool", test, nodes.host("checks", "bool", body), nodes.host("checks", "bool"))
        if body in nodes.names:
            nodes.names[guarded] = nodes.names.pop(body)
        return guarded
