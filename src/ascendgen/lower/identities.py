"""Gathers whose indices the host can work out for itself, and so can see to be a plain copy."""

from __future__ import annotations

from ascendgen.formula import host, shapes
from ascendgen.formula.graph import Host, Nodes, Tensor, walk
from ascendgen.ir.plan import position
from ascendgen.ir.stage import Identity
from ascendgen.lower.fuse import gather_chain

# What the host computes exactly as a chip does, in 64 bits with each result rounded.
_HOST_OPS = ("add", "subtract", "multiply", "divide", "minimum", "maximum", "floor", "ceil", "rint", "trunc")


def identities(nodes: Nodes, root: Tensor) -> tuple[Identity, ...]:
    """None unless `root` is taken straight from an input."""
    chain = gather_chain(root) if root.op == "take" else []
    if not chain or chain[0].args[0].op != "input":
        return ()
    found = []
    for link in chain:
        x, index = link.args
        below = list(walk([index]))
        counts = [node for node in below if node.op == "arange"]
        if len(counts) != 1 or any(node.op not in ("arange", "scalar", "cast", *_HOST_OPS) for node in below):
            return ()
        found.append(Identity(_on_host(nodes, below), counts[0].hosts[0], shapes.item(nodes, x.shape, link.hosts[0])))
    return tuple(found)


def _on_host(nodes: Nodes, order: list[Tensor]) -> Host:
    hosts: dict[Tensor, Host] = {}
    for node in order:
        if node.op in ("arange", "scalar"):
            hosts[node] = position(nodes) if node.op == "arange" else node.hosts[0]
        else:
            operands = [hosts[arg] for arg in node.args]
            exact = operands[0] if node.op == "cast" else host.apply(nodes, node.op, *operands)
            hosts[node] = host.convert(nodes, exact, node.dtype)
    return hosts[order[-1]]
