"""Rewrites Host nodes for shape inference, where an extent may not be known yet.

The shape functions of the emitted header pass `kUnknown` along by themselves. Other arithmetic is put behind a test
that what it reads is known. This adds the operations `known`, `static` (every extent is), `unknown` and `undecided`
(a shape of unknown rank).
"""

from __future__ import annotations

from collections.abc import Callable, MutableMapping

from ascendgen.formula import host
from ascendgen.formula.bounds import may_fail
from ascendgen.formula.graph import Host, Nodes, Tensor, walk

_SOURCES = ("extent", "run", "shape", "unknown")
# The operations that take unknown extents, and in which operands. None is all of them.
_TOLERANT: dict[str, tuple[int, ...] | None] = {
    **dict.fromkeys((*_SOURCES, "tuple", "broadcast", "broadcast_extent", "reshaped", "size", "len")),
    **dict.fromkeys(("item", "slice", "repeat", "reduced", "reduced_size", "permuted"), (0,)),
    "spliced": (0, 2),
    "select": (1, 2),
}


def is_never_known(node: Host) -> bool:
    return any(each.op == "unknown" for each in walk([node]))


class Unknowns:
    """`parameter` gives a parameter's number, if the call decides it. Rewritten nodes get their names in `names`."""

    def __init__(
        self, nodes: Nodes, names: MutableMapping[Host | Tensor, str], parameter: Callable[[str], Host | None]
    ) -> None:
        self._nodes = nodes
        self._names = names
        self._parameter = parameter
        self._resolved: dict[Host, Host] = {}
        self._rewritten: dict[Host, Host] = {}
        self._uncertain: dict[Host, bool] = {}

    def resolved(self, node: Host) -> Host:
        """`node` with parameters spelt out. Those that the call does not decide are unknown, as the chip is."""
        if node not in self._resolved:
            if node.op in ("param", "soc"):
                self._resolved[node] = number = self._nodes.host("unknown", "int")  # also ends a cycle of `choose`
                if node.op == "param" and (chosen := self._parameter(node.value)):
                    number = self.resolved(chosen)
                self._resolved[node] = host.truth(self._nodes, number) if node.type == "bool" else number
            else:
                self._resolved[node] = self._rebuilt(node, [self.resolved(arg) for arg in node.args])
        return self._resolved[node]

    def is_tolerant(self, node: Host) -> bool:
        """Whether a resolved node can be evaluated as it is."""
        return all(self._tolerates(each) or not self._may_be_unknown(each) for each in walk([node]))

    def tolerant(self, node: Host) -> Host:
        """A resolved shape or integer, made so that it is unknown where it would read what is."""
        if node not in self._rewritten:
            if self._tolerates(node) or not self._may_be_unknown(node):
                self._rewritten[node] = self._rebuilt(node, [self.tolerant(arg) for arg in node.args])
            else:
                self._rewritten[node] = self._guarded(node)
        return self._rewritten[node]

    def _may_be_unknown(self, node: Host) -> bool:
        if node not in self._uncertain:
            inherits = node.op != "len" and any(map(self._may_be_unknown, node.args))
            self._uncertain[node] = inherits or node.op in _SOURCES
        return self._uncertain[node]

    def _tolerates(self, node: Host) -> bool:
        if node.op not in _TOLERANT or node.type not in ("int", "ints"):
            return False
        places = _TOLERANT[node.op]
        return places is None or not any(self._may_be_unknown(a) for at, a in enumerate(node.args) if at not in places)

    def _rebuilt(self, node: Host, args: list[Host]) -> Host:
        rebuilt = self._nodes.host(node.op, node.type, *args, value=node.value)
        if node in self._names:
            self._names.setdefault(rebuilt, self._names[node])
        return rebuilt

    def _guarded(self, root: Host) -> Host:
        nodes = self._nodes
        reads: dict[Host, bool] = {}  # whether each may be evaluated before the test
        inside: dict[tuple[Host, bool], Host] = {}

        def within(node: Host, lazily: bool) -> Host:
            if (node, lazily) not in inside:
                if not self._may_be_unknown(node):
                    result = self.tolerant(node)
                elif node is not root and self._tolerates(node):
                    result = self.tolerant(node)
                    reads[result] = reads.get(result) or not lazily or not any(map(may_fail, walk([result])))
                else:
                    args = [
                        within(arg, lazily or (node.op in host.LAZY and at > 0)) for at, arg in enumerate(node.args)
                    ]
                    result = self._rebuilt(node, args)
                inside[node, lazily] = result
            return inside[node, lazily]

        body = within(root, False)
        otherwise = nodes.host("unknown", "int") if root.type == "int" else nodes.host("undecided", "ints")
        if is_never_known(root):
            return otherwise
        test = nodes.host("known", "bool", *reads) if all(reads.values()) else nodes.host("static", "bool")
        guarded = nodes.host("select", root.type, test, body, otherwise)
        if self._names.get(body):
            self._names[guarded], self._names[body] = self._names[body], ""
        return guarded
